"""What an analysis contributes to the report, and page one, which summarizes all of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from string import ascii_lowercase

from nonstd.case.case import Case
from nonstd.formatting import format_list
from nonstd.presentation.report.blocks import (
    Block,
    BulletList,
    Heading,
    Paragraph,
    RichText,
    Table,
    TableColumn,
    TextRun,
    extract_text,
    make_bold,
    make_muted,
)
from nonstd.reading.file_discovery import BUILT_IN_CORPORA

# More answers would overflow page one, so they are tallied there instead.
_MAX_LISTED_ANSWERS = 15
_MAX_ANSWERS_WITH_SENTENCE = 3
_MAX_ANSWERS_WITH_INLINE_WARNINGS = 5
_MAX_TALLY_ROWS = 9
_GENERAL_CAVEAT = (
    "No answer is proof. Style can be shared, imitated or disguised, and should not be the only "
    "ground for an accusation."
)


@dataclass(frozen=True)
class Finding:
    """One answer: a row on page one, and a numbered section of the evidence."""

    subject: str  # such as a text's id
    headline: str  # such as "Points to Ron"
    evidence: Sequence[Block]  # starts with a paragraph that gives the answer in full
    warnings: Sequence[str] = ()  # short sentences that must stand beside the answer
    appendix: Sequence[Block] = ()  # whole texts and long tables
    strength: str = ""  # follows the headline where page one omits the sentence

    @property
    def sentence(self) -> str:
        return "".join(map(extract_text, self.evidence[:1]))


@dataclass(frozen=True)
class ReportSection:
    """One question with its answers. The document distributes the fields over its chapters."""

    question: str
    findings: Sequence[Finding]
    caveats: Sequence[str]  # for page one: what the answers do not mean
    method: Sequence[Block]  # a few paragraphs for a reader outside the field
    reliability: str = ""  # for page one: the validation in one sentence
    introduction: Sequence[Block] = ()  # precedes the evidence
    validation: Sequence[Block] = ()  # the method's performance on this case's own texts
    error_rates_name: str = ""  # of a table in nonstd/data/measured
    citations: Sequence[str] = ()
    limits: Sequence[str] = ()  # in addition to those of every report


NumberedFindings = Sequence[tuple[str, Finding]]  # with each one's section number


def build_title_blocks(case: Case, created: datetime) -> list[Block]:
    rows: list[list[RichText]] = [
        [make_bold("Case reference"), case.report.reference],
        [make_bold("Examiner"), case.report.examiner],
        [make_bold("Date"), f"{created.day} {created:%B %Y}"],
    ]
    notice = Paragraph(make_bold("This is the demo: a fictional case with model-written texts."))
    return [Table([TableColumn("", 1), TableColumn("", 4.5)], rows), *[notice] * _is_fiction(case)]


def build_summary(
    case: Case, sections: Sequence[ReportSection], numbered: Sequence[NumberedFindings]
) -> list[Block]:
    blocks: list[Block] = []
    if case.question.strip():
        blocks.append(Paragraph([make_bold("The question put. "), case.question.strip()]))
    if not sections:
        return [*blocks, Paragraph("No answer was worked out. This report holds only exhibits.")]
    has_few_answers = sum(map(len, numbered)) <= _MAX_ANSWERS_WITH_SENTENCE
    for section, findings in zip(sections, numbered, strict=True):
        blocks.append(Heading(section.question))
        if is_tallied(findings, numbered):
            blocks += _build_tally(findings)
        else:
            blocks += build_findings_table(findings, with_sentences=has_few_answers)
        if section.reliability:
            blocks.append(Paragraph(section.reliability, is_small=not has_few_answers))
    caveats = dict.fromkeys(caveat for section in sections for caveat in section.caveats)
    return [
        *blocks,
        Heading("What these answers do not mean"),
        BulletList([_GENERAL_CAVEAT, *caveats], is_small=len(sections) > 1),
    ]


def is_tallied(findings: NumberedFindings, all_findings: Sequence[NumberedFindings]) -> bool:
    """Whether page one only counts these answers. Their table then precedes their evidence."""
    overflows = sum(map(len, all_findings)) > _MAX_LISTED_ANSWERS
    return overflows and len(findings) > _MAX_LISTED_ANSWERS / len(all_findings)


def build_findings_table(findings: NumberedFindings, with_sentences: bool = False) -> list[Block]:
    """With many answers, the rows refer to warnings by letter, and a key follows the table."""
    warnings = list(dict.fromkeys(text for _, finding in findings for text in finding.warnings))
    uses_letters = len(findings) > _MAX_ANSWERS_WITH_INLINE_WARNINGS and (
        len(warnings) <= len(ascii_lowercase)
    )
    letters = [f"({letter})" for letter in ascii_lowercase]
    labels = dict(zip(warnings, letters if uses_letters else warnings, strict=False))
    rows: list[list[RichText]] = [
        [
            finding.subject,
            [
                make_bold(finding.headline),
                f"\n{finding.sentence}" if with_sentences else f" {finding.strength}".rstrip(),
            ],
            " ".join(labels[text] for text in finding.warnings) or make_muted("None"),
            TextRun(number, link=number),
        ]
        for number, finding in findings
    ]
    has_inline_warnings = bool(warnings) and not uses_letters
    columns = [
        TableColumn("About", 2.4 if with_sentences or has_inline_warnings else 2.9),
        TableColumn("Answer", 6 if with_sentences else 4.6 if has_inline_warnings else 5.6),
        TableColumn("Cautions", 3.2 if has_inline_warnings else 1.3),
        TableColumn("Section", 1.1, align_right=True),
    ]
    key = Paragraph(" ".join(f"{labels[text]}\u00a0{text}" for text in warnings), is_small=True)
    return [Table(columns, rows), *[key] * (uses_letters and bool(warnings))]


def _is_fiction(case: Case) -> bool:
    """Whether all the texts that the case rests on are built-in corpora."""
    built_in = {path.read_bytes() for path in BUILT_IN_CORPORA.values()}
    sources = case.known or case.questioned
    return bool(sources) and all(source.data in built_in for source in sources)


def _build_tally(findings: NumberedFindings) -> list[Block]:
    by_headline: defaultdict[str, list[Finding]] = defaultdict(list)
    for _, finding in findings:
        by_headline[finding.headline].append(finding)
    groups = sorted(by_headline.items(), key=lambda item: -len(item[1]))
    if len(groups) > _MAX_TALLY_ROWS:
        remainder = [finding for _, group in groups[_MAX_TALLY_ROWS - 1 :] for finding in group]
        groups[_MAX_TALLY_ROWS - 1 :] = [("Other answers", remainder)]
    rows: list[list[RichText]] = [
        [
            make_bold(headline),
            f"{len(group):,}",
            f"{sum(bool(finding.warnings) for finding in group):,}",
            format_list((finding.subject for finding in group), max_items=2),
        ]
        for headline, group in groups
    ]
    columns = [
        TableColumn("Answer", 3),
        TableColumn("Times", 1, align_right=True),
        TableColumn("With cautions", 1.7, align_right=True),
        TableColumn("About", 4.5),
    ]
    note = f"A table of all {len(findings):,} answers stands before section {findings[0][0]}."
    return [Table(columns, rows), Paragraph(note, is_small=True)]
