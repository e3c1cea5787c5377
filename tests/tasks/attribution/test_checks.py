import pickle

import msgspec
import numpy as np
import pandas as pd
import pytest

import nonstd
from nonstd.corpus.batch import Batch
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.evidence.ranking import CandidateRanker
from nonstd.evidence.results import AbstentionReason
from nonstd.features.words import mask_topics
from nonstd.tasks.attribution import pipeline, sentences, validation
from nonstd.tasks.attribution.classifier import OpenSetClassifier
from nonstd.tasks.attribution.pipeline import (
    attribute_corpora,
    attribute_questions,
    examine_corpora,
    split_questions,
)
from nonstd.tasks.attribution.results import CheckId, CheckStatus, Examination, Outcome

pytestmark = pytest.mark.slow


def examine_question(classifier, question, other_genre=False):
    texts = [question] if isinstance(question, str) else question
    ids = [f"note {index}" for index in range(len(texts))]
    corpus = Corpus(pd.DataFrame({"id": ids, "author": None, "text": texts}))
    return examine_corpora(classifier, [corpus], ids if other_genre else ())[0]


def get_check(examination, check_id):
    [check] = [check for check in examination.checks if check.id is check_id]
    return check


def assert_overridden(classifier, question, check_id, other_genre=False):
    """Assert that `check_id` is the first failure, and overrides the answer on both code paths."""
    examination = examine_question(classifier, question, other_genre)
    answer = examination.answer
    failures = [check.id for check in examination.checks if check.status is CheckStatus.FAILED]
    assert failures[0] is check_id
    assert (answer.author, answer.outcome) == (None, Outcome.CANNOT_TELL)
    assert answer.reason is AbstentionReason.FAILED_CHECK
    assert not [row for row in answer.candidates if "%" in row.shown]
    assert attribute_questions(classifier, [question], other_genre) == [answer]
    return examination


def test_target_text_passes_all_checks_and_serializes(classifier, text_factory):
    result = examine_question(classifier, text_factory("ann", 1, seed=1, sentence_range=(3, 3)))
    assert (result.answer.author, result.evidence.leader) == ("ann", "ann")
    assert result.text_ids == ("note 0",)
    statuses = {
        check.id: check.status for check in result.checks if check.id is not CheckId.WRITERS
    }
    expected_ids = set(CheckId) - {CheckId.RULINGS, CheckId.WRITERS}
    assert statuses == dict.fromkeys(expected_ids, CheckStatus.PASSED)
    assert {baseline.author for baseline in result.opinions} == {"ann"}
    assert result.validation.named_wrongly == 0 < result.validation.named_rightly
    assert result.validation.strangers > 4 * result.validation.strangers_named
    assert "100%" not in msgspec.json.encode(result).decode()
    assert msgspec.json.decode(msgspec.json.encode(result), type=Examination) == result
    assert pickle.loads(pickle.dumps(result)) == result


def test_examine_returns_the_answer_of_attribute(known, text_factory):
    [text] = text_factory("cat", 1, seed=1)
    result = nonstd.examine(known.texts, known.authors, text, rival="eve")
    assert [result.answer] == nonstd.attribute(known.texts, known.authors, [text])
    assert (result.evidence.leader, result.evidence.runner_up) == ("cat", "eve")


def test_second_question_refits_nothing(classifier, text_factory, monkeypatch):
    examine_question(classifier, text_factory("ann", 1, seed=1))
    monkeypatch.setattr(CandidateRanker, "fit", None)
    assert examine_question(classifier, text_factory("eve", 1, seed=8)).answer.author == "eve"


def test_error_rate_is_measured_at_the_questioned_length(corpus_factory, text_factory):
    """The authors differ only after the tenth word, so six words give chance-level accuracy."""
    texts = {
        name: list(
            map(
                " ".join,
                zip(text_factory("plain", 30, seed, (1, 1)), text_factory(name, 30), strict=True),
            )
        )
        for seed, name in enumerate(("ann", "cat", "dan"))
    }
    classifier = OpenSetClassifier().fit(corpus_factory(texts))
    short, long = (validation.validate_at_length(classifier, count) for count in (6, 55))
    assert short.words == 6 and 40 < long.words < 80
    assert short.right_first / short.samples < 0.55 < 0.9 < long.right_first / long.samples


def test_high_error_rate_on_later_texts_overrides_the_name(corpus_factory, text_factory):
    """The authors swap styles for their last quarter. After shuffling, only the dates show it."""
    texts = {
        "a": text_factory("ann", 48) + text_factory("cat", 16),
        "b": text_factory("cat", 48, 1) + text_factory("ann", 16, 1),
    }
    dates = list(pd.date_range("2024-01-01", periods=64).strftime("%Y-%m-%d")) * 2
    known = corpus_factory(texts, date=dates).take(np.random.default_rng(0).permutation(128))
    classifier = OpenSetClassifier("unification-balanced").fit(known)
    result = assert_overridden(classifier, text_factory("ann", 1, 5), CheckId.VALIDATION)
    assert result.validation.named_wrongly >= 16


@pytest.mark.parametrize("styles", [("ann", "cat"), ("bob", "eve"), ("dan", "ann", "dan")])
@pytest.mark.parametrize("pooled", [False, True])
def test_spliced_text_has_more_than_one_writer(classifier, text_factory, styles, pooled):
    parts = [
        text
        for seed, style in enumerate(styles, 1)
        for text in text_factory(style, 2, seed, (3, 3))
    ]
    question = parts if pooled else " ".join(parts)
    [answer], result = (
        attribute_questions(classifier, [question]),
        examine_question(classifier, question),
    )
    assert (answer.author, answer.outcome) == (None, Outcome.MORE_THAN_ONE_WRITER)
    assert answer.stranger_chance is None and result.answer == answer
    assert set(get_check(result, CheckId.WRITERS).details) == set(styles)


def test_topic_masking_keeps_function_words_marks_and_layout():
    [masked] = mask_topics(Batch(["The  GARDEN isn't sooo big, Anna... lol 25 times"]))
    assert masked == "The  THING isn't sooo thing, Thing... lol 0 thing"


def test_margin_from_content_words_overrides_the_name(corpus_factory, text_factory):
    """The question has one author's nouns and the other's function word."""
    nouns = {"a": "violin concerto orchestra symphony", "b": "football keeper stadium referee"}
    function_words = {"a": "upon", "b": "whom"}
    texts = {
        name: [
            f"{text} {nouns[name]} {function_words[name]}"
            for text in text_factory("plain", 20, name)
        ]
        for name in nouns
    }
    [prefix] = text_factory("plain", 1, 3, (2, 2))
    question = f"{prefix} {nouns['a']} {nouns['a']} {nouns['a']} whom"
    result = examine_question(OpenSetClassifier().fit(corpus_factory(texts)), question)
    assert (result.answer.candidates[0].author, result.answer.author) == ("a", None)
    check = get_check(result, CheckId.TOPIC)
    assert (check.status, check.details) == (CheckStatus.FAILED, ("a", "b"))


def test_other_genre_is_neither_named_nor_rejected(classifier, text_factory):
    report = (
        'The ministry said exports of 4.2 billion, reported in 1997, "exceeded expectations".  '
        "Analysts said the performance of manufacturing industries, in particular, was strong.  "
    ) * 6
    assert get_check(assert_overridden(classifier, report, CheckId.KIND), CheckId.KIND).details
    for style in ("bob", "impostor"):
        assert_overridden(classifier, text_factory(style, 1, 1), CheckId.KIND, other_genre=True)


def test_genre_can_be_declared_by_column_or_by_id(corpus_factory, text_factory):
    known = corpus_factory({name: text_factory(name, 12) for name in ("ann", "cat")}, kind="chat")
    questioned = corpus_factory({None: text_factory("cat", 3, 1)}, kind=["chat", "mail", "chat"])
    questions = split_questions(questioned, pooled=False)
    answers = attribute_corpora(OpenSetClassifier().fit(known), questions, ["None-2"])
    assert [answer.author for answer in answers] == ["cat", None, None]
    assert answers[1].stranger_chance is None


def test_copy_overrides_the_name_unless_the_remainder_supports_it(classifier, known, text_factory):
    result = assert_overridden(classifier, known.texts[0], CheckId.COPY)
    assert get_check(result, CheckId.COPY).details == ("ann-0",)
    result = examine_question(classifier, [known.texts[0], *text_factory("ann", 4, seed=1)])
    check = get_check(result, CheckId.COPY)
    assert (result.answer.author, check.status, check.details) == (
        "ann",
        CheckStatus.PASSED,
        ("ann-0",),
    )
    planted = [*known.texts[:6], *text_factory("plain", 1, sentence_range=(2, 2))]
    result = assert_overridden(classifier, planted, CheckId.COPY)
    assert get_check(result, CheckId.COPY).details[0] == "ann-0"


@pytest.mark.parametrize(
    "suffix", [" Marguerite", "\nSent from my pocket telephone, so forgive the brevity"]
)
def test_name_or_footer_cannot_decide_the_answer(corpus_factory, text_factory, suffix):
    texts = {"Oswald": text_factory("plain", 20, 1), "Percy": text_factory("ann", 20)}
    texts["Marguerite"] = [
        f"{text} {index}{suffix}" for index, text in enumerate(text_factory("plain", 20))
    ]
    classifier = OpenSetClassifier().fit(corpus_factory(texts))
    result = examine_question(classifier, text_factory("plain", 1, 5)[0] + suffix)
    assert (result.answer.candidates[0].author, result.answer.author) == ("Marguerite", None)
    check = get_check(result, CheckId.PASSAGES)
    assert (check.status, check.details) == (CheckStatus.FAILED, (suffix.strip(),))


def test_rulings_check_warns_if_they_change_the_answer(corpus_factory):
    known = corpus_factory({"a": ["splendid splendid day lol"], "b": ["omg what a day"]})
    settings = Settings(rulings={"splendid": "non-standard"})
    classifier = OpenSetClassifier("unification-balanced", settings).fit(known)
    expected = {"splendid splendid omg": CheckStatus.CAUTION, "splendid lol": CheckStatus.PASSED}
    for text, status in expected.items():
        result = examine_question(classifier, text)
        assert result.answer.author == "a"
        assert get_check(result, CheckId.RULINGS).status is status
    result = examine_question(OpenSetClassifier("unification-balanced").fit(known), "splendid lol")
    assert CheckId.RULINGS not in [check.id for check in result.checks]


def test_refits_are_skipped_above_their_size_limits(known, text_factory, monkeypatch):
    monkeypatch.setattr(validation, "MAX_REFIT_TEXTS", 10)
    monkeypatch.setattr(pipeline, "_BASELINE_MAX_WORDS", {"cascade": 10})
    result = examine_question(OpenSetClassifier("delta").fit(known), text_factory("cat", 1, seed=1))
    check, [baseline] = get_check(result, CheckId.VALIDATION), result.opinions
    assert (check.status, check.sentence) == (
        CheckStatus.LEFT_OUT,
        sentences.format_refit_too_slow(100),
    )
    assert baseline.agrees is None and sentences.BASELINE_TOO_SLOW in baseline.sentence


@pytest.mark.parametrize("text_count", [1, 2])
def test_tiny_case_is_examined_without_validation(corpus_factory, text_factory, text_count):
    known = corpus_factory({name: text_factory(name, text_count) for name in ("ann", "cat", "dan")})
    classifier = OpenSetClassifier().fit(known)
    questioned = corpus_factory({None: [*text_factory("cat", 1, seed=1), ""]})
    result, empty = examine_corpora(classifier, split_questions(questioned, pooled=False))
    assert get_check(result, CheckId.VALIDATION).status is CheckStatus.LEFT_OUT
    assert result.validation is None
    assert np.isfinite([candidate.probability for candidate in result.answer.candidates]).all()
    assert 0 < result.answer.stranger_chance < 1
    assert empty.evidence is None
    assert len(examine_corpora(classifier, split_questions(questioned, pooled=True))) == 1


def test_boilerplate_of_most_candidates_is_not_leakage(corpus_factory, text_factory):
    link, styles = " http://t.co/x", ("ann", "bob", "cat", "dan", "eve")
    known = corpus_factory(
        {name: [text + link for text in text_factory(name, 20)] for name in styles}
    )
    result = examine_question(OpenSetClassifier().fit(known), text_factory("dan", 1, 1)[0] + link)
    check = get_check(result, CheckId.PASSAGES)
    assert (result.answer.author, check.status, check.details) == ("dan", CheckStatus.PASSED, ())
