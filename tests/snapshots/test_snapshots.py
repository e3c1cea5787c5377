"""Every analysis gives the recorded numbers on the demos, through the released interfaces.

The snapshots detect unintended changes; they do not show that a value is right. After an intended
change, record them again with NONSTD_RECORD_SNAPSHOTS=1 and review the diff.
"""

import json
import math
import os
from pathlib import Path

import pytest

import nonstd
from nonstd.cli.main import main

pytestmark = pytest.mark.slow

SNAPSHOT_DIRECTORY = Path(__file__).parent / "expected"
MAX_LIST_LENGTH = 40
MAX_LABEL_LENGTH = 24
COMMANDS = {
    "scan": "scan demo",
    "similarity_m": "similarity demo",
    "similarity_m_balanced": "similarity demo --balanced",
    "similarity_style": "similarity demo --measure style",
    "similarity_delta": "similarity demo --measure delta",
    "attribute": "attribute demo demo-questioned",
    "attribute_pooled": "attribute demo demo-phone --pooled",
    "attribute_cascade": "attribute demo demo-questioned --method cascade",
    "verify": "verify demo demo-questioned --suspect Ron --reference demo",
    "cluster": "cluster demo-suggestions",
    "cluster_given_count": "cluster demo-suggestions --writers 4",
    "cluster_demo": "cluster demo",
    "link": "link demo-accounts",
    "segment": "segment demo-phone --known demo",
    "evaluate": "evaluate demo --folds 3",
    "evaluate_language": "evaluate demo-languages --label native_language --folds 3",
}
METHOD_NAMES = (
    "fusion",
    "delta",
    "knn-bayes",
    "unification",
    "unification-balanced",
    "frequency",
    "basic-bayesnet",
    "basic-svm",
    "basic-mlp",
    "basic-bagging",
    "concatenated",
    "cascade",
    "style-svm",
    "style-bayes",
    "style-c45",
)


def flatten_value(value, path=""):
    """Yield (path, number or label). Sentences, timings and the tails of long lists are skipped."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key != "seconds":
                yield from flatten_value(item, f"{path}/{key}")
    elif isinstance(value, list | tuple):
        if len(value) > MAX_LIST_LENGTH:
            yield f"{path}/length", len(value)
        if all(isinstance(item, int | float) for item in value):
            yield path, [float(f"{item:.6g}") for item in value[:MAX_LIST_LENGTH]]
            return
        step = math.ceil(len(value) / MAX_LIST_LENGTH)
        for index in range(0, len(value), step):
            yield from flatten_value(value[index], f"{path}/{index}")
    elif isinstance(value, float):
        yield path, float(f"{value:.6g}")
    elif not isinstance(value, str) or len(value) <= MAX_LABEL_LENGTH:
        yield path, value


def assert_matches_snapshot(name, value):
    actual, path = dict(flatten_value(value)), SNAPSHOT_DIRECTORY / f"{name}.json"
    if os.environ.get("NONSTD_RECORD_SNAPSHOTS"):
        lines = (f"{json.dumps(key)}: {json.dumps(item)}" for key, item in actual.items())
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    expected = json.loads(path.read_text("utf-8"))
    assert expected
    # Float32 sums differ between processors. A new key is not a change to an existing one.
    assert {key: actual.get(key, "missing") for key in expected} == {
        key: pytest.approx(item, rel=2e-3, abs=2e-3, nan_ok=True)
        if isinstance(item, float | list)
        else item
        for key, item in expected.items()
    }


@pytest.fixture(scope="module")
def known():
    return nonstd.read("demo")


@pytest.fixture(scope="module")
def questioned():
    return nonstd.read("demo-questioned")


@pytest.mark.parametrize("name", COMMANDS)
def test_command_output_matches_snapshot(name, capsys):
    assert main([*COMMANDS[name].split(), "--json"]) == 0
    assert_matches_snapshot(name, json.loads(capsys.readouterr().out))


def test_classifier_predictions_match_snapshot(known, questioned):
    snapshot = {}
    for method in METHOD_NAMES:
        model = nonstd.classifier(method).fit(known.texts, known.authors)
        snapshot[method] = {"predictions": model.predict(questioned.texts).tolist()}
        if hasattr(model, "predict_proba"):
            snapshot[method]["probabilities"] = model.predict_proba(questioned.texts).tolist()
    assert_matches_snapshot("classifiers", snapshot)


def test_examination_matches_snapshot(known, questioned):
    examination = nonstd.examine(known.texts, known.authors, questioned.texts[0], rival="Dev")
    evidence = examination.evidence
    snapshot = {
        "author": examination.answer.author,
        "impostor_probability": examination.answer.stranger_chance,
        "habit_weights": [habit.weight for habit in evidence.habits_for],
        "variant_count": len(evidence.variants),
        "check_statuses": [check.status.value for check in examination.checks],
    }
    assert_matches_snapshot("examination", snapshot)
