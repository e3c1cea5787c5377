"""Jobs report progress and can be cancelled, and only results on the demo are shared."""

from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import pytest

from nonstd.progress import track_progress
from nonstd.reading.sources import Source
from nonstd.ui.runtime import jobs, tasks
from nonstd.ui.runtime.jobs import Job
from nonstd.ui.runtime.sessions import TabState
from nonstd.ui.runtime.workspace import Workspace

TIMEOUT_SECONDS = 30


@pytest.fixture(autouse=True)
def empty_shared_results(monkeypatch):
    monkeypatch.setattr(jobs, "_shared_results", {})


def compute_object(workspace, monkeypatch, **options):
    """The result is a new object for each time that the task really runs."""
    monkeypatch.setattr(tasks, "get_workspace", lambda: workspace)
    monkeypatch.setattr(tasks, "get_tab_state", TabState)
    workspace.change_executor.submit(list).result()
    task = tasks.CachedTask("", object, **options)
    task.start()
    return task.job.future.result()


def test_progress_includes_inner_loops_and_cancelling_stops_the_job():
    paused, resumed, steps = Event(), Event(), []

    def run_loops():
        for outer in track_progress(range(4), "Folds", 4):
            for inner in track_progress(range(2), "Blocks", 2):
                steps.append((outer, inner))
                if (outer, inner) == (1, 1):
                    paused.set()
                    resumed.wait(TIMEOUT_SECONDS)

    with ThreadPoolExecutor(1) as executor:
        job = Job.start(executor, run_loops)
        assert paused.wait(TIMEOUT_SECONDS)
        assert job.progress == ("Folds", 1.5 / 4)
        job.cancel()
        resumed.set()
    assert len(steps) == 4
    assert not job.is_running and not job.has_succeeded
    with pytest.raises(CancelledError):
        job.future.result()


def test_a_queued_job_reports_that_it_is_waiting():
    released = Event()
    with ThreadPoolExecutor(1) as executor:
        Job.start(executor, lambda: released.wait(TIMEOUT_SECONDS))
        queued = Job.start(executor, list)
        activity, fraction = queued.progress
        released.set()
    assert activity.startswith("Waiting") and fraction == 0
    assert queued.progress == ("", 0)


@pytest.mark.parametrize(
    ("title", "activity", "expected"),
    [
        ("Scanning", "", "Scanning"),
        ("fusion", "Testing fusion", "Testing fusion"),
        ("Learning the candidates' habits", "Learning habits", "Learning the candidates' habits"),
        ("knn-bayes", "Trying each K", "knn-bayes: trying each K"),
    ],
)
def test_a_progress_label_repeats_no_word(title, activity, expected):
    assert tasks.format_progress_label(title, activity) == expected


@pytest.mark.parametrize(
    ("options", "is_shared"),
    [({"saved_as": "evaluation"}, True), ({"is_shared": True}, True), ({}, False)],
)
def test_the_demo_shares_only_saved_or_marked_results(monkeypatch, options, is_shared):
    first, second = (compute_object(Workspace(), monkeypatch, **options) for _ in range(2))
    assert (first is second) == is_shared


@pytest.mark.parametrize(
    "transform",
    [
        lambda case: case.with_sources("questioned", [Source("note.txt", b"a secret lol")]),
        lambda case: replace(case, settings=case.settings.with_ruling("secret", "non-standard")),
    ],
)
def test_nothing_is_shared_once_the_user_changes_the_demo(monkeypatch, transform):
    workspace = Workspace()
    workspace.queue_change("Reading", transform)
    compute_object(workspace, monkeypatch, saved_as="evaluation", is_shared=True)
    assert not jobs._shared_results


def test_cancelling_in_one_browser_does_not_stop_another():
    started, cancelled = Event(), Event()

    def run_until_cancelled():
        started.set()
        cancelled.wait(TIMEOUT_SECONDS)
        raise CancelledError

    with ThreadPoolExecutor(2) as executor:
        executor.submit(jobs.compute_once, "key", run_until_cancelled)
        assert started.wait(TIMEOUT_SECONDS)
        second = executor.submit(jobs.compute_once, "key", lambda: "done")
        cancelled.set()
    assert second.result() == "done"
