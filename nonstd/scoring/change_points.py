"""Detect all changes of author in a sequence, by seeded binary segmentation (Kovács et al., 2023).

Overlapping intervals of every scale are each tested for one split, so that one change does not
mask another. The threshold rises with the number of intervals of that scale.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from scipy import ndimage
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from nonstd.corpus.batch import Batch, validate_text
from nonstd.corpus.chunking import (
    estimate_word_count,
    find_chunk_spans,
    find_paragraph_spans,
    find_sentence_spans,
)
from nonstd.detection.arrays import map_blocks
from nonstd.detection.settings import Settings
from nonstd.features.words import count_total_words
from nonstd.progress import track_progress
from nonstd.scoring.calibration import STRONG_MARGIN, grade_margin
from nonstd.scoring.sampling import require_at_most
from nonstd.scoring.splits import (
    MIN_SEGMENT_TEXTS,
    EmbeddingSequence,
    SplitCalibrator,
    find_best_split,
)

MAX_MESSAGES, MAX_DOCUMENT_WORDS = 50_000, 500_000
# A wider interval adds more drift than evidence.
MAX_INTERVAL_TEXTS, _MIN_INTERVAL_TEXTS = 200, 12
_INTERVALS_PER_BLOCK, _MAX_INTERVALS_PER_SCALE = 300, 4_000
# Two segments have one author if their distance is under this fraction of that across a change.
_SAME_WRITER_RATIO = 0.4
# A change under this fraction of the strongest one's distance is drift, unless it is itself strong.
_DRIFT_RATIO = 0.6
_PASSAGE_WORDS, _MAX_TRACE_POINTS = 30, 400


@dataclass(frozen=True)
class ChangePoint:
    """A change of author. Positions are indices into a list, or character offsets into a string."""

    position: int  # where the new author starts
    earliest: int  # about 90% of true changes lie between `earliest` and `latest`
    latest: int
    margin: float  # over the threshold, in natural log odds

    @property
    def strength(self) -> str:
        return grade_margin(self.margin)


@dataclass(frozen=True)
class WriterSegment:
    """The positions start:end between two change points."""

    start: int
    end: int
    writer: int  # numbered from 0; an author who returns keeps the number
    word_count: int

    @property
    def name(self) -> str:
        return f"Writer {self.writer + 1}"


@dataclass(frozen=True)
class SegmentedSequence:
    """The change points of a list of messages or of one document."""

    changes: tuple[ChangePoint, ...]
    segments: tuple[WriterSegment, ...]  # they partition the input
    is_document: bool
    is_too_short: bool  # whether no split could be tested
    trace: np.ndarray  # rows of (position, smoothed first principal component of the style)


def detect_change_points(
    texts: str | Iterable[str], settings: Settings | None = None
) -> SegmentedSequence:
    """Segment a list of messages, or one document, by author. See `nonstd.segment`."""
    is_document = isinstance(texts, str)
    if isinstance(texts, str):
        text = validate_text(texts)
        word_count = estimate_word_count(text)
        require_at_most(word_count, MAX_DOCUMENT_WORDS, "words", "Analyse the text in parts.")
        spans = find_passage_spans(text)
        batch, end = Batch(text[start:stop] for start, stop in spans), len(text)
        positions = np.array([start for start, _ in spans], int)
        starts_paragraph = np.isin(positions, [start for start, _ in find_paragraph_spans(text)])
    else:
        batch = Batch.of(texts)
        require_at_most(len(batch), MAX_MESSAGES, "messages", "Analyse them in parts.")
        positions, end = np.arange(len(batch)), len(batch)
        starts_paragraph = np.zeros(len(batch), bool)
    sequence = EmbeddingSequence.from_texts(batch, settings)
    # A segment reports all its words, although only its texts' prefixes are compared.
    rows, word_counts = np.flatnonzero(sequence.word_counts), count_total_words(batch, settings)
    sequence, positions = sequence[rows], positions[rows]
    if len(sequence) < 2 or (
        len(sequence) <= MAX_INTERVAL_TEXTS and find_best_split(sequence) is None
    ):
        segment = WriterSegment(0, end, 0, int(word_counts.sum()))
        return SegmentedSequence((), (segment,), is_document, True, np.zeros((0, 2)))

    points = find_change_points(sequence, SplitCalibrator.load(is_document), starts_paragraph[rows])
    indices = [point.position for point in points]
    changes = tuple(
        ChangePoint(
            *positions[[point.position, point.earliest, point.latest]].tolist(), point.margin
        )
        for point in points
    )
    segments = tuple(
        WriterSegment(start, stop, writer, segment_words)
        for (start, stop), writer, segment_words in zip(
            pairwise([0, *(change.position for change in changes), end]),
            assign_writers(sequence, indices).tolist(),
            np.add.reduceat(word_counts, [0, *rows[indices]]).tolist(),
            strict=True,
        )
    )
    trace = _compute_trace(sequence, positions)
    return SegmentedSequence(changes, segments, is_document, False, trace)


def find_passage_spans(text: str) -> list[tuple[int, int]]:
    """Find the sentences. A long one, as in text without full stops, is split into chunks."""
    return [
        (start + chunk_start, start + chunk_end)
        for start, end in find_sentence_spans(text)
        for chunk_start, chunk_end in find_chunk_spans(text[start:end], _PASSAGE_WORDS)
    ]


def find_change_points(
    sequence: EmbeddingSequence, calibrator: SplitCalibrator, starts_paragraph: np.ndarray
) -> list[ChangePoint]:
    """Select change points by descending margin, skipping intervals that contain a selected point.

    Positions are indices into `sequence`. Among splits of similar gain, those at which the mask
    `starts_paragraph` is true are preferred.
    """
    intervals = np.array(sorted(generate_seeded_intervals(len(sequence))))
    blocks = [
        (sequence[block.min() : block.max()], block, len(sequence))
        for block in np.array_split(intervals, len(intervals) // _INTERVALS_PER_BLOCK + 1)
    ]
    candidates = map_blocks(_scan_intervals, blocks, "Looking for changes", calibrator)
    margins: dict[int, float] = {}
    is_near_change = np.zeros(len(sequence), bool)
    for margin, start, end, index in sorted(chain.from_iterable(candidates), reverse=True):
        if not is_near_change[start:end].any():
            margins[index] = margin
            is_near_change[index - MIN_SEGMENT_TEXTS : index + MIN_SEGMENT_TEXTS] = True
    margins = _prune_drift(sequence, _split_recursively(sequence, margins, calibrator))
    return _refine_positions(sequence, margins, calibrator, starts_paragraph)


def generate_seeded_intervals(text_count: int) -> Iterator[tuple[int, int]]:
    """Yield (start, end) by decreasing width. Those of one width are a third of it apart."""
    width = min(text_count, MAX_INTERVAL_TEXTS)
    # In a very long sequence, the penalty is too high for a narrow interval to pass.
    min_width = max(_MIN_INTERVAL_TEXTS, 3 * text_count / _MAX_INTERVALS_PER_SCALE)
    while width == text_count or width >= min_width:
        interval_count = int(np.ceil(3 * (text_count / width - 1))) + 1
        for start in np.linspace(0, text_count - width, interval_count):
            yield round(start), round(start) + width
        width = width * 3 // 5


def compute_multiple_testing_penalty(text_count: int, width: int) -> float:
    """Return 0 for the whole sequence, and otherwise 1 + ln(text_count / width)."""
    return 0 if width == text_count else 1 + np.log(text_count / width)


def assign_writers(sequence: EmbeddingSequence, change_indices: list[int]) -> np.ndarray:
    """Cluster the segments by average linkage, and number the clusters by first appearance."""
    if len(change_indices) < 2:
        return np.arange(len(change_indices) + 1)
    distances = _compute_segment_distances(sequence, change_indices)
    threshold = _SAME_WRITER_RATIO * np.quantile(distances.diagonal(1), 0.1)
    # Adjacent segments never have the same author.
    distances[range(len(change_indices)), range(1, len(distances))] = 1e6
    linkage = hierarchy.linkage(squareform(distances, checks=False), "average")
    labels = hierarchy.fcluster(linkage, threshold, "distance")
    _, first_indices, codes = np.unique(labels, return_index=True, return_inverse=True)
    return first_indices.argsort().argsort()[codes]


def _compute_segment_distances(
    sequence: EmbeddingSequence, change_indices: list[int]
) -> np.ndarray:
    """Estimate squared distances between segment means, without self-products' upward bias."""
    starts, weights = [0, *change_indices], sequence.weights
    sums = np.add.reduceat(sequence.directions * weights[:, None], starts)
    totals = np.add.reduceat(weights, starts)
    self_products = np.diag(np.add.reduceat(weights**2, starts))
    products = (sums @ sums.T - self_products) / (np.outer(totals, totals) - self_products)
    return np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 0)


def _test_interval(
    interval: EmbeddingSequence, text_count: int, calibrator: SplitCalibrator
) -> tuple[float, int]:
    """Return the best split's penalized margin and index, for an interval of `text_count` texts."""
    if (split := find_best_split(interval)) is None:
        return -np.inf, 0
    penalty = compute_multiple_testing_penalty(text_count, len(interval))
    return float(
        calibrator.compute_margin(split) - calibrator.penalty_weight * penalty
    ), split.index


def _scan_intervals(
    block: tuple[EmbeddingSequence, np.ndarray, int], calibrator: SplitCalibrator
) -> list[tuple[float, int, int, int]]:
    """Return (margin, start, end, split index) for each interval whose margin is positive."""
    subsequence, intervals, text_count = block
    offset, candidates = intervals.min(), []
    for start, end in intervals.tolist():
        interval = subsequence[start - offset : end - offset]
        margin, index = _test_interval(interval, text_count, calibrator)
        if margin > 0:
            candidates.append((margin, start, end, start + index))
    return candidates


def _split_recursively(
    sequence: EmbeddingSequence, margins: dict[int, float], calibrator: SplitCalibrator
) -> dict[int, float]:
    """Test each segment next to a change as a whole, such as for the first author's return."""
    margins, pending = dict(margins), list(pairwise([0, *sorted(margins), len(sequence)]))
    while margins and pending:
        start, end = pending.pop()
        if end - start <= MAX_INTERVAL_TEXTS:
            margin, index = _test_interval(sequence[start:end], len(sequence), calibrator)
            if margin > 0:
                margins[start + index] = margin
                pending += [(start, start + index), (start + index, end)]
    return margins


def _prune_drift(sequence: EmbeddingSequence, margins: dict[int, float]) -> dict[int, float]:
    """Drop changes far smaller than the strongest, which shows the distance between authors."""
    if len(margins) < 2:
        return margins
    indices = sorted(margins)
    distances = _compute_segment_distances(sequence, indices).diagonal(1)
    strongest = max(indices, key=margins.__getitem__)
    is_small = distances < _DRIFT_RATIO * distances[indices.index(strongest)]
    return {
        index: margins[index]
        for index, is_drift in zip(indices, is_small, strict=True)
        if margins[index] >= min(margins[strongest], STRONG_MARGIN) or not is_drift
    }


def _refine_positions(
    sequence: EmbeddingSequence,
    margins: dict[int, float],
    calibrator: SplitCalibrator,
    starts_paragraph: np.ndarray,
) -> list[ChangePoint]:
    """Re-estimate each change point and its range between the adjacent ones.

    A change that is not significant in that interval duplicates an adjacent one, and is dropped.
    """
    indices, tolerance = sorted(margins), calibrator.max_gain_deficit
    changes: list[ChangePoint] = []
    index_pairs = pairwise([*indices, len(sequence)])
    for index, next_index in track_progress(index_pairs, "Placing the changes", len(indices)):
        start = max(changes[-1].position if changes else 0, index - MAX_INTERVAL_TEXTS // 2)
        split = find_best_split(sequence[start : min(next_index, index + MAX_INTERVAL_TEXTS // 2)])
        if split is None or (len(indices) > 1 and calibrator.compute_margin(split) <= 0):
            continue
        plausible = np.flatnonzero(split.gain_deficits <= tolerance)
        costs = split.gain_deficits[plausible] - tolerance / 2 * starts_paragraph[start + plausible]
        position, earliest, latest = (start + plausible[[int(costs.argmin()), 0, -1]]).tolist()
        changes.append(ChangePoint(position, earliest, latest, margins[index]))
    return changes


def _compute_trace(sequence: EmbeddingSequence, positions: np.ndarray) -> np.ndarray:
    """Project the smoothed embeddings on their first principal axis, in single-text deviations."""
    centered = sequence.directions - sequence.directions.mean(axis=0)
    # Without binning, smoothing a very long sequence would take as long as the search.
    starts = np.arange(0, len(sequence), len(sequence) // _MAX_TRACE_POINTS + 1)
    means = np.add.reduceat(centered, starts) / np.diff(starts, append=len(sequence))[:, None]
    smoothed = ndimage.gaussian_filter1d(means, max(len(means) / 150, 1.2), axis=0)
    axis = np.linalg.eigh(smoothed.T @ smoothed)[1][:, -1]
    values = smoothed @ axis / ((centered @ axis).std() + 1e-6)
    return np.column_stack([positions[starts], values * (-1 if values[0] > 0 else 1)])
