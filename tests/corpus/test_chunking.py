import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.corpus.chunking import (
    build_samples,
    find_sentence_spans,
    split_into_chunks,
    truncate_words,
)


def test_samples_truncate_long_texts_and_pool_short_texts():
    assert truncate_words("a  b\nc d", 3) == "a  b\nc"
    samples = build_samples(["a b c d e f", "g h", "i", "j k l", "m"], 4)
    assert samples == [["a b c d"], ["g h", "i"], ["j k l"]]


def test_chunks_end_at_nearby_sentence_boundaries():
    assert split_into_chunks("a b c. d e f g h. i j k l", 4) == ["a b c.", "d e f g h.", "i j k l"]


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(st.text(alphabet="ab .!\n", max_size=200), st.integers(2, 9))
def test_chunks_partition_words(text, word_count):
    chunks = [chunk.split() for chunk in split_into_chunks(text, word_count)]
    assert [word for chunk in chunks for word in chunk] == text.split()
    assert all(len(chunk) <= 2 * word_count for chunk in chunks)


@pytest.mark.parametrize(
    "sentences",
    [["Ask Dr. Lee.", "She knows"], ["a line that was\nwrapped"], ["Really?", "Yes!"], []],
)
def test_sentence_spans(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in find_sentence_spans(text)] == sentences
