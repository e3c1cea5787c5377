"""Differences between the texts stored in a case file and the output of the current readers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from nonstd.case.id_registry import FileSnapshot, TextRecord, match_snapshots
from nonstd.corpus.edits import Edits
from nonstd.formatting import format_count, format_list

DifferenceType = Literal["other words", "another author", "no longer read", "newly read"]
_DIFFERENCE_PHRASES: dict[DifferenceType, str] = {
    "other words": "with other words",
    "another author": "under another author",
    "no longer read": "no longer read",
    "newly read": "newly read",
}
_MAX_STORED_DIFFERENCES = 200  # for each file and difference type


@dataclass(frozen=True)
class TextDifference:
    """A text's old and new content or, for "another author", its old and new author."""

    text_id: str
    how: DifferenceType
    before: str
    now: str


@dataclass(frozen=True)
class Rereading:
    """A file that is read differently than when its case was saved."""

    sha256: str  # empty if the change concerns every file
    sentence: str
    differences: tuple[TextDifference, ...]


def compare_snapshots(
    old: Sequence[FileSnapshot], new: Sequence[FileSnapshot], saved_by: str
) -> Iterator[Rereading]:
    """Yield a record for each file whose texts or authors differ. `saved_by` took `old`."""
    for previous, current in _pair_snapshots(old, new):
        if previous and current and previous.table.equals(current.table):
            continue
        counts, differences = Counter[DifferenceType](), []
        for difference in _find_differences(_index_by_id(previous), _index_by_id(current)):
            counts[difference.how] += 1
            if counts[difference.how] <= _MAX_STORED_DIFFERENCES:
                differences.append(difference)
        if differences and (snapshot := current or previous):
            summary = format_list(
                f"{format_count(counts[difference_type], 'text')} {phrase}"
                for difference_type, phrase in _DIFFERENCE_PHRASES.items()
                if counts[difference_type]
            )
            sentence = f"{snapshot.name} is read otherwise than by {saved_by}: {summary}."
            yield Rereading(snapshot.sha256, sentence, tuple(differences))


def remap_edits(edits: Edits, old: Sequence[FileSnapshot], new: Sequence[FileSnapshot]) -> Edits:
    """Extend `edits` to cover the same texts after a reader has changed authors or split a text."""
    renamed, corrected = dict(edits.renamed), dict(edits.corrected)
    excluded_authors, excluded_texts = list(edits.excluded_authors), list(edits.excluded_texts)
    # New author -> text id -> old author.
    author_changes: dict[str | None, dict[str, str | None]] = defaultdict(dict)
    for previous, current in _pair_snapshots(old, new):
        old_records, new_records = _index_by_id(previous), _index_by_id(current)
        if len(old_records) == 1 and set(old_records) <= set(edits.excluded_texts):
            excluded_texts += new_records  # an excluded document that is now split into messages
        for text_id in old_records.keys() & new_records.keys() - corrected.keys():
            author_changes[new_records[text_id].author][text_id] = old_records[text_id].author
    for author, old_authors in author_changes.items():
        if author and len(distinct_authors := set(old_authors.values())) == 1:
            if (old_author := distinct_authors.pop()) in renamed:
                renamed.setdefault(author, renamed[old_author])
            if old_author in edits.excluded_authors:
                excluded_authors.append(author)
            continue
        for text_id, old_author in sorted(old_authors.items()):
            if old_author != author and old_author in edits.excluded_authors:
                excluded_texts.append(text_id)
            elif old_author != author and old_author in renamed:
                corrected[text_id] = old_author
    return replace(
        edits,
        corrected=tuple(corrected.items()),
        renamed=tuple(renamed.items()),
        excluded_authors=tuple(dict.fromkeys(excluded_authors)),
        excluded_texts=tuple(dict.fromkeys(excluded_texts)),
    )


def _pair_snapshots(
    old: Sequence[FileSnapshot], new: Sequence[FileSnapshot]
) -> list[tuple[FileSnapshot | None, FileSnapshot | None]]:
    """The outer join of `old` and `new` on the file."""
    matches = match_snapshots(new, old)
    matched = set(matches)
    unmatched = ((snapshot, None) for snapshot in old if snapshot not in matched)
    return [*zip(matches, new, strict=True), *unmatched]


def _index_by_id(snapshot: FileSnapshot | None) -> dict[str, TextRecord]:
    return dict(zip(snapshot.get_ids(), snapshot.get_records(), strict=True)) if snapshot else {}


def _find_differences(
    old_records: dict[str, TextRecord], new_records: dict[str, TextRecord]
) -> Iterator[TextDifference]:
    for text_id, old in old_records.items():
        if (new := new_records.get(text_id)) is None:
            yield TextDifference(text_id, "no longer read", old.text, "")
            continue
        if new.text != old.text:
            yield TextDifference(text_id, "other words", old.text, new.text)
        if new.author != old.author:
            yield TextDifference(text_id, "another author", old.author or "", new.author or "")
    for text_id, new in new_records.items():
        if text_id not in old_records:
            yield TextDifference(text_id, "newly read", "", new.text)
