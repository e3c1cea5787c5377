"""Tabular input: Arrow row batches, column roles, and header detection in grids of cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from nonstd.errors import InputError
from nonstd.formatting import format_list
from nonstd.reading.limits import MAX_COLUMNS, MB
from nonstd.reading.sources import OptionRequiredError, ReadingOptions
from nonstd.reading.summary import FileReport, NoteType, SkipReason

type Record = Mapping[str, str | None]
type NumberedRow = tuple[int, list[str]]  # 1-based row number and cells
type CellGrid = list[list[str]]

STRING_TYPE = pa.large_string()
BATCH_SIZE = 16 * MB
_MAX_BATCH_ROWS = 100_000
HEADER_SEARCH_ROWS = 40
_SAMPLE_ROW_COUNT, _SAMPLE_CELL_LENGTH = 3, 300

OWNER_NAME = "Me"
OWNER_ALIASES = (OWNER_NAME, "You")  # author names that exports use for the phone's owner
# Temporary column for the platform's account id of the author. Normalization drops it.
ACCOUNT_COLUMN = "\ufdd0account"

# Role -> normalized column names, in tiers of descending priority.
_ROLE_NAMES = {
    "text": [
        "text",
        "message body content fulltext messagetext messagebody messagecontent textbody bodytext "
        "textcontent tweettext posttext commenttext commentbody reviewtext essaytext selftext "
        "emailbody smstext textmessage rawtext msg texts messages contents "
        "texte texto testo tekst nachricht mensaje mensagem",
        "post tweet essay sms review utterance",
        "comment comments document sentence answer response txt",
    ],
    "author": [
        "author",
        "sender writer from authorname sendername writername fromname username screenname "
        "userscreenname nick nickname speaker poster blogger handle sentby writtenby postedby "
        "authorusername authors autor auteur autore absender",
        "user authorid senderid writerid userid fromid speakerid fromuser senderemail",
        "name displayname fullname person participant student account",
    ],
    "id": ["id", "textid messageid msgid postid tweetid commentid docid documentid essayid"],
    "date": [
        "date",
        "datetime timestamp createdat created createdutc sentat datesent sentdate messagedate "
        "postedat dateposted postdate timestampms datum fecha",
    ],
    "native_language": ["nativelanguage", "l1 firstlanguage mothertongue nativelang"],
    "topic": ["topic"],
}
ROLE_TIERS = {role: [set(tier.split()) for tier in tiers] for role, tiers in _ROLE_NAMES.items()}
# Other columns with these names get the prefix "file_". `origin` links the chunks of one text.
_RESERVED_NAMES = {*_ROLE_NAMES, "origin"}


class RowBatch(NamedTuple):
    """The output of every reader: string columns `text` and optionally `author`, `id`, ..."""

    table: pa.Table
    row_numbers: Sequence[int]  # 1-based, in the unit of the file's report
    day_first: bool | None = None  # order of day and month, if the reader inferred it


class ColumnsUnclear(OptionRequiredError):
    """The text or author column of a table is missing or ambiguous.

    Attributes
    ----------
    columns : list of str
        The table's column names. Pass one as `text_column` or `author_column` to `nonstd.read`.
    """

    def __init__(self, message: str, columns: Sequence[str] = (), option: str = "") -> None:
        super().__init__(message, option)
        self.columns = list(columns)


class MergedCell(str):
    """A cell merged with the one above. It is empty until its column's role is known."""

    merged_value: str

    def __new__(cls, upper_cell: str) -> MergedCell:
        cell = super().__new__(cls)
        cell.merged_value = (
            upper_cell.merged_value if isinstance(upper_cell, MergedCell) else upper_cell
        )
        return cell


def batch_by_size[Item](
    items: Iterable[Item], get_size: Callable[[Item], int]
) -> Iterator[list[Item]]:
    """Yield lists of about `BATCH_SIZE` bytes. On an error, yield the partial list, then raise."""
    batch: list[Item] = []
    size = 0
    try:
        for item in items:
            batch.append(item)
            size += get_size(item)
            if size >= BATCH_SIZE or len(batch) == _MAX_BATCH_ROWS:
                yield batch
                batch, size = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def build_string_array(values: Sequence[str | None]) -> pa.Array:
    """Build an Arrow string array. Surrogates are paired, or else replaced by U+FFFD."""
    try:
        return pa.array(values, STRING_TYPE)
    except UnicodeEncodeError:
        # JSON truncated inside an emoji has a lone surrogate, which Arrow cannot store.
        repaired = [
            value and value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            for value in values
        ]
        return pa.array(repaired, STRING_TYPE)


def repeat_string(value: str | None, count: int) -> pa.Array:
    return pa.repeat(pa.scalar(value, STRING_TYPE), count)


def batch_records(records: Iterable[tuple[int, Record]]) -> Iterator[RowBatch]:
    """Convert (row number, record) pairs to batches. The records' keys may differ."""
    for batch in batch_by_size(records, lambda item: sum(map(len, filter(None, item[1].values())))):
        names = dict.fromkeys(name for _, record in batch for name in record)
        _check_column_count(len(names))
        columns = {
            name: build_string_array([record.get(name) for _, record in batch]) for name in names
        }
        yield RowBatch(pa.table(columns), [row_number for row_number, _ in batch])


def _check_column_count(column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise InputError(f"It has over {MAX_COLUMNS:,} columns. Keep those that you need.")


def strip_blank_lines(text: str) -> str:
    """Strip leading and trailing blank lines, but no whitespace from the other lines."""
    start = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    end = text.find("\n", len(text.rstrip()))
    return text[start:] if end < 0 else text[start:end]


def normalize_column_name(name: str) -> str:
    """Apply NFKC and case folding, and keep only letters and digits."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def deduplicate_column_names(header: Sequence[str]) -> list[str]:
    """Return unique names. Blank and repeated ones get their 1-based column number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        name = " ".join(cell.split()) or f"column {number}"
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def find_role_columns(role: str, columns: list[str]) -> list[str]:
    """Return the `columns` in the highest-priority tier of names for `role` that has any."""
    for tier in ROLE_TIERS[role]:
        matches = [
            name
            for name in columns
            if normalize_column_name(re.sub(r" \(\d+\)$", "", name)) in tier
        ]
        if matches:
            return matches
    return []


def is_text_column(name: str, options: ReadingOptions) -> bool:
    requested = options.text_column
    is_requested = requested and normalize_column_name(name) == normalize_column_name(requested)
    return bool(is_requested or find_role_columns("text", [name]))


def score_header(cells: Sequence[str], options: ReadingOptions) -> int:
    """Count the roles and requested columns in `cells`; 0 unless one is the text or the author."""
    names = {normalize_column_name(cell) for cell in cells if len(cell) < 100} - {""}
    requested = names & {
        normalize_column_name(name) for name in (options.text_column, options.author_column) if name
    }
    roles = {role for role, tiers in ROLE_TIERS.items() if any(names & tier for tier in tiers)}
    return len(roles) + len(requested) if roles & {"text", "author"} or requested else 0


def build_column_error(cause: str, role: str, columns: list[str]) -> ColumnsUnclear:
    names = format_list((f'"{name[:40]}"' for name in columns), max_items=20)
    message = f"{cause}. Choose the {role} column from {names}."
    return ColumnsUnclear(message, columns, f"{role}_column")


def assign_column_roles(
    batches: Iterable[RowBatch], options: ReadingOptions, report: FileReport
) -> Iterator[RowBatch]:
    """Rename columns to their roles (`text`, `author`, ...), as detected in the first batch."""
    roles: dict[str, str] = {}
    for table, row_numbers, _ in batches:
        if not roles:
            report.sample_rows = report.sample_rows or _get_sample_rows(table)
            roles = _detect_roles(table.column_names, options, report)
        for name in roles.keys() - set(table.column_names):
            table = table.append_column(name, pa.nulls(len(table), STRING_TYPE))
        names = [
            roles.get(name, f"file_{name}" if name in _RESERVED_NAMES else name)
            for name in table.column_names
        ]
        yield RowBatch(table.rename_columns(deduplicate_column_names(names)), row_numbers)


def _get_sample_rows(table: pa.Table) -> list[dict[str, str | None]]:
    rows = table.slice(0, _SAMPLE_ROW_COUNT).to_pylist()
    return [
        {name: cell and cell[:_SAMPLE_CELL_LENGTH] for name, cell in row.items()} for row in rows
    ]


def _detect_roles(
    columns: list[str], options: ReadingOptions, report: FileReport
) -> dict[str, str]:
    """Map column names to roles, and record the text and author columns in `report`."""
    report.columns, report.text_column = columns, None
    text = _select_column("text", options.text_column, columns, excluded=options.author_column)
    if text is None:
        raise build_column_error("No column has a usual name for the text", "text", columns)
    author = None
    if options.author_column != "":
        author = _select_column("author", options.author_column, columns, excluded=text)
    report.text_column, report.author_column = text, author
    roles = {text: "text"} | ({author: "author"} if author else {})
    for role in ("id", "date", "native_language", "topic"):
        if matches := find_role_columns(role, [name for name in columns if name not in roles]):
            roles[matches[0]] = role
    return roles


def _select_column(
    role: str, requested: str | None, columns: list[str], excluded: str | None
) -> str | None:
    available = [name for name in columns if name != excluded]
    if requested is None:
        matches = find_role_columns(role, available)
    elif requested in available:
        return requested
    else:
        key = normalize_column_name(requested)
        if not (matches := [name for name in available if normalize_column_name(name) == key]):
            cause = f'There is no column "{requested}" to take the {role} from'
            raise build_column_error(cause, role, columns)
    # Reddit dumps have both: `body` for comments and `selftext` for posts.
    if len(matches) > 1 and set(matches) != {"body", "selftext"}:
        raise build_column_error(f"The {role} could be in {' or '.join(matches)}", role, columns)
    return matches[0] if matches else None


def count_filled_cells(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(rows: Sequence[list[str]], options: ReadingOptions) -> tuple[int, int]:
    """Return the index of the header in `rows`, and its `score_header`.

    Titles and export metadata may precede the header, but a full data row cannot. So a message
    that consists of the word "text" is not mistaken for the header.
    """
    widths = [count_filled_cells(cells) for cells in rows]
    width_counts = Counter(widths)
    modal_width = max(width_counts, key=lambda width: (width_counts[width] * (width > 1), width))
    first_full_row = next(index for index, width in enumerate(widths) if width >= modal_width)
    scores = [score_header(cells, options) for cells in rows]
    # One role name can be a coincidence; two identify a header at any position.
    scores = [
        score if score > 1 or index <= first_full_row else 0 for index, score in enumerate(scores)
    ]
    best = max(range(len(rows)), key=lambda index: (scores[index], widths[index] > 1, -index))
    if scores[best] == 1 and widths[best] == 1 and width_counts[1] * 2 <= len(rows):
        return first_full_row, scores[first_full_row]  # `best` is a title such as "Messages"
    return (best, scores[best]) if scores[best] else (first_full_row, 0)


def read_grid(
    rows: Iterable[NumberedRow],
    options: ReadingOptions,
    report: FileReport,
    *,
    aligned: bool = False,
) -> Iterator[RowBatch]:
    """Read the table in `rows`.

    Spreadsheet cells are `aligned`: they cannot shift, so short rows are padded, not skipped.
    """
    report.has_header_row = True
    rows = _skip_empty_rows(rows, report)
    sample = list(islice(rows, HEADER_SEARCH_ROWS))
    if not sample:
        return
    if options.header:
        index, _ = find_header([cells for _, cells in sample], options)
        report.skip_rows(SkipReason.ABOVE_HEADER, *(number for number, _ in sample[:index]))
        (row_number, header), sample = sample[index], sample[index + 1 :]
        if not sample and index < HEADER_SEARCH_ROWS - 1:
            report.skip_rows(SkipReason.HEADER_ONLY, row_number)
    else:
        header = [""] * Counter(len(cells) for _, cells in sample).most_common(1)[0][0]
    _check_column_count(len(header))
    rows = chain(sample, rows)
    if aligned:
        header += [""] * (max((len(cells) for _, cells in sample), default=0) - len(header))
        rows = _fill_merged_cells(_pad_rows(rows, len(header), report), header, options)
    else:
        rows = _skip_ragged_rows(rows, _infer_row_width(header, sample), report)
    yield from assign_column_roles(_batch_rows(rows, header, report), options, report)


def _skip_empty_rows(rows: Iterable[NumberedRow], report: FileReport) -> Iterator[NumberedRow]:
    for row_number, cells in rows:
        if any(map(str.strip, cells)):
            yield row_number, cells
        else:
            report.skip_rows(SkipReason.EMPTY_ROW, row_number)


def _infer_row_width(header: list[str], sample: list[NumberedRow]) -> int:
    """Return a valid row's cell count. Only the header, or only rows, may end in a delimiter."""
    widths = Counter(len(cells) for _, cells in sample)
    if widths[len(header)]:
        return len(header)
    if len(sample) > 1 and all(cells[len(header) :] == [""] for _, cells in sample):
        return len(header) + 1
    return len(header) - (not header[-1].strip())


def _skip_ragged_rows(
    rows: Iterable[NumberedRow], width: int, report: FileReport
) -> Iterator[NumberedRow]:
    for row_number, cells in rows:
        if len(cells) == width:
            yield row_number, cells
        elif len(cells) > width:
            report.skip_rows(SkipReason.TOO_MANY_CELLS, row_number)
        else:
            report.skip_rows(SkipReason.TOO_FEW_CELLS, row_number)


def _pad_rows(rows: Iterable[NumberedRow], width: int, report: FileReport) -> Iterator[NumberedRow]:
    for row_number, cells in rows:
        if count_filled_cells(cells[width:]):
            report.add_note(NoteType.IGNORED_CELLS, "Cells to the right of the table were ignored.")
        yield row_number, cells[:width] + [""] * (width - len(cells))


def _fill_merged_cells(
    rows: Iterable[NumberedRow], header: list[str], options: ReadingOptions
) -> Iterator[NumberedRow]:
    """Repeat a merged author or date in each of its rows. A merged text remains one text."""
    names = deduplicate_column_names(header)
    label_indices = [index for index, name in enumerate(names) if not is_text_column(name, options)]
    for row_number, cells in rows:
        for index in label_indices:
            if isinstance(cell := cells[index], MergedCell):
                cells[index] = cell.merged_value
        yield row_number, cells


def _batch_rows(
    rows: Iterable[NumberedRow], header: list[str], report: FileReport
) -> Iterator[RowBatch]:
    def skip_repeated_headers() -> Iterator[tuple[int, tuple[str, ...]]]:
        for row_number, cells in rows:
            if cells == header and len(header) > 1:
                report.skip_rows(SkipReason.REPEATED_HEADER, row_number)
            else:
                yield row_number, tuple(cells)  # the garbage collector untracks tuples of strings

    names = deduplicate_column_names(header)
    for batch in batch_by_size(skip_repeated_headers(), lambda row: sum(map(len, row[1]))):
        values = ([cells[index] for _, cells in batch] for index in range(len(batch[0][1])))
        columns = {
            name: build_string_array(cells)
            for name, title, cells in zip(names, header, values, strict=False)
            if title or count_filled_cells(cells)
        }
        yield RowBatch(pa.table(columns), [row_number for row_number, _ in batch])
