import io

import docx
from playwright.sync_api import expect
from pypdf import PdfReader

import nonstd
from nonstd.analyses.attribution import AttributionParameters
from nonstd.analyses.base import split_questions
from nonstd.analyses.registry import run_analysis
from nonstd.analyses.report import write_report
from nonstd.case.case import Case
from nonstd.case.material import Material
from nonstd.reading.file_discovery import BUILT_IN_CORPORA
from nonstd.reading.sources import Source


def download_report(session, directory):
    """The report's page one, and its chapter on the answers that were only viewed."""
    html = session.download_file("Download as HTML", directory / "report.html").read_text("utf-8")
    history = html.rsplit("What else was tried", 1)[1].split("</table>")[0]
    return html.split("<body", 1)[1].split("Contents")[0], history


def test_a_chart_is_downloaded_and_becomes_an_exhibit_in_word(open_session, tmp_path):
    session = open_session("similarity")
    with session.page.expect_download() as download:
        session.main.get_by_role("button", name="SVG").first.click()
    assert "heatmap" in download.value.suggested_filename
    assert ">Maya<" in download.value.path().read_text("utf-8")
    session.click_label("Add to report")
    expect(session.main).to_contain_text("Exhibit 1 in the report")

    session.open_page("Report")
    session.main.get_by_label("Examiner").fill("Dr Example")
    session.main.get_by_label("Caption").fill("Who shares **which** words")
    word = docx.Document(session.download_file("Download as Word", tmp_path / "report.docx"))
    assert "Exhibit 1. Who shares **which** words" in [item.text for item in word.paragraphs]
    assert word.tables[0].cell(1, 1).text == "Dr Example"


def test_the_report_holds_only_the_added_analyses(open_session, tmp_path):
    session = open_session("groups")  # viewed on the demo, so it must not reach the report
    session.open_page("Texts")
    session.upload_files(BUILT_IN_CORPORA["demo-suggestions"])
    session.open_page("Groups")

    def set_writer_count(count):
        session.main.get_by_label("Number of writers").fill(str(count))
        session.page.keyboard.press("Enter")
        expect(session.main.get_by_role("heading", name=f"{count} groups")).to_be_visible()
        session.wait_until_idle()

    set_writer_count(5)
    session.click_label("Add to report")
    expect(session.main).to_contain_text("In the report")
    set_writer_count(2)
    session.open_page("Report")
    page_one, history = download_report(session, tmp_path)
    assert "5 groups" in page_one and "2 groups" not in page_one
    assert "2 groups" in history and "All texts" not in history

    session.click_label("Add")
    session.main.get_by_role("button", name="Move up").first.click()
    session.wait_until_idle()
    page_one, _ = download_report(session, tmp_path)
    assert page_one.index("2 groups") < page_one.index("5 groups")

    session.open_page("Attribute")
    session.open_page("Texts")
    (note := tmp_path / "note.txt").write_text("the hose by the shed leaks again lol", "utf-8")
    session.upload_files(note)
    session.open_page("Report")
    expect(session.main.get_by_role("button", name="Run again")).to_have_count(2)
    expect(session.main.get_by_role("button", name="Download as HTML")).to_be_disabled()
    session.click_label("Run again")
    session.main.get_by_role("button", name="Remove").nth(1).click()
    session.wait_until_idle()
    expect(session.main.get_by_label("Caption")).to_have_count(0)
    page_one, history = download_report(session, tmp_path)
    assert "2 groups" in page_one and "5 groups" not in page_one and "5 groups" in history


def test_twelve_answers_print_on_fifteen_pages_before_the_appendices(browser):
    # Six messages to a text, so that every text is too long to be quoted in full.
    known = nonstd.read("demo").to_frame()
    held_out = known.groupby("author").tail(12)
    texts = [
        "\n".join(messages)
        for _, rows in held_out.groupby("author")
        for messages in (rows.text[:6], rows.text[6:])
    ]
    case = Case(
        known=(Source("known.csv", known.drop(held_out.index).to_csv(index=False).encode()),),
        questioned=tuple(Source(f"{i}.txt", text.encode()) for i, text in enumerate(texts[:12])),
    )
    material = Material.of(case)
    parameters = AttributionParameters(split_questions(material.questioned, pooled=False))
    html = write_report(material, [run_analysis("attribution", material, parameters)], "r.html")
    page = browser.new_page()
    page.set_content(html.decode())
    printed = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True)))
    page.close()
    pages = [sheet.extract_text() for sheet in printed.pages[:16]]
    assert "11.txt" in pages[0] and "No answer is proof" in pages[0] and "Contents" in pages[1]
    assert any("The files as they were given" in text for text in pages)
