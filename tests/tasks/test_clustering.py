import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy

import nonstd
from benchmarks.discovery import compute_bcubed
from nonstd.case.results import decode_result, encode_result
from nonstd.tasks.clustering.merge_tree import MergeTree, find_optimal_cut, sum_over_merges
from nonstd.tasks.clustering.results import ClusteringResult, ClusteringWarning, TextStatus

TEXTS = list(nonstd.read("demo-suggestions").texts)
EXPECTED_GROUPS = [{0, 4, 8, 10, 15, 17}, {1, 5, 6, 12, 14, 16}, {2, 3, 7, 11, 13, 18}]


def get_row_sets(result):
    return sorted((set(group.rows) for group in result.groups), key=min)


@pytest.mark.slow
@pytest.mark.parametrize("writers", [None, 3])
def test_texts_cluster_by_author_and_not_by_topic(writers):
    result = nonstd.cluster(TEXTS, writers)
    assert get_row_sets(result) == EXPECTED_GROUPS
    assert result.ungrouped_rows.tolist() == [9] and result.statuses[9] is TextStatus.TOO_SHORT
    assert len(set(result.labels)) == 4
    decoded = decode_result(encode_result(result), ClusteringResult)
    for copy in (decoded, pickle.loads(pickle.dumps(result))):
        assert copy.to_frame().equals(result.to_frame()) and copy.warnings == result.warnings


@pytest.mark.slow
def test_a_specified_writer_count_is_respected():
    assert [len(nonstd.cluster(TEXTS, writers).groups) for writers in (1, 2)] == [1, 2]


@pytest.mark.slow
def test_the_result_is_independent_of_the_text_order():
    order = np.random.default_rng(0).permutation(len(TEXTS))
    result = nonstd.cluster([TEXTS[row] for row in order])
    row_sets = (set(order[list(group.rows)]) for group in result.groups)
    assert sorted(row_sets, key=min) == EXPECTED_GROUPS


@pytest.mark.slow
def test_a_single_author_gives_one_loose_group_with_a_warning():
    result = nonstd.cluster([TEXTS[row] for row in EXPECTED_GROUPS[2]])
    assert [group.firmness for group in result.groups] == ["loose"]
    assert result.warnings[0] is ClusteringWarning.SINGLE_CLUSTER


@pytest.mark.slow
def test_a_shared_signature_does_not_merge_authors():
    signed = [f"{text} Sent with love from the Hill Lane gardens web form" for text in TEXTS[:9]]
    assert get_row_sets(nonstd.cluster(signed + TEXTS[9:])) == EXPECTED_GROUPS


@pytest.mark.slow
def test_a_duplicate_takes_the_label_of_its_original():
    result = nonstd.cluster([*TEXTS, TEXTS[1]])
    assert result.labels[-1] == result.labels[1] and result.statuses[-1] is TextStatus.DUPLICATE


@pytest.mark.slow
@pytest.mark.parametrize("texts", [[""] * 5, ["ok", "no", "hi", "lol", TEXTS[0]]])
def test_texts_that_cannot_be_compared_stay_ungrouped(texts):
    result = nonstd.cluster(texts)
    assert result.labels.tolist() == [0, 1, 2, 3, 4] and result.compared_count == 0
    assert result.to_frame()["group"].isna().all()


@pytest.mark.parametrize(
    ("texts", "writers", "keyword"),
    [
        (TEXTS[:3], None, "at least 4"),
        (["hi"] * 4_001, None, "maximum is 4,000"),
        (TEXTS, 0, "from 1 to 19"),
        (TEXTS, 2.5, "from 1 to 19"),
        ("one text", None, "string"),
    ],
)
def test_invalid_input_is_rejected(texts, writers, keyword):
    with pytest.raises(nonstd.InputError, match=keyword):
        nonstd.cluster(texts, writers)


def test_merge_sums_equal_direct_sums_over_the_leaves():
    points = np.random.default_rng(0).normal(size=(9, 2))
    gram, linkage = points @ points.T, hierarchy.linkage(points)
    _, between, within = sum_over_merges(linkage, gram[None])
    for merge, node in enumerate(hierarchy.to_tree(linkage, rd=True)[1][9:]):
        left, right = node.left.pre_order(), node.right.pre_order()
        assert between[0, merge] == pytest.approx(gram[np.ix_(left, right)].sum())
        expected = gram[np.ix_(left, left)].sum() + gram[np.ix_(right, right)].sum()
        assert within[0, merge] == pytest.approx(expected)


def test_a_low_precision_merge_is_kept_under_a_high_precision_parent():
    linkage = np.array([[0, 1, 1, 2], [2, 4, 2, 3], [3, 5, 3, 4]], float)
    tree = MergeTree(np.zeros((4, 4)), linkage, pd.DataFrame(), np.array([1, 2, 3]), 0)
    labels = find_optimal_cut(tree, np.array([0.2, 0.9, 0.1]), threshold=0.33)
    assert labels[0] == labels[1] == labels[2] != labels[3]


def test_bcubed():
    assert compute_bcubed(np.array([0, 0, 1, 1]), np.zeros(4)) == pytest.approx(2 / 3)
