import random

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from nonstd.evidence.habits import UsageCounts, compare_rates, contrast_habits
from nonstd.evidence.highlighting import build_evidence
from nonstd.evidence.text_index import TextIndex
from nonstd.evidence.variants import build_variant_table
from nonstd.features.habits import LAYOUT_CHOICES


def generate_essays(label, count, topic, preposition="on", seed=0):
    """Generate texts that differ only in a topic word and one function word."""
    rng, nouns = random.Random(f"{label} {seed}"), ["people", "power", "state", "laws", topic]

    def generate_sentence():
        first, second, third = rng.choices(nouns, k=3)
        word = rng.choice(["on", preposition])
        return f"The {first} must depend {word} the {second} of the {third}."

    return TextIndex(
        label, [" ".join(generate_sentence() for _ in range(12)) for _ in range(count)]
    )


@pytest.fixture(scope="module")
def papers():
    return (
        generate_essays("disputed", 1, "departments"),
        generate_essays("Madison", 12, "departments"),
        generate_essays("Hamilton", 12, "army", "upon"),
    )


def test_absence_is_evidence_and_topic_is_not(papers):
    evidence = build_evidence(*papers)
    absent, present = evidence.habits_for
    assert [habit.runner_up.examples[0].match for habit in (absent, present)] == ["upon", "on"]
    use_count = sum(text.count("upon") for text in papers[2].texts)
    assert (absent.uses, absent.leader.uses, absent.runner_up.uses) == (0, 0, use_count)
    assert (absent.runner_up.words, absent.runner_up.chances) == (12 * 12 * 10, None)
    assert evidence.habits_against == ()
    assert {papers[0].texts[0][span.start : span.end] for span in evidence.shades} == {"on"}


def test_highlighted_content_words_are_listed_as_topic_words(papers):
    text = papers[0].texts[0]
    weights, start = np.zeros(len(text)), text.index("departments")
    weights[start : start + 11] = 0.1
    evidence = build_evidence(*papers, weights)
    assert evidence.topic_words == ("departments",)
    assert [(span.start, span.end) for span in evidence.shades] == [(start, start + 11)]
    assert evidence.shades[0].weight == pytest.approx(1.1)


def test_shared_habit_is_not_listed():
    first = TextIndex("a", ["Yes it is"] * 66 + ["yes it is"] * 3)
    second = TextIndex("b", ["Yes it is"] * 12 + ["yes it is"])
    evidence = build_evidence(TextIndex("q", ["Yes it is"]), first, second)
    assert evidence.habits_for == evidence.habits_against == contrast_habits(first, second) == ()


@pytest.mark.parametrize("seed", range(5))
def test_texts_of_one_style_have_no_contrasting_habits(seed):
    first, second = (generate_essays(name, 8, name, "upon", seed) for name in ("army", "navy"))
    assert contrast_habits(first, second) == ()


def test_two_sets_are_contrasted_without_a_questioned_text():
    before = TextIndex("before", ["see you at the gate"] * 15)
    after = TextIndex("after", ["see u at the gate"] * 15)
    signs = {
        (habit.leader.examples or habit.runner_up.examples)[0].match: np.sign(habit.weight)
        for habit in contrast_habits(before, after)
        if habit.leader.chances
    }
    assert signs == {"you": 1, "u": -1}


def test_statistic_is_the_log_likelihood_and_a_burst_is_not_significant():
    word_counts = np.full(10, 500)
    absent, uniform = (UsageCounts(np.full(10, count), word_counts) for count in (0, 2))
    table = [[20, 4_980], [0, 5_000]]
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert compare_rates(uniform, absent).statistic == pytest.approx(expected)
    assert compare_rates(absent, uniform).statistic == pytest.approx(-expected)
    assert compare_rates(UsageCounts(np.array([20, *[0] * 9]), word_counts), absent) is None


def test_variant_table_counts_opportunities_for_a_single_suspect():
    note = TextIndex("note", ["whilst u wait i dont mind"])
    suspect = TextIndex("Ann", ["while you wait", "whilst u sit and u read", "I don't"], "xyz")
    rows = {row.variant: row for row in build_variant_table(note, [suspect])}
    cells = {variant: (row.others[0].uses, row.others[0].chances) for variant, row in rows.items()}
    assert [cells[name] for name in ("u", "whilst", "dont", "i")] == [
        (2, 3),
        (1, 2),
        (0, 1),
        (0, 1),
    ]
    examples = [(example.text_id, example.match) for example in rows["whilst"].others[0].examples]
    assert examples == [("y", "whilst"), ("x", "while")]
    assert max(rows["whilst"].population) < 0.2 < max(rows["u"].population) < 0.9


@pytest.mark.parametrize(
    ("choice", "label", "positive", "negative"),
    [
        ("Spaces between sentences", "two spaces", "Yes.  No", "Yes. No.   Maybe"),
        ("Spaces between sentences", "no space", "came.Then we", "see example.com"),
        ("Start of a text", "a small letter", " yes", "Yes no"),
        ("After a comma", "no space", "yes,no", "1,000, yes"),
        ("The word I", "i", "so i'm off", "i.e. it is I"),
        ("Dots", "...", "so... yes", "so.... yes.."),
        ("Dots", "..", "so.. yes", "so... yes...."),
        ("Exclamation marks", "!!", "so!! yes", "so!!! yes! what?!!"),
        ("End of a text", "a full stop", "Yes.\n", "Yes..."),
        ("End of a text", "dots", "Yes...", "So... yes."),
        ("Before a comma or full stop", "a space", "yes , no", "yes ... .5"),
    ],
)
def test_layout_variant_patterns(choice, label, positive, negative):
    [variant] = [variant for variant in LAYOUT_CHOICES[choice] if variant.label == label]
    assert variant.pattern.search(positive)
    assert not variant.pattern.search(negative)


@pytest.mark.parametrize("text", ["", " ", "...", "\ud800 a"])
def test_degenerate_text_has_no_highlights(papers, text):
    evidence = build_evidence(TextIndex("q", [text]), *papers[1:], np.zeros(len(text)))
    assert evidence.shades == ()
