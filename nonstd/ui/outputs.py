"""Charts and tables on a page, with their downloads and their "Add to report" button."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from nonstd.case.keys import compute_content_key
from nonstd.case.report import ReportDetails
from nonstd.presentation.charts.style import compute_min_width
from nonstd.presentation.export import EXCEL_MAX_ROWS, build_file_name, encode_csv, encode_excel
from nonstd.presentation.figures.export import figure_file, serialize_chart
from nonstd.ui.analysis import exhibit_owner, update_report
from nonstd.ui.runtime.sessions import get_workspace
lazy from nonstd.analyses.report import get_current_exhibits
lazy from nonstd.presentation.report.document import create_exhibit

_MAX_DISPLAYED_ROWS = 2_000
_MAX_AUTHOR_LENGTH, _AUTHOR_COLUMN_PIXELS = 24, 110
_MAX_SMALL_GRID_SIZE = 10
# In a narrow container a grid first uses a smaller font, and then scrolls horizontally.
_GRID_CSS = """<style>
.st-key-{key} {{ overflow: auto hidden; container: {key} / inline-size; }}
.st-key-{key} > :has([data-testid=stPlotlyChart]) {{ min-width: {min_width}px; }}
@container {key} (max-width: {breakpoint}px) {{
  .textpoint text {{ font-size: 10.5px !important; }}
  .xtick text, .ytick text {{ font-size: 12px !important; }}
}}
</style>"""


def show_chart(figure: go.Figure, title: str, **options: Any) -> Any:
    """`title` is the chart's alternative text, its printed title and the name of its files."""
    min_width = compute_min_width(figure)
    grid_key = f"grid_{compute_content_key(title, options.get('key'))}" if min_width else None
    container = st.container(key=grid_key)
    if grid_key:
        breakpoint_width = round(1.35 * min_width)
        container.html(
            _GRID_CSS.format(key=grid_key, min_width=min_width, breakpoint=breakpoint_width)
        )
    event = container.plotly_chart(figure, config={"displayModeBar": False}, alt=title, **options)
    chart = serialize_chart(figure)
    key = compute_content_key(title, options.get("key") or chart)
    with st.container(horizontal=True, vertical_alignment="center"):
        for file_format in ("svg", "png"):
            render = partial(figure_file, chart, file_format, title)
            _offer_file(file_format.upper(), render, build_file_name(title, file_format), key)
        offer_exhibit(lambda: chart, title, key)
    return event


def create_grid_columns(size: int) -> Sequence[DeltaGenerator]:
    """Columns for a square chart and its details. frame.css stacks them if the cells are narrow."""
    container = st.container(key="large_grid" if size > _MAX_SMALL_GRID_SIZE else None)
    return container.columns([3, 2], gap="medium")


def show_table(table: pd.DataFrame, name: str, title: str = "", **options: Any) -> Any:
    """`name` is unique on the page. `title`, or else `name`, names the files and the exhibit."""
    rows = table.head(_MAX_DISPLAYED_ROWS)
    options["column_config"] = _limit_author_width(rows) | options.get("column_config", {})
    options.setdefault("key", f"table_{name}")
    event = st.dataframe(rows, hide_index=True, **options)
    with st.container(horizontal=True, vertical_alignment="center"):
        _offer_table_files(lambda: table, name, title, excel=len(table) <= EXCEL_MAX_ROWS)
        offer_exhibit(lambda: _format_table(table, options), title or name.replace("-", " "), name)
        if len(table) > len(rows):
            st.caption(f"The first {len(rows):,} of {len(table):,} rows. Downloads have all.")
    return event


def offer_table_download(
    build_table: Callable[[], pd.DataFrame], name: str, excel: bool = True, title: str = ""
) -> None:
    """The buttons of a table that is not displayed, and is built only when one is pressed."""
    _offer_table_files(build_table, name, title, excel)
    offer_exhibit(build_table, title or name.replace("-", " "), name)


def offer_exhibit(get_content: Callable[[], str | pd.DataFrame], title: str, key: str) -> None:
    """A button that adds a table or a serialized chart to the report, with its analysis if any.

    Once it is added, the exhibit's number replaces the button.
    """
    material, record = get_workspace().material, exhibit_owner.get()
    if any(exhibit.title == title for exhibit in material.case.report.exhibits):
        current_ids = [exhibit.id for exhibit in get_current_exhibits(material)]
        exhibit_id = create_exhibit(get_content(), title, material.case, record).id
        if exhibit_id in current_ids:
            st.caption(
                f":material/check: Exhibit {current_ids.index(exhibit_id) + 1} in the report"
            )
            return
    # A callback would retain the chart's texts for the tab's lifetime.
    if st.button(
        "Add to report", key=f"exhibit_{key}", icon=":material/note_add:", type="tertiary"
    ):
        new_exhibit = create_exhibit(get_content(), title, material.case, record)
        current_ids = [exhibit.id for exhibit in get_current_exhibits(material)]

        def add_exhibit(report: ReportDetails) -> ReportDetails:
            report = report.with_analysis(record) if record else report
            return report.with_exhibit(new_exhibit, current_ids)

        update_report(add_exhibit)
        st.rerun()


def _format_table(table: pd.DataFrame, options: dict[str, Any]) -> pd.DataFrame:
    """Apply the column order, titles and number formats that the table has on the page."""
    columns, titles = [], []
    for name in options.get("column_order") or table.columns:
        if (config := options["column_config"].get(name, {})) is None:
            continue
        config = {"label": config} if isinstance(config, str) else config
        column, pattern = table[name], (config.get("type_config") or {}).get("format") or ""
        if pattern == "percent":
            column = column.map("{:.1%}".format, na_action="ignore")
        elif "%" in pattern:
            # Python's printf-style patterns have no thousands separator.
            column = column.map(pattern.replace("%,", "%").__mod__, na_action="ignore")
        columns.append(column)
        titles.append(config.get("label") or name)
    return pd.concat(columns, axis="columns").set_axis(titles, axis="columns") if columns else table


def _limit_author_width(table: pd.DataFrame) -> dict[str, Any]:
    """A `column_config` that stops long author names from pushing other columns out of view."""
    if any(len(str(name)) > _MAX_AUTHOR_LENGTH for name in table.get("author", [])):
        return {"author": st.column_config.TextColumn(width=_AUTHOR_COLUMN_PIXELS)}
    return {}


def _offer_table_files(
    build_table: Callable[[], pd.DataFrame], name: str, title: str, excel: bool
) -> None:
    file_name = partial(build_file_name, title or name)
    _offer_file("CSV", lambda: encode_csv(build_table()), file_name("csv"), name)
    if excel:
        _offer_file("Excel", lambda: encode_excel(build_table()), file_name("xlsx"), name)


def _offer_file(label: str, build_content: Callable[[], bytes], file_name: str, key: str) -> None:
    st.download_button(
        label,
        build_content,
        file_name,
        key=f"download_{key}_{label}",
        icon=":material/download:",
        type="tertiary",
        on_click="ignore",
    )
