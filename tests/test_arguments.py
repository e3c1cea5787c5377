"""Every public function rejects the same invalid arguments, with a remedy in the message."""

import pandas as pd
import pytest

import nonstd

TEXTS = [f"lol {word} is ok, c u at {index}" for index, word in enumerate("abcdefgh")]
LABELS = ["ann", "bob"] * 4
FRAME = pd.DataFrame({"id": list("12345678"), "author": LABELS, "text": TEXTS})
CALLS = {
    "classifier": lambda texts, labels: nonstd.classifier("knn-bayes").fit(texts, labels),
    "evaluate": lambda texts, labels: nonstd.evaluate(texts, labels, method="knn-bayes", folds=2),
    "examine": lambda texts, labels: nonstd.examine(texts, labels, "ok", method="knn-bayes"),
    "attribute": lambda texts, labels: nonstd.attribute(texts, labels, ["ok"], method="knn-bayes"),
}
parametrize_calls = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@parametrize_calls
@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (nonstd.Corpus(FRAME), LABELS, "corpus.texts"),
        (FRAME, LABELS, "one column"),
        (None, LABELS, "list of texts"),
        ([pd.NA, *TEXTS[1:]], LABELS, "Text 1"),
        (TEXTS, None, "Expected a list"),
        (TEXTS, "abababab", "one value per text"),
        (TEXTS, FRAME[["author"]], "one column"),
        (TEXTS, [[label] for label in LABELS], "one value per text"),
        (TEXTS, LABELS[1:], "8 texts but 7"),
    ],
)
def test_invalid_texts_and_labels_raise(call, texts, labels, message):
    with pytest.raises(nonstd.InputError, match=message):
        call(texts, labels)


@parametrize_calls
def test_lone_surrogates_are_accepted(call):
    assert call([f"{text} \ud83d" for text in TEXTS], [f"{label}\ud83d" for label in LABELS])


def test_pandas_na_label_is_equivalent_to_none():
    labels = pd.Series([pd.NA, *LABELS[1:]], dtype="string")
    assert CALLS["evaluate"](TEXTS, labels).rows == list(range(1, 8))
    model = CALLS["classifier"](TEXTS, LABELS)
    assert model.score(TEXTS, labels) == model.score(TEXTS, [None, *LABELS[1:]])


@pytest.mark.parametrize("path", [["a.csv"], None, FRAME])
def test_read_rejects_non_path(path):
    with pytest.raises(nonstd.InputError, match="path of one file"):
        nonstd.read(path)


def test_read_rejects_case_file(tmp_path):
    (tmp_path / "my.nonstd").write_bytes(b"PK")
    with pytest.raises(nonstd.InputError, match="saved case"):
        nonstd.read(tmp_path / "my.nonstd")
