"""Headers and signatures as they appear in the text of a printed or quoted mail."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nonstd.reading.dictionary import load_dictionary
from nonstd.reading.omissions import mark_text

ADDRESS = re.compile(r"(?<![\w.+'=-])[\w.+'=-]{1,64}@[\w-]+(?:\.[\w-]+)+")
BRACKETED_ADDRESS = re.compile(r"[<\[(] ?(mailto:)?[^\s<>@]{1,64}@[^\s<>]+")
_MAILBOX = re.compile(r"[^<\[]{0,80}[<\[](mailto:)?[^\s<>@]+@[^\s<>]+[>\]]")
YEAR = re.compile(r"(?<!\d)((19|20)\d\d|\d\d?[/.-]\d\d?[/.-]\d\d)(?!\d)")
TIME = re.compile(r"(?<![\d./])\d\d?[:.h]\d\d(?![./]?\d)|\d\d\.\d\d\.\d\d(?!\d) ?[A-Z+]")

# Role -> pattern of its localized header names. Mail clients do not display the "raw" headers.
_HEADER_NAMES = {
    "from": "from|von|de|van|da|från|fra|od|от|від|lähettäjä|feladó|kimden|de la|από|发件人|寄件者"
    "|差出人|보낸 ?사람",
    "sent": "sent|gesendet|envoyé( le)?|enviad[oa]( el| em)?|verzonden|inviato|skickat|sendt"
    "|wysłano|отправлено|lähetetty|odesláno|elküldve|gönderildi|trimis|发送时间|送信日時"
    "|보낸 ?날짜",
    "date": "date|datum|data|fecha|dato|дата|päivämäärä|dátum|tarih|日期|日付|날짜",
    "subject": "subject|betreff|objet|sujet|asunto|onderwerp|oggetto|assunto|ämne|emne|temat|тема"
    "|aihe|předmět|tárgy|konu|subiect|主题|主旨|件名|제목",
    "to": "to|an|à|a|pour|para|aan|till?|do|кому|vastaanottaja|komu|címzett|kime"
    "|收件人|宛先|받는 ?사람",
    "other": "b?cc|kopie|copie|reply-to|importance|attachments?|anlagen|categories|priority",
    "raw": "message-id|received|return-path|mime-version|content-[\\w-]+|x-[\\w-]+|delivered-to"
    "|in-reply-to|references",
}
_HEADER_ROLE = re.compile(
    "|".join(f"(?P<{role}>{names})" for role, names in _HEADER_NAMES.items()), re.I
)
_HEADER_LINE = re.compile(r"[\s*>]{0,8}([^\W\d][\w /-]{0,24}?)\*{0,2}\s?[:：](?!//)\*{0,2}\s*(.*)")
_UNIQUE_ROLES = ("from", "sent", "date", "subject", "to")
_TITLE_LINE = re.compile(r"\s*([_=-]{5,}|[A-ZÀ-Þ\d]\S*( +[A-ZÀ-Þ\d]\S*){1,5}(?<![.!?:,]))\s*")
_MAX_HEADER_LINES, _MAX_TITLE_LINES = 60, 4


class HeaderField(NamedTuple):
    role: str  # a key of `_HEADER_NAMES`, or "" for an unknown name
    value: str
    end: int  # index of the line after the field


class PrintedMail(NamedTuple):
    sender: str
    date: str | None
    subject: str | None
    text: str  # with the headers marked for omission
    is_raw: bool  # in storage format, so its MIME parts may be encoded


def has_timestamp(text: str) -> bool:
    return bool(YEAR.search(text) and TIME.search(text))


def get_header_role(line: str) -> str:
    """Return the role of the header in `line`, or "" if it is not a known header."""
    header = _HEADER_LINE.match(line[:1000])
    role = header and _HEADER_ROLE.fullmatch(header[1])
    return role.lastgroup or "" if role else ""


def parse_header_block(
    lines: Sequence[str], start: int, is_mail: bool = False
) -> list[HeaderField]:
    """Parse the mail headers that begin at line `start`; return [] if there are none.

    "From: Leeds", "To: York", "Date: Friday" are not mail headers. An address and a timestamp
    identify headers in any language. Without them, a "Sent" field is required, or a subject in a
    text that `is_mail`.
    """
    if not get_header_role(lines[start]) and not any(
        "@" in line for line in lines[start : start + 4]
    ):
        return []
    if not (fields := _parse_fields(lines, start)):
        return []
    first, roles = fields[0], {field.role for field in fields}
    address_count = sum(bool(ADDRESS.search(field.value)) for field in fields)
    is_timed = any(has_timestamp(field.value) for field in fields)
    if first.role and "from" in roles:
        other_count = len(roles - {"from", ""})
        has_mail_role = "sent" in roles or ("subject" in roles and (is_mail or is_timed))
        # Yahoo joins all headers on one line.
        is_joined = BRACKETED_ADDRESS.search(first.value) and has_timestamp(first.value)
        has_sender = any(field.role == "from" and ADDRESS.search(field.value) for field in fields)
        if (
            (other_count > 1 and (has_mail_role or address_count))
            or (other_count and has_sender)
            or is_joined
        ):
            return fields
    # Some clients put the subject and the date before the sender.
    leading = [field for number, field in enumerate(fields[:4], 1) if field.end == start + number]
    has_mailbox = any(_MAILBOX.fullmatch(field.value) for field in leading)
    is_sent = (has_mailbox and (is_timed or address_count > 1)) or (is_timed and address_count > 1)
    return fields if is_sent and len(fields) > 2 and (has_mailbox or "@" in first.value) else []


def _parse_fields(lines: Sequence[str], start: int) -> list[HeaderField]:
    fields: list[HeaderField] = []
    for index in range(start, min(start + _MAX_HEADER_LINES, len(lines))):
        line = lines[index][:1000]
        header, role = _HEADER_LINE.match(line), get_header_role(line)
        gap = index - fields[-1].end if fields else 0
        if role in _UNIQUE_ROLES and any(field.role == role for field in fields):
            break  # the next message's headers
        if header and (role or not gap or not fields[0].role):
            fields.append(HeaderField(role, header[2].strip(), index + 1))
        elif fields and not line.strip() and gap < 2:
            continue
        elif fields and not gap and _is_continuation(fields, lines[index : index + 2]):
            fields[-1] = HeaderField(
                fields[-1].role, f"{fields[-1].value} {line}".strip(), index + 1
            )
        else:
            break
    return fields


def _is_continuation(fields: list[HeaderField], lines: Sequence[str]) -> bool:
    """Return whether `lines[0]` continues the last field, as a wrapped or table-cell value."""
    last_field = fields[-1]
    if not last_field.value:
        return True
    if last_field.role == "raw" and lines[0][:1].isspace():
        return True
    new_roles = set(map(get_header_role, lines[1:])) - {"", *(field.role for field in fields)}
    return bool(new_roles) or last_field.value[-1] in ",;<"


def parse_printed_mail(text: str) -> PrintedMail | None:
    """Parse `text` as a mail if it starts with headers, optionally below a title."""
    lines = text.split("\n", 2 * _MAX_HEADER_LINES)
    non_blank = [index for index, line in enumerate(lines) if line.strip()][: _MAX_TITLE_LINES + 1]
    for title_count, start in enumerate(non_blank):
        if not (fields := parse_header_block(lines, start)):
            continue
        while fields[0].role and not fields[-1].role:  # a PDF has no blank line before the body
            fields.pop()
        values = {field.role: field.value for field in reversed(fields)}
        subject = values.get("subject")
        titles = (lines[index] for index in non_blank[:title_count])
        if not all(_TITLE_LINE.fullmatch(line[:200]) or line.strip() == subject for line in titles):
            return None
        timestamp = next((field.value for field in fields if has_timestamp(field.value)), None)
        headers, body = "\n".join(lines[: fields[-1].end]), "\n".join(lines[fields[-1].end :])
        return PrintedMail(
            values.get("from", fields[0].value),
            values.get("sent") or values.get("date") or timestamp,
            subject,
            f"{mark_text(headers, 'headers')}\n{body.rstrip()}",
            is_raw="raw" in values and not title_count,
        )
    return None


def parse_sender(sender: str) -> tuple[str, str]:
    """Return the display name and the lowercase address. A bare name is used as the address.

    >>> parse_sender("Ann Lee <Ann@example.org>")
    ('Ann Lee', 'ann@example.org')
    """
    if not (matches := list(ADDRESS.finditer(sender))):
        return "", sender.strip().strip('"')
    # In "list@example.org on behalf of Ann <ann@example.org>", the author comes last.
    name = re.split("(?i)on behalf of", sender[: matches[-1].start()])[-1]
    name = re.split(r"[<\[(]", name)[0]
    return name.strip(" \"'"), matches[-1][0].lower().strip("'")


_MAX_SIGNATURE_LINES = 12
_DEVICE_SIGNATURE = re.compile(
    r"""\s*(Sent\ (from|via|with|using)\ (my\ |the\ |a\ )?
      ((?i:iphone|ipad|ipod|android|samsung|galaxy|blackberry|huawei|(smart|cell\ ?)?phone|mobile
        |tablet)|Mail|Outlook|Yahoo|Proton|Gmail|AOL|Windows|Verizon|T-Mobile|AT&T|Sprint|HTC|LG)
      ([\ ,.]+([A-Z\d]\S*|for|on|device|phone|smartphone|tablet|wireless|handheld|network|secure
        |email|app|the|an|i[OP]\w+))*(?i:[\ ,.;-]+(please\ |so\ )?(excuse|forgive|pardon)\ .{0,50})?
    | Von\ meinem\ .{2,40}\ gesendet | Get\ Outlook\ for\ .{0,80}
    | (Envoyé\ de(puis)?\ mon|Enviado\ (desde\ mi|do\ meu)|Inviato\ da(l\ mio)?|Sendt\ fra\ min
      |(Verstuurd|Verzonden)\ vanaf\ mijn|Skickat\ från\ min|Wysłane\ z(\ mojego)?|Отправлено\ с)
      \ (iP|[A-Z]|smartphone).{0,30}
    )[.\s]*""",
    re.X,
)
_FOOTER = re.compile(
    r"\W*((CONFIDENTIALITY( NOTICE| NOTE)?|DISCLAIMER)\b|(Confidentiality Notice|Disclaimer):"
    r"|(This|The information (contained )?in this) (e-?mail|message|communication)\b.{0,120}"
    r"(confidential (and|or|inform)|intended (only|solely)|privileged|(checked"
    r"|scanned) for viruses)"
    r"|You (received|are receiving) this (message|e-?mail) because|To unsubscribe\b"
    r"|\S+ mailing list$"
    r"|Please consider the environment before)"
)
_SIGNATURE_DELIMITER = re.compile(r"\s*(--|_{10,})\s*")
_VALEDICTION = re.compile(
    r"\s*((best|kind|warm|many|with) )?(regards|wishes|thanks|thank you|cheers|best|sincerely"
    r"|yours( sincerely| faithfully| truly)?|all the best)[,.!]?\s*",
    re.I,
)
_NAME_LINE = re.compile(r"\s*-? ?[A-ZÀ-Þ][\w.'’-]*(,? [A-ZÀ-Þ][\w.'’-]*){0,3}(?<![a-z]\.)\s*")
_POSTSCRIPT = re.compile(r"\s*P\.? ?(P\.? ?)?S\b", re.I)
_CONTACT_DETAIL = re.compile(r"\d[\d ().-]{6,}\d|\w@\w|https?://|www\.| \| ")
_WORD = re.compile(r"[^\W\d_]+")


def find_signature_lines(lines: list[str], sender: str, follows_text: bool) -> Iterator[int]:
    """Yield the indices of signature and footer lines in one unquoted block of a mail.

    `sender` is a name, an address or both. `follows_text` is whether an earlier block has text by
    the sender. Sentences below a signature, such as a postscript, are the sender's and are kept.
    """
    non_blank = [index for index, line in enumerate(lines) if line.strip()]
    # "" in the body, "name" after the sender's name, "footer" after contact details or a footer,
    # and "postscript" within one.
    state = ""
    for position, index in enumerate(non_blank):
        line = lines[index][:1000]
        following = [lines[i] for i in non_blank[position + 1 : position + 4]]
        is_near_end = len(non_blank) - position <= _MAX_SIGNATURE_LINES
        is_adjacent = position and non_blank[position - 1] == index - 1
        if state == "postscript" and is_adjacent:
            continue
        if state and _POSTSCRIPT.match(line):
            state = "postscript"
            continue
        if line == "-- " or (_FOOTER.match(line) and (position or follows_text)):
            state = "footer"
        elif state in ("name", "postscript"):
            state = "" if _is_prose(line) else "footer" if _CONTACT_DETAIL.search(line) else "name"
        elif state == "footer":
            if not is_adjacent and _is_informal_prose(line) and "-- " not in lines[:index]:
                state = ""
        elif _DEVICE_SIGNATURE.fullmatch(line):
            yield index
        elif is_near_end and _SIGNATURE_DELIMITER.fullmatch(line):
            is_body = following and _is_prose(following[0]) and not _FOOTER.match(following[0])
            state = "" if is_body else "name"
        elif is_near_end and (position or follows_text):
            has_valediction = bool(
                position and _VALEDICTION.fullmatch(lines[non_blank[position - 1]])
            )
            state = "name" if _is_sender_name(line, sender, has_valediction, following) else ""
        if state:
            yield index


def _is_sender_name(line: str, sender: str, has_valediction: bool, following: list[str]) -> bool:
    if len(line) > 80 or line.rstrip()[-1] in ",:?":
        return False
    name, _, address = sender.casefold().partition("<")
    words = re.findall(r"\w+", line.casefold())
    name_words = re.findall(r"\w+", name) if "@" not in name else []
    if words and (
        sorted(words) == sorted(name_words) or (len(words) == 1 and words[0] in name_words)
    ):
        return True
    if not has_valediction or not _NAME_LINE.fullmatch(line):
        return False
    sender_words = [*name_words, *_WORD.findall((address or name).partition("@")[0])]
    if any(word.startswith(words[0][:3]) for word in sender_words):
        return True
    if following and _is_prose(following[0]) and not _POSTSCRIPT.match(following[0]):
        return False
    # "See You Monday" below "Thanks!" is not a name, unless contact details follow.
    is_common_phrase = words[0] in load_dictionary() or (len(words) == 1 and line.isupper())
    return not is_common_phrase or any(map(_CONTACT_DETAIL.search, following))


def _is_prose(line: str) -> bool:
    """Distinguish a sentence from a job title, company or address, which are capitalized."""
    words = [word for word in line.split() if word[0].isalpha()]
    if not words or _DEVICE_SIGNATURE.fullmatch(line) or line.lstrip()[0] in '"“':
        return False
    lower_count = sum(word.islower() and word not in ("of", "and", "for", "de") for word in words)
    if _CONTACT_DETAIL.search(line):
        return lower_count >= 4
    is_sentence = line.rstrip()[-1] in "!?" or (line.rstrip()[-1] == "." and lower_count > 0)
    return is_sentence or words[0].islower() or (lower_count >= 2 and lower_count * 2 >= len(words))


def _is_informal_prose(line: str) -> bool:
    """Below contact details, a formal sentence is usually the company's, not the sender's."""
    is_informal = line[0].islower() or re.match(r"(Oh|Also|BTW|Btw|I|One more|Forgot)\b", line)
    return bool(is_informal) and _is_prose(line)
