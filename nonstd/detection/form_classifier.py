"""Classify folded forms in isolation, without case or context.

A form is classified by the word lists, then by its characters. The remaining, unlisted forms are
classified by frequency: either a rare word or name, or a typo of a common word.
"""

import re
from functools import cache

import numpy as np

from nonstd.detection import respelling
from nonstd.detection.categories import Category, Reason
from nonstd.detection.lexicon import (
    CLASS_BITS,
    add_s_suffix,
    load_chat_spellings,
    load_common_words,
    load_english_frequencies,
    load_known_names,
    load_modern_words,
    load_regularized_verbs,
    load_word_classes,
    read_words,
)
from nonstd.detection.spelling import (
    MAX_WORD_LENGTH,
    MIN_PHONETIC_KEY_LENGTH,
    build_phonetic_index,
    compute_phonetic_key,
    score_typos,
)
from nonstd.detection.tokenizer import transform_spellings
from nonstd.reading.dictionary import load_dictionary

_REASON_BY_CATEGORY = {
    Category.ABBREVIATION: Reason.ABBREVIATION,
    Category.PHONETIC: Reason.PHONETIC,
    Category.DIGITS: Reason.DIGITS,
    Category.APOSTROPHE: Reason.APOSTROPHE,
    Category.MISSPELLING: Reason.MISSPELLING,
    Category.RUN_TOGETHER: Reason.RUN_TOGETHER,
    Category.SLANG: Reason.SLANG,
    Category.INTERJECTION: Reason.INTERJECTION,
    Category.EMOTICON: Reason.EMOTICON,
}
_ROMAN_NUMERAL = re.compile("x{0,3}(?:ix|iv|v?i{0,3})")
_LAUGHTER = re.compile(
    r"""(?:[bm][uw]+|b|g|ny|w)? (?=(?:a*h+){2}) [ah]{4,} | e? (?:h+e+){2,} h* | (?:h+[io]+){2,} h*
      | (?:l+o+){2,} l* z* | (?:ja){2,} | (?:ke){2,} | (?:hu){2,} | (?:la){3,}""",
    re.VERBOSE,
)
_TRIPLED_LETTER = re.compile(r"([a-z])\1\1")
_NEGATION = re.compile(
    "(?:ai|are|ca|could|dare|did|do|does|had|has|have|is|may|might|must|need|ought|sha|should|was"
    "|were|wo|would)?n't"
)
_MISSPELLED_CONTRACTION = re.compile(
    r".*(?:n't|'nt)|[a-z]{2,6}'t|(?:i|you|he|she|we|they)'(?:l|r|v|am)"
)
_PREFIXED = re.compile(
    "(?:anti|auto|bio|co|counter|cyber|de|eco|ex|geo|hyper|inter|macro|mega|micro|mid|mini|mis"
    "|multi|neo|non|out|over|post|pre|pseudo|re|semi|sub|super|tele|ultra|un|under)(.{4,})"
)
# Only suffixes that leave the stem unchanged: `happyness` and `hopefull` are misspellings.
_SUFFIXED = re.compile(r"(.{3,}[^y])(?:ness|less|like|wise|esque|ish|ism|ist|ship|hood|dom)s?")
_PLURALIZED_ADJECTIVE = re.compile(r"(.{4,}(?:al|ate|ive|ible|able))s")
_BRITISH_ISE = re.compile(r"(?<=.{4})is(?=(?:e[ds]?|ing|ations?)$)")
# Simple syllables with a final a, i, o or u: rare in English words, common in names.
_OPEN_SYLLABLES = re.compile(r"(?=.{5})(?:[^aeiou]{0,2}[aeiou]{1,2}[nr]?){2,6}(?<=[aiou])(?<!iu)")
_INFLECTED = re.compile(r"(.{3,}?)(?:s|es|ed|d|ing|er|ers)")

# An unlisted form of _ESTABLISHED_ZIPF is standard, unless its typo score exceeds its frequency by
# _TYPO_MARGIN, in which case typos alone explain that frequency.
_ESTABLISHED_ZIPF = 2.2
_ATTESTED_ZIPF = 1.7  # sufficient if no word is one edit away
_WELL_KNOWN_ZIPF = 3.3
_TYPO_MARGIN = 1.2
# Added to the margin for an entry of the large dictionaries. It is lower for an infrequent entry,
# which may be an obsolete spelling that is now only written by mistake.
_FREQUENT_ENTRY_MARGIN = 0.9
_ENTRY_MARGIN = 0.3
# The typo score from which a mark on eight letters is certain. Shorter forms need more.
_CERTAIN_TYPO_SCORE = 3.4
# Reasons that a multi-edit match with a common word overrides.
_PROVISIONAL_REASONS = frozenset(
    [Reason.UNKNOWN, Reason.ESTABLISHED, Reason.RARE, Reason.DERIVED, Reason.FOREIGN_SHAPE]
)
_VERB_MASK = sum(CLASS_BITS[name] for name in ("verb", "verb_s", "past", "participle", "ing"))


def classify_forms(forms: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return `Reason` codes, and whether a mark is certain enough to survive capitalization."""
    reasons = [
        _classify_by_characters(form) if reason is None else reason
        for form, reason in zip(forms, map(_build_reason_table().get, forms), strict=True)
    ]
    is_certain = np.ones(len(forms), dtype=bool)
    unlisted = [index for index, reason in enumerate(reasons) if reason is None]
    results = _classify_unlisted([forms[index] for index in unlisted])
    for index, result in zip(unlisted, results, strict=True):
        reasons[index], is_certain[index] = result
    return np.array(reasons, dtype=np.uint8), is_certain


@cache
def _build_reason_table() -> dict[str, Reason]:
    """Map every listed form to its reason. Later lists override earlier ones."""
    chat_entries = load_chat_spellings().items()
    return {
        **dict.fromkeys(read_words("names"), Reason.NAME),
        **dict.fromkeys(load_dictionary("words"), Reason.LISTED),
        **dict.fromkeys(load_modern_words(), Reason.MODERN),
        **dict.fromkeys("bcdefghjklmnopqrstuvwxyz", Reason.LETTER),
        **dict.fromkeys(load_regularized_verbs(), Reason.REGULARISED),
        **{form: _REASON_BY_CATEGORY[entry.category] for form, entry in chat_entries},
    }


def _classify_by_characters(form: str) -> Reason | None:
    if not form.isalpha():
        return _classify_non_alphabetic(form)
    if not form.isascii():
        return Reason.ACCENTED
    if form[0] in "ivx" and _ROMAN_NUMERAL.fullmatch(form):
        return Reason.LETTER
    if len(form) <= 4 * MAX_WORD_LENGTH and _LAUGHTER.fullmatch(form):
        return Reason.INTERJECTION
    if _TRIPLED_LETTER.search(form):
        return Reason.MODERN if form in load_dictionary("abbreviations") else Reason.LENGTHENED
    return Reason.UNKNOWN if len(form) > MAX_WORD_LENGTH else None


def _classify_non_alphabetic(form: str) -> Reason:
    if "-" in form:
        return _classify_hyphenated(form)
    if "'" in form:
        is_misspelled = _MISSPELLED_CONTRACTION.fullmatch(form) and not _NEGATION.fullmatch(form)
        return Reason.TYPO if is_misspelled else Reason.CONTRACTION
    if "." in form:
        return Reason.LETTER
    if "*" in form:
        return Reason.CENSORED if len(form) > 3 else Reason.CODE
    if not form.isascii():
        return Reason.ACCENTED
    is_respelled = len(form) <= MAX_WORD_LENGTH and respelling.replace_digits(form)
    return Reason.DIGITS if is_respelled else Reason.MEASURE


def _classify_hyphenated(form: str) -> Reason:
    """Classify by the parts: `sooo-good` and `well-recieved` are marked, `www-data` is not."""
    parts = form.split("-")
    if not _load_long_misspellings().isdisjoint(parts):
        return Reason.MISSPELLING
    for part in parts if _TRIPLED_LETTER.search(form) else ():
        has_run = _TRIPLED_LETTER.search(part) and len(set(part)) > 1
        if has_run and len(part) <= MAX_WORD_LENGTH and respelling.undo_lengthening(part):
            return Reason.LENGTHENED
    return Reason.HYPHENATED


@cache
def _load_long_misspellings() -> frozenset[str]:
    return frozenset(
        form
        for form, entry in load_chat_spellings().items()
        if entry.category == Category.MISSPELLING and len(form) > 4
    )


def _classify_unlisted(forms: list[str]) -> list[tuple[Reason, bool]]:
    results = list(map(_classify_by_frequency, forms, score_typos(forms).tolist(), strict=True))
    indices = [
        index
        for index, form in enumerate(forms)
        if len(form) > 6 and results[index][0] in _PROVISIONAL_REASONS
    ]
    keys = transform_spellings(compute_phonetic_key, (forms[index] for index in indices))
    for index, key in zip(indices, keys, strict=True):
        if _is_multi_edit_typo(forms[index], key, results[index][0] is Reason.RARE):
            results[index] = (Reason.TYPO, False)
    return results


def _classify_by_frequency(form: str, typo_score: float) -> tuple[Reason, bool]:
    """Return the reason and the certainty flag of an unlisted form, by a decision list."""
    frequencies = load_english_frequencies()
    zipf = frequencies.get(form, 0.0)
    # Positive if the form is no more frequent than typos of its most probable source would be.
    typo_evidence = typo_score - max(zipf, 1.0) - _TYPO_MARGIN
    is_name = form in load_known_names()
    if is_name and (zipf >= _WELL_KNOWN_ZIPF or typo_evidence < _ENTRY_MARGIN):
        return Reason.NAME, False
    is_rare_word = form in load_dictionary("rare-words")
    is_rare_name = is_name or form in load_dictionary("rare-names")
    may_be_name = is_rare_name or zipf >= _ESTABLISHED_ZIPF

    restored = form[-1] == "n" and respelling.restore_final_g(form)
    if restored and frequencies.get(restored, 0) >= zipf:
        return Reason.DROPPED_G, not is_rare_name
    if form[-1] == form[-2] and _has_lengthened_end(form, zipf):
        return Reason.LENGTHENED, not is_rare_name and len(form) > 3
    if not is_rare_word and zipf < 3 and respelling.undo_phonetic_spelling(form):
        return Reason.RESPELT, not may_be_name

    if len(form) <= 3 and zipf >= _WELL_KNOWN_ZIPF and form in load_dictionary("abbreviations"):
        return Reason.MODERN, False
    if form[-1] == "s" and len(form) > 4 and typo_score < 3 and form[:-1] in load_known_names():
        return Reason.NAME, False

    if is_rare_word and zipf >= 2:
        margin = _FREQUENT_ENTRY_MARGIN
    else:
        margin = _ENTRY_MARGIN * (is_rare_word or is_rare_name)
    # Any short string is one edit from some word, so short forms need more evidence.
    if typo_evidence < margin + 0.4 * max(0, 5 - len(form)):
        if is_rare_word:
            return Reason.RARE, False
        if form in load_dictionary("abbreviations") or _is_inflected_modern_word(form):
            return Reason.MODERN, False
        is_attested = (zipf and is_rare_name) or (zipf >= _ATTESTED_ZIPF and not typo_score)
        if zipf >= _ESTABLISHED_ZIPF or is_attested:
            return Reason.ESTABLISHED, False
    if _is_variant(form) or _is_plural(form) or (not typo_score and _is_derived(form)):
        return Reason.DERIVED, False
    if typo_score < 3 and respelling.split_joined_words(form):
        return Reason.JOINED, False
    if not typo_score and _OPEN_SYLLABLES.fullmatch(form):
        return Reason.FOREIGN_SHAPE, False
    if typo_score > 1 and len(form) > 2:
        is_certain = typo_score >= _CERTAIN_TYPO_SCORE - 0.3 * (len(form) - 8) and len(form) >= 5
        return Reason.TYPO, is_certain and not may_be_name
    return Reason.UNKNOWN, False


def _is_multi_edit_typo(form: str, phonetic_key: str, is_rare_word: bool) -> bool:
    """Test whether an infrequent form shares its phonetic key or letters with a common word."""
    if load_english_frequencies().get(form, 0) >= _ESTABLISHED_ZIPF:
        return False
    # Overriding a dictionary entry requires a longer key.
    min_length = MIN_PHONETIC_KEY_LENGTH + 2 * is_rare_word
    if len(phonetic_key) >= min_length and phonetic_key in build_phonetic_index():
        return True
    return not is_rare_word and _compute_anagram_key(form) in _build_anagram_keys()


def _compute_anagram_key(form: str) -> str:
    return form[0] + "".join(sorted(form))


@cache
def _build_anagram_keys() -> frozenset[str]:
    frequencies = load_common_words().items()
    return frozenset(_compute_anagram_key(word) for word, zipf in frequencies if zipf >= 4)


def _has_lengthened_end(form: str, zipf: float) -> bool:
    """Accept `soo` and `thatt`. A final `full` or `ss`, as in `carefull`, is a misspelling."""
    if len(form) < 3 or form.endswith(("full", "ss")):
        return False
    return load_common_words().get(form[:-1], 0) >= max(4, zipf + 2) or (
        zipf < 2.5 and form[:-1] in load_chat_spellings()
    )


def _is_inflected_modern_word(form: str) -> bool:
    match = _INFLECTED.fullmatch(form)
    stems = (match[1], match[1] + "e", form[:-1]) if match else ()
    return any(len(stem) > 3 and stem in load_modern_words() for stem in stems)


def _is_variant(form: str) -> bool:
    """Accept `exceptionals`, and `securitise` where the dictionaries have only `securitize`."""
    if not form.endswith("s") and "is" not in form:
        return False
    if match := _PLURALIZED_ADJECTIVE.fullmatch(form):
        return match[1] in load_dictionary("words")
    american = _BRITISH_ISE.sub("iz", form)
    return american != form and (
        american in load_dictionary("rare-words") or american in load_dictionary("words")
    )


def _is_plural(form: str) -> bool:
    """Accept `suffrages`: dictionaries omit the plurals of many abstract nouns."""
    if len(form) <= 6 or form[-1] != "s" or (stem := form[:-1]) not in load_dictionary("words"):
        return False
    noun_bit = CLASS_BITS["noun"]
    return bool(load_word_classes().get(stem, noun_bit) & noun_bit) and add_s_suffix(stem) == form


def _is_derived(form: str) -> bool:
    """Test whether `form` is a dictionary word with a productive prefix or suffix."""
    if match := _PREFIXED.fullmatch(form):
        stem = match[1]
        # "de" and "re" start so many words that they require a verb: not `definely`, `remedium`.
        if form.removesuffix(stem) in ("de", "re"):
            if load_word_classes().get(stem, 0) & _VERB_MASK:
                return True
        elif stem in load_dictionary("words"):
            return True
    match = _SUFFIXED.fullmatch(form)
    return bool(match and match[1] in load_dictionary("words"))
