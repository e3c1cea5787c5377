"""Rendering of a report as one self-contained HTML file, without scripts or network requests."""

from base64 import b64encode
from html import escape
from importlib.resources import files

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
    split_runs,
)

_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE_TAGS = {"bold": "b", "code": "code", "removed": "del", "muted": "span"}


def render_html(document: ReportDocument) -> bytes:
    stylesheet = files("nonstd.presentation.report").joinpath("report.css").read_text("utf-8")
    # Escape every character, so that none can terminate the CSS string or the style element.
    footer = "".join(
        f"\\{ord(character):06x}" for character in replace_unprintable_characters(document.footer)
    )
    body = "\n".join(map(_render_block, document.blocks))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">
<title>{_render_text(document.footer)}</title>
<style>
{stylesheet}@page {{ @bottom-left {{ content: "{footer}"; }} }}
</style>
</head>
<body>
<h1>{_render_text(document.title)}</h1>
{body}
</body>
</html>
""".encode()


def _render_block(block: Block) -> str:
    match block:
        case Heading():
            tag = f"h{block.level + 1}"
            attributes = f' id="{_format_anchor(block.number)}"' * bool(block.number)
            attributes += _format_classes(starts_page=block.starts_page)
            return f"<{tag}{attributes}>{_render_text(block.numbered_text)}</{tag}>"
        case Paragraph():
            classes = _format_classes(small=block.is_small, keep_with_next=block.keep_with_next)
            return f"<p{classes}>{_render_text(block.text)}</p>"
        case BulletList():
            items = "".join(f"<li>{_render_text(item)}</li>" for item in block.items)
            return f"<ul{_format_classes(small=block.is_small)}>{items}</ul>"
        case Quotation():
            return f"<blockquote>{_render_text(block.text)}</blockquote>"
        case Table():
            return _render_table(block)
        case Figure():
            # Inside an img element, an SVG can neither run scripts nor restyle the page.
            svg = figure_file(block.chart, "svg", max_height_inches=MAX_FIGURE_INCHES)
            url = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
            image = f'<img alt="{_render_text(block.caption)}" src="{url}">'
            return f"<figure>{image}<figcaption>{_render_caption(block)}</figcaption></figure>"
        case BlankField():
            height = f"min-height:{1.4 * block.line_count + 1:g}em"
            return f'<div class="blank" style="{height}">{_render_text(block.label)}</div>'


def _render_table(table: Table) -> str:
    total_width = sum(column.width for column in table.columns)
    alignments = [_format_classes(right=column.align_right) for column in table.columns]
    parts = [f"<caption>{_render_caption(table)}</caption>"] if table.caption else []
    parts += [f'<col style="width:{column.width / total_width:.1%}">' for column in table.columns]

    def render_row(tag: str, cells: list[RichText]) -> str:
        aligned = zip(alignments, cells, strict=True)
        content = (f"<{tag}{classes}>{_render_text(cell)}</{tag}>" for classes, cell in aligned)
        return f"<tr>{''.join(content)}</tr>"

    if any(column.title for column in table.columns):
        parts.append(
            f"<thead>{render_row('th', [column.title for column in table.columns])}</thead>"
        )
    parts += [render_row("td", list(row)) for row in table.rows]
    classes = _format_classes(table=True, unbroken=table.avoids_page_break)
    return f"<div{classes}><table>{''.join(parts)}</table></div>"


def _render_caption(block: Table | Figure) -> str:
    return f"<b>{_render_text(block.label)}.</b> {_render_text(block.caption)}"


def _render_text(text: RichText) -> str:
    return "".join(map(_render_run, split_runs(text)))


def _render_run(run: TextRun) -> str:
    text = escape(replace_unprintable_characters(run.text))
    if run.style != "plain":
        tag = _STYLE_TAGS.get(run.style, "mark")
        text = f"<{tag}{_format_classes(**{run.style: True}, strong=run.is_strong)}>{text}</{tag}>"
    return f'<a href="#{_format_anchor(run.link)}">{text}</a>' if run.link else text


def _format_anchor(number: str) -> str:
    return f"section-{escape(number.replace(' ', '-'))}"


def _format_classes(**flags: bool) -> str:
    """A class attribute with the names of the true `flags`, or an empty string."""
    names = " ".join(name.replace("_", "-") for name, is_set in flags.items() if is_set)
    return f' class="{names}"' if names else ""
