"""The report holds the added analyses with their exhibits, and discloses the other answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nonstd.analyses.attribution import ATTRIBUTION, AttributionParameters
from nonstd.analyses.clustering import CLUSTERING, ClusteringParameters
from nonstd.analyses.linking import LinkingParameters
from nonstd.analyses.registry import run_analysis
from nonstd.analyses.report import (
    build_report,
    find_unreported_answers,
    get_current_exhibits,
    is_current,
    load_report_analyses,
    record_answers,
)
from nonstd.case.case import Case
from nonstd.case.file import SavedCase, read_case, write_case
from nonstd.case.material import Material
from nonstd.case.migrations.format2 import extract_history
from nonstd.case.report import AnalysisRecord, ReportDetails
from nonstd.corpus.edits import Edits
from nonstd.presentation.charts.words import ranked_bars
from nonstd.presentation.figures.export import serialize_chart
from nonstd.presentation.report.blocks import Figure
from nonstd.presentation.report.document import create_exhibit
from nonstd.reading.file_discovery import load_sources
from nonstd.reading.sources import Source
from nonstd.tasks.linking.pipeline import explain_link

CHAT = Source("chat.csv", b"author,text\nAnn,lol u there\nAnn,sooo lol\nBob,omg ok\nCy,btw ya\n")
NOTES = tuple(Source(f"{name}.txt", f"lol {name} u r sooo late".encode()) for name in "abcd")
SMALL_CASE = Case((CHAT,), NOTES)
FIRST_NOTE = AttributionParameters((("a.txt",),), "unification-balanced", detail="answer")
TABLE = pd.DataFrame({"before": "so ", "word": "lol", "after": "!", "rate": np.arange(150) / 3})


def update_case(material, **changes):
    return Material.of(replace(material.case, **changes), material)


def add_source(material, source):
    return Material.of(material.case.with_sources("questioned", [source]), material)


def add_exhibit(material, content, title, record=None):
    report = material.case.report.with_analysis(record) if record else material.case.report
    exhibit = create_exhibit(content, title, material.case, record)
    current_ids = [exhibit.id for exhibit in get_current_exhibits(material)]
    return update_case(material, report=report.with_exhibit(exhibit, current_ids))


def add_two_exhibits(material):
    material = add_exhibit(material, serialize_chart(ranked_bars(["u"], [2], "Uses")), "marks")
    return add_exhibit(material, TABLE, "uses")


def reopen_material(material):
    return Material.of(read_case(write_case(SavedCase(material.case))).case)


def view_attribution(material, parameters=FIRST_NOTE):
    stored = run_analysis("attribution", material, parameters)
    return stored, record_answers(material, stored)


def test_records_are_grouped_by_type_and_can_be_moved_and_removed():
    report = ReportDetails()
    for record_id, name in ("1a", "2b", "3a", "1a"):
        report = report.with_analysis(AnalysisRecord(record_id, name, {}, ""))
    orders = (report, report.with_item_moved_up("2"), report.without_item("3"))
    assert ["".join(record.id for record in r.analyses) for r in orders] == ["132", "123", "12"]


def test_an_exhibit_is_outdated_and_removed_with_its_analysis():
    material = Material.of(SMALL_CASE)
    grouping = CLUSTERING.create_record(material, ClusteringParameters("unsigned", 2))
    answer = ATTRIBUTION.create_record(material, FIRST_NOTE)
    material = add_exhibit(add_exhibit(material, TABLE, "groups", grouping), TABLE, "a", answer)
    extended = add_source(material, Source("e.txt", b"one more"))
    assert [is_current(extended, record) for record in (grouping, answer)] == [False, True]
    assert [exhibit.title for exhibit in get_current_exhibits(extended)] == ["a"]

    rerun = CLUSTERING.create_record(extended, ClusteringParameters("unsigned", 2))
    updated = update_case(extended, report=extended.case.report.with_analysis(rerun))
    assert [exhibit.title for exhibit in get_current_exhibits(updated)] == ["a"]
    restored = add_exhibit(updated, TABLE, "groups", rerun)
    assert [exhibit.title for exhibit in get_current_exhibits(restored)] == ["groups", "a"]
    remaining = restored.case.report.without_item(rerun.id)
    assert (remaining.analyses, [item.title for item in remaining.exhibits]) == ((answer,), ["a"])


def test_an_analysis_of_a_removed_text_is_outdated():
    material = Material.of(SMALL_CASE)
    record = ATTRIBUTION.create_record(material, FIRST_NOTE)
    removed = Material.of(material.case.without_source("questioned", NOTES[0]), material)
    assert not is_current(removed, record)


@pytest.mark.slow
def test_other_parameters_do_not_change_an_added_analysis(split_chapters):
    material = Material.of(Case(tuple(load_sources("demo-suggestions"))))
    added, viewed = (ClusteringParameters("unsigned", count) for count in (4, 2))
    material = add_exhibit(material, TABLE, "groups", CLUSTERING.create_record(material, added))
    history = record_answers(material, run_analysis("clustering", material, viewed))
    analyses = load_report_analyses(
        material, lambda analysis, parameters: run_analysis(analysis.name, material, parameters)
    )
    assert [len(stored.result.groups) for stored in analyses] == [4]
    chapters = split_chapters(build_report(material, analyses, history))
    assert "2 groups" not in chapters["Summary"].text
    assert [row[-1] for row in chapters["What else was tried"][-1].rows] == ["2 groups"]


@pytest.mark.slow
def test_a_link_has_the_same_evidence_from_either_account(split_chapters):
    material = Material.of(Case(tuple(load_sources("demo-accounts"))))
    stored = run_analysis("linking", material, LinkingParameters())
    result, chapter = (
        stored.result,
        split_chapters(build_report(material, [stored]))["The evidence"],
    )
    links = result.get_best_matches().query("linked")
    assert len(links) == 2
    for account, match, *_ in links.itertuples(index=False):
        explanation = explain_link(material.known, result, result.get_pair_index(account, match))
        assert explanation.evidence.leader == result.a[0]
        assert explanation.habits[0].description.lower() in chapter.text.lower()


@pytest.mark.slow
def test_a_dropped_candidate_is_disclosed_and_a_renaming_is_not_another_attempt(split_chapters):
    material = Material.of(SMALL_CASE)
    _, history = view_attribution(material)
    material = update_case(material, edits=Edits(excluded_authors=("Cy",)))
    history += view_attribution(material)[1]
    material = update_case(material, edits=material.case.edits.with_merged(["Ann"], "Anna"))
    stored, _ = view_attribution(material)
    [answer] = find_unreported_answers(material, [stored], history)
    assert answer.candidates == {"Anna", "Bob", "Cy"} and answer.headline.endswith(": Anna")
    [row] = split_chapters(build_report(material, [stored], history))["What else was tried"][
        -1
    ].rows
    assert row[1] == "a.txt" and row[2].endswith("with Cy")


@pytest.mark.slow
def test_answers_about_removed_texts_are_not_disclosed():
    material = Material.of(SMALL_CASE)
    history = view_attribution(material)[1]
    history += record_answers(
        material, run_analysis("clustering", material, ClusteringParameters("all"))
    )
    assert len(find_unreported_answers(material, [], history)) == 2
    without_note = Material.of(material.case.without_source("questioned", NOTES[0]), material)
    [answer] = find_unreported_answers(without_note, [], history)
    assert answer.analysis is CLUSTERING
    other_case = Material.of(Case((replace(CHAT, data=CHAT.data + b"Di,hey\n"),)))
    assert find_unreported_answers(other_case, [], history) == []


def test_questions_of_formats_1_and_2_become_history():
    choices = {
        "groups_writers": 2,
        "report_attempts": [
            {
                "method": "Cosine Delta",
                "candidates": ["Ann", "Bob"],
                "answers": [[["a.txt"], "Ann", "Ann", "Points to Ann"]],
            }
        ],
        "verification_asked": [["Bob", "a.txt", "b.txt"]],
        "discovery_asked": {"groups": [["all", 2]], "links": [True], "changes": ["unsigned"]},
        "language_asked": ["c.txt"],
    }
    remaining, history = extract_history(choices)
    answers = find_unreported_answers(Material.of(SMALL_CASE), [], history)
    assert remaining == {"groups_writers": 2}
    assert [(answer.analysis.name, answer.headline) for answer in answers] == [
        ("attribution", "Points to Ann"),
        ("verification", ""),
        ("clustering", ""),
        ("linking", ""),
        ("segmentation", ""),
        ("native_language", ""),
    ]
    assert answers[0].parameters == AttributionParameters((("a.txt",),), "delta")
    assert answers[1].parameters.questions == (("a.txt", "b.txt"),)
    assert answers[2].parameters == ClusteringParameters("all", 2)


@pytest.mark.slow
def test_a_text_added_alone_and_among_all_is_reported_once(demo_material, demo_attribution):
    alone = replace(demo_attribution, result=demo_attribution.result[:1])
    section = ATTRIBUTION.build_report_section(demo_material, [alone, demo_attribution], None)
    assert [finding.subject for finding in section.findings] == list(demo_material.questioned.ids)


@pytest.mark.slow
def test_an_answer_that_names_nobody_has_no_chart_of_probabilities(demo_material, demo_attribution):
    answers = [(item, item.answer) for item in demo_attribution.result]
    unnamed = next(item for item, answer in answers if answer.candidates and not answer.author)
    stored = replace(demo_attribution, result=[unnamed])
    [finding] = ATTRIBUTION.build_report_section(demo_material, [stored], None).findings
    assert not any(isinstance(block, Figure) for block in finding.evidence)


@pytest.mark.slow
def test_exhibits_are_numbered_captioned_and_saved(split_chapters):
    material = add_two_exhibits(add_two_exhibits(Material.of(SMALL_CASE)))
    table_id = material.case.report.exhibits[1].id
    report = material.case.report.with_caption(table_id, "Who laughs").with_item_moved_up(table_id)
    reopened = reopen_material(update_case(material, report=report))
    table, note, chart = split_chapters(build_report(reopened, []))["Exhibits"]
    assert [(block.label, block.caption) for block in (table, chart)] == [
        ("Exhibit 1", "Who laughs"),
        ("Exhibit 2", "Marks."),
    ]
    assert (table.rows[1][1].style, table.rows[1][3]) == ("match", "0.333")
    assert len(table.rows) == 100 and "150" in note.text


@pytest.mark.slow
def test_an_exhibit_without_an_analysis_is_outdated_by_an_edit(split_chapters):
    material = add_two_exhibits(Material.of(SMALL_CASE))
    report = material.case.report
    material = update_case(material, report=report.with_caption(report.exhibits[0].id, "Mine"))
    assert len(get_current_exhibits(add_source(material, Source("e.txt", b"one more")))) == 2
    edited = update_case(material, edits=Edits(excluded_authors=("Bob",)))
    assert "Exhibits" not in split_chapters(build_report(edited, []))
    captions = [exhibit.caption for exhibit in get_current_exhibits(add_two_exhibits(edited))]
    assert captions == ["Mine", "Uses."]


@pytest.mark.slow
def test_an_exhibit_does_not_save_the_words_of_a_removed_file():
    material = add_two_exhibits(Material.of(SMALL_CASE))
    reopened = reopen_material(
        Material.of(material.case.without_source("questioned", NOTES[0]), material)
    )
    exhibits = reopened.case.report.exhibits
    assert [(exhibit.title, exhibit.content) for exhibit in exhibits] == [
        ("marks", ""),
        ("uses", ""),
    ]
