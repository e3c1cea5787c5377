"""Input files and their reading options.

A `Source` is a file as the user supplied it, and is stored in case files. An `InputFile` is one
readable file, on disk, in memory or inside an archive.
"""

import hashlib
import io
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import IO, Any, Self

from nonstd.errors import InputError
from nonstd.reading.decoding import FALLBACK_ENCODINGS, decode_bytes, is_binary
from nonstd.reading.limits import MAX_ROW_SIZE, MAX_WHOLE_FILE_SIZE, MB
from nonstd.reading.omissions import OMISSION_REASONS

# Menu labels for common encodings. The `encoding` option accepts any Python text codec.
ENCODING_LABELS = {
    "cp1252": "Windows-1252 (Western)",
    "mac_roman": "Mac Roman",
    "cp850": "DOS 850 (Western)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "koi8_r": "KOI8-R (Russian)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "cp932": "Shift JIS (Japanese)",
    "gb18030": "GB 18030 (Chinese)",
    "big5": "Big5 (Chinese)",
    "cp949": "EUC-KR (Korean)",
    "utf-16": "UTF-16",
}
_AUTHOR_FROM_VALUE = re.compile(r"sheet|name|(folder|name) [1-9]\d?")
# Bytes sampled to detect the encoding of a streamed file, and to detect a file's format.
_ENCODING_SAMPLE_SIZE = 16 * MB
HEAD_SIZE = 16_384


class OptionRequiredError(InputError):
    """A file cannot be read until the user sets `option`, a field of `ReadingOptions`."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


# The field names are stored in case files.
@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """The keyword arguments of `nonstd.read`. The defaults select automatic detection.

    Parameters
    ----------
    text_column, author_column : str, optional
        Names of a table's columns. `author_column=""` means that the table has no author column.
    usual_columns : bool, default False
        Select columns by their names even if another column holds far more text.
    author : str, optional
        Author of files that name none, and name of the phone's owner ("Me") in a chat.
    author_from : str, optional
        Take the author from "sheet", from the file's "name" or a part of it ("name 2"), or from
        a parent directory ("folder 1" is the innermost).
    questioned : bool, default False
        Treat every text as questioned, even if the file names its author.
    header : bool, default True
        Whether a table has a header row. Without one, columns are "column 1", "column 2", ...
    day_first : bool, optional
        Whether 01/02/2024 is in February.
    encoding : str, optional
        Codec of the files that are not UTF-8.
    keep : str or sequence of str
        Omitted parts to restore, by their keys or their reasons.
    one_text : str or sequence of str
        Names or glob patterns of files to read as one author's text, without format detection.
    sheet_columns : mapping or sequence
        Columns of individual sheets, as `{sheet: (text_column, author_column)}` or as
        `(sheet, text_column, author_column)` triples.

    Examples
    --------
    >>> from nonstd.reading.sources import ReadingOptions
    >>> options = ReadingOptions(sheet_columns={"Essays": ("Work", "Pupil")})
    >>> options.select_sheet("Essays").text_column
    'Work'
    """

    text_column: str | None = None
    author_column: str | None = None
    usual_columns: bool = False
    author: str | None = None
    author_from: str | None = None
    questioned: bool = False
    header: bool = True
    day_first: bool | None = None
    encoding: str | None = None
    keep: tuple[str, ...] = ()
    one_text: tuple[str, ...] = ()
    sheet_columns: tuple[tuple[str, str, str], ...] = field(
        default=(), metadata={"omit_default": True}
    )

    def __post_init__(self) -> None:
        # Integers are rejected: in pandas, 2 is a column position and header=0 is the first row.
        for name in ("text_column", "author_column", "author", "author_from", "encoding"):
            if not isinstance(value := getattr(self, name), str | None):
                hint = ' Without a header it is like "column 2".' if "column" in name else ""
                raise InputError(f"{name}={value!r} is not a name; expected a string.{hint}")
        for name in ("questioned", "header", "day_first", "usual_columns"):
            if not isinstance(value := getattr(self, name), bool | None):
                raise InputError(f"{name}={value!r} is not a boolean; expected True or False.")
        for name in ("keep", "one_text"):
            value = getattr(self, name)
            items = tuple(value) if isinstance(value, list | tuple | set) else (value,)
            if not all(isinstance(item, str) for item in items):
                raise InputError(
                    f"{name}={value!r} is not a name; expected a string or a list of strings."
                )
            object.__setattr__(self, name, items)
        object.__setattr__(self, "sheet_columns", _parse_sheet_columns(self.sheet_columns))
        self._validate_values()

    def select_sheet(self, sheet: str | None) -> Self:
        """Return these options with the `sheet_columns` entry of `sheet` applied, if it has one."""
        for name, text_column, author_column in self.sheet_columns:
            if name == sheet:
                return replace(self, text_column=text_column, author_column=author_column)
        return self

    def _validate_values(self) -> None:
        if self.author_from and not _AUTHOR_FROM_VALUE.fullmatch(self.author_from):
            raise InputError(
                f'author_from="{self.author_from}" is not valid; expected "sheet", "name", a '
                'part of the name such as "name 1", or a folder level such as "folder 2".'
            )
        if unknown := [key for key in self.keep if key not in OMISSION_REASONS and "#" not in key]:
            raise InputError(
                f'keep="{unknown[0]}" is not valid; expected a key from omissions() or one of '
                f"{', '.join(OMISSION_REASONS)}."
            )
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(
                f'There is no encoding "{self.encoding}". Give one such as cp1250 or mac_roman.'
            ) from error


def _parse_sheet_columns(value: Any) -> tuple[tuple[str, str, str], ...]:
    entries = value
    if isinstance(value, Mapping):
        entries = [
            (sheet, *names) for sheet, names in value.items() if isinstance(names, list | tuple)
        ]
    if (
        not isinstance(entries, list | tuple)
        or len(entries) != len(value)
        or not all(map(_is_sheet_entry, entries))
    ):
        raise InputError(
            f"sheet_columns={value!r} is not valid. Give each sheet's text column and author "
            'column, as in {"Sheet2": ("Essay", "Student")}; "" means no author column.'
        )
    return tuple(sorted((sheet, text, author) for sheet, text, author in entries))


def _is_sheet_entry(entry: object) -> bool:
    return (
        isinstance(entry, list | tuple)
        and len(entry) == 3
        and all(isinstance(name, str) for name in entry)
    )


@dataclass(frozen=True)
class Source(ReadingOptions):
    """A file's original bytes, with the options for reading it.

    Parameters
    ----------
    name : str
        File name. It may include directories, as in "alice/letter.txt".
    data : bytes
        File content.
    **options
        The fields of `ReadingOptions`.

    Examples
    --------
    >>> from nonstd.reading.sources import Source
    >>> Source("letter.txt", b"abc", author="Ann").sha256[:8]
    'ba7816bf'
    """

    name: str
    data: bytes = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True)
class InputFile:
    """One file to read, opened on demand."""

    name: str  # as shown in the summary: "chats.zip/alice/a.txt"
    path: PurePosixPath  # without archive names: "alice/a.txt"
    size: int  # in bytes, after decompression
    open_stream: Callable[[], IO[bytes]]
    options: ReadingOptions
    source_index: int  # of the supplied file that is or contains this one
    author: str | None = None  # default for texts whose author the file does not name
    labels: Mapping[str, str] = field(default_factory=dict)  # constant columns for all its texts
    error: str | None = None  # why it cannot be read
    exclusion_reason: str | None = None  # why it is deliberately not read
    author_warning: str | None = None  # about the inference of `author`
    # Account id -> display name, from another file of the same export.
    account_names: Mapping[str, str] = field(default_factory=dict)
    used_encodings: set[str] = field(default_factory=set, init=False)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_one_text(self) -> bool:
        """Whether the `one_text` option matches this file, by name or by glob pattern."""
        names = (self.name, self.path.name)
        return any(
            name == pattern or fnmatch(name, pattern)
            for pattern in self.options.one_text
            for name in names
        )

    def with_text(self, text: str) -> InputFile:
        """Return a copy whose content is `text` in UTF-8, such as a document's extracted text."""
        data = text.encode(errors="replace")
        options = replace(self.options, encoding=None)
        return replace(self, size=len(data), open_stream=partial(io.BytesIO, data), options=options)

    def read_bytes(self, max_size: int = MAX_WHOLE_FILE_SIZE) -> bytes:
        if self.size > max_size:
            raise InputError(
                f"A file of this format is read whole, up to {max_size // MB} MB. "
                "Divide it, or save it as CSV, JSON Lines or Parquet."
            )
        with self.open_stream() as stream:
            return stream.read(self.size)

    def iter_blocks(self) -> Iterator[bytes]:
        with self.open_stream() as stream:
            yield from iter(partial(stream.read, 4 * MB), b"")

    def read_text(
        self, max_size: int = MAX_WHOLE_FILE_SIZE, declared_encoding: str | None = None
    ) -> str:
        text = self.decode_content(self.read_bytes(max_size), declared_encoding)
        _reject_binary(text)
        return text

    def decode_content(self, data: bytes, declared_encoding: str | None = None) -> str:
        """Decode `data`, which is all or part of this file, and record the encoding used."""
        try:
            text, encoding = decode_bytes(data, declared_encoding, self.options.encoding)
        except UnicodeError as error:
            raise self._build_encoding_error() from error
        self.used_encodings.add(encoding)
        return text

    def read_head(self) -> str:
        """Return the start of the text, for format detection."""
        data = self._read_prefix(HEAD_SIZE)
        return decode_bytes(data, user_encoding=self.options.encoding, errors="replace").text

    def detect_encoding(self) -> str:
        data = self._read_prefix(_ENCODING_SAMPLE_SIZE)
        return decode_bytes(data, user_encoding=self.options.encoding, errors="replace").encoding

    def iter_lines(self, newline: str | None = None) -> Iterator[str]:
        """Stream the lines, with their terminators, in bounded memory."""
        _reject_binary(self.read_head())
        self.used_encodings.add(encoding := self.detect_encoding())
        # A single-byte codec does not consume a UTF-8 byte-order mark.
        mark = "ï»¿" if encoding in FALLBACK_ENCODINGS else ""
        with io.TextIOWrapper(self.open_stream(), encoding, newline=newline) as stream:
            try:
                while line := stream.readline(MAX_ROW_SIZE):
                    if len(line) == MAX_ROW_SIZE:
                        raise InputError(f"A line is over {MAX_ROW_SIZE // MB} MB long. Divide it.")
                    yield line.removeprefix(mark)
            except UnicodeError as error:
                if encoding == self.options.encoding:
                    raise self._build_encoding_error() from error
                raise InputError("Its encoding changes midway. Save it as UTF-8.") from error

    def _read_prefix(self, size: int) -> bytes:
        with self.open_stream() as stream:
            data = stream.read(min(size, self.size))
        if self.size <= size:
            return data
        # Truncate at a character boundary: at a multiple of four, before two ASCII bytes.
        ends = range(size - 4, 0, -4)
        return data[: next((end for end in ends if data[end : end + 2].isascii()), size)]

    def _build_encoding_error(self) -> OptionRequiredError:
        message = f"It is not in the encoding {self.options.encoding}. Choose another."
        return OptionRequiredError(message, "encoding")


def _reject_binary(text: str) -> None:
    if is_binary(text):
        raise InputError(
            "It holds binary data, not text. Give it its true extension, or save it as UTF-8 text."
        )
