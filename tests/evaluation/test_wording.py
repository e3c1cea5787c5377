"""The sentences that evaluation shows to analysts."""

import pandas as pd
import pytest

from nonstd import Corpus
from nonstd.evaluation.metrics import Evaluation
from nonstd.evaluation.splitters import CrossValidationDataset


def build_evaluation(predictions, shuffled):
    rows = [0, 1, 2, 3]
    return Evaluation(
        "delta", list("aabb"), predictions, rows, rows, rows, rows, None, None, 0, [], 0, shuffled
    )


def test_sentence_without_answers():
    sentence = build_evaluation([None] * 4, shuffled=True).sentence
    assert sentence == "delta could answer none of the 4 texts."


@pytest.mark.parametrize(("shuffled", "name"), [(True, "shuffled folds"), (False, "stretches")])
def test_sentence_names_the_splitter_and_the_validity(shuffled, name):
    result = build_evaluation(["a", "a", "a", None], shuffled)
    assert result.split_name == name
    assert result.sentence == (
        f"delta is right on 50.0% of 4 held-out texts (in {name}; 95% interval 15.0% to 85.0%); "
        "always naming the largest class gives 50.0%. It answers 75.0% and is right on 66.7% of "
        "those."
    )


def test_notes_on_unlabelled_texts_duplicates_and_small_classes():
    texts = [f"lol {number}" for number in (0, 0, 1, 2, 3)] + ["who", "btw"]
    dataset = CrossValidationDataset.from_texts(texts, [*"aaaaa", None, "rare"], folds=3)
    assert dataset.notes == [
        "Texts with no label were left out: 1.",
        "2 texts are repeats or pieces of one text. They never stand on both sides of a fold.",
        "Fewer texts than folds, so some folds test none: rare.",
        "Tested with none of their texts left to learn from, which counts as wrong: rare.",
    ]


def test_note_on_gaps():
    texts = [
        f"we spoke of {topic * 3} {line}" for topic in "abcdefghijklmnopqrst" for line in "wxyz"
    ]
    dataset = CrossValidationDataset.from_texts(texts, [0] * 40 + [1] * 40)
    assert dataset.notes[0].endswith("on either side of a tested stretch were not learned from.")


@pytest.mark.parametrize(
    ("authors", "expected"),
    [
        (list("abcdefgh"), "No writer stands on both sides of a fold."),
        ([*"abcde", None, None, None], "No writer is named for 3 of the texts, so"),
        (None, "No writer is named for the texts, so"),
    ],
)
def test_notes_on_writers_and_topics(authors, expected):
    texts = [f"text {number}" for number in range(8)]
    columns = {"author": authors, "side": list("xy" * 4), "topic": list("ppqqrrss")}
    corpus = Corpus(pd.DataFrame({"id": texts, "text": texts} | columns))
    notes = CrossValidationDataset.from_corpus(corpus, "side", "topic", folds=2).notes
    assert notes[0].startswith(expected)
    assert notes[1] == "No value of “topic” stands on both sides of a fold."
