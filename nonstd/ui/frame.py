"""The layout around every page: navigation, the sidebar, and the status of pending changes."""

from importlib import import_module
from importlib.resources import files

import streamlit as st

from nonstd.errors import InputError
from nonstd.ui.examples import show_example_banner, sync_example_with_url
from nonstd.ui.runtime import internals, sessions
from nonstd.ui.runtime.downloads import deliver_download
from nonstd.ui.runtime.tasks import cancel_superseded_jobs, compute_cached, show_progress
from nonstd.ui.runtime.workspace import QueuedChange, Workspace
from nonstd.ui.sidebar import show_sidebar
from nonstd.ui.widgets import escape_markdown, get_page_path

# Menu section -> name of the script in pages/ -> (title, Material icon).
MENU = {
    "": {
        "home": ("Home", "home"),
    },
    "Ask": {
        "attribute": ("Attribute", "person_search"),
        "groups": ("Groups", "workspaces"),
        "changes": ("Changes", "swap_horiz"),
        "native_language": ("Native language", "translate"),
    },
    "Your case": {
        "texts": ("Texts", "description"),
        "report": ("Report", "assignment"),
    },
    "Explore": {
        "words": ("Words", "ink_highlighter"),
        "similarity": ("Similarity", "grid_on"),
        "evaluate": ("Evaluate", "bar_chart"),
    },
    "Study": {
        "learn": ("Learn", "school"),
        "papers": ("Papers", "science"),
    },
}
PAGES = {name: page for pages in MENU.values() for name, page in pages.items()}
# Importing scikit-learn takes long enough to need a progress bar.
_PAGES_USING_SKLEARN = ("evaluate", "native_language", "papers")

_ASSETS = files("nonstd.ui")
_STYLE = f"<style>{_ASSETS.joinpath('frame.css').read_text(encoding='utf-8')}</style>"
_SCRIPT = f"<script>{_ASSETS.joinpath('frame.js').read_text(encoding='utf-8')}</script>"
LOGO_SVG = _ASSETS.joinpath("logo.svg").read_text(encoding="utf-8")
# A Streamlit session retains its old widgets, which refer to texts. A reload starts a new session.
_DROPPED_PARAMETER = "dropped"
_RELOAD_SCRIPT = f"<script>location.replace('?{_DROPPED_PARAMETER}=1')</script>"


def show_script_error(_error: Exception) -> bool:
    """Replace Streamlit's message, which refers to its cloud. The terminal gets the traceback."""
    with st.container(key="script_error"):
        st.error(
            "This part of the page failed, through a fault in nonstd. Your texts are still "
            "loaded. The terminal that started nonstd has the details."
        )
    return True


def show_dashboard() -> None:
    """Render the layout and the requested page."""
    # Without a page_icon, the browser fetches the page's Material icon from Google as a favicon.
    st.set_page_config(
        page_title="nonstd", page_icon=LOGO_SVG, layout="wide", initial_sidebar_state=230
    )
    menu = {
        section: [
            st.Page(get_page_path(name), title=title, icon=f":material/{icon}:")
            for name, (title, icon) in pages.items()
        ]
        for section, pages in MENU.items()
    }
    page = st.navigation(menu, expanded=True)
    page_name = page.url_path or "home"
    st.logo(LOGO_SVG, size="large")
    st.html(_STYLE)
    with st.container(key="script"):
        st.html(_SCRIPT, unsafe_allow_javascript=True)
    if _DROPPED_PARAMETER in st.query_params:
        _show_workspace_dropped()
        return
    if sessions.is_workspace_dropped(sessions.get_tab_state()):
        st.html(_RELOAD_SCRIPT, unsafe_allow_javascript=True)
        return
    if not sessions.ensure_capacity():
        _show_server_full()
        return
    tab = sessions.register_tab()
    if page_name != tab.page:
        tab.error_messages.clear()
    sync_example_with_url(page_name)
    # frame.css pins this container to the top of the viewport.
    with st.container(key="notices"):
        _await_pending_changes(sessions.get_workspace())
        _show_error_messages()
    tab.begin_render(page_name, sessions.get_workspace())
    with st.container(key="banner"):
        show_example_banner()
    with st.bottom:
        deliver_download()
    show_sidebar()
    if page_name in _PAGES_USING_SKLEARN:
        compute_cached("Loading the methods", import_module, "nonstd.evaluation.experiments")
    page.run()
    cancel_superseded_jobs()


def _await_pending_changes(workspace: Workspace) -> None:
    """Wait for the changes of all tabs, and report the outcomes of this tab's and closed tabs'."""
    tab_id, finished_changes = internals.get_tab_id(), []
    try:
        for change in list(workspace.pending_changes):
            # A click stops this script but not the job, and the next script waits for it.
            show_progress(change.title, change.job, False)
            reports_here = (
                change.tab_id is None
                or change.tab_id == tab_id
                or not internals.is_tab_open(change.tab_id)
            )
            if reports_here and change in workspace.pending_changes:
                workspace.pending_changes.remove(change)
                finished_changes.append(change)
    finally:
        _report_outcomes([change for change in finished_changes if not change.job.is_cancelled])


def _report_outcomes(changes: list[QueuedChange]) -> None:
    """Store the messages of `InputError`s, toast the results, and raise any other exception."""
    if not changes:
        return
    errors = [change.job.future.exception() for change in changes]
    messages = [str(error) for error in errors if isinstance(error, InputError)]
    sessions.get_tab_state().error_messages = messages
    for change, error in zip(changes, errors, strict=True):
        if not isinstance(error, InputError) and (message := change.job.future.result()):
            st.toast(escape_markdown(message), duration="long")


def _show_error_messages() -> None:
    """Render the errors. They persist until the next change, a page switch or Dismiss."""
    if messages := sessions.get_tab_state().error_messages:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.error("  \n".join(map(escape_markdown, messages)))
            st.button("Dismiss", icon=":material/close:", type="tertiary", on_click=messages.clear)


def _show_server_full() -> None:
    st.title("This server is full")
    st.info(
        f"It holds the work of {sessions.MAX_WORKSPACES:,} browsers, which is its limit. "
        "Try again when someone has left, or ask whoever runs it."
    )
    st.button("Try again", type="primary")


def _show_workspace_dropped() -> None:
    st.title("Your texts are gone from memory")
    reason = "You cleared them."
    if timeout := sessions.IDLE_TIMEOUT_MINUTES:
        reason = f"They were cleared, or dropped after {timeout:g} idle minutes."
    st.info(f"{reason} A saved case opens on the Home page.")
    st.button("Go on", type="primary", on_click=st.query_params.clear)
