import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.corpus.batch import Batch
from nonstd.corpus.duplicates import (
    CopyRelation,
    find_copies,
    find_duplicate_groups,
    merge_groups_with_duplicates,
    remove_copied_passages,
)
from nonstd.errors import InputError

EIGHT_WORDS = "one two three four five six seven eight"
TEXT_LISTS = st.lists(st.text("ab İß.'\n", max_size=60), max_size=5)


def generate_words(seed, word_count=60):
    rng = random.Random(seed)
    return [f"w{int(rng.paretovariate(0.3)) % 5000}" for _ in range(word_count)]


def test_short_exact_duplicates_ignore_case_and_spacing_but_not_punctuation():
    texts = ["See  you", "see you\n", "see you!!", ":)", ":(", ":)", ""]
    assert list(find_duplicate_groups(texts)) == [0, 0, 1, 2, 3, 2, 4]
    assert len(find_duplicate_groups([])) == 0


@pytest.mark.parametrize("word_count", [20, 60, 600])
def test_edited_copies_are_grouped_without_false_positives(word_count):
    originals = [generate_words(seed, word_count) for seed in range(100)]
    copies = [
        ["edit" if index % 20 == 9 else word for index, word in enumerate(words)]
        for words in originals
    ]
    groups = find_duplicate_groups(" ".join(words) for words in originals + copies)
    assert list(groups) == [*range(100)] * 2


def test_formulaic_lines_do_not_chain():
    rng = random.Random(0)
    slots = [[f"{slot}{number}" for number in range(8)] for slot in "abcd"]
    lines = [
        "hi {} i will be at the {} by {} ok {}".format(*map(rng.choice, slots)) for _ in range(3000)
    ]
    groups = list(find_duplicate_groups(set(lines)))
    assert max(map(groups.count, set(groups))) <= 30


def test_long_signature_does_not_group_distinct_messages():
    signature = generate_words("signature", 70)
    messages = [" ".join(generate_words(seed, 15) + signature) for seed in range(100)]
    assert len(set(find_duplicate_groups(messages))) > 50


def test_many_copies_of_one_text_form_one_group():
    copies = [" ".join([*generate_words(1, 200), f"by{number}"]) for number in range(100)]
    assert set(find_duplicate_groups(copies)) == {0}


def test_subset_groups_depend_only_on_subset():
    texts = [" ".join(generate_words(seed % 3)) for seed in range(6)]
    assert list(find_duplicate_groups(Batch(texts).take([4, 0, 1]))) == [0, 1, 0]


def test_groupings_are_merged_with_duplicates():
    texts = ["a", "b", "B", "c", "d", "e"]
    groupings = ["x", "x", None, None, None, None], None, [1, 2, 3, 3, 4, 5]
    assert list(merge_groups_with_duplicates(texts, *groupings)) == [0, 0, 0, 0, 1, 2]
    with pytest.raises(InputError, match="2 groups for 6 texts"):
        merge_groups_with_duplicates(texts, [1, 2])


@pytest.mark.parametrize("step", range(5, 14))
def test_near_duplicate_is_also_copy(step):
    words = [f"w{number}" for number in range(120)]
    edited = [f"x{index}" if index % step == 2 else word for index, word in enumerate(words)]
    texts = [" ".join(words), " ".join(edited)]
    is_duplicate = len(set(find_duplicate_groups(texts))) == 1
    assert is_duplicate or step < 10
    if is_duplicate:
        assert find_copies(texts[:1], texts[1:]) == [{0: CopyRelation.NEAR_DUPLICATE}]


def test_only_later_copy_of_eight_words_is_removed():
    first = f"{EIGHT_WORDS} and then a good many other words that nobody else has used here"
    later = f"Well, she wrote back: {EIGHT_WORDS.upper()}! Quite so, I said to her at once."
    seven = "They counted one two three four five six seven times before going home to bed"
    expected = "Well, she wrote back: Quite so, I said to her at once."
    assert remove_copied_passages([first, later, seven, first]) == [first, expected, seven, ""]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(TEXT_LISTS)
def test_removal_yields_subsequences_and_keeps_first_text(texts):
    results = remove_copied_passages(texts)
    assert results[:1] == texts[:1]
    for text, result in zip(texts, results, strict=True):
        characters = iter(text)
        assert all(character in characters for character in result)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(TEXT_LISTS)
def test_preserve_offsets_keeps_same_words_at_original_offsets(texts):
    padded_texts = remove_copied_passages(texts, preserve_offsets=True)
    for text, result, padded in zip(
        texts, remove_copied_passages(texts), padded_texts, strict=True
    ):
        assert "".join(padded.split()) == "".join(result.split())
        assert all(new in (old, " ") for old, new in zip(text, padded, strict=bool(padded)))
