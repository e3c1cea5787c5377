"""Attribution as an analysis: which candidate, if any, wrote each questioned text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from nonstd.analyses.base import (
    Analysis,
    AnalysisDescription,
    AnalysisRunner,
    AnswerSummary,
    Questions,
    StoredAnalysis,
    describe_questions,
    select_question_texts,
    select_questions,
)
from nonstd.case.material import Material
from nonstd.corpus.chunking import TEXT_SEPARATOR
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.formatting import format_count
from nonstd.models.registry import DEFAULT_METHOD, STYLE_METHODS, get_method
from nonstd.tasks.attribution.results import Examination, Outcome
lazy from nonstd.presentation.charts.attribution import plot_answer
lazy from nonstd.presentation.report import evidence, provenance, validation
lazy from nonstd.presentation.report.blocks import (
    Block,
    BulletList,
    Figure,
    Heading,
    Paragraph,
    make_bold,
)
lazy from nonstd.presentation.report.summary import Finding, ReportSection
lazy from nonstd.tasks.attribution.classifier import OpenSetClassifier
lazy from nonstd.tasks.attribution.pipeline import attribute_corpora, examine_corpora
lazy from nonstd.tasks.attribution.sentences import WEAK_EVIDENCE_THRESHOLD, format_frequency

_OUTCOME_CAVEATS = {
    Outcome.NAMED: "“Points to” does not mean that the person wrote the text. A stranger, who is "
    "not among the candidates, may write like them.",
    Outcome.NONE_OF_THESE: "“None of these” clears nobody. A person can write unlike their known "
    "texts.",
    Outcome.CANNOT_TELL: "“Cannot tell” neither favours nor rules out any candidate.",
    Outcome.TOO_LITTLE_TEXT: "“Too little text” says nothing about the writer.",
    Outcome.MORE_THAN_ONE_WRITER: "“More than one writer” means that the style changes within the "
    "text. Quoting, pasting or editing can do that too.",
}
_RANKING_CAVEAT = (
    "“Closest of these” names nobody. This method always picks a candidate, even when somebody "
    "else wrote the text."
)
_IMPOSTOR_RISK_CAVEAT = (
    "The risk of a stranger was measured in trials where half the texts were by strangers. It is "
    "not the chance in this case, which also depends on everything else that is known."
)
_DEFAULT_METHOD_STEPS = (
    (
        "Counting. ",
        "People differ in small habits that they seldom think about: spelling, abbreviations, "
        "punctuation, capitals, common words and the order that they come in. The software counts "
        "thousands of such features in a text, including non-standard words (Guo and Qi, 2016).",
    ),
    (
        "Comparing. ",
        "It learns from the known texts which features tell the candidates apart, and scores the "
        "questioned text against each. A style model, learned beforehand from thousands of writers "
        "who have nothing to do with the case, adds what is common and what is personal. All "
        "candidates start out equally likely, however many texts each has.",
    ),
    (
        "Deciding. ",
        "Somebody always comes closest, even when a stranger wrote the text. So a fixed rule "
        "weighs how far the first candidate is ahead, and how well the text fits them. It was set "
        "on mock cases in which half of the texts were by strangers, and names a candidate only "
        "where such a fit was seldom anybody else's. Otherwise it says that nobody fits, or that "
        "it cannot tell.",
    ),
    (
        "Checking. ",
        "It hides some of the known texts, learns from the rest, and counts how often it names the "
        "right writer. It also asks whether the text is a copy or of another kind, and whether a "
        "name, a signature or the subject matter decides it. If a check fails, nobody is named.",
    ),
)


@dataclass(frozen=True)
class AttributionParameters:
    questions: Questions
    method: str = DEFAULT_METHOD
    rival_id: str = ""  # the author whom the evidence compares with; by default the runner-up
    other_genre_ids: tuple[str, ...] = ()  # texts that the analyst declares to be of another genre
    # "evidence" adds the evidence to the answer, and "checks" also the account of every check,
    # which a report needs. The checks that can change the answer always run.
    detail: Literal["answer", "evidence", "checks"] = "checks"


class AttributionAnalysis(Analysis[AttributionParameters, list[Examination]]):
    name = "attribution"
    progress_title = "Scoring and checking"
    fit_title = "Learning the candidates' habits"
    parameters_type = AttributionParameters

    @property
    def result_type(self) -> Any:
        return list[Examination]

    def select_inputs(
        self, material: Material, parameters: AttributionParameters
    ) -> tuple[Any, ...]:
        return material.known, select_question_texts(material, parameters.questions)

    def get_fit_step(self, material: Material, parameters: AttributionParameters) -> partial[Any]:
        return partial(_fit_classifier, material.known, parameters.method, material.case.settings)

    def run(
        self, material: Material, parameters: AttributionParameters, model: Any = None
    ) -> list[Examination]:
        questions = select_questions(material, parameters.questions)
        classifier = model or self.get_fit_step(material, parameters)()
        rival = material.case.edits.get_author_name(parameters.rival_id) or None
        if parameters.detail == "checks":
            return examine_corpora(classifier, questions, parameters.other_genre_ids, rival)
        answers = attribute_corpora(classifier, questions, parameters.other_genre_ids)
        needs_evidence = parameters.detail == "evidence"
        return [
            Examination(
                TEXT_SEPARATOR.join(question.texts),
                text_ids,
                answer,
                classifier.explain(question.texts, rival)
                if needs_evidence and answer.candidates
                else None,
                checks=(),
                opinions=(),
            )
            for text_ids, question, answer in zip(
                parameters.questions, questions, answers, strict=True
            )
        ]

    def describe(
        self, material: Material, parameters: AttributionParameters
    ) -> AnalysisDescription:
        setup = get_method(parameters.method).title
        if parameters.other_genre_ids:
            setup += "; declared to be another kind of text"
        subject = describe_questions(material, parameters.questions)
        return AnalysisDescription("Who wrote it?", subject, setup)

    def summarize_result(
        self, material: Material, parameters: AttributionParameters, result: list[Examination]
    ) -> list[AnswerSummary]:
        candidates = tuple(material.known.author_names)
        return [
            AnswerSummary(
                replace(
                    parameters,
                    questions=(text_ids,),
                    other_genre_ids=tuple(
                        filter(text_ids.__contains__, parameters.other_genre_ids)
                    ),
                    detail="checks",
                ),
                examination.answer.headline,
                examination.answer.sentence,
                [check.warning for check in examination.checks if check.warning],
                examination.answer.author or "",
                candidates,
            )
            for text_ids, examination in zip(parameters.questions, result, strict=True)
        ]

    def build_report_section(
        self,
        material: Material,
        analyses: Sequence[StoredAnalysis[AttributionParameters, list[Examination]]],
        runner: AnalysisRunner,
    ) -> ReportSection:
        # A text that was added both alone and among all the others is reported once.
        examinations = list(
            {
                (examination.text_ids, examination.answer, _get_rival(examination)): examination
                for stored in analyses
                for examination in stored.result
            }.values()
        )
        answers = [examination.answer for examination in examinations]
        is_detailed = len(examinations) <= evidence.MAX_DETAILED_ANSWERS
        methods = list(dict.fromkeys(answer.method for answer in answers))
        outcomes = {answer.outcome for answer in answers if not answer.is_ranking_only}
        caveats = [text for outcome, text in _OUTCOME_CAVEATS.items() if outcome in outcomes]
        if any(answer.is_ranking_only for answer in answers):
            caveats.append(_RANKING_CAVEAT)
        if any(answer.author and answer.stranger_chance is not None for answer in answers):
            caveats.append(_IMPOSTOR_RISK_CAVEAT)
        has_several_texts = len({examination.text_ids for examination in examinations}) > 1
        return ReportSection(
            f"Which of the {len(material.known.author_names):,} candidates, if any, wrote "
            f"{'each questioned text' if has_several_texts else 'the questioned text'}?",
            [
                _build_finding(material, examination, is_detailed, len(methods) > 1)
                for examination in examinations
            ],
            caveats,
            [block for method in methods for block in _describe_method(method)],
            reliability=validation.format_reliability(examinations),
            validation=validation.build_validation_blocks(examinations, is_detailed),
            error_rates_name="attribution" if DEFAULT_METHOD in methods else "",
            citations=[citation for method in methods for citation in _get_citations(method)],
            limits=[
                "The known texts are taken to be by the authors named. Nothing here proves that.",
                "Only the candidates were compared. The writer may be someone else who writes like "
                "one of them.",
            ],
        )


ATTRIBUTION = AttributionAnalysis()


def _fit_classifier(known: Corpus, method: str, settings: Settings) -> OpenSetClassifier:
    return OpenSetClassifier(method, settings).fit(known)


def _get_rival(examination: Examination) -> str | None:
    return examination.evidence.runner_up if examination.evidence else None


def _build_finding(
    material: Material, examination: Examination, is_detailed: bool, names_method: bool
) -> Finding:
    answer, text_ids = examination.answer, examination.text_ids
    subject = validation.format_subject(text_ids)
    if names_method:
        subject += f" ({get_method(answer.method).title})"
    highlights = examination.evidence.shades if examination.evidence else ()
    warnings = validation.collect_warnings(examination.checks)
    blocks: list[Block] = [
        Paragraph(" ".join([answer.sentence, *answer.notes])),
        *validation.build_warning_paragraph(warnings),
    ]
    if answer.is_named and is_detailed:
        blocks.append(Figure(plot_answer(answer), f"The closest candidates for {subject}."))
    evidence_blocks, appendix = evidence.build_text_evidence(
        evidence.quote_texts(material, text_ids, highlights),
        examination.evidence,
        is_detailed,
        _describe_circumstances(examination),
    )
    blocks += evidence_blocks
    # With many answers page one prints only headlines, so these qualifications become warnings.
    if answer.author and answer.method != DEFAULT_METHOD:
        warnings.append("This method names a candidate even when a stranger wrote the text.")
    if not is_detailed:
        warnings += ["Read the answer with the note in its section."] * bool(answer.notes)
        appendix += validation.build_checks_table(examination.checks, f"The checks on {subject}.")
    if examination.opinions:
        predictions = [f"{item.title}: {item.sentence}" for item in examination.opinions]
        appendix += [
            Heading("Whom the weaker, published methods put first"),
            BulletList(predictions, is_small=True),
        ]
    strength = ""
    if answer.author and answer.stranger_chance is not None:
        strength = f"(risk of a stranger: about {format_frequency(answer.stranger_chance)})"
        warnings += ["This is weak evidence."] * (answer.stranger_chance > WEAK_EVIDENCE_THRESHOLD)
    return Finding(subject, answer.headline, blocks, warnings, appendix, strength)


def _describe_circumstances(examination: Examination) -> str:
    answer, text_count = examination.answer, len(examination.text_ids)
    sentences = [f"The text has {format_count(answer.words, 'word')}."]
    if text_count > 1:
        sentences = [
            f"These {text_count:,} texts, of {format_count(answer.words, 'word')} in all, were "
            "pooled: the examiner supposes that one person wrote them."
        ]
    if rival := _get_rival(examination):
        if rival != (runner_up := answer.candidates[1].author):
            sentences.append(f"The examiner chose {rival} as the rival; {runner_up} came second.")
        if not answer.author:
            sentences.append("Nobody is named, so what follows only describes the text.")
    return " ".join(sentences)


def _describe_method(name: str) -> list[Block]:
    method = get_method(name)
    if name != DEFAULT_METHOD:
        return [
            Paragraph([make_bold(f"{method.title}. "), method.description]),
            Paragraph(
                "The examiner chose this method in place of the default. It learns from the known "
                "texts alone, and puts the candidates in order. It cannot tell a stranger from a "
                "candidate, so it names whoever comes closest even when somebody else wrote the "
                "text. Only the validation on this case says how often it is right."
            ),
        ]
    introduction = (
        f"The answers come from the software's default method, {method.title}, in four steps. It "
        "builds on published work, but has not itself been peer reviewed. The same material "
        "always gives the same result."
    )
    steps = (Paragraph([make_bold(title), text]) for title, text in _DEFAULT_METHOD_STEPS)
    return [Paragraph(introduction), *steps]


def _get_citations(method: str) -> list[str]:
    if method == DEFAULT_METHOD:
        return [provenance.GUO_QI_CITATION, *provenance.get_style_model_citations()]
    if method == "delta":
        return [provenance.DELTA_CITATION]
    return [provenance.TOFIGHI_CITATION if method in STYLE_METHODS else provenance.GUO_QI_CITATION]
