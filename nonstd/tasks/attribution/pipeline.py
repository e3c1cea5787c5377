"""Open-set attribution from texts to answers: predict, check, and let a failed check override."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nonstd.corpus.batch import Batch
from nonstd.corpus.chunking import TEXT_SEPARATOR
from nonstd.corpus.corpus import Corpus
from nonstd.detection.settings import Settings
from nonstd.evidence.ranking import TrainingSet, validate_question
from nonstd.evidence.results import AbstentionReason
from nonstd.evidence.sentences import format_abstention
from nonstd.features.genre import have_different_genre_labels
from nonstd.models.registry import DEFAULT_METHOD, METHODS, Method
from nonstd.progress import track_progress
from nonstd.scoring.change_points import SegmentedSequence
from nonstd.tasks.attribution import sentences
from nonstd.tasks.attribution.checks import find_failed_check, run_checks
from nonstd.tasks.attribution.classifier import OpenSetClassifier, Prediction
from nonstd.tasks.attribution.results import (
    Answer,
    BaselinePrediction,
    Check,
    CheckId,
    CheckStatus,
    Examination,
    Outcome,
)
from nonstd.tasks.attribution.validation import validate_at_length

# The largest training set, in words, on which each baseline fits in interactive time.
_BASELINE_MAX_WORDS = {
    "unification-balanced": 30_000_000,
    "knn-bayes": 30_000_000,
    "frequency": 500_000,
    "cascade": 1_000_000,
    "style-svm": 500_000,
}
# If one of these fails, the calibration does not apply to the question.
_APPLICABILITY_CHECKS = (CheckId.COPY, CheckId.KIND, CheckId.WRITERS)
_MAX_SEGMENTS = 30


def attribute(
    known_texts: Iterable[str],
    known_authors: Iterable[Any],
    questioned_texts: Iterable[str],
    *,
    method: str = DEFAULT_METHOD,
    pooled: bool = False,
    groups: Iterable[Any] | None = None,
    dates: Iterable[Any] | None = None,
    other_kind: bool = False,
    settings: Settings | None = None,
) -> list[Answer]:
    """Attribute each questioned text to one of the candidates, reject them all, or abstain.

    The prior over the candidates is uniform, however many known texts each has.

    Parameters
    ----------
    known_texts, known_authors
        The texts of two or more candidates, and each text's author. Pass each candidate's texts
        in chronological order, or pass `dates`.
    questioned_texts
        The texts to attribute.
    method
        A method's name. Only the default has a rejection rule; the others are closed-set.
    pooled
        Treat all the questioned texts as one author's, and return a single answer.
    groups
        One value for each known text. Texts with equal values, such as chunks of one document,
        are not independent, and are held out together.
    dates
        One datetime or ISO 8601 string for each known text. The command line and the dashboard
        read them from the `date` column.
    other_kind
        Declare the questioned texts to be of another genre, such as mail against chat.
    settings
        The detector's settings.

    Returns
    -------
    list of Answer
        One for each questioned text. Its `author` is None if the text matches no candidate, is too
        short, is inconclusive or fails a check; `outcome` and `reason` say which.

    Examples
    --------
    >>> import nonstd
    >>> known, questioned = nonstd.read("demo"), nonstd.read("demo-questioned")
    >>> nonstd.attribute(known.texts, known.authors, questioned.texts[:1])[0].author
    'Ron'
    """
    questioned = list(Batch.of(questioned_texts))
    known = TrainingSet.from_texts(known_texts, known_authors, groups, dates)
    classifier = OpenSetClassifier(method, settings).fit(known)
    questions = [questioned] if pooled and questioned else questioned
    return attribute_questions(classifier, questions, other_kind)


def examine(
    known_texts: Iterable[str],
    known_authors: Iterable[Any],
    questioned_text: str | Sequence[str],
    *,
    rival: str | None = None,
    method: str = DEFAULT_METHOD,
    groups: Iterable[Any] | None = None,
    dates: Iterable[Any] | None = None,
    other_kind: bool = False,
    settings: Settings | None = None,
) -> Examination:
    """Attribute one question as `attribute` does, and add its evidence and all its checks.

    Parameters
    ----------
    questioned_text
        One text, or a list of texts by one author.
    rival
        The candidate with whom the evidence compares the top one; by default the runner-up.
    known_texts, known_authors, method, groups, dates, other_kind, settings
        As for `attribute`.

    Returns
    -------
    Examination

    Examples
    --------
    >>> import nonstd
    >>> known, questioned = nonstd.read("demo"), nonstd.read("demo-questioned")
    >>> result = nonstd.examine(known.texts, known.authors, questioned.texts[0], rival="Dev")
    >>> result.answer.headline, result.evidence.runner_up
    ('Points to Ron', 'Dev')
    """
    texts = validate_question(questioned_text)
    known = TrainingSet.from_texts(known_texts, known_authors, groups, dates)
    classifier = OpenSetClassifier(method, settings).fit(known)
    return _examine_questions(classifier, [texts], [()], [other_kind], rival)[0]


def attribute_questions(
    classifier: OpenSetClassifier,
    questions: Iterable[str | Sequence[str]],
    other_genre: bool = False,
) -> list[Answer]:
    """Return the answer to each question: one text, or a sequence of one author's texts."""
    texts = list(map(validate_question, questions))
    return _attribute_questions(classifier, texts, [other_genre] * len(texts))


def attribute_corpora(
    classifier: OpenSetClassifier, corpora: Sequence[Corpus], other_genre_ids: Iterable[str] = ()
) -> list[Answer]:
    """Return the answer to each corpus, whose texts are pooled.

    A corpus is of another genre if its `kind` column says so, or an id is in `other_genre_ids`.
    """
    flags = _flag_other_genres(classifier, corpora, other_genre_ids)
    return _attribute_questions(classifier, [list(corpus.texts) for corpus in corpora], flags)


def examine_corpora(
    classifier: OpenSetClassifier,
    corpora: Sequence[Corpus],
    other_genre_ids: Iterable[str] = (),
    rival: str | None = None,
) -> list[Examination]:
    """Return the answers of `attribute_corpora`, with their evidence and all their checks."""
    texts, ids = [list(corpus.texts) for corpus in corpora], [corpus.ids for corpus in corpora]
    flags = _flag_other_genres(classifier, corpora, other_genre_ids)
    return _examine_questions(classifier, texts, ids, flags, rival)


def split_questions(questioned: Corpus, pooled: bool) -> list[Corpus]:
    """Return one corpus for each text or, if `pooled`, one for all texts."""
    if pooled and len(questioned):
        return [questioned]
    return [questioned.take(np.array([row])) for row in range(len(questioned))]


def attribute_segments(
    segmentation: SegmentedSequence,
    history: Corpus,
    known: Corpus,
    settings: Settings | None = None,
) -> list[Answer | None]:
    """Attribute the 30 longest segments of `history` among the authors of `known`.

    A history whose texts are in `known` is one author's account. Its main writer is then assumed
    to be that author, and only the other writers' segments are held out and attributed.

    Returns
    -------
    list
        For each segment, its answer, or None if it was not attributed.

    Examples
    --------
    >>> import nonstd
    >>> history, known = nonstd.read("demo-phone"), nonstd.read("demo")
    >>> attribute_segments(nonstd.segment(history.texts), history, known)[1].author
    'Dev'
    """
    segments = segmentation.segments
    spans = [slice(segment.start, segment.end) for segment in segments]
    writers = [segment.writer for segment in segments]
    word_counts = [segment.word_count for segment in segments]
    indices = sorted(range(len(segments)), key=lambda index: -word_counts[index])
    is_known = np.isin(history.ids, known.ids) & history.to_frame()["author"].notna().to_numpy()
    held_out_ids = history.ids[is_known]
    if is_known.any() and not segmentation.is_document:
        main_writer = np.bincount(writers, word_counts).argmax()
        indices = [index for index in indices if writers[index] != main_writer]
        held_out_ids = [text_id for index in indices for text_id in history.ids[spans[index]]]
    candidates = known.take(~np.isin(known.ids, held_out_ids))
    answers: list[Answer | None] = [None] * len(segments)
    if indices and len(candidates.author_names) > 1:
        classifier = OpenSetClassifier(settings=settings).fit(candidates)
        sequence = history.texts[0] if segmentation.is_document else history.texts
        indices = indices[:_MAX_SEGMENTS]
        for index in track_progress(indices, "Attributing the stretches", len(indices)):
            [answers[index]] = attribute_questions(classifier, [sequence[spans[index]]])
    return answers


def _flag_other_genres(
    classifier: OpenSetClassifier, corpora: Sequence[Corpus], other_genre_ids: Iterable[str]
) -> list[bool]:
    ids, known = set(other_genre_ids), classifier.training_set_.corpus
    return [
        not ids.isdisjoint(corpus.ids) or have_different_genre_labels(known, corpus)
        for corpus in corpora
    ]


def _attribute_questions(
    classifier: OpenSetClassifier, questions: Sequence[Sequence[str]], other_genre_flags: list[bool]
) -> list[Answer]:
    predictions = classifier.predict(questions)
    checks = run_checks(classifier, predictions, other_genre_flags, run_all=False)
    return list(map(partial(_build_answer, classifier), predictions, checks, strict=True))


def _examine_questions(
    classifier: OpenSetClassifier,
    questions: Sequence[Sequence[str]],
    ids: Sequence[Iterable[str]],
    other_genre_flags: list[bool],
    rival: str | None,
) -> list[Examination]:
    predictions = classifier.predict(questions)
    checks = run_checks(classifier, predictions, other_genre_flags, run_all=True)
    examinations = [
        Examination(
            TEXT_SEPARATOR.join(questions[index]),
            tuple(map(str, ids[index])),
            _build_answer(classifier, prediction, checks[index]),
            evidence=None,
            # The cause of a failure is in the answer's sentence, unless it changed nothing.
            checks=tuple(
                replace(check, warning="") if check.status is CheckStatus.FAILED else check
                for check in checks[index]
            ),
            opinions=(),
        )
        for index, prediction in enumerate(predictions)
    ]
    indices = [index for index, result in enumerate(predictions) if result.scores is not None]
    scored = [questions[index] for index in indices]
    top_names = [examinations[index].answer.candidates[0].author for index in indices]
    methods = [
        METHODS[name] for name in _BASELINE_MAX_WORDS if scored and name != classifier.method
    ]
    baselines = [
        _predict_with_baseline(classifier, method, scored, top_names)
        for method in track_progress(methods, "Asking the papers' methods", len(methods))
    ]
    evidence = classifier.explain_questions(scored, rival)
    for position, index in enumerate(indices):
        examinations[index] = replace(
            examinations[index],
            evidence=evidence[position],
            opinions=tuple(results[position] for results in baselines),
            validation=validate_at_length(classifier, predictions[index].word_count),
        )
    return examinations


def _build_answer(
    classifier: OpenSetClassifier, prediction: Prediction, checks: Sequence[Check]
) -> Answer:
    """Combine a prediction with its checks. The first failed check overrides the prediction."""
    outcome, reason, failed = prediction.outcome, prediction.reason, find_failed_check(checks)
    is_applicable = failed is None or failed.id not in _APPLICABILITY_CHECKS
    if failed and failed.id is CheckId.WRITERS:
        outcome, reason = Outcome.MORE_THAN_ONE_WRITER, AbstentionReason.FAILED_CHECK
        sentence = sentences.format_multiple_writers(failed.warning)
    elif failed and (
        outcome is Outcome.NAMED or not (is_applicable or outcome is Outcome.TOO_LITTLE_TEXT)
    ):
        outcome, reason = Outcome.CANNOT_TELL, AbstentionReason.FAILED_CHECK
        sentence = format_abstention(failed.warning)
    else:
        sentence = classifier.describe_prediction(prediction)
    index, scores = None if reason else prediction.top_index, prediction.scores
    probabilities = prediction.probabilities if is_applicable else None
    return Answer(
        None if index is None else classifier.training_set_.dataset.classes[index],
        outcome,
        sentence,
        () if scores is None else tuple(classifier.list_candidates(scores, index is None)),
        len(classifier.class_names_),
        classifier.method,
        prediction.word_count,
        classifier.get_cached("notes", classifier.list_notes),
        probabilities.impostor if probabilities else None,
        reason,
    )


def _predict_with_baseline(
    classifier: OpenSetClassifier,
    method: Method,
    questions: Sequence[Sequence[str]],
    top_names: Sequence[str],
) -> list[BaselinePrediction]:
    known, build = classifier.training_set_, partial(BaselinePrediction, method.name, method.title)
    size_error = method.get_size_error(len(known), len(classifier.class_names_))
    if known.word_counts.sum() > _BASELINE_MAX_WORDS[method.name]:
        size_error = size_error or sentences.BASELINE_TOO_SLOW
    if size_error:
        return [build(None, None, sentences.format_baseline_skipped(size_error))] * len(questions)
    fit_baseline = partial(OpenSetClassifier(method.name, classifier.settings).fit, known)
    baseline = classifier.get_cached(("baseline", method.name), fit_baseline)
    results = []
    for prediction, top_name in zip(baseline.predict(questions), top_names, strict=True):
        if prediction.named_index is None:
            results.append(build(None, None, baseline.describe_prediction(prediction)))
        else:
            name = baseline.class_names_[prediction.named_index]
            results.append(build(name, name == top_name, sentences.format_baseline_top(name)))
    return results
