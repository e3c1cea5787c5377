"""Load a corpus from files, directories, archives or uploads."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nonstd.corpus.corpus import Corpus, find_author_name_variants
from nonstd.errors import InputError, escape_control_characters
from nonstd.formatting import format_count, format_list
from nonstd.progress import check_cancellation, track_progress
from nonstd.reading.file_discovery import discover_path_files, discover_source_files
from nonstd.reading.limits import DEFAULT_LIMITS, NO_LIMITS, Limits
from nonstd.reading.normalization import ReadingState
from nonstd.reading.omissions import OriginalText, TextPart, join_used_parts
from nonstd.reading.registry import count_rows, read_file
from nonstd.reading.sources import InputFile, ReadingOptions, Source
from nonstd.reading.summary import FileReport, ReadingSummary
from nonstd.reading.tables import ColumnsUnclear, batch_by_size, build_string_array

_MAX_LOGGED_WARNINGS = 20
# A scan classifies the vocabulary of every part again, so parts are as large as memory allows.
_BATCHES_PER_PART = 5
_logger = logging.getLogger("nonstd")


@dataclass(frozen=True)
class LoadResult:
    """A corpus, with the provenance of its texts. Arrays have shape (text_count,)."""

    corpus: Corpus
    summary: ReadingSummary

    @cached_property
    def file_indices(self) -> np.ndarray:
        """Every text's index into `summary.files`."""
        text_counts = np.array([file.text_count for file in self.summary.files], int)
        return np.repeat(np.arange(len(text_counts)), text_counts)

    @property
    def source_indices(self) -> np.ndarray:
        """Every text's index into the sources that were loaded."""
        return np.array([file.source_index for file in self.summary.files], int)[self.file_indices]

    @property
    def positions(self) -> np.ndarray:
        """Every text's 1-based position among its file's texts, omitted texts included."""
        return self._row_locations[0]

    @property
    def record_numbers(self) -> np.ndarray:
        """Every text's row, line or message number in its file."""
        return self._row_locations[1]

    @cached_property
    def _row_locations(self) -> np.ndarray:
        batches = [batch for file in self.summary.files for batch in file.row_locations]
        return np.concatenate([np.empty((2, 0), np.int32), *batches], axis=1)

    @cached_property
    def trimmed_rows(self) -> np.ndarray:
        """The indices of the texts that have an omitted or a restored part."""
        rows, start = [np.empty(0, int)], 0
        for file in self.summary.files:
            if file.originals:
                positions = self.positions[start : start + file.text_count]
                rows.append(start + np.flatnonzero(np.isin(positions, list(file.originals))))
            start += file.text_count
        return np.concatenate(rows)

    def get_original(self, row: int) -> OriginalText:
        """Return a text as it is in its file, split into the author's and the omitted parts."""
        file = self.summary.files[self.file_indices[row]]
        location = f"{file.unit} {self.record_numbers[row]}"
        parts = (TextPart(self.corpus.texts[row]),)
        return file.originals.get(int(self.positions[row])) or OriginalText(
            file.source_index, file.name, location, self.corpus.authors[row], parts
        )

    def get_omitted_texts(self) -> list[OriginalText]:
        """Return the texts that were omitted entirely, such as retweets, forwards and notices."""
        originals = (text for file in self.summary.files for text in file.originals.values())
        return [text for text in originals if not join_used_parts(text.parts).strip()]


class UniqueIdAllocator:
    """Makes text ids unique across files, using eight bytes of memory per id.

    The first text with an id keeps it, so loading more texts never changes an earlier id.
    """

    def __init__(self) -> None:
        self._sorted_hashes = np.empty(0, np.int64)

    def allocate_ids(self, ids: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """Register `ids`, and return them with duplicates renamed: a second "7" is "7 (2)"."""
        names = ids.to_pylist()
        hashes = np.fromiter(map(hash, names), np.int64, len(names))
        is_new = np.zeros(len(names), bool)
        is_new[np.unique(hashes, return_index=True)[1]] = True
        is_new &= ~self._is_allocated(hashes)
        if not is_new.all():
            self._rename_duplicates(names, np.flatnonzero(~is_new))
            hashes = np.fromiter(map(hash, names), np.int64, len(names))
            ids = build_string_array(names)
        all_hashes = np.concatenate([self._sorted_hashes, np.sort(hashes)])
        self._sorted_hashes = np.sort(all_hashes, kind="stable")
        return ids

    def _rename_duplicates(self, names: list[str], rows: np.ndarray) -> None:
        used_names = set(names)
        last_suffixes: dict[str, int] = {}
        for row in rows:
            name = new_name = names[row]
            while new_name in used_names or self._is_allocated(hash(new_name)):
                last_suffixes[name] = last_suffixes.get(name, 1) + 1
                new_name = f"{name} ({last_suffixes[name]})"
            names[row] = new_name
            used_names.add(new_name)

    def _is_allocated(self, hashes: np.ndarray | int) -> np.ndarray:
        allocated = self._sorted_hashes
        return allocated.searchsorted(hashes) != allocated.searchsorted(hashes, "right")


def read(
    path: str | os.PathLike[str], *, limits: Limits = DEFAULT_LIMITS, **options: Any
) -> Corpus:
    """Read the texts in a file, directory or archive.

    Skipped files and rows are logged as warnings and recorded in the corpus's `summary`.

    Parameters
    ----------
    path : str or path-like
        A path, or the name of a built-in corpus such as "demo".
    limits : Limits
        Upper bounds on the size of the input.
    **options
        Fields of `ReadingOptions`, such as `text_column` and `author_column`.

    Returns
    -------
    Corpus

    Raises
    ------
    InputError
        If no text can be read, or the input exceeds `limits`.

    Examples
    --------
    >>> import nonstd
    >>> nonstd.read("demo")
    <Corpus of 240 texts by 8 authors>
    """
    result = _load_files(discover_path_files(path, ReadingOptions(**options), limits), limits)
    check_summary(path, result.summary)
    for names in find_author_name_variants(result.corpus)[:_MAX_LOGGED_WARNINGS]:
        _logger.warning("%s: %s count as different authors.", path, format_list(map(repr, names)))
    return result.corpus


def read_in_parts(path: str | os.PathLike[str], **options: Any) -> Iterator[Corpus]:
    """Stream the same texts and ids as `read`, in bounded memory and with no size limit.

    Parameters
    ----------
    path, **options
        As in `read`.

    Yields
    ------
    Corpus
        Consecutive parts of about 80 MB.

    Examples
    --------
    >>> sum(len(part) for part in read_in_parts("demo"))
    240
    """
    files = discover_path_files(path, ReadingOptions(**options), NO_LIMITS)
    reports: list[FileReport] = []
    cleared_count = 0
    for part in _iter_parts(files, reports, NO_LIMITS):
        # Per-text records would grow with the input. The last cleared file may have continued.
        for report in reports[max(cleared_count - 1, 0) :]:
            report.originals.clear()
            report.row_locations.clear()
        cleared_count = len(reports)
        yield Corpus(part.to_pandas(use_threads=False))
    check_summary(path, ReadingSummary(tuple(reports)))


def read_sources(sources: Sequence[Source], limits: Limits = DEFAULT_LIMITS) -> LoadResult:
    """Read uploads. An unreadable file is recorded in the summary; only `limits` can raise."""
    return _load_files(discover_source_files(sources, limits), limits)


def check_summary(path: object, summary: ReadingSummary) -> None:
    """Log the warnings of `summary`, or raise them as an InputError if no text was read."""
    warnings = summary.format_warnings(include_options=True)
    if len(warnings) > _MAX_LOGGED_WARNINGS:
        remainder = format_count(len(warnings) - _MAX_LOGGED_WARNINGS, "more remark")
        warnings[_MAX_LOGGED_WARNINGS:] = [f"... and {remainder}. {summary.format_totals()}"]
    if any(report.text_count for report in summary.files):
        for warning in warnings:
            _logger.warning("%s", escape_control_characters(warning))
        return
    if len(summary.files) != 1 or not warnings:
        warnings.insert(0, f"{path}: no texts were found there.")
    ambiguous = next((report for report in summary.files if report.needs_columns), None)
    message = "\n".join(warnings)
    raise ColumnsUnclear(message, ambiguous.columns) if ambiguous else InputError(message)


def _load_files(files: list[InputFile], limits: Limits) -> LoadResult:
    _check_row_count(files, limits)
    reports: list[FileReport] = []
    if parts := list(_iter_parts(files, reports, limits)):
        frame = _concatenate_tables(parts).to_pandas(use_threads=False)
    else:
        frame = pd.DataFrame(columns=["id", "author", "text"])
    summary = ReadingSummary(tuple(reports))
    return LoadResult(Corpus(frame, summary), summary)


def _check_row_count(files: list[InputFile], limits: Limits) -> None:
    """Fail early on too many rows: counting them is much faster than reading them."""
    # Except in Parquet, a row takes at least one byte, so small inputs need no count.
    has_parquet = any(file.suffix in (".parquet", ".pq") for file in files)
    if has_parquet or sum(file.size for file in files) > limits.texts:
        row_count = 0
        for file in files:
            row_count += count_rows(file)
            limits.check_totals(file.name, texts=row_count)


def _iter_parts(
    files: list[InputFile], reports: list[FileReport], limits: Limits
) -> Iterator[pa.Table]:
    """Yield tables with unique ids, and append one report per file to `reports`."""

    def iter_tables() -> Iterator[pa.Table]:
        byte_count = text_count = 0
        state = ReadingState(has_multiple_files=len(files) > 1)
        for file in track_progress(files, "Reading files", len(files)):
            reports.append(report := FileReport(file.name, file.source_index))
            for table in read_file(file, report, state):
                byte_count, text_count = byte_count + table.nbytes, text_count + len(table)
                limits.check_totals(file.name, text_size=byte_count, texts=text_count)
                check_cancellation()
                yield table

    allocator = UniqueIdAllocator()
    for tables in batch_by_size(iter_tables(), lambda table: table.nbytes // _BATCHES_PER_PART):
        part = _concatenate_tables(tables)
        ids = allocator.allocate_ids(part["id"])
        yield part.set_column(part.column_names.index("id"), "id", ids)


def _concatenate_tables(tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="default")
