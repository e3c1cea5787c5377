from playwright.sync_api import expect


def paste_questioned_text(session, text):
    session.click_label("Add a text")
    session.page.get_by_role("textbox", name="Paste a questioned text").fill(text)
    session.click_label("Attribute this text")


def test_demo_is_attributed_and_habit_expands_to_examples(open_session):
    session = open_session("attribute")
    main = session.main
    expect(main.get_by_role("heading", name="Points to Ron")).to_be_visible()
    expect(main.locator("mark[title='For Ron']", has_text="untill")).to_be_visible()
    session.click_label("writes “untill” for “until”")
    expect(main.get_by_text("post-012").filter(visible=True)).to_be_visible()
    expect(main.get_by_text("The right writer came first")).to_be_visible()
    table = main.get_by_test_id("stDataFrame").first
    table.scroll_into_view_if_needed()
    session.wait_until_idle()
    bounds = table.bounding_box()
    for x_offset in (60, 450):  # the choice's column, then the runner-up's
        session.page.mouse.click(bounds["x"] + x_offset, bounds["y"] + 52)
        session.wait_until_idle(1)
    expect(main.get_by_text("until / untill / till: ")).to_be_visible()
    session.select_option("Compare Ron with", "Dev")
    expect(main.get_by_text("Habits that speak for Dev")).to_be_visible()

    main.get_by_role("combobox", name="Questioned text").scroll_into_view_if_needed()
    session.wait_until_idle()
    main.get_by_role("button", name="Open").first.click()
    session.page.get_by_role("option", name="message-from-over-the-fence").click()
    session.wait_until_idle()
    expect(main.get_by_role("heading", name="None of these")).to_be_visible()


def test_pasted_text_renders_literally_and_is_attributed_by_m(open_session):
    session = open_session("attribute")
    main = session.main
    paste_questioned_text(
        session, "I dont want tomatos untill May, keep them seperate. **x** <b>z</b> ![i](y)"
    )
    expect(main.locator(".nonstd-text", has_text="**x** <b>z</b> ![i](y)")).to_be_visible()

    session.click_label("Options")
    session.select_option("Method", "Unification, balanced")
    session.page.reload()
    session.wait_until_idle()
    # The validation check overrides M's prediction, whose error rate on short texts is too high.
    expect(main.get_by_role("heading", name="Cannot tell")).to_be_visible()
    expect(main.get_by_text("names were wrong").first).to_be_visible()
    expect(main.locator("mark[title='For Ron']", has_text="seperate")).to_be_visible()

    paste_questioned_text(session, "Nothing in this sentence is unusual.")
    expect(main.get_by_text("and the text has none").first).to_be_visible()
