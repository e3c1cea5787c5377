"""The commands that run an analysis: each builds its parameters and prints the result."""

import sys
from argparse import Namespace
from typing import Any

import pandas as pd

from nonstd.analyses import subjects
from nonstd.analyses.attribution import AttributionParameters
from nonstd.analyses.base import split_questions
from nonstd.analyses.clustering import ClusteringParameters
from nonstd.analyses.evaluation import DatasetParameters, EvaluationParameters
from nonstd.analyses.linking import LinkingParameters
from nonstd.analyses.registry import run_analysis
from nonstd.analyses.segmentation import SegmentationParameters, select_history
from nonstd.analyses.verification import VerificationParameters
from nonstd.case.case import Role
from nonstd.case.material import Material
from nonstd.cli.inputs import load_material
from nonstd.cli.output import (
    output_table,
    print_json,
    print_line,
    print_table,
    show_progress,
    write_report_file,
    write_table,
)
from nonstd.corpus.corpus import Corpus, find_author_name_variants
from nonstd.errors import InputError
from nonstd.formatting import format_list, format_quotation
from nonstd.presentation import result_tables
lazy from nonstd.analyses.report import write_report
lazy from nonstd.tasks.attribution.results import Examination
lazy from nonstd.tasks.clustering.results import ClusteringResult
lazy from nonstd.tasks.linking.results import LinkingResult
lazy from nonstd.tasks.segmentation import SegmentationResult
lazy from nonstd.tasks.verification.results import VerificationResult
lazy from nonstd.tasks.verification.sentences import DESCRIPTION_ONLY

_MAX_PRINTED_CANDIDATES, _MAX_PRINTED_VARIANTS, _MAX_NAME_WARNINGS = 5, 8, 20
# The attributes that --json prints. Scripts depend on these keys.
_ANSWER_KEYS = (
    "author",
    "outcome",
    "sentence",
    "candidates",
    "candidate_count",
    "method",
    "words",
    "notes",
    "stranger_chance",
)
_VERIFICATION_KEYS = (
    "sentence",
    "log10_lr",
    "reason",
    "same_proposition",
    "different_proposition",
    "known_words",
    "questioned_words",
    "validation",
    "capped",
    "notes",
    "suspect",
)


def run_attribute(arguments: Namespace) -> None:
    if arguments.rival and not arguments.report:
        raise InputError("--rival applies only to the report's evidence. Add --report FILE.")
    material = load_material(arguments, arguments.known, arguments.questioned)
    parameters = AttributionParameters(
        split_questions(material.questioned, arguments.pooled),
        arguments.method,
        rival_id=arguments.rival or "",
        detail="checks" if arguments.report else "answer",
    )
    examinations = _run_and_report("attribution", material, parameters, arguments)
    if arguments.json:
        print_json(
            [_build_record(item.text_ids, item.answer, _ANSWER_KEYS) for item in examinations]
        )
        return
    for examination in examinations:
        _print_examination(examination)


def run_verify(arguments: Namespace) -> None:
    material = load_material(arguments, arguments.known, arguments.questioned, arguments.reference)
    suspect = arguments.suspect or _get_only_author(material.known, arguments.known)
    if arguments.reference is not None and not len(material.reference):
        raise InputError(
            f"--reference {arguments.reference} names no authors. Give a table with an author "
            "column, or a directory for each author."
        )
    questions = split_questions(material.questioned, arguments.pooled)
    parameters = VerificationParameters(suspect, questions, include_known=False)
    results = _run_and_report("verification", material, parameters, arguments)
    answers = zip(questions, results, strict=True)
    if arguments.json:
        print_json([_build_record(*answer, _VERIFICATION_KEYS) for answer in answers])
        return
    for text_ids, result in answers:
        _print_verification(text_ids, result)


def run_evaluate(arguments: Namespace) -> None:
    material = load_material(arguments, arguments.path)
    corpus = material.edited["known"].corpus
    for names in find_author_name_variants(corpus)[:_MAX_NAME_WARNINGS]:
        warning = f"{arguments.path}: {format_list(map(repr, names))} count as different authors."
        print_line(warning, sys.stderr)
    dataset = DatasetParameters(
        arguments.label, arguments.groups, arguments.folds, arguments.seed, arguments.shuffle
    )
    parameters = EvaluationParameters(arguments.method, dataset)
    result = _run_and_report("evaluation", material, parameters, arguments)
    for note in result.notes:
        print_line(note, sys.stderr)
    predictions = result.to_frame()
    predictions.insert(0, "id", corpus.ids[predictions.index])
    if arguments.out:
        write_table(predictions, arguments.out)
    if arguments.json:
        details = {"notes": result.notes, "predictions": predictions.to_dict("records")}
        print_json(result.to_summary() | details)
        return
    print_line(result.sentence)
    print_line(
        f"Validity {result.validity:.1%}, macro-F1 {result.macro_f1:.3f}, "
        f"{result.fold_count} folds."
    )
    print_line()
    class_metrics = result.compute_class_metrics()
    print_table(class_metrics.reset_index(names=arguments.label, allow_duplicates=True))


def run_cluster(arguments: Namespace) -> None:
    material = load_material(arguments, arguments.path)
    parameters = ClusteringParameters(subjects.ALL, arguments.writers)
    result = _run_and_report("clustering", material, parameters, arguments)
    corpus = subjects.select_texts(material, subjects.ALL)
    table = result_tables.build_cluster_members_table(corpus, result)
    texts = table.drop(columns="opening").assign(label=result.labels)
    _output_finding(arguments, result, table, texts=texts)


def run_link(arguments: Namespace) -> None:
    material = load_material(arguments, arguments.path)
    result = _run_and_report("linking", material, LinkingParameters(), arguments)
    if result.too_short:
        print_line(f"Too little text to compare: {format_list(result.too_short)}.", sys.stderr)
    pairs, reposts = result.to_frame(), result_tables.build_reposts_table(result)
    _output_finding(arguments, result, result.get_best_matches(), pairs=pairs, reposts=reposts)


def run_segment(arguments: Namespace) -> None:
    paths = (arguments.known, arguments.path) if arguments.known else (arguments.path,)
    material = load_material(arguments, *paths)
    subject = _select_subject(material, arguments)
    parameters = SegmentationParameters(subject, "always" if arguments.known else "never")
    attributed = _run_and_report("segmentation", material, parameters, arguments)
    result, answers = attributed.segmentation, attributed.answers
    history, segments = select_history(material, subject), result.to_frame()
    if not result.is_document:
        segments["first"] = history.ids[segments["start"]]
    if answers:
        segments["author"] = [answer and answer.author for answer in answers]
    table = result_tables.build_segments_table(history, result, answers)
    _output_finding(arguments, result, table, boundaries=result.boundaries, stretches=segments)
    if not arguments.json:
        for index in range(len(result.changes)):
            print_line(result_tables.describe_change_point(history, result, index))


def _run_and_report(name: str, material: Material, parameters: Any, arguments: Namespace) -> Any:
    """Run the analysis `name` with a progress bar, write any --report, and return the result."""
    with show_progress():
        stored = run_analysis(name, material, parameters)
        if arguments.report:
            write_report_file(write_report(material, [stored], arguments.report), arguments)
    return stored.result


def _build_record(text_ids: tuple[str, ...], result: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    return {"id": ", ".join(text_ids)} | {key: getattr(result, key) for key in keys}


def _print_examination(examination: Examination) -> None:
    answer = examination.answer
    print_line(f"{', '.join(examination.text_ids)}: {answer.sentence}")
    warnings = [f"{check.title} {check.sentence}" for check in examination.checks if check.warning]
    for note in (*answer.notes, *warnings):
        print_line(note)
    if candidates := answer.candidates[:_MAX_PRINTED_CANDIDATES]:
        column = "chance, if one of them wrote it" if answer.is_named else "place"
        column = "score" if candidates[0].probability is None else column
        rows = [(candidate.author, candidate.shown) for candidate in candidates]
        print_table(pd.DataFrame(rows, columns=["candidate", column]))
    print_line()


def _print_verification(text_ids: tuple[str, ...], result: VerificationResult) -> None:
    print_line(f"{', '.join(text_ids)}: {result.sentence}")
    for note in (*result.notes, *([result.validation.sentence] if result.validation else [])):
        print_line(note)
    if result.variants:
        print_line(DESCRIPTION_ONLY)
    if variants := result.evidence.variants if result.evidence else result.variants:
        print_table(result_tables.build_variants_table(variants[:_MAX_PRINTED_VARIANTS]))
    print_line()


def _output_finding(
    arguments: Namespace,
    result: ClusteringResult | LinkingResult | SegmentationResult,
    table: pd.DataFrame,
    **json_fields: Any,
) -> None:
    """Print the result's sentence and warnings, with `table` or, for --json, `json_fields`."""
    if not arguments.json:
        for line in (result.sentence, *result.warnings, ""):
            print_line(line)

    def build_json() -> dict[str, Any]:
        fields = {
            name: value.astype(object).where(value.notna(), None).to_dict("records")
            if isinstance(value, pd.DataFrame)
            else value
            for name, value in json_fields.items()
        }
        return {"sentence": result.sentence, "cautions": result.warnings} | fields

    output_table(table, arguments, build_json)


def _get_only_author(known: Corpus, path: str) -> str:
    if not len(known.author_names):
        raise InputError(f"{path} names no author. Specify one with --author NAME.")
    if len(known.author_names) > 1:
        names = format_list(map(format_quotation, known.author_names))
        raise InputError(f"{path} has texts by {names}. Choose one with --suspect NAME.")
    return str(known.author_names[0])


def _select_subject(material: Material, arguments: Namespace) -> str:
    """Several authors or files require --of or --all, since changes between them are known."""
    role: Role = "questioned" if arguments.known else "known"
    authors = material.known.author_names.tolist() if role == "known" else []
    histories = [] if authors else list(subjects.find_unsigned_histories(material))
    files = {
        subjects.get_file_name(material, history): history
        for history in histories
        if history != subjects.SINGLES
    }
    if arguments.of is not None:
        if arguments.of in files:
            return files[arguments.of]
        if arguments.of in authors:
            return subjects.AUTHOR + material.case.edits.get_author_id(arguments.of)
        if arguments.of not in material.load_results[role].corpus.ids:
            raise InputError(
                f"{arguments.path} has no author, file or text called {arguments.of!r}."
            )
        return subjects.TEXT + arguments.of
    if len(authors) > 1 and not arguments.all:
        raise InputError(
            f"{arguments.path} has texts by {format_list(authors)}. Choose one account with "
            "--of NAME, or take them as one history with --all."
        )
    if len(histories) > 1 and not arguments.all:
        raise InputError(
            f"{arguments.path} has several files, and each is its own history. Choose one with "
            f"--of, from {format_list(files)}, or merge them by date with --all."
        )
    return subjects.UNSIGNED if arguments.known else subjects.ALL
