"""Encode a batch as one token stream, and match context rules against it with array operations.

A *position* indexes the stream, which has a boundary code around every text; a *token index*
indexes `TokenArrays`. Tokens that no pattern can distinguish share one of a few thousand codes, so
a selector compiles to a Boolean table over the codes and matching is a table lookup.
"""

from collections import defaultdict
from functools import cache
from itertools import repeat

import numpy as np

from nonstd.detection.arrays import CACHE_BLOCK_SIZE, take_blockwise
from nonstd.detection.lexicon import (
    CLASS_BITS,
    WORDNET_MASK,
    TokenShape,
    load_chat_spellings,
    load_word_classes,
)
from nonstd.detection.rules import (
    ContextPattern,
    ContextRule,
    PatternElement,
    expand_entry,
    is_class_reference,
    load_rule_vocabulary,
)
from nonstd.detection.tokenizer import LexicalClass, TokenArrays
from nonstd.detection.type_classifier import TypeLabels

BOUNDARY_CODE = 0

_SHAPE_BITS = np.array([CLASS_BITS[shape.name.lower()] | CLASS_BITS["any"] for shape in TokenShape])
_OPENING_PUNCTUATION = '"“([*>•'  # stops that often do not end the sentence
# Up to this many candidates, testing them all is faster than searching for a rarer anchor.
_MAX_UNANCHORED_CANDIDATES = 2_000
_POSITION_BITS = 40


class TokenStream:
    """The concatenated tokens of a batch, with `BOUNDARY_CODE` before and after every text.

    Tokens share a code if they have the same word classes and the same in-vocabulary word.

    Attributes
    ----------
    codes : ndarray of shape (token_count + text_count + 1,)
    words : ndarray of shape (code_count,)
        The folded form, or "" if it is out of vocabulary.
    classes : ndarray of shape (code_count,)
        `CLASS_BITS` flags.
    """

    def __init__(self, tokens: TokenArrays, types: TypeLabels) -> None:
        self._boundaries = tokens.bounds + np.arange(len(tokens.bounds))
        keys = _compute_type_keys(tokens, types)
        capitalized = np.flatnonzero(types.shapes == TokenShape.CAPITALISED)
        name_keys = keys[capitalized] & ~WORDNET_MASK | CLASS_BITS["name"]
        code_keys, codes = np.unique(np.append(keys, name_keys), return_inverse=True)
        code_keys = np.append(_SHAPE_BITS[TokenShape.STOP] | CLASS_BITS["end"], code_keys)
        self.words: np.ndarray = _build_vocabulary()[code_keys >> len(CLASS_BITS)]
        self.classes = code_keys & (1 << len(CLASS_BITS)) - 1
        codes = (codes + 1).astype(np.min_scalar_type(len(code_keys)))
        self.codes = np.insert(take_blockwise(codes, tokens.ids), tokens.bounds, BOUNDARY_CODE)

        # A capitalized token that does not follow a stop is recoded as a name.
        name_codes = np.zeros(len(code_keys), dtype=codes.dtype)
        name_codes[codes[capitalized]] = codes[len(keys) :]
        positions = np.flatnonzero(take_blockwise(self.has_class("capitalised"), self.codes))
        positions = positions[~self.has_class("stop")[self.codes[positions - 1]]]
        self.codes[positions] = name_codes[self.codes[positions]]

    def has_class(self, name: str) -> np.ndarray:
        """Return the mask of a built-in word class, shape (code_count,)."""
        return self.classes & CLASS_BITS[name] != 0

    def get_rows(self, positions: np.ndarray) -> np.ndarray:
        """Return the index of the text that contains every position."""
        return np.searchsorted(self._boundaries, positions) - 1

    def get_token_indices(self, positions: np.ndarray) -> np.ndarray:
        """Convert stream positions to token indices."""
        return positions - self.get_rows(positions) - 1


class RuleMatcher:
    """Finds the tokens that context rules match. `is_informal` has shape (text_count,)."""

    def __init__(self, stream: TokenStream, is_informal: np.ndarray) -> None:
        self._stream, self._is_informal = stream, is_informal
        # Merge the stream's codes that differ only in a word that no rule mentions.
        vocabulary = load_rule_vocabulary()
        words = [word if word in vocabulary else "" for word in stream.words.tolist()]
        code_by_key: dict[tuple[str, int], int] = {}
        keys = zip(words, stream.classes.tolist(), strict=True)
        codes = [code_by_key.setdefault(key, len(code_by_key)) for key in keys]
        self._codes = take_blockwise(np.array(codes, dtype=np.uint16), stream.codes)
        self._classes = np.array([classes for _, classes in code_by_key])
        self._codes_by_word: defaultdict[str, list[int]] = defaultdict(list)
        for (word, _), code in code_by_key.items():
            self._codes_by_word[word].append(code)
        self._present_words = frozenset(self._codes_by_word)
        self._present_classes = int(np.bitwise_or.reduce(self._classes))
        self._tables: dict[str, np.ndarray] = {}

        # An inverted index from code to positions. Sorting packed pairs is faster than argsort.
        packed = np.arange(len(self._codes))
        for start in range(0, len(packed), CACHE_BLOCK_SIZE):
            block = slice(start, start + CACHE_BLOCK_SIZE)
            packed[block] |= self._codes[block].astype(np.int64) << _POSITION_BITS
        packed.sort()
        self._bounds = np.searchsorted(packed, np.arange(len(code_by_key) + 1) << _POSITION_BITS)
        self._postings = np.bitwise_and(packed, (1 << _POSITION_BITS) - 1, out=packed)
        self._counts = np.diff(self._bounds)

    def find_occurrences(self, rule: ContextRule) -> np.ndarray:
        """Return the token indices of the rule's words, in any context."""
        if self._present_words.isdisjoint(rule.words):
            return self._postings[:0]
        table = self._compile_selector("|".join(rule.words))
        return self._stream.get_token_indices(self._find_positions(table))

    def find_matches(self, rule: ContextRule, include_names: bool) -> np.ndarray:
        """Return the sorted token indices where a pattern matches and no exception does."""
        selector = "|".join(rule.words)
        if "$" not in selector and self._present_words.isdisjoint(rule.words):
            return self._postings[:0]
        selector += "" if include_names else "!$name"
        matches = [
            positions
            for pattern in rule.patterns
            if not pattern.is_exception and self._can_match(pattern)
            if len(positions := self._search_pattern(pattern, selector))
        ]
        if not matches:
            return self._postings[:0]
        positions = np.sort(np.concatenate(matches))
        positions = positions[np.diff(positions, prepend=-1) > 0]
        return self._stream.get_token_indices(positions[self.is_allowed(rule, positions)])

    def is_allowed(self, rule: ContextRule, positions: np.ndarray) -> np.ndarray:
        """Return a mask of the sorted `positions` where none of the rule's exceptions matches."""
        mask = np.ones(len(positions), dtype=bool)
        for pattern in rule.patterns if len(positions) else ():
            if pattern.is_exception and self._can_match(pattern):
                is_target = self._test_positions(self._compile_selector(pattern.target), positions)
                matches = self._filter_by_context(pattern, positions[mask & is_target])
                mask[np.searchsorted(positions, matches)] = False
        return mask

    def _can_match(self, pattern: ContextPattern) -> bool:
        """Test whether the batch has a token for every required element, which is a fast reject."""
        return all(
            bits & self._present_classes or not words.isdisjoint(self._present_words)
            for bits, words in _parse_required_elements(pattern)
        )

    def _search_pattern(self, pattern: ContextPattern, selector: str) -> np.ndarray:
        """Find matching positions, anchored on the least frequent required element."""
        target = self._compile_selector(selector) & self._compile_selector(pattern.target)
        anchor, offsets = target, range(1)
        min_count = self._counts @ target
        for elements, step in ((pattern.before, -1), (pattern.after, 1)):
            if min_count <= _MAX_UNANCHORED_CANDIDATES:
                break
            optional_count = 0
            for distance, element in enumerate(elements, start=1):
                table = self._compile_selector(element.selector)
                if table[BOUNDARY_CODE]:
                    break  # the tokens beyond this element need not exist
                count = (optional_count + 1) * (self._counts @ table)
                if not element.is_optional and count < min_count:
                    anchor, min_count = table, count
                    offsets = range(step * (distance - optional_count), step * (distance + 1), step)
                optional_count += element.is_optional
        positions = self._find_positions(anchor)
        if anchor is not target:
            candidates = (positions - offset for offset in offsets)
            positions = np.concatenate(
                [shifted[self._test_positions(target, shifted)] for shifted in candidates]
            )
        return self._filter_by_context(pattern, positions)

    def _filter_by_context(self, pattern: ContextPattern, positions: np.ndarray) -> np.ndarray:
        """Keep the target `positions` whose neighbors and register match `pattern`."""
        sides = [(pattern.before, -1), (pattern.after, 1)]
        if pattern.before and pattern.before[0].is_optional:
            sides.reverse()  # an optional element eliminates no candidate
        for elements, step in sides:
            positions = self._filter_by_side(elements, step, positions)
        if pattern.is_informal is not None:
            is_informal = self._is_informal[self._stream.get_rows(positions)]
            positions = positions[is_informal == pattern.is_informal]
        return positions

    def _filter_by_side(
        self, elements: tuple[PatternElement, ...], step: int, positions: np.ndarray
    ) -> np.ndarray:
        """Keep the `positions` from which `elements` match, greedily, in the direction `step`."""
        cursors = positions + step
        for selector, is_optional in elements:
            if not len(positions):
                break
            codes = self._codes.take(cursors)
            is_match = self._compile_selector(selector).take(codes)
            # A cursor stops at a boundary, so a text's marks are independent of adjacent texts.
            if is_optional:
                cursors += step * (is_match & (codes != BOUNDARY_CODE))
            else:
                matches = np.flatnonzero(is_match)
                positions = positions[matches]
                cursors = cursors[matches] + step * (codes[matches] != BOUNDARY_CODE)
        return positions

    def _test_positions(self, table: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return table.take(self._codes.take(positions, mode="clip"))

    def _find_positions(self, table: np.ndarray) -> np.ndarray:
        codes = np.flatnonzero(table)
        spans = zip(self._bounds[codes].tolist(), self._bounds[codes + 1].tolist(), strict=True)
        postings = (self._postings[start:end] for start, end in spans)
        return np.concatenate([self._postings[:0], *postings])

    def _compile_selector(self, selector: str) -> np.ndarray:
        """Compile a selector to a cached Boolean table, shape (code_count,)."""
        if selector not in self._tables:
            included, _, excluded = selector.partition("!")
            table = self._compile_union(included or "$any")
            self._tables[selector] = table & ~self._compile_union(excluded) if excluded else table
        return self._tables[selector]

    def _compile_union(self, alternatives: str) -> np.ndarray:
        bits, words = _parse_union(alternatives)
        table = self._classes & bits != 0
        present_words = words & self._present_words
        table[[code for word in present_words for code in self._codes_by_word[word]]] = True
        return table


def _compute_type_keys(tokens: TokenArrays, types: TypeLabels) -> np.ndarray:
    """Pack every type's vocabulary index (high bits) and class flags (low bits) into an int64."""
    shapes, capital_bit = types.shapes, CLASS_BITS["capital"]
    indices = map(_build_vocabulary_index().get, tokens.folded, repeat(0))
    word_ids = np.fromiter(indices, np.int64, len(tokens.folded))
    keys = word_ids << len(CLASS_BITS) | _build_class_table()[word_ids] | _SHAPE_BITS[shapes]
    keys[np.isin(shapes, (TokenShape.CAPITALS, TokenShape.MIXED))] &= ~WORDNET_MASK
    known = np.flatnonzero(word_ids)
    keys[known] |= capital_bit * np.array([word[0].isupper() for word in tokens.types[known]], int)
    keys[np.isin(shapes, (TokenShape.CAPITALISED, TokenShape.CAPITALS))] |= capital_bit
    is_punctuation = tokens.lexical_classes >= LexicalClass.EMOTICON
    stops = np.flatnonzero((shapes == TokenShape.STOP) & is_punctuation)
    is_final = [stop[0] not in _OPENING_PUNCTUATION for stop in tokens.types[stops]]
    keys[stops[is_final]] |= CLASS_BITS["end"]
    return keys


@cache
def _build_vocabulary() -> np.ndarray:
    """List "" (out of vocabulary), the words with classes, then other rule and chat words."""
    classes = load_word_classes()
    other_words = (load_rule_vocabulary() | load_chat_spellings().keys()) - classes.keys()
    return np.array(["", *classes, *sorted(other_words)], dtype=object)


@cache
def _build_vocabulary_index() -> dict[str, int]:
    words = _build_vocabulary().tolist()
    return dict(zip(words, range(len(words)), strict=True))


@cache
def _build_class_table() -> np.ndarray:
    """Build the class flags of the vocabulary, shape (vocabulary_size,)."""
    classes = np.zeros(len(_build_vocabulary()), dtype=np.int64)
    classes[1 : len(load_word_classes()) + 1] = list(load_word_classes().values())
    return classes


@cache
def _parse_required_elements(pattern: ContextPattern) -> list[tuple[int, frozenset[str]]]:
    elements = (*pattern.before, *pattern.after)
    selectors = [pattern.target, *(item.selector for item in elements if not item.is_optional)]
    return [_parse_union(selector.partition("!")[0] or "$any") for selector in selectors]


@cache
def _parse_union(alternatives: str) -> tuple[int, frozenset[str]]:
    """Parse "a|$b|..." into the flags of its built-in classes and the set of its words."""
    entries = {entry for name in alternatives.split("|") for entry in expand_entry(name)}
    built_in = set(filter(is_class_reference, entries))
    return sum(CLASS_BITS[entry[1:]] for entry in built_in), frozenset(entries - built_in)
