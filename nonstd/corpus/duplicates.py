"""Detect duplicate texts and copied passages, in about linear time.

Copied text shows that one text was available when another was written, not who wrote it, so it
must not be in both the training and the test data.

- *Exact duplicates* differ only in case and spacing or, unless they are short, in punctuation.
- *Near duplicates* have a high Jaccard similarity of word bigrams, estimated by MinHash. Banded
  locality-sensitive hashing selects the pairs to compare.
- A *copy* of a text is a duplicate of it, is contained in it, or contains it.
- A *copied passage* is `MIN_MATCH_WORDS` consecutive words that also occur in an earlier text.

Words here are alphanumeric runs, not the detector's tokens: a copy must still match after a
program has changed its quotation marks or line breaks.
"""

import re
import string
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from hashlib import blake2b
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.sparse import coo_array, csr_array
lazy from scipy.sparse.csgraph import connected_components

from nonstd.corpus.batch import Batch
from nonstd.errors import InputError
from nonstd.progress import track_progress

WORD_PATTERN = re.compile(r"[^\W_]+")
# Shorter texts are similar by coincidence, so only their exact duplicates count.
MIN_MATCH_WORDS = 8

_ASCII_SEPARATORS = (string.punctuation + "".join(map(chr, [*range(32), 127]))).encode()
_SEPARATORS_TO_SPACES = bytes.maketrans(_ASCII_SEPARATORS, b" " * len(_ASCII_SEPARATORS))
_NON_ASCII_SEPARATOR = re.compile(r"[^\x00-\x7f\w]")
_NGRAM_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

# Jaccard similarity of near duplicates. Changing one word in ten leaves about two thirds.
_MIN_SIMILARITY = 0.55
# Formulaic lines and long signatures chain unrelated texts. A group with more distinct texts than
# this is clustered again at each stricter threshold in turn.
_MAX_GROUP_SIZE = 12
_STRICTER_SIMILARITIES = (0.7, 0.8, 0.9)
_BAND_COUNT, _BAND_WIDTH = 21, 3
_MINHASH_MULTIPLIERS = (
    np.random.default_rng(0).integers(2**32, size=_BAND_COUNT * _BAND_WIDTH, dtype=np.uint32) | 1
)

_SHINGLE_WORDS = 3
# Fraction of a text's shingles that another must contain. Changing one word in ten leaves 0.7.
_MIN_CONTAINMENT = 0.6
# A long text can contain a short known text by coincidence, so that requires this many shingles.
_MIN_SUPERSET_SHINGLES = 15

_BLOCK_TEXTS = 2_000
_SIGNATURE_BLOCK_TEXTS = 256
_BLOCK_PAIRS = 100_000


class CopyRelation(StrEnum):
    """How a questioned text relates to a known text. A value completes "The text is ..."."""

    IDENTICAL = "the same as"
    NEAR_DUPLICATE = "nearly the same as"
    EXCERPT = "a part of"
    SUPERSET = "a longer form of"


def hash_words(text: str) -> np.ndarray:
    """Hash the lower-cased matches of `WORD_PATTERN` by CRC-32, equally in any process."""
    if not text.isascii():
        text = _NON_ASCII_SEPARATOR.sub(" ", text)
    words = text.lower().encode().translate(_SEPARATORS_TO_SPACES).split()
    return np.fromiter(map(crc32, words), np.uint32, len(words))


def compute_word_hashes(batch: Batch) -> np.ndarray:
    """Apply `hash_words` to every text, giving an object array. For `Batch.measure`."""
    starts = range(0, len(batch), _BLOCK_TEXTS)
    texts = (
        text
        for start in track_progress(starts, "Comparing texts", len(starts))
        for text in batch[start : start + _BLOCK_TEXTS]
    )
    return np.fromiter(map(hash_words, texts), object)


def hash_ngrams(word_hashes: np.ndarray, length: int) -> np.ndarray:
    """Compute the polynomial hash of every word n-gram of one text."""
    count = max(len(word_hashes) - length + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for offset in range(length):
        hashes = (hashes + word_hashes[offset : offset + count]) * _NGRAM_HASH_MULTIPLIER
    return hashes


def hash_ngrams_by_text(word_hashes: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated n-gram hashes of several texts, and every n-gram's text index."""
    rows = np.repeat(np.arange(len(word_hashes)), [len(text) for text in word_hashes])
    hashes = hash_ngrams(np.concatenate([np.empty(0, np.uint32), *word_hashes]), length)
    is_within_text = rows[: len(hashes)] == rows[length - 1 :]
    return hashes[is_within_text], rows[: len(hashes)][is_within_text]


def compute_duplicate_keys(texts: Iterable[str]) -> np.ndarray:
    """Compute a 64-bit key per text that is equal for exact duplicates, in any batch."""
    return Batch.of(texts).measure(_compute_keys)


def find_duplicate_groups(texts: Iterable[str]) -> np.ndarray:
    """Assign group ids, shape (text_count,), that exact and near duplicates share.

    >>> find_duplicate_groups(["See you", "bye", "see  YOU"]).tolist()
    [0, 1, 0]
    """
    batch = Batch.of(texts)
    keys = compute_duplicate_keys(batch)
    _, distinct_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    pairs, similarities = _find_similar_pairs(batch.measure(_compute_signatures)[distinct_rows])
    groups = _label_components(len(distinct_rows), pairs)
    for threshold in _STRICTER_SIMILARITIES:
        is_oversized = (np.bincount(groups) > _MAX_GROUP_SIZE)[groups[pairs[0]]]
        is_weak = is_oversized & (similarities < threshold)
        if is_weak.any():
            pairs, similarities = pairs[:, ~is_weak], similarities[~is_weak]
            groups = _label_components(len(distinct_rows), pairs)
    return pd.factorize(groups[inverse])[0]


def merge_groups_with_duplicates(texts: Iterable[str], *groupings: ArrayLike | None) -> np.ndarray:
    """Assign group ids that duplicates share, and so do texts with equal values in any grouping.

    A grouping that is None is ignored, as is a missing value in a grouping.
    """
    groups = find_duplicate_groups(texts)
    edges = []
    for grouping in (groups, *groupings):
        if grouping is None:
            continue
        codes = pd.factorize(np.asarray(grouping, dtype=object))[0]
        if len(codes) != len(groups):
            raise InputError(
                f"There are {len(codes)} groups for {len(groups)} texts. Pass one value per text."
            )
        rows = np.flatnonzero(codes >= 0)
        first_rows = rows[np.unique(codes[rows], return_index=True)[1]]
        edges.append([rows, first_rows[codes[rows]]])
    if len(edges) == 1:
        return groups
    return pd.factorize(_label_components(len(groups), np.hstack(edges)))[0]


def find_copies(
    known_texts: Sequence[str], questioned_texts: Sequence[str]
) -> list[dict[int, CopyRelation]]:
    """For every questioned text, map the indices of the known texts it copies to the relation."""
    known, questioned = Batch.of(known_texts), Batch.of(questioned_texts)
    copies: list[dict[int, CopyRelation]] = [{} for _ in questioned]
    for questioned_row, known_row, relation in _find_overlaps(known, questioned):
        copies[questioned_row][known_row] = relation
    known_keys = compute_duplicate_keys(known)
    for relations, key in zip(copies, compute_duplicate_keys(questioned), strict=True):
        rows = np.flatnonzero(known_keys == key).tolist()
        relations |= dict.fromkeys(rows, CopyRelation.IDENTICAL)
    return copies


def remove_copied_passages(texts: Sequence[str], preserve_offsets: bool = False) -> list[str]:
    """Remove from every text the passages that occur in an earlier one. A duplicate becomes "".

    With `preserve_offsets`, a copied passage is replaced by spaces.
    """
    batch = Batch.of(texts)
    hashes, rows = hash_ngrams_by_text(batch.measure(compute_word_hashes), MIN_MATCH_WORDS)
    _, first_indices, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    is_copied = rows[first_indices][inverse] < rows
    bounds = np.searchsorted(rows, np.arange(len(batch) + 1))
    duplicates = pd.Series(find_duplicate_groups(batch)).duplicated()
    return [
        "" if is_duplicate else _remove_ngrams(text, is_copied[start:end], preserve_offsets)
        for text, is_duplicate, start, end in zip(
            batch, duplicates, bounds, bounds[1:], strict=False
        )
    ]


def _compute_keys(batch: Batch) -> np.ndarray:
    contents = (
        word_hashes.tobytes()
        if len(word_hashes) >= MIN_MATCH_WORDS
        else " ".join(text.casefold().split()).encode(errors="replace")
        for text, word_hashes in zip(batch, batch.measure(compute_word_hashes), strict=True)
    )
    keys = (int.from_bytes(blake2b(content, digest_size=8).digest()) for content in contents)
    return np.fromiter(keys, np.uint64, len(batch))


def _compute_signatures(batch: Batch) -> np.ndarray:
    """Compute MinHash signatures, shape (text_count, hash_count); all zero for a short text."""
    word_hashes = batch.measure(compute_word_hashes)
    signatures = np.zeros((len(batch), len(_MINHASH_MULTIPLIERS)), np.uint32)
    long_rows = np.flatnonzero([len(text) >= MIN_MATCH_WORDS for text in word_hashes])
    for block_start in range(0, len(long_rows), _SIGNATURE_BLOCK_TEXTS):
        rows = long_rows[block_start : block_start + _SIGNATURE_BLOCK_TEXTS]
        hashes, text_indices = hash_ngrams_by_text(word_hashes[rows], 2)
        bigrams = (hashes >> np.uint64(32)).astype(np.uint32)
        starts = np.searchsorted(text_indices, np.arange(len(rows)))
        minima = [np.minimum.reduceat(bigrams * factor, starts) for factor in _MINHASH_MULTIPLIERS]
        signatures[rows] = np.transpose(minima)
    return signatures


def _find_similar_pairs(all_signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return near duplicates as row pairs, shape (2, pair_count), and their similarities."""
    rows = np.flatnonzero(all_signatures.any(axis=1))
    signatures = all_signatures[rows]
    candidates = []
    for band in np.hsplit(signatures, _BAND_COUNT):
        keys = band.astype(np.uint64) @ (_MINHASH_MULTIPLIERS[:_BAND_WIDTH].astype(np.uint64) ** 2)
        order = np.argsort(keys, kind="stable")
        # A text is paired only with the next two in its bucket, so large buckets stay linear.
        for step in (1, 2):
            is_same_bucket = keys[order[step:]] == keys[order[:-step]]
            first, second = order[:-step][is_same_bucket], order[step:][is_same_bucket]
            candidates.append(first * len(rows) + second)
    pairs = np.array(np.divmod(pd.unique(np.concatenate(candidates)), max(len(rows), 1)))
    blocks = np.array_split(pairs, pairs.shape[1] // _BLOCK_PAIRS + 1, axis=1)
    similarities = np.concatenate(
        [(signatures[first] == signatures[second]).mean(axis=1) for first, second in blocks]
    )
    is_similar = similarities >= _MIN_SIMILARITY
    return rows[pairs[:, is_similar]], similarities[is_similar]


def _are_near_duplicates(first_texts: Batch, second_texts: Batch) -> np.ndarray:
    """Test two batches of equal length pairwise."""
    first, second = _compute_signatures(first_texts), _compute_signatures(second_texts)
    return first.any(axis=1) & ((first == second).mean(axis=1) >= _MIN_SIMILARITY)


def _label_components(node_count: int, edges: np.ndarray) -> np.ndarray:
    """Label the connected components of the graph with `edges`, shape (2, edge_count)."""
    if not edges.size:
        return np.arange(node_count)
    weights = np.ones(edges.shape[1], bool)
    graph = coo_array((weights, (edges[0], edges[1])), shape=(node_count, node_count))
    return connected_components(graph, directed=False)[1]


def _find_overlaps(known: Batch, questioned: Batch) -> Iterator[tuple[int, int, CopyRelation]]:
    """Yield (questioned row, known row, relation) for pairs with a high shingle containment."""
    hashes, rows = hash_ngrams_by_text(questioned.measure(compute_word_hashes), _SHINGLE_WORDS)
    vocabulary = pd.Index(pd.unique(hashes))

    def build_incidence(hashes: np.ndarray, rows: np.ndarray, text_count: int) -> csr_array:
        columns = vocabulary.get_indexer(pd.Index(hashes, copy=False))
        cells = rows[columns >= 0], columns[columns >= 0]
        shape = text_count, len(vocabulary)
        return csr_array((np.ones(len(cells[0]), bool), cells), shape=shape).astype(np.int32)

    incidence = build_incidence(hashes, rows, len(questioned))
    questioned_sizes = incidence.sum(axis=1)
    word_hashes = known.measure(compute_word_hashes)
    starts = range(0, len(known), _BLOCK_TEXTS)
    for start in track_progress(starts, "Looking for copies", len(starts)):
        block = word_hashes[start : start + _BLOCK_TEXTS]
        hashes, rows = hash_ngrams_by_text(block, _SHINGLE_WORDS)
        shared = (incidence @ build_incidence(hashes, rows, len(block)).T).tocoo()
        known_sizes = np.bincount(rows, minlength=len(block))
        is_excerpt = shared.data >= _MIN_CONTAINMENT * questioned_sizes[shared.row]
        is_superset = shared.data >= _MIN_CONTAINMENT * known_sizes[shared.col]
        is_sufficient = shared.data >= np.where(
            is_excerpt, MIN_MATCH_WORDS - _SHINGLE_WORDS + 1, _MIN_SUPERSET_SHINGLES
        )
        is_near = is_excerpt & is_superset & is_sufficient
        # Near duplicates share many shingles, so only these pairs need their signatures compared.
        candidates = np.flatnonzero(~is_near & (4 * shared.data >= questioned_sizes[shared.row]))
        is_near[candidates] = _are_near_duplicates(
            questioned.take(shared.row[candidates]), known.take(start + shared.col[candidates])
        )
        for index in np.flatnonzero(is_near | ((is_excerpt | is_superset) & is_sufficient)):
            containment = CopyRelation.EXCERPT if is_excerpt[index] else CopyRelation.SUPERSET
            relation = CopyRelation.NEAR_DUPLICATE if is_near[index] else containment
            yield int(shared.row[index]), start + int(shared.col[index]), relation


def _remove_ngrams(text: str, is_copied: np.ndarray, preserve_offsets: bool) -> str:
    """Remove the `MIN_MATCH_WORDS`-grams that start at the words where `is_copied` is true."""
    if not is_copied.any():
        return text
    is_covered = np.convolve(is_copied, np.ones(MIN_MATCH_WORDS)) > 0
    # A word's span includes the punctuation and white space after it.
    cuts = [word.start() for word in WORD_PATTERN.finditer(text)][1:]
    spans = zip([0, *cuts], [*cuts, len(text)], is_covered.tolist(), strict=False)
    result = "".join(
        " " * (end - start) * preserve_offsets if is_removed else text[start:end]
        for start, end, is_removed in spans
    )
    return result if preserve_offsets else result.strip()
