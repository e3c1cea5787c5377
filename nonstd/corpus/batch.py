"""Validation of text and label arguments, and a text sequence that caches per-text measurements."""

import re
import reprlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from threading import RLock
from typing import Any, overload

import numpy as np
from cachetools import LRUCache
from numpy.typing import ArrayLike
lazy import pandas as pd

from nonstd.errors import InputError

# Cached option sets per measurement. Every ruling creates new settings, so the cache is bounded.
_MAX_CACHED_VARIANTS = 8
_SURROGATE = re.compile("[\ud800-\udfff]")


class Batch(Sequence[str]):
    """A sequence of texts whose measurements are computed once and shared with every subset.

    Every function that takes texts also takes a batch. Folds are subsets of one batch, so
    cross-validation tokenizes a text once while estimators still receive plain strings.

    Parameters
    ----------
    texts : iterable of str
        A list, array, Series or iterator.
    ids : array-like of shape (text_count,), optional
        Text ids, which rulings on single tokens refer to.

    Examples
    --------
    >>> import numpy as np
    >>> def count_characters(batch):
    ...     return np.array([len(text) for text in batch])
    >>> Batch(["hi", "hello", "yo!"]).take([2, 0]).measure(count_characters).tolist()
    [3, 2]
    """

    def __init__(self, texts: Iterable[str], ids: ArrayLike | None = None) -> None:
        self._texts, self._ids = validate_texts(texts), ids
        self._origin: tuple[Batch, np.ndarray] | None = None  # the root, and this subset's rows
        self._caches: dict[Callable[..., Any], LRUCache[Hashable, Any]] = {}
        self._locks: dict[Callable[..., Any], RLock] = {}

    @classmethod
    def of(cls, texts: Iterable[str]) -> Batch:
        """Convert `texts` to a batch. A batch is returned unchanged, with its cache."""
        return texts if isinstance(texts, Batch) else cls(texts)

    @property
    def root(self) -> Batch:
        """The batch that this subset was taken from, on which `measure` computes; or itself."""
        return self._origin[0] if self._origin else self

    @property
    def ids(self) -> np.ndarray | None:
        """Text ids, shape (text_count,), or None if the texts are not from a corpus."""
        if self._origin:
            root, rows = self._origin
            return None if (ids := root.ids) is None else ids[rows]
        return None if self._ids is None else np.asarray(self._ids)

    def take(self, rows: ArrayLike) -> Batch:
        """Select a subset that shares this batch's cache.

        Parameters
        ----------
        rows : array-like of int or bool
            Indices or a mask.

        Returns
        -------
        Batch
        """
        indices = np.arange(len(self))[np.asarray(rows) if np.size(rows) else []]
        subset = Batch(())
        subset._texts = [self._texts[index] for index in indices]
        root, root_rows = self._origin or (self, np.arange(len(self)))
        subset._origin = (root, root_rows[indices])
        return subset

    def measure[Rows](self, measurement: Callable[..., Rows], *options: Hashable) -> Rows:
        """Compute `measurement(root, *options)` once, and select this batch's rows.

        Parameters
        ----------
        measurement : callable
            Returns one row per text, in an object that an index array can subscript. A row may
            depend only on its text and id; anything else would leak test data into training.
        *options : hashable
            Further arguments of `measurement`, which are part of the cache key.

        Returns
        -------
        The cached result, with `len(self)` rows. It must not be modified.
        """
        if self._origin:
            root, rows = self._origin
            root_result: Any = root.measure(measurement, *options)
            return root_result[rows]
        with self._locks.setdefault(measurement, RLock()):
            cache = self._caches.setdefault(measurement, LRUCache(_MAX_CACHED_VARIANTS))
            if options not in cache:
                cache[options] = measurement(self, *options)
            return cache[options]

    def __len__(self) -> int:
        return len(self._texts)

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self._texts[index]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_locks": {}}


def validate_text(text: object, name: str = "text") -> str:
    """Check that the argument `name` is a string, and replace lone surrogates with U+FFFD.

    A lone surrogate cannot be encoded as UTF-8. The replacement preserves offsets.
    """
    if not isinstance(text, str):
        raise InputError(f"{name} is {reprlib.repr(text)}, not a string. Pass one string.")
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def validate_texts(texts: Iterable[str]) -> list[str]:
    """Convert a list, array, Series or iterator to a list of validated strings."""
    values = _convert_to_list(texts, "texts", "text")
    for index, text in enumerate(values):
        if not isinstance(text, str):
            raise InputError(f"Text {index + 1} is {reprlib.repr(text)}, not a string. Remove it.")
        if not text.isascii():
            values[index] = validate_text(text)
    return values


def validate_labels(
    labels: Iterable[Any], text_count: int | None = None, name: str = "labels"
) -> np.ndarray:
    """Convert labels to an object array of Python scalars, with None for missing values.

    `text_count` is the required length. `name`, such as "groups", is used in error messages.
    """
    values = _convert_to_list(labels, name, "author")
    if text_count is not None and len(values) != text_count:
        raise InputError(
            f"There are {text_count} texts but {len(values)} {name}. Pass one value per text."
        )
    for index, label in enumerate(values):
        if isinstance(label, str):
            values[index] = validate_text(str.__str__(label))
        elif not isinstance(label, Hashable):
            raise InputError(
                f"One of the {name} is {reprlib.repr(label)}. Pass one value per text."
            )
        elif pd.isna(label):
            values[index] = None
        elif isinstance(label, np.generic) and label.dtype.kind != "M":
            values[index] = label.item()
    return np.fromiter(values, object, len(values))


def _convert_to_list(values: Any, name: str, column: str) -> list[Any]:
    """Convert a one-dimensional iterable. `column` is the corpus column that errors suggest."""
    if isinstance(values, str | bytes):
        remedy = "Put it in a list" if name == "texts" else "Pass one value per text"
        problem = f"one string. {remedy}"
    elif hasattr(values, "texts") and not isinstance(values, Iterable):
        problem = f"a corpus. Pass corpus.{column}s"
    # Iterating over these yields column names or keys, which would be mistaken for values.
    elif isinstance(values, Mapping) or getattr(values, "ndim", 1) != 1:
        problem = f'a table. Pass one column, such as frame["{column}"]'
    elif not isinstance(values, Iterable):
        problem = reprlib.repr(values)
    else:
        return list(values)
    raise InputError(f"Expected a list of {name} but got {problem}.")
