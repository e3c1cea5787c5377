"""Assemble the report's chapters and appendices from the analyses' sections and the exhibits."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count
from string import ascii_uppercase

import pandas as pd

from nonstd.case.case import Case
from nonstd.case.keys import compute_content_key
from nonstd.case.material import Material
from nonstd.case.report import AnalysisRecord, CaseFingerprint, Exhibit, make_caption
from nonstd.presentation.glossary import find_glossary_terms
from nonstd.presentation.report.blocks import (
    BlankField,
    Block,
    BulletList,
    Figure,
    Heading,
    Paragraph,
    Quotation,
    ReportDocument,
    RichText,
    Table,
    TableColumn,
    TextRun,
    build_table,
    extract_text,
    format_cells,
    make_bold,
    split_runs,
)
from nonstd.presentation.report.summary import (
    NumberedFindings,
    ReportSection,
    build_findings_table,
    build_summary,
    build_title_blocks,
    is_tallied,
)
lazy from nonstd.presentation.report import provenance
lazy from nonstd.presentation.report.evidence import HIGHLIGHTING_LEGEND
lazy from nonstd.presentation.report.validation import build_error_rate_blocks

MAX_EXHIBIT_ROWS = 100

_MAX_EXHIBIT_COLUMNS = 10
_TITLE = "Authorship report"
_EVIDENCE_CHAPTER_NUMBER = 3
_MAX_FOOTER_REFERENCE_LENGTH = 60
_OPINION_TITLE = "The examiner's opinion and declaration"
_PAGE_BREAK_TITLES = (_OPINION_TITLE, "Files")  # so that the signed part stands on one page
_GENERAL_LIMITS = (
    "Style can point to a writer. It cannot show who held the pen or the phone.",
    "Imitation, disguise, editing, autocorrection, translation and writing tools all change style. "
    "None of them is detected.",
    "Error rates hold for material like that on which they were measured. They do not carry over "
    "to texts of another kind, subject or period.",
    "The methods are made for English. Short texts show few habits.",
)
_OPINION_BLOCKS = (
    Paragraph(
        "The answers in this report are the software's. The opinion and the declaration below "
        "are for the examiner alone to write.",
        keep_with_next=True,
    ),
    BlankField("Opinion", 8),
    BlankField("Declaration", 5),
    BlankField("Name, signature and date", 2),
)


def build_document(
    material: Material,
    sections: Sequence[ReportSection],
    exhibits: Sequence[Block] = (),
    alternatives: Sequence[Block] = (),
) -> ReportDocument:
    """`exhibits` and `alternatives` are the chapters "Exhibits" and "What else was tried"."""
    case, created = material.case, datetime.now().astimezone()
    sections = [section for section in sections if section.findings]
    numbers = (f"{_EVIDENCE_CHAPTER_NUMBER}.{number}" for number in count(1))
    numbered = [[(next(numbers), finding) for finding in section.findings] for section in sections]
    limits = [*_GENERAL_LIMITS, *(limit for section in sections for limit in section.limits)]
    chapters: dict[str, Sequence[Block]] = {
        "Summary": build_summary(case, sections, numbered),
        "The material": provenance.build_material_chapter(material),
        "The evidence": _build_evidence_chapter(sections, numbered),
        "Exhibits": exhibits,
        "Validation on this case": _join_sections(
            sections, [section.validation for section in sections]
        ),
        "What else was tried": alternatives,
        "The method": _build_method_chapter(sections),
        "Limits": [BulletList(list(dict.fromkeys(limits)))],
        _OPINION_TITLE: _OPINION_BLOCKS,
    }
    appendices: dict[str, Sequence[Block]] = {
        "Files": provenance.build_files_appendix(material),
        "Edits and rulings": provenance.build_decisions_appendix(material),
        "Settings and software": provenance.build_settings_appendix(case.settings, created),
        "The evidence in full": _build_evidence_appendix(numbered),
    }
    chapters["Glossary"] = _build_glossary([*chapters.values(), *appendices.values()])
    parts = [
        *_add_headings(chapters, map(str, count(1))),
        *_add_headings(appendices, (f"Appendix {letter}" for letter in ascii_uppercase)),
    ]
    parts.insert(1, _build_contents([heading for heading, _ in parts]))
    blocks = [
        *build_title_blocks(case, created),
        *(block for heading, body in parts for block in (heading, *body)),
    ]
    reference = " ".join(case.report.reference.split())[:_MAX_FOOTER_REFERENCE_LENGTH]
    footer = f"{_TITLE}: {reference}" if reference else _TITLE
    return ReportDocument(_TITLE, footer, case.report.examiner, _number_captions(blocks))


def create_exhibit(
    content: str | pd.DataFrame, title: str, case: Case, record: AnalysisRecord | None = None
) -> Exhibit:
    """`content` is a table or a serialized chart. `record` is the analysis that it belongs to."""
    is_table = isinstance(content, pd.DataFrame)
    if isinstance(content, pd.DataFrame):
        head = content.iloc[:MAX_EXHIBIT_ROWS, :_MAX_EXHIBIT_COLUMNS]
        content = json.dumps(
            {"titles": list(map(str, head)), "rows": format_cells(head), "shape": content.shape}
        )
    analysis_keys = (record.id, record.fingerprint) if record else ()
    return Exhibit(
        compute_content_key(title, content, *analysis_keys[:1]),
        title,
        make_caption(title),
        "table" if is_table else "chart",
        content,
        CaseFingerprint.from_case(case),
        *analysis_keys,
    )


def build_exhibit_blocks(exhibit: Exhibit, number: int) -> list[Block]:
    label, caption = f"Exhibit {number}", exhibit.caption.strip() or exhibit.title
    if exhibit.kind == "chart":
        return [Figure(exhibit.content, caption, label)]
    table = json.loads(exhibit.content)
    blocks: list[Block] = [build_table(table["titles"], table["rows"], caption, label)]
    stored_shape = (len(table["rows"]), len(table["titles"]))
    for stored, total, unit in zip(stored_shape, table["shape"], ("rows", "columns"), strict=True):
        if stored < total:
            note = f"These are the first {stored:,} of {total:,} {unit}."
            blocks.append(Paragraph(note, is_small=True))
    return blocks


def _add_headings(
    parts: dict[str, Sequence[Block]], numbers: Iterable[str]
) -> list[tuple[Heading, Sequence[Block]]]:
    """An empty part is omitted, and takes no number."""
    nonempty = [(title, blocks) for title, blocks in parts.items() if blocks]
    return [
        (Heading(title, 1, number, starts_page=title in _PAGE_BREAK_TITLES), blocks)
        for (title, blocks), number in zip(nonempty, numbers, strict=False)
    ]


def _build_contents(headings: Sequence[Heading]) -> tuple[Heading, Sequence[Block]]:
    entries = [TextRun(heading.numbered_text, link=heading.number) for heading in headings]
    middle = (len(entries) + 1) // 2
    cells = [
        [run for entry in column for run in ("\n", entry)][1:]
        for column in (entries[:middle], entries[middle:])
    ]
    return Heading("Contents", 1, starts_page=True), [Table([TableColumn("")] * 2, [cells])]


def _build_evidence_chapter(
    sections: Sequence[ReportSection], numbered: Sequence[NumberedFindings]
) -> list[Block]:
    has_highlights = any(
        run.style in ("for", "against")
        for section in sections
        for finding in section.findings
        for block in finding.evidence
        if isinstance(block, Quotation)
        for run in split_runs(block.text)
    )
    blocks: list[Block] = [HIGHLIGHTING_LEGEND] if has_highlights else []
    for section, findings in zip(sections, numbered, strict=True):
        if len(sections) > 1:
            blocks.append(Heading(section.question, 2))
        blocks += section.introduction
        if is_tallied(findings, numbered):
            blocks += build_findings_table(findings)
        for number, finding in findings:
            blocks.append(Heading(f"{finding.subject}: {finding.headline}", 2, number))
            blocks += finding.evidence
    return blocks


def _join_sections(
    sections: Sequence[ReportSection], parts: Sequence[Sequence[Block]]
) -> list[Block]:
    """Concatenate one part for each section, under its question if there are several."""
    return [
        block
        for section, blocks in zip(sections, parts, strict=True)
        if blocks
        for block in [*[Heading(section.question, 2)] * (len(sections) > 1), *blocks]
    ]


def _build_method_chapter(sections: Sequence[ReportSection]) -> list[Block]:
    parts: list[Sequence[Block]] = []
    for section in sections:
        part = list(section.method)
        if section.error_rates_name:
            part += [
                Heading("Measured error rates"),
                *build_error_rate_blocks(section.error_rates_name),
            ]
        parts.append(() if part in parts else part)
    blocks = _join_sections(sections, parts)
    if citations := sorted({citation for section in sections for citation in section.citations}):
        blocks += [Heading("Sources", 2), BulletList(citations, is_small=True)]
    return blocks


def _build_evidence_appendix(numbered: Sequence[NumberedFindings]) -> list[Block]:
    entries = [entry for findings in numbered for entry in findings if entry[1].appendix]
    return [
        block
        for position, (number, finding) in enumerate(entries, 1)
        for block in [
            Heading(f"{finding.subject} (section {number})", 2, f"D.{position}"),
            *finding.appendix,
        ]
    ]


def _build_glossary(chapters: Iterable[Sequence[Block]]) -> list[Block]:
    """Define the terms that occur in the report, outside its quotations."""
    prose = (block for blocks in chapters for block in blocks if not isinstance(block, Quotation))
    terms = find_glossary_terms("\n".join(map(extract_text, prose)))
    rows: list[list[RichText]] = [[make_bold(term), text] for term, text in terms.items()]
    return [Table([TableColumn("", 1), TableColumn("", 3.6)], rows)]


def _number_captions(blocks: Sequence[Block]) -> list[Block]:
    counts: Counter[str] = Counter()
    numbered = []
    for block in blocks:
        if isinstance(block, Table | Figure) and block.caption and not block.label:
            counts[type_name := type(block).__name__] += 1
            block = replace(block, label=f"{type_name} {counts[type_name]}")
        numbered.append(block)
    return numbered
