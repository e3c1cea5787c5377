"""Blocked k-fold cross-validation with a gap (hv-block; Racine, 2000), within each class.

Adjacent messages share a conversation. If a test text's neighbours stay in the training set, it is
recognised by its topic, and the scores overstate what later texts will get.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch
from nonstd.features.tfidf import TfidfModel
from nonstd.features.words import count_words
from nonstd.reading.dates import DateParser

# The fraction of a class's texts on each side of a test block that is excluded from training.
GAP_FRACTION = 0.1
# Serial correlation requires adjacent texts' cosines to exceed distant texts' by this fraction,
# and by this many standard errors.
_MIN_RELATIVE_EXCESS, _MIN_Z_SCORE = 0.1, 2.5


@dataclass(frozen=True)
class Fold:
    """Indices of the training and test texts. A text may be in neither set."""

    train: np.ndarray
    test: np.ndarray


def compute_relative_positions(codes: np.ndarray, dates: Iterable[Any] | None = None) -> np.ndarray:
    """Return each text's position within its class, in (0, 1), by date and then by input order.

    Dates are parsed as in an imported file. An undated text follows its predecessor in its class.

    >>> import numpy as np
    >>> compute_relative_positions(np.array([0, 1, 0]), ["2024-05-01", None, "2023-01-01"])
    array([0.75, 0.5 , 0.25])
    """
    times = pd.Series(np.zeros(len(codes)))
    if dates is not None:
        date_codes, strings = pd.factorize(np.array(list(map(str, dates)), dtype=object))
        iso_dates = np.array(DateParser().parse_dates(list(strings)), dtype=object)
        date_ranks = pd.factorize(iso_dates, sort=True)[0][date_codes]
        times = pd.Series(date_ranks).where(date_ranks >= 0).groupby(codes).ffill().fillna(0)
    ranks = times.groupby(codes).rank(method="first").to_numpy()
    return (ranks - 0.5) / np.bincount(codes)[codes]


def make_blocked_folds(
    texts: Batch,
    codes: np.ndarray,
    fold_count: int,
    groups: np.ndarray,
    dates: Iterable[Any] | None = None,
) -> list[Fold]:
    """Return up to `fold_count` folds, each testing one contiguous block of every class.

    Texts with equal `groups` are tested together. If the texts are serially correlated, those
    within `GAP_FRACTION` of the block are excluded from training, unless their class has no others.
    """
    positions = compute_relative_positions(codes, dates)
    gap = GAP_FRACTION if has_serial_correlation(texts, codes, positions) else 0
    # Within a class, all texts of a group move to the position of its first text.
    group_starts = pd.Series(positions).groupby([codes, groups]).transform("min")
    positions = (group_starts.groupby(codes).rank().to_numpy() - 0.5) / np.bincount(codes)[codes]
    group_means = np.bincount(groups, positions)[groups] / np.bincount(groups)[groups]
    # Rounded, so that summation order cannot move a group that lies on a block boundary.
    blocks = (group_means * fold_count).round(9).astype(int)
    folds = []
    for block in np.unique(blocks):
        is_train = is_outside = blocks != block
        if gap:
            distances = np.abs(positions - (block + 0.5) / fold_count)
            is_beyond_gap = is_outside & (distances > 0.5 / fold_count + gap)
            is_train = np.where(np.isin(codes, codes[is_beyond_gap]), is_beyond_gap, is_outside)
        folds.append(Fold(np.flatnonzero(is_train), np.flatnonzero(~is_outside)))
    return folds


def have_gaps(folds: Sequence[Fold]) -> bool:
    """Return whether any fold excludes a text from both its training and test sets."""
    text_count = sum(len(fold.test) for fold in folds)
    return any(len(fold.train) + len(fold.test) < text_count for fold in folds)


def has_serial_correlation(texts: Batch, codes: np.ndarray, positions: np.ndarray) -> bool:
    """Test whether adjacent texts of a class have a higher word TF-IDF cosine than distant ones.

    If not, the order is uninformative, as with essays sorted by their writers' names.
    """
    order = np.lexsort((positions, codes))
    class_sizes = np.bincount(codes)
    sizes = class_sizes[codes[order]]
    class_starts = (np.cumsum(class_sizes) - class_sizes)[codes[order]]
    ranks = np.arange(len(order)) - class_starts
    counts = texts.measure(count_words).drop_unused_keys()
    vectors = TfidfModel(counts).compute_vectors().T.tocsr()[order]

    def compute_lagged_cosines(lags: np.ndarray) -> np.ndarray:
        return (vectors * vectors[class_starts + (ranks + lags) % sizes]).sum(axis=1)

    adjacent = compute_lagged_cosines(np.minimum(sizes, 1))
    distant = np.mean([compute_lagged_cosines(sizes * n // 10) for n in (3, 4, 5)], axis=0)
    excess = (adjacent - distant)[sizes > 6]
    threshold = max(
        _MIN_RELATIVE_EXCESS * distant[sizes > 6].sum(), _MIN_Z_SCORE * np.sqrt(np.sum(excess**2))
    )
    return bool(excess.sum() > threshold)
