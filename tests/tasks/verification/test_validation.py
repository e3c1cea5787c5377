"""Adapted calibration and its cross-validation, on normal scores with closed-form ratios."""

from dataclasses import replace

import numpy as np
import pytest

from nonstd.scoring.calibration import PairScores
from nonstd.tasks.verification.reference import ReferenceTrials
from nonstd.tasks.verification.scorer import cross_validate


def build_scores(values, prior_separation=2):
    values = np.asarray(values, dtype=float)
    return PairScores(values, np.full(len(values), prior_separation), np.zeros(len(values)))


def generate_trials(
    target_count, impostor_count, separation=2, prior_separation=2 / 1.05, mean=0, scale=1
):
    """Draw scores from N(separation, 1) and N(0, 1), then multiply by `scale` and add `mean`."""
    rng, author_count = np.random.default_rng(0), 500
    values = np.r_[rng.normal(separation, 1, target_count), rng.normal(0, 1, impostor_count)]
    known = np.arange(len(values)) % author_count
    questioned = np.r_[known[:target_count], (known[target_count:] + 1) % author_count]
    scores, words = build_scores(mean + scale * values, prior_separation), np.full(len(values), 100)
    return ReferenceTrials(scores, known, questioned, words, words)


@pytest.mark.parametrize("trial_counts", [(4_000, 4_000), (2_000, 60_000), (60_000, 4_000)])
@pytest.mark.parametrize(("prior", "mean", "scale"), [(2 / 1.05, 0, 1), (2 / 0.3, -0.5, 0.7)])
def test_many_trials_recover_the_true_ratio_for_any_prior(trial_counts, prior, mean, scale):
    calibrator = generate_trials(*trial_counts, 2, prior, mean, scale).fit_calibrator()
    values = np.array([0, 1, 2])
    actual = calibrator.compute_log10_ratios(build_scores(mean + scale * values, prior))
    assert actual == pytest.approx((2 * values - 2) / np.log(10), abs=0.08)


def test_without_target_trials_ratios_are_closer_to_one():
    (adapted_low, adapted_high), (prior_low, prior_high) = (
        generate_trials(count, 900, 3, 3)
        .fit_calibrator()
        .compute_log10_ratios(build_scores([-1, 4], 3))
        for count in (300, 0)
    )
    assert adapted_low < prior_low < 0 < prior_high < adapted_high


def test_validation_measures_the_known_overlap():
    validation = cross_validate(generate_trials(10_000, 10_000), 3)
    # The densities cross one standard deviation from each mean.
    assert validation.same_misled == pytest.approx(0.159, abs=0.01)
    assert validation.different_misled == pytest.approx(0.159, abs=0.01)
    middle = len(validation.thresholds) // 2
    assert validation.thresholds[middle] == pytest.approx(0)
    assert validation.same_at_least[middle] == pytest.approx(0.841, abs=0.01)
    assert validation.different_at_least[middle] == pytest.approx(0.159, abs=0.01)
    assert validation.cllr == pytest.approx(0.514, abs=0.02)


def test_a_fold_does_not_calibrate_itself():
    trials = generate_trials(2_000, 2_000, separation=0)
    # Only one fold's target trials score high, which the other folds cannot predict.
    is_in_fold = trials.known_authors % 5 == 0
    values = trials.scores.values + 2 * (trials.is_target & is_in_fold)
    trials = replace(trials, scores=build_scores(values))
    fold = trials[is_in_fold]
    assert np.median(fold.fit_calibrator().compute_log10_ratios(fold.scores[fold.is_target])) > 0.6
    assert cross_validate(trials, 3).cllr > 0.95
