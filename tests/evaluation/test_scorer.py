import pytest
from sklearn.model_selection import cross_val_score

import nonstd

# Predicted: ann, ann, none, bob, ann.
TEXTS, AUTHORS = ["lol", "lol", "plain", "btw", "lol"], ["ann"] * 3 + ["bob"] * 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("accuracy", 3 / 5),
        ("balanced_accuracy", (2 / 3 + 1 / 2) / 2),
        ("f1_macro", (4 / 6 + 2 / 3) / 2),
        ("validity", 4 / 5),
        ("valid_accuracy", 3 / 4),
    ],
)
def test_abstention_counts_as_an_error(name, expected):
    model = nonstd.classifier("unification").fit(["lol a", "btw b"], ["ann", "bob"])
    assert nonstd.scorer(name)(model, TEXTS, AUTHORS) == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["knn-bayes", "unification", "frequency"])
def test_scorer_works_with_cross_val_score(method):
    demo = nonstd.read("demo")
    arguments = nonstd.classifier(method), list(demo.texts), list(demo.authors)
    scores = cross_val_score(*arguments, cv=2, scoring=nonstd.scorer("accuracy"))
    assert scores.tolist() == cross_val_score(*arguments, cv=2).tolist()
    assert scores.min() > 0.2
