"""A ruling on one use covers one token of one text, and every ruling counts what it changed."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nonstd
from nonstd.case.case import Case
from nonstd.case.file import SavedCase, read_case, write_case
from nonstd.case.material import Material
from nonstd.detection.scanner import explain_token, find_marks, scan_texts
from nonstd.detection.settings import Settings, UseRuling
from nonstd.reading.sources import Source


def load_texts(*texts):
    rows = [f"author {index % 3},{text}" for index, text in enumerate(texts)]
    return Material.of(Case(known=(Source("sms.csv", "\n".join(["author,text", *rows]).encode()),)))


def update_case(material, **fields):
    return Material.of(replace(material.case, **fields), material)


def add_use_ruling(material, row, offset, ruling="standard"):
    context = explain_token(material.known.texts[row], offset).context
    use = UseRuling(material.known.ids[row], offset, context, ruling)
    return update_case(material, settings=material.case.settings.with_use_ruling(use))


def count_marks(material):
    return find_marks(material.known.texts, material.case.settings).counts.tolist()


def get_effects(material):
    return [(effect.mark_count, effect.text_count) for effect in material.ruling_effects]


def test_ruling_on_one_of_several_identical_texts_survives_saving():
    material = add_use_ruling(load_texts("HAHA", "HAHA", "haha ok then", "HAHA"), 1, 0)
    reopened = Material.of(read_case(write_case(SavedCase(material.case))).case)
    for version in (material, reopened):
        assert (count_marks(version), get_effects(version)) == ([1, 0, 1, 1], [(1, 1)])
    explanations = (
        explain_token("HAHA", 0, material.case.settings, f"sms:{number}") for number in (1, 2)
    )
    assert [explanation.ruled_by for explanation in explanations] == [
        None,
        *material.case.settings.use_rulings,
    ]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(
        st.lists(st.sampled_from(["lol", "omg", "the"]), min_size=1, max_size=9),
        min_size=1,
        max_size=4,
    ),
    st.data(),
)
def test_exactly_the_chosen_token_changes(word_lists, data):
    material = load_texts(*map(" ".join, word_lists))
    row = data.draw(st.integers(0, len(word_lists) - 1))
    index = data.draw(st.integers(0, len(word_lists[row]) - 1))
    ruling = "non-standard" if word_lists[row][index] == "the" else "standard"
    ruled = add_use_ruling(material, row, 4 * index, ruling)
    before, after = (
        {
            (number, mark.start)
            for number, scan in enumerate(scan_texts(version.known.texts, version.case.settings))
            for mark in scan.marks
        }
        for version in (material, ruled)
    )
    assert before ^ after == {(row, 4 * index)}


def test_a_ruling_does_not_apply_to_texts_that_are_added_later():
    material = add_use_ruling(load_texts("HAHA", "ok then"), 0, 0)
    more = Source("more.csv", b"author,text\nDee,HAHA\nDee,haha yes")
    material = Material.of(material.case.with_sources("known", [more]), material)
    assert count_marks(material) == [0, 0, 1, 1]
    other = Source("other.csv", b"author,text\nDee,HAHA")
    assert count_marks(update_case(material, known=(other,))) == [1]


def test_a_ruling_does_not_move_to_another_text_when_its_text_is_excluded():
    material = add_use_ruling(load_texts("HAHA", "ok then", "HAHA"), 2, 0)
    for text_id, expected in (("sms:3", ([1, 0], [(0, 0)])), ("sms:1", ([0, 0], [(1, 1)]))):
        edited = update_case(material, edits=material.case.edits.with_excluded_texts([text_id]))
        assert (count_marks(edited), get_effects(edited)) == expected


@pytest.mark.parametrize("edit", [{"join_words": 20}, {"removed_passages": ("Dear Sir",)}])
def test_a_ruling_follows_its_token_through_an_edit(edit):
    texts = ["lol yes", "a", "b", "Dear Sir we all went home lol and then had tea"]
    material = add_use_ruling(load_texts(*texts), 3, texts[3].index("lol"))
    edited = update_case(material, edits=replace(material.case.edits, **edit))
    assert (sum(count_marks(edited)), get_effects(edited)) == (1, [(1, 1)])
    # An analysis that cuts or pools texts passes them on without their ids.
    assert nonstd.scan(texts[3], edited.case.settings).marks == []


def test_each_ruling_counts_the_marks_that_it_changed():
    material = load_texts("lol the lol", "LOL", "the end omg")
    rulings = {"lol": "standard", "omg": "non-standard", "the": "non-standard"}
    material = add_use_ruling(
        update_case(material, settings=Settings(rulings=rulings)), 1, 0, "non-standard"
    )
    assert get_effects(material) == [(3, 2), (0, 0), (2, 2), (1, 1)]
