"""The Changes page: where the writer changes."""

from dataclasses import replace

import numpy as np
import streamlit as st

from nonstd.analyses import subjects
from nonstd.analyses.segmentation import SEGMENTATION, SegmentationParameters, select_history
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.presentation.charts.discovery import plot_segmentation
from nonstd.presentation.highlighting import build_evidence_legend, build_evidence_spans
from nonstd.presentation.result_tables import (
    build_segments_table,
    describe_change_point,
    describe_position,
    get_message_dates,
)
from nonstd.scoring.splits import MIN_SEGMENT_TEXTS
from nonstd.tasks.findings import FindingExplanation
from nonstd.tasks.segmentation import SegmentationResult, explain_change
from nonstd.ui.analysis import bind_exhibits, view_analysis
from nonstd.ui.discovery import components
from nonstd.ui.evidence import show_contrast
from nonstd.ui.outputs import show_chart, show_table
from nonstd.ui.passage import show_text
from nonstd.ui.runtime.sessions import get_workspace
from nonstd.ui.runtime.tasks import compute_cached
from nonstd.ui.widgets import create_persistent_widget, escape_markdown

_SUBJECT_KEY = "changes_subject"
_MIN_HISTORY_TEXTS = 2 * MIN_SEGMENT_TEXTS
_MIN_DOCUMENT_CHARACTERS, _MAX_LISTED_DOCUMENTS = 600, 200


def show_segmentation() -> None:
    subject, material = _choose_history(), get_workspace().material
    history, title = (
        select_history(material, subject),
        subjects.get_subject_title(material, subject),
    )
    result = view_analysis(SEGMENTATION, SegmentationParameters(subject)).segmentation
    parameters = SegmentationParameters(subject, "if_changed")
    with bind_exhibits(SEGMENTATION, parameters):
        components.show_answer(result, bool(result.changes))
        if result.is_too_short:
            return
        show_chart(plot_segmentation(result, get_message_dates(history)), f"{title}: the writers")
        if not result.changes:
            return
        segments_container = st.container()
        _show_change(history, result)
        # Rendered last, since attribution among many known texts is slow.
        with segments_container:
            answers = view_analysis(SEGMENTATION, parameters).answers
            table = build_segments_table(history, result, answers)
            show_table(table, "stretches", f"{title}: the stretches")
            for segment, answer in zip(result.segments, answers, strict=False):
                for note in answer.notes if answer and answer.author else ():
                    st.caption(escape_markdown(f"{segment.name}: {note}"))


def _choose_history() -> str:
    if not (options := _list_subjects()):
        components.stop_with_requirement(
            "This page needs one long text, or one account's messages. They need no author.",
            "changes",
        )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        subject = components.choose_subject("Look for a change in", _SUBJECT_KEY, options)
        components.offer_example("changes")
    with st.container():
        file_count = sum(option.startswith(subjects.FILE) for option in options)
        if subject == subjects.ALL:
            st.caption(
                "Every file's texts are merged into one history, by date where they have one."
            )
        elif file_count > 1 and subject.startswith(subjects.FILE):
            st.caption(f"Each file is its own history. Choose among the {file_count:,} above.")
    return subject


def _list_subjects() -> list[str]:
    """In order of relevance: unsigned messages, unsigned documents, then the known texts."""
    workspace = get_workspace()
    known, questioned = workspace.known, workspace.questioned
    histories = subjects.find_unsigned_histories(workspace.material)
    # One account's export may come in several files, which "All texts" merges by date.
    can_merge = len(histories) > 1 and len(questioned) >= _MIN_HISTORY_TEXTS
    options = [
        *(subject for subject, count in histories.items() if count >= _MIN_HISTORY_TEXTS),
        *_list_documents(questioned),
        *components.list_author_subjects(_MIN_HISTORY_TEXTS),
        *_list_documents(known),
        *[subjects.ALL] * (can_merge or len(known) >= _MIN_HISTORY_TEXTS),
    ]
    # Another page may have selected a text that is not among the longest.
    selected = workspace.choices.get(_SUBJECT_KEY)
    if (
        selected
        and selected not in (*options, subjects.UNSIGNED)
        and len(subjects.select_texts(workspace.material, selected))
    ):
        options.append(selected)
    return options


def _list_documents(corpus: Corpus) -> list[str]:
    lengths = corpus.to_frame()["text"].str.len().to_numpy()
    rows = np.argsort(-lengths, kind="stable")[:_MAX_LISTED_DOCUMENTS]
    return [
        subjects.TEXT + corpus.ids[row] for row in rows if lengths[row] >= _MIN_DOCUMENT_CHARACTERS
    ]


def _show_change(history: Corpus, result: SegmentationResult) -> None:
    st.header("Before and after", anchor=False)
    boundaries = result.boundaries
    selected = boundaries[0]
    if len(boundaries) > 1:
        selected = create_persistent_widget(
            st.selectbox,
            "The change at",
            key="changes_shown",
            default=selected,
            options=boundaries,
            format_func=lambda position: describe_position(history, result, position),
            width=340,
            is_view=True,
        )
    change_index = boundaries.index(selected)
    st.write(escape_markdown(describe_change_point(history, result, change_index)))
    explanation = compute_cached(
        "Counting habits",
        _explain_change,
        history,
        change_index,
        get_workspace().settings,
        dependencies={"result": result},
    )
    spans, offset = list(build_evidence_spans(explanation.evidence)), explanation.change_offset
    spans_before = [span for span in spans if span.end <= offset]
    spans_after = [
        replace(span, start=span.start - offset, end=span.end - offset)
        for span in spans
        if span.start >= offset
    ]
    left, right = st.columns(2)
    with left:
        st.markdown("**Just before**")
        show_text(explanation.text[:offset].rstrip(), spans_before, "changes_before")
    with right:
        st.markdown("**Just after**")
        legend = build_evidence_legend(explanation.evidence)
        show_text(explanation.text[offset:], spans_after, "changes_after", legend)
    show_contrast(explanation.habits)


def _explain_change(
    history: Corpus, change_index: int, settings: Settings, result: SegmentationResult
) -> FindingExplanation:
    return explain_change(history, result, change_index, settings)
