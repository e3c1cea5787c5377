import pandas as pd
import pytest
from playwright.sync_api import expect

import nonstd
from nonstd.similarity.samples import SampleSet
from nonstd.similarity.spaces import build_similarity_space


def get_chart_layout(session, attribute):
    return session.main.locator(".js-plotly-plot").first.evaluate(
        f"chart => chart.layout.{attribute}"
    )


def get_selected_cell(session):
    names = get_chart_layout(session, "xaxis.ticktext")
    (outline,) = get_chart_layout(session, "shapes")
    return names[round(outline["y0"] + 0.5)], names[round(outline["x0"] + 0.5)]


def select_cell(session, row, column):
    names = get_chart_layout(session, "xaxis.ticktext")
    session.click_cell(names.index(row), names.index(column))
    session.wait_until_idle(stable_seconds=0.8)


def set_option(session, label):
    session.click_label("Options")
    session.click_label(label)
    session.page.keyboard.press("Escape")
    session.wait_until_idle()


def test_selected_cell_persists_until_another_is_selected(open_session):
    session = open_session("similarity")
    for step in (
        lambda: select_cell(session, "Kit", "Dev"),
        lambda: select_cell(session, "Kit", "Dev"),
        lambda: select_cell(session, "Bea", "Bea"),
        lambda: set_option(session, "As published"),
        lambda: session.select_option("Column", "Ron") or select_cell(session, "Kit", "Dev"),
        lambda: session.page.reload() and session.wait_until_idle(),
    ):
        step()
        expect(session.main).to_contain_text("Kit and Dev: M =")
        assert get_selected_cell(session) == ("Kit", "Dev")


def test_word_selection_does_not_transfer_and_table_fits(open_session):
    session = open_session("similarity", viewport={"width": 1280, "height": 1600})
    set_option(session, "Hidden")
    select_cell(session, "Maya", "Tess")
    table = session.main.get_by_test_id("stDataFrame").first
    scroller = table.locator(".dvn-scroller")
    assert scroller.evaluate("table => table.scrollWidth - table.clientWidth") <= 1
    scroller.click(position={"x": 16, "y": 52})
    heading = session.main.get_by_role("heading", name="Who writes")
    selected_heading = heading.inner_text()
    set_option(session, "As published")
    assert heading.inner_text() == selected_heading
    select_cell(session, "Bea", "Dev")
    expect(session.main).to_contain_text("Bea and Dev: M =")
    assert heading.all_inner_texts() in ([], [selected_heading])


def test_projection_labels_do_not_overlap_and_distances_match_library(open_session, tmp_path):
    session = open_session("similarity")
    session.click_label("Cosine Delta")
    session.click_label("Map")
    expect(session.main).to_contain_text("The words that pull")
    labels = session.main.locator(".annotation-text")
    expect(labels).to_have_count(13)
    rectangles = labels.evaluate_all(
        "labels => labels.map(label => label.getBoundingClientRect().toJSON())"
    )
    for index, a in enumerate(rectangles):
        for b in rectangles[:index]:
            is_beside = a["right"] <= b["left"] or b["right"] <= a["left"]
            assert is_beside or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    session.click_label("Download the tables, for R or a spreadsheet")
    distances = pd.read_csv(session.download_file("CSV", tmp_path / "distances.csv"), index_col=0)
    samples = SampleSet.from_corpora(nonstd.read("demo"), nonstd.read("demo-questioned"))
    expected = build_similarity_space(samples, "delta").compute_distances()
    assert distances.to_numpy() == pytest.approx(expected.to_numpy())


def test_headline_names_closest_pair_of_all_authors(open_session, tmp_path):
    rows = [f"a{number:02},lol and the number {number}" for number in range(30)]
    rows += [f"{name},omg btw idk tbh" for name in ("yan", "zed")]
    (path := tmp_path / "posts.csv").write_text("\n".join(["author,text", *rows]))
    session = open_session("texts")
    session.upload_files(path)
    session.open_page("Similarity")
    # Four terms of ln 2 × ln 2, over ln(2 + 4 + 4).
    headline = "Among all 32 it is highest for yan and zed, at 0.835."
    expect(session.main).to_contain_text(headline)
    assert get_selected_cell(session) == ("yan", "zed")
    session.select_option("Around", "a00")
    expect(session.main).to_contain_text(headline)
