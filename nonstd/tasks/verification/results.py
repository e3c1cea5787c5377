"""The result of a verification. Its field names are the keys of `nonstd verify --json`."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto

from nonstd.evidence.results import Evidence, VariantRow
from nonstd.tasks.verification import sentences


class ReasonCode(StrEnum):
    """Why a likelihood ratio is withheld."""

    COPIED = auto()
    QUESTIONED_TOO_SHORT = auto()
    KNOWN_TOO_SHORT = auto()
    TOO_FEW_AUTHORS = auto()
    LANGUAGE_MISMATCH = auto()
    NONSENSE = auto()
    QUESTIONED_GENRE = auto()  # it differs from the genre of the known texts
    REFERENCE_GENRE = auto()  # it differs from the genre of the known texts
    NO_DISCRIMINATION = auto()  # the trials do not separate the reference authors
    CONTROLS_FAILED = auto()


class NoteCode(StrEnum):
    """What a note on a result is about."""

    COPIES_REMOVED = auto()
    AUTHORS_EXCLUDED = auto()  # reference authors who have copies of the case's texts
    KNOWN_TRUNCATED = auto()
    RATIO_LOWERED = auto()
    RATIO_CAPPED = auto()
    TOPIC_FREE = auto()
    NOT_VALIDATED = auto()
    NO_CONTROLS = auto()
    LEAKED_PASSAGE = auto()  # the suspect's name or boilerplate is in the questioned text


@dataclass(frozen=True)
class ReferenceValidation:
    """Cross-validated performance on the reference authors.

    Attributes
    ----------
    authors : int
        The number of authors with a same-author trial.
    known_words, questioned_words : int
        The median sample lengths in the trials.
    same_trials, different_trials : int
        The numbers of same-author and different-author trials.
    cllr : float
        The log-likelihood-ratio cost: 0 is perfect, and always reporting a ratio of 1 gives 1.
    same_misled, different_misled : float
        The rates of misleading evidence: same-author ratios under 1, different-author ones over 1.
    thresholds, same_at_least, different_at_least : tuple of float
        The Tippett plot: the fraction of each type of trial at or above each log10 ratio.
    lowest, highest : float
        The bounds on the log10 ratio that this number of authors can support.
    """

    authors: int
    known_words: int
    questioned_words: int
    same_trials: int
    different_trials: int
    cllr: float
    same_misled: float
    different_misled: float
    thresholds: tuple[float, ...]
    same_at_least: tuple[float, ...]
    different_at_least: tuple[float, ...]
    lowest: float
    highest: float

    @property
    def sentence(self) -> str:
        return sentences.describe_validation(
            self.authors,
            (self.known_words, self.questioned_words),
            (self.same_trials, self.different_trials),
            (self.same_misled, self.different_misled),
            self.cllr,
        )


@dataclass(frozen=True)
class VerificationResult:
    """The likelihood ratio of a text's style under two propositions, or why it is withheld.

    Attributes
    ----------
    log10_lr : float or None
        Positive values favour `same_proposition`. None if the ratio is withheld.
    reason, reason_code : str and ReasonCode, or None
        Why the ratio is withheld.
    same_proposition, different_proposition : str
    known_words, questioned_words : int
        The word counts that were compared, after copied passages were removed.
    validation : ReferenceValidation or None
        None if no trials were run, or fewer than five reference authors have two texts.
    capped : bool
        Whether the ratio was clipped to the bounds for this number of reference authors.
    notes, note_codes : tuple of str, tuple of NoteCode
        Qualifications of the result, with one code for each.
    suspect : str or None
    evidence : Evidence or None
        The highlights and habits behind a ratio, if they were requested.
    variants : tuple of VariantRow
        A description of the texts' choices, which `verify_suspect` gives in place of a ratio.
    """

    log10_lr: float | None
    reason: str | None
    same_proposition: str
    different_proposition: str
    known_words: int
    questioned_words: int
    validation: ReferenceValidation | None = None
    capped: bool = False
    notes: tuple[str, ...] = ()
    suspect: str | None = None
    evidence: Evidence | None = None
    variants: tuple[VariantRow, ...] = ()
    reason_code: ReasonCode | None = None
    note_codes: tuple[NoteCode, ...] = ()

    @classmethod
    def from_question(
        cls, suspect: str | None, known_words: int, questioned_words: int
    ) -> VerificationResult:
        """Create a result that has neither a ratio nor a reason yet."""
        same = sentences.describe_same_proposition(suspect)
        different = sentences.REFERENCE_PROPOSITION
        return cls(None, None, same, different, known_words, questioned_words, suspect=suspect)

    def with_reason(self, code: ReasonCode, reason: str) -> VerificationResult:
        return replace(self, reason=reason, reason_code=code)

    def with_note(self, code: NoteCode, note: str) -> VerificationResult:
        return replace(self, notes=(*self.notes, note), note_codes=(*self.note_codes, code))

    @property
    def ratio(self) -> float | None:
        return None if self.log10_lr is None else 10**self.log10_lr

    @property
    def support(self) -> str | None:
        """The ratio's strength on the ENFSI verbal scale, in either direction."""
        return None if self.log10_lr is None else sentences.describe_support(self.log10_lr)

    @property
    def headline(self) -> str:
        return sentences.format_headline(self.log10_lr, self.suspect)

    @property
    def sentence(self) -> str:
        if self.log10_lr is None:
            return sentences.describe_withheld_ratio(self.reason)
        return sentences.describe_ratio(
            self.log10_lr, self.same_proposition, self.different_proposition
        )
