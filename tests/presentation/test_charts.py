from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.presentation.charts.evaluation import plot_accuracy, plot_confusion_matrix
from nonstd.presentation.charts.similarity import compute_label_offsets, plot_heatmap
from nonstd.presentation.charts.style import shorten_labels
from nonstd.similarity.spaces import MEASURES

NAMES = ["0123456789" * 6, "<b>z</b>", "Ann"]
EXPECTED_LABELS = ("012345678…23456789", "&lt;b&gt;z&lt;/b&gt;", "Ann")
MATRIX = pd.DataFrame([[9, 1, 0], [1, 9, 2], [0, 2, 9]], NAMES, NAMES)


def test_long_names_are_truncated_on_axes_and_complete_on_hover():
    for figure in (
        plot_heatmap(MATRIX, MEASURES["m"], ("Ann", NAMES[0])),
        plot_confusion_matrix(MATRIX, "author"),
    ):
        assert figure.layout.xaxis.ticktext == figure.layout.yaxis.ticktext == EXPECTED_LABELS
        assert any(NAMES[0] in hover for points in figure.data[1:] for hover in points.customdata)


def test_text_is_white_on_dark_cells_only():
    _, dark, light = plot_confusion_matrix(MATRIX, "author").data
    assert (dark.text, dark.textfont.color) == (("9", "9", "9"), "white")
    assert (light.text, light.textfont.color) == (("1", "1", "2", "2"), None)


def test_baseline_does_not_cross_labels():
    row = {"method": "delta", "accuracy": 0.5, "low": 0.45, "high": 0.55, "baseline": 0.6}
    chart = plot_accuracy(pd.DataFrame([row]))
    min_y = min(y for y in chart.data[1].y if y is not None)
    assert [(annotation.text, annotation.y < min_y) for annotation in chart.layout.annotations] == [
        ("delta", True),
        ("50.0%", True),
    ]


def test_colliding_labels_show_first_difference():
    names = [f"support.team.north.{number}@example.org" for number in ("01", "02")] + ["Ann"]
    figure = plot_heatmap(
        pd.DataFrame(MATRIX.to_numpy(), names, names), MEASURES["m"], ("Ann", names[0])
    )
    assert figure.layout.xaxis.ticktext == ("suppor…rth.01@exa…", "suppor…rth.02@exa…", "Ann")


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text("ab…", max_size=30), max_size=12), st.integers(7, 18))
def test_labels_are_distinct_iff_names_are(names, max_length):
    labels = shorten_labels(names, max_length)
    assert len(set(labels)) == len(set(names)) == len(set(zip(names, labels, strict=True)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("width", [520, 880])
def test_point_labels_do_not_overlap(seed, width):
    positions = np.random.default_rng(seed).normal(0.5, 0.12, (40, 2)).clip(0.05, 0.95)
    offsets = compute_label_offsets(positions, ["eight ch"] * 40, 450)
    pairs = zip(positions, offsets, strict=True)
    centres = [position * (width, 450) + offset for position, offset in pairs if offset]
    assert len(centres) >= 25
    assert not any((abs(a - b) < (56, 16)).all() for a, b in combinations(centres, 2))
