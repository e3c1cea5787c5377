"""Format-independent rules that find the parts of a text that its author did not write.

Readers mark what the file's structure identifies. These rules search the text itself, so that a
retweet or a quoted mail is omitted from a table or a PDF just as from its native format.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import pyarrow as pa
import pyarrow.compute as pc

from nonstd.reading import quotations
from nonstd.reading.omissions import (
    OPEN_MARKER,
    QUOTE_ESCAPE,
    OmittedSpan,
    TextPart,
    apply_rule,
    parse_markers,
    remove_marked_parts,
)

# Up to this many texts, applying every rule is faster than compiling the prefilters for Arrow.
_MAX_UNFILTERED_TEXTS = 20
_MEDIA = r"(image|photo|video(\ note)?|audio|sticker|gif|media|document|file|voice\ message)"
_CALL = r"((group\ )?((voice|video|audio)\ )?call|video\ chat)"
# Whole messages that an app generates under the sender's name.
_APP_NOTICE = re.compile(
    rf"""
    \[(deleted|removed)\] | \[\ Removed\ by\ (Reddit|moderator)[^\]]*\] | <Media\ omitted>
    | (This\ message\ (was|has\ been)|You)\ deleted(\ this\ message)?\.?
    | \u200e?(?i:{_MEDIA})\ omitted | (Missed|Incoming|Outgoing)\ (?i:{_CALL})(\ \([\w\ ,]+\))?
    | <@\w+(\|[^>]*)?>\ (has\ (joined|left)|set|renamed|archived)\ the\ (channel|group).*
    | (Joined\ the\ server|Pinned\ a\ message|Started\ a\ thread|(Added|Removed)\ a\ recipient
      | Left\ the\ group|Changed\ the\ channel\ (icon|name)|Started\ a\ call(\ that\ lasted\ .*)?)\.
    | Changed\ the\ channel\ name:\ .*
    | (Liked|Loved|Disliked|Laughed\ at|Emphasi[sz]ed|Questioned|Reacted\ \S+\ to
      | Removed\ an?\ [\w\ ]{{3,16}}\ from)\ (“[\s\S]*”|"[\s\S]*"|an\ image|a\ movie|an\ attachment)
    | Liked\ a\ message | Reacted\ \S+\ to\ your\ message
    | You\ are\ now\ connected\ on\ Messenger\.? | You\ can\ now\ (message\ and\ )?call\ each\ .*
    | The\ (video\ chat|(video\ )?call)\ ended\.
    """,
    re.X,
)
# These are notices only if their subject is the sender: anyone can type "Bob left the group."
_ACTION_NOTICE = re.compile(
    rf"(?P<actor>.{{1,60}}?) (?:(?:has )?(?:joined|left|started|missed) (?:the|an?|your) "
    rf"(?:group|chat|channel|server|conversation|room|{_CALL})(?: from .{{1,60}})?"
    r"|joined using this group's invite link|(?:added|removed) .{1,200} (?:to"
    r"|from) the (?:group|chat)"
    r"|(?:named|created) the group.*|set (?:the|your|\w+ own) nickname .*|unsent a message"
    r"|changed the (?:group photo|chat theme|theme).*|pinned a message|called you"
    r"|(?P<sent>sent (?:an attachment|a (?:photo|video|sticker|voice message|link|GIF)))"
    r"|shared a (?:story|post|reel))\.?"
)
_NOTICE_PREFILTER = (
    r"^\s*(\[ ?[dRr]e|<[@M]|This message|You |Missed |Incoming |Outgoing |Joined |Pinned |Started "
    r"|Added |Removed |Left the|Changed the|Liked |Loved |Disliked |Laughed |Emphasi|Questioned "
    r"|Reacted |The (video|call)|[^\n]{1,64} (omitted|joined |left |started "
    r"|missed |added |removed "
    r"|named the|created the|set \w+ (own )?nickname|unsent |changed the|pinned a|called you"
    r"|sent an? |shared a ))"
)
# By platform. They exclude emoticons (>:( and >.<), spoilers (>!...!<) and amounts ("> 50").
_BLOCK_QUOTE_PATTERNS = {
    "": r"(?m)(^>>.*\n){0,50}^ {0,3}> (?![$£€]?\d).*\n?(^>(>.*)?$\n?)*",
    "reddit": r"(?m)^ {0,3}>(?![:;=<!]|[._]+[<>]).*\n?",
    "slack": r"(?m)^>>>[\s\S]*|^>(?![:;=<]|[._]+[<>]).*\n?",
    "discord": r"(?m)^>>> [\s\S]*|^> .*\n?",
}
# A line that starts with a date, a time and a sender was pasted from a chat.
_PASTED_CHAT_LINE = (
    r"(?m)^[\u200e ]?(\[?\d{1,4}[/.-]\d\d?([/.-]\d{2,4})?,? \d\d?[:.]\d\d([:.]\d\d)?"
    r"(\s?[AaPp][Mm])?(\]| -)"
    r"|\[\d\d?:\d\d(\s?[AaPp][Mm])?, [\d/.-]{6,10}\]) [^:\n]{1,60}: .*\n?"
)
_BBCODE_QUOTE_TAG = re.compile(r"\[quote(?:[= ][^\]\n]{0,200})?\]|\[/quote\]", re.I)


@dataclass(frozen=True)
class _OmissionRule:
    find_spans: Callable[..., Iterable[OmittedSpan]]  # called as (text, author=, platform=)
    # Every text in which the rule finds a span matches one of these. They must be valid in both
    # `re` and Arrow's RE2, and are many times faster if they start with a literal character.
    prefilters: tuple[str, ...]
    applies_to_documents: bool = False

    @cached_property
    def prefilter(self) -> re.Pattern[str]:
        return re.compile("|".join(self.prefilters))


def _build_pattern_finder(pattern: str, reason: str) -> Callable[..., Iterator[OmittedSpan]]:
    compiled = re.compile(pattern)
    return lambda text, **_: (
        OmittedSpan(*match.span(), reason) for match in compiled.finditer(text)
    )


def _find_notice(text: str, author: str, platform: str) -> Iterator[OmittedSpan]:
    content = text.strip()
    if _APP_NOTICE.fullmatch(content):
        yield OmittedSpan(0, len(text), "notice")
    elif len(content) < 400 and (action := _ACTION_NOTICE.fullmatch(content)):
        actor = action["actor"]
        sender_names = {author, author.partition(" ")[0]}
        # Messenger refers to the sender by a nickname, which the export does not list.
        is_meta = platform == "messenger" and content.endswith(".")
        is_nickname = is_meta and action["sent"] and len(actor.split()) < 4 and actor[0].isupper()
        is_system = author.casefold() in ("", "system") and actor != "I" and actor.istitle()
        if (
            actor in sender_names
            or is_system
            or (actor == "You" and is_meta)
            or (is_nickname and actor.split()[0] != "I")
        ):
            yield OmittedSpan(0, len(text), "notice")


def _find_block_quotes(text: str, platform: str, **_: str) -> Iterator[OmittedSpan]:
    if any(line.lstrip(" ").startswith(">") for line in text.split("\n")):
        for match in re.finditer(
            _BLOCK_QUOTE_PATTERNS.get(platform, _BLOCK_QUOTE_PATTERNS[""]), text
        ):
            yield OmittedSpan(*match.span(), "quotation")


def _find_bbcode_quotes(text: str, **_: str) -> Iterator[OmittedSpan]:
    open_offsets: list[int] = []
    for tag in _BBCODE_QUOTE_TAG.finditer(text):
        if tag[0][1] != "/":
            open_offsets.append(tag.start())
        elif open_offsets:
            start = open_offsets.pop()
            if not open_offsets:
                yield OmittedSpan(start, tag.end(), "quotation")


_find_pasted_lines = _build_pattern_finder(_PASTED_CHAT_LINE, "quotation")
_find_retweet = _build_pattern_finder(r"(?<!\w)(RT|MT) (@\w+|#USER#)[\s\S]*", "forward")
_RULES = (
    _OmissionRule(_find_notice, (_NOTICE_PREFILTER,)),
    _OmissionRule(_find_retweet, (r"@\w", "#USER#")),
    _OmissionRule(_build_pattern_finder(r"\s\(edited\)\s*\Z", "label"), (r"\(edited\)",)),
    _OmissionRule(_find_pasted_lines, (r"\][^:\n]{2,61}:", r":\d\d.{0,7}-")),
    _OmissionRule(lambda text, **_: quotations.find_pgp_armour(text), ("-----BEGIN PGP",), True),
    _OmissionRule(
        lambda text, **_: quotations.find_inline_quotation(text),
        ("----", "> ?wrote:", ": .* To: "),
        True,
    ),
    _OmissionRule(
        lambda text, **_: quotations.find_quoted_thread(text), quotations.THREAD_PREFILTERS, True
    ),
    _OmissionRule(_find_block_quotes, (">",), True),
    _OmissionRule(_find_bbcode_quotes, (r"\[/(?i:quote)",), True),
)


def find_candidate_rows(
    texts: pa.Array, platform: str
) -> dict[int, Sequence[_OmissionRule] | None]:
    """Map the rows that may have omissions to the rules to try, or to None if not prefiltered."""
    if platform == "mail" or len(texts) <= _MAX_UNFILTERED_TEXTS:
        return dict.fromkeys(pc.indices_nonzero(texts.is_valid()).to_pylist())
    rules_by_row: dict[int, list[_OmissionRule]] = {}
    for rule in _RULES:
        for row in _find_matching_rows(texts, rule.prefilters):
            rules_by_row.setdefault(row, []).append(rule)
    # A marker can interrupt a prefilter's match, so marked rows are filtered later, without them.
    marked_rows = dict.fromkeys(_find_matching_rows(texts, [OPEN_MARKER]))
    return dict(sorted((rules_by_row | marked_rows).items()))


def _find_matching_rows(texts: pa.Array, patterns: Sequence[str]) -> list[int]:
    mask = reduce(pc.or_, (pc.match_substring_regex(texts, pattern) for pattern in patterns))
    return pc.indices_nonzero(mask).to_pylist()


def split_into_parts(
    text: str, author: str = "", platform: str = "", rules: Sequence[_OmissionRule] | None = None
) -> list[TextPart]:
    """Split `text` into the author's parts and the parts to omit, which have a reason.

    >>> [(part.text, part.reason) for part in split_into_parts("so true RT @ann: hi")]
    [('so true ', None), ('RT @ann: hi', 'forward')]
    """
    parts = parse_markers(text)
    if platform == "mail":
        for find_spans in (
            quotations.find_pgp_armour,
            quotations.find_banners,
            quotations.find_inline_quotation,
            partial(quotations.find_mail_omissions, sender=author),
            quotations.find_placeholders,
            _find_pasted_lines,
        ):
            parts = apply_rule(parts, find_spans)
        return [TextPart(part.text.replace(QUOTE_ESCAPE, ""), part.reason) for part in parts]
    unmarked_text = remove_marked_parts(text)
    for rule in rules or [rule for rule in _RULES if rule.prefilter.search(unmarked_text)]:
        if rule.applies_to_documents or platform != "document":
            parts = apply_rule(parts, partial(rule.find_spans, author=author, platform=platform))
    return parts
