"""The report's provenance: the files, the examiner's edits, the software and the citations."""

import os
import platform
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from importlib.metadata import version

import numpy as np

import nonstd
from nonstd.case.case import ROLES, Role
from nonstd.case.material import Material
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.loading import LoadResult
from nonstd.detection.categories import Category
from nonstd.detection.settings import Settings
from nonstd.features.words import count_total_words
from nonstd.formatting import format_count, format_list
from nonstd.presentation.report.blocks import (
    Block,
    BulletList,
    Heading,
    Paragraph,
    RichText,
    Table,
    TableColumn,
    TextRun,
    make_muted,
)
from nonstd.reading.omissions import OMISSION_REASONS
from nonstd.reading.sources import Source
from nonstd.reading.summary import FileReport
from nonstd.scoring.parameters import MODEL_DIRECTORY_VARIABLE

GUO_QI_CITATION = (
    "Guo, X. and Qi, R. (2016). Feature selection methods for non-standard text in authorship "
    "identification. In Chinese; postprint on ChinaXiv."
)
TOFIGHI_CITATION = (
    "Tofighi, P., Köse, C. and Rouka, L. (2012). Author's native language identification from "
    "web-based texts."
)
DELTA_CITATION = (
    "Evert, S. and others (2017). Understanding and explaining Delta measures for authorship "
    "attribution. Digital Scholarship in the Humanities 32 (suppl. 2), ii4–ii16."
)
CLLR_CITATION = (
    "Brümmer, N. and du Preez, J. (2006). Application-independent evaluation of speaker detection. "
    "Computer Speech and Language 20, 230–275."
)
ENFSI_CITATION = (
    "European Network of Forensic Science Institutes (2015). ENFSI Guideline for Evaluative "
    "Reporting in Forensic Science."
)
_STYLE_MODEL_CITATION = (
    "The style model was learned from the Blog Authorship Corpus (Schler, Koppel, Argamon and "
    "Pennebaker, 2006), the tweets of PAN 2019 (Rangel and Rosso), the Ubuntu IRC logs (Kummerfeld "
    "and others, 2019) and the NUS SMS Corpus (Chen and Kan)."
)

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "nltk")
_MAX_AUTHORS_IN_CHAPTER = 12  # a longer table goes into the appendix


def uses_custom_model() -> bool:
    """Whether the environment selects a model directory other than the shipped one."""
    return bool(os.environ.get(MODEL_DIRECTORY_VARIABLE))


def get_style_model_citations() -> list[str]:
    return [] if uses_custom_model() else [_STYLE_MODEL_CITATION]


def build_material_chapter(material: Material) -> list[Block]:
    """The counts of texts, authors, edits and rulings, and the examiner's notes."""
    case, author_count = material.case, len(material.known.author_names)
    counts = [
        f"{format_count(len(corpus), f'{role} text')}"
        + (
            f" by {format_count(len(corpus.author_names), 'author')}"
            if role != "questioned"
            else ""
        )
        for role, corpus in zip(ROLES, material.corpora, strict=True)
        if len(corpus)
    ]
    blocks: list[Block] = [
        Paragraph(
            f"The case holds {format_list(counts) or 'no texts'}. Appendix A identifies each file "
            f"by its SHA-256. {_format_decision_counts(material)}"
        )
    ]
    if author_count > _MAX_AUTHORS_IN_CHAPTER:
        blocks.append(Paragraph("Appendix A also lists the authors and how much each wrote."))
    elif author_count:
        blocks.append(_build_authors_table(material.known, case.settings))
    if case.notes.strip():
        blocks += [Heading("The examiner's notes"), Paragraph(case.notes.strip())]
    return blocks


def build_files_appendix(material: Material) -> list[Block]:
    """Each source's size, SHA-256 and reading options, and the readers' warnings."""
    rows = [
        row
        for role, loaded in material.load_results.items()
        for row in _build_file_rows(role, material.case.get_sources(role), loaded)
    ]
    if not rows:
        return [Paragraph("The case holds no files.")]
    columns = [
        TableColumn("File", 3.2),
        TableColumn("Read as", 2.2),
        TableColumn("Bytes", 1.3, align_right=True),
        TableColumn("SHA-256", 3.9),
    ]
    blocks: list[Block] = [Table(columns, rows, "The files as they were given.")]
    summaries = (loaded.summary for loaded in material.load_results.values())
    if warnings := [warning for summary in summaries for warning in summary.format_warnings()]:
        blocks += [Heading("Remarks on reading them"), BulletList(warnings, is_small=True)]
    if len(material.known.author_names) > _MAX_AUTHORS_IN_CHAPTER:
        blocks.append(_build_authors_table(material.known, material.case.settings))
    return blocks


def build_decisions_appendix(material: Material) -> list[Block]:
    """The edits and rulings with their effects, and what an earlier version saved."""
    case, edits = material.case, [effect.sentence for effect in material.edit_effects]
    rulings = [effect.sentence for effect in material.ruling_effects]
    blocks: list[Block] = [
        Heading("Edits"),
        BulletList(edits) if edits else Paragraph("No author or text was changed or left out."),
        Heading("Rulings"),
        BulletList(rulings) if rulings else Paragraph("No word was ruled on."),
    ]
    if case.rereadings:
        blocks += [
            Heading("Files read otherwise than when the case was saved"),
            BulletList([rereading.sentence for rereading in case.rereadings]),
        ]
    if case.earlier:
        results = [
            f"{result.title} ({result.made_by}). {result.sentence}" for result in case.earlier
        ]
        blocks += [
            Heading("Results of an earlier version"),
            Paragraph(
                "The case holds these too. This report does not rest on them.", keep_with_next=True
            ),
            BulletList(results, is_small=True),
        ]
    return blocks


def build_settings_appendix(settings: Settings, created: datetime) -> list[Block]:
    """The detector's settings, the software versions and the time of the report."""
    rules = {"default": "The default ones", "published": "Those published by Guo and Qi"}
    word_list = "Built in"
    if settings.own_words is not None:
        word_list = f"The examiner's, of {format_count(len(settings.own_words), 'word')}"
    disabled = [category.title_text for category in Category if category not in settings.categories]
    rows = [
        ["Rules for non-standard words", rules[settings.word_list]],
        ["Word list", word_list],
        ["Categories not marked", "; ".join(disabled) or "None"],
        ["Style model", "The examiner's own" if uses_custom_model() else "As shipped"],
        ["Software", f"nonstd {nonstd.__version__}, on Python {platform.python_version()}"],
        ["Libraries", ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)],
        ["Report made", f"{created.day} {created:%B %Y, %H:%M %Z}"],
    ]
    return [Table([TableColumn("", 1), TableColumn("", 2.2)], rows)]


def _format_decision_counts(material: Material) -> str:
    counts = {"edit": len(material.edit_effects), "ruling": material.case.settings.ruling_count}
    if not any(counts.values()):
        return "The examiner made no edit and ruled on no word."
    decisions = format_list(format_count(count, noun) for noun, count in counts.items() if count)
    return f"Appendix B lists the examiner's {decisions}."


def _build_authors_table(known: Corpus, settings: Settings) -> Table:
    text_counts = np.bincount(known.author_codes)
    word_counts = np.bincount(known.author_codes, count_total_words(known.texts, settings))
    rows = [
        [name, f"{text_count:,}", f"{word_count:,.0f}", f"{word_count / text_count:,.0f}"]
        for name, text_count, word_count in zip(
            known.author_names, text_counts, word_counts, strict=True
        )
    ]
    columns = [TableColumn(title, align_right=True) for title in ("Texts", "Words", "Words a text")]
    return Table([TableColumn("Author", 2), *columns], rows, "The known texts, after any edits.")


def _build_file_rows(
    role: Role, sources: Sequence[Source], loaded: LoadResult
) -> Iterator[list[RichText]]:
    author_counts: list[Counter[str | None]] = [Counter() for _ in sources]
    for index, author in zip(loaded.source_indices.tolist(), loaded.corpus.authors, strict=True):
        author_counts[index][author] += 1
    source_reports: list[list[FileReport]] = [[] for _ in sources]
    for report in loaded.summary.files:
        source_reports[report.source_index].append(report)
    for source, reports, counts in zip(sources, source_reports, author_counts, strict=True):
        options = _describe_reading_options(source, reports, set(filter(None, counts)))
        yield [
            [TextRun(source.name), *(make_muted(f"\n{line}") for line in options)],
            _format_text_counts(role, counts.total() - counts[None], counts[None]),
            f"{len(source.data):,}",
            TextRun(source.sha256, "code"),
        ]


def _format_text_counts(role: Role, signed_count: int, unsigned_count: int) -> str:
    """Count a file's texts by their effective role, which may differ from the file's `role`."""
    unsigned_noun = "unused text" if role == "reference" else "questioned text"
    parts = ((signed_count, f"{role} text"), (unsigned_count, unsigned_noun))
    return format_list(format_count(count, noun) for count, noun in parts if count) or "No text"


def _describe_reading_options(
    source: Source, reports: Sequence[FileReport], authors: set[str]
) -> list[str]:
    """One line for each option. An author or a column is listed only if it had an effect."""
    date_order = {True: "day first", False: "month first", None: None}[source.day_first]
    options: dict[str, Iterable[str | None]] = {
        "Text column": (report.text_column for report in reports),
        "Author column": (report.author_column for report in reports if authors),
        "Author, as given by the examiner": {source.author} & authors,
        "Authors taken from": [source.author_from] if authors else [],
        "Columns of single sheets": (
            f"{sheet} (text: {text}, author: {author or 'none'})"
            for sheet, text, author in source.sheet_columns
        ),
        "Encoding": (report.encoding for report in reports),
        "Dates": [date_order],
        "Header row": [] if source.header else ["none"],
        "Read as one person's text": source.one_text,
        "Put back by the examiner": (
            OMISSION_REASONS.get(key, "single passages") for key in source.keep
        ),
    }
    distinct = {title: sorted(set(filter(None, values))) for title, values in options.items()}
    return [f"{title}: {format_list(values)}" for title, values in distinct.items() if values]
