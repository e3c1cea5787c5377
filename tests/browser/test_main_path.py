import re

import docx
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

import nonstd
from nonstd.similarity.neighbours import Comparison
from scripts.browser_driver import run_server
from tests.browser.constants import ADD_TO_REPORT

MARKUP = "**x** $a$ <b>z</b> ![i](http://127.0.0.1:9/i.png) :red[y] :smile: www.a.test a@b.test --"
AUTHOR_RENAMES = {"Ron": MARKUP, "Dev": "007", "Maya": "7", "Helen": "=Helen"}


@pytest.fixture(scope="module")
def posts():
    demo = nonstd.read("demo").to_frame()
    return demo[demo["author"].isin(list(AUTHOR_RENAMES))]


@pytest.fixture(scope="module")
def ransom_note():
    return nonstd.read("demo-questioned").texts[0]


def get_page_text(session):
    return session.main.inner_text().replace("\u2060", "")


def assert_no_rendered_markup(session):
    assert session.main.locator("img, b, .katex, a[href*='.test']").count() == 0


def test_upload_highlight_compare_evaluate_attribute(open_session, posts, ransom_note, tmp_path):
    table = posts.assign(author=posts["author"].map(AUTHOR_RENAMES))
    table.loc[table["author"] == "007", "text"] += "\n<b>z</b> ![i](http://127.0.0.1:9/i.png)"
    table.to_csv(tmp_path / "posts.csv", index=False)
    session = open_session("texts")
    session.upload_files(tmp_path / "posts.csv")
    expect(session.main).to_contain_text("120 known texts by 4 authors")

    session.open_page("Words")
    passage = session.main.locator(".nonstd-text")
    expect(passage).to_contain_text("<b>z</b> ![i](")
    word = passage.locator("mark").nth(1)
    word.click()
    expect(session.main).to_contain_text(f"Who writes “{word.inner_text()}”")
    assert_no_rendered_markup(session)

    session.open_page("Similarity")
    ticks = session.main.locator(".ytick text").all_text_contents()
    assert {"007", "7", "=Helen"} < set(ticks) and len(ticks) == 4
    session.click_cell(
        next(row for row, tick in enumerate(ticks) if tick.startswith("**x**")), ticks.index("007")
    )
    m = Comparison.of(nonstd.read(tmp_path / "posts.csv")).table(balanced=True).loc[MARKUP, "007"]
    session.wait_until_idle()
    assert f"{MARKUP} and 007: M = {m:.3f}" in get_page_text(session)
    assert_no_rendered_markup(session)

    session.open_page("Evaluate")
    expect(session.main).to_contain_text("of 120 held-out texts")

    session.open_page("Attribute")
    session.main.get_by_label("Paste a questioned text").fill(ransom_note)
    session.click_label("Attribute this text")
    assert f"Points to {MARKUP}" in get_page_text(session)
    assert_no_rendered_markup(session)


def test_case_survives_reload_and_opens_in_another_browser(
    open_session, posts, ransom_note, tmp_path
):
    lines = [
        f"{pd.Timestamp(post.date):%d/%m/%Y}, 09:15 - {post.author}: {post.text}"
        for post in posts.itertuples()
    ]
    (chat := tmp_path / "WhatsApp Chat with Garden.txt").write_text("\n".join(lines), "utf-8")
    letter = docx.Document()
    letter.add_paragraph(ransom_note)
    letter.save(tmp_path / "letter.docx")

    first = open_session("texts")
    first.upload_files(chat)
    first.open_page("Attribute")
    first.upload_files(tmp_path / "letter.docx")
    expect(first.main).to_contain_text("Points to Ron")
    first.click_label(ADD_TO_REPORT)
    expected_text = get_page_text(first)
    first.page.reload()
    first.wait_until_idle()
    assert get_page_text(first) == expected_text
    first.open_page("Report")
    first.main.get_by_label("Your notes").fill("Found on the gate.")
    case_path = first.download_file("Save the case", tmp_path / "case.nonstd")
    report = first.download_file("Download as HTML", tmp_path / "first.html").read_text("utf-8")

    second = open_session(first.page.url.split("/", 3)[3])
    assert "letter" not in get_page_text(second).replace("letter-to-the", "")
    second.upload_files(case_path)
    expect(second.main.get_by_label("Your notes")).to_have_value("Found on the gate.")
    second_report = second.download_file("Download as HTML", tmp_path / "second.html").read_text(
        "utf-8"
    )
    assert re.sub(r"\d\d:\d\d", "", second_report) == re.sub(r"\d\d:\d\d", "", report)
    assert "letter.docx" in report and "Found on the gate." in report
    second.open_page("Attribute")
    assert get_page_text(second) == expected_text

    first.click_label("Clear")
    first.page.get_by_text("Clear everything").click()
    first.click_label("Go on")
    first.open_page("Texts")
    expect(first.main).to_contain_text("by 8 authors")


def test_keyboard_ruling_changes_n_and_can_be_undone(open_session):
    session = open_session("words")
    headline = session.main.get_by_text("in the known texts are non-standard")
    before = headline.inner_text()
    session.main.locator(".nonstd-text [tabindex='0']").focus()
    session.page.keyboard.press("ArrowRight")
    session.page.keyboard.press("Enter")
    session.click_label("Rule it non-standard")
    assert int(headline.inner_text().split()[0]) > int(before.split()[0])
    session.click_label("Undo the ruling")
    assert headline.inner_text() == before


def test_explanation_of_last_word_in_long_text_is_in_viewport(open_session, tmp_path):
    (path := tmp_path / "long.csv").write_text(f"author,text\nann,lol {'the garden ' * 350}gr8")
    session = open_session("texts")
    session.upload_files(path)
    session.open_page("Words")
    word = session.main.locator(".nonstd-text mark").last
    word.click()
    expect(session.main.get_by_role("heading", name="“gr8”", exact=True)).to_be_in_viewport()
    session.wait_until_idle()
    expect(word).to_be_in_viewport()


def test_cold_server_opens_subpage(open_session):
    with run_server() as server:
        session = open_session("similarity", server=server)
        expect(session.main).to_contain_text("M (balanced) is high where")
        expect(session.page.get_by_test_id("stSidebarNav")).to_contain_text("Native language")


def test_idle_workspace_is_dropped(open_session):
    with run_server("--idle", "0.05") as server:
        expect(open_session(server=server).main).to_contain_text("dropped after 0.05 idle minutes")


def test_server_listens_on_loopback_only(server):
    sockets = psutil.Process(server.pid).net_connections()
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
