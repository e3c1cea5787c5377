"""Detect a genre mismatch (chat, mail, news...) between texts, and text that is not prose.

Style varies with genre, so error rates measured in one genre do not transfer to another. The
features are register features that can be counted without a part-of-speech tagger.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch
from nonstd.corpus.corpus import Corpus
from nonstd.detection.lexicon import load_chat_spellings, load_common_words
from nonstd.detection.settings import Settings
from nonstd.detection.tokenizer import LexicalClass, tokenise
from nonstd.features.words import FUNCTION_WORD_SET, count_total_words

# Takes a token's folded spelling and its lexical class.
type _TokenPredicate = Callable[[str, int], bool]


def _match_stems(words: str) -> _TokenPredicate:
    stems = frozenset(words.split())
    return lambda form, _: form.partition("'")[0] in stems


def _match_classes(*classes: LexicalClass) -> _TokenPredicate:
    return lambda _, lexical_class: lexical_class in classes


# Rates per word. Each name must read correctly after "far more" and "far fewer".
_RATE_FEATURES: dict[str, _TokenPredicate] = {
    "words such as “I” and “my”": _match_stems("i me my im myself mine"),
    "words such as “you” and “your”": _match_stems("you your u ur yours"),
    "words such as “he” and “she”": _match_stems("he she him his her"),
    "words such as “the” and “of”": _match_stems("the of a an in by its"),
    "verbs about the past": _match_stems("was were had did went got came"),
    "verbs about the present": _match_stems("is are am do does don can will have know think"),
    "reports of what was said": _match_stems("said says told asked added"),
    "courtesies": _match_stems("please pls plz thanks thank dear regards sincerely faithfully"),
    "long words": lambda form, lexical_class: lexical_class == LexicalClass.WORD and len(form) > 7,
    "numbers": _match_classes(LexicalClass.NUMBER),
    "links, tags and handles": _match_classes(LexicalClass.URL, LexicalClass.HANDLE),
    "pieces of code": _match_classes(LexicalClass.CODE),
    "commas": lambda form, _: form == ",",
    "full stops": lambda form, _: form == ".",
    "questions": lambda form, _: form.startswith("?"),
    "quotation marks": lambda form, _: form in ('"', "“", "”"),
}
GENRE_FEATURES = (*_RATE_FEATURES, "words in a text")

# One extreme feature may be a personal habit, so z-scores are clipped in the distance.
_MAX_Z_SCORE = 4
_MIN_REPORTED_Z_SCORE = 2
# Short texts have a smaller expected sum of squares but heavier tails, so it is only partly
# divided out.
_NORMALIZATION_EXPONENT = 0.75
_MAX_REFERENCE_TEXTS = 4_000
# Anscombe transform: the square root of (Poisson count + 3/8) has a variance of about 1/4.
_ANSCOMBE_SHIFT = 3 / 8

_MIN_DICTIONARY_WORD_FRACTION = 1 / 3
# English prose of this many words always has this fraction of function words.
_MIN_PROSE_WORDS, _MIN_FUNCTION_WORD_FRACTION = 30, 0.08
# A text with fewer types and more tokens per type is repetitive.
_MIN_TYPE_COUNT, _MAX_TOKENS_PER_TYPE = 8, 4


@dataclass(frozen=True)
class GenreDistance:
    """The distance of one author's sample from a reference genre."""

    distance: float  # a few percent of same-genre samples exceed 1
    differences: tuple[str, ...]  # such as "far more long words", largest first
    courtesy_score: float = 0  # z-score of the courtesy words, which indicate letters

    @property
    def is_other_genre(self) -> bool:
        return self.distance > 1


class GenreModel:
    """The means and variances of register features in a set of reference texts.

    Parameters
    ----------
    texts, authors
        The reference texts and the author of each. One author is enough.
    parameters
        The fitted `kinds.json`: the prior variances "texts" and "authors", and the distance
        "threshold". They are read only when a distance is computed.
    settings
        The detector's settings, which determine the word counts.

    Attributes
    ----------
    variances
        Each feature's variance in the reference, beyond sampling noise: between one author's
        texts ("texts") and between authors ("authors").
    """

    def __init__(
        self,
        texts: Iterable[str],
        authors: Iterable[Any],
        parameters: Mapping[str, Any],
        settings: Settings | None = None,
    ) -> None:
        batch, self._parameters, self._settings = Batch.of(texts), parameters, settings
        rows = np.arange(len(batch))[:: len(batch) // _MAX_REFERENCE_TEXTS + 1]
        codes, self._authors = pd.factorize(np.array(list(authors), dtype=object)[rows])
        counts, word_counts = _count_features(batch.take(rows), settings)
        by_author = _PooledSamples(counts, word_counts, codes)
        by_text = _PooledSamples(counts, word_counts, np.arange(len(rows)))
        self._author_means = by_author.means
        self._genre_mean = np.sqrt(np.mean(by_author.means**2, axis=0))
        self._genre_mean[-1] = by_author.means[:, -1].mean()
        self.variances = {
            "texts": by_text.estimate_excess_variance(by_author.means[codes]),
            "authors": by_author.estimate_excess_variance(self._genre_mean),
        }

    def compute_distance(self, texts: Iterable[str], author: Any = None) -> GenreDistance:
        """Return the distance of one author's `texts` from the genre.

        If `author` is a reference author whose mean is nearer, the distance to it is returned.
        """
        return self.compute_distances([texts], [author])[0]

    def compute_distances(
        self, samples: Iterable[Iterable[str]], authors: Iterable[Any] | None = None
    ) -> list[GenreDistance]:
        """Vectorised `compute_distance`, with one optional reference author per sample."""
        batches = [Batch.of(texts) for texts in samples]
        codes = np.repeat(np.arange(len(batches)), list(map(len, batches)))
        # A single batch is reused, because it may have cached its tokens.
        batch = batches[0] if len(batches) == 1 else Batch(chain(*batches))
        pooled = _PooledSamples(*_count_features(batch, self._settings), codes)
        # Few authors underestimate the genre's variances, so these are averaged with the priors.
        text_variance, author_variance = (
            (self.variances[level] + np.array(self._parameters[level])) / 2
            for level in ("texts", "authors")
        )
        variance = author_variance + text_variance / np.sqrt(pooled.text_counts)
        z_scores, distances = pooled.compute_scores(self._genre_mean, variance)
        if authors is not None:
            indices = pd.Index(self._authors, dtype=object).get_indexer(
                pd.Index(list(authors), dtype=object)
            )
            author_scores, author_distances = pooled.compute_scores(
                self._author_means[indices], variance
            )
            is_nearer = (indices >= 0) & (author_distances < distances)
            z_scores[is_nearer] = author_scores[is_nearer]
            distances[is_nearer] = author_distances[is_nearer]
        distances /= self._parameters["threshold"]
        differences = map(_describe_differences, z_scores)
        courtesy_scores = z_scores[:, GENRE_FEATURES.index("courtesies")].tolist()
        return list(
            map(GenreDistance, distances.tolist(), differences, courtesy_scores, strict=True)
        )


def have_different_genre_labels(known: Corpus, questioned: Corpus) -> bool:
    """Return whether a questioned text has a `kind` that no known text has.

    The chat and mail readers fill that column. The result is False if a known text lacks it.
    """
    known_labels, questioned_labels = (
        set(corpus.column("kind")) if "kind" in corpus.columns else {None}
        for corpus in (known, questioned)
    )
    return None not in known_labels and bool(questioned_labels - known_labels - {None})


def is_nonsense(texts: Iterable[str]) -> np.ndarray:
    """Return a mask of the texts that are not English prose, such as numbers or word lists."""
    tokens = Batch.of(texts).measure(tokenise)
    common_words, chat_spellings = load_common_words(), load_chat_spellings()
    type_ids = np.unique(tokens.ids)
    is_dictionary_word, is_function_word = np.zeros((2, len(tokens.types)), dtype=bool)
    for type_id, form in zip(type_ids, tokens.folded[type_ids], strict=True):
        stem = form.partition("'")[0]
        is_function_word[type_id] = (
            stem in FUNCTION_WORD_SET or form in FUNCTION_WORD_SET or form in chat_spellings
        )
        is_dictionary_word[type_id] = is_function_word[type_id] or stem in common_words
    # Links, handles and code are ignored.
    is_counted = (tokens.lexical_classes <= LexicalClass.NUMBER)[tokens.ids]
    rows, ids = tokens.rows[is_counted], tokens.ids[is_counted]
    word_counts, dictionary_counts, function_counts = (
        np.bincount(rows, weights, len(tokens))
        for weights in (None, is_dictionary_word[ids], is_function_word[ids])
    )
    type_counts = np.bincount(np.unique([rows, ids], axis=1)[0], minlength=len(tokens))
    is_repetitive = (type_counts < _MIN_TYPE_COUNT) & (
        word_counts > _MAX_TOKENS_PER_TYPE * type_counts
    )
    lacks_function_words = (word_counts >= _MIN_PROSE_WORDS) & (
        function_counts < _MIN_FUNCTION_WORD_FRACTION * word_counts
    )
    lacks_dictionary_words = dictionary_counts <= _MIN_DICTIONARY_WORD_FRACTION * word_counts
    return lacks_dictionary_words | is_repetitive | lacks_function_words


class _PooledSamples:
    """Texts pooled by code. The features are square roots of rates, then the mean log length."""

    def __init__(self, counts: np.ndarray, word_counts: np.ndarray, codes: np.ndarray) -> None:
        table = pd.DataFrame(np.column_stack([counts, np.log(word_counts), word_counts]))
        sums = table.groupby(codes).sum().to_numpy()
        self.text_counts = np.bincount(codes)[:, None]
        self._counts, log_sums, self._word_counts = np.split(sums, [-2, -1], axis=1)
        self._log_lengths = log_sums / self.text_counts
        self.means = np.hstack([np.sqrt(self._counts / self._word_counts), self._log_lengths])
        rate_variance = np.ones_like(self._counts) / (4 * self._word_counts)
        self._max_sampling_variance = np.hstack([rate_variance, 0 * log_sums])

    def compute_scores(
        self, means: np.ndarray, variance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return z-scores, shape (sample_count, feature_count), and their length-adjusted norms."""
        total_variance = variance + self._max_sampling_variance
        z_scores = self._compute_residuals(means) / np.sqrt(total_variance)
        expected = ((variance + self._estimate_sampling_variance(means)) / total_variance).sum(1)
        squares = np.minimum(z_scores**2, _MAX_Z_SCORE**2).sum(axis=1)
        return z_scores, np.sqrt(squares / expected**_NORMALIZATION_EXPONENT)

    def estimate_excess_variance(self, means: np.ndarray) -> np.ndarray:
        """Return each feature's variance about `means`, minus its sampling variance."""
        excess = self._compute_residuals(means) ** 2 - self._estimate_sampling_variance(means)
        # Winsorised, so that a few tables or listings do not inflate the variance.
        excess = np.minimum(excess, np.quantile(excess, 0.97, axis=0, method="higher"))
        weights = np.sqrt(self._word_counts[:, 0])
        return np.maximum(np.average(excess, axis=0, weights=weights), 0)

    def _estimate_sampling_variance(self, means: np.ndarray) -> np.ndarray:
        """Scale by P(count > 0): the root of a mostly zero count has a variance below 1/4."""
        return self._max_sampling_variance * -np.expm1(-(means**2) * self._word_counts)

    def _compute_residuals(self, means: np.ndarray) -> np.ndarray:
        expected = np.sqrt(means[..., :-1] ** 2 + _ANSCOMBE_SHIFT / self._word_counts)
        rate_residuals = np.sqrt((self._counts + _ANSCOMBE_SHIFT) / self._word_counts) - expected
        return np.hstack([rate_residuals, self._log_lengths - means[..., -1:]])


def _count_features(batch: Batch, settings: Settings | None) -> tuple[np.ndarray, np.ndarray]:
    """Return counts of shape (text_count, len(_RATE_FEATURES)), and word counts of at least 1."""
    tokens = batch.measure(tokenise)
    codes, type_ids = pd.factorize(tokens.ids)
    types = list(
        zip(tokens.folded[type_ids], tokens.lexical_classes[type_ids].tolist(), strict=True)
    )
    rows = tokens.rows
    masks = (
        np.array([predicate(*token_type) for token_type in types], dtype=bool)
        for predicate in _RATE_FEATURES.values()
    )
    counts = [np.bincount(rows[mask[codes]], minlength=len(batch)) for mask in masks]
    return np.transpose(counts), np.maximum(count_total_words(batch, settings), 1)


def _describe_differences(z_scores: np.ndarray) -> tuple[str, ...]:
    """Name the most deviant feature, and the next two if they are significant."""
    largest, *others = np.argsort(-np.abs(z_scores), kind="stable")[:3]
    indices = [largest, *(i for i in others if abs(z_scores[i]) > _MIN_REPORTED_Z_SCORE)]
    return tuple(
        f"far {'more' if z_scores[index] > 0 else 'fewer'} {GENRE_FEATURES[index]}"
        for index in indices
    )
