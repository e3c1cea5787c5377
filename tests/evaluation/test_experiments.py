import numpy as np
import pytest

import nonstd
from nonstd.evaluation import experiments
from nonstd.evaluation.cross_validation import cross_validate
from nonstd.evaluation.markers import find_class_markers
from nonstd.evaluation.splitters import CrossValidationDataset


@pytest.fixture(scope="module")
def authors():
    return CrossValidationDataset.from_corpus(nonstd.read("demo"), folds=3)


@pytest.fixture(scope="module")
def languages():
    return CrossValidationDataset.from_corpus(
        nonstd.read("demo-languages"), "native_language", folds=3
    )


def test_author_groups_are_all_combinations_or_a_seeded_sample():
    assert experiments.sample_author_groups(3, 2, 15, 0) == [(0, 1), (0, 2), (1, 2)]
    sample = experiments.sample_author_groups(1000, 6, 10, 0)
    assert sample == experiments.sample_author_groups(1000, 6, 10, 0)
    assert sample != experiments.sample_author_groups(1000, 6, 10, 1)
    assert [len(set(group)) for group in set(sample)] == [6] * 10


@pytest.mark.slow
def test_author_sweep_ends_with_the_whole_corpus(authors):
    points = list(experiments.sweep_author_count(authors, ["unification"], max_groups=3))
    assert [(point.x, point.runs) for point in points] == [(2, 3), (4, 3), (6, 3), (8, 1)]
    assert points[-1].accuracy == cross_validate(authors, "unification").accuracy


@pytest.mark.slow
def test_experiments_use_the_datasets_folds():
    accuracies = []
    for shuffle in (False, True):
        dataset = CrossValidationDataset.from_corpus(nonstd.read("demo"), folds=3, shuffle=shuffle)
        (point,) = experiments.sweep_neighbour_count(dataset, (5,))
        assert point.accuracy == cross_validate(dataset, "knn-bayes").accuracy
        accuracies.append(point.accuracy)
    assert accuracies[0] != accuracies[1]


def test_spellings_of_one_language_are_one_class(build_corpus):
    frame = build_corpus(**{name: [f"text by {name}"] for name in "abcdef"}).to_frame()
    languages = ["French", "french", "French", "FRENCH ", "german", None]
    corpus = nonstd.Corpus(frame.assign(native_language=languages))
    assert CrossValidationDataset.from_corpus(corpus, "native_language").labels.tolist() == [
        "French"
    ] * 4 + ["german"]


def test_author_with_one_text_is_in_no_group():
    dataset = CrossValidationDataset.from_texts(
        ["lol a", "lol b", "btw c", "btw d", "omg"], list("aabbc")
    )
    (point,) = experiments.sweep_author_count(dataset, ["unification"])
    assert (point.x, point.accuracy) == (2, 1)


@pytest.mark.slow
def test_small_k_abstains_more_only_through_ties(authors):
    small_k, large_k = experiments.sweep_neighbour_count(authors, (1, 100))
    assert 0.8 * large_k.validity < small_k.validity <= large_k.validity
    assert small_k.accuracy != large_k.accuracy


@pytest.mark.slow
def test_class_sizes_rise_to_the_whole_corpus(languages):
    points = list(experiments.sweep_class_size(languages, ["style-bayes"]))
    assert [point.x for point in points] == sorted({point.x for point in points})
    assert points[-1].accuracy == cross_validate(languages, "style-bayes").accuracy


@pytest.mark.slow
def test_only_the_informative_family_separates_the_classes():
    # The classes differ in one function word of equal length.
    texts = [f"cats {word} {number} dogs" for word in ("and", "but") for number in range(10, 19)]
    dataset = CrossValidationDataset.from_texts(texts, np.repeat(["x", "y"], 9), folds=3)
    accuracies = {(p.series, p.x): p.accuracy for p in experiments.sweep_feature_families(dataset)}
    assert accuracies["alone", "syntactic"] == accuracies["added in turn", "structural"] == 1
    # No feature of the other families varies, so they abstain.
    assert accuracies["alone", "lexical"] == accuracies["alone", "structural"] == 0


@pytest.mark.slow
def test_markers_require_several_writers():
    texts = [f"cats {word} {number} dogs" for word in ("and", "but") for number in range(10, 16)]
    texts += [f"cats and {number} per" for number in range(20, 60)]
    writers = [*range(12), *[0] * 40]
    dataset = CrossValidationDataset.from_texts(
        texts, [*"x" * 6, *"y" * 6, *"x" * 40], groups=writers
    )
    markers = find_class_markers(dataset).set_index(["label", "feature"])
    assert markers.loc[("x", "“and” per word"), "effect"] > 0
    assert markers.loc[("x", "“but” per word"), "effect"] < 0
    assert ("x", "“per” per word") not in markers.index


@pytest.mark.slow
def test_markers_exclude_names_and_prompt_wording():
    # Most of x answered the prompt with "in order to"; all of x misspell "which".
    prompts = np.array(["first"] * 16 + ["second"] * 4 + ["first"] * 4 + ["second"] * 16)
    openings = {"first": "In order to swim", "second": "After the swim"}
    ends = ["wich is near Krakow"] * 20 + ["which is near Madrid"] * 20
    texts = [
        f"{openings[prompts[index]]} {index} {'ab'[index % 2] * index} {ends[index]}"
        for index in range(40)
    ]
    dataset = CrossValidationDataset.from_texts(texts, ["x"] * 20 + ["y"] * 20)

    def compute_effects(topics):
        markers = find_class_markers(dataset, max_markers=500, topics=topics)
        return markers[markers["label"] == "x"].set_index("feature")["effect"]

    uncentred, centred = compute_effects(None), compute_effects(prompts)
    assert not uncentred.index.str.contains("krakow|madrid|swim").any()
    assert centred["non-standard “wich” per word"] > 2
    assert uncentred["“to” per word"] > 1 > abs(centred.get("“to” per word", 0))
