"""An action does what its label says, and its outcome appears in the viewport."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import nonstd
from tests.browser.constants import TALL_VIEWPORT


def type_and_click(session, label, value, button):
    """Type `value` and click `button` at once, without Enter."""
    session.main.get_by_label(label).press_sequentially(value)
    session.main.get_by_role("button", name=button, exact=True).click()
    session.wait_until_idle()


def test_button_uses_value_typed_just_before_click(open_session, tmp_path):
    rows = [f"{name},text {number} by {name}" for name in "abcd" for number in range(2)]
    (table := tmp_path / "posts.csv").write_text("\n".join(["author,text", *rows, "e,alone"]))
    (note := tmp_path / "note.txt").write_text("lol ok")
    session = open_session("texts", viewport=TALL_VIEWPORT)
    session.upload_files(table)
    session.click_label("Correct and merge")
    for authors, name, button in ((["a", "b"], "Ab", "Merge"), (["c"], "Cee", "Rename")):
        for author in authors:
            session.select_option("Authors who are one person", author)
        session.page.keyboard.press("Escape")
        type_and_click(session, "Their name", name, button)
    session.click_label("Choose authors")
    session.main.get_by_label("With at least this many texts").clear()
    type_and_click(session, "With at least this many texts", "2", "Use these authors")
    session.upload_files(note)
    session.click_label("Files")
    type_and_click(session, "Author of its texts", "Flo", "Read it this way")
    expect(session.main).to_contain_text("9 known texts by 4 authors")
    session.main.get_by_text("Your changes").last.click()
    for expected in ("of b count as those of Ab", "of c count as those of Cee", "left out: e."):
        expect(session.main).to_contain_text(expected)


@pytest.mark.parametrize(
    ("page", "selector"),
    [("", "h1"), ("texts", "h1"), ("texts", "[data-testid=stFileUploaderDropzone]")],
)
def test_dropped_directory_maps_subdirectories_to_authors(open_session, tmp_path, page, selector):
    for author in ("ann", "bob", "cy"):
        (directory := tmp_path / "corpus" / author).mkdir(parents=True)
        for name in ("a.txt", "b.txt"):
            (directory / name).write_text(f"lol its {author} in {name}")
    session = open_session(page)
    session.drop_files(session.main.locator(selector).first, tmp_path / "corpus")
    expect(session.main).to_contain_text("6 known texts by 3 authors")
    expect(session.main).not_to_contain_text("Drag and drop files here")


def test_word_list_dropped_on_its_uploader_is_not_added_as_text(open_session, tmp_path):
    (word_list := tmp_path / "words.txt").write_text("lol\nthe\n")
    session = open_session("texts", viewport=TALL_VIEWPORT)
    session.click_label("Word settings")
    popover = session.page.get_by_test_id("stPopoverBody")
    session.drop_files(popover.get_by_test_id("stFileUploaderDropzone"), word_list)
    expect(popover).to_contain_text("Your own list of 2 words is in use")
    expect(session.main).to_contain_text("240 known texts by 8 authors and 5 questioned texts")


def test_each_sheet_has_its_own_column_selection(open_session, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        pd.DataFrame({"author": ["Ann"], "text": ["lol ok"]}).to_excel(
            writer, sheet_name="Chat", index=False
        )
        pd.DataFrame({"Pupil": ["Bob"], "Work": ["my garden"]}).to_excel(
            writer, sheet_name="Essays", index=False
        )
    session = open_session("texts", viewport=TALL_VIEWPORT)
    session.upload_files(path)
    session.click_label("Change how it is read")
    for label, column in (("Text column", "Work"), ("Author column", "Pupil")):
        session.main.get_by_role("combobox", name=label).last.fill(column)
        session.page.get_by_role("option", name=column, exact=True).click()
        session.wait_until_idle()
    session.click_label("Read it this way")
    expect(session.main).to_contain_text("2 known texts by 2 authors")


def test_writer_count_can_be_cleared(open_session):
    session = open_session("groups?example=groups")
    count_input = session.main.get_by_label("Number of writers")
    for value in ("2", "3"):
        count_input.fill(value)
        count_input.press("Enter")
        expect(session.main).to_contain_text(f"Taken to be by {value} writers")
    session.page.reload()
    expect(count_input).to_have_value("3")
    count_input.fill("")
    count_input.press("Enter")
    session.wait_until_idle()
    expect(session.main).not_to_contain_text("Taken to be by")
    expect(count_input).to_have_value("")


def test_double_click_selects_heatmap_cell(open_session):
    session = open_session("similarity")
    names = session.main.locator(".ytick text").all_text_contents()
    for row, column in (("Kit", "Dev"), ("Bea", "Ron")):
        session.click_cell(names.index(row), names.index(column), click_count=2)
        session.wait_until_idle(stable_seconds=0.8)
        expect(session.main).to_contain_text(f"{row} and {column}: M =", timeout=5_000)


def test_input_error_stays_in_viewport_across_reruns(open_session, tmp_path):
    (empty := tmp_path / "empty.txt").write_text("")
    session = open_session(viewport={"width": 1280, "height": 600})
    dropzone = session.main.get_by_test_id("stFileUploaderDropzone")
    session.drop_files(dropzone, empty)
    error_message = session.main.get_by_text("empty.txt: It is empty")
    expect(error_message).to_be_in_viewport(ratio=1)
    expect(dropzone).to_be_in_viewport()
    session.open_tab("report").main.get_by_label("Your notes").fill("A change elsewhere.")
    expect(session.page.get_by_text("Unsaved changes").first).to_be_visible()
    expect(error_message).to_be_in_viewport()
    session.click_label("Dismiss")
    expect(error_message).to_have_count(0)


def test_single_use_ruling_affects_one_of_identical_messages(open_session, tmp_path):
    (path := tmp_path / "sms.csv").write_text("author,text\nann,HAHA\nbob,HAHA\nbob,haha ok then\n")
    session = open_session("texts")
    session.upload_files(path)
    session.open_page("Words")
    session.click_label("Rule this use standard")
    for expected in ("2 of 5 words", "This removes 1 mark in 1 text."):
        expect(session.main).to_contain_text(expected)
    session.click_label("Undo the ruling")
    session.click_label("Rule it standard")
    expect(session.main).to_contain_text("This removes 3 marks in 3 texts.")


def test_uploaded_text_with_language_column_is_ranked(open_session, tmp_path):
    essays = nonstd.read("demo-languages").to_frame()[["author", "text", "native_language"]]
    languages = sorted(set(essays["native_language"]))
    essays.loc[::3, "native_language"] = essays["native_language"].str.lower()
    essays[2:].to_csv(tmp_path / "known.csv", index=False)
    essays[:1].to_csv(tmp_path / "essay.csv", index=False)
    session = open_session()
    session.upload_files(tmp_path / "known.csv")
    session.open_page("Native language")
    expect(session.main).to_contain_text(f"({', '.join(languages)})")
    session.upload_files(tmp_path / "essay.csv")
    for expected in ("comes first, ahead of", "Its file gives the language as"):
        expect(session.main).to_contain_text(expected)
