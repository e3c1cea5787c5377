"""The rejection rule: name the top candidate, reject all candidates, or abstain.

Two calibrators read the `RejectionFeatures`. One gives the probability that the top candidate is
the author. The other gives the probability, if not, that an impostor is and not another candidate.
They are fitted on simulated cases in which half the questions are by impostors.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from nonstd.evidence.ranking import MIN_RELIABLE_TEXTS, QuestionChunks
from nonstd.evidence.results import AbstentionReason
from nonstd.scoring.calibration import Calibrator
from nonstd.scoring.parameters import load_parameters
from nonstd.tasks.attribution.features import RejectionFeatures

TOP_CANDIDATE, OTHER_CANDIDATE, IMPOSTOR = range(3)
# Any author can write a few atypical words, so a shorter text rejects no candidate.
MIN_REJECTION_WORDS = 15

# On an unseen genre the calibrator is overconfident, so its log odds shrink toward 0 by up to
# these bounds. The negative one is larger, since an author's own text on a new topic scores low.
_SHIFT_PENALTY_BOUNDS = (-1.5, 1.0)
_SUFFICIENT_WORDS, _MIN_REJECTION_TRIALS = 50, 12
_MIN_SIMILAR_TRIALS, _MAX_SIMILAR_TRIALS, _SIMILAR_LOG_LENGTH = 30, 100, 0.2


class OpenSetProbabilities(NamedTuple):
    """The posterior over a text's author, given a prior of 0.5 for an impostor."""

    top_candidate: float
    other_candidate: float
    impostor: float


@dataclass(frozen=True)
class OpenSetCalibrator:
    """The two calibrators of `naming.json`. Their thresholds are probabilities."""

    top_candidate: Calibrator
    impostor: Calibrator

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> Self:
        """The thresholds may be missing from `parameters` while they are being fitted."""
        names, ranges = tuple(parameters["ranges"]), parameters["ranges"]
        acceptance, rejection = parameters.get("named_from", 0), parameters.get("excluded_from", 0)
        return cls(
            Calibrator(parameters["leader"], names, acceptance, ranges, _SHIFT_PENALTY_BOUNDS),
            Calibrator(parameters["stranger"], names, rejection, ranges),
        )

    def compute_probabilities(self, features: pd.DataFrame, domain_shift: float = 0) -> np.ndarray:
        """Return shape (row_count, 3), with the columns of `OpenSetProbabilities`."""
        top = self.top_candidate.compute_probabilities(features, domain_shift)
        impostor = (1 - top) * self.impostor.compute_probabilities(features)
        return np.column_stack([top, 1 - top - impostor, impostor])


@dataclass(frozen=True)
class HeldOutTrials:
    """The rule's output for held-out known texts. Arrays have shape (trial_count,)."""

    word_counts: np.ndarray
    is_correct: np.ndarray  # whether the author ranked first
    top_probabilities: np.ndarray
    is_named: np.ndarray

    def __len__(self) -> int:
        return len(self.word_counts)

    def select_by_length(self, word_count: int) -> HeldOutTrials:
        """Select the trials of about `word_count` words, and the nearest others if they are few."""
        distances = np.abs(np.log1p(self.word_counts) - np.log1p(word_count))
        min_count = min(_MAX_SIMILAR_TRIALS, max(len(self) // 3, _MIN_SIMILAR_TRIALS), len(self))
        radius = max(np.partition(distances, min_count - 1)[min_count - 1], _SIMILAR_LOG_LENGTH)
        return HeldOutTrials(*(column[distances <= radius] for column in vars(self).values()))


class RejectionRule:
    """The fitted calibrators, applied to the features of one case."""

    def __init__(self, features: RejectionFeatures) -> None:
        self.features = features
        self.calibrator = OpenSetCalibrator.from_parameters(load_parameters("naming"))

    @cached_property
    def target_trials(self) -> HeldOutTrials:
        return self._run_trials(self.features.target_log_odds)

    @cached_property
    def impostor_trials(self) -> HeldOutTrials | None:
        """The same texts with their author removed, or None unless two candidates remain."""
        if len(self.features.class_sizes) < 3 or not len(self.features.trial_codes):
            return None
        return self._run_trials(self.features.impostor_log_odds)

    def compute_probabilities(
        self, chunks: QuestionChunks, log_odds: np.ndarray
    ) -> list[OpenSetProbabilities]:
        features = self.features.compute_question_features(chunks, log_odds)
        probabilities = self.calibrator.compute_probabilities(features, self.features.domain_shift)
        return [OpenSetProbabilities(*row) for row in probabilities.tolist()]

    def find_abstention_reason(
        self, probabilities: OpenSetProbabilities, word_count: int
    ) -> AbstentionReason | None:
        """Return None if the top candidate is accepted."""
        if self.features.is_at_chance_level:
            return AbstentionReason.CHANCE_LEVEL_ACCURACY
        if probabilities.top_candidate >= self.calibrator.top_candidate.threshold:
            return None
        if word_count < MIN_REJECTION_WORDS:
            return AbstentionReason.TOO_FEW_HABITS
        # A few known texts cover only part of an author's range, so they cannot exclude anybody.
        median_size = np.median(self.features.class_sizes)
        if len(self.target_trials) < _MIN_REJECTION_TRIALS or median_size < MIN_RELIABLE_TEXTS:
            return AbstentionReason.FEW_KNOWN_TEXTS
        if probabilities.impostor >= self.calibrator.impostor.threshold:
            return AbstentionReason.PROBABLE_IMPOSTOR
        if word_count < _SUFFICIENT_WORDS and not self._is_length_sufficient(word_count):
            return AbstentionReason.TOO_FEW_HABITS
        if probabilities.other_candidate > probabilities.impostor / 2:
            return AbstentionReason.SMALL_MARGIN
        return AbstentionReason.POSSIBLE_IMPOSTOR

    def _is_length_sufficient(self, word_count: int) -> bool:
        """Return whether at least half the known texts of about this length are named."""
        trials = self.target_trials.select_by_length(word_count)
        return bool(
            np.median(trials.word_counts) <= 2 * word_count and trials.is_named.mean() >= 0.5
        )

    def _run_trials(self, log_odds: np.ndarray) -> HeldOutTrials:
        features, calibrator = self.features, self.calibrator.top_candidate
        frame = features.compute_trial_features(log_odds)
        probabilities = calibrator.compute_probabilities(frame, features.domain_shift)
        return HeldOutTrials(
            features.trial_word_counts,
            log_odds.argmax(axis=1) == features.trial_codes,
            probabilities,
            probabilities >= calibrator.threshold,
        )
