"""A frozen copy of nonstd 0.1.0's mail reader. Its output must never change."""

import io
import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart
from itertools import groupby

import quotequail

from nonstd.case.migrations.format1_readers import RawRecord
from nonstd.reading.decoding import decode_text
from nonstd.reading.formats.web_pages import (
    find_declared_encoding,
    flatten_inline_tags,
    parse_html,
    render_text,
)
from nonstd.reading.sources import InputFile

# Requires a day of the month, so that a body's "From 9:00 to 10:30..." does not match.
_MBOX_SEPARATOR = re.compile(
    rb"From (\S* .*(\b[A-Z][a-z]{2} +\d+|\d{4}-\d\d-\d\d)[ T]+\d\d?:\d\d|(- ?)?$)"
)
_ADDRESS = re.compile(r"<([^<>\s]+@[^<>\s]+)>")
_HEADER = re.compile(r"^([\w-]+):", re.M)
_QUOTED_OR_SIGNATURE_ELEMENTS = (
    "//*[@id='Signature' or @id='signature'] | //*[contains(@class, 'yahoo_quoted')"
    " or contains(@class, 'gmail_signature') or contains(@class, 'moz-signature')"
    " or contains(@class, 'protonmail_signature') or contains(@class, 'moz-forward-container')]"
    # Gmail wraps a forward in this. Around a quotation, it holds the answers as well.
    " | //div[contains(@class, 'gmail_quote')][not(blockquote)][div[@class='gmail_attr']]"
    " | //div[@class='gmail_attr'][following-sibling::blockquote]"
)
# What mail clients insert for an image or a link's target in the plain-text part.
_PLACEHOLDERS = re.compile(
    r"\[(cid:|image: )[^\]\n]*\]|(?<=\S)<(mailto:|https?://|tel:)[^<>\s]*>|[\ufeff\ufffc\0]"
)

# quotequail is slow, so it is called only on lines of a plausible length.
_MIN_ATTRIBUTION_LENGTH, _MAX_ATTRIBUTION_LENGTH = 15, 300
_FORWARD_MARKER = re.compile(
    r"\s*-{2,} ?(Original Message|Forwarded (by|message)|next part)\b", re.I
)
_QUOTE_PREFIX = re.compile(r" {0,3}>(?![:;=<]|[._]+[<>])")  # but >:( and >.< are emoticons
# A line may be broken inside "<ann@example.org> wrote:", and what follows is no quotation.
_WRAPPED_ADDRESS = re.compile(r"(?<=\w)\n(?=>[\w ]{0,12}:\n\n>)")
_FROM_HEADER = re.compile(r"\W{0,4}(From|Von|De|Van|Da|Från|Fra|Od|От|发件人|差出人) ?[:：]")
_OTHER_HEADER = re.compile(
    r"\W{0,4}(Sent|Date|To|Subject|Gesendet|An|Betreff|Envoyé|À|Objet|Enviado( el)?|Para|Asunto"
    r"|Verzonden|Aan|Onderwerp|Inviato|Oggetto|Enviada( em)?|Assunto|Datum|Data|Fecha"
    r"|Skickat|Sendt|Till?|Ämne|Emne|Wysłano|Do|Temat|Отправлено|Кому|Тема|发送时间|收件人|主题"
    r"|送信日時|宛先|件名) ?[:：]"
)
_RULED_TITLE = re.compile(r"-{5,} ?\w[\w' ]{3,40}-{5,}\s*")
# Lotus Notes quotes a message under its sender and time, without "From:".
_LOTUS_NOTES_TIMESTAMP = re.compile(
    r"(.*\bon|\s*) ?\d\d/\d\d/\d{2,4} \d\d:\d\d(:\d\d)?( [AP]M)?\s*"
)
# In any language, an attribution line has a verb of writing, an address, or a year and a time.
_ATTRIBUTION_LINE = re.compile(
    r"(wrote|writes|ha scritto|escreveu|escribió|(skrev|schreef|napisał).*|<\S+@\S+>.{0,30}"
    r"|\b(19|20)\d\d\b.{0,30}\d[:.]\d\d\b.*) ?[:：]\s*$"
)

_SIGNATURE = re.compile(
    r"\s*(--|_{10,}|Sent (from|via|with) (my|Mail|Outlook|Yahoo|Proton|Gmail)\b.{0,50}"
    r"|(Von meinem|Envoyé de mon|Enviado (desde mi|do meu)|Inviato da|Verstuurd vanaf mijn)"
    r" iP.{0,20}|Get Outlook for .{0,80}|(CONFIDENTIALITY NOTICE|DISCLAIMER)\b.*"
    r"|This (e-?mail|message) .{0,80}(confidential|intended (only|solely)).*)\s*"
)
_CLOSING = re.compile(
    r"\s*((best|kind|warm|many|with) )?(regards|wishes|thanks|thank you|cheers|best|sincerely"
    r"|yours( sincerely| faithfully| truly)?|all the best)[,.!]?\s*",
    re.I,
)
_NAME = re.compile(r"\s*-? ?[A-ZÀ-Þ][\w.'’-]*(,? [A-ZÀ-Þ][\w.'’-]*){0,3}(?<![a-z]\.)\s*")
_POSTSCRIPT = re.compile(r"\s*P\.? ?S\b", re.I)
_MAX_SIGNATURE_LINES = 12


def is_mail(head: str) -> bool:
    headers = {name.lower() for name in _HEADER.findall(head.partition("\n\n")[0])}
    starts_with_header = _HEADER.match(head) or _MBOX_SEPARATOR.match(head[:200].encode())
    return (
        bool(starts_with_header)
        and "from" in headers
        and bool(headers & {"message-id", "date", "received", "sent"})
    )


def read_mail(file: InputFile) -> Iterator[RawRecord]:
    is_mbox = file.read_head().lstrip().startswith("From ")
    if not is_mbox and not _HEADER.match(file.read_head().lstrip()):
        return
    messages = _split_mbox(file) if is_mbox else [b"".join(_iter_byte_lines(file)).lstrip()]
    for number, data in enumerate(messages, start=1):
        try:
            message = message_from_bytes(data, policy=policy.default)
            name, address = _parse_sender(message)
            text = _strip_quotations(_PLACEHOLDERS.sub("", _extract_body(message)), name)
            # 0.1.0 also skipped a message whose date or subject could not be parsed.
            _ = message["date"], message["subject"]
        except Exception:
            continue
        if text and not str(message["auto-submitted"]).lower().startswith("auto-replied"):
            author = address.lower() if "@" in address else address
            yield RawRecord(number, author, text, None if is_mbox else str(file.path))


def _iter_byte_lines(file: InputFile) -> Iterator[bytes]:
    """Lines with normalized endings, undecoded because each MIME part declares its charset."""
    if file.detect_encoding() in ("utf-16", "utf-32"):  # the parser requires ASCII headers
        yield from map(str.encode, file.iter_lines())
        return
    with io.TextIOWrapper(file.open_stream(), "latin-1") as stream:
        for line in stream:
            yield line.encode("latin-1").removeprefix(b"\xef\xbb\xbf")


def _split_mbox(file: InputFile) -> Iterator[bytes]:
    """`mailbox.mbox` requires a path, and texts must not be written to disk."""
    lines: list[bytes] = []
    for line in _iter_byte_lines(file):
        if _MBOX_SEPARATOR.match(line[:200]):
            if any(map(bytes.strip, lines)):
                yield b"".join(lines)
            lines = []
        else:
            lines.append(line[1:] if line.startswith(b">From ") else line)
    yield b"".join(lines)


def _parse_sender(message: EmailMessage) -> tuple[str, str]:
    """The sender's display name and address."""
    sender = next(iter(message["from"].addresses), None) if message["from"] else None
    name = _decode_header(sender.display_name) if sender else ""
    address = _decode_header(sender.addr_spec) if sender else ""
    if "@" not in address:  # a bare name, or one with an unquoted comma
        address = _decode_header(str(message["from"] or "")).strip('"')
        if match := _ADDRESS.search(address):
            name, address = address[: match.start()], match[1]
    if " via " in name:  # a mailing list replaces the member's address with the list's
        name = name.partition(" via ")[0].strip("'")
        candidates = _ADDRESS.findall(f"{message['x-original-from']} {message['reply-to']}")
        address = next((other for other in candidates if other.lower() != address.lower()), name)
    return name, address


def _decode_header(header: str) -> str:
    """The parser returns a header's non-ASCII bytes as surrogate escapes."""
    return header if header.isascii() else decode_text(header.encode(errors="surrogateescape"))


def _extract_body(message: EmailMessage) -> str:
    """The plain text, or the HTML if that is blank. An inline image may split it into parts."""
    for subtype in ("plain", "html"):
        if (first := message.get_body((subtype,))) is None:
            continue
        parts = [first]
        if message.get_content_subtype() == "mixed":
            parts += [part for part in message.iter_parts() if _is_continuation(part, first)]
        if (text := "\n".join(map(_decode_part, parts))).strip():
            return text
    return ""


def _is_continuation(part: MIMEPart, first: MIMEPart) -> bool:
    """Mailing lists add footers as parts too, but with an inline disposition."""
    is_unlabelled = not part.get_content_disposition() and not part.get_filename()
    has_same_type = part.get_content_type() == first.get_content_type()
    return is_unlabelled and part is not first and has_same_type


def _decode_part(part: MIMEPart) -> str:
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    charset = part.get_content_charset()
    if part.get_content_subtype() == "html":
        return _render_html_body(data, charset)
    text = decode_text(data, charset)
    if str(part.get_param("format")).lower() == "flowed":
        # Undo the mail client's space stuffing and soft line breaks (RFC 3676).
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?m)^ ", "", text)
        text = re.sub(r"(?m)^(?!>|-- $)(.*) \n(?=[^>\n])", rf"\1{space}", text)
    return text


def _render_html_body(data: bytes, charset: str | None) -> str:
    """Render each quotation as a line of ">", so that the rules for plain text apply."""
    markup = decode_text(data, charset or find_declared_encoding(data))
    page = flatten_inline_tags(parse_html(markup, _QUOTED_OR_SIGNATURE_ELEMENTS), {})
    for quotation in list(page.iter("blockquote")):
        # An editor's "indent" button creates a blockquote without a border.
        style = quotation.get("style", "").replace(" ", "")
        if quotation.get("type") or "border:none" not in style or "border-left" in style:
            quotation.clear(keep_tail=True)
            quotation.text = ">"
    return render_text(page)


def _strip_quotations(body: str, sender_name: str) -> str:
    """Remove quotations, forwarded messages and signatures, but keep postscripts."""
    parts: list[str] = []
    # A signature ends at the next quotation, since inline replies may follow that.
    for lines in _split_unquoted_blocks(_WRAPPED_ADDRESS.sub("", body).split("\n")):
        start = _find_signature_start(lines, sender_name, follows_text=any(parts))
        paragraphs = "\n".join(lines[start:]).split("\n\n")
        parts += ["\n".join(lines[:start]).rstrip(), *filter(_POSTSCRIPT.match, paragraphs)]
    return "\n\n".join(part.lstrip("\n") for part in parts if part).rstrip()


def _split_unquoted_blocks(lines: list[str]) -> Iterator[list[str]]:
    """Yield the runs of lines without a ">" prefix, up to the first unmarked quotation."""
    runs = [
        (is_quoted, list(run))
        for is_quoted, run in groupby(lines, lambda line: bool(_QUOTE_PREFIX.match(line)))
    ]
    for position, (is_quoted, run) in enumerate(runs, start=1):
        if is_quoted:
            continue
        if position < len(runs):
            _drop_attribution_line(run)
        end = _find_unmarked_quotation(run)
        yield run[:end]
        if end < len(run):
            return


def _drop_attribution_line(lines: list[str]) -> None:
    """Delete a trailing "On Monday, Ann wrote:" from `lines`."""
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    if end and (start := _find_attribution_start(lines, end - 1)) is not None:
        del lines[start:]
    elif end > 1 and lines[end - 2].endswith("<") and lines[end - 1].rstrip().endswith(":"):
        del lines[end - 2 :]  # Gmail wraps the line before the address
    elif end and _ATTRIBUTION_LINE.search(lines[end - 1][-_MAX_ATTRIBUTION_LENGTH:]):
        del lines[end - 1 :]


def _find_unmarked_quotation(lines: list[str]) -> int:
    """The index at which a quoted or forwarded message starts, or `len(lines)`."""
    for index, line in enumerate(lines):
        if _FORWARD_MARKER.match(line) or _starts_header_block(lines, index):
            return index
        following = lines[index + 1 : index + 6]
        if _LOTUS_NOTES_TIMESTAMP.fullmatch(line[:200]) and _has_recipients(following):
            return index if line.strip()[0].isalpha() or " on " in line else max(index - 1, 0)
        is_self_quotation = line.rstrip().lower().endswith(" i wrote:")
        if not is_self_quotation and (start := _find_attribution_start(lines, index)) is not None:
            return start
    return len(lines)


def _has_recipients(lines: list[str]) -> bool:
    return {"To:", "cc:"} <= {line.strip()[:3] for line in lines}


def _find_attribution_start(lines: list[str], last: int) -> int | None:
    """The first index of a possibly wrapped attribution line that ends at index `last`."""
    if not lines[last].rstrip().endswith((":", "--")):
        return None
    for start in range(last, max(last - 3, -1), -1):
        line = " ".join(lines[start : last + 1])
        if len(line) > _MAX_ATTRIBUTION_LENGTH or not lines[start].strip():
            break
        if len(line) >= _MIN_ATTRIBUTION_LENGTH and len(quotequail.quote(line)) > 1:
            return start
    return None


def _starts_header_block(lines: list[str], index: int) -> bool:
    """Outlook introduces a quoted message with its headers only."""
    if _RULED_TITLE.fullmatch(lines[index]):  # "Forwarded Message", in any language
        return any(map(_FROM_HEADER.match, lines[index + 1 : index + 6]))
    if not _FROM_HEADER.match(lines[index]):
        return False
    return sum(bool(_OTHER_HEADER.match(line)) for line in lines[index + 1 : index + 6]) > 1


def _find_signature_start(lines: list[str], sender_name: str, follows_text: bool) -> int:
    """The index of the signature's first line, or `len(lines)`."""
    nonblank = [index for index, line in enumerate(lines) if line.strip()]
    words = re.findall(r"\w+", sender_name.casefold())
    names = [sorted(words), *([word] for word in words)] if words else []
    for rank, index in enumerate(nonblank):
        line = lines[index]
        if line == "-- ":
            return index
        if len(nonblank) - rank > _MAX_SIGNATURE_LINES:
            continue
        is_name = sorted(re.findall(r"\w+", line.casefold())) in names and line[-1] not in ",:?"
        follows_closing = _CLOSING.fullmatch(lines[nonblank[rank - 1]]) and _NAME.fullmatch(line)
        if (
            _SIGNATURE.fullmatch(line)
            or (is_name and (rank or follows_text))
            or (rank and follows_closing)
        ):
            return index
    return len(lines)
