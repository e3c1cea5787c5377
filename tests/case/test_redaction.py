"""A saved case holds no name of a file that was removed."""

import io
import zipfile
from dataclasses import replace

import pandas as pd
import pyarrow.parquet as pq
import pytest

from nonstd.case.case import Case
from nonstd.case.file import SavedCase, read_case, write_case
from nonstd.case.material import Material
from nonstd.case.redaction import restore_history
from nonstd.case.report import AnalysisRecord, ReportDetails, ViewedAnswer
from nonstd.detection.settings import UseRuling
from nonstd.presentation.report.document import create_exhibit
from nonstd.reading.sources import Source

POSTS = Source("posts.csv", b"author,text\nAnn,one\nBob,two\n")


def build_zip(name, data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def read_all_text(data):
    """Every entry of a case file, with the Parquet table decoded."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = [archive.read(name) for name in archive.namelist()]
    tables = [
        pq.read_table(io.BytesIO(entry)).to_pylist() for entry in entries if entry[:4] == b"PAR1"
    ]
    return repr([entries, tables])


@pytest.mark.parametrize("role", ["known", "questioned", "reference"])
@pytest.mark.parametrize(
    "source",
    [
        Source("informant.txt", b"lol ok", author="Cy"),
        Source("informant (1).csv", b"author,text\nCy,lol ok\n,omg\n"),
        Source("informant.csv", b"id,author,text\n7,Cy,lol ok\n8,,omg\n"),
        Source("informant.zip", build_zip("cy/informant notes.txt", "lol ok")),
    ],
    ids=lambda source: source.name,
)
def test_no_entry_contains_the_name(source, role):
    material = Material.of(Case(known=(POSTS,)).with_sources(role, [source]))
    case, ids = material.case, material.load_results[role].corpus.ids.tolist()
    text_id, file_key = ids[-1], next(file.key for file in material.files if file.source == source)
    exhibit = create_exhibit(pd.DataFrame({"id": ids}), f"The candidates for {text_id}", case)
    case = replace(
        case,
        edits=case.edits.with_excluded_texts([text_id]).with_author(text_id, "Ann"),
        settings=case.settings.with_use_ruling(UseRuling(text_id, 0, "[lol] ok", "standard")),
        report=case.report.with_exhibit(exhibit, ()),
    )
    choices = {
        "attribute_text": text_id,
        "words_clicked": [f"{text_id} #2", 0],
        "discovery_asked": {"changes": [f"text:{text_id}", f"file:{file_key}"]},
        "mistakes_text": "posts:2",
    }
    material = Material.of(case, material)
    assert "informant" in read_all_text(write_case(SavedCase(material.case, choices)))
    removed = Material.of(material.case.without_source(role, source), material)
    data = write_case(SavedCase(removed.case, choices))
    assert "informant" not in read_all_text(data)

    saved = read_case(data)
    assert saved.choices["mistakes_text"] == "posts:2" and len(saved.choices["words_clicked"]) == 2
    reopened = Material.of(saved.case)
    assert "informant" not in read_all_text(write_case(SavedCase(reopened.case, saved.choices)))
    if role == "known":
        restored = Material.of(reopened.case.with_sources(role, [source]), reopened).case
        assert (restored.edits, restored.settings) == (material.case.edits, material.case.settings)


def test_names_in_use_and_notes_are_not_redacted():
    removed, kept = Source("a.txt", b"lol"), Source("old a.txt", b"omg")
    material = Material.of(Case(questioned=(removed, kept), notes="I withdrew a.txt."))
    material = Material.of(material.case.without_source("questioned", removed), material)
    saved = read_case(
        write_case(SavedCase(material.case, {"pool": ["a.txt", "old a.txt", "data.txt"]}))
    )
    assert saved.choices["pool"][0] != "a.txt" and saved.choices["pool"][1:] == [
        "old a.txt",
        "data.txt",
    ]
    assert saved.case.notes == "I withdrew a.txt."


def test_file_restored_under_another_name_leaves_no_old_name():
    source = Source("informant.txt", b"lol ok")
    material = Material.of(Case(known=(POSTS,), questioned=(source,)))
    case = material.case
    exhibit = create_exhibit(pd.DataFrame({"id": ["informant.txt"]}), "Similarity", case)
    case = replace(case, report=case.report.with_exhibit(exhibit, ()))
    material = Material.of(case.without_source("questioned", source), material)
    renamed = material.case.with_sources("questioned", [replace(source, name="q1.txt")])
    assert "informant" not in read_all_text(
        write_case(SavedCase(Material.of(renamed, material).case))
    )


@pytest.mark.parametrize(
    ("role", "source"),
    [
        ("questioned", Source("informant.txt", b"lol ok")),
        # No edit refers to this text and it has an author, so its id is not retired.
        ("known", Source("informant.csv", b"author,text\nCy,lol ok\n")),
    ],
    ids=["questioned", "known"],
)
def test_analyses_and_history_are_redacted_and_restored(role, source):
    material = Material.of(Case(known=(POSTS,)).with_sources(role, [source]))
    text_id = material.load_results[role].corpus.ids[-1]
    parameters = {
        "questions": [[text_id, "posts:2"]],
        "nested": {"subject": f"text:{text_id}", "count": 2, "rival": None},
    }
    report = ReportDetails(analyses=(AnalysisRecord("1", "attribution", parameters, "2"),))
    history = (ViewedAnswer("attribution", parameters, f"{text_id} changes writer"),)
    case = replace(material.case, report=report).without_source(role, source)
    data = write_case(SavedCase(Material.of(case, material).case, history=history))
    assert "informant" not in read_all_text(data)

    saved = read_case(data)
    reopened = Material.of(saved.case)
    assert saved.history[0].parameters["questions"][0][1] == "posts:2"
    assert restore_history(saved.history, reopened.case) == saved.history
    restored = Material.of(reopened.case.with_sources(role, [source]), reopened).case
    assert restored.report == report
    assert restore_history(saved.history, restored) == history
