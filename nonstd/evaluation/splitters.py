"""Labelled texts and their cross-validation folds, split so that no group leaks into training."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from nonstd.corpus.batch import Batch, validate_labels
from nonstd.corpus.corpus import LANGUAGE_COLUMN, Corpus, normalize_languages
from nonstd.corpus.duplicates import merge_groups_with_duplicates
from nonstd.errors import InputError
from nonstd.formatting import format_list
from nonstd.models.blocked_kfold import GAP_FRACTION, Fold, have_gaps, make_blocked_folds

# Holding out a topic also removes its writers' other texts from training. If less than this
# fraction of the training texts remains, each topic fold is split by writer.
_MIN_TRAINING_FRACTION = 0.6
_WRITER_SPLIT_COUNT = 4


@dataclass(frozen=True, eq=False)
class CrossValidationDataset:
    """Labelled texts with fixed folds, shared by all methods of a comparison.

    Create one with `from_texts` or `from_corpus`. Each array has one entry per labelled text.

    Attributes
    ----------
    rows
        Indices into the original input, which may also contain unlabelled texts.
    duplicate_groups
        Equal for duplicates and for chunks of one text.
    groups
        Equal for dependent texts: `duplicate_groups`, or the texts of one writer.
    topics
        Codes of a held-out column, if any.
    shuffle
        Whether the folds are random. Otherwise they are contiguous blocks.
    unlabelled_count
        The number of input texts omitted for lack of a label.
    is_writer_unknown
        For a corpus whose label is not the author, a mask of the texts without a writer.
    topic_column
        The name of the corpus column behind `topics`.
    """

    texts: Batch
    labels: np.ndarray
    rows: np.ndarray
    duplicate_groups: np.ndarray
    groups: np.ndarray
    topics: np.ndarray | None
    fold_count: int
    seed: int
    dates: np.ndarray | None = None
    shuffle: bool = False
    unlabelled_count: int = 0
    is_writer_unknown: np.ndarray | None = None
    topic_column: str | None = None

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        labels: Iterable[Any],
        folds: int = 10,
        groups: Iterable[Any] | None = None,
        seed: int = 0,
        *,
        origins: Iterable[Any] | None = None,
        topics: Iterable[Any] | None = None,
        dates: Iterable[Any] | None = None,
        shuffle: bool = False,
    ) -> CrossValidationDataset:
        """Create a dataset in which no group, origin, topic or duplicate spans a train/test split.

        The folds are blocks of each class's texts, ordered by `dates` or else as given. With
        `shuffle`, `groups` or `topics`, they are random.
        """
        batch = Batch.of(texts)
        if folds < 2:
            raise InputError(f"Cross-validation needs at least 2 folds, not {folds}.")
        if not 0 <= seed < 2**32:
            raise InputError(f"seed is {seed}; expected a whole number from 0 to {2**32 - 1}.")
        all_labels = validate_labels(labels, len(batch), "labels")
        rows = np.flatnonzero(pd.notna(all_labels))
        _require_two_classes(all_labels[rows])

        def encode_column(values: Iterable[Any], name: str) -> np.ndarray:
            return _encode_groups(validate_labels(values, len(batch), name)[rows])

        labelled = batch.take(rows) if len(rows) < len(batch) else batch
        origin_codes = None if origins is None else encode_column(origins, "origins")
        duplicate_groups = _encode_groups(merge_groups_with_duplicates(labelled, origin_codes))
        merged_groups = duplicate_groups
        if groups is not None:
            group_codes = encode_column(groups, "groups")
            merged_groups = _encode_groups(
                merge_groups_with_duplicates(labelled, duplicate_groups, group_codes)
            )
            # A common message such as "ok" can chain many writers into one group. The input groups
            # are then used unmerged, and a test text's duplicates are dropped from training.
            max_group_size = max(np.bincount(group_codes).max(), len(rows) / folds)
            if np.bincount(merged_groups).max() > max_group_size:
                merged_groups = group_codes
        return cls(
            labelled,
            all_labels[rows],
            rows,
            duplicate_groups,
            merged_groups,
            None if topics is None else encode_column(topics, "topics"),
            folds,
            seed,
            None if dates is None else validate_labels(dates, len(batch), "dates")[rows],
            shuffle=shuffle or groups is not None or topics is not None,
            unlabelled_count=len(batch) - len(rows),
        )

    @classmethod
    def from_corpus(
        cls,
        corpus: Corpus,
        label: str = "author",
        groups: str | None = None,
        folds: int = 10,
        seed: int = 0,
        shuffle: bool = False,
    ) -> CrossValidationDataset:
        """Create a dataset that predicts the column `label` and holds out the column `groups`.

        If the label is not the author, writers are held out too.
        """
        if groups == label:
            raise InputError(
                f"{label!r} cannot be both predicted and held out: no fold could learn it. "
                "Hold out another column, or none."
            )
        labels = corpus.column(label)
        has_writer_groups = not np.array_equal(labels, corpus.authors)
        if label == LANGUAGE_COLUMN:
            labels = normalize_languages(labels)
        topic_column = None if groups == "author" else groups
        dataset = cls.from_texts(
            corpus.texts,
            labels,
            folds,
            corpus.authors if has_writer_groups else None,
            seed,
            origins=corpus.column("origin") if "origin" in corpus.columns else None,
            topics=None if topic_column is None else corpus.column(topic_column),
            dates=corpus.column("date") if "date" in corpus.columns else None,
            shuffle=shuffle,
        )
        is_unknown = None
        if label != "author":
            is_unknown = pd.isna(corpus.authors[dataset.rows]) | (not has_writer_groups)
        return replace(dataset, is_writer_unknown=is_unknown, topic_column=topic_column)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> CrossValidationDataset:
        """Return the subset at these indices or under this mask, with new folds."""
        _require_two_classes(self.labels[rows])
        return replace(
            self,
            texts=self.texts.take(rows),
            labels=self.labels[rows],
            rows=self.rows[rows],
            duplicate_groups=_encode_groups(self.duplicate_groups[rows]),
            groups=_encode_groups(self.groups[rows]),
            topics=None if self.topics is None else _encode_groups(self.topics[rows]),
            dates=None if self.dates is None else self.dates[rows],
            is_writer_unknown=None
            if self.is_writer_unknown is None
            else self.is_writer_unknown[rows],
        )

    @cached_property
    def classes(self) -> np.ndarray:
        """The sorted distinct labels."""
        return np.sort(pd.unique(self.labels))

    @cached_property
    def codes(self) -> np.ndarray:
        """Each text's index in `classes`."""
        return pd.Index(self.classes, dtype=object).get_indexer(pd.Index(self.labels, dtype=object))

    @cached_property
    def folds(self) -> list[Fold]:
        """The folds. Raises InputError if none can test a class that it trains on."""
        if self.topics is not None and not self.topics.any():
            raise InputError("The held-out column has only one value. Hold out another, or none.")
        codes, count = self.codes, self.fold_count
        if self.shuffle:
            folds = make_shuffled_folds(
                codes, count, self.seed, self.groups, self.duplicate_groups, self.topics
            )
        else:
            folds = make_blocked_folds(self.texts, codes, count, self.groups, self.dates)
        if not any(np.isin(codes[fold.test], codes[fold.train]).any() for fold in folds):
            raise InputError(
                "No class can be both learned and tested: each has one text, or all its texts are "
                "repeats or belong to one writer or group. Add independent texts to each class."
            )
        return folds

    @property
    def duplicate_count(self) -> int:
        """The number of texts that share their duplicate group with another."""
        return int((np.bincount(self.duplicate_groups)[self.duplicate_groups] > 1).sum())

    @property
    def has_gaps(self) -> bool:
        """Whether blocked folds exclude the neighbours of their test block from training."""
        return not self.shuffle and have_gaps(self.folds)

    @property
    def small_classes(self) -> np.ndarray:
        """The classes with fewer texts than `fold_count`."""
        return self.classes[np.bincount(self.codes) < self.fold_count]

    @property
    def untrained_classes(self) -> np.ndarray:
        """The classes that some fold tests without any training text."""
        codes = [np.setdiff1d(self.codes[fold.test], self.codes[fold.train]) for fold in self.folds]
        return self.classes[np.unique(np.concatenate(codes))]

    @cached_property
    def notes(self) -> list[str]:
        """Sentences for the analyst on the texts and their folds."""
        notes = []
        if self.unlabelled_count:
            notes.append(f"Texts with no label were left out: {self.unlabelled_count:,}.")
        if self.is_writer_unknown is not None:
            notes.append(_describe_writers(self.is_writer_unknown))
        if self.topic_column is not None:
            notes.append(f"No value of “{self.topic_column}” stands on both sides of a fold.")
        if self.duplicate_count:
            notes.append(
                f"{self.duplicate_count:,} texts are repeats or pieces of one text. "
                "They never stand on both sides of a fold."
            )
        if self.has_gaps:
            notes.append(
                f"Neighbouring texts share their subjects, so the {GAP_FRACTION:.0%} of an "
                "author's texts on either side of a tested stretch were not learned from."
            )
        if len(self.folds) != self.fold_count:
            notes.append(f"These texts make {len(self.folds)} folds, not {self.fold_count}.")
        if len(classes := self.small_classes):
            notes.append(
                f"Fewer texts than folds, so some folds test none: {format_list(classes)}."
            )
        if len(classes := self.untrained_classes):
            notes.append(
                "Tested with none of their texts left to learn from, which counts as wrong: "
                f"{format_list(classes)}."
            )
        return notes


def make_shuffled_folds(
    codes: np.ndarray,
    fold_count: int,
    seed: int,
    groups: np.ndarray,
    duplicate_groups: np.ndarray,
    topics: np.ndarray | None = None,
) -> list[Fold]:
    """Return stratified random folds that test every text once. All arrays hold codes from 0.

    No training text shares a code in `groups`, `duplicate_groups` or `topics` with a test text.
    Test sets are unions of topics, or without topics of groups. The other constraints are met by
    dropping texts from training.
    """
    if topics is None:
        return _build_folds(assign_folds(codes, groups, fold_count, seed), groups, duplicate_groups)
    topic_folds = assign_folds(codes, topics, fold_count, seed)
    folds = _build_folds(topic_folds, groups, duplicate_groups, topics)
    max_training_total = len(codes) * (len(folds) - 1)
    if sum(len(fold.train) for fold in folds) >= _MIN_TRAINING_FRACTION * max_training_total:
        return folds
    writer_splits = assign_folds(codes, groups, _WRITER_SPLIT_COUNT, seed)
    test_folds = topic_folds * _WRITER_SPLIT_COUNT + writer_splits
    return _build_folds(test_folds, groups, duplicate_groups, topics)


def assign_folds(codes: np.ndarray, groups: np.ndarray, fold_count: int, seed: int) -> np.ndarray:
    """Return each text's test fold in a stratified group k-fold."""
    sizes = np.bincount(groups)
    if sizes.max() == 1 and np.bincount(codes).min() >= fold_count:
        # Without groups, scikit-learn's folds are used, so that its tools reproduce the results.
        test_folds = np.empty(len(codes), dtype=int)
        splitter = StratifiedKFold(fold_count, shuffle=True, random_state=seed)
        for index, (_, test) in enumerate(splitter.split(codes, codes)):
            test_folds[test] = index
        return test_folds
    # Greedy assignment, largest group first. StratifiedGroupKFold takes minutes on a large corpus,
    # and raises an error if every class is smaller than the fold count.
    group_codes = np.split(codes[np.argsort(groups, kind="stable")], np.cumsum(sizes)[:-1])
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    class_counts = np.zeros((codes.max() + 1, fold_count), dtype=int)
    fold_sizes = np.zeros(fold_count, dtype=int)
    group_folds = np.empty(len(sizes), dtype=int)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold = np.lexsort((fold_sizes, class_counts[group_codes[group]].sum(axis=0)))[0]
        np.add.at(class_counts[:, fold], group_codes[group], 1)
        fold_sizes[fold] += sizes[group]
        group_folds[group] = fold
    return group_folds[groups]


def _build_folds(test_folds: np.ndarray, *groupings: np.ndarray) -> list[Fold]:
    folds = []
    for index in np.unique(test_folds):
        test = np.flatnonzero(test_folds == index)
        is_dependent = np.any([np.isin(groups, groups[test]) for groups in groupings], axis=0)
        folds.append(Fold(np.flatnonzero(~is_dependent), test))
    return folds


def _encode_groups(values: np.ndarray) -> np.ndarray:
    """Factorize `values`, giving each missing value a code of its own."""
    codes, distinct_values = pd.factorize(values)
    is_missing = codes < 0
    codes[is_missing] = len(distinct_values) + np.arange(is_missing.sum())
    return codes


def _require_two_classes(labels: np.ndarray) -> None:
    classes = pd.unique(labels)
    if len(classes) < 2:
        problem = f"all have the label “{classes[0]}”" if len(classes) else "have no labels"
        raise InputError(
            f"Evaluation needs at least two authors or other classes, but the texts {problem}. "
            "Add texts of another."
        )
    if len({isinstance(label, str) for label in classes}) > 1:
        raise InputError("The labels mix strings and numbers. Make them all strings.")


def _describe_writers(is_unknown: np.ndarray) -> str:
    if not is_unknown.any():
        return "No writer stands on both sides of a fold."
    subject = "the texts" if is_unknown.all() else f"{is_unknown.sum():,} of the texts"
    return (
        f"No writer is named for {subject}, so each counts as another person's. If anyone wrote "
        "several, a method can recognise the person instead, and these figures are too high."
    )
