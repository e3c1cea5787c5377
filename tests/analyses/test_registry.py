"""Every analysis honours the protocol, from its parameters to the case file and the report."""

from dataclasses import fields, replace
from functools import cache

import pytest

import nonstd
from nonstd.analyses import subjects
from nonstd.analyses.attribution import AttributionParameters
from nonstd.analyses.base import encode_parameters
from nonstd.analyses.clustering import ClusteringParameters
from nonstd.analyses.evaluation import DatasetParameters, EvaluationParameters, LanguageSelection
from nonstd.analyses.linking import LinkingParameters
from nonstd.analyses.native_language import NativeLanguageParameters
from nonstd.analyses.registry import ANALYSES, decode_saved_results, get_analysis, run_analysis
from nonstd.analyses.report import build_report, is_current, load_report_analyses
from nonstd.analyses.segmentation import SegmentationParameters
from nonstd.analyses.verification import VerificationParameters
from nonstd.case.case import Case, demo_case
from nonstd.case.file import SavedCase, read_case, write_case
from nonstd.case.material import Material
from nonstd.case.results import SavedResult, encode_result
from nonstd.errors import InputError
from nonstd.reading.file_discovery import load_sources
from nonstd.reading.sources import Source

QUESTIONS = (("ransom-note",),)
LANGUAGES = DatasetParameters("native_language", None, 2, 0, True, LanguageSelection())
ESSAY = Source("essay.txt", b"I am agree with this informations, because it depend of the people.")
# For each analysis: its known and questioned sources, and its parameters.
EXAMPLES = {
    "attribution": ("demo", "demo-questioned", AttributionParameters(QUESTIONS)),
    "verification": (
        "demo",
        "demo-questioned",
        VerificationParameters("Ron", QUESTIONS, include_known=False, use_demo_reference=True),
    ),
    "clustering": ("demo-suggestions", None, ClusteringParameters("unsigned")),
    "linking": ("demo-accounts", None, LinkingParameters()),
    "segmentation": ("demo", "demo-phone", SegmentationParameters("unsigned", "if_changed")),
    "native_language": (
        "demo-languages",
        ESSAY,
        NativeLanguageParameters("essay.txt", "style-svm", LANGUAGES),
    ),
    "evaluation": ("demo", None, EvaluationParameters("cascade", DatasetParameters(fold_count=2))),
}
for_every_analysis = pytest.mark.parametrize("name", ANALYSES)


@cache
def load_material(name):
    known, questioned, _ = EXAMPLES[name]
    if isinstance(questioned, str):
        [questioned] = load_sources(questioned)
    return Material.of(Case(tuple(load_sources(known)), (questioned,) if questioned else ()))


@cache
def run_example(name):
    return run_analysis(name, load_material(name), EXAMPLES[name][2])


def add_to_report(material, name):
    record = ANALYSES[name].create_record(material, EXAMPLES[name][2])
    case = replace(material.case, report=material.case.report.with_analysis(record))
    return Material.of(case, material), record


def test_parameter_field_names_are_pinned():
    """Case files store these, so renaming one needs a migration."""
    types = {name: analysis.parameters_type for name, analysis in ANALYSES.items()}
    types |= {"dataset": DatasetParameters, "language_selection": LanguageSelection}
    assert {name: " ".join(f.name for f in fields(cls)) for name, cls in types.items()} == {
        "attribution": "questions method rival_id other_genre_ids detail",
        "verification": "suspect_id questions include_known use_demo_reference other_genre_ids",
        "clustering": "subject writer_count",
        "linking": "",
        "segmentation": "subject attribute_segments",
        "native_language": "text_id method dataset is_training_text",
        "evaluation": "method dataset",
        "dataset": "label group_column fold_count seed shuffle language_selection",
        "language_selection": "column languages use_demo",
    }


@for_every_analysis
def test_parameters_survive_encoding(name):
    parameters = EXAMPLES[name][2]
    assert ANALYSES[name].decode_parameters(encode_parameters(parameters)) == parameters


def test_unknown_names_and_invalid_parameters_raise_input_error():
    with pytest.raises(InputError, match="profiling"):
        get_analysis("profiling")
    with pytest.raises(InputError, match="subject"):
        ANALYSES["clustering"].decode_parameters({"subject": 3})


@pytest.mark.slow
@for_every_analysis
def test_a_saved_analysis_reopens_with_its_result(name):
    (material, record), stored = add_to_report(load_material(name), name), run_example(name)
    assert record.fingerprint == stored.fingerprint
    result = SavedResult(name, stored.fingerprint, encode_result(stored.result))
    reopened = read_case(write_case(SavedCase(material.case, results=[result])))
    assert reopened.case.report.analyses == (record,)
    assert is_current(Material.of(reopened.case), record)
    [(_, value)], undecodable = decode_saved_results(reopened.results)
    summarize = stored.analysis.summarize_result
    expected = summarize(material, stored.parameters, stored.result)
    assert (summarize(material, stored.parameters, value), undecodable) == (expected, [])
    assert build_report(material, [replace(stored, result=value)]).blocks


@pytest.mark.slow
@for_every_analysis
def test_page_one_gives_the_headline_that_the_page_gives(name, split_chapters):
    (material, _), stored = add_to_report(load_material(name), name), run_example(name)
    [summary] = stored.analysis.summarize_result(material, stored.parameters, stored.result)
    page_one = split_chapters(build_report(material, [stored]))["Summary"].text
    assert summary.headline in page_one and summary.sentence in page_one


@pytest.mark.slow
@for_every_analysis
def test_a_change_of_settings_or_version_outdates_an_analysis(name, monkeypatch):
    material, record = add_to_report(load_material(name), name)
    settings = material.case.settings.with_ruling("lol", "standard")
    ruled = Material.of(replace(material.case, settings=settings), material)
    annotated = Material.of(replace(material.case, notes="A note."), material)
    assert (is_current(annotated, record), is_current(ruled, record)) == (True, False)
    assert load_report_analyses(ruled, runner=None) == []
    monkeypatch.setattr(nonstd, "__version__", "9.0.0")
    assert not is_current(material, record)


def test_a_result_of_another_type_is_kept_as_plain_data():
    data = encode_result(demo_case().report)
    decoded, [earlier] = decode_saved_results([SavedResult("clustering", "key", data)])
    assert decoded == [] and "examiner" in earlier.details


@pytest.mark.slow
@pytest.mark.parametrize(("include_known", "author_count"), [(True, 12), (False, None)])
def test_reference_texts_join_the_other_known_authors(include_known, author_count):
    reference = nonstd.read("demo-reference").to_frame()
    five_authors = reference[reference["author"].isin(reference["author"].unique()[:5])]
    source = Source("five.csv", five_authors.to_csv(index=False).encode())
    material = Material.of(replace(demo_case(), reference=(source,)))
    parameters = VerificationParameters("Ron", QUESTIONS, include_known)
    stored = run_analysis("verification", material, parameters)
    assert (stored.result[0].validation and stored.result[0].validation.authors) == author_count
    assert ("7 other" in stored.analysis.describe(material, parameters).setup) == include_known


@pytest.mark.slow
def test_each_unsigned_file_is_its_own_history():
    phone = nonstd.read("demo-phone").to_frame()[["date", "text"]]
    parts = (phone[::2], phone[1::2])
    sources = (Source("phone.csv", part.to_csv(index=False).encode()) for part in parts)
    material = Material.of(Case(questioned=tuple(sources)))
    histories = subjects.find_unsigned_histories(material)
    names = {
        subjects.get_file_name(material, subject): count for subject, count in histories.items()
    }
    assert names == {"phone.csv": 27, "phone.csv (2)": 27}
