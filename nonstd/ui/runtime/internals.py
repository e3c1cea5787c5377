"""Every use of Streamlit's and Starlette's private APIs.

tests/ui/test_internals.py fails when one of them changes, or when another module uses one.
A tab id is Streamlit's session id.
"""

import sys
from collections.abc import Callable
from typing import Any

from starlette.formparsers import MultiPartParser
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import DeletedFile


def get_tab_id() -> str | None:
    """Return the id of the tab whose script is running, or None outside a script thread."""
    context = get_script_run_ctx(suppress_warning=True)
    return context.session_id if context else None


def is_tab_open(tab_id: str) -> bool:
    return Runtime.exists() and Runtime.instance().is_active_session(tab_id)


def close_tab(tab_id: str) -> None:
    """Free a closed tab's callbacks, whose texts Streamlit retains until another tab closes."""
    Runtime.instance().close_session(tab_id)


def is_script_running(tab_id: str) -> bool:
    info = Runtime.instance()._session_mgr.get_active_session_info(tab_id)
    return info is not None and info.session._scriptrunner is not None


def rerun_if_idle(tab_id: str) -> None:
    """Rerun the tab's script, unless that would interrupt a run. Call this on the event loop."""
    info = Runtime.instance()._session_mgr.get_active_session_info(tab_id)
    if info and info.session._scriptrunner is None:
        info.session.request_rerun(info.session._client_state)


def observe_media_files(on_created: Callable[[str, str], None]) -> None:
    """Call `on_created(tab_id, url)` for each download, before its URL is sent to the tab."""
    manager: Any = Runtime.instance().media_file_mgr
    add, execute_deferred = manager.add, manager.execute_deferred

    def add_and_report(*arguments: Any, **options: Any) -> str:
        url = add(*arguments, **options)
        on_created(get_tab_id() or "", url)
        return url

    def execute_and_report(file_id: str) -> str:
        tab_id = manager._deferred_callables.get(file_id, {}).get("session_id", "")
        url = execute_deferred(file_id)
        on_created(tab_id, url)
        return url

    manager.add, manager.execute_deferred = add_and_report, execute_and_report


def has_media_file(file_id: str) -> bool:
    return Runtime.exists() and Runtime.instance().media_file_mgr.read_file(file_id) is not None


def keep_uploads_in_memory() -> None:
    """Stop Starlette from spooling large uploads to a temporary file."""
    MultiPartParser.spool_max_size = sys.maxsize


def release_uploads() -> None:
    """Free Streamlit's copies of this tab's uploads, which it retains until the tab closes."""
    if context := get_script_run_ctx(suppress_warning=True):
        context.uploaded_file_mgr.remove_session_files(context.session_id)


def is_upload_released(upload: object) -> bool:
    return isinstance(upload, DeletedFile)
