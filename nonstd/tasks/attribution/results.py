"""Result types of attribution. Their field names and enum values are stored in case files.

Their strings contain authors' names and excerpts of texts: render them as text, never as markup.
"""

from dataclasses import dataclass
from enum import StrEnum

from nonstd.evidence.results import AbstentionReason, Candidate, Evidence
from nonstd.models.registry import DEFAULT_METHOD
from nonstd.tasks.attribution import sentences


class Outcome(StrEnum):
    NAMED = "named"
    NONE_OF_THESE = "none of these"
    TOO_LITTLE_TEXT = "too little text"
    CANNOT_TELL = "cannot tell"
    MORE_THAN_ONE_WRITER = "more than one writer"


@dataclass(frozen=True)
class Answer:
    """The attribution of one questioned text, or of several pooled texts.

    Attributes
    ----------
    author
        The named candidate's label, or None unless `outcome` is `Outcome.NAMED`.
    outcome
        Whether a candidate is named, all are rejected, or the method abstains.
    sentence
        The answer for analysts.
    candidates
        The top 50 candidates, best first. It is empty if the text was not scored.
    candidate_count
        The number of all candidates.
    method
        The method's name.
    words
        The number of questioned words.
    notes
        Warnings that must be shown with `sentence`.
    stranger_chance
        The probability that the author is not a candidate, under a prior of 0.5. It is None where
        the calibration does not apply, as for a text of another genre.
    reason
        Why `author` is None.
    """

    author: str | None
    outcome: Outcome
    sentence: str
    candidates: tuple[Candidate, ...]
    candidate_count: int
    method: str
    words: int
    notes: tuple[str, ...] = ()
    stranger_chance: float | None = None
    reason: AbstentionReason | None = None

    @property
    def headline(self) -> str:
        """A short form of the answer, such as "Points to Ron" or "Cannot tell"."""
        if self.is_named:
            return sentences.format_headline(str(self.author), self.is_ranking_only)
        return self.outcome.capitalize()

    @property
    def is_named(self) -> bool:
        """Whether a candidate is named. Only then are the closed-set probabilities displayed."""
        return self.outcome is Outcome.NAMED

    @property
    def is_ranking_only(self) -> bool:
        """Whether `author` is the top candidate of a method that has no rejection rule."""
        return self.is_named and self.method != DEFAULT_METHOD


@dataclass(frozen=True)
class BaselinePrediction:
    """The top candidate of one of the published baseline methods."""

    method: str
    title: str
    author: str | None
    agrees: bool | None  # with the answer's top candidate; None if it abstained or was skipped
    sentence: str


class CheckId(StrEnum):
    COPY = "copy"
    KIND = "kind"
    WRITERS = "writers"
    PASSAGES = "passages"
    VALIDATION = "validation"
    STRANGERS = "strangers"
    TOPIC = "topic"
    RULINGS = "rulings"


class CheckStatus(StrEnum):
    PASSED = "passed"
    CAUTION = "caution"
    FAILED = "failed"  # overrides the prediction
    LEFT_OUT = "left out"


@dataclass(frozen=True)
class Check:
    """One test of an answer against its own case.

    Attributes
    ----------
    sentence
        The finding for analysts, which answers `title`.
    warning
        One line that must be shown with the answer, for the status `CAUTION`.
    details
        What the check found: the ids of the copied texts, the differences of genre, the writers,
        the leaking passages, or the two candidates of the topic check.
    """

    id: CheckId
    status: CheckStatus
    sentence: str
    warning: str = ""
    details: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return sentences.CHECK_TITLES[self.id]


@dataclass(frozen=True)
class Validation:
    """The method's results on this case's known texts, held out in contiguous blocks."""

    samples: int
    words: int  # the samples' median length
    right_first: int  # samples whose author ranked first, whether named or not
    named_rightly: int
    named_wrongly: int
    strangers: int = 0  # impostor trials: samples whose author was removed from the candidates
    strangers_named: int = 0

    @property
    def abstention_count(self) -> int:
        return self.samples - self.named_rightly - self.named_wrongly


@dataclass(frozen=True)
class Examination:
    """An answer with its evidence and its checks.

    Attributes
    ----------
    text, text_ids
        The questioned texts, joined by blank lines, and their ids.
    evidence
        None if the text was not scored.
    opinions
        The baseline methods' predictions. They are less accurate, so they override nothing.
    validation
        None if there are too few known texts.
    """

    text: str
    text_ids: tuple[str, ...]
    answer: Answer
    evidence: Evidence | None
    checks: tuple[Check, ...]
    opinions: tuple[BaselinePrediction, ...]
    validation: Validation | None = None

    @property
    def sentence(self) -> str:
        return self.answer.sentence
