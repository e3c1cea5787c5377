"""The sentences of attribution and of native language identification."""

import pandas as pd
import pytest

import nonstd
from nonstd.evidence.ranking import CandidateRanker
from nonstd.evidence.results import AbstentionReason
from nonstd.presentation.result_tables import format_marker_table
from nonstd.tasks.attribution import sentences
from nonstd.tasks.attribution.results import Answer, CheckId, Outcome, Validation
from nonstd.tasks.native_language import exclude_own_author, rank_languages

KNOWN = (["lol that was good", "omg that was bad"], ["a", "b"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "Too little text: 0 words cannot point to anybody. Nobody is ruled out."),
        ("that was plain", "the text has none"),
        ("well brb", "no known text has any of the 1 in this text"),
        ("lol omg", "shared by a and b"),
        ("well lol", "a comes closest by this method"),
        ("lol that was good", "the text repeats known text 1, which shows copying"),
    ],
)
def test_answer_sentence_gives_the_reason(text, expected):
    [answer] = nonstd.attribute(*KNOWN, [text], method="unification")
    assert expected in answer.sentence
    assert answer.notes[0].startswith("Fewer than 5 separate texts are known for a and b")


@pytest.mark.parametrize(
    ("reason", "probability", "expected"),
    [
        (None, 0, "about 1 in 100 times. This is evidence"),
        (None, 0.043, "about 1 in 25 times"),
        (None, 0.2, "about 1 in 5 times. This is weak evidence"),
        (AbstentionReason.PROBABLE_IMPOSTOR, 0.9, "about 9 in 10 times"),
        (AbstentionReason.PROBABLE_IMPOSTOR, 1, "about 99 in 100 times"),
        (AbstentionReason.TOO_FEW_HABITS, 0.5, "Nobody is ruled out"),
        (AbstentionReason.CHANCE_LEVEL_ACCURACY, 0.5, "no better than guessing"),
        (AbstentionReason.FEW_KNOWN_TEXTS, 0.5, "too few known texts"),
        (AbstentionReason.SMALL_MARGIN, 0.5, "neither Ann nor {Bob} is clearly ahead"),
        (AbstentionReason.POSSIBLE_IMPOSTOR, 0.5, "the closest is Ann"),
    ],
)
def test_decision_sentence_has_no_percentage(reason, probability, expected):
    sentence = sentences.format_decision(reason, "Ann", "{Bob}", 5, 12, probability)
    assert expected in sentence and "%" not in sentence


@pytest.mark.parametrize(
    ("outcome", "method", "expected"),
    [
        (Outcome.NAMED, "fusion", "Points to Ann"),
        (Outcome.NAMED, "delta", "Closest of these: Ann"),
        (Outcome.NONE_OF_THESE, "fusion", "None of these"),
    ],
)
def test_headline(outcome, method, expected):
    assert Answer("Ann", outcome, "", (), 2, method, 10).headline == expected


@pytest.mark.parametrize(
    ("wording", "finding", "cause"),
    [
        (sentences.format_copies(["x1"], ["Ann"], None), "remove it there", "repeats x1"),
        (
            sentences.format_copies(["x1"], ["Ann"], "Ann still comes first"),
            "Without the copied text, Ann still",
            "repeats x1",
        ),
        (
            sentences.format_other_genre(["far more commas"]),
            "far more commas",
            "seems to be of another",
        ),
        (sentences.DECLARED_GENRE, "its file", "another kind"),
        (sentences.format_writers({"Ann": 40, "Bob": 1}), "1 word to Bob", "Ann and Bob"),
        (
            sentences.format_passages({"Bye": ("boilerplate", ["Ann"])}, "Bob comes first", False),
            "Yes. It holds “Bye” (boilerplate of Ann)",
            "rests on “Bye”",
        ),
        (
            sentences.format_validation(Validation(30, 20, 12, 4, 16), 3),
            "a wrong one for 16 and nobody for 10",
            "16 of the method's 20 names were wrong",
        ),
        (sentences.format_impostor_trials(50, 7), "Of 50 such texts, 7 fitted", "often fit"),
        (sentences.format_topic("a", "b", False), "a is hardly ahead of b", "match with a"),
    ],
)
def test_check_wording(wording, finding, cause):
    assert finding in wording[0] and cause in wording[1]


@pytest.mark.parametrize(
    ("new_top", "new_outcome", "expected"),
    [
        (None, Outcome.CANNOT_TELL, "nobody comes first"),
        ("Bob", Outcome.NAMED, "Bob comes first instead of Ann"),
        ("Ann", Outcome.NAMED, "Ann still fits closely enough to be named"),
        (
            "Ann",
            Outcome.CANNOT_TELL,
            "Ann still comes first, but the answer would be “cannot tell”",
        ),
    ],
)
def test_change_clause(new_top, new_outcome, expected):
    assert sentences.format_change("Ann", new_top, Outcome.NAMED, new_outcome) == expected


def test_every_check_has_a_title():
    assert sentences.CHECK_TITLES.keys() == set(CheckId)


@pytest.mark.slow
def test_native_language_wording():
    essays = nonstd.read("demo-languages")
    frame = essays.to_frame()
    is_dropped = frame["native_language"].eq("Persian") & frame.duplicated("native_language")
    known, note = exclude_own_author(essays.take(~is_dropped), essays.texts[0])
    answer = rank_languages(CandidateRanker().fit(known, "native_language"), essays.texts[0], note)
    assert answer.headline.startswith("Closest of these: Turkish")
    assert "(writer-01-phones)" in answer.warnings[0] and "1 other text" in answer.warnings[0]
    assert "Too few writers are known for Persian to be recognised." in answer.warnings

    small = essays.take(frame.groupby("native_language").head(3).index)
    answer = rank_languages(CandidateRanker().fit(small, "native_language"), essays.texts[-1])
    assert answer.headline == "Too few writers to tell" and "%" not in answer.sentence


@pytest.mark.parametrize(
    ("feature", "mean", "name", "amount"),
    [
        ("semicolons per character", 7.7e-05, "semicolons", "0.8 in 10,000 characters"),
        ("“the” per word", 0.0452, "“the”", "45 in 1,000 words"),
        ("“per” per word", 1e-6, "“per”", "under 0.1 in 1,000 words"),
        ("words per sentence", 12.4, "words per sentence", "12 on average"),
        ("entropy", 0, "varied words (entropy)", "none"),
    ],
)
def test_language_marker_wording(feature, mean, name, amount):
    row = format_marker_table(pd.DataFrame({"feature": [feature], "mean": mean, "others": 0})).iloc[
        0
    ]
    assert (row["feature"], row["here"]) == (name, amount)
