"""Identify texts that are not in English.

Only positive evidence counts, because chat is full of unknown words. A text is foreign if many of
its words are common in one other language and rare in English, or if it is mostly in a non-Latin
script.
"""

import unicodedata
from collections import Counter
from functools import cache
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np

from nonstd.detection.arrays import count_per_segment, take_blockwise
from nonstd.detection.categories import IS_MARK, Reason, build_reason_mask
from nonstd.detection.lexicon import (
    load_chat_spellings,
    load_english_frequencies,
    read_frequencies,
    read_words,
)
from nonstd.detection.tokenizer import LexicalClass, TokenArrays
from nonstd.detection.type_classifier import IS_HEURISTIC_MARK, TypeLabels

_MIN_WORDS = 12
_MIN_NON_LATIN_LETTERS = 25  # letters, because some scripts put no spaces between words
# A text with this fraction of English words is not compared with other languages.
_ENGLISH_FRACTION = 0.7
_COMMON_ZIPF = 4.3  # about a language's 4,000 most frequent words
_FUNCTION_WORD_ZIPF = 6.0
_MIN_FOREIGN_FRACTION, _MIN_FOREIGN_FORMS = 0.3, 5
# A short or code-switched text above these thresholds is scored, but gets no heuristic marks.
_MIN_MIXED_FRACTION, _MIN_MIXED_FORMS = 0.12, 2

_LATIN_SCRIPT_LANGUAGES = {
    "ca": "Catalan", "cs": "Czech", "da": "Danish", "de": "German", "es": "Spanish",
    "fi": "Finnish", "fil": "Filipino", "fr": "French", "hu": "Hungarian", "id": "Indonesian",
    "is": "Icelandic", "it": "Italian", "lt": "Lithuanian", "lv": "Latvian", "ms": "Malay",
    "nb": "Norwegian", "nl": "Dutch", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian",
    "sh": "Serbo-Croatian", "sk": "Slovak", "sl": "Slovenian", "sv": "Swedish", "tr": "Turkish",
    "vi": "Vietnamese",
}  # fmt: skip
_NON_LATIN_LANGUAGES = {
    "ar": "Arabic", "bg": "Bulgarian", "bn": "Bengali", "el": "Greek", "fa": "Persian",
    "he": "Hebrew", "hi": "Hindi", "mk": "Macedonian", "ru": "Russian", "ta": "Tamil",
    "uk": "Ukrainian", "ur": "Urdu",
}  # fmt: skip
_LANGUAGE_BY_SCRIPT = {"CJK": "Chinese", "HANGUL": "Korean", "THAI": "Thai"}

_IS_ENGLISH = build_reason_mask(Reason.LISTED, Reason.MODERN, Reason.HYPHENATED) | (
    IS_MARK & ~IS_HEURISTIC_MARK
)


class _LanguageEvidence(NamedTuple):
    language: str
    form_count: int  # distinct forms that are common in the language and rare in English
    is_sufficient: bool


def identify_languages(tokens: TokenArrays, types: TypeLabels) -> tuple[np.ndarray, np.ndarray]:
    """Return the texts' languages, and the token indices of foreign words in mixed texts.

    The language is None for a text that is English, too short or unrecognized.
    """
    classes = tokens.lexical_classes
    is_word = np.isin(classes, (LexicalClass.WORD, LexicalClass.OTHER_SCRIPT))
    word_counts, unknown_counts = (
        count_per_segment(take_blockwise(type_mask, tokens.ids), tokens.bounds)
        for type_mask in (is_word, is_word & ~_IS_ENGLISH[types.reasons])
    )
    may_be_foreign = unknown_counts > (1 - _ENGLISH_FRACTION) * word_counts
    may_be_foreign &= np.diff(tokens.bounds) > 1

    languages, foreign_indices = np.full(len(tokens), None), [np.zeros(0, dtype=int)]
    for row in np.flatnonzero(may_be_foreign).tolist():
        ids = tokens.ids[tokens.bounds[row] : tokens.bounds[row + 1]]
        latin_forms = tokens.folded[ids[classes[ids] == LexicalClass.WORD]].tolist()
        other_forms = tokens.folded[ids[classes[ids] == LexicalClass.OTHER_SCRIPT]].tolist()
        letters = "".join(other_forms)
        if len(letters) > len("".join(latin_forms)):
            if len(letters) >= _MIN_NON_LATIN_LETTERS:
                language, _, is_sufficient = _find_best_language(other_forms, is_latin=False)
                languages[row] = language if is_sufficient else _identify_by_script(letters)
            continue
        language, form_count, is_sufficient = _find_best_language(latin_forms, is_latin=True)
        if is_sufficient and len(latin_forms) >= _MIN_WORDS:
            languages[row] = language
        elif form_count >= max(_MIN_MIXED_FORMS, _MIN_MIXED_FRACTION * len(set(latin_forms))):
            indices = np.flatnonzero(IS_HEURISTIC_MARK[types.reasons[ids]])
            foreign_indices.append(tokens.bounds[row] + indices)
    return languages, np.concatenate(foreign_indices)


def _find_best_language(forms: list[str], is_latin: bool) -> _LanguageEvidence:
    """Find the language in which `forms` are most frequent, and test it against English."""
    languages, row_by_word, zipf_table = _build_frequency_table(is_latin)
    counts = Counter(forms)
    weights = np.array(list(counts.values()))
    zipfs = zipf_table.take(list(map(row_by_word.get, counts, repeat(-1))), axis=0)
    best = int((weights @ np.maximum(zipfs - _COMMON_ZIPF + 1, 0)).argmax())
    foreign_zipfs = zipfs[:, best]
    english_zipfs = np.array(list(map(load_english_frequencies().get, counts, repeat(0))))
    chat_spellings = load_chat_spellings()
    is_chat = np.array([form in chat_spellings or len(form) == 1 for form in counts], dtype=bool)

    is_foreign = ~is_chat & (foreign_zipfs >= english_zipfs + 1)
    is_english = np.where(
        is_chat, foreign_zipfs == 0, english_zipfs >= np.maximum(4, foreign_zipfs + 0.5)
    )
    min_count = max(_MIN_FOREIGN_FRACTION * len(forms), 2 * (weights @ is_english))
    is_sufficient = is_foreign.sum() >= _MIN_FOREIGN_FORMS and weights @ is_foreign >= min_count
    return _LanguageEvidence(languages[best], int(is_foreign.sum()), bool(is_sufficient))


def _identify_by_script(letters: str) -> str:
    scripts = Counter(unicodedata.name(letter, "other").split()[0] for letter in letters[:500])
    if scripts["HIRAGANA"] or scripts["KATAKANA"]:
        return "Japanese"
    [(script, _)] = scripts.most_common(1)
    return _LANGUAGE_BY_SCRIPT.get(script, f"a language in {script.title()} script")


@cache
def _build_frequency_table(is_latin: bool) -> tuple[list[str], dict[str, int], np.ndarray]:
    """Return language names, word rows, and Zipf frequencies (word_count + 1, language_count).

    The last row is zero, for out-of-vocabulary words.
    """
    languages = _LATIN_SCRIPT_LANGUAGES if is_latin else _NON_LATIN_LANGUAGES
    word_lists = [read_frequencies(code, "small", min_zipf=_COMMON_ZIPF) for code in languages]
    names = list(languages.values())
    if is_latin:
        names.append("Hindi or Urdu")  # wordfreq has them only in their native scripts
        word_lists.append(dict.fromkeys(read_words("romanised-hindi"), _FUNCTION_WORD_ZIPF))
    row_by_word = dict(zip(dict.fromkeys(chain.from_iterable(word_lists)), count()))
    zipfs = np.zeros((len(row_by_word) + 1, len(word_lists)), dtype=np.float32)
    for column, frequencies in enumerate(word_lists):
        zipfs[[row_by_word[word] for word in frequencies], column] = list(frequencies.values())
    return names, row_by_word, zipfs
