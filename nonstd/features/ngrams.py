"""Encode texts as symbol sequences, and count their n-grams by sorting hashes.

No Python loop runs over the characters or tokens. The fitted model stores these hashes, so any
change to an encoding or to the hash function requires retraining.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from scipy import sparse

from nonstd.corpus.batch import Batch
from nonstd.detection.arrays import lengths_to_bounds
from nonstd.detection.tokenizer import (
    APOSTROPHES,
    INVISIBLE_CHARACTERS,
    TokenArrays,
    tokenise,
    transform_spellings,
)
from nonstd.features.counts import FeatureCounts
from nonstd.features.words import FUNCTION_WORD_SET

# A sort key holds a feature hash in its high bits and the text's row in its low bits. A 40-bit
# hash gives about one collision among the million features of a large case.
_ROW_BITS, _HASH_BITS = np.uint64(24), np.uint64(40)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BOUNDARY_SYMBOL = np.uint64(0x110000)  # one past the last Unicode code point

_SPACE, _NEWLINE = ord(" "), ord("\n")
_TYPOGRAPHY_TO_ASCII = str.maketrans(
    {
        **dict.fromkeys(APOSTROPHES.replace("`", "") + "\x91", "'"),
        **dict.fromkeys("“”„\x93\x94", '"'),
        **dict.fromkeys("\u2010\u2011–—\x96\x97", "-"),
        **dict.fromkeys(INVISIBLE_CHARACTERS, ""),
        "…": "...",
    }
)
# A mid-sentence line break after at least this many characters is taken for automatic wrapping.
_MIN_WRAPPED_LINE_LENGTH = 40
_SUFFIX = re.compile(r"(ing|ed|ly|tion|ment|ness|ful|ous|ive|able|al|er|est|ity|ic|s|y)$")
_SHAPE_RUN = re.compile(r"([Aa0])\1+")


@dataclass(frozen=True)
class SymbolSequences:
    """Texts as concatenated integer sequences. Each symbol has a span in its original text."""

    values: np.ndarray  # uint64; independent of the batch
    starts: np.ndarray
    ends: np.ndarray
    bounds: np.ndarray  # text i has the symbols bounds[i]:bounds[i + 1]

    @property
    def rows(self) -> np.ndarray:
        """The text index of each symbol."""
        return np.repeat(np.arange(len(self.bounds) - 1, dtype=np.int32), np.diff(self.bounds))

    @property
    def is_first(self) -> np.ndarray:
        """Whether each symbol starts a text."""
        mask = np.zeros(len(self.values) + 1, dtype=bool)
        mask[self.bounds] = True
        return mask[:-1]

    def select_symbols(self, mask: np.ndarray) -> SymbolSequences:
        """Keep the symbols where `mask` is true."""
        indices = np.flatnonzero(mask)
        bounds = np.searchsorted(indices, self.bounds)
        return SymbolSequences(
            self.values[indices], self.starts[indices], self.ends[indices], bounds
        )


@dataclass(frozen=True)
class FeatureOccurrences:
    """The hashes, text indices and spans of one family of features, such as trigrams."""

    hashes: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    selection: np.ndarray | slice  # selects the valid entries of the four arrays

    def compute_keys(self, family_index: int) -> np.ndarray:
        """Return the key that `count_occurrences` gives each selected occurrence."""
        return self.hashes[self.selection] >> _ROW_BITS | np.uint64(family_index) << _HASH_BITS


class TextEncodings:
    """Lazy encodings of one batch, invariant to changes made by pasting or file conversion.

    All ignore the style of quotes and dashes, the line ending convention and automatic line
    wrapping, which depend on software more than on the author. Only `layout` keeps whitespace.
    """

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    @cached_property
    def characters(self) -> SymbolSequences:
        """Characters, with each run of whitespace collapsed to one space."""
        return _collapse_whitespace(self._normalized_characters)

    @cached_property
    def shapes(self) -> SymbolSequences:
        """Word shapes: `Hello, Al 42` becomes `Aa, Aa 0`."""
        return _collapse_whitespace(self.layout)

    @cached_property
    def layout(self) -> SymbolSequences:
        """Word shapes with the author's spacing and line breaks."""
        characters = self._normalized_characters
        values = _map_code_points(characters.values, _encode_shape)
        is_repeat = (values == np.roll(values, 1)) & _is_one_of(values, "Aa0")
        return _unwrap_lines(_merge_symbols(replace(characters, values=values), is_repeat))

    @cached_property
    def has_layout(self) -> np.ndarray:
        """Whether each text contains whitespace other than single spaces."""
        layout = self.layout
        mask = np.diff(layout.bounds) > np.diff(self.shapes.bounds)
        mask[layout.rows[_is_one_of(layout.values, "\n\t")]] = True
        return mask

    @cached_property
    def tokens(self) -> TokenArrays:
        return self.batch.measure(tokenise)

    @cached_property
    def spellings(self) -> np.ndarray:
        """The spelling of each token type, with ASCII quotes and dashes."""
        return transform_spellings(
            lambda joined: joined.translate(_TYPOGRAPHY_TO_ASCII), self.tokens.types
        )

    @cached_property
    def lowercase_spellings(self) -> np.ndarray:
        return transform_spellings(str.lower, self.spellings)

    @cached_property
    def words(self) -> SymbolSequences:
        """Lower-case tokens."""
        return self.encode_tokens(self.lowercase_spellings)

    @cached_property
    def frames(self) -> SymbolSequences:
        """Tokens with content words reduced to shape and suffix: `the Aa was aing`."""
        shapes = transform_spellings(_convert_to_shapes, self.spellings)
        return self.encode_tokens(
            map(_mask_content_word, self.spellings, self.lowercase_spellings, shapes, strict=True)
        )

    def encode_tokens(self, type_labels: Iterable[str]) -> SymbolSequences:
        """Encode each token as the hash of its type's entry in `type_labels`."""
        tokens = self.tokens
        values = hash_strings(type_labels)[tokens.ids]
        return SymbolSequences(values, tokens.starts, tokens.ends, tokens.bounds)

    @cached_property
    def _normalized_characters(self) -> SymbolSequences:
        """Stripped texts with ASCII typography, and only space, tab and LF as whitespace."""
        raw = encode_code_points(self.batch)
        widths = _map_code_points(raw.values, _get_normalized_width, np.int8)
        if widths.size and (widths != 1).any():
            indices = np.repeat(np.arange(len(widths)), widths)
            bounds = lengths_to_bounds(widths)[raw.bounds]
            raw = SymbolSequences(
                raw.values[indices], raw.starts[indices], raw.ends[indices], bounds
            )
        is_return = raw.values == ord("\r")
        if is_return.any():
            raw = raw.select_symbols(~is_return | (np.roll(raw.values, -1) != _NEWLINE))
        values = _map_code_points(raw.values, _normalize_character)
        return _strip_whitespace(replace(raw, values=values))


def encode_code_points(texts: Iterable[str]) -> SymbolSequences:
    """Encode each character as its code point, without normalization."""
    texts = list(texts)
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    bounds = lengths_to_bounds(lengths)
    starts = (np.arange(len(points)) - np.repeat(bounds[:-1], lengths)).astype(np.int32)
    return SymbolSequences(points.astype(np.uint64), starts, starts + 1, bounds)


def hash_strings(strings: Iterable[str]) -> np.ndarray:
    """Return a uint64 hash of each string that is the same in every process."""
    encoded = [string.encode("utf-8", "surrogatepass") for string in strings]
    return pd.util.hash_array(np.array(encoded, dtype=object), categorize=False)


def combine_hashes(*components: np.ndarray | int) -> np.ndarray:
    """Return an elementwise, order-dependent hash of `components`, each cast to uint64."""
    hashes = np.ones(1, dtype=np.uint64)
    for component in components:
        hashes = _extend_hashes(hashes, np.asarray(component).astype(np.uint64, copy=False))
    return hashes


def extract_ngrams(symbols: SymbolSequences, max_length: int) -> Iterator[FeatureOccurrences]:
    """Yield one family for each n from 1 to `max_length`. Texts are padded at both ends."""
    lengths = np.diff(symbols.bounds)
    pad_indices = np.repeat(symbols.bounds, 2)[1:-1]
    values = np.insert(symbols.values, pad_indices, _BOUNDARY_SYMBOL)
    rows = np.repeat(np.arange(len(lengths), dtype=np.uint64), lengths + 2)
    # Padding symbols have empty spans adjacent to the text's first and last symbols.
    text_starts = np.append(symbols.starts, np.int64(0))[symbols.bounds[:-1]]
    text_ends = np.append(symbols.ends, np.int64(0))[symbols.bounds[1:] - 1]
    pad_offsets = (np.array([text_starts, text_ends]) * (lengths > 0)).T.ravel()
    starts = np.insert(symbols.starts, pad_indices, pad_offsets)
    ends = np.insert(symbols.ends, pad_indices, pad_offsets)

    hashes, is_text = np.ones(len(values), dtype=np.uint64), values != _BOUNDARY_SYMBOL
    for shift in range(max_length):
        size = max(len(values) - shift, 0)
        hashes = _extend_hashes(hashes[:size], values[shift:])
        # Exclude n-grams of padding only, and n-grams that span two texts.
        is_valid = (is_text[:size] | is_text[shift:] | (shift > 1)) & (rows[:size] == rows[shift:])
        yield FeatureOccurrences(hashes, rows[:size], starts[:size], ends[shift:], is_valid)


def count_occurrences(families: Iterable[FeatureOccurrences], text_count: int) -> FeatureCounts:
    """Count each feature in each text. The keys ascend by family index, then by hash."""
    blocks = [_count_family(family, index) for index, family in enumerate(families)]
    counts, rows, document_frequencies, keys = map(np.concatenate, zip(*blocks, strict=True))
    bounds = np.zeros(len(keys) + 1, dtype=np.int32)
    np.cumsum(document_frequencies, out=bounds[1:])
    matrix = sparse.csc_array((counts, rows, bounds), shape=(text_count, len(keys)))
    return FeatureCounts(matrix, keys)


def select_first_families(counts: FeatureCounts, family_count: int) -> FeatureCounts:
    """Keep the first `family_count` families: for n-grams, those with n <= `family_count`."""
    key_count = int(np.searchsorted(counts.keys, np.uint64(family_count) << _HASH_BITS))
    matrix = counts.matrix.tocsc()
    end = matrix.indptr[key_count]
    arrays = (matrix.data[:end], matrix.indices[:end], matrix.indptr[: key_count + 1])
    shape = (len(counts), key_count)
    return FeatureCounts(sparse.csc_array(arrays, shape=shape), counts.keys[:key_count])


def get_family_indices(keys: np.ndarray) -> np.ndarray:
    """Return each key's family index: n - 1 for an n-gram."""
    return (keys >> _HASH_BITS).astype(np.uint8)


def _extend_hashes(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return ((hashes ^ hashes >> np.uint64(29)) + values) * _HASH_MULTIPLIER


def _count_family(family: FeatureOccurrences, family_index: int) -> tuple[np.ndarray, ...]:
    """Return the CSC data, row indices, column sizes and keys of one family."""
    sort_keys = family.hashes >> _ROW_BITS << _ROW_BITS | family.rows.astype(np.uint64, copy=False)
    sort_keys = sort_keys[family.selection]
    sort_keys.sort()
    entry_bounds = _find_run_bounds(sort_keys)
    sort_keys = sort_keys[entry_bounds[:-1]]
    hashes = sort_keys >> _ROW_BITS
    column_bounds = _find_run_bounds(hashes)
    rows = (sort_keys - (hashes << _ROW_BITS)).astype(np.int32)
    keys = hashes[column_bounds[:-1]] | np.uint64(family_index) << _HASH_BITS
    return np.diff(entry_bounds).astype(np.float32), rows, np.diff(column_bounds), keys


def _find_run_bounds(values: np.ndarray) -> np.ndarray:
    """Return the start of each run of equal values, followed by `len(values)`."""
    is_bound = np.ones(len(values) + 1, dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_bound[1:-1])
    return np.flatnonzero(is_bound)


def _is_whitespace(values: np.ndarray) -> np.ndarray:
    return _is_one_of(values, " \n\t")


def _is_one_of(values: np.ndarray, characters: str) -> np.ndarray:
    return np.logical_or.reduce([values == ord(character) for character in characters])


def _map_code_points(
    points: np.ndarray, function: Callable[[str], int], dtype: DTypeLike = np.uint64
) -> np.ndarray:
    """Apply `function` to each character, calling it once per distinct code point."""
    indices = points.view(np.int64)
    counts = np.bincount(indices)
    table = np.zeros(len(counts), dtype=dtype)
    table[counts > 0] = [function(chr(point)) for point in np.flatnonzero(counts).tolist()]
    return table[indices]


def _get_normalized_width(character: str) -> int:
    return len(character.translate(_TYPOGRAPHY_TO_ASCII))


def _normalize_character(character: str) -> int:
    if not character.isspace() or character == "\t":
        return ord(character.translate(_TYPOGRAPHY_TO_ASCII)[0])
    return _NEWLINE if character.splitlines() == [""] else _SPACE


def _encode_shape(character: str) -> int:
    if character.isalnum():
        return ord("A" if character.isupper() else "a" if character.isalpha() else "0")
    return ord(character)


def _convert_to_shapes(text: str) -> str:
    table = {ord(character): _encode_shape(character) for character in set(text)}
    return _SHAPE_RUN.sub(r"\1", text.translate(table))


def _mask_content_word(spelling: str, lowercase: str, shape: str) -> str:
    if len(spelling) <= 3 or lowercase in FUNCTION_WORD_SET or "'" in spelling:
        return spelling
    suffix = _SUFFIX.search(spelling[-4:])
    return shape + suffix[0] if suffix else shape


def _merge_symbols(symbols: SymbolSequences, is_continuation: np.ndarray) -> SymbolSequences:
    """Merge each symbol where `is_continuation` is true into its predecessor in the same text."""
    run_starts = np.flatnonzero(~is_continuation | symbols.is_first)
    run_ends = np.append(run_starts, len(is_continuation))[1:] - 1
    bounds = np.searchsorted(run_starts, symbols.bounds)
    return SymbolSequences(
        symbols.values[run_starts], symbols.starts[run_starts], symbols.ends[run_ends], bounds
    )


def _collapse_whitespace(symbols: SymbolSequences) -> SymbolSequences:
    is_space = _is_whitespace(symbols.values)
    spaced = replace(symbols, values=np.where(is_space, np.uint64(_SPACE), symbols.values))
    return _merge_symbols(spaced, is_space & np.roll(is_space, 1))


def _strip_whitespace(symbols: SymbolSequences) -> SymbolSequences:
    """Drop each text's leading and trailing whitespace."""
    visible_counts = lengths_to_bounds(~_is_whitespace(symbols.values))
    lengths = np.diff(symbols.bounds)
    is_after_start = visible_counts[1:] > np.repeat(visible_counts[symbols.bounds[:-1]], lengths)
    is_before_end = visible_counts[:-1] < np.repeat(visible_counts[symbols.bounds[1:]], lengths)
    mask = is_after_start & is_before_end
    return symbols if mask.all() else symbols.select_symbols(mask)


def _unwrap_lines(shapes: SymbolSequences) -> SymbolSequences:
    """Replace the line breaks of automatic wrapping by spaces."""
    breaks = np.flatnonzero(shapes.values == _NEWLINE)
    offsets = shapes.starts[breaks]
    in_same_text = np.diff(np.searchsorted(shapes.bounds, breaks, side="right"), prepend=0) == 0
    line_lengths = offsets - np.roll(offsets, 1) * in_same_text
    # Texts are stripped, so both neighbours of a break belong to its text.
    previous, following = shapes.values[breaks - 1], shapes.values[breaks + 1]
    is_mid_sentence = ~_is_one_of(previous, ".!?:\"') \n\t") | (following == ord("a"))
    is_long_line = line_lengths >= _MIN_WRAPPED_LINE_LENGTH
    values = shapes.values.copy()
    values[breaks[is_long_line & is_mid_sentence & ~_is_whitespace(following)]] = _SPACE
    return replace(shapes, values=values)
