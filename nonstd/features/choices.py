"""Spelling choices: the variant spellings of a standard word, and each author's use of them."""

import numpy as np
import pandas as pd

from nonstd.corpus.corpus import Corpus
from nonstd.detection.scanner import MarkArrays, find_marks
from nonstd.detection.settings import Settings
from nonstd.detection.standard_forms import find_standard_form, look_up_standard_forms
from nonstd.detection.tokenizer import fold_spelling, tokenise, transform_spellings, truncate_runs
from nonstd.features.concordance import find_matches, get_text_rows

# Only the most frequent forms are resolved: a rare slip is not a habit, and the search is slow.
_MAX_LOOKED_UP_FORMS, _MAX_SEARCHED_FORMS = 5_000, 60


def find_standard_words(marks: MarkArrays) -> np.ndarray:
    """Return, for each mark, the folded standard word or phrase that it spells, or None."""
    words_by_form = np.full(len(marks.forms), None)
    form_counts = pd.Series(marks.ids).value_counts().rename(lambda form_id: marks.forms[form_id])
    form_counts = form_counts.sort_index().nlargest(_MAX_LOOKED_UP_FORMS)
    forms = form_counts.index.tolist()
    form_ids, search_count = pd.Index(marks.forms).get_indexer(form_counts.index), 0
    for form_id, form, word in zip(form_ids, forms, look_up_standard_forms(forms), strict=True):
        # Any short form is near some standard word, so one that occurs once is not searched.
        if word is None and form.isalpha() and (len(form) > 4 or form_counts[form] > 1):
            search_count += 1
            word = find_standard_form(form) if search_count <= _MAX_SEARCHED_FORMS else None
        if not word or not any(map(str.isalpha, word)):
            continue
        if truncate_runs(fold_spelling(word)) != truncate_runs(form):
            words_by_form[form_id] = fold_spelling(word)
    words = words_by_form[marks.ids]
    contextual = np.flatnonzero(marks.sources)
    words[contextual] = [
        word and fold_spelling(word) for word in marks.contextual_forms[contextual]
    ]
    return words


def spelling_choices(corpus: Corpus, settings: Settings | None = None) -> dict[str, list[str]]:
    """Find the standard words that have non-standard spellings in a corpus.

    Parameters
    ----------
    corpus
        The texts to search.
    settings
        The detector's word list, categories and rulings.

    Returns
    -------
    dict
        The non-standard spellings of each standard word. Both are ordered by descending count.

    Examples
    --------
    >>> import pandas as pd
    >>> from nonstd import Corpus
    >>> corpus = Corpus(pd.DataFrame({"id": ["1"], "author": "Ann", "text": "u know u can"}))
    >>> spelling_choices(corpus)
    {'you': ['u']}
    """
    marks = find_marks(corpus.texts, settings)
    forms = transform_spellings(truncate_runs, marks.forms)[marks.ids]
    pairs = pd.DataFrame({"word": find_standard_words(marks), "form": forms}).dropna()
    counts = pairs.groupby(["word", "form"]).size().sort_values(ascending=False, kind="stable")
    totals = counts.groupby("word").sum().sort_values(ascending=False, kind="stable")
    variants: dict[str, list[str]] = {word: [] for word in totals.index}
    for word, form in counts.index:
        variants[word].append(form)
    return variants


def choice_table(
    corpus: Corpus, standard: str, variants: list[str], settings: Settings | None = None
) -> pd.DataFrame:
    """Count each author's uses of a standard word and of its variant spellings.

    Parameters
    ----------
    corpus
        The texts to search.
    standard
        A standard word or phrase, in lower case.
    variants
        Its non-standard spellings, as from `spelling_choices`.
    settings
        The detector's word list, categories and rulings.

    Returns
    -------
    DataFrame
        One row per author who uses any spelling, and the columns `[standard, *variants]`.

    Examples
    --------
    >>> import pandas as pd
    >>> from nonstd import Corpus
    >>> corpus = Corpus(pd.DataFrame({"id": ["1"], "author": "Ann", "text": "u know u can"}))
    >>> choice_table(corpus, "you", ["u"]).to_dict("index")
    {'Ann': {'you': 0, 'u': 2}}
    """
    tokens, marks = corpus.texts.measure(tokenise), find_marks(corpus.texts, settings)
    forms, mark_rows = transform_spellings(truncate_runs, marks.forms), marks.rows
    # A marked "there" may mean "their" or "they're", and a marked "their" means neither.
    can_mean_standard = np.array(
        [word is None or fold_spelling(word) == standard for word in marks.contextual_forms],
        dtype=bool,
    )
    standard_indices = np.setdiff1d(
        find_matches(tokens, standard, wildcards=False)[0],
        (tokens.bounds[mark_rows] + marks.token_indices)[~can_mean_standard],
    )
    rows_by_spelling = [
        get_text_rows(tokens, standard_indices),
        *(mark_rows[(forms == variant)[marks.ids] & can_mean_standard] for variant in variants),
    ]
    # Texts without an author have the code -1, and are counted in bin 0.
    counts = [
        np.bincount(corpus.author_codes[rows] + 1, minlength=len(corpus.author_names) + 1)[1:]
        for rows in rows_by_spelling
    ]
    table = pd.DataFrame(np.transpose(counts), corpus.author_names, [standard, *variants])
    return table[table.any(axis="columns")].rename_axis("author")
