"""Author profiles: rates of mark categories, and each author's distinctive marks."""

import numpy as np
import pandas as pd

from nonstd.corpus.corpus import Corpus
from nonstd.detection.categories import CATEGORIES
from nonstd.detection.scanner import find_marks
from nonstd.detection.settings import Settings
from nonstd.features.words import count_marks


def category_rates(corpus: Corpus, settings: Settings | None = None) -> pd.DataFrame:
    """Compute each author's rate of marks in each category.

    Parameters
    ----------
    corpus
        Texts with authors.
    settings
        The detector's word list, categories and rulings.

    Returns
    -------
    DataFrame
        Marks per 1,000 words, with one row per category and one column per author. The column of
        an author without scored words is NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> from nonstd import Corpus
    >>> corpus = Corpus(pd.DataFrame({"id": ["1"], "author": "Ann", "text": "it is soooo far"}))
    >>> category_rates(corpus).loc["Lengthening"].to_dict()
    {'Ann': 250.0}
    """
    marks, author_count = find_marks(corpus.texts, settings), len(corpus.author_names)
    cells = marks.categories.astype(np.int64) * author_count + corpus.author_codes[marks.rows]
    counts = np.bincount(cells, minlength=len(CATEGORIES) * author_count).reshape(-1, author_count)
    totals = np.bincount(corpus.author_codes, marks.scored_word_counts, minlength=author_count)
    titles = [category.title_text for category in CATEGORIES]
    rates = 1000 * counts / np.where(totals, totals, np.nan)
    return pd.DataFrame(rates, titles, corpus.author_names)


def distinctive_words(
    corpus: Corpus, author: str, settings: Settings | None = None, against: str | None = None
) -> pd.DataFrame:
    """Rank the non-standard words that one author uses more than expected.

    Parameters
    ----------
    corpus
        Texts with authors.
    author
        The author to describe.
    settings
        The detector's word list, categories and rulings.
    against
        The author to compare with. The default is all other texts.

    Returns
    -------
    DataFrame
        The columns word, uses, texts, rate, others' rate and strength, by descending strength.
        Rates are per 1,000 words. `strength` is the z-score 2(√(count + 1) − √(expected + 1)),
        where `expected` assumes equal rates. A single use scores below 1, however rare the word.
        A word's k uses in one text count as 1 + ln k, so that one burst is not taken for a habit.

    Examples
    --------
    >>> import pandas as pd
    >>> from nonstd import Corpus
    >>> texts = ["lol yes", "btw yes"]
    >>> corpus = Corpus(pd.DataFrame({"id": ["1", "2"], "author": ["Ann", "Bo"], "text": texts}))
    >>> distinctive_words(corpus, "Ann")["word"].tolist()
    ['lol']
    """
    counts = count_marks(corpus.texts, settings)
    word_counts = find_marks(corpus.texts, settings).scored_word_counts
    is_target = corpus.authors == author
    is_reference = ~is_target if against is None else corpus.authors == against
    target_total, reference_total = (
        max(int(word_counts[mask].sum()), 1) for mask in (is_target, is_reference)
    )
    sublinear_counts = counts.matrix.astype(np.float64)
    sublinear_counts.data = 1 + np.log(sublinear_counts.data)
    columns = np.flatnonzero(is_target @ sublinear_counts)
    observed = (is_target @ sublinear_counts)[columns]
    pooled = observed + (is_reference @ sublinear_counts)[columns]
    expected = pooled * target_total / (target_total + reference_total)
    target_counts = (is_target @ counts.matrix)[columns]
    table = pd.DataFrame(
        {
            "word": pd.array(counts.keys[columns], dtype="str"),
            "uses": target_counts,
            "texts": (is_target.astype(int) @ (counts.matrix > 0))[columns],
            "rate": 1000 * target_counts / target_total,
            "others' rate": 1000 * (is_reference @ counts.matrix)[columns] / reference_total,
            "strength": 2 * (np.sqrt(observed + 1) - np.sqrt(expected + 1)),
        }
    )
    table = table[table["strength"] > 0]
    return table.sort_values(["strength", "word"], ascending=[False, True], ignore_index=True)
