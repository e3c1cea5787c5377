"""Normalize the rows of every reader, so that results do not depend on the file format.

This stage assigns text ids, resolves author names, parses dates, drops the messages that an earlier
file already contains, and omits the parts of texts that the author did not write.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nonstd.reading.dates import DateParser
from nonstd.reading.omission_rules import find_candidate_rows, split_into_parts
from nonstd.reading.omissions import (
    OPEN_MARKER,
    OriginalText,
    assign_keys,
    join_used_parts,
    remove_marked_parts,
)
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport, NoteType, SkipReason
from nonstd.reading.tables import (
    ACCOUNT_COLUMN,
    OWNER_ALIASES,
    OWNER_NAME,
    STRING_TYPE,
    RowBatch,
    build_string_array,
    repeat_string,
)

type _Columns = dict[str, pa.Array]
# Author as named in the file, text, timestamp as written, and timestamp in ISO 8601.
type _Message = tuple[str | None, str | None, str | None, str | None]

# These platforms export one file per conversation, so "Me" is one person throughout the export.
# The value is the number of levels between a file and the export's root directory.
_EXPORT_DEPTHS = {"imessage": 1, "messenger": 1, "sigtop": 1, "x": 1, "signal": 2}
_INVISIBLE_CHARACTERS = dict.fromkeys([0, 0x200B, 0x200E, 0x200F, 0xFEFF, *range(0x202A, 0x202F)])
# Names that a platform gives to every deleted or unknown account.
_PLACEHOLDER_NAME = re.compile(
    r"(/?u/)?\[(deleted|removed)\]|deleted[ _]?(user|account)(#0000)?|no-sender|\(unknown\)"
    r"|(facebook|instagram|messenger|unknown)[ -](user|nutzer(/?in)?)|instagrammer"
    r"|utilisateur (de )?(facebook|instagram)|(usuario|usuário|utente) (de |do |di )?(facebook"
    r"|instagram)|gelöschtes konto|compte supprimé|cuenta eliminada|conta excluída"
    r"|account eliminato|verwijderd account|удал[её]нный аккаунт",
    re.I,
)


def normalize_author_name(name: str) -> str | None:
    """Apply NFC, remove invisible characters and collapse whitespace. A blank name gives None."""
    visible = unicodedata.normalize("NFC", name).translate(_INVISIBLE_CHARACTERS)
    return " ".join(visible.split()) or None


@dataclass
class ReadingState:
    """The state shared by all files of one reading: account names and the messages seen."""

    has_multiple_files: bool = False
    # Message hash -> the detector of the first file that contains the message.
    message_files: dict[int, _OverlapDetector] = field(default_factory=dict)
    _account_names: dict[tuple[str, str], str] = field(default_factory=dict)
    _used_names: set[tuple[str, str]] = field(default_factory=set)

    def resolve_account_name(self, platform: str, account: str, display_name: str | None) -> str:
        """Return the account's unique name: its first `display_name`, suffixed if already used."""
        if (platform, account) not in self._account_names:
            name = display_name or account
            if (platform, name) in self._used_names:
                name = f"{name} ({account.removeprefix(f'{name}, ')})"
            self._account_names[platform, account] = name
            self._used_names.add((platform, name))
        return self._account_names[platform, account]


@dataclass
class _OverlapDetector:
    """Detects the messages of one file that an earlier file contains, as in a repeated export.

    Messages are equal if their author, text and time are. A person can send the same text to two
    chats within a minute, so an isolated match is not enough: it must be part of a run of matches,
    or lie at both the end of the earlier file and the start of this one.
    """

    state: ReadingState
    file_name: str
    owner_account: str  # identifies the "Me" of this file
    earlier_file: _OverlapDetector | None = None
    key_counts: Counter[int] = field(default_factory=Counter)
    _prefix_hash: int = 0  # of all messages so far
    _last_keys: frozenset[int] = frozenset()

    def find_duplicates(self, messages: list[_Message], is_chat: bool, is_mail: bool) -> list[bool]:
        is_first_batch = not self.key_counts
        key_sets = list(self._hash_messages(messages, is_chat))
        files = [self._find_earlier_file(keys) for keys in key_sets]
        duplicates: list[bool] = []
        for is_duplicate, run in groupby(files, bool):
            start, count = len(duplicates), len(list(run))
            if is_duplicate and not is_mail and count < 3:
                authors = {message[0] for message in messages[start : start + count]}
                earlier = files[start + count - 1]
                ends_earlier_file = earlier and earlier._last_keys & key_sets[count - 1]
                is_whole_batch = count == len(messages)
                is_duplicate = len(authors) > 1 or (
                    is_first_batch and not start and bool(ends_earlier_file or is_whole_batch)
                )
            if is_duplicate and not self.earlier_file:
                self.earlier_file = earlier = files[start]
                self.owner_account = earlier.owner_account if earlier else self.owner_account
            duplicates += [is_duplicate] * count
        for keys in key_sets:
            for key in keys:
                self.state.message_files.setdefault(key, self)
        self._last_keys = key_sets[-1] if key_sets else self._last_keys
        return duplicates

    def _find_earlier_file(self, keys: Iterable[int]) -> _OverlapDetector | None:
        return next(filter(None, map(self.state.message_files.get, keys)), None)

    def _hash_messages(self, messages: list[_Message], is_chat: bool) -> Iterator[frozenset[int]]:
        """Hash both forms of the timestamp: an older export may have only ambiguous dates."""
        for author, text, raw_time, iso_time in messages:
            times = {time for time in (raw_time, iso_time) if time and ":" in time}
            keys = {hash((author, text, time)) for time in times}
            if is_chat and not keys:  # an undated log can only overlap in a common prefix
                self._prefix_hash = hash((self._prefix_hash, author, text))
                keys = {self._prefix_hash}
            self.key_counts.update(keys)
            yield frozenset(hash((key, self.key_counts[key])) for key in keys)


def normalize_batches(
    batches: Iterable[RowBatch], file: InputFile, report: FileReport, state: ReadingState
) -> Iterator[pa.Table]:
    """Yield tables in which every row has an id, an author or null, and only that author's text."""
    normalizer = _FileNormalizer(file, report, state)
    yield from map(normalizer.normalize_batch, batches)
    if normalizer.overlap:
        normalizer.overlap.key_counts.clear()  # frees memory: `state` keeps the detector alive


class _FileNormalizer:
    def __init__(self, file: InputFile, report: FileReport, state: ReadingState) -> None:
        self.file, self.report, self.state = file, report, state
        self.date_parser = DateParser(file.options.day_first)
        self.keep = frozenset(file.options.keep)
        self.overlap: _OverlapDetector | None = None
        self.row_count = self.id_count = 0

    def normalize_batch(self, batch: RowBatch) -> pa.Table:
        file, report, count = self.file, self.report, len(batch.table)
        row_numbers = np.asarray(batch.row_numbers, np.int32)
        if batch.day_first is not None:
            self.date_parser.day_first = batch.day_first
        table = batch.table.combine_chunks()
        raw_columns = {name: table[name].chunk(0) for name in table.column_names}
        report.has_author_field = "author" in raw_columns
        texts = _normalize_line_endings(raw_columns.pop("text"))
        columns = {name: _clean_label_column(column) for name, column in raw_columns.items()}
        columns["id"] = self._assign_ids(columns.get("id"), texts, row_numbers)
        for name, value in {"author": file.author, **file.labels}.items():
            columns.setdefault(name, repeat_string(value, count))
        columns["author"] = _map_distinct(
            columns["author"], lambda names: [*map(normalize_author_name, names)]
        )
        if raw_dates := columns.get("date"):
            columns |= _parse_date_column(raw_dates, self.date_parser, report)
        is_duplicate = self._find_duplicates(texts, columns, raw_dates)
        stated_authors, accounts = columns["author"], columns.pop(ACCOUNT_COLUMN, None)
        if report.has_author_field:
            columns["author"] = self._resolve_authors(stated_authors, accounts)
        texts, is_used = self._omit_parts(
            texts, stated_authors, columns, row_numbers, ~is_duplicate
        )
        if file.options.questioned:
            if report.has_author_field:
                columns["stated_author"] = columns["author"]
            columns["author"] = pa.nulls(count, STRING_TYPE)
        if self.overlap and self.overlap.earlier_file:
            description = f"already read from {self.overlap.earlier_file.file_name}"
            report.skip_rows(
                SkipReason.DUPLICATE, *row_numbers[is_duplicate].tolist(), description=description
            )
        is_blank = pc.or_(pc.utf8_is_space(texts), pc.equal(texts, "")).fill_null(True)
        is_blank = is_blank.to_numpy(zero_copy_only=False)
        report.skip_rows(SkipReason.NO_TEXT, *row_numbers[is_used & is_blank].tolist())
        is_used &= ~is_blank
        positions = self.row_count + 1 + np.flatnonzero(is_used)
        report.row_locations.append(np.array([positions, row_numbers[is_used]], np.int32))
        self.row_count += count
        table = pa.table({"text": texts, **columns})
        return table if is_used.all() else table.filter(is_used)

    def _assign_ids(
        self, file_ids: pa.Array | None, texts: pa.Array, row_numbers: np.ndarray
    ) -> pa.Array:
        """Fill missing `file_ids` with the file's stem and the text's number, as in "posts:12".

        Chat notices are not numbered. A restored one is identified by its line: "chat:line 7".
        """
        if file_ids is not None and not file_ids.null_count:
            self.id_count += len(texts)
            return file_ids
        is_numbered = np.ones(len(texts), bool)
        if not self.report.columns and _has_markers(texts):
            rows = np.flatnonzero(pc.match_substring(texts, OPEN_MARKER).fill_null(False))
            is_numbered[rows] = [
                bool(remove_marked_parts(text).strip()) for text in texts.take(rows).to_pylist()
            ]
        numbers = pa.array(self.id_count + is_numbered.cumsum()).cast(STRING_TYPE)
        self.id_count += int(is_numbered.sum())
        if not is_numbered.all():
            locations = _add_prefix(f"{self.report.unit} ", pa.array(row_numbers).cast(STRING_TYPE))
            numbers = pc.if_else(is_numbered, numbers, locations)
        stem = str(self.file.path).removesuffix(self.file.path.suffix)
        generated_ids = _add_prefix(f"{stem}:", numbers)
        return generated_ids if file_ids is None else pc.coalesce(file_ids, generated_ids)

    def _find_duplicates(
        self, texts: pa.Array, columns: _Columns, raw_dates: pa.Array | None
    ) -> np.ndarray:
        """Return a mask of the rows that an earlier file contains, shape (row_count,)."""
        file, platform = self.file, self.report.platform
        if not self.overlap:
            depth = _EXPORT_DEPTHS.get(platform)
            export_root = file.name.rsplit("/", depth)[0] if depth else file.name
            lacks_root = depth and file.name.count("/") < depth
            self.overlap = _OverlapDetector(
                self.state, file.name, platform if lacks_root else export_root
            )
        is_chat = "kind" in columns and columns["kind"][0].as_py() == "chat"
        if not self.state.has_multiple_files or not (raw_dates or is_chat):
            return np.zeros(len(texts), bool)
        nulls = pa.nulls(len(texts), STRING_TYPE)
        authors = pc.coalesce(columns.get(ACCOUNT_COLUMN, nulls), columns["author"])
        if file.options.questioned:  # a questioned excerpt of a known chat is not a duplicate
            authors = _add_prefix("questioned ", authors.fill_null(""))
        fields = (authors, texts, raw_dates or nulls, columns.get("date", nulls))
        messages = list(zip(*(values.to_pylist() for values in fields), strict=True))
        return np.array(self.overlap.find_duplicates(messages, is_chat, platform == "mail"))

    def _resolve_authors(self, authors: pa.Array, accounts: pa.Array | None) -> pa.Array:
        """Resolve placeholders and "Me", and give every account one unique name."""
        authors = _map_distinct(authors, lambda names: [*map(self._resolve_author, names)])
        if accounts is None:
            return authors
        pairs = list(zip(accounts.to_pylist(), authors.to_pylist(), strict=True))
        names = {
            (account, name): self.state.resolve_account_name(self.report.platform, account, name)
            for account, name in dict.fromkeys(pairs)
            if account
        }
        return build_string_array([names.get(pair, pair[1]) for pair in pairs])

    def _resolve_author(self, name: str) -> str | None:
        if _PLACEHOLDER_NAME.fullmatch(name):
            message = f'"{name}" may be many people, so it is not used as an author.'
            self.report.add_note(NoteType.PLACEHOLDER_AUTHOR, message)
            return None
        if name not in OWNER_ALIASES:
            return name
        self.report.has_owner = True
        if self.file.options.author:
            return self.file.options.author
        assert self.overlap
        owner = self.state.resolve_account_name("", self.overlap.owner_account, OWNER_NAME)
        if not self.file.options.questioned:
            message = f'The owner\'s messages are by "{owner}". Give their name.'
            self.report.add_note(NoteType.UNNAMED_OWNER, message, "author")
        return owner

    def _omit_parts(
        self,
        texts: pa.Array,
        stated_authors: pa.Array,
        columns: _Columns,
        row_numbers: np.ndarray,
        is_new: np.ndarray,
    ) -> tuple[pa.Array, np.ndarray]:
        """Return the texts without omitted parts, and `is_new` less the entirely omitted rows."""
        file, report = self.file, self.report
        rules_by_row = find_candidate_rows(texts, report.platform)
        rows = [row for row in rules_by_row if is_new[row]]
        if not rows:
            return texts, is_new
        sender_names = columns.get("sender_name", pa.nulls(len(texts), STRING_TYPE))
        fields = (texts, stated_authors, sender_names, columns["author"])
        is_used, is_changed, new_texts = is_new.copy(), np.zeros(len(texts), bool), []
        for row, text, stated_author, sender_name, author in zip(
            rows, *(values.take(rows).to_pylist() for values in fields), strict=True
        ):
            sender = f"{sender_name} <{stated_author}>" if sender_name else stated_author or ""
            parts = split_into_parts(text, sender, report.platform, rules_by_row[row])
            if not any(part.reason for part in parts):
                if (new_text := join_used_parts(parts)) != text:
                    is_changed[row] = True
                    new_texts.append(new_text)
                continue
            position, row_number = self.row_count + row + 1, int(row_numbers[row])
            keyed_parts = assign_keys(parts, f"{file.name}#{position}", self.keep)
            report.originals[position] = OriginalText(
                file.source_index, file.name, f"{report.unit} {row_number}", author, keyed_parts
            )
            is_changed[row] = True
            new_texts.append(new_text := join_used_parts(keyed_parts))
            omitted = [part for part in keyed_parts if not part.is_used]
            if new_text.strip():
                report.trimmed_counts.update({part.reason: 1 for part in omitted if part.reason})
            else:
                description = max(omitted, key=lambda part: len(part.text)).reason_description
                report.skip_rows(SkipReason.OMITTED, row_number, description=description)
                is_used[row] = False
        if new_texts:
            texts = pc.replace_with_mask(texts, is_changed, build_string_array(new_texts))
        return texts, is_used


def _has_markers(values: pa.Array) -> bool:
    return OPEN_MARKER.encode() in (values.buffers()[2] or pa.py_buffer(b"")).to_pybytes()


def _add_prefix(prefix: str, values: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(
        pa.scalar(prefix, STRING_TYPE), values, pa.scalar("", STRING_TYPE)
    )


def _normalize_line_endings(texts: pa.Array) -> pa.Array:
    """Convert line endings to LF and remove NULs. Other whitespace is evidence, and is kept."""
    data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)
    if (data == ord("\r")).any():
        texts = pc.replace_substring_regex(texts, "\r\n?", "\n")
    return texts if data.all() else pc.replace_substring(texts, "\0", "")


def _clean_label_column(column: pa.Array) -> pa.Array:
    """Remove marked parts (such as Word's hidden text), trim, and make blank cells null."""
    if _has_markers(column):
        column = _map_distinct(column, lambda cells: [*map(remove_marked_parts, cells)])
    column = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(column, ""), None, column)


def _map_distinct(
    column: pa.Array, convert: Callable[[list[str]], Sequence[str | None]]
) -> pa.Array:
    """Map `column` through one call of `convert` on its distinct values."""
    encoded = column.dictionary_encode()
    return build_string_array(convert(encoded.dictionary.to_pylist())).take(encoded.indices)


def _parse_date_column(raw_dates: pa.Array, parser: DateParser, report: FileReport) -> _Columns:
    """Return the column `date` and, if some values cannot be parsed, `date_as_written`."""
    # Placeholders such as "-" and ",," are missing values.
    raw_dates = pc.if_else(pc.match_substring_regex(raw_dates, r"[\pL\d]"), raw_dates, None)
    dates = _map_distinct(raw_dates, parser.parse_dates)
    if dates.null_count == raw_dates.null_count:
        return {"date": dates}
    unparsed = pc.if_else(dates.is_null(), raw_dates, None)
    if parser.has_ambiguous_dates:
        report.has_ambiguous_dates = True
        report.add_note(
            NoteType.AMBIGUOUS_DATES,
            "Its dates do not show whether the day or the month comes first, so they are kept as "
            "written and not used. Say which comes first.",
            "day_first",
        )
    elif NoteType.UNPARSED_DATES not in report.notes.values():
        example = unparsed.drop_null()[0].as_py()[:40]
        message = f'Dates such as "{example}" were not understood, and are kept as written.'
        report.add_note(NoteType.UNPARSED_DATES, message)
    return {"date": dates, "date_as_written": unparsed}
