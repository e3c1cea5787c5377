"""The non-standard fraction N of a corpus, by text, author and word (Guo and Qi, section 4)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nonstd.corpus.corpus import Corpus
from nonstd.detection.categories import CATEGORIES
from nonstd.detection.scanner import find_marks, scan_to_frame
from nonstd.detection.settings import Settings

# The inclusive upper bound of each frequency band.
_FREQUENCY_BANDS = {
    "once": 1,
    "2 to 10 times": 10,
    "11 to 100 times": 100,
    "over 100 times": np.inf,
}


@dataclass(frozen=True)
class CorpusStatistics:
    """The result of `corpus_statistics`.

    Attributes
    ----------
    n
        Marks per word over all scored texts, from 0 to 1.
    texts
        The columns id, author, words, marks, N and language.
    authors
        The columns author, texts, words, marks and N, by descending N.
    words
        The columns word, uses, texts, authors, category and letters_only, by descending uses.
    """

    n: float
    texts: pd.DataFrame
    authors: pd.DataFrame
    words: pd.DataFrame

    @property
    def scored_texts(self) -> pd.DataFrame:
        """The rows of `texts` that are in English."""
        return self.texts[self.texts["language"].isna()]

    @property
    def scored_authors(self) -> pd.DataFrame:
        """The rows of `authors` that have an N."""
        return self.authors.dropna(subset="N")

    @property
    def types(self) -> pd.DataFrame:
        """Counts of types and occurrences: all marks, alphabetic ones, and each frequency band."""
        counts = self.words["uses"]
        bands = pd.cut(counts, [0, *_FREQUENCY_BANDS.values()], labels=list(_FREQUENCY_BANDS))
        groups = {"All": counts, "Letters only": counts[self.words["letters_only"]]}
        groups |= {f"Used {name}": counts[bands == name] for name in _FREQUENCY_BANDS}
        rows = [(name, len(group), int(group.sum())) for name, group in groups.items()]
        return pd.DataFrame(rows, columns=["non-standard words", "types", "occurrences"])

    @property
    def spread(self) -> pd.DataFrame:
        """Summary statistics of N over authors and over texts."""
        samples = {"By author": self.scored_authors["N"], "By text": self.scored_texts["N"]}
        rows = [
            (name, n.mean(), n.std(), n.min(), n.max(), (n > 0).mean())
            for name, n in samples.items()
        ]
        columns = ["N", "mean", "standard deviation", "lowest", "highest", "share above 0"]
        return pd.DataFrame(rows, columns=columns)


def corpus_statistics(corpus: Corpus, settings: Settings | None = None) -> CorpusStatistics:
    """Count the marks of a corpus by text, by author and by word.

    Parameters
    ----------
    corpus
        The texts to scan. Texts in another language are not scored.
    settings
        The detector's word list, categories and rulings.

    Returns
    -------
    CorpusStatistics
        The pooled N and the tables.

    Examples
    --------
    >>> import pandas as pd
    >>> from nonstd import Corpus
    >>> corpus = Corpus(pd.DataFrame({"id": ["1"], "author": "Ann", "text": "lol that is good"}))
    >>> statistics = corpus_statistics(corpus)
    >>> statistics.n, statistics.words["word"].tolist()
    (0.25, ['lol'])
    """
    return CorpusStatistics(
        find_marks(corpus.texts, settings).pooled_n,
        build_text_table(corpus, settings),
        build_author_table(corpus, settings),
        _build_word_table(corpus, settings),
    )


def build_author_table(corpus: Corpus, settings: Settings | None = None) -> pd.DataFrame:
    """Return `CorpusStatistics.authors`. Authors without scored words come last, with NaN."""
    authors = (
        build_text_table(corpus, settings)
        .assign(words=find_marks(corpus.texts, settings).scored_word_counts)
        .groupby("author", as_index=False)
        .agg(texts=("id", "size"), words=("words", "sum"), marks=("marks", "sum"))
    )
    authors["N"] = authors["marks"] / authors["words"].where(authors["words"] > 0)
    return authors.sort_values("N", ascending=False, kind="stable", ignore_index=True)


def build_text_table(corpus: Corpus, settings: Settings | None = None) -> pd.DataFrame:
    """Return `CorpusStatistics.texts`. The language is missing for English texts."""
    return corpus.to_frame()[["id", "author"]].join(scan_to_frame(corpus.texts, settings))


def _build_word_table(corpus: Corpus, settings: Settings | None) -> pd.DataFrame:
    marks = find_marks(corpus.texts, settings)
    occurrences = pd.DataFrame(
        {
            "form": marks.ids,
            "text": marks.rows,
            "author": corpus.author_codes[marks.rows],
            "category": marks.categories,
        }
    )
    table = occurrences.groupby("form").agg(
        uses=("text", "size"),
        texts=("text", "nunique"),
        authors=("author", "nunique"),
        category=("category", "first"),
    )
    table.insert(0, "word", pd.Series(marks.forms[table.index], table.index, dtype="str"))
    titles = np.array([category.title_text for category in CATEGORIES])
    table["category"] = titles[table["category"]]
    table["letters_only"] = table["word"].str.isalpha()
    return table.sort_values(["uses", "word"], ascending=[False, True], ignore_index=True)
