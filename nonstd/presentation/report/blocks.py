"""The report's format-independent document model. All text is literal; the writers escape it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd
lazy import plotly.graph_objects as go

MAX_FIGURE_INCHES = 8.2  # the height that fits on a page with a caption

_MAX_UNBROKEN_TABLE_ROWS = 7
_NUMERIC_CELL = re.compile(r"[-−+]?([\d,.]+ ?%?)?")
_CONCORDANCE_COLUMNS = {"before", "word", "after"}
# Lengths and widths in characters.
_MAX_CELL_LENGTH = 600
_PAGE_WIDTH, _MAX_COLUMN_WIDTH, _MAX_UNBROKEN_WORD_LENGTH, _CELL_PADDING = 94, 45, 16, 2.5

RunStyle = Literal["plain", "bold", "muted", "code", "match", "for", "against", "removed"]


@dataclass(frozen=True)
class TextRun:
    """Inline text with one style. The styles "for" and "against" highlight evidence."""

    text: str
    style: RunStyle = "plain"
    is_strong: bool = False  # a darker highlight
    link: str = ""  # the `number` of the target heading


RichText = str | TextRun | Sequence[str | TextRun]


@dataclass(frozen=True)
class Heading:
    """Level 1 is a chapter, 2 a section, and 3 an unnumbered subsection."""

    text: str
    level: int = 3
    number: str = ""
    starts_page: bool = False

    @property
    def numbered_text(self) -> str:
        return f"{self.number}\u2002{self.text}" if self.number else self.text


@dataclass(frozen=True)
class Paragraph:
    text: RichText
    is_small: bool = False
    keep_with_next: bool = False  # no page break may follow it


@dataclass(frozen=True)
class BulletList:
    items: Sequence[RichText]
    is_small: bool = False


@dataclass(frozen=True)
class Quotation:
    """A quoted text, with its whitespace preserved."""

    text: RichText


@dataclass(frozen=True)
class TableColumn:
    title: str
    width: float = 1  # relative to the other columns
    align_right: bool = False


@dataclass(frozen=True)
class Table:
    """A table is numbered if it has a caption, and has a header row if any column has a title."""

    columns: Sequence[TableColumn]
    rows: Sequence[Sequence[RichText]]
    caption: str = ""
    label: str = ""  # such as "Table 2"; set when the document is assembled

    @property
    def avoids_page_break(self) -> bool:
        return len(self.rows) <= _MAX_UNBROKEN_TABLE_ROWS


@dataclass(frozen=True)
class Figure:
    chart: go.Figure | str  # a Plotly figure, or the output of `serialize_chart`
    caption: str
    label: str = ""


@dataclass(frozen=True)
class BlankField:
    """An empty box for the examiner to fill in."""

    label: str
    line_count: int


Block = Heading | Paragraph | BulletList | Quotation | Table | Figure | BlankField


@dataclass(frozen=True)
class ReportDocument:
    title: str
    footer: str
    examiner: str
    blocks: Sequence[Block]


def make_bold(text: str) -> TextRun:
    return TextRun(text, "bold")


def make_muted(text: str) -> TextRun:
    return TextRun(text, "muted")


def split_runs(text: RichText) -> list[TextRun]:
    """Normalize `text` to a list of runs."""
    parts = [text] if isinstance(text, str | TextRun) else text
    return [TextRun(part) if isinstance(part, str) else part for part in parts]


def extract_text(block: Block) -> str:
    """The block's unstyled text, with one line for each caption, item or cell."""
    texts: Sequence[RichText]
    match block:
        case Heading():
            texts = [block.numbered_text]
        case Paragraph() | Quotation():
            texts = [block.text]
        case BulletList():
            texts = block.items
        case Table():
            titles = [column.title for column in block.columns]
            texts = [block.caption, *titles, *(cell for row in block.rows for cell in row)]
        case Figure():
            texts = [block.caption]
        case BlankField():
            texts = [block.label]
    return "\n".join("".join(run.text for run in split_runs(text)) for text in texts)


def build_frame_table(frame: pd.DataFrame, caption: str = "") -> Table:
    """Convert `frame`, without its index."""
    return build_table(list(map(str, frame)), format_cells(frame), caption)


def format_cells(frame: pd.DataFrame) -> list[list[str]]:
    """Format every value. Floats under 100 get three significant digits."""
    return [list(map(_format_cell, row)) for row in frame.astype(object).to_numpy()]


def build_table(
    titles: Sequence[str], rows: Sequence[Sequence[str]], caption: str = "", label: str = ""
) -> Table:
    """Size the columns to their content, and align numeric ones right.

    A table with the columns "before", "word" and "after" is laid out as a concordance.
    """
    names = [title.lower() for title in titles]
    is_concordance = _CONCORDANCE_COLUMNS.issubset(names)
    headers = [title.replace("_", " ") for title in titles]
    column_cells = [[row[index] for row in rows] for index in range(len(titles))]
    widths = _compute_column_widths(headers, column_cells)
    columns = [
        TableColumn(
            header[:1].upper() + header[1:],
            width,
            align_right=all(map(_NUMERIC_CELL.fullmatch, cells))
            or (is_concordance and header.lower() == "before"),
        )
        for header, cells, width in zip(headers, column_cells, widths, strict=True)
    ]
    styled_rows: list[list[RichText]] = [
        [
            TextRun(cell, "match") if is_concordance and name == "word" else cell
            for name, cell in zip(names, row, strict=True)
        ]
        for row in rows
    ]
    return Table(columns, styled_rows, caption, label)


def _compute_column_widths(titles: Sequence[str], columns: Sequence[Sequence[str]]) -> list[float]:
    """Widths in characters: each fits its longest word, plus a share of the remaining space."""
    min_widths, preferred_widths = np.zeros((2, len(titles)))
    for index, (title, cells) in enumerate(zip(titles, columns, strict=True)):
        word_length = max(map(len, " ".join([title, *cells]).split()), default=1)
        cell_length = max([len(title) // 2, *map(len, cells)])
        min_widths[index] = min(word_length, _MAX_UNBROKEN_WORD_LENGTH) + _CELL_PADDING
        preferred_widths[index] = min(cell_length, _MAX_COLUMN_WIDTH) + _CELL_PADDING
    extra_widths = (preferred_widths - min_widths).clip(min=0)
    scale = np.clip((_PAGE_WIDTH - min_widths.sum()) / (extra_widths.sum() or 1), 0, 1)
    return (min_widths + scale * extra_widths).tolist()


def _format_cell(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(_format_cell, value))
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        number = float(value)
        if abs(number) >= 100:
            return f"{number:,.0f}"
        return np.format_float_positional(number, 3, fractional=False, trim="-")
    text = str(value)
    return text if len(text) <= _MAX_CELL_LENGTH else f"{text[:_MAX_CELL_LENGTH]} […]"
