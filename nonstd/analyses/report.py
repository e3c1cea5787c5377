"""The report of a case: its added analyses, their exhibits, and the answers that were only viewed.

Everything here is derived from the case and its history, and nothing from the state of a page.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

from nonstd.analyses.base import (
    Analysis,
    AnalysisDescription,
    AnalysisRunner,
    StoredAnalysis,
    encode_parameters,
)
from nonstd.analyses.registry import get_analysis, run_analysis
from nonstd.case.case import ROLES
from nonstd.case.material import Material
from nonstd.case.report import AnalysisRecord, CaseFingerprint, Exhibit, ViewedAnswer
from nonstd.errors import InputError
from nonstd.formatting import format_count, format_list
lazy from nonstd.presentation.report.blocks import (
    Block,
    Paragraph,
    ReportDocument,
    Table,
    TableColumn,
)
lazy from nonstd.presentation.report.document import build_document, build_exhibit_blocks
lazy from nonstd.presentation.report.html_writer import render_html
lazy from nonstd.presentation.report.word_writer import render_word

_MAX_LISTED_CANDIDATES = 10


@dataclass(frozen=True)
class UnreportedAnswer:
    """A viewed answer that the report does not rest on, with the authors' present names."""

    analysis: Analysis
    parameters: Any
    description: AnalysisDescription
    headline: str
    candidates: frozenset[str]


def write_report(
    material: Material,
    analyses: Sequence[StoredAnalysis],
    file_name: str,
    history: Sequence[ViewedAnswer] | None = None,
    runner: AnalysisRunner | None = None,
) -> bytes:
    """The report as a Word file if `file_name` ends in ".docx", and otherwise as HTML.

    The other parameters are those of `build_report`. Nothing is written to disk.
    """
    document = build_report(material, analyses, history, runner)
    return render_word(document) if file_name.lower().endswith(".docx") else render_html(document)


def build_report(
    material: Material,
    analyses: Sequence[StoredAnalysis],
    history: Sequence[ViewedAnswer] | None = None,
    runner: AnalysisRunner | None = None,
) -> ReportDocument:
    """Assemble the report.

    Parameters
    ----------
    material
        The case. Its reference, examiner, question, notes and current exhibits are printed.
    analyses
        The analyses of that same material to report, in order.
    history
        Every answer that the analyst was shown, or None if no such record was kept.
    runner
        Gives a further analysis that a section needs. By default it is computed.
    """
    runner = runner or (lambda analysis, values: run_analysis(analysis.name, material, values))
    sections = [
        analysis.build_report_section(material, list(group), runner)
        for analysis, group in groupby(analyses, key=attrgetter("analysis"))
    ]
    records = {record.id: record for record in material.case.report.analyses}
    exhibits = []
    for number, exhibit in enumerate(get_current_exhibits(material), 1):
        exhibits += build_exhibit_blocks(exhibit, number)
        if record := records.get(exhibit.analysis_id):
            question, subject, setup = describe_record(material, record)
            origin = "; ".join(filter(None, [subject, setup]))
            text = f"Exhibit {number} belongs to the question “{question}” ({origin})."
            exhibits.append(Paragraph(text, is_small=True))
    alternatives = _build_history_blocks(material, analyses, history)
    return build_document(material, sections, exhibits, alternatives)


def decode_record(record: AnalysisRecord | ViewedAnswer) -> tuple[Analysis, Any]:
    analysis = get_analysis(record.name)
    return analysis, analysis.decode_parameters(record.parameters)


def describe_record(material: Material, record: AnalysisRecord) -> AnalysisDescription:
    analysis, parameters = decode_record(record)
    return analysis.describe(material, parameters)


def is_current(material: Material, record: AnalysisRecord) -> bool:
    """Whether the analysis's inputs are as they were when it was added to the report."""
    try:
        analysis, parameters = decode_record(record)
        return analysis.compute_fingerprint(material, parameters) == record.fingerprint
    except InputError:
        return False


def load_report_analyses(material: Material, runner: AnalysisRunner) -> list[StoredAnalysis]:
    """The added analyses that are not outdated, in the analyst's order."""
    return [
        runner(*decode_record(record))
        for record in material.case.report.analyses
        if is_current(material, record)
    ]


def get_current_exhibits(material: Material) -> list[Exhibit]:
    """The exhibits that are not outdated. An exhibit's number is its position here, from 1."""
    report = material.case.report
    if not report.exhibits:
        return []
    analysis_ids = {exhibit.analysis_id for exhibit in report.exhibits}
    current_analyses = {
        (record.id, record.fingerprint)
        for record in report.analyses
        if record.id in analysis_ids and is_current(material, record)
    }
    case_fingerprint = CaseFingerprint.from_case(material.case)
    return [
        exhibit
        for exhibit in report.exhibits
        if exhibit.content
        and (
            (exhibit.analysis_id, exhibit.analysis_fingerprint) in current_analyses
            if exhibit.analysis_id
            else exhibit.basis.is_valid_in(case_fingerprint)
        )
    ]


def record_answers(material: Material, stored: StoredAnalysis) -> list[ViewedAnswer]:
    """The history entries for an analysis that a page displays."""
    edits, digests = material.case.edits, tuple(sorted(_get_file_digests(material)))
    summaries = stored.analysis.summarize_result(material, stored.parameters, stored.result)
    candidate_ids = {
        candidates: tuple(sorted(map(edits.get_author_id, candidates)))
        for candidates in {summary.candidates for summary in summaries}
    }
    return [
        ViewedAnswer(
            stored.analysis.name,
            encode_parameters(summary.parameters),
            summary.headline,
            summary.author and edits.get_author_id(summary.author),
            summary.author,
            candidate_ids[summary.candidates],
            digests,
        )
        for summary in summaries
    ]


def find_unreported_answers(
    material: Material, analyses: Iterable[StoredAnalysis], history: Iterable[ViewedAnswer]
) -> list[UnreportedAnswer]:
    """The distinct answers in `history` that concern the case's texts and are not in `analyses`."""
    reported_history = (entry for stored in analyses for entry in record_answers(material, stored))
    reported = list(_resolve_history(material, reported_history))
    reported_keys = set(map(_get_answer_key, reported))
    reported_descriptions = {answer.description for answer in reported}
    unreported = {
        key: answer
        for answer in _resolve_history(material, history)
        if (key := _get_answer_key(answer)) not in reported_keys
        and (answer.headline or answer.description not in reported_descriptions)
    }
    return list(unreported.values())


def _get_answer_key(answer: UnreportedAnswer) -> tuple[Any, ...]:
    return answer.description, answer.headline, answer.candidates


def _get_file_digests(material: Material) -> set[str]:
    return {source.sha256 for role in ROLES for source in material.case.get_sources(role)}


def _resolve_history(
    material: Material, history: Iterable[ViewedAnswer]
) -> Iterator[UnreportedAnswer]:
    """Skip the entries whose texts, or all of whose files, have left the case."""
    get_name, digests = material.case.edits.get_author_name, _get_file_digests(material)
    candidate_names: dict[tuple[str, ...], frozenset[str]] = {}
    for entry in history:
        if entry.file_digests and digests.isdisjoint(entry.file_digests):
            continue
        try:
            analysis, parameters = decode_record(entry)
            description = analysis.describe(material, parameters)
        except InputError:
            continue
        headline = entry.headline
        if entry.author_name:
            headline = get_name(entry.author_id).join(headline.rsplit(entry.author_name, 1))
        if entry.candidate_ids not in candidate_names:
            candidate_names[entry.candidate_ids] = frozenset(map(get_name, entry.candidate_ids))
        candidates = candidate_names[entry.candidate_ids]
        yield UnreportedAnswer(analysis, parameters, description, headline, candidates)


def _build_history_blocks(
    material: Material, analyses: Sequence[StoredAnalysis], history: Sequence[ViewedAnswer] | None
) -> list[Block]:
    if history is None:
        return [Paragraph("This report is of a single run. It has no record of any other.")]
    if not (answers := find_unreported_answers(material, analyses, history)):
        return [Paragraph("The case records no other answer about these texts.")]
    authors = frozenset(material.known.author_names)
    rows = [
        [
            answer.description.question,
            answer.description.subject,
            _describe_setup(answer, authors),
            answer.headline or "Not recorded",
        ]
        for answer in answers
    ]
    columns = [
        TableColumn("Question", 2),
        TableColumn("About", 2),
        TableColumn("Choices", 3),
        TableColumn("Answer", 2),
    ]
    return [
        Paragraph(
            f"The examiner saw {format_count(len(answers), 'other answer')}, which this report "
            "does not rest on. The texts or settings may have been different at the time. An "
            "answer that was picked from several tries means less than the first.",
            keep_with_next=True,
        ),
        Table(columns, rows, "Answers that were seen and are not reported."),
    ]


def _describe_setup(answer: UnreportedAnswer, authors: frozenset[str]) -> str:
    """The answer's choices, and how its candidates differed from the present known `authors`."""
    parts = [answer.description.setup]
    if answer.candidates and answer.candidates != authors:
        differences = {"with": answer.candidates - authors, "without": authors - answer.candidates}
        parts += [
            format_count(len(answer.candidates), "author"),
            *(
                f"{preposition} {format_list(sorted(names), max_items=_MAX_LISTED_CANDIDATES)}"
                for preposition, names in differences.items()
                if names
            ),
        ]
    return "; ".join(filter(None, parts))
