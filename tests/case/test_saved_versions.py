"""Case files that earlier versions wrote keep opening. Never regenerate one; add a new file.

All their texts are model-written. version-1-readers.json lists the ids, authors and texts that
nonstd 0.1.0 got from version-1-readers.nonstd, before and after its edits.
"""

import json
from collections import Counter
from pathlib import Path

import pytest

import nonstd
from nonstd.analyses.registry import decode_saved_results, get_analysis
from nonstd.analyses.report import get_current_exhibits, is_current
from nonstd.case.file import SavedCase, read_case, write_case
from nonstd.case.material import Material
from nonstd.reading.sources import Source

pytestmark = pytest.mark.slow


@pytest.fixture(params=["as kept", "saved again"])
def open_case(request, read_kept_case):
    """Open a kept file, either directly or after converting it to the current format."""

    def open_file(stem):
        saved = read_kept_case(stem)
        material = Material.of(saved.case)
        if request.param == "as kept":
            return saved, material
        data = write_case(SavedCase(material.case, saved.choices, saved.results, saved.history))
        resaved = read_case(data)
        reopened = Material.of(resaved.case)
        if stem != "version-2":  # it has a removed file's name, which saving redacts
            assert reopened.case == material.case
        return resaved, reopened

    return open_file


def list_rows(corpus):
    return [list(row) for row in zip(corpus.ids, corpus.authors, corpus.texts, strict=True)]


def test_format_1_keeps_material_and_edits(open_case):
    _, material = open_case("version-1")
    case = material.case
    assert (case.question, case.notes) == ("Who has the gnome?", "Found on the gate.")
    assert case.settings.rulings == (("lol", "standard"),)
    assert case.edits.removed_passages == ("Thanks all",)
    # Five authors with 14 texts each: Omar is excluded, and Tess is merged into Maya.
    assert Counter(material.known.authors) == {"Maya": 28, "Dev": 14, "Ron": 14}
    assert (len(material.questioned), len(material.reference)) == (2, 144)
    assert case.rereadings == ()


def test_format_1_results_are_kept_with_their_version(open_case):
    saved, _ = open_case("version-1")
    assert saved.results == []
    assert {result.made_by for result in saved.case.earlier} == {"nonstd 0.1.0"}
    details = {result.title: json.loads(result.details) for result in saved.case.earlier}
    assert len(details["Evaluation: fusion"]["predictions"]) == 56
    assert details["Examination: ransom-note"]["answer"]["author"] == "Ron"
    assert details["Examination: ransom-note"]["evidence"]["habits_for"]
    assert all(0 <= row["accuracy"] <= 1 for row in details["Experiment"])


def test_format_1_viewed_questions_become_history(open_case):
    saved, _ = open_case("version-1")
    (viewed,) = saved.history
    assert (viewed.name, viewed.parameters["suspect_id"]) == ("verification", "Ron")
    assert viewed.parameters["questions"] == [["ransom-note"]]
    assert "verification_asked" not in saved.choices
    assert saved.choices["verification_suspect"] == "Ron"


def test_format_1_edits_stay_on_texts_whose_positions_changed(open_case):
    _, material = open_case("version-1-exports")
    authors = dict(zip(material.known.texts, material.known.authors, strict=True))
    assert authors["this one was typed by cy on bobs phone"] == "Cy"
    assert authors["this mail is realy by Gus"] == "Gus"
    assert authors["omg thats gr8"] == "Hank"
    assert authors["EVENT: party at mine"] == "Bob"
    assert authors["i was so angry that i left the group."] == "Eve"
    excluded = {"leave this one out pls", "dont use this one", "wot time", "someone else entirely"}
    assert excluded < set(material.load_results["known"].corpus.texts)
    assert not excluded & {*authors, *material.questioned.texts}
    assert list_rows(material.questioned)[0] == ["chat:5", None, "who sent this then"]


def test_format_1_reader_differences_are_recorded(open_case):
    case = open_case("version-1-exports")[1].case
    sources = {source.name: source for source in case.known}
    by_digest = {rereading.sha256: rereading.differences for rereading in case.rereadings}
    differences = {name: by_digest.get(source.sha256) for name, source in sources.items()}
    assert [difference.how for difference in differences["chat.txt"]] == ["newly read"]
    assert differences["essays.csv"] == () and sources["essays.csv"].usual_columns
    (mail,) = differences["sent.mbox"]
    assert mail.before == "got the hose.\nThanks!" and mail.now.endswith("dont touch it")
    assert {(item.before, item.now) for item in differences["forum.csv"]} == {("[deleted]", "")}


@pytest.fixture(scope="module")
def expected_rows():
    return json.loads((Path(__file__).parent / "version-1-readers.json").read_text("utf-8"))


def test_format_1_texts_and_ids_are_reconstructed_for_every_reader(read_kept_case, expected_rows):
    snapshots = read_kept_case("version-1-readers").case.id_registry.active["known"]
    rows = [
        [text_id, record.author, record.text]
        for snapshot in snapshots
        for text_id, record in zip(snapshot.get_ids(), snapshot.get_records(), strict=True)
    ]
    assert rows == expected_rows["read"]


def test_format_1_edits_select_the_same_texts_for_every_reader(open_case, expected_rows):
    _, material = open_case("version-1-readers")
    # The only difference: 0.1.0 did not read compressed files.
    added_row = ["known/Jax/old.txt", "Jax", "not read then"]
    (rereading,) = material.case.rereadings
    assert [(item.text_id, item.how) for item in rereading.differences] == [
        (added_row[0], "newly read")
    ]
    assert [row for row in list_rows(material.known) if row != added_row] == expected_rows["known"]
    assert list_rows(material.questioned) == expected_rows["questioned"]
    assert all(effect.is_applied for effect in material.edit_effects)


def test_format_2_keeps_edits_exhibits_and_results(open_case):
    saved, material = open_case("version-2")
    case = material.case
    assert Counter(material.known.authors) == {"Maya": 24, "Ron": 12, "Dev": 11}
    assert case.rereadings == ()
    assert case.settings.rulings == (("lol", "standard"), ("ok [lol]", "non-standard"))
    assert (case.report.examiner, case.notes) == ("The examiner", "Found on the gate.")
    assert [exhibit.caption for exhibit in get_current_exhibits(material)] == ["As loaded."]
    assert (case.report.analyses, saved.history, saved.results) == ((), (), [])
    assert saved.choices == {"attribute_text": "note.txt", "evaluate_folds": 3}
    assert [result.made_by for result in case.earlier] == ["nonstd 0.2.0"] * 3
    assert len(json.loads(case.earlier[0].details)["predictions"]) == 47
    # This file was removed before saving, with a correction on its first text.
    extra = Source("extra.csv", b"author,text\nRon,right then\nDev,ok lol\n")
    assert Material.of(case.with_sources("known", [extra]), material).known.authors[-2] == "Dev"


def test_format_3_keeps_edits_analyses_exhibits_and_history(open_case):
    saved, material = open_case("version-3")
    case = material.case
    assert Counter(material.known.authors) == {"Maya": 12, "Tessa": 12, "Ron": 12, "Dev": 11}
    assert case.rereadings == ()
    assert [(effect.mark_count > 0) for effect in material.ruling_effects] == [True, True]
    assert saved.choices == {"attribute_text": "note.txt"}
    names = ["attribution", "verification", "clustering", "linking", "segmentation", "evaluation"]
    assert [record.name for record in case.report.analyses] == names
    for entry in (*case.report.analyses, *saved.history):
        get_analysis(entry.name).decode_parameters(entry.parameters)
    assert [exhibit.analysis_id for exhibit in case.report.exhibits] == [
        "",
        case.report.analyses[2].id,
    ]
    assert get_current_exhibits(material)[0].caption == "As loaded."
    assert [viewed.parameters["writer_count"] for viewed in saved.history] == [2]
    assert len(saved.results) + len(case.earlier) == len(names)


@pytest.mark.skipif(nonstd.__version__ != "0.4.0", reason="Other versions do not reuse them.")
def test_format_3_results_are_current_in_the_version_that_wrote_them(read_kept_case):
    saved = read_kept_case("version-3")
    material, records = Material.of(saved.case), saved.case.report.analyses
    assert [result.key for result in saved.results] == [record.fingerprint for record in records]
    assert all(is_current(material, record) for record in records)
    assert len(get_current_exhibits(material)) == 2
    assert decode_saved_results(saved.results)[1] == []
