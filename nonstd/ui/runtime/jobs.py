"""Background jobs, which survive clicks and page changes, and the cache that holds them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass, field, fields, is_dataclass
from threading import Lock, RLock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from nonstd.case.results import SavedResult, encode_result
from nonstd.corpus.corpus import Corpus
from nonstd.progress import check_cancellation, use_progress_listener

# For each name. Saved results are small, whereas the others may hold a fitted model.
_MAX_SAVED_ENTRIES, _MAX_TRANSIENT_ENTRIES = 400, 3
_MAX_SHARED_RESULTS = 64
_LOCK_TIMEOUT_SECONDS = 0.2

_text_hashes: WeakKeyDictionary[Corpus, np.ndarray] = WeakKeyDictionary()
# For each key, the lock held while it is computed, and a list that then holds the result.
_shared_results: LRUCache[str, tuple[Lock, list[Any]]] = LRUCache(_MAX_SHARED_RESULTS)
_shared_results_lock = Lock()


class Job[Value]:
    """One call, with its progress. Cancellation takes effect at the call's next progress report."""

    def __init__(self) -> None:
        self.future: Future[Value] = Future()
        self.is_cancelled = False
        self.is_superseded = False  # cancelled because its inputs changed, and not by the user
        self._loops: dict[str, tuple[int, int]] = {}  # completed and total steps, by activity

    @classmethod
    def start(cls, executor: Executor, call: Callable[[], Value]) -> Job[Value]:
        job = cls()
        job.future = executor.submit(job._run, call)
        return job

    @classmethod
    def from_result(cls, value: Value) -> Job[Value]:
        job = cls()
        job.future.set_result(value)
        return job

    @property
    def is_running(self) -> bool:
        return not (self.is_cancelled or self.future.done())

    @property
    def has_succeeded(self) -> bool:
        return not self.is_cancelled and self.future.done() and self.future.exception() is None

    @property
    def progress(self) -> tuple[str, float]:
        """The outermost active loop, and its completed fraction, including its inner loops."""
        if not (self.future.running() or self.future.done()):
            return "Waiting for earlier work", 0.0
        loops = list(self._loops.items())
        fraction = 0.0
        for _, (completed, total) in reversed(loops):
            fraction = (completed + fraction) / total
        return (loops[0][0] if loops else ""), min(fraction, 1.0)

    def cancel(self) -> None:
        if self.is_running:
            self.is_cancelled = True
            self.future.cancel()

    def mark_superseded(self) -> None:
        self.is_superseded = self.is_running
        self.cancel()

    def _run(self, call: Callable[[], Value]) -> Value:
        with use_progress_listener(self._record_progress):
            return call()

    def _record_progress(self, activity: str, completed: int, total: int) -> None:
        if self.is_cancelled:
            raise CancelledError
        if completed < total:
            self._loops[activity] = (completed, total)
        else:
            self._loops.pop(activity, None)


@dataclass(frozen=True, eq=False)
class CacheEntry:
    name: str  # of the analysis, or else of the function
    key: str
    job: Job[Any]
    is_saved: bool  # whether a case file stores the result
    text_hashes: list[np.ndarray]  # of the input texts, one array for each corpus
    title: str = ""  # only for a run that the user started
    page: str = ""  # the page that requested it, and the choices at that time
    choices: dict[str, Any] = field(default_factory=dict)

    @property
    def is_saveable(self) -> bool:
        return self.is_saved and self.job.has_succeeded and self.job.future.result() is not None


class ResultCache:
    """A workspace's jobs by content key, with LRU eviction for each name. It is thread-safe."""

    def __init__(self, entries: Iterable[CacheEntry] = ()) -> None:
        self._entries = {entry.key: entry for entry in entries}  # least recently used first
        self.lock = RLock()

    def __iter__(self) -> Iterator[CacheEntry]:
        with self.lock:
            return iter(list(self._entries.values()))

    def get_job(self, key: str) -> Job[Any] | None:
        with self.lock:
            if entry := self._entries.pop(key, None):
                self._entries[key] = entry
            return entry.job if entry else None

    def add_entry(self, entry: CacheEntry) -> None:
        with self.lock:
            self._entries[entry.key] = entry
            finished = [old for old in self if old.name == entry.name and not old.job.is_running]
            capacity = _MAX_SAVED_ENTRIES if entry.is_saved else _MAX_TRANSIENT_ENTRIES
            for old in finished[: -(capacity - entry.job.is_running)]:
                del self._entries[old.key]

    def drop_entries(self, predicate: Callable[[CacheEntry], bool] = lambda _: True) -> None:
        """Cancel and remove the matching jobs. A page that still needs one starts it again."""
        with self.lock:
            for entry in filter(predicate, self):
                entry.job.mark_superseded()
                del self._entries[entry.key]

    def drop_removed_texts(self, previous: Iterable[Corpus], current: Iterable[Corpus]) -> None:
        """Remove the entries that may hold a text that is in `previous` and not in `current`."""
        previous, current = set(previous), set(current)
        if previous <= current:
            return
        present = np.concatenate(hash_texts(current))

        def are_present(hashes: list[np.ndarray]) -> bool:
            return bool(hashes) and all(np.isin(array, present).all() for array in hashes)

        if not are_present(hash_texts(previous - current)):
            # A failed job's traceback refers to the whole case.
            self.drop_entries(
                lambda entry: (
                    not are_present(entry.text_hashes)
                    or not (entry.job.is_running or entry.job.has_succeeded)
                )
            )

    def encode_results(self) -> list[SavedResult]:
        return [
            SavedResult(entry.name, entry.key, encode_result(entry.job.future.result()))
            for entry in sorted(self, key=lambda entry: (entry.name, entry.key))
            if entry.is_saveable
        ]

    @property
    def saveable_keys(self) -> frozenset[str]:
        return frozenset(entry.key for entry in self if entry.is_saveable)


def hash_texts(value: Any) -> list[np.ndarray]:
    """For each corpus in `value`, at any depth, the hashes of its (id, text) pairs."""
    if isinstance(value, Corpus):
        if value not in _text_hashes:
            rows = zip(value.ids, value.texts, strict=True)
            _text_hashes[value] = np.fromiter(map(hash, rows), np.int64, len(value))
        return [_text_hashes[value]]
    if is_dataclass(value):
        value = [getattr(value, item.name) for item in fields(value)]
    elif isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | set):
        return [hashes for item in value for hashes in hash_texts(item)]
    return []


def compute_once[Value](key: str, call: Callable[[], Value]) -> Value:
    """Share a result on a demo between all browsers. `call` must hold no user's text.

    Each browser calls this in its own job, so if the computing one cancels, the next takes over.
    """
    with _shared_results_lock:
        lock, result = _shared_results.setdefault(key, (Lock(), []))
    while not lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS):
        check_cancellation()
    try:
        if not result:
            result.append(call())
        return result[0]
    finally:
        lock.release()
