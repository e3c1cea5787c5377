"""Sparse text-by-feature matrices with keyed columns, and their inner products."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from scipy import sparse

_MAX_DENSE_CELLS = 2**23
# Cost of one sparse multiply-add, in dense multiply-adds.
_SPARSE_COST_RATIO = 250


@dataclass(frozen=True)
class FeatureCounts:
    """Counts or weights of features in texts.

    Attributes
    ----------
    matrix
        Shape (text_count, key_count), in CSR or CSC format.
    keys
        One key per column: a spelling or an n-gram hash.
    """

    matrix: sparse.csr_array | sparse.csc_array
    keys: np.ndarray

    @classmethod
    def from_occurrences(
        cls, bounds: np.ndarray, columns: np.ndarray, keys: np.ndarray
    ) -> FeatureCounts:
        """Count occurrences, where text i contains `columns[bounds[i]:bounds[i + 1]]`."""
        ones = np.ones(len(columns), dtype=np.int32)
        shape = (len(bounds) - 1, len(keys))
        matrix = sparse.csr_array((ones, columns, bounds), shape=shape, copy=True)
        matrix.sum_duplicates()
        return cls(matrix, keys)

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: np.ndarray) -> FeatureCounts:
        return FeatureCounts(self.matrix[rows], self.keys)

    @property
    def by_key(self) -> sparse.csr_array:
        """The transpose, shape (key_count, text_count). No copy is made if `matrix` is CSC."""
        return self.matrix.tocsc().T

    @property
    def document_frequency(self) -> np.ndarray:
        """The number of texts that contain each key."""
        return np.diff(self.by_key.indptr)

    def drop_unused_keys(self) -> FeatureCounts:
        """Drop empty columns, which would reveal to a fold the keys of texts outside it."""
        matrix = self.matrix.tocsc()
        columns = np.flatnonzero(matrix.indptr[1:] != matrix.indptr[:-1])
        arrays = (matrix.data, matrix.indices, np.append(matrix.indptr[columns], matrix.indptr[-1]))
        shape = (len(self), len(columns))
        return FeatureCounts(sparse.csc_array(arrays, shape=shape), self.keys[columns])

    def downcast_counts(self) -> FeatureCounts:
        """Convert integer-valued counts to the smallest dtype that holds them."""
        matrix = self.matrix.tocsc()
        data = matrix.data.astype(np.min_scalar_type(int(matrix.data.max(initial=0))))
        return FeatureCounts(
            sparse.csc_array((data, matrix.indices, matrix.indptr), matrix.shape), self.keys
        )

    def select_frequent_keys(self, min_count: int = 1) -> FeatureCounts:
        """Keep the keys with a total of at least `min_count`, in sorted order.

        This is a training fold's vocabulary. Unsorted, the column order would depend on the test
        texts of the same batch.
        """
        columns = np.flatnonzero(self.matrix.sum(axis=0) >= min_count)
        columns = columns[np.argsort(self.keys[columns])]
        return FeatureCounts(self.matrix[:, columns], self.keys[columns])

    def align_to_keys(self, keys: np.ndarray) -> sparse.csr_array:
        """Reindex the columns to `keys`, dropping other keys. Shape (text_count, len(keys))."""
        source_keys = pd.Index(self.keys, dtype=self.keys.dtype)
        targets = pd.Index(keys, dtype=keys.dtype).get_indexer(source_keys)
        sources = np.flatnonzero(targets >= 0)
        ones = np.ones(len(sources), dtype=self.matrix.dtype)
        shape = (len(self.keys), len(keys))
        selector = sparse.csr_array((ones, (sources, targets[sources])), shape=shape)
        return (self.matrix @ selector).tocsr()

    def sum_by_group(self, codes: np.ndarray, group_count: int) -> FeatureCounts:
        """Sum the rows with equal `codes`. The result has one row per group."""
        indicators = build_indicator_matrix(codes, group_count, self.matrix.dtype)
        return FeatureCounts(indicators @ self.matrix, self.keys)


def build_indicator_matrix(
    codes: np.ndarray, group_count: int, dtype: DTypeLike
) -> sparse.csr_array:
    """Return the (group_count, len(codes)) matrix whose product sums rows by their code."""
    ones = np.ones(len(codes), dtype=dtype)
    return sparse.csr_array((ones, (codes, np.arange(len(codes)))), (group_count, len(codes)))


def find_keys(keys: np.ndarray, sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the common keys in `keys` and in `sorted_keys`."""
    positions = np.searchsorted(sorted_keys, keys)
    in_range = np.flatnonzero(positions < len(sorted_keys))
    indices = in_range[sorted_keys[positions[in_range]] == keys[in_range]]
    return indices, positions[indices]


def compute_inner_products(a: FeatureCounts, b: FeatureCounts) -> np.ndarray:
    """Return the inner products of rows, shape (len(a), len(b)). Both need ascending keys."""
    if a is b:
        return compute_column_products(a.by_key)
    indices_a, indices_b = find_keys(a.keys, b.keys)
    return compute_column_products(a.by_key[indices_a], b.by_key[indices_b])


def compute_column_products(a: sparse.csr_array, b: sparse.csr_array | None = None) -> np.ndarray:
    """Return dense `a.T @ b` for (feature_count, text_count) matrices. `b` defaults to `a`."""
    right = a if b is None else b
    height, width = a.shape[1], right.shape[1]
    pair_counts = np.diff(a.indptr).astype(float) * np.diff(right.indptr)
    # A feature shared by many pairs of texts is much faster to multiply as a dense row.
    dense_cost = (
        height * width / _SPARSE_COST_RATIO / (2 if b is None else 1) + (height + width) / 8
    )
    dense_rows = np.flatnonzero(pair_counts > dense_cost)
    sparse_rows = np.flatnonzero((pair_counts <= dense_cost) & (pair_counts > 0))
    sparse_block = a[sparse_rows]
    products = (sparse_block.T.tocsr() @ (sparse_block if b is None else b[sparse_rows])).toarray()
    step = max(_MAX_DENSE_CELLS // max(height, width, 1), 1)
    for start in range(0, len(dense_rows), step):
        rows = dense_rows[start : start + step]
        block = a[rows].toarray()
        products += block.T @ (block if b is None else b[rows].toarray())
    return products
