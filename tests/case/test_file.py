import io
import json
import zipfile

import pytest

from nonstd import InputError, Settings
from nonstd.case.case import Case
from nonstd.case.file import FORMAT_VERSION, SavedCase, read_case, write_case
from nonstd.case.keys import compute_content_key
from nonstd.case.report import AnalysisRecord, ReportDetails, ViewedAnswer
from nonstd.case.results import SavedResult
from nonstd.corpus.edits import Edits
from nonstd.reading.sources import Source

POSTS_DATA = "who;what\r\nann;café lol\r\nbob;omg\r\n".encode("cp1252")
PARAMETERS = {"questions": [["note.txt"]], "method": "fusion"}
CASE = Case(
    known=(Source("a/posts.csv", POSTS_DATA, text_column="what", author_column="who"),),
    questioned=(Source("note.txt", b"lol", questioned=True),),
    edits=Edits(renamed=(("bob", "rob"),), removed_passages=("Sent from my phone",)),
    settings=Settings("published", ["lol"], ["slang"], {"omg": "standard"}),
    notes="Seized on Monday.",
    report=ReportDetails(analyses=(AnalysisRecord("1", "attribution", PARAMETERS, "2"),)),
)


def rewrite_entries(data, transform):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, transform(old.read(name)))
    return buffer.getvalue()


def test_saved_case_round_trips():
    history = (
        ViewedAnswer("attribution", PARAMETERS, "rob", "bob", "rob", ("ann", "bob"), ("3",)),
    )
    results = [SavedResult("attribution", "2", b"encoded")]
    saved = SavedCase(CASE, {"words_author": "ann"}, results, history)
    opened = read_case(write_case(saved))
    assert opened == saved
    assert compute_content_key(opened.case) == compute_content_key(CASE)


@pytest.mark.parametrize(
    ("old", "new", "entry"), [(b"omg\r", b"wow\r", "a/posts.csv"), (b"Monday", b"Friday", "record")]
)
def test_modified_entry_is_detected(old, new, entry):
    data = rewrite_entries(write_case(SavedCase(CASE)), lambda content: content.replace(old, new))
    with pytest.raises(InputError, match=f"{entry}.*SHA-256"):
        read_case(data)


def test_newer_format_is_rejected():
    manifest = json.dumps({"format_version": FORMAT_VERSION + 1}).encode()
    data = rewrite_entries(write_case(SavedCase(CASE)), lambda _: manifest)
    with pytest.raises(InputError, match=f"newer.*format {FORMAT_VERSION + 1}"):
        read_case(data)


@pytest.mark.slow
def test_corrupted_file_raises_input_error_or_opens_unchanged():
    data = write_case(SavedCase(CASE))
    for offset in range(0, len(data), 3):
        for corrupted in (data[:offset], data[:offset] + b"\xff" + data[offset + 1 :]):
            try:
                assert read_case(corrupted, "my.nonstd").case == CASE
            except InputError as error:
                assert "my.nonstd" in str(error)
