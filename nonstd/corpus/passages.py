"""Find and remove passages, ignoring case and white space. Names match only when used as names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from nonstd.reading.dictionary import load_dictionary

# Characters on either side of an ambiguous name, such as "will", that the patterns below see.
_CONTEXT_LENGTH = 40
_SENTENCE_START = re.compile(r"""(\A|[.!?…:\n])[\s"'“‘(*_>-]*\Z""")
_BEFORE_NAME = re.compile(
    r"""(\A | [.!?…,;:\n~–—(] | (?<!\w)-+
      | \b(hi|hiya|hey|hello|dear|bye|thanks|thx|cheers|regards|love|luv|sorry|x+|lol|mr|mrs|ms|dr
        |told|tell|ask|asked|met|it['’]?s|i['’]?m|i\ am|this\ is|name\ is)
    )[\s"“]*\Z""",
    re.I | re.X,
)
_AFTER_NAME = re.compile(
    r"""[ \t]*(\Z | [\n.!?…,;:)] | x+\b) | ['’]s\b
      | [ \t]+(here|and\ (i|me)|is|was|has|had|did|does|said|says|told|thinks|wants|wrote)\b""",
    re.I | re.X,
)
# A sentence-initial capital indicates a name only before a surname or a verb it is the subject of.
_AFTER_INITIAL_NAME = re.compile(
    r"[ \t]+(and [A-Z][a-z]+|[A-Z][a-z]+(?= *($|[\n.,]))|\w{2,}[a-df-z]ed|will|went)\b"
)


@dataclass(frozen=True)
class PassageRemoval:
    """An original text, and the spans that are removed from it before analysis."""

    text: str
    spans: tuple[tuple[int, int], ...] = ()  # sorted (start, end), with adjacent white space
    passages: tuple[str, ...] = ()  # the passage of every match

    @property
    def remaining_text(self) -> str:
        """`text` without `spans`."""
        bounds = [0, *(bound for span in self.spans for bound in span), len(self.text)]
        kept_spans = zip(bounds[::2], bounds[1::2], strict=True)
        return "".join(self.text[start:end] for start, end in kept_spans)

    def to_original_offset(self, offset: int) -> int:
        """Convert an offset in `remaining_text` to an offset in `text`."""
        for start, end in self.spans:
            offset += (end - start) * (start <= offset)
        return offset


@lru_cache(256)
def compile_passage_pattern(*passages: str) -> re.Pattern[str]:
    """Compile a pattern that matches any passage at word boundaries: "Ann", but not "Annual".

    Group n matches with the nth passage of `_sort_passages(passages)`.
    """
    alternatives = []
    for passage in map(str.strip, _sort_passages(passages)):
        prefix = r"(?<![^\W_])" if passage[0].isalnum() else ""
        suffix = r"(?![^\W_])" if passage[-1].isalnum() else ""
        alternatives.append(prefix + r"\s+".join(map(re.escape, passage.split())) + suffix + "()")
    return re.compile("|".join(alternatives) or "(?!)", re.IGNORECASE)


def find_passages(text: str, *passages: str) -> Iterator[tuple[int, int, str]]:
    """Yield (start, end, passage) per match. An ambiguous name matches only as a name."""
    for match in compile_passage_pattern(*passages).finditer(text):
        passage = _sort_passages(passages)[(match.lastindex or 1) - 1]
        if not is_ambiguous_name(passage) or _is_used_as_name(text, *match.span()):
            yield match.start(), match.end(), passage


def contains_passage(text: str, passage: str) -> bool:
    """Return whether `find_passages` finds `passage` in `text`."""
    return any(find_passages(text, passage))


def compute_removal(text: str, passages: Iterable[str]) -> PassageRemoval:
    """Find the spans of `passages`, extended over white space that would reveal their removal."""
    matches = list(find_passages(text, *passages))
    spans: list[tuple[int, int]] = []
    for start, end, _ in matches:
        if spans and spans[-1][1] >= start:
            start = spans.pop()[0]
        previous_character = text[start - 1 : start]
        if not previous_character or previous_character.isspace():
            blanks = None if previous_character in ("", "\n") else " \t"
            end = len(text) - len(text[end:].lstrip(blanks))
        spans.append((start, end))
    if spans and not text[spans[-1][1] :].strip():
        start = len(text[: spans.pop()[0]].rstrip())
        while spans and spans[-1][1] >= start:
            start = len(text[: spans.pop()[0]].rstrip())
        spans.append((start, len(text)))
    return PassageRemoval(text, tuple(spans), tuple(passage for _, _, passage in matches))


def remove_passages(text: str, passages: Iterable[str]) -> str:
    """Return `text` without the spans that `compute_removal` finds."""
    return compute_removal(text, passages).remaining_text


def is_ambiguous_name(passage: str) -> bool:
    """Return whether `passage` is a capitalized dictionary word, such as Will or Rose."""
    return passage.isalpha() and passage.istitle() and passage.lower() in load_dictionary()


def _is_used_as_name(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - _CONTEXT_LENGTH, 0) : start], text[end : end + _CONTEXT_LENGTH]
    is_capitalized = text[start:end].istitle()
    if is_capitalized and not _SENTENCE_START.search(before):
        return True
    if before.endswith("@") or (is_capitalized and _AFTER_INITIAL_NAME.match(after)):
        return True
    return bool(_BEFORE_NAME.search(before) and _AFTER_NAME.match(after))


@lru_cache(256)
def _sort_passages(passages: tuple[str, ...]) -> list[str]:
    """Sort non-blank passages by priority: longest first, then "will" before narrower "Will"."""
    return sorted(
        filter(str.strip, passages), key=lambda passage: (-len(passage.strip()), passage.istitle())
    )
