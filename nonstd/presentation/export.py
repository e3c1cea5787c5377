"""Safe export of user-supplied text: CSV and Excel tables, XML character data and file names."""

import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy import xlsxwriter

from nonstd.errors import InputError

EXCEL_MAX_ROWS = 1_048_575  # excluding the header row
_EXCEL_MAX_COLUMNS = 16_384
_EXCEL_MAX_CELL_LENGTH = 32_767
_MAX_FILE_STEM_LENGTH = 80

_FORMULA_PREFIXES = r"[=+\-@＝＋－＠]"
# A spreadsheet that splits on semicolons or tabs treats the CSV quotes as text, so a cell can also
# start after either delimiter or after a line break.
_FORMULA_START = re.compile(
    rf"""\A(?=[\t\r\n])|(?:\A|(?<=[;\t\r\n]))(?=(?:"|[^\S\t\r\n])*{_FORMULA_PREFIXES})"""
)
# The same condition in RE2 syntax, as a vectorised prefilter.
_FORMULA_PREFILTER = rf"""^[\t\r\n]|(^|[;\t\r\n])[\s\pZ"]*{_FORMULA_PREFIXES}"""
# Control characters, surrogates and noncharacters (XML forbids most), and bidirectional controls.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]"
)


def encode_csv(table: pd.DataFrame) -> bytes:
    """Encode `table` as UTF-8 CSV with the byte-order mark that Excel requires.

    CSV has no cell types, so text that a spreadsheet would evaluate is prefixed with an apostrophe.
    """
    header = _escape_formulas(pd.Series(table.columns))
    escaped = table.apply(_escape_formulas).set_axis(header, axis="columns")
    # A cell that contains a lone carriage return is quoted only with this line terminator.
    return escaped.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def encode_excel(table: pd.DataFrame) -> bytes:
    """Encode `table` as a workbook of typed cells. Overlong text continues in appended columns."""
    require_excel_size(*table.shape)
    buffer = io.BytesIO()
    # Without in_memory, XlsxWriter writes the cell contents to temporary files.
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        sheet = workbook.add_worksheet()
        for row, values in enumerate([table.columns, *table.astype(object).to_numpy()]):
            cells = [None if value is pd.NA or value != value else value for value in values]
            for column, value in enumerate(cells):
                if isinstance(value, bool | int | float | None):
                    sheet.write(row, column, value)
                    continue
                text = str(value)
                sheet.write_string(row, column, text[:_EXCEL_MAX_CELL_LENGTH])
                if len(text) > _EXCEL_MAX_CELL_LENGTH:
                    cells.append(text[_EXCEL_MAX_CELL_LENGTH:])
            require_excel_size(row, len(cells))
    return buffer.getvalue()


def require_excel_size(row_count: int, column_count: int = 0) -> None:
    """Raise InputError above a worksheet's limits, where XlsxWriter silently drops cells."""
    for count, limit, unit in (
        (row_count, EXCEL_MAX_ROWS, "rows"),
        (column_count, _EXCEL_MAX_COLUMNS, "columns"),
    ):
        if count > limit:
            raise InputError(
                f"The table has more than the {limit:,} {unit} that an Excel sheet holds. Write it "
                "as a .csv file instead."
            )


def move_index_to_column(table: pd.DataFrame, column_name: str = "(name)") -> pd.DataFrame:
    """Make the index the first column, appending underscores until `column_name` is unique."""
    while column_name in table.columns:
        column_name += "_"
    return table.reset_index(names=column_name)


def format_code_point(character: str) -> str:
    return f"[U+{ord(character):04X}]"


def replace_unprintable_characters(text: str) -> str:
    """Normalize line breaks, and show unprintable characters as code points: they are evidence."""
    return _UNPRINTABLE.sub(lambda match: format_code_point(match[0]), re.sub("\r\n?", "\n", text))


def build_file_name(title: str, suffix: str) -> str:
    """Return a slug of `title` with the extension `suffix`, such as "heatmap-of-m.svg"."""
    words = re.findall(r"[^\W_]+", re.sub("['’]", "", title.lower()))
    return f"{'-'.join(words)[:_MAX_FILE_STEM_LENGTH].strip('-') or 'nonstd'}.{suffix}"


def _escape_formulas(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    texts = column.astype("str")
    matches = pc.match_substring_regex(pa.array(texts), _FORMULA_PREFILTER)
    needs_escape = np.asarray(matches.fill_null(False))
    if not needs_escape.any():
        return texts
    cells = texts.to_numpy(object)
    cells[needs_escape] = [_FORMULA_START.sub("'", text) for text in cells[needs_escape]]
    return pd.Series(cells, column.index, "str")
