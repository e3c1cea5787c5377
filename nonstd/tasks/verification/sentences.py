"""Every sentence that verification reports. All are literal text, not markup."""

from collections.abc import Iterable

from nonstd.formatting import format_count, format_list, format_quotation

VERBAL_SCALE_SOURCE = "the ENFSI Guideline for Evaluative Reporting in Forensic Science (2015)"
# Each phrase applies from its ratio upwards. The scale continues, but no ratio here exceeds 1,000.
_SUPPORT_PHRASES = (
    (100, "moderately strong support"),
    (10, "moderate support"),
    (2, "weak support"),
)
NO_SUPPORT = "no support either way"
UNNAMED_SUSPECT = "the suspect"
REFERENCE_PROPOSITION = "someone else from the reference population wrote it"
KNOWN_AUTHORS_PROPOSITION = "someone else like the other known authors wrote it"
DESCRIPTION_ONLY = (
    "The table describes the choices that the texts make. It is no verdict: many people share "
    "each of them, and one person does not always choose alike."
)

_REFERENCE_REMEDY = "Use a reference of the same kind of text, by people like the suspect."
_GENRE_EFFECT = "People write differently in each kind of text, and no trial measures that."

COPIED_REASON = (
    "The questioned text repeats a known text, wholly or for the most part. That shows "
    "copying, not who wrote it. If it is among the known texts by mistake, remove it there."
)
NONSENSE_REASON = "The questioned text is not running English, so it shows nobody's way of writing."
QUESTIONED_LABEL_REASON = (
    "The questioned text is another kind of writing than the known ones, such as mail "
    f"against chat. {_GENRE_EFFECT}"
)
REFERENCE_LABEL_REASON = (
    f"The reference holds another kind of writing than the known texts. {_REFERENCE_REMEDY}"
)

NO_CONTROLS_NOTE = (
    "The ratio holds only if the reference is the same kind of writing as the case, such as chat "
    "or mail, by similar people; otherwise it may be far too high. No other people's texts from "
    "this case were there to test that."
)
NOT_VALIDATED_NOTE = (
    "Too few of the reference authors have two separate texts, so the method could not be tested "
    "on them. The ratio rests on its tests on other people, and is the more cautious for that. A "
    "second text by each would let it be tested."
)
TOPIC_FREE_NOTE = (
    "The reference authors are told apart better without the words that carry the topic, as when "
    "everybody writes on set subjects, so sharing such words counted for little."
)


def format_ratio(log10_lr: float) -> str:
    """Format a ratio as "35", or as "1/35" if it is under 1."""
    magnitude = _round_magnitude(log10_lr)
    return f"{'1/' if log10_lr < 0 and magnitude > 1 else ''}{magnitude:,g}"


def describe_support(log10_lr: float) -> str:
    """Name the strength of the ratio as it is printed, in either direction."""
    magnitude = _round_magnitude(log10_lr)
    return next((phrase for low, phrase in _SUPPORT_PHRASES if magnitude >= low), NO_SUPPORT)


def describe_same_proposition(suspect: str | None) -> str:
    author = "the author of the known texts" if suspect is None else suspect
    return f"{author} wrote the questioned text"


def format_headline(log10_lr: float | None, suspect: str | None) -> str:
    name = suspect or UNNAMED_SUSPECT
    if log10_lr is None:
        return f"No ratio for {name}"
    ratio, support = f"(ratio {format_ratio(log10_lr)})", describe_support(log10_lr)
    if support == NO_SUPPORT:
        return f"No support for or against {name} {ratio}"
    writer = name if log10_lr > 0 else f"another writer than {name}"
    return f"{support.capitalize()} for {writer} {ratio}"


def describe_ratio(log10_lr: float, same_proposition: str, different_proposition: str) -> str:
    """State the weight of the evidence, and never the probability of a proposition."""
    favoured, other = same_proposition, different_proposition
    if (support := describe_support(log10_lr)) == NO_SUPPORT:
        return f"The style gives {NO_SUPPORT}. It is about as likely if {favoured} as if {other}."
    if log10_lr < 0:
        favoured, other = other, favoured
    return (
        f"The style gives {support} for the proposition that {favoured}. It is about "
        f"{format_ratio(abs(log10_lr))} times as likely if that is so as if {other}."
    )


def describe_withheld_ratio(reason: str | None) -> str:
    return f"No likelihood ratio is given. {reason}"


def describe_validation(
    author_count: int,
    word_counts: tuple[int, int],
    trial_counts: tuple[int, int],
    error_rates: tuple[float, float],
    cllr: float,
) -> str:
    """`word_counts` is (known, questioned); the other pairs are (same-author, different-author)."""
    same_errors, different_errors = (
        f"{rate * count:,.0f} of {count:,}"
        for rate, count in zip(error_rates, trial_counts, strict=True)
    )
    return (
        f"Tested on {format_count(author_count, 'reference author')}, each left out of the "
        f"fitting in turn, with about {word_counts[0]:,} known words against "
        f"{word_counts[1]:,} questioned. The ratio pointed the wrong way in {same_errors} "
        f"same-author trials and {different_errors} different-author trials. The cost of its "
        f"errors (Cllr) is {cllr:.2f}, where 0 is perfect and 1 is no better than not looking."
    )


def describe_too_few_authors(count: int, min_count: int, suspect: str | None) -> str:
    name = suspect or UNNAMED_SUSPECT
    return (
        f"It takes texts by at least {min_count} other people to tell {name}'s habits from "
        f"everybody's, and there {'is' if count == 1 else 'are'} {count or 'none'}. Add one "
        "text or more by each of some people who could have written it and who write the same "
        f"kind of text as {name}, such as the rest of the class, team or chat."
    )


def describe_too_little_text(side: str, word_count: int, min_words: int) -> str:
    return (
        f"Too little text: {format_count(word_count, f'{side} word')} to compare, and it takes at "
        f"least {min_words}."
    )


def describe_language_mismatch(questioned: str, known: str, reference: str) -> str:
    return (
        f"The languages differ: the questioned text is mostly {questioned}, the known texts "
        f"{known} and the reference {reference}. All three must be in one language."
    )


def describe_questioned_genre(differences: Iterable[str]) -> str:
    return (
        "The questioned text seems to be another kind of writing than the known texts and the "
        f"reference: it has {format_list(differences)}. {_GENRE_EFFECT}"
    )


def describe_known_genre(differences: Iterable[str]) -> str:
    return (
        f"Beside the reference, the known texts have {format_list(differences)}. Anyone's writing "
        f"of that kind could resemble the questioned text. {_REFERENCE_REMEDY}"
    )


def describe_no_discrimination(cllr: float) -> str:
    return (
        "With this much text the method cannot tell the reference authors apart: in the trials "
        f"it did no better than not looking (Cllr {cllr:.2f}). Check that their texts stand under "
        "the right names. More known or questioned text may help."
    )


def describe_failed_controls(failed_count: int, control_count: int) -> str:
    return (
        f"Of the other people in this case whose texts were tried, {failed_count} of "
        f"{control_count} would also be taken for the suspect, so the reference does not suit it. "
        f"{_REFERENCE_REMEDY}"
    )


def describe_copied_passages(word_count: int, min_match_words: int) -> str:
    return (
        f"The questioned text has {format_count(word_count, 'word')} in passages that also stand "
        f"in the known texts ({min_match_words} words or more in a row). Anyone can copy, so they "
        "were left out."
    )


def describe_excluded_authors(names: Iterable[str]) -> str:
    return (
        "Texts of this case also stand in the reference, under "
        f"{format_list(sorted(map(format_quotation, names)))}, who therefore did not count among "
        "the reference authors."
    )


def describe_truncation(compared_words: int, known_words: int) -> str:
    return (
        f"Only {compared_words:,} of the {known_words:,} known words were compared, since the "
        "reference authors have too little text to show what a likeness in more would mean."
    )


def describe_lowered_ratio(differences: Iterable[str]) -> str:
    return f"The ratio was lowered. {describe_known_genre(differences)}"


def describe_capped_ratio(log10_lr: float, author_count: int) -> str:
    return (
        f"The ratio is capped at {format_ratio(log10_lr)}: {author_count} reference authors can "
        "support no stronger one."
    )


def describe_leaked_passage(finding_sentence: str) -> str:
    return (
        f"{finding_sentence} The questioned text has it too, and anyone could have put it there. "
        "Remove it on the Texts page to see whether the ratio holds."
    )


def _round_magnitude(log10_lr: float) -> float:
    """Round max(ratio, 1 / ratio) to two significant digits, since the trials support no more."""
    return float(f"{10 ** abs(log10_lr):.2g}")
