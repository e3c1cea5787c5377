"""One example case for each question. An example has its own workspace, apart from the user's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from nonstd.case.case import Case, demo_case
from nonstd.reading.file_discovery import load_sources
from nonstd.ui.runtime.sessions import enter_example, get_tab_state, get_user_workspace
from nonstd.ui.widgets import get_page_path

_EXAMPLE_PARAMETER = "example"


@dataclass(frozen=True)
class ExampleCase:
    """A question on the Home page, with the case and the choices that demonstrate it."""

    question: str
    required_input: str  # completes "Needs: "
    icon: str
    page: str
    description: str
    choices: dict[str, Any] = field(default_factory=dict)  # the initial `Workspace.choices`
    build_case: Callable[[], Case] = demo_case


EXAMPLES = {
    "who": ExampleCase(
        "Who wrote this?",
        "texts by each person who might have written it.",
        "person_search",
        "attribute",
        "A garden gnome has vanished, and one of eight gardeners may have left the ransom note.",
    ),
    "suspect": ExampleCase(
        "Was it this person?",
        "texts by one suspect, and by other people like them for comparison.",
        "how_to_reg",
        "attribute",
        "A garden gnome has vanished, and Ron is suspected of the ransom note.",
        {"attribute_mode": "Did this person write it?", "verification_suspect": "Ron"},
    ),
    "groups": ExampleCase(
        "Which texts are one person's?",
        "four texts or more, without authors.",
        "workspaces",
        "groups",
        "Somebody seems to be stuffing a garden's suggestion box with unsigned slips.",
        build_case=lambda: Case(known=tuple(load_sources("demo-suggestions"))),
    ),
    "accounts": ExampleCase(
        "One person, two accounts?",
        "texts from four accounts or more.",
        "join",
        "groups",
        "A seller on a seed-swapping board has one remarkably happy customer.",
        {"groups_view": "Accounts"},
        lambda: Case(known=tuple(load_sources("demo-accounts"))),
    ),
    "changes": ExampleCase(
        "Where does the writer change?",
        "one account's messages, or one long text.",
        "swap_horiz",
        "changes",
        "Maya says that she did not send some of the messages from her phone.",
        build_case=lambda: Case(
            known=demo_case().known, questioned=tuple(load_sources("demo-phone"))
        ),
    ),
    "language": ExampleCase(
        "What is their first language?",
        "English texts by people whose first languages you know.",
        "translate",
        "native_language",
        "Learners with four first languages have written in English.",
        {"language_view": "A new text"},
    ),
}


def open_example(name: str) -> None:
    """Switch to an example's page. Call this from the script, not from a widget's callback."""
    _enter_example(name)
    st.switch_page(get_page_path(EXAMPLES[name].page), query_params={_EXAMPLE_PARAMETER: name})


def sync_example_with_url(page: str) -> None:
    """Keep the open example in the query string, so that a reload or a link restores it."""
    tab, requested_name = get_tab_state(), st.query_params.get(_EXAMPLE_PARAMETER)
    examples = get_user_workspace().examples
    if page == "home" or (tab.example_name and tab.example_name not in examples):
        tab.example_name = None
    elif requested_name in EXAMPLES and not tab.page:  # the tab's first run
        tab.example_name = requested_name
        if requested_name not in examples:
            _enter_example(requested_name)
    if tab.example_name and requested_name != tab.example_name:
        st.query_params[_EXAMPLE_PARAMETER] = tab.example_name
    elif requested_name and not tab.example_name:
        del st.query_params[_EXAMPLE_PARAMETER]


def show_example_banner() -> None:
    if not (name := get_tab_state().example_name):
        return
    example = get_user_workspace().examples[name]
    description = f"{EXAMPLES[name].description} It is fiction, with model-written texts."
    if example.has_user_content:
        additions = "texts" if example.added_sources else "report entries"
        description = (
            f"The {additions} that you added are only in this example, **which is not saved**."
        )
    with st.container(key="example", horizontal=True, vertical_alignment="center"):
        st.markdown(f"**An example.** {description} Your own case is untouched.", width="stretch")
        if example.added_sources and st.button(
            "Copy them to my case", icon=":material/content_copy:"
        ):
            _copy_added_sources(name)
        if example.has_user_content and st.button(
            "Reset the example", icon=":material/restart_alt:"
        ):
            get_user_workspace().examples.pop(name).close()
            open_example(name)
        st.page_link(get_page_path("home"), label="Leave the example", icon=":material/close:")


def _copy_added_sources(name: str) -> None:
    """Add the files that the user added to an example to the user's case, and leave the example."""
    workspace = get_user_workspace()
    sources_by_role = workspace.examples[name].added_sources

    def add_sources(case: Case) -> Case:
        for role, sources in sources_by_role.items():
            case = case.with_sources(role, sources)
        return case

    workspace.queue_change("Reading", add_sources)
    get_tab_state().example_name = None
    st.switch_page(get_page_path("texts"), query_params={})


def _enter_example(name: str) -> None:
    enter_example(name, EXAMPLES[name].build_case, EXAMPLES[name].choices)
