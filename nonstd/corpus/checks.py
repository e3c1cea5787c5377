"""Check a corpus for data leakage: copies, duplicates, boilerplate and authors' names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from nonstd.corpus.corpus import Corpus, find_author_name_variants
from nonstd.corpus.duplicates import (
    MIN_MATCH_WORDS,
    compute_word_hashes,
    find_copies,
    find_duplicate_groups,
)
from nonstd.corpus.leakage import find_author_names_in_texts, find_boilerplate
from nonstd.corpus.passages import contains_passage
from nonstd.formatting import format_count, format_list, format_quotation
from nonstd.progress import track_progress

_MAX_QUOTATION_LENGTH = 90


class CorpusCheck(StrEnum):
    """The check that produced a finding."""

    COPY = "copy"  # a questioned text copies a known text
    SHARED_DUPLICATES = "shared repeats"  # duplicates under different authors
    AUTHOR_DUPLICATES = "own repeats"  # duplicates under one author
    BOILERPLATE = "boilerplate"
    AUTHOR_NAME = "own name"  # an author's name in their texts
    NAME_VARIANTS = "alike names"  # author names that differ only in case or punctuation


@dataclass(frozen=True)
class CorpusFinding:
    """One problem in a corpus.

    Attributes
    ----------
    check : CorpusCheck
    sentence : str
        A description for the analyst, in plain text.
    text_ids, authors : tuple of str
        The known texts and the authors concerned.
    passage : str or None
        The boilerplate or name, which `Edits.with_removed_passage` removes.
    """

    check: CorpusCheck
    sentence: str
    text_ids: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    passage: str | None = None


# Cached because every questioned text is checked against them. An entry dies with its corpus.
_leaking_passages: WeakKeyDictionary[Corpus, list[CorpusFinding]] = WeakKeyDictionary()


def check_corpus(corpus: Corpus, questioned: Corpus | None = None) -> list[CorpusFinding]:
    """Run every check on a corpus.

    Parameters
    ----------
    corpus : Corpus
    questioned : Corpus, optional
        The texts to check against the known texts. Defaults to `corpus.questioned`.

    Returns
    -------
    list of CorpusFinding
        By decreasing severity: copies, leaking passages that are in a questioned text, name
        variants, duplicates, other leaking passages.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = {"id": ["1", "2"], "author": ["Ann", "ann"], "text": ["hi", "yo"]}
    >>> [finding] = check_corpus(Corpus(pd.DataFrame(rows)))
    >>> finding.check.name, finding.authors
    ('NAME_VARIANTS', ('Ann', 'ann'))
    """
    known = corpus.known
    questioned = corpus.questioned if questioned is None else questioned
    if not len(known):
        return []
    active_leaks, inactive_leaks = [], []
    for finding in find_leaking_passages(known):
        texts = zip(questioned.ids, questioned.texts, strict=True)
        ids = [text_id for text_id, text in texts if contains_passage(text, finding.passage or "")]
        if ids:
            sentence = f"{finding.sentence} It is in the questioned {format_list(ids)} too."
            active_leaks.append(replace(finding, sentence=sentence))
        else:
            inactive_leaks.append(finding)
    subjects = [f'The questioned text "{text_id}"' for text_id in questioned.ids]
    return [
        *_check_copies(known, questioned.texts, subjects),
        *active_leaks,
        *_check_name_variants(known),
        *_check_duplicates(known),
        *inactive_leaks,
    ]


def check_questioned_text(known: Corpus, text: str) -> list[CorpusFinding]:
    """Find the known texts that `text` copies, and the leaking passages that it contains."""
    known = known.known
    if not len(known):
        return []
    leaks = find_leaking_passages(known)
    return [
        *_check_copies(known, [text], ["The questioned text"]),
        *(finding for finding in leaks if contains_passage(text, finding.passage or "")),
    ]


def find_leaking_passages(known: Corpus) -> list[CorpusFinding]:
    """Find boilerplate and authors' names in the known texts, by decreasing text count. Cached."""
    if known not in _leaking_passages:
        findings = [*_check_boilerplate(known), *_check_author_names(known)]
        _leaking_passages[known] = sorted(findings, key=lambda finding: -len(finding.text_ids))
    return _leaking_passages[known]


def _check_copies(
    known: Corpus, texts: Sequence[str], subjects: list[str]
) -> Iterator[CorpusFinding]:
    """Yield a finding per text and relation. `subjects` name the texts in the sentences."""
    if not len(texts):
        return
    for subject, copies in zip(subjects, find_copies(known.texts, texts), strict=True):
        for relation in dict.fromkeys(copies.values()):
            rows = [row for row in copies if copies[row] == relation]
            ids, authors = _get_ids_and_authors(known, rows)
            quoted_ids = format_list(f'"{text_id}"' for text_id in ids)
            sentence = (
                f"{subject} is {relation} the known {quoted_ids} by {format_list(authors)}. "
                "A match with that author may show the copy, not their style."
            )
            yield CorpusFinding(CorpusCheck.COPY, sentence, ids, authors)


def _check_duplicates(known: Corpus) -> Iterator[CorpusFinding]:
    """Yield a finding per set of authors, one for single-author groups and one for short texts."""
    groups = find_duplicate_groups(known.texts)
    duplicate_rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    word_hashes = known.texts.measure(compute_word_hashes)
    shared_groups: dict[tuple[str, ...], list[np.ndarray]] = defaultdict(list)
    short_groups, single_author_groups = [], []
    for indices in pd.Series(duplicate_rows).groupby(groups[duplicate_rows]).indices.values():
        rows = duplicate_rows[indices]
        authors = tuple(sorted(set(known.authors[rows])))
        if len(authors) == 1:
            single_author_groups.append(rows)
        elif len(word_hashes[rows[0]]) >= MIN_MATCH_WORDS:
            shared_groups[authors].append(rows)
        else:
            short_groups.append(rows)
    for authors, row_groups in sorted(shared_groups.items(), key=lambda item: -len(item[1])):
        sentence = (
            f"{format_list(authors)} share {format_count(len(row_groups), 'text')}, exactly or "
            "nearly. They may be one account or a group's, or have copied the same source."
        )
        ids, authors = _get_ids_and_authors(known, np.concatenate(row_groups))
        yield CorpusFinding(CorpusCheck.SHARED_DUPLICATES, sentence, ids, authors)
    if single_author_groups:
        ids, authors = _get_ids_and_authors(known, np.concatenate(single_author_groups))
        sentence = (
            f"{format_list(authors)} repeated {format_count(len(single_author_groups), 'text')} "
            f"of their own, exactly or nearly ({len(ids):,} copies in all). "
            "Repeats always stay in one fold."
        )
        yield CorpusFinding(CorpusCheck.AUTHOR_DUPLICATES, sentence, ids, authors)
    if short_groups:
        ids, authors = _get_ids_and_authors(known, np.concatenate(short_groups))
        example = format_quotation(known.texts[short_groups[0][0]])
        sentence = (
            f"Several authors wrote the same few words, like {example} "
            f"({len(ids):,} texts in all). That is usual in chat; they stay in one fold."
        )
        yield CorpusFinding(CorpusCheck.SHARED_DUPLICATES, sentence, ids, authors)


def _check_boilerplate(known: Corpus) -> Iterator[CorpusFinding]:
    author_rows = pd.Series(known.author_codes).groupby(known.author_codes).indices
    passages: dict[str, tuple[str, list[int]]] = {}  # by normalized passage, across authors
    for rows in track_progress(author_rows.values(), "Looking for boilerplate", len(author_rows)):
        for passage, indices in find_boilerplate(known.texts.take(rows)).items():
            key = " ".join(passage.lower().split())
            passages.setdefault(key, (passage, []))[1].extend(np.take(rows, indices))
    for passage, rows in passages.values():
        ids, authors = _get_ids_and_authors(known, rows)
        quotation = format_quotation(passage, _MAX_QUOTATION_LENGTH)
        texts = format_count(len(ids), "text")
        sentence = f"{quotation} recurs in {texts} by {format_list(authors)}."
        yield CorpusFinding(CorpusCheck.BOILERPLATE, sentence, ids, authors, passage)


def _check_author_names(known: Corpus) -> Iterator[CorpusFinding]:
    for author, name, rows in find_author_names_in_texts(known):
        ids, authors = _get_ids_and_authors(known, rows)
        sentence = f'{author} writes their own name, "{name}", in {format_count(len(ids), "text")}.'
        yield CorpusFinding(CorpusCheck.AUTHOR_NAME, sentence, ids, authors, name)


def _check_name_variants(known: Corpus) -> Iterator[CorpusFinding]:
    for names in find_author_name_variants(known):
        quoted_names = format_list(f'"{name}"' for name in names)
        sentence = f"{quoted_names} count as different authors."
        yield CorpusFinding(CorpusCheck.NAME_VARIANTS, sentence, (), tuple(names))


def _get_ids_and_authors(
    known: Corpus, rows: list[int] | np.ndarray
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return tuple(known.ids[rows]), tuple(dict.fromkeys(known.authors[rows]))
