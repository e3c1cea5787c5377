"""Word-level features: counts of words, phrases and marks, word lists, and topic masking."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch
from nonstd.detection.scanner import find_marks
from nonstd.detection.settings import Settings
from nonstd.detection.tokenizer import (
    LexicalClass,
    TokenArrays,
    tokenise,
    transform_spellings,
    truncate_runs,
)
from nonstd.features.counts import FeatureCounts

# Tofighi et al. count function words, greetings and farewells but do not list them. These lists
# are this project's.
_FUNCTION_WORDS = (
    # Articles, determiners and quantifiers
    "a an the this that these those all another any both each either enough every few fewer least "
    "less little lot lots many more most much neither no none other others own plenty same "
    "several some such "
    # Pronouns
    "i me my mine myself you your yours yourself yourselves he him his himself she her hers "
    "herself it its itself we us our ours ourselves they them their theirs themselves one anybody "
    "anyone anything everybody everyone everything nobody nothing somebody someone something "
    # Question and relative words
    "how what whatever when whenever where wherever whether which whichever who whoever whom "
    "whose why "
    # Prepositions
    "about above according across after against along among amongst around as at before behind "
    "below beneath beside besides between beyond by concerning despite down due during except for "
    "from in including inside instead into like near of off on onto opposite out outside over "
    "past per regarding since through throughout till to toward towards under unlike until up "
    "upon via with within without "
    # Conjunctions and linking adverbs
    "although and because but consequently furthermore hence however if meanwhile moreover "
    "nevertheless nor once or otherwise so than then therefore though thus unless whereas while "
    "whilst yet "
    # Auxiliary and modal verbs
    "am are be been being is was were do does did doing done have has had having can cannot could "
    "may might must need ought shall should will would "
    # Contractions
    "aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't shouldn't wasn't "
    "weren't won't wouldn't i'd i'll i'm i've you'd you'll you're you've he'd he'll he's she'd "
    "she'll she's it's we'd we'll we're we've they'd they'll they're they've that's there's "
    "what's who's let's "
    # Adverbs of degree, time and place, and particles
    "again almost already also always anyway anywhere away back else even ever everywhere first "
    "hardly here indeed just last later maybe never next not now nowhere often only perhaps "
    "please quite rather really sometimes somewhere soon still there together too usually very "
    "well yes "
)
FUNCTION_WORDS = tuple(_FUNCTION_WORDS.split())
FUNCTION_WORD_SET = frozenset(FUNCTION_WORDS)

_GREETINGS = "dear greetings hallo hello hey heya hi hiya howdy hullo sup yo"
GREETINGS = tuple(_GREETINGS.split())

_FAREWELLS = (
    "adios bye bye-bye byebye cheers ciao cya faithfully farewell good-bye goodbye goodnight "
    "regards sincerely ttyl wishes xoxo"
)
FAREWELLS = tuple(_FAREWELLS.split())

_THIRD_PERSON_PRONOUNS = frozenset(["he", "him", "his", "himself", "she", "her", "hers", "herself"])
_DISCOURSE_MARKERS = """
    oh ah ok okay yeah yep nope thanks sorry pretty kind sort stuff thing things guess suppose
    mean bit anyways anyhow alright whereby thereby therein thereof accordingly likewise
"""
_DISCOURSE_WORDS = frozenset([*_DISCOURSE_MARKERS.split(), *GREETINGS, *FAREWELLS])
# Excludes "family", "assembly", "supply" and "monopoly".
_ADVERB = re.compile(r"[a-z]{3,}[cdeghklnrstuwx]ly")
# A standard word, so that masking adds no marks.
_MASK_WORD = "thing"


def find_word_indices(tokens: TokenArrays) -> np.ndarray:
    """Return the indices of the tokens that are neither punctuation nor emoticons."""
    return np.flatnonzero(tokens.is_word[tokens.ids])


def count_total_words(texts: Iterable[str], settings: Settings | None = None) -> np.ndarray:
    """Return each text's word count, as displayed throughout the product.

    This is the denominator of Guo and Qi's N: all tokens except unmarked punctuation.

    >>> count_total_words(["Well...see you :)"]).tolist()
    [4]
    """
    return find_marks(texts, settings).word_counts


def count_words(batch: Batch) -> FeatureCounts:
    """Count the case-folded words of each text."""
    tokens = batch.measure(tokenise)
    indices = find_word_indices(tokens)
    codes, spellings = _factorize_tokens(tokens, indices)
    return FeatureCounts.from_occurrences(np.searchsorted(indices, tokens.bounds), codes, spellings)


def count_phrases(batch: Batch) -> FeatureCounts:
    """Count case-folded token bigrams and trigrams, such as "in the end" and "however ,"."""
    tokens = batch.measure(tokenise)
    codes, spellings = _factorize_tokens(tokens, np.arange(len(tokens.ids)))
    rows = tokens.rows
    has_successor = np.append(np.diff(rows) == 0, False)

    def append_tokens(
        prefix_codes: np.ndarray, prefixes: np.ndarray, token_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        pair_ids = prefix_codes.astype(np.int64) * len(spellings) + codes[token_indices]
        phrase_codes, distinct_ids = pd.factorize(pair_ids)
        prefix_indices, word_indices = np.divmod(distinct_ids, max(len(spellings), 1))
        return phrase_codes, prefixes[prefix_indices] + " " + spellings[word_indices]

    starts = np.flatnonzero(has_successor)
    bigram_codes, bigrams = append_tokens(codes[starts], spellings, starts + 1)
    has_third = has_successor[starts + 1]
    trigram_codes, trigrams = append_tokens(bigram_codes[has_third], bigrams, starts[has_third] + 2)
    phrase_rows = np.concatenate([rows[starts], rows[starts[has_third]]])
    order = np.argsort(phrase_rows, kind="stable")
    return FeatureCounts.from_occurrences(
        np.searchsorted(phrase_rows[order], np.arange(len(batch) + 1)),
        np.concatenate([bigram_codes, trigram_codes + len(bigrams)])[order],
        np.concatenate([bigrams, trigrams]),
    )


def count_marks(
    texts: Iterable[str], settings: Settings | None = None, truncate_runs: bool = True
) -> FeatureCounts:
    """Count the case-folded non-standard spellings of each text.

    `truncate_runs` cuts runs of one character to three, as the M measure requires.
    """
    return Batch.of(texts).measure(_count_marks, settings or Settings(), truncate_runs)


def is_topic_word(form: str) -> bool:
    """Return whether a lower-case standard word is a content word. Contractions use their stem."""
    return not (form.partition("'")[0] in FUNCTION_WORD_SET or form.endswith("n't"))


def is_style_word(form: str) -> bool:
    """Return whether a lower-case standard word indicates the author more than the topic."""
    if form.partition("'")[0] in _THIRD_PERSON_PRONOUNS:
        return False
    return not is_topic_word(form) or form in _DISCOURSE_WORDS or bool(_ADVERB.fullmatch(form))


def mask_topics(texts: Batch, settings: Settings | None = None) -> list[str]:
    """Replace every content word, name, number and address by a placeholder.

    Function words, marks, capitalisation, punctuation and spacing are preserved.
    """
    masked_texts = []
    for text, spans in zip(texts, find_topic_spans(texts, settings), strict=True):
        segments, position = [], 0
        for start, end in spans.tolist():
            segments += [text[position:start], _get_placeholder(text[start:end])]
            position = end
        masked_texts.append("".join(segments) + text[position:])
    return masked_texts


def find_topic_spans(texts: Batch, settings: Settings | None = None) -> list[np.ndarray]:
    """Return, for each text, the offsets that `mask_topics` replaces, shape (span_count, 2)."""
    tokens, marks = texts.measure(tokenise), find_marks(texts, settings)
    is_topic_type = np.zeros(len(tokens.types), dtype=bool)
    for type_id in np.unique(tokens.ids):
        is_lexical = tokens.lexical_classes[type_id] < LexicalClass.EMOTICON
        is_topic_type[type_id] = is_lexical and is_topic_word(tokens.folded[type_id])
    is_topic = is_topic_type[tokens.ids]
    is_topic[tokens.bounds[marks.rows] + marks.token_indices] = False
    indices = np.flatnonzero(is_topic)
    spans = np.column_stack([tokens.starts[indices], tokens.ends[indices]])
    return np.split(spans, np.searchsorted(indices, tokens.bounds[1:]))[:-1]


def _factorize_tokens(tokens: TokenArrays, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return codes for the tokens at `indices`, and the folded spelling of each code."""
    type_codes, spellings = pd.factorize(tokens.folded)
    codes, used_codes = pd.factorize(type_codes[tokens.ids[indices]])
    return codes, np.asarray(spellings, dtype=object)[used_codes]


def _count_marks(batch: Batch, settings: Settings, should_truncate: bool) -> FeatureCounts:
    marks = find_marks(batch, settings)
    forms = transform_spellings(truncate_runs, marks.forms) if should_truncate else marks.forms
    columns, keys = pd.factorize(forms)
    return FeatureCounts.from_occurrences(marks.bounds, columns[marks.ids], keys)


def _get_placeholder(spelling: str) -> str:
    if spelling[0].isdigit():
        return "0"
    if spelling.isupper() and len(spelling) > 1:
        return _MASK_WORD.upper()
    return _MASK_WORD.title() if spelling[0].isupper() else _MASK_WORD
