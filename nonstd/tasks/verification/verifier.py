"""The verifier's public interface, for lists of texts and for a case's corpora."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np
from cachetools import LRUCache
from sklearn.base import BaseEstimator

from nonstd.corpus.batch import Batch, validate_text
from nonstd.corpus.checks import check_questioned_text
from nonstd.corpus.chunking import TEXT_SEPARATOR, estimate_word_count
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.duplicates import MIN_MATCH_WORDS, find_copies, remove_copied_passages
from nonstd.detection.scanner import find_marks
from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.evidence.text_index import TextIndex
from nonstd.evidence.variants import build_variant_table
from nonstd.features.genre import have_different_genre_labels, is_nonsense
from nonstd.features.words import count_total_words
from nonstd.formatting import format_quotation
from nonstd.tasks.verification import sentences
from nonstd.tasks.verification.reference import MIN_REFERENCE_AUTHORS, ReferenceSet
from nonstd.tasks.verification.results import NoteCode, ReasonCode, VerificationResult
from nonstd.tasks.verification.scorer import LikelihoodRatioScorer

_MIN_SAMPLE_WORDS = 10
# Anyone may send the same short message, so fewer shared words do not identify a reference author.
_MIN_SHARED_WORDS = 15

type _Reason = tuple[ReasonCode, str]


class Verifier(BaseEstimator):
    """Likelihood ratios against a reference population: people who might have written the text.

    The reference needs at least eight authors with one text each, of the same genre as the case,
    such as chat or mail. The ratio is the same-author score, calibrated by trials on those authors
    and reported on the scale of the ENFSI Guideline for Evaluative Reporting (2015).

    Parameters
    ----------
    settings
        The detector's word list, categories and rulings.
    seed
        Selects the authors and texts that are sampled from a large reference.

    Examples
    --------
    >>> import nonstd
    >>> reference, known = nonstd.read("demo-reference"), nonstd.read("demo")
    >>> verifier = nonstd.Verifier().fit(reference.texts, reference.authors)
    >>> known_texts = known.texts.take(known.authors == "Ron")
    >>> result = verifier.verify(known_texts, nonstd.read("demo-questioned").texts[0], "Ron")
    >>> result.log10_lr > 0, result.reason
    (True, None)
    """

    def __init__(self, settings: Settings | None = None, seed: int = 0) -> None:
        self.settings = settings
        self.seed = seed

    def fit(
        self,
        reference_texts: Iterable[str],
        reference_authors: Iterable[Any],
        groups: Iterable[Any] | None = None,
    ) -> Verifier:
        """Sample and embed the reference population.

        The trials depend on a case's word counts, so `verify` runs and caches them.

        Parameters
        ----------
        reference_texts, reference_authors
            One author for each text.
        groups
            Texts with the same value are chunks of one text, and never meet in a trial.

        Returns
        -------
        Verifier
            This estimator.
        """
        self.reference_ = ReferenceSet.from_texts(
            reference_texts, reference_authors, groups, self.settings, self.seed
        )
        texts = self.reference_.texts
        self.language_ = _detect_main_language(texts, self.settings)
        # Lists or shorthand notes can be verified against a reference of the same form.
        self.is_prose_ = is_nonsense(texts).sum() <= len(texts) / 4
        # Room for the whole reference, and for the reference without one suspect.
        self._scorers: LRUCache[frozenset[int], LikelihoodRatioScorer] = LRUCache(2)
        return self

    def verify(
        self,
        known_texts: Iterable[str],
        questioned_text: str,
        suspect: str | None = None,
        controls: Iterable[Iterable[str]] | None = None,
        evidence: bool = False,
        known_ids: Iterable[str] | None = None,
    ) -> VerificationResult:
        """Compute the likelihood ratio for one suspect and one text.

        Parameters
        ----------
        known_texts, questioned_text
            The suspect's texts, and the text in question.
        suspect
            The suspect's name. A reference author with this name, or with copies of the case's
            texts, is excluded.
        controls
            The texts of other people in the case, one list for each. The ratio is withheld if most
            of them get a ratio above 1.
        evidence
            Whether to add the highlights and habits behind the ratio, which takes a little longer.
        known_ids
            The names by which the evidence cites the known texts.

        Returns
        -------
        VerificationResult
            Exactly one of its `log10_lr` and `reason` is None.
        """
        if not hasattr(self, "reference_"):
            raise InputError("The verifier has no reference population yet. Call `fit` first.")
        full_text = validate_text(questioned_text, "questioned_text")
        known_source = Batch.of(known_texts)
        # Copies and excess text are removed from the end, which must not depend on the input order.
        shuffled = sorted(known_source, key=lambda text: (crc32(text.encode()), text))
        *known_uncopied, uncopied = remove_copied_passages(
            [*shuffled, full_text], preserve_offsets=True
        )
        texts = Batch([*(text for text in known_uncopied if text.strip()), uncopied, full_text])
        known, questioned = texts.take(np.arange(len(texts) - 2)), texts.take([-2])
        *known_counts, word_count, full_count = count_total_words(texts, self.settings).tolist()
        result = VerificationResult.from_question(suspect, sum(known_counts), word_count)
        copied_words = full_count - word_count
        if reason := _check_word_counts(result, copied_words):
            return result.with_reason(*reason)
        if copied_words > 0:
            note = sentences.describe_copied_passages(copied_words, MIN_MATCH_WORDS)
            result = result.with_note(NoteCode.COPIES_REMOVED, note)

        names = self.reference_.names
        namesakes = {code for code, name in enumerate(names) if name == suspect}
        if overlapping := self._find_overlapping_authors([*known_source, full_text]) - namesakes:
            note = sentences.describe_excluded_authors(names[code] for code in overlapping)
            result = result.with_note(NoteCode.AUTHORS_EXCLUDED, note)
        excluded = frozenset(namesakes | overlapping)
        if reason := self._check_reference(len(names) - len(excluded), suspect, known, questioned):
            return result.with_reason(*reason)
        if excluded not in self._scorers:
            self._scorers[excluded] = LikelihoodRatioScorer(
                self.reference_, excluded, self.settings
            )
        label = suspect or sentences.UNNAMED_SUSPECT
        known_index = TextIndex(label, known_source, known_ids, self.settings) if evidence else None
        return self._scorers[excluded].score(result, known, questioned, controls or (), known_index)

    def _find_overlapping_authors(self, texts: list[str]) -> set[int]:
        """Find the reference authors who have copies of these texts."""
        reference, shared_words = self.reference_, Counter[int]()
        for text, copies in zip(texts, find_copies(reference.source_texts, texts), strict=True):
            for author in set(reference.source_authors[list(copies)].tolist()) - {-1}:
                shared_words[author] += estimate_word_count(text)
        return {author for author, count in shared_words.items() if count >= _MIN_SHARED_WORDS}

    def _check_reference(
        self, author_count: int, suspect: str | None, known: Batch, questioned: Batch
    ) -> _Reason | None:
        if author_count < MIN_REFERENCE_AUTHORS:
            reason = sentences.describe_too_few_authors(
                author_count, MIN_REFERENCE_AUTHORS, suspect
            )
            return ReasonCode.TOO_FEW_AUTHORS, reason
        known_language = _detect_main_language(known, self.settings)
        questioned_language = _detect_main_language(questioned, self.settings)
        if not known_language == questioned_language == self.language_:
            return ReasonCode.LANGUAGE_MISMATCH, sentences.describe_language_mismatch(
                questioned_language, known_language, self.language_
            )
        if self.is_prose_ and is_nonsense(questioned)[0]:
            return ReasonCode.NONSENSE, sentences.NONSENSE_REASON
        return None


def fit_verifier(reference: Corpus, settings: Settings | None = None) -> Verifier:
    """Fit a verifier on a corpus. Its column `origin`, if any, groups the chunks of one text."""
    origins = reference.column("origin") if "origin" in reference.columns else None
    return Verifier(settings).fit(reference.texts, reference.authors, origins)


def verify_suspect(
    known: Corpus,
    suspect: str,
    questioned: Corpus,
    reference: Corpus | None = None,
    *,
    settings: Settings | None = None,
    other_genre: bool = False,
    include_known: bool = False,
    verifier: Verifier | None = None,
) -> VerificationResult:
    """Verify that `suspect`, an author in `known`, wrote the questioned texts, joined into one.

    Parameters
    ----------
    reference
        The reference population, for which the other authors in `known` are the controls. By
        default those authors are the reference.
    other_genre
        Whether the questioned texts are known to be of another genre, which withholds the ratio.
    include_known
        Whether the other authors in `known` also join `reference`.
    verifier
        One that is already fitted on the same reference.

    Returns
    -------
    VerificationResult
        A ratio with its `evidence`, or else a `reason` with the descriptive `variants`.
    """
    suspect_texts = known.take(known.authors == suspect)
    if not len(suspect_texts):
        raise InputError(
            f"There are no known texts by the suspect {format_quotation(suspect)}. Choose one of "
            "the known texts' authors."
        )
    population = known if reference is None else reference
    text = TEXT_SEPARATOR.join(questioned.texts)
    if reason := _check_genre_labels(suspect_texts, questioned, population, other_genre):
        known_words, questioned_words = (
            int(count_total_words(corpus.texts, settings).sum())
            for corpus in (suspect_texts, questioned)
        )
        result = VerificationResult.from_question(suspect, known_words, questioned_words)
        result = result.with_reason(*reason)
    else:
        controls = (
            known.texts.take(known.authors == name)
            for name in np.random.default_rng(0).permutation(known.known.author_names)
            if name != suspect and reference is not None
        )
        corpora = [known, population] if include_known and reference is not None else [population]
        verifier = verifier or fit_verifier(Corpus.concatenate(*corpora), settings)
        result = verifier.verify(
            suspect_texts.texts, text, suspect, controls, evidence=True, known_ids=suspect_texts.ids
        )
    if result.log10_lr is None:
        text_index = TextIndex("The questioned text", questioned.texts, questioned.ids, settings)
        known_index = TextIndex(suspect, suspect_texts.texts, suspect_texts.ids, settings)
        result = replace(result, variants=build_variant_table(text_index, [known_index]))
    else:
        for finding in check_questioned_text(suspect_texts, text):
            if finding.passage:
                note = sentences.describe_leaked_passage(finding.sentence)
                result = result.with_note(NoteCode.LEAKED_PASSAGE, note)
    if reference is not None:
        return result
    # The case's own authors need no controls to show that they match its genre.
    return replace(
        result,
        different_proposition=sentences.KNOWN_AUTHORS_PROPOSITION,
        notes=tuple(note for note in result.notes if note != sentences.NO_CONTROLS_NOTE),
        note_codes=tuple(code for code in result.note_codes if code != NoteCode.NO_CONTROLS),
    )


def _check_word_counts(result: VerificationResult, copied_words: int) -> _Reason | None:
    if copied_words > result.questioned_words and copied_words >= _MIN_SAMPLE_WORDS:
        return ReasonCode.COPIED, sentences.COPIED_REASON
    for code, side, word_count in (
        (ReasonCode.QUESTIONED_TOO_SHORT, "questioned", result.questioned_words),
        (ReasonCode.KNOWN_TOO_SHORT, "known", result.known_words),
    ):
        if word_count < _MIN_SAMPLE_WORDS:
            return code, sentences.describe_too_little_text(side, word_count, _MIN_SAMPLE_WORDS)
    return None


def _check_genre_labels(
    known: Corpus, questioned: Corpus, population: Corpus, is_declared_other: bool
) -> _Reason | None:
    if is_declared_other or have_different_genre_labels(known, questioned):
        return ReasonCode.QUESTIONED_GENRE, sentences.QUESTIONED_LABEL_REASON
    if have_different_genre_labels(known, population):
        return ReasonCode.REFERENCE_GENRE, sentences.REFERENCE_LABEL_REASON
    return None


def _detect_main_language(texts: Iterable[str], settings: Settings | None) -> str:
    """Return the language with the most words, which is English if there are none."""
    marks, word_counts = find_marks(texts, settings), Counter[str]()
    for language, count in zip(marks.languages, marks.word_counts, strict=True):
        word_counts[language or "English"] += int(count)
    return max(word_counts, key=word_counts.__getitem__, default="English")
