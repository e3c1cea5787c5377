"""Rules that undo the regular respellings of informal writing.

Every public function takes a folded form, and returns the spelling that it stands for, or None.
"""

import re
from functools import cache
from itertools import product

from nonstd.detection.lexicon import (
    load_chat_spellings,
    load_common_words,
    load_english_frequencies,
    load_known_names,
    load_modern_words,
)
from nonstd.reading.dictionary import load_dictionary

_RUN = re.compile(r"(.)\1+")
_MAX_RUNS = 6
_NON_INITIAL_VOWEL = re.compile("(?<=.)[aeiou]")
_STANDARD_SUFFIXES = {"z": "s", "a": "er", "ah": "er", "az": "ers", "n": "ing", "ng": "ing"}
_RESPELLED_SUFFIX = re.compile(f"(?:{'|'.join(_STANDARD_SUFFIXES)})$")
_DIGIT_SOUNDS = {"1": ("one",), "2": ("to", "too"), "4": ("for", "fore"), "8": ("ate", "eat", "at")}
_DIGIT_SHAPES = str.maketrans("013457", "oieast")
_ONE_DIGIT = re.compile(r"([a-z]*)([1248])([a-z]*)")
_INNER_DIGITS = re.compile(r"[a-z]+(?:[013457]{1,2}[a-z]+)+0?")
# The only words of one or two letters that a split may produce. Others would split many names.
_SHORT_WORD = re.compile("a|i|am|an|as|at|be|by|do|go|he|if|in|is|it|me|my|no|of|on|or|so|to|up|we")
_SUFFIX_LIKE_WORDS = frozenset(["able", "age", "an", "full", "less", "or", "ties"])


def undo_lengthening(form: str) -> str | None:
    """Find the most frequent listed form with runs of one or two letters: `soooo` -> `so`."""
    parts = _RUN.split(form)  # odd indices are the letters of runs
    if len(parts) > 2 * _MAX_RUNS + 1:
        return None
    choices = [(part, part * 2) if index % 2 else (part,) for index, part in enumerate(parts)]
    word_lists = (
        load_dictionary("words"),
        load_chat_spellings(),
        load_modern_words(),
        load_known_names(),
    )
    candidates = [
        word
        for word in map("".join, product(*choices))
        if word != form and any(word in words for words in word_lists)
    ]
    return max(candidates, key=lambda word: load_english_frequencies().get(word, 0), default=None)


def restore_final_g(form: str) -> str | None:
    """Undo g-dropping: `goin` -> `going`."""
    return form + "g" if form.endswith("in") and form + "g" in load_dictionary("words") else None


def undo_phonetic_spelling(form: str) -> str | None:
    """Restore a suffix or vowels: `dayz` -> `days`, `lookn` -> `looking`, `wrld` -> `world`."""
    has_suffix = len(form) > 4 and form[-1] in "zahng"
    if has_suffix and (suffix := _RESPELLED_SUFFIX.search(form, len(form) - 2)):
        word = form[: suffix.start()] + _STANDARD_SUFFIXES[suffix[0]]
        if load_common_words().get(word, 0) >= 3.5:
            return word
    if len(form) > 3 and form[-1] in "xz" and form[:-1] in load_chat_spellings():
        return form[:-1]  # an expressive final letter: `yupz`, `hahax`
    return _build_skeleton_index().get(form)


def replace_digits(form: str) -> str | None:
    """Replace digits by their sound or shape: `2morrow` -> `tomorrow`, `l0ve` -> `love`."""
    candidates = []
    if match := _ONE_DIGIT.fullmatch(form):
        head, digit, tail = match.groups()
        # A shorter form, such as `4ms` or `st8`, is more often a measure or a code.
        if len(head + tail) >= 4:
            candidates = [head + sound + tail for sound in _DIGIT_SOUNDS[digit]]
    if len(form) >= 4 and _INNER_DIGITS.fullmatch(form):
        candidates.append(form.translate(_DIGIT_SHAPES))
    return next((word for word in candidates if load_common_words().get(word, 0) >= 3), None)


def split_joined_words(form: str) -> str | None:
    """Find the split that maximizes the frequency of its rarer word: `whichis` -> `which is`."""
    words = _load_joinable_words()
    splits = [
        (min(words[form[:index]], words[tail]), f"{form[:index]} {tail}")
        for index in (1, 2, *_build_length_index().get(form[:3], ()))
        if (tail := form[index:]) in words and form[:index] in words
        if len(tail) > 1 and tail not in _SUFFIX_LIKE_WORDS
    ]
    return max(splits)[1] if splits else None


@cache
def _load_joinable_words() -> dict[str, float]:
    return {
        word: zipf
        for word, zipf in load_common_words().items()
        if (zipf >= (4 if len(word) > 3 else 4.8) if len(word) > 2 else _SHORT_WORD.fullmatch(word))
    }


@cache
def _build_length_index() -> dict[str, set[int]]:
    """Map a three-letter prefix to the lengths of the joinable words that start with it."""
    lengths: dict[str, set[int]] = {}
    for word in _load_joinable_words():
        lengths.setdefault(word[:3], set()).add(len(word))
    return lengths


@cache
def _build_skeleton_index() -> dict[str, str]:
    """Map a consonant skeleton to the most frequent word that has it."""
    words = [word for word, zipf in load_common_words().items() if zipf >= 4.5 and word.isalpha()]
    pairs = ((_NON_INITIAL_VOWEL.sub("", word), word) for word in reversed(words))
    return {skeleton: word for skeleton, word in pairs if len(skeleton) >= 4 and skeleton != word}
