"""Lexical resources: word lists, word frequencies, word classes and verb inflection.

Every resource is loaded on first use and cached. Frequencies are wordfreq's, on the Zipf scale:
log10 of the occurrences per billion words, so 3 is once per million.
"""

import gzip
import re
from enum import IntEnum
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from itertools import islice
from typing import NamedTuple

import msgpack

from nonstd.detection.categories import Category
from nonstd.reading.dictionary import load_dictionary

DATA_DIRECTORY = files("nonstd") / "data" / "words"

_MIN_COMMON_ZIPF = 2.5
_SIBILANT_END = re.compile("(?:[sxz]|[cs]h|^[dg]o)$")
_CONSONANT_Y = re.compile("[^aeiou]y$")
_SHORT_SYLLABLE = re.compile("(?<![aeiou])[aeiou][^aeiouwxy]$")


class ChatSpelling(NamedTuple):
    """An entry of chat.txt."""

    category: Category
    standard_form: str | None


class TokenShape(IntEnum):
    """A token's orthographic shape. Rules and the model's hashes use the lower-cased names."""

    OTHER = 0
    LOWER = 1
    CAPITALISED = 2
    SHOUTED = 3  # a dictionary word in capitals
    CAPITALS = 4  # any other word in capitals
    MIXED = 5  # iPhone, McCoy
    LETTER = 6
    NUMBER = 7
    CODE = 8
    STOP = 9  # a new sentence may follow


_PARTS_OF_SPEECH = "noun plural verb verb_s past participle ing adjective comparative adverb"
_WORDNET_CLASSES = [
    *_PARTS_OF_SPEECH.split(),
    *_PARTS_OF_SPEECH.upper().split(),
    *("irregular_past", "irregular_participle", "vowel", "consonant"),
]
_SHAPE_CLASSES = [shape.name.lower() for shape in TokenShape]
# The bit flag of every built-in word class. data/words/classes.toml defines their meanings.
CLASS_BITS = {
    name: 1 << index
    for index, name in enumerate(
        [*_WORDNET_CLASSES, "any", "capital", "name", *_SHAPE_CLASSES, "end"]
    )
}
WORDNET_MASK = (1 << len(_WORDNET_CLASSES)) - 1


def read_words(name: str) -> frozenset[str]:
    """Read the white-space-delimited words of data/words/`name`.txt."""
    return frozenset(" ".join(_read_lines(name)).split())


@cache
def load_modern_words() -> frozenset[str]:
    """Load the standard words, technical terms and abbreviations that SCOWL lacks."""
    return read_words("modern")


@cache
def load_known_names() -> frozenset[str]:
    """Load the names that stay unmarked even in lower case."""
    return load_dictionary("names") | read_words("names")


@cache
def load_chat_spellings() -> dict[str, ChatSpelling]:
    """Load the forms that are non-standard in any context."""
    spellings: dict[str, ChatSpelling] = {}
    category = Category.OTHER
    for line in _read_lines("chat"):
        if line.startswith("["):
            category = Category(line.strip("[]"))
        else:
            standard_form, _, forms = line.partition(":")
            spellings |= dict.fromkeys(forms.split(), ChatSpelling(category, standard_form or None))
    return spellings


@cache
def load_word_classes() -> dict[str, int]:
    """Load the `CLASS_BITS` flags of common words, which scripts/build_word_classes.py writes."""
    classes: dict[str, int] = {}
    compressed = (DATA_DIRECTORY / "wordnet-classes.txt.gz").read_bytes()
    for line in gzip.decompress(compressed).decode().splitlines():
        names, _, words = line.partition(":")
        classes |= dict.fromkeys(words.split(), sum(CLASS_BITS[name] for name in names.split()))
    return classes


def read_frequencies(language: str, list_size: str, min_zipf: float) -> dict[str, float]:
    """Read wordfreq's "small" or "large" list down to `min_zipf`, by decreasing frequency."""
    # Importing wordfreq would add a fifth to a small scan, and its reader unpacks whole files,
    # which takes ten times as long.
    path = distribution("wordfreq").locate_file(f"wordfreq/data/{list_size}_{language}.msgpack.gz")
    # A file is a header, then bins of words in steps of 0.01 Zipf, from 9 downwards.
    with gzip.open(str(path)) as file:
        unpacker = msgpack.Unpacker(file, read_size=16_384)
        unpacker.read_array_header()
        frequencies: dict[str, float] = {}
        for index, words in enumerate(islice(unpacker, 1, round((9 - min_zipf) * 100) + 2)):
            frequencies |= dict.fromkeys(words, 9 - index / 100)
    return frequencies


@cache
def load_english_frequencies() -> dict[str, float]:
    """Load the Zipf frequencies of English forms, including names and frequent misspellings."""
    return read_frequencies("en", "large", min_zipf=1.5)


@cache
def load_common_words() -> dict[str, float]:
    """Load the Zipf frequencies of common standard words, the likely targets of a respelling."""
    words, modern_words = load_dictionary("words"), load_modern_words()
    chat_spellings = load_chat_spellings()
    return {
        word: zipf
        for word, zipf in load_english_frequencies().items()
        if zipf >= _MIN_COMMON_ZIPF
        and (word in words or word in modern_words)
        and word not in chat_spellings
    }


@cache
def load_irregular_verbs() -> dict[str, tuple[str, str]]:
    """Load a map from base form to (past tense, past participle)."""
    rows = map(str.split, _read_lines("irregular-verbs"))
    return {base: (past, participle) for base, past, participle in rows}


@cache
def load_regularized_verbs() -> dict[str, str]:
    """Map over-regularized forms to the past tense (`choosed` -> `chose`), but no real word."""
    return {
        form: past
        for base, (past, _) in load_irregular_verbs().items()
        for form in add_suffix(base, "ed")
        if form not in load_dictionary("words")
    }


def add_s_suffix(word: str) -> str:
    """Form the third person singular or a regular plural: `make` -> `makes`, `try` -> `tries`."""
    if _CONSONANT_Y.search(word):
        return word[:-1] + "ies"
    return word + ("es" if _SIBILANT_END.search(word) else "s")


def add_suffix(word: str, suffix: str) -> list[str]:
    """List the possible spellings of `word` with "ed", "er" or "ing", since stress is unknown."""
    if word.endswith("e"):
        return [word[:-1] + suffix] + [word + suffix] * (suffix == "ing" and word[-2] in "eoy")
    if _CONSONANT_Y.search(word) and suffix != "ing":
        return [word[:-1] + "i" + suffix]
    return [word + suffix] + [word + word[-1] + suffix] * bool(_SHORT_SYLLABLE.search(word))


def find_base_form(form: str) -> str | None:
    """Lemmatize a verb: `makes` -> `make`, `went` -> `go`, `stopped` -> `stop`."""
    for verb, forms in load_irregular_verbs().items():
        if form in forms:
            return verb
    for stem in (form[:-1], form[:-2], form[:-3] + "y", form[:-3]):
        is_word = len(stem) > 1 and stem in load_dictionary("words")
        if is_word and form in (add_s_suffix(stem), *add_suffix(stem, "ed")):
            return stem
    return None


def find_past_tense(form: str) -> str:
    """Convert an irregular past participle to the past tense: `seen` -> `saw`."""
    return next(past for past, participle in load_irregular_verbs().values() if participle == form)


def find_past_participle(form: str) -> str:
    """Convert an irregular past tense to the past participle: `went` -> `gone`."""
    return next(participle for past, participle in load_irregular_verbs().values() if past == form)


def _read_lines(name: str) -> list[str]:
    lines = (DATA_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
