import pytest

from nonstd.evidence.habits import contrast_habits
from nonstd.evidence.highlighting import build_evidence
from nonstd.evidence.results import HabitUsage
from nonstd.evidence.text_index import TextIndex


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("see you at the gate", "see u at the gate", "writes “you”, not “u”"),
        ("see u at the gate", "see you at the gate", "writes “u” for “you”"),
        ("over teh gate", "over the gate", "writes “teh” for “the”"),
        ("Stop.  Wait here.", "Stop. Wait here.", "puts two spaces between sentences"),
        ("wait here!!! now", "wait here! now", "“!!!”"),
        ("wait upon the gate", "wait at the gate", "uses “upon”"),
    ],
)
def test_habit_description(first, second, expected):
    habits = contrast_habits(TextIndex("a", [first] * 15), TextIndex("b", [second] * 15))
    assert any(expected in habit.description for habit in habits if habit.weight > 0)


def test_absent_habit_and_legend():
    ann, bob = (
        TextIndex(name, [f"we wait {word} it"] * 30)
        for name, word in (("Ann", "on"), ("Bob", "upon"))
    )
    evidence = build_evidence(TextIndex("note", ["we wait on it"] * 5), ann, bob)
    assert "does not use “upon”" in [habit.description for habit in evidence.habits_for]
    assert evidence.sentence.startswith("Shading shows the habits that speak for Ann or Bob.")


@pytest.mark.parametrize(
    ("use_count", "word_count", "opportunity_count", "expected"),
    [
        (2, 9, 3, "2 of 3 chances"),
        (0, 9, 1, "0 of 1 chance"),
        (0, 9, 0, "never came up"),
        (2, 900, None, "twice in 900 words"),
        (72, 1_440, None, "50 in 1,000 words"),
        (5, 2_000, None, "2.5 in 1,000 words"),
    ],
)
def test_usage_summary(use_count, word_count, opportunity_count, expected):
    assert HabitUsage("Ann", use_count, 1, 1, (), word_count, opportunity_count).summary == expected
