"""The sentences that explain the detector's decisions."""

import pytest

from nonstd.detection.categories import Reason
from nonstd.detection.scanner import TokenExplanation


@pytest.mark.parametrize(
    ("reason", "phrase"),
    [
        (Reason.LISTED, "word list"),
        (Reason.CAPITALISED, "name"),
        (Reason.ORDINARY_HERE, "words around it"),
        (Reason.ADDRESS, "address"),
        (Reason.OTHER_LANGUAGE, "another language"),
        (Reason.SWITCHED_OFF, "switched off"),
        (Reason.RULED_STANDARD, "You ruled it standard."),
    ],
)
def test_explanation_states_reason(reason, phrase):
    assert phrase in TokenExplanation(0, 1, "a", reason).reason
