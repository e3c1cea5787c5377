"""Text, Word, PDF and HTML documents: one text each, unless they contain a chat, mail or table."""

import re
from collections.abc import Iterator, Sequence

from nonstd.reading.formats import chat_logs, whatsapp
from nonstd.reading.mail_structure import parse_printed_mail, parse_sender
from nonstd.reading.omission_rules import split_into_parts
from nonstd.reading.omissions import join_used_parts, remove_marked_parts
from nonstd.reading.single_author_check import check_single_author
from nonstd.reading.sources import InputFile, OptionRequiredError
from nonstd.reading.summary import FileReport, NoteType
from nonstd.reading.tables import (
    CellGrid,
    RowBatch,
    batch_records,
    is_text_column,
    read_grid,
    score_header,
    strip_blank_lines,
)
lazy from nonstd.reading.formats.web_pages import read_web_page

_HTML_START = re.compile(r"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)\b")
# A document is not read as a table if its prose is longer than both this and its tables.
_MAX_PREAMBLE_LENGTH = 500  # non-whitespace characters
# A title or spreadsheet column letters may precede a table's header.
_HEADER_SEARCH_ROWS = 4
_CHAT_FORMATS = (
    (chat_logs.is_chat_export, chat_logs.read_chat_export),
    (chat_logs.is_irc_log, chat_logs.read_irc_log),
    (whatsapp.is_whatsapp_export, whatsapp.read_whatsapp_export),
    (chat_logs.is_chat_log, chat_logs.read_chat_log),
)


def read_plain_text(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    if not file.is_one_text and _HTML_START.match(file.read_head()):
        report.format = "HTML"
        return read_web_page(file, report)
    return _read_single_text(file, report, file.read_text())


def read_document(
    file: InputFile, report: FileReport, text: str, tables: Sequence[CellGrid] = ()
) -> Iterator[RowBatch]:
    """Read a document from its extracted `text`, which includes the content of its `tables`."""
    if file.is_one_text:
        return _read_single_text(file, report, text)
    report.supports_one_text = True
    if batches := read_text_tables(file, report, text, tables):
        return batches
    text_file = file.with_text(remove_marked_parts(text))
    head = text_file.read_head()
    for is_format, read_chat in _CHAT_FORMATS:
        if is_format(head):
            report.unit = "line"
            return read_chat(text_file, report)
    return _read_single_text(file, report, text)


def read_text_tables(
    file: InputFile, report: FileReport, text: str, tables: Sequence[CellGrid]
) -> Iterator[RowBatch] | None:
    """Read a document that consists mainly of tables of texts; return None for any other."""
    if text_tables := _select_text_tables(tables, file):
        cells = (cell for table in text_tables for row in table for cell in row)
        table_length = sum(map(_count_visible_characters, cells))
        prose_length = _count_visible_characters(text) - table_length
        if prose_length <= max(table_length, _MAX_PREAMBLE_LENGTH) or file.options.text_column:
            if prose_length > 0:
                message = "It was read as a table of texts; what stands around it was ignored."
                report.add_note(NoteType.IGNORED_PROSE, message)
            return _read_tables(text_tables, file, report)
    return None


def _read_single_text(file: InputFile, report: FileReport, text: str) -> Iterator[RowBatch]:
    """Read a printed mail or one author's document, with the file's path as its id."""
    report.platform, report.supports_one_text = "document", True
    if not file.is_one_text:
        if mail := parse_printed_mail(text):
            report.platform = "mail"
            name, author = parse_sender(mail.sender)
            # A memo has no address. The directory's name groups it with its author's other texts.
            if file.author and file.author.casefold() in author.casefold().split():
                name, author = author, file.author
            record = {"id": str(file.path), "author": author, "text": mail.text, "date": mail.date}
            record |= {"sender_name": name, "subject": mail.subject, "kind": "mail"}
            return batch_records([(1, record)])
        warnings = check_single_author(join_used_parts(split_into_parts(text, platform="document")))
        report.supports_one_text = bool(warnings)
        for note_type, message, rejects_file in warnings:
            if rejects_file:
                raise OptionRequiredError(
                    f"{message}, or say that it is one person's text.", "one_text"
                )
            report.add_note(note_type, message)
    return batch_records([(1, {"id": str(file.path), "text": strip_blank_lines(text)})])


def _count_visible_characters(text: str) -> int:
    return sum(map(len, text.split()))


def _select_text_tables(tables: Sequence[CellGrid], file: InputFile) -> list[CellGrid]:
    """Select tables of texts. A table without a header continues an equally wide previous one."""
    selected: list[CellGrid] = []
    for table in filter(None, tables):
        first_rows = [
            [remove_marked_parts(cell) for cell in row] for row in table[:_HEADER_SEARCH_ROWS]
        ]
        indices = [index for index, row in enumerate(first_rows) if _is_text_header(row, file)]
        if indices:
            selected.append([*first_rows[: indices[0] + 1], *table[indices[0] + 1 :]])
        elif selected and len(table[0]) == len(selected[-1][-1]):
            selected[-1] += table
    return selected


def _is_text_header(row: list[str], file: InputFile) -> bool:
    """Return whether `row` names both a text and an author column, as in Sender and Message."""
    other_names = [
        name for name in row if len(name) > 100 or not is_text_column(name, file.options)
    ]
    return len(other_names) < len(row) and score_header(other_names, file.options) > 0


def _read_tables(tables: list[CellGrid], file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    row_number = 1
    for table in tables:
        yield from read_grid(enumerate(table, row_number), file.options, report, aligned=True)
        row_number += len(table)
