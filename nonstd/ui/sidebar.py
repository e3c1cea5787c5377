"""The sidebar: the case's size and status, the detector's settings, and Clear."""

from dataclasses import replace

import streamlit as st

from nonstd.detection.categories import Category
from nonstd.detection.settings import read_word_list
from nonstd.errors import InputError
from nonstd.formatting import format_count
from nonstd.reading.sources import Source
from nonstd.scoring.parameters import get_model_warning
from nonstd.ui.runtime.sessions import (
    IDLE_TIMEOUT_MINUTES,
    clear_workspace,
    get_tab_state,
    get_user_workspace,
    get_workspace,
)
from nonstd.ui.runtime.workspace import Workspace
from nonstd.ui.saving import show_save_status
from nonstd.ui.texts.archived_results import ARCHIVE_VIEW, has_archived_results
from nonstd.ui.texts.files import VIEW_KEY
from nonstd.ui.widgets import (
    change_settings,
    create_bound_widget,
    create_uploader,
    escape_markdown,
    get_page_path,
)

_WORD_LIST_LABELS = {"default": "Default", "published": "As published"}


def show_sidebar() -> None:
    workspace = get_workspace()
    is_user_workspace = workspace is get_user_workspace()
    with st.sidebar:
        # Conditional elements share one container, so that the popovers keep their position in
        # the element tree and stay open.
        with st.container():
            if is_user_workspace:
                _show_case_size(workspace)
                show_save_status()
                _show_file_alerts(workspace)
            _show_background_runs(workspace)
            _show_model_warning()
        with st.popover("Word settings", icon=":material/tune:", width="stretch"):
            _show_detector_settings()
        if is_user_workspace:
            _offer_clear(workspace)


def _show_case_size(workspace: Workspace) -> None:
    known, questioned = workspace.known, workspace.questioned
    caption = f"Texts: **{len(known):,}** · Authors: **{len(known.author_names):,}**"
    if len(questioned) and not len(known):
        caption = f"Texts without an author: **{len(questioned):,}**"
    if workspace.case.is_demo:
        caption += "  \nThis is the demo: a fictional case with model-written texts."
    st.caption(caption)


def _show_file_alerts(workspace: Workspace) -> None:
    """Link to the views of the Texts page that need attention, whichever page took the upload."""
    files = workspace.material.files
    if unused_count := sum(bool(file.report.error or file.pending_question) for file in files):
        label = f":orange[{format_count(unused_count, 'file')} not used]"
        _offer_texts_view(label, "warning", "Overview")
    if has_archived_results():
        label = ":orange[Read differently]" if workspace.case.rereadings else "Earlier results"
        _offer_texts_view(label, "history", ARCHIVE_VIEW)


def _offer_texts_view(label: str, icon: str, view_name: str) -> None:
    if st.button(label, icon=f":material/{icon}:", width="stretch", key=f"alert_{icon}"):
        get_workspace().choices[VIEW_KEY] = view_name
        st.switch_page(get_page_path("texts"))


def _show_background_runs(workspace: Workspace) -> None:
    """Offer to cancel the runs that the user started on another page or with other choices."""
    current_view = (get_tab_state().page, workspace.choices)
    if any(
        entry.title and entry.job.is_running and (entry.page, entry.choices) != current_view
        for entry in workspace.results
    ):
        st.caption("A run that you started earlier is still going.")
        st.button("Stop it", icon=":material/stop:", width="stretch", on_click=_cancel_runs)


def _cancel_runs() -> None:
    get_workspace().cancel_runs()


def _show_model_warning() -> None:
    try:
        if warning := get_model_warning():
            st.warning(escape_markdown(warning))
    except InputError as error:  # under `streamlit run`, no launcher has validated the model
        st.error(escape_markdown(error))


def _offer_clear(workspace: Workspace) -> None:
    with st.popover("Clear", icon=":material/delete:", width="stretch"):
        st.write("Remove your texts, rulings and results from memory?")
        if workspace.has_unsaved_changes:
            st.warning("There are unsaved changes.")
        if workspace.autosave:
            st.caption("The file in which the case is kept stays as it is.")
        if IDLE_TIMEOUT_MINUTES:
            st.caption(f"This happens by itself after {IDLE_TIMEOUT_MINUTES:g} idle minutes.")
        st.button("Clear everything", type="primary", on_click=clear_workspace)


def _show_detector_settings() -> None:
    settings = get_workspace().settings
    create_bound_widget(
        st.radio,
        "Word list and rules",
        key="word_list",
        value=settings.word_list,
        on_change=lambda name: _set_settings(word_list=name),
        options=list(_WORD_LIST_LABELS),
        format_func=_WORD_LIST_LABELS.__getitem__,
        captions=[
            "Knows chat spellings, names and modern words",
            "Guo and Qi's broad list and rules",
        ],
    )
    create_bound_widget(
        st.pills,
        "Categories to mark",
        key="categories",
        value=[category for category in Category if category in settings.categories],
        on_change=lambda categories: _set_settings(categories=frozenset(categories)),
        options=list(Category),
        selection_mode="multi",
        format_func=lambda category: category.title_text,
    )
    if settings.own_words is None:
        create_uploader("Your own word list, one word a line", _load_word_list, key="own_words")
    else:
        st.write(f"Your own list of {len(settings.own_words):,} words is in use.")
        st.button("Stop using it", on_click=lambda: _set_settings(own_words=None))


def _set_settings(**fields: object) -> None:
    change_settings("Applying the change", lambda settings: replace(settings, **fields))


def _load_word_list(sources: list[Source]) -> None:
    (source,) = sources
    change_settings(
        "Reading the word list",
        lambda settings: replace(settings, own_words=read_word_list(source.data, source.name)),
    )
