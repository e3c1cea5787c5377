import pickle
import random
import string

import msgspec
import numpy as np
import pytest

import nonstd
from nonstd.evidence.ranking import CandidateRanker
from nonstd.evidence.results import AbstentionReason
from nonstd.tasks.attribution.classifier import OpenSetClassifier
from nonstd.tasks.attribution.pipeline import attribute_questions
from nonstd.tasks.attribution.results import Answer, CheckId, CheckStatus, Outcome
from nonstd.tasks.attribution.sentences import WEAK_EVIDENCE_THRESHOLD


def list_authors(classifier, questions):
    return [answer.author for answer in attribute_questions(classifier, questions)]


@pytest.mark.parametrize("author", ["ann", "bob", "cat", "dan", "eve"])
@pytest.mark.slow
def test_target_texts_are_attributed_only_to_their_author(classifier, text_factory, author):
    authors = list_authors(classifier, text_factory(author, 10, seed=1))
    assert authors.count(author) >= 8
    assert set(authors) <= {author, None}


def test_impostor_texts_are_rejected(classifier, text_factory):
    answers = attribute_questions(classifier, text_factory("impostor", 10))
    assert [answer.outcome for answer in answers].count(Outcome.NONE_OF_THESE) >= 7
    assert {answer.author for answer in answers} == {None}


@pytest.mark.slow
def test_impostor_is_not_named_with_two_candidates(corpus_factory, text_factory):
    known = corpus_factory({name: text_factory(name, 20) for name in ("ann", "cat")})
    classifier = OpenSetClassifier().fit(known)
    assert list_authors(classifier, text_factory("impostor", 5)) == [None] * 5
    assert list_authors(classifier, text_factory("cat", 1, seed=1)) == ["cat"]


@pytest.mark.slow
def test_long_impostor_question_is_not_named(classifier, text_factory):
    texts = text_factory("impostor", 30)
    assert list_authors(classifier, [texts, " ".join(texts)]) == [None, None]


@pytest.mark.slow
def test_target_text_much_longer_than_known_texts_is_named(classifier, text_factory):
    assert list_authors(classifier, text_factory("dan", 1, sentence_range=(60, 60))) == ["dan"]


@pytest.mark.parametrize("text", ["", " \n", "...", "lol", "u lol", "THE ROAD ~ IS DARK ~~"])
def test_very_short_text_is_neither_named_nor_rejected(classifier, text):
    [answer] = attribute_questions(classifier, [text])
    assert (answer.author, answer.outcome) == (None, Outcome.TOO_LITTLE_TEXT)


@pytest.mark.parametrize("word_count", [8, 60, 300])
def test_non_prose_is_not_scored(classifier, word_count):
    rng = random.Random(word_count)
    letters = " ".join("".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(word_count))
    texts = [letters, ", ".join(map(str, range(word_count))), "!!! " * word_count]
    for answer in attribute_questions(classifier, texts):
        assert (answer.outcome, answer.candidates) == (Outcome.CANNOT_TELL, ())


@pytest.mark.slow
def test_permuted_labels_are_detected(known, text_factory):
    labels = np.random.default_rng(0).permutation(known.authors)
    texts = [*text_factory("ann", 3, seed=1), "u know the train is late lol"]
    for answer in nonstd.attribute(known.texts, labels, texts):
        assert answer.outcome is Outcome.CANNOT_TELL
        assert answer.reason is AbstentionReason.CHANCE_LEVEL_ACCURACY


def test_only_a_named_answer_displays_probabilities(classifier, text_factory):
    texts = [*text_factory("ann", 1, seed=1), *text_factory("impostor", 1)]
    target, impostor = attribute_questions(classifier, texts)
    assert target.stranger_chance < WEAK_EVIDENCE_THRESHOLD < 0.9 < impostor.stranger_chance
    assert (target.reason, impostor.reason) == (None, AbstentionReason.PROBABLE_IMPOSTOR)
    assert target.candidates[0].shown.endswith("%")
    assert [row.shown for row in impostor.candidates] == ["1st", "2nd", "3rd", "4th", "5th"]


def test_text_in_another_language_is_not_scored(classifier):
    text = (
        "Ich habe heute keine Zeit, weil ich mit meiner Mutter in die Stadt fahren muss und wir "
        "dort etwas einkaufen wollen, aber morgen bin ich wieder da und dann sehen wir uns."
    )
    [answer], [prediction] = attribute_questions(classifier, [text]), classifier.predict([[text]])
    assert (answer.outcome, answer.candidates) == (Outcome.CANNOT_TELL, ())
    assert (answer.reason, prediction.language) == (AbstentionReason.OTHER_LANGUAGE, "German")
    assert prediction.language in answer.sentence


@pytest.mark.slow
def test_pooling_gives_one_answer_and_ignores_duplicates(classifier, known, text_factory):
    [text] = text_factory("cat", 1, seed=2)
    [single], [repeated] = (attribute_questions(classifier, [[text] * count]) for count in (1, 9))
    assert repeated.candidates == single.candidates
    texts = text_factory("cat", 4, seed=2)
    [pooled] = nonstd.attribute(known.texts, known.authors, texts, pooled=True)
    assert pooled.author == "cat"


@pytest.mark.slow
def test_uninformative_row_order_changes_no_answer(classifier, known, text_factory):
    texts = [*text_factory("ann", 1, 1), *text_factory("plain", 1), "u know the road is dark lol"]
    shuffled = known.take(np.random.default_rng(0).permutation(len(known)))
    answers = nonstd.attribute(shuffled.texts, [name[::-1] for name in shuffled.authors], texts)
    for expected, actual in zip(attribute_questions(classifier, texts), answers, strict=True):
        assert actual.outcome is expected.outcome
        assert actual.stranger_chance == pytest.approx(expected.stranger_chance, abs=1e-3)


@pytest.mark.slow
def test_answer_is_independent_of_the_other_questions(classifier, text_factory):
    texts = text_factory("ann", 2, seed=3) + text_factory("impostor", 2)
    single, batched = (attribute_questions(classifier, batch)[0] for batch in (texts[:1], texts))
    assert single.sentence == batched.sentence
    assert single.candidates[0].score == pytest.approx(batched.candidates[0].score, abs=1e-3)


@pytest.mark.parametrize("label", ["author", "native_language"])
@pytest.mark.slow
def test_class_prior_is_uniform(corpus_factory, text_factory, label):
    """Both classes have one style, so each gets half. Class frequencies would give 10 to 1."""
    probabilities = []
    for seed in range(4):
        texts = text_factory("plain", 110, seed)
        if label == "author":
            corpus = corpus_factory({"many": texts[:100], "few": texts[100:]})
        else:
            authors = {f"writer {row}": texts[row : row + 2] for row in range(0, 110, 2)}
            corpus = corpus_factory(authors, native_language=["many"] * 100 + ["few"] * 10)
        ranker = CandidateRanker().fit(corpus, label)
        for ranking in ranker.rank_questions([[text] for text in text_factory("plain", 25, 99)]):
            candidates = ranker.list_candidates(ranking.scores)
            probabilities += [row.probability for row in candidates if row.author == "many"]
    assert np.mean(probabilities) == pytest.approx(0.5, abs=0.12)


@pytest.mark.slow
def test_attribute_accepts_lists_and_preserves_label_types(text_factory):
    texts = text_factory("ann", 8) + text_factory("cat", 8) + text_factory("dan", 8)
    questioned = text_factory("dan", 1, seed=1) + text_factory("ann", 1, seed=1)
    answers = nonstd.attribute(texts, [1] * 8 + [2] * 8 + [3] * 8, questioned)
    assert [answer.author for answer in answers] == [3, 1]
    assert nonstd.attribute(texts, ["a"] * 12 + ["b"] * 12, []) == []


@pytest.mark.slow
def test_two_texts_per_author_give_a_ranking_and_a_note(text_factory):
    texts = text_factory("ann", 2) + text_factory("cat", 2) + text_factory("dan", 2)
    [answer] = nonstd.attribute(texts, list("aaccdd"), text_factory("cat", 1, seed=1))
    assert answer.candidates[0].author == "c"
    assert answer.outcome is not Outcome.NONE_OF_THESE
    assert len(answer.notes) == 1


@pytest.mark.slow
def test_copy_of_a_known_text_is_identified(known, text_factory):
    texts = [known.texts[3], *text_factory("ann", 1, seed=5)]
    copied, original = nonstd.attribute(known.texts, known.authors, texts)
    assert (copied.author, copied.reason) == (None, AbstentionReason.FAILED_CHECK)
    assert original.author == "ann"
    check = nonstd.examine(known.texts, known.authors, texts[0]).checks[0]
    assert (check.id, check.status) == (CheckId.COPY, CheckStatus.FAILED)
    assert check.details == ("known text 4",)


@pytest.mark.parametrize(
    ("arguments", "keyword"),
    [
        ((["a b", "c d"], ["x", "x"], ["e"]), "at least two candidates"),
        (([], [], ["e"]), "there are none"),
        ((["a b", "c d"], ["x", "y", "z"], ["e"]), "2 texts but 3 labels"),
        ((["a b", "c d"], ["x", "y"], "one text"), "list"),
    ],
)
def test_invalid_arguments_raise_input_error(arguments, keyword):
    with pytest.raises(nonstd.InputError, match=keyword):
        nonstd.attribute(*arguments)


def test_unification_scores_by_m_or_gives_the_reason_for_abstaining():
    known = (["lol that was good", "omg that was bad"], ["a", "b"])
    questioned = ["well lol", "that was plain", "well brb", "lol omg"]
    named, *abstentions = nonstd.attribute(*known, questioned, method="unification")
    assert named.author == "a"
    assert [row.score for row in named.candidates] == pytest.approx([np.log(2) ** 2 / 2, 0])
    assert [(answer.author, answer.reason) for answer in abstentions] == [
        (None, AbstentionReason.NO_MARKS),
        (None, AbstentionReason.NO_SHARED_MARKS),
        (None, AbstentionReason.TIE),
    ]


@pytest.mark.slow
def test_answers_serialize_and_never_display_certainty(classifier, text_factory):
    texts = [*text_factory("ann", 3, seed=1), *text_factory("impostor", 1), ""]
    answers = attribute_questions(classifier, texts)
    assert msgspec.json.decode(msgspec.json.encode(answers), type=list[Answer]) == answers
    assert pickle.loads(pickle.dumps(answers)) == answers
    assert not {row.shown for answer in answers for row in answer.candidates} & {"100%", "0%"}


@pytest.mark.parametrize("method", ["unification", "knn-bayes", "delta"])
def test_method_without_rejection_rule_is_ranking_only(known, text_factory, method):
    texts = text_factory("ann", 1, seed=1, sentence_range=(30, 30))
    [answer] = nonstd.attribute(known.texts, known.authors, texts, method=method)
    assert (answer.author, answer.is_ranking_only, answer.stranger_chance) == ("ann", True, None)


def test_refitting_discards_cached_results(corpus_factory):
    classifier = OpenSetClassifier("unification")
    for authors in ("ab", "cd"):
        texts = [["lol that was good"], ["omg that was bad"]]
        classifier.fit(corpus_factory(dict(zip(authors, texts, strict=True))))
        assert classifier.explain("well lol").leader == authors[0]
