"""Tofighi et al.'s three classifiers on style and content features."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import linear_kernel
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.svm import SVC

from nonstd.corpus.batch import Batch
from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.features.stylometric import (
    CONTENT_FAMILY,
    FEATURE_FAMILIES,
    compute_family_features,
    compute_phrase_rates,
    select_frequent_phrases,
)
from nonstd.models.base import ClassPrior
from nonstd.models.baselines.base import FeatureClassifier
from nonstd.models.baselines.c45 import C45Tree


class StyleClassifier(FeatureClassifier):
    """Base class. `families` are any of "lexical", "syntactic", "structural" and "content"."""

    def __init__(
        self,
        families: tuple[str, ...] = FEATURE_FAMILIES,
        prior: ClassPrior = "frequency",
        settings: Settings | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(prior, settings, seed)
        self.families = families

    def _fit_vocabulary(self, batch: Batch) -> None:
        if not self.families or set(self.families) - set(FEATURE_FAMILIES):
            raise InputError(
                f"families is {self.families!r}; expected one or more of {FEATURE_FAMILIES}."
            )
        uses_content = CONTENT_FAMILY in self.families
        self.phrases_ = select_frequent_phrases(batch) if uses_content else np.empty(0)

    def _extract_features(self, batch: Batch) -> np.ndarray:
        matrices = [
            compute_phrase_rates(batch, self.phrases_)
            if family == CONTENT_FAMILY
            else compute_family_features(batch, family, self.settings).values
            for family in self.families
        ]
        return np.hstack(matrices, dtype=np.float32)


class StyleSvm(StyleClassifier):
    """A linear SVM."""

    def _build_learner(self) -> Pipeline:
        # A callable kernel is one matrix product, which is much faster than libsvm's own.
        return _prepend_scaling(SVC(kernel=linear_kernel))


class StyleBayes(StyleClassifier):
    """Multinomial naive Bayes."""

    def _build_learner(self) -> Pipeline:
        return _prepend_scaling(MultinomialNB())


class StyleC45(StyleClassifier):
    """A C4.5 decision tree."""

    def _build_learner(self) -> C45Tree:
        return C45Tree()


def _prepend_scaling(learner: BaseEstimator) -> Pipeline:
    """Scale features to [0, 1], so that the character count does not outweigh the rates.

    The square root comes first, so that one short text's extreme rates do not set the scale.
    """
    return make_pipeline(FunctionTransformer(np.sqrt), MinMaxScaler(clip=True), learner)
