"""The Texts page's Files view, and the notices about files that need the analyst's input."""

import streamlit as st

from nonstd.case.case import Role
from nonstd.case.material import LoadedFile
from nonstd.formatting import format_count, format_list
from nonstd.reading.summary import ReadingSummary
from nonstd.ui.outputs import show_table
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.texts.reading_options import (
    get_author_source_labels,
    set_reading_options,
    show_reading_form,
    show_sample_rows,
)
from nonstd.ui.widgets import create_persistent_widget, escape_markdown

VIEW_KEY = "texts_view"
ROLE_TITLES: dict[Role, str] = {
    "known": "Known texts",
    "questioned": "Questioned texts",
    "reference": "Reference population",
}
_SELECTED_FILE_KEY = "scratch_texts_file"
_MAX_QUESTIONS = 3
# More than the default number of warnings is listed if more files failed.
_DEFAULT_WARNING_COUNT, _MAX_WARNING_COUNT = 3, 10


def show_pending_questions() -> None:
    """Render a form for each file that cannot be read without an option, newest first."""
    workspace = get_workspace()
    files, view_name = workspace.material.files, workspace.choices.get(VIEW_KEY, "Overview")
    pending_files = [file for file in files if file.pending_question]
    for index, file in enumerate(pending_files[:_MAX_QUESTIONS]):
        with st.container(border=True):
            st.container(key=f"attention_file_{index}").warning(
                f"**{escape_markdown(file.report.name)}** is not used yet. "
                f"{escape_markdown(file.pending_question)}"
            )
            show_reading_form(file, "ask")
    if (hidden_count := len(pending_files) - _MAX_QUESTIONS) > 0:
        st.caption(f"And {format_count(hidden_count, 'more file')} after these.")
    other_files = [file for file in files if not file.pending_question]
    # The Overview and Files views list the errors themselves.
    if view_name not in ("Overview", "Files") and any(file.report.error for file in other_files):
        _show_warnings(other_files)


def show_file_notices() -> None:
    """Render the warnings, the form for files without an author, and the newest table's columns."""
    workspace = get_workspace()
    files = workspace.material.files
    resolved_files = [file for file in files if not file.pending_question]
    _show_warnings(resolved_files)
    if not workspace.case.is_demo:
        _show_author_form([file for file in resolved_files if file.needs_author])
        if files and files[0].report.text_column and not files[0].pending_question:
            _show_column_roles(files[0])


def show_files() -> None:
    material = get_workspace().material
    if not material.files:
        st.info("No file is loaded.")
        return
    st.write(material.summary.format_totals())
    roles = [file.effective_role for file in material.files]
    table = material.summary.to_frame().assign(role=roles)
    show_table(table[["file", "role", "format", "texts", "rows skipped", "remarks"]], "files-read")
    files = {file.key: file for file in material.files}
    with st.container(border=True):
        selected_key = create_persistent_widget(
            st.selectbox,
            "Change or remove a file",
            key=_SELECTED_FILE_KEY,
            default=next(iter(files)),
            options=files,
            format_func=lambda key: (
                f"{files[key].report.name} ({ROLE_TITLES[files[key].effective_role].lower()})"
            ),
        )
        file = files[selected_key]
        for message in file.report.format_messages()[:_MAX_WARNING_COUNT]:
            st.caption(escape_markdown(message))
        if file.report.name != file.source.name:
            archive_name = escape_markdown(file.source.name)
            st.caption(f"It is in {archive_name}, which is changed or removed as a whole.")
        st.caption(f"SHA-256: `{file.source.sha256}`")
        show_reading_form(file, "change")


def _show_warnings(files: list[LoadedFile]) -> None:
    summary = ReadingSummary(tuple(file.report for file in files))
    if not (warnings := summary.format_warnings()):
        return
    failed_count = sum(bool(file.report.error) for file in files)
    listed_count = min(max(_DEFAULT_WARNING_COUNT, failed_count), _MAX_WARNING_COUNT)
    lines = [f"- {escape_markdown(warning)}" for warning in warnings[:listed_count]]
    if len(warnings) > listed_count:
        lines.append(f"- {format_count(len(warnings) - listed_count, 'more remark')} under Files.")
    (st.warning if failed_count else st.info)("\n".join([summary.format_totals(), *lines]))
    with st.container(horizontal=True, gap="medium"):
        if any(file.report.originals for file in files):
            _offer_view("See what was left out", "Originals")
        if file := next((file for file in files if file.report.suggested_options), None):
            _offer_view("Change how it is read", "Files", file.key)


def _offer_view(label: str, view_name: str, file_key: str | None = None) -> None:
    """Render a button that switches to a view and optionally selects a file in it."""
    choices = {VIEW_KEY: view_name} | ({_SELECTED_FILE_KEY: file_key} if file_key else {})
    st.button(
        label,
        icon=":material/arrow_forward:",
        type="tertiary",
        on_click=lambda: get_workspace().choices.update(choices),
    )


def _show_column_roles(file: LoadedFile) -> None:
    report = file.report
    author_clause = "no column names the author"
    if report.author_column:
        author_clause = f"the author from “{escape_markdown(report.author_column)}”"
    with st.container(border=True):
        st.markdown(
            f"In **{escape_markdown(report.name)}** the text is taken from the column "
            f"“{escape_markdown(report.text_column)}”, and {author_clause}."
        )
        show_sample_rows(report)
        _offer_view("Choose other columns", "Files", file.key)


def _show_author_form(files: list[LoadedFile]) -> None:
    if not files:
        return
    files_by_key = {file.key: file for file in files}
    key = f"texts_authors_{hash(tuple(files_by_key))}"
    file_names = format_list(sorted(file.report.name for file in files), max_items=3)

    def get_selected_files() -> list[LoadedFile]:
        selected_keys = st.session_state.get(f"{key}_files", [])
        return [files_by_key[file_key] for file_key in selected_keys] or files

    def get_unarchived_files() -> list[LoadedFile]:
        # Options apply to a whole archive, which may also contain texts with known authors.
        return [file for file in get_selected_files() if file.report.name == file.source.name]

    def assign_author() -> None:
        if author_source := st.session_state[f"{key}_from"]:
            set_reading_options(get_selected_files(), {"author_from": author_source})
        elif author := st.session_state.get(f"{key}_name", "").strip():
            set_reading_options(get_selected_files(), {"author": author})
        else:
            st.toast("Type the author's name first.")

    with st.container(border=True):
        st.markdown(
            f"No author is named in **{escape_markdown(file_names)}**. "
            "Until you give one, such texts count as questioned."
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if len(files) > 1:
                st.multiselect(
                    "Files",
                    files_by_key,
                    format_func=lambda file_key: files_by_key[file_key].report.name,
                    placeholder=f"All {len(files):,}",
                    key=f"{key}_files",
                )
            labels = {None: "A name that I type"} | get_author_source_labels(
                get_selected_files()[0]
            )
            if not st.selectbox(
                "Take the author from", labels, format_func=labels.__getitem__, key=f"{key}_from"
            ):
                st.text_input("Their author", key=f"{key}_name")
        with st.container(horizontal=True):
            st.button(
                "Give the author", type="primary", key=f"{key}_assign", on_click=assign_author
            )
            if get_unarchived_files():
                st.button(
                    "The author is unknown",
                    key=f"{key}_unknown",
                    on_click=lambda: set_reading_options(
                        get_unarchived_files(), {"questioned": True}
                    ),
                )
