"""Stage 2: normalize inner products against a cohort of other authors who write the same genre.

What all authors in a case share carries no information, so the cohort mean is subtracted from both
samples. Their cosine is then divided by the geometric mean of each sample's standard deviation of
cosines with the cohort: a variant of speaker verification's symmetric normalization (s-norm).
Everything is computed from inner products, so the sparse embeddings are never made dense.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from nonstd.errors import InputError
from nonstd.scoring.embedding import StyleEmbeddings

MIN_COHORT_SIZE = 3
# Pseudo-count that shrinks each sample's standard deviation toward the cohort's mean one.
_DEVIATION_PSEUDO_COUNT = 5
_EPSILON = 1e-7


def compute_cosines(gram: np.ndarray) -> np.ndarray:
    """Convert Gram matrices of shape (..., n, n) to cosines."""
    norms = np.sqrt(np.maximum(gram.diagonal(0, -2, -1), 0) + 1e-9)
    return gram / norms[..., :, None] / norms[..., None, :]


def center_gram_matrix(gram: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Double-center an (n, n) matrix, which subtracts the mean from the underlying vectors.

    With `weights`, of shape (n, n), the means are weighted; a zero diagonal excludes self-products.

    Examples
    --------
    >>> center_gram_matrix(np.array([[1.0, 3.0], [3.0, 9.0]])).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    column_means, row_means = (np.average(gram, axis, weights) for axis in (0, 1))
    return gram - column_means - row_means[:, None] + np.average(gram, weights=weights)


def u_center_gram_matrices(grams: np.ndarray) -> np.ndarray:
    """U-center symmetric (k, n, n) matrices with zero diagonals (Székely and Rizzo, 2014)."""
    size = grams.shape[1]
    row_terms = grams.sum(axis=2) / (size - 2)
    centered = grams - row_terms[:, None] - row_terms[..., None]
    centered += (row_terms.sum(axis=1) / (size - 1))[:, None, None]
    centered[:, range(size), range(size)] = 0
    return centered


@dataclass(frozen=True)
class CohortProducts:
    """What the normalizer needs of some samples. See `StyleEmbeddings` for the shared fields."""

    products: np.ndarray  # inner products with the cohort, (2, sample_count, cohort_size)
    squared_norms: np.ndarray  # (2, sample_count)
    self_pair_products: np.ndarray  # (2, sample_count)
    self_pair_weights: np.ndarray  # (sample_count,), as are the remaining fields
    word_counts: np.ndarray
    chunk_word_counts: np.ndarray
    cohort_indices: np.ndarray  # the cohort member with the same author, who is excluded; or -1

    @classmethod
    def from_embeddings(
        cls, samples: StyleEmbeddings, products: np.ndarray, cohort_indices: ArrayLike | None = None
    ) -> CohortProducts:
        return cls(
            products,
            samples.squared_norms,
            samples.self_pair_products.T,
            samples.self_pair_weights,
            samples.word_counts,
            samples.chunk_word_counts,
            np.full(len(samples), -1) if cohort_indices is None else np.asarray(cohort_indices),
        )


@dataclass(frozen=True)
class SampleConsistency:
    """The similarity among each sample's separate texts."""

    mean_products: np.ndarray  # their mean centered inner product, in both spaces
    support: np.ndarray  # 0 for a single text, and near 1 for many
    chunk_word_counts: np.ndarray


@dataclass(frozen=True)
class NormalizedScores:
    """Normalized similarities. Every array broadcasts to (2, first_count, second_count).

    A tuple holds the values of the first samples, then those of the second.
    """

    z_scores: np.ndarray  # mean 0 and standard deviation about 1 for different authors
    units: np.ndarray  # the centered inner product that equals a z-score of 1
    word_counts: tuple[np.ndarray, np.ndarray]
    consistency: tuple[SampleConsistency, SampleConsistency]
    cohort_sizes: np.ndarray  # for each pair, without its own authors

    def select_pairs(self, rows: np.ndarray, columns: np.ndarray) -> NormalizedScores:
        """Select the pairs (rows[i], columns[i]), as arrays of shape (..., 1, pair_count)."""
        pair_shape = self.z_scores.shape[1:]

        def select_cells(arrays: list[np.ndarray]) -> np.ndarray:
            expanded = np.broadcast_to(arrays[0], (*arrays[0].shape[:-2], *pair_shape))
            return expanded[..., rows, columns][..., None, :]

        return _combine_scores([self], select_cells)

    @staticmethod
    def concatenate(parts: Sequence[NormalizedScores]) -> NormalizedScores:
        """Concatenate results of `select_pairs`."""
        return _combine_scores(parts, lambda arrays: np.concatenate(arrays, axis=-1))


@dataclass(frozen=True)
class _CenteredSamples:
    samples: CohortProducts
    product_sums: np.ndarray  # over the cohort, (2, sample_count)
    centering_terms: np.ndarray  # what centering adds to a sample's squared norm
    norms: np.ndarray  # after centering
    absolute_cosines: np.ndarray  # with the cohort after centering, (2, sample_count, cohort_size)

    def sum_absolute_cosines(self, is_excluded: np.ndarray, excluded: np.ndarray) -> np.ndarray:
        """Sum over the cohort, for each pair without the other sample's author."""
        totals = self.absolute_cosines.sum(axis=2)[:, :, None]
        return totals - is_excluded * self.absolute_cosines[:, :, excluded]

    def compute_consistency(self, pair_axis: int) -> SampleConsistency:
        """`pair_axis` is where the other samples' axis is inserted."""
        samples = self.samples
        support = np.where(samples.word_counts > 0, 1 - samples.self_pair_weights, 0).round(5)
        cross_products = samples.squared_norms - samples.self_pair_products
        mean_products = cross_products / np.maximum(support, _EPSILON) + self.centering_terms
        arrays = mean_products * (support > 0), support, samples.chunk_word_counts
        return SampleConsistency(*(np.expand_dims(array, pair_axis) for array in arrays))


class CohortNormalizer:
    """Center and scale inner products by a cohort's statistics.

    No mean includes a member's product with itself, which is by far the largest.

    Parameters
    ----------
    cohort
        The cohort's products with itself: one sample for each author, with the `cohort_indices`
        0, 1, ...
    """

    def __init__(self, cohort: CohortProducts) -> None:
        self._gram, self._size = cohort.products, len(cohort.word_counts)
        self._row_sums = self._gram.sum(axis=2, dtype=float) - self._gram.diagonal(0, 1, 2)
        self._total = self._row_sums.sum(axis=1)[:, None, None]
        self._grand_mean = self._total[:, 0] / (self._size * (self._size - 1))
        self._row_means = self._row_sums / (self._size - 1)
        self._norms = _compute_norms(cohort.squared_norms, self._grand_mean - 2 * self._row_means)
        mean_sums = self._center_samples(cohort).absolute_cosines.sum(axis=2).mean(axis=1)
        self._mean_absolute_cosine = mean_sums[:, None, None] / max(self._size - 3, 1)

    def normalize_products(
        self, products: np.ndarray, first: CohortProducts, second: CohortProducts
    ) -> NormalizedScores:
        """Normalize `products`, of shape (2, first_count, second_count).

        Each pair's cohort excludes the authors of both its samples.
        """
        first_centered, second_centered = self._center_samples(first), self._center_samples(second)
        first_index, second_index = first.cohort_indices[:, None], second.cohort_indices[None, :]
        # `_center_samples` has excluded each sample's own author. These mark the other sample's.
        excludes_first = (first_index >= 0) & (first_index != second_index)
        excludes_second = (second_index >= 0) & (first_index != second_index)
        sizes = self._size - (first_index >= 0) - excludes_second

        first_sums = (
            first_centered.product_sums[:, :, None]
            - excludes_second * first.products[:, :, second.cohort_indices]
        )
        second_sums = (
            second_centered.product_sums[:, None, :]
            - excludes_first * second.products[:, :, first.cohort_indices].mT
        )
        cohort_sums = self._total - 2 * (
            (first_index >= 0) * self._row_sums[:, first_index]
            + excludes_second * self._row_sums[:, second_index]
        )
        overlap = 2 * (excludes_first & excludes_second) * self._gram[:, first_index, second_index]
        cohort_means = (cohort_sums + overlap) / (sizes * (sizes - 1))
        centered = products - first_sums / sizes - second_sums / sizes + cohort_means

        first_deviations = self._estimate_deviations(
            first_centered.sum_absolute_cosines(excludes_second, second.cohort_indices), sizes
        )
        second_deviations = self._estimate_deviations(
            second_centered.sum_absolute_cosines(excludes_first.T, first.cohort_indices).mT, sizes
        )
        norms = first_centered.norms[:, :, None] * second_centered.norms[:, None, :]
        units = norms * np.sqrt(first_deviations * second_deviations)
        is_empty = (first.word_counts[:, None] == 0) | (second.word_counts == 0)
        return NormalizedScores(
            np.where(is_empty, 0, centered / units),
            units,
            (first.word_counts[:, None], second.word_counts[None, :]),
            (first_centered.compute_consistency(-1), second_centered.compute_consistency(-2)),
            sizes,
        )

    def _center_samples(self, samples: CohortProducts) -> _CenteredSamples:
        is_included = np.arange(self._size) != samples.cohort_indices[:, None]
        sums = (samples.products * is_included).sum(axis=2, dtype=float)
        means = sums / is_included.sum(axis=1)
        centering_terms = self._grand_mean - 2 * means
        norms = _compute_norms(samples.squared_norms, centering_terms)
        member_offsets = (self._row_means - self._grand_mean)[:, None]
        centered = samples.products - means[..., None] - member_offsets
        cosines = centered * is_included / (norms[..., None] * self._norms[:, None])
        return _CenteredSamples(samples, sums, centering_terms, norms, np.abs(cosines))

    def _estimate_deviations(self, absolute_sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Estimate the standard deviation of impostor cosines from their mean absolute value.

        One cohort member with the same topic inflates that far less than the root mean square.
        """
        prior_sum = _DEVIATION_PSEUDO_COUNT * self._mean_absolute_cosine
        means = (absolute_sums + prior_sum) / (sizes - 1 + _DEVIATION_PSEUDO_COUNT)
        return np.maximum(means, _EPSILON) * np.sqrt(np.pi / 2)


def compare_embeddings(
    first: StyleEmbeddings,
    second: StyleEmbeddings,
    cohort: StyleEmbeddings,
    cohort_indices: tuple[ArrayLike, ArrayLike] | None = None,
) -> NormalizedScores:
    """Normalize the similarity of every row of `first` to every row of `second`.

    See `nonstd.scoring.calibration.score_same_author` for the parameters.
    """
    indices = (None, None) if cohort_indices is None else cohort_indices
    excluded_count = sum(
        side is not None and bool(np.any(np.asarray(side) >= 0)) for side in indices
    )
    if (cohort_size := len(cohort) - excluded_count) < MIN_COHORT_SIZE:
        raise InputError(
            f"Comparing styles needs a cohort of at least {MIN_COHORT_SIZE} other authors, but "
            f"there are {max(cohort_size, 0)}. Add texts by more people."
        )
    gram = cohort.compute_products(cohort)
    first_side, second_side = (
        CohortProducts.from_embeddings(
            samples, gram if samples is cohort else samples.compute_products(cohort), side
        )
        for samples, side in zip((first, second), indices, strict=True)
    )
    if second is cohort:
        products = first_side.products
    elif first is cohort:
        products = second_side.products.mT
    else:
        products = first.compute_products(second)
    members = CohortProducts.from_embeddings(cohort, gram, np.arange(len(cohort)))
    return CohortNormalizer(members).normalize_products(products, first_side, second_side)


def _compute_norms(squared_norms: np.ndarray, centering_terms: np.ndarray) -> np.ndarray:
    # With a small cohort the estimate can be near zero or negative, so it has a floor.
    return np.sqrt(np.maximum(squared_norms + centering_terms, squared_norms / 100) + _EPSILON)


def _combine_scores(
    parts: Sequence[NormalizedScores], combine: Callable[[list[np.ndarray]], np.ndarray]
) -> NormalizedScores:
    """Apply `combine` to the corresponding arrays of `parts`."""

    def combine_consistency(side: int) -> SampleConsistency:
        return SampleConsistency(
            *(
                combine([getattr(part.consistency[side], field.name) for part in parts])
                for field in fields(SampleConsistency)
            )
        )

    first_words, second_words = ([part.word_counts[side] for part in parts] for side in (0, 1))
    return NormalizedScores(
        combine([part.z_scores for part in parts]),
        combine([part.units for part in parts]),
        (combine(first_words), combine(second_words)),
        (combine_consistency(0), combine_consistency(1)),
        combine([part.cohort_sizes for part in parts]),
    )
