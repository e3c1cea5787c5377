"""Mail in .eml and mbox files. The author is the sender's address."""

import io
import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart

from nonstd.errors import InputError
from nonstd.reading.decoding import decode_text
from nonstd.reading.omissions import QUOTE_ESCAPE, mark_text
from nonstd.reading.sources import InputFile, OptionRequiredError
from nonstd.reading.summary import FileReport, SkipReason
from nonstd.reading.tables import Record, RowBatch, batch_records
lazy from nonstd.reading.formats.web_pages import (
    find_declared_encoding,
    flatten_inline_tags,
    parse_html,
    render_text,
    set_text,
)

# A body line such as "From 9:00 to 10:30" does not match: it has no date before its time.
_MBOX_SEPARATOR = re.compile(
    rb"From (\S* .*(\b[A-Z][a-z]{2} +\d+|\d{4}-\d\d-\d\d)[ T]+\d\d?:\d\d|(- ?)?$)"
)
_ADDRESS = re.compile(r"<([^<>\s]+@[^<>\s]+)>")
_HEADER_NAME = re.compile(r"^([\w-]+):", re.M)
# XPath -> omission reason.
_HTML_OMISSIONS = {
    "//*[@id='Signature' or @id='signature' or contains(@class, 'gmail_signature')"
    " or contains(@class, 'moz-signature')"
    " or contains(@class, 'protonmail_signature')]": "signature",
    # Gmail wraps a forward in this. Around a <blockquote>, it also contains inline replies.
    "//div[contains(@class, 'gmail_quote')][not(blockquote)][div[@class='gmail_attr']]"
    " | //*[contains(@class, 'moz-forward-container')]": "forward",
    "//*[contains(@class, 'yahoo_quoted')]"
    " | //div[@class='gmail_attr'][following-sibling::blockquote]": "quotation",
    # Outlook's quotation is all that follows its headers.
    "//div[@id='divRplyFwdMsg'] | //div[@id='divRplyFwdMsg']/following-sibling::*": "quotation",
}
_INVISIBLE_CHARACTER = re.compile("[\ufeff\ufffc\0]")
_AUTOMATIC_SENDER = re.compile(r"(?i)(mailer-daemon|postmaster|mail delivery (sub)?system)(@|$)")
_AUTOMATIC_SUBJECT = re.compile(
    r"(?i)(automatic reply|auto(matische antwort|-?reply|matisch antwoord)"
    r"|out of office( autoreply)?"
    r"|réponse automatique|respuesta automática|undeliverable) ?:"
)


def is_mail(head: str) -> bool:
    """Detect mail in storage format. A mail that was printed or saved as text is a document."""
    headers = {name.lower() for name in _HEADER_NAME.findall(head.partition("\n\n")[0])}
    if _MBOX_SEPARATOR.match(head[:200].encode()):
        return "from" in headers
    raw_headers = headers & {"message-id", "received", "mime-version", "content-type"}
    return bool(_HEADER_NAME.match(head) and "from" in headers and raw_headers)


def read_mail(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    report.platform = "mail"
    return batch_records(_parse_messages(file, report))


def _parse_messages(file: InputFile, report: FileReport) -> Iterator[tuple[int, Record]]:
    head = file.read_head().lstrip()
    is_mbox = head.startswith("From ")
    if not is_mbox and not _HEADER_NAME.match(head):
        raise InputError("It does not begin with mail headers. Export it again as .eml or mbox.")
    messages = _split_mbox(file) if is_mbox else [b"".join(_iter_byte_lines(file)).lstrip()]
    for number, data in enumerate(messages, start=1):
        try:
            record = parse_raw_mail(data, file)
        except OptionRequiredError:
            raise
        except Exception:  # the email package raises many exception types for malformed headers
            report.skip_rows(SkipReason.DAMAGED, number)
            continue
        if record["text"]:
            yield number, record if is_mbox else {"id": str(file.path)} | record
        else:
            report.skip_rows(SkipReason.ATTACHMENTS_ONLY, number)


def _iter_byte_lines(file: InputFile) -> Iterator[bytes]:
    """Yield LF-terminated lines as bytes, because every MIME part has its own charset."""
    if file.detect_encoding() in ("utf-16", "utf-32"):  # the parser requires ASCII headers
        yield from map(str.encode, file.iter_lines())
        return
    with io.TextIOWrapper(file.open_stream(), "latin-1") as stream:
        for line in stream:
            yield line.encode("latin-1").removeprefix(b"\xef\xbb\xbf")


def _split_mbox(file: InputFile) -> Iterator[bytes]:
    """The `mailbox` module requires a path, and uploaded texts must not be written to disk."""
    lines: list[bytes] = []
    for line in _iter_byte_lines(file):
        if _MBOX_SEPARATOR.match(line[:200]):
            if any(map(bytes.strip, lines)):
                yield b"".join(lines)
            lines = []
        else:
            lines.append(line[1:] if line.startswith(b">From ") else line)
    yield b"".join(lines)


def parse_raw_mail(data: bytes, file: InputFile) -> dict[str, str | None]:
    """Parse one MIME message into a record. `file` decodes the parts without a charset."""
    message = message_from_bytes(data, policy=policy.default)
    name, address = _parse_from_header(message)
    body = _INVISIBLE_CHARACTER.sub("", _extract_body(message, file)).lstrip("\n").rstrip()
    sent_at = message["date"].datetime if message["date"] else None
    return {
        "author": address.lower() if "@" in address else address,
        "text": mark_text(body, "automatic") if _is_automatic(message, address) else body,
        "date": sent_at.isoformat() if sent_at else message["sent"] and str(message["sent"]),
        "sender_name": name,
        "subject": _decode_header(str(message["subject"] or "")),
        "kind": "mail",
    }


def _is_automatic(message: EmailMessage, address: str) -> bool:
    """Detect a bounce, a read receipt or an out-of-office reply."""
    return bool(
        str(message["auto-submitted"]).lower().startswith("auto-replied")
        or message.get_content_type() == "multipart/report"
        or any(name in message for name in ("x-autoreply", "x-autorespond", "x-failed-recipients"))
        or _AUTOMATIC_SENDER.match(address)
        or _AUTOMATIC_SUBJECT.match(str(message["subject"]))
    )


def _parse_from_header(message: EmailMessage) -> tuple[str, str]:
    """Return the sender's display name and address."""
    sender = next(iter(message["from"].addresses), None) if message["from"] else None
    name = _decode_header(sender.display_name) if sender else ""
    address = _decode_header(sender.addr_spec) if sender else ""
    if "@" not in address:  # a bare name, or a name with an unquoted comma
        address = _decode_header(str(message["from"] or "")).strip('"')
        if match := _ADDRESS.search(address):
            name, address = address[: match.start()], match[1]
    if " via " in name:  # a mailing list replaces the member's address by its own
        name = name.partition(" via ")[0].strip("'")
        candidates = _ADDRESS.findall(f"{message['x-original-from']} {message['reply-to']}")
        address = next((other for other in candidates if other.lower() != address.lower()), name)
    return name, address


def _decode_header(header: str) -> str:
    """Decode raw non-ASCII bytes, which the parser returns as surrogate escapes."""
    return header if header.isascii() else decode_text(header.encode(errors="surrogateescape"))


def _extract_body(message: EmailMessage, file: InputFile) -> str:
    """Return the plain text or, if that is blank, the HTML. Images can split it into parts."""
    for subtype in ("plain", "html"):
        text = "\n".join(
            _extract_part_text(part, file) for part in _find_body_parts(message, subtype)
        )
        if text.strip():
            return text
    return ""


def _find_body_parts(part: MIMEPart, subtype: str) -> list[MIMEPart]:
    if part.is_attachment() or part.get_content_maintype() == "message":
        return []
    if not part.is_multipart():
        return [part] if part.get_content_type() == f"text/{subtype}" else []
    parts: list[MIMEPart] = []
    follows_image = False
    for child in part.iter_parts():
        # A mailing list appends its footer as an inline part that follows no image.
        is_extra = child.get_filename() or (child.get_content_disposition() and not follows_image)
        if not parts or (part.get_content_subtype() in ("mixed", "related") and not is_extra):
            parts += _find_body_parts(child, subtype)
        follows_image = child.get_content_maintype() not in ("text", "multipart")
    return parts


def _extract_part_text(part: MIMEPart, file: InputFile) -> str:
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    charset = part.get_content_charset()
    if part.get_content_subtype() == "html":
        return _render_html_body(data, charset, file)
    text = _decode_part(data, charset, file)
    if str(part.get_param("format")).lower() == "flowed":
        # Undo the space-stuffing and the soft line breaks of format=flowed (RFC 3676).
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?m)^ ", "", re.sub(r"(?m)^ (?= *>)", f" {QUOTE_ESCAPE}", text))
        text = re.sub(r"(?m)^(?!>|-- $)(.*) \n(?=[^>\n])", rf"\1{space}", text)
    return text


def _decode_part(data: bytes, charset: str | None, file: InputFile) -> str:
    """A declared `charset` takes precedence over the `encoding` option, and gives no warning."""
    return (
        decode_text(data, charset)
        if charset and charset != "us-ascii"
        else file.decode_content(data)
    )


def _render_html_body(data: bytes, charset: str | None, file: InputFile) -> str:
    """Render block quotes with the prefix ">", so that the rules for plain text apply."""
    markup = _decode_part(data, charset or find_declared_encoding(data), file)
    tree = flatten_inline_tags(parse_html(markup), _HTML_OMISSIONS)
    for quotation in list(tree.iter("blockquote")):
        # An editor's "indent" command creates a <blockquote> without a border.
        style = quotation.get("style", "").replace(" ", "")
        if quotation.get("type") or "border:none" not in style or "border-left" in style:
            set_text(quotation, re.sub(r"(?m)^", "> ", render_text(quotation)))
    return render_text(tree)
