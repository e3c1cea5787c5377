"""Classify every type (distinct token) once, and flag the marks that context can remove."""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from nonstd.detection.arrays import factorize_strings, map_blocks
from nonstd.detection.categories import IS_MARK, Reason, build_reason_mask
from nonstd.detection.form_classifier import classify_forms
from nonstd.detection.lexicon import (
    TokenShape,
    load_chat_spellings,
    load_common_words,
    load_english_frequencies,
    load_known_names,
)
from nonstd.detection.rules import load_acronyms, load_non_acronyms
from nonstd.detection.tokenizer import LexicalClass, TokenArrays
from nonstd.reading.dictionary import load_dictionary

_BLOCK_FORMS = 40_000
# A capitalized typo below this frequency, and of this length, is marked in any context.
_MAX_CERTAIN_TYPO_ZIPF = 1.7
_MIN_CERTAIN_TYPO_LENGTH = 8

_REASON_BY_CLASS = {
    LexicalClass.WORD: Reason.LISTED,
    LexicalClass.NUMBER: Reason.NUMBER,
    LexicalClass.URL: Reason.ADDRESS,
    LexicalClass.EMAIL: Reason.ADDRESS,
    LexicalClass.HANDLE: Reason.HANDLE,
    LexicalClass.CODE: Reason.CODE,
    LexicalClass.OTHER_SCRIPT: Reason.OTHER_SCRIPT,
    LexicalClass.EMOTICON: Reason.EMOTICON,
    LexicalClass.PUNCTUATION: Reason.PUNCTUATION,
}
# Excludes pairs such as `--`, `==` and `**` (dashes, operators, markup) and rules such as `-----`.
_PUNCTUATION_RUN = re.compile(r"[!?¡¿！？,~].+|[^-_=.…`].{2,}")
_STOP = re.compile(r"""[.…!?:"“”(\[*>•]+|-{2,}|[–—]""")
_STOP_CLASSES = (LexicalClass.EMOTICON, LexicalClass.HANDLE, LexicalClass.URL)
# Capitalizing these forms is no evidence of a name.
_CASELESS_FORMS = frozenset(["a", "i", "i'm", "i've", "i'll", "i'd"])

# Marks that heuristics assign to unlisted forms.
IS_HEURISTIC_MARK = build_reason_mask(Reason.TYPO, Reason.JOINED, Reason.UNKNOWN, Reason.RESPELT)
_IS_UNLISTED_STANDARD = build_reason_mask(
    Reason.RARE, Reason.ESTABLISHED, Reason.DERIVED, Reason.FOREIGN_SHAPE
)
_IS_UNLIKELY_NAME = build_reason_mask(
    Reason.ABBREVIATION,
    Reason.APOSTROPHE,
    Reason.DIGITS,
    Reason.EMOTICON,
    Reason.INTERJECTION,
    Reason.LENGTHENED,
    Reason.RUN_TOGETHER,
)


class TypeAmbiguity(IntEnum):
    """The standard reading that a marked type has in some contexts."""

    NONE = 0
    NAME = 1  # inside a sentence, or next to another capitalized word
    ACRONYM = 2  # among lower-case words
    TERM = 3  # in code, or used as a name elsewhere in the text


class TypeLabels(NamedTuple):
    """The context-free classification. Arrays have shape (type_count,)."""

    reasons: np.ndarray  # `Reason` codes
    shapes: np.ndarray  # `TokenShape` values
    ambiguities: np.ndarray  # `TypeAmbiguity` values
    form_ids: np.ndarray  # equal for words with the same folded form; -1 for other types


def classify_types(tokens: TokenArrays) -> TypeLabels:
    """Classify the types of `tokens` by lexical class, folded form and capitalization."""
    classes = tokens.lexical_classes
    reasons = np.array([_REASON_BY_CLASS[member] for member in LexicalClass], np.uint8)[classes]
    shapes = np.zeros_like(reasons)
    shapes[classes == LexicalClass.NUMBER] = TokenShape.NUMBER
    shapes[classes == LexicalClass.CODE] = TokenShape.CODE
    shapes[np.isin(classes, _STOP_CLASSES)] = TokenShape.STOP
    for index in np.flatnonzero(classes == LexicalClass.PUNCTUATION).tolist():
        punctuation = tokens.types[index]
        reasons[index] = _classify_punctuation(punctuation)
        shapes[index] = TokenShape.STOP if _STOP.fullmatch(punctuation) else TokenShape.OTHER

    words = np.flatnonzero(classes == LexicalClass.WORD)
    form_ids = np.full(len(reasons), -1)
    form_ids[words], forms = factorize_strings(tokens.folded[words])
    blocks = [
        forms[start : start + _BLOCK_FORMS] for start in range(0, len(forms) or 1, _BLOCK_FORMS)
    ]
    results = map_blocks(classify_forms, blocks, "Judging words", use_threads=False)
    form_reasons, is_certain = map(np.concatenate, zip(*results, strict=True))
    reasons[words] = form_reasons[form_ids[words]]
    shapes[words] = _compute_word_shapes(tokens.types[words], tokens.folded[words])
    shapes[(shapes == TokenShape.CAPITALS) & (reasons == Reason.LISTED)] = TokenShape.SHOUTED

    ambiguities = np.zeros_like(reasons)
    ambiguities[IS_HEURISTIC_MARK[reasons]] = TypeAmbiguity.TERM
    is_cased = (shapes >= TokenShape.CAPITALISED) & (shapes <= TokenShape.MIXED)
    cased = np.flatnonzero(is_cased & (IS_MARK | _IS_UNLISTED_STANDARD)[reasons])
    # A word with a capital is classified as a name unless its mark is certain.
    certain, names = cased[is_certain[form_ids[cased]]], cased[~is_certain[form_ids[cased]]]
    is_acronym = shapes[names] == TokenShape.CAPITALS
    reasons[names] = np.where(is_acronym, Reason.ACRONYM, Reason.CAPITALISED)
    ambiguities[names] = TypeAmbiguity.NONE
    rows = np.column_stack([certain, reasons[certain], shapes[certain]]).tolist()
    for index, reason, shape in rows:
        reasons[index], ambiguities[index] = _classify_cased(tokens.folded[index], reason, shape)
    return TypeLabels(reasons, shapes, ambiguities, form_ids)


def _classify_punctuation(token: str) -> Reason:
    if token.startswith(("..", "…")):
        return Reason.ELLIPSIS
    return Reason.PUNCTUATION_RUN if _PUNCTUATION_RUN.fullmatch(token) else Reason.PUNCTUATION


def _compute_word_shapes(words: np.ndarray, forms: np.ndarray) -> np.ndarray:
    shapes = np.full(len(words), TokenShape.LOWER, dtype=np.uint8)
    cased = np.flatnonzero(words != forms)
    shapes[cased] = list(map(_get_case_shape, words[cased]))
    shapes[np.fromiter(map(len, forms), int, len(forms)) == 1] = TokenShape.LETTER
    is_caseless = np.fromiter(map(_CASELESS_FORMS.__contains__, forms), bool, len(forms))
    shapes[is_caseless] = TokenShape.LOWER
    return shapes


def _get_case_shape(word: str) -> TokenShape:
    if word.istitle():
        return TokenShape.CAPITALISED
    if word.isupper():
        return TokenShape.CAPITALS
    if word.islower():
        return TokenShape.LOWER
    return TokenShape.CAPITALISED if word[1:].islower() else TokenShape.MIXED


def _classify_cased(form: str, reason: int, shape: int) -> tuple[int, TypeAmbiguity]:
    """Classify a word with capitals, whose lower-case form has the certain mark `reason`."""
    is_listed = form in load_chat_spellings()
    is_also_name = form in load_known_names() or form in load_dictionary("rare-names")
    if shape == TokenShape.MIXED:
        is_chat = _IS_UNLIKELY_NAME[reason] or (is_listed and len(form) > 3)
        return reason if is_chat else Reason.CAPITALISED, TypeAmbiguity.NONE
    if not is_also_name and _is_certain_misspelling(form, reason):
        return reason, TypeAmbiguity.NONE
    if shape == TokenShape.CAPITALS:
        if _IS_UNLIKELY_NAME[reason]:
            is_certain = len(form) > (3 if is_listed else 4) or form in load_non_acronyms()
        else:
            is_certain = is_listed and len(form) > 3 and not is_also_name
        is_certain = is_certain and form not in load_acronyms()
        return reason, TypeAmbiguity.NONE if is_certain else TypeAmbiguity.ACRONYM
    is_chat = is_listed and reason != Reason.MISSPELLING and len(form) > 3
    is_certain = (is_chat or (_IS_UNLIKELY_NAME[reason] and len(form) > 2)) and not is_also_name
    is_certain = is_certain or _is_never_name(form, reason)
    return reason, TypeAmbiguity.NONE if is_certain else TypeAmbiguity.NAME


def _is_certain_misspelling(form: str, reason: int) -> bool:
    """Accept `Univercity` and `Marhc`: a short name is rarely a transposition of a word."""
    if reason == Reason.MISSPELLING:
        return len(form) >= _MIN_CERTAIN_TYPO_LENGTH - 1
    frequencies, common_words = load_english_frequencies(), load_common_words()
    if reason != Reason.TYPO or frequencies.get(form, 0) >= _MAX_CERTAIN_TYPO_ZIPF:
        return False
    if len(form) >= _MIN_CERTAIN_TYPO_LENGTH:
        # A word plus one letter is often a name: Magaziner, Penguina.
        return form[:-1] not in common_words and form[:-1] not in load_known_names()
    transpositions = (
        form[:index] + form[index + 1] + form[index] + form[index + 2 :]
        for index in range(1, len(form) - 1)
    )
    return form not in frequencies and any(
        common_words.get(word, 0) >= 4 for word in transpositions
    )


def _is_never_name(form: str, reason: int) -> bool:
    """Accept `Im`, and `Wensday`, whose standard form is capitalized too."""
    standard = load_chat_spellings()[form].standard_form if reason == Reason.MISSPELLING else None
    return reason == Reason.APOSTROPHE or bool(standard and standard.istitle())
