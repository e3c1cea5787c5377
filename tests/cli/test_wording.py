"""The sentences that the commands print and put into reports."""

import pytest

pytestmark = pytest.mark.slow


def test_evaluate(run_command):
    assert "held-out texts" in run_command("evaluate", "demo", "--method", "knn-bayes").stdout


def test_attribute_with_a_ruling(run_command, tmp_path):
    (note := tmp_path / "note.txt").write_text("ok then")
    report = tmp_path / "report.html"
    result = run_command("attribute", "demo", note, "--report", report, "--standard", "lol")
    assert "too little" in result.stdout.lower()
    assert "“lol” was ruled standard" in report.read_text("utf-8")


def test_verify(run_command, tmp_path):
    arguments, report = ["verify", "demo", "demo", "--suspect", "Ron"], tmp_path / "report.html"
    assert "at least 8 other people" in run_command(*arguments).stdout
    run_command(*arguments, "--reference", "demo", "--report", report)
    assert "Moderate support for Ron" in report.read_text("utf-8")


def test_segment(run_command):
    assert "Writer 2 starts at" in run_command("segment", "demo-phone").stdout


@pytest.mark.parametrize("command", [["scan"], ["similarity", "--texts"]])
def test_ruling_effect(run_command, command, tmp_path):
    (tmp_path / "posts.csv").write_text("author,text\nann,lol ok\nann,LOL omg lol\n")
    result = run_command(*command, tmp_path / "posts.csv", "--standard", "lol")
    assert result.status == 0 and "3 marks in 2 texts" in result.stderr
