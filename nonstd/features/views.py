"""Views: named sets of hashed features, and the attribution of their scores to spans of text."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nonstd.corpus.batch import Batch
from nonstd.detection.arrays import gather_segments
from nonstd.detection.scanner import MarkArrays, find_marks
from nonstd.detection.settings import Settings
from nonstd.features.counts import FeatureCounts
from nonstd.features.ngrams import (
    FeatureOccurrences,
    SymbolSequences,
    TextEncodings,
    combine_hashes,
    count_occurrences,
    encode_code_points,
    extract_ngrams,
    hash_strings,
)

_EDGE_CHARACTER_COUNT, _EDGE_TOKEN_COUNT = 8, 5
_STEM_LENGTH = 5
# Above this corpus size, caching the counts of all texts takes too much memory.
_MAX_SHARED_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class ViewCounts:
    """The feature counts of every view for a batch of texts."""

    views: dict[str, FeatureCounts]
    lengths: np.ndarray  # in characters
    has_layout: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> ViewCounts:
        views = {name: counts[rows].drop_unused_keys() for name, counts in self.views.items()}
        return ViewCounts(views, self.lengths[rows], self.has_layout[rows])


@dataclass(frozen=True)
class SpanContributions:
    """The contribution of spans of one text to the margin between two classes.

    Spans may overlap. With `basis` "features" or "marks", the weights are exact terms of the
    method's score. With "removal", each is the decrease in the margin when its span is deleted.
    """

    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray
    basis: Literal["features", "marks", "removal"]

    def to_character_weights(self, length: int) -> np.ndarray:
        """Spread each span's weight evenly over its characters. Shape (length,)."""
        if not length:
            return np.zeros(0)
        starts = np.clip(self.starts, 0, length - 1)
        ends = np.clip(self.ends, starts + 1, length)
        density = self.weights / (ends - starts)
        steps = np.bincount(starts, density, length + 1) - np.bincount(ends, density, length + 1)
        # The cumulative sum leaves rounding errors on characters outside all spans.
        return np.cumsum(steps)[:length].round(12)


def can_share_counts(batch: Batch) -> bool:
    """Return whether `count_views` counts all of `batch.root` and caches the result."""
    return sum(map(len, batch.root)) <= _MAX_SHARED_CHARACTERS


def count_views(batch: Batch, settings: Settings | None) -> ViewCounts:
    """Count the features of every view in each text."""
    if not can_share_counts(batch):
        return _count_views(Batch(batch), settings)
    return batch.measure(_count_views, settings or Settings())


def extract_views(
    batch: Batch, settings: Settings | None
) -> dict[str, Iterable[FeatureOccurrences]]:
    """Return a lazy sequence of feature families for each view."""
    return _extract_views(TextEncodings(batch), find_marks(batch, settings))


def distribute_terms_to_spans(
    batch: Batch,
    settings: Settings | None,
    views: Mapping[str, FeatureCounts],
    terms: Mapping[str, np.ndarray],
) -> Iterator[SpanContributions]:
    """Yield, for each text, its features' score terms divided equally among their occurrences.

    `terms[view]` has one value per stored entry of `views[view].by_key`. Views may be omitted.
    """
    blocks, families = [], extract_views(batch, settings)
    for view, values in terms.items():
        keys, counts = views[view].keys, views[view].by_key
        occurrence_terms = values / counts.data
        entry_ids = np.repeat(np.arange(len(keys)), np.diff(counts.indptr)) * len(batch)
        entry_ids += counts.indices
        for family_index, family in enumerate(families[view]):
            rows = family.rows[family.selection].astype(int)
            ids = np.searchsorted(keys, family.compute_keys(family_index)) * len(batch) + rows
            spans = family.starts[family.selection], family.ends[family.selection]
            blocks.append((rows, *spans, occurrence_terms[np.searchsorted(entry_ids, ids)]))
    rows, starts, ends, weights = map(np.concatenate, zip(*blocks, strict=True))
    for row in range(len(batch)):
        indices = np.flatnonzero((rows == row) & (weights != 0))
        yield SpanContributions(starts[indices], ends[indices], weights[indices], "features")


def _count_views(batch: Batch, settings: Settings | None) -> ViewCounts:
    encodings = TextEncodings(batch)
    families = _extract_views(encodings, find_marks(batch, settings))
    views = {view: count_occurrences(families[view], len(batch)) for view in families}
    return ViewCounts(views, np.diff(encodings.characters.bounds), encodings.has_layout)


def _extract_views(
    encodings: TextEncodings, marks: MarkArrays
) -> dict[str, Iterable[FeatureOccurrences]]:
    tokens = encodings.tokens
    is_capitalised = _test_spellings(lambda spelling: spelling[:1].isupper(), encodings.spellings)
    is_word = tokens.is_word[tokens.ids]
    stems = encodings.encode_tokens(word[:_STEM_LENGTH] for word in encodings.lowercase_spellings)
    cased_tokens = encodings.encode_tokens(encodings.spellings)
    mark_hashes = hash_strings(marks.forms)[marks.ids]
    mark_forms = SymbolSequences(mark_hashes, marks.starts, marks.ends, marks.bounds)
    return {
        "characters": extract_ngrams(encodings.characters, 4),
        "shapes": extract_ngrams(encodings.shapes, 6),
        "words": extract_ngrams(encodings.words, 3),
        "stems": extract_ngrams(stems.select_symbols(is_word), 1),
        "capitals": extract_ngrams(cased_tokens.select_symbols(is_capitalised[tokens.ids]), 1),
        "frames": extract_ngrams(encodings.frames, 3),
        "sentences": _extract_sentence_features(encodings, cased_tokens, is_word),
        "edges": _extract_edge_features(encodings),
        # These three depend on the detector's settings.
        "marks": extract_ngrams(mark_forms, 1),
        "mark spellings": extract_ngrams(_encode_mark_characters(marks), 4),
        "categories": _extract_category_features(marks),
        # The only view that depends on whitespace.
        "layout": extract_ngrams(encodings.layout, 6),
    }


def _test_spellings(predicate: Callable[[str], bool], spellings: np.ndarray) -> np.ndarray:
    return np.fromiter(map(predicate, spellings), bool, len(spellings))


def _build_span_features(
    hashes: np.ndarray, symbols: SymbolSequences, first: np.ndarray, last: np.ndarray
) -> FeatureOccurrences:
    """Return features that span the symbols at indices `first` to `last`, inclusive."""
    rows = np.searchsorted(symbols.bounds, first, side="right") - 1
    return FeatureOccurrences(hashes, rows, symbols.starts[first], symbols.ends[last], slice(None))


def _build_text_features(
    hashes: np.ndarray, sizes: np.ndarray, ends: np.ndarray
) -> FeatureOccurrences:
    """Return one text-level feature for each text with a positive size."""
    return FeatureOccurrences(hashes, np.arange(len(sizes)), np.zeros_like(ends), ends, sizes > 0)


def _extract_sentence_features(
    encodings: TextEncodings, tokens: SymbolSequences, is_word: np.ndarray
) -> Iterator[FeatureOccurrences]:
    """Yield each clause's first word, the frame trigram around it, and binned sentence lengths."""
    frames, is_first = encodings.frames.values, tokens.is_first
    openers = np.flatnonzero(is_word & (is_first | ~np.roll(is_word, 1)))
    yield _build_span_features(combine_hashes(tokens.values[openers]), tokens, openers, openers)
    openers = openers[~np.roll(is_first, -1)[openers]]
    previous = np.where(is_first[openers], np.uint64(0), frames[openers - 1])
    trigrams = combine_hashes(previous, frames[openers], frames[openers + 1])
    yield _build_span_features(trigrams, tokens, openers, openers + 1)

    is_stop_type = _test_spellings(lambda token: token[:1] in tuple(".!?"), encodings.spellings)
    is_stop = is_stop_type[encodings.tokens.ids]
    stops = np.flatnonzero(is_stop)
    starts = np.flatnonzero(is_first | np.roll(is_stop, 1))
    starts = starts[np.searchsorted(starts, stops, side="right") - 1]
    length_bins = combine_hashes(2 * np.log2(stops - starts + 1))
    yield _build_span_features(length_bins, tokens, stops, stops)


def _extract_edge_features(encodings: TextEncodings) -> Iterator[FeatureOccurrences]:
    """Yield each text's prefixes and suffixes, its first and last tokens, and its binned length."""
    for symbols in (encodings.characters, encodings.shapes):
        for edges, step in ((symbols.bounds[:-1], 1), (symbols.bounds[1:] - 1, -1)):
            hashes, sizes = np.zeros(len(edges), np.uint64), np.diff(symbols.bounds)
            for depth in range(_EDGE_CHARACTER_COUNT):
                rows = np.flatnonzero(sizes > depth)
                outer, inner = edges[rows], edges[rows] + step * depth
                hashes[rows] = combine_hashes(hashes[rows], symbols.values[inner])
                yield _build_span_features(hashes[rows], symbols, *(outer, inner)[::step])

    words = encodings.words
    indices, rows = np.arange(len(words.values)), words.rows
    for depths in (indices - words.bounds[rows], words.bounds[rows + 1] - 1 - indices):
        outer = np.flatnonzero(depths < _EDGE_TOKEN_COUNT)
        yield _build_span_features(combine_hashes(words.values[outer]), words, outer, outer)

    sizes = np.diff(encodings.characters.bounds)
    ends = np.array([len(text) for text in encodings.batch])
    for bins_per_doubling in (0.5, 1, 2, 3):
        length_bins = combine_hashes(bins_per_doubling * (np.log2(sizes + 1) + 0.3))
        yield _build_text_features(length_bins, sizes, ends)


def _encode_mark_characters(marks: MarkArrays) -> SymbolSequences:
    """Encode the marks' characters, whose n-grams match misspellings of different words."""
    characters = encode_code_points(f"{form} " for form in marks.forms)
    indices, bounds = gather_segments(characters.bounds, marks.ids)
    # Each character spans its whole mark. An n-gram across two marks also spans the text between.
    starts, ends = (np.repeat(offsets, np.diff(bounds)) for offsets in (marks.starts, marks.ends))
    return SymbolSequences(characters.values[indices], starts, ends, bounds[marks.bounds])


def _extract_category_features(marks: MarkArrays) -> Iterator[FeatureOccurrences]:
    """Yield the 1st, 2nd, 4th, 8th... mark of each category in a text, and the binned N."""
    group_ids = marks.rows.astype(np.int64) << 8 | marks.categories
    order = np.argsort(group_ids, kind="stable")
    ranks = np.empty(len(group_ids), dtype=int)
    ranks[order] = np.arange(len(group_ids)) - np.searchsorted(group_ids[order], group_ids[order])
    is_power_of_two = (ranks + 1) & ranks == 0
    hashes = combine_hashes(marks.categories, ranks)
    yield FeatureOccurrences(hashes, marks.rows, marks.starts, marks.ends, is_power_of_two)
    n_bins = combine_hashes(20 * np.sqrt(marks.n))
    yield _build_text_features(n_bins, marks.word_counts, np.zeros(len(marks), dtype=int))
