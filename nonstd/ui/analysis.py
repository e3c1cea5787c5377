"""Run an analysis from a page, record that it was viewed, and offer it for the report."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache, partial
from typing import Any

import streamlit as st

from nonstd.analyses.base import Analysis, StoredAnalysis
from nonstd.case.case import demo_case
from nonstd.case.material import Material
from nonstd.case.report import AnalysisRecord, ReportDetails
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import CachedTask, get_function_name
from nonstd.ui.widgets import get_page_path
lazy from nonstd.analyses.report import record_answers

# The analysis that the charts and tables being rendered belong to.
exhibit_owner: ContextVar[AnalysisRecord | None] = ContextVar("exhibit_owner", default=None)


def create_analysis_task[Parameters, Result](
    analysis: Analysis[Parameters, Result],
    parameters: Parameters,
    model: Any = None,
    *,
    is_saved: bool = True,
    title: str = "",
) -> CachedTask[Result]:
    """The task that runs `analysis` on this workspace's case, cached under its fingerprint."""
    material = get_workspace().material
    return CachedTask(
        title or analysis.progress_title,
        _run_step,
        analysis.select_inputs(material, parameters),
        saved_as=analysis.name if is_saved else None,
        is_shared=True,
        dependencies={"step": partial(analysis.run, material, parameters, model)},
        cache_key=analysis.compute_fingerprint(material, parameters),
    )


def create_fit_task[Parameters](
    analysis: Analysis[Parameters, Any], parameters: Parameters
) -> CachedTask[Any] | None:
    workspace = get_workspace()
    # A corpus caches measurements made with its user's rulings, so a model that is shared between
    # browsers is fitted on a separate copy of the demo, and has a separate key.
    is_shared = workspace.is_unmodified_demo
    material = _load_shared_demo() if is_shared else workspace.material
    if (step := analysis.get_fit_step(material, parameters)) is None:
        return None
    if not is_shared:
        return CachedTask(analysis.fit_title, step.func, *step.args)
    inputs = (get_function_name(step.func), step.args)
    return CachedTask(
        analysis.fit_title, _run_step, inputs, is_shared=True, dependencies={"step": step}
    )


def compute_analysis[Parameters, Result](
    analysis: Analysis[Parameters, Result], parameters: Parameters, *, is_saved: bool = True
) -> StoredAnalysis[Parameters, Result]:
    """The cached result, or else a new one. If that is cancelled or fails, the page ends here."""
    task = create_analysis_task(analysis, parameters, is_saved=is_saved)
    if task.result is None and (fit_task := create_fit_task(analysis, parameters)):
        model = fit_task.require_result()
        task = create_analysis_task(analysis, parameters, model, is_saved=is_saved)
    result = task.result or task.require_result()
    return StoredAnalysis(analysis, parameters, task.key, result)


def view_analysis[Parameters, Result](
    analysis: Analysis[Parameters, Result], parameters: Parameters, *, is_saved: bool = True
) -> Result:
    """The result for a page to display. The report discloses it even if it is not added."""
    material = get_workspace().material
    stored = compute_analysis(analysis, parameters, is_saved=is_saved)
    record_viewing(material, stored)
    return stored.result


def record_viewing(material: Material, stored: StoredAnalysis) -> None:
    workspace = get_workspace()
    if stored.fingerprint not in workspace.history:
        workspace.record_history(material, stored.fingerprint, record_answers(material, stored))


@contextmanager
def bind_exhibits[Parameters](
    analysis: Analysis[Parameters, Any], parameters: Parameters
) -> Generator[None]:
    """Make the charts and tables rendered in this block exhibits of this analysis."""
    token = exhibit_owner.set(analysis.create_record(get_workspace().material, parameters))
    try:
        yield
    finally:
        exhibit_owner.reset(token)


def offer_analysis(label: str = "Add this answer to the report") -> None:
    """A button that adds the analysis of the enclosing `bind_exhibits` block to the report."""
    record = exhibit_owner.get()
    assert record is not None
    added = {(entry.id, entry.fingerprint) for entry in get_workspace().case.report.analyses}
    with st.container(horizontal=True, vertical_alignment="center"):
        if (record.id, record.fingerprint) in added:
            st.caption(":material/check: In the report", width="content")
            st.page_link(
                get_page_path("report"), label="Open the report", icon=":material/description:"
            )
        elif st.button(label, key=f"add_analysis_{label}_{record.id}", icon=":material/note_add:"):
            update_report(lambda report: report.with_analysis(record))
            st.rerun()


def update_report(transform: Callable[[ReportDetails], ReportDetails]) -> None:
    get_workspace().queue_change(
        "Changing the report", lambda case: replace(case, report=transform(case.report))
    )


def _run_step[Value](_inputs: object, step: Callable[[], Value]) -> Value:
    """`_inputs` only tells the cache which texts the result holds."""
    return step()


@cache
def _load_shared_demo() -> Material:
    return Material.of(demo_case())
