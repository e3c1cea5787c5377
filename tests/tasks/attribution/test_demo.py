"""Features and accuracy on the demo, whose authors are not in the training population."""

import json

import numpy as np
import pytest

import nonstd
from nonstd.cli.main import main
from nonstd.evidence.ranking import TrainingSet
from nonstd.scoring.domain_shift import estimate_domain_shift
from nonstd.scoring.embedding import embed_texts
from nonstd.tasks.attribution.classifier import OpenSetClassifier
from nonstd.tasks.attribution.features import SPACES, CandidateEmbeddings
from nonstd.tasks.attribution.pipeline import attribute_questions
from nonstd.tasks.attribution.rejection import IMPOSTOR, TOP_CANDIDATE
from nonstd.tasks.attribution.results import Outcome

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo():
    return nonstd.read("demo")


@pytest.fixture(scope="module")
def questioned():
    return nonstd.read("demo-questioned")


@pytest.fixture(scope="module")
def demo_classifier(demo):
    return OpenSetClassifier().fit(demo)


@pytest.fixture(scope="module")
def candidate_embeddings(demo):
    known = TrainingSet.from_corpus(demo)
    codes = known.dataset.codes
    return known, CandidateEmbeddings(known, np.arange(len(known)), codes[:, None], None)


@pytest.fixture(scope="module")
def chronological_split(demo):
    """A classifier on each author's first 20 messages, their last 10, and impostors' messages."""
    is_early = demo.to_frame().groupby("author").cumcount() < 20
    classifier = OpenSetClassifier().fit(demo.take(is_early))
    return classifier, demo.take(~is_early), nonstd.read("demo-reference")


def compute_features(classifier, texts):
    chunks = classifier.chunk_questions([[text] for text in texts])
    features = classifier.rejection_rule_.features
    return features.compute_question_features(chunks, classifier.score_chunks(chunks))


def test_demo_has_a_target_a_short_text_and_an_impostor(demo_classifier, questioned):
    answers = attribute_questions(demo_classifier, questioned.texts)
    answers = dict(zip(questioned.ids, answers, strict=True))
    assert answers["ransom-note"].author == "Ron"
    assert answers["scrap-on-the-gate"].outcome is Outcome.TOO_LITTLE_TEXT
    assert answers["message-from-over-the-fence"].outcome is Outcome.NONE_OF_THESE


def test_cosines_match_a_direct_computation(candidate_embeddings, questioned):
    (known, candidates), count = candidate_embeddings, len(questioned)
    first, second = embed_texts(questioned.texts), embed_texts(known.texts)
    result = candidates.compute_similarities(first, np.arange(count), np.zeros(count, int))
    norms = np.sqrt(first.squared_norms[:, :, None] * second.squared_norms[:, None])
    cosines = first.compute_products(second) / norms
    for code in range(8):
        mask = known.dataset.codes == code
        means = np.average(cosines[:, :, mask], axis=2, weights=np.sqrt(second.word_counts[mask]))
        maxima = cosines[:, :, mask].max(axis=2)
        assert result.mean_cosines[:2, :, code] == pytest.approx(means, abs=1e-5)
        assert result.max_cosines[:2, :, code] == pytest.approx(maxima, abs=1e-5)
    sparse_means = result.mean_cosines[SPACES.index("sparse")]
    assert result.mean_cosines[2:].sum(axis=0) == pytest.approx(sparse_means, abs=1e-5)


def test_held_out_text_is_not_compared_with_itself(candidate_embeddings):
    known, candidates = candidate_embeddings
    codes = known.dataset.codes[candidates.trial_rows]
    maxima = candidates.trial_similarities.max_cosines[:2, np.arange(len(codes)), codes]
    assert len(codes) == len(known) and maxima.max() < 0.95
    assert (candidates.separations[:2] > 0).all()


def test_domain_shift_shrinks_probabilities_toward_one_half(demo_classifier, questioned):
    features = compute_features(demo_classifier, questioned.texts)
    calibrator = demo_classifier.rejection_rule_.calibrator
    unshifted, shifted = (calibrator.compute_probabilities(features, shift) for shift in (0, 1))
    assert shifted.sum(axis=1) == pytest.approx(1) and shifted.min() >= 0
    before, after = unshifted[:, TOP_CANDIDATE], shifted[:, TOP_CANDIDATE]
    assert (np.abs(after - 0.5) < np.abs(before - 0.5)).all()
    # The ransom note's odds for Ron fall by a factor of e.
    assert after[0] / (1 - after[0]) == pytest.approx(before[0] / (1 - before[0]) / np.e)
    assert [estimate_domain_shift(cosine) for cosine in (-0.1, 0.05, 0.3, 0.7)] == [0, 0, 1, 1]


def test_batched_evidence_equals_single_evidence(demo, demo_classifier, questioned):
    texts = questioned.texts
    questions = [[texts[0]], [" "], [texts[2], texts[4]], [texts[1]]]
    results = demo_classifier.explain_questions(questions)
    assert results[1] is None
    for question, batched in zip(questions[::2], results[::2], strict=True):
        single = OpenSetClassifier().fit(demo).explain(question)
        assert (batched.habits_for, batched.variants) == (single.habits_for, single.variants)
        expected = [highlight.weight for highlight in single.shades]
        assert [highlight.weight for highlight in batched.shades] == pytest.approx(
            expected, abs=1e-4
        )


def test_later_messages_are_named_and_impostors_are_not(chronological_split):
    classifier, targets, impostors = chronological_split
    answers = attribute_questions(classifier, targets.texts)
    names = np.array([answer.author for answer in answers], dtype=object)
    # The messages have about 27 words, and their authors come in similar pairs.
    assert np.mean(names == targets.authors) >= 0.22
    assert np.mean([answer.candidates[0].author for answer in answers] == targets.authors) >= 0.6
    assert np.sum(names.astype(bool) & (names != targets.authors)) <= 1
    assert sum(answer.outcome is Outcome.NONE_OF_THESE for answer in answers) <= 2
    assert sum(answer.is_named for answer in attribute_questions(classifier, impostors.texts)) <= 7


@pytest.mark.parametrize("keywords", [("margin", "lead"), ("dense", "sparse", "same author")])
def test_ablating_either_feature_group_raises_the_log_loss(chronological_split, keywords):
    classifier, targets, impostors = chronological_split
    features = compute_features(classifier, [*targets.texts, *impostors.texts])
    ablated = [name for name in features if any(keyword in name for keyword in keywords)]

    def compute_loss(features):
        probabilities = classifier.rejection_rule_.calibrator.compute_probabilities(features)
        for_targets, for_impostors = np.split(probabilities[:, IMPOSTOR], [len(targets)])
        return -np.log(1 - for_targets).mean() - np.log(for_impostors).mean()

    assert compute_loss(features) < 0.97 * compute_loss(features.assign(**features[ablated].mean()))


def test_library_and_command_line_agree(demo, questioned, capsys):
    answers = nonstd.attribute(demo.texts, demo.authors, questioned.texts)
    assert main(["attribute", "demo", "demo", "--json"]) == 0
    records = json.loads(capsys.readouterr().out)
    assert [record["sentence"] for record in records] == [answer.sentence for answer in answers]
