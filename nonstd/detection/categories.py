"""The categories of marks, and the reasons for marking or not marking a token."""

from enum import IntEnum, StrEnum

import numpy as np


class Category(StrEnum):
    """A category of non-standard writing. Case files store the values."""

    LENGTHENING = "lengthening"
    ABBREVIATION = "abbreviation"
    PHONETIC = "phonetic"
    DIGITS = "digits"
    APOSTROPHE = "apostrophe"
    MISSPELLING = "misspelling"
    RUN_TOGETHER = "run-together"
    SLANG = "slang"
    INTERJECTION = "interjection"
    EMOTICON = "emoticon"
    PUNCTUATION = "punctuation"
    OTHER = "other"
    CONFUSED = "confused"
    GRAMMAR = "grammar"

    @property
    def title_text(self) -> str:
        """The display name."""
        return _TITLES[self]


# Arrays encode a category as its index in this tuple.
CATEGORIES = tuple(Category)

_TITLES = {
    Category.LENGTHENING: "Lengthening",
    Category.ABBREVIATION: "Abbreviation",
    Category.PHONETIC: "Shortened or phonetic spelling",
    Category.DIGITS: "Digits for sounds",
    Category.APOSTROPHE: "Missing apostrophe",
    Category.MISSPELLING: "Misspelling",
    Category.RUN_TOGETHER: "Run-together words",
    Category.SLANG: "Slang",
    Category.INTERJECTION: "Laughter and interjections",
    Category.EMOTICON: "Emoticons and emoji",
    Category.PUNCTUATION: "Punctuation run",
    Category.OTHER: "Other",
    Category.CONFUSED: "Confused word",
    Category.GRAMMAR: "Grammar variant",
}


class Reason(IntEnum):
    """A token's classification: a uint8 code, with a sentence for analysts.

    `category` is None for a reason that leaves the token unmarked. The rule files refer to members
    by name.
    """

    sentence: str
    category: Category | None

    def __new__(cls, sentence: str, category: Category | None = None) -> Reason:
        code = len(cls.__members__)
        reason = int.__new__(cls, code)
        reason._value_, reason.sentence, reason.category = code, sentence, category
        return reason

    LISTED = "It is in the word list."
    RARE = "It is a rare word that larger dictionaries list."
    ESTABLISHED = "It is a name or term in wide use, and not one letter off a commoner word."
    DERIVED = "It is regularly formed from a word in the word list."
    MODERN = "It is a modern word, a technical term or a usual abbreviation."
    NAME = "It is a known name, brand or acronym."
    CAPITALISED = "Its capital letter and its place suggest a name."
    NAMED_NEARBY = "The text uses it as a name."
    ACRONYM = "It is written in capitals, like an acronym or a name."
    ACCENTED = "It is a loan word or a name with accents."
    FOREIGN_SHAPE = "It is like no English word, and is shaped like a name or a loan word."
    TERM = "It is like no English word, and the text repeats it as a term."
    CONTRACTION = "It is a contraction or a possessive."
    HYPHENATED = "It is a hyphenated word."
    LETTER = "It is a single letter, initials or a Roman numeral."
    ORDINARY_HERE = "It can be a chat spelling, but the words around it show its ordinary use."
    NUMBER = "It is a number."
    MEASURE = "It is a code or a measure."
    ADDRESS = "It is a web or e-mail address."
    HANDLE = "It is a handle or a hashtag."
    CODE = "It is code, a path or a file name."
    OTHER_SCRIPT = "It is written in another script."
    OTHER_LANGUAGE = "The text is in another language, so it is not scored."
    FOREIGN_WORD = "It stands among words of another language."
    PUNCTUATION = "It is ordinary punctuation."
    ELLIPSIS = "It is an ellipsis, which is ordinary punctuation."
    SWITCHED_OFF = "Its category is switched off in the settings."
    RULED_STANDARD = "You ruled it standard."

    LENGTHENED = "Letters are repeated for effect.", Category.LENGTHENING
    ABBREVIATION = "It is a chat abbreviation.", Category.ABBREVIATION
    PHONETIC = "It is a word cut short or spelt as it sounds.", Category.PHONETIC
    PHONETIC_HERE = "The words around it show that it stands for another word.", Category.PHONETIC
    DROPPED_G = "The g of -ing is dropped.", Category.PHONETIC
    RESPELT = "It is a common word with its sounds respelt.", Category.PHONETIC
    DIGITS = "A digit stands for its sound.", Category.DIGITS
    DIGITS_HERE = "The words around it show that the digit stands for a word.", Category.DIGITS
    APOSTROPHE = "It is a contraction without its apostrophe.", Category.APOSTROPHE
    APOSTROPHE_HERE = "The words around it show that it lacks an apostrophe.", Category.APOSTROPHE
    MISSPELLING = "It is a well-known misspelling.", Category.MISSPELLING
    TYPO = "It is not in the word list, and is close to a word that is.", Category.MISSPELLING
    RUN_TOGETHER = "It is words written without a space between them.", Category.RUN_TOGETHER
    JOINED = "It is not in the word list, but splits into two common words.", Category.RUN_TOGETHER
    SLANG = "It belongs to casual talk, not to standard English.", Category.SLANG
    SLANG_HERE = "The words around it show that it is slang.", Category.SLANG
    INTERJECTION = "It spells out a sound or a reaction.", Category.INTERJECTION
    EMOTICON = "It draws a face or a picture.", Category.EMOTICON
    PUNCTUATION_RUN = "Signs are piled up where one would do.", Category.PUNCTUATION
    CENSORED = "Signs stand in for some of its letters.", Category.OTHER
    UNKNOWN = "It is not in the word list, and nothing shows it to be a name.", Category.OTHER
    RULED_NON_STANDARD = "You ruled it non-standard.", Category.OTHER
    HOMOPHONE = "The words around it call for a word that sounds alike.", Category.CONFUSED
    SIMILAR_SPELLING = (
        "The words around it call for a word that is spelt nearly alike.",
        Category.CONFUSED,
    )
    LIKELIER_WORD = "A word like it is far likelier among these words.", Category.CONFUSED
    AGREEMENT = "Standard English gives this subject another form of the verb.", Category.GRAMMAR
    VERB_FORM = "Standard English has another form of the verb here.", Category.GRAMMAR
    REGULARISED = "It gives the regular ending to a verb that is irregular.", Category.GRAMMAR
    DOUBLE_NEGATIVE = "It is a second negative, where standard English has one.", Category.GRAMMAR
    DIALECT_FORM = "It is a form that many dialects have and the standard lacks.", Category.GRAMMAR
    PRONOUN_FORM = "Standard English has another form of the pronoun here.", Category.GRAMMAR
    ARTICLE = "Standard English has an before a vowel sound, and a elsewhere.", Category.GRAMMAR
    NOUN_NUMBER = "Standard English differs here in singular and plural.", Category.GRAMMAR
    DOUBLE_COMPARATIVE = "The next word is a comparative or superlative already.", Category.GRAMMAR


# Lookup tables, indexed by reason code.
REASONS = tuple(Reason)
# Indices into CATEGORIES, or -1.
CATEGORY_CODES = np.array(
    [CATEGORIES.index(reason.category) if reason.category else -1 for reason in Reason], np.int8
)
IS_MARK = CATEGORY_CODES >= 0
# Marks on dictionary words, which Guo and Qi's word-list method cannot produce.
IS_REAL_WORD = np.array(
    [reason.category in (Category.CONFUSED, Category.GRAMMAR) for reason in Reason]
)


def build_reason_mask(*reasons: Reason) -> np.ndarray:
    """Build a Boolean lookup table, indexed by reason code, that is true for `reasons`."""
    return np.isin(np.arange(len(Reason)), reasons)
