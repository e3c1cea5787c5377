"""Word documents (.docx), including tables and text boxes.

The author's tracked changes are accepted and other people's are rejected. Headers, footers and
comments are not read, because they often come from a template or a reviewer.
"""

import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

import lxml.etree as etree
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsmap, qn

from nonstd.errors import InputError
from nonstd.formatting import format_list
from nonstd.reading.formats.documents import read_document
from nonstd.reading.limits import MAX_COLUMNS, MAX_MARKUP_SIZE, MB
from nonstd.reading.omissions import mark_text
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport, NoteType
from nonstd.reading.tables import CellGrid, MergedCell, RowBatch

_PARAGRAPH, _RUN, _AUTHOR = qn("w:p"), qn("w:r"), qn("w:author")
# Strict Open XML differs from the transitional format in little but this namespace.
_STRICT_NAMESPACE = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
# Moved text, placeholders, and the duplicate of every text box for old versions of Word.
_INVISIBLE_XPATH = (
    ".//w:moveFrom[not(parent::w:rPr)] | .//*[local-name()='Fallback']"
    " | .//w:sdt[w:sdtPr/w:showingPlcHdr]/w:sdtContent//w:r"
)
_HIDDEN_XPATH = "w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]"
_CONTENTS_XPATH = ".//w:sdt[w:sdtPr//w:docPartGallery/@w:val='Table of Contents']//w:r"
_DELETED_PARAGRAPH_MARK = "/".join(map(qn, ("w:pPr", "w:rPr", "w:del")))
_REASON_ATTRIBUTE = "omission-reason"  # set on runs by this module
# Below this ratio of untracked to inserted text, the document was written with tracking on.
_MIN_UNTRACKED_RATIO = 0.1


def read_word(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    package = zipfile.ZipFile(io.BytesIO(file.read_bytes()))
    parts = package.infolist()
    if sum(part.file_size for part in parts if part.filename.endswith(".xml")) > MAX_MARKUP_SIZE:
        raise InputError(f"Its text unpacks to over {MAX_MARKUP_SIZE // MB} MB. Divide it.")
    (relationship,) = _evaluate_xpath(
        _load_part(package, "_rels/.rels"), "*[substring-after(@Type, 'ships/')='officeDocument']"
    )
    body = _load_part(package, relationship.get("Target").lstrip("/")).body
    _remove_elements(body.xpath(_INVISIBLE_XPATH))
    creator = _evaluate_xpath(
        _load_part(package, "docProps/core.xml"), "string(*[local-name()='creator'])"
    )
    _resolve_tracked_changes(body, creator, report)
    _mark_runs_by_style(body, _load_part(package, "word/styles.xml"))
    # Forms and Google Docs wrap rows and cells in content controls.
    etree.strip_tags(body, qn("w:sdt"), qn("w:sdtContent"))
    return read_document(
        file, report, _extract_text(body), [_extract_cells(table) for table in body.tbl_lst]
    )


def _load_part(package: zipfile.ZipFile, name: str) -> Any:
    if name not in package.namelist():
        return etree.Element("missing")
    with package.open(name) as stream:
        return parse_xml(
            stream.read(MAX_MARKUP_SIZE).replace(_STRICT_NAMESPACE, nsmap["w"].encode())
        )


def _evaluate_xpath(element: Any, xpath: str, **variables: str) -> Any:
    return etree.XPath(xpath, namespaces=nsmap)(element, **variables)


def _remove_elements(elements: list[Any]) -> None:
    for element in elements:
        element.getparent().remove(element)


def _resolve_tracked_changes(body: Any, creator: str, report: FileReport) -> None:
    """Omit editors' insertions and restore their deletions, often the author's misspellings."""
    inserted_lengths: Counter[str] = Counter()
    for change in body.xpath(".//w:ins[w:r]"):
        inserted_lengths[change.get(_AUTHOR, "")] += len(_evaluate_xpath(change, "string(.)"))
    untracked_length = sum(map(len, body.xpath(".//w:r[not(ancestor::w:ins)]/*/text()")))
    author_names = {creator, ""}
    is_mostly_tracked = untracked_length < _MIN_UNTRACKED_RATIO * inserted_lengths.total()
    if is_mostly_tracked and creator not in inserted_lengths:
        author_names = {inserted_lengths.most_common(1)[0][0], ""}
    editors: dict[str, None] = {}
    for change in body.xpath(".//w:ins | .//w:del"):
        parent, editor = change.getparent(), change.get(_AUTHOR, "")
        if editor not in author_names:
            editors[editor] = None
        if change.tag == qn("w:ins"):
            for run in () if editor in author_names else change.iter(_RUN):
                run.set(_REASON_ATTRIBUTE, "insertion")
        elif editor not in author_names:
            for deleted in list(change.iter(qn("w:delText"))):
                deleted.getparent().replace(deleted, restored := OxmlElement("w:t"))
                restored.text = deleted.text
            _remove_elements([] if len(change) else [change])
        elif parent.tag != qn("w:rPr"):
            _remove_elements([parent.getparent() if parent.tag == qn("w:trPr") else change])
    if editors:
        message = f"It is read as it was before the tracked changes by {format_list(editors)}."
        report.add_note(NoteType.TRACKED_CHANGES, message)


def _mark_runs_by_style(body: Any, styles: Any) -> None:
    """Mark hidden runs, including those of inherited hidden styles, and the table of contents."""
    base_styles = {
        style.get(qn("w:styleId")): _evaluate_xpath(style, "string(w:basedOn/@w:val)")
        for style in styles
    }
    hidden_styles = set(_evaluate_xpath(styles, f"w:style[{_HIDDEN_XPATH}]/@w:styleId"))
    while (
        derived := {style for style, base in base_styles.items() if base in hidden_styles}
        - hidden_styles
    ):
        hidden_styles |= derived
    contents_styles = _evaluate_xpath(
        styles, "w:style[starts-with(translate(w:name/@w:val, 'TOC', 'toc'), 'toc ')]/@w:styleId"
    )
    run_xpath = ".//w:p[w:pPr/w:pStyle/@w:val=$style]//w:r | .//w:r[w:rPr/w:rStyle/@w:val=$style]"
    used_styles = set(body.xpath(".//w:pStyle/@w:val | .//w:rStyle/@w:val"))
    groups = [
        ("hidden", body.xpath(f".//w:r[{_HIDDEN_XPATH}]")),
        ("contents", body.xpath(_CONTENTS_XPATH)),
    ]
    for style in used_styles & hidden_styles:
        groups.append(
            ("hidden", _evaluate_xpath(body, f"({run_xpath})[not(w:rPr/w:vanish)]", style=style))
        )
    for style in used_styles & {*contents_styles, *(f"TOC{level}" for level in range(1, 10))}:
        groups.append(("contents", _evaluate_xpath(body, run_xpath, style=style)))
    for reason, runs in groups:
        for run in runs:
            run.set(_REASON_ATTRIBUTE, reason)


def _extract_cells(table: Any) -> CellGrid:
    rows: CellGrid = []
    for row in table.tr_lst:
        previous_row = rows[-1] if rows else []
        cells = [""] * min(row.grid_before, MAX_COLUMNS)
        for cell in row.tc_lst:
            is_merged = cell.vMerge == "continue" and len(cells) < len(previous_row)
            cells.append(MergedCell(previous_row[len(cells)]) if is_merged else _extract_text(cell))
            cells += [""] * min(cell.grid_span - 1, MAX_COLUMNS - len(cells))
        rows.append(cells)
    return rows


def _extract_text(element: Any) -> str:
    segments = []
    for paragraph in element.iter(_PARAGRAPH):
        runs = [
            (run.get(_REASON_ATTRIBUTE), run.text)
            for run in paragraph.iter(_RUN)
            if next(run.iterancestors(_PARAGRAPH)) is paragraph and run.text
        ]
        if paragraph.find(_DELETED_PARAGRAPH_MARK) is None:
            # If all of a paragraph is omitted, so is its line break.
            is_kept = not runs or not all(reason for reason, _ in runs)
            runs.append((None if is_kept else runs[-1][0], "\n"))
        segments += [mark_text(text, reason) if reason else text for reason, text in runs]
    return "".join(segments).removesuffix("\n").replace("\N{SOFT HYPHEN}", "")
