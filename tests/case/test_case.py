from dataclasses import replace

import pandas as pd
import pytest

from nonstd.case.case import Case, demo_case
from nonstd.case.keys import compute_content_key
from nonstd.case.report import AnalysisRecord, ReportDetails
from nonstd.corpus.edits import Edits
from nonstd.detection.settings import Settings
from nonstd.presentation.report.document import create_exhibit
from nonstd.reading.sources import Source

FIRST, SECOND, NOTE = (Source(f"{name}.txt", b"hello") for name in ("a", "b", "note"))


def test_first_known_file_replaces_the_demo_and_later_files_are_appended():
    case = demo_case().with_sources("questioned", [NOTE]).with_sources("known", [FIRST])
    assert (case.known, case.questioned) == ((FIRST,), (NOTE,))
    assert case.with_sources("known", [SECOND]).known == (FIRST, SECOND)


@pytest.mark.parametrize("is_removed_first", [False, True])
def test_only_notes_and_examiner_survive_replacing_the_demo(is_removed_first):
    demo = demo_case()
    report = ReportDetails(
        examiner="Ida",
        exhibits=(create_exhibit(pd.DataFrame({"texts": [240]}), "Texts", demo),),
        analyses=(AnalysisRecord("1", "clustering", {"subject": "all"}, "2"),),
    )
    case = replace(
        demo,
        settings=demo.settings.with_ruling("btw", "standard"),
        question="Who?",
        notes="x",
        edits=Edits(join_words=9),
        report=report,
    )
    if is_removed_first:
        case = case.without_source("known", demo.known[0])
    expected = Case(known=(FIRST,), notes="x", report=ReportDetails(examiner="Ida"))
    assert case.with_sources("known", [FIRST]) == expected


def test_content_key_depends_on_texts_and_settings(build_corpus):
    key = compute_content_key(build_corpus(ann=["lol"]), Settings())
    assert key == compute_content_key(build_corpus(ann=["lol"]), Settings())
    assert key != compute_content_key(build_corpus(ann=["lol "]), Settings())
    ruled = Settings(rulings={"lol": "standard"})
    assert key != compute_content_key(build_corpus(ann=["lol"]), ruled)
