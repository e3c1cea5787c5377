"""Call the library from a page: in the background, cached by argument content, with progress."""

from collections.abc import Callable
from concurrent.futures import Executor, wait
from functools import partial
from typing import Any
from weakref import ref

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from nonstd.case.keys import compute_content_key
from nonstd.errors import InputError
from nonstd.progress import check_cancellation
from nonstd.ui.runtime.jobs import CacheEntry, Job, compute_once, hash_texts
from nonstd.ui.runtime.sessions import (
    get_tab_state,
    get_workspace,
    is_using_snapshot,
    is_workspace_dropped,
)
from nonstd.ui.widgets import escape_markdown

_PROGRESS_DELAY_SECONDS = 0.4  # a progress bar for quicker work would only flicker
_POLL_INTERVAL_SECONDS = 0.15


class CachedTask[Value]:
    """A call that starts on request, and is identified by the content of its arguments.

    Parameters
    ----------
    title
        The progress bar's label.
    function, *arguments, **options
        A module-level function that does not use Streamlit, and its arguments: corpora, settings,
        dataclasses and plain values.
    saved_as
        The name under which a case file stores the result. By default it is not stored.
    is_shared
        Whether the result serves every browser while the case is an unmodified demo, as stored
        results do. The arguments may then hold no typed text from outside the case.
    dependencies
        Further keyword arguments that the others determine, such as a model fitted on them.
    cache_key
        Replaces the digest of the arguments.
    """

    def __init__(
        self,
        title: str,
        function: Callable[..., Value],
        *arguments: Any,
        saved_as: str | None = None,
        is_shared: bool = False,
        dependencies: dict[str, Any] | None = None,
        cache_key: str | None = None,
        **options: Any,
    ) -> None:
        self.title = title
        self._call = partial(function, *arguments, **options, **(dependencies or {}))
        self._inputs, self._is_saved = (arguments, options), saved_as is not None
        self._name = saved_as or get_function_name(function)
        self.key = cache_key or compute_content_key(self._name, arguments, options)
        self._workspace = get_workspace()
        if (saved_as or is_shared) and self._workspace.shares_results:
            self._call = partial(compute_once, self.key, self._call)
        if not is_using_snapshot():
            get_tab_state().requested_tasks.add((self._name, self.key))

    @property
    def job(self) -> Job[Value] | None:
        """None until the task is started, and again once it is cancelled."""
        job = self._workspace.results.get_job(self.key)
        return None if job is None or job.is_cancelled else job

    @property
    def was_cancelled(self) -> bool:
        job = self._workspace.results.get_job(self.key)
        return job is not None and job.is_cancelled

    @property
    def result(self) -> Value | None:
        """None unless the task has succeeded."""
        return job.future.result() if (job := self.job) and job.has_succeeded else None

    def start(self, executor: Executor | None = None) -> None:
        """Start the task. By default it queues behind the user's other runs.

        It continues when the user leaves the page, and is cancelled when its texts or settings
        change or its page requests another task in its place.
        """
        workspace, text_hashes = self._workspace, hash_texts(self._inputs)
        with workspace.results.lock:
            if self.job is not None:
                return
            entry = CacheEntry(
                self._name,
                self.key,
                Job.start(executor or workspace.run_executor, self._call),
                self._is_saved,
                text_hashes,
                "" if executor else self.title,
                get_tab_state().page,
                dict(workspace.choices),
            )
            workspace.results.add_entry(entry)

    def wait(self) -> Value | None:
        """Show progress until the result exists. None if the task was not started or failed.

        An InputError is shown here.
        """
        cancel_superseded_jobs(self._name)
        job = self.job
        value = await_job(self.title, job) if job else None
        if job and job.is_cancelled:
            st.rerun()
        get_tab_state().run_states = self._workspace.run_states
        return value

    def require_result(self) -> Value:
        """Start the task and wait for it. If it is cancelled or fails, the page ends here.

        On a snapshot nothing is drawn, and a missing result is computed in this thread.
        """
        if is_using_snapshot():
            return self._compute_synchronously()
        if self.was_cancelled:
            st.info(f"Cancelled: {escape_markdown(self.title)}.")
            if not st.button("Start again", key=f"restart_{self.key}"):
                st.stop()
            self.start(self._workspace.view_executor)
            st.rerun()
        self.start(self._workspace.view_executor)
        job = self.job
        self.wait()
        if job is None or job.is_cancelled:
            st.rerun()
        if not job.has_succeeded:
            st.stop()
        return job.future.result()

    def _compute_synchronously(self) -> Value:
        while (job := self.job) and job.is_running:
            check_cancellation()
            wait([job.future], timeout=_POLL_INTERVAL_SECONDS)
        if job is None:
            job = Job.from_result(self._call())
            entry = CacheEntry(self._name, self.key, job, self._is_saved, [])
            self._workspace.results.add_entry(entry)
        return job.future.result()


def compute_cached[Value](
    title: str, function: Callable[..., Value], *arguments: Any, **options: Any
) -> Value:
    """The result of `CachedTask(...)`, which the page needs now."""
    return CachedTask(title, function, *arguments, **options).require_result()


def get_function_name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{getattr(function, '__qualname__', function)}"


def cancel_superseded_jobs(name: str | None = None) -> None:
    """Cancel the jobs, of one name or all, that this page requested under different choices."""
    workspace, tab = get_workspace(), get_tab_state()
    requested_keys = {key for _, key in tab.requested_tasks}
    decisions = workspace.filter_decisions(workspace.choices)
    workspace.results.drop_entries(
        lambda entry: (
            entry.job.is_running
            and entry.page == tab.page
            and name in (None, entry.name)
            and entry.key not in requested_keys
            and workspace.filter_decisions(entry.choices) != decisions
        )
    )


def await_job[Value](title: str, job: Job[Value], follows_changes: bool = True) -> Value | None:
    """The job's result, after `show_progress`. None if it is cancelled or raises InputError."""
    placeholder = show_progress(title, job, follows_changes)
    if job.is_cancelled:
        return None
    try:
        return job.future.result()
    except InputError as error:
        placeholder.error(escape_markdown(str(error)))
        return None


def show_progress(title: str, job: Job[Any], follows_changes: bool) -> DeltaGenerator:
    """Block the script behind a progress bar, and return the placeholder that held it.

    A click ends the script, but not the job. With `follows_changes`, the page reruns if another
    tab changes the case meanwhile.
    """
    wait([job.future], timeout=_PROGRESS_DELAY_SECONDS)
    # Created unconditionally, so that later elements keep their positions with or without a bar.
    placeholder = st.empty()
    if job.is_running:
        workspace, tab = get_workspace(), get_tab_state()
        # frame.css uses this key to hide the previous answer that the page has yet to replace.
        key = f"waiting_{id(job)}" if follows_changes else None
        row = placeholder.container(horizontal=True, vertical_alignment="bottom", key=key)
        progress_bar = row.progress(0.0, escape_markdown(title))
        if blocker := _find_blocking_run(job):
            row.button("Stop that run", key=f"unblock_{id(job)}", on_click=_cancel_other_runs)
        # Streamlit retains a button's arguments for the tab's lifetime, hence the weak reference.
        row.button("Cancel", key=f"cancel_{id(job)}", on_click=_cancel_job, args=(ref(job),))
        while job.is_running:
            activity, fraction = job.progress
            label = format_progress_label(title, activity)
            if blocker:
                label = f"Waiting for “{blocker.title}”, which you started in another view"
                fraction = blocker.job.progress[1]
            progress_bar.progress(fraction, escape_markdown(label))
            wait([job.future], timeout=_POLL_INTERVAL_SECONDS)
            is_outdated = follows_changes and (
                is_workspace_dropped(tab) or tab.has_case_changed(workspace)
            )
            if is_outdated or (blocker and not blocker.job.is_running):
                st.rerun()
        placeholder.empty()
    if job.is_superseded:
        st.rerun()
    return placeholder


def format_progress_label(title: str, activity: str) -> str:
    """Join both, or return the longer one if they have a word in common."""
    if not activity or set(title.lower().split()) & set(activity.lower().split()) - {"the"}:
        return max(title, activity, key=len)
    return f"{title}: {activity[0].lower()}{activity[1:]}"


def _find_blocking_run(job: Job[Any]) -> CacheEntry | None:
    """The run from another view behind which `job` is queued. Runs execute one at a time."""
    runs = [entry for entry in get_workspace().results if entry.title and entry.job.is_running]
    if job.future.running() or not any(entry.job is job for entry in runs):
        return None
    unrequested = (entry for entry in runs if not _is_requested(entry))
    return next((entry for entry in unrequested if entry.job.future.running()), None)


def _cancel_other_runs() -> None:
    for entry in get_workspace().results:
        if entry.title and not _is_requested(entry):
            entry.job.cancel()


def _is_requested(entry: CacheEntry) -> bool:
    """Whether the view that this tab last rendered requested this result."""
    return (entry.name, entry.key) in get_tab_state().requested_tasks


def _cancel_job(job_reference: Callable[[], Job[Any] | None]) -> None:
    if job := job_reference():
        workspace = get_workspace()
        if any(entry.job is job and entry.title for entry in workspace.results):
            workspace.cancel_runs()
        job.cancel()
