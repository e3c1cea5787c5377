"""The `Analysis` protocol, and a stored analysis: its type, parameters, fingerprint and result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

import nonstd
from nonstd.case.keys import compute_content_key
from nonstd.case.material import Material
from nonstd.case.report import AnalysisRecord
from nonstd.corpus.corpus import Corpus
from nonstd.errors import InputError
from nonstd.formatting import format_list
lazy from nonstd.presentation.report.summary import ReportSection

# Each question is the id of one questioned text, or the ids of several that are pooled.
Questions = tuple[tuple[str, ...], ...]
type AnalysisRunner = Callable[[Analysis, Any], StoredAnalysis]


class AnalysisDescription(NamedTuple):
    """An analysis's parameters, in words for the analyst."""

    question: str
    subject: str  # the texts that it is about
    setup: str = ""  # the choices that affect the answer


@dataclass(frozen=True)
class AnswerSummary:
    """One answer of a result, as the Report page and the list of viewed answers show it."""

    parameters: Any  # those that give this answer alone
    headline: str
    sentence: str
    warnings: Sequence[str] = ()
    author: str = ""  # the author that `headline` mentions
    candidates: tuple[str, ...] = ()  # the authors that it was chosen from


class Analysis[Parameters, Result](Protocol):
    """One question that can be put to a case.

    `Parameters` is a frozen dataclass of JSON values. It refers to texts and authors by id, so it
    survives saving and renaming. `Result` is a dataclass, or a list of them, that
    `nonstd.case.results.encode_result` can store.
    """

    name: str  # case files store it
    progress_title: str
    fit_title: str = ""
    parameters_type: type[Parameters]

    @property
    def result_type(self) -> Any:
        """A property, so that the task's modules are imported only when they are needed."""

    def select_inputs(self, material: Material, parameters: Parameters) -> tuple[Any, ...]:
        """All of `material` that the result depends on, apart from the detector's settings.

        Raises InputError if `parameters` refer to a text or author that is not in the case.
        """

    def get_fit_step(self, material: Material, parameters: Parameters) -> partial[Any] | None:
        """The slow step that runs with other parameters can share, such as fitting a classifier.

        The dashboard caches its result by the content of its positional arguments.
        """
        return None

    def run(self, material: Material, parameters: Parameters, model: Any = None) -> Result:
        """Compute the result. `model` is the fit step's result, if the caller has it."""

    def describe(self, material: Material, parameters: Parameters) -> AnalysisDescription:
        """Raises InputError if the texts that it is about are not in the case."""

    def summarize_result(
        self, material: Material, parameters: Parameters, result: Result
    ) -> list[AnswerSummary]: ...

    def build_report_section(
        self,
        material: Material,
        analyses: Sequence[StoredAnalysis[Parameters, Result]],
        runner: AnalysisRunner,
    ) -> ReportSection:
        """One section for consecutive analyses of this type. `runner` gives any other analysis."""

    def compute_fingerprint(self, material: Material, parameters: Parameters) -> str:
        """A digest of everything that determines the result, under which the result is stored."""
        inputs = self.select_inputs(material, parameters)
        settings = material.case.settings
        return compute_content_key(nonstd.__version__, self.name, parameters, inputs, settings)

    def create_record(self, material: Material, parameters: Parameters) -> AnalysisRecord:
        """The entry that puts this analysis of `material`, as it is now, into the report."""
        return AnalysisRecord(
            compute_content_key(self.name, parameters),
            self.name,
            encode_parameters(parameters),
            self.compute_fingerprint(material, parameters),
        )

    def decode_parameters(self, encoded: dict[str, Any]) -> Parameters:
        try:
            return msgspec.convert(encoded, self.parameters_type)
        except msgspec.ValidationError as error:
            raise InputError(
                f"The saved parameters of {self.name} are invalid: {error}."
            ) from error


@dataclass(frozen=True)
class StoredAnalysis[Parameters, Result]:
    analysis: Analysis[Parameters, Result]
    parameters: Parameters
    fingerprint: str
    result: Result


def encode_parameters(parameters: Any) -> dict[str, Any]:
    """JSON values only, so that parameters compare equal before and after saving."""
    return msgspec.json.decode(msgspec.json.encode(parameters))


def split_questions(corpus: Corpus, pooled: bool) -> Questions:
    """One question for each text, or with `pooled` one for all of them."""
    text_ids = tuple(map(str, corpus.ids))
    return (text_ids,) if pooled and text_ids else tuple((text_id,) for text_id in text_ids)


def find_question_rows(material: Material, questions: Questions) -> list[np.ndarray]:
    """For each question, the indices of its texts in `material.questioned`."""
    rows = {text_id: row for row, text_id in enumerate(material.questioned.ids)}
    if missing := [text_id for ids in questions for text_id in ids if text_id not in rows]:
        raise InputError(f"The case no longer has the questioned text {format_list(missing)}.")
    return [np.array([rows[text_id] for text_id in ids], int) for ids in questions]


def select_questions(material: Material, questions: Questions) -> list[Corpus]:
    return [material.questioned.take(rows) for rows in find_question_rows(material, questions)]


def select_question_texts(material: Material, questions: Questions) -> Corpus:
    """The texts of all the questions as one corpus, which is quicker to fingerprint."""
    rows = find_question_rows(material, questions)
    return material.questioned.take(np.concatenate([np.empty(0, int), *rows]))


def describe_questions(material: Material, questions: Questions) -> str:
    find_question_rows(material, questions)
    if len(questions) > 1:
        return f"{len(questions):,} questioned texts"
    return format_list(questions[0], max_items=3) + ", pooled" * (len(questions[0]) > 1)
