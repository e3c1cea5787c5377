"""An inverted index over a set of texts, which finds the occurrences of a habit."""

import re
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch
from nonstd.detection.scanner import find_marks
from nonstd.detection.settings import Settings
from nonstd.detection.tokenizer import tokenise, transform_spellings, truncate_runs
from nonstd.evidence.results import HabitUsage, UsageExample
from nonstd.features.choices import find_standard_words

UNMARKED = -1  # the category code of a standard token

_MAX_CHARACTERS = 2_000_000
_MAX_EXAMPLES, _CONTEXT_CHARACTERS = 6, 45
_NO_INDICES = np.empty(0, dtype=int)


class Matches(NamedTuple):
    """Occurrences as text indices and character offsets, all of shape (match_count,)."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def concatenate(cls, parts: Iterable[Matches]) -> Matches:
        nonempty = [part for part in parts if len(part.rows)]
        return cls(*map(np.concatenate, zip(*nonempty, strict=True))) if nonempty else NO_MATCHES


NO_MATCHES = Matches(_NO_INDICES, _NO_INDICES, _NO_INDICES)


class TextIndex:
    """The tokens of one side of a comparison. It caches its searches, so reuse it.

    Parameters
    ----------
    label
        The name of these texts in the evidence, such as their author.
    texts, ids
        Examples cite `ids`, by default "text 1", "text 2" and so on.
    settings
        The detector's settings.
    max_characters
        If the texts are longer in total, an evenly spaced sample of them is indexed.

    Examples
    --------
    >>> len(TextIndex("Ann", ["u there? u ok"]).find_phrase("u").rows)
    2
    """

    def __init__(
        self,
        label: str,
        texts: Iterable[str],
        ids: Iterable[str] | None = None,
        settings: Settings | None = None,
        max_characters: float = _MAX_CHARACTERS,
    ) -> None:
        batch = Batch.of(texts)
        text_ids = [f"text {row + 1}" for row in range(len(batch))] if ids is None else list(ids)
        step = int(sum(map(len, batch)) // max_characters) + 1
        self.label, self.ids = label, text_ids[::step]
        self.texts = batch if step == 1 else batch.take(np.arange(len(batch))[::step])
        tokens, marks = self.texts.measure(tokenise), find_marks(self.texts, settings)
        self.word_counts = marks.word_counts
        # The other arrays have shape (token_count,).
        self.rows, self.starts, self.ends = tokens.rows, tokens.starts, tokens.ends
        self.is_word = tokens.is_word[tokens.ids]
        self._marks, self._mark_indices = marks, tokens.bounds[marks.rows] + marks.token_indices
        self.categories = np.full(len(tokens.ids), UNMARKED)
        self.categories[self._mark_indices] = marks.categories
        # Forms are normalized as for M: lower case, with runs of a character truncated to three.
        type_codes, type_ids = pd.factorize(tokens.ids)
        codes, forms = pd.factorize(transform_spellings(truncate_runs, tokens.folded[type_ids]))
        form_codes = codes[type_codes]
        self.forms: np.ndarray = forms[form_codes]
        postings = pd.Series(form_codes).groupby(form_codes).indices.values()
        self._postings = {self.forms[indices[0]]: np.asarray(indices) for indices in postings}
        self._cache: dict[Hashable, Any] = {}

    def get_cached[Value](self, key: Hashable, compute: Callable[[TextIndex], Value]) -> Value:
        """Memoize `compute(self)`: a candidate's texts are compared with many questions."""
        if key not in self._cache:
            self._cache[key] = compute(self)
        return self._cache[key]

    @cached_property
    def standard_words(self) -> np.ndarray:
        """The standard word of each token that is a non-standard spelling, otherwise None."""
        words = np.full(len(self.forms), None)
        words[self._mark_indices] = find_standard_words(self._marks)
        return words

    def find_token_indices(self, phrase: str) -> np.ndarray:
        """Return the index of the first token of each occurrence of space-separated forms."""
        first_form, *later_forms = phrase.split(" ")
        indices = self._postings.get(first_form, _NO_INDICES)
        for offset, form in enumerate(later_forms, start=1):
            if not len(indices):
                break
            indices = indices[indices + offset < len(self.forms)]
            is_same_text = self.rows[indices + offset] == self.rows[indices]
            indices = indices[(self.forms[indices + offset] == form) & is_same_text]
        return indices

    def get_matches(self, indices: np.ndarray, token_count: int = 1) -> Matches:
        """Return the spans of `token_count` tokens that start at the token `indices`."""
        if not len(indices):
            return NO_MATCHES
        ends = self.ends[indices + token_count - 1]
        return Matches(self.rows[indices], self.starts[indices], ends)

    def find_phrase(self, phrase: str) -> Matches:
        return self.get_matches(self.find_token_indices(phrase), phrase.count(" ") + 1)

    def find_mark(self, form: str) -> Matches:
        indices = self.find_token_indices(form)
        return self.get_matches(indices[self.categories[indices] != UNMARKED])

    def find_category(self, category_code: int) -> Matches:
        return self.get_matches(self._mark_indices[self._marks.categories == category_code])

    def find_boundary_token(self, form: str, direction: int) -> Matches:
        """Find `form` as the first (`direction` -1) or the last (1) token of a text."""
        indices = self.find_token_indices(form)
        adjacent = np.clip(indices + direction, 0, len(self.rows) - 1)
        is_boundary = (adjacent == indices) | (self.rows[adjacent] != self.rows[indices])
        return self.get_matches(indices[is_boundary])

    def find_pattern(self, pattern: re.Pattern[str]) -> Matches:
        """Find the spans of the pattern's last group, or of the whole match if it has none."""

        def search_texts(index: TextIndex) -> Matches:
            spans = [
                (row, *match.span(pattern.groups))
                for row, text in enumerate(index.texts)
                for match in pattern.finditer(text)
            ]
            return Matches(*np.array(spans, dtype=int).reshape(-1, 3).T)

        return self.get_cached(pattern, search_texts)

    def find_spelling(self, form: str) -> str | None:
        """Return the first spelling of `form`, such as ":D" or "I'm", without incidental case."""
        for row, start, end in zip(*self.find_phrase(form), strict=True):
            spelling = " ".join(self.texts[row][start:end].split())
            is_plain = spelling[1:].islower() or spelling.isalpha()
            return form if is_plain and not re.match(r"I\b", spelling) else spelling
        return None

    def count_per_text(self, matches: Matches) -> np.ndarray:
        return np.bincount(matches.rows, minlength=len(self.texts))

    def summarize_usage(
        self,
        matches: Matches,
        opportunity_count: int | None = None,
        alternatives: Matches | None = None,
    ) -> HabitUsage:
        """Count `matches`, and select examples of them and of the alternative variants."""
        extra = self._select_examples(alternatives, _MAX_EXAMPLES // 2) if alternatives else ()
        return HabitUsage(
            self.label,
            len(matches.rows),
            len(np.unique(matches.rows)),
            len(self.texts),
            (*self._select_examples(matches, _MAX_EXAMPLES - len(extra)), *extra),
            int(self.word_counts.sum()),
            opportunity_count,
        )

    def _select_examples(self, matches: Matches, count: int) -> tuple[UsageExample, ...]:
        """Select up to `count` evenly spaced matches, from distinct texts if there are enough."""
        first_per_text = np.unique(matches.rows, return_index=True)[1]
        eligible = first_per_text if len(first_per_text) >= count else np.arange(len(matches.rows))
        examples = []
        for match_index in eligible[:: max(len(eligible) // count, 1)][:count]:
            row, start, end = (int(column[match_index]) for column in matches)
            text = self.texts[row]
            before = text[max(start - _CONTEXT_CHARACTERS, 0) : start]
            after = text[end : end + _CONTEXT_CHARACTERS]
            if start > _CONTEXT_CHARACTERS:
                before = "…" + before[before.find(" ") + 1 :]
            if end + _CONTEXT_CHARACTERS < len(text):
                after = (after.rpartition(" ")[0] or after) + "…"
            examples.append(UsageExample(str(self.ids[row]), before, text[start:end], after))
        return tuple(examples)
