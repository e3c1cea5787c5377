"""Classify every token in its context. The result is independent of the settings.

Tokens start with their type's reason. Then ambiguous marks are removed where the context indicates
a name, term or acronym; the rules and the context model add marks; and code spans and other
languages are unmarked.

A *source* identifies what added a contextual mark: 0 for nothing, 1 to `rule_count` for a rule, and
`rule_count + 1 + word_id` for the context model's intended word.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nonstd.corpus.batch import Batch
from nonstd.detection.arrays import gather_segments, take_blockwise
from nonstd.detection.categories import IS_MARK, IS_REAL_WORD, Reason, build_reason_mask
from nonstd.detection.context_model import find_real_word_errors, get_confusable_word
from nonstd.detection.language import identify_languages
from nonstd.detection.lexicon import TokenShape, load_known_names
from nonstd.detection.matcher import RuleMatcher, TokenStream
from nonstd.detection.rules import load_acronyms, load_model_exceptions, load_rules
from nonstd.detection.tokenizer import TokenArrays, tokenise
from nonstd.detection.type_classifier import (
    IS_HEURISTIC_MARK,
    TypeAmbiguity,
    TypeLabels,
    classify_types,
)

_IS_CHAT = build_reason_mask(
    Reason.ABBREVIATION,
    Reason.APOSTROPHE,
    Reason.DIGITS,
    Reason.DROPPED_G,
    Reason.LENGTHENED,
    Reason.PHONETIC,
    Reason.RUN_TOGETHER,
    Reason.SLANG,
    Reason.INTERJECTION,
)
_IS_INFORMAL = _IS_CHAT | build_reason_mask(Reason.EMOTICON, Reason.HANDLE)
# A text is informal if it has at least one unambiguous informal token per this many tokens.
_TOKENS_PER_INFORMAL_TOKEN = 60
# A real-word rule can replace a heuristic mark, but no other mark.
_IS_REPLACEABLE = ~IS_MARK | IS_HEURISTIC_MARK
_CODE_SYMBOLS = frozenset(["=", "==", "|", "{", "}", "\\", "++"])
_CODE_PREFIXES = _CODE_SYMBOLS | {"$", "%", "sudo", "install", "apt-get", "import", "def"}
_MAX_SPAN_BY_FENCE = {"```": np.inf, "`": 20}  # in tokens
_MIN_TERM_OCCURRENCES = 3


@dataclass(frozen=True)
class TokenLabels:
    """The result of `classify_tokens`. Indexing with an array of rows selects texts."""

    reasons: np.ndarray  # (token_count,) `Reason` codes
    sources: np.ndarray  # (token_count,) for `get_contextual_form`
    bounds: np.ndarray  # (text_count + 1,) as in `TokenArrays`
    languages: np.ndarray  # (text_count,) language names; None for English

    def __getitem__(self, rows: np.ndarray) -> TokenLabels:
        indices, bounds = gather_segments(self.bounds, rows)
        return TokenLabels(
            self.reasons[indices], self.sources[indices], bounds, self.languages[rows]
        )


def classify_tokens(batch: Batch) -> TokenLabels:
    """Classify every token and identify every text's language. For `Batch.measure`."""
    tokens = batch.measure(tokenise)
    types = classify_types(tokens)
    reasons, sources = classify_in_context(tokens, types)
    languages, foreign_indices = identify_languages(tokens, types)
    reasons[foreign_indices] = Reason.FOREIGN_WORD
    for row in np.flatnonzero(languages):
        reasons[tokens.bounds[row] : tokens.bounds[row + 1]] = Reason.OTHER_LANGUAGE
    return TokenLabels(reasons, sources, tokens.bounds, languages)


def classify_in_context(
    tokens: TokenArrays, types: TypeLabels, use_model: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `Reason` codes and the sources of all tokens, treating every text as English."""
    resolver = _AmbiguityResolver(tokens, types)
    resolver.unmark_names()
    resolver.unmark_terms()
    resolver.unmark_acronyms()
    stream, sources = TokenStream(tokens, types), np.zeros(len(tokens.ids), dtype=np.uint16)
    matcher = RuleMatcher(stream, resolver.is_informal)
    _apply_rules(matcher, resolver.reasons, sources)
    if use_model:
        _apply_model(stream, matcher, resolver.reasons, sources)
    resolver.unmark_code_spans()
    return resolver.reasons, sources


@lru_cache(maxsize=10_000)
def get_contextual_form(source: int, form: str) -> str | None:
    """Return the standard form of a folded `form` that the nonzero `source` marked."""
    rules = load_rules()
    if source <= len(rules):
        return rules[source - 1].get_standard_form(form)
    return get_confusable_word(source - len(rules) - 1)


def _apply_rules(matcher: RuleMatcher, reasons: np.ndarray, sources: np.ndarray) -> None:
    """Update `reasons` and `sources` in place with the matches of every context rule."""
    for source, rule in enumerate(load_rules(), start=1):
        is_chat_rule = not IS_REAL_WORD[rule.reason]
        indices = matcher.find_matches(rule, include_names=is_chat_rule)
        if is_chat_rule:
            occurrences = matcher.find_occurrences(rule)
            reasons[occurrences[reasons[occurrences] != Reason.NUMBER]] = Reason.ORDINARY_HERE
        elif not len(indices):
            continue
        else:
            indices = indices[_IS_REPLACEABLE[reasons[indices]]]
        reasons[indices], sources[indices] = rule.reason, source


def _apply_model(
    stream: TokenStream, matcher: RuleMatcher, reasons: np.ndarray, sources: np.ndarray
) -> None:
    """Update `reasons` and `sources` in place with the context model's marks on unmarked tokens."""
    positions, intended_ids, is_agreement = find_real_word_errors(stream)
    indices = stream.get_token_indices(positions)
    mask = ~IS_MARK[reasons[indices]]
    mask &= matcher.is_allowed(load_model_exceptions("spelling"), positions)
    agreement_exceptions = load_model_exceptions("agreement")
    mask[is_agreement] &= matcher.is_allowed(agreement_exceptions, positions[is_agreement])
    reasons[indices[mask]] = np.where(is_agreement, Reason.AGREEMENT, Reason.LIKELIER_WORD)[mask]
    sources[indices[mask]] = len(load_rules()) + 1 + intended_ids[mask]


class _AmbiguityResolver:
    """Removes marks by context. It works on index arrays, so only ambiguous tokens cost time."""

    def __init__(self, tokens: TokenArrays, types: TypeLabels) -> None:
        self._tokens, self._types = tokens, types
        self.reasons = take_blockwise(types.reasons, tokens.ids)
        # The extra last entry, type id -1, represents a text boundary.
        self._forms = np.append(tokens.folded, "")
        self._shapes = np.append(types.shapes, TokenShape.STOP)

        is_ambiguous = types.ambiguities != TypeAmbiguity.NONE
        is_informal = _IS_INFORMAL[types.reasons] & ~is_ambiguous
        may_be_name = (types.shapes == TokenShape.CAPITALISED) & np.isin(
            types.form_ids, types.form_ids[is_ambiguous]
        )
        is_fence = np.fromiter(
            map(_MAX_SPAN_BY_FENCE.__contains__, tokens.types), bool, len(tokens.types)
        )
        # One pass over all tokens selects the few that `_find_tokens` can be asked for.
        is_relevant = is_informal | is_ambiguous | may_be_name | is_fence
        self._relevant_indices = np.flatnonzero(take_blockwise(is_relevant, tokens.ids))
        self._relevant_ids = tokens.ids[self._relevant_indices]

        informal_counts = np.diff(np.searchsorted(self._find_tokens(is_informal), tokens.bounds))
        self.is_informal = informal_counts * _TOKENS_PER_INFORMAL_TOKEN >= np.diff(tokens.bounds)
        capitalized = self._find_tokens(may_be_name)
        is_mid_sentence = self._get_neighbor_shapes(capitalized, -1) != TokenShape.STOP
        self._name_keys = self._compute_keys(capitalized[is_mid_sentence])

    def unmark_names(self) -> None:
        """Unmark capitalized words that are mid-sentence, in a longer name or a name elsewhere."""
        indices = self._find_tokens(self._types.ambiguities == TypeAmbiguity.NAME)
        left, right = self._get_neighbors(indices, -1), self._get_neighbors(indices, 1)
        is_mid_sentence = self._shapes[left] != TokenShape.STOP
        is_capitalized = self._shapes == TokenShape.CAPITALISED
        # In an informal text the chat reading wins, except within a longer name: Lil Wayne.
        is_name = is_capitalized & (np.append(self._types.reasons, np.uint8(0)) != Reason.LISTED)
        is_chat = self._is_chat(indices) & ~is_name[right] & ~(is_name[left] & is_mid_sentence)
        is_chat &= ~self._has_form_in(self._tokens.ids[indices], load_known_names())
        is_name_elsewhere = np.isin(self._compute_keys(indices), self._name_keys)
        self.reasons[indices[is_name_elsewhere & ~is_chat]] = Reason.NAMED_NEARBY
        is_name_here = is_mid_sentence | is_capitalized[right]
        self.reasons[indices[is_name_here & ~is_chat]] = Reason.CAPITALISED

    def unmark_terms(self) -> None:
        """Unmark unknown words that recur in a formal text, are used as names, or are in code."""
        indices = self._find_tokens(self._types.ambiguities == TypeAmbiguity.TERM)
        left, right = self._get_neighbors(indices, -1), self._get_neighbors(indices, 1)
        is_non_typo = self.reasons[indices] != Reason.TYPO
        keys = self._compute_keys(indices)
        _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        is_formal = ~self.is_informal[self._tokens.get_rows(indices)]
        is_term = (counts[inverse] >= _MIN_TERM_OCCURRENCES) & is_formal & is_non_typo
        self.reasons[indices[is_term]] = Reason.TERM
        # A text that starts with `nick:` or `nick,` addresses a user.
        next_forms = self._forms[right]
        is_addressee = (left < 0) & ((next_forms == ":") | ((next_forms == ",") & is_non_typo))
        self.reasons[indices[np.isin(keys, self._name_keys) | is_addressee]] = Reason.NAMED_NEARBY
        is_code = self._has_form_in(left, _CODE_PREFIXES) | self._has_form_in(right, _CODE_SYMBOLS)
        adjoins_code = (self._shapes[np.stack([left, right])] == TokenShape.CODE).any(axis=0)
        self.reasons[indices[is_code | (adjoins_code & is_non_typo)]] = Reason.CODE

    def unmark_acronyms(self) -> None:
        """Unmark words in capitals that have fewer than two points of evidence for chat.

        A shouted word within two tokens is one point. An informal text is two points, or one if
        the form is a known acronym.
        """
        indices = self._find_tokens(self._types.ambiguities == TypeAmbiguity.ACRONYM)
        shapes = [self._get_neighbor_shapes(indices, offset) for offset in (-2, -1, 1, 2)]
        shouted_counts = (np.stack(shapes) == TokenShape.SHOUTED).sum(axis=0)
        is_acronym = self._has_form_in(self._tokens.ids[indices], load_acronyms())
        evidence = shouted_counts + self._is_chat(indices) * np.where(is_acronym, 1, 2)
        self.reasons[indices[evidence < 2]] = Reason.ACRONYM

    def unmark_code_spans(self) -> None:
        """Unmark the tokens in Markdown code spans and fenced blocks."""
        for fence, max_span in _MAX_SPAN_BY_FENCE.items():
            indices = self._find_tokens(self._tokens.types == fence)
            rows = self._tokens.get_rows(indices)
            opening_index, opening_row = 0, -1
            for index, row in zip(indices.tolist(), rows.tolist(), strict=True):
                if row == opening_row and index - opening_index <= max_span:
                    span = self.reasons[opening_index:index]
                    span[IS_MARK[span]] = Reason.CODE
                    opening_row = -1
                else:
                    opening_index, opening_row = index, row

    def _is_chat(self, indices: np.ndarray) -> np.ndarray:
        return self.is_informal[self._tokens.get_rows(indices)] & _IS_CHAT[self.reasons[indices]]

    def _find_tokens(self, type_mask: np.ndarray) -> np.ndarray:
        return self._relevant_indices[type_mask[self._relevant_ids]]

    def _compute_keys(self, indices: np.ndarray) -> np.ndarray:
        """Compute integers that identify a (text, folded form) pair."""
        form_ids = self._types.form_ids[self._tokens.ids[indices]]
        return self._tokens.get_rows(indices) * len(self._forms) + form_ids

    def _get_neighbors(self, indices: np.ndarray, offset: int) -> np.ndarray:
        """Return the type ids at `indices + offset`, or -1 outside the token's text."""
        rows, bounds = self._tokens.get_rows(indices), self._tokens.bounds
        shifted = indices + offset
        is_inside = shifted >= bounds[rows] if offset < 0 else shifted < bounds[rows + 1]
        return np.where(is_inside, self._tokens.ids[indices + offset * is_inside], -1)

    def _get_neighbor_shapes(self, indices: np.ndarray, offset: int) -> np.ndarray:
        return self._shapes[self._get_neighbors(indices, offset)]

    def _has_form_in(self, type_ids: np.ndarray, forms: frozenset[str]) -> np.ndarray:
        return np.fromiter(map(forms.__contains__, self._forms[type_ids]), bool, len(type_ids))
