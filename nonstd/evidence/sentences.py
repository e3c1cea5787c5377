"""Sentence templates for analysts that are shared by the tasks that rank candidates."""

from collections.abc import Iterable

from nonstd.evidence.results import AbstentionReason
from nonstd.formatting import format_count, format_list

CLOSEST_HEADLINE = "Closest of these"  # for a closed-set result
NOBODY_RULED_OUT = "Nobody is ruled out."

_LEGENDS = {
    "features": "what speaks for",
    "marks": "the non-standard words shared with",
    "removal": "the words whose removal most weakens",
    "habits": "the habits that speak for",
}
_UNSCORED_CAUSES = {
    AbstentionReason.OTHER_LANGUAGE: "the text seems to be in another language ({language}) than "
    "the known texts, so their habits cannot be compared",
    AbstentionReason.NOT_PROSE: "it does not read as running text, so it shows nobody's habits",
    AbstentionReason.NO_MARKS: "this method compares non-standard words, and the text has none",
    AbstentionReason.NO_SHARED_MARKS: "this method compares non-standard words, and no known text "
    "has any of the {mark_count:,} in this text",
    AbstentionReason.NO_SCORE: "this method has no answer for the text",
}


def format_legend(basis: str, first: str, second: str) -> str:
    return f"Shading shows {_LEGENDS[basis]} {first} or {second}. More colour counts for more."


def format_abstention(cause: str) -> str:
    return f"Cannot tell: {cause}. {NOBODY_RULED_OUT}"


def format_unscored(
    reason: AbstentionReason, word_count: int, mark_count: int, language: str | None
) -> str:
    if reason is AbstentionReason.TOO_SHORT:
        words = format_count(word_count, "word")
        return f"Too little text: {words} cannot point to anybody. {NOBODY_RULED_OUT}"
    cause = _UNSCORED_CAUSES[reason].format(language=language, mark_count=mark_count)
    return format_abstention(cause)


def format_few_texts_note(names: Iterable[str], min_text_count: int) -> str:
    return (
        f"Fewer than {min_text_count} separate texts are known for {format_list(names)}, so their "
        "habits are poorly known."
    )
