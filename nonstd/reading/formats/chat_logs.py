"""Plain-text chats: exports of known programs, generic timestamped logs, and IRC logs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nonstd.reading.dates import DateParser, build_date_field, find_iso_date, normalize_timestamp
from nonstd.reading.omissions import build_marker, mark_text, normalize_spaces
from nonstd.reading.single_author_check import SPEECH_WARNING, has_personal_name
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport, NoteType, SkipReason
from nonstd.reading.tables import Record, RowBatch, batch_records, strip_blank_lines

# A chat's first timestamp may follow a title of at most this many characters.
MAX_TITLE_LENGTH = 500


@dataclass(frozen=True)
class _ChatLayout:
    """The syntax of a chat in plain text.

    `header` matches up to the start of a message's text, with the groups `timestamp` and `name`.
    A match without `name` is a notice or a title, and its group `day` dates the messages below it.
    """

    title: str
    header: str
    signature: str = ""  # matches in the head of every such export
    transforms: Sequence[Callable[[str], str]] = ()  # undo formatting, and mark generated text
    platform: str = ""
    genre: str = "chat"  # value of the `kind` column

    @property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.header, re.M)


def strip_line_padding(text: str) -> str:
    """Remove the trailing space that a PDF or an editor adds to nearly every line."""
    lines = [line for line in text[:5000].split("\n")[:-1] if line.strip()]
    padded_count = sum(line[-1] == " " and line[-2] != " " for line in lines)
    return text.replace(" \n", "\n") if padded_count > max(0.8 * len(lines), 2) else text


def count_timestamped_lines(file: InputFile) -> int:
    """Estimate the message count as the number of lines that start with a digit or a bracket."""
    line_count = 1
    for block in file.iter_blocks():
        data = np.frombuffer(block, np.uint8)
        first_bytes = data[1:][data[:-1] == ord("\n")]
        line_count += int(np.isin(first_bytes, list(b"[(<0123456789")).sum())
    return line_count


def _read_chat(layout: _ChatLayout, file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    report.unit, report.platform = "line", layout.platform
    if layout.genre == "speech":
        report.add_note(NoteType.SPEECH_TRANSCRIPT, SPEECH_WARNING)
    text = strip_line_padding(file.read_text())
    records = list(_parse_messages(layout, text, find_iso_date(str(file.path)), report))
    date_parser = DateParser(file.options.day_first)
    date_parser.infer_order_from_sequence(record.get("date") or "" for _, record in records)
    return (batch._replace(day_first=date_parser.day_first) for batch in batch_records(records))


def _parse_messages(
    layout: _ChatLayout, text: str, day: str | None, report: FileReport
) -> Iterator[tuple[int, Record]]:
    for line_number, header, body in _split_entries(layout.pattern, text):
        fields = header.groupdict() if header else {}
        if not (name := fields.get("name")):
            day = fields.get("day") or (None if header else find_iso_date(body[:200])) or day
            if (header or body.strip()) and not fields.get("date_line"):
                report.skip_rows(SkipReason.CHAT_EVENT, line_number)
            continue
        body = body.removesuffix("\n")
        for transform in layout.transforms:
            body = transform(body)
        record = {"author": name, "text": strip_blank_lines(body), "kind": layout.genre}
        timestamp = normalize_timestamp(fields.get("timestamp") or "")
        yield line_number, record | build_date_field(timestamp, day)


def _split_entries(
    pattern: re.Pattern[str], text: str
) -> Iterator[tuple[int, re.Match[str] | None, str]]:
    """Yield each entry's line number, header and body. The preamble has the header None."""
    line_number, start, end, header = 1, 0, 0, None
    for match in pattern.finditer(normalize_spaces(text)):
        yield line_number, header, text[end : match.start()]
        line_number += text.count("\n", start, match.start())
        header, (start, end) = match, match.span()
    yield line_number, header, text[end:]


_DISCORD_TIME = (
    r"\[(?P<timestamp>(?=[^\]\n]*\d[/.-] ?\w+[/.-] ?\d)[^\]\n]{6,30}\d[:.]\d\d[^\]\n]{0,9})\]"
)
_APPLE_TIME = r"[A-Z][a-z]{2} \d\d?, \d{4} +\d\d?:\d\d:\d\d\s[AP]M"
_LINE_APP_TIME = r"(?:[^\W\d]{2} ?)?\d\d?[:.]\d\d(?:\s?[AaPp]\.?[Mm]\.?)?"
_LINE_APP_DAY = (
    r"(?:[^\W\d]{1,9}\.?,? )?(?P<day>\d{1,4}[/.-]\d\d?[/.-]\d{1,4})(?: ?[(（][^\n]{1,5}[)）]| \w+)?"
)
_SUBTITLE_CUE = r"(?:(?:(?<=\n\n)|\A)[\w/-]+\n)?\d[\d:.,]+ --> \d[\d:.,]+.*\n"
_ATTACHMENT_SUFFIX = (
    r"\.(?i:jpe?g|png|gif|heics?|mov|mp4|m4a|caf|pdf|vcf|tiff?|webp|docx?|pluginPayloadAttachment)"
)


def _build_remover(pattern: str) -> Callable[[str], str]:
    return partial(re.compile(pattern, re.M).sub, "")


def _mark_imessage_versions(body: str) -> str:
    """imessage-exporter lists an edited message's versions oldest first, after a timestamp."""
    match = re.match(rf"{_APPLE_TIME} [\s\S]*\nEdited [^:\n]{{1,80}}: ", body)
    return mark_text(match[0], "version") + body[match.end() :] if match else body


def _remove_csv_quoting(body: str) -> str:
    """LINE quotes a multiline message as CSV does."""
    content = body.rstrip("\n")
    is_quoted = "\n" in content and content[0] == content[-1] == '"'
    return content[1:-1].replace('""', '"') if is_quoted else body


def _mark_sigtop_versions(body: str) -> str:
    """sigtop lists an edited message's versions newest first, with the line prefix "|"."""
    if not re.match(r"\s*\| Version: ", body):
        return body
    newest, *earlier = re.split(r"(?m)^(?=Version: )", re.sub(r"(?m)^\| ?", "", body).lstrip())[1:]
    return newest.partition("\n\n")[2] + mark_text("".join(earlier), "version")


_EXPORT_LAYOUTS = (
    _ChatLayout(
        "Discord",  # DiscordChatExporter
        rf"^{_DISCORD_TIME} (?P<name>[^\n:]{{1,80}}?)(?: \(pinned\))? *\n"
        r"|^={20,}\n(?:Guild: [\s\S]*?|Exported .*\n)={20,}$",
        signature=rf"\A\s*(={{20,}}\nGuild: [\s\S]*?\n={{20,}}\s+\["
        rf"|{_DISCORD_TIME} [^\n:]+#\d{{4}}\n)",
        transforms=[
            build_marker(r"^\{Forwarded Message\}$[\s\S]*", "forward"),
            build_marker(
                r"^\{(Attachments|Embed|Components|Stickers|Reactions)\}$[\s\S]*", "label"
            ),
        ],
        platform="discord",
    ),
    _ChatLayout(
        "iMessage",  # imessage-exporter. It lists each reply twice: indented, and in order.
        rf"^(?P<timestamp>{_APPLE_TIME})(?: \(Read by .*\))? *\n(?P<name>.+)\n"
        rf"|^ +{_APPLE_TIME}(?: \(Read by .*\))? *$|(?<=\n\n){_APPLE_TIME} ",
        signature=rf"\A\s*({_APPLE_TIME} [^(\n].*\n+)*{_APPLE_TIME}( \(Read by .*\))? *\n"
        rf"[^\n]{{1,60}}\n(?=[\s\S]*(^Me$|Read by |^\+\d+$|^\S+@\S+$))"
        rf"|\A\s*{_APPLE_TIME}\n(Me|\+\d+|\S+@\S+)\n",
        transforms=[
            _mark_imessage_versions,
            build_marker(r"^(Tapbacks|Reactions):(\n.+ (by|from) .+)+", "label"),
            build_marker(
                rf"^((~?/|[A-Z]:\\|attachments[/\\]).*|\S+){_ATTACHMENT_SUFFIX}$"
                r"|^Attachment missing!$|^Transcription: .*|^(\w+ )?Sticker from .*"
                r"|^Unable to format .*"
                r"|^This message (responded to an earlier message\.|was deleted from the conv.*)$"
                r"|^.{1,60} unsent this message part.*|^Sent with [A-Z]\w+( [A-Z]\w+)?$",
                "label",
            ),
            # A message that is only a link is followed by the page's title and summary.
            partial(
                re.compile(r"\A(https?://\S+\n)([\s\S]+)").sub,
                lambda match: match[1] + mark_text(match[2], "label"),
            ),
        ],
        platform="imessage",
    ),
    _ChatLayout(
        "LINE",
        rf"^(?P<timestamp>{_LINE_APP_TIME})\t(?:(?P<name>[^\t\n]+)\t)?"
        rf"|(?<=\n\n)(?P<date_line>{_LINE_APP_DAY})$",
        signature=rf"\A\s*(\[LINE\]|Chat history (with|in) |.+\n.+\d:\d\d.*\n\n{_LINE_APP_DAY}$)"
        rf"[\s\S]*?^{_LINE_APP_TIME}\t",
        transforms=[
            _remove_csv_quoting,
            build_marker(
                r"\A(\[(Sticker|Photo|Video|File|Voice [Mm]essage|Contact|Albums?"
                r"|Notes?|Location|Gift"
                r"|スタンプ|写真|動画|ファイル|ボイスメッセージ|貼圖|照片|影片|贴图|图片|สติกเกอร์|รูป)\].*"
                r"|☎.*)\s*\Z",
                "notice",
            ),
        ],
    ),
    _ChatLayout(
        "Signal",  # sigtop
        r"^(?:From: (?P<name>.+?)(?: \([^()\n]+\))?\n)?Type: [\w-]+\n(?:Sent: (?P<timestamp>.+)\n)?"
        r"(?:(?:Received|Attachment|Reaction|Edited): .*\n)*",
        signature=r"\AConversation: .*\n\n(From: .*\n)?Type: ",
        transforms=[_mark_sigtop_versions, build_marker(r"^>.*", "quotation")],
        platform="sigtop",
    ),
    _ChatLayout(
        "Signal",  # signal-export, which ends each message in two spaces for Markdown
        r"^\[(?P<timestamp>\d{4}-\d\d-\d\d,? \d\d:\d\d(?::\d\d)?)\] (?P<name>[^:\n]{1,80}): ?",
        signature=r"\A\[\d{4}-\d\d-\d\d,? \d\d:\d\d(:\d\d)?\] [^:\n]{1,80}: [\s\S]*?  (\n|!?\[)",
        transforms=[
            build_marker(
                r"\n(\(- .* -\)|\(\( .* \)\))|!?\[[^\[\]\n]*\]\(\.\.?/[^()\n]*\) *", "label"
            ),
            _build_remover(r"  (?=\ufdd1|[ \n]{0,9}\Z)"),
        ],
        platform="signal",
    ),
    _ChatLayout(
        "Mail",  # printed from Gmail
        r"^(?P<from>[^<\n]{0,80})<(?P<name>[^<>\s]+@[^<>\s]+)>\s(?P<timestamp>.{5,30}\d:\d\d.{0,3})\n"
        r"(?:(?:To|Cc|Bcc|Reply-To): .*\n(?:.*@.*>,? *\n)*)+",
        signature=r"\A(.*\n){0,8}\d+ messages?\n+[^<\n]{0,80}<\S+@\S+>\s.*\d:\d\d.{0,3}\n"
        r"(To|Reply-To): ",
        transforms=[
            build_marker(r"^\[Quoted text hidden\]$|^.*https://mail\.google\.com/mail.*", "label")
        ],
        platform="mail",
        genre="mail",
    ),
    _ChatLayout(
        "Transcript",  # WebVTT from Teams or Zoom, and Teams' older Word files
        rf"^{_SUBTITLE_CUE}(?:(?:<v(?:\.\S+)? )?(?P<name>(?<=[ ])[^>\n]+(?=>)"
        rf"|[^:\n<]{{1,60}}(?=: ))(?:>|: ))?",
        signature=rf"^{_SUBTITLE_CUE}(<v[ .]|[^\W\d][^:\n<]{{0,40}}: )",
        transforms=[_build_remover(r"</?[a-z][^<>\n]*>")],
        genre="speech",
    ),
    _ChatLayout(
        "Transcript",
        rf"^{_SUBTITLE_CUE}(?P<name>.{{1,60}})\n",
        signature=r"\A(.*\n){0,5}\d\d?:\d\d?:\d\d?\.\d+ --> .*\n[A-Z][^\n.?!]{1,40}\n.+",
        genre="speech",
    ),
    _ChatLayout(
        "Transcript",  # Teams and Otter: "Ann Lee   0:17"
        r"^(?P<name>[^\W\d][^\t\n:]{0,59}?)(?: {2,}|\t)\d\d?:\d\d(?::\d\d)? *\n"
        r"|^.{1,60} (?:started|stopped) transcription$|^Transcribed by https://otter\.ai",
        signature=r"\A(.*\n){0,12}[^\W\d][^\t\n:]{0,59}?  +0?0:\d\d(:\d\d)? *\n"
        r"(?!.*  \d+:\d\d *$).+\n[\s\S]*?^[^\W\d][^\t\n:]{0,59}?  +\d\d?:\d\d(:\d\d)? *$",
        genre="speech",
    ),
)


def is_chat_export(head: str) -> bool:
    return _find_export_layout(head) is not None


def read_chat_export(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    layout = _find_export_layout(file.read_head())
    assert layout
    report.format = layout.title
    return _read_chat(layout, file, report)


def _find_export_layout(head: str) -> _ChatLayout | None:
    head = normalize_spaces(strip_line_padding(head))
    return next(
        (layout for layout in _EXPORT_LAYOUTS if re.search(layout.signature, head, re.M)), None
    )


_SPACE = r"[^\S\n]"
_DATE = r"\d{1,4}[/.-] ?\d\d?(?:[/.-](?: ?\d{2,4}\.?)?)?|[A-Z][a-z]{2,8} \d\d?, \d{4}"
_TIMESTAMP = (
    rf"(?P<timestamp>(?:(?:{_DATE}),?[ T])?\d\d?:\d\d(?P<seconds>:\d\d)?(?:\.\d+)?"
    rf"(?:{_SPACE}?[AaPp]\.?[Mm]\b\.?)?(?:Z| UTC| GMT|[+-]\d\d:?\d\d)?)"
)
# "The topic is: cats" has a colon but no sender.
_NOTICE = (
    r"\*|(?:Unable to|Error|Announcement)\b|[^:\n]{0,80}<AUTO-REPLY>"
    r"|[^:\n(\[—]{0,80} (?:has|is|was|left|entered|joined|changed)\b"
)
_NAME = rf"(?!{_NOTICE})(?P<name>[^\s:-][^\s:]{{0,79}}?(?:[^\S\t\n]+[^\s:]{{1,40}}?){{0,5}}?)"
_SESSION = (
    r"(?:# (?:Start|Stop) logging at |Conversation with .* at .* on |Session \w+ \()"
    r"(?:.*?(?P<day>\d{4}-\d\d-\d\d))?"
)
_LOG_TRANSFORMS = [
    # Zoom indents a message below its sender's line, and quotes the message that it replies to.
    lambda body: body.replace("\n\t", "\n") if body.startswith("\n\t") else body,
    build_marker(r'\A\s*Replying to ".*"$', "quotation"),
    build_marker(r'\A\s*(Reacted to|Removed a .* from) ".*', "notice"),
    # Reactions and media links that the exporters for Signal and other apps add.
    build_marker(r"^\(- .*: .* -\)|!?\[[^\[\]\n]*\]\(\./media/[^()\n]*\) *", "label"),
]
# A line with a timestamp but no name is a notice.
_LOG_LAYOUTS = [
    _ChatLayout("Chat log", rf"^\ufeff?(?:{header}|{_SESSION})", transforms=_LOG_TRANSFORMS)
    for header in (
        # Zoom
        rf"{_TIMESTAMP}{_SPACE}+From{_SPACE}+{_NAME}"
        rf"(?:{_SPACE}+[Tt]o{_SPACE}[^:\n]{{1,80}})? ?:(?: |$)",
        # Pidgin, Twitch, Skype
        rf"[\[(]{_TIMESTAMP}[\])]{_SPACE}+(?:#\w+ )?(?:{_NAME} ?:(?: |$))?",
        rf"{_TIMESTAMP}(?: -)?{_SPACE}+(?:{_NAME} ?:(?:{_SPACE}|$))?",
        rf"{_NAME} [\[(]{_TIMESTAMP}[\])]:(?: |$)",  # AIM, Yahoo
        rf"{_NAME}, \[{_TIMESTAMP}\]:?$",  # copied from Telegram
        rf"{_NAME} — (?:\w+ at )?{_TIMESTAMP}$",  # copied from Discord
    )
]


def is_chat_log(head: str) -> bool:
    """Detect a log in which every message starts with a time and a name."""
    head = normalize_spaces(strip_line_padding(head))
    if not (layout := _find_log_layout(head)):
        return False
    line_count = sum(bool(line.strip()) for line in head.split("\n"))
    headers = [match for match in layout.pattern.finditer(head) if match["timestamp"]]
    counts = Counter(filter(None, (header["name"] for header in headers)))
    # A timetable or a diary has times and colons too, but its times are multiples of five
    # minutes, without seconds, and no personal name recurs.
    recurring = [name for name, count in counts.items() if count > 1]
    are_people = (
        any(map(str.islower, recurring))
        or has_personal_name(recurring)
        or counts.total() > 20 * len(counts)
    )
    are_rounded = all(re.search(r":\d[05]\b", header["timestamp"]) for header in headers)
    is_dialogue = (recurring and (are_people or not are_rounded)) or headers[0]["seconds"]
    starts_early = headers[0].start() <= MAX_TITLE_LENGTH
    has_session_line = re.match(rf"\s*{_SESSION}", head)
    is_dense = counts.total() > max(1, len(headers) / 10) and len(headers) >= min(
        10, line_count / 3
    )
    return bool(has_session_line or (is_dialogue and starts_early and is_dense))


def read_chat_log(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    layout = _find_log_layout(normalize_spaces(strip_line_padding(file.read_head())))
    assert layout
    return _read_chat(layout, file, report)


def _find_log_layout(head: str) -> _ChatLayout | None:
    """Return the layout of the first timestamp. Those of other layouts are pasted text."""
    if not re.search(r"\d:\d\d", head):
        return None
    layouts = {}
    for index, layout in enumerate(_LOG_LAYOUTS):
        header = next(
            (match for match in layout.pattern.finditer(head) if match["timestamp"]), None
        )
        if header:
            layouts[header.start(), index] = layout
    return layouts[min(layouts)] if layouts else None


_IRC_TIMESTAMP = (
    r"[\[(]?(?P<timestamp>[\w/., -]{0,20}?\d\d?:\d\d[\d:.+Z-]{0,16}(?: ?[AaPp][Mm])?)[\])]?"
)
_IRC_NICK = (
    r"[ @+%&~]?(?P<nick>[^\W\d][\w\[\]\\`^{|}.-]{0,40}|[\w\[\]\\`^{|}][\w\[\]\\`^{|}-]{0,40})"
)
# `[21:41] <ann> hi`, with any timestamp or none, and WeeChat's three columns.
_IRC_MESSAGES = [
    re.compile(rf"(?:{_IRC_TIMESTAMP}\s{{0,20}})?<{_IRC_NICK}>(?:[ \t](?P<text>.*)|$)"),
    re.compile(rf"{_IRC_TIMESTAMP}\t{_IRC_NICK}\t(?P<text>.*)"),
]
_IRC_EVENT = re.compile(
    rf"(?:{_IRC_TIMESTAMP})?\s{{0,20}}(?:\*|-!-|--|<--|===|Session |[→←⇐]|\S+ \(\S+@\S+\) )"
)
_IRC_DAY_CHANGE = re.compile(
    r"(?:--- (?:Log opened|Day changed)|\*+ BEGIN LOGGING AT|Session (?:Start|Time):) "
    r"\w{3} (\w{3} +\d+) (?:[\d:]+ )?(\d{4})"
)
_IRC_FORMATTING = re.compile(r"\x03(?:\d\d?(?:,\d\d?)?)?|[\x02\x0f\x16\x1d\x1f]")


def is_irc_log(head: str) -> bool:
    lines = [line for line in _IRC_FORMATTING.sub("", head).split("\n") if line.strip()][:200]
    messages = [match for match in map(_match_irc_message, lines) if match]
    # Without timestamps, <p> may be a markup tag rather than a nick.
    if not any(match["timestamp"] for match in messages) and (len(messages) < 2 or "</" in head):
        return False
    event_count = sum(bool(_IRC_EVENT.match(line)) for line in lines)
    return len(messages) + event_count >= 0.7 * len(lines)


def read_irc_log(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    return batch_records(_parse_irc_messages(file, report))


def _match_irc_message(line: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(line) for pattern in _IRC_MESSAGES)), None)


def _parse_irc_messages(file: InputFile, report: FileReport) -> Iterator[tuple[int, Record]]:
    day = find_iso_date(str(file.path))
    for line_number, line in enumerate(file.iter_lines(), start=1):
        line = _IRC_FORMATTING.sub("", line.removesuffix("\n"))
        if message := _match_irc_message(line):
            record = {"author": message["nick"], "text": message["text"], "kind": "chat"}
            yield line_number, record | build_date_field(message["timestamp"] or "", day)
        elif line.strip():
            if day_change := _IRC_DAY_CHANGE.match(line):
                day = " ".join(day_change.groups())
            report.skip_rows(SkipReason.IRC_EVENT, line_number)
