"""The manual's examples run, its links lead somewhere, and it names what the product offers."""

import re
import shlex
from pathlib import Path

import pytest

from nonstd.cli.main import build_parser, main
from nonstd.models.registry import METHODS
from nonstd.presentation.glossary import format_glossary_table
from nonstd.presentation.report.validation import ERROR_RATES_DIRECTORY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED = ROOT / "tests" / "released-0.1.0.md"
for_every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def extract_commands(page):
    lines = (line for block in extract_code_blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("nonstd ")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        page
        for page in (*PAGES, RELEASED)
        if extract_code_blocks(page, "python") or extract_commands(page)
    ],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in extract_code_blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    for line in filter(None, extract_commands(page)):
        if build_parser().parse_args(line).command != "app" and "demo" in " ".join(line):
            assert main(line) == 0, line
            # The released examples come from several pages, which reuse one name for the report.
            for report in tmp_path.glob("report.*"):
                report.unlink()


@for_every_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#|\.\.\.)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_methods_page_is_the_table_of_methods():
    rows = [f"| `{method.name}` | {method.description} |" for method in METHODS.values()]
    assert "\n".join(rows) in (ROOT / "docs" / "methods.md").read_text("utf-8")


def test_the_glossary_page_is_the_glossary():
    assert format_glossary_table() in (ROOT / "docs" / "glossary.md").read_text("utf-8")


@pytest.mark.parametrize("file", list(ERROR_RATES_DIRECTORY.iterdir()), ids=lambda file: file.name)
def test_the_reports_error_rates_are_the_manuals(file):
    table = "".join(re.findall(r"^\|.*\n", file.read_text("utf-8"), re.M))
    assert table and any(table in page.read_text("utf-8") for page in PAGES)


def test_the_reference_names_every_option(capsys):
    for command in ("app", "scan", "similarity", "evaluate", "attribute"):
        with pytest.raises(SystemExit):
            main([command, "--help"])
    options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help"}
    assert (
        options - set(re.findall(r"--[a-z-]+", (ROOT / "docs" / "reference.md").read_text("utf-8")))
        == set()
    )
