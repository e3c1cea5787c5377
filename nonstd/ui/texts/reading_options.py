"""The form for one file's `ReadingOptions`: its columns, author, encoding and date order."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from nonstd.case.case import Case, Role
from nonstd.case.material import LoadedFile
from nonstd.formatting import format_list, format_quotation
from nonstd.presentation.charts.style import shorten_labels
from nonstd.reading.sources import ENCODING_LABELS, Source
from nonstd.reading.summary import FileReport, SheetReport
from nonstd.reading.tables import find_role_columns
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.widgets import escape_markdown

_DATE_ORDER_LABELS = {None: "Not known", True: "Day first", False: "Month first"}
_MAX_LABEL_LENGTH = 60
# The options that the user can apply to all similar files at once.
_BULK_OPTIONS = {"text_column", "author_column", "encoding", "author_from"}

# The text column (None if it is not chosen yet), and the author column ("" for none).
type _ColumnPair = tuple[str | None, str]


class _ReadingForm(NamedTuple):
    """A file's widgets. Unless `is_rendered`, each method only reads its widget's session state.

    The submit callback traverses the form in that mode. It then sees text typed just before the
    click, which arguments bound in the previous run would miss.
    """

    file: LoadedFile
    key: str
    is_rendered: bool = True

    def select_option(self, label: str, labels: dict[Any, str], default: Any) -> Any:
        values, key = list(labels), f"{self.key}_{label}"
        index = values.index(default) if default in labels else 0
        if not self.is_rendered:
            return st.session_state.get(key, values[index])
        return st.selectbox(label, values, index, labels.__getitem__, key=key)

    def read_input(self, widget: Callable[..., Any], label: str, default: Any, name: str) -> Any:
        if not self.is_rendered:
            return st.session_state.get(f"{self.key}_{name}", default)
        return widget(label, default, key=f"{self.key}_{name}")

    def open_row(self) -> AbstractContextManager[Any]:
        if not self.is_rendered:
            return nullcontext()
        return st.container(horizontal=True, vertical_alignment="bottom")


class _FormValues(NamedTuple):
    options: dict[str, Any]  # every field of `ReadingOptions` that the form has
    changed_options: dict[str, Any]
    files: list[LoadedFile]  # the files to which the changes apply
    error: str | None


def show_reading_form(file: LoadedFile, key_prefix: str) -> None:
    """Render the form and its buttons. `key_prefix` separates two forms for one file on a page."""
    source, report = file.source, file.report
    form = _ReadingForm(file, f"texts_{key_prefix}_{file.role}_{hash((source, report.name))}")
    options = _collect_values(form).options
    with st.container(horizontal=True, vertical_alignment="center"):
        if options or report.columns:
            st.button(
                "Read it this way",
                type="primary",
                key=f"{form.key}_read",
                on_click=_submit_form,
                args=(form._replace(is_rendered=False),),
            )
        _offer_single_text_toggle(form)
        st.button(
            "Remove this file",
            key=f"{form.key}_remove",
            on_click=remove_file,
            args=(file.role, source),
        )
        if report.columns and report.has_header_row:
            # The column names depend on the header, so toggling it resets the selected columns.
            toggled_options = {
                "header": not source.header,
                "text_column": None,
                "author_column": None,
                "sheet_columns": (),
            }
            st.checkbox(
                "Its first row names the columns",
                source.header,
                key=f"{form.key}_header",
                on_change=set_reading_options,
                args=([file], toggled_options),
            )


def show_sample_rows(report: FileReport | SheetReport) -> None:
    """Render a table's first rows, with the author and text columns first and labelled."""
    if report.sample_rows:
        roles = {report.author_column: "author", report.text_column: "text"}
        rows = pd.DataFrame(report.sample_rows)
        names = sorted(rows.columns, key=lambda name: (name not in roles, roles.get(name, "")))
        labels = {name: f"{name} ({role})" for name, role in roles.items() if name != role}
        st.dataframe(rows[names].rename(columns=labels), hide_index=True, placeholder="")


def set_reading_options(files: Iterable[LoadedFile], options: dict[str, Any]) -> None:
    """Queue a change that reads `files` again with these `ReadingOptions` fields."""
    sources_by_role: dict[Role, set[Source]] = defaultdict(set)
    for file in files:
        sources_by_role[file.role].add(file.source)

    def apply_options(case: Case) -> Case:
        for role, sources in sources_by_role.items():
            case = case.with_reading_options(role, *sources, **options)
        return case

    get_workspace().queue_change("Reading", apply_options)


def remove_file(role: Role, source: Source) -> None:
    get_workspace().queue_change(
        "Removing the file", lambda case: case.without_source(role, source)
    )


def get_author_source_labels(file: LoadedFile) -> dict[str | None, str]:
    """Return a label, with the resulting author, for each `author_from` value that `file` has."""
    options = file.report.author_options.items()
    return {value: f"{label}: {author[:_MAX_LABEL_LENGTH]}" for value, (label, author) in options}


def _submit_form(form: _ReadingForm) -> None:
    values = _collect_values(form)
    if values.error or not values.changed_options:
        st.toast(values.error or "The file is read this way already.")
    else:
        set_reading_options(values.files, values.changed_options)


def _collect_values(form: _ReadingForm) -> _FormValues:
    source, report = form.file.source, form.file.report
    sheet_groups = _group_sheets(report)
    options: dict[str, Any] = {}
    column_pairs: list[_ColumnPair] = []
    if len(sheet_groups) > 1:
        options["sheet_columns"], column_pairs = _choose_sheet_columns(form, sheet_groups)
    elif form.is_rendered:
        show_sample_rows(report)
    with form.open_row():
        if report.columns and len(sheet_groups) < 2:
            column_pairs = [_choose_columns(form, report, report.suggested_text_column)]
            # Detected columns are not made explicit: the reader may use more than their names.
            if column_pairs[0] != (report.text_column, report.author_column or ""):
                options["text_column"], options["author_column"] = column_pairs[0]
        has_author_column = any(author_column for _, author_column in column_pairs)
        options |= _choose_author(form, has_author_column) | _choose_decoding(form)
    error = None
    if column_pairs and not any(text_column for text_column, _ in column_pairs):
        error = "Choose the text column first."
    elif any(text_column == author_column for text_column, author_column in column_pairs):
        error = "The text and the author need different columns."
    changed = {name: value for name, value in options.items() if getattr(source, name) != value}
    return _FormValues(options, changed, [form.file, *_choose_similar_files(form, changed)], error)


def _group_sheets(report: FileReport) -> list[list[str]]:
    """Return the names of a workbook's sheets, grouped by equal columns."""
    groups = defaultdict(list)
    for name, sheet in report.sheets.items():
        groups[tuple(sheet.columns)].append(name)
    return list(groups.values())


def _choose_sheet_columns(
    form: _ReadingForm, sheet_groups: list[list[str]]
) -> tuple[tuple[tuple[str, str, str], ...], list[_ColumnPair]]:
    """Return the value of `ReadingOptions.sheet_columns`, and each group's columns."""
    source, report = form.file.source, form.file.report
    pairs_by_sheet = {name: (text, author) for name, text, author in source.sheet_columns}
    column_pairs = []
    for index, names in enumerate(sheet_groups):
        sheet = report.sheets[names[0]]
        is_blocking = report.needs_columns and report.current_sheet in names
        if is_blocking:  # reading stopped at this sheet because its columns are ambiguous
            sheet = replace(sheet, text_column=None)
        if form.is_rendered:
            sheet_names = escape_markdown(format_list(map(format_quotation, names)))
            st.markdown(f"**Sheet{'s' * (len(names) > 1)} {sheet_names}**")
            show_sample_rows(sheet)
        sheet_form = form._replace(key=f"{form.key}_sheet_{index}")
        # Only a column that the user chose can be cleared: a detected one would be detected again.
        is_required = bool(sheet.text_column) and pairs_by_sheet.keys().isdisjoint(names)
        suggestion = report.suggested_text_column if is_blocking else None
        with form.open_row():
            text_column, author_column = _choose_columns(sheet_form, sheet, suggestion, is_required)
        column_pairs.append((text_column, author_column))
        if not text_column:
            for name in names:
                pairs_by_sheet.pop(name, None)
        elif (text_column, author_column) != (sheet.text_column, sheet.author_column or ""):
            pairs_by_sheet |= dict.fromkeys(names, (text_column, author_column))
    return tuple(sorted((name, *pair) for name, pair in pairs_by_sheet.items())), column_pairs


def _choose_columns(
    form: _ReadingForm,
    table: FileReport | SheetReport,
    suggested_text_column: str | None,
    is_required: bool = False,
) -> _ColumnPair:
    labels = dict(zip(table.columns, shorten_labels(table.columns, _MAX_LABEL_LENGTH), strict=True))
    author_column, candidates = table.author_column, find_role_columns("author", table.columns)
    if table.text_column is None and len(candidates) == 1:
        author_column = author_column or candidates[0]
    text_labels = labels if is_required else {None: "(choose)"} | labels
    return (
        form.select_option("Text column", text_labels, table.text_column or suggested_text_column),
        form.select_option("Author column", {"": "(none)"} | labels, author_column),
    )


def _choose_author(form: _ReadingForm, has_author_column: bool) -> dict[str, Any]:
    if form.file.role == "questioned":
        return {}
    source, report = form.file.source, form.file.report
    names_authors = has_author_column or (report.has_author_field and not report.columns)
    options: dict[str, Any] = {}
    if report.author_options and (not names_authors or "sheet" in report.author_options):
        labels = {None: "As it is"} | get_author_source_labels(form.file)
        if names_authors:
            labels = {value: labels[value] for value in (None, "sheet")}
        options["author_from"] = form.select_option(
            "Take the author from", labels, source.author_from
        )
    if report.has_owner or not (names_authors or options.get("author_from")):
        label = "The owner's name" if report.has_owner else "Author of its texts"
        author = form.read_input(st.text_input, label, source.author or "", "author")
        options["author"] = author.strip() or None
    elif options.get("author_from"):
        options["author"] = None
    if options.get("author") or options.get("author_from"):
        options["questioned"] = False
    return options


def _choose_decoding(form: _ReadingForm) -> dict[str, Any]:
    source, report = form.file.source, form.file.report
    options = {}
    if report.encoding or source.encoding or "encoding" in report.suggested_options.values():
        labels = {None: "As found", **ENCODING_LABELS}
        options["encoding"] = form.select_option("Encoding", labels, source.encoding)
    if report.has_ambiguous_dates or source.day_first is not None:
        options["day_first"] = form.select_option("Dates", _DATE_ORDER_LABELS, source.day_first)
    return options


def _choose_similar_files(form: _ReadingForm, changed: dict[str, Any]) -> list[LoadedFile]:
    """Offer to apply `changed` to similar files, since a directory's files are separate sources."""

    def is_similar(file: LoadedFile) -> bool:
        if file.role != form.file.role or file.source == form.file.source:
            return False
        if changed.keys() & {"text_column", "author_column"}:
            return file.report.columns == form.file.report.columns
        if "encoding" in changed:
            return bool(file.report.encoding)
        return changed["author_from"] in file.report.author_options or not changed["author_from"]

    if changed.get("author") or not changed.keys() & _BULK_OPTIONS:
        return []
    files = list(filter(is_similar, get_workspace().material.files))
    label = f"Do the same for the other files like it ({len(files):,})"
    return files if files and form.read_input(st.checkbox, label, False, "all") else []


def _offer_single_text_toggle(form: _ReadingForm) -> None:
    source, report = form.file.source, form.file.report
    if report.name in source.one_text:
        label = "Read it as what it looks like"
        names = tuple(name for name in source.one_text if name != report.name)
    elif report.supports_one_text:
        label, names = "Read it as one person's text", (*source.one_text, report.name)
    else:
        return
    st.button(
        label,
        key=f"{form.key}_single_text",
        on_click=set_reading_options,
        args=([form.file], {"one_text": names}),
    )
