"""Verification as an analysis: a likelihood ratio for one suspect and each questioned text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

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
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.loading import read
from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.formatting import format_count, format_list, format_quotation
from nonstd.progress import track_progress
lazy from nonstd.presentation.charts.attribution import plot_tippett
lazy from nonstd.presentation.report import evidence, provenance
lazy from nonstd.presentation.report.blocks import Block, BulletList, Figure, Paragraph, make_bold
lazy from nonstd.presentation.report.summary import Finding, ReportSection
lazy from nonstd.presentation.report.validation import format_percent_range, format_subject
lazy from nonstd.tasks.verification.results import ReferenceValidation, VerificationResult
lazy from nonstd.tasks.verification.sentences import DESCRIPTION_ONLY
lazy from nonstd.tasks.verification.verifier import Verifier, fit_verifier, verify_suspect

type _Comparison = tuple[tuple[str, ...], VerificationResult]  # the texts' ids, and their result

_UNTESTED = "The method was not tested on this case's reference authors."
_METHOD_STEPS = (
    (
        "Comparing. ",
        "The software measures how alike the questioned text and the suspect's known texts are in "
        "spelling, punctuation, common words and other habits. What each habit counts for was "
        "learned beforehand from thousands of other writers.",
    ),
    (
        "Allowing for what is common. ",
        "A likeness means little if everybody writes that way. So both are also compared with a "
        "reference population: other people who write the same kind of text.",
    ),
    (
        "Weighing. ",
        "The result is a likelihood ratio: how many times as likely this much likeness is if the "
        "suspect wrote the text as if someone else from that population did. The words for its "
        "strength follow the ENFSI guideline (2015). The ratio is capped by the number of "
        "reference authors, and is withheld if the material does not suit the method.",
    ),
    (
        "Checking. ",
        "The reference authors take turns as suspect and as writer, so that the errors can be "
        "counted. Cllr (Brümmer and du Preez, 2006) sums them up. The method has not itself been "
        "peer reviewed.",
    ),
)


@dataclass(frozen=True)
class VerificationParameters:
    suspect_id: str
    questions: Questions
    include_known: bool = True  # whether the other known authors join the reference texts
    use_demo_reference: bool = False
    other_genre_ids: tuple[str, ...] = ()  # texts that the analyst declares to be of another genre


class VerificationAnalysis(Analysis[VerificationParameters, "list[VerificationResult]"]):
    name = "verification"
    progress_title = "Weighing the evidence"
    fit_title = "Reading the reference"
    parameters_type = VerificationParameters

    @property
    def result_type(self) -> Any:
        return list[VerificationResult]

    def select_inputs(
        self, material: Material, parameters: VerificationParameters
    ) -> tuple[Any, ...]:
        suspect = material.case.edits.get_author_name(parameters.suspect_id)
        if suspect not in material.known.author_names:
            raise InputError(
                f"There are no known texts by {format_quotation(suspect)}. Choose a loaded author."
            )
        questioned = select_question_texts(material, parameters.questions)
        return material.known, material.reference, questioned

    def get_fit_step(self, material: Material, parameters: VerificationParameters) -> partial[Any]:
        references = select_references(material, parameters.use_demo_reference)
        population = [material.known] * (parameters.include_known or not references) + references
        return partial(_fit_verifier, population, material.case.settings)

    def run(
        self, material: Material, parameters: VerificationParameters, model: Any = None
    ) -> list[VerificationResult]:
        questions = select_questions(material, parameters.questions)
        references = select_references(material, parameters.use_demo_reference)
        reference = Corpus.concatenate(*references) if references else None
        verifier = model or self.get_fit_step(material, parameters)()
        return [
            verify_suspect(
                material.known,
                material.case.edits.get_author_name(parameters.suspect_id),
                question,
                reference,
                settings=material.case.settings,
                other_genre=not set(question.ids).isdisjoint(parameters.other_genre_ids),
                include_known=parameters.include_known,
                verifier=verifier,
            )
            for question in track_progress(questions, self.progress_title, len(questions))
        ]

    def describe(
        self, material: Material, parameters: VerificationParameters
    ) -> AnalysisDescription:
        suspect = material.case.edits.get_author_name(parameters.suspect_id)
        population = describe_population(
            material, parameters.include_known, parameters.use_demo_reference
        )
        return AnalysisDescription(
            f"Was it {suspect}?",
            describe_questions(material, parameters.questions),
            f"Compared with {population}"
            + "; declared to be another kind of text" * bool(parameters.other_genre_ids),
        )

    def summarize_result(
        self,
        material: Material,
        parameters: VerificationParameters,
        result: list[VerificationResult],
    ) -> list[AnswerSummary]:
        return [
            AnswerSummary(
                replace(parameters, questions=(text_ids,)),
                verification.headline,
                verification.sentence,
                verification.notes,
                verification.suspect or "",
            )
            for text_ids, verification in zip(parameters.questions, result, strict=True)
        ]

    def build_report_section(
        self,
        material: Material,
        analyses: Sequence[StoredAnalysis[VerificationParameters, list[VerificationResult]]],
        runner: AnalysisRunner,
    ) -> ReportSection:
        entries = [
            (comparison, describe_population(material, p.include_known, p.use_demo_reference))
            for stored in analyses
            for p in [stored.parameters]
            for comparison in zip(p.questions, stored.result, strict=True)
        ]
        comparisons = [comparison for comparison, _ in entries]
        suspects = list(dict.fromkeys(result.suspect for _, result in comparisons))
        has_one_population = len({population for _, population in entries}) == 1
        is_detailed = len(comparisons) <= evidence.MAX_DETAILED_ANSWERS
        statements = [f"The reference population is {population}." for _, population in entries]
        return ReportSection(
            f"Was it {suspects[0] if len(suspects) == 1 else 'this person'}?",
            [
                _build_finding(
                    material, *comparison, is_detailed, "" if has_one_population else statement
                )
                for comparison, statement in zip(comparisons, statements, strict=True)
            ],
            [
                "A likelihood ratio is not the chance that the suspect wrote the text, which "
                "depends on the rest of the case. A ratio under 1, or none, clears nobody."
            ],
            [Paragraph([make_bold(title), text]) for title, text in _METHOD_STEPS],
            reliability=_format_reliability(comparisons),
            introduction=[Paragraph(statements[0])] * has_one_population,
            validation=_build_validation_blocks(comparisons),
            error_rates_name="verification",
            citations=[
                provenance.ENFSI_CITATION,
                provenance.CLLR_CITATION,
                *provenance.get_style_model_citations(),
            ],
            limits=[
                "The known texts are taken to be by the authors named. Nothing here proves that.",
                "A likelihood ratio holds only if the reference authors stand for the other people "
                "who might have written the text, and wrote the same kind of text.",
            ],
        )


VERIFICATION = VerificationAnalysis()


def select_references(material: Material, use_demo_reference: bool) -> list[Corpus]:
    """The reference corpora other than the known texts: the demo's, and the case's own."""
    demo = [read("demo-reference")] if use_demo_reference else []
    return demo + [material.reference] * bool(len(material.reference))


def describe_population(material: Material, include_known: bool, use_demo_reference: bool) -> str:
    """The people whom the suspect is compared with, as a noun phrase."""
    references = select_references(material, use_demo_reference)
    known_count = len(material.known.author_names) - 1 if include_known or not references else 0
    added_count = len(material.reference.author_names)
    demo_count = len(references[0].author_names) if use_demo_reference else 0
    parts = [
        (known_count, f"the {format_count(known_count, 'other known author')}"),
        (added_count, f"the {format_count(added_count, 'author')} of the reference texts"),
        (demo_count, f"{format_count(demo_count, 'model-written author')} who come with the demo"),
    ]
    return format_list(description for count, description in parts if count > 0) or "nobody else"


def _fit_verifier(population: list[Corpus], settings: Settings) -> Verifier:
    return fit_verifier(Corpus.concatenate(*population), settings)


def _build_finding(
    material: Material,
    text_ids: Sequence[str],
    result: VerificationResult,
    is_detailed: bool,
    population_statement: str,
) -> Finding:
    evidence_blocks, appendix = evidence.build_text_evidence(
        evidence.quote_texts(material, text_ids, result.evidence.shades if result.evidence else ()),
        result.evidence,
        is_detailed,
        f"{result.questioned_words:,} questioned words were set beside {result.known_words:,} "
        f"known words by {result.suspect}. {population_statement}".rstrip(),
    )
    if result.variants:
        (evidence_blocks if is_detailed else appendix).extend(
            [
                Paragraph(DESCRIPTION_ONLY, keep_with_next=True),
                *evidence.build_variants_table(result.variants),
            ]
        )
    propositions = [
        [make_bold("First proposition: "), f"{result.same_proposition}."],
        [make_bold("Second proposition: "), f"{result.different_proposition}."],
    ]
    blocks: list[Block] = [
        Paragraph(" ".join([result.sentence, *result.notes])),
        BulletList(propositions),
        *evidence_blocks,
    ]
    return Finding(format_subject(text_ids), result.headline, blocks, (), appendix)


def _group_by_validation(
    comparisons: Sequence[_Comparison],
) -> dict[ReferenceValidation, list[_Comparison]]:
    """Comparisons with similar amounts of text share their validation trials."""
    groups = defaultdict(list)
    for text_ids, result in comparisons:
        if result.validation:
            groups[result.validation].append((text_ids, result))
    return groups


def _format_reliability(comparisons: Sequence[_Comparison]) -> str:
    if not (validations := _group_by_validation(comparisons)):
        return _UNTESTED * any(result.log10_lr is not None for _, result in comparisons)
    return (
        "Tried on this case's reference authors, the ratio pointed the wrong way in "
        f"{format_percent_range(item.same_misled for item in validations)} of trials with one "
        f"writer and {format_percent_range(item.different_misled for item in validations)} of "
        "those with two."
    )


def _build_validation_blocks(comparisons: Sequence[_Comparison]) -> list[Block]:
    blocks: list[Block] = []
    for index, (validation, group) in enumerate(_group_by_validation(comparisons).items()):
        subjects = format_list(
            (f"{format_subject(text_ids)} ({result.suspect})" for text_ids, result in group),
            max_items=4,
        )
        blocks.append(Paragraph([make_bold(f"For {subjects}. "), validation.sentence]))
        if index < evidence.MAX_DETAILED_ANSWERS:
            log10_lr = group[0][1].log10_lr if len(group) == 1 else None
            caption = (
                f"Tippett plot for {subjects}: the share of trials that reached each ratio. The "
                "further apart the curves, the better."
            )
            blocks.append(Figure(plot_tippett(validation, log10_lr), caption))
    return blocks or [Paragraph(_UNTESTED)]
