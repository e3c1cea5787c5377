import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd import InputError
from nonstd.presentation.export import (
    build_file_name,
    encode_csv,
    encode_excel,
    move_index_to_column,
)

FORMULA_TEXTS = ["=1+1", "+1", "-_-", "@ann", "＝1", "\nx"]


def read_excel_rows(table):
    return list(openpyxl.load_workbook(io.BytesIO(encode_excel(table))).active.iter_rows())


def test_csv_escapes_text_and_headers_but_not_numbers():
    table = pd.DataFrame({"=name": [*FORMULA_TEXTS, "a=b é", None], "score": -0.5})
    rows = list(csv.reader(io.StringIO(encode_csv(table).decode("utf-8-sig"))))
    escaped = [f"'{text}" for text in ("=name", *FORMULA_TEXTS)]
    assert [row[0] for row in rows] == [*escaped, "a=b é", ""]
    assert rows[1][1] == "-0.5"


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.text('=＝+-@;,"\t\r\n \xa0a', max_size=6), min_size=2, max_size=2))
def test_no_cell_is_a_formula_with_any_delimiter(texts):
    content = encode_csv(pd.DataFrame([texts], columns=["a", "b"])).decode("utf-8-sig")
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(content, newline=""), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.lstrip(" ")[:1] in set("=＝+-@")]
    _, row = csv.reader(io.StringIO(content, newline=""))
    assert [cell.replace("'", "") for cell in row] == texts


def test_excel_writes_text_verbatim_as_strings():
    texts = [*FORMULA_TEXTS, "{=1+1}", "007", "http://example.org/"]
    rows = read_excel_rows(pd.DataFrame({"text": texts, "uses": 3}))[1:]
    assert [(text.value, text.data_type, text.hyperlink) for text, _ in rows] == [
        (text, "s", None) for text in texts
    ]
    assert rows[0][1].value == 3


def test_excel_continues_long_text_in_extra_columns():
    essay = "abcdefg" * 10_000
    _, row = read_excel_rows(pd.DataFrame({"text": [essay], "n": [0.5]}))
    assert row[1].value == 0.5
    assert row[0].value + row[2].value + row[3].value == essay


def test_empty_table_has_header():
    empty = pd.DataFrame({"word": pd.Series(dtype="str"), "uses": pd.Series(dtype=int)})
    assert encode_csv(empty).decode("utf-8-sig").split() == ["word,uses"]
    assert [cell.value for cell in read_excel_rows(empty)[0]] == ["word", "uses"]


@pytest.mark.parametrize("shape", [(1_048_576, 1), (1, 16_385)])
def test_excel_rejects_table_above_sheet_limits(shape):
    with pytest.raises(InputError, match="Excel"):
        encode_excel(pd.DataFrame(np.zeros(shape)))


def test_index_column_gets_unique_name():
    square = pd.DataFrame(np.eye(2), ["author", "b"], ["author", "b"])
    assert move_index_to_column(square, "author").columns.tolist() == ["author_", "author", "b"]


@pytest.mark.parametrize(
    ("title", "expected"),
    [("Ann's marks, by category", "anns-marks-by-category.svg"), ("../..", "nonstd.svg")],
)
def test_file_name_is_slug_of_title(title, expected):
    assert build_file_name(title, "svg") == expected
