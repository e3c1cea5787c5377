"""Regenerate the README's screenshot from the demo."""

from pathlib import Path

from scripts.browser_driver import BrowserSession, launch_chromium, run_server

if __name__ == "__main__":
    with run_server() as server, launch_chromium() as browser:
        viewport = {"width": 1280, "height": 900}
        session = BrowserSession(browser, server, "attribute", viewport=viewport)
        session.page.screenshot(path=Path(__file__).parents[1] / "docs" / "screenshot.png")
