"""Ablations of the fitted stacking weights, and a regression test of the base scorers."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

import nonstd
from nonstd.models.fusion.ensemble import SCORER_NAMES, SCORER_SPECS, BaseScores
from nonstd.models.fusion.naive_bayes import NaiveBayesScorer
from nonstd.models.fusion.scorers import TrainingLabels, extract_features
from nonstd.models.fusion.stacking import STACKING_FEATURES, StackingModel
from nonstd.scoring.parameters import load_parameters

DEMO = nonstd.read("demo")
CODES, POSITIONS = DEMO.author_codes, DEMO.to_frame().groupby("author").cumcount().to_numpy()
BAYES_NAMES = [
    spec.name for spec in SCORER_SPECS if getattr(spec.fit, "func", None) is NaiveBayesScorer
]


def compute_loss_and_accuracy():
    """Evaluate with so few training texts for some authors that the prior weights dominate."""
    true_codes, probabilities = [], []
    for rotation in range(3):
        positions = (POSITIONS + 10 * rotation) % 30
        training, test = positions < np.roll([2, 16] * 4, rotation)[CODES], positions >= 18
        model = nonstd.classifier("fusion", prior="equal").fit(
            DEMO.texts.take(training), CODES[training]
        )
        true_codes += CODES[test].tolist()
        probabilities += model.predict_proba(DEMO.texts.take(test)).tolist()
    accuracy = np.mean(np.argmax(probabilities, axis=1) == true_codes)
    return log_loss(true_codes, probabilities), accuracy


@pytest.mark.slow
def test_accuracy_on_the_demo_with_few_training_texts():
    loss, accuracy = compute_loss_and_accuracy()
    assert loss < 1 and accuracy > 0.6  # chance gives 2.08 and 0.125


@pytest.mark.slow
@pytest.mark.parametrize("scores", [BAYES_NAMES, ["style model"]], ids=["Bayes", "style model"])
def test_zeroing_fitted_weights_increases_the_loss(scores, monkeypatch):
    baseline_loss, weights = compute_loss_and_accuracy()[0], load_parameters("fusion")["weights"]
    for name in weights:
        if name.partition(" x ")[0] in scores:
            monkeypatch.setitem(weights, name, 0)
    assert compute_loss_and_accuracy()[0] > baseline_loss + 0.03


def compute_default_log_odds(ridge, sizes=(9, 9, 9), length=400, held_out=None):
    """The log odds of a text with only these ridge scores, under the default weights."""

    def build_scores(rows):
        scores = np.zeros((*np.shape(rows), len(SCORER_NAMES)), np.float32)
        scores[:, :, SCORER_NAMES.index("ridge")] = rows
        return BaseScores(scores, np.full(len(rows), length), np.zeros(len(rows), bool))

    codes = np.repeat(range(3), sizes)
    rows = np.arange(len(codes))
    held_out_scores = np.eye(3) if held_out is None else np.array(held_out)
    stacking = StackingModel(build_scores(held_out_scores[codes]), codes, rows, rows)
    stacking.weights = np.array(
        [load_parameters("fusion")["weights"][name] for name in STACKING_FEATURES]
    )
    return stacking.compute_log_odds(build_scores([ridge]))[0]


def test_margin_has_more_weight_in_a_longer_text():
    short, long = (
        compute_default_log_odds([0.3, 0, 0], length=length)[0] for length in (30, 3_000)
    )
    assert long > 1.3 * short > 0


def test_score_has_more_weight_for_a_small_class():
    sizes = (2, 9, 40)
    gains = compute_default_log_odds([0.3] * 3, sizes) - compute_default_log_odds([0] * 3, sizes)
    assert gains[0] > 1.3 * gains[2]


def test_score_supports_a_class_that_is_confused_with_it():
    log_odds = compute_default_log_odds(
        [0, 0.5, 0], (50, 50, 50), held_out=[[1, 0.6, 0], [0, 1, 0], [0, 0, 1]]
    )
    assert log_odds[0] > log_odds[2] + 0.1


# The first class's score for the demo's last text. These use neither marks nor the style model.
RECORDED_SCORES = {
    "ridge": 0.2478,
    "ridge on words": 0.0222,
    "ridge on common words": -0.4442,
    "ridge on common characters": 0.1797,
    "words": -0.1695,
    "common words": -0.0959,
    "rare phrases": 0.0537,
    "stems": -0.2484,
    "capitals": -0.0334,
    "shapes": 0.4587,
    "edges": -0.0162,
    "layout": 0.4587,
}


@pytest.mark.slow
def test_scorers_reproduce_recorded_scores():
    training = extract_features(DEMO.texts.take(range(80)), None)
    test = extract_features(DEMO.texts.take([239]), None)
    labels = TrainingLabels(CODES[:80], np.ones((1, 80), bool))
    scores = {
        spec.name: float(spec.fit(training, labels).compute_scores(test, slice(1))[0, 0, 0])
        for spec in SCORER_SPECS
        if spec.name not in ("style model", "marks", "categories")
    }
    assert scores == pytest.approx(RECORDED_SCORES, abs=2e-4)
