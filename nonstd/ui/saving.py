"""Components that download, autosave and open a case file, and show the save status."""

from datetime import date
from functools import lru_cache
from pathlib import Path

import streamlit as st

from nonstd.case.file import CASE_FILE_SUFFIX, write_case
from nonstd.errors import InputError
from nonstd.reading.sources import Source
from nonstd.ui.runtime.autosave import hash_file
from nonstd.ui.runtime.downloads import offer_download
from nonstd.ui.runtime.server import terminal_closed
from nonstd.ui.runtime.sessions import (
    IDLE_TIMEOUT_MINUTES,
    IS_SHARED_SERVER,
    get_tab_state,
    get_user_workspace,
    get_workspace,
)
from nonstd.ui.runtime.workspace import SaveStatus
from nonstd.ui.widgets import create_uploader, escape_markdown

_PENDING_CASE_KEY = "case_to_open"
_STATUS_LABELS = {
    SaveStatus.SAVED: ("All changes saved", "check_circle"),
    SaveStatus.SAVING: ("Saving…", "sync"),
    SaveStatus.UNSAVED: (":orange[Unsaved changes]", "error"),
}


def show_save_status() -> None:
    """Render the sidebar's save status, as a popover that contains the save controls."""
    workspace = get_user_workspace()
    if workspace.is_untouched and not workspace.autosave:
        return
    label, icon = _STATUS_LABELS[workspace.save_status]
    with st.popover(label, icon=f":material/{icon}:", width="stretch", key="save_status"):
        _show_save_controls("sidebar")
    if (autosave := workspace.autosave) and (error := autosave.error):
        st.error(f"The case is not saved in its file. {escape_markdown(error)}")
    if terminal_closed.is_set():
        st.warning(
            "The terminal was closed. nonstd stops once your work is saved and its tabs are closed."
        )


def show_save_section() -> None:
    st.subheader("Save the case")
    if get_workspace() is get_user_workspace():
        _show_save_controls("page")
    else:
        st.write("An example is not saved. Go back to your own case to save that.")


def show_open_section() -> None:
    st.subheader("Open a case")
    if not show_replace_prompt():
        label = f"A saved case ({CASE_FILE_SUFFIX})"
        create_uploader(label, lambda sources: request_open_case(sources[0]), key="open_case")


def is_case_upload(sources: list[Source]) -> bool:
    return len(sources) == 1 and sources[0].name.endswith(CASE_FILE_SUFFIX)


def request_open_case(source: Source) -> None:
    """Open a case file. With unsaved changes, defer to `show_replace_prompt` for confirmation."""
    if get_user_workspace().has_unsaved_changes:
        st.session_state[_PENDING_CASE_KEY] = source
    else:
        _open_case(source)


def show_replace_prompt() -> bool:
    """Ask for confirmation if a case file is waiting to be opened, and return whether one is."""
    if (source := st.session_state.get(_PENDING_CASE_KEY)) is None:
        return False
    prompt = st.container(key="attention_replace")
    prompt.warning(
        f"Opening {escape_markdown(source.name)} replaces the work that is here. Save that first."
    )
    with prompt.container(horizontal=True):
        st.button(
            "Replace my work", on_click=lambda: _open_case(st.session_state.pop(_PENDING_CASE_KEY))
        )
        st.button("Keep my work", on_click=lambda: st.session_state.pop(_PENDING_CASE_KEY))
    return True


def _open_case(source: Source) -> None:
    get_tab_state().example_name = None
    get_user_workspace().open_case(lambda: source.data, Path(source.name))


def _show_save_controls(key_prefix: str) -> None:
    st.write("One file holds your original files, decisions, notes and results, unencrypted.")
    offer_download(
        "Save the case",
        lambda: write_case(get_workspace().to_saved_case()),
        f"case{CASE_FILE_SUFFIX}",
        saves_case=True,
        icon=":material/save:",
        key=f"{key_prefix}_save",
    )
    if IDLE_TIMEOUT_MINUTES:
        st.caption(f"Work leaves the server's memory after {IDLE_TIMEOUT_MINUTES:g} idle minutes.")
    # Users of a shared server must not write to its disk.
    if not IS_SHARED_SERVER:
        _show_autosave_controls(key_prefix)


def _show_autosave_controls(key_prefix: str) -> None:
    if autosave := get_user_workspace().autosave:
        has_failed = bool(autosave.error)
        subject = "The case could not be" if has_failed else "Every change is"
        st.caption(f"{subject} saved to {escape_markdown(autosave.path)}")
        with st.container(horizontal=True):
            if has_failed:
                st.button("Try again", key=f"{key_prefix}_retry", on_click=_retry_autosave)
            st.button(
                "Stop keeping it",
                key=f"{key_prefix}_stop",
                on_click=lambda: get_user_workspace().stop_autosave(),
            )
        return
    path_key = f"{key_prefix}_autosave_path"
    with st.form(f"{key_prefix}_autosave", border=False):
        st.text_input("Or save every change to this file", _suggest_autosave_path(), key=path_key)
        st.form_submit_button(
            "Keep this case on this computer",
            icon=":material/sync:",
            on_click=_start_autosave,
            args=(path_key,),
        )
    if error := st.session_state.get(f"{path_key}_error"):
        st.error(escape_markdown(error))


def _suggest_autosave_path() -> str:
    """Return the opened file's path if it can be located, or else an unused dated name."""
    workspace = get_user_workspace()
    digests = frozenset(workspace.file_digests)
    if workspace.opened_path and (path := _locate_file(workspace.opened_path, digests)):
        return str(path)
    suffixes = (f"-{number}" if number > 1 else "" for number in range(1, 1000))
    paths = (Path.home() / f"case-{date.today()}{suffix}{CASE_FILE_SUFFIX}" for suffix in suffixes)
    return str(next(path for path in paths if not path.exists()))


@lru_cache(maxsize=16)
def _locate_file(path: Path, digests: frozenset[str]) -> Path | None:
    """Search common directories for an uploaded file, of which the browser sends only the name."""
    if path.is_absolute():
        return path
    home = Path.home()
    directories = (home / "Downloads", home, home / "Documents", home / "Desktop", Path.cwd())
    candidates = (directory / path.name for directory in directories)
    return next((candidate for candidate in candidates if hash_file(candidate) in digests), None)


def _start_autosave(path_key: str) -> None:
    st.session_state[f"{path_key}_error"] = None
    try:
        get_user_workspace().start_autosave(st.session_state[path_key].strip())
    except InputError as error:
        st.session_state[f"{path_key}_error"] = str(error)


def _retry_autosave() -> None:
    if autosave := get_user_workspace().autosave:
        autosave.retry_write()
