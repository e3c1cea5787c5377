"""WhatsApp's "Export chat", from Android and iOS.

Android: 31/12/2024, 21:41 - Ann: hi        iOS: [12/31/24, 9:41:05 PM] Ann: hi
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from nonstd.reading.dates import DateParser, find_meridiem
from nonstd.reading.formats.chat_logs import MAX_TITLE_LENGTH, strip_line_padding
from nonstd.reading.omissions import OMISSION_REASONS, mark_text
from nonstd.reading.sources import HEAD_SIZE, InputFile
from nonstd.reading.summary import FileReport, SkipReason
from nonstd.reading.tables import Record, RowBatch, batch_records, strip_blank_lines

_MONTH = r"[^\W\d]{3,9}"
_DATE = (
    rf"(?:\d{{1,4}}\u200f?[/.-] ?(?:\d\d?|{_MONTH})\u200f?[/.-] ?\d{{1,4}}\.?"
    rf"|\d\d? {_MONTH}\.? \d{{4}}|{_MONTH} \d\d?, \d{{4}})"
)
_TIME = r"\d\d?(?:[:.]|\sh\s)\d\d(?:[:.]\d\d)?[^\d\n\]:-]{0,24}?"
_TIMESTAMP = rf"(?P<timestamp>{_DATE}[^\d\n]{{1,8}}{_TIME}|{_TIME}, {_DATE})"
# The start of a message: in brackets (iOS), before a dash (Android), or before a colon.
_HEADER_STYLES = [
    re.compile(rf"^[\ufeff\u200e\u200f ]{{0,2}}{style}[ \xa0\u202f]+", re.M)
    for style in (rf"\[{_TIMESTAMP}\]", rf"{_TIMESTAMP}[ \xa0][-–]", rf"{_TIMESTAMP}:")
]
# Twitch logs can have the same timestamps, with the channel before the sender.
_SENDER = re.compile(r"(?:~\s|#[a-z]\w+ (?=\w+:))?([^\n]{1,80}?):(?:[ \xa0]|\n|$)")
# A notice such as `Ann changed the subject to "Plan: B"` has a colon but no sender.
_SYSTEM_NOTICE = re.compile(
    r""" (changed|created|added|removed|pinned|updated) | [„“«"][^"”“»]*$"""
)
_LEFT_TO_RIGHT_MARK = "\u200e"  # iOS puts it before all text that the app generates
_GENERATED_TEXT = re.compile(
    r"""
    ^<[^<>\n]*(omit|omis|omess|ocult|attached:|\b[Mm][eé]d(ia|ien|ya)\b|меді|меди)[^<>\n]*>$
    | ^<[^<>\n]*(ausgeschlossen|weggelaten|[Mm]ultimedia|album\ message)>$
    | \A<(?=[^<>\n]*[^\W\x00-\x7f])[^<>\n]*>\Z  # media, in other alphabets
    | \A(?P<file>.{1,200})(?P<type>\.\w{2,5})\ \([^()\n]+\)\n(?P=file)(?P=type)?$
    | \A[^\W\d]{4,12}:\n.*(\n[^\W\d]+:\ .*\(\d+\ \w+\))+\s*\Z  # a poll, in any language
    | ^[\w\ ]{1,25}:\ https://maps\.google\.com/\?q=\S+$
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
    | ^(Live-Standort\ wird\ geteilt|Position\ en\ direct\ partagée)\.?$
    | ^(Bild|[Ii]magen?|[Ii]mmagine|[Ii]magem|[Aa]fbeelding|[Vv][ií]d[eé]o
      |[AaÁá]udio|[Ss]ticker|GIF)
      \ (weggelassen|omitid[ao]|absente?|omis|omess[ao]|ocultad[ao]|weggelaten)$
    | \A(Nachrichten\ und\ Anrufe|Les\ messages\ et\ les\ appels|Los\ mensajes\ y\ las\ llamadas)
      \ .*WhatsApp.*
    | \Anull\Z | \APOLL:\n[\s\S]*^OPTION:[\s\S]* | \AEVENT:[\s\S]*^Event\ (Start|Cancel)[\s\S]*
    | \AMessages\ (and\ calls|to\ this\ \w+(\ and\ calls)?)\ are\ .{0,20}end-to-end\ encrypt.*
    | \ ?\u200e?<[^<>\n]{6,40}(was\ edited|bearbeitet|modifi\w+|editad[ao]|mensaje|bewerkt)\.?>$
    | \ ?\u200e<[^<>\n]*>\Z | \ \u200e[^\W\d]+(\ [^\W\d]+){1,3}\Z  # after a caption, on iOS
    """,
    re.M | re.X,
)
# iOS gives a group's notices the group or the actor as sender. Editors drop their direction mark.
_GROUP_NOTICE = re.compile(
    r"(?P<actor>[^\n]{1,60}?) (?:created (?:this )?group(?: [“\"].*[”\"])?|added [^\n]{1,200}"
    r"|removed [^\n]{1,60}|left|was added|joined using this group's invite link"
    r"|changed (?:the|this|their) (?:group|subject|phone number)[^\n]*)\.?\s*"
)
_ENCRYPTION_NOTICE = re.compile(
    "(?i)end-to-end|Ende-zu-Ende|bout en bout|extremo a extremo|ponta a ponta"
)
# A caption by the sender may follow.
_ANDROID_ATTACHMENT = re.compile(r".*(\(file attached\)|-WA\d+\.\w+ \()")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u2068\u2069]")


def is_whatsapp_export(head: str) -> bool:
    style = _detect_header_style(head)
    first = style.search(head)
    if not first:
        return False
    # A letter or a diary can start with a date too, but its dates are not followed by senders.
    has_sender = [bool(_SENDER.match(head, header.end())) for header in style.finditer(head)]
    sender_count = sum(has_sender)
    if head.count("\n", 0, first.start()) > 3:
        return first.start() <= MAX_TITLE_LENGTH and sender_count >= 5
    if style is _HEADER_STYLES[-1] and sender_count * 2 < len(has_sender):
        return False  # in "2024-12-31 21:41 ann: hi", the timestamp pattern consumes the name
    is_at_start = not head[: first.start()].strip() and not re.search(
        _MONTH, first["timestamp"][:8]
    )
    return sender_count > 1 or (sender_count == 1 and is_at_start)


def read_whatsapp_export(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    first_line_number = 1
    for text, style in _split_exports(strip_line_padding(file.read_text())):
        date_parser = DateParser(file.options.day_first)
        date_parser.infer_order_from_sequence(
            _extract_date_time(header["timestamp"]) for header in style.finditer(text)
        )
        for batch in batch_records(_parse_messages(text, style, first_line_number, report)):
            yield batch._replace(day_first=date_parser.day_first)
        first_line_number += text.count("\n")


def _split_exports(text: str) -> Iterator[tuple[str, re.Pattern[str]]]:
    """Split a file that concatenates an iOS export and an Android export, in either order."""
    style = _detect_header_style(text[:HEAD_SIZE])
    last_end = max((header.end() for header in style.finditer(text)), default=0)
    for other_style in _HEADER_STYLES[:2]:
        offsets = [header.start() for header in islice(other_style.finditer(text, last_end), 3)]
        if len(offsets) == 3:
            yield text[: offsets[0]], style
            text, style = text[offsets[0] :], other_style
            break
    yield text, style


def _detect_header_style(head: str) -> re.Pattern[str]:
    """Return the style of the first timestamp. Those of other styles are pasted text."""
    return min(
        _HEADER_STYLES, key=lambda style: match.start() if (match := style.search(head)) else 1e9
    )


def _parse_messages(
    text: str, style: re.Pattern[str], first_line_number: int, report: FileReport
) -> Iterator[tuple[int, Record]]:
    preamble, *parts = style.split(text)
    if preamble.strip():
        report.skip_rows(SkipReason.PREAMBLE, *range(1, preamble.count("\n") + 1))
    line_number = preamble.count("\n") + first_line_number
    senders = [_SENDER.match(entry) for entry in parts[1::2]]
    authors = {sender[1] for sender in senders if sender and not _is_group_notice(sender)}
    group_name = _find_group_name([sender for sender in senders if sender])
    for timestamp, entry, sender in zip(parts[::2], parts[1::2], senders, strict=True):
        if not sender or _SYSTEM_NOTICE.search(sender[1]):
            report.skip_rows(SkipReason.SYSTEM_NOTICE, line_number)
        elif not (body := strip_blank_lines(entry[sender.end() :])).strip():
            report.skip_rows(
                SkipReason.OMITTED, line_number, description=OMISSION_REASONS["notice"]
            )
        else:
            notice = _GROUP_NOTICE.fullmatch(body)
            is_notice = notice and (sender[1] not in authors or notice["actor"] == sender[1])
            text = (
                mark_text(body, "notice")
                if is_notice or sender[1] == group_name
                else _mark_generated_text(body)
            )
            record = {"author": sender[1], "text": _DIRECTION_MARKS.sub("", text)}
            yield line_number, record | {"date": _extract_date_time(timestamp), "kind": "chat"}
        line_number += entry.count("\n")


def _find_group_name(senders: list[re.Match[str]]) -> str | None:
    """On iOS, the encryption notice's sender is the group or, in a private chat, the contact."""
    if not senders or not _ENCRYPTION_NOTICE.search(senders[0].string[:300]):
        return None
    counts = Counter(sender[1] for sender in senders)
    is_group = len(counts) > 2 and (len(counts) > 3 or counts[senders[0][1]] * 4 < len(senders))
    return senders[0][1] if is_group and "WhatsApp" in senders[0].string[:500] else None


def _is_group_notice(sender: re.Match[str]) -> bool:
    """Return whether the message is a notice about a person, the only type that a group sends."""
    body = sender.string[sender.end() :]
    if body.startswith((_LEFT_TO_RIGHT_MARK, "Messages and calls are")):
        return True
    notice = _GROUP_NOTICE.fullmatch(body)
    names = notice and notice["actor"].split()
    return bool(names and names[0] != "I" and not any(word[0].islower() for word in names))


def _extract_date_time(timestamp: str) -> str:
    """Return the date and time in ASCII digits, without the localized words around them."""
    date = re.findall(_DATE, timestamp)[0]
    remainder = timestamp.replace(date, " ")
    time = re.findall(r"\d[\d:]*\d", re.sub(r"\.|\sh\s", ":", remainder))[0]
    result = _DIRECTION_MARKS.sub("", f"{date} {time} {find_meridiem(remainder)}")
    return result if result.isascii() else re.sub(r"\d", lambda digit: str(int(digit[0])), result)


def _mark_generated_text(message: str) -> str:
    if message.startswith(_LEFT_TO_RIGHT_MARK) and not _ANDROID_ATTACHMENT.match(message):
        return mark_text(message, "notice")
    message = message.removeprefix(_LEFT_TO_RIGHT_MARK)
    content = message.rstrip()
    marked = _GENERATED_TEXT.sub(
        lambda match: mark_text(match[0], "notice" if match[0] == content else "label"), content
    )
    return message if marked == content else marked
