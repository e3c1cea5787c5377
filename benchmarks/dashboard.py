"""The dashboard's parts of `benchmarks.speed`, timed in Chromium on the server's machine."""

import re
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks.corpora import load_table, write_sized_corpora
from benchmarks.harness import measure_memory_gb, measure_seconds, monitor_memory, print_table
from scripts.browser_driver import BrowserSession, DashboardServer, launch_chromium, run_server

_CONCURRENT_SESSION_COUNT = 20
_ANSWER_HEADLINE = re.compile("Points to|Cannot tell|None of these")
# Records the times of the first click, the end of the script run and the first progress bar.
_TIMING_SCRIPT = """() => {
    const app = document.querySelector('[data-testid=stApp]');
    window.timing = {};
    document.addEventListener('click', () => timing.start ??= performance.now(), true);
    window.observer?.disconnect();
    window.observer = new MutationObserver(() => {
        const running = app.dataset.testScriptState !== 'notRunning';
        if (running) { timing.ran = true; delete timing.end; }
        else if (timing.ran) timing.end ??= performance.now();
        if (document.querySelector('[data-testid=stProgress]')) timing.bar ??= performance.now();
    });
    observer.observe(app, {attributes: true, childList: true, subtree: true});
}"""


def measure_cold_start(_data_directory: Path) -> None:
    """Time from the command to a highlighted text on the first page, as the median of three."""
    durations = []
    with launch_chromium() as browser:
        for _ in range(3):
            page, start = browser.new_page(), time.perf_counter()
            with run_server() as server:
                page.goto(server.get_link())
                # `Locator.wait_for` would back off to a polling interval of half a second.
                while not page.locator(".nonstd-text mark").count():
                    time.sleep(0.05)
                durations.append(time.perf_counter() - start)
            page.close()
    print_table([{"Cold start to the first useful page": f"{median(durations):.1f} s"}])


def measure_clicks(data_directory: Path) -> None:
    """Time each action cold and warm. "bar" is the time at which a progress bar appeared."""
    columns: dict[str, dict[str, str]] = {}
    with TemporaryDirectory() as directory, launch_chromium() as browser:
        for name, path in write_sized_corpora(data_directory, Path(directory)).items():
            with run_server(path) as server, monitor_memory(server.pid) as memory_samples:
                session = BrowserSession(browser, server, "texts")
                session.wait_until_idle(stable_seconds=3)
                actions = _build_actions(session)
                cold = {title: _time_action(session, action) for title, action in actions.items()}
                columns[name] = {
                    title: f"{cold[title]} / {_time_action(session, action)}"
                    for title, action in actions.items()
                } | {"Peak memory": f"{max(memory_samples):.2f} GB"}
                session.close()
    rows = next(iter(columns.values()))
    print_table([{"Seconds": row} | {name: columns[name][row] for name in columns} for row in rows])


def measure_large_case(data_directory: Path) -> None:
    """Time from the command to the default method's answer, with 11.9 M known words."""
    posts = load_table(data_directory, "blog-large")
    with TemporaryDirectory() as directory, launch_chromium() as browser:
        questioned = posts["text"][posts["text"].str.len().between(800, 1_200)].head(1)
        Path(directory, "questioned").mkdir()
        Path(directory, "questioned", "note.txt").write_text(questioned.iloc[0], "utf-8")
        posts.drop(questioned.index).to_parquet(Path(directory, "known.parquet"))
        start = time.perf_counter()
        with run_server(directory) as server, monitor_memory(server.pid) as memory_samples:
            page = browser.new_page()
            page.goto(server.get_link("attribute"))
            page.get_by_text(_ANSWER_HEADLINE).first.wait_for(timeout=0)
            row = {"Answer": f"{time.perf_counter() - start:.0f} s"}
    print_table([row | {"Peak memory": f"{max(memory_samples):.1f} GB"}])


def measure_concurrent_sessions(data_directory: Path) -> None:
    """Twenty sessions attribute the demo, upload six bloggers, change page, and then expire."""
    with (
        TemporaryDirectory() as directory,
        launch_chromium() as browser,
        run_server("--idle", "3") as server,
    ):
        upload_path = Path(write_sized_corpora(data_directory, Path(directory))["6 bloggers"])
        control = BrowserSession(browser, server, "similarity")
        control.wait_until_idle(stable_seconds=3)
        initial_gb = measure_memory_gb(server.pid)
        sessions = [
            BrowserSession(browser, server, "texts") for _ in range(_CONCURRENT_SESSION_COUNT)
        ]
        attribution_timing = _time_concurrent_navigation(server, sessions, "Attribute")
        # The control session is included so that it does not expire before the isolation check.
        _open_page_concurrently([control, *sessions], "Texts")
        for session in sessions:
            session.upload_files(upload_path)
        navigation_timing = _time_concurrent_navigation(server, sessions, "Words")
        single_timing = _time_action(sessions[0], partial(sessions[0].open_page, "Similarity"))
        loaded_gb = measure_memory_gb(server.pid)
        control.open_page("Words")
        is_isolated = "Authors: 8" in control.page.get_by_test_id("stSidebar").inner_text()
        for session in (control, *sessions):
            session.close()
        time.sleep(3.5 * 60)  # longer than the idle timeout of 3 minutes
        final_gb = measure_memory_gb(server.pid)
    print_table(
        [
            {
                "All attribute the demo at once": attribution_timing,
                "All change page at once": navigation_timing,
                "One changes page": f"{single_timing} s",
                "Work stays apart": is_isolated,
                "GB before, during, after": f"{initial_gb:.2f}, {loaded_gb:.2f}, {final_gb:.2f}",
            }
        ]
    )


def _time_concurrent_navigation(
    server: DashboardServer, sessions: list[BrowserSession], title: str
) -> str:
    process = psutil.Process(server.pid)
    cpu_start = sum(process.cpu_times()[:2])
    seconds = measure_seconds(partial(_open_page_concurrently, sessions, title))
    cpu_seconds = sum(process.cpu_times()[:2]) - cpu_start
    return f"{seconds:.1f} s until the last is drawn; the server used {cpu_seconds:.1f} processor s"


def _open_page_concurrently(sessions: list[BrowserSession], title: str) -> None:
    for session in sessions:
        link = session.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True)
        link.dispatch_event("click")
    for session in sessions:
        session.main.get_by_role("heading", name=title, level=1).wait_for()
        session.wait_until_idle(stable_seconds=0)


def _build_actions(session: BrowserSession) -> dict[str, Callable[[], object]]:
    indices = count(1)  # every click has a new target

    def click_word() -> None:
        session.main.locator(".nonstd-text [role=button]").nth(next(indices)).click()

    def click_cell() -> None:
        session.click_cell(0, next(indices))

    return {
        "Words": partial(session.open_page, "Words"),
        "Click a word": click_word,
        "Rule on it, or undo": session.main.locator(".st-key-word_card button:visible").first.click,
        "Similarity": partial(session.open_page, "Similarity"),
        "Click a cell": click_cell,
        **{
            title: partial(session.open_page, title)
            for title in ("Evaluate", "Attribute", "Report", "Learn", "Texts")
        },
    }


def _time_action(session: BrowserSession, action: Callable[[], object]) -> str:
    session.page.evaluate(_TIMING_SCRIPT)
    action()
    session.page.wait_for_function("timing.end")
    session.wait_until_idle()
    timing = session.page.evaluate("timing")
    end, bar = ((timing.get(key, 0) - timing["start"]) / 1000 for key in ("end", "bar"))
    return f"{end:.1f}" + f" (bar {bar:.1f})" * (bar > 0)
