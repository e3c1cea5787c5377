import random
import re
from itertools import pairwise

import numpy as np
import pytest

from nonstd.corpus.chunking import TEXT_SEPARATOR
from nonstd.errors import InputError
from nonstd.evidence.ranking import CandidateRanker
from nonstd.models.registry import METHODS
from nonstd.tasks.attribution.classifier import OpenSetClassifier
from nonstd.tasks.attribution.pipeline import attribute_questions


def find_habit(habits, matches):
    """Return the strongest habit whose occurrences in the questioned text are `matches`."""
    return next(
        habit
        for habit in habits
        if [example.match for example in habit.questioned.examples] == matches
    )


def remove_spans(text, spans):
    for start, end in sorted(spans, reverse=True):
        text = text[:start].removesuffix(" ") + text[end:]
    return text


@pytest.mark.parametrize("author", ["ann", "cat", "dan", "eve"])
@pytest.mark.slow
def test_removing_top_highlights_lowers_the_margin_most(classifier, text_factory, author):
    rng = random.Random(0)
    for text in text_factory(author, 4, seed=1):
        evidence = classifier.explain(text)
        top, runner_up = map(classifier.class_names_.index, (evidence.leader, evidence.runner_up))
        strongest = sorted(evidence.shades, key=lambda highlight: -highlight.weight)[:4]
        spans = [(highlight.start, highlight.end) for highlight in strongest]
        other_spans = [
            word.span() for word in re.finditer(r"\w+", text) if word.span() not in spans
        ]
        removals = [spans, *(rng.sample(other_spans, 4) for _ in range(3))]
        scores = classifier.score_questions([[remove_spans(text, removal)] for removal in removals])
        margins = scores[:, top] - scores[:, runner_up]
        assert margins[0] < min(margins[1:])


def test_habit_has_counts_and_examples_from_the_known_texts(classifier, known):
    evidence = classifier.explain("u know the train is late and u can stay lol u said so")
    habit = find_habit(evidence.habits_for, ["u"] * 3)
    texts = dict(zip(known.ids, known.texts, strict=True))
    counts = [text.split().count("u") for key, text in texts.items() if key.startswith("ann")]
    assert (evidence.leader, habit.uses) == ("ann", 3)
    assert (habit.leader.uses, habit.leader.texts_with) == (sum(counts), np.count_nonzero(counts))
    rival_texts = [text for key, text in texts.items() if key.startswith(evidence.runner_up)]
    you_count = len(re.findall(r"(?i)\byou\b", " ".join(rival_texts)))
    usage = habit.runner_up
    assert (usage.uses, usage.chances, usage.examples) == (0, you_count, ())
    assert habit.leader.examples
    for example in habit.leader.examples:
        assert example.match == "u"
        assert f"{example.before}u{example.after}".strip("…") in texts[example.text_id]


def test_spacing_is_a_habit(classifier, text_factory):
    evidence = classifier.explain(text_factory("bob", 1, seed=1)[0])
    usage = find_habit(evidence.habits_for, [".  "]).leader
    assert (usage.texts_with, usage.texts) == (20, 20)


def test_evidence_against_the_top_candidate_is_included(classifier):
    text = "u know the train is late lol u can stay cuz ur road is sooo dark lol u said!!!"
    evidence = classifier.explain(text)
    assert (evidence.leader, evidence.runner_up) == ("ann", "cat")
    assert "sooo" in [text[span.start : span.end] for span in evidence.shades if span.weight < 0]
    examples = [
        example for habit in evidence.habits_against for example in habit.questioned.examples
    ]
    assert "!!!" in [example.match for example in examples]


@pytest.mark.slow
def test_rival_replaces_the_runner_up(classifier, text_factory):
    [text] = text_factory("ann", 1, seed=1)
    for rival in ("bob", "cat", "dan", "eve"):
        evidence = classifier.explain(text, rival)
        assert (evidence.leader, evidence.runner_up) == ("ann", rival)
        assert [usage.label for usage in evidence.variants[0].others][:2] == ["ann", rival]
    assert classifier.explain(text, "ann") == classifier.explain(text)
    with pytest.raises(InputError, match="zoe"):
        classifier.explain(text, "zoe")


def test_pooled_highlights_are_offsets_into_the_joined_texts(classifier):
    texts = ["the road is dark lol", "  u can stay today lol"]
    highlights, joined = classifier.explain(texts).shades, TEXT_SEPARATOR.join(texts)
    assert [joined[span.start : span.end] for span in highlights].count("lol") == 2
    assert all(left.end <= right.start for left, right in pairwise(highlights))


@pytest.mark.parametrize("method", ["unification", "knn-bayes"])
def test_m_highlights_shared_marks_with_their_terms(corpus_factory, method):
    known = corpus_factory({"a": ["lol lol that was good"], "b": ["omg that was bad"]})
    ranker, text = CandidateRanker(method).fit(known), "well lol omg brb"
    weights = {text[span.start : span.end]: span.weight for span in ranker.explain(text).shades}
    expected = {"lol": np.log(2) * np.log(3) / (3 + 2), "omg": -(np.log(2) ** 2) / (3 + 1)}
    assert weights == pytest.approx(expected)
    assert ranker.explain("nothing odd here") is None


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_every_method_ranks_and_explains(corpus_factory, text_factory, method):
    known = corpus_factory({name: text_factory(name, 10) for name in ("ann", "cat")})
    classifier, [text] = OpenSetClassifier(method).fit(known), text_factory("cat", 1, seed=1)
    evidence, [answer] = classifier.explain(text), attribute_questions(classifier, [text])
    assert [evidence.leader, evidence.runner_up] == [row.author for row in answer.candidates]
    assert all(0 <= span.start < span.end <= len(text) for span in evidence.shades)


@pytest.mark.slow
def test_other_label_gets_evidence_and_is_grouped_by_author(corpus_factory, text_factory):
    styles = ["ann"] * 4 + ["dan"] * 4
    texts = {f"writer {seed}": text_factory(style, 3, seed) for seed, style in enumerate(styles)}
    corpus = corpus_factory(texts, native_language=["German"] * 12 + ["Korean"] * 12)
    ranker = CandidateRanker().fit(corpus, "native_language")
    evidence = ranker.explain("I think teh road is dark... teh train is late...")
    assert (evidence.leader, evidence.runner_up) == ("Korean", "German")
    assert find_habit(evidence.habits_for, ["teh"] * 2).runner_up.uses == 0
    assert ranker.training_set_.group_counts.tolist() == [4, 4]
