"""Automate the dashboard with Playwright, for the tests, the benchmarks and the screenshot."""

import copy
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from playwright.sync_api import Browser, Locator, Page, sync_playwright

BROWSER_PATH = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
_BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_TIMEOUT_SECONDS = 120
_ERROR_SELECTOR = ".st-key-script_error, [data-testid=stException]"
_IS_IDLE_SCRIPT = """() => document.querySelector('[data-testid=stApp]')?.dataset.testScriptState
    === 'notRunning' && document.querySelector('h1, .st-key-script_error')
    && !document.querySelector(
        '[data-stale=true], [data-testid=stSkeleton], [data-testid=stAppSkeleton]')"""


@dataclass(frozen=True)
class DashboardServer:
    url: str
    pid: int
    token: str

    def get_link(self, path: str = "") -> str:
        """Return the URL of `path` with the token that authenticates a new browser."""
        return f"{self.url}/{path}{'&' if '?' in path else '?'}token={self.token}"


@contextmanager
def run_server(
    *arguments: str, command: Sequence[str] = (sys.executable, "-m", "nonstd"), **options: Any
) -> Generator[DashboardServer]:
    """Run `nonstd app` with `arguments` on a free loopback port. `options` go to `Popen`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command_line = [*command, "app", *arguments, "--port", str(port), "--no-browser"]
    token = secrets.token_hex()
    options.setdefault("cwd", Path(__file__).parents[1])
    options.setdefault("stdout", subprocess.DEVNULL)
    options["env"] = {**options.get("env", os.environ), "NONSTD_TOKEN": token}
    process = subprocess.Popen(command_line, **options)
    try:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not _is_port_open(port):
            if process.poll() is not None:
                raise RuntimeError(f"The server exited with status {process.returncode}.")
            if time.monotonic() > deadline:
                raise TimeoutError(f"Port {port} did not open within {_TIMEOUT_SECONDS} seconds.")
            time.sleep(0.05)
        yield DashboardServer(f"http://127.0.0.1:{port}", process.pid, token)
    finally:
        process.kill()
        process.wait()


@contextmanager
def launch_chromium() -> Generator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER_PATH, args=_BROWSER_FLAGS)


class BrowserSession:
    """A tab in a new browser context, with its own cookies. `options` go to `new_context`."""

    def __init__(
        self, browser: Browser, server: DashboardServer, path: str = "", **options: Any
    ) -> None:
        options.setdefault("viewport", {"width": 1366, "height": 900})
        context = browser.new_context(**options)
        context.set_default_timeout(1000 * _TIMEOUT_SECONDS)
        self.page: Page = context.new_page()
        self.request_urls: list[str] = []
        self.page.on("request", lambda request: self.request_urls.append(request.url))
        self.page.goto(server.get_link(path))
        self.wait_until_idle()

    @property
    def main(self) -> Locator:
        """The page's content, without the sidebar, popovers and dialogs."""
        return self.page.get_by_test_id("stMain")

    def open_tab(self, path: str = "") -> BrowserSession:
        """Open another tab in the same browser context."""
        tab = copy.copy(self)
        tab.page = self.page.context.new_page()
        tab.page.goto(urljoin(self.page.url, f"/{path}"))
        tab.wait_until_idle()
        return tab

    def wait_until_idle(self, stable_seconds: float = 0.3) -> None:
        """Wait until the script is idle at both ends of `stable_seconds`, and fail if it raised."""
        while True:
            self.page.wait_for_function(_IS_IDLE_SCRIPT, polling=20)
            self.page.wait_for_timeout(1000 * stable_seconds)
            if self.page.evaluate(_IS_IDLE_SCRIPT):
                break
        if self.page.locator(_ERROR_SELECTOR).count():
            raise AssertionError("The page's script raised; the server's output has the traceback.")

    def open_page(self, title: str) -> None:
        """Navigate by the sidebar's link."""
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        heading = self.main.get_by_role(
            "heading", name="nonstd" if title == "Home" else title, level=1
        )
        heading.or_(self.page.locator(_ERROR_SELECTOR)).first.wait_for()
        self.wait_until_idle()

    def click_label(self, label: str) -> None:
        """Click the first visible element whose text is `label`, such as a button or a view."""
        self.page.get_by_text(label, exact=True).filter(visible=True).first.click()
        self.wait_until_idle()

    def select_option(self, label: str, option: str) -> None:
        combobox = self.page.get_by_role("combobox", name=label).first
        # Scroll first, because scrolling closes an open list.
        combobox.scroll_into_view_if_needed()
        self.wait_until_idle(0.15)
        combobox.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        self.wait_until_idle()

    def upload_files(self, *paths: os.PathLike[str]) -> None:
        """Upload through the page's first uploader."""
        file_input = self.main.locator("input[type=file]").first
        with self.page.expect_response(lambda response: "upload_file" in response.url):
            file_input.set_input_files([Path(path) for path in paths])
        self.wait_until_idle(0.8)

    def drop_files(self, target: Locator, *paths: os.PathLike[str]) -> None:
        """Drag files or directories onto `target` with native events, as a file manager does."""
        target.scroll_into_view_if_needed()
        bounds = target.bounding_box()
        assert bounds is not None
        event = {
            "x": bounds["x"] + bounds["width"] / 2,
            "y": bounds["y"] + bounds["height"] / 2,
            "data": {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1},
        }
        devtools = self.page.context.new_cdp_session(self.page)
        with self.page.expect_response(lambda response: "upload_file" in response.url):
            for event_type in ("dragEnter", "dragOver", "dragOver", "drop"):
                devtools.send("Input.dispatchDragEvent", {"type": event_type, **event})
                self.page.wait_for_timeout(100)
        self.wait_until_idle(0.8)

    def click_cell(self, row: int, column: int, click_count: int = 1) -> None:
        """Click a cell of the page's first chart, which must be a square heatmap."""
        chart = self.main.locator(".js-plotly-plot").first
        size = chart.evaluate("chart => chart.layout.xaxis.tickvals.length")
        bounds = chart.locator(".nsewdrag").first.bounding_box()
        assert bounds is not None
        x = bounds["x"] + bounds["width"] * (column + 0.5) / size
        y = bounds["y"] + bounds["height"] * (row + 0.5) / size
        # Plotly attributes a click to the hovered point.
        self.page.mouse.move(x, y)
        chart.locator(".hovertext").wait_for()
        for count in range(1, click_count + 1):
            self.page.mouse.down(click_count=count)
            self.page.mouse.up(click_count=count)

    def download_file(self, label: str, output_path: Path) -> Path:
        with self.page.expect_download() as download:
            self.main.get_by_role("button", name=label).first.click()
        download.value.save_as(output_path)
        self.wait_until_idle()
        return output_path

    def save_screenshot(self, output_path: str | Path) -> None:
        """Capture the page's full height, by enlarging the viewport temporarily."""
        size = self.page.viewport_size
        assert size is not None
        height = self.main.evaluate("main => main.scrollHeight")
        self.page.set_viewport_size({"width": size["width"], "height": height})
        self.page.wait_for_timeout(600)
        self.page.screenshot(path=output_path)
        self.page.set_viewport_size(size)

    def close(self) -> None:
        self.page.context.close()


def _is_port_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
