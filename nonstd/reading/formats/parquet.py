"""Parquet tables, streamed as Arrow batches without conversion to Python objects."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nonstd.errors import InputError
from nonstd.reading.limits import MAX_ROW_SIZE, MB
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport
from nonstd.reading.tables import (
    BATCH_SIZE,
    STRING_TYPE,
    RowBatch,
    assign_column_roles,
    build_string_array,
    deduplicate_column_names,
)

_MAX_BATCH_ROWS = 4096


def count_parquet_rows(file: InputFile) -> int:
    with file.open_stream() as stream:
        return pq.read_metadata(stream).num_rows


def read_parquet(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    return assign_column_roles(_iter_batches(file), file.options, report)


def _iter_batches(file: InputFile) -> Iterator[RowBatch]:
    with file.open_stream() as stream:
        metadata = pq.read_metadata(stream)
        parquet = pq.ParquetFile(
            stream,
            metadata=metadata,
            read_dictionary=_find_dictionary_columns(metadata),
            buffer_size=MB,
            pre_buffer=False,
        )
        names = [name for name in parquet.schema_arrow.names if not name.startswith("__index_")]
        row_count = 0
        for record_batch in parquet.iter_batches(
            _compute_batch_rows(metadata), columns=names, use_threads=False
        ):
            for batch in _split_by_decoded_size(record_batch):
                columns = [_cast_to_strings(column) for column in batch.columns]
                table = pa.table(columns, names=deduplicate_column_names(batch.column_names))
                yield RowBatch(table, range(row_count + 1, row_count + len(batch) + 1))
                row_count += len(batch)


def _compute_batch_rows(metadata: pq.FileMetaData) -> int:
    """Return the row count of a batch of about `BATCH_SIZE`, by the largest mean row size."""
    groups = (metadata.row_group(index) for index in range(metadata.num_row_groups))
    row_size = max((group.total_byte_size // (group.num_rows or 1) for group in groups), default=0)
    if row_size > MAX_ROW_SIZE:
        raise InputError(f"Its rows are over {MAX_ROW_SIZE // MB} MB long. Divide them.")
    return int(np.clip(BATCH_SIZE // (row_size or 1), 1, _MAX_BATCH_ROWS))


def _find_dictionary_columns(metadata: pq.FileMetaData) -> list[str]:
    """List dictionary-encoded columns. Decoded at once, a tiny file could exhaust memory."""
    if not metadata.num_row_groups:
        return []
    columns = map(metadata.row_group(0).column, range(metadata.num_columns))
    return [column.path_in_schema for column in columns if column.has_dictionary_page]


def _split_by_decoded_size(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Yield slices of about `BATCH_SIZE` bytes after dictionary decoding."""
    sizes = np.zeros(len(batch), np.int64)
    for column in batch.columns:
        if pa.types.is_dictionary(column.type) and _is_string_or_binary(column.dictionary):
            sizes += (
                pc.binary_length(column.dictionary).take(column.indices).fill_null(0).to_numpy()
            )
    _, starts = np.unique(np.cumsum(sizes) // BATCH_SIZE, return_index=True)
    for start, end in zip(starts, [*starts[1:], len(batch)], strict=True):
        yield batch.slice(start, end - start)


def _is_string_or_binary(column: pa.Array) -> bool:
    return column.type in (pa.string(), STRING_TYPE, pa.binary(), pa.large_binary())


def _cast_to_strings(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _cast_to_strings(column.dictionary).take(column.indices)
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        return column.cast(STRING_TYPE)
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:  # lists, structs and non-UTF-8 bytes
        return build_string_array(
            [None if value is None else str(value) for value in column.to_pylist()]
        )
