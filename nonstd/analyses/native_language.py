"""Native-language identification as an analysis: the known first languages, ranked for a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from nonstd.analyses.base import (
    Analysis,
    AnalysisDescription,
    AnalysisRunner,
    AnswerSummary,
    StoredAnalysis,
    describe_questions,
    select_question_texts,
)
from nonstd.analyses.evaluation import (
    EVALUATION,
    DatasetParameters,
    EvaluationParameters,
    LanguageSelection,
    build_accuracy_blocks,
    select_labelled_texts,
    select_source_corpus,
)
from nonstd.case.material import Material
from nonstd.corpus.corpus import LANGUAGE_COLUMN, Corpus
from nonstd.detection.settings import Settings
from nonstd.formatting import format_list
from nonstd.models.registry import get_method
lazy from nonstd.evidence.ranking import CandidateRanker
lazy from nonstd.presentation.charts.attribution import plot_candidates
lazy from nonstd.presentation.report import evidence, provenance
lazy from nonstd.presentation.report.blocks import Block, Figure, Paragraph
lazy from nonstd.presentation.report.summary import Finding, ReportSection
lazy from nonstd.presentation.report.validation import build_warning_paragraph
lazy from nonstd.tasks.native_language import LanguageAnswer, exclude_own_author, rank_languages

_QUESTION = "What is the writer's first language?"


@dataclass(frozen=True)
class NativeLanguageParameters:
    text_id: str
    method: str
    dataset: DatasetParameters  # the training texts, and the folds of the report's validation
    is_training_text: bool = False  # whether `text_id` is among those, and not a questioned text


class NativeLanguageAnalysis(Analysis[NativeLanguageParameters, "LanguageAnswer"]):
    name = "native_language"
    progress_title = "Weighing the text"
    fit_title = "Learning the languages"
    parameters_type = NativeLanguageParameters

    @property
    def result_type(self) -> Any:
        return LanguageAnswer

    def select_inputs(
        self, material: Material, parameters: NativeLanguageParameters
    ) -> tuple[Any, ...]:
        source = select_source_corpus(material, parameters.dataset.language_selection)
        if parameters.is_training_text:
            return source, None
        return source, select_question_texts(material, ((parameters.text_id,),))

    def get_fit_step(
        self, material: Material, parameters: NativeLanguageParameters
    ) -> partial[Any] | None:
        if parameters.is_training_text:
            return None
        selection = parameters.dataset.language_selection
        source = select_source_corpus(material, selection)
        return partial(_fit_ranker, source, selection, parameters.method, material.case.settings)

    def run(
        self, material: Material, parameters: NativeLanguageParameters, model: Any = None
    ) -> LanguageAnswer:
        source, question = self.select_inputs(material, parameters)
        corpus = select_labelled_texts(source, parameters.dataset.language_selection)
        [text] = (question or corpus.take(corpus.ids == parameters.text_id)).texts
        training_texts, note = exclude_own_author(corpus, text)
        if model is None or training_texts is not corpus:
            model = _fit_ranker(training_texts, None, parameters.method, material.case.settings)
        return rank_languages(model, text, note)

    def describe(
        self, material: Material, parameters: NativeLanguageParameters
    ) -> AnalysisDescription:
        setup = get_method(parameters.method).title
        if (selection := parameters.dataset.language_selection) and selection.languages:
            setup += f"; among {format_list(selection.languages)}"
        subject = describe_questions(material, ((parameters.text_id,),))
        return AnalysisDescription(_QUESTION, subject, setup)

    def summarize_result(
        self, material: Material, parameters: NativeLanguageParameters, result: LanguageAnswer
    ) -> list[AnswerSummary]:
        return [AnswerSummary(parameters, result.headline, result.sentence, result.warnings)]

    def build_report_section(
        self,
        material: Material,
        analyses: Sequence[StoredAnalysis[NativeLanguageParameters, LanguageAnswer]],
        runner: AnalysisRunner,
    ) -> ReportSection:
        setups = dict.fromkeys(
            EvaluationParameters(stored.parameters.method, stored.parameters.dataset)
            for stored in analyses
        )
        evaluations = [runner(EVALUATION, setup).result for setup in setups]
        language_lists = [sorted(map(str, set(result.labels))) for result in evaluations]
        methods = dict.fromkeys(get_method(setup.method) for setup in setups)
        is_detailed = len(analyses) <= evidence.MAX_DETAILED_ANSWERS
        findings = []
        for stored in analyses:
            _, subject, setup = self.describe(material, stored.parameters)
            subject += f" ({setup})" * (len(setups) > 1)
            findings.append(_build_finding(material, subject, stored, is_detailed))
        accuracies = format_list(f"{result.accuracy:.0%}" for result in evaluations)
        return ReportSection(
            _QUESTION,
            findings,
            [
                f"The method chooses only among {format_list(languages, max_items=len(languages))}"
                ", even when the writer's first language is none of them. A first language is not "
                "a nationality."
                for languages in language_lists
            ],
            [
                Paragraph(
                    "The software learns how the known texts' English differs from one first "
                    "language to the next, and ranks the languages by how well each fits the "
                    "questioned text. Every language starts out equally likely, however many texts "
                    f"it has. The method is {method.title}: {method.description}"
                )
                for method in methods
            ],
            reliability=f"Tried on this case's own known texts, the method was right on "
            f"{accuracies}.",
            validation=[
                block
                for result in evaluations
                for block in build_accuracy_blocks(result, LANGUAGE_COLUMN)
            ],
            citations=[provenance.TOFIGHI_CITATION],
            limits=[
                "Writers with one first language may also share a topic, a school or a level of "
                "English, and the method cannot tell those from the language."
            ],
        )


NATIVE_LANGUAGE = NativeLanguageAnalysis()


def _fit_ranker(
    source: Corpus | None, selection: LanguageSelection | None, method: str, settings: Settings
) -> CandidateRanker:
    corpus = select_labelled_texts(source, selection)
    return CandidateRanker(method, settings).fit(corpus, LANGUAGE_COLUMN)


def _build_finding(
    material: Material,
    subject: str,
    stored: StoredAnalysis[NativeLanguageParameters, LanguageAnswer],
    is_detailed: bool,
) -> Finding:
    answer = stored.result
    highlights = answer.evidence.shades if answer.evidence else ()
    texts = evidence.quote_texts(material, [stored.parameters.text_id], highlights)
    evidence_blocks, appendix = evidence.build_text_evidence(texts, answer.evidence, is_detailed)
    blocks: list[Block] = [
        Paragraph(answer.sentence),
        *build_warning_paragraph(answer.warnings),
        *evidence_blocks,
    ]
    if answer.ranking:
        chart = plot_candidates(answer.ranking, answer.language is not None)
        (blocks if is_detailed else appendix).append(Figure(chart, f"The languages for {subject}."))
    return Finding(subject, answer.headline, blocks, answer.warnings, appendix)
