import csv
import datetime
import io
import json

import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.corpus.loading import read_sources
from nonstd.errors import InputError
from nonstd.reading.sources import Source
from nonstd.reading.summary import NoteType, SkipReason

PAIRS = [("Zoë", "it’s gr8, u know; ok"), ("Bob", 'so "good"\n  next line ')]
RECORDS = [{"author": author, "text": text} for author, text in PAIRS]


def format_csv(rows, delimiter=",", **writer_options):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, **writer_options).writerows(rows)
    return output.getvalue()


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "windows-1252"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.slow
def test_delimiters_and_encodings(load_file, delimiter, encoding, name):
    data = format_csv([("Sender ", "MESSAGE"), *PAIRS], delimiter).encode(encoding)
    assert load_file(name, data).pairs == PAIRS


@pytest.mark.parametrize(
    "prefix",
    [
        "Messages\n\n",
        "Messages,\n,\n",
        "sep=,\n",
        "Author,Officer Day\nExported,today\n\n",
        "```\n",
    ],
)
def test_rows_above_the_header_are_reported(load_file, prefix):
    pairs, report, _ = load_file("a.csv", prefix + format_csv([("author", "text"), *PAIRS]))
    assert pairs == PAIRS
    assert sum(entry.count for entry in report.skipped) == prefix.count("\n")


CELL_TEXTS = st.text('ab ,;|\t"\né', min_size=1).filter(str.strip)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(CELL_TEXTS, min_size=1, max_size=5), st.sampled_from(",;|\t"))
@pytest.mark.slow
def test_csv_round_trip(texts, delimiter):
    data = format_csv(
        [("author", "text", "topic"), *(("x", text, "t") for text in texts)], delimiter
    )
    assert list(read_sources([Source("a.csv", data.encode())]).corpus.texts) == texts


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.binary(max_size=60),
    st.sampled_from(
        [
            "csv",
            "txt",
            "json",
            "jsonl",
            "xlsx",
            "parquet",
            "pdf",
            "eml",
            "html",
            "zip",
            "docx",
            "xml",
        ]
    ),
)
@pytest.mark.slow
def test_arbitrary_bytes_give_texts_or_an_error(data, extension):
    (report,) = read_sources([Source(f"a.{extension}", data)]).summary.files
    assert report.text_count or report.error


def test_values_are_not_converted_from_strings(load_file):
    essay = "word " * 40_000
    pairs, _, corpus = load_file(
        "a.csv", f"id,author,text\n007,007,NA\n7,7,null\n8,NA,{essay}\n9,,hi"
    )
    assert pairs == [("007", "NA"), ("7", "null"), ("NA", essay), (None, "hi")]
    assert list(corpus.ids) == ["007", "7", "8", "9"]


def test_ragged_rows_are_reported_not_shifted(load_file):
    pairs, report, _ = load_file("a.csv", "text,author,date\nhi, you,Ann,\nok,Bob,\nshort\n")
    assert pairs == [("Bob", "ok")]
    assert [(entry.reason, entry.row_numbers) for entry in report.skipped] == [
        (SkipReason.TOO_MANY_CELLS, [2]),
        (SkipReason.TOO_FEW_CELLS, [4]),
    ]


@pytest.mark.parametrize("last", ["plain", 'closes it"', 'has "two" quotes'])
def test_unbalanced_quote_does_not_consume_later_rows(load_file, last):
    pairs, _, _ = load_file("a.tsv", f'author\ttext\nAnn\t"opens\nBob\tmiddle\nCy\t{last}\n')
    assert pairs == [("Ann", '"opens'), ("Bob", "middle"), ("Cy", last)]


def test_quoted_line_break_in_the_middle_column_is_one_row(load_file):
    assert load_file("a.tsv", 'author\ttext\ttopic\nAnn\t"a\nb"\tt\n').pairs == [("Ann", "a\nb")]


def test_one_column_keeps_its_commas(load_file):
    pairs, _, _ = load_file("a.csv", 'text\nhi, you\n"a, b"\nwell, ok\n')
    assert [text for _, text in pairs] == ["hi, you", "a, b", "well, ok"]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("who,said", {"text_column": "SAID", "author_column": "who"}),
        ("sender,message,body", {"text_column": "message"}),
        ("sender,text,text", {"text_column": "text"}),
    ],
)
def test_ambiguous_columns_require_an_option(load_file, header, options):
    data = f"{header}\n" + ",".join(["Ann", "hi", "x"][: header.count(",") + 1])
    pairs, report, _ = load_file("a.csv", data)
    assert not pairs
    assert report.needs_columns
    assert load_file("a.csv", data, **options).pairs == [("Ann", "hi")]


def test_table_without_a_header(load_file):
    options = {"header": False, "text_column": "column 2", "author_column": "column 1"}
    assert load_file("a.csv", format_csv(PAIRS), **options).pairs == PAIRS


def test_extra_columns_are_kept_and_reserved_names_are_prefixed(load_file):
    _, _, corpus = load_file("a.csv", "origin,L1,Text,Writer,Group\nPeru,Spanish,hi,Ann,3")
    assert corpus.columns == ["id", "author", "text", "file_origin", "native_language", "Group"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["01/02/2024", "13/02/2024"], "2024-02-01"),
        (["1/2/24 9:05 PM", "2/13/24 9:05 AM"], "2024-01-02T21:05:00"),
        (["01.02.2024"], "2024-02-01"),
        (["2024/02/01"], "2024-02-01"),
        (['"1,février,2024"'], "2024-02-01"),
        (["2024-02-01T01:00:00+02:00"], "2024-01-31T23:00:00"),
        (["Thu Feb 01 10:00:00 +0000 2024"], "2024-02-01T10:00:00"),
        (["45323"], "2024-02-01"),
        (["86400000000000000000"], None),
        (["1706745600"], "2024-02-01T00:00:00"),
        (["01/02/2024", "03/04/2024"], None),
        (["March"], None),
    ],
)
def test_dates(load_file, values, expected):
    _, report, corpus = load_file(
        "a.csv", "text,date\n" + "".join(f"hi,{item}\n" for item in values)
    )
    assert corpus.column("date")[0] == expected
    assert bool(report.notes) == (expected is None)


def test_day_first_option_resolves_ambiguous_dates(load_file):
    corpus = load_file("a.csv", "text,date\nhi,01/02/2024", day_first=False).corpus
    assert corpus.column("date")[0] == "2024-01-02"


@pytest.mark.parametrize(
    "data",
    [
        *(
            pd.DataFrame(RECORDS).to_json(orient=item)
            for item in ["records", "columns", "index", "split", "table"]
        ),
        pd.DataFrame(RECORDS).to_json(orient="records", lines=True),
        json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
        json.dumps({"users": [{"id": n} for n in range(5)], "messages": RECORDS}, indent=1),
        json.dumps({author: [text] for author, text in PAIRS}),
        json.dumps([{"user": {"screen_name": a}, "full_text": text} for a, text in PAIRS]),
    ],
)
def test_json_orientations(load_file, data):
    assert load_file("a.json", data).pairs == PAIRS


def test_json_lines_tolerate_an_invalid_line_and_a_lone_surrogate(load_file):
    data = '{"author": 7, "text": "a\\ud83d"}\n{oops\n{"author": "007", "text": "b\\r\\nc"}\n'
    pairs, report, _ = load_file("a.jsonl", data)
    assert pairs == [("7", "a\ufffd"), ("007", "b\nc")]
    assert report.skipped[0].row_numbers == [2]


def test_parquet_types(load_file):
    frame = pd.DataFrame({"author": [7.0, None], "text": ["a\r\nb", "c"], "tags": [["x"], []]})
    frame["date"] = pd.to_datetime(["2024-02-01 10:00", None], utc=True)
    pairs, _, corpus = load_file("a.parquet", frame.to_parquet())
    assert pairs == [("7", "a\nb"), (None, "c")]
    assert list(corpus.column("date")) == ["2024-02-01T10:00:00", None]


def test_excel_sheets_titles_and_numbers(load_file, get_note):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    book.active.append(["of two rows"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Seized messages"],
        [],
        ["Author", "Text", "Date"],
        [7, 12.0, datetime.date(2024, 2, 1)],
        [7, "a_x000D_\nb"],
    ]:
        sheet.append(row)
    sheet["A5"].number_format = "000"
    book.save(data := io.BytesIO())
    pairs, report, corpus = load_file("a.xlsx", data.getvalue())
    assert pairs == [("7", "12"), ("007", "a\nb")]
    assert corpus.column("date")[0] == "2024-02-01"
    assert '"Sheet"' in get_note(report, NoteType.SKIPPED_SHEET)


def test_xls_workbook(load_file):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate([("author", "text"), *PAIRS, (7, "hi")]):
        for column, value in enumerate(cells):
            sheet.write(row, column, value)
    book.save(data := io.BytesIO())
    assert load_file("a.xls", data.getvalue()).pairs == [*PAIRS, ("7", "hi")]


@pytest.mark.parametrize("extension", ["xlsx", "xls"])
def test_merged_label_is_repeated_but_merged_text_is_not(load_file, extension):
    rows = [
        ["text", "file", "author"],
        ["", "name", ""],
        ["one", "a", "Ann"],
        [],
        ["two", "b"],
        ["", "c"],
        ["whose", "d"],
    ]
    merges = [(0, 1, 0), (0, 1, 2), (2, 5, 2), (4, 5, 0)]  # first row, last row, column
    if extension == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for first, last, column in merges:
            book.active.merge_cells(None, first + 1, column + 1, last + 1, column + 1)
    else:
        book = xlwt.Workbook()
        sheet = book.add_sheet("Data", cell_overwrite_ok=True)
        for first, last, column in merges:
            sheet.merge(first, last, column, column)
        for number, row in enumerate(rows):
            for column, value in enumerate(row):
                sheet.write(number, column, value)
    book.save(data := io.BytesIO())
    pairs, _, _ = load_file(f"a.{extension}", data.getvalue())
    assert pairs == [("Ann", "one"), ("Ann", "two"), (None, "whose")]


@pytest.mark.parametrize(
    "option", [{"text_column": 2}, {"author_column": 0}, {"author": 7}, {"header": 0}]
)
def test_integer_options_are_rejected(load_file, option):
    [(name, value)] = option.items()
    with pytest.raises(InputError, match=f"{name}={value} is not a (name|boolean)"):
        load_file("a.csv", "author,text\nAnn,hi", **option)


def test_excel_unicode_text_is_a_table_with_any_header(load_file):
    with_title = format_csv([("Exhibit 4", ""), ("Autor", "Text"), *PAIRS, *PAIRS], "\t").encode(
        "utf-16"
    )
    assert load_file("a.txt", with_title).pairs == PAIRS * 2
    unknown_header = format_csv([("Who", "Said"), *PAIRS], "\t").encode("utf-16")
    assert load_file("a.txt", unknown_header).report.needs_columns


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "data",
    [
        "author,text\nAnn,a\rb\nBob,c\n",
        "author,text\r\nAnn,a\rb\r\nBob,c\n",
        'author,text\rAnn,"a\nb"\rBob,c',
        'author,text\r\r\nAnn,"a\r\nb"\r\r\nBob,c\r\r\n',
    ],
)
def test_lone_carriage_return_ends_a_row_only_if_it_ends_the_header(load_file, data, encoding):
    assert load_file("a.csv", data.encode(encoding)).pairs == [("Ann", "a\nb"), ("Bob", "c")]
