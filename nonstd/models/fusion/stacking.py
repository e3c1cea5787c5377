"""Stacked generalisation: a conditional logit turns the base scores into log odds.

The weights from `nonstd train` are the prior, which the case's leave-group-out scores update.
Temperature scaling on out-of-fold scores then sets the confidence. Only that step depends on the
order of the texts, and it changes no ranking.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from nonstd.models.fusion.ensemble import SCORER_NAMES, BaseScores

# Each term is a base score times a covariate. A text without layout may have lost it in pasting,
# so the layout score counts only where there is some, and then replaces the shapes score.
_INTERACTION_TERMS = (
    *((name, "1") for name in SCORER_NAMES if name != "layout"),
    ("layout", "has layout"),
    ("shapes", "has layout"),
    ("ridge", "length"),
    ("style model", "length"),
    ("rare phrases", "length"),
    ("ridge", "class size"),
)
# The keys of "weights" in fusion.json.
STACKING_FEATURES = (
    *(name if factor == "1" else f"{name} x {factor}" for name, factor in _INTERACTION_TERMS),
    "class size",
    "class confusion",
)
_RIDGE_INDEX = SCORER_NAMES.index("ridge")
# The prior on the weights is worth this many of the case's texts.
_PRIOR_SAMPLE_SIZE = 200
# The prior standard deviation of a factor common to all weights.
_COMMON_FACTOR_DEVIATION = 0.15
_MIN_INVERSE_TEMPERATURE = 0.02
_REFERENCE_LENGTH = 400  # characters
# With more classes, each has too few trials to estimate its confusion profile.
_MAX_CONFUSION_CLASSES = 200
# Shrinks the confusion profiles toward 0.
_CONFUSION_PSEUDO_COUNT = 50
_MAX_NEWTON_STEPS, _NEWTON_TOLERANCE = 50, 1e-3


class StackingModel:
    """The stacking weights and inverse temperature of one case.

    `scores` are the leave-group-out scores of `trial_rows`. `codes` and `groups` cover all training
    texts. The texts with one group and one class form a cell, which counts as one observation.
    """

    def __init__(
        self, scores: BaseScores, codes: np.ndarray, groups: np.ndarray, trial_rows: np.ndarray
    ) -> None:
        log_sizes = np.log(np.bincount(codes))
        self._log_class_sizes = (log_sizes - log_sizes.mean()).astype(np.float32)
        self._codes = codes[trial_rows]
        self._cells = pd.factorize((groups * len(log_sizes) + codes)[trial_rows])[0]
        self._confusion = None
        if len(log_sizes) <= _MAX_CONFUSION_CLASSES:
            ridge_scores = scores.scores[:, :, _RIDGE_INDEX]
            self._confusion = ConfusionModel(ridge_scores, self._codes, self._cells)
        self.weights, self.inverse_temperature = np.zeros(len(STACKING_FEATURES)), 1.0

    def fit_weights(self, scores: BaseScores, parameters: Mapping[str, Any]) -> None:
        """Fit `weights` on the trials' class-balanced scores, with the prior in `parameters`."""
        self.weights = mean = np.array([parameters["weights"][name] for name in STACKING_FEATURES])
        if len(self._codes):
            covariance = np.array(parameters["covariance of one text"]) / _PRIOR_SAMPLE_SIZE
            covariance += _COMMON_FACTOR_DEVIATION**2 * np.outer(mean, mean)
            features = self.build_features(scores, are_trials=True)
            sample = ChoiceSample(features, self._codes, _balance_weights(self._codes, self._cells))
            self.weights = fit_conditional_logit([sample], mean, np.linalg.inv(covariance))[0]

    def fit_temperature(
        self, log_odds: np.ndarray, rows: np.ndarray, parameters: Mapping[str, Any]
    ) -> None:
        """Fit `inverse_temperature` on `rows` of the trials' `log_odds`."""
        if not len(self._codes):
            self.inverse_temperature = parameters["scale with one text a class"]
        elif len(rows):
            codes = self._codes[rows]
            sample_weights = _balance_weights(codes, self._cells[rows])
            sample = ChoiceSample(log_odds[None, rows], codes, sample_weights)
            precision = np.array([[parameters["spread of the scale"] ** -2]])
            estimate = fit_conditional_logit([sample], np.ones(1), precision)[0][0]
            self.inverse_temperature = max(estimate, _MIN_INVERSE_TEMPERATURE)

    def compute_log_odds(self, scores: BaseScores, are_trials: bool = False) -> np.ndarray:
        """Return log odds before temperature scaling, shape (text_count, class_count)."""
        features = self.build_features(scores, are_trials)
        return np.tensordot(self.weights.astype(np.float32), features, 1).astype(float)

    def build_features(self, scores: BaseScores, are_trials: bool = False) -> np.ndarray:
        """Return shape (len(STACKING_FEATURES), text_count, class_count).

        With `are_trials`, the confusion feature is held out, since it was fitted on those texts.
        """
        features = np.zeros((len(STACKING_FEATURES), *scores.scores.shape[:2]), np.float32)
        factors = self._compute_factors(scores.lengths, scores.has_layout)
        for index, (name, factor) in enumerate(_INTERACTION_TERMS):
            features[index] = scores.scores[:, :, SCORER_NAMES.index(name)] * factors[factor]
        features[-2] = self._log_class_sizes
        if confusion := self._confusion:
            compute = confusion.compute_held_out_scores if are_trials else confusion.compute_scores
            features[-1] = compute(scores.scores[:, :, _RIDGE_INDEX])
        # An empty text is no evidence for any class.
        features[:, scores.lengths == 0] = 0
        return features

    def compute_gradients(
        self, class_weights: np.ndarray, lengths: np.ndarray, has_layout: np.ndarray
    ) -> np.ndarray:
        """Return the gradient of `scaled log odds @ class_weights` by `BaseScores.scores`."""
        gradients = np.zeros((len(lengths), len(class_weights), len(SCORER_NAMES)), np.float32)
        factors = self._compute_factors(lengths, has_layout)
        for weight, (name, factor) in zip(self.weights, _INTERACTION_TERMS, strict=False):
            gradients[:, :, SCORER_NAMES.index(name)] += weight * factors[factor] * class_weights
        if self._confusion:
            confusion_gradient = self._confusion.compute_gradient(class_weights)
            gradients[:, :, _RIDGE_INDEX] += self.weights[-1] * confusion_gradient
        return gradients * np.float32(self.inverse_temperature)

    def _compute_factors(
        self, lengths: np.ndarray, has_layout: np.ndarray
    ) -> dict[str, np.ndarray | int]:
        return {
            "1": 1,
            "has layout": has_layout[:, None],
            "length": np.log((lengths[:, None] + 10) / _REFERENCE_LENGTH, dtype=np.float32) / 2,
            "class size": self._log_class_sizes,
        }


class ConfusionModel:
    """A linear discriminant for each class on the scores of the other classes.

    A Catalan speaker's English also scores high for Spanish, so a high Spanish score is evidence
    for Catalan that one-vs-rest scores omit. It is fitted on held-out `scores` of shape
    (text_count, class_count). Texts with equal `cells` count as one observation.
    """

    def __init__(self, scores: np.ndarray, codes: np.ndarray, cells: np.ndarray) -> None:
        text_count, class_count = scores.shape
        self._true_entries = true_entries = (np.arange(text_count), codes)
        # Each text's scores are centred on their mean over the false classes.
        false_means = (scores.sum(axis=1) - scores[true_entries]) / max(class_count - 1, 1)
        centred = scores - false_means[:, None]
        self._mean_margin = max(float(centred[true_entries].sum()) / max(text_count, 1), 0.05)
        centred[true_entries] = 0
        weights = 1 / np.bincount(cells)[cells]
        class_sums, cell_sums = np.zeros((class_count, class_count)), np.zeros(scores.shape)
        np.add.at(class_sums, codes, centred * weights[:, None])
        np.add.at(cell_sums, cells, centred * weights[:, None])
        sizes = np.bincount(codes, weights, class_count)[:, None] + _CONFUSION_PSEUDO_COUNT
        self._profiles = class_sums / sizes
        self._held_out_profiles = (class_sums[codes] - cell_sums[cells]) / (sizes[codes] - 1)

    def compute_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return the discriminant of each class, in the shape of `scores`."""
        offsets = np.sum(self._profiles**2, axis=1) / 2
        return (scores @ self._profiles.T - offsets) / self._mean_margin

    def compute_held_out_scores(self, scores: np.ndarray) -> np.ndarray:
        """Like `compute_scores` for the training texts, excluding each text's cell."""
        discriminants, profiles = self.compute_scores(scores), self._held_out_profiles
        true_discriminants = np.sum((scores - profiles / 2) * profiles, axis=1)
        discriminants[self._true_entries] = true_discriminants / self._mean_margin
        return discriminants

    def compute_gradient(self, class_weights: np.ndarray) -> np.ndarray:
        """Return the gradient of `compute_scores(scores) @ class_weights` by a row of scores."""
        return class_weights @ self._profiles / self._mean_margin


class ChoiceSample(NamedTuple):
    """Observations of a conditional logit that share one set of classes."""

    features: np.ndarray  # shape (feature_count, text_count, class_count)
    codes: np.ndarray  # each text's true class
    sample_weights: np.ndarray


def fit_conditional_logit(
    samples: Sequence[ChoiceSample], prior_mean: np.ndarray, prior_precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a softmax over classes, with one weight per feature, under a Gaussian prior.

    Returns the MAP weights, by Newton's method with step halving, and their posterior precision.
    """

    def compute_loss(weights: np.ndarray) -> tuple[float, list[np.ndarray]]:
        """Return the negative log posterior, and each sample's class probabilities."""
        loss = (weights - prior_mean) @ prior_precision @ (weights - prior_mean) / 2
        probabilities = []
        for features, codes, sample_weights in samples:
            logits = np.tensordot(weights.astype(np.float32), features, 1).astype(float)
            log_probabilities = special.log_softmax(logits, axis=1)
            loss -= sample_weights @ log_probabilities[np.arange(len(codes)), codes]
            probabilities.append(np.exp(log_probabilities))
        return loss, probabilities

    weights = prior_mean
    loss, probabilities = compute_loss(weights)
    for _ in range(_MAX_NEWTON_STEPS):
        gradient, hessian = prior_precision @ (weights - prior_mean), prior_precision.copy()
        for (features, codes, sample_weights), p in zip(samples, probabilities, strict=True):
            expected = np.vecdot(features, p.astype(np.float32))
            gradient += (expected - features[:, np.arange(len(codes)), codes]) @ sample_weights
            deviations = features - expected[:, :, None]
            deviations *= np.sqrt(p * sample_weights[:, None]).astype(np.float32)
            deviations = deviations.reshape(len(prior_mean), -1)
            hessian += deviations @ deviations.T
        step = np.linalg.solve(hessian, gradient)
        while gradient @ step > _NEWTON_TOLERANCE:
            next_loss, probabilities = compute_loss(weights - step)
            if not next_loss > loss:
                weights, loss = weights - step, next_loss
                break
            step /= 2
        if gradient @ step <= _NEWTON_TOLERANCE:
            break
    return weights, hessian


def _balance_weights(codes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return sample weights that are equal for all classes, and for all cells within a class."""
    cell_sizes = np.bincount(cells)[cells]
    cell_counts = np.bincount(codes, 1 / cell_sizes)
    weights = 1 / cell_sizes / cell_counts[codes]
    # The total weight is the effective sample size, so that balancing does not inflate it.
    effective_scale = weights.sum() / np.sum(weights**2 * cell_sizes)
    return weights * min(effective_scale, cell_counts.sum() / weights.sum())
