"""The registry of file formats, and the pipeline that reads one file.

A new format is a reader in `formats/`, `read_xxx(file, report) -> Iterator[RowBatch]`, and an entry
in `FILE_FORMATS`. A format that shares an extension with others also needs a detector,
`is_xxx(head) -> bool`, which receives the start of the file's text.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pyarrow as pa

from nonstd.errors import InputError
from nonstd.reading.decoding import FALLBACK_ENCODINGS
from nonstd.reading.directory_layouts import list_author_options
from nonstd.reading.limits import MB
from nonstd.reading.normalization import ReadingState, normalize_batches
from nonstd.reading.platforms import apply_platform_rules
from nonstd.reading.sources import ENCODING_LABELS, InputFile, OptionRequiredError
from nonstd.reading.summary import FileReport, NoteType, SkipReason


@dataclass(frozen=True)
class FileFormat:
    """A file format. Extensions are separated by spaces, and "." stands for no extension."""

    title: str
    name: str  # "module:xxx" for the functions `read_xxx` and `is_xxx` in formats/module.py
    unit: str  # what the summary's row numbers count
    extensions: str  # read unconditionally, unless an earlier format detects the file
    shared_extensions: str = ""  # read only if `is_xxx` accepts the file


_TEXT_EXTENSIONS = ". .txt .text .log .md"
FILE_FORMATS = (
    FileFormat("Mail", "mail:mail", "message", ".eml .mbox .mbx", ". .txt"),
    FileFormat("SMS Backup & Restore", "platform_exports:sms_backup", "message", "", ". .txt .xml"),
    FileFormat("X archive", "platform_exports:x_archive", "post", "", ". .txt .js .json"),
    FileFormat("Telegram", "platform_exports:telegram_export", "message", "", ".json .txt"),
    FileFormat("Messenger", "platform_exports:messenger_export", "message", "", ".json .txt"),
    FileFormat("JSON", "json_records:json", "row", ".json .jsonl .ndjson", ". .txt .log"),
    FileFormat("Chat", "chat_logs:chat_export", "line", "", f"{_TEXT_EXTENSIONS} .vtt .srt"),
    FileFormat("IRC log", "chat_logs:irc_log", "line", ".irc .weechatlog", _TEXT_EXTENSIONS),
    FileFormat("WhatsApp", "whatsapp:whatsapp_export", "line", "", ".txt .text .md"),
    FileFormat("Chat log", "chat_logs:chat_log", "line", "", _TEXT_EXTENSIONS),
    FileFormat("Blog Authorship Corpus", "platform_exports:blog_corpus", "post", "", ".xml .txt"),
    FileFormat("CSV", "delimited:delimited", "row", ".csv .tsv .tab .psv", ". .txt"),
    FileFormat("Excel", "excel:excel", "row", ".xlsx .xlsm .xls"),
    FileFormat("Parquet", "parquet:parquet", "row", ".parquet .pq"),
    FileFormat("Word", "word:word", "text", ".docx"),
    FileFormat("PDF", "pdf:pdf", "page", ".pdf"),
    FileFormat("HTML", "web_pages:web_page", "text", ".html .htm .xhtml"),
    FileFormat("Text", "documents:plain_text", "text", _TEXT_EXTENSIONS),
)
# Format title -> its `count_xxx`, which estimates the row count much faster than it is parsed.
_ROW_COUNTERS = {
    "CSV": "delimited:delimited_rows",
    "JSON": "json_records:json_rows",
    "Parquet": "parquet:parquet_rows",
} | dict.fromkeys(("IRC log", "WhatsApp", "Chat log"), "chat_logs:timestamped_lines")
# Smaller text files are read without counting their lines first.
_MIN_COUNTED_TEXT_SIZE = 10 * MB
# No remedy suggests saving as plain text, which would merge markup and all authors into one text.
_REMEDIES = {
    ".doc .odt .rtf .pages .wpd": "Save it as Word (.docx).",
    ".ods .numbers": "Save it as Excel (.xlsx) or CSV.",
    ".msg .pst .ost .olm": "Export the mail as .eml or mbox.",
    ".7z .rar .tar .tgz": "Unpack it and load its files.",
    ".vtt .srt": "It names no speakers, and a transcript's spelling is not theirs.",
}
_DEFAULT_REMEDY = "If it holds messages, export them as a table with an author and a text column."


def read_file(file: InputFile, report: FileReport, state: ReadingState) -> Iterator[pa.Table]:
    """Yield the normalized texts of `file` in batches. Errors go to `report` and are not raised."""
    report.error, report.exclusion_reason = file.error, file.exclusion_reason
    if file.error or file.exclusion_reason:
        return
    try:
        file_format = _detect_format(file)
        report.format, report.unit = file_format.title, file_format.unit
        report.supports_one_text = _has_text_extension(file)
        report.author_options = list_author_options(file)
        batches = _import_function("read", file_format.name)(file, report)
        batches = apply_platform_rules(batches, file, report)
        for table in normalize_batches(batches, file, report, state):
            report.text_count += len(table)
            if len(table):
                yield table
        _add_inference_notes(file, report)
        if not report.text_count:
            report.skipped = [] if report.unit == "text" else report.skipped
            raise InputError(_explain_empty_result(report))
    except InputError as error:
        report.error = str(error)
        if isinstance(error, OptionRequiredError):
            report.suggested_options[report.error] = error.option
    except (PermissionError, FileNotFoundError) as error:
        report.error = f"It cannot be opened ({error.strerror})."
    except ImportError:
        raise
    except Exception:  # parsing libraries raise arbitrary exception types for corrupt data
        report.error = (
            f"It is damaged, or is not the {report.format or file.suffix} file that its name says. "
            "Open it and save it again."
        )
    if report.error and report.text_count:
        report.error = f"Only a part was read. {report.error}"


def count_rows(file: InputFile) -> int:
    """Estimate the row count of a table or a long log without parsing it; 0 for other files."""
    is_small_text = _has_text_extension(file) and file.size < _MIN_COUNTED_TEXT_SIZE
    if file.error or file.exclusion_reason or is_small_text:
        return 0
    try:
        row_counter = _ROW_COUNTERS.get(_detect_format(file).title)
        return _import_function("count", row_counter)(file) if row_counter else 0
    except Exception:  # `read_file` reports the error
        return 0


def _import_function(verb: str, name: str) -> Callable[..., Any]:
    """Import a format's function on use, so that only the needed parsing libraries are loaded."""
    module, _, noun = name.partition(":")
    return getattr(import_module(f"nonstd.reading.formats.{module}"), f"{verb}_{noun}")


def _add_inference_notes(file: InputFile, report: FileReport) -> None:
    """Warn about an author inferred from the path, and about any encoding other than UTF-8."""
    if file.author_warning and not report.has_author_field:
        report.add_note(NoteType.INFERRED_AUTHOR, file.author_warning, "author_from")
    if not (encodings := sorted(file.used_encodings - {"utf-8", "utf-8-sig", "ascii"})):
        return
    report.encoding = encoding = encodings[0]
    label = ENCODING_LABELS.get(encoding, encoding)
    message = f"It is not UTF-8, and was read in the encoding {label}."
    if encoding in FALLBACK_ENCODINGS and not file.options.encoding:
        message += " That is a guess: if letters look wrong, choose another."
        report.add_note(NoteType.GUESSED_ENCODING, message, "encoding")
    else:
        report.add_note(NoteType.NON_UTF8_ENCODING, message)


def _explain_empty_result(report: FileReport) -> str:
    if any(entry.reason is SkipReason.DUPLICATE for entry in report.skipped):
        return "It holds no new messages."
    return "It holds none of its authors' own words." if report.originals else "It holds no texts."


def _get_extension(file: InputFile) -> str:
    """Return the extension, or "." for none. Numbered mail such as "1700000000.123" has none."""
    return file.suffix if file.suffix[1:2].isalpha() else "."


def _has_text_extension(file: InputFile) -> bool:
    return _get_extension(file) in _TEXT_EXTENSIONS.split()


def _detect_format(file: InputFile) -> FileFormat:
    if not file.size:
        raise InputError("It is empty.")
    if file.is_one_text and _has_text_extension(file):
        return FILE_FORMATS[-1]
    extension, head = _get_extension(file), None
    for file_format in FILE_FORMATS:
        if extension in file_format.extensions.split():
            return file_format
        if extension in file_format.shared_extensions.split():
            head = file.read_head() if head is None else head
            if _import_function("is", file_format.name)(head):
                return file_format
    remedies = (text for extensions, text in _REMEDIES.items() if extension in extensions.split())
    remedy = next(remedies, _DEFAULT_REMEDY)
    raise InputError(f"This kind of {extension} file is not read. {remedy}")
