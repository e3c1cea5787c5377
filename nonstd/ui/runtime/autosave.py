"""A local case file that a background thread rewrites after every change."""

import hashlib
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from nonstd.atomic import (
    PathLock,
    find_partial_copies,
    remove_partial_copies,
    require_writable,
    write_atomically,
)
from nonstd.case.file import CASE_FILE_SUFFIX, SavedCase, write_case
from nonstd.errors import InputError

_OWNER_ONLY_MODE = 0o600
_MODIFIED_MESSAGE = "Another program has changed the file, so it is not overwritten."
_MISSING_MESSAGE = "The file was moved or deleted."


class TrackedFile:
    """A path with its expected SHA-256, which is recomputed only if the file's metadata changes."""

    def __init__(self, path: Path, digest: str | None) -> None:
        self.path, self.digest = path, digest
        self._last_check: tuple[tuple[int, ...], bool] = (), False

    @property
    def is_intact(self) -> bool:
        """Whether the file exists and its content has the expected digest."""
        try:
            status = self.path.stat()
        except OSError:
            return False
        metadata = status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size
        if metadata != self._last_check[0]:
            self._last_check = metadata, bool(self.digest) and hash_file(self.path) == self.digest
        return self._last_check[1]


class AutosaveFile:
    """A locked case file that is replaced atomically, so it always contains a complete case.

    An existing file is accepted only if its SHA-256 is in `replaceable_digests`.
    """

    def __init__(self, path: str | Path, replaceable_digests: Collection[str] = ()) -> None:
        self.path = _resolve_path(Path(path))
        self.written_version: object = None
        self._requested_version: object = None
        self._write_error: str | None = None
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._last_write: Future[None] | None = None
        try:
            require_writable(self.path)
            self._lock = PathLock(self.path)
        except OSError as error:
            raise InputError(f"{self.path} cannot be written. {error.strerror}.") from error
        # The digest is that of the existing file until the first write replaces it.
        self.file = TrackedFile(self.path, hash_file(self.path))
        if self.path.exists() and self.file.digest not in replaceable_digests:
            self._lock.release()
            raise InputError(
                f"{self.path} exists already, and is not overwritten. Choose a new name."
            )

    @property
    def error(self) -> str | None:
        """Why the file lacks the last requested version. The file is not checked during a write."""
        if self._write_error or (self._last_write and not self._last_write.done()):
            return self._write_error
        if self.file.is_intact:
            return None
        return _MODIFIED_MESSAGE if self.path.exists() else _MISSING_MESSAGE

    def schedule_write(self, version: object, build_case: Callable[[], SavedCase]) -> None:
        """Write `build_case()` in the background, unless `version` was the last one requested."""
        if version != self._requested_version:
            self._requested_version = version
            superseded_write, self._last_write = (
                self._last_write,
                self._executor.submit(self._write, version, build_case),
            )
            if superseded_write:
                superseded_write.cancel()

    def retry_write(self) -> None:
        """Make the next `schedule_write` write, even if its version is unchanged."""
        self._requested_version = self.written_version = self._write_error = None

    def wait_for_writes(self) -> None:
        self._executor.submit(lambda: None).result()

    def close(self) -> None:
        self.wait_for_writes()
        self._lock.release()

    def _write(self, version: object, build_case: Callable[[], SavedCase]) -> None:
        try:
            data = write_case(build_case())
            _require_parent_directory(self.path)
            if not self._lock.is_held:
                self._lock.release()
                self._lock = PathLock(self.path)
            if self.path.exists() and not self.file.is_intact:
                raise InputError(_MODIFIED_MESSAGE)
            write_atomically(self.path, data, _OWNER_ONLY_MODE)
            self.file = TrackedFile(self.path, hashlib.sha256(data).hexdigest())
            self.written_version, self._write_error = version, None
        except OSError as error:
            self._write_error = f"{error.strerror}."
        except Exception as error:  # after any failure, the status must not be SAVED
            self._write_error = str(error) or type(error).__name__


def hash_file(path: Path) -> str | None:
    """Return the SHA-256 of `path`, or None unless it is a readable regular file."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def remove_abandoned_copies(path: Path) -> None:
    """Delete the partial copies that a killed process left, unless a live one holds the lock."""
    if find_partial_copies(path):
        with suppress(InputError, OSError):
            lock = PathLock(path)
            remove_partial_copies(path)
            lock.release()


def _resolve_path(path: Path) -> Path:
    """Resolve `path` against the home directory, and append the case suffix if it is missing."""
    try:
        path = Path.home() / path.expanduser()
        if path.is_dir():
            raise InputError(f"{path} is a directory. Add a file name.")
        resolved = (
            path
            if path.suffix == CASE_FILE_SUFFIX
            else path.with_name(path.name + CASE_FILE_SUFFIX)
        ).resolve()
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not a valid file name. Choose another.") from error
    _require_parent_directory(resolved)
    return resolved


def _require_parent_directory(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"The directory {path.parent} does not exist.")
