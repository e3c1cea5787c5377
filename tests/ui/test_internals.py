"""Streamlit's and Starlette's private APIs match what `runtime/internals.py` expects."""

import asyncio
import inspect
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

from starlette.formparsers import MultiPartParser
from streamlit.runtime import Runtime
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.scriptrunner import ScriptRunContext
from streamlit.runtime.session_manager import ActiveSessionInfo, SessionManager
from streamlit.runtime.uploaded_file_manager import UploadedFileManager

from nonstd.ui.runtime import internals

REPOSITORY_ROOT = Path(__file__).parents[2]
PRIVATE_API_PATTERN = re.compile(
    r"(streamlit|st)\.(runtime|proto|elements|web\.server)|starlette\.formparsers"
)


def run_in_thread(coroutine):
    """Use a new thread, since Playwright leaves an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def get_parameter_names(function):
    return list(inspect.signature(function).parameters)[1:]


def test_no_other_module_uses_private_apis():
    source_paths = [
        REPOSITORY_ROOT / "app.py",
        *REPOSITORY_ROOT.glob("pages/*.py"),
        *REPOSITORY_ROOT.glob("nonstd/**/*.py"),
    ]
    matching_paths = [
        path for path in source_paths if PRIVATE_API_PATTERN.search(path.read_text("utf-8"))
    ]
    assert matching_paths == [Path(internals.__file__)]


def test_session_apis_are_unchanged():
    assert get_parameter_names(Runtime.close_session) == get_parameter_names(
        Runtime.is_active_session
    )
    assert "self._session_mgr =" in inspect.getsource(Runtime.__init__)
    assert get_parameter_names(SessionManager.get_active_session_info) == ["session_id"]
    assert "session" in {field.name for field in fields(ActiveSessionInfo)}
    source = inspect.getsource(AppSession)
    # Streamlit reruns a tab in the same way when a source file changes.
    assert "self.request_rerun(self._client_state)" in source
    assert "self._scriptrunner = None" in source


def test_media_files_are_reported_with_tab_id(monkeypatch):
    manager, reported = MediaFileManager(MemoryMediaFileStorage("/media")), []
    monkeypatch.setattr(Runtime, "_instance", SimpleNamespace(media_file_mgr=manager))
    internals.observe_media_files(lambda *arguments: reported.append(arguments))
    eager_url = manager.add(b"a", "text/csv", "1")
    deferred_url = manager.execute_deferred(manager.add_deferred(lambda: b"b", "text/csv", "2"))
    # Outside a script, Streamlit gives every file this session id.
    assert reported == [("", eager_url), ("dontcare", deferred_url)]
    assert internals.has_media_file(Path(deferred_url).stem) and not internals.has_media_file("a")


def test_upload_manager_apis_are_unchanged():
    assert {"session_id", "uploaded_file_mgr"} <= {field.name for field in fields(ScriptRunContext)}
    assert get_parameter_names(UploadedFileManager.remove_session_files) == ["session_id"]


def test_large_upload_stays_in_memory(monkeypatch):
    monkeypatch.setattr(MultiPartParser, "spool_max_size", MultiPartParser.spool_max_size)
    internals.keep_uploads_in_memory()

    async def stream_body():
        yield b'--x\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'
        yield b"a" * 3_000_000 + b"\r\n--x--\r\n"

    parser = MultiPartParser({"Content-Type": "multipart/form-data; boundary=x"}, stream_body())
    with run_in_thread(parser.parse())["f"].file as file:
        assert file.name is None
