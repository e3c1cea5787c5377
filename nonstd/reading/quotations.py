"""Find quoted and forwarded mail, and text added by servers, by language-independent structure.

An attribution line introduces a quotation, as in "On Monday, Ann wrote:".
"""

import re
from collections.abc import Iterator
from itertools import accumulate, groupby

from nonstd.reading.dictionary import load_dictionary
from nonstd.reading.mail_structure import (
    ADDRESS,
    BRACKETED_ADDRESS,
    TIME,
    YEAR,
    find_signature_lines,
    get_header_role,
    has_timestamp,
    parse_header_block,
)
from nonstd.reading.omissions import OmittedSpan

type _LineReasons = list[str | None]  # omission reason per line; None for the sender's lines

# Every text in which `find_quoted_thread` finds a span matches one of these.
THREAD_PREFILTERS = (
    r"@[\w-]+\.",
    r"--\s?(?i:original|forwarded|reply|next)",
    r"orwarded",
    r":(?:[\s*]*\n|.*\n\s*[^:\n]{1,40}:)",
    "：",
)
_MAX_ATTRIBUTION_LENGTH = 300
# Excludes the emoticons >:( and >.<
_QUOTE_PREFIX = re.compile(r" {0,3}>(?![:;=<]|[._]+[<>])")
_AMOUNT_COMPARISON = re.compile(r" {0,3}>[$£€]?\d")
# "<ann@example.org> wrote:" can be wrapped before its ">", which then is not a quote prefix.
_WRAPPED_ADDRESS_END = re.compile(r">[\w ]{0,12}:\s*")
_FORWARD_TITLE = re.compile(
    r"\s*([-‐—]{2,} ?(Original (Message|Appointment)|Forwarded (by|message)"
    r"|Reply message|next part)\b"
    r"|(Begin f|F)orwarded message( from .{1,100})?:)",
    re.I,
)
_HORIZONTAL_RULE = re.compile(r"\s*[-_=*]{5,}\s*")
_RULED_TITLE = re.compile(r"\s*[-_=]{2,} ?(?P<title>[^\s_=-].{2,200}?) ?[-_=]{2,}(?P<rest>.*)")
# The shape of "Begin forwarded message:" in any language.
_FORWARD_LABEL = re.compile(r"[>\s]*[^\W\da-z]\w+(,? \w+){1,4}\s?[:：]\s*")
# Lotus Notes quotes a message below its sender and time, without "From:".
_LOTUS_TIMESTAMP = re.compile(r"(.*\bon|\s*) ?\d\d/\d\d/\d{2,4} \d\d:\d\d(:\d\d)?( [AP]M)?\s*")
_ATTRIBUTION_VERB = re.compile(
    r"\b(wrote|writes)\W*$|\b(schrieb|a écrit|ha scritto|escreveu|escribió|skrev|schreef|napisał"
    r"|napsal|kirjoitti|írta|yazdı|a scris|пишет|написал|писал)|写道|寫道|작성"
)
# These words occur in a person's sentence about a letter, but not in a generated attribution.
_PROSE_WORD = re.compile(r"\b(I|i|[Ww]e|[Tt]hey|[Hh]e|[Ss]he|what|[Tt]his|[Mm]y|and|that|is|was)\b")
# A table cell can contain a whole thread on one line.
_INLINE_QUOTATION_START = re.compile(
    r"(?P<title>-{4,} ?(Original Message|Forwarded (by|[Mm]essage))\b"
    r"|\bFrom: .{1,120}? (Sent: .{1,60}?|Date: .{0,40}\d:\d\d.{0,20}?) (To|Subject): )"
    r"|\bOn (\w{3,9},? ){0,2}\d[^<\n]{0,30}?\d:\d\d[^<\n]{1,80}<[^<>\s]+@[^<>\s]+> ?wrote:"
)
_PGP_ARMOUR = re.compile(
    r"^-----BEGIN PGP SIGNED MESSAGE-----\n(\w+: .*\n)*"
    r"|^(- )?-----BEGIN PGP (?!SIGNED)[\s\S]*?(^(- )?-----END PGP .*|\Z)",
    re.M,
)
# Mail clients insert these for an image or a link target in the plain-text alternative.
_PLACEHOLDER = re.compile(r"\[(cid:|image: )[^\]\n]*\]|(?<=\S)<(mailto:|https?://|tel:)[^<>\s]*>")
_BANNER = re.compile(
    r"""\W*(
    (?=.{0,30}(CAUTION|WARNING|ATTENTION|ACHTUNG|VORSICHT|ATENCI|ATENÇ|ATTENZIONE|LET\ OP
      |NOTICE|EXTERN|Caution:|Warning:|Attention\ ?:|Achtung:
      |External\ ([Ss]ender|[Ee]-?mail)\ ?[:.\]–-]))
    (?=(?i:.{0,120}(extern|estern|extérieur|outside|außerhalb|buiten|fuera)))
    (?=(?i:.*(click|attach|sender|originat|use\ caution|phish|organi[sz]ation|from\ outside|anhäng
      |bijlage|afzender|\blien|expéditeur|enlace|remitente|mittente|provien))).*
    | EXTERNAL(\ (E-?MAIL|SENDER|MESSAGE))?
    | This\ is\ an\ (?i:external\ (e-?mail|message))[.,:!].*
    | This\ (e-?mail|message)\ (originated|was\ sent|came|comes|is)\ from\ (outside|an?\ external)
      .{0,60}(organi[sz]ation|sender|source|network|company|\blinks).*
    | (You\ don.t|Some\ people\ who\ received\ this\ message\ don.t)\ often\ get\ email\ from\ .*
    | This\ Message\ Is\ From\ an\ (External|Untrusted)\ Sender.* | ZjQcmQRYFpfptBanner.*
    )\W*""",
    re.X,
)
_BANNER_CONTINUATION = re.compile(
    r"(?i).*(do not click|don't click|attachments|recogni[sz]e|content is safe|phishing|suspicious"
    r"|learn why|is important|outside your organi)"
)


def find_mail_omissions(body: str, sender: str = "") -> Iterator[OmittedSpan]:
    """Find the quotations, forwards and signatures in the body of a mail."""
    lines = body.split("\n")
    reasons = _classify_lines(lines, is_mail=True)
    start, follows_text = 0, False
    # A signature ends at the next quotation, because inline replies can follow that.
    for reason, run in groupby(list(reasons)):
        end = start + len(list(run))
        if not reason:
            for index in find_signature_lines(lines[start:end], sender, follows_text):
                reasons[start + index] = "signature"
            follows_text = follows_text or any(map(str.strip, lines[start:end]))
        start = end
    return _convert_to_spans(lines, reasons)


def find_quoted_thread(text: str) -> Iterator[OmittedSpan]:
    """Find mail quoted in a text that is not itself a mail, with stricter criteria."""
    lines = text.split("\n")
    return _convert_to_spans(lines, _classify_lines(lines, is_mail=False))


def find_inline_quotation(text: str) -> Iterator[OmittedSpan]:
    """Find the first quotation whose title or attribution shares a line with other text."""
    for match in _INLINE_QUOTATION_START.finditer(text):
        prefix = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        suffix = text[match.end() : match.end() + 10].lstrip(" ")
        line_continues = not match["title"] and suffix[:1] not in ("", "\n")
        if _QUOTE_PREFIX.match(prefix) or not (line_continues or re.search(r"\w", prefix)):
            continue
        is_prefixed = not match["title"] and not line_continues and suffix.lstrip().startswith(">")
        yield OmittedSpan(match.start(), match.end() if is_prefixed else len(text), "quotation")
        return


def find_pgp_armour(text: str) -> Iterator[OmittedSpan]:
    return (OmittedSpan(*match.span(), "armour") for match in _PGP_ARMOUR.finditer(text))


def find_placeholders(body: str) -> Iterator[OmittedSpan]:
    return (OmittedSpan(*match.span(), "label") for match in _PLACEHOLDER.finditer(body))


def find_banners(body: str) -> Iterator[OmittedSpan]:
    """Find a server's external-sender warnings in the first and last four non-blank lines."""
    lines = body.split("\n")
    non_blank = [index for index, line in enumerate(lines) if line.strip()]
    reasons: _LineReasons = [None] * len(lines)
    for index in non_blank[:4] + non_blank[-4:]:
        line, previous = lines[index][:1000], lines[index - 1]
        follows_banner = index and reasons[index - 1]
        is_wrapped = len(previous) > 60 and previous[-1].isalpha()
        is_continuation = follows_banner and (is_wrapped or _BANNER_CONTINUATION.match(line))
        if _BANNER.fullmatch(line) or is_continuation:
            reasons[index] = "banner"
    return _convert_to_spans(lines, reasons)


def _convert_to_spans(lines: list[str], reasons: _LineReasons) -> Iterator[OmittedSpan]:
    if any(reasons):
        offsets = accumulate((len(line) + 1 for line in lines), initial=0)
        for line, reason, offset in zip(lines, reasons, offsets, strict=False):
            if reason:
                yield OmittedSpan(offset, offset + len(line), reason)


def _classify_lines(lines: list[str], is_mail: bool) -> _LineReasons:
    """Label quoted and forwarded lines. A quotation without ">" extends to the end of the text."""
    has_prefix = _detect_quote_prefixes(lines)
    reasons: _LineReasons = [None] * len(lines)
    accepts_prefixes = is_mail  # in other texts, only after an attribution line
    for index, line in enumerate(lines):
        if has_prefix[index]:
            reasons[index] = "quotation" if accepts_prefixes else None
            continue
        if not line.strip():
            continue
        next_index = next((i for i in range(index + 1, len(lines)) if lines[i].strip()), index)
        is_prefixed = has_prefix[next_index]
        start = _find_attribution_start(lines, index, is_prefixed, is_mail)
        if start is None:
            start = _find_forward_start(lines, index, is_mail)
            is_prefixed = is_prefixed and not get_header_role(line)
        if start is None:
            continue
        start = next((i + 1 for i in range(index, start - 1, -1) if has_prefix[i]), start)
        end = index + 1 if is_prefixed else len(lines)
        reason = "forward" if "forward" in line[:100].lower() else "quotation"
        reasons[start:end] = [reason] * (end - start)
        if not is_prefixed:
            break
        accepts_prefixes = True
    return reasons


def _detect_quote_prefixes(lines: list[str]) -> list[bool]:
    has_prefix = [bool(_QUOTE_PREFIX.match(line)) for line in lines]
    for index in [index for index, is_candidate in enumerate(has_prefix) if is_candidate]:
        line, previous = lines[index], lines[index - 1].rstrip() if index else ""
        neighborhood = has_prefix[max(index - 1, 0) : index + 2]
        is_isolated = sum(neighborhood) == 1 and not previous.endswith(":")
        ends_address = _WRAPPED_ADDRESS_END.fullmatch(line) and re.search(
            r"<\S+@\S+$", previous[-99:]
        )
        has_prefix[index] = not (ends_address or (is_isolated and _AMOUNT_COMPARISON.match(line)))
    return has_prefix


def _find_attribution_start(
    lines: list[str], last_index: int, is_prefixed: bool, is_mail: bool
) -> int | None:
    """Return the first line of a possibly wrapped attribution that ends at `last_index`.

    `is_prefixed` is whether the next non-blank line starts with ">".
    """
    line = lines[last_index].rstrip(" \t*")
    if not line.endswith((":", "：")):
        # The form without a verb or a colon: "2013/11/1 Ann <ann@example.org>".
        has_address = is_prefixed and line.endswith(">") and BRACKETED_ADDRESS.search(line[-200:])
        return last_index if has_address and YEAR.match(line) else None
    start, text = last_index, lines[last_index].strip()
    for index in range(last_index - 1, max(last_index - 4, -1), -1):
        previous = lines[index].strip()
        extended = " ".join(line.strip() for line in lines[index : last_index + 1])
        if not previous or len(extended) > _MAX_ATTRIBUTION_LENGTH or _PROSE_WORD.search(previous):
            break
        is_wrapped = index == start - 1 and (
            text[0] in "<>" or " " not in text or previous[-1] == "<"
        )
        adds_date = YEAR.search(previous) and not YEAR.search(text) and not previous[0].islower()
        if is_wrapped or (adds_date and previous[-1] not in "!?"):
            start, text = index, extended
    if len(text) > _MAX_ATTRIBUTION_LENGTH or (
        _PROSE_WORD.search(text) and not BRACKETED_ADDRESS.search(text)
    ):
        return None
    verb, address = _ATTRIBUTION_VERB.search(text), ADDRESS.search(text)
    is_timed = has_timestamp(text)
    if is_prefixed and is_mail:
        has_headers = any(map(get_header_role, lines[last_index + 1 : last_index + 5]))
        is_attribution = verb or address or is_timed or (has_headers and _is_forward_label(text))
        return start if is_attribution else None
    is_dated = is_timed or (is_mail and YEAR.search(text) and re.search(r"\d, \w.{0,60}:$", text))
    has_metadata = address or is_dated or (is_prefixed and TIME.search(text))
    return start if (verb and has_metadata) or (address and is_timed) else None


def _find_forward_start(lines: list[str], index: int, is_mail: bool) -> int | None:
    """Return the first line of an embedded message whose title or headers are at `index`."""
    line = lines[index][:1000]
    if _FORWARD_TITLE.match(line):
        return index
    if ruled_title := _RULED_TITLE.match(line):
        title, suffix = ruled_title.groups()
        if ADDRESS.search(title) and (has_timestamp(title) or _ATTRIBUTION_VERB.search(title)):
            return index
        following = [text for text in [suffix, *lines[index + 1 : index + 8]] if text.strip()][:4]
        if any(
            get_header_role(text) == "from" and ADDRESS.search(text[:1000]) for text in following
        ):
            return index
        if re.match(r"\s*[^\W\d][\w ]{0,20}[:：]", suffix) and BRACKETED_ADDRESS.search(suffix):
            return index
        roles = [get_header_role(text) for text in following]
        if roles and roles[0] and {"from"} < set(roles) - {""}:
            return index if is_mail else None
    if ":" not in line and "：" not in line:
        return None
    if _LOTUS_TIMESTAMP.fullmatch(line[:200]) and _has_recipients(lines[index + 1 : index + 6]):
        return index if line.strip()[0].isalpha() or " on " in line else max(index - 1, 0)
    if not parse_header_block(lines, index, is_mail):
        return None
    preceding = range(index - 1, max(index - 4, -1), -1)
    title_index = next((i for i in preceding if lines[i].strip()), index)
    title = lines[title_index][:200]
    if _is_forward_label(title) or _HORIZONTAL_RULE.fullmatch(title) or _RULED_TITLE.match(title):
        return title_index
    return index


def _is_forward_label(line: str) -> bool:
    """Accept only a non-English label: an English one such as "See below:" is the sender's."""
    if not _FORWARD_LABEL.fullmatch(line):
        return False
    words = re.findall(r"\w+", line.lower())
    return sum(word in load_dictionary() for word in words) < 0.7 * len(words)


def _has_recipients(lines: list[str]) -> bool:
    return {"To:", "cc:"} <= {line.strip()[:3] for line in lines}
