import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nonstd
from nonstd.corpus.batch import Batch
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.models.blocked_kfold import compute_relative_positions, make_blocked_folds


def generate_chat(authors=2, conversations=10, lines=4):
    """Generate authors who differ only in the topic word of each conversation."""
    rows = [
        (f"we spoke of {'kzqx'[a]}{'abcdefghijklmnop'[c] * 3} {line}", a)
        for a in range(authors)
        for c in range(conversations)
        for line in ["today", "again", "there", "twice"][:lines]
    ]
    return Batch(text for text, _ in rows), np.array([author for _, author in rows])


def test_positions_follow_dates_and_undated_text_follows_its_predecessor():
    dates = ["2024-03-01", None, pd.Timestamp("2024-01-01"), "2024-02-01T10:00"]
    assert (compute_relative_positions(np.zeros(4, int), dates) * 8).tolist() == [5, 7, 1, 3]
    assert (
        compute_relative_positions(np.zeros(2, int), ["01,May,2004", "27,November,2002"]) * 4
    ).tolist() == [3, 1]
    assert compute_relative_positions(np.array([0, 1, 0, 1])).tolist() == [0.25, 0.25, 0.75, 0.75]


def test_fold_tests_one_block_per_author_and_excludes_its_neighbours():
    texts, codes = generate_chat()
    fold = make_blocked_folds(texts, codes, 10, np.arange(80))[2]
    assert fold.test.tolist() == [8, 9, 10, 11, 48, 49, 50, 51]
    assert fold.train.tolist() == [*range(4), *range(16, 44), *range(56, 80)]


def test_no_gap_without_serial_correlation():
    texts, codes = generate_chat()
    rows = np.random.default_rng(0).permutation(80)
    folds = make_blocked_folds(texts.take(rows), codes[rows], 10, np.arange(80))
    assert {len(fold.train) + len(fold.test) for fold in folds} == {80}


def test_dates_restore_the_order_of_shuffled_rows():
    texts, codes = generate_chat()
    rows = np.random.default_rng(0).permutation(80)
    dates = pd.date_range("2024-01-01", periods=80)[rows]
    folds = make_blocked_folds(texts.take(rows), codes[rows], 10, np.arange(80), dates)
    for fold, expected in zip(
        folds, make_blocked_folds(texts, codes, 10, np.arange(80)), strict=True
    ):
        assert sorted(rows[fold.train]) == expected.train.tolist()
        assert sorted(rows[fold.test]) == expected.test.tolist()


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30)), min_size=2, max_size=40))
def test_every_text_is_tested_once_and_no_group_is_split(rows):
    codes, groups = (pd.factorize(column)[0] for column in np.array(rows).T)
    folds = make_blocked_folds(generate_chat()[0].take(range(len(rows))), codes, 4, groups)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(rows)))
    assert not any(set(groups[fold.train]) & set(groups[fold.test]) for fold in folds)


@pytest.mark.slow
def test_conversations_inflate_accuracy_only_with_shuffled_folds():
    texts, codes = generate_chat(conversations=16)
    blocked, shuffled = (nonstd.evaluate(texts, codes, "delta", shuffle=s) for s in (False, True))
    assert blocked.accuracy <= 0.6 < 0.95 <= shuffled.accuracy
    assert (blocked.shuffled, shuffled.shuffled) == (False, True)
    assert CrossValidationDataset.from_texts(texts, codes).has_gaps
