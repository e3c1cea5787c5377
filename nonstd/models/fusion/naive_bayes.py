"""Naive Bayes on binary features, with exact leave-group-out scores.

A feature's weight for a class is log((a + p) / (a + q)), where p is the class's share of the texts
with that feature, q is its share summed over all features, and a is the smoothing constant. It is
positive if the class is over-represented, whatever the class's size.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from nonstd.features.counts import FeatureCounts, find_keys
from nonstd.features.ngrams import select_first_families
from nonstd.models.fusion.scorers import FusionFeatures, ScoreTerms, TrainingLabels, gather_terms

_MAX_BLOCK_CELLS = 2**22
_SCORE_SCALE = 0.25  # matches the range of the ridge scores


class NaiveBayesScorer:
    """A `BaseScorer` on one view.

    Parameters
    ----------
    smoothing
        The smoothing constant a, multiplied by the number of classes.
    frequency_range
        Only features whose document frequency lies in this inclusive range are active.
    max_ngram_length
        For an n-gram view, the largest n to use.
    """

    def __init__(
        self,
        training: FusionFeatures,
        labels: TrainingLabels,
        view: str,
        smoothing: float = 0.3,
        frequency_range: tuple[int, float] = (1, np.inf),
        max_ngram_length: int | None = None,
    ) -> None:
        self._view, self._max_ngram_length = view, max_ngram_length
        self._min_frequency, self._max_frequency = frequency_range
        self._labels, self._class_count = labels, labels.class_count
        self._smoothing = smoothing / self._class_count
        self._training, counts = training, self._select_counts(training)
        self._keys, self._counts = counts.keys, counts.by_key
        self._sizes = _count_features_per_text(self._counts)

    def compute_scores(self, features: FusionFeatures, fits: slice) -> np.ndarray:
        counts, fit_masks = self._select_counts(features), self._labels.fit_masks[fits]
        if features is self._training and fits.start:
            # A feature unique to one text is unknown to every fit that holds the text out.
            indices = training_indices = np.flatnonzero(np.diff(self._counts.indptr) > 1)
        else:
            indices, training_indices = find_keys(counts.keys, self._keys)
        bounds = self._counts.indptr
        frequencies = bounds[training_indices + 1] - bounds[training_indices]
        may_be_active = frequencies >= self._min_frequency
        # A fit on a subset has lower frequencies, so the upper limit can prefilter only fit 0.
        if fits == slice(1):
            may_be_active &= frequencies <= self._max_frequency
        indices, training_indices = indices[may_be_active], training_indices[may_be_active]
        sums = np.zeros((len(fit_masks), len(counts), self._class_count), np.float32)
        active_counts = np.zeros((len(fit_masks), len(counts)))
        for block in self._split_features(len(indices)):
            training_counts = self._counts[training_indices[block]]
            presence = _binarize_counts(counts.by_key[indices[block]]).T
            for fit, mask in enumerate(fit_masks):
                class_counts = self._count_by_class(training_counts, mask)
                numerators, is_active = self._compute_numerators(class_counts)
                sums[fit] += presence @ numerators
                active_counts[fit] += presence @ is_active
        class_totals = (fit_masks * self._sizes) @ self._labels.one_hot
        sizes = _count_features_per_text(counts.by_key)
        return self._normalize_scores(sums, active_counts, class_totals[:, None], sizes)

    def compute_held_out_scores(self, groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
        sums, active_counts = np.zeros((len(groups), self._class_count)), np.zeros(len(groups))
        is_pending = np.isin(groups, groups[rows])
        is_singleton = is_pending & (np.bincount(groups)[groups] == 1)
        # Leave-one-out for all texts at once is faster, unless few of them are requested.
        if is_singleton.mean() > 0.2:
            sums, active_counts = self._sum_leave_one_out()
            is_pending &= ~is_singleton
        if len(pending := np.flatnonzero(is_pending)):
            sums[pending], active_counts[pending] = self._sum_leave_group_out(
                pending, groups[pending]
            )
        class_totals = self._labels.sum_outside_group(self._sizes, groups)
        return self._normalize_scores(sums, active_counts, class_totals, self._sizes)[rows]

    def compute_terms(self, features: FusionFeatures, weights: np.ndarray) -> Iterator[ScoreTerms]:
        counts = self._select_counts(features)
        indices, training_indices = find_keys(counts.keys, self._keys)
        class_counts = self._count_by_class(self._counts[training_indices])
        numerators, is_active = self._compute_numerators(class_counts)
        class_totals = self._sizes @ self._labels.one_hot
        feature_scores = self._normalize_scores(numerators, is_active, class_totals, np.zeros(1))
        norms = np.sqrt(_count_features_per_text(counts.by_key) + 1, dtype=np.float32)
        coefficients = feature_scores.astype(np.float32) @ (weights.T / norms)
        presence = _binarize_counts(counts.by_key[indices])
        yield self._view, *gather_terms(counts, indices, presence, coefficients)

    def release_memory(self) -> None:
        """Do nothing: only the counts are stored."""

    def _sum_leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each training text's summed numerators and number of active features."""
        frequencies, one_hot = np.diff(self._counts.indptr) - 1, self._labels.one_hot
        active = np.flatnonzero(self._is_active(frequencies))
        sums, active_counts = np.zeros(one_hot.shape), np.zeros(len(one_hot))
        for block in self._split_features(len(active)):
            presence = _binarize_counts(self._counts[active[block]])
            class_counts = self._count_by_class(presence)
            pseudo_counts = (self._smoothing * frequencies[active[block], None]).astype(np.float32)
            other_class_sums = presence.T @ np.log1p(class_counts / pseudo_counts)
            true_class_sums = presence.T @ np.log1p(np.maximum(class_counts - 1, 0) / pseudo_counts)
            sums += np.where(one_hot, true_class_sums, other_class_sums)
            active_counts += _count_features_per_text(presence)
        return sums, active_counts

    def _sum_leave_group_out(
        self, rows: np.ndarray, groups: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Like `_sum_leave_one_out` for `rows`, with a numerator per (feature, group) pair."""
        order = np.argsort(groups, kind="stable")
        matrix, frequencies = self._counts[:, rows[order]], np.diff(self._counts.indptr)
        held_out_frequencies = np.diff(matrix.indptr)
        candidates = np.flatnonzero(
            (held_out_frequencies > 0)
            & (frequencies > self._min_frequency)
            & (frequencies - held_out_frequencies <= self._max_frequency)
        )
        sums, active_counts = np.zeros((len(rows), self._class_count)), np.zeros(len(rows))
        for block in self._split_features(held_out_frequencies[candidates].sum()):
            counts = matrix[candidates[block]].sorted_indices()
            keys = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
            texts = order[counts.indices]
            starts = np.flatnonzero(np.diff(keys, prepend=-1) | np.diff(groups[texts], prepend=-1))
            # One row per (feature, group) pair, marking the group's texts with that feature.
            arrays = (np.ones(len(texts), np.float32), texts, np.append(starts, len(texts)))
            members = sparse.csr_array(arrays, shape=(len(starts), len(rows)))
            class_counts = self._count_by_class(self._counts[candidates[block]])[keys[starts]]
            remaining_counts = class_counts - members @ self._labels.one_hot[rows]
            numerators, is_active = self._compute_numerators(remaining_counts)
            sums += members.T @ numerators
            active_counts += members.T @ is_active
        return sums, active_counts

    def _select_counts(self, features: FusionFeatures) -> FeatureCounts:
        counts, max_length = features.views[self._view], self._max_ngram_length
        return select_first_families(counts, max_length) if max_length else counts

    def _is_active(self, frequencies: np.ndarray) -> np.ndarray:
        return (frequencies >= self._min_frequency) & (frequencies <= self._max_frequency)

    def _split_features(self, row_count: int) -> list[slice]:
        """Return strided slices that split a (row_count, class_count) array into small blocks."""
        block_count = row_count * self._class_count // _MAX_BLOCK_CELLS + 1
        return [slice(offset, None, block_count) for offset in range(block_count)]

    def _count_by_class(
        self, counts: sparse.csr_array, mask: np.ndarray | None = None
    ) -> np.ndarray:
        """Return document frequencies among texts in `mask`, shape (feature_count, class_count)."""
        texts = counts.indices
        ones = np.ones(len(texts), "f") if mask is None else mask.astype("f").take(texts)
        arrays = (ones, self._labels.codes.astype(texts.dtype).take(texts), counts.indptr)
        return sparse.csr_array(arrays, shape=(counts.shape[0], self._class_count)).toarray()

    def _compute_numerators(self, class_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Overwrite `class_counts` with log(1 + p / a), and return it and the active mask."""
        frequencies = class_counts @ np.ones(self._class_count, np.float32)
        is_active = self._is_active(frequencies).astype(np.float32)
        class_counts *= (is_active / (self._smoothing * np.maximum(frequencies, 1)))[:, None]
        return np.log1p(class_counts, out=class_counts), is_active

    def _normalize_scores(
        self,
        sums: np.ndarray,
        active_counts: np.ndarray,
        class_totals: np.ndarray,
        sizes: np.ndarray,
    ) -> np.ndarray:
        """Subtract log(1 + q / a) per active feature, and scale by each text's feature count."""
        shares = class_totals / np.maximum(class_totals.sum(axis=-1, keepdims=True), 1)
        scores = sums - active_counts[..., None] * np.log1p(shares / self._smoothing)
        # Features are strongly correlated, so evidence grows with the square root of their number.
        return _SCORE_SCALE * scores / np.sqrt(sizes[:, None] + 1)


def _count_features_per_text(counts: sparse.csr_array) -> np.ndarray:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def _binarize_counts(counts: sparse.csr_array) -> sparse.csr_array:
    arrays = (np.ones(counts.nnz, np.float32), counts.indices, counts.indptr)
    return sparse.csr_array(arrays, shape=counts.shape)
