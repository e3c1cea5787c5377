"""The corpus: an immutable table with one row per text."""

import hashlib
import re
from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nonstd.corpus.batch import Batch
from nonstd.errors import InputError
from nonstd.formatting import format_count
from nonstd.reading.summary import ReadingSummary
lazy from nonstd.reading.tables import normalize_column_name

LANGUAGE_COLUMN = "native_language"


class Corpus:
    """An immutable table of texts, with an id, an author and any other columns, all strings.

    A text with an author is *known*; a text without one is *questioned*.

    Parameters
    ----------
    frame : DataFrame
        Must have the columns `id`, `author` and `text`.
    summary : ReadingSummary, optional
        What was read and skipped, for a corpus that comes from files.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = {"id": ["1", "2"], "author": ["Ann", None], "text": ["hi", "c u"]}
    >>> corpus = Corpus(pd.DataFrame(rows))
    >>> corpus, list(corpus.questioned.texts)
    (<Corpus of 2 texts by 1 author>, ['c u'])
    """

    def __init__(self, frame: pd.DataFrame, summary: ReadingSummary | None = None) -> None:
        required_columns = ["id", "author", "text"]
        columns = required_columns + [name for name in frame if name not in required_columns]
        self._frame = frame[columns].astype("str").reset_index(drop=True)
        self.summary = summary or ReadingSummary()

    @classmethod
    def concatenate(cls, *corpora: Corpus) -> Corpus:
        """Concatenate corpora in order. A single corpus is returned itself, with its caches."""
        if len(corpora) == 1:
            return corpora[0]
        return cls(pd.concat([corpus.to_frame() for corpus in corpora]))

    def __repr__(self) -> str:
        authors = format_count(self._frame["author"].nunique(), "author")
        return f"<Corpus of {format_count(len(self), 'text')} by {authors}>"

    def __len__(self) -> int:
        return len(self._frame)

    def to_frame(self) -> pd.DataFrame:
        """Return the table.

        Returns
        -------
        DataFrame
            The columns `id`, `author` and `text`, then the file's other columns.
        """
        return self._frame.copy(deep=False)

    def take(self, rows: ArrayLike) -> Corpus:
        """Select texts by indices or by a Boolean mask."""
        indices = np.arange(len(self))[np.asarray(rows) if np.size(rows) else []]
        if np.array_equal(indices, np.arange(len(self))):
            return self  # keeps the cached measurements
        return Corpus(self._frame.iloc[indices])

    @property
    def columns(self) -> list[str]:
        """The column names."""
        return list(self._frame.columns)

    def column(self, name: str) -> np.ndarray:
        """Return a column as an object array, shape (text_count,), with None where missing."""
        if name not in self._frame:
            raise InputError(f'There is no column "{name}". Choose from {", ".join(self.columns)}.')
        return self._frame[name].to_numpy(dtype=object, na_value=None)  # ty: ignore[no-matching-overload]

    @cached_property
    def texts(self) -> Batch:
        """The texts, as a sequence of strings that caches their tokens and marks."""
        return Batch(self._frame["text"].tolist(), self._frame["id"])

    @cached_property
    def ids(self) -> np.ndarray:
        """Text ids, shape (text_count,)."""
        return self.column("id")

    @cached_property
    def authors(self) -> np.ndarray:
        """Author names, shape (text_count,), with None for a questioned text."""
        return self.column("author")

    @cached_property
    def author_names(self) -> np.ndarray:
        """The sorted distinct author names, shape (author_count,)."""
        return np.sort(np.asarray(self._frame["author"].dropna().unique(), dtype=object))

    @cached_property
    def author_codes(self) -> np.ndarray:
        """Indices into `author_names`, shape (text_count,), with -1 for a questioned text."""
        return pd.Index(self.author_names).get_indexer(pd.Index(self._frame["author"]))

    @cached_property
    def known(self) -> Corpus:
        """The texts that have an author."""
        return self.take(self._frame["author"].notna())

    @cached_property
    def questioned(self) -> Corpus:
        """The texts that have no author."""
        return self.take(self._frame["author"].isna())

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 digest of the column names and values, used in cache keys."""
        digest = hashlib.sha256(repr(list(self._frame.columns)).encode())
        digest.update(pd.util.hash_pandas_object(self._frame, categorize=False).to_numpy())
        return digest.hexdigest()


def find_author_name_variants(corpus: Corpus) -> list[list[str]]:
    """Find the groups of author names that differ only in case, spacing or punctuation."""
    groups = defaultdict(list)
    for name in corpus.author_names:
        # Punctuation between digits is significant: "1.2" and "12" are different ids.
        groups[normalize_column_name(re.sub(r"(?<=\d)\W(?=\d)", "x", name)) or name].append(name)
    return [names for names in groups.values() if len(names) > 1]


def normalize_languages(values: np.ndarray) -> np.ndarray:
    """Replace values that differ only in case or spacing with their most frequent spelling."""
    counts = pd.Series(values, dtype=object).value_counts().sort_index()
    spellings: dict[str, str] = {}
    normalized = {
        value: spellings.setdefault(" ".join(value.casefold().split()), value)
        for value in counts.sort_values(ascending=False, kind="stable").index
    }
    return np.fromiter(map(normalized.get, values), object, len(values))
