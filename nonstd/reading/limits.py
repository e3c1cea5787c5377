"""Input size limits, which keep an oversized or malicious file from exhausting memory."""

import math
from dataclasses import dataclass

from nonstd.errors import InputError

MB = 2**20

# Depth of zip archives within zip archives.
MAX_NESTING = 3
MAX_COLUMNS = 1_000
# Reading a file is aborted once it has this many skipped rows, plus 10 for every text read.
MAX_SKIPPED_ROWS = 2_000_000
# Every JSON value becomes a Python object many times its serialized size.
MAX_JSON_VALUES = 20_000_000
# Tables are streamed in batches, so only the size of a single row is bounded.
MAX_ROW_SIZE = 32 * MB
# Formats that cannot be streamed need many times their size in memory during parsing.
MAX_WHOLE_FILE_SIZE = 300 * MB
MAX_MARKUP_SIZE = 50 * MB  # per Word or HTML document

_LIMIT_UNITS = {
    "size": "of files",
    "unpacked_size": "once unpacked",
    "text_size": "of text",
    "files": "files",
    "texts": "texts",
}


class LimitError(InputError):
    """The input as a whole exceeds a limit, so nothing is loaded."""


@dataclass(frozen=True)
class Limits:
    """Upper bounds on the input of one call to `nonstd.read`. `math.inf` disables a bound.

    Parameters
    ----------
    size : float
        Total size of the input files in bytes.
    unpacked_size : float
        Total size in bytes of archives and compressed files after decompression.
    text_size : float
        Total size in bytes of the extracted texts and their other columns. 25 million words are
        about 140 MB.
    files : float
        Number of files, archive members included.
    texts : float
        Number of texts or table rows.

    Examples
    --------
    >>> import nonstd
    >>> from nonstd.reading.limits import LimitError, Limits
    >>> try:
    ...     nonstd.read("demo", limits=Limits(texts=10))
    ... except LimitError:
    ...     print("too many texts")
    too many texts
    """

    size: float = 500 * MB
    unpacked_size: float = 500 * MB
    text_size: float = 300 * MB
    files: float = 100_000
    texts: float = 5_000_000

    def check_totals(self, file_name: str, **totals: int) -> None:
        """Raise `LimitError` at `file_name` if a running total exceeds the field of its name."""
        for field_name, total in totals.items():
            limit = getattr(self, field_name)
            if total > limit:
                amount = f"{limit / MB:,.0f} MB" if field_name.endswith("size") else f"{limit:,.0f}"
                raise LimitError(
                    f"{file_name}: this passes the limit of {amount} {_LIMIT_UNITS[field_name]}. "
                    "Load a part of the material; `nonstd scan` takes any amount."
                )


DEFAULT_LIMITS = Limits()
NO_LIMITS = Limits(math.inf, math.inf, math.inf, math.inf, math.inf)
