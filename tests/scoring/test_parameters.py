"""The fitted files' names, keys and feature order.

Users keep model directories that earlier versions trained. A failure here means that those would
no longer load, or would be applied to the wrong features: change the code, not the expected value.
"""

import json

import numpy as np
import pytest

from nonstd.features.genre import GENRE_FEATURES
from nonstd.models.fusion.stacking import STACKING_FEATURES
from nonstd.scoring import parameters
from nonstd.scoring.parameters import EMBEDDING_FILE, SHIPPED_DIRECTORY, load_parameters
from nonstd.scoring.splits import CONTEXT_FEATURES, SEPARATION_FEATURES
from nonstd.scoring.style_model import STYLE_VIEWS, load_style_model
from nonstd.tasks.clustering.merge_tree import MERGE_FEATURES
from nonstd.tasks.linking.candidates import LINK_FEATURES


def split_names(text):
    return [name.strip() for name in text.split(",")]


EXPECTED_KEYS = {
    "style": "trained_on, features, steps",
    "score": """dense_bend, sparse_bend, growth, usual_support, kept, half_words, separation, doubt,
        usual_doubt, dense, sparse""",
    "fusion": "weights, covariance of one text, spread of the scale, scale with one text a class",
    "naming": "ranges, leader, stranger, named_from, excluded_from",
    "kinds": "threshold, texts, authors",
    "changes": "messages, document",
    "groups": "networks",
    "links": "networks, threshold",
}
EXPECTED_VIEWS = split_names(
    """characters, shapes, words, stems, capitals, frames, sentences, edges, marks, mark spellings,
    categories"""
)
EXPECTED_FUSION_FEATURES = split_names(
    """ridge, style model, ridge on words, ridge on common words, ridge on common characters, words,
    common words, rare phrases, stems, capitals, shapes, edges, marks, categories,
    layout x has layout, shapes x has layout, ridge x length, style model x length,
    rare phrases x length, ridge x class size, class size, class confusion"""
)
EXPECTED_REJECTION_FEATURES = split_names(
    """margin, lead, margin over few, lead over few, usual lead, share of usual lead, same author,
    skill, precision of the leader, untried, few rivals, rivals, words, pooling,
    length beside known, few known texts, known words, distinctness, distinctness of the leader"""
) + [
    f"{space}: {feature}"
    for feature in split_names(
        "likeness, likeness to rivals, usual likeness, share of usual likeness, nearest text"
    )
    for space in ["dense", "sparse", *EXPECTED_VIEWS]
]


def test_file_and_variable_names():
    expected = {"style.npz", "variants.json", *(f"{step}.json" for step in EXPECTED_KEYS)}
    assert set(parameters.MODEL_FILES) == expected
    assert parameters.MODEL_DIRECTORY_VARIABLE == "NONSTD_MODEL"
    manifest = json.loads((SHIPPED_DIRECTORY / "manifest.json").read_text("utf-8"))
    assert manifest.keys() == {"complete", "sha256", "stale_steps"}


@pytest.mark.parametrize("step", EXPECTED_KEYS)
def test_top_level_keys(step):
    assert load_parameters(step).keys() == set(split_names(EXPECTED_KEYS[step]))


@pytest.mark.slow
def test_the_embedding_file_keeps_its_array_names_and_holds_only_numbers():
    expected = "key_steps, weights, rare_weights, is_projected, scales, steps, step_sizes, centre"
    assert (SHIPPED_DIRECTORY / EMBEDDING_FILE).stat().st_size <= 20_000_000
    with np.load(SHIPPED_DIRECTORY / EMBEDDING_FILE) as file:
        assert file.files == split_names(expected)
        assert {file[name].dtype.kind for name in file.files} <= set("uifb")


@pytest.mark.slow
def test_saving_the_style_model_reproduces_the_file(tmp_path):
    load_style_model().save(tmp_path)
    with (
        np.load(tmp_path / EMBEDDING_FILE) as saved,
        np.load(SHIPPED_DIRECTORY / EMBEDDING_FILE) as shipped,
    ):
        assert saved.files == shipped.files
        assert all(np.array_equal(saved[name], shipped[name]) for name in shipped.files)


def test_named_features():
    assert list(STYLE_VIEWS) == EXPECTED_VIEWS
    assert list(load_parameters("fusion")["weights"]) == EXPECTED_FUSION_FEATURES
    assert list(STACKING_FEATURES) == EXPECTED_FUSION_FEATURES
    assert list(load_parameters("naming")["ranges"]) == EXPECTED_REJECTION_FEATURES
    assert load_parameters("variants")["Start of a text"].keys() == {"a capital", "a small letter"}


@pytest.mark.parametrize(
    ("step", "key", "feature_names", "expected_count"),
    [
        ("naming", "leader", EXPECTED_REJECTION_FEATURES, 84),
        ("naming", "stranger", EXPECTED_REJECTION_FEATURES, 84),
        ("groups", "networks", MERGE_FEATURES, 19),
        ("links", "networks", LINK_FEATURES, 22),
    ],
)
def test_each_network_has_one_input_for_each_feature(step, key, feature_names, expected_count):
    for network in load_parameters(step)[key]:
        assert network.keys() == {"first", "shift", "second", "bias"}
        assert len(network["first"]) == len(set(feature_names)) == expected_count


@pytest.mark.parametrize("unit", ["messages", "document"])
def test_change_point_parameters(unit):
    entry = load_parameters("changes")[unit]
    assert entry.keys() == {"weights", "kinds", "crowding", "shortfall"}
    assert np.shape(entry["weights"])[1] == len(SEPARATION_FEATURES + CONTEXT_FEATURES) + 1 == 14


def test_genre_parameters_have_one_value_for_each_feature():
    genre = load_parameters("kinds")
    assert len(genre["texts"]) == len(genre["authors"]) == len(GENRE_FEATURES) == 17
