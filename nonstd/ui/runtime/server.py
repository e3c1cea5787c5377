"""The server's work outside page scripts: background loops, signal handlers and HTTP hooks."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path, PurePosixPath
from types import FrameType

import msgspec
import pyarrow as pa
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from nonstd.formatting import format_count
from nonstd.ui.runtime import authentication, internals, sessions

_SYNC_INTERVAL_SECONDS = 0.25
_CLEANUP_INTERVAL_SECONDS = 5
# A full garbage collection blocks every browser, so activity triggers one at most this often.
_GC_INTERVAL_SECONDS = 30
_CONFIRM_TIMEOUT_SECONDS = 10
_STANDARD_OUTPUT_DESCRIPTORS = (1, 2)

type SignalHandler = Callable[[int, FrameType | None], object]

# Set by SIGHUP. The server then runs only as long as it has unsaved work or an open tab.
terminal_closed = threading.Event()


class MediaAccessMiddleware:
    """Responds with 404 to a request for a download that another browser created."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_denied = scope["type"] == "http" and not _can_access_media(HTTPConnection(scope))
        await (Response(status_code=404) if is_denied else self.app)(scope, receive, send)


def _can_access_media(request: HTTPConnection) -> bool:
    # The check uses the id and not the route, so that no other spelling of the path bypasses it.
    media_id = _parse_media_id(request.scope["path"])
    if not internals.has_media_file(media_id):
        return True
    browser_id = authentication.read_browser_id(request)
    tabs = sessions.get_tabs().values()
    return any(tab.browser_id == browser_id and media_id in tab.media_ids for tab in tabs)


def _record_media_owner(tab_id: str, url: str) -> None:
    if tab := sessions.get_tabs().get(tab_id):
        tab.media_ids.add(_parse_media_id(url))


def _parse_media_id(path: str) -> str:
    return PurePosixPath(path).name.partition(".")[0]


class _UnsentText(msgspec.Struct):
    input_id: str
    text: str


async def _handle_unload(request: Request) -> Response:
    """Store text that was typed just before a tab was reloaded or closed.

    Streamlit stops the script of an unloaded tab, including the callback that would store the
    text. So frame.js posts it here as a beacon, which outlives the page.
    """
    try:
        body = msgspec.json.decode(await request.body(), type=_UnsentText)
    except msgspec.DecodeError:
        return Response(status_code=400)
    sessions.store_unsent_text(authentication.read_browser_id(request), body.input_id, body.text)
    return Response(status_code=204)


UNLOAD_ROUTE = Route("/unload", _handle_unload, methods=["POST"])


@asynccontextmanager
async def manage_lifespan(_app: object) -> AsyncGenerator[None]:
    """Install the hooks and start the background loops. On shutdown, close every workspace."""
    internals.keep_uploads_in_memory()
    internals.observe_media_files(_record_media_owner)
    # Arrow's default allocator retains memory that other threads have freed. This one releases it.
    pa.set_memory_pool(pa.system_memory_pool())
    _install_signal_handlers()
    tasks = [asyncio.create_task(_run_sync_loop()), asyncio.create_task(_run_cleanup_loop())]
    yield
    for task in tasks:
        task.cancel()
    sessions.drop_workspaces(sessions.get_workspaces())


async def _run_sync_loop() -> None:
    while True:
        await asyncio.sleep(_SYNC_INTERVAL_SECONDS)
        try:
            _sync_tabs_and_files()
        except Exception:  # one failure must not end autosaving
            logging.exception("Failed to rerun an outdated tab or to schedule an autosave.")


def _sync_tabs_and_files() -> None:
    # A separate function, so that no local refers to a workspace while the loop sleeps.
    for tab_id in sessions.find_outdated_tabs():
        internals.rerun_if_idle(tab_id)
    for workspace in sessions.get_workspaces().values():
        workspace.schedule_autosave()


async def _run_cleanup_loop() -> None:
    """Free closed tabs and idle workspaces, and return unused memory to the system."""
    last_gc_time = time.monotonic()
    # At most a third of the idle timeout.
    interval = min(_CLEANUP_INTERVAL_SECONDS, 20 * (sessions.IDLE_TIMEOUT_MINUTES or 1))
    while True:
        await asyncio.sleep(interval)
        closed_ids = [tab_id for tab_id in sessions.get_tabs() if not internals.is_tab_open(tab_id)]
        idle_ids = _find_idle_browsers()
        for tab_id in closed_ids:
            internals.close_tab(tab_id)
            sessions.unregister_tab(tab_id)
        sessions.drop_workspaces(idle_ids)
        with suppress(OSError):  # a closed pipe on standard output must not end the loop
            print_recovery_links()
        if terminal_closed.is_set() and not sessions.get_tabs() and not _count_unsaved_cases():
            signal.raise_signal(signal.SIGTERM)
        # Any interaction may have discarded texts or results that reference cycles keep alive.
        was_used = any(
            workspace.last_used > last_gc_time for workspace in sessions.get_workspaces().values()
        )
        is_gc_due = was_used and time.monotonic() > last_gc_time + _GC_INTERVAL_SECONDS
        if closed_ids or idle_ids or is_gc_due:
            last_gc_time = time.monotonic()
            gc.collect()
            pa.default_memory_pool().release_unused()


def _find_idle_browsers() -> list[str]:
    """Return the browser ids past the idle timeout. A running job or script resets the timer."""
    if sessions.IDLE_TIMEOUT_MINUTES is None:
        return []
    now, workspaces = time.monotonic(), sessions.get_workspaces()
    tabs = sessions.get_tabs().items()
    active_ids = {tab.browser_id for tab_id, tab in tabs if internals.is_script_running(tab_id)}
    for browser_id, workspace in workspaces.items():
        if workspace.is_busy or browser_id in active_ids:
            workspace.last_used = now
    cutoff = now - 60 * sessions.IDLE_TIMEOUT_MINUTES
    return [
        browser_id for browser_id, workspace in workspaces.items() if workspace.last_used < cutoff
    ]


def print_recovery_links(repeat: bool = False) -> None:
    """Print a single-use link, which restores a lost cookie, for each case with no open tab.

    An unused link is printed again only with `repeat`. A shared server prints none, since its
    terminal may be on a projector.
    """
    if sessions.IS_SHARED_SERVER:
        return
    workspaces = sessions.get_workspaces()
    for browser_id in sessions.find_disconnected_browsers():
        workspace = workspaces.get(browser_id)
        is_printed = authentication.has_recovery_link(browser_id)
        if not workspace or workspace.is_untouched or (is_printed and not repeat):
            continue
        text_count = format_count(len(workspace.known) + len(workspace.questioned), "text")
        print(
            f"A case of {text_count} is in memory, and no tab shows it. Its own browser can still "
            "open it.\nIf that browser lost its cookie, as a closed private window does, this link "
            f"opens the case once:\n\n  {authentication.get_recovery_link(browser_id)}\n",
            flush=True,
        )


def create_interrupt_handler(stop_server: SignalHandler) -> SignalHandler:
    """Wrap a SIGINT handler so that, with unsaved work, it needs a second SIGINT to confirm."""
    deadline = 0.0

    def handle_interrupt(signal_number: int, frame: FrameType | None) -> None:
        nonlocal deadline
        unsaved_count = _count_unsaved_cases()
        if not unsaved_count or time.monotonic() < deadline:
            stop_server(signal_number, frame)
            return
        deadline = time.monotonic() + _CONFIRM_TIMEOUT_SECONDS
        print(
            f"\nThere are unsaved changes in {format_count(unsaved_count, 'case')}. Stop and lose "
            f"them?\nPress Ctrl-C again within {_CONFIRM_TIMEOUT_SECONDS} seconds to stop, or save "
            "in the browser first. nonstd is still running.",
            file=sys.stderr,
            flush=True,
        )
        print_recovery_links(repeat=True)

    return handle_interrupt


def _install_signal_handlers() -> None:
    stop_server = signal.getsignal(signal.SIGINT)
    is_main_thread = threading.current_thread() is threading.main_thread()
    # SIG_DFL and SIG_IGN are integers.
    if isinstance(stop_server, int | None) or not is_main_thread:
        return
    signal.signal(signal.SIGINT, create_interrupt_handler(stop_server))
    # Windows has no SIGHUP, and under nohup it is ignored already.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _handle_hangup)


def _handle_hangup(_signal_number: int, _frame: FrameType | None) -> None:
    # A write to the closed terminal would raise EIO.
    with Path(os.devnull).open("wb") as null_device:
        for descriptor in _STANDARD_OUTPUT_DESCRIPTORS:
            os.dup2(null_device.fileno(), descriptor)
    if _count_unsaved_cases():
        terminal_closed.set()
    elif not terminal_closed.is_set():
        signal.raise_signal(signal.SIGTERM)


def _count_unsaved_cases() -> int:
    return sum(workspace.has_unsaved_changes for workspace in sessions.get_workspaces().values())
