import pickle

import pytest

import nonstd
from nonstd.case.results import decode_result, encode_result
from nonstd.tasks.segmentation import SegmentationResult, SegmentationWarning

pytestmark = pytest.mark.slow

MESSAGES = list(nonstd.read("demo-phone").texts)


def test_a_second_author_and_the_first_ones_return_are_detected():
    result = nonstd.segment(MESSAGES)
    assert result.boundaries == pytest.approx([24, 40], abs=1)
    assert [segment.writer for segment in result.segments] == [0, 1, 0]
    assert all(change.earliest <= change.position <= change.latest for change in result.changes)
    assert (result.segments[0].start, result.segments[-1].end) == (0, len(MESSAGES))
    assert result.warnings == ()
    decoded = decode_result(encode_result(result), SegmentationResult)
    for copy in (decoded, pickle.loads(pickle.dumps(result))):
        assert copy.to_frame().equals(result.to_frame())


@pytest.mark.parametrize("author", ["Ron", "Maya", "Helen"])
def test_one_author_on_many_topics_has_no_change_point(author):
    demo = nonstd.read("demo")
    result = nonstd.segment(demo.texts.take(demo.authors == author))
    assert result.boundaries == [] and not result.is_too_short


def test_a_document_gives_offsets_at_the_start_of_a_paragraph():
    texts = nonstd.read("demo-suggestions").texts
    first, second = ("\n\n".join(texts.take(rows)) for rows in ([2, 3, 7, 11, 13], [1, 5, 6, 12]))
    assert nonstd.segment(f"{first}\n\n{second}").boundaries == [len(first) + 2]
    assert nonstd.segment(first).boundaries == []


def test_blanks_and_duplicates_cause_no_change_point_and_shift_no_index():
    assert nonstd.segment(MESSAGES[:24] + ["ok thx pls send it"] * 30).boundaries == []
    expected = [position + 2 for position in nonstd.segment(MESSAGES).boundaries]
    assert nonstd.segment(["", " ", *MESSAGES]).boundaries == expected


@pytest.mark.parametrize("texts", ["", [], [""], "Too short.", ["a", "b"], ["!"] * 300])
def test_too_little_text_is_reported(texts):
    result = nonstd.segment(texts)
    assert result.boundaries == [] and result.is_too_short


@pytest.mark.parametrize("is_document", [False, True])
def test_text_that_is_not_english_prose_gets_a_warning(is_document):
    texts = [f"{message[::-1]}." for message in MESSAGES]
    result = nonstd.segment("\n\n".join(texts) if is_document else iter(texts))
    assert result.warnings == (SegmentationWarning.NOT_PROSE,)


def test_a_history_over_the_limit_is_rejected():
    with pytest.raises(nonstd.InputError, match="maximum is 50,000"):
        nonstd.segment(["hi"] * 50_001)


def test_a_segments_word_count_matches_the_scanner():
    messages = [*MESSAGES, " ".join(MESSAGES[-8:] * 3)]
    for segment in nonstd.segment(messages).segments:
        texts = messages[segment.start : segment.end]
        assert segment.word_count == sum(nonstd.scan(text).words for text in texts)
