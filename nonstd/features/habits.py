"""Definitions of the writing habits that explanations name and count.

A *choice* is a linguistic variable: one thing with several written *variants*. A variant's rate is
its share of the occurrences of all variants of its choice. Other habits are rates per word.
Spelling choices depend on the corpus, and come from `choices.find_standard_words`.
"""

import re
from dataclasses import dataclass

from nonstd.detection.categories import Category


@dataclass(frozen=True)
class LayoutVariant:
    """One variant of a choice in punctuation, spacing or capitalisation."""

    label: str  # for tables, such as "two spaces"
    habit: str  # for sentences, such as "puts two spaces after a full stop"
    pattern: re.Pattern[str]  # group 1, if present, is the variant; the rest is its context


def _define_choice(template: str, **patterns: str) -> tuple[LayoutVariant, ...]:
    """Label each variant by its keyword, with spaces for underscores."""
    labels = (name.replace("_", " ") for name in patterns)
    return tuple(
        LayoutVariant(label, template.format(label), re.compile(pattern))
        for label, pattern in zip(labels, patterns.values(), strict=True)
    )


def _define_literal_choice(template: str, patterns: dict[str, str]) -> tuple[LayoutVariant, ...]:
    """Label each variant by its literal text, which sentences quote."""
    return tuple(
        LayoutVariant(literal, template.format(f"“{literal}”"), re.compile(pattern))
        for literal, pattern in patterns.items()
    )


# The style of quotes and dashes and line wrapping are omitted: they depend on software more than
# on the author. Patterns start with a literal where possible, which makes searching much faster.
_SENTENCE_END = r"[.!?](?<=\w\w.)"
TEXT_ENDING_CHOICE = "End of a text"
LAYOUT_CHOICES: dict[str, tuple[LayoutVariant, ...]] = {
    "Start of a text": _define_choice(
        "starts with {}", a_capital=r"\A\s*([A-Z])", a_small_letter=r"\A\s*([a-z])"
    ),
    TEXT_ENDING_CHOICE: _define_choice(
        "ends with {}",
        a_full_stop=r"(\.)(?<!\.\.)\s*+\Z",
        dots=r"([.…])(?:(?<=…)|(?<=\.\.))\s*+\Z",
        an_exclamation_mark=r"(!)\s*+\Z",
        no_punctuation=r"(\w)\s*+\Z",
    ),
    "Spaces between sentences": _define_choice(
        "puts {} between sentences",
        one_space=rf"{_SENTENCE_END} (?=\w)",
        two_spaces=rf"{_SENTENCE_END}  (?=\w)",
        no_space=r"[.!?](?<=[a-z]{2}.)[A-Z](?=[a-z ])",
    ),
    "Start of a sentence": _define_choice(
        "starts sentences with {}",
        a_capital=rf"{_SENTENCE_END} {{1,3}}([A-Z])",
        a_small_letter=rf"{_SENTENCE_END} {{1,3}}([a-z])",
    ),
    "After a comma": _define_choice(
        "puts {} after a comma", a_space=r",(?<=[^\W\d_],) ", no_space=r",(?<=[^\W\d_],)[^\W\d_]"
    ),
    "Before a comma or full stop": _define_choice(
        "puts {} before a comma or full stop",
        no_space=r"[,.](?<=\w.)(?![.\w])",
        a_space=r"[,.](?<=\w .)(?![.\w])",
    ),
    "Before ! or ?": _define_choice(
        "puts {} before “!” or “?”", no_space=r"[!?](?<=\w.)", a_space=r"[!?](?<=\w .)"
    ),
    "After dots": _define_choice("puts {} after dots", a_space=r"\.\. ", no_space=r"\.\.\w"),
    "Before “but”": _define_choice(
        "puts {} before “but”", a_comma=r", but\b", no_comma=r"but\b(?<=\w but)"
    ),
    "Stop and quotation mark": _define_choice(
        "puts the stop {} the quotation mark", inside=r'[.,]["”](?!\w)', outside=r'["”][.,]'
    ),
    "Small numbers": _define_choice(
        "writes small numbers {}",
        as_words=r" (two|three|four|five|six|seven|eight|nine) ",
        as_digits=r" ([35-9]) ",  # 2 and 4 also stand for "to" and "for"
    ),
    "The word I": _define_literal_choice(
        "writes the word I as {}",
        {"I": r"I(?<![\w.'’-]I)(?![\w.-])", "i": r"i(?<![\w.'’-]i)(?![\w.-])"},
    ),
    "Dots": _define_literal_choice(
        "writes dots as {}",
        {"..": r"\.\.(?<!\.{3})(?!\.)", "...": r"\.{3}(?<!\.{4})(?!\.)|…", "....": r"\.{4,}"},
    ),
    "Exclamation marks": _define_literal_choice(
        "exclaims with {}",
        {"!": r"!(?<![!?]!)(?![!?])", "!!": r"!!(?<![!?]!!)(?![!?])", "!!!": r"!{3,}"},
    ),
    "Question marks": _define_literal_choice(
        "asks with {}", {"?": r"\?(?<![!?]\?)(?![!?])", "??": r"\?{2,}", "?!": r"\?!|!\?"}
    ),
    "Dashes": _define_literal_choice(
        "writes a dash as {}", {" - ": r" [-–] ", "--": r"--(?<!---)(?!-)"}
    ),
}

# Standard variants of each word choice. The first names the choice; non-standard spellings of any
# of them are further variants.
_WORD_CHOICES = """
    while/whilst; among/amongst; toward/towards; although/though; until/till; anyway/anyways;
    okay/ok; and/&; anyone/anybody; someone/somebody; everyone/everybody; nobody/no one;
    maybe/perhaps; yes/yeah/yep/yup; all right/alright; email/e-mail; thanks/thank you;
    afterward/afterwards; learned/learnt; color/colour; favorite/favourite; center/centre;
    realize/realise; realized/realised; gray/grey; mom/mum; program/programme;
    don't/do not; doesn't/does not; didn't/did not; isn't/is not; wasn't/was not; aren't/are not;
    haven't/have not; won't/will not; wouldn't/would not; couldn't/could not;
    can't/cannot/can not; i'm/i am; i'll/i will; it's/it is; that's/that is; you're/you are
"""
WORD_CHOICES: dict[str, tuple[str, ...]] = {
    variants[0]: variants
    for variants in (tuple(entry.strip().split("/")) for entry in _WORD_CHOICES.split(";"))
}

# Habits measured per word. Each name must read correctly after "has".
RATE_PATTERNS: dict[str, re.Pattern[str]] = {
    name: re.compile(pattern)
    for name, pattern in {
        "commas": r",(?<=\w,)\s",
        "semicolons": r";(?<=\w;)\s",
        "colons": r":(?<=\w:)\s",
        "brackets": r"\((?<!\S\()(?=\w)",
        "exclamation marks": r"!+",
        "question marks": r"\?+",
        "trailing dots": r"\.{2,}|…",
        "dashes": r" [-–] |--+|—",
        "quotation marks": r'["“”]',
        "hyphens in words": r"-(?<=[^\W\d_]-)(?=[^\W\d_])",
        "slashes between words": r"/(?<=[^\W\d_]/)(?=[^\W\d_])",
        "asterisks around words": r"\*\w[^*\n]{0,40}\*",
        "tildes (~)": r"~+",
        "words in capitals": r"[A-Z](?<!\w.)[A-Z]{2,}+\b",
        "blank lines": r"\n[ \r]*+\n",
    }.items()
}

CATEGORY_HABITS = {
    Category.LENGTHENING: "stretched words",
    Category.ABBREVIATION: "chat abbreviations",
    Category.PHONETIC: "words shortened or spelt by sound",
    Category.DIGITS: "digits for sounds",
    Category.APOSTROPHE: "words without their apostrophe",
    Category.MISSPELLING: "misspellings",
    Category.RUN_TOGETHER: "words run together",
    Category.SLANG: "slang words",
    Category.INTERJECTION: "written laughs and exclamations",
    Category.EMOTICON: "emoticons or emoji",
    Category.PUNCTUATION: "runs of punctuation",
    Category.CONFUSED: "real words in the place of others",
    Category.GRAMMAR: "grammar variants",
}
