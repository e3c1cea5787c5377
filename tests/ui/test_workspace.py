"""What a workspace retains, drops and saves."""

from dataclasses import replace
from pathlib import Path
from threading import Event

import pandas as pd
import pytest

from nonstd.analyses.attribution import ATTRIBUTION, AttributionParameters
from nonstd.analyses.clustering import CLUSTERING, ClusteringParameters
from nonstd.case.case import Case, demo_case
from nonstd.case.file import write_case
from nonstd.case.report import ReportDetails, ViewedAnswer
from nonstd.corpus.edits import Edits
from nonstd.progress import check_cancellation
from nonstd.reading.sources import Source
from nonstd.ui.report import build_report_file
from nonstd.ui.runtime import authentication, server, sessions, tasks
from nonstd.ui.runtime.sessions import TabState
from nonstd.ui.runtime.tasks import CachedTask, cancel_superseded_jobs, compute_cached
from nonstd.ui.runtime.workspace import DEMO_QUESTION, ExampleWorkspace, Workspace

POSTS = Source("posts.csv", b"author,text\nann,lol u there\nbob,omg no\ncy,btw yes\n")
NOTES = (Source("one.txt", b"first note lol"), Source("two.txt", b"second note omg"))
VIEWED = ViewedAnswer("attribution", {"questions": [["one.txt"]]}, "Cannot tell")


@pytest.fixture
def tab():
    return TabState(page="evaluate")


@pytest.fixture
def workspace(monkeypatch, tab):
    workspace = Workspace(Case(known=(POSTS,), questioned=NOTES))
    monkeypatch.setattr(sessions, "get_user_workspace", lambda: workspace)
    monkeypatch.setattr(sessions, "_workspaces", {"browser": workspace})
    for module in (sessions, tasks):
        monkeypatch.setattr(module, "get_tab_state", lambda: tab)
    yield workspace
    workspace.close()


def apply_change(workspace, transform):
    workspace.queue_change("", transform)
    return workspace.pending_changes[-1].job.future.result()


def save_and_reopen(workspace):
    data = write_case(workspace.to_saved_case())
    workspace.open_case(lambda: data, Path("case.nonstd"))
    workspace.pending_changes[-1].job.future.result()


def count_texts(corpus):
    return pd.DataFrame({"texts": [len(corpus)]})


def run_saved_task(corpus):
    task = CachedTask("", count_texts, corpus, saved_as="experiment")
    task.start()
    task.job.future.result()
    return task


def run_forever(*_):
    while not Event().wait(0.01):
        check_cancellation()


def start_endless_job(*arguments):
    task = CachedTask("A run", run_forever, *arguments)
    task.start()
    return task.job


def test_results_are_dropped_only_with_their_input_texts(workspace):
    on_known = run_saved_task(workspace.known)
    on_first, on_second = (run_saved_task(workspace.questioned.take([row])) for row in (0, 1))
    apply_change(workspace, lambda case: case.without_source("questioned", NOTES[0]))
    assert (bool(on_known.job), bool(on_first.job), bool(on_second.job)) == (True, False, True)
    apply_change(workspace, lambda case: replace(case, edits=Edits(excluded_authors=("cy",))))
    assert on_known.job
    apply_change(workspace, lambda case: case.without_source("known", POSTS))
    assert (bool(on_known.job), bool(on_second.job)) == (False, True)


def test_a_reopened_experiment_outlives_a_questioned_text(workspace):
    task = run_saved_task(workspace.known)
    save_and_reopen(workspace)
    apply_change(workspace, lambda case: case.without_source("questioned", NOTES[0]))
    assert task.result["texts"].tolist() == [3]


def test_a_change_of_settings_cancels_running_jobs(workspace):
    job = start_endless_job(workspace.known)
    settings = workspace.settings.with_ruling("u", "standard")
    apply_change(workspace, lambda case: replace(case, settings=settings))
    assert job.is_superseded and not workspace.is_busy


@pytest.mark.parametrize(
    ("page", "key", "is_superseded"),
    [("evaluate", "folds", True), ("evaluate", "view", False), ("words", "folds", False)],
)
def test_a_run_is_cancelled_when_its_page_changes_a_decision(
    workspace, tab, page, key, is_superseded
):
    workspace.view_keys.add("view")
    job = start_endless_job(workspace.known)
    workspace.choices[key] = 2
    tab.begin_render(page, workspace)
    cancel_superseded_jobs()
    assert job.is_superseded == is_superseded


def test_a_snapshot_ignores_later_changes(workspace):
    workspace.choices["pool"] = ["one"]
    snapshot = workspace.take_snapshot()
    workspace.choices["pool"].append("two")
    workspace.record_history(workspace.material, "fingerprint", [VIEWED])
    apply_change(workspace, lambda _: Case())
    with sessions.use_snapshot(snapshot):
        state = sessions.get_workspace()
        assert (compute_cached("", len, state.known), state.choices) == (3, {"pool": ["one"]})
        assert state.viewed_answers == []
    assert not list(workspace.results)


@pytest.mark.slow
def test_a_later_change_does_not_reach_a_report_that_is_being_written(workspace):
    parameters = AttributionParameters((("one.txt",),), "unification-balanced")
    details = ReportDetails(analyses=(ATTRIBUTION.create_record(workspace.material, parameters),))
    apply_change(workspace, lambda case: replace(case, report=details))
    snapshot = workspace.take_snapshot()
    apply_change(workspace, lambda case: replace(case, edits=Edits(excluded_authors=("ann",))))
    with sessions.use_snapshot(snapshot):
        html = build_report_file("report.html").decode()
    assert "Closest of these: ann" in html and "3 known texts by 3 authors" in html


def test_a_tab_is_outdated_after_a_change_or_a_choice(workspace, tab):
    actions = (
        lambda: workspace.choices.update(folds=1),
        lambda: apply_change(workspace, lambda _: Case()),
    )
    for action in actions:
        tab.begin_render("texts", workspace)
        assert not tab.is_outdated(workspace)
        action()
        assert tab.is_outdated(workspace)


def test_texts_added_in_an_example_stay_there(workspace):
    example = ExampleWorkspace(Case(questioned=NOTES), {})
    added = Source("more.csv", b"author,text\ndee,hiya\n")
    apply_change(example, lambda case: case.with_sources("known", [added]))
    assert example.added_sources == {"known": [added]}
    assert workspace.case.known == (POSTS,) and not workspace.pending_changes
    example.close()


def test_notes_typed_in_an_example_are_user_content():
    example = ExampleWorkspace(Case(questioned=NOTES), {})
    assert not example.has_user_content
    apply_change(example, lambda case: replace(case, notes="Mine."))
    assert example.has_user_content and not example.added_sources
    example.close()


def test_a_result_is_dropped_with_its_file_although_another_has_the_same_text(workspace):
    copy = replace(NOTES[0], name="copy.txt")
    apply_change(workspace, lambda case: case.with_sources("questioned", [copy]))
    task = run_saved_task(workspace.questioned.take([0]))
    apply_change(workspace, lambda case: case.without_source("questioned", NOTES[0]))
    assert task.job is None


def test_typed_entries_survive_the_demo_but_its_analyses_and_history_do_not():
    details = ReportDetails(reference="G-1", examiner="The examiner")
    workspace = Workspace(replace(demo_case(), notes="Seized Monday.", question="Who?"))
    demo_material = workspace.material
    record = CLUSTERING.create_record(demo_material, ClusteringParameters("all"))
    workspace.record_history(demo_material, record.fingerprint, [VIEWED])
    apply_change(workspace, lambda case: replace(case, report=details.with_analysis(record)))
    message = apply_change(workspace, lambda case: case.with_sources("known", [POSTS]))
    workspace.record_history(demo_material, "finished after the upload", [VIEWED])
    case = workspace.case
    assert message and workspace.viewed_answers == []
    assert (case.notes, case.report, case.question) == ("Seized Monday.", details, "")
    assert workspace.to_saved_case().choices[DEMO_QUESTION] == "Who?"
    workspace.close()


def test_history_is_saved_once_and_without_the_name_of_a_removed_file(workspace):
    for fingerprint in ("first", "second"):
        workspace.record_history(workspace.material, fingerprint, [VIEWED])
    apply_change(workspace, lambda case: case.without_source("questioned", NOTES[0]))
    save_and_reopen(workspace)
    [redacted] = workspace.viewed_answers
    assert "one.txt" not in str(redacted)
    apply_change(workspace, lambda case: case.with_sources("questioned", NOTES[:1]))
    assert workspace.viewed_answers == [VIEWED]


def test_a_blocking_run_from_another_view_can_be_cancelled_alone(workspace, tab):
    earlier = start_endless_job("first view")
    while not earlier.future.running():
        Event().wait(0.01)
    tab.begin_render("evaluate", workspace)
    later = start_endless_job("second view")
    assert tasks._find_blocking_run(later).job is earlier
    tasks._cancel_other_runs()
    assert earlier.is_cancelled and later.is_running


def test_views_and_temporary_text_need_no_saving(workspace):
    assert workspace.has_unsaved_changes
    workspace.mark_saved(workspace.take_snapshot())
    workspace.view_keys.add("view")
    workspace.choices.update(view="Files", scratch_home="a private text")
    assert not workspace.has_unsaved_changes
    assert workspace.to_saved_case().choices == {"view": "Files"}
    workspace.choices["folds"] = 3
    assert workspace.has_unsaved_changes


def test_a_new_result_needs_saving(workspace):
    workspace.mark_saved(workspace.take_snapshot())
    run_saved_task(workspace.known)
    assert workspace.has_unsaved_changes
    workspace.mark_saved(workspace.take_snapshot())
    assert not workspace.has_unsaved_changes


def test_ctrl_c_needs_confirmation_only_with_unsaved_changes(workspace, capsys):
    stops = []
    handle_interrupt = server.create_interrupt_handler(lambda *_: stops.append(1))
    handle_interrupt(2, None)
    assert not stops and "unsaved" in capsys.readouterr().err
    handle_interrupt(2, None)
    workspace.mark_saved(workspace)
    server.create_interrupt_handler(lambda *_: stops.append(1))(2, None)
    assert stops == [1, 1]


@pytest.mark.parametrize(("is_shared_server", "link_count"), [(False, 1), (True, 0)])
def test_only_a_private_server_prints_a_recovery_link(
    workspace, monkeypatch, capsys, is_shared_server, link_count
):
    monkeypatch.setattr(sessions, "IS_SHARED_SERVER", is_shared_server)
    monkeypatch.setattr(authentication, "_recovery_tokens", {})
    monkeypatch.setattr(authentication, "_build_link", "?token={}".format)
    server.print_recovery_links()
    server.print_recovery_links()
    assert capsys.readouterr().out.count("?token=") == link_count
    sessions.drop_workspaces(["browser"])
    assert not authentication.has_recovery_link("browser")
