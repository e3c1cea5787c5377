import msgspec
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.corpus.corpus import Corpus
from nonstd.corpus.duplicates import merge_groups_with_duplicates
from nonstd.corpus.edits import Edits


def build_numbered_corpus(authors, texts, **columns):
    ids = [f"t{number}" for number in range(len(texts))]
    return Corpus(pd.DataFrame({"id": ids, "author": authors, "text": texts, **columns}))


CORPUS = build_numbered_corpus(
    ["A", "a", "B", "C", None], list("vwxyz"), group=["1", "1", "1", "2", None]
)


def test_corrections_merges_and_filters_apply_serialize_and_undo():
    edits = Edits(excluded_authors=("B",), subset=("group", ("1",)))
    edits = edits.with_merged(["A", "a"], "A").with_merged(["A"], "Ann").with_author("t0", None)
    edited = edits.apply(CORPUS)
    assert dict(zip(edited.ids, edited.authors, strict=True)) == {
        "t0": None,
        "t1": "Ann",
        "t4": None,
    }
    assert len(edits.describe()) == 5
    assert msgspec.json.decode(msgspec.json.encode(edits), type=Edits) == edits
    for _, field_name, item in list(edits.iter_entries()):
        edits = edits.without_edit(field_name, item)
    assert edits.apply(CORPUS) is CORPUS


def test_joining_separates_authors_and_skips_questioned_texts():
    texts = ["a b", "q", "c d", "x", "e f", "g h", "i", "r"]
    authors = ["A", None, "A", "B", "A", "A", "A", None]
    joined = Edits(join_words=4).apply(
        build_numbered_corpus(authors, texts, group=list("11111222"))
    )
    assert list(joined.texts) == ["a b\nc d", "q", "x", "e f\ng h\ni", "r"]
    assert list(joined.ids) == ["t0 +1", "t1", "t3", "t4 +2", "t7"]
    assert list(joined.column("group")) == ["1", "1", "1", None, "2"]


def test_chunks_end_at_sentences_and_share_group():
    text = "a b c d e f g h i. j k l m n o p"
    split = Edits(split_words=8).apply(build_numbered_corpus(["A", "A"], [text, "short"]))
    assert list(split.texts) == ["a b c d e f g h i.", "j k l m n o p", "short"]
    assert list(merge_groups_with_duplicates(split.texts, split.column("origin"))) == [0, 0, 1]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.text("ab. \n", max_size=60).filter(str.strip), min_size=1, max_size=5),
    st.integers(1, 9),
    st.integers(1, 9),
)
def test_joining_and_splitting_preserve_words(texts, join_words, split_words):
    edited = Edits(join_words=join_words, split_words=split_words).apply(
        build_numbered_corpus("A", texts)
    )
    assert sorted(" ".join(edited.texts).split()) == sorted(" ".join(texts).split())
    assert len(set(edited.ids)) == len(edited)


def test_edits_accept_empty_intermediate_corpus():
    edits = Edits(
        excluded_authors=("A",),
        removed_passages=("x",),
        drop_repeats=True,
        join_words=5,
        split_words=5,
    )
    assert len(edits.apply(build_numbered_corpus(["A"], ["x y"]))) == 0


def test_drop_repeats_keeps_first_single_author_duplicate():
    corpus = build_numbered_corpus(
        ["A", "A", "A", "B", None], ["own", "own", "both", "both", "own"]
    )
    assert list(Edits(drop_repeats=True).apply(corpus).ids) == ["t0", "t4"]
