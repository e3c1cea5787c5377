"""Data-driven detector tests. The headers of the files in cases/ document their format."""

import re
import unicodedata
from pathlib import Path

import pytest

from nonstd.detection.scanner import explain_token, scan, scan_texts

ANNOTATION = re.compile(r"\[([^|\]]+)\|([a-z-]+)(?:\|([^\]]+))?\]")


def read_cases(name):
    text = (Path(__file__).parent / "cases" / f"{name}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def strip_annotations(line):
    return ANNOTATION.sub(r"\1", line)


def assert_marks_match(line):
    marks, expected = scan(strip_annotations(line)).marks, ANNOTATION.findall(line)
    assert [(mark.text, mark.category) for mark in marks] == [case[:2] for case in expected]
    for mark, (_, _, standard_form) in zip(marks, expected, strict=True):
        if standard_form:
            assert (mark.standard_form or "-") == standard_form


CASES = read_cases("marked") + read_cases("unmarked")
TEXTS = [strip_annotations(line) for line in CASES]


@pytest.mark.parametrize("line", CASES)
def test_case(line):
    assert_marks_match(line)


@pytest.mark.parametrize("line", read_cases("known_misses"))
@pytest.mark.xfail(strict=True, raises=AssertionError, reason="a known miss")
def test_known_miss(line):
    assert_marks_match(line)


@pytest.mark.slow
def test_marks_are_independent_of_other_texts():
    assert scan_texts(TEXTS) == [scan(text) for text in TEXTS]


@pytest.mark.slow
@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace("'", "’"),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace(" ", " \r\n"),
    ],
    ids=["curly apostrophes", "decomposed accents", "no-break spaces", "line breaks"],
)
def test_marks_are_invariant_to_typography(transform):
    transformed = scan_texts(map(transform, TEXTS))
    for before, after in zip(scan_texts(TEXTS), transformed, strict=True):
        assert after.words == before.words, before.text
        assert [(mark.text, mark.category) for mark in after.marks] == [
            (transform(mark.text), mark.category) for mark in before.marks
        ]


@pytest.mark.slow
def test_explanation_agrees_with_every_mark():
    for result in scan_texts(TEXTS):
        for mark in result.marks:
            explanation = explain_token(result.text, mark.end - 1)
            assert (explanation.start, explanation.category) == (mark.start, mark.category)
            assert explanation.reason == mark.reason
