"""Cross-validation as an analysis: how often a method is right on the case's labelled texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nonstd.analyses.base import (
    Analysis,
    AnalysisDescription,
    AnalysisRunner,
    AnswerSummary,
    StoredAnalysis,
)
from nonstd.case.material import Material
from nonstd.corpus.corpus import LANGUAGE_COLUMN, Corpus, normalize_languages
from nonstd.corpus.loading import read
from nonstd.errors import InputError
from nonstd.formatting import format_list
from nonstd.models.registry import get_method
lazy from nonstd.evaluation.cross_validation import cross_validate
lazy from nonstd.evaluation.metrics import Evaluation, compute_accuracy_by_class
lazy from nonstd.evaluation.splitters import CrossValidationDataset
lazy from nonstd.presentation.charts.evaluation import plot_class_accuracy
lazy from nonstd.presentation.report.blocks import Block, Figure, Paragraph, make_bold
lazy from nonstd.presentation.report.summary import Finding, ReportSection

_QUESTION = "How often is the method right?"
_MAX_PLOTTED_CLASSES = 30


@dataclass(frozen=True)
class LanguageSelection:
    """The texts that native-language identification learns from."""

    column: str = LANGUAGE_COLUMN
    languages: tuple[str, ...] = ()  # empty for all
    use_demo: bool = False  # the demo's learners instead of the case's texts


@dataclass(frozen=True)
class DatasetParameters:
    label: str = "author"
    group_column: str | None = None  # whose values are held out whole
    fold_count: int = 10
    seed: int = 0
    shuffle: bool = False
    language_selection: LanguageSelection | None = None


@dataclass(frozen=True)
class EvaluationParameters:
    method: str
    dataset: DatasetParameters = DatasetParameters()


class EvaluationAnalysis(Analysis[EvaluationParameters, "Evaluation"]):
    name = "evaluation"
    progress_title = "Cross-validating"
    fit_title = "Making folds"
    parameters_type = EvaluationParameters

    @property
    def result_type(self) -> Any:
        return Evaluation

    def select_inputs(self, material: Material, parameters: EvaluationParameters) -> tuple[Any]:
        return (select_source_corpus(material, parameters.dataset.language_selection),)

    def get_fit_step(self, material: Material, parameters: EvaluationParameters) -> partial[Any]:
        return partial(
            _build_dataset, *self.select_inputs(material, parameters), parameters.dataset
        )

    def run(
        self, material: Material, parameters: EvaluationParameters, model: Any = None
    ) -> Evaluation:
        dataset = model or self.get_fit_step(material, parameters)()
        return cross_validate(dataset, parameters.method, material.case.settings)

    def describe(self, material: Material, parameters: EvaluationParameters) -> AnalysisDescription:
        dataset = parameters.dataset
        options = [
            get_method(parameters.method).title,
            f"{dataset.fold_count} folds",
            f"shuffled with seed {dataset.seed}" * dataset.shuffle,
            f"holding out each {dataset.group_column}" * bool(dataset.group_column),
            format_list(dataset.language_selection.languages) if dataset.language_selection else "",
        ]
        subject = f"The {dataset.label.replace('_', ' ')} of the known texts"
        return AnalysisDescription(_QUESTION, subject, "; ".join(filter(None, options)))

    def summarize_result(
        self, material: Material, parameters: EvaluationParameters, result: Evaluation
    ) -> list[AnswerSummary]:
        headline = f"Right on {result.accuracy:.1%}"
        return [AnswerSummary(parameters, headline, format_accuracy(result), result.notes)]

    def build_report_section(
        self,
        material: Material,
        analyses: Sequence[StoredAnalysis[EvaluationParameters, Evaluation]],
        runner: AnalysisRunner,
    ) -> ReportSection:
        findings = []
        for stored in analyses:
            _, subject, setup = self.describe(material, stored.parameters)
            [summary] = self.summarize_result(material, stored.parameters, stored.result)
            blocks = build_accuracy_blocks(stored.result, stored.parameters.dataset.label)
            findings.append(Finding(f"{subject} ({setup})", summary.headline, blocks))
        methods = dict.fromkeys(get_method(stored.parameters.method) for stored in analyses)
        return ReportSection(
            _QUESTION,
            findings,
            [
                "Accuracy counts how often the right class came first. It does not show how often "
                "a text by somebody outside these classes would be given one of them."
            ],
            [
                Paragraph(
                    "The known texts are divided into parts, called folds. Each fold is predicted "
                    "by a model that has learned only from the other folds."
                ),
                *(Paragraph([make_bold(f"{item.title}. "), item.description]) for item in methods),
            ],
        )


EVALUATION = EvaluationAnalysis()


def select_source_corpus(material: Material, selection: LanguageSelection | None) -> Corpus | None:
    """The known files' texts, with or without an author. None stands for the demo's learners."""
    return None if selection and selection.use_demo else material.edited["known"].corpus


def select_labelled_texts(source: Corpus | None, selection: LanguageSelection | None) -> Corpus:
    """The selected languages' texts, with normalized language names in `LANGUAGE_COLUMN`."""
    corpus = read("demo-languages") if source is None else source
    if selection is None:
        return corpus
    if selection.column not in corpus.columns:
        raise InputError(f"The known texts have no column {selection.column!r}.")
    original = corpus.column(selection.column)
    normalized = normalize_languages(original)
    if selection.column != LANGUAGE_COLUMN or not np.array_equal(normalized, original):
        frame = corpus.to_frame().assign(**{LANGUAGE_COLUMN: normalized})
        # A directory that is named after a language is not an author.
        corpus = Corpus(frame.assign(author=None) if selection.column == "author" else frame)
    labels = pd.Series(corpus.column(LANGUAGE_COLUMN))
    is_selected = labels.isin(selection.languages) if selection.languages else labels.notna()
    # Signed texts without a language stay, so that the dataset's notes count them.
    return corpus.take(is_selected | (labels.isna() & pd.notna(corpus.authors)))


def format_accuracy(result: Evaluation) -> str:
    """The result's sentence, with the method's title instead of its name."""
    return result.sentence.replace(result.method, get_method(result.method).title, 1)


def build_accuracy_blocks(result: Evaluation, label: str) -> list[Block]:
    accuracies = compute_accuracy_by_class(result)
    noun = "first language" if label == LANGUAGE_COLUMN else label.replace("_", " ")
    caption = f"The share of each {noun}'s held-out texts that were given that {noun}."
    if len(accuracies) > _MAX_PLOTTED_CLASSES:
        caption += f" These are the lowest {_MAX_PLOTTED_CLASSES} of {len(accuracies):,}."
        accuracies = accuracies.nsmallest(_MAX_PLOTTED_CLASSES, "accuracy")
    return [
        Paragraph(" ".join([format_accuracy(result), *result.notes])),
        Figure(plot_class_accuracy(accuracies), caption),
    ]


def _build_dataset(source: Corpus | None, parameters: DatasetParameters) -> CrossValidationDataset:
    dataset = CrossValidationDataset.from_corpus(
        select_labelled_texts(source, parameters.language_selection),
        parameters.label,
        parameters.group_column,
        parameters.fold_count,
        parameters.seed,
        parameters.shuffle,
    )
    _ = dataset.notes  # assigns the folds now, so that an impossible split fails in this step
    return dataset
