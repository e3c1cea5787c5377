"""What the steps that fit calibrators share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from nonstd.progress import track_progress
from nonstd.scoring.calibration import NetworkParameters
from nonstd.training.trials import (
    LONG_TEXT_WORDS,
)

type Parameters = dict[str, Any]

# One network depends on its initialization; the mean of a few hardly does.
_NETWORK_COUNT, _EPOCH_COUNT, _BATCH_SIZE = 3, 20, 500


def fit_networks(
    features: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    hidden_size: int,
    penalty: float = 0.05,
    learning_rate: float = 0.01,
) -> list[NetworkParameters]:
    """Fit the networks of a `Calibrator` to `targets`, which are labels or fractions in [0, 1]."""
    scaler = StandardScaler().fit(features)
    # A fractional target becomes a weighted positive and a weighted negative example.
    weights = np.concatenate([weights * targets, weights * (1.0 - targets)]) / weights.mean()
    rows = np.flatnonzero(weights)
    inputs, labels = scaler.transform(features)[rows % len(features)], rows < len(features)
    networks: list[NetworkParameters] = []
    for seed in track_progress(range(_NETWORK_COUNT), "Fitting networks", _NETWORK_COUNT):
        model = MLPClassifier((hidden_size,), "tanh", alpha=penalty, random_state=seed)
        model.set_params(learning_rate_init=learning_rate, batch_size=min(_BATCH_SIZE, len(rows)))
        for _ in range(_EPOCH_COUNT):
            model.partial_fit(inputs, labels, sample_weight=weights[rows], classes=[False, True])
        # The standardization is folded into the first layer.
        input_weights = model.coefs_[0] / np.asarray(scaler.scale_)[:, None]
        network = {
            "first": input_weights,
            "shift": model.intercepts_[0] - scaler.mean_ @ input_weights,
            "second": model.coefs_[1][:, 0],
            "bias": model.intercepts_[1][0],
        }
        networks.append(round_arrays(network))
    return networks


def round_arrays(parameters: Parameters) -> Parameters:
    return {name: np.round(value, 4).tolist() for name, value in parameters.items()}


def has_long_texts(texts: Sequence[str]) -> bool:
    return bool(np.median([len(text.split()) for text in texts]) >= LONG_TEXT_WORDS)
