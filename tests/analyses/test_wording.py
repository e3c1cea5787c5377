"""The sentences of the report that a reader relies on."""

from dataclasses import replace

import pytest

import nonstd
from nonstd.analyses.registry import run_analysis
from nonstd.analyses.report import build_report
from nonstd.analyses.verification import VerificationParameters
from nonstd.case.case import Case, demo_case
from nonstd.case.material import Material
from nonstd.corpus.edits import Edits
from nonstd.presentation.report.blocks import extract_text
from nonstd.presentation.report.evidence import build_excerpt, build_text_evidence, quote_texts
from nonstd.reading.file_discovery import load_sources
from nonstd.reading.sources import Source
from nonstd.scoring.parameters import get_model_directory
from nonstd.tasks.attribution.results import Check, CheckId, CheckStatus, Validation

pytestmark = pytest.mark.slow

KNOWN = Source("known.csv", b"author,text\nAnn,Thanks Will. I will go\nBob,u will see lol\n")
SMALL_CASE = Case((KNOWN,), (Source("note.txt", b"Ask Will, he will know"),))


@pytest.fixture
def build_chapters(demo_material, demo_attribution, split_chapters):
    def build_for_examinations(examinations):
        stored = replace(demo_attribution, result=examinations)
        return split_chapters(build_report(demo_material, [stored]))

    return build_for_examinations


def test_page_one_has_the_particulars_the_answers_and_the_caveats(build_chapters, demo_attribution):
    chapters = build_chapters(demo_attribution.result)
    page_one = chapters[""].text + chapters["Summary"].text
    for phrase in ("2027/14", "Dr Example", "Who took Gerald?", "fictional", "No answer is proof"):
        assert phrase in page_one
    assert "ransom-note\nPoints to Ron" in page_one
    assert "scrap-on-the-gate\nToo little text" in page_one
    assert list(chapters)[1:] == [
        "Summary",
        "Contents",
        "The material",
        "The evidence",
        "Validation on this case",
        "What else was tried",
        "The method",
        "Limits",
        "The examiner's opinion and declaration",
        "Glossary",
        "Files",
        "Edits and rulings",
        "Settings and software",
        "The evidence in full",
    ]
    assert "Measured error rates" in chapters["The method"].text


def test_page_one_states_the_validation(build_chapters, demo_attribution):
    first, second, *_ = demo_attribution.result
    genre_check = Check(CheckId.KIND, CheckStatus.CAUTION, "It is mail.")
    examinations = [
        replace(first, validation=Validation(40, 20, 30, 10, 2, 50, 1), checks=()),
        replace(second, validation=Validation(20, 80, 19, 15, 1), checks=(genre_check,)),
    ]
    page_one = build_chapters(examinations)["Summary"].text
    assert "right writer for 25% to 75% of the samples, a wrong one for 5%," in page_one
    assert "2% got a name. These rates do not apply to postcard-from-gerald" in page_one


def test_page_one_distinguishes_weak_from_strong_names(build_chapters, demo_attribution):
    first = demo_attribution.result[0]
    examinations = [
        replace(first, checks=(), answer=replace(first.answer, stranger_chance=risk, notes=()))
        for risk in (0.25, 0.02, 0.03, 0.04)
    ]
    page_one = build_chapters(examinations)["Summary"].text
    assert "Ron (risk of a stranger: about 1 in 4)\nThis is weak evidence." in page_one
    assert "Ron (risk of a stranger: about 1 in 50)\nNone" in page_one


def test_a_custom_model_is_disclosed(build_chapters, demo_attribution, monkeypatch):
    monkeypatch.setenv("NONSTD_MODEL", str(get_model_directory()))
    method = build_chapters(demo_attribution.result)["The method"].text
    assert "this report used another" in method and "was learned from the Blog" not in method


def test_a_chosen_rival_is_stated(build_chapters, demo_attribution):
    first = demo_attribution.result[0]
    second_author, third_author = (item.author for item in first.answer.candidates[1:3])
    with_rival = replace(first, evidence=replace(first.evidence, runner_up=third_author))
    statement = f"chose {third_author} as the rival; {second_author} came second"
    assert statement in build_chapters([with_rival])["The evidence"].text
    assert "as the rival" not in build_chapters([first])["The evidence"].text


def test_verification_states_its_reference_and_follows_a_renaming(split_chapters):
    def to_source(name, frame):
        return (Source(name, frame.to_csv(index=False).encode()),)

    case = replace(
        demo_case(),
        known=to_source("ron.csv", nonstd.read("demo").to_frame().query("author == 'Ron'")),
        reference=to_source("others.csv", nonstd.read("demo-reference").to_frame()),
        edits=Edits().with_merged(["Ron"], "Ronald"),
    )
    material, parameters = Material.of(case), VerificationParameters("Ron", (("ransom-note",),))
    stored = run_analysis("verification", material, parameters)
    chapters = split_chapters(build_report(material, [stored]))
    assert "support for Ronald (ratio" in chapters["Summary"].text
    assert "144 reference texts by 12 authors" in chapters["The material"].text
    assert "Tippett plot" in chapters["Validation on this case"].text


@pytest.mark.parametrize(
    ("sources", "is_fiction"), [(load_sources("demo-phone"), True), ([KNOWN], False)]
)
def test_only_built_in_texts_are_called_fiction(sources, is_fiction, split_chapters):
    title_page = split_chapters(build_report(Material.of(Case(tuple(sources))), []))[""]
    assert ("fictional" in title_page.text) is is_fiction


def test_an_excerpt_refers_only_to_an_appendix_that_exists():
    case = replace(SMALL_CASE, questioned=(Source("long.txt", b"so it goes " * 300),))
    texts = quote_texts(Material.of(case), ["long.txt"])
    parts = (*build_text_evidence(texts, None, is_detailed=True), build_excerpt(texts, 100))
    body, appendix, excerpt = ("\n".join(map(extract_text, blocks)) for blocks in parts)
    assert "appendices quote" in body and appendix.count("so it goes") == 300
    assert "appendices" not in excerpt


def test_removals_are_counted(split_chapters):
    edits = Edits(removed_passages=("Will", "Sent from my phone"))
    material = Material.of(replace(SMALL_CASE, edits=edits))
    appendix = split_chapters(build_report(material, []))["Edits and rulings"].text
    assert "removed in 2 places, from 1 known text and 1 questioned text" in appendix
    assert '"Sent from my phone" was to be removed, but is in no text' in appendix
