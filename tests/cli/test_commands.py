import csv
import hashlib
import subprocess
import sys
from math import log

import pytest

import nonstd


@pytest.fixture
def posts(tmp_path):
    path = tmp_path / "posts.csv"
    path.write_text(
        "author,text\n007,lol that is good\n007,omg lol\n=7,lol ok then\n=7,It is fine.\n"
    )
    return path


def test_scan_outputs_one_row_per_text(run_command, run_json, posts):
    rows = run_json("scan", posts, "--standard", "ok")
    assert [[row[key] for key in ("author", "words", "marks", "N")] for row in rows] == [
        ["007", 4, 1, 0.25],
        ["007", 2, 2, 1.0],
        ["=7", 3, 1, pytest.approx(1 / 3)],
        ["=7", 3, 0, 0.0],
    ]
    assert run_command("scan", posts).stdout.split()[:5] == ["id", "author", "words", "marks", "N"]


def test_scan_escapes_formulas_in_csv(run_command, posts, tmp_path):
    assert run_command("scan", posts, "--out", tmp_path / "n.csv")[:2] == (0, "")
    rows = csv.DictReader((tmp_path / "n.csv").read_text("utf-8-sig").splitlines())
    assert [row["author"] for row in rows] == ["007", "007", "'=7", "'=7"]


def test_overlong_file_name_is_bad_input(run_command, posts):
    assert run_command("scan", posts, "--out", "n" * 300)[:2] == (2, "")


def test_detection_options_apply(run_json, posts, tmp_path):
    def count_marks(*options):
        return [row["marks"] for row in run_json("scan", posts, *options)]

    rulings = ["--standard", "lol", "--non-standard", "fine", "--standard", "ok"]
    assert count_marks(*rulings) == [0, 1, 0, 1]
    assert count_marks("--without", "abbreviation")[1] < 2
    (tmp_path / "list.txt").write_text("lol\nthat\nis\nomg\n")
    assert count_marks("--word-list", tmp_path / "list.txt")[:2] == [1, 0]


def test_similarity_defaults_to_published_m(run_json, posts):
    similarities = run_json("similarity", posts, "--standard", "ok")
    assert similarities["007"]["=7"] == pytest.approx(log(3) * log(2) / 4)


@pytest.mark.slow
def test_evaluate_outputs_every_prediction(run_json):
    result = run_json("evaluate", "demo", "--method", "unification", "--folds", 4)
    is_correct = [row["label"] == row["prediction"] for row in result["predictions"]]
    assert (len(is_correct), result["folds"], result["baseline"]) == (240, 4, 1 / 8)
    assert result["accuracy"] == pytest.approx(sum(is_correct) / 240)


@pytest.mark.slow
def test_evaluate_keeps_ids_aligned_and_warns_of_name_variants(run_command, tmp_path):
    rows = [",unsigned"] + [
        f"{author},lol {author} {n}" for author in ("Ann", "ann") for n in "abcd"
    ]
    (path := tmp_path / "posts.csv").write_text("\n".join(["author,text", *rows]))
    result = run_command("evaluate", path, "--method", "unification", "--folds", 2, "--json")
    assert [row["id"] for row in result.stdout["predictions"]] == [
        f"posts:{n}" for n in range(2, 10)
    ]
    assert "'Ann'" in result.stderr and "'ann'" in result.stderr


def test_report_with_unsupported_suffix_is_rejected(run_command, tmp_path):
    result = run_command("attribute", "demo", "demo", "--report", tmp_path / "report.PDF")
    assert (result.status, list(tmp_path.iterdir())) == (2, []) and ".docx" in result.stderr


@pytest.mark.slow
def test_attribute_writes_an_escaped_report(run_json, tmp_path):
    note = tmp_path / "<b>note.txt" if sys.platform != "win32" else tmp_path / "note.txt"
    note.write_text("ok <script>x</script>")
    (answer,) = run_json("attribute", "demo", note, "--report", report := tmp_path / "report.html")
    html = report.read_text("utf-8")
    assert answer["outcome"] == "too little text"
    assert hashlib.sha256(note.read_bytes()).hexdigest() in html
    assert "&lt;script&gt;" in html and "<script" not in html and "<b>note" not in html


@pytest.mark.slow
def test_attribute_uses_the_demo_questioned_texts(run_json):
    answers = run_json("attribute", "demo", "demo")
    assert {answer["id"]: answer["author"] for answer in answers}["ransom-note"] == "Ron"
    assert len(run_json("attribute", "demo", "demo", "--pooled")) == 1


@pytest.mark.slow
def test_verify_matches_the_python_api_and_writes_a_report(run_json, tmp_path):
    options = ["--reference", "demo", "--suspect", "Ron", "--report", tmp_path / "r.html"]
    records = run_json("verify", "demo", "demo", *options)
    known, reference = nonstd.read("demo"), nonstd.read("demo-reference")
    verifier = nonstd.Verifier().fit(reference.texts, reference.authors)
    suspect_texts = known.texts.take(known.authors == "Ron")
    expected = [
        verifier.verify(suspect_texts, text) for text in nonstd.read("demo-questioned").texts
    ]
    assert [record["log10_lr"] for record in records] == pytest.approx(
        [result.log10_lr for result in expected], abs=1e-4
    )
    assert records[0]["log10_lr"] > 1
    assert records[0]["sentence"] in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.slow
def test_verify_gives_no_ratio_without_enough_reference_authors(run_json):
    records = run_json("verify", "demo", "demo", "--suspect", "Ron")
    assert {record["log10_lr"] for record in records} == {None}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["scan", "missing.csv"], "no such file"),
        (["app", "missing.csv"], "no such file"),
        (["scan", "demo", "--without", "typos"], "typos"),
        (["scan", "demo", "--word-list", "missing.txt"], "--word-list"),
        (["scan", "demo", "--out", "missing/n.csv"], "cannot be written"),
        (["similarity", "demo-questioned"], "fewer than two"),
        (["evaluate", "demo", "--label", "colour"], "colour"),
        (["evaluate", "demo", "--folds", "1"], "fold"),
        (["attribute", "demo", "demo", "--rival", "Dev"], "--report"),
        (["verify", "demo", "demo"], "--suspect"),
        (["segment", "demo"], "--of"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(run_command, arguments, cause):
    result = run_command(*arguments)
    assert (result.status, result.stdout) == (2, "") and cause in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["--help"], {"numpy", "pandas", "sklearn", "streamlit"}),
        (["scan", "demo"], {"nonstd.analyses", "sklearn", "plotly", "streamlit"}),
        (["cluster", "demo-suggestions"], {"docx", "matplotlib", "plotly", "streamlit"}),
    ],
    ids=["help", "scan", "cluster"],
)
def test_command_imports_no_unneeded_library(arguments, unneeded):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from nonstd.cli.main import main; sys.exit(main())"
    )
    process = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    assert "nonstd.cli.main" in process.stderr and not unneeded & set(process.stderr.split())
