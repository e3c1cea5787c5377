"""Native language identification: a closed-set ranking of the languages in a training set."""

from dataclasses import dataclass, replace
from enum import StrEnum

import pandas as pd

from nonstd.corpus.corpus import Corpus
from nonstd.corpus.duplicates import find_copies
from nonstd.evidence.ranking import CandidateRanker, validate_question
from nonstd.evidence.results import Candidate, Evidence
from nonstd.evidence.sentences import CLOSEST_HEADLINE
from nonstd.formatting import format_count, format_list

# In a shorter text, most features that mark a language do not occur even once.
_MIN_RELIABLE_WORDS = 50
# With fewer authors, a language is confounded with those authors' own habits.
_MIN_AUTHORS = 10
_CLEAR_PROBABILITY, _MIN_PROBABILITY = 0.8, 0.5


class LanguageOutcome(StrEnum):
    CLEAR = "clear"
    UNCLEAR = "unclear"  # the probability is below 0.8, or the text is short
    INCONCLUSIVE = "inconclusive"  # the probability is below 0.5
    UNCALIBRATED = "uncalibrated"
    TOO_FEW_AUTHORS = "too few authors"
    TIE = "tie"
    UNSCORED = "unscored"


_ORDER = "{top} comes first, ahead of {runner_up}"
_PROBABILITY = (
    _ORDER + ". Its chance is {probability}, if the writer's first language is one of these "
    "{language_count}. A writer with another first language also gets one of them."
)
# The headline and the sentence for analysts.
_TEMPLATES = {
    LanguageOutcome.CLEAR: (CLOSEST_HEADLINE + ": {top}", _PROBABILITY),
    LanguageOutcome.UNCLEAR: (CLOSEST_HEADLINE + ": {top}, but not clearly", _PROBABILITY),
    LanguageOutcome.INCONCLUSIVE: ("Cannot tell", _PROBABILITY),
    LanguageOutcome.UNCALIBRATED: (
        CLOSEST_HEADLINE + ": {top}",
        _ORDER + ". This method gives no chances.",
    ),
    LanguageOutcome.TOO_FEW_AUTHORS: (
        "Too few writers to tell",
        _ORDER + ", but fewer than {min_authors} writers are known for {rare_languages}. The "
        "method may have learned those people's habits instead, so no chances are given.",
    ),
    LanguageOutcome.TIE: ("Cannot tell", "{top} and {runner_up} come level."),
}
_UNSCORED_HEADLINE = "No ranking"
_SHORT_TEXT_WARNING = "The text has only {words}, which says little."
_RARE_LANGUAGE_WARNING = "Too few writers are known for {rare_languages} to be recognised."
_EXCLUSION_NOTE = (
    "This text is among the known ones ({ids}). It was left out of the learning{also}."
)
_EXCLUDED_TEXTS = ", with {texts} by its writer"


@dataclass(frozen=True)
class LanguageAnswer:
    """A ranking of native languages. Its probabilities assume that the true one is among them.

    Attributes
    ----------
    headline, sentence, warnings
        The answer for analysts.
    language
        The top language if `outcome` is `CLEAR`, otherwise None.
    ranking
        The languages, best first. They have no probabilities if too few authors are known.
    evidence
        Between the top two languages; None if the text was not scored.
    rare_languages
        The languages with fewer than ten authors in the training set.
    """

    headline: str
    sentence: str
    language: str | None
    ranking: tuple[Candidate, ...]
    warnings: tuple[str, ...]
    evidence: Evidence | None
    outcome: LanguageOutcome = LanguageOutcome.UNSCORED
    rare_languages: tuple[str, ...] = ()


def exclude_own_author(known: Corpus, text: str) -> tuple[Corpus, str | None]:
    """Remove the copies of `text` from `known`, and all other texts by their authors.

    A method that was fitted on a text or its author recognizes them instead of the language.

    Returns
    -------
    corpus : Corpus
        The remaining texts.
    note : str or None
        A note for analysts, if any text was removed.
    """
    copy_rows = list(find_copies(known.texts, [text])[0])
    if not copy_rows:
        return known, None
    authors = pd.Series(known.authors)
    is_excluded = authors.isin(authors.iloc[copy_rows].dropna()) | authors.index.isin(copy_rows)
    other_count = int(is_excluded.sum()) - len(copy_rows)
    clause = _EXCLUDED_TEXTS.format(texts=format_count(other_count, "other text"))
    ids = format_list(known.ids[copy_rows])
    note = _EXCLUSION_NOTE.format(ids=ids, also=clause if other_count else "")
    return known.take(~is_excluded.to_numpy()), note


def rank_languages(ranker: CandidateRanker, text: str, note: str | None = None) -> LanguageAnswer:
    """Rank the native languages on which `ranker` was fitted, for the author of `text`.

    Parameters
    ----------
    ranker
        Fitted with the corpus's language column as its label.
    text
        A text in English.
    note
        The first of the answer's warnings, such as the note of `exclude_own_author`.

    Examples
    --------
    >>> import nonstd
    >>> essays = nonstd.read("demo-languages")
    >>> known, note = exclude_own_author(essays, essays.texts[0])
    >>> ranker = CandidateRanker().fit(known, "native_language")
    >>> rank_languages(ranker, essays.texts[0], note).ranking[0].author
    'Turkish'
    """
    [result] = ranker.rank_questions([validate_question([text])])
    warnings = [*filter(None, [note]), *ranker.list_notes()]
    author_counts = zip(ranker.class_names_, ranker.training_set_.group_counts, strict=True)
    rare = tuple(name for name, count in author_counts if count < _MIN_AUTHORS)
    if result.scores is None:
        headline, sentence = _UNSCORED_HEADLINE, result.unscored_sentence
        return LanguageAnswer(
            headline, sentence, None, (), tuple(warnings), None, rare_languages=rare
        )
    is_short = result.word_count < _MIN_RELIABLE_WORDS
    if is_short:
        warnings.append(_SHORT_TEXT_WARNING.format(words=format_count(result.word_count, "word")))
    candidates = ranker.list_candidates(result.scores)
    is_confounded = candidates[0].author in rare or len(ranker.class_names_) - len(rare) < 2
    if rare and not is_confounded:
        warnings.append(_RARE_LANGUAGE_WARNING.format(rare_languages=format_list(rare)))
    if is_confounded or not ranker.is_calibrated_:
        candidates = [
            replace(candidate, probability=None, shown=f"{candidate.score:.2f}")
            for candidate in candidates
        ]
    top, runner_up = candidates[:2]
    if top.score == runner_up.score:
        outcome = LanguageOutcome.TIE
    elif is_confounded:
        outcome = LanguageOutcome.TOO_FEW_AUTHORS
    elif top.probability is None:
        outcome = LanguageOutcome.UNCALIBRATED
    elif top.probability < _MIN_PROBABILITY:
        outcome = LanguageOutcome.INCONCLUSIVE
    elif top.probability < _CLEAR_PROBABILITY or is_short:
        outcome = LanguageOutcome.UNCLEAR
    else:
        outcome = LanguageOutcome.CLEAR
    headline, sentence = (
        template.format(
            top=top.author,
            runner_up=runner_up.author,
            probability=top.shown,
            language_count=len(ranker.class_names_),
            min_authors=_MIN_AUTHORS,
            rare_languages=format_list(rare),
        )
        for template in _TEMPLATES[outcome]
    )
    language, evidence = (
        top.author if outcome is LanguageOutcome.CLEAR else None,
        ranker.explain(text),
    )
    return LanguageAnswer(
        headline, sentence, language, tuple(candidates), tuple(warnings), evidence, outcome, rare
    )
