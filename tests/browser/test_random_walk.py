"""After random actions, no other choice has changed and the numbers match the library's.

For a long walk: NONSTD_WALK_STEPS=300 NONSTD_WALK_SEED=1 pytest tests/browser/test_random_walk.py
"""

import os
import sys
from collections import Counter
from multiprocessing.connection import Client

import nonstd
from scripts.browser_driver import run_server
from tests.browser.expected_values import check_displayed_values
from tests.browser.random_walk import RandomWalk

STEP_COUNT = int(os.environ.get("NONSTD_WALK_STEPS", "30"))
SEED = int(os.environ.get("NONSTD_WALK_SEED", "0"))

# The dashboard, with a thread that sends the only workspace's state to the test. Each render emits
# an element whose class is the version stamp of the state that it started from.
INSTRUMENTED_SERVER = """
import sys, threading
from multiprocessing.connection import Listener
import streamlit as st
from nonstd.cli.main import main
from nonstd.ui.runtime import sessions

def compute_stamp(workspace):
    choices_hash = hash(repr(sorted(dict(workspace.choices).items())))
    return f"stamp{workspace.serial_number}-{workspace.revision}-{choices_hash}"

def begin_stamped_render(tab, page, workspace, begin_render=sessions.TabState.begin_render):
    begin_render(tab, page, workspace)
    st.html(f"<i class='{compute_stamp(workspace)}'>.</i>")

def answer_queries(listener):
    with listener.accept() as connection:
        while True:
            example_name = connection.recv()
            (workspace,) = sessions.get_workspaces().values()
            workspace = workspace.examples.get(example_name, workspace)
            workspace.change_executor.submit(list).result()
            connection.send((workspace.case, dict(workspace.choices), compute_stamp(workspace)))

sessions.TabState.begin_render = begin_stamped_render
threading.Thread(target=answer_queries, args=[Listener(sys.argv[1])], daemon=True).start()
main(sys.argv[2:])
"""


def write_input_files(directory):
    """Write three tables: five authors' texts, two questioned texts, and a sixth author's texts."""
    demo = nonstd.read("demo").to_frame().groupby("author").head(10).drop(columns="date")
    tables = {
        "first": demo[demo["author"].isin(["Ron", "Dev", "Helen", "Maya", "Bea"])],
        "notes": nonstd.read("demo-questioned").to_frame().head(2)[["id", "author", "text"]],
        "more": demo[demo["author"] == "Kit"],
    }
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.csv", index=False)
    return [directory / f"{name}.csv" for name in tables]


def test_random_walk(open_session, tmp_path_factory):
    directory = tmp_path_factory.mktemp("walk")  # a short path, for the socket's address
    known_path, questioned_path, extra_path = write_input_files(directory)
    command = [sys.executable, "-c", INSTRUMENTED_SERVER, address := str(directory / "state")]
    check_counts = Counter()

    def check_values(page, *arguments):
        check_counts[page] += check_displayed_values(page, *arguments)

    with run_server(str(known_path), command=command) as server:
        session = open_session(server=server)
        session.upload_files(questioned_path)
        with Client(address) as connection:

            def query_server(example_name):
                connection.send(example_name)
                return connection.recv()

            walk = RandomWalk(session, SEED, query_server, check_values, [extra_path])
            try:
                for _ in range(STEP_COUNT):
                    walk.run_step()
            finally:
                print(*walk.log, f"Values checked: {dict(check_counts)}", sep="\n")
    assert check_counts.total()
