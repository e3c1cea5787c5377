"""Base classes of the methods that pass a feature matrix to a learner, and of the learners."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import StandardScaler

from nonstd.corpus.batch import Batch
from nonstd.detection.settings import Settings
from nonstd.features.counts import build_indicator_matrix
from nonstd.models.base import (
    ClassPrior,
    TextClassifier,
    compute_canonical_order,
    find_top_classes,
    sample_training_rows,
)
from nonstd.models.registry import check_training_size


class ProbabilisticLearner(ClassifierMixin, BaseEstimator):
    """Base class of the learners on feature matrices. Subclasses implement `predict_proba`."""

    classes_: np.ndarray

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(features).argmax(axis=1)]


class FeatureClassifier(TextClassifier):
    """Subclasses implement `_extract_features`, `_build_learner` and optionally `_fit_vocabulary`.

    `learner_` is None if there is one class or no feature varies. All classes then tie.
    """

    learner_: Any

    def __init__(
        self, prior: ClassPrior = "frequency", settings: Settings | None = None, seed: int = 0
    ) -> None:
        self.prior = prior
        self.settings = settings
        self.seed = seed

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Return each text's class, breaking ties by the nearest class mean of scaled features.

        The result is None where the method abstains or the distances tie too.
        """
        batch = Batch.of(texts)
        scores = self.predict_scores(batch)
        is_top = find_top_classes(scores)
        tied_rows = np.flatnonzero(is_top.sum(axis=1) > 1)
        if len(tied_rows) and self.learner_ is not None:
            features = self._scaler.transform(self._extract_features(batch.take(tied_rows)))
            # Rounded, since the features may be float32.
            distances = euclidean_distances(features, self._class_means).astype(float).round(4)
            similarities = self._tie_identical_classes(-distances)
            scores[tied_rows] = np.where(is_top[tied_rows], similarities, -np.inf)
        return self.select_classes(scores)

    def _learn(self, batch: Batch, codes: np.ndarray, groups: np.ndarray | None) -> None:
        class_count = len(self.classes_)
        check_training_size(self, len(batch), class_count)
        order, self._class_ranks = compute_canonical_order(batch, codes)
        rows = order[sample_training_rows(self._class_ranks[codes[order]], self.prior, self.seed)]
        batch, codes = batch.take(rows), codes[rows]
        self._fit_vocabulary(batch)
        features = self._extract_features(batch)
        self.learner_ = None
        if class_count > 1 and (features.max(axis=0) != features.min(axis=0)).sum():
            self.learner_ = self._build_learner().fit(features, self._class_ranks[codes])
            self._scaler = StandardScaler(with_mean=False).fit(features)
            scaled = self._scaler.transform(features)
            sums = build_indicator_matrix(codes, class_count, scaled.dtype) @ scaled
            self._class_means = sparse.diags_array(1 / np.bincount(codes)) @ sums

    def _score(self, batch: Batch) -> np.ndarray:
        if self.learner_ is None:
            return np.full((len(batch), len(self.classes_)), 1 / len(self.classes_))
        features = self._extract_features(batch)
        if hasattr(self.learner_, "predict_proba"):
            return self.learner_.predict_proba(features)[:, self._class_ranks]
        margins = self.learner_.decision_function(features)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return margins[:, self._class_ranks]

    def _fit_vocabulary(self, batch: Batch) -> None:
        """Select the features that depend on the training texts."""

    def _extract_features(self, batch: Batch) -> np.ndarray | sparse.csr_array:
        """Return a matrix of shape (len(batch), feature_count)."""
        raise NotImplementedError

    def _build_learner(self) -> Any:
        """Return an unfitted estimator with `predict_proba` or `decision_function`."""
        raise NotImplementedError
