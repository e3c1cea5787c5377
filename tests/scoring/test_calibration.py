"""The calibrators, against closed-form values and on the demo."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from nonstd.scoring.calibration import (
    Calibrator,
    PairScores,
    compute_cllr,
    grade_margin,
    score_same_author,
)
from nonstd.scoring.embedding import embed_texts

# Two networks whose mean is 3 * tanh(x - 2 * y) + 1.
CALIBRATOR = Calibrator(
    [
        {"first": [[1], [-2]], "shift": [0], "second": [weight], "bias": bias}
        for weight, bias in [(2, 0), (4, 2)]
    ],
    ("x", "y"),
)
FEATURES = pd.DataFrame({"unused": 9, "y": [0.0, 1.0, 0.1], "x": [1.0, 0.0, 0.0]})
LOG_ODDS = 3 * np.tanh([1, -2, -0.2]) + 1


def test_a_calibrator_selects_features_by_name_and_averages_its_networks():
    assert CALIBRATOR.compute_log_odds(FEATURES) == pytest.approx(LOG_ODDS)
    assert CALIBRATOR.compute_probabilities(FEATURES) == pytest.approx(1 / (1 + np.exp(-LOG_ODDS)))


def test_a_calibrator_clips_features_to_their_training_ranges():
    calibrator = replace(CALIBRATOR, feature_ranges={"y": [0, 0.5], "x": [0, 0.25]})
    assert calibrator.compute_log_odds(FEATURES) == pytest.approx(3 * np.tanh([0.25, -1, -0.2]) + 1)


@pytest.mark.parametrize(
    ("bounds", "expected_penalties"),
    [((2, 2), [1, 1, 1]), ((-3, 2), [1, -1.5, LOG_ODDS[2]])],
    ids=["constant", "shrinkage"],
)
def test_the_domain_shift_scales_the_penalty(bounds, expected_penalties):
    calibrator = replace(CALIBRATOR, shift_penalty_bounds=bounds)
    assert calibrator.compute_log_odds(FEATURES, 0) == pytest.approx(LOG_ODDS)
    assert LOG_ODDS - calibrator.compute_log_odds(FEATURES, 0.5) == pytest.approx(
        expected_penalties
    )


def test_with_a_known_separation_the_ratio_is_that_of_two_normal_densities():
    # N(3, 1) against N(0, 1) at 2: exp(3 * 2 - 9 / 2).
    assert PairScores(*np.array([[2.0], [3], [0]])).compute_log_ratios() == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("targets", "impostors", "expected"),
    [([1], [1, 1], 1), ([10], [0.1], np.log2(1.1)), ([0.1], [0.1], np.log2(11 * 1.1) / 2)],
)
def test_cllr(targets, impostors, expected):
    assert compute_cllr(np.log(targets), np.log(impostors)) == pytest.approx(expected)


def test_a_margin_at_a_boundary_gets_the_lower_grade():
    grades = [grade_margin(margin) for margin in (2.4, 2.3, 0, -2.3)]
    assert grades == ["strong", "moderate", "too weak", "none"]


@pytest.mark.slow
def test_the_score_is_symmetric(cohort):
    indices = np.arange(len(cohort))
    scores = score_same_author(cohort, cohort, cohort, (indices, indices))
    assert scores == pytest.approx(scores.T, abs=1e-3)


@pytest.mark.slow
def test_the_demo_ratios_discriminate_and_are_calibrated(known, embeddings, cohort):
    codes = known.author_codes
    is_enrolled = known.to_frame().groupby("author").cumcount().to_numpy() < 5
    samples = embeddings[np.flatnonzero(is_enrolled)].pool_rows(codes[is_enrolled])
    ratios = score_same_author(samples, embeddings[np.flatnonzero(~is_enrolled)], cohort)
    is_target = np.arange(len(samples))[:, None] == codes[~is_enrolled]
    assert roc_auc_score(is_target.ravel(), ratios.ravel()) > 0.92
    assert compute_cllr(ratios[is_target], ratios[~is_target]) < 0.6


@pytest.mark.slow
def test_a_blank_text_gets_a_ratio_near_one(embeddings, cohort):
    ratios = score_same_author(embeddings[[0]], embed_texts(["", "  "]), cohort)
    assert ratios == pytest.approx(0, abs=0.7)
