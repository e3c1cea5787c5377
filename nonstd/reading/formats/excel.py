"""Excel workbooks (.xlsx and .xls). Every sheet that contains a table of texts is read."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from datetime import datetime, time
from typing import Any

import pyarrow as pa
lazy import xlrd
lazy from openpyxl import load_workbook
lazy from openpyxl.utils import column_index_from_string
lazy from openpyxl.utils.escape import unescape

from nonstd.reading.limits import MAX_COLUMNS, MB
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport, NoteType, SheetReport
from nonstd.reading.tables import (
    ColumnsUnclear,
    MergedCell,
    RowBatch,
    deduplicate_column_names,
    read_grid,
    repeat_string,
)

type _Sheet = tuple[str, Iterable[list[str]]]  # name and rows
type _MergedRange = tuple[int, int, int]  # column, first row and last row, all 1-based

_MERGED_RANGE_TAG = re.compile(
    rb"""mergeCell ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']"""
)


def read_excel(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    data = file.read_bytes()
    sheets = _load_xls_sheets(data) if file.suffix == ".xls" else _load_xlsx_sheets(data)
    errors: dict[str, ColumnsUnclear] = {}
    for name, rows in sheets:
        report.current_sheet, report.sample_rows = name, []
        options = file.options.select_sheet(name)
        try:
            for batch in read_grid(enumerate(rows, start=1), options, report, aligned=True):
                report.sheets[name] = SheetReport(
                    report.columns, report.text_column, report.author_column, report.sample_rows
                )
                report.author_options.setdefault("sheet", ("The sheet's name", name))
                table = batch.table
                if file.options.author_from == "sheet":
                    table = _set_author(table, name)
                if len(sheets) > 1:
                    column = "sheet name" if "sheet" in table.column_names else "sheet"
                    table = table.append_column(column, repeat_string(name, len(table)))
                yield batch._replace(table=table)
        except ColumnsUnclear as error:
            errors[name] = error
            report.sheets[name] = SheetReport(error.columns, None, None, report.sample_rows)
    if not report.sheets:
        return
    # The file's report describes the first sheet that was read, or else the widest.
    widest = max(report.sheets, key=lambda name: len(report.sheets[name].columns))
    primary = next((name for name in report.sheets if name not in errors), widest)
    report.columns, report.text_column, report.author_column, report.sample_rows = astuple(
        report.sheets[primary]
    )
    if primary in errors:
        raise errors[primary]
    for name, error in errors.items():
        report.add_note(
            NoteType.SKIPPED_SHEET, f'Skipped the sheet "{name}". {error}', "sheet_columns"
        )
    for name in {name for name, _, _ in file.options.sheet_columns} - {name for name, _ in sheets}:
        message = f'It has no sheet "{name}", so the columns given for that were not used.'
        report.add_note(NoteType.UNKNOWN_SHEET, message)


def _set_author(table: pa.Table, author: str) -> pa.Table:
    names = ["file_author" if name == "author" else name for name in table.column_names]
    authors = repeat_string(author, len(table))
    return table.rename_columns(deduplicate_column_names(names)).append_column("author", authors)


def _load_xlsx_sheets(data: bytes) -> list[_Sheet]:
    sheets: list[_Sheet] = []
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # many programs declare wrong dimensions
        rows = (
            [
                ""
                if cell.data_type == "e"
                else unescape(_format_cell(cell.value, cell.number_format))
                for cell in row
            ]
            for row in sheet.iter_rows()
        )
        sheets.append((sheet.title, _apply_merged_ranges(rows, _find_merged_ranges(sheet))))
    return sheets


def _find_merged_ranges(sheet: Any) -> Iterator[_MergedRange]:
    """Scan the sheet's XML, because openpyxl does not report merged cells in read-only mode."""
    with sheet._get_source() as stream:
        markup = b""
        while block := stream.read(MB):
            markup = markup[-50:] + block
            for column, first_row, last_row in _MERGED_RANGE_TAG.findall(markup):
                yield column_index_from_string(column.decode()), int(first_row), int(last_row)


def _apply_merged_ranges(
    rows: Iterable[list[str]], ranges: Iterable[_MergedRange]
) -> Iterator[list[str]]:
    ranges_by_row: dict[int, dict[int, int]] = defaultdict(dict)
    for column, first_row, last_row in ranges:
        if column <= MAX_COLUMNS:
            ranges_by_row[first_row][column] = last_row
    active: dict[int, tuple[int, MergedCell]] = {}  # column -> (last row, cell)
    for row_number, cells in enumerate(rows, start=1):
        active = {column: merge for column, merge in active.items() if merge[0] >= row_number}
        for column, (_, cell) in active.items() if cells else ():
            cells += [""] * (column - len(cells))
            cells[column - 1] = cell
        for column, last_row in ranges_by_row.pop(row_number, {}).items():
            active[column] = last_row, MergedCell(cells[column - 1] if column <= len(cells) else "")
        yield cells


def _load_xls_sheets(data: bytes) -> list[_Sheet]:
    book = xlrd.open_workbook(
        file_contents=data, ragged_rows=True, formatting_info=True, logfile=io.StringIO()
    )

    def format_xls_cell(cell: xlrd.sheet.Cell) -> str:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _format_cell(xlrd.xldate_as_datetime(cell.value, book.datemode))
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            style = book.format_map[book.xf_list[cell.xf_index].format_key]
            return _format_cell(cell.value, style.format_str)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return _format_cell(bool(cell.value))
        return "" if cell.ctype == xlrd.XL_CELL_ERROR else _format_cell(cell.value)

    def iter_rows(sheet: xlrd.sheet.Sheet) -> Iterator[list[str]]:
        ranges = ((column + 1, top + 1, end) for top, end, column, _ in sheet.merged_cells)
        return _apply_merged_ranges(
            ([format_xls_cell(cell) for cell in row] for row in sheet.get_rows()), ranges
        )

    return [(sheet.name, iter_rows(sheet)) for sheet in book.sheets()]


def _format_cell(value: object, number_format: str | None = None) -> str:
    """Format `value` as Excel displays it: 7.0 is "7", or "007" with the number format 000."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and set(number_format or "") == {"0"}:
        return str(value).zfill(len(number_format or ""))
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    return "" if value is None else str(value)
