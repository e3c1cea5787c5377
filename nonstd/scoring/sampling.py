"""Select the text to embed: within a word budget, and without copied passages."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nonstd.corpus.chunking import estimate_word_count, truncate_words
from nonstd.corpus.duplicates import remove_copied_passages
from nonstd.errors import InputError

# Embedding processes about 100,000 words a second on one core.
_WORD_BUDGET = 1_200_000
_MIN_TEXTS_PER_SAMPLE = 5


def require_at_most(count: int, max_count: int, description: str, remedy: str) -> None:
    """Raise InputError if `count` exceeds `max_count`. `description` is a plural noun phrase."""
    if count > max_count:
        raise InputError(
            f"There are {count:,} {description}, but the maximum is {max_count:,}. {remedy}"
        )


def extract_uncopied_prefixes(texts: Sequence[str], max_words: int) -> list[str]:
    """Truncate each text to `max_words`, and remove the passages that an earlier text contains.

    A copy, a quotation or a signature would make texts similar whoever wrote them. The prefixes
    are shorter if their total would exceed the word budget.
    """
    lengths = _estimate_word_counts(texts)
    max_words = min(max_words, compute_word_cap(lengths.clip(max=max_words), _WORD_BUDGET))
    return remove_copied_passages(
        [
            truncate_words(text, max_words) if length > max_words else text
            for text, length in zip(texts, lengths, strict=True)
        ]
    )


def select_sample_texts(
    texts: Sequence[str], sample_codes: np.ndarray, max_text_words: int, max_sample_words: int
) -> tuple[list[str], np.ndarray]:
    """Select prefixes of evenly spaced texts from each sample, and return them with their codes.

    The output is sorted by code, and omits texts with the code -1. Each sample gets fewer than
    `max_sample_words` if the total would exceed the word budget.
    """
    lengths = _estimate_word_counts(texts)
    rows_by_code = pd.Series(sample_codes).groupby(sample_codes).indices
    rows_by_code.pop(-1, None)
    totals = np.array([lengths[rows].sum() for rows in rows_by_code.values()])
    quota = min(max_sample_words, compute_word_cap(totals, _WORD_BUDGET))
    prefixes, codes = [], []
    for code, rows in rows_by_code.items():
        # Several short prefixes show more habits, and less of one topic, than one long text.
        max_words = min(max_text_words, quota // min(len(rows), _MIN_TEXTS_PER_SAMPLE))
        available_words = lengths[rows].clip(max=max_words).sum()
        text_count = max(round(len(rows) * quota / max(available_words, quota)), 1)
        for row in np.take(rows, np.linspace(0, len(rows) - 1, text_count).astype(int)):
            is_long = lengths[row] > max_words
            prefixes.append(truncate_words(texts[row], max_words) if is_long else texts[row])
        codes += [code] * text_count
    return prefixes, np.array(codes)


def compute_word_cap(word_counts: np.ndarray, budget: int) -> int:
    """Return the max-min fair share: the highest cap with sum(min(word_counts, cap)) <= budget."""
    ordered = np.sort(word_counts)
    caps = (budget - (ordered.cumsum() - ordered)) // np.arange(len(ordered), 0, -1)
    return int(caps[caps < ordered][0]) if ordered.sum() > budget else budget


def _estimate_word_counts(texts: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(estimate_word_count, texts), int, len(texts))
