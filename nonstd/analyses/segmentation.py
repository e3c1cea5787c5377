"""Segmentation as an analysis: where the writer of a history or a document changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from nonstd.analyses import subjects
from nonstd.analyses.base import (
    Analysis,
    AnalysisDescription,
    AnalysisRunner,
    AnswerSummary,
    StoredAnalysis,
)
from nonstd.case.material import Material
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
lazy from nonstd.presentation import result_tables
lazy from nonstd.presentation.charts.discovery import plot_segmentation
lazy from nonstd.presentation.report import provenance, unsupervised
lazy from nonstd.presentation.report.blocks import (
    Block,
    Figure,
    Heading,
    Paragraph,
    build_frame_table,
)
lazy from nonstd.presentation.report.summary import Finding, ReportSection
lazy from nonstd.tasks.attribution.pipeline import attribute_segments
lazy from nonstd.tasks.attribution.results import Answer
lazy from nonstd.tasks.segmentation import SegmentationResult, explain_change, segment

_QUESTION = "Where does the writer change?"


@dataclass(frozen=True)
class SegmentationParameters:
    subject: str
    # When each segment is attributed among the known authors.
    attribute_segments: Literal["never", "if_changed", "always"] = "never"


@dataclass(frozen=True)
class AttributedSegmentation:
    segmentation: SegmentationResult
    answers: tuple[Answer | None, ...]  # one for each segment, or empty if none was attributed

    @property
    def sentence(self) -> str:
        return self.segmentation.sentence


class SegmentationAnalysis(Analysis[SegmentationParameters, AttributedSegmentation]):
    name = "segmentation"
    progress_title = "Comparing with the known authors"
    fit_title = "Looking for changes"
    parameters_type = SegmentationParameters

    @property
    def result_type(self) -> Any:
        return AttributedSegmentation

    def select_inputs(
        self, material: Material, parameters: SegmentationParameters
    ) -> tuple[Any, ...]:
        known = None if parameters.attribute_segments == "never" else material.known
        return subjects.require_texts(material, parameters.subject), known

    def get_fit_step(self, material: Material, parameters: SegmentationParameters) -> partial[Any]:
        history = select_history(material, parameters.subject)
        return partial(_segment_history, history, material.case.settings)

    def run(
        self, material: Material, parameters: SegmentationParameters, model: Any = None
    ) -> AttributedSegmentation:
        segmentation = model or self.get_fit_step(material, parameters)()
        needs_answers = {
            "never": False,
            "if_changed": bool(segmentation.changes) and parameters.subject != subjects.ALL,
            "always": not segmentation.is_too_short,
        }[parameters.attribute_segments]
        if not needs_answers or len(material.known.author_names) < 2:
            return AttributedSegmentation(segmentation, ())
        history = select_history(material, parameters.subject)
        answers = attribute_segments(segmentation, history, material.known, material.case.settings)
        return AttributedSegmentation(segmentation, tuple(answers))

    def describe(
        self, material: Material, parameters: SegmentationParameters
    ) -> AnalysisDescription:
        subjects.require_texts(material, parameters.subject)
        title = subjects.get_subject_title(material, parameters.subject)
        return AnalysisDescription(_QUESTION, title)

    def summarize_result(
        self, material: Material, parameters: SegmentationParameters, result: AttributedSegmentation
    ) -> list[AnswerSummary]:
        return [
            AnswerSummary(
                replace(parameters, attribute_segments="if_changed"),
                result.segmentation.headline,
                result.sentence,
                result.segmentation.warnings,
            )
        ]

    def build_report_section(
        self,
        material: Material,
        analyses: Sequence[StoredAnalysis[SegmentationParameters, AttributedSegmentation]],
        runner: AnalysisRunner,
    ) -> ReportSection:
        return ReportSection(
            _QUESTION,
            [
                _build_finding(material, stored.parameters.subject, stored.result)
                for stored in analyses
            ],
            ["A change of style need not be a change of writer, and finding none clears nobody."],
            [
                unsupervised.STYLE_MODEL_PARAGRAPH,
                Paragraph(
                    "Stretches of every length are cut where their two sides differ most. A cut "
                    "counts if it beats what one writer's texts reached in trials, changes of "
                    "subject included. Dates only put messages in order, so a pause is no change."
                ),
            ],
            validation=[unsupervised.NO_VALIDATION_PARAGRAPH],
            error_rates_name="changes",
            citations=provenance.get_style_model_citations(),
            limits=[
                "A few messages or sentences by somebody else do not show.",
                unsupervised.POST_HOC_HABITS_LIMIT,
            ],
        )


SEGMENTATION = SegmentationAnalysis()


def select_history(material: Material, subject: str) -> Corpus:
    return subjects.sort_by_date(subjects.require_texts(material, subject))


def _segment_history(history: Corpus, settings: Settings) -> SegmentationResult:
    """A single text is segmented within itself, and several texts between one another."""
    return segment(history.texts[0] if len(history) == 1 else history.texts, settings=settings)


def _build_finding(material: Material, subject: str, result: AttributedSegmentation) -> Finding:
    title, history = (
        subjects.get_subject_title(material, subject),
        select_history(material, subject),
    )
    segmentation = result.segmentation
    blocks: list[Block] = [Paragraph(segmentation.sentence)]
    if not segmentation.is_too_short:
        chart = plot_segmentation(segmentation, result_tables.get_message_dates(history))
        blocks.append(Figure(chart, f"{title}: the writers, above the main variation in style."))
    if segmentation.changes or any(result.answers):
        table = result_tables.build_segments_table(history, segmentation, result.answers)
        table = table.head(unsupervised.MAX_APPENDIX_ROWS)
        blocks.append(build_frame_table(table, f"{title}: the stretches."))
    for index in range(min(len(segmentation.changes), unsupervised.MAX_EXPLANATIONS)):
        explanation = explain_change(history, segmentation, index, material.case.settings)
        blocks += [
            Heading(f"Change {index + 1}"),
            Paragraph(result_tables.describe_change_point(history, segmentation, index)),
            *unsupervised.build_explanation_blocks(material, explanation),
        ]
    strength = unsupervised.format_max_strength(change.strength for change in segmentation.changes)
    return Finding(title, segmentation.headline, blocks, segmentation.warnings, strength=strength)
