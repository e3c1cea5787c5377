"""Downloads that are built from a snapshot of the workspace, such as the report and the case."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import streamlit as st

from nonstd.ui.runtime.jobs import Job
from nonstd.ui.runtime.sessions import get_user_workspace, get_workspace, use_snapshot
from nonstd.ui.runtime.tasks import await_job
from nonstd.ui.runtime.workspace import WorkspaceState

_REQUEST_KEY = "_download"
_serial_numbers = count(1)


@dataclass
class _DownloadRequest:
    build_content: Callable[[], bytes]
    file_name: str
    mime: str
    saves_case: bool
    serial_number: int
    snapshot: WorkspaceState | None = None
    job: Job[bytes] | None = None


def offer_download(
    label: str,
    build_content: Callable[[], bytes],
    file_name: str,
    mime: str = "application/octet-stream",
    saves_case: bool = False,
    **options: Any,
) -> None:
    """Render a button that downloads the result of `build_content()`. `options` go to `st.button`.

    `build_content` runs as a job after the click, once all pending changes have been applied, such
    as a note typed just before. It runs inside `use_snapshot`, so it must read its inputs through
    `get_workspace` and `compute_cached`, and it cannot render. With `saves_case`, the delivery
    marks the workspace as saved.
    """

    def request_download() -> None:
        st.session_state[_REQUEST_KEY] = _DownloadRequest(
            build_content, file_name, mime, saves_case, next(_serial_numbers)
        )

    options.setdefault("icon", ":material/download:")
    st.button(label, on_click=request_download, **options)


def deliver_download() -> None:
    """Build and send the file that this tab requested, if any. Call after the pending changes."""
    request: _DownloadRequest | None = st.session_state.get(_REQUEST_KEY)
    if request is None:
        return
    workspace = get_workspace()
    if request.job is None:
        request.snapshot = snapshot = workspace.take_snapshot()
        build_from_snapshot = use_snapshot(snapshot)(request.build_content)
        request.job = Job.start(workspace.view_executor, build_from_snapshot)
    try:
        content = await_job(f"Making {request.file_name}", request.job, False)
    finally:
        if not (request.job.is_running or request.job.has_succeeded):
            st.session_state.pop(_REQUEST_KEY, None)
    if content is not None:
        # frame.css hides this button, and frame.js clicks it once.
        key = f"deliver_{request.serial_number}"
        st.download_button(
            "File", content, request.file_name, request.mime, key, on_click=_complete_download
        )


def _complete_download() -> None:
    request: _DownloadRequest | None = st.session_state.get(_REQUEST_KEY)
    if request and request.snapshot and request.job and request.job.has_succeeded:
        del st.session_state[_REQUEST_KEY]
        if request.saves_case:
            digest = hashlib.sha256(request.job.future.result()).hexdigest()
            get_user_workspace().mark_saved(request.snapshot, digest)
