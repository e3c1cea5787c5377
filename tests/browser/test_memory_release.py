"""A dropped workspace's texts are freed, whether its tab was cleared or closed."""

import sys
import time

import pytest
from playwright.sync_api import expect

from scripts.browser_driver import run_server

# The dashboard, with a thread that replaces "?" in a file with whether any object has the text.
INSTRUMENTED_SERVER = """
import gc, pathlib, sys, threading, time
from nonstd.cli.main import main

def is_text_in_memory():
    marker = "zebra" + "quagga"[::-1]  # computed, so that this source does not contain it
    values = (value for parent in gc.get_objects() for value in gc.get_referents(parent))
    return any(type(value) is str and len(value) > 30 and marker in value for value in values)

def answer_queries(path):
    while True:
        if path.read_text() == "?":
            path.write_text(str(is_text_in_memory()))
        time.sleep(0.1)

threading.Thread(target=answer_queries, args=[pathlib.Path(sys.argv[1])], daemon=True).start()
main(sys.argv[2:])
"""
TEXT = "the zebraaggauq is sooo secret lol, dont tell anyone"


def wait_for_memory_state(query_path, expected):
    for _ in range(20):
        query_path.write_text("?")
        time.sleep(3)
        if query_path.read_text() == str(expected):
            return
    pytest.fail(f"is_text_in_memory() did not return {expected} within 60 seconds.")


@pytest.mark.parametrize("ending", ["cleared", "closed"])
def test_no_object_refers_to_dropped_text(open_session, tmp_path, ending):
    (posts := tmp_path / "posts.csv").write_text(f'author,text\nann,"{TEXT}"\nbob,"hi {TEXT}"\n')
    (query_path := tmp_path / "query").touch()
    command = [sys.executable, "-c", INSTRUMENTED_SERVER, str(query_path)]
    with run_server("--idle", "0.3" if ending == "closed" else "10", command=command) as server:
        session = open_session("texts", server=server)
        session.upload_files(posts)
        session.open_page("Words")
        wait_for_memory_state(query_path, True)
        if ending == "closed":
            session.page.close()
            open_session(server=server)  # Streamlit's loop refers to the last tab that it served
        else:
            session.click_label("Clear")
            session.page.get_by_text("Clear everything").click()
            expect(session.main).to_contain_text("gone from memory")
        wait_for_memory_state(query_path, False)
