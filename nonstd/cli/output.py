"""Results on standard output or in files, and progress and messages on standard error."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import msgspec
import pandas as pd
from tqdm import tqdm

from nonstd.atomic import require_writable, write_atomically
from nonstd.case.file import CASE_FILE_SUFFIX, is_case_file
from nonstd.detection.rulings import RulingEffect
from nonstd.errors import InputError, escape_control_characters
from nonstd.presentation.export import encode_csv, encode_excel
from nonstd.progress import use_progress_listener
from nonstd.reading.file_discovery import BUILT_IN_CORPORA

_OUTPUT_ARGUMENTS = ("out", "report")
_INPUT_ARGUMENTS = ("path", "known", "questioned", "reference", "word_list")
_UNSUPPORTED_REPORT_SUFFIXES = (".pdf", ".doc", ".odt", ".rtf")
# JSON escapes only the C0 control characters, but terminals also interpret DEL and C1 (in UTF-8).
_UNESCAPED_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]")


def validate_paths(arguments: Namespace) -> None:
    """Before any work, reject a case file as input, and an output that would fail or lose data."""
    values = vars(arguments)
    inputs = [Path(values[name]).expanduser() for name in _INPUT_ARGUMENTS if values.get(name)]
    for path in inputs:
        if is_case_file(path):
            raise InputError(
                f"{path} is a saved case, not a file of texts. Open it with: nonstd app {path}"
            )
    if arguments.command == "train":
        return  # its output is a directory
    if Path(values.get("report") or "").suffix.lower() in _UNSUPPORTED_REPORT_SUFFIXES:
        raise InputError(
            f"{values['report']} cannot be written: a report is .docx or .html. Write one of "
            "those, and save or print it from Word or a browser."
        )
    outputs = [values[name] for name in _OUTPUT_ARGUMENTS if values.get(name) is not None]
    if len({Path(output).resolve() for output in outputs}) < len(outputs):
        raise InputError(f"--out and --report both name {outputs[0]}. Give each a different file.")
    protected_paths = (*inputs, *BUILT_IN_CORPORA.values())
    for output in outputs:
        target = Path(output)
        if target.is_dir() or not target.resolve().parent.is_dir():
            raise InputError(f"{output} cannot be written. Name a file in an existing directory.")
        if target.suffix.lower() == CASE_FILE_SUFFIX or is_case_file(target):
            raise InputError(
                f"{output} names a saved case, which would be lost. Choose another name."
            )
        if target.exists() and any(_contains_file(path, target) for path in protected_paths):
            raise InputError(f"{output} is an input file and would be lost. Choose another name.")
        require_writable(target)
    _require_new_report(arguments)


def output_table(table: pd.DataFrame, arguments: Namespace, build_json: Callable[[], Any]) -> None:
    """Write `table` to `--out` and print JSON for `--json`; with neither, print `table`."""
    if arguments.out:
        write_table(table, arguments.out)
    if arguments.json:
        print_json(build_json())
    elif not arguments.out:
        print_table(table)


def print_json(value: Any) -> None:
    data = msgspec.json.format(msgspec.json.encode(value))
    data = _UNESCAPED_CONTROLS.sub(lambda match: b"\\u%04x" % match[0][-1], data)
    sys.stdout.buffer.write(data + b"\n")


def print_line(text: str = "", stream: TextIO | None = None) -> None:
    print(escape_control_characters(text), file=stream)


def print_table(table: pd.DataFrame) -> None:
    """Print aligned columns. This is much faster than `DataFrame.to_string` on a large table."""
    columns = []
    for name, values in table.items():
        template = "{:.4f}" if values.dtype.kind == "f" else "{}"
        cells = values.map(template.format, na_action="ignore").fillna("-").tolist()
        cells = list(map(escape_control_characters, (str(name), *cells)))
        width = max(map(len, cells))
        align = str.rjust if values.dtype.kind in "iuf" else str.ljust
        columns.append([align(cell, width) for cell in cells])
    sys.stdout.writelines("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def print_ruling_effects(effects: Iterable[RulingEffect]) -> None:
    for effect in effects:
        print_line(effect.sentence, sys.stderr)


def is_excel_path(path: str | None) -> bool:
    return (path or "").lower().endswith(".xlsx")


def write_table(table: pd.DataFrame, path: str) -> None:
    _write_file((encode_excel if is_excel_path(path) else encode_csv)(table), path)


def write_report_file(data: bytes, arguments: Namespace) -> None:
    _require_new_report(arguments)  # again, since the file may have appeared during the analysis
    _write_file(data, arguments.report)


@contextmanager
def show_progress() -> Generator[None]:
    """Show a bar for the outermost loop, after one second, if standard error is a terminal."""
    with tqdm(disable=None, leave=False, delay=1, bar_format="{l_bar}{bar}| {elapsed}") as display:
        outermost_activity = None

        def update_display(activity: str, completed: int, total: int) -> None:
            nonlocal outermost_activity
            if outermost_activity in (None, activity) and not display.disable:
                outermost_activity = activity if completed < total else None
                display.desc, display.total = activity, total
                display.update(completed - display.n)

        with use_progress_listener(update_display):
            yield


def _write_file(data: bytes, path: str) -> None:
    try:
        write_atomically(Path(path), data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    print_line(f"Wrote {path}", sys.stderr)


def _require_new_report(arguments: Namespace) -> None:
    """An existing report may have been edited and signed, so only --force replaces it."""
    path = vars(arguments).get("report")
    if path and Path(path).is_file() and not arguments.force:
        raise InputError(
            f"{path} exists, and any edits in it would be lost. Choose another name, or add "
            "--force to replace it."
        )


def _contains_file(root: Path, target: Path) -> bool:
    """Whether `target` is `root` or a file under it, also through a hard or symbolic link."""
    descendants = (Path(directory, name) for directory, _, names in os.walk(root) for name in names)
    return any(path.exists() and path.samefile(target) for path in (root, *descendants))
