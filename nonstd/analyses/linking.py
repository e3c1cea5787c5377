"""Account linking as an analysis: which of the known authors are one person."""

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
from nonstd.formatting import format_list
lazy from nonstd.presentation import result_tables
lazy from nonstd.presentation.charts.discovery import plot_links
lazy from nonstd.presentation.report import provenance, unsupervised
lazy from nonstd.presentation.report.blocks import (
    Block,
    Figure,
    Heading,
    Paragraph,
    build_frame_table,
)
lazy from nonstd.presentation.report.summary import Finding, ReportSection
lazy from nonstd.tasks.linking.pipeline import explain_link, link_corpus, validate_split_half
lazy from nonstd.tasks.linking.results import LinkingResult

_QUESTION = "Which accounts are one person's?"
_SPLIT_HALF_LIMIT = (
    "Where few halves are linked again, a missing link says little. The trial cannot count false "
    "links, since nobody knows which of these accounts are different people's."
)


@dataclass(frozen=True)
class LinkingParameters:
    """Linking has no options: every known author is an account."""


class LinkingAnalysis(Analysis[LinkingParameters, "LinkingResult"]):
    name = "linking"
    progress_title = "Comparing the accounts"
    parameters_type = LinkingParameters

    @property
    def result_type(self) -> Any:
        return LinkingResult

    def select_inputs(self, material: Material, parameters: LinkingParameters) -> tuple[Any]:
        return (material.known,)

    def run(
        self, material: Material, parameters: LinkingParameters, model: Any = None
    ) -> LinkingResult:
        return link_corpus(material.known, material.case.settings)

    def describe(self, material: Material, parameters: LinkingParameters) -> AnalysisDescription:
        return AnalysisDescription(_QUESTION, "All accounts")

    def summarize_result(
        self, material: Material, parameters: LinkingParameters, result: LinkingResult
    ) -> list[AnswerSummary]:
        accounts = tuple(material.known.author_names)
        return [
            AnswerSummary(
                parameters, result.headline, result.sentence, result.warnings, candidates=accounts
            )
        ]

    def build_report_section(
        self,
        material: Material,
        analyses: Sequence[StoredAnalysis[LinkingParameters, LinkingResult]],
        runner: AnalysisRunner,
    ) -> ReportSection:
        trial = validate_split_half(subjects.sort_by_date(material.known), material.case.settings)
        return ReportSection(
            _QUESTION,
            [_build_finding(material, stored.result) for stored in analyses],
            ["A link names nobody, and accounts that are not linked may still be one person's."],
            [
                unsupervised.STYLE_MODEL_PARAGRAPH,
                Paragraph(
                    "Every pair of accounts is set against all the others, and again against the "
                    "accounts most like it, which share its platform. A pair is linked if it "
                    "stands out by more than different people did in trials, for a crowd of this "
                    "size."
                ),
            ],
            reliability=trial.sentence,
            validation=[
                Paragraph(trial.sentence),
                *[Paragraph(_SPLIT_HALF_LIMIT)] * bool(trial.tested_count),
            ],
            error_rates_name="links",
            citations=provenance.get_style_model_citations(),
            limits=[
                "Each account is taken to have one writer. One person's accounts on different "
                "platforms are seldom linked, and people with one job or subject can be.",
                unsupervised.POST_HOC_HABITS_LIMIT,
            ],
        )


LINKING = LinkingAnalysis()


def _build_finding(material: Material, result: LinkingResult) -> Finding:
    corpus, pairs = material.known, result_tables.build_account_pairs_table(result)
    blocks: list[Block] = [Paragraph(result.sentence)]
    if len(pairs):
        caption = f"The likeliest pairs. {result_tables.LINK_SCORE_EXPLANATION}"
        blocks.append(Figure(plot_links(result), caption))
    links = pairs[pairs["score"] > 0].head(unsupervised.MAX_EXPLANATIONS)
    for first, second, _, strength in links.itertuples(index=False):
        pair_index = result.get_pair_index(first, second)
        explanation = explain_link(corpus, result, pair_index, material.case.settings)
        blocks.append(Heading(f"{first} and {second}: a {strength} link"))
        blocks += unsupervised.build_explanation_blocks(material, explanation)
    for repost in result.reposts[: unsupervised.MAX_EXPLANATIONS]:
        copies = result_tables.build_copies_table(corpus, repost).head(3)
        blocks.append(build_frame_table(copies, repost.sentence))
    if result.too_short:
        accounts = format_list(result.too_short)
        blocks.append(Paragraph(f"Too little text of their own to compare: {accounts}."))
    matches = result.get_best_matches().drop(columns="linked").head(unsupervised.MAX_APPENDIX_ROWS)
    caption = "Each account's best match, likeliest first."
    return Finding(
        f"{len(corpus.author_names):,} accounts",
        result.headline,
        blocks,
        result.warnings,
        [build_frame_table(matches, caption)] if len(matches) else [],
        unsupervised.format_max_strength(pairs["strength"]),
    )
