"""Build the confusion pairs of the context model: real words that are written for one another."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import OSA

from nonstd.detection.categories import Reason
from nonstd.detection.lexicon import (
    CLASS_BITS,
    add_s_suffix,
    find_base_form,
    load_chat_spellings,
    load_word_classes,
)
from nonstd.detection.rules import expand_class, load_rules
from nonstd.detection.spelling import compute_edit_cost

LISTED_PAIRS_PATH = Path(__file__).with_suffix(".txt")
# An intended word needs this corpus count, and this fraction of the written word's count.
MIN_INTENDED_COUNT, MIN_COUNT_RATIO = 300, 1 / 6
# Admits every single edit except the insertion or substitution of an unrelated consonant.
MAX_EDIT_COST = 2.0
AUXILIARY_PAIRS = "is/are was/were has/have does/do doesn't/don't wasn't/weren't isn't/aren't"
# A substitution within one of these classes is a word choice, not a spelling error.
CLOSED_CLASSES = ("pronoun", "owner", "preposition", "modal", "article")

WordPairs = set[tuple[str, str]]  # (written, intended)


def build_confusion_pairs(counts: pd.Series, max_rivals: int) -> pd.DataFrame:
    """Select up to `max_rivals` intended words per written word, from word `counts`.

    The columns are written, intended, error_type ("agreement", "listed" or "edit"), written_count
    and intended_count. Edit pairs come last; otherwise rows are by decreasing intended_count.
    """
    frequent_words = [
        word for word in counts.index[counts >= MIN_INTENDED_COUNT] if word in load_word_classes()
    ]
    error_types = {
        **dict.fromkeys(_find_edit_pairs(counts, frequent_words), "edit"),
        **dict.fromkeys(_read_listed_pairs(), "listed"),
        **dict.fromkeys(_find_agreement_pairs(frequent_words), "agreement"),
    }
    rows = [
        (*pair, error_type, counts[pair[0]], counts[pair[1]])
        for pair, error_type in sorted(error_types.items())
        if all(word in counts.index and word not in load_chat_spellings() for word in pair)
    ]
    columns = ["written", "intended", "error_type", "written_count", "intended_count"]
    pairs = pd.DataFrame(rows, columns=columns)
    order = np.lexsort([-pairs["intended_count"], pairs["error_type"] == "edit"])
    return pairs.iloc[order].groupby("written").head(max_rivals).reset_index(drop=True)


def _find_edit_pairs(counts: pd.Series, frequent_words: list[str]) -> WordPairs:
    words = [word for word in counts.index if word in load_word_classes()]
    distances = process.cdist(
        words, frequent_words, scorer=OSA.distance, score_cutoff=1, dtype=np.uint8
    )
    pairs = ((words[row], frequent_words[column]) for row, column in np.argwhere(distances == 1))
    return {
        (written, intended)
        for written, intended in pairs
        if counts[intended] >= MIN_COUNT_RATIO * counts[written]
        and not {written, intended} <= expand_class("function_word")
        and compute_edit_cost(written, intended) <= MAX_EDIT_COST
        and not any({written, intended} <= expand_class(name) for name in CLOSED_CLASSES)
        and not _get_stems(written) & _get_stems(intended)
    }


def _read_listed_pairs() -> WordPairs:
    lines = LISTED_PAIRS_PATH.read_text().splitlines()
    pairs = _parse_pairs(" ".join(line for line in lines if not line.startswith("#")))
    reasons = (Reason.HOMOPHONE, Reason.SIMILAR_SPELLING)
    return pairs.union(*(rule.words.items() for rule in load_rules() if rule.reason in reasons))


def _find_agreement_pairs(frequent_words: list[str]) -> WordPairs:
    classes = load_word_classes()
    verb_pairs = [
        f"{word}/{add_s_suffix(word)}"
        for word in frequent_words
        if classes[word] & CLASS_BITS["VERB"]
        and classes.get(add_s_suffix(word), 0) & CLASS_BITS["verb_s"]
    ]
    return _parse_pairs(" ".join([AUXILIARY_PAIRS, *verb_pairs]))


def _parse_pairs(entries: str) -> WordPairs:
    """Parse `a>b` as one directed pair, and `a/b/c` as all ordered pairs."""
    pairs: WordPairs = set()
    for entry in entries.split():
        written, _, intended = entry.partition(">")
        pairs.update([(written, intended)] if intended else permutations(entry.split("/"), 2))
    return pairs


def _get_stems(word: str) -> set[str]:
    stem = find_base_form(word)
    return {word, stem} if stem and len(stem) > 2 else {word}
