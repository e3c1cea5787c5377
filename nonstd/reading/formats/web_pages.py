"""HTML: the text that a browser renders, and chats that known programs export as web pages."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import html_text
import lxml.etree as etree
from bs4.dammit import EncodingDetector
from lxml.html import HtmlElement, HTMLParser

from nonstd.errors import InputError
from nonstd.reading.dates import normalize_timestamp
from nonstd.reading.limits import MAX_COLUMNS, MAX_MARKUP_SIZE
from nonstd.reading.omissions import get_markers, mark_text
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport
from nonstd.reading.tables import (
    ACCOUNT_COLUMN,
    CellGrid,
    MergedCell,
    Record,
    RowBatch,
    batch_records,
)
lazy from nonstd.reading.formats.documents import read_document

_INVISIBLE_XPATH = (
    "//head | //script | //style | //iframe | //svg | //select | //noscript | //template"
    " | //*[@hidden] | //body//*[contains(translate(@style, ' ', ''), 'display:none')]"
)
_PREFORMATTED_XPATH = (
    "(//pre | //*[contains(translate(@style, ' ', ''), 'white-space:pre')])//text()"
)
_QUOTATION_XPATH = "//blockquote[not(ancestor::blockquote)]"
# The parser stops at these, but a browser renders what follows them.
_PREMATURE_END = re.compile(r"</(body|html)\s*>|\0", re.I)
_NEWLINE_TAGS = html_text.NEWLINE_TAGS | {"td", "th", "section", "address", "caption", "center"}
_BLOCK_TAGS = _NEWLINE_TAGS | html_text.DOUBLE_NEWLINE_TAGS | {"html", "body"}
# A noncharacter that replaces a significant line feed, which html_text would turn into a space.
_LINE_FEED_ESCAPE = "\ufdd0"


def find_declared_encoding(markup: bytes) -> str | None:
    encoding = EncodingDetector.find_declared_encoding(markup, is_html=True)
    # A declaration that is readable as ASCII cannot be in UTF-16.
    return None if encoding and encoding.startswith("utf-16") else encoding


def parse_html(markup: str, excluded_xpath: str = "//head") -> HtmlElement:
    """Parse `markup`, dropping comments, invisible elements and matches of `excluded_xpath`."""
    # Without `huge_tree`, the parser silently stops at a large image or after 255 unclosed tags.
    parser = HTMLParser(encoding="utf-8", huge_tree=True)
    tree = etree.fromstring(f"<html>{_PREMATURE_END.sub('', markup)}".encode(), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise InputError("Its tags are nested too deeply. Open it in a browser and save its text.")
    for element in tree.xpath(f"{_INVISIBLE_XPATH} | {excluded_xpath}"):
        if element.getparent() is not None:
            element.drop_tree()
    etree.strip_tags(tree, etree.Comment, etree.ProcessingInstruction)
    return tree


def flatten_inline_tags(tree: HtmlElement, omissions: Mapping[str, str]) -> HtmlElement:
    """Mark the `omissions` (XPath -> reason) in `tree`, then strip its inline tags in place."""
    for xpath, reason in omissions.items():
        opening, closing = get_markers(reason)
        for element in tree.xpath(xpath):
            element.text = opening + (element.text or "")
            etree.SubElement(element, "span").text = closing
    for text in tree.xpath(_PREFORMATTED_XPATH):
        setattr(
            text.getparent(),
            "tail" if text.is_tail else "text",
            text.replace("\n", _LINE_FEED_ESCAPE),
        )
    # html_text inserts a space at every tag, which would split "<b>W</b>ord" into two words.
    for element in tree.iterdescendants():
        if element.tag not in _BLOCK_TAGS:
            element.tag = "span"
    etree.strip_tags(tree, "span")
    for line_break in [element for element in tree.iter("br") if _ends_blank_line(element)]:
        line_break.tag = "p"  # html_text collapses consecutive <br> into one line break
    return tree


def _ends_blank_line(line_break: HtmlElement) -> bool:
    previous = line_break.getprevious()
    return not ((line_break.getparent().text if previous is None else previous.tail) or "").strip()


def render_text(element: HtmlElement) -> str:
    """Return the visible text of an element, after `flatten_inline_tags` on its tree."""
    text = html_text.etree_to_text(element, newline_tags=_NEWLINE_TAGS)
    return text.replace(_LINE_FEED_ESCAPE, "\n").replace("\N{SOFT HYPHEN}", "")


def set_text(element: HtmlElement, text: str) -> None:
    """Replace the content of an element in a flattened tree, preserving the line feeds."""
    element.clear(keep_tail=True)
    element.text = text.replace("\n", _LINE_FEED_ESCAPE)


def read_web_page(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    """Read a chat export, or else a document without its navigation and tracked deletions."""
    markup = file.read_text(
        MAX_MARKUP_SIZE, find_declared_encoding(file.read_bytes(MAX_MARKUP_SIZE))
    )
    tree = parse_html(markup, "//nav | //del")
    if not file.is_one_text and (batches := _read_chat_page(markup, tree, report)):
        return batches
    # A page that is nearly all <blockquote> uses the tag for indentation.
    quoted_length = sum(len(element.text_content()) for element in tree.xpath(_QUOTATION_XPATH))
    has_quotations = quoted_length < 0.8 * len(tree.text_content())
    flatten_inline_tags(tree, {_QUOTATION_XPATH: "quotation"} if has_quotations else {})
    # A table that contains another is used only for layout.
    tables = [extract_cells(table) for table in tree.xpath("//table[not(.//table)]")]
    return read_document(file, report, render_text(tree), tables)


def extract_cells(table: HtmlElement) -> CellGrid:
    """Return the text of every cell, with `rowspan` and `colspan` expanded."""
    rows: CellGrid = []
    span_ends: dict[int, int] = {}  # column index -> last row index of its current cell
    for row_index, row in enumerate(table.iter("tr")):
        cells: list[str] = []
        elements = row.iterchildren("td", "th")
        while len(cells) <= MAX_COLUMNS:
            column = len(cells)
            if span_ends.get(column, -1) >= row_index and column < len(rows[-1]):
                cells.append(MergedCell(rows[-1][column]))
            elif (cell := next(elements, None)) is not None:
                cells += [render_text(cell)] + [""] * min(
                    _get_span(cell, "colspan") - 1, MAX_COLUMNS
                )
                last_row = row_index + _get_span(cell, "rowspan") - 1
                span_ends |= dict.fromkeys(range(column, len(cells)), last_row)
            else:
                break
        rows.append(cells)
    return rows


def _get_span(cell: HtmlElement, attribute: str) -> int:
    span = cell.get(attribute, "")
    return int(span) if span.isdecimal() else 1


@dataclass(frozen=True)
class _ChatPageLayout:
    """XPaths of an HTML chat export: `messages` is absolute, the others relative to a message.

    A message without a sender has the sender of the previous message.
    """

    title: str
    signature: str  # a substring of the markup, which avoids the XPath search on other pages
    messages: str
    sender: str
    text: str
    date: str
    account: str = "''"
    omitted_messages: Mapping[str, str] = field(default_factory=dict)  # predicate -> reason
    omitted_parts: Mapping[str, str] = field(default_factory=dict)  # absolute XPath -> reason
    newest_first: bool = False


def _has_class(name: str) -> str:
    """Return an XPath predicate that tests for the CSS class `name`."""
    return f"contains(concat(' ', @class, ' '), ' {name} ')"


_DISCORD_GROUP = f"ancestor::div[{_has_class('chatlog__message-group')}]"
_DISCORD_AUTHOR = (
    f"({_DISCORD_GROUP}//span[{_has_class('chatlog__author')}"
    f" or {_has_class('chatlog__author-name')}])[1]"
)
_CHAT_PAGE_LAYOUTS = (
    _ChatPageLayout(
        "Telegram",
        'class="history"',
        "//div[@class='history']/div[div[@class='body']]",
        "div[@class='body']/div[@class='from_name']",
        ".//div[@class='text']",
        # The JSON export gives the same local time, without its zone.
        "div[@class='body']/div[contains(@class, 'date')]/@title",
        omitted_messages={
            ".//div[@class='forwarded body']": "forward",
            "div[@class='body']/div[@class='from_name'][contains(., 'via @')]": "automatic",
        },
        omitted_parts={"//blockquote": "quotation"},
    ),
    _ChatPageLayout(
        "Messenger",  # and Instagram, since 2022
        "_a6-g",
        f"//*[{_has_class('_a6-g')}][*[{_has_class('_a6-p')}]][not(.//*[{_has_class('_a6-g')}])]",
        f"*[{_has_class('_a6-h')}]",
        f"*[{_has_class('_a6-p')}]/div/div[2][not(.//ul)] | *[{_has_class('_a6-p')}]/div[not(*)]",
        f"*[{_has_class('_a6-o')}]",
        newest_first=True,
    ),
    _ChatPageLayout(
        "Messenger",  # from 2018
        "_2let",
        f"//div[div[{_has_class('_2let')}]][div[{_has_class('_2lem')}]]",
        f"div[{_has_class('_2lel')}]",
        f"div[{_has_class('_2let')}]/div/div[2][not(.//ul)]",
        f"div[{_has_class('_2lem')}]",
        newest_first=True,
    ),
    _ChatPageLayout(
        "Discord",  # DiscordChatExporter
        "chatlog__",
        f"//div[{_has_class('chatlog__message')}]",
        f"{_DISCORD_AUTHOR}/@title",
        f".//div[{_has_class('chatlog__content')}]"
        "[not(ancestor::*[contains(@class, 'forwarded')])]",
        f"(.//*[{_has_class('chatlog__timestamp')}] "
        f"| .//*[{_has_class('chatlog__short-timestamp')}]/@title)",
        f"{_DISCORD_AUTHOR}/@data-user-id",
        omitted_messages={
            f"{_DISCORD_GROUP}//span[{_has_class('chatlog__bot-tag')} or "
            f"{_has_class('chatlog__author-tag')} or "
            f"{_has_class('chatlog__bot-label')}]": "automatic"
        },
        omitted_parts={
            f"//div[{_has_class('chatlog__markdown-quote')} or {_has_class('quote')}]": "quotation",
            f"//span[{_has_class('chatlog__edited-timestamp')}]": "label",
        },
    ),
    _ChatPageLayout(
        "iMessage",  # imessage-exporter. It lists each reply twice: in its thread, and in order.
        'class="message_part"',
        "//div[@class='message'][not(ancestor::div[@class='message'])]/div[p/span[@class='sender']]",
        "p/span[@class='sender']",
        "div[@class='message_part']/span[@class='bubble']"
        " | div[@class='message_part']/div[@class='edited']//tfoot//td[last()]",
        "p/span[@class='timestamp']",
    ),
)


def _read_chat_page(
    markup: str, tree: HtmlElement, report: FileReport
) -> Iterator[RowBatch] | None:
    for layout in _CHAT_PAGE_LAYOUTS:
        if layout.signature in markup and (messages := tree.xpath(layout.messages)):
            report.format, report.unit = layout.title, "message"
            report.platform = layout.title.lower()
            records = list(_parse_chat_messages(layout, tree, messages))
            return batch_records(records[::-1] if layout.newest_first else records)
    return None


def _parse_chat_messages(
    layout: _ChatPageLayout, tree: HtmlElement, messages: list[HtmlElement]
) -> Iterator[tuple[int, Record]]:
    entries = []
    sender = account = ""
    for message in messages:
        if name := message.xpath(f"normalize-space({layout.sender})"):
            sender, account = name, message.xpath(f"string({layout.account})")
        omissions = layout.omitted_messages.items()
        reason = next((reason for predicate, reason in omissions if message.xpath(predicate)), None)
        # On Meta's pages of comments and likes, a sentence takes the position of the sender.
        reason = "notice" if sender.endswith(".") and len(sender.split()) > 3 else reason
        date = re.split(r" UTC| \(", message.xpath(f"normalize-space({layout.date})"))[0]
        record = {"author": sender.partition(" via @")[0], "date": normalize_timestamp(date)}
        elements = message.xpath(layout.text)
        entries.append((record | {"kind": "chat", ACCOUNT_COLUMN: account}, elements, reason))
        for element in elements:
            element.tag = "div"  # so that `flatten_inline_tags` keeps it
    for image in tree.xpath("//img[contains(@class, 'emoji')][@alt]"):
        image.tail = image.get("alt") + (image.tail or "")
    for element in tree.xpath(
        f"//*[{_has_class('chatlog__markdown-preserve')} or @class='bubble']"
    ):
        element.set("style", "white-space:pre")
    flatten_inline_tags(tree, layout.omitted_parts)
    for number, (record, elements, reason) in enumerate(entries, start=1):
        text = "\n".join(map(render_text, elements))
        yield number, record | {"text": mark_text(text, reason) if reason else text}
