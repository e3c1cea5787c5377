"""Rendering of a report as a Word document, with named styles that an editor can change.

python-docx creates the package, the styles and the images. The body is written directly as
WordprocessingML, because python-docx's cell-by-cell table API is ten times slower.
"""

import io
import re
from datetime import UTC, datetime
from html import escape
from typing import Any

import docx
from docx.document import Document as WordDocument
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT, WD_UNDERLINE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm, Pt, RGBColor

from nonstd.presentation.export import replace_unprintable_characters
from nonstd.presentation.figures.export import figure_file
from nonstd.presentation.report.blocks import (
    MAX_FIGURE_INCHES,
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
    TextRun,
    make_bold,
    make_muted,
    split_runs,
)

_TEXT_WIDTH = Mm(166)
_LINE_HEIGHT_TWIPS = 260
_MAX_PROPERTY_LENGTH = 255
_KEEP_WITH_NEXT = "<w:keepNext/>"
_TEXT_START_TAG = '<w:t xml:space="preserve">'

_TEXT_COLOUR, _MUTED_COLOUR, _HEADING_COLOUR = "1A1A1A", "555555", "17405C"
# Font size, space before and space after, in points.
_PARAGRAPH_STYLES = {
    "Normal": (10, 0, 5),
    "Title": (22, 0, 6),
    "Heading 1": (14, 16, 6),
    "Heading 2": (11.5, 12, 4),
    "Heading 3": (10, 8, 3),
    "List Bullet": (10, 0, 3),
    "Small": (9, 0, 4),
    "Small Bullet": (9, 0, 2),
    "Quote": (9, 2, 6),
    "Caption": (9, 6, 4),
    "Cell": (9, 1.5, 1.5),
    "Cell Right": (9, 1.5, 1.5),
    "After Table": (3, 0, 3),
    "Footer": (8, 0, 0),
}
# Background colour and underline.
_HIGHLIGHT_STYLES = {
    "For": ("DCECF5", WD_UNDERLINE.SINGLE),
    "ForStrong": ("9CCAE4", WD_UNDERLINE.SINGLE),
    "Against": ("FCF0D6", WD_UNDERLINE.DOTTED_HEAVY),
    "AgainstStrong": ("F4CF7F", WD_UNDERLINE.DOTTED_HEAVY),
    "Match": ("E4E4E4", None),
}
_TABLE_STYLE = """<w:style w:type="table" w:customStyle="1" w:styleId="ReportTable">
<w:name w:val="Report Table"/><w:basedOn w:val="TableNormal"/>
<w:tblPr><w:tblBorders>
<w:bottom w:val="single" w:sz="4" w:color="CCCCCC"/>
<w:insideH w:val="single" w:sz="4" w:color="CCCCCC"/>
</w:tblBorders><w:tblCellMar>
<w:left w:w="85" w:type="dxa"/><w:right w:w="85" w:type="dxa"/>
</w:tblCellMar></w:tblPr></w:style>"""
# Word rejects paragraph properties that are out of schema order: these must follow w:pBdr.
_BORDER_SUCCESSORS = (
    "w:shd",
    "w:tabs",
    "w:spacing",
    "w:ind",
    "w:contextualSpacing",
    "w:outlineLvl",
)


def render_word(document: ReportDocument) -> bytes:
    word = _create_styled_document()
    metadata = word.core_properties
    metadata.title = replace_unprintable_characters(document.footer)[:_MAX_PROPERTY_LENGTH]
    examiner = replace_unprintable_characters(document.examiner)[:_MAX_PROPERTY_LENGTH]
    metadata.author = metadata.last_modified_by = examiner
    metadata.comments = ""
    metadata.created = metadata.modified = datetime.now(UTC)
    footer = "".join(
        f"{_render_run(TextRun(prefix))}"
        f'<w:fldSimple w:instr="{field}">{_render_run(TextRun("1"))}</w:fldSimple>'
        for prefix, field in ((f"{document.footer}\tPage ", "PAGE"), (" of ", "NUMPAGES"))
    )
    word.sections[0].footer.paragraphs[0]._p.extend(_parse_elements(footer))
    section_properties = word.element.body[-1]
    blocks = (
        _render_block(block, block_id, word) for block_id, block in enumerate(document.blocks, 1)
    )
    for xml in (_render_paragraph(document.title, "Title"), *blocks):
        for element in _parse_elements(xml):
            section_properties.addprevious(element)
    buffer = io.BytesIO()
    word.save(buffer)
    return buffer.getvalue()


def _render_block(block: Block, block_id: int, word: WordDocument) -> str:
    match block:
        case Heading():
            bookmark = (
                f'<w:bookmarkStart w:id="{block_id}" w:name="{_format_bookmark(block.number)}"/>'
                f'<w:bookmarkEnd w:id="{block_id}"/>'
            ) * bool(block.number)
            style, properties = f"Heading{block.level}", "<w:pageBreakBefore/>" * block.starts_page
            return _render_paragraph(block.numbered_text, style, properties, bookmark)
        case Paragraph():
            style = "Small" if block.is_small else "Normal"
            return _render_paragraph(block.text, style, _KEEP_WITH_NEXT * block.keep_with_next)
        case BulletList():
            style = "SmallBullet" if block.is_small else "ListBullet"
            return "".join(_render_paragraph(item, style) for item in block.items)
        case Quotation():
            return _render_paragraph(block.text, "Quote")
        case Table():
            return _render_caption(block, _KEEP_WITH_NEXT) + _render_table(block)
        case Figure():
            png = figure_file(block.chart, "png", max_height_inches=MAX_FIGURE_INCHES)
            image = word.part.new_pic_inline(io.BytesIO(png), _TEXT_WIDTH)
            description = replace_unprintable_characters(block.caption)
            image.docPr.attrib.update({"id": str(block_id), "descr": description})
            drawing = f"<w:r><w:drawing>{image.xml}</w:drawing></w:r>"
            return _render_paragraph((), "Normal", _KEEP_WITH_NEXT, drawing) + _render_caption(
                block
            )
        case BlankField():
            content = _render_paragraph(make_muted(block.label), "Cell")
            content += _render_paragraph((), "Normal")
            height = f'<w:trHeight w:val="{_LINE_HEIGHT_TWIPS * (block.line_count + 1)}"/>'
            row = _render_row([_render_cell(content, _TEXT_WIDTH.twips)], height)
            return _render_grid("TableGrid", [_TEXT_WIDTH.twips], [row])


def _render_table(table: Table) -> str:
    total_width = sum(column.width for column in table.columns)
    widths = [round(_TEXT_WIDTH.twips * column.width / total_width) for column in table.columns]
    styles = ["CellRight" if column.align_right else "Cell" for column in table.columns]
    has_header = any(column.title for column in table.columns)
    text_rows = [[make_bold(column.title) for column in table.columns]] * has_header
    text_rows = [*text_rows, *table.rows]
    rows = []
    for index, texts in enumerate(text_rows):
        is_header = has_header and index == 0
        keep_with_next = is_header or (table.avoids_page_break and index < len(text_rows) - 1)
        cells = [
            _render_cell(
                _render_paragraph(text, style, _KEEP_WITH_NEXT * keep_with_next),
                width,
                _render_shading("E9EFF3") * is_header,
            )
            for text, style, width in zip(texts, styles, widths, strict=True)
        ]
        rows.append(_render_row(cells, "<w:tblHeader/>" * is_header))
    return _render_grid("ReportTable", widths, rows)


def _render_grid(style: str, widths: list[int], rows: list[str]) -> str:
    """`widths` are in twips. The trailing paragraph stops Word from merging adjacent tables."""
    columns = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tbl><w:tblPr><w:tblStyle w:val="{style}"/><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f'<w:tblLayout w:type="fixed"/></w:tblPr><w:tblGrid>{columns}</w:tblGrid>{"".join(rows)}'
        f"</w:tbl>{_render_paragraph((), 'AfterTable')}"
    )


def _render_row(cells: list[str], properties: str) -> str:
    return f"<w:tr><w:trPr><w:cantSplit/>{properties}</w:trPr>{''.join(cells)}</w:tr>"


def _render_cell(content: str, width: int, properties: str = "") -> str:
    return f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{properties}</w:tcPr>{content}</w:tc>'


def _render_caption(block: Table | Figure, properties: str = "") -> str:
    text: RichText = [make_bold(f"{block.label}."), f" {block.caption}"]
    return _render_paragraph(text, "Caption", properties) if block.caption else ""


def _render_paragraph(text: RichText, style: str, properties: str = "", suffix: str = "") -> str:
    runs = "".join(map(_render_run, split_runs(text)))
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{runs}{suffix}</w:p>'


def _render_run(run: TextRun) -> str:
    text = escape(replace_unprintable_characters(run.text), quote=False)
    text = text.replace("\n", f"</w:t><w:br/>{_TEXT_START_TAG}")
    text = text.replace("\t", f"</w:t><w:tab/>{_TEXT_START_TAG}")
    style = f'<w:rPr><w:rStyle w:val="{run.style.title()}{"Strong" * run.is_strong}"/></w:rPr>'
    xml = f"<w:r>{style * (run.style != 'plain')}{_TEXT_START_TAG}{text}</w:t></w:r>"
    if run.link:
        return f'<w:hyperlink w:anchor="{_format_bookmark(run.link)}">{xml}</w:hyperlink>'
    return xml


def _render_shading(colour: str) -> str:
    return f'<w:shd w:val="clear" w:color="auto" w:fill="{colour}"/>'


def _format_bookmark(number: str) -> str:
    return "section_" + re.sub(r"\W", "_", number)


def _parse_elements(xml: str) -> list[Any]:
    """Parse a WordprocessingML fragment."""
    return list(parse_xml(f"<w:body {nsdecls('w')}>{xml}</w:body>"))


def _create_styled_document() -> WordDocument:
    """An empty A4 document with the report's styles."""
    word = docx.Document()
    section = word.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = Mm(22)
    section.top_margin = section.bottom_margin = Mm(20)
    # python-docx's template is from Word 2007, and would open in compatibility mode.
    for setting in word.settings.element.iter(qn("w:compatSetting")):
        if setting.get(qn("w:name")) == "compatibilityMode":
            setting.set(qn("w:val"), "15")
    # The template's thumbnail shows another document.
    relationships = word.part.package.rels
    for key, relationship in list(relationships.items()):
        if relationship.reltype.endswith("/thumbnail"):
            del relationships[key]
    _add_paragraph_styles(word.styles)
    _add_character_styles(word.styles)
    word.styles.element.extend(_parse_elements(_TABLE_STYLE))
    return word


def _add_paragraph_styles(styles: Any) -> None:
    for name, (font_size, space_before, space_after) in _PARAGRAPH_STYLES.items():
        if name not in styles:
            base = "List Bullet" if name.endswith("Bullet") else "Normal"
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles[base]
        style, is_heading = styles[name], name.startswith(("Heading", "Title"))
        # The template's fonts, colours and borders would override those set here.
        for element in style.element.xpath(
            "w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing | .//w:tabs"
        ):
            element.getparent().remove(element)
        style.font.name, style.font.size = "Arial", Pt(font_size)
        style.font.bold = is_heading or None
        colour = _MUTED_COLOUR if name == "Footer" else _TEXT_COLOUR
        colour = _HEADING_COLOUR if is_heading and name != "Heading 3" else colour
        style.font.color.rgb = RGBColor.from_string(colour)
        layout = style.paragraph_format
        layout.space_before, layout.space_after = Pt(space_before), Pt(space_after)
        layout.line_spacing = 1.08
    styles["Cell Right"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    styles["Footer"].paragraph_format.tab_stops.add_tab_stop(_TEXT_WIDTH, WD_TAB_ALIGNMENT.RIGHT)
    styles["Quote"].font.no_proof = True  # disables spell checking: the spellings are evidence
    layout = styles["Quote"].paragraph_format
    layout.left_indent, layout.line_spacing = Mm(4), 1.17
    for name, edge in {
        "Heading 1": f'w:bottom w:sz="6" w:space="2" w:color="{_HEADING_COLOUR}"',
        "Quote": 'w:left w:sz="18" w:space="8" w:color="BBBBBB"',
    }.items():
        [border] = _parse_elements(f'<w:pBdr><{edge} w:val="single"/></w:pBdr>')
        styles[name].element.pPr.insert_element_before(border, *_BORDER_SUCCESSORS)


def _add_character_styles(styles: Any) -> None:
    def add_font(name: str) -> Any:
        return styles.add_style(name, WD_STYLE_TYPE.CHARACTER).font

    add_font("Bold").bold = True
    add_font("Muted").color.rgb = RGBColor.from_string(_MUTED_COLOUR)
    code, removed = add_font("Code"), add_font("Removed")
    code.name, code.size = "Courier New", Pt(8)
    removed.strike, removed.color.rgb = True, RGBColor.from_string("666666")
    for name, (colour, underline) in _HIGHLIGHT_STYLES.items():
        font = add_font(name)
        font.underline, font.bold = underline, name == "Match" or None
        font.element.rPr.extend(_parse_elements(_render_shading(colour)))
