"""A context model that detects the real-word errors which no rule covers.

It is a noisy-channel corrector (Mays, Damerau and Mercer, 1991): a word is marked where its context
is far more probable around a confusable alternative. Two bigram tables reject nearly every token by
a lookup, and a network with one hidden layer scores the rest. scripts/build_context_model.py trains
both. The model file contains hashes of words, and no text.

A *feature* is a word or, as the fallback for a rare word, a combination of word classes.
"""

from functools import cache
from itertools import repeat
from typing import NamedTuple
from zlib import crc32

import numpy as np

from nonstd.detection.arrays import CACHE_BLOCK_SIZE
from nonstd.detection.lexicon import CLASS_BITS, DATA_DIRECTORY, load_word_classes
from nonstd.detection.matcher import BOUNDARY_CODE, TokenStream
from nonstd.detection.rules import load_rule_vocabulary

MODEL_FILE_NAME = "context-model.npz"
WINDOW_OFFSETS = (-4, -3, -2, -1, 1, 2, 3)

_FEATURE_CLASSES = [
    name for name in CLASS_BITS if name not in ("any", "capital", "end") and "irregular" not in name
]
_FEATURE_MASK = sum(CLASS_BITS[name] for name in _FEATURE_CLASSES)
_BLOCK_WINDOWS = 1 << 9


class ContextModel(NamedTuple):
    """The parameters. Field names are the keys of the model file.

    The first `word_count` features are the confusable words. A word's *rivals* are the words that
    it may have been written for.
    """

    hashes: np.ndarray  # (feature_count,) CRC-32 of every feature
    is_frequent: np.ndarray  # (feature_count,) whether the bigram tables have a column for it
    before: np.ndarray  # (word_count + 1, column_count) left bigram evidence for the best rival
    after: np.ndarray  # the same for the right bigram
    inputs: np.ndarray  # (feature_count + 1, input_size) embeddings
    hidden: np.ndarray  # (window_size * input_size + 1, hidden_size); the last row is the bias
    outputs: np.ndarray  # (word_count, hidden_size) output embeddings
    rivals: np.ndarray  # (word_count, rival_count) word ids
    thresholds: np.ndarray  # (word_count, rival_count) log likelihood ratios; inf for padding
    is_agreement: np.ndarray  # (word_count, rival_count) whether it is a form of the same verb


class RealWordErrors(NamedTuple):
    """Detected errors. Arrays have shape (error_count,)."""

    positions: np.ndarray  # in the stream
    intended_ids: np.ndarray  # for `get_confusable_word`
    is_agreement: np.ndarray


def find_real_word_errors(stream: TokenStream) -> RealWordErrors:
    """Find the confusable words with a rival whose log likelihood ratio exceeds its threshold."""
    model = _load_model()
    word_features, class_features = encode_features(stream, _build_feature_index())
    is_confusable = (word_features < len(model.outputs)) & ~stream.has_class("name")
    word_ids = np.where(is_confusable, word_features, -1)
    columns = get_bigram_columns(model.is_frequent, word_features, class_features)
    positions = _find_candidates(model, stream, word_ids, columns)
    features = np.where(word_features < len(model.hashes), word_features, class_features)
    windows = features[extract_windows(stream, positions)]
    written_ids = word_ids[stream.codes[positions]]
    margins = -model.thresholds[written_ids]
    for start in range(0, len(positions), _BLOCK_WINDOWS):
        block = slice(start, start + _BLOCK_WINDOWS)
        margins[block] += _compute_log_likelihood_ratios(model, windows[block], written_ids[block])
    best_rivals = margins.argmax(axis=1)
    errors = np.flatnonzero(margins[np.arange(len(best_rivals)), best_rivals] > 0)
    cells = written_ids[errors], best_rivals[errors]
    return RealWordErrors(positions[errors], model.rivals[cells], model.is_agreement[cells])


def get_confusable_word(word_id: int) -> str | None:
    """Return the spelling of a confusable word."""
    return _build_word_index().get(int(_load_model().hashes[word_id]))


def hash_features(stream: TokenStream) -> tuple[np.ndarray, np.ndarray]:
    """Hash every code's word (0 for a name or an unknown word) and its classes."""
    words = np.fromiter(map(crc32, map(str.encode, stream.words)), np.uint32, len(stream.words))
    classes = list(map(_hash_classes, (stream.classes & _FEATURE_MASK).tolist()))
    return words * ~stream.has_class("name"), np.array(classes, dtype=np.uint32)


def encode_features(
    stream: TokenStream, feature_index: dict[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return every code's word feature and class feature; `len(feature_index)` if unknown."""
    get_feature, unknown_id = feature_index.get, len(feature_index)
    word_features, class_features = (
        np.fromiter(map(get_feature, hashes.tolist(), repeat(unknown_id)), int, len(hashes))
        for hashes in hash_features(stream)
    )
    return word_features, class_features


def get_bigram_columns(
    is_frequent: np.ndarray, word_features: np.ndarray, class_features: np.ndarray
) -> np.ndarray:
    """Return every code's bigram table column: its word's, else its classes', else 0."""
    columns = np.append(np.cumsum(is_frequent) * is_frequent, 0)
    return np.where(columns[word_features] > 0, columns[word_features], columns[class_features])


def extract_windows(stream: TokenStream, positions: np.ndarray) -> np.ndarray:
    """Return the codes at `WINDOW_OFFSETS`, padded with `BOUNDARY_CODE` outside the text."""
    codes = stream.codes.take(positions[:, None] + np.array(WINDOW_OFFSETS), mode="clip")
    middle = WINDOW_OFFSETS.index(1)
    for side in (codes[:, middle - 1 :: -1], codes[:, middle:]):
        side[np.logical_or.accumulate(side == BOUNDARY_CODE, axis=1)] = BOUNDARY_CODE
    return codes


def _find_candidates(
    model: ContextModel, stream: TokenStream, word_ids: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Find the positions where the two bigrams together favor a rival."""
    columns = columns.astype(np.int32)
    # Row 0, for words that are not confusable, rejects every context.
    row_offsets = ((word_ids + 1) * model.before.shape[1]).astype(np.int32)
    positions = [np.zeros(0, dtype=int)]
    for start in range(0, len(stream.codes) - 2, CACHE_BLOCK_SIZE):
        codes = stream.codes[start : start + CACHE_BLOCK_SIZE + 2].astype(np.intp)
        row, column = row_offsets.take(codes[1:-1]), columns.take(codes)
        evidence = model.before.take(row + column[:-2]) + model.after.take(row + column[2:])
        positions.append(start + 1 + np.flatnonzero(evidence > 0))
    return np.concatenate(positions)


def _compute_log_likelihood_ratios(
    model: ContextModel, windows: np.ndarray, written_ids: np.ndarray
) -> np.ndarray:
    """Compute log P(window | rival) / P(window | written), shape (window_count, rival_count)."""
    inputs = model.inputs.take(windows, axis=0).reshape(len(windows), len(model.hidden) - 1)
    hidden = inputs @ model.hidden[:-1]
    hidden += model.hidden[-1]
    np.maximum(hidden, 0, out=hidden)
    word_ids = np.column_stack([written_ids, model.rivals[written_ids]])
    scores = (model.outputs.take(word_ids, axis=0) @ hidden[:, :, None])[:, :, 0]
    return scores[:, 1:] - scores[:, :1]


@cache
def _hash_classes(bits: int) -> int:
    names = (f" ${name}" for name in _FEATURE_CLASSES if bits & CLASS_BITS[name])
    return crc32("".join(names).encode())


@cache
def _load_model() -> ContextModel:
    with (DATA_DIRECTORY / MODEL_FILE_NAME).open("rb") as file, np.load(file) as archive:
        arrays = [archive[name] for name in ContextModel._fields]
    # Weights are stored as float16, in which NumPy's arithmetic is slow.
    return ContextModel._make(
        array.astype(np.float32) if array.dtype == np.float16 else array for array in arrays
    )


@cache
def _build_feature_index() -> dict[int, int]:
    return {feature: index for index, feature in enumerate(_load_model().hashes.tolist())}


@cache
def _build_word_index() -> dict[int, str]:
    return {crc32(word.encode()): word for word in (*load_rule_vocabulary(), *load_word_classes())}
