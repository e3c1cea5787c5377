"""The two papers' feature sets.

Guo and Qi (2016) use 18 basic statistics. Tofighi et al. (2012) use 386 style features, in the
order of their Table I, and frequent phrases as content features.
"""

import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch
from nonstd.corpus.chunking import find_paragraph_spans, find_sentence_spans
from nonstd.corpus.corpus import Corpus
from nonstd.detection.categories import CATEGORIES, Category
from nonstd.detection.scanner import find_marks
from nonstd.detection.settings import Settings
from nonstd.detection.tokenizer import tokenise
from nonstd.features.counts import FeatureCounts
from nonstd.features.words import (
    FAREWELLS,
    FUNCTION_WORDS,
    GREETINGS,
    count_marks,
    count_phrases,
    count_total_words,
    count_words,
    find_word_indices,
)
from nonstd.progress import track_progress

STYLE_FAMILIES = ("lexical", "syntactic", "structural")
CONTENT_FAMILY = "content"
FEATURE_FAMILIES = (*STYLE_FAMILIES, CONTENT_FAMILY)

# Tofighi et al. do not list their special characters. This list is this project's.
_SPECIAL_CHARACTERS = "~@#$%^&*-_=+><[]{}/\\|()"
_PUNCTUATION = {
    "single quotes": "'‘’",
    "commas": ",",
    "full stops": ".",
    "colons": ":",
    "semicolons": ";",
    "question marks": "?",
    "exclamation marks": "!",
}
_WORD_LENGTH_BIN_COUNT = 21
_ELLIPSIS = re.compile(r"\.{3,}|…")
_LETTER = re.compile(r"[^\W\d_]")
# The paper keeps phrases with more than ten occurrences. The cap bounds the dense table's size.
_MIN_PHRASE_COUNT, _MAX_PHRASES = 11, 10_000

_LAYOUT_FIELDS = (
    "lines",
    "blank_lines",
    "line_characters",
    "paragraphs",
    "paragraph_characters",
    "sentences",
    "sentence_characters",
    "max_sentence_words",
    "min_sentence_words",
    "upper_starts",
    "lower_starts",
)


@dataclass(frozen=True)
class NamedFeatures:
    """Dense features with column names. Indexing selects rows, as `Batch.measure` requires."""

    values: np.ndarray  # shape (text_count, len(names))
    names: tuple[str, ...]

    @classmethod
    def from_columns(cls, columns: Mapping[str, np.ndarray]) -> NamedFeatures:
        return cls(np.column_stack(list(columns.values())).astype(float), tuple(columns))

    def __getitem__(self, rows: np.ndarray) -> NamedFeatures:
        return NamedFeatures(self.values[rows], self.names)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, columns=list(self.names))


def compute_basic_statistics(texts: Iterable[str]) -> pd.DataFrame:
    """Return Guo and Qi's statistics in the paper's order, shape (text_count, 18)."""
    return Batch.of(texts).measure(_compute_basic_statistics).to_frame()


def compute_style_features(texts: Iterable[str], settings: Settings | None = None) -> pd.DataFrame:
    """Return Tofighi et al.'s style features in the paper's order, shape (text_count, 386)."""
    batch = Batch.of(texts)
    tables = [compute_family_features(batch, family, settings) for family in STYLE_FAMILIES]
    return pd.concat([table.to_frame() for table in tables], axis=1)


def compute_family_features(
    batch: Batch, family: str, settings: Settings | None = None
) -> NamedFeatures:
    """Return the 64 "lexical", 309 "syntactic" or 13 "structural" features."""
    if family == "lexical":
        return batch.measure(_compute_lexical_features, settings or Settings())
    functions = {
        "syntactic": _compute_syntactic_features,
        "structural": _compute_structural_features,
    }
    return batch.measure(functions[family])


def select_frequent_phrases(batch: Batch) -> np.ndarray:
    """Return the vocabulary of content features. `batch` must contain only training texts."""
    phrases = batch.measure(count_phrases).select_frequent_keys(_MIN_PHRASE_COUNT)
    top_indices = np.argsort(-phrases.matrix.sum(axis=0), kind="stable")[:_MAX_PHRASES]
    return phrases.keys[np.sort(top_indices)]


def compute_phrase_rates(batch: Batch, phrases: np.ndarray) -> np.ndarray:
    """Return occurrences per word, shape (text_count, len(phrases))."""
    rates = batch.measure(count_phrases).align_to_keys(phrases).astype(np.float32).toarray()
    rates /= np.maximum(batch.measure(count_total_words), 1)[:, None]
    return rates


FEATURE_TABLES: dict[str, Callable[[Batch, Settings | None], pd.DataFrame]] = {
    "basic-statistics": lambda texts, _: compute_basic_statistics(texts),
    "mark-frequencies": lambda texts, settings: _convert_to_long_format(
        count_marks(texts, settings, truncate_runs=False), "mark"
    ),
    "style-features": compute_style_features,
    "content-phrases": lambda texts, _: _build_phrase_table(texts),
}


def build_feature_table(
    corpus: Corpus, name: str, label: str = "author", settings: Settings | None = None
) -> pd.DataFrame:
    """Return `FEATURE_TABLES[name]` for export, preceded by the id, author and `label` columns."""
    features = FEATURE_TABLES[name](corpus.texts, settings)
    metadata = corpus.to_frame()[list(dict.fromkeys(["id", "author", label]))].iloc[features.index]
    metadata = metadata.rename(columns={column: f"{column} (label)" for column in features.columns})
    return metadata.reset_index(drop=True).join(features.reset_index(drop=True))


class _CharacterCounts:
    """Per-text counts of characters by class."""

    def __init__(self, batch: Batch) -> None:
        self._counts = batch.measure(_count_characters)
        self.total = self._counts.matrix.sum(axis=1)

    def count_matching(self, predicate: Callable[[str], bool]) -> np.ndarray:
        return self._counts.matrix @ self._build_mask(predicate)

    def count_any_of(self, characters: str) -> np.ndarray:
        return self.count_matching(characters.__contains__)

    def count_distinct(self, predicate: Callable[[str], bool]) -> np.ndarray:
        return self._counts.matrix.sign() @ self._build_mask(predicate)

    def _build_mask(self, predicate: Callable[[str], bool]) -> np.ndarray:
        return np.array([predicate(character) for character in self._counts.keys], dtype=int)


class _VocabularyStatistics:
    """Per-text word lengths and vocabulary richness. All are 0 for a text without words.

    A text has N words of V types. V₁ types occur once (hapax legomena), and V₂ twice (dis
    legomena).
    """

    def __init__(self, batch: Batch) -> None:
        self._counts = batch.measure(count_words)
        self._lengths = np.array([len(word) for word in self._counts.keys], dtype=int)
        self.word_counts = self._counts.matrix.sum(axis=1).astype(float)
        self.type_counts = self.sum_over_types(lambda counts: counts > 0)
        self.hapax_counts = self.sum_over_types(lambda counts: counts == 1)
        self.dis_counts = self.sum_over_types(lambda counts: counts == 2)

    def sum_over_types(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Sum `function(count)` over the word types of each text."""
        terms = self._counts.matrix.astype(float)
        terms.data = function(terms.data).astype(float)
        return terms.sum(axis=1)

    def count_by_length(self, min_length: int, max_length: float = np.inf) -> np.ndarray:
        """Count the words of `min_length` to `max_length` characters, inclusive."""
        return self._counts.matrix @ ((self._lengths >= min_length) & (self._lengths <= max_length))

    def count_listed_words(self, words: tuple[str, ...]) -> np.ndarray:
        """Return the counts of `words`, shape (text_count, len(words))."""
        return self._counts.align_to_keys(np.array(words, dtype=object)).toarray()

    @property
    def mean_word_length(self) -> np.ndarray:
        return _divide_or_zero(self._counts.matrix @ self._lengths, self.word_counts)

    def compute_richness(self) -> dict[str, np.ndarray]:
        """Return the paper's six measures of vocabulary richness."""
        n, v = self.word_counts, self.type_counts
        equal_pair_counts = self.sum_over_types(np.square) - n
        # Honoré's R is infinite if no type repeats, so at least one is assumed to.
        repeated_type_counts = np.maximum(v - self.hapax_counts, 1)
        mean_log_count = _divide_or_zero(self.sum_over_types(lambda c: c * np.log2(c)), n)
        return {
            # 10⁴ (Σ count² − N) / N²: from 0, higher for more repetition.
            "Yule's K": 1e4 * _divide_or_zero(equal_pair_counts, n**2),
            # The probability that two words drawn without replacement are equal.
            "Simpson's D": _divide_or_zero(equal_pair_counts, n * (n - 1)),
            # V₂ / V: from 0 to 1.
            "Sichel's S": _divide_or_zero(self.dis_counts, v),
            # 100 ln N / (1 − V₁ / V): higher for a richer vocabulary.
            "Honoré's R": 100 * np.log(np.maximum(n, 1)) * v / repeated_type_counts,
            # N^(V^−0.172): lower for a richer vocabulary.
            "Brunet's W": n ** (np.maximum(v, 1) ** -0.172),
            # Shannon entropy in bits: higher for a richer vocabulary.
            "entropy": np.maximum(np.log2(np.maximum(n, 1)) - mean_log_count, 0),
        }


def _compute_basic_statistics(batch: Batch) -> NamedFeatures:
    characters, vocabulary = _CharacterCounts(batch), _VocabularyStatistics(batch)
    layout = batch.measure(_measure_layout)
    sentences = layout["sentences"]
    return NamedFeatures.from_columns(
        {
            "characters": characters.total,
            "digits": characters.count_matching(str.isdigit),
            "lower-case letters": characters.count_matching(str.islower),
            "upper-case letters": characters.count_matching(str.isupper),
            "words": vocabulary.word_counts,
            "different words": vocabulary.type_counts,
            "punctuation marks": characters.count_matching(_is_punctuation),
            "different punctuation marks": characters.count_distinct(_is_punctuation),
            "words over 4 characters": vocabulary.count_by_length(5),
            "mean word length": vocabulary.mean_word_length,
            "words used once": vocabulary.hapax_counts,
            "words used twice": vocabulary.dis_counts,
            "words used more than twice": vocabulary.sum_over_types(lambda counts: counts > 2),
            "sentences": sentences,
            "words per sentence": _divide_or_zero(vocabulary.word_counts, sentences),
            "characters per sentence": _divide_or_zero(layout["sentence_characters"], sentences),
            "words in the longest sentence": layout["max_sentence_words"],
            "words in the shortest sentence": layout["min_sentence_words"],
        }
    )


def _compute_lexical_features(batch: Batch, settings: Settings) -> NamedFeatures:
    characters, vocabulary = _CharacterCounts(batch), _VocabularyStatistics(batch)
    marks = find_marks(batch, settings)
    is_abbreviation = marks.categories == CATEGORIES.index(Category.ABBREVIATION)
    character_classes = {
        "letters": characters.count_matching(str.isalpha),
        "upper-case letters": characters.count_matching(str.isupper),
        "digits": characters.count_matching(str.isdigit),
        "white space": characters.count_matching(str.isspace),
        "tabs": characters.count_any_of("\t"),
        **{f"“{symbol}”": characters.count_any_of(symbol) for symbol in _SPECIAL_CHARACTERS},
    }
    word_classes = {
        "different words": vocabulary.type_counts,
        "words over 6 characters": vocabulary.count_by_length(7),
        "words of 1-3 characters": vocabulary.count_by_length(1, 3),
        "words used once": vocabulary.hapax_counts,
        "words used twice": vocabulary.dis_counts,
    }
    last_bin = _WORD_LENGTH_BIN_COUNT
    length_bins = {
        **{f"{n}-character words": vocabulary.count_by_length(n, n) for n in range(1, last_bin)},
        f"words of {last_bin} or more characters": vocabulary.count_by_length(last_bin),
    }
    abbreviations = np.bincount(marks.rows[is_abbreviation], minlength=len(batch))
    word_counts = vocabulary.word_counts
    return NamedFeatures.from_columns(
        {
            "characters": characters.total,
            **_convert_to_rates(character_classes, "character", characters.total),
            "words": word_counts,
            "mean word length": vocabulary.mean_word_length,
            **_convert_to_rates(word_classes, "word", word_counts),
            **vocabulary.compute_richness(),
            **_convert_to_rates({"net abbreviations": abbreviations}, "word", word_counts),
            **_convert_to_rates(length_bins, "word", word_counts),
        }
    )


def _compute_syntactic_features(batch: Batch) -> NamedFeatures:
    characters, vocabulary = _CharacterCounts(batch), _VocabularyStatistics(batch)
    punctuation = {name: characters.count_any_of(symbols) for name, symbols in _PUNCTUATION.items()}
    punctuation["ellipses"] = np.array([len(_ELLIPSIS.findall(text)) for text in batch])
    columns = zip(FUNCTION_WORDS, vocabulary.count_listed_words(FUNCTION_WORDS).T, strict=True)
    function_words = {f"“{word}”": counts for word, counts in columns}
    return NamedFeatures.from_columns(
        _convert_to_rates(punctuation, "character", characters.total)
        | _convert_to_rates(function_words, "word", vocabulary.word_counts)
    )


def _compute_structural_features(batch: Batch) -> NamedFeatures:
    layout, vocabulary = batch.measure(_measure_layout), _VocabularyStatistics(batch)
    lines, sentences, paragraphs = layout["lines"], layout["sentences"], layout["paragraphs"]
    return NamedFeatures.from_columns(
        {
            "lines": lines,
            "sentences": sentences,
            "paragraphs": paragraphs,
            "sentences per paragraph": _divide_or_zero(sentences, paragraphs),
            "words per paragraph": _divide_or_zero(vocabulary.word_counts, paragraphs),
            "characters per paragraph": _divide_or_zero(layout["paragraph_characters"], paragraphs),
            "words per sentence": _divide_or_zero(vocabulary.word_counts, sentences),
            "upper-case starts per sentence": _divide_or_zero(layout["upper_starts"], sentences),
            "lower-case starts per sentence": _divide_or_zero(layout["lower_starts"], sentences),
            "blank lines per line": _divide_or_zero(layout["blank_lines"], lines),
            "characters per non-blank line": _divide_or_zero(
                layout["line_characters"], lines - layout["blank_lines"]
            ),
            "greetings": vocabulary.count_listed_words(GREETINGS).sum(axis=1),
            "farewells": vocabulary.count_listed_words(FAREWELLS).sum(axis=1),
        }
    )


def _count_characters(batch: Batch) -> FeatureCounts:
    points = np.frombuffer("".join(batch).encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    columns, distinct_points = pd.factorize(points)
    bounds = np.cumsum([0, *map(len, batch)])
    keys = np.array(list(map(chr, distinct_points)), dtype=object)
    return FeatureCounts.from_occurrences(bounds, columns, keys)


def _is_punctuation(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character).startswith("P")


def _measure_layout(batch: Batch) -> np.ndarray:
    """Return a record of `_LAYOUT_FIELDS` for each text. Sentences without words are ignored."""
    tokens = batch.measure(tokenise)
    indices = find_word_indices(tokens)
    word_starts = np.split(tokens.starts[indices], np.searchsorted(indices, tokens.bounds[1:-1]))
    texts = track_progress(batch, "Finding sentences", len(batch))
    records = list(map(_measure_text_layout, texts, word_starts, strict=True))
    return np.array(records, dtype=[(name, np.int64) for name in _LAYOUT_FIELDS])


def _measure_text_layout(text: str, word_starts: np.ndarray) -> tuple[int, ...]:
    lines = text.splitlines()
    nonblank_lines = [line for line in lines if line.strip()]
    paragraphs, spans = find_paragraph_spans(text), find_sentence_spans(text)
    sizes = np.diff(np.searchsorted(word_starts, spans)).ravel()
    sentences = [text[start:end] for (start, end), size in zip(spans, sizes, strict=True) if size]
    initials = [match[0] for sentence in sentences if (match := _LETTER.search(sentence))]
    return (
        len(lines),
        len(lines) - len(nonblank_lines),
        sum(map(len, nonblank_lines)),
        len(paragraphs),
        sum(end - start for start, end in paragraphs),
        len(sentences),
        sum(map(len, sentences)),
        max(sizes, default=0),
        min(sizes[sizes > 0], default=0),
        sum(map(str.isupper, initials)),
        sum(map(str.islower, initials)),
    )


def _divide_or_zero(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.where(counts, values / np.maximum(counts, 1), 0.0)


def _convert_to_rates(
    columns: dict[str, np.ndarray], unit: str, totals: np.ndarray
) -> dict[str, np.ndarray]:
    return {f"{name} per {unit}": _divide_or_zero(columns[name], totals) for name in columns}


def _convert_to_long_format(counts: FeatureCounts, key_name: str) -> pd.DataFrame:
    """Return one row per nonzero count, indexed by text. A wide table would be mostly zeros."""
    entries = counts.matrix.tocoo()
    columns = {key_name: counts.keys[entries.col], "count": entries.data}
    return pd.DataFrame(columns, index=entries.row)


def _build_phrase_table(texts: Batch) -> pd.DataFrame:
    phrases = select_frequent_phrases(texts)
    counts = FeatureCounts(texts.measure(count_phrases).align_to_keys(phrases), phrases)
    return _convert_to_long_format(counts, "phrase")
