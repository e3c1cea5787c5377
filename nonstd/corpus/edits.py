"""Declarative edits to a corpus. The source corpus is unchanged, so every edit can be undone."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nonstd.corpus.chunking import estimate_word_count, split_into_chunks
from nonstd.corpus.corpus import LANGUAGE_COLUMN, Corpus
from nonstd.corpus.duplicates import find_duplicate_groups
from nonstd.corpus.passages import PassageRemoval, compile_passage_pattern, compute_removal
from nonstd.errors import InputError

# Appended to the id of a new author whose name is the id of a renamed author. Readers never
# produce a name that contains it.
_REUSED_NAME_SUFFIX = "\n"
# Texts that differ in one of these columns are never joined, since an experiment may split on it.
_JOIN_KEY_COLUMNS = ["author", LANGUAGE_COLUMN, "topic", "kind"]


class EditResult(NamedTuple):
    """An edited corpus, and what the edits removed."""

    corpus: Corpus
    removals: dict[str, PassageRemoval]  # by text id, for the texts that lost a passage
    duplicate_count: int = 0  # texts dropped by `Edits.drop_repeats`


@dataclass(frozen=True)
class Edits:
    """Changes to a corpus, applied in the order of the fields. Case files store the field names.

    An author's id is the name that was read, and renaming does not change it. The fields contain
    author ids; the `with_` methods take current names and return a new object.

    Parameters
    ----------
    corrected : tuple of (text id, author id or None)
        Reassigned texts. None makes a text questioned.
    renamed : tuple of (author id, name)
        Authors who get the same name are merged.
    subset : (column, values), optional
        Keep only the texts with one of `values` in `column`.
    excluded_authors, excluded_texts : tuple of str
        Ids of the authors and texts to drop.
    removed_passages : tuple of str
        Passages to remove from every text, ignoring case and white space.
    drop_repeats : bool
        Keep only the first of an author's duplicates, and no duplicate that has several authors.
    join_words : int, optional
        Join each author's short texts into texts of at least this many words.
    split_words : int, optional
        Split long known texts into chunks of about this many words.

    Examples
    --------
    >>> import nonstd
    >>> edits = Edits(excluded_authors=("Omar",)).with_merged(["Maya", "Tess"], "May")
    >>> {"May", "Maya", "Omar"} & set(edits.apply(nonstd.read("demo")).author_names)
    {'May'}
    """

    corrected: tuple[tuple[str, str | None], ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    subset: tuple[str, tuple[str, ...]] | None = None
    excluded_authors: tuple[str, ...] = ()
    excluded_texts: tuple[str, ...] = ()
    removed_passages: tuple[str, ...] = ()
    drop_repeats: bool = False
    join_words: int | None = None
    split_words: int | None = None

    def __post_init__(self) -> None:
        for name, value in (("join_words", self.join_words), ("split_words", self.split_words)):
            if value is not None and value < 1:
                raise InputError(f"{name} is {value}; expected a number of words, 1 or more.")

    def get_author_name(self, author_id: str) -> str:
        """Return the current name of an author."""
        return dict(self.renamed).get(author_id, author_id.rstrip(_REUSED_NAME_SUFFIX))

    def get_author_id(self, name: str) -> str:
        """Return an id of the author currently called `name`, which stays valid after renaming."""
        return self._resolve_ids([name])[0]

    def with_author(self, text_id: str, author: str | None) -> Edits:
        """Reassign one text. An `author` of None makes it a questioned text."""
        corrected = dict(self.corrected) | {text_id: author and self.get_author_id(author)}
        return replace(self, corrected=tuple(corrected.items()))

    def with_merged(self, authors: list[str], name: str) -> Edits:
        """Merge or rename authors.

        Parameters
        ----------
        authors : list of str
            Current names.
        name : str
            Their new name.

        Returns
        -------
        Edits
        """
        renamed = dict(self.renamed) | dict.fromkeys(self._resolve_ids(authors), name)
        pairs = tuple(
            (author_id, new_name)
            for author_id, new_name in renamed.items()
            if author_id.rstrip(_REUSED_NAME_SUFFIX) != new_name
        )
        return replace(self, renamed=pairs, excluded_authors=self._resolve_excluded_ids())

    def with_excluded_authors(self, authors: Iterable[str]) -> Edits:
        """Replace the excluded authors with those currently called `authors`."""
        return replace(self, excluded_authors=tuple(dict.fromkeys(self._resolve_ids(authors))))

    def without_author(self, author_id: str) -> Edits:
        """Undo the renaming and the exclusion of one author."""
        return replace(
            self,
            renamed=tuple(pair for pair in self.renamed if pair[0] != author_id),
            excluded_authors=tuple(other for other in self.excluded_authors if other != author_id),
        )

    def with_excluded_texts(self, ids: Iterable[str]) -> Edits:
        """Add text ids to `excluded_texts`."""
        return replace(self, excluded_texts=tuple(dict.fromkeys([*self.excluded_texts, *ids])))

    def with_removed_passage(self, passage: str) -> Edits:
        """Add a passage to `removed_passages`."""
        passages = dict.fromkeys([*self.removed_passages, passage])
        return replace(self, removed_passages=tuple(passages))

    def without_edit(self, field_name: str, item: object = None) -> Edits:
        """Remove `item` from a field, or reset the field if `item` is None."""
        value: Any = getattr(Edits(), field_name)
        if item is not None:
            value = tuple(other for other in getattr(self, field_name) if other != item)
        changes: dict[str, Any] = {field_name: value}
        if field_name == "renamed":
            changes["excluded_authors"] = self._resolve_excluded_ids()
        return replace(self, **changes)

    def apply(self, corpus: Corpus) -> Corpus:
        """Apply the edits.

        Parameters
        ----------
        corpus : Corpus

        Returns
        -------
        Corpus
            A new corpus, or `corpus` itself if there are no edits.
        """
        return self.apply_with_details(corpus).corpus

    def apply_with_details(self, corpus: Corpus) -> EditResult:
        """Apply the edits, and record the removed passages and the number of dropped duplicates."""
        if self == Edits() or not len(corpus):
            return EditResult(corpus, {})
        frame = self.relabel_authors(corpus).to_frame()
        frame = self._filter_rows(frame, self.get_excluded_names(corpus))
        frame, removals = self._remove_passages(frame)
        row_count = len(frame)
        if self.drop_repeats:
            frame = _drop_duplicates(frame)
        duplicate_count = row_count - len(frame)
        if self.join_words and len(frame):
            frame = _join_short_texts(frame.reset_index(drop=True), self.join_words)
        if self.split_words:
            frame = _split_long_texts(frame.reset_index(drop=True), self.split_words)
        return EditResult(Corpus(frame, corpus.summary), removals, duplicate_count)

    def relabel_authors(self, corpus: Corpus) -> Corpus:
        """Apply only `corrected` and `renamed`, which keep every text."""
        if not self.corrected and not self.renamed:
            return corpus
        ids = self.get_author_ids(corpus)
        names = self._map_ids_to_names(set(ids))
        authors = pd.Series(list(map(names.get, ids)), dtype="str")
        return Corpus(corpus.to_frame().assign(author=authors), corpus.summary)

    def get_author_ids(self, corpus: Corpus) -> list[str | None]:
        """Return every text's author id after `corrected` is applied."""
        return list(map(dict(self.corrected).get, corpus.ids, corpus.authors, strict=True))

    def get_excluded_names(self, corpus: Corpus) -> set[str]:
        """Return the current names whose author ids are all excluded."""
        if not self.excluded_authors:
            return set()
        excluded_ids = set(self._resolve_excluded_ids())
        names = self._map_ids_to_names(set(self.get_author_ids(corpus)))
        included = {name for author_id, name in names.items() if author_id not in excluded_ids}
        return set(names.values()) - included

    def describe(self) -> list[str]:
        """Describe the edits for an analyst.

        Returns
        -------
        list of str
            One sentence per edit.
        """
        return [sentence for sentence, _, _ in self.iter_entries()]

    def iter_entries(self) -> Iterator[tuple[str, str, Any]]:
        """Yield (sentence, field_name, item) per edit. `without_edit` takes the last two."""
        for text_id, author in self.corrected:
            outcome = (
                f"given to {self.get_author_name(author)}" if author else "made a questioned text"
            )
            yield f'Text "{text_id}" was {outcome}.', "corrected", (text_id, author)
        for author_id, name in self.renamed:
            old_name = author_id.rstrip(_REUSED_NAME_SUFFIX)
            sentence = f"The texts of {old_name} count as those of {name}."
            yield sentence, "renamed", (author_id, name)
        column, values = self.subset or ("", ())
        authors = dict.fromkeys(map(self.get_author_name, self.excluded_authors))
        for field_name, sentence in {
            "subset": f"Only texts whose {column} is {' or '.join(values)} are used.",
            "excluded_authors": f"Authors left out: {', '.join(authors)}.",
            "excluded_texts": f"Texts left out: {', '.join(self.excluded_texts)}.",
            "drop_repeats": "Of an author's repeated texts only the first is used, and none that "
            "also stands under another author.",
            "join_words": f"Short known texts were joined to {self.join_words} words or more.",
            "split_words": f"Long known texts were split into about {self.split_words} words.",
        }.items():
            if getattr(self, field_name):
                yield sentence, field_name, None
        for passage in self.removed_passages:
            yield f'"{passage}" is removed wherever it stands.', "removed_passages", passage

    def _resolve_ids(self, names: Iterable[str]) -> list[str]:
        """List every author id that maps to one of `names`, whether or not a text has it."""
        renamed, ids = dict(self.renamed), []
        for name in names:
            unrenamed_id = name
            while unrenamed_id in renamed:
                unrenamed_id += _REUSED_NAME_SUFFIX
            ids += [author_id for author_id, new_name in self.renamed if new_name == name]
            ids.append(unrenamed_id)
        return ids

    def _resolve_excluded_ids(self) -> tuple[str, ...]:
        """Extend `excluded_authors`, which may contain new names, with the ids behind them."""
        names = set(self.excluded_authors) - dict(self.renamed).keys()
        ids = (author_id for author_id, name in self.renamed if name in names)
        return tuple(dict.fromkeys([*self.excluded_authors, *ids]))

    def _map_ids_to_names(self, ids: Collection[str | None]) -> dict[str | None, str]:
        renamed = dict(self.renamed)
        return {
            author_id: renamed.get(author_id, author_id.rstrip(_REUSED_NAME_SUFFIX))
            for author_id in ids
            if author_id
        }

    def _filter_rows(self, frame: pd.DataFrame, excluded_names: set[str]) -> pd.DataFrame:
        mask = ~frame["author"].isin(excluded_names) & ~frame["id"].isin(self.excluded_texts)
        if self.subset and self.subset[0] in frame:
            column, values = self.subset
            # A questioned text with no value in `column` passes the filter.
            mask &= frame[column].isin(values) | (frame["author"].isna() & frame[column].isna())
        return frame if mask.all() else frame[mask]

    def _remove_passages(
        self, frame: pd.DataFrame
    ) -> tuple[pd.DataFrame, dict[str, PassageRemoval]]:
        """Remove `removed_passages` from every text, and drop the texts that become blank."""
        if not self.removed_passages:
            return frame, {}
        search = compile_passage_pattern(*self.removed_passages).search
        texts, removals = frame["text"].tolist(), {}
        for row, text_id in enumerate(frame["id"].tolist()):
            text = texts[row]
            if search(text) and (removal := compute_removal(text, self.removed_passages)).spans:
                removals[text_id], texts[row] = removal, removal.remaining_text
        return frame.assign(text=texts).loc[[bool(text.strip()) for text in texts]], removals


def _drop_duplicates(frame: pd.DataFrame) -> pd.DataFrame:
    known = frame[frame["author"].notna()]
    groups = known["author"].groupby(find_duplicate_groups(known["text"].tolist()))
    return frame.drop(known.index[(groups.transform("nunique") > 1) | (groups.cumcount() > 0)])


def _join_short_texts(frame: pd.DataFrame, word_count: int) -> pd.DataFrame:
    """Join each author's short texts, in order, into texts of at least `word_count` words."""
    lengths = np.array([estimate_word_count(text) for text in frame["text"]], dtype=int)
    is_short = frame["author"].notna().to_numpy() & (lengths < word_count)
    key_columns = [name for name in _JOIN_KEY_COLUMNS if name in frame]
    first_rows = np.arange(len(frame))
    for indices in frame[is_short].groupby(key_columns, dropna=False).indices.values():
        rows = np.flatnonzero(is_short)[indices]
        first_rows[rows] = _assign_join_groups(rows, lengths, word_count)
    groups = frame.groupby(first_rows)
    # A joined text keeps a column's value only if all its parts have that value.
    joined = groups.first().where(groups.nunique(dropna=False) == 1)
    texts: dict[int, list[str]] = {}
    for first_row, text in zip(first_rows.tolist(), frame["text"].tolist(), strict=True):
        texts.setdefault(first_row, []).append(text)
    joined["text"] = ["\n".join(texts[first_row]) for first_row in joined.index]
    joined["id"] = [
        f"{first_id} +{size - 1}" if size > 1 else first_id
        for first_id, size in zip(groups["id"].first(), groups.size(), strict=True)
    ]
    if "date" in frame:
        joined["date"] = groups["date"].last()
    return joined.reset_index(drop=True)


def _assign_join_groups(rows: np.ndarray, lengths: np.ndarray, word_count: int) -> list[int]:
    """Map `rows` to the first row of their group. A short last group joins the previous one."""
    first_rows: list[int] = []
    start = group_length = 0
    for index, row in enumerate(rows):
        if group_length >= word_count:
            start, group_length = index, 0
        first_rows.append(rows[start])
        group_length += lengths[row]
    if group_length < word_count and start:
        first_rows[start:] = [first_rows[start - 1]] * (len(rows) - start)
    return first_rows


def _split_long_texts(frame: pd.DataFrame, word_count: int) -> pd.DataFrame:
    """Split known texts into chunks of about `word_count` words, which share an `origin` value."""
    texts = frame["text"].tolist()
    chunks_by_text = [
        split_into_chunks(text, word_count) if is_known else [text]
        for text, is_known in zip(texts, frame["author"].notna().tolist(), strict=True)
    ]
    if all(len(chunks) == 1 for chunks in chunks_by_text):
        return frame
    # Near duplicates may be cut at different offsets, so their chunks must share an origin too.
    origins = frame["id"].groupby(find_duplicate_groups(texts)).transform("first")
    if "origin" in frame:
        origins = frame["origin"].fillna(origins)
    rows = np.repeat(np.arange(len(frame)), [len(chunks) for chunks in chunks_by_text])
    split = frame.drop(columns="text").assign(origin=origins).iloc[rows].reset_index(drop=True)
    split["text"] = [chunk for chunks in chunks_by_text for chunk in chunks]
    split["id"] = [
        f"{text_id} #{number}" if len(chunks) > 1 else text_id
        for text_id, chunks in zip(frame["id"], chunks_by_text, strict=True)
        for number in range(1, len(chunks) + 1)
    ]
    return split
