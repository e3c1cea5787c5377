from pathlib import Path

from playwright.sync_api import expect

from tests.browser.constants import REMOTE_IMAGE_MARKUP, TALL_VIEWPORT


def test_upload_select_columns_fix_findings_and_remove_file(open_session, tmp_path):
    rows = [f"Ann,soooo gud number {n} of {n * n}. Sent from my toaster" for n in range(5)]
    rows += [
        "ann,more of hers",
        f"{REMOTE_IMAGE_MARKUP},lol ok",
        "Bob,one,cell too many",
        "Bob,c u l8r",
    ]
    (table := tmp_path / "posts.csv").write_text("\n".join(["who,said", *rows]))
    (empty := tmp_path / "empty.txt").write_text("")
    session = open_session("texts", viewport=TALL_VIEWPORT)
    main = session.main
    expect(main).to_contain_text("model-written fiction")

    session.upload_files(empty)
    expect(main).to_contain_text("empty.txt: It is empty")
    expect(main).to_contain_text("by 8 authors")

    session.upload_files(table)
    session.select_option("Text column", "said")
    session.select_option("Author column", "who")
    session.click_label("Read it this way")
    expect(main).to_contain_text("8 known texts by 4 authors.")
    expect(main).to_contain_text("more cells than the header")
    expect(main).to_contain_text(REMOTE_IMAGE_MARKUP[:14])

    session.click_label("Checks")
    expect(main).to_contain_text("“Sent from my toaster” recurs in 5 texts by Ann")
    session.click_label("Remove it")
    session.click_label("Merge them")
    expect(main).to_contain_text("8 known texts by 3 authors")
    expect(main).to_contain_text("The checks found no")

    session.click_label("Paste a text")
    main.get_by_label("Author", exact=True).fill("Cy")
    main.get_by_label("A text, a chat or a table").fill("nah m8")
    session.click_label("Add this text")
    expect(main).to_contain_text("9 known texts by 4 authors")

    session.click_label("Files")
    session.select_option("Change or remove a file", "posts.csv (known texts)")
    session.click_label("Remove this file")
    expect(main).to_contain_text("1 known text by 1 author")

    session.click_label("Upload files")
    session.upload_files(table)
    session.select_option("Text column", "said")
    session.select_option("Author column", "who")
    session.click_label("Read it this way")
    expect(main).to_contain_text("9 known texts by 4 authors")  # the merge applies again


def test_directory_names_authors_and_filter_applies_to_other_pages(open_session, tmp_path):
    for author in ("ann", "bob", "cy"):
        (tmp_path / author).mkdir()
        (tmp_path / author / "a.txt").write_text(f"lol its {len(author)} {ord(author[0])}")
    session = open_session("texts", viewport=TALL_VIEWPORT)
    session.click_label("Add a folder")
    session.upload_files(tmp_path)
    expect(session.main).to_contain_text("3 known texts by 3 authors")

    session.click_label("Choose authors")
    session.click_label("All but these")
    session.select_option("Authors", "bob (1)")
    session.page.keyboard.press("Escape")
    session.click_label("Use these authors")
    session.open_page("Words")
    expect(session.page.get_by_test_id("stSidebar")).to_contain_text("Authors: 2")


def write_files(directory, **files):
    """Write one file for each keyword, whose last underscore becomes the extension's dot."""
    paths = [directory / ".".join(name.rsplit("_", 1)) for name in files]
    for path, content in zip(paths, files.values(), strict=True):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return paths


def test_exclusion_survives_rename_and_name_is_removed_only_as_name(open_session, tmp_path):
    rows = [f"Will,i will do {word} later. cheers Will" for word in ("this", "that", "it")]
    rows += ["Bea,u will see", "Bea,ok then", "C,nah m8"]
    session = open_session("texts", viewport=TALL_VIEWPORT)
    main = session.main
    session.upload_files(*write_files(tmp_path, posts_csv="\n".join(["author,text", *rows])))
    expect(main).to_contain_text("the text is taken from the column “text”")
    session.click_label("Choose authors")
    session.click_label("All but these")
    session.select_option("Authors", "C (1)")
    session.page.keyboard.press("Escape")
    session.click_label("Use these authors")
    session.click_label("Correct and merge")
    session.select_option("Authors who are one person", "C")
    session.page.keyboard.press("Escape")
    main.get_by_label("Their name").fill("Carol")
    main.get_by_label("Their name").press("Enter")
    session.wait_until_idle()
    session.click_label("Rename")
    expect(main).to_contain_text("5 known texts by 2 authors")

    session.click_label("Checks")
    session.click_label("Remove a passage of your own choosing")
    main.get_by_role("textbox", name="It is removed from every text").fill("Will")
    session.click_label("Remove the passage")
    main.get_by_text("Your changes").last.click()
    expect(main).to_contain_text("Authors left out: Carol.")
    expect(main).to_contain_text('The name "Will" was removed in 3 places, from 3 known texts.')
    main.get_by_role("button", name="Undo", exact=True).first.dblclick()
    session.wait_until_idle()
    expect(main.get_by_text("Authors left out: C.")).to_be_visible()
    expect(main.get_by_role("button", name="Undo", exact=True)).to_have_count(2)


def test_omitted_parts_are_shown_and_restorable(open_session, tmp_path):
    mail = "From: ann@example.org\nDate: 1 Mar 2024 09:00\n\nsure thing\n\n> wot about friday\n"
    essays = "student,Message,Essay\n" + "".join(
        f"Ida,Good {n},{'my garden is nice alot ' * 30}{n}\n" for n in range(3)
    )
    session = open_session("texts", viewport=TALL_VIEWPORT)
    main = session.main
    session.upload_files(*write_files(tmp_path, a_eml=mail, essays_csv=essays))
    expect(main).to_contain_text("essays.csv is not used yet")
    expect(session.page.get_by_test_id("stSidebar")).to_contain_text("1 file not used")
    session.click_label("Read it this way")
    expect(main).to_contain_text("the text is taken from the column “Essay”")
    expect(main).to_contain_text("4 known texts by 2 authors")

    session.click_label("See what was left out")
    expect(main.locator(".nonstd-text mark")).to_contain_text("wot about friday")
    session.click_label("Put it back")
    expect(main).to_contain_text("(1 part, 1 put back)")
    session.click_label("Leave all out")
    expect(main).to_contain_text("Put it back")


def test_documents_get_authors_and_encoding_and_failed_file_is_listed_first(open_session, tmp_path):
    session = open_session("texts", viewport=TALL_VIEWPORT)
    main = session.main
    czech = "Dobrý den, děkuji, that is all".encode("cp1250")
    session.upload_files(
        *write_files(tmp_path, ann_1_txt="lol ok", ann_2_txt="omg", bob_1_txt=czech)
    )
    expect(main).to_contain_text("3 texts whose author is not known")
    session.select_option("Take the author from", "Part 1 of the file's name: bob")
    session.click_label("Give the author")
    expect(main).to_contain_text("3 known texts by 2 authors")

    session.upload_files(*write_files(tmp_path, note_txt="who am i", broken_docx="no zip"))
    expect(main.get_by_role("listitem").first).to_contain_text("broken.docx")
    session.click_label("The author is unknown")
    session.click_label("Change how it is read")
    session.select_option("Encoding", "Windows-1250 (Central European)")
    session.click_label("Read it this way")
    session.click_label("Originals")
    main.get_by_label("Find a text by its words or id").fill("den")
    session.page.keyboard.press("Enter")
    expect(main.locator(".nonstd-text")).to_contain_text("děkuji")


def test_format_1_case_shows_archived_results_and_reading_differences(open_session):
    case_directory = Path(__file__).parents[1] / "case"
    session = open_session("texts", viewport=TALL_VIEWPORT)
    session.upload_files(case_directory / "version-1-exports.nonstd")
    session.click_label("Read differently")
    expect(session.main).to_contain_text("sent.mbox is read otherwise than by nonstd 0.1.0")
    session.upload_files(case_directory / "version-1.nonstd")
    session.click_label("Earlier results")
    for title, expected in [
        ("Evaluation: fusion", "94.6% of 56"),
        ("Verification", "about 12 times as likely"),
        ("Experiment", "Made by nonstd 0.1.0, on"),
        ("Examination: ransom-note", "I have got the gnome and he"),
    ]:
        session.select_option("Result", f"{title} (nonstd 0.1.0)")
        expect(session.main.get_by_text(expected).first).to_be_visible()
