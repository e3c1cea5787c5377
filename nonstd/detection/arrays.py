"""Operations on ragged arrays, and blockwise parallel execution.

A ragged array is a flat array plus `bounds`, shape (segment_count + 1,), as in the CSR format:
segment i is `values[bounds[i] : bounds[i + 1]]`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
lazy from joblib import Parallel, delayed
lazy from threadpoolctl import threadpool_limits

from nonstd.progress import track_progress

# Elements per block, such that a block's temporary arrays fit in the processor's cache.
CACHE_BLOCK_SIZE = 1 << 15


def lengths_to_bounds(lengths: np.ndarray) -> np.ndarray:
    """Convert segment lengths to bounds: their cumulative sum, with a leading 0."""
    bounds = np.zeros(len(lengths) + 1, dtype=np.int64)
    bounds[1:] = lengths
    return bounds.cumsum(out=bounds)


def gather_segments(bounds: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat indices of the segments `rows`, and the bounds of the gathered array."""
    starts = bounds[rows]
    lengths = bounds[rows + 1] - starts
    new_bounds = lengths_to_bounds(lengths)
    return np.arange(new_bounds[-1]) + np.repeat(starts - new_bounds[:-1], lengths), new_bounds


def count_per_segment(mask: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Count the true values of `mask` in every segment."""
    counts = np.zeros(len(bounds) - 1, dtype=np.int64)
    non_empty_rows = np.flatnonzero(np.diff(bounds))
    for rows in np.array_split(non_empty_rows, len(mask) // CACHE_BLOCK_SIZE + 1):
        if len(rows):
            start, end = bounds[rows[0]], bounds[rows[-1] + 1]
            counts[rows] = np.add.reduceat(mask[start:end], bounds[rows] - start, dtype=int)
    return counts


def take_blockwise(table: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Compute `table[ids]`. Casting `ids` to intp by blocks doubles the speed for millions."""
    result = np.empty(len(ids), dtype=table.dtype)
    for start in range(0, len(ids), CACHE_BLOCK_SIZE):
        block = slice(start, start + CACHE_BLOCK_SIZE)
        table.take(ids[block], out=result[block], mode="wrap")
    return result


def factorize_strings(strings: list[str] | np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return integer codes, and the distinct strings in order of first appearance."""
    codes: defaultdict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(codes.__getitem__, strings), np.int32, len(strings)), list(codes)


def split_into_blocks(sizes: Sequence[int] | np.ndarray, block_size: int) -> list[slice]:
    """Return at least one consecutive slice, such that each sums to about `block_size`."""
    block_ids = (np.cumsum(sizes) - sizes) // block_size
    bounds = [0, *(np.flatnonzero(np.diff(block_ids)) + 1).tolist(), len(block_ids)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def map_blocks[Result](
    function: Callable[..., Result],
    blocks: Sequence[Any],
    activity: str,
    *args: Any,
    use_threads: bool = True,
) -> Iterator[Result]:
    """Yield `function(block, *args)` for every block, in order, on the active joblib back end.

    A function that holds the GIL is slower in threads. With `use_threads=False` it runs in
    parallel only on a back end that the caller has configured, such as a cluster.
    """
    if len(blocks) == 1:
        yield function(blocks[0], *args)
        return
    # Threads share the word lists, and Arrow and NumPy release the GIL.
    parallel = Parallel(n_jobs=-1 if use_threads else None, prefer="threads", return_as="generator")
    # The blocks already occupy every core, and additional BLAS threads would double the time.
    with threadpool_limits(1 if use_threads else None):
        results = parallel(delayed(function)(block, *args) for block in blocks)
        yield from track_progress(results, activity, len(blocks))
