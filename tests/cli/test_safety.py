"""Commands never destroy a user's file, print terminal escape codes or end in a traceback."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nonstd.case.case import Case
from nonstd.case.file import SavedCase, write_case
from nonstd.cli.main import main
from nonstd.presentation import export
from nonstd.similarity import spaces

ESCAPE_CODES = "\x1b[2J\x9b"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts/ann").mkdir(parents=True)
    Path("texts/ann/a.txt").write_text("lol ok")
    Path("words.txt").write_text("lol\n")
    for name in ("my.nonstd", "renamed.bak"):
        Path(name).write_bytes(write_case(SavedCase(Case())))
    os.link("texts/ann/a.txt", "hard.csv")
    Path("soft.csv").symlink_to("words.txt")


@pytest.mark.parametrize(
    "command", [["scan", "texts", "--out"], ["attribute", "demo", "texts", "--report"]]
)
@pytest.mark.parametrize(
    "target", ["texts/ann/a.txt", "hard.csv", "words.txt", "soft.csv", "my.nonstd", "renamed.bak"]
)
def test_no_input_or_case_is_overwritten(command, target, capsys):
    before = Path(target).read_bytes()
    assert main([*command, target, "--word-list", "words.txt"]) == 2
    assert "would be lost" in capsys.readouterr().err
    assert Path(target).read_bytes() == before


def test_input_file_is_not_overwritten(capsys):
    assert main(["scan", "texts/ann/a.txt", "--out", "texts/ann/a.txt"]) == 2
    assert "would be lost" in capsys.readouterr().err


@pytest.mark.parametrize("case", ["my.nonstd", "renamed.bak"])
def test_case_file_as_input_is_rejected_with_the_app_command(case, capsys):
    assert main(["scan", case]) == 2
    assert f"nonstd app {case}" in capsys.readouterr().err


def test_existing_table_is_replaced():
    Path("n.csv").write_text("old")
    assert main(["scan", "texts", "--out", "n.csv"]) == 0
    assert "ann" in Path("n.csv").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["attribute", "demo", "texts", "--method", "unification"],
        ["verify", "demo", "texts", "--suspect", "Ron"],
        ["evaluate", "demo", "--method", "unification"],
        ["cluster", "demo-suggestions"],
        ["link", "demo-accounts"],
        ["segment", "demo-phone"],
    ],
    ids=lambda command: command[0],
)
def test_an_existing_report_is_replaced_only_with_force(command, capsys):
    (report := Path("report.html")).write_text("edited and signed")
    assert main([*command, "--report", "report.html"]) == 2
    assert "--force" in capsys.readouterr().err and report.read_text() == "edited and signed"
    assert main([*command, "--report", "report.html", "--force"]) == 0
    assert "<html" in report.read_text("utf-8")


def test_a_failed_write_leaves_the_previous_output(monkeypatch):
    def fail_fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("n.csv").write_text("old")
    before = set(Path().iterdir())
    monkeypatch.setattr(os, "fsync", fail_fsync)
    assert main(["scan", "texts", "--out", "n.csv"]) == 2
    assert Path("n.csv").read_text() == "old" and set(Path().iterdir()) == before


def test_output_keeps_symlink_and_mode_and_read_only_file_is_rejected():
    (target := Path("n.csv")).write_text("old")
    Path("link.csv").symlink_to(target)
    Path("n.csv.0123abcd.partial").write_text("left by a killed process")
    target.chmod(0o440)
    assert main(["scan", "texts", "--out", "link.csv"]) == 2 and target.read_text() == "old"
    target.chmod(0o660)
    assert main(["scan", "texts", "--out", "link.csv"]) == 0 and "ann" in target.read_text("utf-8")
    assert Path("link.csv").is_symlink() and target.stat().st_mode & 0o777 == 0o660
    assert not list(Path().glob("*.partial"))


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a named pipe.")
def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert main(["scan", "texts", "--out", "pipe"]) == 0
    assert b"ann" in os.read(reader, 1000) and Path("pipe").is_fifo()
    os.close(reader)


@pytest.mark.slow
@pytest.mark.parametrize("command", [["scan"], ["evaluate", "--method", "unification"]])
def test_table_over_excel_row_limit_is_rejected(command, monkeypatch, capsys):
    monkeypatch.setattr(export, "EXCEL_MAX_ROWS", 239)
    assert main([*command, "demo", "--out", "n.xlsx"]) == 2
    assert ".csv" in capsys.readouterr().err and not Path("n.xlsx").exists()
    monkeypatch.setattr(export, "EXCEL_MAX_ROWS", 240)
    assert main([*command, "demo", "--out", "n.xlsx"]) == 0


def test_too_many_authors_are_rejected_before_scanning(monkeypatch, capsys):
    monkeypatch.setattr(spaces, "MAX_TABLE_SAMPLES", 7)
    monkeypatch.setattr("nonstd.cli.corpus_commands.build_similarity_space", None)
    assert main(["similarity", "demo"]) == 2
    assert "7" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    [
        ["scan", "headers.csv"],
        ["scan", f"missing{ESCAPE_CODES}"],
        ["scan", "texts"],
        ["scan", "texts", "--json"],
        ["scan", "texts", "--out", f"{ESCAPE_CODES}.csv"],
    ],
)
def test_no_escape_code_reaches_the_terminal(arguments, capsys, caplog):
    Path("headers.csv").write_text(f"a{ESCAPE_CODES},b\nx,y\n", "utf-8")
    Path(f"texts/ann/{ESCAPE_CODES}.txt").write_text("omg")
    Path(f"texts/ann/{ESCAPE_CODES}.docx").write_text("damaged")
    main(arguments)
    output = "".join([*capsys.readouterr(), *caplog.messages])
    assert "[2J" in output and not {"\x1b", "\x9b"} & set(output)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full.")
def test_a_full_disk_and_a_closed_pipe_give_no_traceback():
    command = [sys.executable, "-m", "nonstd", "scan", "texts"]
    options = {"stderr": subprocess.PIPE, "text": True}
    options["env"] = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with Path("/dev/full").open("w") as full_device:
        process = subprocess.run(command, stdout=full_device, **options)
    assert (process.returncode, process.stderr.count("\n")) == (
        2,
        1,
    ) and "No space" in process.stderr
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    process = subprocess.run(command, stdout=write_descriptor, **options)
    os.close(write_descriptor)
    assert (process.returncode, process.stderr) == (0, "")
