"""A case and its downloads belong to one browser, and stopping the server loses no work."""

import re
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from playwright.sync_api import expect

from nonstd.case.file import read_case
from scripts.browser_driver import BrowserSession, DashboardServer, run_server

TIMEOUT_SECONDS = 60
UPLOAD_SUMMARY = "90 known texts by 3 authors"


def wait_for_recovery_token(log, server):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        if tokens := set(re.findall(r"token=(\w+)", log.read_text())) - {server.token}:
            return tokens.pop()
        time.sleep(0.2)
    pytest.fail("The server printed no recovery link.")


def start_autosave(session, path):
    session.main.get_by_label("Or save every change to this file").fill(str(path))
    session.main.get_by_role("button", name="Keep this case on this computer").click()
    session.wait_until_idle()


def get_save_status_button(session):
    return session.page.locator(".st-key-save_status button").first


def test_lost_cookie_is_restored_only_by_recovery_link(browser, posts_file, tmp_path):
    log = tmp_path / "terminal.log"
    with log.open("w") as output, run_server(stdout=output, stderr=subprocess.DEVNULL) as server:
        owner = BrowserSession(browser, server)
        owner.upload_files(posts_file)
        owner.page.goto("about:blank")
        token = wait_for_recovery_token(log, server)
        psutil.Process(server.pid).send_signal(signal.SIGINT)

        other = BrowserSession(browser, server)
        assert not re.search("90 known|still open|Go on with", other.page.inner_text("body"))
        owner.page.goto(server.url)
        expect(owner.main).to_contain_text(UPLOAD_SUMMARY)
        owner.close()

        recovery = DashboardServer(server.url, server.pid, token)
        recovered = BrowserSession(browser, recovery)
        expect(recovered.main).to_contain_text(UPLOAD_SUMMARY)
        other.page.goto(recovery.get_link())
        other.wait_until_idle()
        expect(other.main).not_to_contain_text(UPLOAD_SUMMARY)
        for session in (other, recovered):
            session.close()


def test_download_is_served_only_to_its_browser(open_session, posts_file):
    with run_server("--serve", "127.0.0.1") as server:
        owner, other = open_session("texts", server=server), open_session(server=server)
        owner.upload_files(posts_file)
        for page, label in (("Texts", "CSV"), ("Report", "Save the case")):
            owner.open_page(page)
            with owner.page.expect_download() as download:
                owner.main.get_by_role("button", name=label).first.click()
            url = download.value.url
            assert "/media/" in url and download.value.path().stat().st_size
            statuses = [session.page.request.get(url).status for session in (other, owner)]
            assert statuses == [404, 200]


def test_text_added_to_example_is_copied_only_on_request(open_session, posts_file):
    session = open_session()
    session.upload_files(posts_file)
    session.click_label("See an example")
    session.open_page("Texts")
    session.click_label("Paste a text")
    session.main.get_by_label("Author", exact=True).fill("Cy")
    session.main.get_by_label("A text, a chat or a table").fill("nah m8")
    session.click_label("Add this text")
    expect(session.main).to_contain_text("which is not saved")
    expect(session.open_tab("texts").main).to_contain_text(UPLOAD_SUMMARY)
    session.click_label("Copy them to my case")
    expect(session.main).to_contain_text("91 known texts by 4 authors")
    expect(session.main).not_to_contain_text("An example.")
    session.open_page("Home")
    session.click_label("See an example")
    session.click_label("Reset the example")
    expect(session.main).to_contain_text("Points to Ron")


def test_notes_typed_just_before_leaving_example_stay_in_example(open_session):
    session = open_session()
    session.click_label("See an example")
    session.open_page("Report")
    notes = session.main.get_by_label("Your notes")
    notes.fill("About the gnome.")
    session.open_page("Home")
    session.open_page("Report")
    expect(notes).to_have_value("")
    session.open_page("Home")
    session.click_label("See an example")
    session.open_page("Report")
    expect(notes).to_have_value("About the gnome.")
    expect(session.main).to_contain_text("which is not saved")


def test_save_status_follows_results_and_autosave_file(browser, posts_file, tmp_path):
    (directory := tmp_path / "cases").mkdir()
    with run_server(stderr=subprocess.DEVNULL) as server:
        session, process = BrowserSession(browser, server), psutil.Process(server.pid)
        session.upload_files(posts_file)
        session.open_page("Report")
        path = session.download_file("Save the case", directory / "case.nonstd")
        expect(get_save_status_button(session)).to_contain_text("All changes saved")
        session.open_page("Groups")
        expect(get_save_status_button(session)).to_contain_text("Unsaved changes")

        session.open_page("Report")
        session.upload_files(path)
        session.click_label("Replace my work")
        (existing_path := directory / "taken.nonstd").write_text("another case")
        start_autosave(session, existing_path)
        expect(session.main.get_by_text("exists already")).to_be_in_viewport()
        assert existing_path.read_text() == "another case"
        start_autosave(session, path)
        expect(session.main).to_contain_text("Every change is saved to")

        shutil.rmtree(directory)
        expect(get_save_status_button(session)).to_contain_text("Unsaved changes")
        process.send_signal(signal.SIGINT)
        directory.mkdir()
        session.main.get_by_label("Your notes").fill("Kept.")
        session.wait_until_idle(stable_seconds=1)
        expect(get_save_status_button(session)).to_contain_text("All changes saved")
        session.close()
        process.send_signal(signal.SIGINT)
        process.wait(TIMEOUT_SECONDS)
    assert read_case(path.read_bytes()).case.notes == "Kept."
    assert list(directory.iterdir()) == [path]


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP.")
@pytest.mark.parametrize("has_unsaved_work", [False, True])
def test_sighup_stops_server_only_after_work_is_saved(
    browser, posts_file, tmp_path, has_unsaved_work
):
    def restore_hangup():  # the test run itself may be under nohup
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with run_server(preexec_fn=restore_hangup) as server:
        session, process = BrowserSession(browser, server), psutil.Process(server.pid)
        if has_unsaved_work:
            session.upload_files(posts_file)
        process.send_signal(signal.SIGHUP)
        if has_unsaved_work:
            session.open_page("Report")
            expect(session.page.get_by_text("The terminal was closed")).to_be_visible()
            case_path = session.download_file("Save the case", tmp_path / "case.nonstd")
            assert len(read_case(case_path.read_bytes()).case.known) == 1
        session.close()
        process.wait(TIMEOUT_SECONDS)
