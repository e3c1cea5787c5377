"""Training on a custom population, which is much smaller than the shipped model's."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize
from sklearn.metrics import roc_auc_score

import nonstd
from nonstd.cli.main import main
from nonstd.corpus.batch import Batch
from nonstd.features.ngrams import select_first_families
from nonstd.features.views import count_views
from nonstd.scoring.embedding import embed_dense
from nonstd.scoring.parameters import (
    CALIBRATION_STEPS,
    EMBEDDING_FILE,
    MANIFEST_FILE,
    MODEL_DIRECTORY_VARIABLE,
    SHIPPED_DIRECTORY,
    STEPS,
    clear_model_cache,
    get_model_directory,
    get_model_warning,
    validate_model,
)
from nonstd.scoring.style_model import load_style_model, tag_keys_with_view
from nonstd.training.embedding import compute_contrastive_loss
from nonstd.training.population import AuthorHistories, Population
from nonstd.training.steps import STEP_FUNCTIONS, train_model
from nonstd.training.trials import TrialSampler

LINES = [text.lower() for text in nonstd.read("demo-languages").texts]
HABITS = [
    (" the ", " teh "),
    (" and ", " & "),
    (". ", "... "),
    (", ", " "),
    (" i ", " I "),
    (" to ", " 2 "),
    (" a ", " A "),
    ("ing ", "in "),
    (" of ", " o "),
]


def apply_habits(author, text):
    for old, new in np.array(HABITS)[np.random.default_rng(author).random(len(HABITS)) < 0.5]:
        text = text.replace(old, new)
    return text


def sample_lines(author, count, start=0):
    """Sample lines that all authors share, and apply this author's habits."""
    rows = np.random.default_rng([author, start]).integers(len(LINES), size=count)
    return [apply_habits(author, LINES[row][row % 7 * 10 :][:300]) for row in rows]


def generate_texts(author, count, seed=0):
    """Generate texts of 13 random four-word runs, so that none is a copy of another."""
    words = " ".join(LINES).split()
    starts = np.random.default_rng([author, seed]).integers(len(words) - 4, size=(count, 13))
    texts = (" ".join(word for start in row for word in words[start : start + 4]) for row in starts)
    return [apply_habits(author, text) for text in texts]


@pytest.fixture
def population_directory(tmp_path, monkeypatch):
    monkeypatch.setenv(MODEL_DIRECTORY_VARIABLE, "")
    rows = [(f"a{author}", text) for author in range(90) for text in sample_lines(author, 5)]
    rows[0] = ("a0", f"{rows[0][1]} zyxwq")
    (tmp_path / "texts").mkdir()
    pd.DataFrame(rows, columns=["author", "text"]).to_csv(tmp_path / "texts" / "notes.csv")
    yield tmp_path / "texts"
    clear_model_cache()
    load_style_model.cache_clear()


def test_every_shipped_file_has_its_step():
    assert {file.stem for file in get_model_directory().glob("*.json")} == {*STEPS, "manifest"}
    assert tuple(STEP_FUNCTIONS) == STEPS
    assert validate_model(SHIPPED_DIRECTORY) == []


@pytest.mark.slow
def test_model_from_a_small_population_serves_every_task(population_directory, tmp_path):
    rows = [(f"a{author}", text) for author in range(44) for text in generate_texts(author, 10)]
    pd.DataFrame(rows, columns=["author", "text"]).to_csv(population_directory / "notes.csv")
    assert (
        main(["train", str(population_directory), "--out", str(model := tmp_path / "model")]) == 0
    )
    assert get_model_directory() == model and validate_model(model) == []
    for name in (EMBEDDING_FILE, *(f"{step}.json" for step in STEPS)):
        assert (model / name).read_bytes() != (SHIPPED_DIRECTORY / name).read_bytes(), name
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "texts"]

    authors = np.repeat(np.arange(200, 206), 10)
    texts = [text for author in range(200, 206) for text in generate_texts(author, 10)]
    [answer] = nonstd.attribute(texts, authors, generate_texts(203, 1, seed=1))
    assert answer.candidates[0].author == "203" and 0 <= answer.stranger_chance <= 1
    assert nonstd.cluster(texts).compared_count == 60
    assert np.isfinite(nonstd.link(texts, authors).scores).all()
    assert not nonstd.segment(texts).is_too_short


@pytest.mark.parametrize(("author_count", "expected"), [(10, 40), (100, 140), (5_000, 1_400)])
def test_trial_count_scales_with_the_population(author_count, expected):
    population = Population({}, {"notes": pd.DataFrame({"author": range(author_count)})})
    assert population.scale_trial_count(1_400, 40) == expected


@pytest.mark.slow
def test_an_interrupted_run_leaves_the_previous_model(population_directory, tmp_path, monkeypatch):
    def raise_interrupt(_):
        (staging,) = tmp_path.glob("model.*.partial")
        with pytest.raises(nonstd.InputError, match="did not finish"):
            validate_model(staging)
        with pytest.raises(nonstd.InputError, match="another nonstd"):
            train_model(population_directory, model, only=["kinds"])
        raise KeyboardInterrupt

    shutil.copytree(SHIPPED_DIRECTORY, model := tmp_path / "model")
    before = {path.name: path.read_bytes() for path in model.iterdir()}
    monkeypatch.setitem(STEP_FUNCTIONS, "score", raise_interrupt)
    assert (
        main(
            [
                "train",
                str(population_directory),
                "--out",
                str(model),
                "--only=style",
                "--only=score",
            ]
        )
        == 130
    )
    assert {path.name: path.read_bytes() for path in model.iterdir()} == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "texts"]
    assert get_model_directory() == SHIPPED_DIRECTORY


@pytest.mark.slow
def test_new_embedding_marks_calibrators_stale_and_preserves_other_files(
    population_directory, tmp_path
):
    (model := tmp_path / "model").mkdir()
    (model / "NOTES.txt").write_text("mine")
    train_model(population_directory, model, only=["style"])
    assert validate_model(model) == list(CALIBRATION_STEPS)
    train_model(population_directory, model, only=["fusion"])
    expected = [step for step in CALIBRATION_STEPS if step != "fusion"]
    assert validate_model(model) == expected and (model / "NOTES.txt").read_text() == "mine"
    # Version 0.2.0 wrote the same files without a manifest.
    (model / MANIFEST_FILE).unlink()
    clear_model_cache()
    assert validate_model(model) == expected and embed_dense(["lol ok"]).any()
    assert f"--out {model} --only score --only naming" in get_model_warning()


DAMAGE = {
    "missing": os.remove,
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:500]),
    "replaced": lambda path: path.write_text("{}"),
}


@pytest.mark.parametrize("has_manifest", [True, False])
@pytest.mark.parametrize("name", ["naming.json", EMBEDDING_FILE])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_exits_2(tmp_path, monkeypatch, capsys, damage, name, has_manifest):
    shutil.copytree(SHIPPED_DIRECTORY, model := tmp_path / "model")
    DAMAGE[damage](model / name)
    if not has_manifest:
        (model / MANIFEST_FILE).unlink()
    monkeypatch.setenv(MODEL_DIRECTORY_VARIABLE, str(model))
    for command in (["attribute", "demo", "demo"], ["app", "--no-browser"]):
        assert main(command) == 2
        assert name in capsys.readouterr().err


@pytest.mark.slow
def test_custom_model_separates_unseen_authors_and_stores_no_rare_word(
    population_directory, tmp_path
):
    shipped_key_count = len(load_style_model().keys)
    train_model(population_directory, tmp_path / "model", only=["style"])
    assert (
        get_model_directory() == tmp_path / "model"
        and len(load_style_model().keys) < shipped_key_count / 5
    )
    summary = json.loads((tmp_path / "model" / "style.json").read_text())
    assert summary["trained_on"]["notes"]["authors"] == 45

    first, second = (
        embed_dense([sample_lines(author, 1, start)[0] for author in range(200, 240)])
        for start in (1, 2)
    )
    cosines = (
        first @ second.T / np.outer(*(np.linalg.norm(matrix, axis=1) for matrix in (first, second)))
    )
    assert roc_auc_score(np.eye(40).ravel(), cosines.ravel()) > 0.8
    for word, is_stored in (("in", True), ("zyxwq", False)):
        single_words = select_first_families(count_views(Batch([word]), None).views["words"], 1)
        assert np.isin(tag_keys_with_view("words", single_words.keys), load_style_model().keys) == [
            is_stored
        ]


def test_training_and_held_out_authors_are_disjoint(population_directory):
    population = Population.from_directory(population_directory)
    sides = (set(side["notes"]["author"]) for side in (population.training, population.held_out))
    assert not set.intersection(*sides)


def test_invalid_directories_and_steps_raise_input_error(population_directory, tmp_path):
    with pytest.raises(nonstd.InputError, match="no step 'stile'"):
        train_model(population_directory, tmp_path / "model", only=["stile"])
    with pytest.raises(nonstd.InputError, match="has subdirectories"):
        train_model(population_directory, tmp_path)
    with pytest.raises(nonstd.InputError, match="longer histories"):
        train_model(population_directory, tmp_path / "model")
    (population_directory / "few.csv").write_text("author,text\nann,hi there\nbob,yo there\n")
    with pytest.raises(nonstd.InputError, match="has 2 authors"):
        train_model(population_directory, tmp_path / "model")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(2, 40), min_size=1, max_size=6), st.integers(1, 900), st.integers(0, 9))
def test_target_pairs_are_disjoint_and_by_their_author(sizes, word_count, seed):
    sampler, bounds, authors = TrialSampler(seed), np.cumsum([0, *sizes]), np.arange(len(sizes))
    word_counts = sampler.rng.integers(0, 60, bounds[-1])
    sample_words = [np.full(len(sizes), count) for count in (word_count, 50)]
    runs = sampler.sample_target_pairs(bounds, word_counts, authors, sample_words)
    rows = np.concatenate([run.rows for run in runs])
    assert len(set(rows)) == len(rows)
    for run in runs:
        assert (np.searchsorted(bounds, run.rows, "right") - 1 == run.authors).all()
        assert set(run.authors) == set(authors)


def test_histories_are_sorted_by_author_and_date():
    dates = ["2024-03-01", "2024-02-01", "2024-01-01", "2024-01-01", "2024-05-01"]
    table = pd.DataFrame({"author": list("babca"), "date": dates, "text": list("vwxyz")})
    assert AuthorHistories.from_table(table) == [["w", "z"], ["x", "v"], ["y"]]
    histories = AuthorHistories.from_table(table.drop(columns="date"), min_texts=2)
    assert (histories.texts, histories.bounds.tolist()) == (list("wzvx"), [0, 2, 4])


def test_closed_set_cases_question_only_later_texts():
    histories = AuthorHistories([f"{author} {row}" for row in range(8)] for author in range(6))
    full, small = TrialSampler().sample_closed_set_cases(histories)
    assert full.known_texts[:5] == ["0 0", "0 1", "0 2", "0 3", "1 0"]
    assert small.known_texts == [f"{author} 0" for author in range(6)]
    assert full.questions[:3] == small.questions[:3] == [["0 6"], ["0 7"], ["1 6"]]


@pytest.mark.parametrize("has_change", [False, True])
def test_sequences_consist_of_consecutive_texts(has_change):
    for rows, authors in TrialSampler().sample_sequences(np.arange(0, 400, 20), 20, has_change):
        assert (rows // 20 == authors).all() and len(set(authors)) == 1 + has_change
        assert (np.diff(rows)[np.diff(authors) == 0] == 1).all()


def test_contrastive_loss_and_gradient():
    assert compute_contrastive_loss(np.zeros((4, 4)))[0] == pytest.approx(np.log(4))
    logits = np.random.default_rng(0).normal(size=9)
    expected = optimize.approx_fprime(
        logits, lambda x: compute_contrastive_loss(x.reshape(3, 3))[0]
    )
    gradient = compute_contrastive_loss(logits.reshape(3, 3))[1]
    assert gradient.ravel() == pytest.approx(expected, abs=1e-5)
