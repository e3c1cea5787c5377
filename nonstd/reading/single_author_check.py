"""Check that a document in no known chat, mail or table layout has a single author.

Strong evidence of several authors rejects the file, which the `one_text` option overrides. Weak
evidence, which a play or a diary can also show, gives a warning.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from nonstd.formatting import format_list
from nonstd.reading.dictionary import load_dictionary
from nonstd.reading.mail_structure import get_header_role
from nonstd.reading.summary import NoteType
from nonstd.reading.tables import OWNER_ALIASES

SPEECH_WARNING = (
    "It is a transcript of speech, so its spelling and punctuation are not the speakers' own."
)
_TABLE_REMEDY = "Put it in a table with an author and a text column"

_SAMPLE_LENGTH = 200_000  # characters
_MIN_TIMESTAMPS = 3
_CLOCK_TIME = r"(?<![\d:.])\d\d?(?::\d\d){1,2}(?:[.,]\d{1,3})?(?![\d:])"
_TIMESTAMP = re.compile(
    rf"{_CLOCK_TIME}(?:\s?[AaPp]\.?[Mm]\b\.?)?|\b\d\d?\.\d\d(?=\s?[AaPp][Mm]\b|\])"
    r"|\b\d{1,4}[/.-] ?\d\d?[/.-] ?\d{2,4}\b|\b\d+ ?(?:minute|min|hour|day|week|month|year)s? ago\b"
    r"|\b(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov"
    r"|Dec)[a-z]*\.? (?:\d\d?,? )?\d{4}\b"
)
# Words next to a timestamp that are not part of the sender's name.
_TIMESTAMP_CONTEXT = re.compile(
    r"\b(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|January|February|March"
    r"|April|May|June|July|August|September|October|November|December|Jan|Feb|Mar|Apr|Jun|Jul|Aug"
    r"|Sept?|Oct|Nov|Dec|Today|Yesterday|at|on|says|said|wrote|[Ff]rom|[Bb]y|Posted|UTC|GMT|[AP]M"
    r"|[ap]m|\d{1,4}(?:st|nd|rd|th)?)\b|오전|오후|\d+[년월일年月日]"
    r"|^(?:Sender|Author|Name|User|Time|Date|Sent):"
)
_FIELD_SEPARATOR = re.compile(r"\s*(?:[\t:：|\[\]()<>*•·,—–]|\s-\s|\s\s)[\s-]*")
_SENDER_NAME = re.compile(
    r"\+?\d[\d ()-]{6,18}|[@~]?[^\W\d][\w.'’@#-]{0,40}(?: [\w.'’-]{1,20}){0,3}"
)
_SPEAKER_LABEL = re.compile(
    r"^[ *_-]{0,4}(?:([^\W\d][\w .'’-]{0,30}?|\+?\d[\d ]{6,16})[*_]{0,2}(?: \([^()\n]{1,40}\))?"
    r"(?:[:：][*_]{0,2}\s|\t|[,;|](?=[^\s\d])| [-–—>] )|[\[<]([^\W\d][\w .-]{0,30})[\]>]:? "
    r"|(?P<whole_line>[A-Z][\w'’-]{1,20}(?: [A-Z][\w'’-]{1,20}){0,2})$)",
    re.M,
)
_MARKUP_TAG = re.compile(
    r"</?[A-Za-z][\w:.-]*(?:\s+[\w:.-]+\s*=\s*(?:\"[^\"]*\"|'[^']*'|[^\s<>]+))*\s*/?>"
)
_JSON_KEY = re.compile(r"""["'][\w .-]{1,40}["']\s*:\s*(["'\[{\d]|true|false|null)""")
_TRANSCRIPT_CUE = re.compile(
    r"\[(inaudible|crosstalk|laughter|laughs|unintelligible)\b|\d --> \d|\ATranscript\b"
    r"|^(Interviewer|Speaker \d+)\b",
    re.I | re.M,
)
# Common personal names that are also dictionary words.
_DICTIONARY_NAME = re.compile(
    "amber|ben|bill|billy|bob|bobby|carol|chuck|dad|daisy|dawn|don|drew|frank|ginger|grace"
    "|grant|guy|harry|hazel|heather|holly|hunter|iris|ivy|jack|jade|jay|jean|jenny|jimmy|john"
    "|josh|joy|ken|kit|lee|lily|mark|martin|mason|matt|max|mike|miles|mom|mum|nick|olive|pat"
    "|penny|peter|ray|rob|robin|rose|ruby|sally|sandy|smith|sue|terry|tom|tommy|victor|violet"
    "|will|wren"
)


class FormatWarning(NamedTuple):
    note_type: NoteType
    message: str
    rejects_file: bool = False


def check_single_author(text: str) -> list[FormatWarning]:
    """Return the reasons why `text` may not be one person's writing."""
    if len(text) > _SAMPLE_LENGTH:  # sample the end too: a chat can follow a long statement
        length = _SAMPLE_LENGTH // 3
        starts = (0, len(text) // 2, len(text) - length)
        text = "\n".join(text[start : start + length] for start in starts)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    warning = (
        _check_markup(text)
        or _check_timestamps(lines)
        or _check_headers(lines)
        or _check_speaker_labels(text, len(lines))
    )
    warnings = [warning] if warning else []
    if len(_TRANSCRIPT_CUE.findall(text)) >= (1 if warning else 2):
        warnings.append(FormatWarning(NoteType.SPEECH_TRANSCRIPT, SPEECH_WARNING))
    return warnings


def has_personal_name(labels: Iterable[str]) -> bool:
    """Return whether any label names a person, unlike a diary's "Breakfast" or "Late evening"."""
    for label in labels:
        words = re.findall(r"[^\W\d]+|\d{3,}", label.casefold())
        if label in OWNER_ALIASES or any(
            _DICTIONARY_NAME.fullmatch(word) or word not in load_dictionary() for word in words
        ):
            return True
    return False


def _check_markup(text: str) -> FormatWarning | None:
    tags = _MARKUP_TAG.findall(text)
    is_markup = (
        len(tags) > 2 and sum(map(len, tags)) > len(text) / 4 and ("</" in text or "/>" in text)
    )
    if is_markup or (len(_JSON_KEY.findall(text)) > 3 and re.match(r"\s*([\w. ]+= *)?[\[{]", text)):
        message = f"It is markup or a program's data, in a layout that is not read. {_TABLE_REMEDY}"
        return FormatWarning(NoteType.MARKUP, message, rejects_file=True)
    if sum(tag.startswith("</") for tag in tags) > 2:
        return FormatWarning(NoteType.MARKUP, "It holds markup, which is read as part of its text.")
    return None


def _check_timestamps(lines: list[str]) -> FormatWarning | None:
    """Detect timestamps with names on the same, the next or the previous line."""
    indices = [index for index, line in enumerate(lines) if _is_entry_header(line)]
    if len(indices) < 2 or _are_verse_references([lines[index] for index in indices]):
        return None
    time_count = sum(bool(re.search(_CLOCK_TIME, lines[index])) for index in indices)
    has_short_entries = sum(map(len, lines)) < 120 * len(indices)
    for labels in _iter_sender_candidates(lines, indices):
        counts = Counter(label for label in labels if _SENDER_NAME.fullmatch(label))
        recurring_count = sum(count for count in counts.values() if count > 1)
        is_dialogue = len(counts) > 1 and counts.total() >= 0.6 * len(indices)
        # If few labels recur, every label must be a personal name.
        are_all_personal = (has_short_entries or len(indices) >= _MIN_TIMESTAMPS) and all(
            has_personal_name([name]) for name in counts
        )
        if not is_dialogue or not (recurring_count * 2 >= counts.total() or are_all_personal):
            continue
        speakers = [name for name, _ in counts.most_common()]
        if not has_personal_name(name for name in speakers if counts[name] > 1 or are_all_personal):
            continue
        cause = f"It has times beside names such as {format_list(speakers[:3])}"
        # Lines from the first timestamp to the last, plus the mean entry length for the last.
        extent = indices[-1] - indices[0] + 1 + (indices[-1] - indices[0]) / (len(indices) - 1)
        is_mostly_chat = len(indices) >= _MIN_TIMESTAMPS and extent * 2 >= len(lines)
        if is_mostly_chat and (time_count or has_short_entries):
            message = f"{cause}, like a chat, but in a layout that is not read. {_TABLE_REMEDY}"
            return FormatWarning(NoteType.CHAT_TIMESTAMPS, message, rejects_file=True)
        message = f"{cause}. If they wrote those lines, take them out: it is read as one text."
        return FormatWarning(NoteType.CHAT_TIMESTAMPS, message)
    if time_count >= _MIN_TIMESTAMPS and has_short_entries:
        message = "It has a time on many lines, like a chat, but is read as one text."
        return FormatWarning(NoteType.CHAT_TIMESTAMPS, message)
    return None


def _are_verse_references(lines: list[str]) -> bool:
    """References such as "John 3:16" resemble a name and a time, but are not monotonic."""
    matches = [re.fullmatch(r"[\w ]+ (\d+):(\d+)(-\d+)?", line) for line in lines]
    times = [(int(match[1]), int(match[2])) for match in matches if match]
    ascending_share = sum(first <= second for first, second in pairwise(times)) / (len(lines) - 1)
    return len(times) == len(lines) and 0.3 < ascending_share < 0.7


def _is_entry_header(line: str) -> bool:
    """Return whether a timestamp starts `line` or ends a short one, rather than being in prose."""
    if not (match := _TIMESTAMP.search(line[:100])):
        return False
    prefix = _TIMESTAMP_CONTEXT.sub("", line[: match.start()])
    if not re.search(r"[^\W\d]{2}", prefix):
        return True
    suffix = _TIMESTAMP_CONTEXT.sub("", _TIMESTAMP.sub("", line[match.end() : match.end() + 60]))
    return len(prefix.split()) <= 5 and (
        not re.search(r"\w", suffix) or suffix.lstrip()[0] in ":])\t"
    )


def _iter_sender_candidates(lines: list[str], indices: list[int]) -> Iterator[list[str]]:
    """Yield the labels at each position where a layout could put the sender."""
    labels = [_get_first_field(_TIMESTAMP.sub("\t", lines[index][:150])) for index in indices]
    yield labels
    yield [" ".join(label.split()[:1]) for label in labels]
    for step in (1, -1):
        adjacent = (lines[index + step] for index in indices if 0 <= index + step < len(lines))
        yield [_get_first_field(line[:150]) for line in adjacent]


def _get_first_field(line: str) -> str:
    fields = (
        field.strip(" .-/") for field in _FIELD_SEPARATOR.split(_TIMESTAMP_CONTEXT.sub("\t", line))
    )
    return next((field for field in fields if len(field) > 1), "")


def _check_headers(lines: list[str]) -> FormatWarning | None:
    """Detect headers that the mail rules missed, as when a PDF separates names from values."""
    roles = Counter(map(get_header_role, lines))
    if roles["from"] and (
        roles["sent"] or roles["subject"] or (roles["from"] > 2 and roles["date"])
    ):
        cause = "It has lines like the headers of messages"
        if roles["from"] > 1:
            message = f"{cause}, but in a layout that is not read. {_TABLE_REMEDY}"
            return FormatWarning(NoteType.MAIL_HEADERS, message, rejects_file=True)
        return FormatWarning(NoteType.MAIL_HEADERS, f"{cause}, which are read as part of its text.")
    return None


def _check_speaker_labels(text: str, line_count: int) -> FormatWarning | None:
    """Detect names without timestamps. This only warns, because a play has them too."""
    turns = [
        match
        for match in _SPEAKER_LABEL.finditer(text)
        if not match["whole_line"] or has_personal_name([match[0]])
    ]
    counts = Counter(match[match.lastindex or 0].strip() for match in turns)
    speakers = [name for name, count in counts.items() if count > 1]
    turn_count = sum(counts[name] for name in speakers)
    spans_text = turn_count >= 6 and turns[-1].end() - turns[0].start() > 0.7 * len(text)
    is_short_chat = len(counts) > 1 and counts.total() == line_count and has_personal_name(counts)
    if (len(speakers) > 1 and (counts.total() * 2 >= line_count or spans_text)) or is_short_chat:
        return FormatWarning(
            NoteType.SPEAKER_LABELS,
            f"It is read as one person's text, though its lines begin with "
            f"{format_list(speakers if len(speakers) > 1 else counts)}. If they wrote them, "
            f"{_TABLE_REMEDY.lower()}.",
        )
    return None
