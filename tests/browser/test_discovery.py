from playwright.sync_api import expect

from tests.browser.constants import ADD_TO_REPORT


def download_report(session, tmp_path):
    session.open_page("Report")
    return session.download_file("Download as HTML", tmp_path / "report.html").read_text("utf-8")


def test_clustering_is_shown_and_reported(open_session, tmp_path):
    session = open_session("groups?example=groups")
    expect(session.main).to_contain_text("form 3 groups, of 6, 6 and 6 texts. 1 text is left alone")
    expect(session.main).to_contain_text("Shading shows the habits that speak for Group 1")
    session.select_option("Show", "Group 2")
    expect(session.main).to_contain_text("Shading shows the habits that speak for Group 2")
    count_input = session.main.get_by_role("spinbutton", name="Number of writers")
    count_input.fill("2")
    count_input.press("Enter")
    expect(session.main).to_contain_text("Taken to be by 2 writers")
    session.wait_until_idle()
    session.click_label(ADD_TO_REPORT)
    report = download_report(session, tmp_path)
    assert "Taken to be by 2 writers" in report and "Number of writers estimated" in report


def test_linking_finds_second_account_and_reposts(open_session, tmp_path):
    session = open_session("groups?example=accounts")
    expect(session.main).to_contain_text("PrizeMarrows and happy_customer_77 may be one person")
    expect(session.main).to_contain_text("garden_tips_daily reposts soil_nerd")
    table = session.main.get_by_test_id("stDataFrame").first.locator(".dvn-scroller")
    table.click(position={"x": 16, "y": 52 + 35 * 4})
    expect(session.main).to_contain_text("The two are not linked")
    session.wait_until_idle()
    session.click_label(ADD_TO_REPORT)
    assert "may be one person" in download_report(session, tmp_path)


def test_segmentation_attributes_each_segment(open_session, tmp_path):
    session = open_session("changes?example=changes")
    expect(session.main).to_contain_text("An earlier writer seems to return")
    expect(session.main).to_contain_text("Points to Dev")
    session.wait_until_idle()
    session.click_label(ADD_TO_REPORT)
    session.select_option("Look for a change in", "Texts by Ron")
    expect(session.main).to_contain_text("No change of writer was found. This clears nobody")
    report = download_report(session, tmp_path)
    assert "Points to Dev" in report and "Texts by Ron" in report
