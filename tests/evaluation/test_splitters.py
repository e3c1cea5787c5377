import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

from nonstd import Corpus, InputError
from nonstd.evaluation.splitters import CrossValidationDataset, make_shuffled_folds


def create_corpus(size, **columns):
    texts = [f"text {number}" for number in range(size)]
    return Corpus(pd.DataFrame({"id": texts, "author": None, "text": texts} | columns))


def find_leaked_values(dataset, values):
    values = np.array(values)
    return {v for fold in dataset.folds for v in set(values[fold.train]) & set(values[fold.test])}


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.tuples(*[st.integers(0, n) for n in (2, 9, 20, 3)]), min_size=2, max_size=40),
    st.integers(2, 6),
    st.booleans(),
)
def test_every_text_is_tested_once_and_no_group_is_split(rows, fold_count, has_topics):
    codes, *groupings = (pd.factorize(column)[0] for column in np.array(rows).T)
    groupings = groupings if has_topics else groupings[:2]
    folds = make_shuffled_folds(codes, fold_count, 0, *groupings)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(rows)))
    for fold in folds:
        assert not any(set(groups[fold.train]) & set(groups[fold.test]) for groups in groupings)


def test_ungrouped_folds_match_stratified_kfold():
    labels = list("aab" * 10)
    dataset = CrossValidationDataset.from_texts(
        create_corpus(30).texts, labels, folds=5, seed=7, shuffle=True
    )
    expected = StratifiedKFold(5, shuffle=True, random_state=7).split(labels, labels)
    assert [f.test.tolist() for f in dataset.folds] == [test.tolist() for _, test in expected]


def test_grouped_folds_are_stratified_and_seeded():
    def get_test_sets(seed):
        labels = np.repeat(["a", "b"], [40, 20])
        dataset = CrossValidationDataset.from_texts(
            create_corpus(60).texts, labels, 5, np.arange(60) // 2, seed
        )
        assert all(np.bincount(dataset.codes[f.test]).tolist() == [8, 4] for f in dataset.folds)
        return [fold.test.tolist() for fold in dataset.folds]

    assert get_test_sets(0) == get_test_sets(0) != get_test_sets(1)


def test_duplicates_and_chunks_are_grouped_by_default():
    texts = [f"text {number % 15}" for number in range(20)]
    origins = [None] * 5 + ["essay"] * 4 + [None] * 11
    dataset = CrossValidationDataset.from_corpus(
        create_corpus(20, text=texts, author=list("ab" * 10), origin=origins)
    )
    assert not find_leaked_values(dataset, texts)
    assert find_leaked_values(dataset, origins) == {None}
    assert dataset.duplicate_count == 14


def test_writers_are_held_out_even_if_all_share_a_message():
    writers = np.repeat(list("abcdefgh"), 4)
    texts = ["ok" if number % 4 == 0 else f"text {number}" for number in range(32)]
    corpus = create_corpus(32, author=writers, text=texts, side=np.repeat(["x", "y"], 16))
    dataset = CrossValidationDataset.from_corpus(corpus, "side", folds=4)
    assert len(dataset.folds) == 4
    assert not find_leaked_values(dataset, writers) | find_leaked_values(dataset, texts)


def test_writers_and_topics_are_held_out_in_a_crossed_design():
    writers, topics = np.repeat(list("abcdefgh"), 3), list("123" * 8)
    corpus = create_corpus(24, author=writers, topic=topics, side=np.repeat(["x", "y"], 12))
    dataset = CrossValidationDataset.from_corpus(corpus, "side", "topic")
    assert not find_leaked_values(dataset, writers) | find_leaked_values(dataset, topics)
    assert min(len(fold.train) for fold in dataset.folds) == 12


def test_missing_writers_are_reported():
    dataset = CrossValidationDataset.from_corpus(create_corpus(20, side=list("xy" * 10)), "side")
    assert dataset.is_writer_unknown.all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "age"}, "no column"),
        ({"groups": "author"}, "both predicted and held out"),
        ({"groups": "same"}, "only one value"),
        ({"label": "same"}, "at least two"),
        ({"label": "id"}, "learned and tested"),
        ({"folds": 1}, "at least 2 folds"),
        ({"seed": -1}, "seed"),
    ],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(InputError, match=message):
        _ = CrossValidationDataset.from_corpus(
            create_corpus(6, author=list("ab" * 3), same="x"), **options
        ).folds
