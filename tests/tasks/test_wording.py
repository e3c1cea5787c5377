"""The sentences of verification, clustering, linking and segmentation."""

from dataclasses import replace

import numpy as np
import pytest

from nonstd.scoring.change_points import ChangePoint, WriterSegment
from nonstd.tasks.clustering.results import ClusteringResult, ClusteringWarning, TextStatus
from nonstd.tasks.linking.results import LinkingResult, LinkingWarning, Repost, SplitHalfValidation
from nonstd.tasks.segmentation import SegmentationResult
from nonstd.tasks.verification import sentences
from nonstd.tasks.verification.results import ReasonCode, VerificationResult

QUESTION = VerificationResult.from_question("Ann", 100, 50)
NO_GROUPS = ClusteringResult(np.arange(4), (), (TextStatus.SINGLETON,) * 4, np.zeros((4, 2)))
NO_LINKS = LinkingResult(("ann",), ("bob",), np.array([-1.0]), 4)
NO_CHANGES = SegmentationResult((), (WriterSegment(0, 9, 0, 90),), False, False, np.zeros((0, 2)))


@pytest.mark.parametrize(
    ("ratio", "text", "support"),
    [
        (1, "1", "no support either way"),
        (1 / 1.9, "1/1.9", "no support either way"),
        (2, "2", "weak support"),
        (9.99, "10", "moderate support"),
        (1 / 34.6, "1/35", "moderate support"),
        (147, "150", "moderately strong support"),
    ],
)
def test_the_verbal_scale_follows_the_printed_ratio(ratio, text, support):
    result = replace(QUESTION, log10_lr=np.log10(ratio))
    assert (sentences.format_ratio(result.log10_lr), result.support) == (text, support)


@pytest.mark.parametrize(
    ("log10_lr", "expected"),
    [
        (1, "support for the proposition that Ann wrote the questioned text"),
        (-1, "support for the proposition that someone else"),
    ],
)
def test_the_sentence_names_the_favoured_proposition(log10_lr, expected):
    assert expected in replace(QUESTION, log10_lr=log10_lr).sentence


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (QUESTION.with_reason(ReasonCode.COPIED, "Why.").sentence, "ratio is given. Why."),
        (sentences.describe_too_few_authors(0, 8, None), "there are none."),
        (sentences.describe_too_few_authors(1, 8, None), "there is 1."),
        (sentences.describe_too_few_authors(7, 8, "Ron"), "at least 8 other people"),
        (sentences.describe_too_few_authors(7, 8, "Ron"), "the same kind of text as Ron"),
        (sentences.describe_too_little_text("questioned", 3, 10), "3 questioned words"),
        (sentences.describe_no_discrimination(1.004), "Cllr 1.00"),
        (sentences.describe_failed_controls(2, 3), "2 of 3 would also be taken for the suspect"),
        (sentences.describe_copied_passages(25, 8), "25 words in passages that also stand"),
        (sentences.describe_truncation(400, 3_000), "400 of the 3,000 known words"),
        (sentences.describe_capped_ratio(np.log10(60), 20), "capped at 60: 20 reference authors"),
        (sentences.describe_excluded_authors(["w3"]), "“w3”"),
        (sentences.describe_validation(9, (80, 20), (10, 90), (0.1, 0.2), 0.5), "18 of 90 diff"),
        (sentences.COPIED_REASON, "repeats a known text"),
        (sentences.QUESTIONED_LABEL_REASON, "another kind of writing"),
        (ClusteringWarning.SINGLE_CLUSTER, "nobody to set them against"),
        (LinkingWarning.FEW_ACCOUNTS, "So few accounts"),
        (Repost("bot", "ann", (1, 2), (3, 4), 8, True).sentence, "bot reposts ann: 2 of its 8"),
        (Repost("bot", "ann", (1, 2), (3, 4), 8, False).sentence, "no dates tell which"),
        (SplitHalfValidation(8, 2).sentence, "8 of this case's accounts were cut"),
        (SplitHalfValidation(0, 0).sentence, "No account"),
    ],
)
def test_a_sentence_states_its_facts(sentence, expected):
    assert expected in sentence


@pytest.mark.parametrize("result", [NO_GROUPS, NO_LINKS, NO_CHANGES])
def test_a_negative_finding_clears_nobody(result):
    assert result.headline.startswith("No ") and "clears nobody" in result.sentence


@pytest.mark.parametrize(
    "result",
    [
        replace(NO_GROUPS, points=np.full((4, 2), np.nan)),
        LinkingResult((), (), np.zeros(0), 0),
        replace(NO_CHANGES, is_too_short=True),
    ],
)
def test_an_analysis_that_compared_nothing_reports_no_finding(result):
    assert result.headline == "Too little text"
    assert "clears nobody" in result.sentence and "alike enough" not in result.sentence


def test_a_linking_sentence_includes_the_reposts():
    repost = Repost("bot", "ann", (1,), (2,), 1, True)
    sentence = replace(NO_LINKS, scores=np.array([1.0]), reposts=(repost,)).sentence
    assert sentence.startswith("ann and bob may be one person.") and repost.sentence in sentence


def test_a_change_point_is_numbered_from_one():
    segments = WriterSegment(0, 4, 0, 40), WriterSegment(4, 9, 1, 50)
    result = replace(NO_CHANGES, changes=(ChangePoint(4, 3, 5, 1.0),), segments=segments)
    assert result.headline == "1 change of writer" and "at message 5." in result.sentence
