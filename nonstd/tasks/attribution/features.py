"""The input features of the rejection rule.

The method's log odds give the top candidate's margin over the others. The style model gives its
absolute similarity, separately for each view, since an impostor often matches in one view (such as
vocabulary) but seldom in all. Both are normalized by the known texts, held out by blocked k-fold.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from nonstd.corpus.batch import Batch
from nonstd.detection.settings import Settings
from nonstd.evidence.ranking import FOLD_COUNT, QuestionChunks, TrainingSet
from nonstd.features.counts import compute_inner_products
from nonstd.models.base import CalibratedClassifier
from nonstd.models.blocked_kfold import Fold, make_blocked_folds
from nonstd.progress import check_cancellation
from nonstd.scoring.calibration import score_same_author
from nonstd.scoring.domain_shift import estimate_domain_shift
from nonstd.scoring.embedding import (
    SATURATION_WORDS,
    StyleEmbeddings,
    build_pooling_matrix,
    embed_texts,
)
from nonstd.scoring.normalization import MIN_COHORT_SIZE
from nonstd.scoring.style_model import STYLE_VIEWS, split_views

# The sparse cosine is the sum of the views' addends.
SPACES = ("dense", "sparse", *STYLE_VIEWS)

# Above _MAX_TEXTS, each candidate contributes a sample of at least 4 texts (2 among very many).
_MAX_TEXTS, _MANY_CANDIDATES = 3_000, 5_000
_MAX_TRIALS, _MAX_TRIAL_CELLS = 600, 300_000
_MAX_COHORT_SIZE = 30
_MAX_BATCH_QUESTIONS, _MAX_BATCH_CELLS = 1_000, 2_000_000
# Pseudo-counts, in texts, that shrink a candidate's statistic toward the prior.
_SEPARATION_PSEUDO_COUNT, _MARGIN_PSEUDO_COUNT, _PRECISION_PSEUDO_COUNT = 2, 3, 2
_MARGIN_LENGTH_EXPONENT = 0.4  # a margin grows with about this power of the word count
_MIN_SIGNIFICANCE_TRIALS, _MIN_KAPPA = 20, 0.25


@dataclass(frozen=True)
class CandidateSimilarities:
    """The similarities of some samples to the candidates' single texts."""

    mean_cosines: np.ndarray  # shape (space_count, sample_count, candidate_count)
    max_cosines: np.ndarray  # the same shape
    log_ratios: np.ndarray  # same-author scores, (sample_count, candidate_count); 0 if not computed
    dense_norms: np.ndarray  # each sample's distance from the population mean
    word_counts: np.ndarray


class CandidateEmbeddings:
    """The embedded known texts, or an evenly spaced sample of each candidate's if there are many.

    Parameters
    ----------
    trial_rows : ndarray of shape (row_count,)
        The known texts that may serve as held-out trials.
    top_indices : ndarray of shape (row_count, k)
        For each of them, the candidates whose same-author score is needed.

    Attributes
    ----------
    trial_rows, trial_similarities
        The selected trials, and their similarities with their own block held out.
    impostor_means : ndarray of shape (space_count, candidate_count)
        The mean cosine of other candidates' texts with each candidate.
    impostor_deviations : ndarray of shape (space_count, 1)
        The standard deviation of those cosines.
    separations : ndarray of shape (space_count, candidate_count)
        The mean excess of a candidate's own texts over `impostor_means`; 0 without trials.
    """

    def __init__(
        self,
        known: TrainingSet,
        trial_rows: np.ndarray,
        top_indices: np.ndarray,
        settings: Settings | None,
    ) -> None:
        dataset, candidate_count = known.dataset, len(known.dataset.classes)
        max_trials = min(_MAX_TRIALS, _MAX_TRIAL_CELLS // candidate_count + 2)
        step = len(trial_rows) // max_trials + 1
        trial_rows, top_indices = trial_rows[::step], top_indices[::step]
        rows, texts = np.arange(len(known)), known.texts
        if len(known) > _MAX_TEXTS:
            rows = np.union1d(_subsample_classes(dataset.codes), trial_rows)
            # A new batch, because a subset of one is measured together with all its other texts.
            texts = Batch(texts.take(rows))
        self._codes = codes = dataset.codes[rows]
        embeddings = embed_texts(texts, settings)
        self._dense, self._views = normalize(embeddings.dense), split_views(embeddings.sparse)
        self._pooled = embeddings.pool_rows(codes)
        self._pooling_matrix = build_pooling_matrix(codes, embeddings.word_counts, candidate_count)
        self.word_counts = self._pooled.word_counts
        self.median_text_words = max(np.median(embeddings.word_counts), 1)
        self.dense_norms = np.linalg.norm(self._pooled.dense, axis=1)

        dates = None if dataset.dates is None else dataset.dates[rows]
        folds = make_blocked_folds(texts, codes, FOLD_COUNT, dataset.groups[rows], dates)
        tops_by_index = dict(
            zip(np.searchsorted(rows, trial_rows).tolist(), top_indices, strict=True)
        )
        indices, self.trial_similarities = self._run_trials(embeddings, folds, tops_by_index)
        self.trial_rows = rows[indices]

        means, probes = self.trial_similarities.mean_cosines, indices
        if len(np.unique(codes[indices])) < min(candidate_count, max_trials // 4 + 2):
            probes = np.arange(len(rows))[:: len(rows) // max_trials + 1]
            means, _ = self._compute_cosines(embeddings[probes], np.arange(len(probes)))
        self._fit_impostor_statistics(means, codes[probes], embeddings.word_counts[probes])
        self.separations = self._estimate_separations(codes[indices])

    def compute_similarities(
        self, chunks: StyleEmbeddings, sample_codes: np.ndarray, top_indices: np.ndarray
    ) -> CandidateSimilarities:
        """Pool `chunks` by `sample_codes`. Only `top_indices` get a same-author score."""
        samples = chunks.pool_rows(sample_codes)
        return CandidateSimilarities(
            *self._compute_cosines(chunks, sample_codes),
            _score_against_candidates(samples, self._pooled, np.unique(top_indices)),
            np.linalg.norm(samples.dense, axis=1),
            samples.word_counts,
        )

    def _run_trials(
        self, embeddings: StyleEmbeddings, folds: list[Fold], tops_by_index: dict[int, np.ndarray]
    ) -> tuple[np.ndarray, CandidateSimilarities]:
        """Return the ascending indices of the held-out texts, and their similarities."""
        codes, is_trial = self._codes, np.isin(np.arange(len(embeddings)), list(tops_by_index))
        tested, log_ratios = [np.empty(0, dtype=int)], [np.empty((0, len(self._pooled)))]
        exclusions: list[np.ndarray] = [np.empty((0, len(codes)), dtype=bool)]
        for fold in folds:
            trained, train_codes = np.unique(codes[fold.train], return_inverse=True)
            test = fold.test[is_trial[fold.test] & np.isin(codes[fold.test], trained)]
            if not len(test):
                continue
            samples, tops = embeddings[test], np.unique([tops_by_index[index] for index in test])
            # A candidate without training texts wrote none of these, so all their texts are used.
            scores = _score_against_candidates(samples, self._pooled, np.setdiff1d(tops, trained))
            pooled = embeddings[fold.train].pool_rows(train_codes)
            trained_tops = np.flatnonzero(np.isin(trained, tops))
            scores[:, trained] = _score_against_candidates(samples, pooled, trained_tops)
            tested.append(test)
            log_ratios.append(scores)
            is_held_out = ~np.isin(np.arange(len(codes)), fold.train)
            exclusions.append((codes[test, None] == codes) & is_held_out)
        order = np.argsort(indices := np.concatenate(tested))
        trials = embeddings[indices[order]]
        return indices[order], CandidateSimilarities(
            *self._compute_cosines(trials, np.arange(len(trials)), np.vstack(exclusions)[order]),
            np.vstack(log_ratios)[order],
            np.linalg.norm(trials.dense, axis=1),
            trials.word_counts,
        )

    def _compute_cosines(
        self,
        chunks: StyleEmbeddings,
        sample_codes: np.ndarray,
        is_excluded: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and maximum cosines. `is_excluded` is (sample_count, text_count)."""
        sample_count, candidate_count = sample_codes.max(initial=-1) + 1, len(self._pooled)
        means, maxima = np.zeros((2, len(SPACES), sample_count, candidate_count), np.float32)
        if not sample_count:
            return means, maxima
        pooling_matrix = build_pooling_matrix(sample_codes, chunks.word_counts, sample_count)
        order = np.argsort(self._codes)
        starts = np.searchsorted(self._codes[order], np.arange(candidate_count))
        mask = np.ones((sample_count, len(order)), bool) if is_excluded is None else ~is_excluded
        total_weights = mask @ self._pooling_matrix.T

        def reduce_cosines(space: str, cosines: np.ndarray) -> None:
            index = SPACES.index(space)
            means[index] = cosines * mask @ self._pooling_matrix.T / total_weights
            maxima[index] = np.maximum.reduceat(np.where(mask, cosines, -1)[:, order], starts, 1)

        reduce_cosines("dense", pooling_matrix @ normalize(chunks.dense) @ self._dense.T)
        total = np.zeros(mask.shape, np.float32)
        views = zip(STYLE_VIEWS, split_views(chunks.sparse), self._views, strict=True)
        for view, questioned, known in views:
            check_cancellation()
            addend = pooling_matrix @ compute_inner_products(questioned, known)
            reduce_cosines(view, addend)
            total += addend
        reduce_cosines("sparse", total)
        return means, maxima

    def _fit_impostor_statistics(
        self, cosines: np.ndarray, codes: np.ndarray, word_counts: np.ndarray
    ) -> None:
        is_impostor = codes[:, None] != np.arange(cosines.shape[2])
        weights = _compute_length_weights(word_counts)[:, None] * is_impostor
        self.impostor_means = means = (weights * cosines).sum(axis=1) / weights.sum(axis=0)
        squares = (weights * (cosines - means[:, None]) ** 2).sum(axis=(1, 2))
        # Two or three texts underestimate the deviation, so its floor scales with the cosines.
        floor = np.abs(means).mean(axis=1) / np.sqrt(np.count_nonzero(weights))
        deviations = np.hypot(np.sqrt(squares / weights.sum()), floor / 2)
        self.impostor_deviations = deviations[:, None] + 1e-5

    def _estimate_separations(self, codes: np.ndarray) -> np.ndarray:
        if not len(codes):
            return np.zeros_like(self.impostor_means)
        trials = self.trial_similarities
        excess = (
            trials.mean_cosines[:, np.arange(len(codes)), codes] - self.impostor_means[:, codes]
        )
        weights = _compute_length_weights(trials.word_counts)
        class_weights = weights[:, None] * (codes[:, None] == np.arange(len(self._pooled)))
        prior_weight = _SEPARATION_PSEUDO_COUNT * weights.mean()
        prior_sum = prior_weight * np.average(excess, axis=1, weights=weights)[:, None]
        return (excess @ class_weights + prior_sum) / (class_weights.sum(axis=0) + prior_weight)


class RejectionFeatures:
    """Compute the named features of `naming.json` for questions and for held-out known texts.

    Attributes
    ----------
    trial_codes, trial_word_counts : ndarray of shape (trial_count,)
        The author and the length of each held-out known text.
    target_log_odds, impostor_log_odds : ndarray of shape (trial_count, candidate_count)
        Their scores, with their author among the candidates and removed from them.
    domain_shift
        From 0 for a genre that the style model was trained on, to 1 for an unseen one.
    """

    def __init__(
        self, known: TrainingSet, model: CalibratedClassifier, settings: Settings | None
    ) -> None:
        self._settings, self.class_sizes = settings, np.bincount(known.dataset.codes)
        candidate_count = len(self.class_sizes)
        targets = impostors = model.get_held_out_scores()
        # Removing one of two candidates would leave no margin to compute.
        if candidate_count > 2:
            impostors = model.get_held_out_scores(without_class=True)
        tops = np.column_stack([trials.log_odds.argmax(axis=1) for trials in (targets, impostors)])
        self._candidates = candidates = CandidateEmbeddings(known, targets.rows, tops, settings)
        indices = pd.Index(targets.rows).get_indexer(pd.Index(candidates.trial_rows))
        self.target_log_odds = targets.log_odds[indices]
        self.impostor_log_odds = impostors.log_odds[indices]
        self.trial_codes = codes = known.dataset.codes[candidates.trial_rows]
        self.trial_word_counts = candidates.trial_similarities.word_counts
        self.domain_shift = estimate_domain_shift(candidates.impostor_means[SPACES.index("dense")])
        self._support = len(codes) / (len(codes) + candidate_count)
        # Each candidate's expected mean margin, per unit of `_compute_length_factors`.
        self._margin_rates, self._kappa = np.zeros(candidate_count), 0.0
        if len(codes):
            margins = _compute_mean_margins(self.target_log_odds, codes)
            factors = _compute_length_factors(self.trial_word_counts)
            margin_sums, factor_sums = (
                np.bincount(codes, values, candidate_count)
                + _MARGIN_PSEUDO_COUNT * float(values.mean())
                for values in (margins, factors)
            )
            self._margin_rates = np.maximum(margin_sums, 0) / factor_sums
            # Balanced accuracy, since the prior is uniform, rescaled so that chance level is 0.
            is_correct, counts = self.target_log_odds.argmax(axis=1) == codes, np.bincount(codes)
            accuracy = np.mean(np.bincount(codes, is_correct)[counts > 0] / counts[counts > 0])
            self._kappa = (accuracy * candidate_count - 1) / (candidate_count - 1)

    @cached_property
    def is_at_chance_level(self) -> bool:
        """Whether the trials' kappa is both low and within two standard errors of 0."""
        if len(self.trial_codes) < _MIN_SIGNIFICANCE_TRIALS:
            return False
        counts = np.unique(self.trial_codes, return_counts=True)[1]
        standard_error = np.sqrt(np.sum(1 / counts) / (len(self.class_sizes) - 1)) / len(counts)
        return bool(self._kappa < min(_MIN_KAPPA, 2 * standard_error))

    def compute_question_features(
        self, chunks: QuestionChunks, log_odds: np.ndarray
    ) -> pd.DataFrame:
        """Return one row per question. `log_odds` has shape (question_count, candidate_count)."""
        embeddings, codes = embed_texts(chunks.texts, self._settings), chunks.question_indices
        chunk_counts, pooling_gains = (
            np.bincount(codes),
            chunks.sum_by_question(np.ones(len(codes))),
        )
        batch_size = min(_MAX_BATCH_QUESTIONS, _MAX_BATCH_CELLS // log_odds.shape[1] + 1)
        frames = []
        for batch in gen_batches(len(log_odds), batch_size):
            rows = np.arange(*np.searchsorted(codes, [batch.start, batch.stop]))
            similarities = self._candidates.compute_similarities(
                embeddings[rows], codes[rows] - batch.start, log_odds[batch].argmax(axis=1)
            )
            sizes = chunk_counts[batch], pooling_gains[batch]
            frames.append(
                self._build_frame(log_odds[batch], similarities, *sizes, are_trials=False)
            )
        return pd.concat(frames, ignore_index=True)

    def compute_trial_features(self, log_odds: np.ndarray) -> pd.DataFrame:
        """Return one row per trial, for `target_log_odds` or `impostor_log_odds`."""
        similarities, ones = self._candidates.trial_similarities, np.ones(len(log_odds))
        return self._build_frame(log_odds, similarities, ones, ones, are_trials=True)

    def _estimate_precisions(self, top_indices: np.ndarray, are_trials: bool) -> np.ndarray:
        """Return each top candidate's smoothed precision, which similar candidates lower."""
        predicted, candidate_count = self.target_log_odds.argmax(axis=1), len(self.class_sizes)
        is_correct = predicted == self.trial_codes
        predicted_counts = np.bincount(predicted, minlength=candidate_count)[top_indices]
        correct_counts = np.bincount(predicted, is_correct, candidate_count)[top_indices]
        if are_trials:
            # Leave-one-out: a trial does not count in its own precision.
            predicted_counts -= predicted == top_indices
            correct_counts -= is_correct * (predicted == top_indices)
        pseudo_count = _PRECISION_PSEUDO_COUNT
        return (correct_counts + pseudo_count / 2) / (predicted_counts + pseudo_count)

    def _build_frame(
        self,
        log_odds: np.ndarray,
        similarities: CandidateSimilarities,
        chunk_counts: np.ndarray,
        pooling_gains: np.ndarray,
        *,
        are_trials: bool,
    ) -> pd.DataFrame:
        candidates, word_counts = self._candidates, np.maximum(similarities.word_counts, 1)
        rows, tops = np.arange(len(log_odds)), log_odds.argmax(axis=1)
        is_rival = np.isfinite(log_odds)
        is_rival[rows, tops] = False
        rival_counts, chunk_words = is_rival.sum(axis=1), word_counts / chunk_counts
        margins = log_odds[rows, tops] - log_odds.max(axis=1, where=is_rival, initial=-np.inf)
        mean_margins = _compute_mean_margins(log_odds, tops)
        expected = self._margin_rates[tops] * _compute_length_factors(chunk_words)
        relative_margins = (mean_margins / pooling_gains + 1) / (expected + 1)
        # The keys are stored in naming.json. Sizes are clipped to the range of the training cases.
        columns = {
            "margin": np.log1p(margins),
            "lead": np.log1p(mean_margins),
            "margin over few": np.log1p(margins) / rival_counts,
            "lead over few": np.log1p(mean_margins) / rival_counts,
            "usual lead": np.log1p(expected),
            "share of usual lead": np.minimum(relative_margins, 1.5),
            "same author": np.arcsinh(similarities.log_ratios[rows, tops]),
            "skill": self._kappa * self._support,
            "precision of the leader": self._estimate_precisions(tops, are_trials),
            "untried": 1 - self._support,
            "few rivals": 1 / rival_counts,
            "rivals": np.log(np.minimum(rival_counts + 1, 50)),
            "words": np.log(np.minimum(word_counts, 1_000)),
            "pooling": np.log(pooling_gains),
            "length beside known": np.log(chunk_words / candidates.median_text_words).clip(-2.5, 1),
            "few known texts": 1 / np.sqrt(self.class_sizes[tops]),
            "known words": np.log(candidates.word_counts[tops].clip(10, 5_000)),
            "distinctness": np.log(similarities.dense_norms + 1e-3),
            "distinctness of the leader": np.log(candidates.dense_norms[tops] + 1e-3),
        }
        # Z-normalization by the impostor statistics: raw cosines do not transfer between genres.
        deviations = candidates.impostor_deviations
        z_scores = similarities.mean_cosines - candidates.impostor_means[:, None]
        z_scores = z_scores / deviations[:, None]
        top_scores, rival_scores = z_scores[:, rows, tops], z_scores.mean(axis=2, where=is_rival)
        separations = candidates.separations[:, tops] / deviations
        relative_scores = (top_scores - rival_scores) / np.maximum(separations, 1)
        maxima = similarities.max_cosines / deviations[:, None]
        max_margins = maxima[:, rows, tops] - maxima.max(axis=2, where=is_rival, initial=-np.inf)
        features_by_space = {
            "likeness": np.arcsinh(top_scores),
            "likeness to rivals": np.arcsinh(rival_scores),
            "usual likeness": np.arcsinh(separations),
            "share of usual likeness": np.clip(relative_scores, -1, 2),
            "nearest text": np.arcsinh(max_margins),
        }
        for name, values in features_by_space.items():
            columns |= {f"{space}: {name}": row for space, row in zip(SPACES, values, strict=True)}
        return pd.DataFrame(columns, index=rows)


def _subsample_classes(codes: np.ndarray) -> np.ndarray:
    """Return evenly spaced rows of each class, about `_MAX_TEXTS` in total."""
    sizes = np.bincount(codes)
    sample_size = max(_MAX_TEXTS // len(sizes), 2 if len(sizes) > _MANY_CANDIDATES else 4)
    ranks = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    return np.flatnonzero(ranks % -(-sizes // sample_size)[codes] == 0)


def _compute_length_weights(word_counts: np.ndarray) -> np.ndarray:
    """Return the texts' pooling weights, which sum to 1."""
    return build_pooling_matrix(np.zeros(len(word_counts), int), word_counts, 1).toarray()[0]


def _compute_length_factors(word_counts: np.ndarray) -> np.ndarray:
    return np.clip(word_counts, 1, SATURATION_WORDS) ** _MARGIN_LENGTH_EXPONENT


def _compute_mean_margins(log_odds: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return each row's score in the column `codes`, minus the mean of its other finite scores."""
    rows, is_rival = np.arange(len(codes)), np.isfinite(log_odds)
    is_rival[rows, codes] = False
    return log_odds[rows, codes] - log_odds.mean(axis=1, where=is_rival)


def _score_against_candidates(
    samples: StyleEmbeddings, candidates: StyleEmbeddings, indices: np.ndarray
) -> np.ndarray:
    """Compute same-author scores for the columns `indices`, with the other candidates as cohort.

    The other columns are 0, and so are all columns if the cohort would be too small.
    """
    scores = np.zeros((len(samples), len(candidates)), np.float32)
    if len(candidates) > MIN_COHORT_SIZE and len(indices):
        step = -(-len(candidates) // _MAX_COHORT_SIZE)
        quotients, remainders = np.divmod(indices, step)
        cohort_indices = np.where(remainders, -1, quotients), np.full(len(samples), -1)
        cohort = candidates[np.arange(0, len(candidates), step)]
        selected = cohort if len(indices) == len(cohort) == len(candidates) else candidates[indices]
        scores[:, indices] = score_same_author(selected, samples, cohort, cohort_indices).T
    return scores
