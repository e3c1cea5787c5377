"""The `fusion` estimator."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils import gen_batches

from nonstd.corpus.batch import Batch
from nonstd.corpus.duplicates import merge_groups_with_duplicates
from nonstd.detection.settings import Settings
from nonstd.features.views import SpanContributions, distribute_terms_to_spans
from nonstd.models.base import (
    ClassPrior,
    HeldOutScores,
    TextClassifier,
    check_prior,
    find_top_classes,
    hash_texts,
)
from nonstd.models.blocked_kfold import have_gaps, make_blocked_folds
from nonstd.models.fusion.ensemble import ShardedEnsemble
from nonstd.models.fusion.scorers import extract_features
from nonstd.models.fusion.stacking import StackingModel
from nonstd.scoring.parameters import load_parameters

_CALIBRATION_FOLD_COUNT = 4
# Limits on a block of scored texts: its text count, and its text count times the class count.
_MAX_BLOCK_TEXTS, _MAX_BLOCK_CELLS = 2_500, 3_500_000
_EXPLANATION_BLOCK_SIZE = 100


class FusionClassifier(TextClassifier):
    """Stacks kernel ridge, naive Bayes and style-embedding scores into calibrated probabilities.

    Parameters
    ----------
    settings
        The detector's word list, categories and rulings.
    seed
        Used only if the corpus is large enough to be sampled or sharded.
    prior
        "frequency" uses the class frequencies as the prior, and "equal" a uniform prior.
    shuffle
        Calibrate on leave-group-out scores instead of blocked k-fold scores. This is valid only if
        new texts come from the same conversations as the training texts. It changes no prediction.

    Examples
    --------
    >>> model = FusionClassifier().fit(["c u l8r lol", "Dear Sir, I write."], ["ann", "bob"])
    >>> model.predict(["lol c u"]).tolist()
    ['ann']
    """

    def __init__(
        self,
        settings: Settings | None = None,
        seed: int = 0,
        prior: ClassPrior = "frequency",
        shuffle: bool = False,
    ) -> None:
        self.settings = settings
        self.seed = seed
        self.prior = prior
        self.shuffle = shuffle

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Return probabilities, shape (text_count, class_count). Identical classes tie."""
        return special.softmax(self.predict_scores(texts), axis=1)

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Return each text's most probable class. Ties are broken by the hash of the class."""
        is_top = find_top_classes(self.predict_scores(texts))
        order = np.argsort(self._class_hashes, kind="stable")
        return self.classes_[order[is_top[:, order].argmax(axis=1)]]

    def get_held_out_scores(self, without_class: bool = False) -> HeldOutScores:
        """Implement `CalibratedClassifier`."""
        trials, stacking = self._calibration_trials, self._stacking
        if without_class:
            scores = self._ensemble.compute_leave_class_out_scores()
            log_odds = stacking.compute_log_odds(scores)[trials]
            log_odds[np.arange(len(trials)), self._trial_codes[trials]] = -np.inf
        else:
            log_odds = self._tie_identical_classes(self._trial_log_odds[trials])
        log_odds = log_odds * stacking.inverse_temperature
        return HeldOutScores(self._trial_rows[trials], log_odds, self._trial_folds[trials])

    def explain(self, texts: Iterable[str], a: int, b: int) -> list[SpanContributions]:
        """Attribute the log odds of `classes_[a]` over `classes_[b]` to feature occurrences.

        A text's weights sum to those log odds, minus an intercept that depends on no feature.
        """
        text_list, explanations = list(Batch.of(texts)), []
        class_weights = np.bincount([a, b], [1, -1], len(self.classes_))
        for start in range(0, len(text_list), _EXPLANATION_BLOCK_SIZE):
            batch = Batch(text_list[start : start + _EXPLANATION_BLOCK_SIZE])
            features = extract_features(batch, self.settings)
            gradients = self._stacking.compute_gradients(
                class_weights, features.lengths, features.has_layout
            )
            terms = self._ensemble.compute_terms(features, gradients)
            explanations += distribute_terms_to_spans(batch, self.settings, features.views, terms)
        return explanations

    def _learn(self, batch: Batch, codes: np.ndarray, groups: np.ndarray | None) -> None:
        check_prior(self.prior)
        self._log_frequencies = np.log(np.bincount(codes) / len(codes))
        # Exact duplicates within a class add no evidence, and are dropped.
        rows = np.flatnonzero(
            ~pd.DataFrame({"text": hash_texts(batch), "code": codes}).duplicated()
        )
        groups = merge_groups_with_duplicates(batch, groups)[rows]
        batch, codes = batch.take(rows), codes[rows]
        dates = None if self._dates is None else self._dates[rows]

        folds = []
        if not self.shuffle:
            folds = make_blocked_folds(batch, codes, _CALIBRATION_FOLD_COUNT, groups, dates)
        test_folds, has_trained_class = np.zeros(len(rows), int), np.ones(len(rows), bool)
        for index, fold in enumerate(folds):
            test_folds[fold.test] = index
        # Without dates or serial correlation the order is arbitrary, and leave-group-out scores
        # are more informative.
        if dates is None and not have_gaps(folds):
            folds = []
        for fold in folds:
            has_trained_class[fold.test] = np.isin(codes[fold.test], codes[fold.train])

        ensemble = ShardedEnsemble(batch, codes, groups, folds, self.settings, self.seed)
        trials, parameters = ensemble.trial_rows, load_parameters("fusion")
        self._trial_rows, self._trial_codes = rows[trials], codes[trials]
        self._trial_folds = test_folds[trials]
        self._calibration_trials = np.flatnonzero(has_trained_class[trials])
        stacking = StackingModel(ensemble.leave_group_out_scores, codes, groups, trials)
        stacking.fit_weights(ensemble.leave_group_out_scores, parameters)
        self._trial_log_odds = stacking.compute_log_odds(
            ensemble.out_of_fold_scores, are_trials=True
        )
        stacking.fit_temperature(self._trial_log_odds, self._calibration_trials, parameters)
        self._ensemble, self._stacking = ensemble, stacking

    def _score(self, batch: Batch) -> np.ndarray:
        log_odds = np.zeros((len(batch), len(self.classes_)))
        block_size = max(min(_MAX_BLOCK_TEXTS, _MAX_BLOCK_CELLS // len(self.classes_)), 1)
        for block in gen_batches(len(batch), block_size):
            features = extract_features(batch.take(np.arange(len(batch))[block]), self.settings)
            scores = self._ensemble.compute_scores(features)
            log_odds[block] = self._stacking.compute_log_odds(scores)
        if self.prior == "frequency":
            log_odds += self._log_frequencies
        # The prior is scaled too, so that the temperature cannot change the ranking.
        return log_odds * self._stacking.inverse_temperature
