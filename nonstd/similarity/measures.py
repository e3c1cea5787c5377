"""Guo and Qi's similarity M, and the standardized word frequencies behind Cosine Delta."""

import numpy as np
import pandas as pd
from scipy import sparse
lazy from sklearn.preprocessing import StandardScaler, normalize

from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.features.counts import FeatureCounts
from nonstd.features.words import count_marks

DEFAULT_DELTA_WORDS = 1000
_CELLS_PER_BLOCK = 4_000_000  # bounds the temporary arrays to a fraction of a large result


def m_similarity(
    text_a: str, text_b: str, *, balanced: bool = False, settings: Settings | None = None
) -> float:
    """Compute Guo and Qi's similarity M over the non-standard words that two texts share.

    M = Σ ln(Pa + 1) · ln(Pb + 1) / (Sa + Sb), where P is a text's count of one shared word and S
    is its total number of marks. M is symmetric but not normalized: a text's M with itself is
    not 1.

    Parameters
    ----------
    text_a, text_b
        The texts to compare.
    balanced
        Divide by ln(2 + Sa + Sb). The published denominator favours texts with few marks.
    settings
        The detector's settings. None uses the defaults.

    Returns
    -------
    float
        0 if the texts share no non-standard word, and higher for more similar texts.

    Examples
    --------
    >>> import nonstd
    >>> round(nonstd.m_similarity("lol omg", "lol"), 3)
    0.16
    """
    counts = count_marks([text_a, text_b], settings)
    return float(compute_m_matrix(counts, counts, balanced)[0, 1])


def compute_m_matrix(
    counts_a: FeatureCounts, counts_b: FeatureCounts, balanced: bool = False
) -> np.ndarray:
    """Return M between all rows of two mark counts, shape (len(counts_a), len(counts_b))."""
    has_same_keys = counts_b.keys is counts_a.keys
    matrix_b = counts_b.matrix if has_same_keys else counts_b.align_to_keys(counts_a.keys)
    log_counts_a = counts_a.matrix.astype(np.float64).log1p().tocsr()
    log_counts_b = matrix_b.astype(np.float64).log1p().T.tocsr()
    totals_a, totals_b = counts_a.matrix.sum(axis=1)[:, None], counts_b.matrix.sum(axis=1)
    result = np.empty((len(counts_a), len(counts_b)))
    block_size = max(_CELLS_PER_BLOCK // max(len(counts_b), 1), 1)
    for start in range(0, len(counts_a), block_size):
        block = slice(start, start + block_size)
        denominators = _compute_m_denominator(totals_a[block] + totals_b, balanced)
        np.divide((log_counts_a[block] @ log_counts_b).toarray(), denominators, out=result[block])
    return result


def compute_m_terms(
    counts_a: FeatureCounts, counts_b: FeatureCounts, balanced: bool = False
) -> pd.DataFrame:
    """Decompose M of two one-row counts by shared word, in descending order of contribution.

    The columns are `word`, `count_a`, `count_b`, `product` (the numerator) and `part` (of M).
    """
    row_a, row_b = counts_a.matrix.toarray()[0], counts_b.align_to_keys(counts_a.keys).toarray()[0]
    shared = np.flatnonzero((row_a > 0) & (row_b > 0))
    products = np.log1p(row_a[shared]) * np.log1p(row_b[shared])
    denominator = _compute_m_denominator(counts_a.matrix.sum() + counts_b.matrix.sum(), balanced)
    terms = pd.DataFrame(
        {
            "word": pd.array(counts_a.keys[shared], dtype="str"),
            "count_a": row_a[shared],
            "count_b": row_b[shared],
            "product": products,
            "part": products / denominator,
        }
    )
    return terms.sort_values(["part", "word"], ascending=[False, True], ignore_index=True)


def _compute_m_denominator(total_marks: np.ndarray | np.number, balanced: bool) -> np.ndarray:
    return np.log(2 + total_marks) if balanced else np.maximum(total_marks, 1)


class DeltaStandardizer:
    """The most frequent words of a corpus, with the mean and deviation of each one's frequency.

    `counts` holds all words of each text, and `sample_weights` weights the texts in the means and
    standard deviations. Cosine Delta is 1 minus the inner product of two standardized rows.
    """

    def __init__(
        self, counts: FeatureCounts, vocabulary_size: int, sample_weights: np.ndarray | None = None
    ) -> None:
        observed = counts.select_frequent_keys()
        columns = np.argsort(-observed.matrix.sum(axis=0), kind="stable")[:vocabulary_size]
        if not len(columns):
            raise InputError("The texts have no words for Cosine Delta to compare.")
        self.vocabulary = observed.keys[columns]
        self._scaler = StandardScaler(with_mean=False)
        self._scaler.fit(self.compute_frequencies(counts), sample_weight=sample_weights)

    def compute_frequencies(self, counts: FeatureCounts) -> sparse.csr_array:
        """Return relative frequencies, shape (len(counts), len(vocabulary))."""
        inverse_totals = sparse.diags_array(1 / np.maximum(counts.matrix.sum(axis=1), 1))
        return sparse.csr_array(inverse_totals @ counts.align_to_keys(self.vocabulary))

    def standardize(self, frequencies: np.ndarray) -> np.ndarray:
        """Convert dense relative frequencies to z-scores, and L2-normalize each row."""
        return normalize((frequencies - self._scaler.mean_) / self._scaler.scale_)
