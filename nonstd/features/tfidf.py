"""Sublinear TF-IDF vectors of unit length."""

import numpy as np
from scipy import sparse

from nonstd.features.counts import FeatureCounts, find_keys

_COMMON_DOCUMENT_FRACTION = 1 / 16


class TfidfModel:
    """Weights each feature by (1 + ln count) times scikit-learn's smoothed IDF.

    Vectors are the columns of (feature_count, text_count) matrices. Only the counts are stored,
    since they take less memory than the weights.

    Parameters
    ----------
    training_counts
        The texts that determine the document frequencies.
    common_only
        Keep only features that occur in over 1/16 of the texts, and omit the IDF factor. Rare
        features indicate the topic as often as the author.
    """

    def __init__(self, training_counts: FeatureCounts, common_only: bool = False) -> None:
        self._common_only, self._text_count = common_only, len(training_counts)
        self._keys, self._counts = training_counts.keys, training_counts.by_key
        if common_only:
            threshold = max(len(training_counts) * _COMMON_DOCUMENT_FRACTION, 1)
            common = np.flatnonzero(training_counts.document_frequency > threshold)
            self._keys, self._counts = self._keys[common], self._counts[common]
        self._norms: np.ndarray | None = None

    def compute_vectors(self) -> sparse.csr_array:
        """Return the vectors of the training texts."""
        weights = self._compute_weights(self._counts, np.diff(self._counts.indptr))
        self._norms = _compute_column_norms(weights)
        return _divide_columns(weights, self._norms)

    def transform_shared(
        self, counts: FeatureCounts
    ) -> tuple[np.ndarray, sparse.csr_array, sparse.csr_array]:
        """Vectorise new texts on the features that they share with the training texts.

        `counts.keys` must ascend. Returns the shared features' indices in `counts.keys`, the
        training vectors on those features, and the new vectors on them.
        """
        if self._norms is None:
            self.compute_vectors()
        indices, training_indices = find_keys(counts.keys, self._keys)
        training_counts = self._counts[training_indices]
        frequencies = np.diff(training_counts.indptr)
        training_vectors = _divide_columns(
            self._compute_weights(training_counts, frequencies), np.asarray(self._norms)
        )
        if self._common_only:
            weights = shared_weights = self._compute_weights(counts.by_key[indices], frequencies)
        else:
            # A new text adds 1 to the document frequency, as a held-out training text does.
            all_frequencies = np.ones(len(counts.keys), dtype=int)
            all_frequencies[indices] += frequencies
            weights = self._compute_weights(counts.by_key, all_frequencies)
            shared_weights = weights[indices]
        vectors = _divide_columns(shared_weights, _compute_column_norms(weights))
        return indices, training_vectors, vectors

    def _compute_weights(
        self, counts: sparse.csr_array, document_frequencies: np.ndarray
    ) -> sparse.csr_array:
        weights = np.log(counts.data, dtype=np.float32)
        weights += 1
        if not self._common_only:
            idf = 1 + np.log((self._text_count + 1) / (document_frequencies + 1), dtype=np.float32)
            weights *= np.repeat(idf, np.diff(counts.indptr))
        return sparse.csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)


def _compute_column_norms(weights: sparse.csr_array) -> np.ndarray:
    squares = sparse.csr_array((weights.data**2, weights.indices, weights.indptr), weights.shape)
    return np.sqrt(np.asarray(np.ones(weights.shape[0], np.float32) @ squares))


def _divide_columns(weights: sparse.csr_array, norms: np.ndarray) -> sparse.csr_array:
    """Divide each column of `weights` by its norm, in place."""
    weights.data /= np.take(norms, weights.indices)
    return weights
