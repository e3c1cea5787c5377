"""Test an interval of consecutive texts for a single change of author.

The best split maximizes a kernel change-point statistic: the distance between the mean embeddings
of its two sides. Its margin compares it with what one author's texts reach by chance, which depends
on the genre and rises with autocorrelation, as within a conversation. Only the dense embeddings are
used, since the sparse ones follow the topic.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, special

from nonstd.detection.settings import Settings
from nonstd.scoring.embedding import embed_dense_in_parallel
from nonstd.scoring.normalization import center_gram_matrix
from nonstd.scoring.parameters import load_parameters
from nonstd.scoring.sampling import extract_uncopied_prefixes

MIN_SEGMENT_TEXTS, _MIN_SEGMENT_WORDS = 3, 25
# The training population's texts are no longer than this.
_MAX_TEXT_WORDS = 220
_WEIGHT_SATURATION_WORDS = 60
# The decay length of the autocorrelation, in texts: about the length of a conversation.
_AUTOCORRELATION_LAG = 4
# Multiplies differences of mean cosines before arcsinh compression.
_CONTRAST_SCALE = 20
# In units of a text's total variance. Whitening halves a direction with that much variance.
_WHITENING_RIDGE = 1.5

# The calibrator's inputs, in the order of the columns of "weights" in changes.json.
SEPARATION_FEATURES = (
    "gain",
    "standardized contrast",
    "contrast",
    "contrast of less consistent side",
    "contrast of shorter side",
    "contrast of distant texts",
    "contrast at split",
    "effective size",
    "cosine deviation",
    "length difference",
)
CONTEXT_FEATURES = ("text count", "text length", "autocorrelation")

type _Block = tuple[slice, slice]


@dataclass(frozen=True)
class EmbeddingSequence:
    """The dense embeddings of texts, in the order of writing."""

    directions: np.ndarray  # (text_count, dimension_count), rows of unit norm
    word_counts: np.ndarray

    @classmethod
    def from_texts(
        cls, texts: Sequence[str], settings: Settings | None = None
    ) -> EmbeddingSequence:
        """Embed each text's prefix without copied passages. A copy gets the word count 0."""
        prefixes = extract_uncopied_prefixes(texts, _MAX_TEXT_WORDS)
        dense, word_counts = embed_dense_in_parallel(prefixes, settings)
        norms = np.linalg.norm(dense, axis=1, keepdims=True)
        return cls(dense / np.maximum(norms, 1e-9), word_counts)

    def __len__(self) -> int:
        return len(self.word_counts)

    def __getitem__(self, rows: slice | np.ndarray) -> EmbeddingSequence:
        return EmbeddingSequence(self.directions[rows], self.word_counts[rows])

    @property
    def weights(self) -> np.ndarray:
        """Each text's weight, which grows with its length. The mean is 1."""
        weights = np.sqrt(np.clip(self.word_counts, 1, _WEIGHT_SATURATION_WORDS))
        return weights / weights.mean()


@dataclass(frozen=True)
class CandidateSplit:
    """The best split of an interval, and the calibrator's features for it."""

    index: int  # of the first text after the split
    gains: np.ndarray  # the statistic for a split before each text; -inf where a side is too short
    separation_features: np.ndarray  # `SEPARATION_FEATURES`
    context_features: np.ndarray  # `CONTEXT_FEATURES`
    domain_features: (
        np.ndarray
    )  # the mean embedding and the mean log length, which identify a genre

    @property
    def gain_deficits(self) -> np.ndarray:
        """How far each split's gain is below the best, in units of that difference's noise."""
        best_gain = self.gains[self.index]
        return (best_gain - self.gains) / np.sqrt(max(best_gain, 1) / np.sqrt(len(self.gains)))


@dataclass(frozen=True)
class SplitCalibrator:
    """A mixture of linear models, one for each training genre, from a split to its margin.

    The threshold is part of each model's weights, so a split is accepted if its margin exceeds 0.
    The last column of both matrices is the intercept.
    """

    genre_weights: np.ndarray  # (genre_count, separation features + context features + 1)
    gate_weights: np.ndarray  # (genre_count, domain features + 1), for a softmax over the genres
    penalty_weight: float = 0.0  # multiplies the multiple-testing penalty
    max_gain_deficit: float = 0.0  # splits within it form a change point's 90% range

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> SplitCalibrator:
        """Build the calibrator from one entry of `changes.json`."""
        return cls(
            np.asarray(parameters["weights"]),
            np.asarray(parameters["kinds"]),
            parameters.get("crowding", 0.0),
            parameters.get("shortfall", 0.0),
        )

    @classmethod
    def load(cls, is_document: bool) -> SplitCalibrator:
        """Load the calibrator for the sentences of a document, or that for messages."""
        parameters = load_parameters("changes")
        return cls.from_parameters(parameters["document" if is_document else "messages"])

    def compute_margin(self, split: CandidateSplit) -> float:
        """Compute the margin over the threshold, in approximate natural log odds."""
        features = np.concatenate([split.separation_features, split.context_features, [1]])
        genre_probabilities = special.softmax(
            self.gate_weights @ np.append(split.domain_features, 1)
        )
        return float(genre_probabilities @ (self.genre_weights @ features))


def find_best_split(sequence: EmbeddingSequence) -> CandidateSplit | None:
    """Find the split with the highest gain, or None if no split leaves enough text on both sides.

    No statistic includes a text's product with itself.
    """
    count, weights, word_counts = len(sequence), sequence.weights, sequence.word_counts
    indices, words_before = np.arange(count), word_counts.cumsum() - word_counts
    is_allowed = np.minimum(indices, count - indices) >= MIN_SEGMENT_TEXTS
    is_allowed &= np.minimum(words_before, word_counts.sum() - words_before) >= _MIN_SEGMENT_WORDS
    if not is_allowed.any():
        return None
    cosines = (sequence.directions @ sequence.directions.T).astype(float)
    lags = abs(indices - indices[:, None])
    pair_weights = np.outer(weights, weights) * (lags > 0)
    left_weights = weights.cumsum()[:-1]
    gains = _compute_gains(cosines, pair_weights, left_weights)
    gains[~is_allowed] = -np.inf
    index = int(gains.argmax())

    def average_block(block: _Block, factors: np.ndarray | int = 1) -> float:
        return np.average(cosines[block], weights=pair_weights[block] * factors)

    sides, side_sizes = (np.s_[:index, :index], np.s_[index:, index:]), (index, count - index)
    cross_block = np.s_[:index, index:]
    within, between = np.array([average_block(side) for side in sides]), average_block(cross_block)
    contrast = within.sum() - 2 * between
    effective_size = left_weights[index - 1] * (count - left_weights[index - 1]) / count
    # A conversation makes near texts similar, and slow drift makes far ones differ. Only a change
    # of author shows both among one side's distant texts and directly at the split.
    within_distant = sum(
        average_block(side, lags[side] > size / 3)
        for side, size in zip(sides, side_sizes, strict=True)
    )
    between_near = average_block(cross_block, np.exp(-lags[cross_block] / min(side_sizes)))
    contrasts = [
        contrast,
        within.min() - between,
        within[np.argmin(side_sizes)] - between,
        within_distant - 2 * between,
        within.sum() - 2 * between_near,
    ]
    centered = center_gram_matrix(cosines, pair_weights)
    deviation = np.sqrt(np.average(centered**2, weights=pair_weights)) + 1e-3
    log_lengths = np.log(np.clip(word_counts, 1, _MAX_TEXT_WORDS))
    separation_features = [
        np.arcsinh(gains[index] / 4),
        np.arcsinh(contrast * effective_size / deviation),
        *np.arcsinh(_CONTRAST_SCALE * np.array(contrasts)),
        np.log(effective_size),
        np.log(cosines[lags > 0].std() + 1e-2),
        min(abs(log_lengths[:index].mean() - log_lengths[index:].mean()), 1),
    ]
    autocorrelation = _compute_autocorrelation(cosines, pair_weights, lags, sides)
    return CandidateSplit(
        index,
        gains,
        np.array(separation_features),
        np.array([np.log(count), log_lengths.mean(), autocorrelation]),
        np.append(weights @ sequence.directions / count, log_lengths.mean()),
    )


def _compute_gains(
    cosines: np.ndarray, pair_weights: np.ndarray, left_weights: np.ndarray
) -> np.ndarray:
    """For a split before each text, add each side's sum of the kernel divided by its weight."""
    kernel = center_gram_matrix(_whiten_cosines(cosines), pair_weights)
    kernel /= np.sqrt(np.average(kernel**2, weights=pair_weights)) + 1e-4
    lower_triangle = 2 * np.tril(kernel * pair_weights)
    left_sums = lower_triangle.sum(axis=1).cumsum()[:-1]
    right_sums = lower_triangle.sum(axis=0)[::-1].cumsum()[::-1][1:]
    return np.pad(left_sums / left_weights + right_sums / (len(cosines) - left_weights), (1, 0))


def _whiten_cosines(cosines: np.ndarray) -> np.ndarray:
    """Apply ridge whitening in kernel form, so that no single topic's direction dominates."""
    centered = center_gram_matrix(cosines)
    ridge = _WHITENING_RIDGE * centered.diagonal().mean() + 1e-6
    identity = np.eye(len(cosines))
    return identity - ridge * linalg.inv(centered + ridge * identity, assume_a="pos")


def _compute_autocorrelation(
    cosines: np.ndarray, pair_weights: np.ndarray, lags: np.ndarray, sides: Sequence[_Block]
) -> float:
    """Measure how much more similar adjacent texts are than other texts on the same side."""
    lagged_sum = squared_sum = squared_weights = 0.0
    for side in sides:
        residuals = center_gram_matrix(cosines[side], pair_weights[side]) * pair_weights[side]
        decay = np.exp((1 - np.arange(len(residuals))) / _AUTOCORRELATION_LAG)
        lagged_sum += (residuals * decay[lags[side]]).sum()
        squared_sum += (residuals**2).sum()
        squared_weights += (pair_weights[side] ** 2).sum()
    return np.arcsinh(lagged_sum / len(cosines) / (np.sqrt(squared_sum / squared_weights) + 1e-3))
