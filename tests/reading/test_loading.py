import json
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from nonstd.case.case import Case, demo_case
from nonstd.case.material import Material
from nonstd.corpus.batch import Batch
from nonstd.corpus.edits import Edits
from nonstd.corpus.loading import read, read_in_parts, read_sources
from nonstd.errors import InputError
from nonstd.reading import file_discovery, tables
from nonstd.reading.limits import LimitError, Limits
from nonstd.reading.sources import Source
from nonstd.reading.tables import ColumnsUnclear

FILES = {
    "case/ann/a.txt": "one",
    "case/ann/2024/b.txt": "two",
    "case/bob/a.txt": "three",
    "case/bob/bad.docx": "not a zip",
    "case/bob/.notes.txt": "hidden",
    "case/loose.txt": "four",
    "case/questioned/q.txt": "five",
    "__MACOSX/case/ann/._a.txt": "hidden",
}


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


def test_directory_zip_and_upload_give_equal_results(tmp_path, build_zip, caplog):
    directory = write_files(tmp_path / "in", FILES)
    (tmp_path / "a.zip").write_bytes(build_zip(FILES))
    for corpus in (
        read(directory),
        read(tmp_path / "a.zip"),
        read_sources(file_discovery.load_sources(directory)).corpus,
    ):
        assert dict(zip(corpus.ids, corpus.authors, strict=True)) == {
            "ann/2024/b.txt": "ann",
            "ann/a.txt": "ann",
            "bob/a.txt": "bob",
            "loose.txt": None,
            "questioned/q.txt": None,
        }
        assert [file.name[-8:] for file in corpus.summary.files if file.error] == ["bad.docx"]
    assert "bad.docx" in caplog.text
    assert len(read(tmp_path / "a.zip").summary.files) == len(FILES)


def test_role_directories_are_not_authors(tmp_path):
    files = {"train/ann/a.txt": "x", "test/bob/b.txt": "y", "questioned/q.csv": "from,text\nCy,z"}
    corpus = read(write_files(tmp_path, files))
    assert dict(zip(corpus.texts, corpus.authors, strict=True)) == {
        "x": "ann",
        "y": "bob",
        "z": None,
    }


@pytest.mark.parametrize("path", ["a" * 300, "~nobody-at-all/a.txt"])
def test_invalid_path_raises_input_error(path):
    with pytest.raises(InputError, match="Check the path"):
        read(path)


@pytest.mark.parametrize("texts", [pd.DataFrame({"text": ["a", "b"]}), {"Ann": "a"}])
def test_batch_rejects_a_frame_or_mapping(texts):
    with pytest.raises(InputError, match="one column"):
        Batch(texts)


@pytest.mark.parametrize("messages", [["hi", "yo"], [{"text": "hi"}, {"text": "yo"}]])
def test_json_record_may_list_its_texts(load_file, messages):
    records = [{"author": "Ann", "messages": messages}, {"author": "Bob", "messages": []}]
    assert load_file("a.json", json.dumps(records)).pairs == [("Ann", "hi"), ("Ann", "yo")]


def test_no_readable_text_raises_with_the_file_name(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "missing")
    with pytest.raises(InputError, match="no texts were found"):
        read(tmp_path)
    with pytest.raises(InputError, match=r"a\.txt.*empty"):
        read(write_files(tmp_path, {"a.txt": ""}))
    with pytest.raises(ColumnsUnclear) as error:
        read(write_files(tmp_path, {"b.csv": "who,said\nAnn,hi"}) / "b.csv")
    assert error.value.columns == ["who", "said"]
    assert list(read(tmp_path / "b.csv", text_column="said", author_column="who").authors) == [
        "Ann"
    ]


def test_ids_are_unique_and_stable():
    first = Source("a.csv", b"id,text\n1,a\n1,b\n,c")
    second = Source("b.csv", b"id,text\n1,d\na:3,e")
    assert list(read_sources([first]).corpus.ids) == ["1", "1 (2)", "a:3"]
    assert list(read_sources([first, second]).corpus.ids) == [
        "1",
        "1 (2)",
        "a:3",
        "1 (3)",
        "a:3 (2)",
    ]


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
@pytest.mark.slow
def test_read_in_parts_equals_read(tmp_path, monkeypatch, extension):
    frame = pd.DataFrame({"id": [str(n % 90) for n in range(5000)], "author": "Ann"})
    frame["text"] = [f"text {n}\nmore" if n % 7 else "" for n in range(5000)]
    path = tmp_path / f"a.{extension}"
    options = {"jsonl": {"orient": "records", "lines": True}}.get(extension, {"index": False})
    getattr(frame, f"to_{extension.rstrip('l')}")(path, **options)
    expected = read(path).to_frame()
    monkeypatch.setattr(tables, "BATCH_SIZE", 10_000)
    parts = [part.to_frame() for part in read_in_parts(path)]
    assert len(parts) > 1
    assert pd.concat(parts, ignore_index=True).equals(expected)
    assert len(expected) == 5000 - 715


def test_pan_verification_and_attribution(tmp_path):
    verification = {"P1/known01.txt": "a", "P1/unknown.txt": "b", "truth.txt": "P1 Y\n"}
    frame = read(write_files(tmp_path / "v", verification)).to_frame().fillna("")
    assert frame[["author", "problem", "truth"]].values.tolist() == [
        ["P1", "P1", ""],
        ["", "P1", "Y"],
    ]
    truth = {"ground_truth": [{"unknown-text": "unknown01.txt", "true-author": "candidate01"}]}
    attribution = {"p/candidate01/known01.txt": "a", "p/unknown/unknown01.txt": "b"}
    attribution["p/ground-truth.json"] = json.dumps(truth)
    corpus = read(write_files(tmp_path / "a", attribution))
    assert list(corpus.authors) == ["candidate01", None]
    assert corpus.column("truth")[1] == "candidate01"


@pytest.mark.parametrize(
    "limit",
    [{"size": 50}, {"unpacked_size": 5_000}, {"text_size": 5_000}, {"files": 1}, {"texts": 1}],
)
def test_limits(build_zip, limit):
    source = Source("a.zip", build_zip({"a.txt": "a" * 9_000, "b.txt": "b"}))
    with pytest.raises(LimitError, match="limit"):
        read_sources([source], Limits(**limit))


def test_zip_nesting_limit(build_zip):
    data = build_zip({"a.txt": "hi"})
    for depth in range(1, 5):
        assert len(read_sources([Source("a.zip", data)]).corpus) == (depth <= 3)
        data = build_zip({"a.zip": data})


@pytest.mark.slow
def test_format_libraries_are_imported_lazily(tmp_path):
    pd.DataFrame({"text": ["hi"]}).to_parquet(tmp_path / "a.parquet")
    libraries = {"bs4", "lxml", "docx", "pypdf", "openpyxl", "scipy", "sklearn", "nltk"}
    code = "import nonstd, sys; nonstd.read(sys.argv[1]); "
    code += f"sys.exit(len({libraries} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 0


def test_unreadable_upload_is_rejected():
    before = Material.of(demo_case())
    with pytest.raises(InputError, match=r"a\.txt.*empty"):
        Material.of(before.case.with_sources("known", [Source("a.txt", b"")]), before)


@pytest.mark.slow
def test_author_correction_persists_when_another_file_is_removed():
    first, second = (
        Source(f"{name}.csv", f"id,author,text\n1,Ann,{name}".encode()) for name in "ab"
    )
    case = Case(known=(first, second))
    for corrected, expected in [("1", "Ann"), ("1 (2)", "Bob")]:
        before = Material.of(replace(case, edits=Edits().with_author(corrected, "Bob")))
        after = Material.of(before.case.without_source("known", first), before)
        assert list(after.known.authors) == [expected]
