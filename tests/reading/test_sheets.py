"""The sheets of one workbook can have different columns."""

import io
import json

import pandas as pd
import pytest

from nonstd import InputError
from nonstd.cli.main import main
from nonstd.reading.summary import NoteType


@pytest.fixture(scope="module")
def workbook():
    file = io.BytesIO()
    with pd.ExcelWriter(file) as writer:
        pd.DataFrame({"author": ["Ann"], "text": ["lol ok"]}).to_excel(
            writer, sheet_name="Chat", index=False
        )
        pd.DataFrame({"Pupil": ["Bob"], "Work": ["my garden"]}).to_excel(
            writer, sheet_name="Essays", index=False
        )
    return file.getvalue()


def test_sheet_columns_option_reads_a_skipped_sheet(load_file, workbook):
    pairs, report, _ = load_file("book.xlsx", workbook)
    assert report.sheets["Essays"].text_column is None
    assert pairs == [("Ann", "lol ok")] and list(report.suggested_options.values()) == [
        "sheet_columns"
    ]
    assert report.sheets["Essays"].sample_rows == [{"Pupil": "Bob", "Work": "my garden"}]
    pairs, report, _ = load_file("book.xlsx", workbook, sheet_columns={"Essays": ("Work", "Pupil")})
    assert pairs == [("Ann", "lol ok"), ("Bob", "my garden")] and report.format_warnings() == []


@pytest.mark.slow
def test_cli_accepts_sheet_columns(workbook, tmp_path, capsys):
    (path := tmp_path / "book.xlsx").write_bytes(workbook)
    assert main(["scan", str(path), "--sheet-columns", "Essays", "Work", "Pupil", "--json"]) == 0
    assert [row["author"] for row in json.loads(capsys.readouterr().out)] == ["Ann", "Bob"]


def test_unknown_sheet_is_reported(load_file, get_note, workbook):
    _, report, _ = load_file("book.xlsx", workbook, sheet_columns={"Esays": ("Work", "")})
    assert "Esays" in get_note(report, NoteType.UNKNOWN_SHEET)


@pytest.mark.parametrize(
    "value", ["Essays", {"Essays": "Work"}, {"Essays": ("Work",)}, [("Essays", 1, 2)], None]
)
def test_malformed_sheet_columns_are_rejected(load_file, workbook, value):
    with pytest.raises(InputError, match="sheet_columns"):
        load_file("book.xlsx", workbook, sheet_columns=value)
