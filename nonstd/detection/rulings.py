"""Apply settings and rulings to classified tokens, and count the marks that a ruling changes.

A ruling's *key* is a normalized word, or a word in context such as `they left [there] coats`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nonstd.corpus.batch import Batch
from nonstd.detection.arrays import factorize_strings
from nonstd.detection.categories import IS_MARK, IS_REAL_WORD, Reason, build_reason_mask
from nonstd.detection.settings import Ruling, Settings, UseRuling, normalize_ruling_key
from nonstd.detection.token_classifier import classify_tokens
from nonstd.detection.tokenizer import (
    LexicalClass,
    TokenArrays,
    tokenise,
    transform_spellings,
    truncate_runs,
)
from nonstd.formatting import format_count
from nonstd.reading.dictionary import load_dictionary

# The maximum context on either side of a token.
_CONTEXT_WORDS, _CONTEXT_CHARACTERS = 3, 60
_CONTEXT_KEY = re.compile(r"(?:(.*) )?\[(\S+)\](?: (.*))?")
_CONTEXT_DELIMITER = re.compile(r"[\s\[\]]")

# Standard only according to the built-in lists, so another word list reclassifies them.
_IS_LIST_DEPENDENT = build_reason_mask(
    Reason.LISTED,
    Reason.RARE,
    Reason.ESTABLISHED,
    Reason.DERIVED,
    Reason.FOREIGN_SHAPE,
    Reason.TERM,
)
_HAS_DIGITS = build_reason_mask(Reason.DIGITS, Reason.DIGITS_HERE)
_IDENTITY_MAP = np.arange(len(Reason), dtype=np.uint8)


@dataclass(frozen=True)
class RulingEffect:
    """The number of marks that one ruling adds or removes, and of the texts that have them."""

    target: str | UseRuling  # a key of `Settings.rulings`, or an item of `Settings.use_rulings`
    ruling: Ruling
    mark_count: int
    text_count: int

    @property
    def sentence(self) -> str:
        """The ruling and its `outcome`, for analysts."""
        subject = f"“{self.target}”"
        if isinstance(self.target, UseRuling):
            subject = f"The use “{self.target.context}” in {self.target.text_id}"
        return f"{subject} was ruled {self.ruling}. {self.outcome}"

    @property
    def outcome(self) -> str:
        """The counts as a sentence."""
        if not self.mark_count:
            return "This changes no mark."
        verb = "removes" if self.ruling == "standard" else "adds"
        marks, texts = format_count(self.mark_count, "mark"), format_count(self.text_count, "text")
        return f"This {verb} {marks} in {texts}."


class RulingCounter:
    """Accumulates the effects of rulings over batches, in bounded memory.

    A ruling's effect is relative to the marks that remain after the broader rulings before it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._mark_counts, self._text_counts = Counter[object](), Counter[object]()

    def add_batch(self, batch: Batch) -> None:
        """Add the effects on `batch` to the totals."""
        settings = self._settings
        if not (settings.ruling_count and len(batch)):
            return
        tokens, reasons = batch.measure(tokenise), batch.measure(classify_tokens).reasons
        is_marked = IS_MARK[apply_settings(tokens, reasons, settings.without_rulings())]
        for target, indices, new_reasons in resolve_rulings(tokens, reasons, settings, batch.ids):
            changed = indices[is_marked[indices] != IS_MARK[new_reasons]]
            is_marked[indices] = IS_MARK[new_reasons]
            self._mark_counts[target] += len(changed)
            self._text_counts[target] += len(np.unique(tokens.get_rows(changed)))

    @property
    def effects(self) -> list[RulingEffect]:
        """The totals so far, for `Settings.rulings` and then `Settings.use_rulings`."""
        rulings: list[tuple[str | UseRuling, Ruling]] = list(self._settings.rulings)
        rulings += [(use, use.ruling) for use in self._settings.use_rulings]
        return [
            RulingEffect(target, ruling, self._mark_counts[target], self._text_counts[target])
            for target, ruling in rulings
        ]


def count_ruling_effects(batches: Iterable[Batch], settings: Settings) -> list[RulingEffect]:
    """Count the effect of every ruling in `settings` over all `batches`."""
    counter = RulingCounter(settings)
    for batch in batches:
        counter.add_batch(batch)
    return counter.effects


def build_context_key(text: str, start: int, end: int) -> str:
    """Build the ruling key of the token `text[start:end]` with its neighbors."""
    left = text[max(0, start - _CONTEXT_CHARACTERS) : start]
    right = text[end : end + _CONTEXT_CHARACTERS]
    before, after = (_CONTEXT_DELIMITER.sub(" ", side).split() for side in (left, right))
    words = [*before[-_CONTEXT_WORDS:], f"[{text[start:end]}]", *after[:_CONTEXT_WORDS]]
    return normalize_ruling_key(" ".join(words))


def has_context(key: str) -> bool:
    """Return whether a ruling key is a bracketed word in context, not a bare word."""
    return bool(_CONTEXT_KEY.fullmatch(key))


def find_covered_tokens(tokens: TokenArrays, key: str) -> np.ndarray:
    """Return the indices of the tokens that a ruling key matches."""
    is_target = transform_spellings(truncate_runs, tokens.folded) == _get_target_word(key)
    return _filter_by_context(tokens, key, np.flatnonzero(is_target[tokens.ids]))


def apply_settings(
    tokens: TokenArrays, reasons: np.ndarray, settings: Settings, text_ids: np.ndarray | None = None
) -> np.ndarray:
    """Return the tokens' `Reason` codes under `settings`. `text_ids` locates `use_rulings`."""
    if settings.word_list == "published" or settings.own_words is not None:
        reasons = _apply_word_list(tokens, reasons, settings)
    is_disabled = np.array(
        [bool(reason.category) and reason.category not in settings.categories for reason in Reason]
    )
    result = reasons
    if is_disabled.any():
        result = _replace_reasons(is_disabled, Reason.SWITCHED_OFF, _IDENTITY_MAP)[reasons]
    if settings.ruling_count:
        result = result.copy()
        for _, indices, new_reasons in resolve_rulings(tokens, reasons, settings, text_ids):
            result[indices] = new_reasons
    return result


def resolve_rulings(
    tokens: TokenArrays, reasons: np.ndarray, settings: Settings, text_ids: np.ndarray | None
) -> Iterator[tuple[str | UseRuling, np.ndarray, np.ndarray]]:
    """Yield (target, token indices, new reasons) per ruling, by increasing precedence."""
    entries: list[tuple[str | UseRuling, str, Ruling]] = [
        (key, key, ruling)
        for key, ruling in sorted(settings.rulings, key=lambda pair: has_context(pair[0]))
    ]
    entries += [(use, use.context, use.ruling) for use in settings.use_rulings]
    forms = transform_spellings(truncate_runs, tokens.folded)
    target_words = {_get_target_word(key) for _, key, _ in entries}
    is_target = np.fromiter(map(target_words.__contains__, forms), bool, len(forms))
    candidates = np.flatnonzero(is_target[tokens.ids] & (reasons != Reason.OTHER_LANGUAGE))
    codes, words = factorize_strings(forms[tokens.ids[candidates]])
    code_by_word = {word: code for code, word in enumerate(words)}
    for target, key, ruling in entries:
        occurrences = candidates[codes == code_by_word.get(_get_target_word(key), -1)]
        indices = _filter_by_context(tokens, key, occurrences)
        if isinstance(target, UseRuling) and not target.is_unique:
            indices = _select_nearest_token(tokens, indices, target, text_ids)
        if ruling == "standard":
            yield target, indices, np.full(len(indices), Reason.RULED_STANDARD, np.uint8)
        else:
            # A token that is already marked keeps its category.
            detected = reasons[indices]
            new_reasons = _replace_reasons(~IS_MARK[detected], Reason.RULED_NON_STANDARD, detected)
            yield target, indices, new_reasons


def _apply_word_list(tokens: TokenArrays, reasons: np.ndarray, settings: Settings) -> np.ndarray:
    """Remap `reasons` for the published or a custom word list, with one map per type status."""
    words = load_dictionary("broad") if settings.own_words is None else settings.own_words
    unlisted_map = _replace_reasons(_IS_LIST_DEPENDENT, Reason.UNKNOWN, _IDENTITY_MAP)
    listed_map = _replace_reasons(IS_MARK | _IS_LIST_DEPENDENT, Reason.LISTED, _IDENTITY_MAP)
    hyphenated_map = _replace_reasons(IS_MARK, Reason.HYPHENATED, _IDENTITY_MAP)
    # A type's status is unlisted (0), listed (1) or hyphenated (2).
    statuses = np.fromiter(map(words.__contains__, tokens.folded), np.uint8, len(tokens.folded))
    # Word lists may contain punctuation and emoticons; the detector's rules take precedence.
    statuses[tokens.lexical_classes > LexicalClass.NUMBER] = 0
    if settings.word_list == "published":
        # Guo and Qi skip alphanumeric mixtures and hyphenated words, and use no context.
        unlisted_map = _replace_reasons(_HAS_DIGITS, Reason.MEASURE, unlisted_map)
        unlisted_map = _replace_reasons(IS_REAL_WORD, Reason.LISTED, unlisted_map)
        unlisted_map[Reason.REGULARISED] = Reason.TYPO
        has_hyphen = np.array(["-" in form for form in tokens.folded], dtype=bool)
        statuses[has_hyphen & (tokens.lexical_classes == LexicalClass.WORD)] = 2
    return np.stack([unlisted_map, listed_map, hyphenated_map])[statuses[tokens.ids], reasons]


def _replace_reasons(mask: np.ndarray, replacement: Reason, reasons: np.ndarray) -> np.ndarray:
    return np.where(mask, np.uint8(replacement), reasons)


def _get_target_word(key: str) -> str:
    match = _CONTEXT_KEY.fullmatch(key)
    return match[2] if match else key


def _filter_by_context(tokens: TokenArrays, key: str, indices: np.ndarray) -> np.ndarray:
    """Keep the token `indices` whose neighbors match the context of `key`, if it has one."""
    if not (match := _CONTEXT_KEY.fullmatch(key)):
        return indices
    rows = tokens.get_rows(indices)
    for context, step in ((match[1], -1), (match[3], 1)):
        limits = tokens.bounds[rows] - 1 if step < 0 else tokens.bounds[rows + 1]
        expected = _strip_delimiters(context or "")[::step]
        is_match = _match_prefix(tokens, indices, limits, step, expected)
        indices, rows = indices[is_match], rows[is_match]
    return indices


def _match_prefix(
    tokens: TokenArrays, indices: np.ndarray, limits: np.ndarray, step: int, expected: str
) -> np.ndarray:
    """Test whether the characters from `indices + step` up to `limits` start with `expected`.

    For a `step` of -1 the characters are read backwards.
    """
    is_match = np.full(len(indices), not expected)
    active = np.flatnonzero(indices + step != limits) if expected else indices[:0]
    neighbor_ids = tokens.ids[indices[active] + step]
    for type_id in np.unique(neighbor_ids).tolist():
        actual = _strip_delimiters(tokens.folded[type_id])[::step]
        if expected.startswith(actual) or actual.startswith(expected):
            group = active[neighbor_ids == type_id]
            remainder = expected[len(actual) :]
            is_match[group] = _match_prefix(
                tokens, indices[group] + step, limits[group], step, remainder
            )
    return is_match


def _strip_delimiters(text: str) -> str:
    return _CONTEXT_DELIMITER.sub("", truncate_runs(text))


def _select_nearest_token(
    tokens: TokenArrays, indices: np.ndarray, use: UseRuling, text_ids: np.ndarray | None
) -> np.ndarray:
    """Select the token in `use.text_id` nearest to `use.offset`, which a removal may shift."""
    if text_ids is None:
        return indices[:0]
    indices = indices[text_ids[tokens.get_rows(indices)] == use.text_id]
    distances = np.abs(tokens.starts[indices].astype(np.int64) - use.offset)
    return indices[np.argsort(distances, kind="stable")[:1]]
