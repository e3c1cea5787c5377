"""Stable text ids, so that edits and parameters keep referring to the same texts.

Readers derive an id from the file name and the text's position, so removing a file or changing its
reading options could give that id to another text. The registry stores a snapshot of each file's
texts and aligns every new snapshot with the previous one. A matched text keeps its id, and the id
of a removed text is retired if anything may refer to it.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Levenshtein

from nonstd.case.keys import compute_content_key
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.loading import LoadResult, UniqueIdAllocator
from nonstd.reading.sources import Source
from nonstd.reading.tables import STRING_TYPE, build_string_array

# Case files store these column names. "place" is the record number, and "choices" the options key.
SNAPSHOT_SCHEMA = pa.schema(
    {"id": STRING_TYPE, "place": pa.int64(), "author": STRING_TYPE, "text": STRING_TYPE}
)
_FILE_COLUMNS = ("state", "role", "file", "sha256", "choices")
_ACTIVE_STATE, _RETIRED_STATE = "present", "gone"
# What follows the file name in an id: "posts:12", "chat:line 7", "note.txt (2)".
_POSITION_SUFFIX, _NUMBER_SUFFIX = r":(\w+ )?\d+$", r"( \(\d+\))+$"


class TextRecord(NamedTuple):
    record_number: int  # the row, line or message number in the file
    author: str | None
    text: str


@dataclass(frozen=True, eq=False)
class FileSnapshot:
    """The texts that were read from one file."""

    name: str
    sha256: str  # of the file, or of the archive that contains it
    options_key: str  # a content key of the source with its reading options
    table: pa.Table  # has `SNAPSHOT_SCHEMA`; a retired id's author and text are null

    @property
    def file_key(self) -> tuple[str, str]:
        return self.name, self.sha256

    def get_records(self) -> list[TextRecord]:
        columns = (self.table[name].to_pylist() for name in ("place", "author", "text"))
        return list(map(TextRecord, *columns, strict=True))

    def get_ids(self) -> list[str]:
        return self.table["id"].to_pylist()

    def get_authors(self) -> set[str]:
        return set(self.table["author"].drop_null().unique().to_pylist())


@dataclass(frozen=True, eq=False)
class TextIdRegistry:
    """By role, a snapshot of each loaded file, and the retired ids of removed texts."""

    active: Mapping[str, tuple[FileSnapshot, ...]] = field(default_factory=dict)
    retired: Mapping[str, tuple[FileSnapshot, ...]] = field(default_factory=dict)
    saved_by: str | None = None  # the version that took the snapshots, until the files are reread
    # Of the files removed since the case was opened. Saving redacts them, and does not store this.
    removed_names: frozenset[str] = frozenset()

    @property
    def active_snapshots(self) -> list[FileSnapshot]:
        return list(chain.from_iterable(self.active.values()))

    @property
    def retired_snapshots(self) -> list[FileSnapshot]:
        return list(chain.from_iterable(self.retired.values()))

    @property
    def file_names(self) -> set[str]:
        return {snapshot.name for snapshot in self.active_snapshots + self.retired_snapshots}

    def get_active_ids(self, role: str) -> list[str]:
        return [text_id for snapshot in self.active.get(role, ()) for text_id in snapshot.get_ids()]

    def get_retired_ids(self, role: str) -> list[str]:
        snapshots = self.retired.get(role, ())
        return [text_id for snapshot in snapshots for text_id in snapshot.get_ids()]

    def assign_ids(
        self,
        role: str,
        sources: Sequence[Source],
        loaded: LoadResult,
        *,
        referenced_ids: Collection[str] = (),
        reserved_ids: Iterable[str] = (),
    ) -> tuple[TextIdRegistry, LoadResult]:
        """Return the registry with `role`'s new snapshots, and `loaded` with stable ids.

        A removed text's id is retired if the text had no author or is in `referenced_ids`. A new
        text without an author gets none of `reserved_ids`.
        """
        old, retired = self.active.get(role, ()), self.retired.get(role, ())
        new = list(take_snapshots(sources, loaded))
        if suffixed_names := _find_suffixed_authors(new, old, loaded):
            platforms = [file.platform for file in loaded.summary.files]
            rows = zip(loaded.file_indices.tolist(), loaded.corpus.authors, strict=True)
            authors = [suffixed_names.get((platforms[index], name), name) for index, name in rows]
            loaded = _replace_columns(loaded, author=authors)
        matched_ids = _inherit_removed_ids(list(_match_ids(new, old, retired)), new, old)
        used_ids = set(matched_ids)
        retiring = (
            _retire_ids(snapshot, used_ids, referenced_ids)
            for snapshot in (*retired, *old)
            if not used_ids.issuperset(snapshot.get_ids())
        )
        file_keys = {snapshot.file_key for snapshot in new}
        removed = (snapshot for snapshot in old if snapshot.file_key not in file_keys)
        registry = replace(
            self,
            retired={
                **self.retired,
                role: tuple(snapshot for snapshot in retiring if len(snapshot.table)),
            },
            removed_names=self.removed_names | collect_file_names(removed),
        )
        ids = _allocate_missing_ids(
            matched_ids, loaded.corpus, registry.get_retired_ids(role), set(reserved_ids)
        )
        if suffixed_names or ids != loaded.corpus.ids.tolist():
            loaded = _replace_columns(loaded, id=ids)
            new = list(take_snapshots(sources, loaded))
        return replace(registry, active={**self.active, role: tuple(new)}), loaded

    def to_table(self) -> pa.Table:
        """One row for each text, as a case file stores it."""
        tables, file_rows = [], []
        for state, by_role in ((_ACTIVE_STATE, self.active), (_RETIRED_STATE, self.retired)):
            for role, snapshots in by_role.items():
                for snapshot in snapshots:
                    tables.append(snapshot.table)
                    file_rows.append((state, role, *snapshot.file_key, snapshot.options_key))
        table = pa.concat_tables([SNAPSHOT_SCHEMA.empty_table(), *tables])
        file_indices = np.repeat(np.arange(len(tables)), np.array(list(map(len, tables)), int))
        for index, name in enumerate(_FILE_COLUMNS):
            values = build_string_array([row[index] for row in file_rows]).dictionary_encode()
            table = table.append_column(name, values.take(file_indices))
        return table

    @classmethod
    def from_table(cls, table: pa.Table, saved_by: str) -> TextIdRegistry:
        """Invert `to_table`."""
        snapshots: dict[str, dict[str, list[FileSnapshot]]] = defaultdict(lambda: defaultdict(list))
        texts, start = table.select(SNAPSHOT_SCHEMA.names).cast(SNAPSHOT_SCHEMA), 0
        file_rows = zip(*(table[name].to_pandas().tolist() for name in _FILE_COLUMNS), strict=True)
        for (state, role, name, sha256, options_key), rows in groupby(file_rows):
            row_count = sum(1 for _ in rows)
            snapshot = FileSnapshot(name, sha256, options_key, texts.slice(start, row_count))
            snapshots[state][role].append(snapshot)
            start += row_count
        active, retired = (
            {role: tuple(role_snapshots) for role, role_snapshots in snapshots[state].items()}
            for state in (_ACTIVE_STATE, _RETIRED_STATE)
        )
        return cls(active, retired, saved_by)


def take_snapshots(sources: Sequence[Source], loaded: LoadResult) -> Iterator[FileSnapshot]:
    """Split `loaded`, which was read from `sources`, into one snapshot for each file."""
    frame, start = loaded.corpus.to_frame().assign(place=loaded.record_numbers), 0
    columns = [pa.array(frame[column.name], column.type) for column in SNAPSHOT_SCHEMA]
    table = pa.table(columns, schema=SNAPSHOT_SCHEMA)
    options_keys = [compute_content_key(source) for source in sources]
    for report in loaded.summary.files:
        index, texts = report.source_index, table.slice(start, report.text_count)
        yield FileSnapshot(report.name, sources[index].sha256, options_keys[index], texts)
        start += report.text_count


def match_snapshots(
    new: Sequence[FileSnapshot], old: Sequence[FileSnapshot]
) -> list[FileSnapshot | None]:
    """For each snapshot in `new`, the same file's snapshot in `old`, or None.

    A file may be loaded twice with different options, so equal options are matched first.
    """
    unmatched = defaultdict(list)
    for snapshot in old:
        unmatched[snapshot.file_key].append(snapshot)
    matches: list[FileSnapshot | None] = [None] * len(new)
    for requires_equal_options in (True, False):
        for index, snapshot in enumerate(new):
            candidates = [
                candidate
                for candidate in unmatched[snapshot.file_key]
                if candidate.options_key == snapshot.options_key or not requires_equal_options
            ]
            if candidates and matches[index] is None:
                matches[index] = candidates[0]
                unmatched[snapshot.file_key].remove(candidates[0])
    return matches


def collect_file_names(snapshots: Iterable[FileSnapshot]) -> set[str]:
    """The files' names and the id prefixes derived from them, such as "posts.csv" and "posts:"."""
    names = set()
    for snapshot in snapshots:
        ids = pc.replace_substring_regex(snapshot.table["id"], _NUMBER_SUFFIX, "")
        prefixes = pc.replace_substring_regex(ids, _POSITION_SUFFIX, ":").unique()
        # Ids from the file's id column do not contain its name.
        has_name = pc.match_substring(prefixes, PurePosixPath(snapshot.name).stem)
        names |= {snapshot.name, *prefixes.filter(has_name).to_pylist()}
    return names


def _replace_columns(loaded: LoadResult, **columns: Any) -> LoadResult:
    frame = loaded.corpus.to_frame().assign(**columns)
    return replace(loaded, corpus=Corpus(frame, loaded.summary))


def _find_suffixed_authors(
    new: Sequence[FileSnapshot], old: Sequence[FileSnapshot], loaded: LoadResult
) -> dict[tuple[str, str], str]:
    """Map (platform, name as read) to the disambiguated name that the author had before.

    A second Alex is read as "Alex (7)", and must keep that name when the first one's file is
    removed.
    """
    suffixed_names = {}
    for current, previous, report in zip(
        new, match_snapshots(new, old), loaded.summary.files, strict=True
    ):
        if previous and report.platform and report.has_author_field:
            old_authors, new_authors = previous.get_authors(), current.get_authors()
            for name in old_authors - new_authors:
                if (base_name := name.rpartition(" (")[0]) in new_authors - old_authors:
                    suffixed_names[report.platform, base_name] = name
    return suffixed_names


def _match_ids(
    new: Sequence[FileSnapshot], old: Sequence[FileSnapshot], retired: Sequence[FileSnapshot]
) -> Iterator[list[str | None]]:
    """For each snapshot in `new`, its texts' existing ids; None for a text that has none."""
    retired_ids: dict[tuple[str, str], dict[int, list[str]]] = {}
    for snapshot in retired:
        for record, text_id in zip(snapshot.get_records(), snapshot.get_ids(), strict=True):
            by_number = retired_ids.setdefault(snapshot.file_key, {})
            by_number.setdefault(record.record_number, []).append(text_id)
    for current, previous in zip(new, match_snapshots(new, old), strict=True):
        if previous and current.table["text"].equals(previous.table["text"]):
            yield [*previous.get_ids()]
            continue
        ids: list[str | None] = [None] * len(current.table)
        if previous or current.file_key in retired_ids:
            records, old_ids = current.get_records(), previous.get_ids() if previous else []
            old_rows = _align_records(previous.get_records(), records) if previous else {}
            for row, record in enumerate(records):
                if row in old_rows:
                    ids[row] = old_ids[old_rows[row]]
                elif available := retired_ids.get(current.file_key, {}).get(record.record_number):
                    ids[row] = available.pop(0)
        yield ids


def _inherit_removed_ids(
    ids_by_file: list[list[str | None]], new: Sequence[FileSnapshot], old: Sequence[FileSnapshot]
) -> list[str | None]:
    """Flatten `ids_by_file`, giving an unmatched text the id of an equal text of a removed file.

    Overlapping exports are deduplicated, so removing one moves its messages to the other.
    """
    file_keys = {snapshot.file_key for snapshot in new}
    removed = [snapshot for snapshot in old if snapshot.file_key not in file_keys]
    if removed and any(None in ids for ids in ids_by_file):
        available: dict[tuple[str | None, str], deque[str]] = defaultdict(deque)
        for snapshot in removed:
            for record, text_id in zip(snapshot.get_records(), snapshot.get_ids(), strict=True):
                available[record.author, record.text].append(text_id)
        for snapshot, ids in zip(new, ids_by_file, strict=True):
            for row, record in enumerate(snapshot.get_records() if None in ids else ()):
                if ids[row] is None and available.get((record.author, record.text)):
                    ids[row] = available[record.author, record.text].popleft()
    return [text_id for ids in ids_by_file for text_id in ids]


def _retire_ids(
    snapshot: FileSnapshot, used_ids: set[str | None], referenced_ids: Collection[str]
) -> FileSnapshot:
    """Keep the unused ids that must stay reserved, without their authors and texts."""
    table = snapshot.table
    is_unsigned = table["author"].is_null().to_pylist()
    rows = [
        row
        for row, text_id in enumerate(snapshot.get_ids())
        if text_id not in used_ids and (is_unsigned[row] or text_id in referenced_ids)
    ]
    columns = table.select(["id", "place"]).take(pa.array(rows, pa.int64())).columns
    nulls = pa.nulls(len(rows), STRING_TYPE)
    return replace(snapshot, table=pa.table([*columns, nulls, nulls], schema=SNAPSHOT_SCHEMA))


def _allocate_missing_ids(
    matched_ids: list[str | None], corpus: Corpus, retired_ids: list[str], reserved_ids: set[str]
) -> list[str]:
    """Replace each None with the reader's id, adding a numeric suffix on a collision."""
    used_ids = {*filter(None, matched_ids), *retired_ids}
    reader_ids, authors = corpus.ids.tolist(), corpus.authors
    ids = [matched or reader_id for matched, reader_id in zip(matched_ids, reader_ids, strict=True)]
    colliding_rows = [
        row
        for row, reader_id in enumerate(reader_ids)
        if matched_ids[row] is None
        and (reader_id in used_ids or (reader_id in reserved_ids and authors[row] is None))
    ]
    if colliding_rows:
        allocator = UniqueIdAllocator()
        allocator.allocate_ids(build_string_array(list({*ids, *used_ids, *reserved_ids})))
        requested = build_string_array([reader_ids[row] for row in colliding_rows])
        unique_ids = allocator.allocate_ids(requested).to_pylist()
        for row, unique_id in zip(colliding_rows, unique_ids, strict=True):
            ids[row] = unique_id
    return ids


_RecordKey = Callable[[TextRecord], Hashable]
# Record numbers alone would suffice, unless a later reader numbers the records differently.
_ALIGNMENT_KEYS: tuple[_RecordKey, ...] = (
    lambda record: (record.record_number, record.text),
    lambda record: record.text,
    lambda record: record.record_number,
)


def _align_records(old: Sequence[TextRecord], new: Sequence[TextRecord]) -> dict[int, int]:
    """Map rows of `new` to rows of `old` by a recursive diff.

    Records are matched on the strictest key first, and the gaps between matches on the next key.
    """

    def align_rows(
        old_rows: range, new_rows: range, keys: Sequence[_RecordKey]
    ) -> Iterator[tuple[int, int]]:
        if not (old_rows and new_rows and keys):
            return
        key, *remaining_keys = keys
        old_start, new_start = old_rows.start, new_rows.start
        for new_row, old_row in _match_equal_keys(
            {row: key(old[row]) for row in old_rows}, {row: key(new[row]) for row in new_rows}
        ):
            gap = range(old_start, old_row), range(new_start, new_row)
            yield from align_rows(*gap, remaining_keys)
            yield new_row, old_row
            old_start, new_start = old_row + 1, new_row + 1
        gap = range(old_start, old_rows.stop), range(new_start, new_rows.stop)
        yield from align_rows(*gap, remaining_keys)

    # A document that is now split into messages must not match the message with its number.
    is_split = min(len(old), len(new)) == 1 < max(len(old), len(new))
    keys = _ALIGNMENT_KEYS[:-1] if is_split else _ALIGNMENT_KEYS
    return dict(align_rows(range(len(old)), range(len(new)), keys))


def _match_equal_keys(
    old: dict[int, Hashable], new: dict[int, Hashable]
) -> Iterator[tuple[int, int]]:
    """The (new row, old row) pairs that a Levenshtein alignment of the keys leaves unchanged."""
    codes = {key: code for code, key in enumerate(set(old.values()) & set(new.values()))}
    old_rows, new_rows = ([row for row, key in keys.items() if key in codes] for keys in (old, new))
    opcodes = Levenshtein.opcodes(
        [codes[old[row]] for row in old_rows], [codes[new[row]] for row in new_rows], score_hint=31
    )
    for opcode in opcodes:
        if opcode.tag == "equal":
            matched_rows = old_rows[opcode.src_start : opcode.src_end]
            yield from zip(new_rows[opcode.dest_start : opcode.dest_end], matched_rows, strict=True)
