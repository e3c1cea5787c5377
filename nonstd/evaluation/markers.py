"""Class markers: the topic-independent features with the largest effect size for each class."""

import numpy as np
import pandas as pd

from nonstd.corpus.batch import Batch
from nonstd.detection.categories import CATEGORIES
from nonstd.detection.scanner import find_marks
from nonstd.detection.settings import Settings
from nonstd.evaluation.splitters import CrossValidationDataset
from nonstd.features.stylometric import (
    CONTENT_FAMILY,
    STYLE_FAMILIES,
    compute_family_features,
    compute_phrase_rates,
    select_frequent_phrases,
)
from nonstd.features.words import count_marks, is_style_word
from nonstd.progress import track_progress

_MAX_TEXTS, _MAX_MARK_FEATURES = 5_000, 1_000
_MIN_WRITERS = 3
# Topics with fewer texts are pooled.
_MIN_TOPIC_SIZE = 5


def find_class_markers(
    dataset: CrossValidationDataset,
    max_markers: int = 15,
    settings: Settings | None = None,
    topics: np.ndarray | None = None,
) -> pd.DataFrame:
    """Return each class's top features by one-vs-rest Cohen's d. This is not a held-out test.

    Names and content words are excluded. Features are averaged per writer and must occur with three
    writers, so that one person's habit is no marker. `topics` has one value per text of the
    dataset's original input. If given, features are centred within topics, so that the wording of
    a prompt is no marker. The column `row` gives the class's most extreme text on the feature.
    """
    if len(dataset) > _MAX_TEXTS:
        sample = np.random.default_rng(dataset.seed).choice(len(dataset), _MAX_TEXTS, replace=False)
        dataset = dataset.take(np.sort(sample))
    features, writer_keys = (
        _build_features(dataset.texts, settings),
        [dataset.codes, dataset.groups],
    )
    writer_means = features.groupby(writer_keys).mean()
    writer_means = writer_means.loc[:, (writer_means > 0).sum() >= _MIN_WRITERS]
    # Square roots, as in the classifiers, limit the influence of a few extreme rates.
    roots = features[writer_means.columns] ** 0.5
    if topics is not None:
        roots = _center_within_topics(roots, pd.factorize(topics[dataset.rows])[0])
    roots = roots.groupby(writer_keys).mean()
    writer_codes = writer_means.index.get_level_values(0)
    tables = []
    classes = track_progress(dataset.classes, "Finding markers", len(dataset.classes))
    for code, label in enumerate(classes):
        in_class, text_mask = writer_codes == code, dataset.codes == code
        class_means, other_means = writer_means[in_class].mean(), writer_means[~in_class].mean()
        effects = _compute_cohens_d(roots[in_class], roots[~in_class]).dropna()
        effects = effects[np.sign(effects) == np.sign((class_means - other_means)[effects.index])]
        markers = effects[effects != 0].abs().nlargest(max_markers).index
        signed_values = features.loc[text_mask, markers] * np.sign(effects[markers])
        columns = {
            "label": label,
            "mean": class_means[markers],
            "others": other_means[markers],
            "effect": effects[markers],
            "row": dataset.rows[text_mask][signed_values.to_numpy().argmax(axis=0)],
        }
        tables.append(pd.DataFrame(columns, index=markers).reset_index())
    return pd.concat(tables, ignore_index=True)


def _build_features(texts: Batch, settings: Settings | None) -> pd.DataFrame:
    """Return all candidate features, with (family, feature) columns."""
    tables = {
        family: compute_family_features(texts, family, settings).to_frame()
        for family in STYLE_FAMILIES
    }
    phrases = select_frequent_phrases(texts)
    phrases = phrases[np.fromiter(map(_is_style_phrase, phrases), bool, len(phrases))]
    names = [f"“{phrase}” per word" for phrase in phrases]
    tables[CONTENT_FAMILY] = pd.DataFrame(compute_phrase_rates(texts, phrases), columns=names)
    tables["marks"] = _compute_mark_rates(texts, settings)
    return pd.concat(tables, axis=1, names=["family", "feature"])


def _is_style_phrase(phrase: str) -> bool:
    return all(is_style_word(token) for token in phrase.split() if any(map(str.isalnum, token)))


def _compute_mark_rates(texts: Batch, settings: Settings | None) -> pd.DataFrame:
    """Return per-word rates of the most widespread marks, and of each category."""
    marks = find_marks(texts, settings)
    counts = count_marks(texts, settings).select_frequent_keys(_MIN_WRITERS)
    columns = np.argsort(-counts.document_frequency, kind="stable")[:_MAX_MARK_FEATURES]
    category_counts = np.zeros((len(texts), len(CATEGORIES)))
    np.add.at(category_counts, (marks.rows, marks.categories), 1)
    names = [f"non-standard “{form}” per word" for form in counts.keys[columns]]
    names += [f"marks of the kind “{category.title_text}” per word" for category in CATEGORIES]
    all_counts = np.hstack([counts.matrix[:, columns].toarray(), category_counts])
    return pd.DataFrame(all_counts / np.maximum(marks.word_counts, 1)[:, None], columns=names)


def _center_within_topics(values: pd.DataFrame, topics: np.ndarray) -> pd.DataFrame:
    topics = np.where(np.bincount(topics + 1)[topics + 1] < _MIN_TOPIC_SIZE, -1, topics)
    return values - values.groupby(topics).transform("mean")


def _compute_cohens_d(a: pd.DataFrame, b: pd.DataFrame) -> pd.Series:
    variance = (a.var(ddof=0) * len(a) + b.var(ddof=0) * len(b)) / max(len(a) + len(b) - 2, 1)
    # A perfectly separating feature has no within-class variance, so a floor keeps d finite.
    floor = 0.01 * pd.concat([a, b]).var()
    return (a.mean() - b.mean()) / np.sqrt(np.maximum(variance, floor.where(floor > 1e-14)))
