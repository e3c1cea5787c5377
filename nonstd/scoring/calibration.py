"""Stages 3 and 4: calibrate scores into log likelihood ratios or log odds, and grade a decision.

`SameAuthorCalibrator` turns normalized scores into a likelihood ratio, and `AdaptedCalibrator`
adjusts that ratio to a case's reference authors. `Calibrator` turns a task's named features into
log odds, and holds the task's threshold. A *target* pair has one author, an *impostor* pair two.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from nonstd.scoring.embedding import SATURATION_WORDS, StyleEmbeddings
from nonstd.scoring.normalization import NormalizedScores, compare_embeddings
from nonstd.scoring.parameters import load_parameters

# One hidden tanh layer: the weights "first" and "second", and their biases "shift" and "bias".
type NetworkParameters = Mapping[str, Any]

_HERMITE_NODES, _HERMITE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
# A grid of factors by which a genre may scale the expected separation, and their prior. Essays by
# one class of learners need about 0.3.
_SEPARATION_FACTORS = np.array([0.05, 0.15, 0.3, 0.5, 0.75, 1.05, 1.3])
_FACTOR_PRIOR = np.array([0.01, 0.03, 0.1, 0.1, 0.1, 0.5, 0.16])
# The population's impostor distribution has the weight of this many reference authors.
_POPULATION_PSEUDO_AUTHORS = 15
# Each grade applies above its margin over the threshold, in natural log odds.
STRONG_MARGIN = 2.3
_GRADES = (
    (STRONG_MARGIN, "strong"),
    (0, "moderate"),
    (-STRONG_MARGIN, "too weak"),
    (-np.inf, "none"),
)


@dataclass(frozen=True)
class PairScores:
    """Scores and their target distributions. The arrays have one entry for each pair."""

    values: np.ndarray  # about N(0, 1) for impostor pairs
    separations: np.ndarray  # the expected value for a target pair
    log_deviations: np.ndarray  # the standard deviation of the separation's logarithm

    def __getitem__(self, index: int | np.ndarray | tuple[np.ndarray, ...]) -> PairScores:
        return PairScores(self.values[index], self.separations[index], self.log_deviations[index])

    def compute_log_ratios(self) -> np.ndarray:
        """Compute ln N(value; separation, 1) / N(value; 0, 1).

        The ratio is averaged over a log-normal separation, by Gauss-Hermite quadrature.
        """
        total = np.full(self.values.shape, -np.inf)
        weights = _HERMITE_WEIGHTS / _HERMITE_WEIGHTS.sum()
        for node, weight in zip(_HERMITE_NODES, weights, strict=True):
            mean = self.separations * np.exp(self.log_deviations * node)
            np.logaddexp(total, np.log(weight) + mean * (self.values - mean / 2), out=total)
        return total


@dataclass(frozen=True)
class SameAuthorCalibrator:
    """The model of the same-author score that `score.json` stores.

    The dense and the sparse z-score are summed into a score that is about standard normal for
    impostor pairs. For target pairs its mean is a *separation*, which depends on the amount of text
    and on the authors' consistency. A sample of several texts gives its own estimate of that, which
    is shrunk toward the population's.
    """

    space_weights: tuple[float, float]
    compression_scales: tuple[float, float]  # the z-scores from which arcsinh compression acts
    length_exponent: float  # inner products grow with this power of the texts' lengths
    consistency_factor: float  # the similarity across samples, relative to that within one
    half_reliability_words: float  # the sample length at which the reliability is 1/2
    prior_separation: float  # for long samples
    prior_support: float  # the weight of `prior_separation`, in units of a sample's support
    base_log_deviation: float
    prior_log_deviation: float  # added in quadrature, in proportion to the prior's weight

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, float]) -> SameAuthorCalibrator:
        """Build the calibrator from a mapping with the keys of `score.json`."""
        return cls(
            space_weights=(parameters["dense"], parameters["sparse"]),
            compression_scales=(parameters["dense_bend"], parameters["sparse_bend"]),
            length_exponent=parameters["growth"],
            consistency_factor=parameters["kept"],
            half_reliability_words=parameters["half_words"],
            prior_separation=parameters["separation"],
            prior_support=parameters["usual_support"],
            base_log_deviation=parameters["doubt"],
            prior_log_deviation=parameters["usual_doubt"],
        )

    @classmethod
    def load(cls) -> SameAuthorCalibrator:
        return cls.from_parameters(load_parameters("score"))

    def compress_scores(self, z_scores: np.ndarray) -> np.ndarray:
        """Compress the tails of (2, n, m) z-scores, and weight them: each space's addend."""
        weights = np.reshape(self.space_weights, (2, 1, 1))
        scales = np.reshape(self.compression_scales, (2, 1, 1))
        return weights * scales * np.arcsinh(z_scores / scales)

    def score_pairs(self, normalized: NormalizedScores) -> PairScores:
        """Compute every pair's score and expected separation, shape (first_count, second_count)."""
        values = self.compress_scores(normalized.z_scores).sum(axis=0)
        first, second = normalized.consistency
        gains = [
            np.clip(side.chunk_word_counts, 1, SATURATION_WORDS) ** self.length_exponent
            for side in (first, second)
        ]
        scale = self.consistency_factor * np.sqrt(gains[0] * gains[1]) / normalized.units
        reliabilities = [
            counts / (counts + self.half_reliability_words) for counts in normalized.word_counts
        ]
        reliability = np.sqrt(reliabilities[0] * reliabilities[1])
        weighted_sum = self.prior_support * self.prior_separation * reliability
        for side, gain in zip((first, second), gains, strict=True):
            separation = self.compress_scores(scale * side.mean_products / gain).sum(axis=0)
            weighted_sum = weighted_sum + side.support * np.maximum(separation, 0)
        support = self.prior_support + first.support + second.support
        prior_deviation = self.prior_log_deviation * self.prior_support / support
        log_deviations = np.hypot(self.base_log_deviation, prior_deviation)
        return PairScores(values, weighted_sum / support, log_deviations)


class AdaptedCalibrator:
    """The same-author ratio, adapted to a genre by trials between authors of known identity.

    Impostor trials give the score's mean and standard deviation in this genre. Target trials give
    a posterior for a factor on the separation, over which the ratio is averaged. With few trials
    the ratio is therefore conservative, and with no target trials the prior applies.

    Parameters
    ----------
    scores
        One entry for each trial.
    known_authors, questioned_authors : ndarray of shape (trial_count,)
        The codes of each trial's two authors.
    """

    def __init__(
        self, scores: PairScores, known_authors: np.ndarray, questioned_authors: np.ndarray
    ) -> None:
        is_target = known_authors == questioned_authors
        impostor_values, target_authors = scores.values[~is_target], known_authors[is_target]
        author_count = len(np.unique(known_authors))
        weight = author_count / (author_count + _POPULATION_PSEUDO_AUTHORS)
        self._mean = weight * impostor_values.mean()
        self._deviation = np.sqrt(weight * impostor_values.var() + 1 - weight)
        # One author's trials share their texts, so together they count as one observation.
        trial_weights = 1 / np.bincount(target_authors)[target_authors]
        log_likelihoods = self._compute_log_ratios_by_factor(scores[is_target]) @ trial_weights
        self._log_posterior = special.log_softmax(np.log(_FACTOR_PRIOR) + log_likelihoods)

    def compute_log10_ratios(self, scores: PairScores) -> np.ndarray:
        """Compute the log10 likelihood ratio of each entry of one-dimensional `scores`."""
        weighted = self._compute_log_ratios_by_factor(scores) + self._log_posterior[:, None]
        return special.logsumexp(weighted, axis=0) / np.log(10)

    def _compute_log_ratios_by_factor(self, scores: PairScores) -> np.ndarray:
        separations = np.outer(_SEPARATION_FACTORS, scores.separations)
        values = np.broadcast_to((scores.values - self._mean) / self._deviation, separations.shape)
        return PairScores(values, separations, scores.log_deviations).compute_log_ratios()


@dataclass(frozen=True)
class Calibrator:
    """An ensemble of small neural networks from named features to log odds, with its threshold.

    Attributes
    ----------
    networks
        As the model directory stores them. Their outputs are averaged.
    feature_names
        The networks' inputs, in order.
    threshold
        The decision threshold: log odds or a probability, as the fitted file stores it.
    feature_ranges
        Each feature's (low, high) in training. Values are clipped to it, since a network's output
        beyond it is arbitrary.
    shift_penalty_bounds
        Under a domain shift of 1, the log odds lose their own value clipped to (low, high). Equal
        bounds give a constant penalty, and bounds around 0 shrink the log odds toward 0.
    """

    networks: Sequence[NetworkParameters]
    feature_names: tuple[str, ...]
    threshold: float = 0.0
    feature_ranges: Mapping[str, Sequence[float]] | None = None
    shift_penalty_bounds: tuple[float, float] = (0.0, 0.0)

    def compute_log_odds(self, features: pd.DataFrame, domain_shift: float = 0) -> np.ndarray:
        """Compute the natural log odds of each row. Columns are selected by `feature_names`."""
        inputs = features[list(self.feature_names)].to_numpy()
        if self.feature_ranges is not None:
            lows, highs = np.transpose([self.feature_ranges[name] for name in self.feature_names])
            inputs = inputs.clip(lows, highs)
        log_odds = np.mean([_apply_network(network, inputs) for network in self.networks], axis=0)
        low, high = self.shift_penalty_bounds
        return log_odds - log_odds.clip(low * domain_shift, high * domain_shift)

    def compute_probabilities(self, features: pd.DataFrame, domain_shift: float = 0) -> np.ndarray:
        return special.expit(self.compute_log_odds(features, domain_shift))


def score_same_author(
    first: StyleEmbeddings,
    second: StyleEmbeddings,
    cohort: StyleEmbeddings,
    cohort_indices: tuple[ArrayLike, ArrayLike] | None = None,
) -> np.ndarray:
    """Normalize and calibrate: the likelihood ratio of one author against two, for every pair.

    Parameters
    ----------
    first, second
        Texts or pooled samples. The score is symmetric.
    cohort
        One sample for each of some other authors of the same genre: at least three, and eight for
        a stable score. Against a cohort of another genre, any two samples score high.
    cohort_indices
        For the rows of `first` and of `second`, the cohort member with the same author, or -1.
        That member is excluded from the row's cohort.

    Returns
    -------
    ndarray of shape (len(first), len(second))
        Natural log likelihood ratios.

    Examples
    --------
    >>> import nonstd
    >>> from nonstd.scoring.embedding import embed_texts
    >>> reference = nonstd.read("demo-reference")
    >>> cohort = embed_texts(reference.texts).pool_rows(reference.author_codes)
    >>> known = embed_texts(["c u l8r", "r u ok"]).pool_rows()
    >>> questioned = embed_texts(["r u there? c u l8r", "I shall see you presently."])
    >>> [similar, different] = score_same_author(known, questioned, cohort)[0]
    >>> bool(similar > different)
    True
    """
    normalized = compare_embeddings(first, second, cohort, cohort_indices)
    return SameAuthorCalibrator.load().score_pairs(normalized).compute_log_ratios()


def compute_cllr(target_log_ratios: np.ndarray, impostor_log_ratios: np.ndarray) -> float:
    """Compute the log-likelihood-ratio cost (Brümmer and du Preez, 2006) of natural log ratios.

    It is 0 for a perfect system, and 1 for one that always reports a ratio of 1.
    """
    target_cost = np.logaddexp(0, -target_log_ratios).mean()
    return float((target_cost + np.logaddexp(0, impostor_log_ratios).mean()) / (2 * np.log(2)))


def grade_margin(margin: float) -> str:
    """Name the strength of a margin over a threshold, given in natural log odds."""
    return next(grade for min_margin, grade in _GRADES if margin > min_margin)


def _apply_network(network: NetworkParameters, inputs: np.ndarray) -> np.ndarray:
    hidden = np.tanh(inputs @ network["first"] + network["shift"])
    return hidden @ network["second"] + network["bias"]
