"""The benchmarks' command line, table output, and time and memory measurement."""

import argparse
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

NONSTD_COMMAND = (sys.executable, "-m", "nonstd")


def run_benchmark(description: str | None, parts: Mapping[str, Callable[[Path], None]]) -> None:
    """Call the parts named on the command line, or all of them, with the data directory."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data_directory", type=Path, help="the directory of corpora")
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)} (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {', '.join(sorted(unknown))}; expected {', '.join(parts)}")
    for name in arguments.parts or parts:
        print(f"\n## {name}\n", flush=True)
        parts[name](arguments.data_directory)


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """Print `rows` as a Markdown table, with the first row's keys as the header."""
    headers = list(rows[0])
    lines = [headers, ["---"] * len(headers), *([row[key] for key in headers] for row in rows)]
    for line in lines:
        print("| " + " | ".join(str(cell) for cell in line) + " |", flush=True)


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the wall time of one call."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure_memory_gb(pid: int) -> float:
    """Return the resident memory of a process and its descendants, in gigabytes."""
    total_bytes = 0
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total_bytes += process.memory_info().rss
    return total_bytes / 1e9


@contextmanager
def monitor_memory(pid: int) -> Generator[list[float]]:
    """Yield a list to which a thread appends `measure_memory_gb(pid)` every 0.1 s."""
    samples, stop_event = [measure_memory_gb(pid)], threading.Event()

    def collect_samples() -> None:
        while not stop_event.wait(0.1):
            samples.append(measure_memory_gb(pid))

    threading.Thread(target=collect_samples, daemon=True).start()
    try:
        yield samples
    finally:
        stop_event.set()


def measure_command(*command: object) -> tuple[float, float]:
    """Run `command`, discarding its output, and return its wall seconds and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([str(argument) for argument in command], stdout=subprocess.DEVNULL)
    with monitor_memory(process.pid) as memory_samples:
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start, max(memory_samples)
