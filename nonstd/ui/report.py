"""The Report page: the particulars, the added analyses and exhibits, and the downloads."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from nonstd.analyses.base import AnalysisDescription, AnswerSummary, StoredAnalysis
from nonstd.analyses.report import (
    decode_record,
    describe_record,
    find_unreported_answers,
    get_current_exhibits,
    is_current,
    load_report_analyses,
    write_report,
)
from nonstd.case.case import Case
from nonstd.case.report import AnalysisRecord, Exhibit
from nonstd.errors import InputError
from nonstd.formatting import format_count
from nonstd.presentation.export import build_file_name
from nonstd.ui.analysis import compute_analysis, record_viewing, update_report
from nonstd.ui.runtime.downloads import offer_download
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.workspace import DEMO_QUESTION
from nonstd.ui.widgets import (
    choose_page,
    create_case_text_input,
    escape_markdown,
    get_page_path,
)

_MAX_PREVIEWED_ANSWERS, _MAX_PREVIEWED_SENTENCES = 12, 3
_VIEWED_PAGE_SIZE = 8
_FORMATS = {
    "docx": ("Word", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    "html": ("HTML", "text/html"),
}


def show_report() -> None:
    st.subheader("Hand over a report")
    st.write(
        "The answers that you added, with their evidence, the method and its error rates, and "
        "every decision you made. There is room for your own opinion and declaration."
    )
    material = get_workspace().material
    records = material.case.report.analyses
    current_records = [record for record in records if is_current(material, record)]
    current_exhibits = get_current_exhibits(material)
    _offer_downloads(is_empty=not (current_records or current_exhibits))
    left, right = st.columns(2)
    with left:
        _show_text_field("reference", "Case reference", widget=st.text_input)
    with right:
        _show_text_field("examiner", "Examiner", widget=st.text_input)
    _show_text_field(
        "question", "The question", placeholder="As it was put to you", height="content"
    )
    _offer_demo_question()
    _show_text_field(
        "notes", "Your notes", placeholder="Where the texts came from, and what bears on them"
    )
    st.subheader("Answers in the report")
    with st.container():
        if not records:
            st.info("None yet. Press “Add this answer to the report” on the page of a question.")
            st.page_link(
                get_page_path("home"), label="See what you can ask", icon=":material/help:"
            )
        previews = {
            record.id: _show_analysis(record, record in current_records, is_first=index == 0)
            for index, record in enumerate(records)
        }
    viewed_container = st.container()
    _show_exhibits(current_exhibits)
    # Rendered last, since a missing result is computed now, and a failure ends the page.
    analyses = []
    for record in current_records:
        with previews[record.id]:
            analyses.append(stored := compute_analysis(*decode_record(record)))
            record_viewing(material, stored)
            _preview_answers(
                stored.analysis.summarize_result(material, stored.parameters, stored.result)
            )
    with viewed_container:
        _show_viewed_answers(analyses)


def build_report_file(file_name: str) -> bytes:
    workspace = get_workspace()
    analyses = load_report_analyses(workspace.material, compute_analysis)
    history = workspace.viewed_answers
    return write_report(workspace.material, analyses, file_name, history, compute_analysis)


def _offer_downloads(is_empty: bool) -> None:
    reference = get_workspace().case.report.reference
    with st.container(horizontal=True):
        for suffix, (format_name, mime) in _FORMATS.items():
            file_name = build_file_name(f"authorship report {reference}", suffix)
            offer_download(
                f"Download as {format_name}",
                partial(build_report_file, file_name),
                file_name,
                mime,
                type="primary" if suffix == "docx" else "secondary",
                disabled=is_empty,
            )


def _show_text_field(name: str, label: str, **options: Any) -> None:
    """An input for the field `name` of the case's report details, or else of the case."""
    is_report_field = hasattr(get_workspace().case.report, name)

    def get_text(case: Case) -> str:
        return getattr(case.report if is_report_field else case, name)

    def set_text(case: Case, text: str) -> Case:
        changes: dict[str, Any] = {name: text}
        if is_report_field:
            changes = {"report": replace(case.report, **changes)}
        return replace(case, **changes)

    create_case_text_input(label, f"case_{name}", get_text, set_text, **options)


def _offer_demo_question() -> None:
    """A question typed before the first upload may be about the demo, so it is only offered."""
    workspace = get_workspace()
    with st.container(horizontal=True, vertical_alignment="center", key="demo_question"):
        if (question := workspace.choices.get(DEMO_QUESTION)) and not workspace.case.question:
            st.caption(f"While the demo was loaded, you typed: “{escape_markdown(question)}”")
            st.button(
                "Use this question", on_click=lambda: get_workspace().update(question=question)
            )


def _show_analysis(record: AnalysisRecord, is_up_to_date: bool, is_first: bool) -> Any:
    """Render one added analysis, and return the container for its answers."""
    material = get_workspace().material
    try:
        heading = _format_description(describe_record(material, record))
        analysis, parameters = decode_record(record)
        updated = None if is_up_to_date else analysis.create_record(material, parameters)
    except InputError as error:
        heading, updated = f"**An earlier answer** · {escape_markdown(str(error))}", None
    with st.container(border=True):
        _show_item_header(heading, record.id, is_first)
        if not is_up_to_date:
            st.warning(
                "Left out, with its exhibits: the texts, the settings or the software have "
                "changed since it was added."
            )
        if updated:
            _offer_record("Run again", replace(updated, id=record.id), ":material/refresh:")
        return st.container()


def _preview_answers(summaries: list[AnswerSummary]) -> None:
    lines = []
    for summary in summaries[:_MAX_PREVIEWED_ANSWERS]:
        subject = ""
        if len(summaries) > 1:
            subject = f"{escape_markdown(', '.join(summary.parameters.questions[0]))}: "
        notes = [*[summary.sentence] * (len(summaries) <= _MAX_PREVIEWED_SENTENCES)]
        details = "".join(
            f"  \n  :small[{escape_markdown(note)}]" for note in [*notes, *summary.warnings]
        )
        lines.append(f"- {subject}**{escape_markdown(summary.headline)}**{details}")
    st.markdown("\n".join(lines))
    if (omitted_count := len(summaries) - _MAX_PREVIEWED_ANSWERS) > 0:
        st.caption(f"And {omitted_count:,} more.")


def _show_viewed_answers(analyses: list[StoredAnalysis]) -> None:
    workspace = get_workspace()
    material = workspace.material
    answers = find_unreported_answers(material, analyses, workspace.viewed_answers)[::-1]
    if not answers:
        return
    st.subheader("Looked at, but not added")
    st.caption(
        f"The report lists {format_count(len(answers), 'answer')} under “What else was tried”. "
        "“Add” runs the question on the case as it is now."
    )
    added = {(record.id, record.fingerprint) for record in material.case.report.analyses}
    page = choose_page(len(answers), _VIEWED_PAGE_SIZE, "report_viewed_page")
    for index, answer in enumerate(answers[page]):
        with st.container(horizontal=True, vertical_alignment="center"):
            headline = f": **{escape_markdown(answer.headline)}**" * bool(answer.headline)
            st.markdown(_format_description(answer.description, headline), width="stretch")
            try:
                record = answer.analysis.create_record(material, answer.parameters)
            except InputError:
                continue
            if (record.id, record.fingerprint) not in added:
                _offer_record("Add", record, ":material/note_add:", index)


def _format_description(description: AnalysisDescription, suffix: str = "") -> str:
    question, subject, setup = map(escape_markdown, description)
    return f"**{question}** · {subject}{suffix}" + f"  \n:small[{setup}]" * bool(setup)


def _offer_record(label: str, record: AnalysisRecord, icon: str, index: int = 0) -> None:
    st.button(
        label,
        key=f"record_{label}_{index}_{record.id}",
        icon=icon,
        on_click=update_report,
        args=(lambda report: report.with_analysis(record),),
    )


def _show_exhibits(current_exhibits: list[Exhibit]) -> None:
    exhibits = get_workspace().case.report.exhibits
    st.subheader("Exhibits")
    with st.container():
        if not exhibits:
            st.caption("Press “Add to report” under any chart, table or concordance.")
        numbers = {exhibit.id: number for number, exhibit in enumerate(current_exhibits, 1)}
        for index, exhibit in enumerate(exhibits):
            with st.container(border=True):
                _show_exhibit(exhibit, numbers.get(exhibit.id), is_first=index == 0)


def _show_exhibit(exhibit: Exhibit, number: int | None, is_first: bool) -> None:
    exhibit_id, label = exhibit.id, f"Exhibit {number}" if number else "Left out"
    heading = f"**{label}** · {exhibit.kind}: {escape_markdown(exhibit.title)}"
    _show_item_header(heading, exhibit_id, is_first)
    if not number:
        st.warning(
            "The texts or settings have changed since this was added. Add it again from its page "
            "to bring it up to date; its caption is kept."
        )

    def get_caption(case: Case) -> str:
        return next((item.caption for item in case.report.exhibits if item.id == exhibit_id), "")

    def set_caption(case: Case, caption: str) -> Case:
        return replace(case, report=case.report.with_caption(exhibit_id, caption))

    key = f"caption_{exhibit_id}"
    create_case_text_input("Caption", key, get_caption, set_caption, widget=st.text_input)


def _show_item_header(heading: str, item_id: str, is_first: bool) -> None:
    """The heading of an analysis or an exhibit, with the buttons that move and remove it."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(heading, width="stretch")
        if not is_first:
            st.button(
                "Move up",
                key=f"move_up_{item_id}",
                icon=":material/arrow_upward:",
                type="tertiary",
                on_click=lambda: update_report(lambda report: report.with_item_moved_up(item_id)),
            )
        st.button(
            "Remove",
            key=f"remove_{item_id}",
            icon=":material/delete:",
            type="tertiary",
            on_click=lambda: update_report(lambda report: report.without_item(item_id)),
        )
