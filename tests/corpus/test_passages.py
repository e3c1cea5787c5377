import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.corpus.passages import compute_removal, find_passages, remove_passages


@pytest.mark.parametrize(
    ("text", "passage", "expected"),
    [
        ("Annual leave, says ANN today", "ann", "Annual leave, says today"),
        ("ok  then\n\nSent from\nmy phone\n", "sent from my phone", "ok  then"),
        ("(c) x.* hello ", "(c) x.*", "hello "),
        ("nothing  here ", "absent", "nothing  here "),
    ],
)
def test_remove_passages(text, passage, expected):
    assert remove_passages(text, [passage]) == expected


@pytest.mark.parametrize(
    "annotated",
    [
        "[Will] said he will come. Will you? I will.",
        "ask [Will] about it, or WILL you not",
        "hi [will], i will do it. will do\ncheers [will]",
        "see you there\n\n- [will] xx",
        "[will] here. its my will, and free will is hard",
        "@[will] [Will]'s dog. Will it bite?",
        "[Will] laughed. Good luck with the will",
        "Mark my words, [Mark] will mark it. Hit the mark. [Mark]",
        "[ann] and [ANN] and [Ann], but no annual",
    ],
)
def test_ambiguous_name_matches_only_as_name(annotated):
    text = annotated.replace("[", "").replace("]", "")
    for start, end, _ in reversed(list(find_passages(text, "Will", "Mark", "Ann"))):
        text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    assert text == annotated


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(["ann", "x", " ", " ", "\n", ","]), max_size=12).map("".join))
def test_removal_maps_offsets_to_original_text(text):
    removal = compute_removal(text, ["ann"])
    remaining = removal.remaining_text
    offsets = map(removal.to_original_offset, range(len(remaining)))
    assert [text[offset] for offset in offsets] == list(remaining)
    assert "".join(remaining.split()) == "".join(re.sub(r"\bann\b", "", text).split())
