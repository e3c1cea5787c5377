"""Choices persist, all tabs stay in sync with the workspace, and no typed text is lost."""

from playwright.sync_api import expect

from nonstd.case.file import read_case
from scripts.browser_driver import run_server


def read_option_values(session):
    """Open the Options popover, read its inputs, and close it. This must not reset them."""
    session.click_label("Options")
    popover = session.page.get_by_test_id("stPopoverBody")
    expect(popover.locator("input").first).to_be_visible()
    values = popover.locator("input").evaluate_all(
        "inputs => inputs.map(i => [i.value, i.checked])"
    )
    session.page.keyboard.press("Escape")
    return values


def test_opening_options_changes_no_value(open_session):
    session = open_session("evaluate")
    for page, label in [
        ("Evaluate", "All figures"),
        ("Native language", "A new text"),
        ("Attribute", "Who wrote it?"),
    ]:
        session.open_page(page)
        answer = session.main.inner_text()[:400]
        before = read_option_values(session)
        if page == "Attribute":
            session.click_label("Did this person write it?")
        if page == "Native language":
            session.click_label("Mistakes")
        session.click_label(label)
        assert (read_option_values(session), session.main.inner_text()[:400]) == (before, answer)
        if page == "Evaluate":
            assert ["10", False] in before


def test_two_tabs_show_same_case(open_session, posts_file, tmp_path):
    first = open_session("attribute")
    expect(first.main).to_contain_text("Points to Ron")
    second = first.open_tab("report")
    second.main.get_by_label("Your notes").press_sequentially("Found on the gate.")
    second.page.reload()
    expect(second.main.get_by_label("Your notes")).to_have_value("Found on the gate.")

    first.open_page("Report")
    first.main.get_by_label("Your notes").fill("Found on the gate. In pencil.")
    expect(second.main.get_by_label("Your notes")).to_have_value("Found on the gate. In pencil.")
    # The click arrives before the debounce submits the text.
    second.main.get_by_label("Your notes").fill("Last words.")
    case_path = second.download_file("Save the case", tmp_path / "case.nonstd")
    assert read_case(case_path.read_bytes()).case.notes == "Last words."
    expect(first.page.get_by_text("All changes saved")).to_be_visible()

    first.open_page("Attribute")
    second.open_page("Home")
    second.upload_files(posts_file)
    expect(first.main).not_to_contain_text("Points to Ron")
    expect(first.page.get_by_text("Unsaved changes").first).to_be_visible()
    second.click_label("Clear")
    second.page.get_by_text("Clear everything").click()
    expect(first.main).to_contain_text("gone from memory")


def test_text_typed_before_unload_is_stored(open_session):
    session = open_session("report")
    notes = session.main.get_by_label("Your notes")
    # Block the simulated Ctrl+Enter, so that only the unload beacon can deliver the text.
    notes.evaluate("""input => {
        input.value = 'Last words.';
        input.dispatchEvent(new Event('input', {bubbles: true}));
        input.addEventListener('keydown', event => event.stopPropagation());
        input.addEventListener('keypress', event => event.stopPropagation());
    }""")
    session.page.reload()
    expect(notes).to_have_value("Last words.")


def test_double_click_on_undo_undoes_one_edit(open_session):
    session = open_session("texts")
    session.click_label("Join and split")
    session.click_label("Join")
    session.click_label("Split")
    session.main.get_by_text("Your changes, which hold").click()
    buttons = session.main.get_by_role("button", name="Undo", exact=True)
    expect(buttons).to_have_count(2)
    undo = buttons.first
    undo.click()
    expect(buttons).to_have_count(1)
    session.wait_until_idle()
    # The second click of a slow double click, on the button that is now in the same position.
    undo.dispatch_event("click", {"detail": 2})
    session.wait_until_idle()
    expect(buttons).to_have_count(1)


def test_example_does_not_modify_user_case(open_session, posts_file):
    session = open_session()
    session.main.get_by_label("Type or paste any text").fill("c u l8r my friend")
    expect(session.main).to_contain_text("N = 0.60: 3 marks in 5 words")
    session.upload_files(posts_file)
    expect(session.main).to_contain_text("90 known texts by 3 authors")
    expect(session.main.get_by_role("button", name="Add the questioned text")).to_be_visible()

    session.click_label("See an example")
    session.page.reload()
    for expected in ("An example.", "Points to Ron"):
        expect(session.main).to_contain_text(expected)
    session.open_page("Texts")
    expect(session.main).to_contain_text("by 8 authors")
    session.click_label("Leave the example")
    expect(session.main).to_contain_text("90 known texts by 3 authors")


def test_file_can_be_dropped_anywhere_on_home(open_session, posts_file):
    session = open_session()
    files = session.page.evaluate_handle(
        """(text) => {
            const files = new DataTransfer();
            files.items.add(new File([text], 'posts.csv'));
            return files;
        }""",
        posts_file.read_text("utf-8"),
    )
    session.main.get_by_role("heading", name="nonstd").dispatch_event(
        "drop", {"dataTransfer": files}
    )
    expect(session.main.get_by_text("90 known texts by 3 authors")).to_be_in_viewport()


def test_shared_server_offers_no_autosave_and_reports_capacity(open_session, posts_file):
    with run_server("--serve", "127.0.0.1", "--most", "1") as server:
        session = open_session(server=server)
        session.upload_files(posts_file)
        session.open_page("Report")
        expect(session.main).to_contain_text("after 120 idle minutes")
        expect(session.page.get_by_text("Keep this case")).to_have_count(0)
        expect(open_session(server=server).main).to_contain_text("This server is full")
