"""Frozen copies of nonstd 0.1.0's chat and document readers. Their output must never change."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import docx
from docx.oxml.ns import qn
from lxml.etree import strip_tags
from pypdf import PdfReader

from nonstd.reading.decoding import decode_text
from nonstd.reading.formats.json_records import parse_json
from nonstd.reading.formats.pdf import join_pages, undo_typesetting
from nonstd.reading.formats.web_pages import (
    extract_cells,
    find_declared_encoding,
    flatten_inline_tags,
    parse_html,
    render_text,
)
from nonstd.reading.limits import MAX_COLUMNS
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport
from nonstd.reading.tables import CellGrid, MergedCell, strip_blank_lines


class RawRecord(NamedTuple):
    record_number: int  # the row, line or message number in the file
    author: str | None
    text: str | None  # an empty text consumed an id, and was then dropped
    id: str | None = None


_MONTH = r"[^\W\d]{3,9}"
_WHATSAPP_DATE = (
    rf"(?:\d{{1,4}}\u200f?[/.-] ?(?:\d\d?|{_MONTH})\u200f?[/.-] ?\d{{1,4}}\.?"
    rf"|\d\d? {_MONTH}\.? \d{{4}}|{_MONTH} \d\d?, \d{{4}})"
)
_WHATSAPP_TIME = r"\d\d?(?:[:.]|\sh\s)\d\d(?:[:.]\d\d)?[^\d\n\]:-]{0,24}?"
_WHATSAPP_TIMESTAMP = (
    rf"(?P<stamp>{_WHATSAPP_DATE}[^\d\n]{{1,8}}{_WHATSAPP_TIME}|{_WHATSAPP_TIME}, {_WHATSAPP_DATE})"
)
_WHATSAPP_LAYOUTS = [
    re.compile(rf"^[\u200e\u200f]?{layout}[ ]", re.M)
    for layout in (
        rf"\[{_WHATSAPP_TIMESTAMP}\]",
        rf"{_WHATSAPP_TIMESTAMP} [-–]",
        rf"{_WHATSAPP_TIMESTAMP}:",
    )
]
# Twitch's logs can have these timestamps too, with the channel before the sender.
_WHATSAPP_SENDER = re.compile(r"(?:~\s|#[a-z]\w+ (?=\w+:))?([^\n]{1,80}?):(?: |\n|$)")
# A notice such as `Ann changed the subject to "Plan: B"` has a colon but no sender.
_WHATSAPP_NOTICE = re.compile(
    r""" (changed|created|added|removed|pinned|updated) | [„“«"][^"”“»]*$"""
)
_LEFT_TO_RIGHT_MARK = "\u200e"  # iOS prefixes generated text with it
_WHATSAPP_GENERATED_TEXT = re.compile(
    r"""
    ^<[^<>\n]*(omit|omis|omess|ocult|attached:|\b[Mm][eé]d(ia|ien|ya)\b|меді|меди)[^<>\n]*>$
    | ^<[^<>\n]*(ausgeschlossen|weggelaten|[Mm]ultimedia|album\ message)>$
    | \A<(?=[^<>\n]*[^\W\x00-\x7f])[^<>\n]*>\Z  # media, in other alphabets
    | \A(?P<file>.{1,200})(?P<type>\.\w{2,5})\ \([^()\n]+\)\n(?P=file)(?P=type)?$
    | \A[^\W\d]{4,12}:\n.*(\n[^\W\d]+:\ .*\(\d+\ \w+\))+\s*\Z  # a poll, in any language
    | ^[\w\ ]{1,25}:\ https://maps\.google\.com/\?q=\S+$
    | ^\[[\d/.]{3,10},?\ \d\d?[:.]\d\d[^\]\n]{0,9}\]\ [^:\n]{1,80}:\ .*\n?  # pasted from a chat
    | ^[A-Z]{3}-\d{8}-WA\d+\.\w{2,5}\ \([^()\n]+\)$
    | ^(image|video|video\ note|audio|sticker|GIF|Contact\ card)\ omitted$
    | ^.{1,200}\.\w{2,5}\ \((file\ attached|Datei\ angehängt|fichier\ joint|archivo\ adjunto
      | arquivo\ anexado|file\ allegato|bestand\ bijgevoegd)\)$
    | ^.{1,200}\ \u200e?document\ omitted$
    | \A.{1,200}\.\w{2,5}(\ •\ \u200e.*|\ \u200e[<\w].*)\Z  # a document's name, on iOS
    | ^(Diese\ Nachricht\ wurde\ gelöscht|Du\ hast\ diese\ Nachricht\ gelöscht
      | Se\ eliminó\ este\ mensaje|Eliminaste\ este\ mensaje|Mensagem\ apagada
      | Esta\ mensagem\ foi\ apagada|Hai\ eliminato\ questo\ messaggio|Данное\ сообщение\ удалено
      | (U|Je)\ hebt\ dit\ bericht\ verwijderd|Verpasster\ (Sprach|Video)anruf
      | (Llamada|Videollamada)(\ de\ voz)?\ perdida|Appel\ (vocal|vidéo)\ manqué
      | Ce\ message\ a\ été\ supprimé|Vous\ avez\ supprimé\ ce\ message
      | Questo\ messaggio\ è\ stato\ eliminato|Dit\ bericht\ is\ verwijderd)\.?$
    | ^(This\ message\ was\ deleted|You\ deleted\ this\ message)\.?$
    | ^Waiting\ for\ this\ message(\.\ This\ may\ take\ a\ while)?\.?$
    | ^Missed\ (group\ )?(voice|video)\ call$ | ^(live\ )?[Ll]ocation(:\ https://\S+|\ shared)$
    | \Anull\Z | \A(POLL|EVENT):[\s\S]* | \AMessages\ and\ calls\ are\ end-to-end\ encrypted.*
    | \ ?\u200e?<[^<>\n]{6,40}(was\ edited|bearbeitet|modifi\w+|editad[ao]|mensaje|bewerkt)\.?>$
    | \ ?\u200e<[^<>\n]*>\Z | \ \u200e[^\W\d]+(\ [^\W\d]+){1,3}\Z  # after a caption, on iOS
    """,
    re.M | re.X,
)
_ANDROID_ATTACHMENT = re.compile(r".*(\(file attached\)|-WA\d+\.\w+ \()")  # a caption may follow
_MAX_TITLE_LENGTH = 500
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u2068\u2069]")


def is_whatsapp(head: str) -> bool:
    layout = _detect_whatsapp_layout(head)
    first = layout.search(head)
    if not first:
        return False
    # A letter or diary may begin with a date too, but only a chat's timestamps precede senders.
    has_sender = [
        bool(_WHATSAPP_SENDER.match(head, timestamp.end())) for timestamp in layout.finditer(head)
    ]
    sender_count = sum(has_sender)
    if head.count("\n", 0, first.start()) > 3:
        return first.start() <= _MAX_TITLE_LENGTH and sender_count >= 5
    if layout is _WHATSAPP_LAYOUTS[-1] and sender_count * 2 < len(has_sender):
        return False  # in "2024-12-31 21:41 ann: hi", the timestamp pattern consumes the name
    starts_file = not head[: first.start()].strip() and not re.search(_MONTH, first["stamp"][:8])
    return sender_count > 1 or (sender_count == 1 and starts_file)


def read_whatsapp(file: InputFile) -> Iterator[RawRecord]:
    preamble, *parts = _detect_whatsapp_layout(file.read_head()).split(file.read_text())
    line_number = preamble.count("\n") + 1
    for message in parts[1::2]:
        sender = _WHATSAPP_SENDER.match(message)
        if (
            sender
            and not _WHATSAPP_NOTICE.search(sender[1])
            and (text := _strip_generated_text(message[sender.end() :])).strip()
        ):
            yield RawRecord(line_number, sender[1], text)
        line_number += message.count("\n")


def _detect_whatsapp_layout(head: str) -> re.Pattern[str]:
    """The layout of the first timestamp; timestamps in other layouts are pasted text."""
    return min(
        _WHATSAPP_LAYOUTS,
        key=lambda layout: match.start() if (match := layout.search(head)) else 1e9,
    )


def _strip_generated_text(message: str) -> str:
    if message.startswith(_LEFT_TO_RIGHT_MARK) and not _ANDROID_ATTACHMENT.match(message):
        return ""
    message = message.removeprefix(_LEFT_TO_RIGHT_MARK)
    text = _WHATSAPP_GENERATED_TEXT.sub("", message.rstrip())
    return strip_blank_lines(
        _DIRECTION_MARKS.sub("", message if text == message.rstrip() else text)
    )


_LOG_DATE = r"\d{1,4}[/.-]\d\d?(?:[/.-]\d{0,4})?|[A-Z][a-z]{2,8} \d\d?, \d{4}"
_LOG_TIMESTAMP = (
    rf"(?P<stamp>(?:(?:{_LOG_DATE}),?[ T])?\d\d?:\d\d(?P<seconds>:\d\d)?(?:\.\d+)?"
    r"(?:\s?[AaPp]\.?[Mm]\b\.?)?(?:Z| UTC| GMT|[+-]\d\d:?\d\d)?)"
)
_LOG_NAME = r"(?P<name>[^\s:-][^:\t]{0,79}?)"
# Each layout matches the prefix of a message. A timestamp without a name starts a notice.
_LOG_LAYOUTS = [
    re.compile(layout)
    for layout in (
        rf"{_LOG_TIMESTAMP}\s+From\s+{_LOG_NAME}(?:\s+[Tt]o\s[^:]{{1,80}})? ?:(?: |$)",  # Zoom
        rf"[\[(]{_LOG_TIMESTAMP}[\])]\s+(?:#\w+ )?(?:{_LOG_NAME}:(?: |$))?",  # Pidgin, Skype
        rf"{_LOG_TIMESTAMP}(?: -)?\s+(?:{_LOG_NAME}:(?:\s|$))?",
        rf"{_LOG_NAME} [\[(]{_LOG_TIMESTAMP}[\])]:(?: |$)",  # AIM, Yahoo
        rf"{_LOG_NAME}, \[{_LOG_TIMESTAMP}\]:?$",  # copied from Telegram
        rf"{_LOG_NAME} — (?:\w+ at )?{_LOG_TIMESTAMP}$",  # copied from Discord
    )
]
# `The topic is: cats` has a colon but no sender.
_LOG_NOTICE = re.compile(
    r"^\*|<AUTO-REPLY>|^(Unable to|Error|Announcement)\b"
    r"| (has|is|was|left|entered|joined|changed)\b"
)
_LOG_SESSION_MARKER = re.compile(
    r"# (Start|Stop) logging at |Conversation with .* at .* on |Session \w+ \("
)
# Zoom quotes the message that is answered.
_LOG_GENERATED_TEXT = re.compile(r'\A\s*(Replying to ".*"\n|(Reacted to|Removed a .* from) ".*)')


def is_chat_log(head: str) -> bool:
    lines = [line for line in head.split("\n") if line.strip()]
    if not (layout := _detect_log_layout(lines)):
        return False
    prefixes = [match for match in map(layout.match, lines) if match]
    senders = Counter(filter(None, map(_get_log_sender, prefixes)))
    # A timetable has times and colons too, but no seconds and no repeated names.
    is_conversation = len(senders) < senders.total() or bool(prefixes[0]["seconds"])
    starts_early = head.find(prefixes[0].string) <= _MAX_TITLE_LENGTH
    has_session_marker = bool(_LOG_SESSION_MARKER.match(lines[0]))
    has_enough_senders = senders.total() > max(1, len(prefixes) / 10)
    has_enough_messages = has_enough_senders and len(prefixes) >= min(10, len(lines) / 3)
    return has_session_marker or (is_conversation and starts_early and has_enough_messages)


def read_chat_log(file: InputFile) -> Iterator[RawRecord]:
    layout = _detect_log_layout(file.read_head().split("\n"))
    assert layout
    for line_number, prefix, lines in _split_log_entries(file.iter_lines(), layout):
        if prefix and (sender := _get_log_sender(prefix)):
            indent = "" if lines[0] else "\t"
            text = "\n".join(line.removeprefix(indent) for line in lines)
            text = _LOG_GENERATED_TEXT.sub("", text)
            yield RawRecord(line_number, sender, strip_blank_lines(text))


def _detect_log_layout(lines: list[str]) -> re.Pattern[str] | None:
    """The layout of the first timestamp; timestamps in other layouts are pasted text."""
    return next((layout for line in lines for layout in _LOG_LAYOUTS if layout.match(line)), None)


def _get_log_sender(prefix: re.Match[str]) -> str | None:
    name = prefix["name"]
    return name if name and len(name.split()) <= 6 and not _LOG_NOTICE.search(name) else None


def _split_log_entries(
    lines: Iterable[str], layout: re.Pattern[str]
) -> Iterator[tuple[int, re.Match[str] | None, list[str]]]:
    """Yield each entry's first line number, its match of `layout`, and its lines of text."""
    start, prefix = 1, None
    entry_lines: list[str] = []
    for line_number, line in enumerate(lines, start=1):
        line = line.removesuffix("\n")
        if (match := layout.match(line)) or _LOG_SESSION_MARKER.match(line):
            yield start, prefix, entry_lines
            start, prefix, entry_lines = line_number, match, []
        entry_lines.append(line[match.end() :] if match else line)
    yield start, prefix, entry_lines


_TELEGRAM_SIGNATURE = re.compile(
    r'"type":\s*"(personal_chat|bot_chat|saved_messages|(private|public)_(\w*group|channel))"'
    r'|"about":\s*"[^"]*Telegram'
)
_MESSENGER_NOTICE = re.compile(
    r"Liked a message|Reacted \S+ to your message ?|You are now connected on Messenger\.?"
    r"|.{1,60} (sent an attachment|unsent a message|(joined|left) the (group|call|video chat))\."
    r"|.{1,60} (added .* to the group|named the group .*|set (the|your|\w+ own) nickname .*)\."
)


def is_telegram_json(head: str) -> bool:
    has_signature = _TELEGRAM_SIGNATURE.search(head) or (
        '"messages"' in head and '"from_id"' in head
    )
    return head.lstrip().startswith("{") and bool(has_signature)


def read_telegram_json(file: InputFile) -> Iterator[RawRecord]:
    export = parse_json(file)
    chat_lists = [export.get(key, {}).get("list", []) for key in ("chats", "left_chats")]
    chats = [export] if "messages" in export else [chat for chats in chat_lists for chat in chats]
    messages = (message for chat in chats for message in chat.get("messages", []))
    accounts_by_name: dict[str, object] = {}
    for number, message in enumerate(messages, 1):
        is_forwarded = "forwarded_from" in message or "via_bot" in message
        if message.get("type", "message") != "message" or is_forwarded:
            continue
        name, account, text = message.get("from"), message.get("from_id"), message.get("text") or ""
        if name and accounts_by_name.setdefault(name, account) != account:
            name = f"{name} ({account})"
        if not isinstance(text, str):
            parts = (part for part in text if isinstance(part, str) or part["type"] != "blockquote")
            text = "".join(part if isinstance(part, str) else part["text"] for part in parts)
        yield RawRecord(number, name or account, text)


def is_telegram_html(head: str) -> bool:
    return 'class="page_body chat_page"' in head and 'class="history"' in head


def read_telegram_html(file: InputFile) -> Iterator[RawRecord]:
    page, sender = flatten_inline_tags(parse_html(file.read_text(), "//blockquote"), {}), ""
    for number, body in enumerate(page.xpath("//div[@class='history']/div/div[@class='body']"), 1):
        parts = {part.get("class"): part for part in body}
        if "from_name" in parts:
            sender = render_text(parts["from_name"])
        if "forwarded body" not in parts and " via @" not in sender:
            yield RawRecord(number, sender, render_text(parts["text"]) if "text" in parts else "")


def is_messenger(head: str) -> bool:
    return all(f'"{key}"' in head for key in ("participants", "sender_name", "timestamp_ms"))


def read_messenger(file: InputFile) -> Iterator[RawRecord]:
    for number, message in reversed(list(enumerate(parse_json(file)["messages"], start=1))):
        text = _fix_mojibake(message.get("content") or "")
        is_event = "call_duration" in message or message.get("type") in ("Subscribe", "Unsubscribe")
        if not is_event and not _MESSENGER_NOTICE.fullmatch(text):
            yield RawRecord(number, _fix_mojibake(message.get("sender_name") or ""), text)


def _fix_mojibake(text: str) -> str:
    """Messenger escapes each UTF-8 byte as a separate character: ’ is written â\\x80\\x99."""
    return text if text.isascii() or max(text) > "\xff" else decode_text(text.encode("latin-1"))


_PARAGRAPH_TAG, _RUN_TAG = qn("w:p"), qn("w:r")
# A text box is stored twice, the second time as a fallback for old versions of Word.
_HIDDEN_WORD_ELEMENTS = (
    ".//w:tr[w:trPr/w:del] | .//w:del[not(parent::w:rPr)] | .//w:moveFrom[not(parent::w:rPr)]"
    " | .//*[local-name()='Fallback'] | .//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]"
    " | .//w:sdt[w:sdtPr/w:showingPlcHdr]/w:sdtContent//w:r"
)
_DELETED_PARAGRAPH_MARK = "/".join(map(qn, ("w:pPr", "w:rPr", "w:del")))


def extract_html(file: InputFile) -> tuple[str, list[CellGrid]]:
    """The page's visible text and its innermost tables."""
    markup = file.read_text(declared_encoding=find_declared_encoding(file.read_bytes()))
    page = flatten_inline_tags(parse_html(markup, "//nav | //del"), {})
    return render_text(page), list(map(extract_cells, page.xpath("//table[not(.//table)]")))


def extract_pdf(file: InputFile) -> str:
    pages = [page.extract_text().strip() for page in PdfReader(io.BytesIO(file.read_bytes())).pages]
    return undo_typesetting(join_pages(pages, FileReport(file.name, file.source_index)))


def extract_word(file: InputFile) -> tuple[str, list[CellGrid]]:
    """The document's visible text and its tables, with tracked changes accepted."""
    body = docx.Document(io.BytesIO(file.read_bytes())).element.body
    for element in body.xpath(_HIDDEN_WORD_ELEMENTS):
        element.getparent().remove(element)
    strip_tags(body, qn("w:sdt"), qn("w:sdtContent"))
    return _extract_word_text(body), [_extract_word_cells(table) for table in body.tbl_lst]


def _extract_word_cells(table: Any) -> CellGrid:
    rows: CellGrid = []
    for row in table.tr_lst:
        previous_row = rows[-1] if rows else []
        cells = [""] * min(row.grid_before, MAX_COLUMNS)
        for cell in row.tc_lst:
            is_merged = cell.vMerge == "continue" and len(cells) < len(previous_row)
            cells.append(
                MergedCell(previous_row[len(cells)]) if is_merged else _extract_word_text(cell)
            )
            cells += [""] * min(cell.grid_span - 1, MAX_COLUMNS - len(cells))
        rows.append(cells)
    return rows


def _extract_word_text(element: Any) -> str:
    parts = []
    for paragraph in element.iter(_PARAGRAPH_TAG):
        for run in paragraph.iter(_RUN_TAG):
            if next(run.iterancestors(_PARAGRAPH_TAG)) is paragraph:
                parts.append(run.text)
        if paragraph.find(_DELETED_PARAGRAPH_MARK) is None:
            parts.append("\n")
    return "".join(parts).removesuffix("\n").replace("\N{SOFT HYPHEN}", "")
