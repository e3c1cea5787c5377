"""Atomic replacement of files and directories, and the lock that gives each one a single writer.

Data goes to a sibling whose name ends in `PARTIAL_SUFFIX`, and is renamed once it is complete. A
killed process leaves that sibling visible, and the next write to the same path deletes it.
"""

import errno
import glob
import os
import secrets
import shutil
import stat
from collections.abc import Generator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

lazy import filelock

from nonstd.errors import InputError

PARTIAL_SUFFIX = ".partial"

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_RANDOM_BYTE_COUNT = 4


class PathLock:
    """An exclusive lock on `path`, which the operating system releases when the process ends.

    Raises InputError if another process, or another lock in this process, holds it.
    """

    def __init__(self, path: Path) -> None:
        self._lock_path = path.with_name(f".{path.name}.lock")
        self._lock = filelock.FileLock(self._lock_path, blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except filelock.Timeout as error:
            raise InputError(
                f"{path} is being written by another nonstd. Stop that one, or choose another name."
            ) from error

    @property
    def is_held(self) -> bool:
        """False once the lock is released, or its file was deleted with the directory."""
        return self._lock.is_locked and self._lock_path.exists()

    def release(self) -> None:
        """Release the lock and delete its file. Idempotent."""
        if self._lock.is_locked:
            with suppress(OSError):  # Windows cannot delete an open file
                self._lock_path.unlink()
            self._lock.release()


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Replace the file at `path` with `data`, or raise OSError and leave it unchanged.

    An existing file keeps its permissions, and a new one gets `mode` less the umask. A device or
    a pipe, such as /dev/stdout, is written directly.
    """
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    path = path.resolve()
    require_writable(path)
    remove_partial_copies(path)
    partial_path = _make_partial_path(path)
    if path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    try:
        with open(partial_path, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # a new file, or a file system without permissions
            shutil.copymode(path, partial_path)
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Raise PermissionError for a read-only file, which a rename would otherwise replace."""
    if path.exists() and not (path.stat().st_mode & _WRITE_BITS and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))


@contextmanager
def stage_directory(path: Path) -> Generator[Path]:
    """Yield an empty directory that replaces `path` if the block ends without an exception."""
    lock = PathLock(path)
    staging, previous = _make_partial_path(path), _make_partial_path(path)
    try:
        remove_partial_copies(path)
        staging.mkdir()
        yield staging
        if path.exists():
            path.rename(previous)
        staging.rename(path)
    finally:
        if previous.exists() and not path.exists():
            previous.rename(path)
        remove_partial_copies(path)
        lock.release()


def find_partial_copies(path: Path) -> list[Path]:
    """List the incomplete copies of `path`: being written, or left by a killed process."""
    digits = "[0-9a-f]" * 2 * _RANDOM_BYTE_COUNT
    return list(path.parent.glob(f"{glob.escape(path.name)}.{digits}{PARTIAL_SUFFIX}"))


def remove_partial_copies(path: Path) -> None:
    """Delete the files and directories that `find_partial_copies` lists."""
    for partial_path in find_partial_copies(path):
        if partial_path.is_dir():
            shutil.rmtree(partial_path)
        else:
            partial_path.unlink(missing_ok=True)


def _make_partial_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.{secrets.token_hex(_RANDOM_BYTE_COUNT)}{PARTIAL_SUFFIX}")
