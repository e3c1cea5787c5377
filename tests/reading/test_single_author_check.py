"""Texts by several authors are rejected or give a warning. The samples are model-written."""

import pytest

from nonstd.reading.summary import NoteType

TURNS = [
    ("Wren Okafor", "r u at the allotment yet"),
    ("Idris", "Not yet, the bus is late."),
    ("Wren Okafor", "ok bring twine pls"),
    ("Idris", "I shall bring two rolls."),
]
PROSE = "The beans came up late this year, and I blame the cold spring more than the slugs. " * 4


@pytest.mark.parametrize(
    "template",
    [
        "09:1{n} {name} {text}\n",
        "[{name}] [9:1{n} AM] {text}\n",
        "2024년 3월 14일 오전 9:1{n}, {name} : {text}\n",
        "{name}\n9:1{n} AM\n{text}\n\n",
        "{name}  [9:1{n} AM]\n{text}\n",
        "{name}\nToday at 9:1{n} AM\n{text}\n",
        "{name} 3/14/2024 9:1{n} AM\n{text}\n\n",
        "[3/14 9:1{n} AM] {name}\n    {text}\n",
        "[14/03/2024 09:1{n}] {name}\n{text}\n\n",
        "2024-03-14 09:1{n}:00 {name}\n{text}\n\n",
        "Thursday, March 14, 2024 at 9:1{n} AM\n{name}\n{text}\n\n",
        "{text}\n{name}, 14 Mar 2024 09:1{n}\n\n",
        "{name} says:\nMarch 1{n}, 2024 at 9:10 am\n{text}\nReply\n\n",
        "{name} · {n} hours ago\n{text}\n\n",
        "{name} ({n}/3/2024): {text}\n",
        "14/03/2024 | 09:1{n} | {name} | {text}\n",
        "Thu Mar 14 09:1{n}:00 2024 - {name} - {text}\n",
        "From: {name}\nDate: 14/03/2024 09:1{n}\n{text}\n\n",
        "Sender: {name}\nTime: 14/03/2024 09:1{n}\nMessage: {text}\n\n",
        '<message from="{name}" time="{n}">{text}</message>\n',
        "<msg><who>{name}</who><said>{text}</said></msg>\n",
        "{{'from': '{name}', 'text': '{text}'}},\n",
    ],
)
@pytest.mark.slow
def test_unknown_layout_is_parsed_or_rejected(load_file, template):
    chat = "".join(
        template.format(n=n, name=name, text=text) for n, (name, text) in enumerate(TURNS, 1)
    )
    pairs, report, _ = load_file("a.txt", chat)
    if pairs != TURNS:
        assert not pairs
        assert report.suggested_options[report.error] == "one_text"
        assert report.supports_one_text
    assert load_file("a.txt", chat, one_text="a.txt").pairs[0][1].count("\n") >= 3


@pytest.mark.parametrize(
    "template",
    [
        "{name}: {text}\n",
        "**{name}:** {text}\n\n",
        "{name} - {text}\n",
        "[{name}] {text}\n",
        "{name}:\n{text}\n\n",
        "{name}\n{text}\n\n",
        "{name} wrote:\n{text}\n\n",
    ],
)
def test_speakers_without_timestamps_give_a_warning(load_file, get_note, template):
    pairs, report, _ = load_file(
        "a.txt", "".join(template.format(name=a, text=b) for a, b in TURNS)
    )
    assert len(pairs) == 1
    assert "Wren Okafor" in get_note(report, NoteType.SPEAKER_LABELS)


@pytest.mark.parametrize(
    "text",
    [
        "[3/14/2024 9:10 AM] Mark\nhi\n\n[3/14/2024 9:11 AM] Bill\nyo",
        "14/03/2024 09:10 Ann: hi\n14/03/2024 09:11 Bob: yo",
        "who,said\nWren,hi there\nIdris,yo you\nWren,ok then\nIdris,fine",
        "- name: Wren\n  text: hi\n- name: Idris\n  text: yo",
    ],
)
def test_two_turns_give_a_warning(load_file, text):
    assert load_file("a.txt", text).report.notes


def test_chat_excerpt_in_a_statement_gives_a_warning(load_file, get_note):
    excerpt = "".join(f"[09:1{n}] {name}: {text}\n" for n, (name, text) in enumerate(TURNS))
    pairs, report, _ = load_file("a.txt", f"{PROSE}\n" * 8 + excerpt + f"{PROSE}\n" * 8)
    assert len(pairs) == 1
    assert "Idris" in get_note(report, NoteType.CHAT_TIMESTAMPS)


def test_travel_diary_with_city_names_is_not_rejected(load_file, get_note):
    days = (f"1{n} March 2024\n{city}\n{PROSE}\n" for n, city in enumerate(["Leeds", "York"] * 3))
    pairs, report, _ = load_file("a.txt", "".join(days))
    assert len(pairs) == 1
    assert "Leeds" in get_note(report, NoteType.CHAT_TIMESTAMPS)


def test_interview_gives_a_speech_warning(load_file):
    text = "Interviewer: Why?\nIdris: Well [inaudible] the bus.\nInterviewer: So?\nIdris: Late."
    assert NoteType.SPEECH_TRANSCRIPT in load_file("a.txt", text).report.notes.values()


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"1{n}/03/2024\nDear Diary,\n{PROSE}\n\n" for n in range(6)),
        "".join(f"Monday 1{n} March 2024, 22:1{n}\n{PROSE}\nWren\n\n" for n in range(6)),
        "".join(f"08:00 Breakfast: {PROSE}\n13:00 Lunch: {PROSE}\n" for _ in range(3)),
        "".join(f"{n}:15 I woke again. {PROSE}\n" for n in range(1, 6)),
        f"{PROSE}\nHAMLET: Words, words.\nPOLONIUS: What?\nHAMLET: Between who?\n{PROSE}\n" * 1
        + f"{PROSE}\n" * 6,
        f"John 3:16\n{PROSE}\nLuke 2:10\n{PROSE}\nJohn 1:14\n{PROSE}\nLuke 4:18\n{PROSE}",
        f"We met at 9:30, Idris left at 10:15.\n{PROSE}\nAt 11:00 Wren rang.\nBy 12:00, over.",
        "Title: Beans\nAuthor: Wren Okafor\nDate: 14 March 2024\n\n" + PROSE,
        "From: Leeds\nTo: York\nDate: Friday\n\n" + PROSE,
        f"Note: one.\n{PROSE}\nNote: two.\n{PROSE}\nExample: three.\n{PROSE}",
        f"Use <b> for bold and <i> for italics, since 1 < 2 > 0. {PROSE}",
        f"INTRODUCTION\n{PROSE}\nMETHOD\n{PROSE}\nRESULTS\n{PROSE}",
        "CHORUS\nla la la\nVERSE\nbeans are green\nCHORUS\nla la la\nVERSE\nslugs are mean",
    ],
)
def test_single_author_text_gives_no_warning(load_file, text):
    pairs, report, _ = load_file("a.txt", text)
    assert pairs == [(None, text.rstrip("\n"))]
    assert not report.format_messages()
