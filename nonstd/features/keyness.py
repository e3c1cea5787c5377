"""Keyness: the words, standard or not, whose rates differ between two sets of texts."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.features.words import count_total_words, count_words

# The critical value of χ² with one degree of freedom at p = 0.05.
CRITICAL_LOG_LIKELIHOOD = 3.84


def key_words(
    corpus: Corpus,
    first: str | Iterable[str],
    second: str | Iterable[str] | None = None,
    by: str = "author",
    settings: Settings | None = None,
    min_log_likelihood: float = CRITICAL_LOG_LIKELIHOOD,
) -> pd.DataFrame:
    """Rank the words whose rates differ between two sets of texts.

    Parameters
    ----------
    corpus
        The texts to compare.
    first, second
        One or more values of the column `by`. `second` defaults to all its other values.
    by
        The column that selects the texts.
    settings
        The detector's settings, which determine the word counts.
    min_log_likelihood
        Words with a lower G² are omitted.

    Returns
    -------
    DataFrame
        One row per `word`, by descending `log-likelihood`, the G² of Dunning (1993). G² assumes
        independent occurrences, so it overstates words that are concentrated in a few texts.
        `log ratio` is the effect size of Hardie (2014): log2 of the ratio of the rates, positive
        for words of `first`, with a count of 0 replaced by 0.5. The other columns give each set's
        count, its rate per 1,000 words and the number of its texts that contain the word.

    Examples
    --------
    >>> import pandas as pd
    >>> from nonstd import Corpus
    >>> texts = ["upon " * 8, "on " * 8]
    >>> corpus = Corpus(pd.DataFrame({"id": ["1", "2"], "author": ["H", "M"], "text": texts}))
    >>> key_words(corpus, "H", "M")[["word", "log ratio"]].values.tolist()
    [['on', -4.0], ['upon', 4.0]]
    """
    values = pd.Series(corpus.column(by), dtype=object)
    in_first = _select_texts(values, first, by)
    if second is None:
        in_second = values.notna().to_numpy() & ~in_first
    else:
        in_second = _select_texts(values, second, by)
    if (in_both := in_first & in_second).any():
        raise InputError(f"{values[in_both].iloc[0]!r} is on both sides. Remove it from one.")
    word_counts = count_total_words(corpus.texts, settings)
    totals = np.array([[word_counts[in_first].sum()], [word_counts[in_second].sum()]])
    if not totals.all():
        side = "second" if totals[0, 0] else "first"
        raise InputError(f"The {side} side has no words to compare. Choose other texts for it.")

    words = corpus.texts.measure(count_words)
    matrices = [words.matrix[mask] for mask in (in_first, in_second)]
    counts = np.array([matrix.sum(axis=0) for matrix in matrices])
    text_counts = np.array(
        [np.bincount(matrix.indices, minlength=len(words.keys)) for matrix in matrices]
    )
    log_likelihood = compute_log_likelihood(counts, totals)
    columns = np.flatnonzero((log_likelihood >= min_log_likelihood) & counts.any(axis=0))
    counts, text_counts = counts[:, columns], text_counts[:, columns]
    rates, smoothed_rates = 1000 * counts / totals, np.maximum(counts, 0.5) / totals
    table = pd.DataFrame(
        {
            "word": pd.array(words.keys[columns], dtype="str"),
            "log-likelihood": log_likelihood[columns],
            "log ratio": np.log2(smoothed_rates[0] / smoothed_rates[1]),
            "uses": counts[0],
            "rate": rates[0],
            "texts": text_counts[0],
            "others' uses": counts[1],
            "others' rate": rates[1],
            "others' texts": text_counts[1],
        }
    )
    # If the sets differ greatly in size, the count of 0.5 can reverse an absent word's ratio.
    table = table[np.sign(table["log ratio"]) == np.sign(rates[0] - rates[1])]
    return table.sort_values(["log-likelihood", "word"], ascending=[False, True], ignore_index=True)


def compute_log_likelihood(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return Dunning's G² for `counts` out of `totals`. Axis 0 indexes the compared sets."""
    expected = totals * counts.sum(axis=0) / totals.sum(axis=0)
    terms = rel_entr(counts, expected) + rel_entr(totals - counts, totals - expected)
    return 2 * terms.sum(axis=0)


def _select_texts(values: pd.Series, names: str | Iterable[str], column: str) -> np.ndarray:
    names, valid_names = [names] if isinstance(names, str) else list(names), set(values.dropna())
    for name in names:
        if name not in valid_names:
            raise InputError(f'No text has {name!r} in the column "{column}". Check its spelling.')
    return values.isin(names).to_numpy()
