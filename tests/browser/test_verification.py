import pandas as pd
from playwright.sync_api import expect

import nonstd
from scripts.browser_driver import run_server
from tests.browser.constants import ADD_TO_REPORT, MARKUP


def test_reference_population_is_required_and_ratio_is_reported(open_session, tmp_path):
    known = nonstd.read("demo").to_frame().replace({"author": {"Ron": MARKUP}})
    note = nonstd.read("demo-questioned").to_frame().head(1)
    pd.concat([known, note]).to_csv(tmp_path / "board.csv", index=False)
    nonstd.read("demo-reference").to_frame().to_csv(tmp_path / "others.csv", index=False)

    with run_server(str(tmp_path / "board.csv")) as server:
        session = open_session("attribute", server=server)
        session.click_label("Did this person write it?")
        session.select_option("Suspect", MARKUP)
        for expected in ("at least 8 other people", "there are 7", "It is no verdict"):
            expect(session.main).to_contain_text(expected)

        session.upload_files(tmp_path / "others.csv")
        finding = f"support for the proposition that {MARKUP} wrote the questioned text"
        for expected in (finding, "ENFSI", "Tested on 19 reference authors", "writes “alot”"):
            expect(session.main).to_contain_text(expected)
        session.click_label(ADD_TO_REPORT)

        session.select_option("Suspect", "Maya")
        expect(session.main).to_contain_text("support for the proposition that someone else")

        session.click_label(ADD_TO_REPORT)

        session.open_page("Report")
        expect(session.main).to_contain_text(finding)
        expect(session.main).to_contain_text("as if Maya wrote the questioned text")

        session.open_page("Attribute")
        expect(session.main).to_contain_text("the 7 other known authors and the 12 authors of")
        session.click_label("Remove others.csv")
        expect(session.main).to_contain_text("there are 7")
