"""A decision stays attached to its text or author, across pages and in the case file."""

import pytest
from playwright.sync_api import expect

import nonstd
from tests.browser.constants import ADD_TO_REPORT, TALL_VIEWPORT

OTHER_GENRE_LABEL = "This text is of another kind than the known ones"


@pytest.fixture
def board_file(tmp_path):
    posts = nonstd.read("demo").to_frame()
    posts[posts["author"].isin(["Ron", "Maya", "Dev"])].to_csv(tmp_path / "board.csv", index=False)
    return tmp_path / "board.csv"


def paste_questioned_text(session, text):
    session.open_page("Attribute")
    session.page.get_by_role("textbox", name="Paste a questioned text").fill(text)
    session.click_label("Attribute this text")


def remove_newest_file(session):
    session.open_page("Texts")
    session.click_label("Files")
    session.click_label("Remove this file")


def test_demo_question_and_removed_text_flag_do_not_carry_over(open_session, board_file):
    first, second = nonstd.read("demo-questioned").texts[:2]
    session = open_session("report", viewport=TALL_VIEWPORT)
    session.main.get_by_label("The question").fill("Who has the gnome?")
    session.main.get_by_label("Examiner").fill("The examiner")
    session.main.get_by_label("Your notes").fill("Seized on Monday.")
    session.open_page("Texts")
    session.upload_files(board_file)
    expect(session.page.get_by_test_id("stToast")).to_contain_text("are kept for your report")
    paste_questioned_text(session, first)
    session.main.get_by_text(OTHER_GENRE_LABEL).last.click()
    expect(session.main.get_by_role("checkbox", name=OTHER_GENRE_LABEL)).to_be_checked()
    remove_newest_file(session)
    paste_questioned_text(session, second)
    expect(session.main.get_by_role("checkbox", name=OTHER_GENRE_LABEL)).not_to_be_checked()
    session.open_page("Report")
    expect(session.main.get_by_label("The question")).to_have_value("")
    expect(session.main.get_by_label("Examiner")).to_have_value("The examiner")
    expect(session.main.get_by_label("Your notes")).to_have_value("Seized on Monday.")
    session.click_label("Use this question")
    expect(session.main.get_by_label("The question")).to_have_value("Who has the gnome?")


def test_case_with_only_unreadable_questioned_file_opens(open_session, board_file, tmp_path):
    (invalid_file := tmp_path / "broken.docx").write_text("no zip")
    (valid_file := tmp_path / "good.txt").write_text("lol ok")
    session = open_session("texts", viewport=TALL_VIEWPORT)
    session.upload_files(board_file)
    session.click_label("Questioned texts")
    session.upload_files(invalid_file, valid_file)
    remove_newest_file(session)
    session.open_page("Report")
    case_path = session.download_file("Save the case", tmp_path / "case.nonstd")
    other = open_session("texts")
    other.upload_files(case_path)
    expect(other.main).to_contain_text("90 known texts by 3 authors.")
    expect(other.page.get_by_test_id("stSidebar")).to_contain_text("1 file not used")


def test_verification_follows_renamed_suspect(open_session):
    session = open_session("attribute", viewport=TALL_VIEWPORT)
    session.click_label("Did this person write it?")
    session.select_option("Suspect", "Ron")
    expect(session.main).to_contain_text("Ron wrote the questioned text")
    session.click_label(ADD_TO_REPORT)
    session.open_page("Texts")
    session.click_label("Correct and merge")
    session.select_option("Authors who are one person", "Ron")
    session.page.keyboard.press("Escape")
    session.main.get_by_label("Their name").fill("Ronald")
    session.main.get_by_label("Their name").press("Enter")
    session.wait_until_idle()
    session.click_label("Rename")
    session.open_page("Report")
    session.click_label("Run again")  # the renaming changes the analysis's fingerprint
    expect(session.main).to_contain_text("Ronald wrote the questioned text")
