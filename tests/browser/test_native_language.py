import pandas as pd
from playwright.sync_api import expect

import nonstd
from tests.browser.constants import ADD_TO_REPORT, MARKUP


def test_user_texts_are_ranked_only_by_user_trained_model(open_session, tmp_path):
    session = open_session("native_language")
    expect(session.main).to_contain_text("answers only about the demo's texts")
    expect(session.main).to_contain_text("It was left out of the learning, with 1 other text")
    expect(session.main.get_by_label("Paste a text in English")).to_have_count(0)

    demo = nonstd.read("demo-languages").to_frame()
    languages = demo["native_language"].replace("German", MARKUP)
    table = pd.DataFrame({"text": demo["text"], "native_language": languages})
    german_rows = table.index[languages == MARKUP][:2]
    table.drop(german_rows).to_csv(tmp_path / "essays.csv", index=False)
    session.open_page("Home")
    session.upload_files(tmp_path / "essays.csv")
    session.main.get_by_role("button", name="What is their first language?").click()
    session.main.get_by_label("Paste a text in English").fill(" ".join(table["text"][german_rows]))
    session.click_label("Rank the languages")
    for expected in ("not a nationality", "comes first, ahead of", f"speak for {MARKUP}"):
        expect(session.main).to_contain_text(expected)
    session.click_label(ADD_TO_REPORT)

    session.click_label("How often it is right")
    for expected in ("No writer is named", "of 94 held-out", "by native language"):
        expect(session.main).to_contain_text(expected)
    session.click_label("What marks a language")
    expect(session.main).to_contain_text("The others:")

    session.open_page("Report")
    report = session.download_file("Download as HTML", tmp_path / "report.html").read_text("utf-8")
    assert "comes first, ahead of" in report and "of 94 held-out" in report
