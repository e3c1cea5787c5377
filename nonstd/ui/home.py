"""The Home page: a live scan of typed text, the examples, an uploader and suggested next steps."""

from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from nonstd.case.material import Material
from nonstd.corpus.corpus import LANGUAGE_COLUMN
from nonstd.detection.scanner import scan
from nonstd.formatting import format_count
from nonstd.reading.sources import Source
from nonstd.ui.examples import EXAMPLES, open_example
from nonstd.ui.frame import LOGO_SVG
from nonstd.ui.passage import show_marked_text
from nonstd.ui.runtime.sessions import IS_SHARED_SERVER, get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.saving import is_case_upload, request_open_case, show_replace_prompt
from nonstd.ui.widgets import create_persistent_widget, create_uploader, get_page_path

SAMPLE_TEXT = "omg u were sooooo right, I definately shouldnt have missed teh bus lol :("
# After the first upload, the upload section moves from the bottom of the page to the top.
_SCROLL_TO_TOP = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"


@dataclass(frozen=True)
class _NextStep:
    """A button that sets `choices` and switches to `page`."""

    label: str
    page: str
    choices: dict[str, Any] = field(default_factory=dict)


def has_user_texts() -> bool:
    workspace = get_workspace()
    return bool(workspace.material.load_results) and not workspace.case.is_demo


def show_heading() -> None:
    with st.container(key="name", horizontal=True, vertical_alignment="center", wrap=False):
        st.image(LOGO_SVG, width=64)
        st.title("nonstd", anchor=False)
    with st.container(key="purpose"):
        st.markdown("Tells who wrote informal English, from the way they break its rules.")


def show_live_scan() -> None:
    input_column, output_column = st.container(key="scan_demo").columns(2, gap="medium")
    text = create_persistent_widget(
        input_column.text_area,
        "Type or paste any text",
        key="scratch_home",
        default=SAMPLE_TEXT,
        is_live=True,
        height=150,
    )
    with output_column:
        if not text.strip():
            st.caption("What is not standard English will be marked here.")
            return
        settings = replace(get_workspace().settings, use_rulings=())
        result = compute_cached("Marking", scan, text, settings)
        if result.language:
            st.markdown(f"This text is in {result.language}. Only English is marked.")
        else:
            st.markdown(
                f"**N = {result.n:.2f}**: {format_count(len(result.marks), 'mark')} in "
                f"{format_count(result.words, 'word')}",
                help="N is the share of the words that are not standard English.",
            )
        show_marked_text(text, result.marks, "home_marked")


def show_example_cards() -> None:
    st.header("What you can ask", anchor=False)
    with st.grid(3, min_column_width=190, key="questions"):
        for name, example in EXAMPLES.items():
            with st.container(border=True, height="stretch"):
                st.markdown(f":primary[:material/{example.icon}:] **{example.question}**")
                with st.container(height="stretch"):
                    st.caption(f"Needs: {example.required_input}")
                if st.button("See an example", key=f"example_{name}", width="stretch"):
                    open_example(name)


def show_upload_section() -> None:
    st.header("Your own texts", anchor=False)
    upload_column, guidance_column = st.columns(2, gap="medium")
    with upload_column:
        if not show_replace_prompt():
            create_uploader(
                "Drop chats, mail, documents, tables or a saved case anywhere on this page",
                _handle_upload,
                key="home_upload",
                accept_multiple_files=True,
            )
        st.page_link(
            get_page_path("texts"), label="Paste a text, or add a folder", icon=":material/add:"
        )
    with guidance_column:
        if has_user_texts():
            _show_next_steps(get_workspace().material)
            st.html(_SCROLL_TO_TOP, unsafe_allow_javascript=True)
        else:
            host = "this server" if IS_SHARED_SERVER else "this computer"
            st.markdown(
                "Begin with texts whose authors you know. Chats, mail and tables name their own "
                "authors. A document that names none becomes a questioned text."
            )
            st.caption(f"Nothing leaves {host}, and nothing is written to its disk unasked.")


def _handle_upload(sources: list[Source]) -> None:
    if is_case_upload(sources):
        request_open_case(sources[0])
    else:
        get_workspace().add_sources("known", sources)


def _show_next_steps(material: Material) -> None:
    st.markdown(f"**Loaded:** {_describe_size(material)}. Next:")
    with st.container(horizontal=True):
        for index, step in enumerate(_suggest_next_steps(material)):
            if st.button(step.label, type="secondary" if index else "primary"):
                get_workspace().choices.update(step.choices)
                st.switch_page(get_page_path(step.page))


def _suggest_next_steps(material: Material) -> list[_NextStep]:
    """Return the steps that apply to `material`, in descending order of usefulness."""
    author_count, questioned_count = len(material.known.author_names), len(material.questioned)
    reports = [file for result in material.load_results.values() for file in result.summary.files]
    failed_count = sum(bool(report.error or report.needs_columns) for report in reports)
    has_languages = LANGUAGE_COLUMN in {*material.known.columns, *material.unsigned.columns}
    has_only_questioned = not author_count and questioned_count
    attribution = {"attribute_mode": "Who wrote it?"}
    verification = {"attribute_mode": "Did this person write it?"}
    conditional_steps = [
        (
            failed_count,
            _NextStep(
                f"See to {format_count(failed_count, 'file')} that could not be read", "texts"
            ),
        ),
        (has_languages, _NextStep("What is their first language?", "native_language")),
        (
            author_count > 1 and questioned_count,
            _NextStep("Who wrote the questioned text?", "attribute", attribution),
        ),
        (
            author_count > 1 and not questioned_count,
            _NextStep("Add the questioned text", "attribute", attribution),
        ),
        (
            author_count == 1 or (author_count and questioned_count),
            _NextStep("Was it this person?", "attribute", verification),
        ),
        (
            not author_count and questioned_count > 3,
            _NextStep("Which texts are one person's?", "groups", {"groups_view": "Texts"}),
        ),
        (has_only_questioned, _NextStep("Add texts whose authors you know", "texts")),
        (
            author_count == 1 or has_only_questioned,
            _NextStep("Where does the writer change?", "changes"),
        ),
        (
            author_count > 3,
            _NextStep("Which accounts are one person's?", "groups", {"groups_view": "Accounts"}),
        ),
        (True, _NextStep("Check what was read", "texts")),
    ]
    return [step for condition, step in conditional_steps if condition]


def _describe_size(material: Material) -> str:
    if len(material.questioned) and not len(material.known):
        return f"{format_count(len(material.questioned), 'text')} without an author"
    authors = format_count(len(material.known.author_names), "author")
    known = f"{format_count(len(material.known), 'known text')} by {authors}"
    return f"{known}, and {format_count(len(material.questioned), 'questioned text')}"
