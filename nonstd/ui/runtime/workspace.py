"""One browser's case, choices, history and results, held in the server's memory."""

import hashlib
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from nonstd.case.case import ROLES, Case, Role, demo_case
from nonstd.case.file import SavedCase, read_case
from nonstd.case.keys import compute_content_key
from nonstd.case.material import Material
from nonstd.case.redaction import restore_history
from nonstd.case.report import ViewedAnswer
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.progress import check_cancellation
from nonstd.reading.sources import Source
from nonstd.ui.runtime import internals
from nonstd.ui.runtime.autosave import AutosaveFile, TrackedFile
from nonstd.ui.runtime.jobs import CacheEntry, Job, ResultCache, hash_texts
lazy from nonstd.analyses.registry import decode_saved_results

# The choice that holds a question typed while the demo was loaded. The Report page offers it back.
DEMO_QUESTION = "report_demo_question"

# A saved result does not list its input texts. Results of these names read only the known files.
_KNOWN_ONLY_RESULTS = ("evaluation", "experiment")
# Choices with this key prefix hold temporary text, which is not saved.
_SCRATCH_PREFIX = "scratch_"

# The key in a history of the entries that came from a case file.
_SAVED_HISTORY_KEY = "saved"

_serial_numbers = count(1)

# The answers that the pages displayed, in order, by the fingerprint of their analysis.
type History = dict[str, tuple[ViewedAnswer, ...]]


class SaveStatus(Enum):
    SAVED = auto()
    SAVING = auto()  # the autosave file is outdated, and its last write did not fail
    UNSAVED = auto()


class _SavePoint(NamedTuple):
    """The state that a file holds."""

    case: Case
    choices: dict[str, Any]
    result_keys: frozenset[str]
    file: TrackedFile | None  # None if its path is unknown, as for a download


@dataclass(frozen=True)
class QueuedChange:
    title: str
    job: Job[str | None]  # its result is an optional message for the user
    tab_id: str | None  # the tab that requested it, which displays any error


class WorkspaceState:
    """What a page reads. A plain instance is a snapshot, which cannot change the case."""

    def __init__(
        self, material: Material, choices: dict[str, Any], history: History, results: ResultCache
    ) -> None:
        self.material, self.choices = material, choices
        self.history, self.results = history, results

    @property
    def case(self) -> Case:
        return self.material.case

    @property
    def settings(self) -> Settings:
        return self.case.settings

    @property
    def known(self) -> Corpus:
        return self.material.known

    @property
    def questioned(self) -> Corpus:
        return self.material.questioned

    @property
    def reference(self) -> Corpus:
        return self.material.reference

    @property
    def viewed_answers(self) -> list[ViewedAnswer]:
        return [answer for answers in list(self.history.values()) for answer in answers]

    @property
    def is_untouched(self) -> bool:
        """Whether the case holds nothing of the user's."""
        return self.is_unmodified_demo or self.case == Case()

    @property
    def is_unmodified_demo(self) -> bool:
        return self.case == demo_case()

    @property
    def shares_results(self) -> bool:
        """Whether the case is as it ships, so that its results can serve every browser."""
        return self.is_unmodified_demo

    def to_saved_case(self) -> SavedCase:
        choices = {
            key: value
            for key, value in dict(self.choices).items()
            if not key.startswith(_SCRATCH_PREFIX)
        }
        history = {compute_content_key(answer): answer for answer in self.viewed_answers}
        results = self.results.encode_results()
        return SavedCase(self.case, choices, results, tuple(history.values()))


class Workspace(WorkspaceState):
    """Changes run as jobs and take effect only if they succeed, so bad input loses nothing.

    Make a change in a widget's callback, or call `st.rerun()` after it.
    """

    def __init__(self, case: Case | None = None) -> None:
        super().__init__(Material.of(case or demo_case()), {}, {}, ResultCache())
        self.pending_changes: list[QueuedChange] = []
        self.serial_number = next(_serial_numbers)
        self.revision = 0  # incremented by each change to the case
        self.last_used = time.monotonic()
        self.view_keys: set[str] = set()  # the choices that only select a view
        self.examples: dict[str, ExampleWorkspace] = {}
        self.autosave: AutosaveFile | None = None
        self.opened_path: Path | None = None  # of the case file; only its name for an upload
        self.file_digests: set[str] = set()  # of each file that this case was read from or saved as
        self._save_point: _SavePoint | None = None
        # Separate executors, so that a long run never delays a click.
        self.change_executor = ThreadPoolExecutor(max_workers=1)
        self.run_executor = ThreadPoolExecutor(max_workers=1)
        self.view_executor = ThreadPoolExecutor(max_workers=4)

    def take_snapshot(self) -> WorkspaceState:
        with self.results.lock:
            choices, results = deepcopy(dict(self.choices)), ResultCache(self.results)
            return WorkspaceState(self.material, choices, dict(self.history), results)

    def update(self, **changes: Any) -> None:
        """Replace fields of the case, such as `edits=` or `settings=`."""
        self.queue_change("Applying the change", lambda case: replace(case, **changes))

    def add_sources(self, role: Role, sources: Iterable[Source]) -> None:
        added = list(sources)
        self.queue_change("Reading", lambda case: case.with_sources(role, added))

    def queue_change(self, title: str, transform: Callable[[Case], Case]) -> None:
        self._queue_job(title, lambda: self._replace_case(transform(self.case)))

    def load_initial_sources(self, load_sources: Callable[[], Iterable[Source]]) -> None:
        """Load known texts that are already on disk, so that there is nothing to save yet."""

        def load() -> None:
            self._replace_case(self.case.with_sources("known", load_sources()))
            self.mark_saved(self)

        self._queue_job("Reading", load)

    def open_case(self, read_bytes: Callable[[], bytes], path: Path) -> None:
        """Replace the workspace's content with the case file that `read_bytes` returns."""

        def load() -> None:
            data = read_bytes()
            saved = read_case(data, path.name)
            results, undecodable = decode_saved_results(saved.results)
            material = Material.of(replace(saved.case, earlier=(*saved.case.earlier, *undecodable)))
            check_cancellation()
            self.stop_autosave()
            with self.results.lock:
                self.results.drop_entries()
                for result, value in results:
                    is_known_only = result.name in _KNOWN_ONLY_RESULTS
                    inputs = material.edited["known"].corpus if is_known_only else material.corpora
                    job, hashes = Job.from_result(value), hash_texts(inputs)
                    self.results.add_entry(CacheEntry(result.name, result.key, job, True, hashes))
                self.material, self.choices = material, dict(saved.choices)
                self.history = {_SAVED_HISTORY_KEY: saved.history}
                self.revision += 1
            self.opened_path, self.file_digests = path, set()
            self.mark_saved(self, hashlib.sha256(data).hexdigest(), path)

        self._queue_job("Opening the case", load)

    def record_history(
        self, material: Material, fingerprint: str, answers: list[ViewedAnswer]
    ) -> None:
        """Record answers on `material`, unless the demo or the case has since been replaced."""
        with self.results.lock:
            if material is self.material:
                self.history[fingerprint] = tuple(answers)

    def filter_decisions(self, choices: dict[str, Any]) -> dict[str, Any]:
        """`choices` without those that only select a view or hold temporary text."""
        return {key: value for key, value in dict(choices).items() if self._is_decision(key)}

    @property
    def save_status(self) -> SaveStatus:
        is_changing = any(change.job.is_running for change in list(self.pending_changes))
        if (autosave := self.autosave) and not autosave.error:
            is_written = autosave.written_version == self._version and not is_changing
            return SaveStatus.SAVED if is_written else SaveStatus.SAVING
        if self.is_untouched:
            return SaveStatus.SAVED
        save_point = self._save_point
        is_saved = (
            save_point is not None
            and not is_changing
            and save_point.case == self.case
            and self.filter_decisions(save_point.choices) == self.filter_decisions(self.choices)
            and save_point.result_keys >= self.results.saveable_keys
            and (save_point.file is None or save_point.file.is_intact)
        )
        return SaveStatus.SAVED if is_saved else SaveStatus.UNSAVED

    @property
    def has_unsaved_changes(self) -> bool:
        return self.save_status is not SaveStatus.SAVED

    def mark_saved(
        self, state: WorkspaceState, digest: str | None = None, path: Path | None = None
    ) -> None:
        """Record that `state` is in a file, whose SHA-256 is `digest` if it is a case file."""
        file = TrackedFile(path, digest) if path and path.is_absolute() else None
        result_keys = state.results.saveable_keys
        self._save_point = _SavePoint(state.case, dict(state.choices), result_keys, file)
        if digest:
            self.file_digests.add(digest)

    def start_autosave(self, path: str) -> None:
        """Save the case to `path` now, and after every change."""
        self.stop_autosave()
        autosave = AutosaveFile(path, self.file_digests)
        autosave.schedule_write(self._version, self._build_saved_case)
        autosave.wait_for_writes()
        if error := autosave.error:
            autosave.close()
            raise InputError(f"{autosave.path} could not be written. {error}")
        # The save point may describe the content that was just overwritten.
        self.autosave, self._save_point = autosave, None

    def schedule_autosave(self) -> None:
        """Write the autosave file, if there is one and it is outdated."""
        if autosave := self.autosave:
            autosave.schedule_write(self._version, self._build_saved_case)

    def stop_autosave(self) -> None:
        """Write the autosave file for the last time, and release its lock."""
        if autosave := self.autosave:
            self.autosave, snapshot = None, self.take_snapshot()
            autosave.schedule_write(self._version, snapshot.to_saved_case)
            autosave.close()
            if digest := autosave.file.digest:
                self.file_digests.add(digest)
            if not autosave.error:
                self.mark_saved(snapshot, digest, autosave.path)
                self.opened_path = autosave.path

    @property
    def is_busy(self) -> bool:
        return any(entry.job.is_running for entry in self.results)

    @property
    def run_states(self) -> dict[str, bool]:
        """For each run that the user started, whether it is still running."""
        return {entry.key: entry.job.is_running for entry in self.results if entry.title}

    def cancel_runs(self) -> None:
        """Cancel every run that the user started, on any page, since they share one queue."""
        for entry in self.results:
            if entry.title:
                entry.job.cancel()

    def close(self) -> None:
        for change in self.pending_changes:
            change.job.cancel()
        self.stop_autosave()
        self.results.drop_entries()
        for example in self.examples.values():
            example.close()
        for executor in (self.change_executor, self.run_executor, self.view_executor):
            executor.shutdown(wait=False, cancel_futures=True)

    @property
    def _version(self) -> object:
        decisions = self.filter_decisions(self.choices)
        return self.revision, decisions, self.results.saveable_keys, len(self.history)

    def _build_saved_case(self) -> SavedCase:
        return self.take_snapshot().to_saved_case()

    def _is_decision(self, key: str) -> bool:
        return key not in self.view_keys and not key.startswith(_SCRATCH_PREFIX)

    def _queue_job(self, title: str, call: Callable[[], str | None]) -> None:
        job = Job.start(self.change_executor, call)
        self.pending_changes.append(QueuedChange(title, job, internals.get_tab_id()))

    def _replace_case(self, case: Case) -> str | None:
        previous, message = self.material, None
        material = Material.of(case, previous)
        check_cancellation()
        with self.results.lock:
            if material.known is not previous.known:
                # Models that were fitted on the previous texts would only occupy memory.
                self.results.drop_entries(lambda entry: entry.job.is_running or not entry.is_saved)
            elif case.settings != previous.case.settings:
                self.results.drop_entries(lambda entry: entry.job.is_running)
            self.results.drop_removed_texts(_list_corpora(previous), _list_corpora(material))
            if previous.case.is_demo and not case.is_demo:
                # The decisions and the history refer to the demo's authors and texts.
                decisions, self.history = self.filter_decisions(self.choices), {}
                self.choices = {
                    key: value for key, value in dict(self.choices).items() if key not in decisions
                }
                if previous.case.question:
                    self.choices[DEMO_QUESTION] = previous.case.question
                message = _describe_demo_replacement(previous.case)
            if saved_history := self.history.get(_SAVED_HISTORY_KEY):
                self.history[_SAVED_HISTORY_KEY] = restore_history(saved_history, material.case)
            self.material = material
            self.revision += 1
        return message


class ExampleWorkspace(Workspace):
    """A shipped example. Nothing in it reaches the user's own case unless they copy it."""

    def __init__(self, case: Case, choices: dict[str, Any]) -> None:
        super().__init__(case)
        self._initial_case, self._initial_choices = self.case, choices
        self.reset_choices()

    def reset_choices(self) -> None:
        self.choices, self.history = deepcopy(self._initial_choices), {}

    @property
    def shares_results(self) -> bool:
        return self.case == self._initial_case

    @property
    def has_user_content(self) -> bool:
        """Whether the user has added texts here, or changed the report."""
        get_entries = attrgetter("question", "notes", "report")
        return bool(self.added_sources) or get_entries(self.case) != get_entries(self._initial_case)

    @property
    def added_sources(self) -> dict[Role, list[Source]]:
        """The files that the user has pasted or uploaded here, for each role that has any."""
        shipped = {
            source.sha256
            for case in (self._initial_case, demo_case())
            for role in ROLES
            for source in case.get_sources(role)
        }
        added = {
            role: [source for source in self.case.get_sources(role) if source.sha256 not in shipped]
            for role in ROLES
        }
        return {role: sources for role, sources in added.items() if sources}


def _describe_demo_replacement(demo: Case) -> str | None:
    """A message on what became of the entries that the user made while the demo was loaded."""
    sentences = []
    if demo.notes or demo.report.examiner or demo.report.reference:
        sentences.append("The name, reference and notes that you typed are kept for your report.")
    if demo.question:
        sentences.append("The Report page offers the question that you typed earlier.")
    if demo.settings.ruling_count or demo.report.exhibits or demo.report.analyses:
        sentences.append("Rulings, answers and exhibits made on the demo were removed with it.")
    return " ".join(sentences) or None


def _list_corpora(material: Material) -> list[Corpus]:
    """Every text in the case, both as read and as edited."""
    return [*material.corpora, *(loaded.corpus for loaded in material.load_results.values())]
