"""Checks of predictions against their own case: leakage, genre, mixed authorship and robustness.

Each check takes the classifier and a batch of its predictions, and returns a `Check` for each, or
None where it does not apply. A failed check's `warning` is the cause of the abstention.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from nonstd.corpus.checks import CorpusCheck, find_leaking_passages
from nonstd.corpus.chunking import estimate_word_count, split_into_chunks
from nonstd.corpus.duplicates import CopyRelation, find_copies, remove_copied_passages
from nonstd.corpus.passages import contains_passage, remove_passages
from nonstd.features.genre import GenreModel
from nonstd.features.words import find_topic_spans
from nonstd.models.registry import get_method
from nonstd.progress import track_progress
from nonstd.scoring.change_points import MAX_DOCUMENT_WORDS, MAX_MESSAGES, detect_change_points
from nonstd.scoring.parameters import load_parameters
from nonstd.tasks.attribution import sentences, validation
from nonstd.tasks.attribution.classifier import OpenSetClassifier, Prediction
from nonstd.tasks.attribution.results import Check, CheckId, CheckStatus

type Predictions = Sequence[Prediction]

_MAX_SEARCHED_CANDIDATES = 20
_MAX_TOPIC_FRACTION = 0.95  # of the margin over the runner-up
# A check on held-out trials fails above these error rates, unless the errors are too few to tell.
_MAX_ERROR_RATE, _MAX_IMPOSTOR_RATE, _MIN_ERROR_COUNT = 0.2, 0.05, 3

_MIN_SPLIT_WORDS, _MIN_BLOCK_WORDS = 40, 20
# Every block is scored for every candidate, so there are fewer blocks among thousands.
_MIN_BLOCKS, _MAX_BLOCKS, _MAX_BLOCK_SCORES = 2, 8, 3_000
# In natural log odds, the margin by which each of two parts must prefer its own top candidate to
# the other's before the slower tests run. It rises with the number of candidates above ten.
_MIN_SPLIT_MARGIN, _BASE_CANDIDATE_COUNT = 2.0, 10
# The parts are selected for differing, so their threshold is above that for a whole text. The
# second value is for a domain shift of 1, whose penalty already lowers the probability.
_PART_THRESHOLDS = (0.75, 0.5)


def run_checks(
    classifier: OpenSetClassifier,
    predictions: Predictions,
    other_genre_flags: Sequence[bool],
    run_all: bool,
) -> list[list[Check]]:
    """Return each prediction's checks, in their order of precedence as the cause of an abstention.

    Unless `run_all` is true, only the checks that can still change the answer are run.
    `other_genre_flags` marks the questions that are declared to be of another genre.
    """
    results: list[list[Check]] = [[] for _ in predictions]
    # These can change any outcome. The later ones can only withdraw a name.
    general_steps = [check_copies, check_genre, check_writers]
    steps = [*general_steps, check_passages, check_error_rate, check_impostors, check_topic]
    if run_all:
        steps.append(check_rulings)
    for step in track_progress(steps, "Checking the answers", len(steps)):
        indices = [
            index
            for index, prediction in enumerate(predictions)
            if (prediction.scores is not None and (run_all or step in general_steps))
            or (prediction.named_index is not None and not find_failed_check(results[index]))
        ]
        checks = step(classifier, [predictions[index] for index in indices]) if indices else []
        for index, check in zip(indices, checks, strict=True):
            if step is check_genre and other_genre_flags[index]:
                check = _build_check(CheckId.KIND, False, sentences.DECLARED_GENRE)
            if check:
                results[index].append(check)
    return results


def find_failed_check(checks: Sequence[Check]) -> Check | None:
    return next((check for check in checks if check.status is CheckStatus.FAILED), None)


def check_copies(classifier: OpenSetClassifier, predictions: Predictions) -> list[Check | None]:
    """Require the same name after removing the passages that are copied from known texts."""
    known = classifier.training_set_
    texts = [text for prediction in predictions for text in prediction.texts]
    relations_by_text = iter(find_copies(known.texts, texts))
    copies = [[next(relations_by_text) for _ in prediction.texts] for prediction in predictions]

    def remove_copies(text: str, relations: dict[int, CopyRelation]) -> str:
        if set(relations.values()) - {CopyRelation.SUPERSET}:
            return ""
        return remove_copied_passages([*(known.texts[row] for row in relations), text])[-1]

    remainders = {
        index: list(map(remove_copies, predictions[index].texts, relations, strict=True))
        for index, relations in enumerate(copies)
        if any(relations)
    }
    checks: list[Check | None] = [Check(CheckId.COPY, CheckStatus.PASSED, sentences.NO_COPY)]
    checks *= len(predictions)
    for index, after in zip(remainders, classifier.predict(list(remainders.values())), strict=True):
        before, rows = predictions[index], sorted(set[int]().union(*copies[index]))
        ids, authors = list(map(str, known.ids[rows])), dict.fromkeys(known.dataset.labels[rows])
        change = None if after.scores is None else _describe_change(classifier, before, after)
        has_passed = after.named_index is not None and after.named_index == before.named_index
        wording = sentences.format_copies(ids, authors, change)
        checks[index] = _build_check(CheckId.COPY, has_passed, wording, ids)
    return checks


def check_genre(classifier: OpenSetClassifier, predictions: Predictions) -> list[Check | None]:
    """Require the question's register features to lie within the range of the known texts."""
    known, parameters = classifier.training_set_, load_parameters("kinds")
    fit_model = partial(
        GenreModel, known.texts, known.dataset.codes, parameters, classifier.settings
    )
    distances = classifier.get_cached("genre model", fit_model).compute_distances(
        [prediction.texts for prediction in predictions],
        [prediction.top_index for prediction in predictions],
    )
    return [
        _build_check(CheckId.KIND, False, sentences.format_other_genre(differences), differences)
        if distance.is_other_genre
        else Check(CheckId.KIND, CheckStatus.PASSED, sentences.SAME_GENRE)
        for distance in distances
        for differences in [distance.differences]
    ]


def check_writers(classifier: OpenSetClassifier, predictions: Predictions) -> list[Check | None]:
    """Fail if parts of a question are confidently attributed to different candidates.

    It does not apply to a short question, or to a method without a rejection rule.
    """
    checks: list[Check | None] = [None] * len(predictions)
    names, rule = classifier.class_names_, classifier.rejection_rule_
    block_count = int(np.clip(_MAX_BLOCK_SCORES // len(names), _MIN_BLOCKS, _MAX_BLOCKS))
    blocks = {
        index: _split_into_blocks(prediction.texts, block_count)
        for index, prediction in enumerate(predictions)
        if rule and prediction.word_count >= _MIN_SPLIT_WORDS
    }
    if not (rule and blocks):
        return checks
    scores = classifier.score_questions(
        [block for question in blocks.values() for block in question]
    )
    bounds = np.cumsum(list(map(len, blocks.values())))[:-1]
    partitions = [
        (index, parts)
        for index, log_odds in zip(blocks, np.split(scores, bounds), strict=True)
        for parts in _propose_partitions(classifier, predictions[index], blocks[index], log_odds)
    ]
    part_predictions = iter(classifier.predict([part for _, parts in partitions for part in parts]))
    for index in blocks:
        checks[index] = Check(CheckId.WRITERS, CheckStatus.PASSED, sentences.SINGLE_WRITER)
    threshold = np.interp(rule.features.domain_shift, (0, 1), _PART_THRESHOLDS)
    if rule.features.is_at_chance_level:
        threshold = 1
    for index, parts in partitions:
        word_counts: dict[str, int] = defaultdict(int)
        for part in [next(part_predictions) for _ in parts]:
            is_confident = part.probabilities and part.probabilities.top_candidate > threshold
            if is_confident and part.top_index is not None:
                word_counts[names[part.top_index]] += part.word_count
        if len(word_counts) > 1:
            wording = sentences.format_writers(word_counts)
            checks[index] = _build_check(CheckId.WRITERS, False, wording, list(word_counts))
    return checks


def check_passages(classifier: OpenSetClassifier, predictions: Predictions) -> list[Check | None]:
    """Require the same result without the top candidate's name and boilerplate."""
    findings = find_leaking_passages(classifier.training_set_.corpus)
    sources = [
        {
            finding.passage: (finding.check, finding.authors)
            for finding in findings
            if finding.passage
            and prediction.top_index is not None
            and classifier.class_names_[prediction.top_index] in finding.authors
            and any(contains_passage(text, finding.passage) for text in prediction.texts)
            and not (
                finding.check is CorpusCheck.BOILERPLATE and _is_common(classifier, finding.passage)
            )
        }
        for prediction in predictions
    ]
    remainders = {
        index: [remove_passages(text, passages) for text in predictions[index].texts]
        for index, passages in enumerate(sources)
        if passages
    }
    passed = Check(CheckId.PASSAGES, CheckStatus.PASSED, sentences.NO_LEAKING_PASSAGE)
    checks: list[Check | None] = [passed] * len(predictions)
    for index, after in zip(remainders, classifier.predict(list(remainders.values())), strict=True):
        before = predictions[index]
        keeps_name = before.named_index in (None, after.named_index)
        has_passed = keeps_name and after.top_index == before.top_index
        change = _describe_change(classifier, before, after)
        wording = sentences.format_passages(sources[index], change, has_passed)
        checks[index] = _build_check(CheckId.PASSAGES, has_passed, wording, list(sources[index]))
    return checks


def check_error_rate(classifier: OpenSetClassifier, predictions: Predictions) -> list[Check | None]:
    """Fail if too many of the names for held-out known texts of similar length are wrong."""
    checks: list[Check | None] = []
    text_count = len(classifier.training_set_)
    for prediction in predictions:
        if result := validation.validate_at_length(classifier, prediction.word_count):
            name_count = result.named_wrongly + result.named_rightly
            has_passed = _is_rate_acceptable(result.named_wrongly, name_count, _MAX_ERROR_RATE)
            wording = sentences.format_validation(result, len(classifier.class_names_))
            checks.append(_build_check(CheckId.VALIDATION, has_passed, wording))
        else:
            sentence = sentences.TOO_FEW_TO_VALIDATE
            if text_count > validation.MAX_REFIT_TEXTS:
                sentence = sentences.format_refit_too_slow(text_count)
            checks.append(Check(CheckId.VALIDATION, CheckStatus.LEFT_OUT, sentence))
    return checks


def check_impostors(classifier: OpenSetClassifier, predictions: Predictions) -> list[Check | None]:
    """Fail if too many impostor trials score as high as a named question. It needs a name."""
    rule = classifier.rejection_rule_

    def check_prediction(prediction: Prediction) -> Check | None:
        if prediction.named_index is None:
            return None
        if not (rule and prediction.probabilities):
            sentence = sentences.format_no_rejection_rule(get_method(classifier.method).title)
            return Check(CheckId.STRANGERS, CheckStatus.LEFT_OUT, sentence)
        if not rule.impostor_trials:
            return Check(CheckId.STRANGERS, CheckStatus.LEFT_OUT, sentences.NO_IMPOSTOR_TRIALS)
        trials = rule.impostor_trials.select_by_length(prediction.word_count)
        count = int(np.sum(trials.top_probabilities >= prediction.probabilities.top_candidate))
        has_passed = _is_rate_acceptable(count, len(trials), _MAX_IMPOSTOR_RATE)
        wording = sentences.format_impostor_trials(len(trials), count)
        return _build_check(CheckId.STRANGERS, has_passed, wording)

    return list(map(check_prediction, predictions))


def check_topic(classifier: OpenSetClassifier, predictions: Predictions) -> list[Check | None]:
    """Require a margin over the runner-up without the contributions of content words.

    It does not apply to an uncalibrated method, whose scores are not sums of contributions.
    """
    checks: list[Check | None] = [None] * len(predictions)
    pairs, margins = dict[int, tuple[int, int]](), dict[int, float]()
    for index, prediction in enumerate(predictions):
        scores, top = prediction.scores, prediction.top_index
        if classifier.is_calibrated_ and scores is not None and top is not None:
            runner_up = int(np.argsort(-scores, kind="stable")[1])
            pairs[index], margins[index] = (top, runner_up), scores[top] - scores[runner_up]
    if not pairs:
        return checks
    chunks = classifier.chunk_questions([prediction.texts for prediction in predictions])
    topic_spans = find_topic_spans(chunks.texts, classifier.settings)
    chunk_totals = np.zeros(len(chunks.texts))
    for row, contributions in classifier.compute_contributions(chunks, pairs).items():
        weights = contributions.to_character_weights(len(chunks.texts[row]))
        chunk_totals[row] = np.diff(np.pad(weights, (1, 0)).cumsum()[topic_spans[row]]).sum()
    topic_totals = chunks.sum_by_question(chunk_totals)
    for index, pair in pairs.items():
        has_passed = bool(topic_totals[index] / margins[index] < _MAX_TOPIC_FRACTION)
        names = [classifier.class_names_[class_index] for class_index in pair]
        wording = sentences.format_topic(names[0], names[1], has_passed)
        checks[index] = _build_check(CheckId.TOPIC, has_passed, wording, names)
    return checks


def check_rulings(classifier: OpenSetClassifier, predictions: Predictions) -> list[Check | None]:
    """Warn if the analyst's rulings change the outcome. They are deliberate, so it never fails."""
    known, settings = classifier.training_set_, classifier.settings
    if not (settings and settings.ruling_count):
        return [None] * len(predictions)
    if len(known) > validation.MAX_REFIT_TEXTS:
        sentence = sentences.format_refit_too_slow(len(known))
        return [Check(CheckId.RULINGS, CheckStatus.LEFT_OUT, sentence)] * len(predictions)
    unfitted = OpenSetClassifier(classifier.method, settings.without_rulings())
    refitted = classifier.get_cached("without rulings", partial(unfitted.fit, known))
    new_predictions = refitted.predict([prediction.texts for prediction in predictions])
    checks: list[Check | None] = []
    for before, after in zip(predictions, new_predictions, strict=True):
        is_unchanged = (after.outcome, after.named_index) == (before.outcome, before.named_index)
        change = _describe_change(classifier, before, after)
        sentence = sentences.format_rulings(settings.ruling_count, change, is_unchanged)
        checks.append(
            Check(CheckId.RULINGS, CheckStatus.PASSED, sentence)
            if is_unchanged
            else Check(CheckId.RULINGS, CheckStatus.CAUTION, sentence, sentences.RULINGS_WARNING)
        )
    return checks


def _build_check(
    check_id: CheckId, has_passed: bool, wording: tuple[str, str], details: Sequence[str] = ()
) -> Check:
    sentence, cause = wording
    status, warning = (CheckStatus.PASSED, "") if has_passed else (CheckStatus.FAILED, cause)
    return Check(check_id, status, sentence, warning, tuple(details))


def _is_rate_acceptable(error_count: int, trial_count: int, max_rate: float) -> bool:
    return error_count < _MIN_ERROR_COUNT or error_count <= max_rate * trial_count


def _describe_change(classifier: OpenSetClassifier, before: Prediction, after: Prediction) -> str:
    old_top, new_top = (
        None if index is None else classifier.class_names_[index]
        for index in (before.top_index, after.top_index)
    )
    return sentences.format_change(old_top, new_top, before.outcome, after.outcome)


def _is_common(classifier: OpenSetClassifier, passage: str) -> bool:
    """Return whether most candidates repeat `passage`, as with a platform's link placeholder."""
    known, count = classifier.training_set_, len(classifier.class_names_)

    def search_candidates() -> bool:
        is_user = [
            sum(contains_passage(known.texts[row], passage) for row in known.get_class_rows(code))
            > 1
            for code in range(0, count, count // _MAX_SEARCHED_CANDIDATES + 1)
        ]
        return sum(is_user) > max(len(is_user) / 2, 2)

    return classifier.get_cached(("is common", passage), search_candidates)


def _split_into_blocks(texts: Sequence[str], count: int) -> list[list[str]]:
    """Split several texts into up to `count` contiguous blocks, or a single text into chunks."""
    if len(texts) > 1:
        blocks = np.array_split(np.arange(len(texts)), min(len(texts), count))
        return [[texts[index] for index in block.tolist()] for block in blocks]
    word_count = max(estimate_word_count(texts[0]) // count, _MIN_BLOCK_WORDS)
    return [[chunk] for chunk in split_into_chunks(texts[0], word_count)]


def _propose_partitions(
    classifier: OpenSetClassifier,
    prediction: Prediction,
    blocks: list[list[str]],
    log_odds: np.ndarray,
) -> Iterator[list[list[str]]]:
    """Yield partitions of a question by writer, if its blocks prefer different candidates.

    The first is the interval of blocks that contrasts most with the rest, and the second comes
    from change-point detection. `log_odds` has shape (block_count, candidate_count).
    """
    penalty = np.log(max(log_odds.shape[1] / _BASE_CANDIDATE_COUNT, 1))
    best_margin, best_interval = _MIN_SPLIT_MARGIN + penalty, range(0)
    for start in range(1, len(blocks)):
        for stop in range(start + 1, len(blocks) + 1):
            inner_sum = log_odds[start:stop].sum(axis=0)
            inner = inner_sum / np.sqrt(stop - start)
            outer = (log_odds.sum(axis=0) - inner_sum) / np.sqrt(len(blocks) - stop + start)
            inner_top, outer_top = inner.argmax(), outer.argmax()
            margin = min(inner[inner_top] - inner[outer_top], outer[outer_top] - outer[inner_top])
            if margin > best_margin:
                best_margin, best_interval = margin, range(start, stop)
    if not best_interval:
        return
    texts, is_pooled = prediction.texts, len(prediction.texts) > 1
    sides: list[list[str]] = [[], []]
    for index, block in enumerate(blocks):
        sides[index in best_interval] += block
    yield sides if is_pooled else [[" ".join(side)] for side in sides]

    if prediction.word_count <= MAX_DOCUMENT_WORDS and len(texts) <= MAX_MESSAGES:
        texts_by_writer: dict[int, list[str]] = defaultdict(list)
        segmentation = detect_change_points(texts if is_pooled else texts[0], classifier.settings)
        for segment in segmentation.segments:
            span = slice(segment.start, segment.end)
            texts_by_writer[segment.writer] += texts[span] if is_pooled else [texts[0][span]]
        if len(texts_by_writer) > 1:
            yield list(texts_by_writer.values())
