"""The Word and HTML reports have the same content, and quote users' texts faithfully."""

import hashlib
import io
import re
from dataclasses import replace

import docx
import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.analyses.report import write_report
from nonstd.case.case import Case
from nonstd.case.material import Material
from nonstd.case.report import ReportDetails
from nonstd.corpus.chunking import TEXT_SEPARATOR
from nonstd.corpus.edits import Edits
from nonstd.evidence.results import Highlight
from nonstd.presentation.glossary import find_glossary_terms
from nonstd.presentation.report.blocks import Paragraph, Table, extract_text
from nonstd.presentation.report.document import build_document
from nonstd.presentation.report.evidence import QuotedText, build_full_quotations, quote_texts
from nonstd.presentation.report.html_writer import render_html
from nonstd.presentation.report.summary import Finding, ReportSection
from nonstd.presentation.report.word_writer import render_word
from nonstd.reading.sources import Source

KNOWN = Source("known.csv", b"author,text\nAnn,Thanks Will. I will go\nBob,u will see lol\n")
NOTE = Source("note.txt", b"Ask Will, he will know")
SMALL_CASE = Case(known=(KNOWN,), questioned=(NOTE,))


def extract_word_text(data):
    body = docx.Document(io.BytesIO(data)).element.body
    return "".join(element.text or "" for element in body.xpath(".//w:t"))


def extract_html_text(data):
    return BeautifulSoup(data, "html.parser").body.get_text()


def create_section(*findings):
    return ReportSection("Who?", findings, ["It clears nobody."], [Paragraph("By counting.")])


@pytest.mark.slow
def test_word_and_html_have_the_same_text_and_valid_links(demo_material, demo_attribution):
    analyses = [replace(demo_attribution, result=demo_attribution.result[:1])]
    word, html = (write_report(demo_material, analyses, name) for name in ("r.DOCX", "r.html"))
    word_text, html_text = (
        re.sub(r"\s|\d\d:\d\d", "", text)
        for text in (extract_word_text(word), extract_html_text(html))
    )
    assert word_text == html_text
    page, document = BeautifulSoup(html, "html.parser"), docx.Document(io.BytesIO(word))
    assert len(page("img")) == len(document.inline_shapes) > 0
    assert {link["href"][1:] for link in page("a")} <= {tag["id"] for tag in page(id=True)}
    query = document.element.xpath
    assert set(query("//w:hyperlink/@w:anchor")) <= set(query("//w:bookmarkStart/@w:name"))
    used_styles = query("//w:pStyle/@w:val | //w:rStyle/@w:val | //w:tblStyle/@w:val")
    assert set(used_styles) <= {style.style_id for style in document.styles}


@pytest.mark.slow
def test_many_answers_are_tallied_on_page_one_and_listed_after_it(split_chapters):
    findings = [
        Finding(f"t{index}", "Yes" if index % 4 else "No", [], ["Mind."] * (index < 3))
        for index in range(40)
    ]
    chapters = split_chapters(build_document(Material.of(SMALL_CASE), [create_section(*findings)]))
    assert "Yes\n30\n2\nt1, t2 and 28 more\nNo\n10\n1" in chapters["Summary"].text
    assert "t39\nYes\nNone\n3.40" in chapters["The evidence"].text


@pytest.mark.slow
def test_users_text_stays_text():
    markup = '</style><script>alert(1)</script> & "\x00\u202e'
    case = replace(SMALL_CASE, question=markup, notes=markup, report=ReportDetails(markup, markup))
    section = create_section(Finding(markup, markup, [Paragraph(markup)], [markup]))
    document = build_document(Material.of(case), [section])
    html, word = render_html(document), render_word(document)
    expected = '</style><script>alert(1)</script> & "[U+0000][U+202E]'
    assert b"<script" not in html and html.count(b"</style>") == 1
    assert extract_html_text(html).count(expected) == extract_word_text(word).count(expected) == 11


def test_the_original_is_quoted_with_its_removals_and_highlights():
    second = Source("second.txt", b"ok then Will lol")
    edits = Edits(removed_passages=("Will",))
    material = Material.of(replace(SMALL_CASE, questioned=(NOTE, second), edits=edits))
    analysed = TEXT_SEPARATOR.join(material.questioned.texts)
    highlights = [
        Highlight(start := analysed.index(word), start + len(word), weight)
        for word, weight in (("will", 1), ("lol", -0.1))
    ]
    texts = quote_texts(material, material.questioned.ids, highlights)
    quoted = ["".join(run.text for run in text.get_runs()).encode() for text in texts]
    assert quoted == [NOTE.data, second.data]
    styled = [run for text in texts for run in text.get_runs() if run.style != "plain"]
    assert [(run.text.strip(), run.style, run.is_strong) for run in styled] == [
        ("Will", "removed", False),
        ("will", "for", True),
        ("Will", "removed", False),
        ("lol", "against", False),
    ]
    assert "(2 places)" in extract_text(build_full_quotations(texts)[-1])


def test_what_the_reader_omitted_from_a_questioned_text_is_stated():
    mail = b"From: x@example.org\nSubject: hi\n\nnot me lol\n\nOn Monday, Bo wrote:\n> was it u?\n"
    material = Material.of(replace(SMALL_CASE, questioned=(Source("a.eml", mail),)))
    text, note = build_full_quotations(quote_texts(material, material.questioned.ids))
    assert extract_text(text).strip() == "not me lol" and "was it u?" in note.text


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab \n", min_size=1, max_size=200), st.integers(50, 120), st.integers(0, 199))
def test_an_excerpt_fits_and_holds_the_evidence(text, max_length, position):
    weights = np.zeros(len(text))
    weights[position % len(text)] = 1
    weight, runs = QuotedText("t", text, weights, weights.astype(int)).select_excerpt(max_length)
    excerpt = "".join(run.text for run in runs if run.style != "muted")
    assert weight == 1 and excerpt in text and len(excerpt) <= max_length
    assert [run.text for run in runs if run.style == "for"] == [text[position % len(text)]]


@pytest.mark.slow
def test_every_file_is_described_as_it_was_read(split_chapters):
    case = Case(
        known=(
            replace(KNOWN, author="Ignored"),
            Source("questioned/threat.txt", b"who am i"),
            Source("letter.txt", b"dear all", author="Cy"),
        ),
        reference=(Source("others.csv", b"author,text\nDi,hello\n,no name\n"),),
    )
    appendix = split_chapters(build_document(Material.of(case), []))["Files"]
    [table] = [block for block in appendix if isinstance(block, Table)]
    assert [row[1] for row in table.rows] == [
        "2 known texts",
        "1 questioned text",
        "1 known text",
        "1 reference text and 1 unused text",
    ]
    assert re.findall("by the examiner: (.*)", extract_text(table)) == ["Cy"]
    assert hashlib.sha256(KNOWN.data).hexdigest() in extract_text(table)


def test_the_glossary_has_only_the_terms_that_occur():
    terms = find_glossary_terms("I'M sure of the likelihood ratios, held-out, by Mr N. Folder")
    assert list(terms) == ["Held out", "Likelihood ratio"]
