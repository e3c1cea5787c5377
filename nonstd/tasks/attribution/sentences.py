"""Attribution's sentence templates for analysts.

A check's functions return its sentence and, where it can fail, the clause that gives the failure
as the cause of an abstention.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from nonstd.evidence.results import AbstentionReason
from nonstd.evidence.sentences import CLOSEST_HEADLINE, NOBODY_RULED_OUT, format_abstention
from nonstd.formatting import format_count, format_list, format_occurrences, format_quotation

if TYPE_CHECKING:
    from nonstd.tasks.attribution.results import Validation

WEAK_EVIDENCE_THRESHOLD = 0.15  # on the probability of an impostor

CHECK_TITLES = {
    "copy": "Is it among the known texts?",
    "kind": "Is it the same kind of text?",
    "writers": "Is it all by one writer?",
    "passages": "Does a name or a signature decide it?",
    "validation": "How often is the method right here?",
    "strangers": "Could a stranger fit as well?",
    "topic": "Does it hold without the subject matter?",
    "rulings": "Does it hold without the rulings?",
}

_ABSTENTION_CAUSES = {
    AbstentionReason.TIE: "the best score is shared by {top}",
    AbstentionReason.CHANCE_LEVEL_ACCURACY: "on the known texts themselves the method does no "
    "better than guessing. Their authors may be wrongly labelled, or write too much alike for so "
    "few texts",
    AbstentionReason.FEW_KNOWN_TEXTS: "there are too few known texts to show anybody's habits "
    "clearly",
    AbstentionReason.SMALL_MARGIN: "neither {top} nor {runner_up} is clearly ahead",
    AbstentionReason.POSSIBLE_IMPOSTOR: "the closest is {top}, but a stranger's text could come as "
    "close",
}
_GENRE_CONSEQUENCE = (
    "People write differently in, say, chat and mail, so the error rates measured here do not "
    "apply, and a poor fit does not point to another writer. Add known texts of its kind."
)

NO_COPY = "No known text repeats it, exactly or nearly."
SAME_GENRE = (
    "Its length, tone and punctuation are within the range of the known texts. This test misses "
    "many differences of kind: if you know of one, say so and ask again."
)
DECLARED_GENRE = (
    f"No, going by its file or the analyst's word. {_GENRE_CONSEQUENCE}",
    "the text is of another kind than the known ones",
)
SINGLE_WRITER = (
    "No two parts of it point to different candidates. A short insertion, or a part by a "
    "stranger, would not show."
)
NO_LEAKING_PASSAGE = (
    "No. It holds neither the closest candidate's own name nor a line that they keep repeating."
)
TOO_FEW_TO_VALIDATE = "There are too few known texts to measure this."
NO_IMPOSTOR_TRIALS = (
    "To try this on the case itself takes three candidates or more, with several texts each. The "
    "chance given with the answer was measured on other people."
)
RULINGS_WARNING = "The answer depends on the rulings."
BASELINE_TOO_SLOW = "learning from so much text would take too long."


def format_headline(author: str, is_ranking_only: bool) -> str:
    return f"{CLOSEST_HEADLINE}: {author}" if is_ranking_only else f"Points to {author}"


def format_decision(
    reason: AbstentionReason | None,
    top: str,
    runner_up: str,
    candidate_count: int,
    word_count: int,
    impostor_probability: float | None,
) -> str:
    """Describe a scored question. `impostor_probability` is None for a closed-set method."""
    if reason in _ABSTENTION_CAUSES:
        return format_abstention(_ABSTENTION_CAUSES[reason].format(top=top, runner_up=runner_up))
    if reason is AbstentionReason.TOO_FEW_HABITS:
        return (
            f"Too little text: these {format_count(word_count, 'word')} do not show enough habits "
            f"to name anybody. {NOBODY_RULED_OUT}"
        )
    if impostor_probability is None:
        return (
            f"Of the {candidate_count:,} candidates, {top} comes closest by this method. It always "
            "picks a candidate, even when somebody else wrote the text."
        )
    trials = (
        "In trials where half the texts were by none of the candidates, a fit like this came from "
        f"such a stranger about {format_frequency(impostor_probability)} times."
    )
    if reason is AbstentionReason.PROBABLE_IMPOSTOR:
        return (
            f"None of these: the writing fits none of the {candidate_count:,} candidates. {trials} "
            "This suggests another writer but does not clear anybody."
        )
    strength = "weak evidence" if impostor_probability > WEAK_EVIDENCE_THRESHOLD else "evidence"
    return (
        f"The writing points to {top}: it fits their known texts best of the {candidate_count:,} "
        f"candidates, and closely enough to name them. {trials} This is {strength}, not proof."
    )


def format_multiple_writers(cause: str) -> str:
    return (
        f"More than one writer: {cause}. One may also be quoting the other. Look for where the "
        "writer changes, and ask about each part."
    )


def format_frequency(probability: float) -> str:
    """Round a probability to a frequency. The calibration supports no odds beyond 100 to 1.

    Examples
    --------
    >>> format_frequency(0.043), format_frequency(0.9), format_frequency(0)
    ('1 in 25', '9 in 10', '1 in 100')
    """
    exact = 1 / max(min(probability, 1 - probability), 0.01)
    step = 1 if exact < 10 else 5 if exact < 30 else 10
    denominator = step * round(exact / step)
    return f"{1 if probability <= 0.5 else denominator - 1} in {denominator}"


def format_change(
    old_top: str | None, new_top: str | None, old_outcome: str, new_outcome: str
) -> str:
    """Describe how a prediction changed under a perturbation, as a clause."""
    if new_top is None:
        return "nobody comes first"
    if new_top != old_top:
        return f"{new_top} comes first" + ("" if old_top is None else f" instead of {old_top}")
    if new_outcome == "named":
        return f"{new_top} still fits closely enough to be named"
    if new_outcome == old_outcome:
        return f"{new_top} still comes first"
    return f"{new_top} still comes first, but the answer would be “{new_outcome}”"


def format_copies(
    ids: Sequence[str], authors: Iterable[str], change: str | None
) -> tuple[str, str]:
    """`change` is None if the text that remains without the copies cannot be scored."""
    effect = f"Without the copied text, {change}."
    if change is None:
        effect = "If it is among the known texts by mistake, remove it there and ask again."
    return (
        f"It repeats {format_list(ids)} by {format_list(authors)}, wholly or in part. Anybody can "
        f"copy. {effect}",
        f"the text repeats {format_list(ids)}, which shows copying and not anybody's style",
    )


def format_other_genre(differences: Sequence[str]) -> tuple[str, str]:
    return (
        f"It seems not: beside the known texts it has {format_list(differences)}. "
        f"{_GENRE_CONSEQUENCE}",
        f"the text seems to be of another kind than the known ones, with {differences[0]}",
    )


def format_writers(word_counts: Mapping[str, int]) -> tuple[str, str]:
    parts = (f"{format_count(count, 'word')} to {name}" for name, count in word_counts.items())
    return (
        f"It seems not. Taken apart, it points with {format_list(parts)}.",
        f"different parts of the writing point to {format_list(word_counts)}",
    )


def format_passages(
    sources: Mapping[str, tuple[str, Iterable[str]]], change: str, has_passed: bool
) -> tuple[str, str]:
    """`sources` maps each passage to its type of leakage and its authors."""
    passages = format_list(
        f"{format_quotation(passage)} ({leakage} of {format_list(authors)})"
        for passage, (leakage, authors) in sources.items()
    )
    return (
        f"{'No' if has_passed else 'Yes'}. It holds {passages}. Without that, {change}.",
        f"the match rests on {format_quotation(next(iter(sources)))}, which anybody can copy",
    )


def format_validation(validation: Validation, candidate_count: int) -> tuple[str, str]:
    correct_count, error_count = validation.named_rightly, validation.named_wrongly
    return (
        f"{validation.samples:,} samples of about {format_count(validation.words, 'word')} were "
        "taken from the known texts, and hidden from the method along with the texts around them. "
        f"It named the right writer for {correct_count:,}, a wrong one for {error_count:,} and "
        f"nobody for {validation.abstention_count:,}. The right writer came first "
        f"{format_occurrences(validation.right_first)}, where guessing gets 1 in "
        f"{candidate_count:,}.",
        f"on this case's own texts, {error_count:,} of the method's "
        f"{error_count + correct_count:,} names were wrong",
    )


def format_impostor_trials(trial_count: int, exceedance_count: int) -> tuple[str, str]:
    return (
        f"Each candidate was left out in turn to play a stranger. Of {trial_count:,} such texts, "
        f"{exceedance_count:,} fitted somebody else this well. A real stranger who writes like a "
        "candidate, or imitates one, would do so more often.",
        "in this case other people's texts often fit as well",
    )


def format_no_rejection_rule(method_title: str) -> str:
    return f"{method_title} cannot tell a stranger from a candidate. The default method can."


def format_topic(top: str, runner_up: str, has_passed: bool) -> tuple[str, str]:
    condition = "Without what its content words, names and numbers add"
    return (
        f"Yes. {condition}, {top} is still ahead of {runner_up}."
        if has_passed
        else f"No. {condition}, {top} is hardly ahead of {runner_up}, or not at all.",
        f"the match with {top} rests on what the text is about, not on how it is written",
    )


def format_rulings(ruling_count: int, change: str, has_passed: bool) -> str:
    rulings = format_count(ruling_count, "ruling")
    return f"{'Yes' if has_passed else 'No'}. Without the analyst's {rulings}, {change}."


def format_refit_too_slow(text_count: int) -> str:
    return f"Learning again from {text_count:,} known texts would take too long."


def format_baseline_skipped(cause: str) -> str:
    return f"Left out: {cause}"


def format_baseline_top(author: str) -> str:
    return f"Puts {author} first."
