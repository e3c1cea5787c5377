"""Compute a likelihood ratio against a reference cohort, with its validation, checks and evidence.

Against a reference of another genre, whatever all texts of the case's genre share looks like one
author's habit, and impostors get high ratios. Trials within the reference cannot reveal that, so
the genre distance and the control authors test for it.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from nonstd.corpus.batch import Batch
from nonstd.corpus.chunking import TEXT_SEPARATOR, build_samples
from nonstd.detection.settings import Settings
from nonstd.evidence.highlighting import build_evidence
from nonstd.evidence.results import Evidence
from nonstd.evidence.text_index import TextIndex
from nonstd.features.genre import GenreDistance, GenreModel
from nonstd.features.words import count_total_words
from nonstd.scoring.calibration import AdaptedCalibrator, SameAuthorCalibrator, compute_cllr
from nonstd.scoring.embedding import build_pooling_matrix, compute_contributions
from nonstd.scoring.normalization import NormalizedScores
from nonstd.scoring.parameters import load_parameters
from nonstd.tasks.verification import sentences
from nonstd.tasks.verification.reference import (
    ReferenceCohort,
    ReferenceSet,
    ReferenceTrials,
    embed_in_chunks,
    find_unwrapped_chunk_spans,
)
from nonstd.tasks.verification.results import (
    NoteCode,
    ReasonCode,
    ReferenceValidation,
    VerificationResult,
)
from nonstd.tasks.verification.wccn import AUTHOR_FOLD_COUNT, TransformedSamples, WccnSpace

# A cohort of n authors cannot show that a style is much rarer than 1 in n.
_MAX_RATIO_PER_AUTHOR = 3
_MIN_VALIDATION_AUTHORS = 5
# With fewer authors the cost often exceeds this by chance, and the trials only shrink the ratio.
_MAX_CLLR, _MIN_AUTHORS_TO_WITHHOLD = 0.99, 20
_MAX_TRIAL_KNOWN_WORDS, _MAX_TRIAL_QUESTIONED_WORDS = 2_048, 1_024
_MAX_CONTROLS, _MAX_SAMPLES_PER_CONTROL = 20, 5
_TIPPETT_POINTS = 121
# A genre mismatch inflates ratios so much that the cap falls before the genres clearly differ: from
# the first value, to weak support at the second, and to a ratio of 1 at the third. Mail differs
# from posts in little but its courtesy words, so those have their own breakpoints.
_DISTANCE_BREAKPOINTS, _COURTESY_BREAKPOINTS = (0.76, 0.84, 1.1), (1.2, 1.5, 2.6)
_WEAK_SUPPORT_LOG10_LR = np.log10(9)

type _CalibratedSpace = tuple[WccnSpace, AdaptedCalibrator, ReferenceValidation | None]


class LikelihoodRatioScorer:
    """The scorer for the reference without `excluded_authors`. It caches its calibrations."""

    def __init__(
        self, reference: ReferenceSet, excluded_authors: frozenset[int], settings: Settings | None
    ) -> None:
        self._cohort = ReferenceCohort(reference, excluded_authors, settings)
        self._chunk_words, self._settings = reference.chunk_words, settings
        table = self._cohort.table
        self._texts = reference.texts.take(table.index)
        self._genre = GenreModel(self._texts, table["author"], load_parameters("kinds"), settings)
        self._max_log10_lr = float(np.log10(_MAX_RATIO_PER_AUTHOR * self._cohort.author_count))
        self._median_author_words = int(table.groupby("author")["words"].sum().median())
        self._calibrations: dict[tuple[int, int], _CalibratedSpace] = {}

    def score(
        self,
        result: VerificationResult,
        known: Batch,
        questioned: Batch,
        controls: Iterable[Iterable[str]],
        known_index: TextIndex | None,
    ) -> VerificationResult:
        """Add the ratio, or the reason to withhold it, to `result`.

        With `known_index`, the known texts as they are to be cited, the evidence is added too.
        """
        distance = self._genre.compute_distance(questioned)
        # A text that resembles the known texts is covered by their genre cap.
        if distance.is_other_genre and self._differs_from_known(known, questioned):
            reason = sentences.describe_questioned_genre(distance.differences)
            return result.with_reason(ReasonCode.QUESTIONED_GENRE, reason)
        if min(result.known_words, result.questioned_words) > 2 * self._median_author_words:
            known, result = self._truncate_known(known, result)
        space, calibrator, validation = self._get_calibration(
            result.known_words, result.questioned_words
        )
        if (
            validation
            and validation.cllr > _MAX_CLLR
            and validation.authors >= _MIN_AUTHORS_TO_WITHHOLD
        ):
            reason = sentences.describe_no_discrimination(validation.cllr)
            result = replace(result, validation=validation)
            return result.with_reason(ReasonCode.NO_DISCRIMINATION, reason)

        control_samples = _build_control_samples(controls, result.questioned_words)
        texts = [*questioned, *chain(*control_samples)] if control_samples else questioned
        known_embeddings = embed_in_chunks(known, self._chunk_words, self._settings)
        known_sample = space.transform(known_embeddings.pool_rows())
        samples = space.transform(embed_in_chunks(texts, self._chunk_words, self._settings))
        products = known_sample.embeddings.compute_products(samples.embeddings)
        normalized = space.normalize_products(products, known_sample, samples)
        ratios = calibrator.compute_log10_ratios(
            SameAuthorCalibrator.load().score_pairs(normalized)[0]
        )
        bounds = np.cumsum([1, *map(len, control_samples)])[:-1]
        (log10_lr,), *control_ratios = np.split(ratios, bounds)
        failed_count = sum(bool(np.median(values) > 0) for values in control_ratios)
        if 2 * failed_count > len(control_ratios):
            reason = sentences.describe_failed_controls(failed_count, len(control_ratios))
            return result.with_reason(ReasonCode.CONTROLS_FAILED, reason)

        result = self._cap_ratio(result, log10_lr, self._genre.compute_distance(known))
        if result.log10_lr is None:
            return result
        if space.is_topic_free:
            result = result.with_note(NoteCode.TOPIC_FREE, sentences.TOPIC_FREE_NOTE)
        if not validation:
            result = result.with_note(NoteCode.NOT_VALIDATED, sentences.NOT_VALIDATED_NOTE)
        if not control_samples:
            result = result.with_note(NoteCode.NO_CONTROLS, sentences.NO_CONTROLS_NOTE)
        evidence = None
        if known_index is not None:
            evidence = self._explain_ratio(
                known_index, questioned[0], space, known_sample, normalized
            )
        return replace(result, validation=validation, evidence=evidence)

    def _differs_from_known(self, known: Batch, questioned: Batch) -> bool:
        genre = GenreModel(known, [0] * len(known), load_parameters("kinds"), self._settings)
        return genre.compute_distance(questioned).is_other_genre

    def _truncate_known(
        self, known: Batch, result: VerificationResult
    ) -> tuple[Batch, VerificationResult]:
        """Shorten the known sample: trials on short samples do not calibrate two long ones."""
        known = Batch((build_samples(known, self._median_author_words) or [list(known)])[0])
        word_count = int(count_total_words(known, self._settings).sum())
        note = sentences.describe_truncation(word_count, result.known_words)
        result = replace(result, known_words=word_count)
        return known, result.with_note(NoteCode.KNOWN_TRUNCATED, note)

    def _get_calibration(self, known_words: int, questioned_words: int) -> _CalibratedSpace:
        """Cases share their trials if their word counts round to the same powers of two."""
        key = (
            min(_round_to_power_of_two(known_words), _MAX_TRIAL_KNOWN_WORDS),
            min(_round_to_power_of_two(questioned_words), _MAX_TRIAL_QUESTIONED_WORDS),
        )
        if key not in self._calibrations:
            full, topic_free = self._cohort.run_trials(*key)
            can_validate = full.target_author_count >= _MIN_VALIDATION_AUTHORS
            is_topic_free = can_validate and topic_free.separation > full.separation
            trials = topic_free if is_topic_free else full
            validation = cross_validate(trials, self._max_log10_lr) if can_validate else None
            space = self._cohort.spaces[is_topic_free]
            self._calibrations[key] = space, trials.fit_calibrator(), validation
        return self._calibrations[key]

    def _cap_ratio(
        self, result: VerificationResult, log10_lr: float, known_distance: GenreDistance
    ) -> VerificationResult:
        """Bound the ratio by the cohort's size, and by the known texts' distance from its genre.

        An unusual author cannot be distinguished from another genre, so both lower the cap.
        """
        caps = (self._max_log10_lr, _WEAK_SUPPORT_LOG10_LR, 0)
        genre_cap = min(
            np.interp(known_distance.distance, _DISTANCE_BREAKPOINTS, caps),
            np.interp(known_distance.courtesy_score, _COURTESY_BREAKPOINTS, caps),
        )
        if log10_lr > 0 and not genre_cap:
            reason = sentences.describe_known_genre(known_distance.differences)
            return result.with_reason(ReasonCode.REFERENCE_GENRE, reason)
        clipped = float(np.clip(log10_lr, -self._max_log10_lr, genre_cap))
        result = replace(result, log10_lr=clipped)
        if genre_cap < min(log10_lr, self._max_log10_lr):
            note = sentences.describe_lowered_ratio(known_distance.differences)
            return result.with_note(NoteCode.RATIO_LOWERED, note)
        if clipped != log10_lr:
            note = sentences.describe_capped_ratio(clipped, self._cohort.author_count)
            return replace(result, capped=True).with_note(NoteCode.RATIO_CAPPED, note)
        return result

    @cached_property
    def _cohort_index(self) -> TextIndex:
        names = self._cohort.table["name"]
        return TextIndex("the other people", self._texts, names, self._settings)

    def _explain_ratio(
        self,
        known_index: TextIndex,
        text: str,
        space: WccnSpace,
        known_sample: TransformedSamples,
        normalized: NormalizedScores,
    ) -> Evidence:
        """Distribute the score over the questioned text's characters, and list the habits."""
        z_scores = normalized.z_scores[..., :1]
        z_scores = np.where(z_scores == 0, 1e-9, z_scores)
        compression = SameAuthorCalibrator.load().compress_scores(z_scores) / z_scores
        space_weights = compression / normalized.units[..., :1]
        spans = find_unwrapped_chunk_spans(text, self._chunk_words)
        chunks = [text[start:end] for start, end in spans]
        word_counts = count_total_words(chunks, self._settings)
        pooling = build_pooling_matrix(np.zeros(len(chunks), int), word_counts, 1).toarray()[0]
        positive, negative = space.linearize_score(known_sample)
        contributions = compute_contributions(
            chunks, positive, negative, space_weights, self._settings
        )
        weights = np.zeros(len(text))
        for (start, end), chunk_weight, terms in zip(spans, pooling, contributions, strict=True):
            weights[start:end] = chunk_weight * terms.to_character_weights(end - start)
        text_index = TextIndex("The questioned text", [text], ["questioned"], self._settings)
        return build_evidence(text_index, known_index, self._cohort_index, weights)


def cross_validate(trials: ReferenceTrials, max_log10_lr: float) -> ReferenceValidation:
    """Calibrate each fold of known authors on the other authors' trials, and measure the ratios.

    The log10 ratios are clipped to ±`max_log10_lr`, as the case's is.
    """
    ratios, known_folds = np.empty(len(trials.is_target)), trials.known_authors % AUTHOR_FOLD_COUNT
    for fold in np.unique(known_folds):
        is_held_out = known_folds == fold
        is_training = ~is_held_out & (trials.questioned_authors % AUTHOR_FOLD_COUNT != fold)
        calibrator = trials[is_training].fit_calibrator()
        ratios[is_held_out] = calibrator.compute_log10_ratios(trials.scores[is_held_out])
    ratios = np.clip(ratios, -max_log10_lr, max_log10_lr)
    targets, impostors = ratios[trials.is_target], ratios[~trials.is_target]
    thresholds = np.linspace(-max_log10_lr, max_log10_lr, _TIPPETT_POINTS)
    return ReferenceValidation(
        authors=trials.target_author_count,
        known_words=int(np.median(trials.known_words)),
        questioned_words=int(np.median(trials.questioned_words)),
        same_trials=len(targets),
        different_trials=len(impostors),
        cllr=compute_cllr(targets * np.log(10), impostors * np.log(10)),
        same_misled=float(np.mean(targets < 0)),
        different_misled=float(np.mean(impostors > 0)),
        thresholds=tuple(thresholds.tolist()),
        same_at_least=tuple((targets[:, None] >= thresholds).mean(axis=0).tolist()),
        different_at_least=tuple((impostors[:, None] >= thresholds).mean(axis=0).tolist()),
        lowest=-max_log10_lr,
        highest=max_log10_lr,
    )


def _build_control_samples(controls: Iterable[Iterable[str]], word_count: int) -> list[list[str]]:
    """Build a few samples of `word_count` words for each control author who has that many."""
    samples_by_author = (build_samples(Batch.of(texts), word_count) for texts in controls)
    return [
        [TEXT_SEPARATOR.join(sample) for sample in samples[:_MAX_SAMPLES_PER_CONTROL]]
        for samples in islice(filter(None, samples_by_author), _MAX_CONTROLS)
    ]


def _round_to_power_of_two(count: int) -> int:
    return 2 ** round(np.log2(count))
