"""The status is SAVED only while the autosave file contains the current case."""

import errno
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from threading import Event

import pytest

from nonstd.case.case import Case
from nonstd.case.file import SavedCase, read_case, write_case
from nonstd.errors import InputError
from nonstd.reading.sources import Source
from nonstd.ui.runtime import autosave
from nonstd.ui.runtime.workspace import SaveStatus, Workspace

CASE = Case(known=(Source("posts.csv", b"author,text\nann,lol u there\nbob,omg no\n"),))
# Holds the lock on a case file, starts a write, and blocks in fsync.
BLOCKED_WRITER = """
import os, sys, time
from nonstd.case.case import Case
from nonstd.case.file import SavedCase
from nonstd.ui.runtime.autosave import AutosaveFile, hash_file
from pathlib import Path

path = Path(sys.argv[1])
os.fsync = lambda _: (print("writing", flush=True), time.sleep(600))
AutosaveFile(path, [hash_file(path)]).schedule_write(1, lambda: SavedCase(Case()))
"""


@pytest.fixture
def workspace():
    workspace = Workspace(CASE)
    yield workspace
    workspace.close()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "cases").mkdir()
    return tmp_path / "cases" / "mine.nonstd"


def set_notes(workspace, notes):
    workspace.update(notes=notes)
    workspace.pending_changes[-1].job.future.result()


def save_notes(workspace, notes):
    set_notes(workspace, notes)
    workspace.schedule_autosave()
    workspace.autosave.wait_for_writes()


def open_upload(workspace, data):
    workspace.open_case(lambda: data, Path("upload.nonstd"))
    workspace.pending_changes[-1].job.future.result()


def read_notes(path):
    return read_case(path.read_bytes()).case.notes


def test_file_follows_case_and_survives_full_disk(workspace, path, monkeypatch):
    workspace.start_autosave(str(path.with_suffix("")))
    save_notes(workspace, "first")
    assert not workspace.has_unsaved_changes and path.stat().st_mode & 0o077 == 0

    def fail_fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fail_fsync)
        save_notes(workspace, "second")
    assert workspace.save_status is SaveStatus.UNSAVED and "No space" in workspace.autosave.error
    assert read_notes(path) == "first"
    save_notes(workspace, "third")
    assert not workspace.has_unsaved_changes and read_notes(path) == "third"
    workspace.stop_autosave()
    assert not workspace.has_unsaved_changes and list(path.parent.iterdir()) == [path]


def test_status_is_saving_while_write_is_pending(workspace, path, monkeypatch):
    workspace.start_autosave(str(path))
    set_notes(workspace, "new")
    assert workspace.save_status is SaveStatus.SAVING and workspace.has_unsaved_changes
    resume = Event()
    monkeypatch.setattr(os, "fsync", lambda _: resume.wait(60))
    workspace.schedule_autosave()
    assert workspace.save_status is SaveStatus.SAVING
    resume.set()
    workspace.autosave.wait_for_writes()
    assert workspace.save_status is SaveStatus.SAVED


@pytest.mark.parametrize("delete_file", [Path.unlink, lambda path: shutil.rmtree(path.parent)])
def test_deleted_file_is_unsaved_until_rewritten(workspace, path, delete_file):
    path.write_bytes(write_case(SavedCase(CASE)))
    open_upload(workspace, path.read_bytes())
    workspace.start_autosave(str(path))
    delete_file(path)
    assert workspace.save_status is SaveStatus.UNSAVED and workspace.autosave.error
    path.parent.mkdir(exist_ok=True)
    workspace.autosave.retry_write()
    workspace.schedule_autosave()
    workspace.autosave.wait_for_writes()
    assert not workspace.has_unsaved_changes and read_case(path.read_bytes()).case == CASE
    with pytest.raises(InputError, match="another nonstd"):
        autosave.AutosaveFile(path)


def test_deleted_directory_is_not_recreated(workspace, path):
    workspace.start_autosave(str(path))
    shutil.rmtree(path.parent)
    save_notes(workspace, "mine")
    workspace.stop_autosave()
    assert workspace.has_unsaved_changes and not path.parent.exists()


def test_externally_modified_file_is_not_overwritten(workspace, path):
    workspace.start_autosave(str(path))
    path.write_text("from another window")
    assert workspace.has_unsaved_changes
    save_notes(workspace, "mine")
    assert workspace.has_unsaved_changes and path.read_text() == "from another window"


def test_changed_mtime_alone_is_not_a_modification(workspace, path):
    workspace.start_autosave(str(path))
    os.utime(path, (1, 1))
    assert not workspace.has_unsaved_changes
    save_notes(workspace, "mine")
    assert not workspace.has_unsaved_changes and read_notes(path) == "mine"


@pytest.mark.parametrize("was_autosaved", [False, True])
@pytest.mark.parametrize(
    "corrupt_file", [Path.unlink, lambda path: path.write_text("other content")]
)
def test_saved_file_is_tracked_without_autosave(workspace, path, was_autosaved, corrupt_file):
    if was_autosaved:
        workspace.start_autosave(str(path))
        workspace.stop_autosave()
    else:
        path.write_bytes(write_case(SavedCase(CASE)))
        workspace.open_case(path.read_bytes, path)
        workspace.pending_changes[-1].job.future.result()
    assert not workspace.has_unsaved_changes
    corrupt_file(path)
    assert workspace.has_unsaved_changes


def test_opening_another_case_does_not_overwrite_file(workspace, path):
    workspace.start_autosave(str(path))
    open_upload(workspace, write_case(SavedCase(Case(notes="other"))))
    workspace.schedule_autosave()
    assert workspace.autosave is None and read_case(path.read_bytes()).case == CASE
    with pytest.raises(InputError, match="exists already"):
        workspace.start_autosave(str(path))


def test_uploaded_case_can_autosave_to_file_with_same_content(workspace, path):
    data = write_case(SavedCase(CASE))
    open_upload(workspace, data)
    set_notes(workspace, "later")
    path.write_bytes(write_case(SavedCase(replace(CASE, notes="changed elsewhere"))))
    with pytest.raises(InputError, match="exists already"):
        workspace.start_autosave(str(path))
    path.write_bytes(data)
    for _ in range(2):
        workspace.start_autosave(str(path))
        workspace.stop_autosave()
    assert read_notes(path) == "later"


def test_read_only_file_is_never_replaced(workspace, path):
    path.write_bytes(data := write_case(SavedCase(CASE)))
    open_upload(workspace, data)
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        workspace.start_autosave(str(path))
    path.chmod(0o644)
    workspace.start_autosave(str(path))
    path.chmod(0o444)
    save_notes(workspace, "later")
    assert "read-only" in workspace.autosave.error and read_notes(path) == ""


@pytest.mark.slow
def test_second_process_is_rejected_and_killed_process_leaves_no_copy(workspace, path):
    path.write_bytes(data := write_case(SavedCase(CASE)))
    open_upload(workspace, data)
    command = [sys.executable, "-c", BLOCKED_WRITER, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as writer:
        try:
            assert writer.stdout.readline().strip() == b"writing"
            with pytest.raises(InputError, match="another nonstd"):
                workspace.start_autosave(str(path))
            autosave.remove_abandoned_copies(path)
            assert len(list(path.parent.glob("*.partial"))) == 1
        finally:
            writer.kill()
    assert path.read_bytes() == data
    autosave.remove_abandoned_copies(path)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["", "missing/case", "nul\0l"])
def test_invalid_path_is_rejected(workspace, tmp_path, name):
    with pytest.raises(InputError):
        workspace.start_autosave(f"{tmp_path}/{name}")
    assert workspace.autosave is None and not list(tmp_path.iterdir())
