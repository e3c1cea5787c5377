"""The registry of workspaces (one for each browser) and of tab states (one for each open tab)."""

import os
import secrets
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock
from typing import Any, cast

import streamlit as st

from nonstd.case.case import Case
from nonstd.case.file import is_case_file
from nonstd.reading.file_discovery import load_sources
from nonstd.ui.runtime import internals
from nonstd.ui.runtime.authentication import get_browser_id, revoke_recovery_link
from nonstd.ui.runtime.autosave import remove_abandoned_copies
from nonstd.ui.runtime.workspace import ExampleWorkspace, SaveStatus, Workspace, WorkspaceState

# Whether other machines can reach the server, under `--serve`.
IS_SHARED_SERVER = bool(os.environ.get("NONSTD_SERVED"))
# None disables the timeout, which is the default on a local server.
IDLE_TIMEOUT_MINUTES = (
    float(os.environ.get("NONSTD_IDLE_MINUTES", "120" if IS_SHARED_SERVER else "0")) or None
)
MAX_WORKSPACES = int(os.environ.get("NONSTD_MOST_WORKSPACES", "50"))


@dataclass
class TabState:
    """What a tab last rendered, so that the server can detect that the tab is outdated.

    It refers to its workspace by number, because a reference would keep dropped texts in memory.
    """

    browser_id: str = ""
    workspace_number: int | None = None  # `serial_number` of the user's workspace at the last run
    example_name: str | None = None  # the example that the tab shows instead of the user's case
    page: str = ""
    requested_tasks: set[tuple[str, str]] = field(default_factory=set)  # (name, cache key)
    run_states: dict[str, bool] = field(default_factory=dict)  # `Workspace.run_states`, as rendered
    token: str = field(default_factory=secrets.token_hex)  # sent only to this tab
    # By input id, the function that stores the input's text in a workspace's case.
    text_handlers: dict[str, Callable[[Workspace, str], None]] = field(default_factory=dict)
    media_ids: set[str] = field(default_factory=set)  # the downloads that this tab has created
    error_messages: list[str] = field(default_factory=list)  # of its last rejected changes
    _rendered_version: tuple[int, int, dict[str, Any]] | None = None
    _rendered_save_state: tuple[SaveStatus, str | None] | None = None

    def begin_render(self, page: str, workspace: Workspace) -> None:
        """Record the state of `workspace` from which `page` is about to be rendered."""
        self.page, self.requested_tasks, self.run_states = page, set(), workspace.run_states
        self._rendered_version = _get_version(workspace)
        self._rendered_save_state = _get_save_state(workspace)

    def has_case_changed(self, workspace: Workspace) -> bool:
        """Return whether the case or a choice has changed since `begin_render`."""
        return self._rendered_version != _get_version(workspace)

    def is_outdated(self, workspace: Workspace) -> bool:
        """Return whether the case, a choice, a run's state or the save status has changed."""
        return (
            self.has_case_changed(workspace)
            or self.run_states != workspace.run_states
            or self._rendered_save_state != _get_save_state(workspace)
        )

    def select_workspace(self, user_workspace: Workspace) -> Workspace:
        """Return the workspace of the tab's example, or `user_workspace` if none is open."""
        return user_workspace.examples.get(self.example_name or "", user_workspace)


_workspaces: dict[str, Workspace] = {}  # by browser id
_tabs: dict[str, TabState] = {}  # by tab id
_lock = RLock()
_snapshot: ContextVar[WorkspaceState | None] = ContextVar("snapshot", default=None)


def get_tab_state() -> TabState:
    if "_tab" not in st.session_state:
        st.session_state["_tab"] = TabState()
    return st.session_state["_tab"]


def get_workspace() -> Workspace:
    """Return the workspace that this tab shows: the user's, or that of the open example.

    Inside `use_snapshot` it returns the snapshot, which has only the members of `WorkspaceState`.
    """
    if (snapshot := _snapshot.get()) is not None:
        return cast(Workspace, snapshot)
    return get_tab_state().select_workspace(get_user_workspace())


def get_user_workspace() -> Workspace:
    """Return this browser's workspace, creating it if necessary, and reset its idle timer."""
    browser_id = get_browser_id()
    with _lock:
        if browser_id not in _workspaces:
            _workspaces[browser_id] = _create_initial_workspace()
        workspace = _workspaces[browser_id]
    workspace.last_used = time.monotonic()
    return workspace


@contextmanager
def use_snapshot(snapshot: WorkspaceState) -> Generator[None]:
    """Make `get_workspace` return `snapshot`, and `compute_cached` use it without rendering."""
    token = _snapshot.set(snapshot)
    try:
        yield
    finally:
        _snapshot.reset(token)


def is_using_snapshot() -> bool:
    return _snapshot.get() is not None


def bind_to_workspace(callback: Callable[[], object]) -> Callable[[], None]:
    """Make a widget's callback act on the workspace that the tab shows now.

    The browser can send a widget's last value after the tab has entered or left an example.
    """
    example_name = get_tab_state().example_name

    def run_callback() -> None:
        tab = get_tab_state()
        if tab.example_name == example_name:
            callback()
        elif example_name is None or example_name in get_user_workspace().examples:
            current_name, tab.example_name = tab.example_name, example_name
            try:
                callback()
            finally:
                tab.example_name = current_name

    return run_callback


def register_tab() -> TabState:
    """Associate this tab with its browser's workspace, and add it to the registry."""
    tab = get_tab_state()
    tab.browser_id, tab.workspace_number = get_browser_id(), get_user_workspace().serial_number
    if tab_id := internals.get_tab_id():
        _tabs[tab_id] = tab
    return tab


def unregister_tab(tab_id: str) -> None:
    _tabs.pop(tab_id, None)


def is_workspace_dropped(tab: TabState) -> bool:
    """Return whether `tab` has outlived its workspace, without resetting the idle timer."""
    workspace = _workspaces.get(tab.browser_id)
    return tab.workspace_number is not None and (
        workspace is None or workspace.serial_number != tab.workspace_number
    )


def enter_example(name: str, build_case: Callable[[], Case], choices: dict[str, Any]) -> None:
    """Show an example in this tab. It is reset, unless it contains the user's texts or notes."""
    examples = get_user_workspace().examples
    existing = examples.get(name)
    if existing and existing.shares_results:
        existing.reset_choices()
    elif existing and not existing.has_user_content:
        examples.pop(name).close()
    if name not in examples:
        examples[name] = ExampleWorkspace(build_case(), choices)
    get_tab_state().example_name = name


def clear_workspace() -> None:
    """Remove this browser's texts and results from memory."""
    browser_id = get_browser_id()
    with _lock:
        drop_workspaces([browser_id])
        _workspaces[browser_id] = Workspace()


def ensure_capacity() -> bool:
    """Return whether this browser can have a workspace.

    At `MAX_WORKSPACES`, one workspace with no user content and no open tab is evicted.
    """
    with _lock:
        if not IS_SHARED_SERVER or get_browser_id() in _workspaces:
            return True
        if len(_workspaces) >= MAX_WORKSPACES:
            evictable_ids = [
                browser_id
                for browser_id in find_disconnected_browsers()
                if _workspaces[browser_id].is_untouched
            ]
            drop_workspaces(evictable_ids[:1])
        return len(_workspaces) < MAX_WORKSPACES


def get_workspaces() -> dict[str, Workspace]:
    """Return a copy of the registry, by browser id, which is safe to iterate in any thread."""
    return dict(_workspaces)


def get_tabs() -> dict[str, TabState]:
    """Return a copy of the registry, by tab id, which is safe to iterate in any thread."""
    return dict(_tabs)


def drop_workspaces(browser_ids: Iterable[str]) -> None:
    for browser_id in browser_ids:
        revoke_recovery_link(browser_id)
        if workspace := _workspaces.pop(browser_id, None):
            workspace.close()


def find_outdated_tabs() -> list[str]:
    """Return the ids of the tabs whose workspace has changed or was dropped since they rendered."""

    def needs_rerun(tab: TabState) -> bool:
        if is_workspace_dropped(tab) or not (workspace := _workspaces.get(tab.browser_id)):
            return True
        return tab.is_outdated(tab.select_workspace(workspace))

    return [tab_id for tab_id, tab in get_tabs().items() if needs_rerun(tab)]


def find_disconnected_browsers() -> list[str]:
    """Return the ids of the browsers that have a workspace and no open tab."""
    connected_ids = {
        tab.browser_id for tab_id, tab in get_tabs().items() if internals.is_tab_open(tab_id)
    }
    return [browser_id for browser_id in get_workspaces() if browser_id not in connected_ids]


def store_unsent_text(browser_id: str, input_id: str, text: str) -> None:
    """Store the text that was in an input when one of the browser's tabs was unloaded."""
    for tab in get_tabs().values():
        handler = tab.text_handlers.get(input_id)
        if handler and tab.browser_id == browser_id and not is_workspace_dropped(tab):
            handler(tab.select_workspace(_workspaces[browser_id]), text)


def _create_initial_workspace() -> Workspace:
    """Create a workspace with the demo, or with the path that the launcher was given."""
    workspace = Workspace()
    path = os.environ.get("NONSTD_OPEN", "demo")
    if is_case_file(path):
        case_path = Path(path).resolve()
        remove_abandoned_copies(case_path)
        workspace.open_case(case_path.read_bytes, case_path)
    elif path != "demo":
        workspace.load_initial_sources(lambda: load_sources(path))
    return workspace


def _get_version(workspace: Workspace) -> tuple[int, int, dict[str, Any]]:
    return workspace.serial_number, workspace.revision, dict(workspace.choices)


def _get_save_state(workspace: Workspace) -> tuple[SaveStatus, str | None]:
    autosave = workspace.autosave
    return workspace.save_status, autosave.error if autosave else None
