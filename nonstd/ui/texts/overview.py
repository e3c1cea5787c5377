"""The Texts page's headline, its upload section and its Overview."""

from functools import partial

import streamlit as st

from nonstd.case.case import Role, demo_case
from nonstd.corpus.batch import Batch
from nonstd.corpus.corpus import Corpus
from nonstd.detection.scanner import scan_texts
from nonstd.features.statistics import CorpusStatistics, corpus_statistics
from nonstd.formatting import format_count, format_list
from nonstd.presentation.charts.style import SHORT_LABEL_LENGTH, shorten_labels
from nonstd.presentation.export import EXCEL_MAX_ROWS
from nonstd.reading.sources import Source
from nonstd.ui.outputs import offer_table_download, show_table
from nonstd.ui.passage import show_marked_text
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.saving import is_case_upload, request_open_case, show_replace_prompt
from nonstd.ui.texts.archived_results import ARCHIVE_VIEW, has_archived_results, summarize_archive
from nonstd.ui.texts.checks import show_check_summary
from nonstd.ui.texts.files import ROLE_TITLES, show_file_notices
from nonstd.ui.widgets import (
    create_persistent_widget,
    create_uploader,
    escape_markdown,
    get_page_path,
    show_lazy_expander,
)

_UPLOADER_LABELS: dict[Role, str] = {
    "known": "Drop chats, mail, documents, tables or a zip",
    "questioned": "Drop the texts whose author you want to know",
    "reference": "Drop texts by many other people like your suspect, with their authors",
}
_UPLOAD_MODE, _PASTE_MODE, _DIRECTORY_MODE = "Upload files", "Paste a text", "Add a folder"
_INPUT_MODE_ICONS = {
    _UPLOAD_MODE: "upload",
    _PASTE_MODE: "content_paste",
    _DIRECTORY_MODE: "folder",
}
_INPUT_MODE_KEY = "scratch_texts_input_mode"
_MAX_LISTED_TEXTS = 1_000
_PREVIEW_LENGTH = 200
_MAX_SAMPLE_WORDS = 120
_LINK_ICON = ":material/arrow_forward:"


def show_headline() -> None:
    workspace = get_workspace()
    known, questioned, reference = workspace.known, workspace.questioned, workspace.reference
    authors = format_count(len(known.author_names), "author")
    parts = [f"**{format_count(len(known), 'known text')}** by **{authors}**"]
    if not len(known) and len(questioned):
        parts = [f"**{format_count(len(questioned), 'text')}** whose author is not known"]
    elif len(questioned):
        parts.append(f"**{format_count(len(questioned), 'questioned text')}**")
    if len(reference):
        reference_authors = format_count(len(reference.author_names), "author")
        parts.append(f"a reference population of {reference_authors}")
    if workspace.material.load_results:
        st.write(f"{format_list(parts)}.")
    else:
        st.write("Nothing is loaded. Add your texts below.")
    edits = workspace.case.edits
    if edits.subset or edits.excluded_authors or edits.excluded_texts:
        st.caption("Other texts are loaded but set aside by your changes, listed below.")
    if has_archived_results():
        summary = escape_markdown(summarize_archive())
        st.info(f"{summary} See **{ARCHIVE_VIEW}** below.", icon=":material/history:")
    if workspace.case.is_demo:
        st.caption(
            "This demo is model-written fiction: Gerald the gnome has vanished from a community "
            "garden, and unsigned notes have appeared on its message board. Your first "
            "texts take its place."
        )


def show_upload_section() -> None:
    """Render the input for new texts: a file uploader, a paste form or a directory uploader."""
    if show_replace_prompt():
        return
    workspace = get_workspace()
    with st.container(border=True):
        role: Role = "known"
        # The first files need no role: their texts without an author become questioned.
        if workspace.material.load_results and not workspace.is_unmodified_demo:
            role = create_persistent_widget(
                st.segmented_control,
                "Add",
                key="scratch_texts_role",
                default="known",
                options=ROLE_TITLES,
                format_func=ROLE_TITLES.__getitem__,
                required=True,
                label_visibility="collapsed",
            )
        input_mode = workspace.choices.get(_INPUT_MODE_KEY, _UPLOAD_MODE)
        if input_mode == _PASTE_MODE:
            _show_paste_form(role)
        elif input_mode == _DIRECTORY_MODE:
            create_uploader(
                "A folder" + ", with one folder inside for each author" * (role != "questioned"),
                partial(_add_sources, role),
                key="texts_directory",
                accept_multiple_files="directory",
            )
        else:
            create_uploader(
                _UPLOADER_LABELS[role],
                partial(_add_sources, role),
                key="texts_upload",
                accept_multiple_files=True,
            )
        with st.container(horizontal=True, gap="medium"):
            for mode, icon in _INPUT_MODE_ICONS.items():
                if mode != input_mode:
                    st.button(
                        mode,
                        icon=f":material/{icon}:",
                        type="tertiary",
                        on_click=partial(_set_input_mode, mode),
                    )
            if workspace.is_untouched and not workspace.case.known:
                st.button(
                    "Use the demo",
                    icon=":material/play_arrow:",
                    type="tertiary",
                    on_click=_load_demo,
                )


def show_overview() -> None:
    workspace = get_workspace()
    with st.container():
        show_file_notices()
    # Filled last, so that the slow checks do not delay the rest of the page.
    check_container = st.container()
    if len(workspace.known):
        _show_authors(workspace.known)
    elif len(workspace.questioned):
        st.info(
            "No text has an author. You can ask which are one person's, or where the writer "
            "changes. To ask who wrote one, add texts whose authors you know."
        )
        _show_page_links(groups="Group the texts", changes="Look for a change")
    corpora = {
        "Known": workspace.known,
        "Questioned": workspace.questioned,
        "Reference": workspace.reference,
    }
    for role, corpus in corpora.items():
        if len(corpus):
            name, title = f"{role.lower()}-texts", f"{role} texts ({len(corpus):,})"
            show_lazy_expander(title, name, partial(_show_text_table, corpus, name))
    with check_container:
        show_check_summary()


def _set_input_mode(mode: str) -> None:
    get_workspace().choices[_INPUT_MODE_KEY] = mode


def _load_demo() -> None:
    get_workspace().queue_change("Reading", lambda _: demo_case())


def _show_paste_form(role: Role) -> None:
    with st.form("texts_paste", border=False):
        st.text_area("A text, a chat or a table", key="texts_pasted", height=140)
        if role != "questioned":
            st.text_input(
                "Author", key="texts_pasted_author", placeholder="Not needed for a chat or table"
            )
        st.form_submit_button(
            "Add this text", type="primary", on_click=_add_pasted_text, args=(role,)
        )


def _add_pasted_text(role: Role) -> None:
    if not (text := st.session_state["texts_pasted"]).strip():
        st.toast("Paste a text first.")
        return
    author = st.session_state.get("texts_pasted_author", "").strip() if role != "questioned" else ""
    _add_sources(role, [get_workspace().case.create_pasted_source(text, author or None)])
    st.session_state["texts_pasted"] = ""


def _add_sources(role: Role, sources: list[Source]) -> None:
    case = get_workspace().case
    if is_case_upload(sources):
        request_open_case(sources[0])
    elif case.with_sources(role, sources) == case:
        st.toast("That is loaded already.")
    else:
        get_workspace().add_sources(role, sources)


def _show_page_links(**labels: str) -> None:
    with st.container(horizontal=True):
        for page, label in labels.items():
            st.page_link(get_page_path(page), label=label, icon=_LINK_ICON)


def _show_authors(corpus: Corpus) -> None:
    statistics = compute_cached("Scanning", corpus_statistics, corpus, get_workspace().settings)
    authors = statistics.authors.sort_values("words", ascending=False, kind="stable")
    left, right = st.columns([4, 5], gap="medium")
    with right:
        st.subheader("How they write")
        _show_sample_text(corpus, statistics)
        _show_page_links(words="Explore the words", attribute="Ask who wrote a text")
    with left:
        st.subheader("Authors")
        # A progress column instead of a chart, since loading Plotly delays the page by a second.
        word_column = st.column_config.ProgressColumn(
            format="localized", width=140, max_value=max(int(authors["words"].max()), 1)
        )
        show_table(
            authors.round(3),
            "loaded-authors",
            column_order=["author", "texts", "words"],
            column_config={"words": word_column},
        )


def _show_sample_text(corpus: Corpus, statistics: CorpusStatistics) -> None:
    """Render an author's short text with the most marks, or else the start of their shortest."""
    n_by_author = dict(zip(statistics.authors["author"], statistics.authors["N"], strict=True))
    short_names = shorten_labels(n_by_author, SHORT_LABEL_LENGTH)
    labels = {
        name: short_name + (f" ({n:.1%} of words non-standard)" if n >= 0 else " (not scored)")
        for (name, n), short_name in zip(n_by_author.items(), short_names, strict=True)
    }
    author = create_persistent_widget(
        st.selectbox,
        "A text by",
        key="texts_author",
        default=next(iter(labels)),
        is_author=True,
        options=list(labels),
        format_func=labels.__getitem__,
    )
    texts = statistics.texts[statistics.texts["author"] == author]
    short_texts = texts[texts["words"] <= _MAX_SAMPLE_WORDS]
    if len(short_texts):
        row = short_texts.index[int(short_texts["marks"].argmax())]
    else:
        row = texts.index[int(texts["words"].argmin())]
    excerpt = corpus.texts[row][: 10 * _MAX_SAMPLE_WORDS]
    (result,) = scan_texts(Batch([excerpt], [corpus.ids[row]]), get_workspace().settings)
    show_marked_text(excerpt + "…" * (excerpt != corpus.texts[row]), result.marks, "texts_sample")


def _show_text_table(corpus: Corpus, name: str) -> None:
    rows = corpus.to_frame().head(_MAX_LISTED_TEXTS)
    previews = rows.assign(text=rows["text"].str[:_PREVIEW_LENGTH])
    st.dataframe(previews, hide_index=True, placeholder="")
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_table_download(corpus.to_frame, name, len(corpus) <= EXCEL_MAX_ROWS)
        scope = "each text" if len(rows) == len(corpus) else f"the first {len(rows):,} texts"
        st.caption(f"The opening of {scope}. Downloads have everything.")
