"""Every view of every page renders without an exception, on normal and degenerate cases."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from nonstd.case.case import Case, demo_case
from nonstd.reading.sources import Source
from nonstd.ui.frame import PAGES
from nonstd.ui.runtime import sessions
from nonstd.ui.runtime.workspace import Workspace

pytestmark = pytest.mark.slow

QUESTIONED = (
    Source("note.txt", b"u know what lol, I dont think that this is the right place for it"),
)


def build_case(*rows):
    table = "\n".join(["author,text", *rows]).encode()
    return Case(known=(Source("t.csv", table),), questioned=QUESTIONED)


CASES = {
    "demo": replace(demo_case(), questioned=demo_case().questioned[:1]),
    "empty": Case(),
    "only a questioned text": Case(questioned=QUESTIONED),
    "one text": build_case("ann,lol u there"),
    "one author": build_case("ann,lol u there", "ann,omg lol"),
    "one text per author": build_case("author,lol u there", "M,omg lol"),
    "no marks": build_case(
        *(f"{name},The garden is {word}." for name in "ab" for word in ("green", "wet"))
    ),
    "no words": build_case("a,...", "a,.", "b,-", "b,;"),
    "another language": build_case(
        "a,Das ist nicht mein Haus und ich habe auch keine Zeit mehr um mit dir zu sprechen "
        "weil wir morgen schon sehr früh nach Hause fahren müssen und noch nicht gepackt haben",
        "b,lol ok",
    ),
}


@pytest.fixture
def workspace(monkeypatch):
    with closing(Workspace()) as workspace:
        monkeypatch.setattr(sessions, "_workspaces", {})
        monkeypatch.setattr(sessions, "_create_initial_workspace", lambda: workspace)
        yield workspace


def start_app():
    return AppTest.from_file(str(Path(__file__).with_name("entry.py")), default_timeout=120).run()


def find_view_selectors(app):
    return [group for group in app.button_group if group.label == "View"]


@pytest.mark.parametrize("name", CASES)
def test_every_view_renders(name, workspace):
    workspace.queue_change("Reading", lambda _: CASES[name])
    app = start_app()
    assert workspace.case == CASES[name]
    for page, (title, _) in PAGES.items():
        app.switch_page(f"../../pages/{page}.py").run()
        assert (app.title[0].value, list(app.exception)) == (title.replace("Home", "nonstd"), [])
        for selector in find_view_selectors(app):
            for view_name in selector.options[1:]:
                workspace.choices[selector.key.partition("--")[0]] = view_name
                assert list(app.run().exception) == [], view_name


def test_saved_choice_of_removed_view_falls_back_to_first_view(workspace):
    workspace.choices["similarity_view"] = "One person, two accounts?"
    app = start_app().switch_page("../../pages/similarity.py").run()
    (selector,) = find_view_selectors(app)
    assert (selector.value, list(app.exception)) == ("Heatmap", [])
    assert selector.options == ["Heatmap", "Tree", "Map", "Two authors"]
