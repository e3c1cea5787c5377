"""Omission of text by other authors, in every format. The samples are model-written."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonstd.corpus.loading import read, read_sources
from nonstd.errors import InputError
from nonstd.reading.omission_rules import split_into_parts
from nonstd.reading.omissions import join_used_parts
from nonstd.reading.sources import Source
from nonstd.reading.summary import NoteType, SkipReason

MAIL_HEADERS = "From: Ann Lee <ann@example.org>\nContent-Type: text/plain; charset=utf-8\n\n"


def format_csv(*rows):
    csv.writer(output := io.StringIO()).writerows(rows)
    return output.getvalue()


def format_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("extra_row_count", [0, 30], ids=["few rows", "many rows"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @bob: his words", None),
        ("so tru RT @bob: his words", "so tru"),
        ("> his words\n> more\n\nnah", "nah"),
        ("&gt; his words\n\nnah &lt;3", "nah <3"),
        ("[quote=Bob]his [quote]older[/quote] words[/quote]\nnah", "nah"),
        ("c u at 8 (edited)", "c u at 8"),
        ("[removed]", None),
        ("ok On Tue, Mar 5, 2024 at 10:00 AM Bob <b@example.org> wrote: > his words", "ok"),
        ("ok -----Original Message----- From: Bob Sent: Monday To: Ann his words", "ok"),
        ("ok From: Bob Sent: Monday To: Ann Subject: x his words", "ok"),
        ("look\n14/03/2024, 09:10 - Bob: his words\nrude", "look\nrude"),
        ("look\n[9:10 PM, 3/14/2024] Bob: his words", "look"),
        ("Ann joined the group.", None),
        ("Ann Lee has left the channel", None),
        ("Ann started a video call.", None),
        ("Started a call that lasted 3 minutes.", None),
        ("Missed voice call", None),
        ("<Media omitted>", None),
        ("image omitted", None),
        ("Loved “his words”", None),
        ("ok\n\nOn Tue, 5 Mar 2024 at 10:00, Bob <b@example.org> wrote:\n>his words", "ok"),
        ("ok\n\nOn 5 Mar 2024, at 10:00, Bob wrote:\n\nhis words", "ok"),
        ("ok\n\nFrom: Bob\nSent: Monday\nTo: Ann\n\nhis words", "ok"),
        ("ok\n-----Original Message-----\nhis words", "ok"),
        ("ok\n-----BEGIN PGP SIGNATURE-----\n\niQEz\n-----END PGP SIGNATURE-----", "ok"),
        *(
            (text, text)
            for text in [
                "i was so angry that i left the group.",
                "Bob left the group.",
                "I sent an attachment.",
                ">:( no",
                ">be me\n>sow beans",
                "> 50 pounds tho",
                ">> Day two, and it rained",
                "its ART @ its best",
                "i edited it (edited) twice",
                "type &lt; to get <",
                "From: Leeds\nTo: York\nDate: Friday\nwho wants a lift",
                "On 4 July 1776, Jefferson wrote:\nwords, and then mine",
                "Thanks,\nAnn",
            ]
        ),
    ],
)
@pytest.mark.slow
def test_omission_rules_apply_to_any_table(load_file, text, expected, extra_row_count):
    data = format_csv(
        ("author", "text"), ("Ann Lee", text), *[("Bob", "hi")] * (1 + extra_row_count)
    )
    assert dict(load_file("a.csv", data).pairs).get("Ann Lee") == expected


@pytest.mark.parametrize(
    "suffix",
    [
        "---- On Tue, 05 Mar 2024 10:00:00 +0000 bob@example.org wrote ----\n\nhis words",
        "On Tue, Mar 5, 2024 at 10:00 AM, Bob Ray\n<b@example.org>wrote:\n\n> his words",
        "On Tue, Mar 5, 2024 at 10:00 AM Bob Ray <b@example.org>\nwrote:\n\n> his words",
        "On Tue, Mar 5, 2024 at\n10:00 AM, Bob Ray\n<b@example.org> wrote:\n> his words",
        "On Tuesday, March 5, 2024, Bob wrote:\nhis words",
        "2024-03-05 10:00 GMT+01:00 Bob <b@example.org>:\n\nhis words",
        "2024年3月5日(火) 10:00 Bob <b@example.org>:\n> his words",
        "Στις Τρί 5 Μαρ 2024, 10:00 ο χρήστης Bob <b@example.org> έγραψε:\n\nhis words",
        "Op 05-03-2024 10:00 heeft Bob <b@example.org> geschreven:\n\n    his words",
        "Am 05.03.24 um 10:00 schrieb Bob:\n\nhis words",
        "Le 5 mars 2024 à 10:00, Bob <b@example.org> a écrit\xa0:\n\n> his words",
        "ti 5.3.2024 klo 10.00 Bob (b@example.org) kirjoitti:\n\n> his words",
        "At 10:00 AM 3/5/2024, you wrote:\n>his words",
        "2013/11/1 Bob <b@example.org>\n\n> his words",
        "Le mardi 5 mars 2024, Bob a écrit :\n\nhis words",
        "‐‐‐‐‐‐‐ Original Message ‐‐‐‐‐‐‐\n> his words",
        "Quoting Bob <b@example.org>:\n\n> his words",
        '  --- Edasi saadetud --- Saatja: Bob <b@example.org>Saaja: "a@example.org"\n his words',
        "Započni proslijeđenu poruku:\n\nŠalje: Bob <b@example.org>\nPredmet: x\n"
        "Datum: 5. ožujka 2024. u 10:00:00\nPrima: a@example.org\n\nhis words",
        "Začiatok preposlanej správy:\n\n> Od: Bob <b@example.org>\n> Predmet: x\n>\n> his words",
        "-------- Proslijeđena poruka --------\nNaslov: \tx\nNadnevak: \tTue, 5 Mar 2024 10:00:00\n"
        "Šalje: \tBob <b@example.org>\nPrima: \ta@example.org\n\nhis words",
        "________________________________\nAnfonwr: Bob <b@example.org>\n"
        "Anfonwyd: 5 Mawrth 2024 10:00\nAt: Ann\nPwnc: x\n\nhis words",
        "*From:* Bob [mailto:b@example.org]\n*Sent:* Tuesday\n*To:* Ann\n\nhis words",
        "From: Bob Ray\n\nSent: Tuesday\n\nTo: Ann\n\nSubject: x\n\nhis words",
        "From: Bob\nTo: Ann\nSubject: x\n\nhis words",
        "> Subject: x\n> From: b@example.org\n>\n> his words",
        "Subject: x\nFrom: b@example.org\nTo: ann@example.org\n\nhis words",
        "发件人：Bob <b@example.org>\n发送时间：2024年3月5日 10:00\n收件人：Ann\n\nhis words",
        "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmQEN\n-----END PGP PUBLIC KEY BLOCK-----",
        "CAUTION: This email originated from outside of the organization. Do not\nclick links.",
        "This email and any attachments are confidential and may be privileged.\nIf you got it in "
        "error, please tell us.",
        "_______________________________________________\nCats mailing list\ncats@example.org",
        "Sent from my Samsung Galaxy smartphone.",
        "Sent from my Verizon Wireless 4G LTE smartphone",
        "Sent from Yahoo Mail on Android",
    ],
)
@pytest.mark.slow
def test_mail_quotations_are_detected_by_structure(load_file, suffix):
    pairs, _, _ = load_file("a.eml", f"{MAIL_HEADERS}ok c u at 10:30\n\n{suffix}\n")
    assert pairs == [("ann@example.org", "ok c u at 10:30")]


@pytest.mark.parametrize(
    "prefix",
    [
        "CAUTION: External sender. Think before you open links.",
        "[EXTERNAL EMAIL] Do not click links or attachments unless you\nknow the sender.",
        "You don't often get email from ann@example.org. Learn why this is important",
        "This is an external email. Take care with links.",
        "ACHTUNG: Diese E-Mail stammt von einem externen Absender.",
        "*** This message originated from outside your organization ***",
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256",
    ],
)
def test_server_banners_are_omitted(load_file, prefix):
    assert load_file("a.eml", f"{MAIL_HEADERS}{prefix}\n\nok c u\n").pairs == [
        ("ann@example.org", "ok c u")
    ]


@pytest.mark.parametrize(
    "body",
    [
        "got it\n\nThanks!\nBig News\nwe got the house and move in on friday",
        "got it\n\nThanks!\n\nOne More Thing\n\ncan u bring the ladder",
        "got it\n\nThanks!\nSee You Monday",
        "got it\n\nThanks!\nBTW\nits raining",
        "Thanks!\nGreat Idea\n\nI will ask Bob. He has one.",
        "got it\nThanks!\nTuesday\nis fine by me",
        "On Monday I rang them and this is what they wrote:\n\nno refunds. can u believe it",
        "On 5 March 2024 at 10:00 I asked and they wrote:\nno. so rude",
        "On Monday the council wrote:\nno. so rude",
        "my train is\n\nFrom: Leeds\nTo: York\nDate: Friday\n\ncan u pick me up",
        "From: Leeds\nTo: York\nDate: 8 March 2024 09:30\n\ncan u pick me up",
        "my details\nName: Ann\nEmail: ann@example.org\nDate: 5 March 2024 10:00\nta",
        "seeds went\n\nSent from my mums address so look out\n\nlet me no",
        "seeds went\nSent from my phone so it might go to spam\nlet me no",
        "it costs\n>50 pounds\nso no",
        "first thing\n--\nand another thing i forgot to say",
        "---- shopping list ----\nmilk\neggs",
        "WARNING: the dog is outside\ndont let him in",
        "Attention: i am outside the station",
        "[EXTERNAL] ok c u, the email link is in the car",
        "This email is to say that i quit",
    ],
)
@pytest.mark.slow
def test_sender_text_is_not_omitted(load_file, body):
    pairs, report, _ = load_file("a.eml", MAIL_HEADERS + body)
    assert pairs == [("ann@example.org", body)]
    assert not report.format_messages()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "hi\n\nThanks!\nAnn\n\noh and bring the ladder",
            "hi\n\nThanks!\n\noh and bring the ladder",
        ),
        ("hi\n\nSent from my iPhone\n\noh and the ladder", "hi\n\noh and the ladder"),
        (
            "hi\nRegards,\nBill Smith\nHead of Sales\n020 7946 0000\nWe care about you.",
            "hi\nRegards,",
        ),
        ("see the note below:\n> his words\nso rude", "see the note below:\n\nso rude"),
        ("See below:\n\nFrom: Bob\nSent: Monday\nTo: Ann\n\nhis words", "See below:"),
        ("note: hi\n\nFrom: Bob\nSent: Monday\nTo: Ann\n\nhis words", "note: hi"),
    ],
)
def test_only_the_signature_or_quotation_is_omitted(load_file, body, expected):
    assert load_file("a.eml", MAIL_HEADERS + body).pairs == [("ann@example.org", expected)]


def test_space_stuffed_line_is_not_a_quotation(load_file):
    mail = (
        "From: a@example.org\nContent-Type: text/plain; format=flowed\n\nits\n >half\n> his\nso no"
    )
    assert load_file("a.eml", mail).pairs == [("a@example.org", "its\n>half\n\nso no")]


@pytest.mark.parametrize("disposition", ["", "Content-Disposition: inline\n"])
@pytest.mark.parametrize("subtype", ["plain", "html"])
def test_text_after_an_inline_image_is_kept(load_file, disposition, subtype):
    text = f"--m\nContent-Type: text/{subtype}\n{disposition}\n"
    image = "--m\nContent-Type: image/png\nContent-Disposition: inline; filename=a.png\n\nx\n"
    mixed = f"Content-Type: multipart/mixed; boundary=m\n\n{text}look\n{image}{text}gr8\n--m--\n"
    nested = f"Content-Type: multipart/alternative; boundary=a\n\n--a\n{mixed}--a--\n"
    for body in (mixed, nested):
        assert load_file("a.eml", f"From: a@example.org\n{body}").pairs == [
            ("a@example.org", "look\ngr8")
        ]


@pytest.mark.parametrize(
    "headers",
    [
        "From: MAILER-DAEMON@example.org",
        "From: Mail Delivery System <postmaster@example.org>",
        "From: b@example.org\nSubject: Automatic reply: hi",
        "From: b@example.org\nX-Autoreply: yes",
    ],
)
def test_bounces_and_automatic_replies_are_omitted(load_file, headers):
    pairs, report, _ = load_file(
        "a.mbox", f"From \n{headers}\n\nsorry\n\nFrom \n{MAIL_HEADERS}hi\n"
    )
    assert pairs == [("ann@example.org", "hi")]
    assert report.skipped[0].reason is SkipReason.OMITTED
    assert [part.reason for part in report.originals[1].parts] == ["automatic"]


REPLY = "ok c u\r\n\r\nAnn Lee\r\nSales\r\n\r\nBob wrote:\r\n>his words\r\n"


@pytest.mark.parametrize(
    "rows",
    [
        [("Subject", "From", "Body"), ("x", "Ann Lee <Ann@example.org>", REPLY)],
        [
            ("Subject", "Body", "From: (Name)", "From: (Address)", "To: (Name)"),
            ("x", REPLY, "Ann Lee", "ann@example.org", "Bob"),
        ],
        [("file", "message"), ("1.", f"Message-ID: <1@example.org>\n{MAIL_HEADERS}{REPLY}")],
        [("text",), (f"From: Ann Lee <ann@example.org>\nSent: Monday\nTo: Bob\n\n{REPLY}",)],
    ],
)
def test_mail_rules_apply_to_a_mail_table(load_file, rows):
    assert load_file("a.csv", format_csv(*rows)).pairs == [("ann@example.org", "ok c u")]


def test_table_of_essays_with_subjects_is_not_mail(load_file):
    essay = "Dear Sir\n\nRegards,\nAnn"
    assert load_file(
        "a.csv", format_csv(("Student", "Subject", "Essay"), ("Ann", "Art", essay))
    ).pairs == [("Ann", essay)]


@pytest.mark.parametrize(
    "rows",
    [
        [("Type", "Name", "Message"), ("Received", "Bob", "yo"), ("Sent", "Bob", "hi")],
        [("Direction", "From", "Text"), ("Incoming", "Bob", "yo"), ("Outgoing", "Bob", "hi")],
        [("Type", "Sender Name", "Text"), ("Incoming", "Bob", "yo"), ("Outgoing", "", "hi")],
        [("address", "type", "body"), ("Bob", "1", "yo"), ("Bob", "2", "hi")],
        [("contact", "is_from_me", "text"), ("Bob", "0", "yo"), ("Bob", "1", "hi")],
        [("Typ", "Name", "Nachricht"), ("Empfangen", "Bob", "yo"), ("Gesendet", "Bob", "hi")],
        [("ADDRESS", "TYPE", "BODY"), ("Bob", "10485780", "yo"), ("Bob", "10485783", "hi")],
        [("Type", "Name", "Text"), ("SMS Received", "Bob", "yo"), ("SMS Sent", "Bob", "hi")],
        [("Sent/Received", "Name", "Text"), ("Received", "Bob", "yo"), ("Sent", "Bob", "hi")],
    ],
)
@pytest.mark.slow
def test_sent_messages_are_assigned_to_the_owner(load_file, rows):
    pairs, report, _ = load_file("a.csv", format_csv(*rows))
    assert pairs == [("Bob", "yo"), ("Me", "hi")]
    assert report.has_owner
    assert load_file("a.csv", format_csv(*rows), author="Ann").pairs == [
        ("Bob", "yo"),
        ("Ann", "hi"),
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [("Direction", "From", "Text"), ("Incoming", "Bob", "yo"), ("Outgoing", "Ann", "hi")],
        [("status", "name", "text"), ("sent", "Bob", "yo"), ("sent", "Ann", "hi")],
        [("type", "name", "text"), ("in class", "Bob", "yo"), ("out of class", "Ann", "hi")],
    ],
)
def test_sender_column_is_not_overridden(load_file, rows):
    assert load_file("a.csv", format_csv(*rows)).pairs == [("Bob", "yo"), ("Ann", "hi")]


def test_ambiguous_direction_column_gives_a_warning(load_file, get_note):
    rows = [("Name", "Status", "Text"), ("Bob", "Read", "yo"), ("Bob", "Sent", "hi")]
    report = load_file("a.csv", format_csv(*rows)).report
    assert '"Status"' in get_note(report, NoteType.AMBIGUOUS_DIRECTION)


def test_two_phones_have_two_owners():
    phones = [
        Source(f"{n}.csv", f"type,name,text\nsent,Bob,{n}\nreceived,Bob,k".encode()) for n in "ab"
    ]
    assert list(read_sources(phones).corpus.authors) == ["Me", "Bob", "Me (b.csv)", "Bob"]


@pytest.mark.parametrize(
    "name", ["[deleted]", "Deleted User", "Deleted Account", "Deleted User#0000", "Facebook user"]
)
def test_deleted_accounts_are_not_one_author(load_file, get_note, name):
    pairs, report, _ = load_file(
        "a.csv", format_csv(("author", "text"), (name, "one"), (name, "two"))
    )
    assert pairs == [(None, "one"), (None, "two")]
    assert name in get_note(report, NoteType.PLACEHOLDER_AUTHOR)


def test_accounts_are_distinguished_across_files():
    def build_chat(name, account, text):
        message = {"type": "message", "from": name, "from_id": account, "text": text}
        return Source(f"{text}.json", json.dumps({"messages": [message]}).encode())

    chats = [
        build_chat("Alex", "user1", "a"),
        build_chat("Alex", "user2", "b"),
        build_chat("Al", 1, "c"),
    ]
    assert list(read_sources(chats).corpus.authors) == ["Alex", "Alex (user2)", "Alex"]


def test_posts_from_reddit_and_x(load_file):
    reddit = format_json_lines(
        {"author": "ann", "subreddit": "a", "body": "&gt;his\n\n&gt;!spoiler!&lt; a&amp;b"},
        {"author": "bob", "subreddit": "a", "title": "t", "selftext": "a post"},
        {"author": "AutoModerator", "subreddit": "a", "body": "rules"},
    )
    assert load_file("RC_2015-01", reddit).pairs == [("ann", ">!spoiler!< a&b"), ("bob", "a post")]
    user = {"screen_name": "ann", "description": "a long account of herself " * 9}
    tweets = format_json_lines(
        {"user": user, "text": "cut…", "extended_tweet": {"full_text": "cut &lt;3 not"}},
        {"user": user, "text": "his words", "retweeted_status": {"id": 1}},
        {"user": user, "text": "lol", "quoted_status": {"text": "his words " * 20}},
    )
    assert load_file("a.jsonl", tweets).pairs == [("ann", "cut <3 not"), ("ann", "lol")]


def test_columns_that_mark_forwards_and_notices(load_file):
    rows = [("from", "type", "forwarded_from", "text"), ("Ann", "message", "None", "hi")]
    rows += [
        ("Ann", "message", "Nora", "hers"),
        ("Ann", "system", "", "x"),
        ("", "", "", "Bob left the chat"),
    ]
    assert load_file("a.csv", format_csv(*rows)).pairs == [("Ann", "hi")]


def test_texts_that_are_stored_as_html(load_file):
    data = format_json_lines(
        {"author": "Ann", "content": "<blockquote>his</blockquote><p>nah &amp;amp; no</p>"}
    )
    assert load_file("a.jsonl", data).pairs == [("Ann", "nah &amp; no")]


def test_printed_forward_is_omitted(load_file):
    head = "From: {}@example.org\nSent: Monday\nTo: Cy\nSubject: x\n"
    assert not load_file("a.txt", f"{head.format('a')}\n{head.format('b')}\nhis words").pairs
    for body in ("note: hi", "ok c u"):  # a PDF has no blank lines
        mail = f"{head.format('a')}{body}\n{head.format('b')}his words"
        assert load_file("a.txt", mail).pairs == [("a@example.org", body)]


def test_typed_messages_that_resemble_notices_are_kept(load_file):
    texts = ["EVENT: party at mine", "POLL: pizza or chips", "Bob left", "i left the group."]
    chat = "".join(f"31/12/2024, 21:41 - Ann: {text}\n" for text in texts)
    assert [text for _, text in load_file("a.txt", chat).pairs] == texts
    texts = [
        "i was so angry that i left the group.",
        "Mum sent me an attachment.",
        "Bob left the group.",
    ]
    messages = [{"sender_name": "Ann Lee", "timestamp_ms": 1, "content": text} for text in texts]
    messages.append({"sender_name": "Ann Lee", "timestamp_ms": 1, "content": "Ann left the group."})
    assert [
        text for _, text in load_file("a.json", json.dumps({"messages": messages})).pairs
    ] == texts[::-1]


CHAT = "".join(
    f"31/12/2024, 21:4{n} - Ann: {text}\n"
    for n, text in enumerate(["one", "<Media omitted>", "> his\nnah", "last"])
).encode()


def test_original_lists_omitted_parts_and_reasons():
    result = read_sources([Source("a.txt", CHAT)])
    assert list(result.trimmed_rows) == [1]
    original = result.get_original(1)
    assert (original.location, original.text) == ("line 3", "> his\nnah")
    assert [(part.text, part.reason) for part in original.parts] == [
        ("> his\n", "quotation"),
        ("nah", None),
    ]
    assert result.get_original(2).text == "last"
    assert [(item.location, item.author) for item in result.get_omitted_texts()] == [
        ("line 2", "Ann")
    ]
    assert list(result.record_numbers) == [1, 3, 5]


def test_restoring_parts_keeps_other_ids_and_positions():
    before = read_sources([Source("a.txt", CHAT)])
    keys = before.summary.omissions()["key"].tolist()
    for keep in (keys, ["notice", "quotation"]):
        after = read_sources([Source("a.txt", CHAT, keep=keep)])
        assert list(after.corpus.texts) == ["one", "<Media omitted>", "> his\nnah", "last"]
        assert list(after.corpus.ids) == ["a:1", "a:line 2", "a:2", "a:3"]
        assert list(after.positions[[0, 2, 3]]) == list(before.positions)
        assert after.summary.omissions().empty
    assert list(before.corpus.ids) == ["a:1", "a:2", "a:3"]
    with pytest.raises(InputError, match=r'keep="quotes".*quotation'):
        read("demo", keep="quotes")


FRAGMENTS = [
    *["hi", " ", "\n", "\n\n", "> ", ">", "RT @a:", "(edited)", "-- \n", "Thanks,\n", "Ann\n", ":"],
    *["From: b@example.org\n", "Sent: x\n", "To: y\n", "[quote]", "[/quote]", "[cid:a]", " wrote:"],
    *["5 Mar 2024 10:00", "-----BEGIN PGP ", "-----", "Sent from my iPhone\n"],
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join), st.sampled_from(["", "mail", "reddit"]))
@pytest.mark.slow
def test_parts_concatenate_to_the_original(text, platform):
    parts = split_into_parts(text, "Ann", platform)
    assert "".join(part.text for part in parts) == text
    expected = "".join(part.text for part in parts if not part.reason)
    assert "".join(join_used_parts(parts).split()) == "".join(expected.split())
