"""The interface of fusion's base scorers, and the kernel ridge and centroid scorers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from nonstd.corpus.batch import Batch
from nonstd.detection.arrays import gather_segments
from nonstd.detection.settings import Settings
from nonstd.features.counts import FeatureCounts, build_indicator_matrix, compute_column_products
from nonstd.features.tfidf import TfidfModel
from nonstd.features.views import can_share_counts, count_views
from nonstd.progress import check_cancellation
from nonstd.scoring.embedding import embed_dense, project_views, select_projected_features
from nonstd.scoring.style_model import STYLE_VIEWS, stack_views

# A view's name, indices into its `by_key.data`, and each such entry's term in its text's score.
type ScoreTerms = tuple[str, np.ndarray, np.ndarray]

_RIDGE_PENALTY = 0.02
# A short text is noisier, so its penalty is increased by scale / (character count + offset).
_LENGTH_PENALTY_SCALE, _LENGTH_PENALTY_OFFSET = 5, 20
# Features unique to one text only add to the kernel's diagonal, where they act as a much larger
# penalty. This fraction of it is retained.
_UNIQUE_FEATURE_WEIGHT = 0.2
_MAX_DENSE_CELLS = 2**23

# A text's weight in its class centroid grows with its character count up to this value.
_SATURATION_LENGTH = 2_000
# Keeps normalization from amplifying rounding errors.
_MIN_NORM = 1e-4


@dataclass(frozen=True)
class FusionFeatures:
    """The input of all scorers for a batch of texts."""

    views: dict[str, FeatureCounts]
    embeddings: np.ndarray  # dense style embeddings, shape (text_count, dimension)
    lengths: np.ndarray  # in characters
    has_layout: np.ndarray


def extract_features(batch: Batch, settings: Settings | None) -> FusionFeatures:
    counts = count_views(batch, settings)
    is_cached = can_share_counts(batch)
    embeddings = embed_dense(batch, settings) if is_cached else project_views(counts.views)
    return FusionFeatures(counts.views, embeddings, counts.lengths, counts.has_layout)


@dataclass(frozen=True)
class TrainingLabels:
    """The classes of the training texts, and the training set of each fit."""

    codes: np.ndarray  # consecutive class indices from 0
    fit_masks: np.ndarray  # shape (fit_count, text_count); fit 0 uses all texts

    @property
    def class_count(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def one_hot(self) -> np.ndarray:
        """Shape (text_count, class_count)."""
        return np.eye(self.class_count, dtype=np.float32)[self.codes]

    def sum_outside_group(self, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Sum `values` by class, excluding each text's group. Shape (text_count, class_count)."""
        group_sums = np.zeros((groups.max() + 1, self.class_count))
        np.add.at(group_sums, (groups, self.codes), values)
        return group_sums.sum(axis=0) - group_sums[groups]


class BaseScorer(Protocol):
    """Scores every class. Its constructor fits it once per row of `TrainingLabels.fit_masks`."""

    def compute_scores(self, features: FusionFeatures, fits: slice) -> np.ndarray:
        """Return the scores of the selected fits, shape (fit_count, text_count, class_count)."""

    def compute_held_out_scores(self, groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return leave-group-out scores of training texts, shape (len(rows), class_count)."""

    def compute_terms(self, features: FusionFeatures, weights: np.ndarray) -> Iterator[ScoreTerms]:
        """Decompose each text's weighted score sum by feature. `weights` is (texts, classes)."""

    def release_memory(self) -> None:
        """Free the arrays that only held-out scoring needs."""


def gather_terms(
    counts: FeatureCounts,
    key_indices: np.ndarray,
    values: sparse.csr_array,
    coefficients: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the entry indices of the selected keys, and `values * coefficients` at those entries.

    `values` and `coefficients` have shape (len(key_indices), text_count).
    """
    keys = np.repeat(np.arange(len(key_indices)), np.diff(values.indptr))
    entries = gather_segments(counts.by_key.indptr, key_indices)[0]
    return entries, values.data * coefficients[keys, values.indices]


class KernelRidgeScorer:
    """One-vs-rest kernel ridge regression.

    The kernel is 1, for the intercept, plus the views' TF-IDF cosines weighted by `view_weights`.
    Leave-group-out scores come in closed form from diagonal blocks of the inverse kernel matrix.
    """

    def __init__(
        self,
        training: FusionFeatures,
        labels: TrainingLabels,
        view_weights: Mapping[str, float],
        common_only: bool = False,
    ) -> None:
        self._training, self._labels, self._view_weights = training, labels, view_weights
        self._tfidf = {view: TfidfModel(training.views[view], common_only) for view in view_weights}
        kernel = self._build_regularized_kernel()
        self._duals = np.zeros((*labels.fit_masks.shape, labels.class_count), np.float32)
        for fit, mask in enumerate(labels.fit_masks[1:], start=1):
            check_cancellation()
            if len(rows := np.flatnonzero(mask)):
                factor = _factorize_kernel(kernel.take(rows, axis=0).take(rows, axis=1))
                self._duals[fit, rows] = _solve_duals(factor, labels.one_hot[rows])
        self._training_scores = kernel @ self._duals
        factor = _factorize_kernel(kernel)
        self._duals[0] = _solve_duals(factor, labels.one_hot)
        # Inverted in place. The inverse kernel is `_inverse_factor.T @ _inverse_factor`.
        self._inverse_factor = linalg.lapack.strtri(factor, lower=True, overwrite_c=True)[0]

    def compute_scores(self, features: FusionFeatures, fits: slice) -> np.ndarray:
        if features is self._training and fits.start:
            return self._training_scores[fits]
        duals = np.hstack(list(self._duals[fits]))
        scores = np.tile(duals.sum(axis=0), (len(features.lengths), 1))
        for view, tfidf in self._tfidf.items():
            _, training_vectors, vectors = tfidf.transform_shared(features.views[view])
            scores += self._view_weights[view] * _apply_duals(vectors, training_vectors, duals)
        return scores.reshape(len(scores), -1, self._labels.class_count).swapaxes(0, 1)

    def compute_held_out_scores(self, groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
        labels, duals, columns = self._labels, self._duals[0], self._inverse_factor.T
        residuals = duals / np.einsum("ij,ij->i", columns, columns)[:, None]
        sizes = np.bincount(groups)[groups]
        order = np.argsort(groups, kind="stable")
        order = order[np.isin(groups[order], groups[rows]) & (sizes[order] > 1)]
        for size in np.unique(sizes[order]):
            members = order[sizes[order] == size].reshape(-1, size)
            block = columns[members]
            residuals[members] = np.linalg.solve(block @ block.mT, duals[members])
        # Holding out a text lowers its class's frequency, and so its intercept. That is subtracted,
        # or an uninformative view would reveal the true class by its lower score.
        remaining_counts = np.maximum(len(groups) - sizes, 1)[:, None]
        frequencies = labels.sum_outside_group(np.ones(len(groups)), groups) / remaining_counts
        return (labels.one_hot - residuals - frequencies)[rows]

    def compute_terms(self, features: FusionFeatures, weights: np.ndarray) -> Iterator[ScoreTerms]:
        classes = np.flatnonzero(weights.any(axis=0))
        for view, tfidf in self._tfidf.items():
            key_indices, training_vectors, vectors = tfidf.transform_shared(features.views[view])
            class_weights = self._view_weights[view] * weights[:, classes].T
            coefficients = training_vectors @ self._duals[0][:, classes] @ class_weights
            yield view, *gather_terms(features.views[view], key_indices, vectors, coefficients)

    def release_memory(self) -> None:
        del self._inverse_factor, self._training_scores

    def _build_regularized_kernel(self) -> np.ndarray:
        lengths = self._training.lengths
        diagonal = _RIDGE_PENALTY + _LENGTH_PENALTY_SCALE / (lengths + _LENGTH_PENALTY_OFFSET)
        shared_features = []
        for view, tfidf in self._tfidf.items():
            vectors = tfidf.compute_vectors()
            vectors.data *= self._view_weights[view] ** 0.5
            frequencies = np.diff(vectors.indptr)
            unique = vectors.indptr[:-1][frequencies == 1]
            squares = np.bincount(vectors.indices[unique], vectors.data[unique] ** 2, len(diagonal))
            diagonal += _UNIQUE_FEATURE_WEIGHT * squares
            shared_features.append(vectors[np.flatnonzero(frequencies > 1)])
        check_cancellation()
        kernel = compute_column_products(sparse.vstack(shared_features, format="csr"))
        kernel += 1
        kernel[np.diag_indices_from(kernel)] += diagonal
        return kernel


class CentroidScorer:
    """The cosine between a style embedding and each class centroid.

    Embeddings are centred on the training mean, which removes what the genre has in common.
    """

    def __init__(self, training: FusionFeatures, labels: TrainingLabels) -> None:
        self._labels, self._mean = labels, training.embeddings.mean(axis=0)
        self._vectors = _normalize_rows(training.embeddings - self._mean)
        weights = np.sqrt(np.minimum(training.lengths, _SATURATION_LENGTH), dtype=np.float32)
        self._weighted_vectors = self._vectors * weights[:, None]
        masked_vectors = labels.fit_masks[:, :, None] * self._weighted_vectors
        self._class_sums = labels.one_hot.T @ masked_vectors

    def compute_scores(self, features: FusionFeatures, fits: slice) -> np.ndarray:
        centroids = _normalize_rows(self._class_sums[fits])
        return _normalize_rows(features.embeddings - self._mean) @ centroids.mT

    def compute_held_out_scores(self, groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
        codes, class_count, sums = self._labels.codes, self._labels.class_count, self._class_sums[0]
        scores = self._vectors @ _normalize_rows(sums).T
        # A cell is the set of texts with one group and one class.
        cells, cell_ids = pd.factorize(groups * class_count + codes)
        cell_groups, cell_codes = np.divmod(cell_ids, class_count)
        indicators = build_indicator_matrix(cells, len(cell_ids), self._weighted_vectors.dtype)
        # A class that lies entirely in the held-out group has no centroid.
        has_centroid = np.bincount(cells) < np.bincount(codes)[cell_codes]
        remaining_sums = sums[cell_codes] - indicators @ self._weighted_vectors
        centroids = _normalize_rows(remaining_sums) * has_centroid[:, None]
        scores[np.arange(len(codes)), codes] = np.vecdot(self._vectors, centroids[cells])
        for mixed_group in np.flatnonzero(np.bincount(cell_groups) > 1):
            text_mask, cell_mask = groups == mixed_group, cell_groups == mixed_group
            cosines = self._vectors[text_mask] @ centroids[cell_mask].T
            scores[np.ix_(text_mask, cell_codes[cell_mask])] = cosines
        return scores[rows]

    def compute_terms(self, features: FusionFeatures, weights: np.ndarray) -> Iterator[ScoreTerms]:
        counts, centred = stack_views(features.views), features.embeddings - self._mean
        directions = weights @ _normalize_rows(self._class_sums[0]) / _compute_norms(centred)
        key_indices, values, projection = select_projected_features(counts)
        values = values.T.tocsr()
        keys, rows = np.repeat(np.arange(len(key_indices)), np.diff(values.indptr)), values.indices
        terms = values.data * (projection @ directions.T)[keys, rows]
        # The centring offset is distributed by squared feature values, which sum to 1 per text.
        remainders = np.vecdot(centred, directions) - np.bincount(rows, terms, len(centred))
        terms += remainders[rows] * values.data**2
        entries, start = gather_segments(counts.by_key.indptr, key_indices)[0], 0
        for view in STYLE_VIEWS:
            end = start + features.views[view].matrix.nnz
            in_view = (entries >= start) & (entries < end)
            yield view, entries[in_view] - start, terms[in_view]
            start = end

    def release_memory(self) -> None:
        del self._vectors, self._weighted_vectors


def _apply_duals(
    vectors: sparse.csr_array, training_vectors: sparse.csr_array, duals: np.ndarray
) -> np.ndarray:
    """Return `vectors.T @ training_vectors @ duals`, in the cheaper order and bounded memory."""
    step, text_count = max(_MAX_DENSE_CELLS // max(vectors.shape[0], 1), 1), vectors.shape[1]
    if text_count < duals.shape[1]:
        blocks = (vectors[:, i : i + step].toarray() for i in range(0, text_count, step))
        return np.hstack([training_vectors.T @ block for block in blocks]).T @ duals
    dual_blocks = np.split(duals, range(step, duals.shape[1], step), axis=1)
    return np.hstack([vectors.T @ (training_vectors @ block) for block in dual_blocks])


def _factorize_kernel(kernel: np.ndarray) -> np.ndarray:
    """Overwrite `kernel` with its Cholesky factor."""
    # The matrix is symmetric, and its transpose has the Fortran layout that LAPACK can overwrite.
    return linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)


def _solve_duals(factor: np.ndarray, one_hot: np.ndarray) -> np.ndarray:
    return linalg.cho_solve((factor, True), one_hot - one_hot.mean(axis=0), check_finite=False)


def _compute_norms(vectors: np.ndarray) -> np.ndarray:
    return np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _MIN_NORM)


def _normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / _compute_norms(vectors)
