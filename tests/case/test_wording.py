"""The sentences that a case produces for analysts."""

import pytest

from nonstd.case.material import Material
from nonstd.corpus.edits import Edits
from nonstd.reading.sources import Source


def test_renaming_and_exclusion_use_the_current_names(posts, with_edits):
    edits = Edits().with_excluded_authors(["C"])
    for old, new in [("C", "Carol"), ("Carol", "Caz"), ("B", "C")]:
        edits = edits.with_merged([old], new)
    assert [effect.sentence for effect in with_edits(posts, edits).edit_effects] == [
        "The texts of C count as those of Caz.",
        "The texts of B count as those of C.",
        "Authors left out: Caz.",
    ]


def test_correction_to_a_merged_name():
    edits = Edits().with_merged(["B", "C"], "B").with_author("posts:1", "C")
    assert 'Text "posts:1" was given to C.' in edits.describe()


def test_removed_passages(posts, with_edits):
    note = Source("note.txt", b"I will go. Thanks, Will")
    material = Material.of(posts.case.with_sources("questioned", [note]), posts)
    material = with_edits(material, Edits(removed_passages=("Will", "absent")))
    assert [effect.sentence for effect in material.edit_effects] == [
        'The name "Will" was removed in 2 places, from 1 known text and 1 questioned text.',
        '"absent" was to be removed, but is in no text.',
    ]


def test_pending_question_names_no_command_line_option(posts):
    table = Source("t.csv", b"one,two\nhello,there")
    file, _ = Material.of(posts.case.with_sources("known", [table]), posts).files
    assert "Choose the text column" in file.pending_question and "--" not in file.pending_question


@pytest.mark.slow
def test_results_of_earlier_versions(read_kept_case):
    results = read_kept_case("version-1").case.earlier
    sentences = {result.title: result.sentence for result in results}
    assert "right on 94.6% of 56" in sentences["Evaluation: fusion"]
    assert "points to Ron" in sentences["Examination: ransom-note"]
    assert "points to Ron" in sentences["Answer for questioned text 1 of 2: fusion"]
    assert "Ron wrote the questioned text. It is about 12 times" in sentences["Verification"]
    assert "53.2% of 47" in read_kept_case("version-2").case.earlier[0].sentence


@pytest.mark.slow
def test_reader_differences(read_kept_case):
    rereadings = Material.of(read_kept_case("version-1-exports").case).case.rereadings
    sentences = {rereading.sentence.split()[0]: rereading.sentence for rereading in rereadings}
    assert sentences["chat.txt"].endswith("than by nonstd 0.1.0: 1 text newly read.")
    assert "same columns" in sentences["essays.csv"]
