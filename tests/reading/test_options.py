"""Reading options, and the errors and warnings that request them."""

import io
import json

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from nonstd.cli.main import main
from nonstd.corpus.loading import read, read_sources
from nonstd.errors import InputError
from nonstd.reading import file_discovery, registry
from nonstd.reading.formats import delimited, whatsapp
from nonstd.reading.formats.pdf import restore_ligatures
from nonstd.reading.limits import LimitError, Limits
from nonstd.reading.sources import Source
from nonstd.reading.summary import FileReport, NoteType
from nonstd.reading.tables import ColumnsUnclear

GRADED_CSV = "Student,Message,Essay\n" + "".join(
    f"S{n},well done,{'word ' * 40}{n}\n" for n in range(4)
)


def write_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("some words")
    return directory


def test_much_longer_column_requires_a_text_column_option(load_file, tmp_path):
    pairs, report, _ = load_file("a.csv", GRADED_CSV)
    assert not pairs
    assert (report.needs_columns, report.suggested_text_column) == (True, "Essay")
    assert report.sample_rows[0]["Message"] == "well done"
    assert "--" not in report.error
    assert load_file("a.csv", GRADED_CSV, text_column="Essay").pairs[0][1].startswith("word")
    assert load_file("a.csv", GRADED_CSV, usual_columns=True).pairs[0] == ("S0", "well done")
    (path := tmp_path / "a.csv").write_text(GRADED_CSV)
    with pytest.raises(ColumnsUnclear, match=r"Essay.*--text-column, text_column="):
        read(path)


def test_repeated_prompt_is_not_suggested_as_text(load_file):
    rows = "".join(f"S{n},{'word ' * 40},answer {n}\n" for n in range(4))
    assert len(load_file("a.csv", f"Student,Prompt,Answer\n{rows}").pairs) == 4


def test_author_from_sheet_name(load_file):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name in ("Ann", "Bob"):
        sheet = book.create_sheet(name)
        sheet.append(["Text"])
        sheet.append([f"by {name}"])
    book.save(data := io.BytesIO())
    assert load_file("a.xlsx", data.getvalue()).report.author_options["sheet"][1] == "Ann"
    pairs, _, _ = load_file("a.xlsx", data.getvalue(), author_from="sheet")
    assert pairs == [("Ann", "by Ann"), ("Bob", "by Bob")]


@pytest.mark.parametrize(
    ("names", "subdirectory", "option", "authors"),
    [
        (["Frank/2023/a.txt", "Frank/2024/b.txt"], ".", None, ["Frank", "Frank"]),
        (["Frank/2023/a.txt"], "Frank", None, ["Frank"]),
        (["2023/Ann/a.txt", "2024/Bob/b.txt"], ".", None, ["Ann", "Bob"]),
        (["class/2001/a.txt", "class/2950/b.txt"], ".", None, ["2001", "2950"]),
        (["Frank/mail/a.txt", "Frank/diary/b.txt"], "Frank", "folder 2", ["Frank", "Frank"]),
        (["mail/Ann/a.txt", "diary/Bob/b.txt"], ".", "folder 1", ["Bob", "Ann"]),
        (["1_Ann Lee_x.txt", "2_Bob_y.txt"], ".", "name 2", ["Ann Lee", "Bob"]),
        (["ann-1.txt", "bob.txt"], ".", "name 1", ["ann", "bob"]),
        (["primary_set/Ann_a_b.txt", "secondary_set/Bob_c.txt"], ".", None, ["Ann", None]),
        (["x/primary_set/Ann_a.txt"], "x/primary_set", None, ["Ann"]),
        (["x/corpus/Ann_a.txt", "x/corpus/Bob_b.txt"], ".", None, ["Ann", "Bob"]),
        (["corpus/letter_1.txt", "corpus/letter_2.txt"], "corpus", None, [None, None]),
    ],
)
@pytest.mark.slow
def test_author_from_directory_or_file_name(tmp_path, names, subdirectory, option, authors):
    path = write_files(tmp_path, *names) / subdirectory
    assert list(read(path, author_from=option).authors) == authors
    assert (
        list(read_sources(file_discovery.load_sources(path, author_from=option)).corpus.authors)
        == authors
    )


def test_year_directories_in_a_zip_are_not_authors(load_file, build_zip):
    for name, directory in [("a.zip", "Frank/"), ("Frank.zip", "")]:
        pairs, report, _ = load_file(name, build_zip({f"{directory}2023/a.txt": "hi"}))
        assert pairs == [("Frank", "hi")]
        assert report.author_options["folder 1"][1] == "2023"


@pytest.mark.parametrize(
    ("name", "template"),
    [("a.txt", "{}"), ("a.csv", "text\n{}"), ("a.html", "<p>{}"), ("a.eml", "From: a@b.org\n\n{}")],
)
@pytest.mark.parametrize(
    ("encoding", "text"),
    [("mac_roman", "it’s “fine”"), ("cp1251", "ok привет"), ("cp932", "ok ね")],
)
@pytest.mark.slow
def test_encoding_option_overrides_the_fallback_but_not_utf8(
    load_file, name, template, encoding, text
):
    data = template.format(text).encode(encoding)
    report = load_file(name, data).report
    assert report.encoding == "cp1252"
    assert NoteType.GUESSED_ENCODING in report.notes.values()
    pairs, report, _ = load_file(name, data, encoding=encoding)
    assert (pairs[0][1], report.encoding) == (text, encoding)
    pairs, report, _ = load_file(name, template.format(text), encoding=encoding)
    assert (pairs[0][1], report.encoding) == (text, None)


def test_invalid_encoding_option_is_rejected(load_file):
    report = load_file("a.txt", b"caf\xe9", encoding="ascii").report
    assert report.suggested_options[report.error] == "encoding"
    assert load_file("a.txt", "hi".encode("utf-16-le"), encoding="utf-16-le").pairs == [
        (None, "hi")
    ]
    for name in ("klingon", "base64"):
        with pytest.raises(InputError, match="no encoding"):
            load_file("a.txt", "hi", encoding=name)


@pytest.mark.slow
def test_cli_accepts_reading_options(tmp_path, capsys):
    (tmp_path / "Ann_1.txt").write_bytes("> his words\nit’s ok".encode("mac_roman"))
    options = ["--author-from", "name 1", "--encoding", "mac_roman", "--keep", "quotation"]
    assert main(["scan", str(tmp_path), "--json", *options]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["author"], row["words"]) == ("Ann", 4)


def test_row_limit_is_checked_before_parsing(monkeypatch):
    data = b'text\r\n\r\n"a\r\nb"\r\n' + b"c\r\n" * 4
    assert len(read_sources([Source("a.csv", data)], Limits(texts=5)).corpus) == 5
    monkeypatch.delattr(delimited, "read_delimited")
    with pytest.raises(LimitError, match="limit of 4 texts"):
        read_sources([Source("a.csv", data)], Limits(texts=4))


def test_log_line_limit_is_checked_before_parsing(monkeypatch):
    data = b"14/03/2024, 09:10 - Ann: hi\nthere\n" * 5
    monkeypatch.setattr(registry, "_MIN_COUNTED_TEXT_SIZE", 0)
    assert len(read_sources([Source("a.txt", data)], Limits(texts=5)).corpus) == 5
    monkeypatch.delattr(whatsapp, "read_whatsapp_export")
    with pytest.raises(LimitError, match="limit of 4 texts"):
        read_sources([Source("a.txt", data)], Limits(texts=4))


def test_directory_of_posts_is_not_detected_as_an_export(load_file, build_zip):
    files = {"ann/index.md": "one", "bob/index.html": "<p>two"}
    assert load_file("a.zip", build_zip(files)).pairs == [("ann", "one"), ("bob", "two")]


def save_document(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def add_tracked_change(paragraph, tag, author, text):
    inner = "delText" if tag == "del" else "t"
    run = f'<w:r><w:{inner} xml:space="preserve">{text}</w:{inner}></w:r>'
    paragraph._p.append(parse_xml(f'<w:{tag} {nsdecls("w")} w:author="{author}">{run}</w:{tag}>'))


@pytest.mark.slow
def test_editor_tracked_changes_are_rejected(load_file, get_note):
    document = docx.Document()
    document.core_properties.author = "Ann"
    paragraph = document.add_paragraph("i like ")
    add_tracked_change(paragraph, "del", "Bob", "teh")
    add_tracked_change(paragraph, "ins", "Bob", "the")
    paragraph.add_run(" beans a")
    add_tracked_change(paragraph, "ins", "Bob", " ")
    paragraph.add_run("lot")
    add_tracked_change(paragraph, "del", "Ann", " not")
    add_tracked_change(paragraph, "ins", "Ann", " tbh")
    add_tracked_change(document.add_paragraph(), "ins", "Bob", "Rewrite this.")
    pairs, report, _ = load_file("a.docx", save_document(document))
    assert pairs == [(None, "i like teh beans alot tbh")]
    assert "Bob" in get_note(report, NoteType.TRACKED_CHANGES)


@pytest.mark.slow
def test_hidden_text_is_removed_from_all_table_cells(load_file):
    document = docx.Document()
    table = document.add_table(0, 2)
    for values in [("Sender", "Message"), ("Ann", "hi")]:
        for cell, value in zip(table.add_row().cells, values, strict=True):
            cell.text = value
            cell.paragraphs[0].add_run(" unseen").font.hidden = True
    assert load_file("a.docx", save_document(document)).pairs == [("Ann", "hi")]


@pytest.mark.slow
def test_fully_tracked_document_belongs_to_its_main_contributor(load_file):
    document = docx.Document()
    paragraph = document.add_paragraph()
    add_tracked_change(paragraph, "ins", "Ann", "all my own words")
    add_tracked_change(paragraph, "ins", "Bob", ", mostly")
    assert load_file("a.docx", save_document(document)).pairs == [(None, "all my own words")]


@pytest.mark.slow
def test_hidden_styles_contents_and_strict_files(load_file, build_zip):
    document = docx.Document()
    document.styles.add_style("Secret", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    document.styles.add_style("Note", WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles[
        "Secret"
    ]
    document.styles.add_style("Aside", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    document.add_paragraph("Beans\t1", document.styles.add_style("toc 1", WD_STYLE_TYPE.PARAGRAPH))
    document.add_paragraph("Beans").add_run(" unseen", "Aside")
    document.add_paragraph("a template's advice", "Note")
    document.add_paragraph("r up")
    assert load_file("a.docx", save_document(document)).pairs == [(None, "Beans\nr up")]
    strict = {
        "_rels/.rels": '<Relationships><Relationship Target="word/document.xml" Type="http://purl.'
        'oclc.org/ooxml/officeDocument/relationships/officeDocument"/></Relationships>',
        "word/document.xml": '<w:document xmlns:w="http://purl.oclc.org/ooxml/wordprocessingml/main">'
        "<w:body><w:p><w:r><w:t>hi</w:t></w:r></w:p></w:body></w:document>",
    }
    assert load_file("a.docx", build_zip(strict)).pairs == [(None, "hi")]


@pytest.mark.parametrize(
    ("extracted", "text", "note_type"),
    [
        (
            "\0nish the \0oor in the o\ufffdce",
            "finish the floor in the office",
            NoteType.RESTORED_LIGATURES,
        ),
        ("\x0crst informa\ue001on", "first information", NoteType.RESTORED_LIGATURES),
        ("so \0uffeh", "so \ufffduffeh", NoteType.UNREADABLE_GLYPHS),
        ("/f_inish the /uniFB02oor", "finish the floor", None),
        ("nish the oor", "nish the oor", NoteType.UNREADABLE_GLYPHS),
        ("teh beans r up, definately", "teh beans r up, definately", None),
    ],
)
@pytest.mark.slow
def test_unmapped_ligatures_are_restored_or_reported(extracted, text, note_type):
    assert restore_ligatures(extracted, report := FileReport("a.pdf", 0)) == text
    assert list(report.notes.values()) == ([note_type] if note_type else [])
