"""The open-set estimator: a closed-set ranking followed by the rejection rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, override

import numpy as np

from nonstd.corpus.corpus import Corpus
from nonstd.evidence.ranking import MIN_PROSE_WORDS, CandidateRanker, Ranking, TrainingSet
from nonstd.evidence.results import AbstentionReason
from nonstd.formatting import format_list
from nonstd.models.base import CalibratedClassifier, find_top_classes
from nonstd.tasks.attribution.features import RejectionFeatures
from nonstd.tasks.attribution.rejection import OpenSetProbabilities, RejectionRule
from nonstd.tasks.attribution.results import Outcome
from nonstd.tasks.attribution.sentences import format_decision

_OUTCOMES = {
    None: Outcome.NAMED,
    AbstentionReason.TOO_SHORT: Outcome.TOO_LITTLE_TEXT,
    AbstentionReason.TOO_FEW_HABITS: Outcome.TOO_LITTLE_TEXT,
    AbstentionReason.PROBABLE_IMPOSTOR: Outcome.NONE_OF_THESE,
}


@dataclass(frozen=True)
class Prediction(Ranking):
    """A ranking after the rejection rule and before the checks. `reason` is None for a name."""

    probabilities: OpenSetProbabilities | None  # None without scores or without a rejection rule

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES.get(self.reason, Outcome.CANNOT_TELL)

    @property
    def named_index(self) -> int | None:
        return None if self.reason else self.top_index


class OpenSetClassifier(CandidateRanker):
    """Attribute questions to a candidate, or reject all candidates, or abstain.

    Only a method with calibrated log odds gets a rejection rule. Any other names its top candidate
    even for an impostor's text. The parameters are those of `CandidateRanker`.

    Attributes
    ----------
    rejection_rule_ : RejectionRule or None

    Examples
    --------
    >>> import nonstd
    >>> classifier = OpenSetClassifier().fit(nonstd.read("demo"))
    >>> [prediction] = classifier.predict([nonstd.read("demo-questioned").texts[:1]])
    >>> classifier.class_names_[prediction.named_index]
    'Ron'
    """

    @override
    def fit(self, known: Corpus | TrainingSet, label: str = "author") -> Self:
        """Fit the method, and the case's statistics for rejection. `label` must identify people."""
        super().fit(known, label)
        self.rejection_rule_: RejectionRule | None = None
        if isinstance(self.model_, CalibratedClassifier):
            features = RejectionFeatures(self.training_set_, self.model_, self.settings)
            self.rejection_rule_ = RejectionRule(features)
        return self

    def predict(self, questions: Sequence[Sequence[str]]) -> list[Prediction]:
        """Return one prediction for each question, which is a sequence of one author's texts."""
        if not questions:
            return []
        chunks, rule = self.chunk_questions(questions), self.rejection_rule_
        scores = self.score_chunks(chunks)
        rankings = self._build_rankings(questions, chunks, scores, MIN_PROSE_WORDS if rule else 1)
        posteriors = rule.compute_probabilities(chunks, scores) if rule else [None] * len(scores)
        predictions = []
        for ranking, probabilities in zip(rankings, posteriors, strict=True):
            reason = ranking.reason
            if reason:
                probabilities = None
            elif ranking.top_index is None:
                reason = AbstentionReason.TIE
            elif rule and probabilities:
                reason = rule.find_abstention_reason(probabilities, ranking.word_count)
            fields = vars(replace(ranking, reason=reason))
            predictions.append(Prediction(**fields, probabilities=probabilities))
        return predictions

    def describe_prediction(self, prediction: Prediction) -> str:
        """Return the prediction as a sentence for analysts."""
        if (scores := prediction.scores) is None:
            return prediction.unscored_sentence
        names, probabilities = self.class_names_, prediction.probabilities
        return format_decision(
            prediction.reason,
            format_list(names[index] for index in np.flatnonzero(find_top_classes(scores))),
            names[np.argsort(-scores, kind="stable")[1]],
            len(names),
            prediction.word_count,
            probabilities.impostor if probabilities else None,
        )
