from playwright.sync_api import expect

COUNT_CLIPPED_FORMULAS = """() => [...document.querySelectorAll('.katex-display')].filter(
    (formula) => formula.scrollWidth > formula.clientWidth + 2).length"""


def test_ties_long_texts_and_narrow_viewports(open_session):
    session = open_session("learn", viewport={"width": 390, "height": 900})
    text_areas = [session.main.locator("textarea").nth(index) for index in range(3)]
    expect(session.main.locator(".nonstd-text").nth(2)).to_contain_text("u missed teh best bit")
    expect(session.main).to_contain_text("shares “lol”")

    for text_area in text_areas:
        text_area.fill("omg lol u teh btw")
        session.wait_until_idle(stable_seconds=0.6)
    expect(session.main.get_by_text("It is a tie between A and B")).to_have_count(2)
    # Five terms of ln 2 × ln 2, over ten marks.
    expect(session.main).to_contain_text("=0.240")
    for width in (390, 1024):
        session.page.set_viewport_size({"width": width, "height": 900})
        session.wait_until_idle()
        assert session.page.evaluate(COUNT_CLIPPED_FORMULAS) == 0

    text_areas[0].click()
    session.page.keyboard.insert_text(" and so on" * 100 + " gr8")
    expect(session.main.locator(".nonstd-text").first).to_contain_text("gr8")


def test_all_terms_and_unresolved_tie_are_shown(open_session):
    session = open_session("learn")
    for text_area in session.main.locator("textarea").all():
        text_area.fill("omg lol u teh btw idk")
        session.wait_until_idle(stable_seconds=0.6)
    expect(session.main).to_contain_text("Summed M is equal too: 0.240 for A and 0.240 for B.")
    expect(session.main.get_by_text("with C.").first).to_contain_text(
        "“teh” (0.480) and “u” (0.480)"
    )
