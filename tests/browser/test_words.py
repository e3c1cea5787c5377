"""The Words page keeps its selection and scroll position, and its tables become exhibits."""

from playwright.sync_api import expect


def get_selection(session):
    """Return the displayed text and the heading of the word card."""
    card = session.main.locator(".st-key-word_card").get_by_role("heading")
    return session.main.locator(".nonstd-text").text_content(), card.inner_text()


def open_words_page(open_session, path, *rows):
    path.write_text("\n".join(["author,text", *rows]))
    session = open_session("texts")
    session.upload_files(path)
    session.open_page("Words")
    return session


def test_rulings_and_word_list_keep_selection(open_session, tmp_path):
    # Each step below changes which author has the highest N, or which text the most marks.
    session = open_words_page(
        open_session,
        tmp_path / "posts.csv",
        "ann,u see btw btw they left there coats",
        "ann,lol and omg and then omg we went home to bed",
        "bob,sooo good and sooo very cheap",
    )
    assert get_selection(session) == ("u see btw btw they left there coats", "“u”")
    session.main.locator(".nonstd-text mark", has_text="btw").first.click()
    expect(session.main.get_by_role("heading", name="“btw”", exact=True)).to_be_visible()
    session.wait_until_idle()
    before = get_selection(session)
    for label, mark_count in [
        ("Rule it standard", 2),
        ("Rule this use non-standard", 3),
        ("Undo the ruling", 2),
        ("Undo the ruling", 4),
        ("Rule this use standard", 3),
    ]:
        session.click_label(label)
        expect(session.main.locator(".nonstd-text mark")).to_have_count(mark_count)
        assert get_selection(session) == before, label
    session.click_label("Word settings")
    session.click_label("As published")
    assert get_selection(session) == before
    session.page.reload()
    session.wait_until_idle()
    assert get_selection(session) == before


def test_ruling_keeps_scroll_position_and_card_in_viewport(open_session, tmp_path):
    session = open_words_page(
        open_session, tmp_path / "long.csv", f"ann,lol {'the garden ' * 300}gr8 it is"
    )
    session.page.set_viewport_size({"width": 1280, "height": 600})
    passage, word = (
        session.main.locator(".nonstd-text"),
        session.main.get_by_role("button", name="gr8"),
    )
    word.click()
    session.wait_until_idle()
    session.main.evaluate("main => main.scrollTo(0, 400)")
    scroll_top = passage.evaluate("element => element.scrollTop")
    assert scroll_top > 0
    expect(session.main.get_by_role("heading", name="“gr8”", exact=True)).to_be_in_viewport()
    session.click_label("Rule it standard")
    expect(passage.locator("mark")).to_have_count(1)
    assert passage.evaluate("element => element.scrollTop") == scroll_top
    expect(word).to_be_in_viewport()


def test_search_and_key_words_can_be_added_to_report(open_session, tmp_path):
    session = open_words_page(
        open_session,
        tmp_path / "essays.csv",
        f"ham,{'once upon a time ' * 9}",
        f"mad,{'once on a time ' * 9}",
    )
    session.click_label("Search")
    session.main.get_by_role("textbox", name="Word or phrase").fill("once up*")
    session.page.keyboard.press("Enter")
    expect(session.main).to_contain_text("used 9 times by 1 of 2 authors, or 125.00 times in 1,000")
    session.click_label("By the words after")
    session.main.get_by_role("button", name="Add to report").last.click()
    expect(session.main).to_contain_text("Exhibit 1 in the report")
    session.click_label("Key words")
    expect(session.main).to_contain_text("of ham: upon. Most typical of the others: on.")
    session.click_label("Add to report")
    expect(session.main).to_contain_text("Exhibit 2 in the report")


def test_concordance_aligns_context_and_lists_uncounted_spellings(open_session, tmp_path):
    before, after = "WWWW " * 12 + "same with ubuntu", "mmmm " * 12
    rows = f"ann,{before} soooo {after}", "bob,sooo good and sooo very sooooo cheap"
    session = open_words_page(open_session, tmp_path / "posts.csv", *rows)
    session.page.set_viewport_size({"width": 1024, "height": 900})
    session.main.get_by_role("combobox", name="Author").click()
    session.page.get_by_role("option", name="ann").click()
    session.wait_until_idle()
    session.main.locator(".nonstd-text mark", has_text="soooo").click()
    expect(session.main).to_contain_text("not counted here: “sooo” (2) and “sooooo” (1)")
    row = session.main.locator(".nonstd-concordance tbody tr")
    expect(row).to_have_count(1)
    context, hit = (
        row.locator(selector).bounding_box() for selector in (".before > div > span", ".hit")
    )
    assert context["width"] > row.locator(".before").bounding_box()["width"] > 100
    assert abs(context["x"] + context["width"] - hit["x"]) < 2
