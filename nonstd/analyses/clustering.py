"""Clustering as an analysis: which of a subject's texts have one author."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nonstd.analyses import subjects
from nonstd.analyses.base import (
    Analysis,
    AnalysisDescription,
    AnalysisRunner,
    AnswerSummary,
    StoredAnalysis,
)
from nonstd.case.material import Material
lazy from nonstd.presentation import result_tables
lazy from nonstd.presentation.charts.discovery import plot_clusters
lazy from nonstd.presentation.report import provenance, unsupervised
lazy from nonstd.presentation.report.blocks import (
    Block,
    Figure,
    Heading,
    Paragraph,
    build_frame_table,
)
lazy from nonstd.presentation.report.summary import Finding, ReportSection
lazy from nonstd.tasks.clustering.pipeline import cluster, explain_group
lazy from nonstd.tasks.clustering.results import ClusteringResult

_QUESTION = "Which texts are one person's?"
_MAX_GROUP_ROWS = 20


@dataclass(frozen=True)
class ClusteringParameters:
    subject: str
    writer_count: int | None = None  # None to estimate it


class ClusteringAnalysis(Analysis[ClusteringParameters, "ClusteringResult"]):
    name = "clustering"
    progress_title = "Grouping the texts"
    parameters_type = ClusteringParameters

    @property
    def result_type(self) -> Any:
        return ClusteringResult

    def select_inputs(self, material: Material, parameters: ClusteringParameters) -> tuple[Any]:
        return (subjects.require_texts(material, parameters.subject),)

    def run(
        self, material: Material, parameters: ClusteringParameters, model: Any = None
    ) -> ClusteringResult:
        texts = subjects.require_texts(material, parameters.subject).texts
        return cluster(texts, parameters.writer_count, settings=material.case.settings)

    def describe(self, material: Material, parameters: ClusteringParameters) -> AnalysisDescription:
        subjects.require_texts(material, parameters.subject)
        count = f"set to {parameters.writer_count:,}" if parameters.writer_count else "estimated"
        title = subjects.get_subject_title(material, parameters.subject)
        return AnalysisDescription(_QUESTION, title, f"Number of writers {count}")

    def summarize_result(
        self, material: Material, parameters: ClusteringParameters, result: ClusteringResult
    ) -> list[AnswerSummary]:
        return [AnswerSummary(parameters, result.headline, result.sentence, result.warnings)]

    def build_report_section(
        self,
        material: Material,
        analyses: Sequence[StoredAnalysis[ClusteringParameters, ClusteringResult]],
        runner: AnalysisRunner,
    ) -> ReportSection:
        return ReportSection(
            _QUESTION,
            [_build_finding(material, stored.parameters, stored.result) for stored in analyses],
            [
                "A group names nobody. Texts in different groups, or alone, may still be one "
                "person's."
            ],
            [
                unsupervised.STYLE_MODEL_PARAGRAPH,
                Paragraph(
                    "What all the texts share is set aside, and the most alike are joined step by "
                    "step. Each step is kept or undone by what like steps proved to be in trials "
                    "with known writers. A text that fits no group is left alone."
                ),
            ],
            validation=[unsupervised.NO_VALIDATION_PARAGRAPH],
            error_rates_name="groups",
            citations=provenance.get_style_model_citations(),
            limits=[
                "Texts on one subject, or of one kind among others, can form a group.",
                unsupervised.POST_HOC_HABITS_LIMIT,
            ],
        )


CLUSTERING = ClusteringAnalysis()


def _build_finding(
    material: Material, parameters: ClusteringParameters, result: ClusteringResult
) -> Finding:
    corpus = subjects.select_texts(material, parameters.subject)
    blocks: list[Block] = [Paragraph(result.sentence)]
    if result.groups:
        blocks += [
            build_frame_table(
                result_tables.build_clusters_table(corpus, result).head(_MAX_GROUP_ROWS),
                f"The groups, largest first. {result_tables.FIRMNESS_EXPLANATION}",
            ),
            Figure(
                plot_clusters(result, corpus.ids.tolist()),
                "The texts, closer where they are more alike. A flat map is only approximate.",
            ),
        ]
    for index in range(min(len(result.groups), unsupervised.MAX_EXPLANATIONS)):
        if explanation := explain_group(corpus, result, index, settings=material.case.settings):
            blocks.append(Heading(f"What holds group {index + 1} together"))
            blocks += unsupervised.build_explanation_blocks(material, explanation)
    members = result_tables.build_cluster_members_table(corpus, result)
    members = members.drop(columns="opening").head(unsupervised.MAX_APPENDIX_ROWS)
    caption = f"The group of each of the first {len(members):,} texts."
    warnings: list[str] = [*result.warnings]
    if parameters.writer_count:
        warnings.append("The number of writers was given by the examiner, and not tested.")
    title = subjects.get_subject_title(material, parameters.subject)
    return Finding(title, result.headline, blocks, warnings, [build_frame_table(members, caption)])
