"""The Texts page's view of what an earlier version saved: results and differences in reading."""

import json
import math
from dataclasses import asdict
from typing import Any

import pandas as pd
import streamlit as st

from nonstd.case.results import EarlierResult
from nonstd.formatting import format_count, format_list
from nonstd.presentation.highlighting import (
    OPPOSING_UNDERLINE,
    SUPPORTING_UNDERLINE,
    HighlightSpan,
    build_highlight_style,
)
from nonstd.ui.outputs import show_table
from nonstd.ui.passage import show_text
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.widgets import create_persistent_widget, escape_markdown

ARCHIVE_VIEW = "Saved earlier"
_MAX_LISTED_FILES = 20
# "shades" are rendered as highlights, and "probability" is stated in the result's sentence.
_HIDDEN_FIELDS = ("shades", "units", "probability")


def has_archived_results() -> bool:
    case = get_workspace().case
    return bool(case.earlier or case.rereadings)


def summarize_archive() -> str:
    case, sentences = get_workspace().case, []
    if case.rereadings:
        sentences.append("Some texts are read differently today than when this case was saved.")
    if case.earlier:
        versions = format_list(dict.fromkeys(result.made_by for result in case.earlier))
        sentences.append(
            f"The case holds {format_count(len(case.earlier), 'result')} made by {versions}."
        )
    return " ".join(sentences)


def show_archive() -> None:
    case = get_workspace().case
    if rereadings := case.rereadings:
        st.subheader("What is read differently today")
        st.caption("Your changes stay on the same texts.")
        sentences = (rereading.sentence for rereading in rereadings[:_MAX_LISTED_FILES])
        st.markdown("\n".join(f"- {escape_markdown(sentence)}" for sentence in sentences))
        rows = [asdict(change) for rereading in rereadings for change in rereading.differences]
        if rows:
            table = pd.DataFrame(rows).rename(columns={"text_id": "text", "how": "difference"})
            wide_column = st.column_config.TextColumn(width="large")
            column_config = {"before": wide_column, "now": wide_column}
            show_table(table, "read-differently", column_config=column_config)
    if results := case.earlier:
        st.subheader("Results as they were saved")
        selected_index = create_persistent_widget(
            st.selectbox,
            "Result",
            key="scratch_earlier",
            default=0,
            options=range(len(results)),
            format_func=lambda index: f"{results[index].title} ({results[index].made_by})",
        )
        with st.container(border=True):
            _show_result(results[selected_index])
    with st.popover("Delete these records", icon=":material/delete:"):
        st.write("They may quote texts that you have since removed. They cannot be made again.")
        st.button("Delete them", on_click=lambda: get_workspace().update(earlier=(), rereadings=()))


def _show_result(result: EarlierResult) -> None:
    st.caption(
        f"Made by {escape_markdown(result.made_by)}, on the texts as it read them. The other pages "
        "work out today's answers, which may differ."
    )
    if result.sentence:
        st.markdown(f"**{escape_markdown(result.sentence)}**")
    details = json.loads(result.details)
    _show_fields(details if isinstance(details, dict) else {"figures": details}, result.sentence)


def _show_fields(fields: dict[str, Any], headline: str) -> None:
    """Render a JSON object recursively by its structure, since its class may no longer exist.

    A "sentence" field that equals `headline` is omitted. Lists of equal length form one table.
    """
    fields = {name: value for name, value in fields.items() if name not in _HIDDEN_FIELDS}
    if isinstance(text := fields.pop("text", None), str):
        _show_highlighted_text(text, (fields.get("evidence") or {}).get("shades", []))
    if (sentence := fields.pop("sentence", headline)) != headline:
        st.write(escape_markdown(sentence))
    if isinstance(notes := fields.pop("notes", []), list):
        for note in notes:
            st.info(escape_markdown(note))
    scalars = [
        f"{_format_field_name(name)}: {escape_markdown(_format_value(value))}"
        for name, value in fields.items()
        if not isinstance(value, list | dict | None)
    ]
    if scalars:
        st.caption(" · ".join(scalars))
    columns_by_length: dict[int, dict[str, list[Any]]] = {}
    for name, value in fields.items():
        if value and isinstance(value, dict):
            st.markdown(f"##### {_format_field_name(name)}", anchors=False)
            _show_fields(value, headline)
        elif value and isinstance(value, list) and isinstance(value[0], dict):
            st.markdown(f"**{_format_field_name(name)}**")
            _show_records(value)
        elif value and isinstance(value, list) and name != "text_ids":
            columns_by_length.setdefault(len(value), {})[name] = value
    for columns in columns_by_length.values():
        _show_formatted_table(pd.DataFrame(columns))


def _show_highlighted_text(text: str, highlights: list[dict[str, Any]]) -> None:
    max_weight = max((abs(highlight["weight"]) for highlight in highlights), default=0) or 1
    spans = []
    for highlight in highlights:
        underline = SUPPORTING_UNDERLINE if highlight["weight"] > 0 else OPPOSING_UNDERLINE
        style = build_highlight_style(*underline, abs(highlight["weight"]) / max_weight)
        spans.append(HighlightSpan(highlight["start"], highlight["end"], style))
    legend = {
        "For the leader": build_highlight_style(*SUPPORTING_UNDERLINE),
        "For the runner-up": build_highlight_style(*OPPOSING_UNDERLINE),
    }
    show_text(text, spans, key=f"texts_archived_{hash(text)}", legend=legend if spans else None)


def _show_records(records: list[dict[str, Any]]) -> None:
    if all("sentence" in record for record in records):
        lines = []
        for record in records:
            title = f"**{escape_markdown(record['title'])}** " if record.get("title") else ""
            lines.append(f"- {title}{escape_markdown(record['sentence'])}")
        st.markdown("\n".join(lines))
    else:
        table = pd.json_normalize(records, sep=" ")
        _show_formatted_table(table.drop(columns=list(_HIDDEN_FIELDS), errors="ignore"))


def _show_formatted_table(table: pd.DataFrame) -> None:
    cells = table.map(_format_value).rename(columns=lambda name: str(name).replace("_", " "))
    st.dataframe(cells, hide_index=True)


def _format_field_name(name: str) -> str:
    return escape_markdown(name.replace("_", " ").capitalize())


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(map(_format_value, value.values()))
    if isinstance(value, list):
        return "; ".join(map(_format_value, value))
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:,.4g}"
    return "" if value is None else str(value)
