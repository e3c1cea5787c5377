import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

import nonstd
from scripts.browser_driver import BROWSER_PATH, BrowserSession, launch_chromium, run_server

expect.set_options(timeout=60_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark every test in this directory as slow, before `-m` selects tests."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="package")
def browser():
    if BROWSER_PATH is None:
        fail_or_skip = pytest.fail if os.environ.get("CI") else pytest.skip
        fail_or_skip("Browser tests need chromium or google-chrome on the PATH.")
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server(browser):
    with run_server() as server:
        yield server


@pytest.fixture(scope="package")
def posts_file(tmp_path_factory):
    """A CSV file with 90 texts by 3 authors."""
    demo = nonstd.read("demo").to_frame()
    path = tmp_path_factory.mktemp("posts") / "posts.csv"
    demo[demo["author"].isin(["Ron", "Dev", "Helen"])].to_csv(path, index=False)
    return path


@pytest.fixture
def open_session(browser, server):
    """A factory of browser sessions. On teardown, asserts that none contacted another host."""
    sessions = []

    def create_session(path="", server=server, **options):
        session = BrowserSession(browser, server, path, **options)
        sessions.append((session, server.url))
        return session

    yield create_session
    for session, server_url in sessions:
        session.close()
        local_prefixes = (f"{server_url}/", "data:", "blob:")
        assert [url for url in session.request_urls if not url.startswith(local_prefixes)] == []
