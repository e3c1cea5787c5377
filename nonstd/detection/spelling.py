"""Spelling correction for non-words: phonetic keys, typo detection and suggestions.

A scan only needs to know whether a common word is one edit away, and a search for each of a
corpus's 100,000 unknown forms would take longer than the rest of the scan. `score_typos` therefore
hashes every single edit and matches the hashes as arrays (the symmetric deletion method).
`suggest_correction` does the search, for one form, with a noisy-channel ranking.

Costs are in Zipf units, because they are subtracted from word frequencies.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
lazy from rapidfuzz import process
lazy from rapidfuzz.distance import OSA

from nonstd.detection.lexicon import (
    load_chat_spellings,
    load_common_words,
    load_english_frequencies,
    load_known_names,
    load_modern_words,
)
from nonstd.detection.tokenizer import transform_spellings
from nonstd.reading.dictionary import load_dictionary

MAX_WORD_LENGTH = 24
# Unrelated words share shorter phonetic keys.
MIN_PHONETIC_KEY_LENGTH = 4

_PHONETIC_RULES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        ("ph", "f"),
        ("gh", ""),
        ("[cst]i(?=[aou])|sh", "x"),
        ("s?c+(?=[eiy])|z", "s"),
        ("[cq]", "k"),
        ("^[aeiouy]", "A"),
        (r"(.)(?=\1)", ""),
        (r"\B[aeiouyhw]+", ""),
    ]
]

# The error model of `suggest_correction`.
_VOWELS = frozenset("aeiouy")
_SIMILAR_LETTER_PAIRS = "ck cs cq ct cz kq sz st xs xc gj gq dt bp bv fv vw uw mn lr"
_DOUBLING_COST = 0.9
_VOWEL_SUBSTITUTION_COST, _SIMILAR_SUBSTITUTION_COST, _SUBSTITUTION_COST = 1.7, 1.9, 3.2
_VOWEL_DELETION_COST, _DELETION_COST = 1.4, 1.9
_VOWEL_INSERTION_COST, _INSERTION_COST = 1.9, 2.7
_TRANSPOSITION_COST = 1.5
_FIRST_LETTER_COST, _PHONETIC_MISMATCH_COST, _NAME_COST = 1.0, 0.5, 0.7
_FREQUENCY_WEIGHT = 0.7
_MAX_CANDIDATES = 60

# The error model of `score_typos`. Wrongly doubling or undoubling a letter costs 0.
_TYPO_TRANSPOSITION_COST, _TYPO_VOWEL_COST, _TYPO_SIMILAR_COST = 0.2, 0.2, 0.5
_TYPO_CONSONANT_COST, _TYPO_WILDCARD_COST, _TYPO_FIRST_LETTER_COST = 0.6, 1.2, 0.8
_TYPO_NAME_COST = 1.5  # a variant of a name is often another name
_MIN_NAME_ZIPF = 3.8

_HASH_POWERS = np.cumprod(np.full(MAX_WORD_LENGTH + 1, 0x9E3779B97F4A7C15, dtype=np.uint64))
_IS_VOWEL = np.isin(np.arange(128), list(b"aeiouy"))
# By ASCII code: a non-ASCII code for the letter's group of similar sounds, or 0.
_SOUND_GROUPS = np.zeros(128, dtype=np.uint64)
for _group, _letters in enumerate([b"aeiouy", b"cksqzx", b"mn", b"dt", b"bpvfw", b"gj", b"lr"]):
    _SOUND_GROUPS[list(_letters)] = 200 + _group
_WILDCARD = np.uint64(255)

# Hashes, shape (form_count, variant_count), and costs that broadcast to that shape.
_HashedVariants = Iterator[tuple[np.ndarray, np.ndarray]]


def compute_phonetic_key(form: str) -> str:
    """Reduce every line to its consonant sounds, so that `nesseccary` matches `necessary`."""
    for pattern, replacement in _PHONETIC_RULES:
        form = pattern.sub(replacement, form)
    return form


@cache
def build_phonetic_index() -> dict[str, list[str]]:
    """Map phonetic keys to common words of six or more letters, by decreasing frequency."""
    words = [word for word, zipf in load_common_words().items() if zipf >= 3 and len(word) > 5]
    index: dict[str, list[str]] = {}
    for word, key in zip(words, transform_spellings(compute_phonetic_key, words), strict=True):
        index.setdefault(key, []).append(word)
    return index


def suggest_correction(form: str) -> str | None:
    """Find the most probable standard word within three edits of `form`, or with its sounds."""
    max_distance = 1 if len(form) <= 3 else 2 if len(form) <= 6 else 3
    neighbors = process.extract(
        form,
        _load_candidate_words(),
        scorer=OSA.distance,
        score_cutoff=max_distance,
        limit=_MAX_CANDIDATES,
    )
    key = compute_phonetic_key(form)

    def score_candidate(word: str) -> float:
        is_name = word not in load_dictionary("words")
        cost = compute_edit_cost(form, word)
        cost += _PHONETIC_MISMATCH_COST * (compute_phonetic_key(word) != key)
        cost += _FIRST_LETTER_COST * (word[0] != form[0]) + _NAME_COST * is_name
        return _FREQUENCY_WEIGHT * load_english_frequencies().get(word, 1.0) - cost

    homophones = build_phonetic_index().get(key, []) if len(key) >= MIN_PHONETIC_KEY_LENGTH else []
    return max([word for word, _, _ in neighbors] + homophones, key=score_candidate, default=None)


def compute_edit_cost(written: str, intended: str) -> float:
    """Compute the weighted optimal string alignment distance from `intended` to `written`."""
    insertions = _compute_gap_costs(written, _VOWEL_INSERTION_COST, _INSERTION_COST)
    deletions = _compute_gap_costs(intended, _VOWEL_DELETION_COST, _DELETION_COST)
    rows: list[list[float]] = [[sum(deletions[:j]) for j in range(len(intended) + 1)]]
    for i, letter in enumerate(written):
        previous_row, row = rows[-1], [rows[-1][0] + insertions[i]]
        for j, intended_letter in enumerate(intended):
            substitution = previous_row[j] + _get_substitution_cost(letter, intended_letter)
            cost = min(substitution, previous_row[j + 1] + insertions[i], row[j] + deletions[j])
            if i and j and letter == intended[j - 1] and written[i - 1] == intended_letter:
                cost = min(cost, rows[-2][j - 1] + _TRANSPOSITION_COST)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]


def score_typos(forms: Sequence[str]) -> np.ndarray:
    """Score forms as single-edit typos: the maximum of (Zipf frequency - edit cost), or 0."""
    scores = np.zeros(len(forms), dtype=np.float32)
    for rows, letters in _group_by_length(forms):
        word_index, deletion_index, substitution_index = _build_typo_indexes()
        searches = [
            (word_index, _hash_deletions(letters)),
            (word_index, _hash_transpositions(letters)),
            (deletion_index, _hash_unchanged(letters)),
            (substitution_index, _hash_substitutions(letters)),
        ]
        for index, variants in searches:
            for hashes, costs in variants:
                best_scores = (index.get_scores(hashes) - costs).max(axis=1)
                scores[rows] = np.maximum(scores[rows], best_scores)
    return scores


@cache
def _load_candidate_words() -> list[str]:
    """Load the words to suggest, by decreasing frequency, which breaks ties in edit distance."""
    words, names, modern_words = load_dictionary("words"), load_known_names(), load_modern_words()
    return [
        word
        for word, zipf in load_english_frequencies().items()
        if (
            word in words
            or word in modern_words
            or word.endswith("n't")
            or (word in names and zipf > 3.5)
        )
        and word not in load_chat_spellings()
    ]


def _compute_gap_costs(word: str, vowel_cost: float, consonant_cost: float) -> list[float]:
    """Compute the cost of inserting or deleting every letter of `word`."""
    return [
        _DOUBLING_COST
        if letter in (previous, "'")
        else (vowel_cost if letter in _VOWELS else consonant_cost)
        for previous, letter in zip(" " + word, word, strict=False)
    ]


def _get_substitution_cost(written: str, intended: str) -> float:
    if written == intended:
        return 0.0
    if written in _VOWELS and intended in _VOWELS:
        return _VOWEL_SUBSTITUTION_COST
    if written + intended in _SIMILAR_LETTER_PAIRS or intended + written in _SIMILAR_LETTER_PAIRS:
        return _SIMILAR_SUBSTITUTION_COST
    return _SUBSTITUTION_COST


class _ScoreIndex:
    """A vectorized map from a 64-bit hash to the maximum score among its entries."""

    def __init__(self, entries: list[tuple[np.ndarray, np.ndarray]]) -> None:
        hashes = np.concatenate([keys.ravel() for keys, _ in entries])
        scores = np.concatenate(
            [np.broadcast_to(values, keys.shape).ravel() for keys, values in entries]
        )
        order = np.argsort(hashes)
        hashes = hashes[order]
        starts = np.flatnonzero(np.concatenate([[True], hashes[1:] != hashes[:-1]]))
        self._hashes = hashes[starts]
        self._scores = np.maximum.reduceat(scores[order].astype(np.float32), starts)
        # Nearly every query misses. A one-hash Bloom filter rejects most without a binary search.
        self._bloom_filter = np.zeros(1 << 22, dtype=bool)
        self._bloom_filter[self._hashes >> 42] = True

    def get_scores(self, hashes: np.ndarray) -> np.ndarray:
        """Return the score of every hash, or 0 if it is absent."""
        scores = np.zeros(hashes.shape, dtype=np.float32)
        candidates = np.flatnonzero(self._bloom_filter.take((hashes >> 42).view(np.int64)))
        queries = hashes.take(candidates)
        order = np.argsort(queries)  # sorted queries have better cache locality
        indices = np.searchsorted(self._hashes[:-1], queries[order])
        is_match = self._hashes[indices] == queries[order]
        scores.put(candidates[order], self._scores[indices] * is_match)
        return scores


@cache
def _build_typo_indexes() -> list[_ScoreIndex]:
    """Index common words and frequent names: unchanged, by deletion and by substitution."""
    frequencies = load_english_frequencies()
    names = {name: frequencies.get(name, 0) for name in load_known_names() if len(name) > 6}
    targets = {
        name: zipf - _TYPO_NAME_COST for name, zipf in names.items() if zipf >= _MIN_NAME_ZIPF
    } | load_common_words()
    groups, zipfs = list(_group_by_length(list(targets))), np.array(list(targets.values()))
    return [
        _ScoreIndex(
            [
                (hashes, zipfs[rows, None] - costs)
                for rows, letters in groups
                for hashes, costs in hash_variants(letters)
            ]
        )
        for hash_variants in (_hash_unchanged, _hash_deletions, _hash_substitutions)
    ]


def _group_by_length(forms: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the indices of equally long ASCII forms, and their codes, shape (count, length)."""
    lengths = np.array([len(form) if form.isascii() else 0 for form in forms], dtype=int)
    for length in np.unique(lengths[(lengths >= 2) & (lengths <= MAX_WORD_LENGTH)]):
        rows = np.flatnonzero(lengths == length)
        joined = "".join([forms[row] for row in rows.tolist()]).encode()
        yield rows, np.frombuffer(joined, np.uint8).reshape(-1, length).astype(np.uint64)


def _hash_letters(letters: np.ndarray) -> np.ndarray:
    return (letters * _HASH_POWERS[: letters.shape[1]]).sum(axis=1, keepdims=True)


def _get_position_costs(length: int) -> np.ndarray:
    return np.where(np.arange(length) == 0, _TYPO_FIRST_LETTER_COST, 0.0)


def _hash_unchanged(letters: np.ndarray) -> _HashedVariants:
    yield _hash_letters(letters), np.zeros(1)


def _hash_deletions(letters: np.ndarray) -> _HashedVariants:
    length = letters.shape[1]
    hashes, powers = np.zeros_like(letters), _HASH_POWERS[: length - 1]
    hashes[:, 1:] += np.cumsum(letters[:, :-1] * powers, axis=1)
    hashes[:, :-1] += np.cumsum((letters[:, 1:] * powers)[:, ::-1], axis=1)[:, ::-1]
    costs = np.where(_IS_VOWEL[letters], _TYPO_VOWEL_COST, _TYPO_CONSONANT_COST)
    costs += _get_position_costs(length)
    costs[:, 1:][letters[:, 1:] == letters[:, :-1]] = 0
    yield hashes, costs


def _hash_transpositions(letters: np.ndarray) -> _HashedVariants:
    length = letters.shape[1]
    power_differences = _HASH_POWERS[: length - 1] - _HASH_POWERS[1:length]
    hashes = _hash_letters(letters) + (letters[:, 1:] - letters[:, :-1]) * power_differences
    yield hashes, _TYPO_TRANSPOSITION_COST + _get_position_costs(length - 1)


def _hash_substitutions(letters: np.ndarray) -> _HashedVariants:
    """Mask every letter by its sound group, then by a wildcard. Index and query halve the cost."""
    length = letters.shape[1]
    hashes, powers = _hash_letters(letters), _HASH_POWERS[:length]
    position_costs = _get_position_costs(length)
    groups = np.where(_SOUND_GROUPS[letters] > 0, _SOUND_GROUPS[letters], _WILDCARD)
    consonant_costs = np.where(groups == _WILDCARD, _TYPO_WILDCARD_COST, _TYPO_SIMILAR_COST)
    costs = np.where(_IS_VOWEL[letters], _TYPO_VOWEL_COST, consonant_costs)
    yield hashes + (groups - letters) * powers, (costs + position_costs) / 2
    yield hashes + (_WILDCARD - letters) * powers, (_TYPO_WILDCARD_COST + position_costs) / 2
