"""Parts of a text that its author did not write: marking, omitting and restoring them.

A reader marks such a part in band, with noncharacter delimiters. A rule in `omission_rules` reports
one as an `OmittedSpan`. Both become `TextPart` objects, whose concatenation is the original text.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

# Reason name, as accepted by the `keep` option and stored in case files -> its description.
OMISSION_REASONS = {
    "quotation": "a quotation or an earlier message",
    "forward": "forwarded or reposted, so written by someone else",
    "signature": "a signature or footer",
    "headers": "mail headers",
    "banner": "a mail server's warning",
    "armour": "PGP armour",
    "automatic": "written by a program",
    "notice": "media, a call, a notice or a deleted message",
    "label": "a label, reaction or attachment that the app added",
    "version": "a version that was edited later",
    "insertion": "another person's tracked insertion",
    "hidden": "hidden text",
    "contents": "a table of contents",
}
# These can occur inside a word, so the surrounding whitespace is the author's and is preserved.
_INLINE_REASONS = ("insertion", "hidden")

# Unicode noncharacters, which are reserved for internal use and so do not occur in texts.
OPEN_MARKER, _REASON_END, _CLOSE_MARKER = "\ufdd1", "\ufdd2", "\ufdd3"
QUOTE_ESCAPE = "\ufdd4"  # precedes a ">" that the author typed, so that it starts no quotation
_MARKER = re.compile(f"{OPEN_MARKER}({'|'.join(OMISSION_REASONS)}){_REASON_END}|{_CLOSE_MARKER}")


class OmittedSpan(NamedTuple):
    """A half-open range of character offsets to omit, with a key of `OMISSION_REASONS`."""

    start: int
    end: int
    reason: str


@dataclass(frozen=True, slots=True)
class TextPart:
    """A contiguous part of an original text. Without a `reason`, the author wrote it."""

    text: str
    reason: str | None = None
    key: str = ""  # the value of the `keep` option that restores this part
    restored: bool = False

    @property
    def reason_description(self) -> str:
        return OMISSION_REASONS[self.reason] if self.reason else ""

    @property
    def is_used(self) -> bool:
        return self.reason is None or self.restored


@dataclass(frozen=True, slots=True)
class OriginalText:
    """A text before any omission, as the ordered sequence of its parts."""

    source_index: int
    file_name: str
    location: str  # such as "line 12"
    author: str | None
    parts: tuple[TextPart, ...]

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)


def mark_text(text: str, reason: str) -> str:
    """Wrap `text` in omission markers. Blank text is marked only for an inline `reason`."""
    opening, closing = get_markers(reason)
    return f"{opening}{text}{closing}" if text.strip() or reason in _INLINE_REASONS else text


def get_markers(reason: str) -> tuple[str, str]:
    return f"{OPEN_MARKER}{reason}{_REASON_END}", _CLOSE_MARKER


def build_marker(pattern: str, reason: str) -> Callable[[str], str]:
    """Return a function that marks every match of the multiline `pattern` in a text."""
    compiled = re.compile(pattern, re.M)
    return lambda text: compiled.sub(lambda match: mark_text(match[0], reason), text)


def remove_marked_parts(text: str) -> str:
    return join_used_parts(parse_markers(text)) if OPEN_MARKER in text else text


def parse_markers(text: str) -> list[TextPart]:
    """Split marked `text` into parts. Of nested markers, the outermost gives the reason."""
    parts: list[TextPart] = []
    reasons: list[str] = []
    for index, token in enumerate(_MARKER.split(text) if OPEN_MARKER in text else [text]):
        if index % 2:
            reasons = [*reasons, token] if token else reasons[:-1]
        else:
            parts.append(TextPart(token, reasons[0] if reasons else None))
    return _merge_adjacent_parts(parts)


def apply_rule(
    parts: list[TextPart], rule: Callable[[str], Iterable[OmittedSpan]]
) -> list[TextPart]:
    """Split `parts` at the spans that `rule` finds, in order, in the text not yet omitted."""
    spans = list(rule(normalize_spaces("".join(part.text for part in parts if not part.reason))))
    return _merge_adjacent_parts(_split_at_spans(parts, spans[::-1])) if spans else parts


def normalize_spaces(text: str) -> str:
    """Replace no-break spaces by spaces for pattern matching. Offsets are unchanged."""
    return text.replace("\xa0", " ").replace("\u202f", " ")


def _split_at_spans(parts: list[TextPart], span_stack: list[OmittedSpan]) -> Iterator[TextPart]:
    offset = 0
    for part in parts:
        if part.reason:
            yield part
            continue
        position = 0
        while span_stack and span_stack[-1].start < offset + len(part.text):
            start, end, reason = span_stack[-1]
            start, end = max(start - offset, position), max(end - offset, position)
            yield TextPart(part.text[position:start])
            yield TextPart(part.text[start:end], reason)
            position = end
            if end > len(part.text):
                break
            span_stack.pop()
        yield TextPart(part.text[position:])
        offset += len(part.text)


def _merge_adjacent_parts(parts: Iterable[TextPart]) -> list[TextPart]:
    """Merge consecutive parts that have the same reason, including whitespace between them."""
    runs: list[tuple[str | None, list[str]]] = []
    for part in parts:
        if not part.text:
            continue
        reason = part.reason if part.text.strip() or part.reason in _INLINE_REASONS else None
        if reason and len(runs) > 1 and runs[-2][0] == reason and runs[-1][0] is None:
            gap = "".join(runs[-1][1])
            if gap.isspace() and reason not in _INLINE_REASONS:
                runs.pop()
                runs[-1][1].append(gap)
        if runs and runs[-1][0] == reason:
            runs[-1][1].append(part.text)
        else:
            runs.append((reason, [part.text]))
    return [TextPart("".join(texts), reason) for reason, texts in runs]


def assign_keys(parts: list[TextPart], prefix: str, keep: frozenset[str]) -> tuple[TextPart, ...]:
    """Give omitted parts their keys, and restore those whose key or reason is in `keep`."""
    return tuple(
        replace(
            part, key=(key := f"{prefix}.{number}"), restored=key in keep or part.reason in keep
        )
        if part.reason
        else part
        for number, part in enumerate(parts, start=1)
    )


def join_used_parts(parts: Sequence[TextPart]) -> str:
    """Concatenate the used parts, collapsing the whitespace around every omitted part."""
    runs = [""]
    for part in parts:
        if part.is_used:
            runs[-1] += part.text
        elif part.reason not in _INLINE_REASONS:
            runs.append("")
    if parts and not parts[-1].is_used:
        runs[-1] = runs[-1].rstrip("\n")
    if len(runs) == 1:
        return runs[0]
    output: list[str] = []
    gaps: list[str] = []
    for index, run in enumerate(runs):
        content = run.strip()
        if not content:
            gaps.append(run)
            continue
        leading, _, trailing = run.partition(content)
        if output:
            output.append(_collapse_gaps([*gaps, leading]))
        elif index == 0:
            output.append(leading)
        output.append(content)
        gaps = [trailing]
    return "".join(output) + (gaps[0] if output and len(gaps) == 1 else "")


def _collapse_gaps(gaps: list[str]) -> str:
    newline_count = sum(gap.count("\n") for gap in gaps)
    return "\n" * min(newline_count, 2) if newline_count else max(gaps, key=len)
