"""Exports in each program's documented layout. The sample texts are model-written."""

import bz2
import gzip
import json
from compression import zstd

import pytest

from nonstd.corpus.loading import read, read_sources
from nonstd.reading.sources import Source
from nonstd.reading.summary import NoteType, SkipReason

HORIZONTAL_RULE = "=" * 62


@pytest.mark.parametrize(
    ("timestamp", "date"),
    [
        ("3/14/2024 9:10 AM", "2024-03-14T09:10:00"),
        ("3/14/2024 9:10\u202fPM", "2024-03-14T21:10:00"),
        ("14.03.2024 09:10", "2024-03-14T09:10:00"),
        ("14-Mar-24 09:10 PM", "2024-03-14T21:10:00"),
        ("2024. 3. 14. 오후 9:10", "2024-03-14T21:10:00"),
    ],
)
def test_discord_as_text(load_file, timestamp, date):
    export = (
        f"{HORIZONTAL_RULE}\nGuild: Plots\nChannel: sheds\nTopic: a: b\n{HORIZONTAL_RULE}\n\n"
        f"[{timestamp}] ann#1234 (pinned)\nnote: one\n\ntwo\n\n"
        f"{{Attachments}}\nhttps://a.example/b\n\n\n"
        f"[{timestamp}] bob\nJoined the server.\n\n\n"
        f"[{timestamp}] bob\n> one\nnah\n\n{{Embed}}\nA page's title\n\n{{Reactions}}\n👍 (2)\n\n"
        f"[{timestamp}] bob\n\n\n{{Forwarded Message}}\nhis words\n\n"
        f"[{timestamp}] Deleted User\nwho am i\n\n\n"
        f"{HORIZONTAL_RULE}\nExported 5 message(s)\n{HORIZONTAL_RULE}\n"
    )
    pairs, _, corpus = load_file("a.txt", export)
    assert pairs == [("ann#1234", "note: one\n\ntwo"), ("bob", "nah"), (None, "who am i")]
    assert corpus.column("date")[0] == date


def test_discord_as_json_and_csv(load_file):
    def build_message(text, number="1", message_type="Default", bot=False):
        author = {
            "id": number,
            "name": "ann",
            "discriminator": "0000",
            "nickname": "A",
            "isBot": bot,
        }
        return {"type": message_type, "content": text, "author": author, "attachments": []}

    messages = [
        build_message("hi"),
        build_message("x", message_type="Call"),
        build_message("beep", "9", bot=True),
    ]
    messages.append(build_message("yo", "2", "Reply"))
    export = {"guild": {"id": "1"}, "channel": {"name": "a"}, "messages": messages}
    rows = "AuthorID,Author,Date,Content,Attachments,Reactions\n"
    rows += '1,ann,,hi,,\n1,ann,,"Pinned a message.",,\n2,ann,,yo,,'
    for name, data in [("a.json", json.dumps(export, indent=2)), ("a.csv", rows)]:
        assert load_file(name, data).pairs == [("ann", "hi"), ("ann (2)", "yo")]


def test_discord_as_html(load_file):
    def build_group(name, *contents, tag=""):
        header = (
            '<div class="chatlog__reply"><div class="chatlog__reply-content">his words</div></div>'
            f'<div class="chatlog__header"><span class="chatlog__author" title="{name}" '
            f'data-user-id="{name}1">Nick</span>{tag}'
            '<span class="chatlog__timestamp"><a>3/14/2024 9:10 AM</a></span></div>'
        )
        messages = (
            f'<div class="chatlog__message"><div>{"" if index else header}'
            '<div class="chatlog__content chatlog__markdown">'
            f'<span class="chatlog__markdown-preserve">{content}</span>'
            '<span class="chatlog__edited-timestamp">(edited)</span></div></div></div>'
            for index, content in enumerate(contents)
        )
        return f'<div class="chatlog__message-group">{"".join(messages)}</div>'

    page = (
        build_group("ann", "one\ntwo", 'gr8 <img class="chatlog__emoji" alt="🙂">')
        + build_group("bob", '<div class="chatlog__markdown-quote">one</div>nah')
        + build_group("bot", "beep", tag='<span class="chatlog__author-tag">BOT</span>')
    )
    assert load_file("a.html", page).pairs == [
        ("ann", "one\ntwo"),
        ("ann", "gr8 🙂"),
        ("bob", "nah"),
    ]


def test_imessage_as_text(load_file):
    time = "Mar 04, 2024  9:10:05 PM"
    export = (
        f"{time} Bob named the conversation Plots\n\n"
        f"{time} (Read by them after 2 minutes)\nMe\none\n\ntwo\nTapbacks:\nLoved by Bob\n\n"
        f"    {time}\n    Bob\n    a reply\n\n"
        f"{time}\nBob\na reply\nThis message responded to an earlier message.\n\n"
        f"{time}\nMe\n{time} teh\nEdited 5 seconds later: the\n\n"
        f"{time} You unsent a message!\n\n"
        f"{time}\nBob\n/Users/a/Library/Messages/Attachments/IMG 1.HEIC\n"
        "look\nSent with Confetti\n\n"
        f"{time}\nBob\nhttps://a.example/\nA page's title\n\n"
    )
    pairs, _, corpus = load_file("Bob.txt", export, author="Ann")
    assert pairs == [
        ("Ann", "one\n\ntwo"),
        ("Bob", "a reply"),
        ("Ann", "the"),
        ("Bob", "look"),
        ("Bob", "https://a.example/"),
    ]
    assert corpus.column("date")[0] == "2024-03-04T21:10:05"


def test_imessage_as_html(load_file):
    def build_message(sender, text, replies=""):
        return (
            '<div class="message"><div class="received"><p><span class="timestamp"><a>Mar 04, 2024'
            f'  9:10:05 PM</a> (Read by you)</span><span class="sender">{sender}</span>'
            f'</p><div class="message_part"><span class="bubble">{text}</span></div>'
            f"{replies}</div></div>"
        )

    reply = build_message("Bob", "a reply")
    page = build_message("Me", "hi", f'<div class="replies">{reply}</div>') + reply
    assert load_file("Bob.html", page).pairs == [("Me", "hi"), ("Bob", "a reply")]


@pytest.mark.parametrize(
    ("title", "day", "time"),
    [
        ("[LINE] Chat history with Bob\nSaved on: 16/03/2024, 18:02", "Thu, 14/03/2024", "21:10"),
        ("Chat history in Plots\nSaved on: 3/16/2024 6:02 PM", "Thu, 3/14/2024", "9:10PM"),
        ("[LINE] Bobとのトーク履歴\n保存日時：2024/03/16 18:02", "2024/03/14(木)", "21:10"),
        ("[LINE] 與Bob的聊天記錄\n儲存日期：2024/03/16 18:02", "2024/03/14（四）", "下午09:10"),
    ],
)
def test_line_app_export(load_file, title, day, time):
    export = (
        f'{title}\n\n{day}\n{time}\tAnn\t"one\n""two"""\n{time}\tBob\t[Sticker]\n'
        f"{time}\t\tBob unsent a message.\n{time}\tBob\t☎ Call time 0:12\n\n"
        f'{day}\n{time}\tBob\t"k"\n'
    )
    pairs, _, corpus = load_file("a.txt", export)
    assert pairs == [("Ann", 'one\n"two"'), ("Bob", '"k"')]
    assert corpus.column("date")[1] == "2024-03-14T21:10:00"


def test_signal(load_file, build_zip):
    def build_chat(name):
        return (
            f"[2024-03-14 09:10:00] Me: hi {name}  \n(- {name}: 👍 -)\n"
            f"[2024-03-14 09:11:00] {name}: \n\n> hi\n\nlook  ![a.jpg](./media/a.jpg)  \n"
            f"[2024-03-14 09:12:00] {name}: Incoming voice call (accepted, 1m 5s)  \n"
        )

    files = {
        "Bob/chat.md": build_chat("Bob"),
        "Cy/chat.md": build_chat("Cy"),
        "Bob/index.html": "<p>hi",
    }
    assert load_file("a.zip", build_zip(files)).pairs == [
        ("Me", "hi Bob"),
        ("Bob", "look"),
        ("Me", "hi Cy"),
        ("Cy", "look"),
    ]
    sent = "Sent: Thu, 14 Mar 2024 09:10:00 +0000\n"
    sigtop = (
        f"Conversation: Bob (+4470)\n\nFrom: You\nType: outgoing\n"
        f"{sent}Reaction: 👍 from Bob\n\nhi\n\n"
        f"From: Bob (+4470)\nType: incoming\n{sent}Received: x\n\n> From: You\n>\n> hi\n\nyo\n\n"
        f"Type: keychange\n{sent}\nFrom: You\nType: outgoing\n{sent}Edited: 2 versions\n\n"
        f"| Version: 2\n| {sent}|\n| the\n|\n| Version: 1\n| {sent}|\n| teh\n\n"
    )
    assert load_file("Bob.txt", sigtop).pairs == [("Me", "hi"), ("Bob", "yo"), ("Me", "the")]


@pytest.mark.parametrize("name", ["sms.xml", "sms.txt"])
def test_sms_backup_and_restore(load_file, name):
    export = """<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>
<!--File Created By SMS Backup & Restore-->
<smses count="5">
<sms address="+441" date="1710407460000" type="1" body="a > b&#10;&#55357;&#56834;"
  contact_name="Bob"/>
<sms address="+441" date="1710407470000" type="2" body='say "null" &amp; go' contact_name="Bob"/>
<sms address="+442" date="1710407480000" type="1" body="null" contact_name="(Unknown)"/>
<sms address="+441" date="1710407480000" type="1" body="Liked “go”" contact_name="Bob"/>
<mms address="+441~+443" date="1710407490000" msg_box="1" contact_name="Cy, Bob"><parts>
<part ct="application/smil" text="&lt;smil/&gt;"/><part ct="image/png" text="null" data="AAAA"/>
<part ct="text/plain" text="look"/></parts>
<addrs><addr address="+443" type="151"/><addr address="+441" type="137"/></addrs></mms>
</smses>"""
    pairs, _, corpus = load_file(name, export)
    assert pairs == [
        ("Bob", "a > b\n😂"),
        ("Me", 'say "null" & go'),
        ("+442", "null"),
        ("Bob", "look"),
    ]
    assert corpus.column("date")[0] == "2024-03-14T09:11:00"


def test_x_archive(build_zip):
    def build_part(name, *entries):
        return f"window.YTD.{name}.part0 = {json.dumps(entries, indent=2)}"

    turns = [("7", "hi"), ("8", "yo")]
    events = [{"messageCreate": {"senderId": sender, "text": text}} for sender, text in turns]
    tweets = build_part(
        "tweets", *({"tweet": {"full_text": item}} for item in ["peas &lt;3", "RT @bob: his"])
    )
    files = {
        "Your archive.html": "<p>Your archive",
        "data/README.txt": "About this archive",
        "data/account.js": build_part(
            "account", {"account": {"accountId": "7", "username": "ann"}}
        ),
        "data/direct-messages.js": build_part(
            "direct_messages", {"dmConversation": {"messages": events}}
        ),
        "data/like.js": build_part("like", {"like": {"fullText": "his words"}}),
        "data/tweets.js": tweets,
    }
    result = read_sources([Source("a.zip", build_zip(files))])
    assert list(result.corpus.authors) == ["ann", "8", "ann"]
    assert list(result.corpus.texts) == ["hi", "yo", "peas <3"]
    assert not any(file.error for file in result.summary.files)
    for name in ("tweets.js", "tweets.txt"):
        assert list(read_sources([Source(name, tweets.encode())]).corpus.texts) == ["peas <3"]


@pytest.mark.parametrize(
    ("extension", "compress"),
    [("zst", zstd.compress), ("gz", gzip.compress), ("bz2", bz2.compress)],
)
def test_compressed_reddit_dump(tmp_path, extension, compress):
    comment = json.dumps(
        {"author": "ann", "subreddit": "a", "body": "hi", "created_utc": 1710407460}
    )
    (path := tmp_path / f"RC_2024-03.{extension}").write_bytes(
        compress(f"{comment}\n".encode() * 2)
    )
    assert list(read(path).texts) == ["hi", "hi"]
    assert "damaged" in read_sources([Source(path.name, b"nonsense")]).summary.files[0].error


def test_slack(load_file, build_zip):
    users = [
        {"id": f"U{n}", "name": "x", "profile": {"real_name": name}} for n, name in enumerate("AAB")
    ]
    messages = [
        {"user": "U0", "text": "<@U2> see <https://a.example|this> &amp; <#C1|sheds>"},
        {"user": "U1", "text": "&gt;see\nnah", "subtype": "thread_broadcast"},
        {"user": "U2", "text": "set the channel topic: x", "subtype": "channel_topic"},
        {"username": "Rota", "bot_id": "B1", "text": "beep", "subtype": "bot_message"},
        {"user": "U9", "text": "a guest", "user_profile": {"real_name": "Gus"}},
    ]
    day = [{"type": "message", "ts": "1710407460.000100"} | item for item in messages]
    files = {"users.json": users, "channels.json": [{"name": "a"}], "sheds/2024-03-14.json": day}
    pairs, _, corpus = load_file(
        "a.zip", build_zip({name: json.dumps(item) for name, item in files.items()})
    )
    assert pairs == [("A", "@B see this & #sheds"), ("A (U1)", "nah"), ("Gus", "a guest")]
    assert corpus.column("date")[0] == "2024-03-14T09:11:00"
    assert not any(file.error for file in corpus.summary.files)


@pytest.mark.parametrize(
    "template",
    [
        '<div class="_a6-g"><div class="_a6-h">{}</div><div class="_a6-p">{}</div>'
        '<div class="_a6-o"><div class="_a72d">Mar 14, 2024 9:10:05pm</div></div></div>',
        '<section class="_a6-g"><h2 class="_2ph_ _a6-h">{}</h2><div class="_a6-p">{}</div>'
        '<footer class="_a6-o"><div class="_a72d">Mar 14, 2024 9:10:05 pm</div></footer></section>',
        '<div class="pam"><div class="_2pio _2lel">{}</div><div class="_3-96 _2let">{}</div>'
        '<div class="_3-94 _2lem">Mar 14, 2024, 9:10:05 PM</div></div>',
    ],
)
def test_messenger_and_instagram_as_html(load_file, template):
    body = (
        "<div><div></div><div>{}</div><div>a shared post</div><div><ul><li>👍Bob</ul></div></div>"
    )
    turns = [("Bob", "Liked a message"), ("Bob", ""), ("Bob", "yo"), ("Ann", "it&#039;s<br>gr8")]
    page = "".join(template.format(name, body.format(text)) for name, text in turns)
    pairs, _, corpus = load_file("message_1.html", f"<html><body><h1>Bob</h1>{page}")
    assert pairs == [("Ann", "it's\ngr8"), ("Bob", "yo")]
    assert corpus.column("date")[0] == "2024-03-14T21:10:05"


def test_messenger_encrypted_chat_export(load_file):
    turns = [
        ("Zoë", "it’s gr8", False),
        ("Bob", "User unsent a message", True),
        ("Bob", "k", False),
    ]
    messages = [
        {
            "isUnsent": is_unsent,
            "senderName": name,
            "text": text,
            "timestamp": 1710407460000,
            "media": [],
        }
        for name, text, is_unsent in turns
    ]
    export = {"participants": ["Zoë", "Bob"], "threadName": "Bob_1", "messages": messages}
    assert load_file("Bob_1.json", json.dumps(export)).pairs == [("Zoë", "it’s gr8"), ("Bob", "k")]


def test_edited_instagram_message_counts_once(load_file):
    turns = ["kiln at seven (edited)", "bring clay", "kiln at sevn"]
    messages = [
        {"sender_name": "Ann", "timestamp_ms": 9 - n, "content": item}
        for n, item in enumerate(turns)
    ]
    pairs, _, _ = load_file("a.json", json.dumps({"participants": [], "messages": messages}))
    assert pairs == [("Ann", "bring clay"), ("Ann", "kiln at seven")]


@pytest.mark.parametrize(
    ("name", "title", "template"),
    [
        (
            "a.txt",
            "Meeting\n14 March 2024, 09:10am\nAnn started transcription\n",
            "{}   0:17\n{}\n",
        ),
        ("a.txt", "", "{}  00:17\n{}\n\n"),
        ("a.txt", "", "0:0:0.0 --> 0:0:3.20\n{}\n{}\n"),
        ("a.vtt", "WEBVTT\n\n", "a1/2-0\n00:00:01.000 --> 00:00:03.000\n<v {}>{}</v>\n\n"),
        ("a.vtt", "WEBVTT\n\n", "1\n00:00:01.000 --> 00:00:03.000\n{}: {}\n\n"),
    ],
)
def test_transcript_is_turns_to_be_speech(load_file, name, title, template):
    turns = [("Ann Lee", "Hello, all."), ("Bob", "Hi"), ("Ann Lee", "Shall we start?")]
    pairs, report, _ = load_file(name, title + "".join(template.format(*pair) for pair in turns))
    assert pairs == turns
    assert NoteType.SPEECH_TRANSCRIPT in report.notes.values()


def test_thread_printed_from_gmail(load_file):
    page = (
        "Ann Lee <ann@example.org>\ntwine\n2 messages\n"
        "Bob <b@example.org> Thu, Mar 14, 2024 at 9:12 AM\nTo: Ann Lee <ann@example.org>\nwhen?\n"
        "Ann Lee <ann@example.org> Thu, Mar 14, 2024 at 9:30 AM\nTo: b@example.org\nat 8\n"
        "[Quoted text hidden]\n"
    )
    assert load_file("a.txt", page).pairs == [
        ("b@example.org", "when?"),
        ("ann@example.org", "at 8"),
    ]


@pytest.mark.parametrize(
    "second",
    [
        "\ufeff15/03/2024, 09:12 - Bob: yo",
        "15/03/2024, 09:12 -\xa0 Bob: yo",
        "15/03/2024, 09:12\xa0-\xa0Bob: yo",
        "15/03/2024, 09:11 - Plots: Cy added you\n15/03/2024, 09:12 - Bob: yo",
        "15/03/2024, 09:11 - Cy: Cy created group “Plots”\n15/03/2024, 09:12 - Bob: yo",
    ],
)
def test_whatsapp_export_modified_by_a_text_editor(load_file, second):
    pairs, _, _ = load_file("a.txt", f"14/03/2024, 09:10 - Ann: hi\n{second}\n")
    assert pairs == [("Ann", "hi"), ("Bob", "yo")]


@pytest.mark.parametrize("old", [" ", "\n"])
@pytest.mark.parametrize(
    "template",
    [
        "14/03/2024, 09:10 - {}: {}\n",
        "14. 3. 2024. 09:10:05 {}: {}\n",
        "[3/14/2024 9:10 AM] {}#1234\n{}\n\n",
        "1\n00:00:01.000 --> 00:00:03.000\n<v {}>{}</v>\n\n",
    ],
)
@pytest.mark.slow
def test_no_break_spaces_and_padded_lines(load_file, template, old):
    chat = "".join(template.format(*pair) for pair in [("Ann", "hi"), ("Bob", "yo"), ("Ann", "k")])
    changed = chat.replace(old, {" ": "\xa0", "\n": " \n"}[old])
    assert load_file("a.txt", changed).pairs == load_file("a.txt", chat).pairs
    assert len(load_file("a.txt", chat).pairs) == 3


def test_two_whatsapp_exports_in_one_file(load_file):
    turns = [("Bob", "yo\nthere"), ("Ann", "k"), ("Bob", "bye")]
    android = "".join(f"14/03/2024, 09:11 - {name}: {text}\n" for name, text in turns)
    pairs, _, _ = load_file("a.txt", f"[14/03/2024, 09:10:00] Ann: hi\n{android}")
    assert pairs == [("Ann", "hi"), *turns]


def test_whatsapp_group_name_is_not_an_author(load_file):
    turns = ["Beete: Die Nachrichten sind Ende-zu-Ende-verschlüsselt, auch vor WhatsApp."]
    turns += ["Beete: Cy hat dich hinzugefügt", "Ann: hi", "Bob: Bild weggelassen", "Cy: yo"]
    chat = "".join(f"[14.03.24, 09:10:00] {line}\n" for line in turns)
    assert load_file("a.txt", chat).pairs == [("Ann", "hi"), ("Cy", "yo")]


def build_whatsapp_source(name, *turns):
    lines = (f"{day:02}/03/2024, 09:10 - {sender}: {text}\n" for day, sender, text in turns)
    return Source(name, "".join(lines).encode())


def test_newer_export_adds_only_its_new_messages():
    turns = [(1, "Ann", "hi"), (1, "Bob", "k"), (1, "Bob", "k"), (2, "Ann", "so"), (14, "Bob", "k")]
    for older, newer in [
        (turns[:2], turns),
        (turns[:4], turns[2:]),
        (turns[:1], turns),
        (turns, turns[:3]),
    ]:
        result = read_sources(
            [build_whatsapp_source("old.txt", *older), build_whatsapp_source("new.txt", *newer)]
        )
        assert list(result.corpus.texts) == [text for _, _, text in turns]
        assert [entry.reason for entry in result.summary.files[1].skipped] == [SkipReason.DUPLICATE]


def test_equal_messages_in_two_chats_are_not_duplicates():
    chats = [
        build_whatsapp_source(
            f"{name}.txt", (14, name, "hi"), (14, "Ann", "happy new year"), (15, name, "u2")
        )
        for name in ("Bob", "Cy")
    ]
    assert len(read_sources(chats).corpus) == 6


def test_newer_backup_has_the_same_owner():
    rows = ["type,name,date,text", *(f"sent,Bob,2024-03-14 09:1{n},{n}" for n in range(4))]
    rows.insert(1, "received,Bob,2024-03-14 09:00,hi")
    backups = [Source(f"{end}.csv", "\n".join(rows[:end]).encode()) for end in (4, 6)]
    assert list(read_sources(backups).corpus.authors) == ["Bob", "Me", "Me", "Me", "Me"]


def test_undated_logs_overlap_in_a_common_prefix():
    log = ["[10:00] <ann> hi\n", "[10:01] <bob> yo\n", "[10:02] <ann> hi\n"]
    logs = [Source(f"{end}.log", "".join(log[:end]).encode()) for end in (2, 3)]
    assert list(read_sources(logs).corpus.texts) == ["hi", "yo", "hi"]
