"""The commands that process a corpus without a case: scan, similarity and train."""

import gc
import sys
from argparse import Namespace
from collections.abc import Iterable

import pandas as pd

from nonstd.cli.inputs import build_settings, get_reading_options, load_corpus
from nonstd.cli.output import (
    is_excel_path,
    output_table,
    print_line,
    print_ruling_effects,
    show_progress,
)
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.loading import read_in_parts
from nonstd.detection.rulings import RulingCounter
from nonstd.detection.settings import Settings
from nonstd.errors import InputError
from nonstd.presentation.export import move_index_to_column, require_excel_size
from nonstd.scoring.parameters import MODEL_DIRECTORY_VARIABLE, get_model_warning
lazy from nonstd.features.statistics import build_text_table
lazy from nonstd.similarity.samples import SampleSet
lazy from nonstd.similarity.spaces import MEASURES, build_similarity_space, require_table_size
lazy from nonstd.training.steps import train_model


def run_scan(arguments: Namespace) -> None:
    settings = build_settings(arguments)
    # Only each part's statistics are retained, so the corpus may be larger than memory.
    parts = read_in_parts(arguments.path, **get_reading_options(arguments))
    with show_progress():
        table = _scan_parts(parts, settings, is_excel_path(arguments.out))
    if table["language"].isna().all():
        table = table.drop(columns="language")
    output_table(table, arguments, lambda: table.to_dict("records"))


def run_similarity(arguments: Namespace) -> None:
    settings, key = build_settings(arguments), "id" if arguments.texts else "author"
    with show_progress():
        corpus = load_corpus(arguments, settings)
        if not arguments.texts and len(corpus.author_names) < 2:
            raise InputError(
                f"{arguments.path} has fewer than two authors. Give a table with an author column "
                "or a directory for each author, or compare single texts with --texts."
            )
        samples = SampleSet.from_corpora(corpus if arguments.texts else corpus.known, by=key)
        if arguments.texts or not arguments.frequencies:
            require_table_size(len(samples))
        space = build_similarity_space(
            samples,
            arguments.measure,
            vocabulary_size=arguments.words,
            balanced=arguments.balanced,
            settings=settings,
        )
        if arguments.frequencies:
            table = space.get_frequency_table()
        elif MEASURES[arguments.measure].is_distance:
            table = space.compute_distances()
        else:
            table = space.compute_similarities()
    output_table(move_index_to_column(table, key), arguments, lambda: table.to_dict("index"))


def run_train(arguments: Namespace) -> None:
    with show_progress():
        train_model(arguments.path, arguments.out, arguments.only)
    get_model_warning()  # logs the steps that --only left stale
    message = f"Wrote {arguments.out}. To use it, set {MODEL_DIRECTORY_VARIABLE} to it."
    print_line(message, sys.stderr)


def _scan_parts(parts: Iterable[Corpus], settings: Settings, is_for_excel: bool) -> pd.DataFrame:
    tables: list[pd.DataFrame] = []
    rulings, row_count = RulingCounter(settings), 0
    # Automatic collections traverse the word lists repeatedly, which takes 5% of a large scan.
    gc.disable()
    try:
        for part in parts:
            row_count += len(part)
            if is_for_excel:
                require_excel_size(row_count)
            if tables:
                gc.collect()
            tables.append(build_text_table(part, settings))
            rulings.add_batch(part.texts)
    finally:
        gc.enable()
    print_ruling_effects(rulings.effects)
    return pd.concat(tables, ignore_index=True)
