import json
from dataclasses import dataclass

import pandas as pd
import pytest

import nonstd
from nonstd.case.case import Case
from nonstd.case.file import SavedCase, read_case, write_case
from nonstd.case.results import EarlierResult, SavedResult, decode_result, encode_result

CURVE = pd.DataFrame({"k": [1, 3], "accuracy": [0.5, 0.25]})


@dataclass(frozen=True)
class ScoredAnswer:
    sentence: str
    score: float


@dataclass(frozen=True)
class NestedAnswer:
    answer: ScoredAnswer


ANSWER = ScoredAnswer("It is Ann.", float("inf"))


@pytest.mark.parametrize(
    ("value", "result_type"),
    [(ANSWER, ScoredAnswer), ([ANSWER] * 2, list[ScoredAnswer]), ([], list[ScoredAnswer])],
)
def test_dataclasses_round_trip(value, result_type):
    assert decode_result(encode_result(value), result_type) == value


def test_table_round_trips():
    assert decode_result(encode_result(CURVE), pd.DataFrame).equals(CURVE)


@pytest.mark.parametrize(
    ("data", "result_type"),
    [
        (encode_result(ANSWER), NestedAnswer),
        (encode_result(ANSWER), list[ScoredAnswer]),
        (encode_result([ANSWER]), ScoredAnswer),
        (encode_result(ANSWER), pd.DataFrame),
        (encode_result(CURVE), ScoredAnswer),
        (b"\xc1", ScoredAnswer),
    ],
    ids=["fields", "not a list", "a list", "not a table", "a table", "invalid"],
)
def test_data_of_another_type_decodes_to_none(data, result_type):
    assert decode_result(data, result_type) is None


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (ANSWER, [ANSWER.sentence]),
        ([NestedAnswer(ANSWER)] * 2, [ANSWER.sentence] * 2),
        (pd.DataFrame({"sentence": ["a column"]}), [""]),
    ],
)
def test_sentence_is_stored_with_each_item(value, expected):
    results = EarlierResult.from_encoded(encode_result(value), "answer", "nonstd 0")
    assert [result.sentence for result in results] == expected


def test_later_version_displays_results_but_does_not_reuse_them(monkeypatch):
    values = {"answer": ScoredAnswer("It is Ann.", 0.5), "curve": CURVE}
    results = [SavedResult(name, name, encode_result(value)) for name, value in values.items()]
    data, version = write_case(SavedCase(Case(), {}, results)), nonstd.__version__
    monkeypatch.setattr(nonstd, "__version__", "99")
    opened = read_case(data)
    answer, curve = opened.case.earlier
    assert opened.results == []
    assert (answer.made_by, answer.sentence) == (f"nonstd {version}", "It is Ann.")
    assert json.loads(curve.details) == [{"k": 1, "accuracy": 0.5}, {"k": 3, "accuracy": 0.25}]


@pytest.mark.slow
def test_every_task_result_round_trips():
    known, reference = nonstd.read("demo").take(range(80)), nonstd.read("demo-reference")
    note = nonstd.read("demo-questioned").texts[0]
    evaluation = nonstd.evaluate(known.texts, known.authors, "knn-bayes", 2)
    answers = nonstd.attribute(known.texts, known.authors, ["lol ok"])
    assert decode_result(encode_result(evaluation), type(evaluation)) == evaluation
    assert decode_result(encode_result(answers), list[type(answers[0])]) == answers
    verifier = nonstd.Verifier().fit(reference.texts, reference.authors)
    for value in [
        nonstd.examine(known.texts, known.authors, note),
        verifier.verify(known.texts.take(known.authors == "Ron"), note),
        nonstd.cluster(known.texts),
        nonstd.link(known.texts, known.authors),
        nonstd.segment(list(known.texts)),
    ]:
        data = encode_result(value)
        assert encode_result(decode_result(data, type(value))) == data
        (earlier,) = EarlierResult.from_encoded(data, "result", "nonstd 0")
        assert earlier.sentence == value.sentence
