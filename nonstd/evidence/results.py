"""Result types of rankings and evidence. Their field names are stored in case files.

Their strings contain excerpts of users' texts: render them as text, never as markup.
"""

from dataclasses import dataclass
from enum import StrEnum

from nonstd.formatting import format_count, format_occurrences, format_percent

_MAX_UNSHOWN_RANGE = 0.2


class AbstentionReason(StrEnum):
    """Why no candidate is named for a question."""

    # The question was not scored.
    TOO_SHORT = "too short"
    OTHER_LANGUAGE = "other language"
    NOT_PROSE = "not prose"
    NO_MARKS = "no marks"
    NO_SHARED_MARKS = "no shared marks"
    NO_SCORE = "no score"
    # The question was scored.
    TIE = "tie"
    CHANCE_LEVEL_ACCURACY = "chance-level accuracy"
    TOO_FEW_HABITS = "too few habits"
    FEW_KNOWN_TEXTS = "few known texts"
    SMALL_MARGIN = "small margin"
    POSSIBLE_IMPOSTOR = "possible impostor"
    PROBABLE_IMPOSTOR = "probable impostor"
    FAILED_CHECK = "failed check"


@dataclass(frozen=True)
class Candidate:
    """One class in a ranking.

    Attributes
    ----------
    author
        The class label: an author, or another label such as a native language.
    score
        On the method's own scale; higher is more likely.
    probability
        The closed-set posterior under a uniform prior, or None if the method is not calibrated.
    shown
        The probability (never 0% or 100%), the score or the rank ("2nd"), formatted for display.
    known_texts
        The number of training texts of the class.
    """

    author: str
    score: float
    probability: float | None
    shown: str
    known_texts: int


@dataclass(frozen=True)
class Highlight:
    """A character span of the questioned text. A positive weight favours `Evidence.leader`."""

    start: int
    end: int
    weight: float


@dataclass(frozen=True)
class UsageExample:
    """One occurrence of a habit, with its left and right context."""

    text_id: str
    before: str
    match: str
    after: str


@dataclass(frozen=True)
class HabitUsage:
    """The frequency of a habit in one set of texts."""

    label: str
    uses: int  # occurrences
    texts_with: int  # texts with at least one occurrence
    texts: int
    examples: tuple[UsageExample, ...]
    words: int = 0
    chances: int | None = None  # opportunities to use a variant; None for a rate per word

    @property
    def summary(self) -> str:
        """The frequency for display, such as "3 of 40 chances" or "2.5 in 1,000 words"."""
        if self.chances is not None:
            if not self.chances:
                return "never came up"
            return f"{self.uses:,} of {format_count(self.chances, 'chance')}"
        if not self.uses or self.words < 1_000:
            return f"{format_occurrences(self.uses)} in {format_count(self.words, 'word')}"
        rate = 1_000 * self.uses / self.words
        return f"{rate:.{0 if rate >= 10 else 1 if rate >= 1 else 2}f} in 1,000 words"


@dataclass(frozen=True)
class Habit:
    """A feature whose frequency differs significantly between two sets of texts."""

    description: str  # such as: writes “u” for “you”, or: does not use “upon”
    weight: float  # positive favours `leader`, negative `runner_up`
    uses: int  # in the questioned text; 0 for an absence, and without a questioned text
    leader: HabitUsage
    runner_up: HabitUsage
    questioned: HabitUsage | None = None


@dataclass(frozen=True)
class VariantRow:
    """One variant in the questioned text, and its frequency in the compared sets of texts."""

    choice: str  # such as "you / u"
    variant: str  # of several in the questioned text, the rarest in the population
    questioned: HabitUsage
    others: tuple[HabitUsage, ...]  # their examples include the alternative variants
    population: tuple[float, ...] = ()  # an author's mean relative frequency, for each domain

    @property
    def rarity(self) -> str:
        """The variant's relative frequency in the population, formatted for display."""
        if not self.population:
            return "not measured"
        mean = format_percent(sum(self.population) / len(self.population))
        low, high = min(self.population), max(self.population)
        if high - low < _MAX_UNSHOWN_RANGE:
            return mean
        return f"{mean} ({format_percent(low)} to {format_percent(high)})"


@dataclass(frozen=True)
class Evidence:
    """The features of a questioned text that favour `leader` or `runner_up`.

    Attributes
    ----------
    leader, runner_up
        The labels of the two sets of texts: the top candidate, and the second or a chosen rival.
    sentence
        The legend of the highlights.
    shades
        Highlights in text order, which do not overlap.
    habits_for, habits_against
        The habits that favour `leader` and `runner_up`, strongest first.
    variants
        The variants that the questioned text uses, most discriminative first.
    topic_words
        Content words that are highlighted for `leader`. They reflect the topic, not a habit.
    """

    leader: str
    runner_up: str
    sentence: str
    shades: tuple[Highlight, ...]
    habits_for: tuple[Habit, ...]
    habits_against: tuple[Habit, ...]
    variants: tuple[VariantRow, ...] = ()
    topic_words: tuple[str, ...] = ()
