import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import nonstd
from scripts.browser_driver import run_server


def test_results_link_to_their_texts(open_session, tmp_path):
    session = open_session("evaluate")
    expect(session.main).to_contain_text("of 240 held-out texts")
    expect(session.main).to_contain_text("The share answered is their validity")

    session.click_label("Mistakes and reliability")
    expect(session.main).to_contain_text("calibration error")
    cell = session.main.locator(".js-plotly-plot").first.locator(".textpoint").first
    cell.hover(force=True)
    session.page.wait_for_timeout(200)
    cell.click(force=True)
    expect(session.main).to_contain_text(f"Texts in this cell ({cell.text_content()})")

    session.main.get_by_role("combobox", name="Cell", exact=True).fill("Ron → Ron")
    session.page.keyboard.press("ArrowDown")
    session.page.keyboard.press("Enter")
    expect(session.main.get_by_role("combobox", name="Texts in this cell")).to_have_value(
        re.compile("^Ron → Ron: ")
    )

    session.open_page("Papers")
    session.select_option("Show", "Neighbours (K)")
    session.click_label("Run the experiment")
    expect(session.main).to_contain_text(re.compile(r"K = \d+ does best"))
    expect(session.main.get_by_role("combobox", name="Methods")).to_have_count(0)

    session.select_option("Show", "Feature tables")
    assert pd.read_csv(session.download_file("CSV", tmp_path / "features.csv")).shape == (
        240,
        2 + 18,
    )


@pytest.fixture
def large_case_server(tmp_path):
    """A server with 12 times the demo's texts, so that a run lasts long enough to be superseded."""
    posts = pd.concat([nonstd.read("demo").to_frame()] * 12, ignore_index=True)
    shuffle = np.random.default_rng(0).permutation
    posts["text"] = [" ".join(shuffle(text.split())) for text in posts["text"]]
    posts[["author", "text"]].to_csv(tmp_path / "posts.csv", index=False)
    with run_server(str(tmp_path / "posts.csv")) as server:
        yield server


def test_superseded_run_is_cancelled_and_partial_results_are_labelled(
    large_case_server, open_session
):
    session = open_session("papers", server=large_case_server)
    session.main.get_by_role("combobox", name="Methods").fill("neural network")
    session.page.get_by_role("option", name="Statistics, neural network").click()
    session.page.keyboard.press("Escape")
    session.wait_until_idle()
    session.main.get_by_role("button", name="Run").click()
    expect(session.main.get_by_role("button", name="Cancel")).to_be_visible()
    session.page.get_by_text("Options", exact=True).click()
    session.page.get_by_role("spinbutton", name="Folds").fill("2")
    session.page.keyboard.press("Enter")
    session.page.keyboard.press("Escape")
    expect(session.main).to_contain_text("Tested in 2 parts")
    session.open_page("Evaluate")
    expect(session.page.get_by_text("still going")).to_have_count(0)
    session.main.get_by_role("button", name="Run").click()
    expect(session.main).to_contain_text("is right on")
    # One of these five methods is cached from the Evaluate page.
    session.open_page("Papers")
    expect(session.main).to_contain_text("4 of 5 not run yet")
