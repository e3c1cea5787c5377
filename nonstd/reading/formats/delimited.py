"""Delimited text: CSV, TSV and similar formats.

Rows are parsed with the `csv` module because it exposes each row's cell count. Data frame libraries
silently pad or shift a ragged row.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from nonstd.errors import InputError
from nonstd.reading.limits import MAX_COLUMNS, MAX_ROW_SIZE, MB
from nonstd.reading.sources import InputFile, ReadingOptions
from nonstd.reading.summary import FileReport, NoteType
from nonstd.reading.tables import (
    HEADER_SEARCH_ROWS,
    NumberedRow,
    RowBatch,
    count_filled_cells,
    find_header,
    read_grid,
    score_header,
)

_DELIMITERS = ",\t;|"
# Noncharacters, which do not occur in texts. The first is the delimiter of a one-column table, so
# that its commas are kept. The second replaces a lone CR, at which `csv` would end the row.
_NO_DELIMITER, _CR_ESCAPE = "\uffff", "\ufdd0"
_SAMPLE_LINE_COUNT = 2_000
_SAMPLE_SIZE = 2 * MB
# Lines are parsed again after an unclosed quote. This bounds the time spent backtracking.
_MAX_REPARSED_LINES = 2_000_000

csv.field_size_limit(MAX_ROW_SIZE)


def is_delimited(head: str) -> bool:
    """Detect a header, or Excel's .txt format, whose rows all have the same number of tabs."""
    cells = re.split(f"[{_DELIMITERS}]", head.partition("\n")[0][:1000])
    if all(len(cell.split()) <= 3 for cell in cells) and score_header(cells, ReadingOptions()) > 1:
        return True
    if "\t" not in head:
        return False
    lines = head.splitlines(keepends=True)
    rows = [
        cells
        for _, cells in islice(_parse_rows(lines, "\t", FileReport("", 0)), HEADER_SEARCH_ROWS)
    ]
    rows = [cells for cells in rows[:-1] if cells]  # the last may be truncated
    is_rectangular = len(set(map(len, rows))) == 1
    return is_rectangular and sum(count_filled_cells(cells) > 1 for cells in rows) >= max(
        2, len(rows) / 2
    )


def count_delimited_rows(file: InputFile) -> int:
    """Count the line endings outside quotes, excluding the header and blank lines."""
    row_count, is_in_quotes, block = 0, False, b""
    for block in file.iter_blocks():
        segments = block.split(b'"')
        unquoted = np.frombuffer(
            b'"'.join(segments[is_in_quotes::2]).translate(None, b"\r\0"), np.uint8
        )
        is_newline = unquoted == ord("\n")
        row_count += int(np.count_nonzero(is_newline[1:] & ~is_newline[:-1])) + int(
            is_newline[:1].sum()
        )
        is_in_quotes ^= len(segments) % 2 == 0
    return row_count + (not block.rstrip(b"\0").endswith(b"\n")) - file.options.header


def read_delimited(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    lines = _iter_lines(file)
    sample = _take_sample(lines)
    delimiter, header = _detect_delimiter(sample, file)
    skip_spaces = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:] if cell)
    rows = _parse_rows(chain(sample, lines), delimiter, report, skip_spaces)
    return read_grid(rows, file.options, report)


def _iter_lines(file: InputFile) -> Iterator[str]:
    """A lone CR is cell content, which pandas leaves unquoted, unless one ends the first row."""
    with file.open_stream() as stream:
        if re.match(rb"[^\r\n]*\r(?!\0*\n)", stream.read(_SAMPLE_SIZE)):
            return file.iter_lines()
    return (line.replace("\r\n", "\n") for line in file.iter_lines(newline="\n"))


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINE_COUNT):
        sample.append(line)
        if (size := size + len(line)) > _SAMPLE_SIZE:
            break
    return sample


def _detect_delimiter(sample: list[str], file: InputFile) -> tuple[str, list[str]]:
    """Return the best delimiter, by header score and then row regularity, and its header."""
    candidates = {}
    for delimiter in (*_DELIMITERS, _NO_DELIMITER):
        rows = (
            cells
            for _, cells in _parse_rows(sample, delimiter, FileReport("", 0))
            if count_filled_cells(cells)
        )
        if not (first_rows := list(islice(rows, HEADER_SEARCH_ROWS))):
            continue
        index, score = find_header(first_rows, file.options) if file.options.header else (0, 0)
        header = first_rows[index]
        regular_share = Counter(map(len, first_rows[index:]))[len(header)] / len(first_rows)
        if len(header) > 1 or delimiter == _NO_DELIMITER:
            # One column is trivially regular, so it is selected only if no delimiter gives a table.
            regularity = regular_share if len(header) > 1 else 0.5
            candidates[delimiter] = (score, regularity, delimiter == "\t"), header
    best = max(candidates, key=lambda delimiter: candidates[delimiter][0], default=",")
    return best, candidates[best][1] if candidates else []


def _parse_rows(
    lines: Iterable[str], delimiter: str, report: FileReport, skip_spaces: bool = False
) -> Iterator[NumberedRow]:
    """Yield rows numbered as in a spreadsheet. An unbalanced quote never consumes later rows."""
    source = iter(lines)
    pending: deque[str] = deque()
    consumed: list[str] = []

    def iter_input_lines() -> Iterator[str]:
        while line := (pending.popleft() if pending else next(source, "")):
            consumed.append(line)
            yield line.replace("\r", _CR_ESCAPE)

    def create_reader() -> Iterator[list[str]]:
        return csv.reader(
            iter_input_lines(), delimiter=delimiter, skipinitialspace=skip_spaces, strict=True
        )

    reader, row_number, reparsed_count = create_reader(), 0, 0
    while True:
        consumed.clear()
        row_number += 1
        try:
            cells = next(reader)
            if delimiter == "\t" and _are_separate_tsv_rows(consumed, len(cells)):
                raise csv.Error
            if len(consumed) > 1 or "\r" in consumed[0]:
                cells = [cell.replace(_CR_ESCAPE, "\n") for cell in cells]
        except StopIteration:
            return
        except csv.Error:
            cells = _split_without_quoting(consumed[0], delimiter, skip_spaces)
            pending.extendleft(reversed(consumed[1:]))
            reader, reparsed_count = create_reader(), reparsed_count + len(consumed) - 1
            if reparsed_count > _MAX_REPARSED_LINES:
                raise InputError("Its quotes do not pair up. Save it again as CSV.") from None
            if delimiter not in ("\t", _NO_DELIMITER) and len(report.notes) < 5:
                report.add_note(
                    NoteType.UNBALANCED_QUOTES,
                    f"The quotes in row {row_number} do not pair up, so they were kept as text.",
                )
        yield row_number, cells[: MAX_COLUMNS + 2]  # enough to detect too many columns


def _are_separate_tsv_rows(lines: list[str], width: int) -> bool:
    """Most TSV has no quoting, so lines that each have `width` cells are separate rows."""
    return len(lines) > 1 and all(line.count("\t") == width - 1 > 0 for line in lines)


def _split_without_quoting(line: str, delimiter: str, skip_spaces: bool) -> list[str]:
    cells = line.removesuffix("\n").split(delimiter)
    return [cell.lstrip(" ") for cell in cells] if skip_spaces else cells
