"""The reading summary: which files and rows were read or skipped, and why."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import pandas as pd

from nonstd.errors import InputError
from nonstd.formatting import format_count, format_list
from nonstd.reading.limits import MAX_SKIPPED_ROWS
from nonstd.reading.omissions import OMISSION_REASONS, OriginalText

_MAX_ROW_NUMBERS = 20


class SkipReason(Enum):
    """Why a row was skipped. The value is the default description."""

    EMPTY_ROW = "empty"
    ABOVE_HEADER = "above the header"
    HEADER_ONLY = "a header with no rows under it"
    REPEATED_HEADER = "repeats the header"
    TOO_MANY_CELLS = "more cells than the header; put a text with separators in quotes"
    TOO_FEW_CELLS = "fewer cells than the header"
    INVALID_JSON = "not valid JSON"
    NOT_A_RECORD = "not a record"
    DAMAGED = "damaged"
    NO_TEXT = "no text"
    ATTACHMENTS_ONLY = "no text; nothing but attachments"
    BLANK_PAGE = "no text; blank or scanned"
    PREAMBLE = "before the first message"
    SYSTEM_NOTICE = "a system notice"
    CHAT_EVENT = "a title, a notice or an action"
    IRC_EVENT = "a join, an action or another line that is no message"
    DUPLICATE = "already read"
    OMITTED = "not the author's own words"


class NoteType(Enum):
    """The type of a warning about a file that was read."""

    AMBIGUOUS_DATES = auto()
    AMBIGUOUS_DIRECTION = auto()
    CHAT_TIMESTAMPS = auto()
    GUESSED_ENCODING = auto()
    IGNORED_CELLS = auto()
    IGNORED_PROSE = auto()
    INFERRED_AUTHOR = auto()
    LONGER_TEXT_COLUMN = auto()
    MAIL_HEADERS = auto()
    MARKUP = auto()
    NO_AUTHOR_COLUMN = auto()
    NON_UTF8_ENCODING = auto()
    PLACEHOLDER_AUTHOR = auto()
    RESTORED_LIGATURES = auto()
    RUNNING_HEADER = auto()
    SKIPPED_SHEET = auto()
    SPEAKER_LABELS = auto()
    SPEECH_TRANSCRIPT = auto()
    TRACKED_CHANGES = auto()
    UNBALANCED_QUOTES = auto()
    UNKNOWN_SHEET = auto()
    UNNAMED_OWNER = auto()
    UNPARSED_DATES = auto()
    UNREADABLE_GLYPHS = auto()


@dataclass
class SkippedRows:
    """The rows of one file that were skipped for one reason."""

    reason: SkipReason
    description: str
    count: int = 0
    row_numbers: list[int] = field(default_factory=list)  # 1-based; the first few only


@dataclass(frozen=True)
class SheetReport:
    """The table on one sheet of a workbook. The sheet was skipped if `text_column` is None."""

    columns: list[str]
    text_column: str | None
    author_column: str | None
    sample_rows: list[dict[str, str | None]]


@dataclass
class FileReport:
    """The outcome of reading one file, updated in place while it is read."""

    name: str
    source_index: int  # of the supplied file that is or contains this one
    format: str = ""
    unit: str = "row"  # what row numbers count: "row", "line", "message", ...
    text_count: int = 0
    skipped: list[SkippedRows] = field(default_factory=list)
    error: str | None = None  # why the file, or the remainder of it, could not be read
    exclusion_reason: str | None = None  # why it was deliberately not read
    notes: dict[str, NoteType] = field(default_factory=dict)  # message -> type
    columns: list[str] = field(default_factory=list)  # a table's original column names
    text_column: str | None = None
    author_column: str | None = None
    has_header_row: bool = False  # whether the `header` option applies to its format
    has_author_field: bool = False
    has_ambiguous_dates: bool = False  # the order of day and month is unknown
    sample_rows: list[dict[str, str | None]] = field(default_factory=list)
    sheets: dict[str, SheetReport] = field(default_factory=dict)  # by sheet name
    current_sheet: str | None = None
    suggested_text_column: str | None = None  # holds far more text than `text_column`
    platform: str = ""  # where the texts were written; selects the omission rules
    has_owner: bool = False  # whether it has messages by "Me"
    supports_one_text: bool = False  # whether the `one_text` option could change the result
    encoding: str | None = None  # None for UTF-8
    # Valid value of the `author_from` option -> (label, resulting author).
    author_options: dict[str, tuple[str, str]] = field(default_factory=dict)
    suggested_options: dict[str, str] = field(default_factory=dict)  # message -> option name
    # Per batch, shape (2, text_count): the 1-based position and the row number of every text.
    row_locations: list[np.ndarray] = field(default_factory=list, repr=False, compare=False)
    # 1-based position -> original, for the texts that were omitted in part or entirely.
    originals: dict[int, OriginalText] = field(default_factory=dict, repr=False)
    # Omission reason -> number of texts that were omitted in part.
    trimmed_counts: Counter[str] = field(default_factory=Counter)

    def skip_rows(self, reason: SkipReason, *row_numbers: int, description: str = "") -> None:
        """Record skipped rows. Raise `InputError` if nearly all of a large file is skipped."""
        if not row_numbers:
            return
        description = description or reason.value
        entry = next((entry for entry in self.skipped if entry.description == description), None)
        if entry is None:
            self.skipped.append(entry := SkippedRows(reason, description))
        entry.count += len(row_numbers)
        entry.row_numbers += row_numbers[: _MAX_ROW_NUMBERS - len(entry.row_numbers)]
        if entry.count > MAX_SKIPPED_ROWS + 10 * self.text_count:
            raise InputError("Nearly all of it is unusable. Check its columns and export it again.")

    def add_note(self, note_type: NoteType, message: str, option: str | None = None) -> None:
        """Record a warning once. `option` is the reading option that resolves it."""
        self.notes.setdefault(message, note_type)
        if option:
            self.suggested_options[message] = option

    @property
    def needs_columns(self) -> bool:
        return bool(self.columns) and self.text_column is None

    def format_messages(self) -> list[str]:
        """Return the warnings, followed by the counts of omitted parts."""
        return [*self.format_warnings(), *_format_trimmed_counts(self.trimmed_counts)]

    def format_warnings(self) -> list[str]:
        skip_messages = [
            f"Skipped {format_count(entry.count, self.unit)}: {entry.description} "
            f"({self.unit} {format_list(entry.row_numbers, entry.count)})."
            for entry in self.skipped
        ]
        return [*filter(None, [self.error, self.exclusion_reason]), *skip_messages, *self.notes]


@dataclass(frozen=True)
class ReadingSummary:
    """The outcome of reading a set of files, available as `Corpus.summary`.

    Parameters
    ----------
    files : tuple of FileReport
        One report for each file, in reading order.

    Examples
    --------
    >>> import nonstd
    >>> [report.name for report in nonstd.read("demo").summary.files]
    ['known.csv']
    """

    files: tuple[FileReport, ...] = ()

    def format_totals(self) -> str:
        """Return one sentence with the numbers of texts read and of files and rows skipped."""
        read_files = [report for report in self.files if report.text_count]
        text_count = sum(report.text_count for report in read_files)
        sheets = (sheet for report in read_files for sheet in report.sheets.values())
        skipped_counts = {
            "file": len(self.files) - len(read_files),
            "sheet": sum(not sheet.text_column for sheet in sheets),
            "row": sum(entry.count for report in self.files for entry in report.skipped),
        }
        skipped = [format_count(count, noun) for noun, count in skipped_counts.items() if count]
        return (
            f"Read {format_count(text_count, 'text')} from "
            f"{format_count(len(read_files), 'file')}; skipped {format_list(skipped) or 'nothing'}."
        )

    def format_warnings(self, include_options: bool = False) -> list[str]:
        """Return the distinct warnings, errors first, each prefixed with the files it concerns.

        With `include_options`, a warning names the flag and the argument that resolve it.
        """
        file_names = defaultdict(list)
        for report in sorted(self.files, key=lambda report: not report.error):
            for message in () if report.exclusion_reason else report.format_warnings():
                option = report.suggested_options.get(message) if include_options else None
                file_names[_append_option(message, option)].append(report.name)
        trimmed_counts: Counter[str] = Counter()
        for report in self.files:
            trimmed_counts.update(report.trimmed_counts)
        for message in _format_trimmed_counts(trimmed_counts):
            names = [report.name for report in self.files if report.trimmed_counts]
            file_names[_append_option(message, "keep" if include_options else None)] = names
        return [
            f"{format_list(names, max_items=3)}: {message}" for message, names in file_names.items()
        ]

    def omissions(self) -> pd.DataFrame:
        """List the parts of texts that were omitted because the author did not write them.

        Returns
        -------
        pandas.DataFrame
            One row per part, with the columns file, where, author, reason, text and key. Pass a
            key or a reason as `keep` to `nonstd.read` to restore the part.

        Examples
        --------
        >>> import nonstd
        >>> list(nonstd.read("demo").summary.omissions().columns)
        ['file', 'where', 'author', 'reason', 'text', 'key']
        """
        rows = [
            (text.file_name, text.location, text.author, part.reason, part.text, part.key)
            for report in self.files
            for text in report.originals.values()
            for part in text.parts
            if not part.is_used
        ]
        return pd.DataFrame(rows, columns=["file", "where", "author", "reason", "text", "key"])

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the outcome for each file.

        Returns
        -------
        pandas.DataFrame
            One row per file, with the columns file, format, texts, rows skipped and remarks.

        Examples
        --------
        >>> import nonstd
        >>> nonstd.read("demo").summary.to_frame()["format"].tolist()
        ['CSV']
        """
        rows = [
            (
                report.name,
                report.format,
                report.text_count,
                sum(entry.count for entry in report.skipped),
                " ".join(report.format_messages()),
            )
            for report in self.files
        ]
        return pd.DataFrame(rows, columns=["file", "format", "texts", "rows skipped", "remarks"])


def _format_trimmed_counts(counts: Counter[str]) -> list[str]:
    items = [
        f"{OMISSION_REASONS[reason]} ({format_count(count, 'text')})"
        for reason, count in counts.most_common()
    ]
    return [f"Left out as not the author's own words: {'; '.join(items)}."] if items else []


def _append_option(message: str, option: str | None) -> str:
    if not option:
        return message
    flag = "dates" if option == "day_first" else option.replace("_", "-")
    return f"{message.removesuffix('.')} (--{flag}, {option}=)."
