"""Subjects: the sets of a case's texts that are clustered or segmented.

A subject is a string, so that it can be saved: `UNSIGNED`, `ALL`, "author:" and an author's id,
"text:" and a text's id, "file:" and a file's key for its texts without an author, or `SINGLES` for
the texts without an author that are each alone in a file.
"""

import numpy as np
import pandas as pd

from nonstd.case.material import Material
from nonstd.corpus.corpus import Corpus
from nonstd.errors import InputError
lazy from nonstd.models.blocked_kfold import compute_relative_positions

UNSIGNED, ALL, SINGLES = "unsigned", "all", "singles"
AUTHOR, TEXT, FILE = "author:", "text:", "file:"

_TITLES = {
    UNSIGNED: "Texts without an author",
    SINGLES: "Single texts without an author",
    ALL: "All texts",
}


def find_unsigned_histories(material: Material) -> dict[str, int]:
    """The subjects that partition the questioned texts, with their text counts.

    Each file is its own history, since two phones' messages must not be interleaved by date.
    """
    subjects = pd.Series(_assign_histories(material)).value_counts(sort=False)
    return {str(subject): int(count) for subject, count in subjects.items()}


def find_history(material: Material, text_id: str) -> str:
    """The subject of the history that holds this questioned text."""
    return _assign_histories(material)[material.questioned.ids == text_id][0]


def select_texts(material: Material, subject: str) -> Corpus:
    """The subject's texts. The corpus is empty if they are no longer in the case."""
    known, questioned = material.known, material.questioned
    if subject.startswith(AUTHOR):
        return known.take(known.authors == _get_author_name(material, subject))
    if subject.startswith(TEXT):
        text_id = subject.removeprefix(TEXT)
        corpus = questioned if text_id in questioned.ids else known
        return corpus.take(corpus.ids == text_id)
    if subject not in (UNSIGNED, ALL):
        return questioned.take(_assign_histories(material) == subject)
    if subject == UNSIGNED or not len(known):
        return questioned
    return Corpus.concatenate(known, questioned) if len(questioned) else known


def require_texts(material: Material, subject: str) -> Corpus:
    if not len(corpus := select_texts(material, subject)):
        raise InputError(f"{get_subject_title(material, subject)}: the case has no such texts.")
    return corpus


def get_subject_title(material: Material, subject: str) -> str:
    if subject.startswith(AUTHOR):
        return f"Texts by {_get_author_name(material, subject)}"
    if subject.startswith(FILE):
        return f"Texts in {get_file_name(material, subject)}"
    return _TITLES.get(subject) or subject.removeprefix(TEXT)


def get_file_name(material: Material, subject: str) -> str:
    """The name of a file subject. A later file of the same name gets a number: "sms.csv (2)"."""
    key = subject.removeprefix(FILE)
    name = key.split("/", 2)[-1]
    keys = [file.key for file in reversed(material.files) if file.report.name == name]
    return f"{name} ({keys.index(key) + 1})" if key in keys[1:] else name


def sort_by_date(corpus: Corpus) -> Corpus:
    """A corpus without dates keeps its order."""
    if "date" not in corpus.columns or not len(corpus):
        return corpus
    positions = compute_relative_positions(np.zeros(len(corpus), int), corpus.column("date"))
    return corpus.take(positions.argsort())


def _get_author_name(material: Material, subject: str) -> str:
    return material.case.edits.get_author_name(subject.removeprefix(AUTHOR))


def _assign_histories(material: Material) -> np.ndarray:
    """For each questioned text, the subject of its history."""
    keys = pd.Series(material.questioned_file_keys, dtype=object)
    return (FILE + keys).where(keys.duplicated(keep=False), SINGLES).to_numpy()
