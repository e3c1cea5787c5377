import json

import pytest

from nonstd.reading.summary import NoteType

TURNS = [("Ann Lee", "note: c u"), ("b_ob", "k  lol"), ("Ann Lee", "http://a.example/ :)")]


@pytest.mark.parametrize("name", ["2020-01-01.txt", "2020-01-01.log"])
@pytest.mark.parametrize(
    "template",
    [
        "(12:01:02) {}: {}",
        "(12:01:02 PM) {}: {}",
        "(01/01/2020 12:01:02 PM) {}: {}",
        "[12:01:02] {}: {}",
        "[12:01:02]  {}: {}",
        "[01/01, 12:01:02] {}: {}",
        "[2020-01-01 12:01:02] {}: {}",
        "[2020-01-01 12:01:02 UTC] {}: {}",
        "2020-01-01 12:01:02 {}: {}",
        "12:01:02\t{}:\t{}",
        "12:01:02\t From  {} : {}",
        "12:01:02 From {} to Everyone:\n\t{}",
        "2020-01-01 12:01:02 From {} To Cy(direct message):\n\t{}\n",
        "{} (12:01:02 PM): {}",
        "{}, [01.01.2020 12:01:02]\n{}\n",
        "{} — 01/01/2020 12:01:02\n{}",
    ],
)
@pytest.mark.slow
def test_log_layouts(load_file, name, template):
    pairs, _, corpus = load_file(name, "".join(template.format(*turn) + "\r\n" for turn in TURNS))
    assert pairs == TURNS
    assert corpus.column("date")[0] == "2020-01-01T12:01:02"


@pytest.mark.parametrize("name", ["a.txt", "a.log"])
@pytest.mark.parametrize("template", ["#cats {}: {}", "<{}> {}"])
def test_dated_log_is_not_detected_as_whatsapp(load_file, name, template):
    turns = [("ann", "bob: hi"), ("bob", "ann: yo")]
    log = "".join(f"[2020-01-01 12:01:02] {template.format(*turn)}\n" for turn in turns)
    assert load_file(name, log).pairs == turns


@pytest.mark.parametrize(("name", "end"), [("a.txt", "\n"), ("a.html", "<br/>\n")])
def test_pidgin_notices_are_skipped(load_file, name, end):
    lines = [
        "Conversation with #cats at Wed 01 Jan 2020 12:00:00 PM GMT on ann@example.org (irc)",
        "(12:00:00) The topic for #cats is: cats",
        "(12:01:02) ann: one",
        "two",
        "(12:01:03) ***ann waves: hi",
        "(12:01:04) cy left the room (quit: Ping timeout).",
        "(12:01:05) bob@example.org/home: k",
    ]
    pairs, report, _ = load_file(name, end.join(lines))
    assert pairs == [("ann", "one\ntwo"), ("bob@example.org/home", "k")]
    assert report.skipped[0].row_numbers == [1, 2, 5, 6]


def test_chatterino_session_lines_set_the_date(load_file):
    log = "".join(
        f"# Start logging at {day} 12:00:00 UTC\n[12:01:02] ann: hi\n"
        f"[12:01:03] bob has been timed out for 10s.\n# Stop logging at {day} 13:00:00 UTC\n"
        for day in ("2020-01-01", "2020-01-02")
    )
    pairs, _, corpus = load_file("a.log", log)
    assert pairs == [("ann", "hi")] * 2
    assert corpus.column("date")[1] == "2020-01-02T12:01:02"


def test_zoom_quotations_are_omitted(load_file):
    log = (
        '12:01:02 From Ann to Everyone:\n\tReplying to "his words"\n\t\n\tno\n\tway\n'
        '12:01:03 From Bob to Everyone:\n\tReacted to "no way" with 👍\n'
    )
    assert load_file("a.txt", log).pairs == [("Ann", "no\nway")]


@pytest.mark.parametrize(
    "text",
    [
        "09:00 Breakfast: eggs\n12:00 Lunch: soup\n18:00 Dinner: out",
        "[09:00] woke up\n[12:00] ate\n[13:00] note to self: sleep",
        "it went like this\n[09:00] ann: hi\n[09:01] ann: hello??\n" + "and so on\n" * 9 + "end",
    ],
)
def test_timetable_or_a_short_excerpt_is_not_a_chat(load_file, text):
    assert load_file("a.txt", text).pairs == [(None, text)]


def test_telegram_html_export(load_file):
    def build_message(sender, content):
        date = '<div class="pull_right date details" title="01.02.2024 10:00:00 UTC+01:00">10</div>'
        name = f'<div class="from_name">\n{sender} \n</div>' if sender else ""
        return f'<div class="message default"><div class="body">{date}{name}{content}</div></div>'

    page = (
        '<div class="page_body chat_page"><div class="history">'
        '<div class="message service"><div class="body details">1 February 2024</div></div>'
        + build_message("Ann", '<div class="text">\nso <strong>g</strong>ud<br>&lt;3\n</div>')
        + build_message(
            "", '<div class="reply_to details">In reply to</div><div class="text">ya</div>'
        )
        + build_message("Bob", '<div class="forwarded body"><div class="text">not his</div></div>')
        + build_message("", '<div class="text"><blockquote>ya</blockquote>k</div>')
    )
    pairs, _, corpus = load_file("messages.html", page)
    assert pairs == [("Ann", "so gud\n<3"), ("Ann", "ya"), ("Bob", "k")]
    assert corpus.column("date")[0] == "2024-02-01T10:00:00"


def test_messenger_mojibake_is_repaired(load_file):
    turns = [("Bob", "Liked a message"), ("Bob", "k"), ("Zoë", "it’s 😂")]
    messages = [
        {"sender_name": sender, "timestamp_ms": 1706745600000, "content": text}
        for sender, text in turns
    ]
    export = json.dumps({"participants": [], "messages": messages}, ensure_ascii=False)
    escaped = "".join(chr(byte) if byte < 128 else f"\\u{byte:04x}" for byte in export.encode())
    for data in (escaped, export):
        assert load_file("message_1.json", data).pairs == [("Zoë", "it’s 😂"), ("Bob", "k")]


def test_names_without_timestamps_give_a_warning(load_file, get_note):
    text = "Ann: hi\nBob: yo\nAnn: k\nBob: bye"
    pairs, report, _ = load_file("a.txt", text)
    assert pairs == [(None, text)]
    assert "Ann and Bob" in get_note(report, NoteType.SPEAKER_LABELS)
