import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from nonstd import InputError
from nonstd.evaluation.metrics import (
    Evaluation,
    compare_on_answered_texts,
    compute_accuracy_by_length,
    compute_accuracy_gain,
    compute_accuracy_interval,
    compute_paired_p_value,
)


def build_evaluation(labels, predictions, words=None, confidences=None):
    rows = list(range(len(labels)))
    predicted = [None if letter == "-" else letter for letter in predictions]
    words = words or [1] * len(rows)
    return Evaluation(
        "m", list(labels), predicted, rows, rows, rows, words, confidences, None, 0, [], 0
    )


def test_metrics_match_manual_counts():
    result = build_evaluation("aaaabb", "aab-bb")
    assert result.compute_confusion_matrix().to_numpy().tolist() == [[2, 1], [0, 2]]
    assert result.compute_class_metrics()["unanswered"].tolist() == [1, 0]
    metrics = (
        result.accuracy,
        result.validity,
        result.valid_accuracy,
        result.baseline,
        result.macro_f1,
    )
    assert metrics == pytest.approx((4 / 6, 5 / 6, 4 / 5, 4 / 6, (4 / 6 + 4 / 5) / 2))


def test_calibration_error_weights_bins_by_text_count():
    result = build_evaluation("aaaaa", "aaaba", confidences=[1.0, 0.9, 0.95, 0.95, 0.55])
    assert result.calibration_error == pytest.approx(0.8 * (0.95 - 0.75) + 0.2 * (1 - 0.55))


def test_accuracy_by_length():
    table = compute_accuracy_by_length(build_evaluation("aaaa", "abaa", words=[0, 4, 5, 9000]))
    assert table[["words", "texts", "accuracy"]].to_numpy().tolist() == [
        ["0–4", 2, 0.5],
        ["5–9", 1, 1],
        ["2,500+", 1, 1],
    ]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_interval_of_independent_texts_is_wilson(is_correct):
    expected = binomtest(sum(is_correct), len(is_correct)).proportion_ci(method="wilson")
    result = compute_accuracy_interval(np.array(is_correct), np.arange(len(is_correct)))
    assert result == pytest.approx(tuple(expected), abs=1e-6)


def test_duplicates_change_neither_interval_nor_p_value():
    is_correct, groups = np.array([True] * 7 + [False] * 3), np.arange(10)
    copied, copied_groups = np.repeat(is_correct, 9), np.repeat(groups, 9)
    assert compute_accuracy_interval(copied, copied_groups) == pytest.approx(
        compute_accuracy_interval(is_correct, groups)
    )
    assert compute_paired_p_value(copied, ~copied, copied_groups) == compute_paired_p_value(
        is_correct, ~is_correct, groups
    )


def test_gain_uses_mcnemars_exact_test():
    better, worse = (
        build_evaluation("a" * 12, "a" * 11 + "b"),
        build_evaluation("a" * 12, "b" * 9 + "aaa"),
    )
    result = compute_accuracy_gain(better, worse)
    assert (result.only_method_right, result.only_other_right, result.verdict) == (9, 1, "better")
    assert (result.points, result.p_value) == pytest.approx((100 * 8 / 12, 2 * 11 / 1024))
    assert compute_accuracy_gain(better, better).p_value == 1


def test_methods_are_compared_on_commonly_answered_texts():
    table = compare_on_answered_texts(
        [build_evaluation("aaaa", "aa--"), build_evaluation("aaaa", "abbb")]
    )
    assert table[["texts", "accuracy"]].to_numpy().tolist() == [[2, 1], [2, 0.5]]
    assert compare_on_answered_texts(
        [build_evaluation("aa", "a-"), build_evaluation("aa", "-a")]
    ).empty


def test_results_from_different_texts_cannot_be_paired():
    with pytest.raises(InputError, match="different texts"):
        compute_accuracy_gain(build_evaluation("ab", "ab"), build_evaluation("aab", "aab"))
