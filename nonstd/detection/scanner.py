"""Scan texts for marks (non-standard tokens), as objects, arrays or a table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
lazy import pandas as pd

from nonstd.corpus.batch import Batch, validate_text
from nonstd.detection.arrays import (
    count_per_segment,
    factorize_strings,
    gather_segments,
    take_blockwise,
)
from nonstd.detection.categories import CATEGORY_CODES, IS_MARK, REASONS, Category, Reason
from nonstd.detection.rulings import apply_settings, build_context_key, resolve_rulings
from nonstd.detection.settings import Settings, UseRuling
from nonstd.detection.standard_forms import find_standard_form
from nonstd.detection.token_classifier import classify_tokens, get_contextual_form
from nonstd.detection.tokenizer import fold_spelling, tokenise

_PER_MARK_FIELDS = ("ids", "starts", "ends", "token_indices", "reasons", "sources")


@dataclass(frozen=True)
class Mark:
    """A non-standard token.

    Attributes
    ----------
    start, end : int
        Character offsets into the scanned text.
    text : str
        The token as written.
    category : Category
    reason : str
        A sentence that explains the mark.
    """

    start: int
    end: int
    text: str
    category: Category
    reason: str
    _source: int = field(default=0, repr=False)

    @cached_property
    def standard_form(self) -> str | None:
        """The standard English form, if there is one. Computed on first access."""
        return _resolve_standard_form(self.text, self._source)


@dataclass(frozen=True)
class ScanResult:
    """The marks of one text.

    Attributes
    ----------
    text : str
    n : float
        N = marks / words (Guo and Qi, 2016), from 0 (fully standard) to 1.
    words : int
        The number of tokens, excluding unmarked punctuation and emoticons.
    marks : list of Mark
    language : str or None
        The language if it is not English. Such a text has no marks, and `n` is 0.
    """

    text: str
    n: float
    words: int
    marks: list[Mark]
    language: str | None


@dataclass(frozen=True)
class TokenExplanation:
    """The classification of one token, marked or not. Offsets are as in `Mark`."""

    start: int
    end: int
    text: str
    reason_code: Reason
    context: str = ""  # the ruling key of the token with its neighbors
    _source: int = field(default=0, repr=False)
    # The deciding key of `Settings.rulings` or item of `Settings.use_rulings`, if any.
    ruled_by: str | UseRuling | None = None

    @property
    def category(self) -> Category | None:
        """None if the token is not marked."""
        return self.reason_code.category

    @property
    def reason(self) -> str:
        """A sentence that explains the classification."""
        return self.reason_code.sentence

    @property
    def is_marked(self) -> bool:
        return self.category is not None

    @cached_property
    def standard_form(self) -> str | None:
        """The standard English form of a marked token, if there is one."""
        return _resolve_standard_form(self.text, self._source) if self.is_marked else None


@dataclass(frozen=True)
class MarkArrays:
    """The marks of a batch, concatenated in text order. Indexing with rows selects texts."""

    forms: np.ndarray  # (form_count,) the distinct marked forms, as str objects
    ids: np.ndarray  # (mark_count,) indices into `forms`
    starts: np.ndarray  # (mark_count,) character offsets within the mark's text
    ends: np.ndarray  # (mark_count,)
    token_indices: np.ndarray  # (mark_count,) token indices within the mark's text
    reasons: np.ndarray  # (mark_count,) `Reason` codes
    sources: np.ndarray  # (mark_count,) as in `TokenLabels`; 0 for a context-free mark
    bounds: np.ndarray  # (text_count + 1,) text i has the marks bounds[i]:bounds[i + 1]
    word_counts: np.ndarray  # (text_count,) as `ScanResult.words`
    languages: np.ndarray  # (text_count,) language names; None for English

    def __len__(self) -> int:
        return len(self.word_counts)

    def __getitem__(self, rows: np.ndarray) -> MarkArrays:
        indices, bounds = gather_segments(self.bounds, rows)
        return replace(
            self,
            **{name: getattr(self, name)[indices] for name in _PER_MARK_FIELDS},
            bounds=bounds,
            word_counts=self.word_counts[rows],
            languages=self.languages[rows],
        )

    @property
    def contextual_forms(self) -> np.ndarray:
        """Standard forms chosen by context (there -> their), else None; shape (mark_count,)."""
        result, indices = np.full(len(self.ids), None), np.flatnonzero(self.sources)
        sources, forms = self.sources[indices].tolist(), self.forms[self.ids[indices]]
        result[indices] = list(map(get_contextual_form, sources, forms, strict=True))
        return result

    @property
    def categories(self) -> np.ndarray:
        """Indices into `CATEGORIES`, shape (mark_count,)."""
        return CATEGORY_CODES[self.reasons]

    @property
    def rows(self) -> np.ndarray:
        """Text indices, shape (mark_count,)."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.counts)

    @property
    def counts(self) -> np.ndarray:
        """Marks per text, shape (text_count,)."""
        return np.diff(self.bounds)

    @property
    def scored_word_counts(self) -> np.ndarray:
        """`word_counts`, with 0 for texts in other languages, which would bias a pooled N."""
        return np.where(self.languages.astype(bool), 0, self.word_counts)

    @property
    def n(self) -> np.ndarray:
        """N = marks / words, shape (text_count,)."""
        return self.counts / np.maximum(self.word_counts, 1)

    @property
    def pooled_n(self) -> float:
        """N of all English texts together."""
        return len(self.ids) / max(int(self.scored_word_counts.sum()), 1)


def scan(text: str, settings: Settings | None = None) -> ScanResult:
    """Find the non-standard tokens in one text.

    Parameters
    ----------
    text : str
        It is never modified: marks are offsets into it.
    settings : Settings, optional
        The word list, categories and rulings.

    Returns
    -------
    ScanResult

    Examples
    --------
    >>> import nonstd
    >>> result = nonstd.scan("u could of said")
    >>> result.n, [(mark.text, mark.standard_form) for mark in result.marks]
    (0.5, [('u', 'you'), ('of', 'have')])
    """
    return scan_texts([validate_text(text)], settings)[0]


def scan_texts(texts: Iterable[str], settings: Settings | None = None) -> list[ScanResult]:
    """Scan many texts, which is much faster than calling `scan` on one at a time."""
    batch = Batch.of(texts)
    marks = find_marks(batch, settings)
    rows = zip(batch, marks.n.tolist(), marks.word_counts.tolist(), marks.languages, strict=True)
    return [
        ScanResult(text, n, word_count, _build_marks(text, row, marks), language)
        for row, (text, n, word_count, language) in enumerate(rows)
    ]


def scan_to_frame(texts: Iterable[str], settings: Settings | None = None) -> pd.DataFrame:
    """Scan texts into a table with the columns words, marks, N and language."""
    marks = find_marks(texts, settings)
    languages = pd.Series(marks.languages, dtype=object)
    return pd.DataFrame(
        {"words": marks.word_counts, "marks": marks.counts, "N": marks.n, "language": languages}
    )


def find_marks(texts: Iterable[str], settings: Settings | None = None) -> MarkArrays:
    """Scan texts into arrays. A `Batch` caches them, and reuses its tokens for other settings."""
    return Batch.of(texts).measure(_compute_marks, settings or Settings())


def explain_token(
    text: str, offset: int, settings: Settings | None = None, text_id: str | None = None
) -> TokenExplanation | None:
    """Explain the classification of the token that contains `offset`; None if there is none."""
    batch, settings = Batch([text], [text_id or ""]), settings or Settings()
    tokens = batch.measure(tokenise)
    index = int(np.searchsorted(tokens.starts, offset, side="right")) - 1
    if index < 0 or offset >= (end := int(tokens.ends[index])):
        return None
    labels = batch.measure(classify_tokens)
    reasons = apply_settings(tokens, labels.reasons, settings, batch.ids)
    rulings = resolve_rulings(tokens, labels.reasons, settings, batch.ids)
    *_, ruled_by = None, *(target for target, indices, _ in rulings if index in indices)
    start, reason = int(tokens.starts[index]), REASONS[reasons[index]]
    context, source = build_context_key(text, start, end), int(labels.sources[index])
    return TokenExplanation(start, end, text[start:end], reason, context, source, ruled_by)


def _compute_marks(batch: Batch, settings: Settings) -> MarkArrays:
    tokens, labels = batch.measure(tokenise), batch.measure(classify_tokens)
    text_ids = batch.ids if settings.use_rulings else None
    reasons = apply_settings(tokens, labels.reasons, settings, text_ids)
    is_marked = take_blockwise(IS_MARK, reasons)
    indices = np.flatnonzero(is_marked)
    bounds = np.searchsorted(indices, tokens.bounds)
    is_counted = take_blockwise(tokens.is_word, tokens.ids) | is_marked

    type_ids, starts = tokens.ids[indices], tokens.starts[indices]
    marked_types = np.flatnonzero(np.bincount(type_ids, minlength=len(tokens.types)))
    form_ids = np.zeros(len(tokens.types), dtype=np.int32)
    form_ids[marked_types], forms = factorize_strings(tokens.folded[marked_types])
    return MarkArrays(
        forms=np.array(forms, dtype=object),
        ids=form_ids[type_ids],
        starts=starts,
        ends=starts + tokens.lengths[type_ids],
        token_indices=(indices - np.repeat(tokens.bounds[:-1], np.diff(bounds))).astype(np.int32),
        reasons=reasons[indices],
        sources=labels.sources[indices],
        bounds=bounds,
        word_counts=count_per_segment(is_counted, tokens.bounds),
        languages=labels.languages,
    )


def _build_marks(text: str, row: int, marks: MarkArrays) -> list[Mark]:
    segment = slice(marks.bounds[row], marks.bounds[row + 1])
    reasons = [REASONS[code] for code in marks.reasons[segment].tolist()]
    starts, ends, sources = (
        array[segment].tolist() for array in (marks.starts, marks.ends, marks.sources)
    )
    return [
        Mark(start, end, text[start:end], reason.category, reason.sentence, source)
        for start, end, reason, source in zip(starts, ends, reasons, sources, strict=True)
        if reason.category
    ]


def _resolve_standard_form(spelling: str, source: int) -> str | None:
    if source:
        return get_contextual_form(source, fold_spelling(spelling))
    return find_standard_form(spelling)
