"""Find text that identifies an author without any style: boilerplate, and the author's name.

Boilerplate is a passage that an author repeats across texts: a signature, footer or pasted notice.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.duplicates import (
    WORD_PATTERN,
    compute_duplicate_keys,
    compute_word_hashes,
    hash_ngrams,
    hash_ngrams_by_text,
    hash_words,
)
from nonstd.corpus.passages import compile_passage_pattern, contains_passage, is_ambiguous_name

_SHINGLE_WORDS = 3
# A shorter passage is an ordinary phrase, unless it ends many of the author's texts.
_LONG_PASSAGE_WORDS = 8
_MIN_TEXT_COUNT = 3
_MIN_TEXT_FRACTION = 0.1
# This many texts suffice for a long passage, however many texts the author has.
_SUFFICIENT_TEXT_COUNT = 10
# A passage's first and last shingles need this fraction of its median document frequency.
_MIN_RELATIVE_FREQUENCY = 0.75
_MAX_PASSAGES = 5

_NAME_PART = re.compile(r"[A-Z][a-z]{2,}|[^\W\d_]{3,}")
# An author must use their name at this multiple of the other authors' rate for it to leak.
_MIN_RATE_RATIO = 3
_BLOCK_TEXTS = 5_000

_WordSpan = tuple[int, int, int]  # text index, first word index, end word index (exclusive)


def find_boilerplate(texts: Batch) -> dict[str, list[int]]:
    """Map each boilerplate passage of one author's `texts` to the indices of the texts with it."""
    # Duplicate texts have a separate check.
    distinct_rows = np.flatnonzero(~pd.Index(compute_duplicate_keys(texts)).duplicated())
    word_hashes = texts.measure(compute_word_hashes)[distinct_rows]
    short_threshold = max(_MIN_TEXT_COUNT, _MIN_TEXT_FRACTION * len(distinct_rows))
    long_threshold = min(short_threshold, _SUFFICIENT_TEXT_COUNT)
    counts: Counter[bytes] = Counter()
    examples: dict[bytes, _WordSpan] = {}
    for row, start, end in _find_frequent_spans(word_hashes, long_threshold):
        counts[key := word_hashes[row][start:end].tobytes()] += 1
        examples.setdefault(key, (row, start, end))
    passages: dict[str, list[int]] = {}
    covered_shingles: set[int] = set()
    for key, count in counts.most_common(4 * _MAX_PASSAGES):
        row, start, end = examples[key]
        shingles = set(hash_ngrams(word_hashes[row][start:end], _SHINGLE_WORDS).tolist())
        is_long = end - start >= _LONG_PASSAGE_WORDS
        # A span can include frequent words before the passage, so one passage has several keys.
        if count < (2 if is_long else max(2, short_threshold / 2)) or shingles & covered_shingles:
            continue
        passage = _extract_passage(texts[int(distinct_rows[row])], start, end)
        search = compile_passage_pattern(passage).search
        matches = {index: match for index, text in enumerate(texts) if (match := search(text))}
        text_count = sum(
            is_long or not WORD_PATTERN.search(texts[index], matches[index].end())
            for index in distinct_rows.tolist()
            if index in matches
        )
        if text_count >= (long_threshold if is_long else short_threshold):
            passages[passage] = list(matches)
            covered_shingles |= shingles
    return dict(islice(passages.items(), _MAX_PASSAGES))


def find_author_names_in_texts(known: Corpus) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield (author, name part, text rows) for name parts used mainly by the author they name."""
    name_parts = _split_author_names(known)
    rows_by_part = _index_words(known, sorted(set().union(*name_parts.values())))
    text_counts = np.bincount(known.author_codes)
    for code, author in enumerate(known.author_names):
        text_count = text_counts[code]
        for part in name_parts[author]:
            rows = rows_by_part.get(part, np.empty(0, int))
            if is_ambiguous_name(part.title()):
                part = part.title()
                rows = rows[[contains_passage(known.texts[row], part) for row in rows] or slice(0)]
            author_rows = rows[known.author_codes[rows] == code]
            background_rate = (len(rows) - len(author_rows)) / max(len(known) - text_count, 1)
            is_recurrent = len(author_rows) > 1 or len(author_rows) >= text_count / 5
            if is_recurrent and len(author_rows) / text_count > _MIN_RATE_RATIO * background_rate:
                yield author, part, author_rows


def _find_frequent_spans(word_hashes: np.ndarray, min_text_count: float) -> Iterator[_WordSpan]:
    """Yield the long or text-final runs of shingles that all occur in `min_text_count` texts."""
    hashes, rows = hash_ngrams_by_text(word_hashes, _SHINGLE_WORDS)
    codes, text_count = pd.factorize(hashes)[0], len(word_hashes)
    document_frequencies = np.bincount(pd.unique(codes * text_count + rows) // text_count)
    frequent = np.flatnonzero(document_frequencies[codes] >= min_text_count)
    if not len(frequent):
        return
    is_break = (np.diff(frequent) > 1) | (np.diff(rows[frequent]) > 0)
    first_indices, last_indices = frequent[np.r_[True, is_break]], frequent[np.r_[is_break, True]]
    span_rows = rows[first_indices]
    offsets = np.searchsorted(rows, span_rows)
    starts, ends = first_indices - offsets, last_indices - offsets + _SHINGLE_WORDS
    lengths = np.array([len(text) for text in word_hashes])
    is_candidate = (ends - starts >= _LONG_PASSAGE_WORDS) | (ends == lengths[span_rows])
    spans = np.transpose([span_rows, first_indices, last_indices, offsets])[is_candidate]
    for row, first, last, offset in spans.tolist():
        # Trim words that precede the passage by coincidence; they occur in far fewer texts.
        frequencies = document_frequencies[codes[first : last + 1]]
        is_core = frequencies >= _MIN_RELATIVE_FREQUENCY * np.median(frequencies)
        core = first - offset + np.flatnonzero(is_core)
        yield row, int(core[0]), int(core[-1]) + _SHINGLE_WORDS


def _extract_passage(text: str, start_word: int, end_word: int) -> str:
    """Return the words [start_word, end_word) of `text`, with adjacent punctuation."""
    spans = [word.span() for word in islice(WORD_PATTERN.finditer(text), start_word, end_word)]
    start, end = spans[0][0], spans[-1][1]
    while start and _is_punctuation(text[start - 1]) and text[start - 1] not in ".,!?;:":
        start -= 1
    while end < len(text) and _is_punctuation(text[end]):
        end += 1
    return text[start:end]


def _is_punctuation(character: str) -> bool:
    return not (character.isspace() or character.isalnum())


def _split_author_names(known: Corpus) -> dict[str, list[str]]:
    """Split names into parts: ann, lee for ann.lee@x.org; Ann, Lee, AnnLee92 for AnnLee92."""
    names = {author: {author.partition("@")[0] or author} for author in known.author_names}
    if "sender_name" in known.columns:
        for author, name in set(zip(known.authors, known.column("sender_name"), strict=True)):
            names[author].add(name or "")
    parts = {}
    for author, spellings in names.items():
        joined = " ".join(sorted(spellings))
        words = [word for word in WORD_PATTERN.findall(joined) if len(word) > 2]
        candidates = [*_NAME_PART.findall(joined), *(word for word in words if not word.isdigit())]
        parts[author] = list({word.lower(): word for word in candidates}.values())
    return parts


def _index_words(known: Corpus, words: list[str]) -> dict[str, np.ndarray]:
    """Build an inverted index from `words` to the rows of the texts that contain them."""
    if not words:
        return {}
    keys, _ = hash_ngrams_by_text(np.fromiter(map(hash_words, words), object), 1)
    word_hashes = known.texts.measure(compute_word_hashes)
    rows_by_key = defaultdict(list)
    for start in range(0, len(word_hashes), _BLOCK_TEXTS):
        hashes, rows = hash_ngrams_by_text(word_hashes[start : start + _BLOCK_TEXTS], 1)
        is_match = pd.Index(hashes).isin(keys)
        for key, row in zip(hashes[is_match].tolist(), rows[is_match].tolist(), strict=True):
            rows_by_key[key].append(start + row)
    return {
        word: np.unique(rows_by_key[key])
        for word, key in zip(words, keys.tolist(), strict=True)
        if key in rows_by_key
    }
