import base64
import io
import random

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from reportlab.pdfgen.canvas import Canvas

from nonstd.reading.formats.pdf import undo_typesetting
from nonstd.reading.summary import NoteType


def build_pdf(*pages, **options):
    canvas = Canvas(data := io.BytesIO(), **options)
    for lines in pages:
        canvas.rect(10, 10, 50, 50)
        for number, line in enumerate(lines):
            canvas.drawString(72, 700 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return data.getvalue()


def save_document(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_text_keeps_whitespace_in_any_encoding(load_file, encoding, line_ending):
    text = "  café’s  shut \n\n\tso… sad "
    data = f"{text}\n".replace("\n", line_ending).encode(encoding)
    assert load_file("a.txt", data).pairs == [(None, text)]


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.json", "a.html", "a.log"])
@pytest.mark.parametrize(
    "data",
    [random.Random(0).randbytes(500), build_pdf(["hi"]), b"\0\0\0a" * 9],
    ids=["noise", "pdf", "nuls"],
)
def test_binary_data_is_rejected(load_file, name, data):
    pairs, report, _ = load_file(name, data)
    assert not pairs
    assert "binary" in report.error


@pytest.mark.parametrize(
    "text",
    [
        "12/03/2024, 10:00 - woke up late and missed the bus.\nBad day.",
        "3 May 2024, 10:00 - Went out: it rained.\nBad day.",
        "\tan indented line\n\tand another\n\tand one more\n\tthe end",
        "From: the desk of Ann\n\nhi",
        "Text me, user, when you are there\nok",
        "<sigh> what a day\nit rained\nand rained\n<sigh> again",
    ],
)
def test_prose_is_not_detected_as_another_format(load_file, text):
    assert load_file("a.txt", text).pairs == [(None, text)]


def test_word_reads_tables_inline_and_accepts_tracked_changes(load_file):
    document = docx.Document()
    paragraph = document.add_paragraph("so")
    paragraph.add_run("ooo ").bold = True
    for tag, text in [("del", "delText"), ("ins", "t")]:
        paragraph._p.append(
            parse_xml(f"<w:{tag} {nsdecls('w')}><w:r><w:{text}>{tag}</w:{text}></w:r></w:{tag}>")
        )
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "merged"
    table.cell(1, 0).text, table.cell(1, 1).text = "left", "right"
    document.add_paragraph("end")
    assert load_file("a.docx", save_document(document)).pairs == [
        (None, "soooo ins\nmerged\nleft\nright\nend")
    ]


def test_essay_with_a_small_table_is_one_text_without_hidden_runs(load_file):
    document = docx.Document()
    document.add_paragraph("my essay " * 100).add_run("unseen").font.hidden = True
    table = document.add_table(0, 2)
    for values in [("Name", "Comment"), ("Bob", "fine")]:
        for cell, value in zip(table.add_row().cells, values, strict=True):
            cell.text = value
    text = "my essay " * 100 + "\nName\nComment\nBob\nfine"
    assert load_file("a.docx", save_document(document)).pairs == [(None, text)]


def test_pdf_running_header_does_not_split_a_word(load_file, get_note):
    pages = [[f"Acme report, page {n}", line] for n, line in enumerate(["an exam-", "ple", "end"])]
    pairs, report, _ = load_file("a.pdf", build_pdf(*pages))
    assert pairs == [(None, "an example\nend")]
    assert "Acme report" in get_note(report, NoteType.RUNNING_HEADER)


def test_word_table_of_messages_is_read_as_a_table(load_file):
    document = docx.Document()
    table = document.add_table(0, 2)
    for values in [("Sender", "Message"), ("Ann", "hi"), ("Bob", "yo")]:
        for cell, value in zip(table.add_row().cells, values, strict=True):
            cell.text = value
    assert load_file("a.docx", save_document(document)).pairs == [("Ann", "hi"), ("Bob", "yo")]


@pytest.mark.parametrize(
    ("typeset", "expected"),
    [
        ("the ﬁrst oﬃce", "the first office"),
        ("an exam-\nple of it", "an example of it"),
        ("a well-\nknown one", "a well-known one"),
        ("defin-\natly", "definatly"),
        ("co\xadop and soft\xad\nware", "coop and software"),
        ("re-cover it, re-\ncover it", "re-cover it, re-cover it"),
        ("wait -\nthen go", "wait -\nthen go"),
        ("pages 3-\n4", "pages 3-\n4"),
        ("a line  set  to  both.  Margins", "a line set to both. Margins"),
        ("Typed.  So.  Yes\nand  here is one", "Typed.  So.  Yes\nand  here is one"),
        ("\uf0b7 one\n• two", "one\ntwo"),
    ],
)
def test_typesetting_is_undone(typeset, expected):
    assert undo_typesetting(typeset) == expected


def test_pdf_pages_are_joined_and_a_scanned_one_is_reported(load_file):
    pairs, report, _ = load_file("a.pdf", build_pdf(["u r an exam-", "1"], [], ["ple to us"]))
    assert pairs == [(None, "u r an example to us")]
    assert report.skipped[0].row_numbers == [2]


@pytest.mark.parametrize(
    ("data", "keyword"),
    [
        (build_pdf([]), "no text"),
        (build_pdf(["hi"], encrypt="secret"), "password"),
        (b"%PDF-1.4 x", "damaged"),
    ],
    ids=["scan", "locked", "damaged"],
)
def test_unreadable_pdf_reports_the_cause(load_file, data, keyword):
    assert keyword in load_file("a.pdf", data).report.error


def test_html_gives_the_rendered_text(load_file):
    page = (
        "<html><head><title>Site</title><style>p{}</style></head><body><nav>Home</nav>"
        "<p><b>S</b>ooo caf&eacute;<!-- x -->s &lt;3<br>next</p><script>var a</script>"
        "<p style='display: none'>unseen</p><select><option>menu</select>"
        "<table><tr><td>one</td><td>two</td></tr></table></body></html>"
    )
    assert load_file("a.html", page).pairs == [(None, "Sooo cafés <3\nnext\n\none\ntwo")]


def test_blog_corpus_files(load_file):
    data = (
        b"<Blog>\n<date>19,Juni,2004</date>\n"
        b"<post>\n\t it\x92s me & u <3 urlLink here\0\0\r\n</post>"
        b"<date>,,</date><post> urlLink </post>"
        b"<date>02,May,2004</date><post>it\xe2\x80\x99s&nbsp;ok</post></Blog>"
    )
    pairs, report, corpus = load_file("42.female.17.Non-Profit.Leo.xml", data)
    assert pairs == [("42", "it’s me & u <3  here"), ("42", "it’s\xa0ok")]
    assert report.skipped[0].row_numbers == [2]
    first = corpus.to_frame().iloc[0]
    assert list(first[["date", "gender", "age", "industry", "sign"]]) == [
        "2004-06-19",
        "female",
        "17",
        "Non-Profit",
        "Leo",
    ]


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("windows-1251", "windows-1251", "ok привет"),
        ("Shift_JIS", "shift_jis", "it’s ok ね"),
        ("macintosh", "mac_roman", "café’s"),
        ("ISO-8859-1", "windows-1252", "café’s"),
        ("windows-1252", "utf-8", "café’s"),
        ("koi8-r", "utf-8-sig", "café’s"),
        ("utf-16", "utf-8", "café’s!"),
        ("unicode", "utf-16", "café’s"),
        ("no-such", "utf-8", "café’s"),
    ],
)
@pytest.mark.slow
def test_html_is_read_in_the_charset_that_it_declares(load_file, declared, encoding, text):
    meta = f'<meta http-equiv=Content-Type content="text/html; charset={declared}">'
    page = f"<html><head>{meta}</head><p>{text}</p>".encode(encoding)
    assert load_file("a.html", page).pairs == [(None, text)]
    mail = b"From: a@example.org\nContent-Type: text/html\nContent-Transfer-Encoding: base64\n\n"
    assert load_file("a.eml", mail + base64.encodebytes(page)).pairs == [("a@example.org", text)]


@pytest.mark.parametrize("utf8_encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.html"])
def test_mixed_encodings_use_the_fallback_with_a_warning(load_file, name, utf8_encoding):
    data = "text\nit’s\n".encode(utf8_encoding) + "café\n".encode("windows-1252")
    pairs, report, _ = load_file(name, data)
    assert " ".join(text for _, text in pairs).split()[-2:] == ["itâ€™s", "café"]
    assert "ï»¿" not in repr([pairs, report.columns])
    assert report.encoding == "cp1252"
    assert NoteType.GUESSED_ENCODING in report.notes.values()


def test_invalid_utf8_after_the_encoding_sample_is_an_error(load_file, monkeypatch):
    monkeypatch.setattr("nonstd.reading.sources._ENCODING_SAMPLE_SIZE", 16)
    report = load_file("a.csv", b"text\n" + b"hi\n" * 20 + b"caf\xe9\n").report
    assert "encoding" in report.error


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16"])
def test_encoding_option_does_not_apply_to_unicode_or_binary_files(load_file, encoding):
    for file_encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        data = "café’s".encode(file_encoding)
        assert load_file("a.txt", data, encoding=encoding).pairs == [(None, "café’s")]
    assert "binary" in load_file("a.txt", rb"{\rtf1 hi}", encoding=encoding).report.error


def test_windows_1252_with_valid_utf8_sequences(load_file):
    text = "„Gruß“\n“CAFÉ” café…”\nnaïve"
    assert load_file("a.txt", text.encode("windows-1252")).pairs == [(None, text)]


def add_table(document, rows):
    table = document.add_table(0, len(rows[0]))
    for values in rows:
        for cell, value in zip(table.add_row().cells, values, strict=True):
            cell.text = value
    return table


def test_word_tables_with_merged_wrapped_and_continued_rows(load_file):
    document = docx.Document()
    rows = [("Exhibit 4", ""), ("Sender", "Message"), ("Ann", "hi"), ("", "again"), ("Bob", "yo")]
    table = add_table(document, rows)
    table.cell(0, 0).merge(table.cell(0, 1))
    table.cell(2, 0).merge(table.cell(3, 0))
    table._tbl.append(control := parse_xml(f"<w:sdt {nsdecls('w')}><w:sdtContent/></w:sdt>"))
    control[0].append(table._tbl.tr_lst[-1])
    add_table(document, [("Cy", "next page")])
    add_table(document, [("Message", "Sender"), ("turned", "Di")])
    assert load_file("a.docx", save_document(document)).pairs == [
        ("Ann", "hi"),
        ("Ann", "again"),
        ("Bob", "yo"),
        ("Cy", "next page"),
        ("Di", "turned"),
    ]


def test_deleted_paragraph_mark_joins_its_paragraphs(load_file):
    document = docx.Document()
    mark = parse_xml(f"<w:rPr {nsdecls('w')}><w:del/></w:rPr>")
    document.add_paragraph("some")._p.get_or_add_pPr().append(mark)
    document.add_paragraph("thing")
    assert load_file("a.docx", save_document(document)).pairs == [(None, "something")]


@pytest.mark.slow
def test_chat_in_a_document_is_split_by_author(load_file):
    turns = [("Ann", "hi"), ("Bob", "yo")] * 3
    lines = ["Exhibit 4", "Phone 1", "Seized on Monday", "Copied on Tuesday"]
    lines += [f"31/12/2024, 21:41 - {name}: {text}" for name, text in turns]
    document = docx.Document()
    for line in lines:
        document.add_paragraph(line)
    page = "<pre>" + "\n".join(lines)
    for name, data in [
        ("a.docx", save_document(document)),
        ("a.pdf", build_pdf(lines)),
        ("a.html", page),
    ]:
        assert load_file(name, data).pairs == turns


def test_spreadsheet_saved_as_a_web_page_is_a_table(load_file):
    page = (
        "<table><tr><th><th>A<th>B<tr><th>1<td>Author<td>Text<tr><th>2<td rowspan=2>Ann<td>a<br>b"
        "<tr><th>3<td>c<tr><th>4<td>Bob<td>d</table>"
    )
    assert load_file("a.html", page).pairs == [("Ann", "a\nb"), ("Ann", "c"), ("Bob", "d")]


def test_inline_tags_do_not_split_words(load_file):
    page = "<p><cite>Emma</cite>’s <strike>gr</strike>8 <x-y>l</x-y><del>e</del>ol<br><br>bye</p>"
    assert load_file("a.html", page).pairs == [(None, "Emma’s gr8 lol\n\nbye")]


@pytest.mark.parametrize(
    "markup",
    ["<font>" * 1000, f"<img src='data:{'A' * 11_000_000}'>", "</body></html><html><body>"],
    ids=["unclosed tags", "picture", "second page"],
)
@pytest.mark.slow
def test_page_is_read_to_its_end(load_file, markup):
    page = f"<?xml version='1.0'?><!DOCTYPE html><html><title>x</title><body>one {markup}two"
    assert load_file("a.html", page).pairs == [(None, "one two")]


def test_deeply_nested_page_is_rejected_not_truncated(load_file):
    pairs, report, _ = load_file("a.html", "<font>word " * 5000)
    assert not pairs
    assert "nested too deeply" in report.error
