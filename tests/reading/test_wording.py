"""The wording of the reading summary. The other modules assert on structured results."""

import pytest

from nonstd.corpus.loading import read_sources
from nonstd.reading.formats.pdf import restore_ligatures
from nonstd.reading.sources import Source
from nonstd.reading.summary import FileReport, ReadingSummary, SheetReport

CHAT = "".join(f"Idris\n9:1{n} AM\nhi\n\nWren\n9:2{n} AM\nyo\n\n" for n in range(2))


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.txt", b"", "It is empty."),
        ("a.docx", b"not a zip", "It is damaged"),
        ("a.txt", b"caf\xe9", "was read in the encoding Windows-1252 (Western). That is a guess"),
        ("a.txt", "Ann: hi\nBob: yo\nAnn: k\nBob: bye", "its lines begin with Ann and Bob"),
        ("a.txt", CHAT, "Put it in a table with an author and a text column"),
        ("a.txt", "Interviewer: Why?\nIdris: [inaudible]\nInterviewer: So?", "its spelling"),
        ("a.csv", "author,text\nAnn,a,b\nBob,c", "Skipped 1 row: more cells than the header"),
        ("a.csv", "author,text\nAnn\nBob,c", "fewer cells than the header (row 2)."),
        ("a.eml", "From: postmaster@example.org\n\nsorry", "written by a program"),
        ("a.csv", "text\nso RT @bob: hi", "Left out as not the author's own words: forwarded"),
    ],
)
def test_file_messages(load_file, name, data, expected):
    assert expected in " ".join(load_file(name, data).report.format_messages())


def test_encoding_error(load_file):
    error = load_file("a.txt", b"caf\xe9", encoding="ascii").report.error
    assert error == "It is not in the encoding ascii. Choose another."


@pytest.mark.parametrize("name", ["calls.xml", "like.js", "a.db", "a.plist", "a.msg"])
def test_unsupported_format_remedy_does_not_suggest_plain_text(load_file, name):
    error = load_file(name, "<calls/>").report.error
    assert "not read" in error
    assert "as text" not in error


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\0nish", "filled in from the dictionary in finish"),
        ("nish the oor", "unreadable, as in nish and oor"),
    ],
)
def test_ligature_warnings(text, expected):
    restore_ligatures(text, report := FileReport("a.pdf", 0))
    assert expected in " ".join(report.notes)


def test_totals_count_skipped_sheets():
    report = FileReport("a.xlsx", 0, text_count=2, sheets={"A": SheetReport([], None, None, [])})
    totals = ReadingSummary((report,)).format_totals()
    assert totals == "Read 2 texts from 1 file; skipped 1 sheet."


def test_warnings_name_the_file_and_the_option():
    log = b"[10:00] <ann> hi\n[10:01] <bob> yo\n"
    sources = [Source("old.log", log), Source("new.log", log + b"[10:02] <ann> caf\xe9\n")]
    duplicates, encoding = read_sources(sources).summary.format_warnings(include_options=True)
    assert duplicates == "new.log: Skipped 2 lines: already read from old.log (line 1 and 2)."
    assert encoding.endswith("choose another (--encoding, encoding=).")
