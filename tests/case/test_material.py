"""Edits stay on their texts and authors when files are added, removed or read differently."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd import InputError
from nonstd.case.case import Case, demo_case
from nonstd.case.file import SavedCase, read_case, write_case
from nonstd.case.material import Material
from nonstd.corpus.edits import Edits
from nonstd.reading.sources import Source

COLLIDING_SOURCES = [
    *(Source(f"{name}.csv", f"id,author,text\n1,A,{name}1\n2,,{name}2".encode()) for name in "ab"),
    *(Source("note.txt", text) for text in (b"first note", b"second note")),
]


def add_sources(material, role, *sources):
    return Material.of(material.case.with_sources(role, sources), material)


def remove_source(material, role, source):
    return Material.of(material.case.without_source(role, source), material)


def reopen_case(material, previous=None):
    return Material.of(read_case(write_case(SavedCase(material.case))).case, previous)


def index_by_id(corpus):
    return dict(zip(corpus.ids, corpus.texts, strict=True))


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(COLLIDING_SOURCES), st.sampled_from(["known", "questioned", None])
        )
    )
)
def test_questioned_ids_are_never_reused_and_no_text_changes_its_id(steps):
    material, texts_by_id = Material.of(Case()), {}
    for source, role in steps[:12]:
        previous = material
        if role is None:
            material = reopen_case(material)
        elif source in material.case.get_sources(role):
            material = remove_source(material, role, source)
        else:
            material = add_sources(material, role, source)
        for text_id, text in index_by_id(material.questioned).items():
            assert texts_by_id.setdefault(text_id, text) == text
        for shared_role in previous.load_results.keys() & material.load_results.keys():
            old, new = (
                index_by_id(version.load_results[shared_role].corpus).items()
                for version in (previous, material)
            )
            assert old <= new or new <= old


def test_pasted_text_does_not_reuse_a_removed_name(posts):
    pasted = posts.case.create_pasted_source("lol")
    material = remove_source(add_sources(posts, "questioned", pasted), "questioned", pasted)
    assert reopen_case(material).case.create_pasted_source("omg").name == "pasted-2.txt"
    assert "lol" not in repr(material.case.id_registry.to_table().to_pylist())


def test_edits_apply_again_to_a_restored_file_but_not_to_another_of_its_name(posts, with_edits):
    (source,) = posts.case.known
    edited = with_edits(posts, Edits().with_author("posts:1", "B").with_excluded_authors(["C"]))
    emptied = reopen_case(remove_source(edited, "known", source))
    assert not any(effect.is_applied for effect in emptied.edit_effects)
    assert list(add_sources(emptied, "known", source).known.authors) == ["B", "B"]
    other = Source("posts.csv", b"author,text\nA,other")
    assert list(add_sources(emptied, "known", other).known.authors) == ["A"]


def test_edit_stays_on_its_text_when_reading_options_change(posts, with_edits):
    edited = with_edits(posts, Edits(excluded_texts=("posts:2",)))
    options = {"header": False, "text_column": "column 2", "author_column": "column 1"}
    case = edited.case.with_reading_options("known", *posts.case.known, **options)
    texts = list(Material.of(case, edited).known.texts)
    assert texts == ["text", "one", "three", "Will you ask Will?"]


def test_excluded_author_stays_excluded_when_renamed(posts, with_edits):
    material = with_edits(posts, Edits().with_excluded_authors(["C"]))
    author_id = material.case.edits.get_author_id("C")
    for old, new in [("C", "Carol"), ("Carol", "Caz"), ("B", "C")]:
        material = with_edits(material, material.case.edits.with_merged([old], new))
        assert list(material.known.texts) == ["one", "two"]
    assert material.case.edits.get_author_name(author_id) == "Caz"
    assert [(effect.field_name, effect.is_applied) for effect in material.edit_effects] == [
        ("renamed", True),
        ("renamed", True),
        ("excluded_authors", True),
    ]


def test_exclusion_by_a_new_name_survives_undoing_the_renaming(posts):
    edits = Edits(renamed=(("C", "Carol"),), excluded_authors=("Carol",))
    assert list(edits.without_edit("renamed").apply(posts.known).authors) == ["A", "B"]


def test_merging_with_an_included_author_cancels_an_exclusion(posts, with_edits):
    merged = with_edits(posts, Edits().with_excluded_authors(["C"]).with_merged(["B", "C"], "B"))
    assert list(merged.known.authors) == ["A", "B", "B", "B"]
    assert [effect.is_applied for effect in merged.edit_effects] == [True, False]


def test_correction_may_reuse_a_merged_name(posts):
    edits = Edits().with_merged(["B", "C"], "B").with_author("posts:1", "C")
    assert list(edits.apply(posts.known).authors) == ["C", "B", "B", "B"]
    assert list(edits.with_excluded_authors(["C"]).apply(posts.known).authors) == ["B", "B", "B"]
    assert list(edits.without_edit("renamed").apply(posts.known).authors) == ["C", "B", "C", "C"]


def test_saved_case_with_only_unusable_files_opens(posts):
    valid, damaged = Source("valid.txt", b"lol"), Source("damaged.docx", b"no zip")
    material = remove_source(add_sources(posts, "questioned", valid, damaged), "questioned", valid)
    assert reopen_case(material, Material.of(demo_case())).case.questioned == (damaged,)


def test_removed_passages_are_located_in_the_original(posts, with_edits):
    material = add_sources(posts, "questioned", Source("note.txt", b"I will go. Thanks, Will"))
    material = with_edits(material, Edits(removed_passages=("Will", "absent")))
    assert list(material.questioned.texts) == ["I will go. Thanks,"]
    effects = [(effect.item, effect.is_applied) for effect in material.edit_effects]
    assert effects == [("Will", True), ("absent", False)]
    original = material.get_original("note.txt")
    assert (original.text, original.spans) == ("I will go. Thanks, Will", ((18, 23),))
    assert material.get_original("posts:4", "known").to_original_offset(13) == 17


def test_reference_without_authors_is_rejected_unless_a_column_may_name_them(posts):
    with pytest.raises(InputError, match=r"author.* a\.txt"):
        add_sources(posts, "reference", Source("a.txt", b"hello"))
    table = Source("b.csv", b"text,whose\nhello,Ann")
    assert add_sources(posts, "reference", table).unused_reference_count == 1


def test_edits_move_to_an_overlapping_export_when_the_first_is_removed():
    lines = ["[10:00] <ann> hi\n", "[10:01] <bob> not this\n", "[10:02] <ann> bye\n"]
    older, newer = (Source(f"{end}.log", "".join(lines[:end]).encode()) for end in (2, 3))
    both = Material.of(Case(known=(older, newer), edits=Edits(excluded_texts=("2:2",))))
    material = remove_source(reopen_case(both), "known", older)
    assert index_by_id(material.known) == index_by_id(both.known) == {"2:1": "hi", "3:3": "bye"}


def test_phone_owner_does_not_inherit_the_name_of_another_owner():
    first, second, third = (
        Source(f"{name}.csv", f"type,name,text\nsent,Bob,{name}\nreceived,Bob,k{name}".encode())
        for name in "abc"
    )
    both = Material.of(Case(known=(first, second), edits=Edits().with_merged(["Me"], "Ann")))
    material = reopen_case(remove_source(both, "known", first))
    assert list(material.known.authors) == ["Me (b.csv)", "Bob"]
    assert material.case.rereadings == ()
    material = remove_source(material, "known", second)
    assert add_sources(material, "known", third).known.authors[0] == "Me"


def test_files_are_sorted_by_recency_and_warnings_by_severity(posts):
    first, second = (Source(f"{name}.csv", b"author,text\nA,ok\nB,") for name in "xy")
    material = add_sources(posts, "reference", first)
    material = add_sources(material, "questioned", Source("damaged.docx", b"no zip"), second)
    names = [file.report.name for file in material.files]
    assert names == ["y.csv", "damaged.docx", "x.csv", "posts.csv"]
    assert material.summary.format_warnings()[0].startswith("damaged.docx")


def test_file_with_ambiguous_columns_is_kept_with_a_pending_question(posts):
    ambiguous, complete = add_sources(
        posts, "known", Source("t.csv", b"one,two\nhello,there")
    ).files
    assert ambiguous.report.needs_columns and ambiguous.pending_question == ambiguous.report.error
    assert complete.pending_question is None


@pytest.mark.parametrize("role", ["known", "questioned", "reference"])
def test_forward_only_mail_can_be_included_and_omitted_again(posts, role):
    header = "From: ann@example.org\nDate: 1 Mar 2024 09:00\n\n"
    forward = "---------- Forwarded message ---------\nFrom: Bob <bob@example.org>\n\nsee u there\n"
    material = add_sources(
        posts,
        role,
        Source("own.eml", f"{header}ok lol".encode()),
        Source("fwd.eml", (header + forward).encode()),
    )
    text_counts = []
    for keep in ((), ("forward",), ()):
        source = material.case.get_sources(role)[-1]
        material = Material.of(
            material.case.with_reading_options(role, source, keep=keep), material
        )
        text_counts.append(material.load_results[role].summary.files[-1].text_count)
    assert text_counts == [0, 1, 0]
