"""Conversion of the shared command-line options to settings, corpora and a case."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from nonstd.cli.output import print_ruling_effects, show_progress
from nonstd.corpus.corpus import Corpus
from nonstd.corpus.loading import check_summary, read
from nonstd.detection.categories import Category
from nonstd.detection.rulings import count_ruling_effects
from nonstd.detection.settings import Ruling, Settings, read_word_list
from nonstd.errors import InputError
from nonstd.reading.file_discovery import load_sources
lazy from nonstd.case.case import Case, Role
lazy from nonstd.case.material import Material


def build_settings(arguments: Namespace) -> Settings:
    rulings: dict[str, Ruling] = dict.fromkeys(arguments.standard, "standard")
    rulings |= dict.fromkeys(arguments.non_standard, "non-standard")
    disabled_categories = Settings(categories=arguments.without).categories
    is_built_in = arguments.word_list in ("default", "published")
    return Settings(
        word_list=arguments.word_list if is_built_in else "default",
        own_words=None if is_built_in else _load_word_list(Path(arguments.word_list)),
        categories=set(Category) - disabled_categories,
        rulings=rulings,
    )


def get_reading_options(arguments: Namespace) -> dict[str, Any]:
    """Keyword arguments for `ReadingOptions`."""
    return {
        "text_column": arguments.text_column,
        "author_column": arguments.author_column,
        "sheet_columns": arguments.sheet_columns,
        "header": not arguments.no_header,
        "day_first": {"day-first": True, "month-first": False, None: None}[arguments.dates],
        "usual_columns": arguments.usual_columns,
        "author": arguments.author,
        "author_from": arguments.author_from,
        "encoding": arguments.encoding,
        "keep": arguments.keep,
        "one_text": arguments.one_text,
    }


def load_corpus(arguments: Namespace, settings: Settings) -> Corpus:
    """Read PATH, for a command that needs no case."""
    corpus = read(arguments.path, **get_reading_options(arguments))
    print_ruling_effects(count_ruling_effects([corpus.texts], settings))
    return corpus


def load_material(
    arguments: Namespace, known: str, questioned: str | None = None, reference: str | None = None
) -> Material:
    """Read a case from the path of each role. In any role, "demo" is that role's demo corpus."""
    role_paths: dict[Role, str | None] = {
        "known": known,
        "questioned": "demo-questioned" if questioned == "demo" else questioned,
        "reference": "demo-reference" if reference == "demo" else reference,
    }
    paths = {role: path for role, path in role_paths.items() if path is not None}
    options, sources = get_reading_options(arguments), {}
    with show_progress():
        for role, path in paths.items():
            overrides = {"author_column": None, "questioned": True} if role == "questioned" else {}
            sources[role] = tuple(load_sources(path, **options | overrides))
        material = Material.of(Case(**sources, settings=build_settings(arguments)))
        for role, path in paths.items():
            if role not in material.load_results:
                raise InputError(f"{path}: no texts were found there.")
            check_summary(path, material.load_results[role].summary)
        print_ruling_effects(material.ruling_effects)
    return material


def _load_word_list(path: Path) -> frozenset[str]:
    if not path.is_file():
        raise InputError(
            f'--word-list must be "default", "published" or a file, but {path} is not a file.'
        )
    return read_word_list(path.read_bytes(), path.name)
