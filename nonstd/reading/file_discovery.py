"""List the files in a path or in uploaded sources, with their authors, before parsing them."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from nonstd.errors import InputError
from nonstd.reading.archives import ArchiveExpander, normalize_path
from nonstd.reading.directory_layouts import (
    annotate_exports,
    assign_authors,
    assign_pan_labels,
    is_hidden_path,
    is_root_name_needed,
    strip_wrapper_directories,
)
from nonstd.reading.limits import DEFAULT_LIMITS, Limits
from nonstd.reading.sources import InputFile, ReadingOptions, Source

_DEMO_DIRECTORY = Path(__file__).parents[1] / "data" / "demo"
BUILT_IN_CORPORA = {
    "demo": _DEMO_DIRECTORY / "known.csv",
    "demo-questioned": _DEMO_DIRECTORY / "questioned.csv",
    "demo-languages": _DEMO_DIRECTORY / "languages.csv",
    "demo-reference": _DEMO_DIRECTORY / "reference.csv",
    "demo-suggestions": _DEMO_DIRECTORY / "suggestions.csv",
    "demo-accounts": _DEMO_DIRECTORY / "accounts.csv",
    "demo-phone": _DEMO_DIRECTORY / "phone.csv",
}


def load_sources(path: str | os.PathLike[str], **options: Any) -> list[Source]:
    """Load the bytes of a file, a built-in corpus, or every visible file in a directory.

    Parameters
    ----------
    path : str or os.PathLike
        A file, a directory, or a key of `BUILT_IN_CORPORA`.
    **options
        Fields of `ReadingOptions`, applied to every file.

    Returns
    -------
    list of Source
        The files in sorted order. Archives are not expanded.

    Examples
    --------
    >>> from nonstd.reading.file_discovery import load_sources
    >>> [source.name for source in load_sources("demo")]
    ['known.csv']
    """
    sources = []
    for file in _list_disk_files(path, ReadingOptions(**options), DEFAULT_LIMITS):
        try:
            if not is_hidden_path(file.path):
                with file.open_stream() as stream:
                    sources.append(Source(file.name, stream.read(), **options))
        except OSError as error:
            raise InputError(f"{file.name}: it cannot be opened ({error.strerror}).") from error
    return sources


def discover_path_files(
    path: str | os.PathLike[str], options: ReadingOptions, limits: Limits
) -> list[InputFile]:
    """List the files at `path`, with archives expanded and authors assigned."""
    return _expand_and_annotate(_list_disk_files(path, options, limits), limits)


def discover_source_files(sources: Sequence[Source], limits: Limits) -> list[InputFile]:
    """List the files in `sources`, with archives expanded and authors assigned."""
    files = [
        InputFile(
            source.name,
            normalize_path(source.name),
            len(source.data),
            partial(io.BytesIO, source.data),
            source,
            index,
        )
        for index, source in enumerate(sources)
    ]
    return _expand_and_annotate(_collect_within_limits(files, limits), limits)


def _resolve_root(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"Expected the path of one file, folder or zip but got a {type(path).__name__}. Put "
            "several files in a folder; texts that are in memory need no reading."
        )
    root = BUILT_IN_CORPORA.get(path) if isinstance(path, str) else None
    try:
        root = root or Path(path).expanduser()
        exists = bool(os.fspath(path)) and (root.is_dir() or root.is_file())
    except (OSError, RuntimeError) as error:  # no permission, name too long, or unknown ~user
        raise InputError(f"{path}: it cannot be opened. Check the path.") from error
    if not exists:
        raise InputError(f'{path}: there is no such file or folder. Check the path, or try "demo".')
    if root.is_dir() and not os.access(root, os.R_OK | os.X_OK):
        raise InputError(f"{path}: the folder cannot be opened. Check its permissions.")
    return root


def _list_disk_files(
    path: str | os.PathLike[str], options: ReadingOptions, limits: Limits
) -> list[InputFile]:
    root = _resolve_root(path)
    entries = _walk_directory(root) if root.is_dir() else [root]
    directory = root if root.is_dir() else root.parent

    def build_file(index: int, entry: Path) -> InputFile:
        name = normalize_path(entry.relative_to(directory).as_posix())
        if not entry.is_file():
            message = "It is a broken link, a link to a folder, or a folder that cannot be opened."
            return InputFile(str(name), name, 0, io.BytesIO, options, index, error=message)
        size = entry.stat().st_size
        return InputFile(str(name), name, size, lambda: entry.open("rb"), options, index)

    files = _collect_within_limits((build_file(*item) for item in enumerate(entries)), limits)
    paths = [file.path for file in files]
    uses_directory_level = (options.author_from or "").startswith("folder")
    if uses_directory_level or (root.is_dir() and is_root_name_needed(root.resolve().name, paths)):
        paths = [normalize_path(directory.resolve().name) / path for path in paths]
    else:
        paths = strip_wrapper_directories(paths)
    return [
        replace(file, name=str(file_path), path=file_path)
        for file, file_path in zip(files, paths, strict=True)
    ]


def _walk_directory(directory: Path) -> Iterator[Path]:
    """Yield entries depth first in name order, without entering hidden directories or symlinks."""
    for entry in sorted(directory.iterdir(), key=lambda entry: entry.name):
        is_excluded = entry.is_symlink() or is_hidden_path(PurePosixPath(entry.name))
        if entry.is_dir() and not is_excluded and os.access(entry, os.R_OK | os.X_OK):
            yield from _walk_directory(entry)
        else:
            yield entry


def _collect_within_limits(files: Iterable[InputFile], limits: Limits) -> list[InputFile]:
    collected, size = [], 0
    for file in files:
        collected.append(file)
        size += file.size
        limits.check_totals(file.name, files=len(collected), size=size)
    return collected


def _expand_and_annotate(files: list[InputFile], limits: Limits) -> list[InputFile]:
    expander = ArchiveExpander(limits)
    members = [member for file in files for member in expander.expand_file(file)]
    return assign_pan_labels(assign_authors(annotate_exports(members)))
