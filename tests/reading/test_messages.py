import json
from email.message import EmailMessage

import pytest

from nonstd.reading.omission_rules import split_into_parts
from nonstd.reading.omissions import join_used_parts


def extract_author_text(body, sender):
    return join_used_parts(split_into_parts(body.rstrip(), sender, "mail"))


@pytest.mark.parametrize(
    "timestamp",
    [
        "31/12/2024, 21:41 -",
        "12/31/24, 9:41 PM -",
        "12/31/24, 9:41\u202fpm -",
        "31.12.24, 21:41 -",
        "31-12-2024 21:41 -",
        "2024-12-31, 9:41 p.m. -",
        "31/12/24, 9:41 p.\xa0m. -",
        "31/12/2024 à 21:41 -",
        "31/12/24 21.41 -",
        "31.12.2024 klo 21.41 -",
        "31/12/2024, 9:41 in the evening -",
        "2024/12/31 下午9:41 -",
        "2024. 12. 31. 21:41 -",
        "[31/12/2024, 21:41:00]",
        "[12/31/24, 9:41:00\u202fPM]",
        "[31.12.24, 21:41:00]",
        "[2024-12-31 21:41:00]",
        "[21:41, 31/12/2024]",
        "31/12/2024, 21:41:00:",
        "Dec 31, 2024, 9:41 PM -",
        "31 Dec 2024 21:41 -",
        "2024-12-31, 21 h 41 -",
        "31/12/2024, 9:41 at night -",
        "31/12/2024, 9:41 in the afternoon -",
        "31/12/2024 9:41 da noite -",
        "31.12.2024 ÖS 9:41 -",
        "٣١\u200f/١٢\u200f/٢٠٢٤، ٩:٤١ م -",
    ],
)
@pytest.mark.slow
def test_whatsapp_timestamps(load_file, timestamp):
    chat = f"{timestamp} Ann Lee: note: c u\n\n at 8 \n{timestamp} +44 7700 900123: k\n"
    pairs, _, corpus = load_file("chat.txt", chat)
    assert pairs == [("Ann Lee", "note: c u\n\n at 8 "), ("+44 7700 900123", "k")]
    assert corpus.column("date")[0] == "2024-12-31T21:41:00"


@pytest.mark.parametrize(
    ("timestamp", "lines"),
    [
        (
            "31/12/2024, 21:41 -",
            [
                "Messages and calls are end-to-end encrypted. Tap to learn more.",
                'Ann changed the subject from "A" to "Plan: B"',
                "Ann added Bob",
                "Bob: <Media omitted>",
                "Bob: This message was deleted",
                "Bob: null",
                "Bob: POLL:\nLunch?\nOPTION: yes (1 vote)",
                "Bob: IMG-1.jpg (file attached)\nlook",
                "Bob: gr8 <This message was edited>",
            ],
        ),
        (
            "\u200e[31/12/2024, 21:41:00]",
            [
                "Club: \u200eMessages and calls are end-to-end encrypted.",
                "Bob: \u200eAnn added Bob",
                "Bob: \u200eimage omitted",
                "Bob: \u200e<attached: 01-PHOTO.jpg>",
                "Bob: plan.pdf • \u200e2 pages \u200edocument omitted",
                "Bob: \u200eMissed voice call, \u200eTap to call back",
                "Bob:",
                "~\u202fBob: look \u200eimage omitted",
                "Bob: gr8 \u200e<This message was edited>",
            ],
        ),
    ],
)
def test_whatsapp_omits_generated_text(load_file, timestamp, lines):
    pairs, report, _ = load_file("chat.txt", "".join(f"{timestamp} {line}\r\n" for line in lines))
    assert pairs == [("Bob", "look"), ("Bob", "gr8")]
    assert sum(entry.count for entry in report.skipped) == 7


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("nice \u200eBild weggelassen", "nice"),
        ("gut \u200e<Diese Nachricht wurde bearbeitet.>", "gut"),
        ("gut <Diese Nachricht wurde bearbeitet.>", "gut"),
        ("Plan.pdf • \u200e3 Seiten \u200eDokument weggelassen", None),
        ("Plan.docx \u200e<attached: 02-Plan.docx>", None),
        ("\u200eIMG-20240113-WA0001.jpg (file allegato)\nlook", "look"),
        ("<Medya dahil edilmedi>", None),
        ("<Pominięto multimedia>", None),
        ("<メディアなし>", None),
        ("Standort: https://maps.google.com/?q=1,2", None),
        ("UMFRAGE:\nlunch?\nOPTION: yes (1 Stimme)\nOPTION: no (0 Stimmen)", None),
        ("Plan B.pdf (file attached)\nPlan B", None),
        ("Plan.pdf (arquivo anexado)\nPlan.pdf\nread it", "read it"),
        ("Waiting for this message. This may take a while.", None),
        ("look\n[12/02, 21:00] Cy: his words\nrude", "look\nrude"),
        ("Se eliminó este mensaje.", None),
        ("<immediately regrets it>",) * 2,
        ("see bbc.com \u200e\u2068@Bob\u2069 ok", "see bbc.com @Bob ok"),
    ],
)
@pytest.mark.slow
def test_whatsapp_omits_localized_generated_text(load_file, message, expected):
    chat = f"[31/12/2024, 21:41:00] Ann: {message}\n[31/12/2024, 21:42:00] Bob: k\n"
    assert dict(load_file("chat.txt", chat).pairs).get("Ann") == expected


def test_chronological_order_resolves_day_and_month(load_file):
    chat = "05/01/2024, 10:00 - A: x\n02/03/2024, 10:00 - B: y\n"
    assert load_file("chat.txt", chat).corpus.column("date")[0] == "2024-01-05T10:00:00"


def test_telegram(load_file):
    messages = [
        {"type": "service", "actor": "Ann", "text": ""},
        {"from": "Ann", "from_id": "u1", "text": ["so ", {"type": "bold", "text": "gud"}]},
        {"from": "Ann", "from_id": "u1", "forwarded_from": "News", "text": "not hers"},
        {"from": "Ann", "from_id": "u1", "photo": "a.jpg", "text": ""},
        {"from": "Ann", "from_id": "u2", "text": "another Ann"},
        {"from": None, "from_id": "u3", "text": "gone"},
    ]
    chat = {"name": "Club", "type": "private_group", "messages": messages}
    for export in (chat, {"chats": {"list": [chat]}}):
        pairs, report, _ = load_file("result.json", json.dumps(export))
        assert pairs == [("Ann", "so gud"), ("Ann (u2)", "another Ann"), ("u3", "gone")]
        assert sum(entry.count for entry in report.skipped) == 3


@pytest.mark.parametrize(
    "log",
    [
        "[21:41] <ann> hi  <3\n=== bob has joined\n[21:42] <b|ob> \x02yo\x02\n",
        "--- Log opened Tue Dec 31 21:00:00 2024\n21:41 <@ann> hi  <3\n21:42 < b|ob> yo\n",
        "Dec 31 21:41:00 <ann>\thi  <3\nDec 31 21:41:30 *\tann waves\nDec 31 21:42:00 <b|ob>\tyo\n",
        "2024-12-31 21:41:00\t+ann\thi  <3\n2024-12-31 21:41:30\t-->\tb has joined\n"
        "2024-12-31 21:42:00\tb|ob\tyo\n",
        "<ann> hi  <3\n* ann waves\n<b|ob> yo\n",
        "[21:41] <ann> hi  <3\n[21:41] cy (cy@host) joined the channel\n[21:42] <b|ob> yo\n",
        "[21:41] <ann> hi  <3\n[21:41] → cy joined\n[21:42] <b|ob> yo\n",
    ],
)
def test_irc_logs(load_file, log):
    pairs, report, _ = load_file("channel.log", log)
    assert pairs == [("ann", "hi  <3"), ("b|ob", "yo")]
    assert sum(entry.count for entry in report.skipped) == 1


@pytest.mark.parametrize(
    "suffix",
    [
        "On Mon, 11 Mar 2024 at 10:00, Bob <b@example.org> wrote:\n> his words\n>> older",
        "On Mon, 11 Mar 2024 at 10:00, Bob Ray <\nb@example.org> wrote:\n\n> his words",
        "On 11 Mar 2024, at 10:00, Bob wrote:\n\nhis words, unmarked",
        "Bob <b@example.org> writes:\n> his words",
        "-----Original Message-----\nFrom: Bob\nSent: Monday\n\nhis words",
        "________________________________\nFrom: Bob\nSent: Monday\nTo: Ann\n\nhis words",
        "---------- Forwarded message ---------\nFrom: Bob\n\nhis words",
        "Begin forwarded message:\n\nFrom: Bob\n\nhis words",
        "----- Forwarded by Ann Lee/HOU on 03/11/2001 10:00 AM -----\n\nhis words",
        "Il giorno lun 11 mar 2024 Bob <b@example.org> ha scritto:\n> his words",
        "Van: Bob\nVerzonden: maandag\nAan: Ann\n\nhis words",
        "Bob Ray@ACME\n03/11/2001 10:00 AM\nTo: Ann Lee\ncc:\nSubject: x\n\nhis words",
        "Bob Ray on 03/11/2001 10:00:00 AM\nTo: Ann Lee\ncc:\nSubject: x\n\nhis words",
        ">...his words",
        "On Mon, 11 Mar 2024 at 10:00, Bob <b@example.org\n> wrote:\n\n> his words",
        "Op ma 11 mrt 2024 om 10:00 schreef Bob <b@example.org\n>:\n\n> his words",
        "-------- Weitergeleitete Nachricht --------\nBetreff: x\nVon: Bob\n\nhis words",
        "Från: Bob\nSkickat: måndag\nTill: Ann\n\nhis words",
        "Von meinem iPhone gesendet",
        "-- \nAnn Lee\nHead of Sales",
        "Ann Lee\nHead of Sales\n+44 20 7946 0000",
        "Sent from my iPhone\n\n> his words",
    ],
)
def test_quotations_and_signatures_are_omitted(suffix):
    assert (
        extract_author_text(f"ok  will do\n- one\n>.< oops\n\n{suffix}\n", "Ann Lee")
        == "ok  will do\n- one\n>.< oops"
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("On Monday, Bob wrote:\n> when?\n\nat 8\n\n> where?\n\nmine", "at 8\n\nmine"),
        ("see u\n\nCheers,\nAnnie\nAcme Ltd\n\nPS bring cake", "see u\n\nCheers,\n\nPS bring cake"),
        ("Thanks,\nthat helps a lot.\nOn Monday i wrote: nothing",) * 2,
        ("On the form that you sent I wrote:\nplease call",) * 2,
    ],
)
def test_inline_replies_and_postscripts_are_kept(body, expected):
    assert extract_author_text(body, "Ann Lee") == expected


def test_mbox_and_eml(load_file):
    plain, html_message = EmailMessage(), EmailMessage()
    plain["From"], html_message["From"] = "Zoë <Zoe@Example.org>", "bob@example.org"
    plain["Date"] = "Thu, 01 Feb 2024 10:00:00 +0100"
    plain.set_content("café?\nFrom here on\n", charset="iso-8859-15", cte="quoted-printable")
    plain.add_attachment("not her words", filename="a.txt")
    html_message.set_content("<div>ya<blockquote>café?</blockquote></div>", subtype="html")
    first = ("zoe@example.org", "café?\nFrom here on")
    assert load_file("a.eml", bytes(plain)).pairs == [first]
    mbox = b"".join(
        b"From x Thu Feb  1 10:00:00 2024\n" + bytes(item) + b"\n" for item in (plain, html_message)
    )
    pairs, _, corpus = load_file("Sent", mbox)
    assert pairs == [first, ("bob@example.org", "ya")]
    assert corpus.column("date")[0] == "2024-02-01T09:00:00"


def test_mail_without_a_charset_and_with_flowed_lines(load_file):
    data = (
        "From: Zoë <z@example.org>\nContent-Type: text/plain; format=flowed\n\nit’s one \n line\n"
    )
    pairs, _, corpus = load_file("a.eml", data)
    assert pairs == [("z@example.org", "it’s one line")]
    assert corpus.column("sender_name")[0] == "Zoë"


def test_log_date_rolls_over_to_the_next_year(load_file):
    log = "**** BEGIN LOGGING AT Tue Dec 31 23:00:00 2024\nJan 01 00:10:00 <ann>\thi\n"
    assert load_file("a.log", log).corpus.column("date")[0] == "2025-01-01T00:10:00"


@pytest.mark.parametrize(
    ("header", "author"), [("Lee, Ann <A@example.org>", "a@example.org"), ("Ann Lee", "Ann Lee")]
)
def test_nonstandard_from_headers(load_file, header, author):
    assert load_file("a.eml", f"From: {header}\n\nhi\n").pairs == [(author, "hi")]


@pytest.mark.parametrize(
    ("subtype", "parts"),
    [
        ("alternative", [("text/plain", ""), ("text/html", "<div>one<br>two</div>")]),
        ("mixed", [("text/plain", "one"), ("image/png", "x"), ("text/plain", "two")]),
    ],
)
def test_body_is_extracted_from_multipart_messages(load_file, subtype, parts):
    body = "".join(f"--b\nContent-Type: {type_}\n\n{text}\n" for type_, text in parts)
    mail = f"From: a@example.org\nContent-Type: multipart/{subtype}; boundary=b\n\n{body}--b--\n"
    assert load_file("a.eml", mail).pairs == [("a@example.org", "one\ntwo")]


def test_line_that_begins_with_from_does_not_end_a_message(load_file):
    text = "hi\n\nFrom 9:00 to 10:30 im out\nring later"
    mbox = f"From - Mon Jan 01 10:00:00 2024\nFrom: a@example.org\n\n{text}\n"
    assert load_file("a.mbox", mbox).pairs == [("a@example.org", text)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
@pytest.mark.slow
def test_mail_with_any_line_ends(load_file, encoding, line_ending):
    mail = "From: a@example.org\nContent-Transfer-Encoding: quoted-printable\n\nso=\noo\ngud\n"
    mbox = f"From - Mon Jan 01 10:00:00 2024\n{mail}\n" * 2
    for name, text, count in [("a.eml", mail, 1), ("a.mbox", mbox, 2)]:
        data = text.replace("\n", line_ending).encode(encoding)
        assert load_file(name, data).pairs == [("a@example.org", "sooo\ngud")] * count


@pytest.mark.parametrize(
    "html",
    [
        # Gmail
        '<div>hi</div><br><div class="gmail_quote"><div class="gmail_attr">Bob 님이 작성:<br></div>'
        '<blockquote class="gmail_quote">when?</blockquote><div>at 8</div>'
        '<blockquote class="gmail_quote">where?</blockquote><div>mine</div></div>'
        '<div class="gmail_signature">Acme</div>',
        # Apple Mail
        "hi<div><br></div><div>On 11 Mar 2024, at 10:00, Bob wrote:</div>"
        '<blockquote type="cite">when?</blockquote>at 8<blockquote type="cite">where?</blockquote>'
        '<blockquote style="margin: 0 0 0 40px; border: none">mine</blockquote>',
        # Thunderbird
        '<div class="moz-cite-prefix">hi<br><br>Op 11-03-2024 om 10:00 schreef Bob:<br></div>'
        '<blockquote type="cite">when?<blockquote>older</blockquote>so?</blockquote>'
        '<p>at 8</p><p>mine</p><pre class="moz-signature">-- \nAcme</pre>',
        # Outlook
        "<p>hi<o:p></o:p></p><p><o:p>&nbsp;</o:p></p><p>at <st1:time>8</st1:time></p><p>mine</p>"
        "<div><p><b>From:</b> Bob<br><b>Sent:</b> Monday<br><b>To:</b> Ann</p></div><p>when?</p>",
        # a forward from Gmail
        '<div>hi<div><br></div><div>at 8<br><br>mine</div></div><div class="gmail_quote">'
        '<div class="gmail_attr">전달된 메일</div><div>when?<blockquote>x</blockquote></div></div>',
    ],
)
def test_html_mail_keeps_inline_replies(load_file, html):
    mail = f"From: a@example.org\nContent-Type: text/html; charset=utf-8\n\n{html}"
    assert load_file("a.eml", mail).pairs == [("a@example.org", "hi\n\nat 8\n\nmine")]


@pytest.mark.parametrize("signature", ["Ann", "-- \nAnn Lee\nAcme", "Sent from my iPhone"])
def test_replies_below_a_signature_are_kept(signature):
    body = f"see below\n\n{signature}\n\n> when?\n\nat 8\n\n> bye\n\nAnn Lee\nAcme"
    assert extract_author_text(body, "Ann Lee") == "see below\n\nat 8"


def test_mail_that_outlook_saved_as_text(load_file):
    mail = (
        "From:\tAnn Lee <a@example.org>\nSent:\tMonday, March 11, 2024 10:00 AM\nTo:\tBob\n\n"
        "see this<https://a.example/b> ok\n[cid:image001.png@01DA.5F]\n\n"
        "From: Bob\nSent: Sunday\nTo: Ann\n\nhis words"
    )
    pairs, _, corpus = load_file("a.txt", mail)
    assert pairs == [("a@example.org", "see this ok")]
    assert corpus.column("date")[0] == "2024-03-11T10:00:00"


def test_mailing_list_archive(load_file):
    headers = [
        "From: 'Ann' via Cats <cats@example.org>\nX-Original-From: Ann <a@example.org>",
        "From: Bob via Cats <cats@example.org>\nReply-To: Bob <b@example.org>",
        "From: Cy via Cats <cats@example.org>\nReply-To: Cats <cats@example.org>",
        "From: d@example.org\nAuto-Submitted: auto-replied",
    ]
    pairs, report, _ = load_file("a.mbox", "".join(f"From \n{item}\n\nhi\n\n" for item in headers))
    assert [author for author, _ in pairs] == ["a@example.org", "b@example.org", "Cy"]
    assert report.skipped[0].row_numbers == [4]


@pytest.mark.parametrize(
    ("name", "chat"),
    [
        (
            "_chat.txt",
            "[31/12/2024, 21:41:00] Ann: hi\r\n"
            "\u200e[31/12/2024, 21:42:00] Bob: a.txt \u200e<attached: a b.txt>\r\n",
        ),
        (
            "WhatsApp Chat with Bob.txt",
            "31/12/2024, 21:41 - Ann: hi\n31/12/2024, 21:42 - Bob: a b.txt (file attached)\n",
        ),
        (
            "result.json",
            json.dumps(
                {"messages": [{"from": "Ann", "from_id": "u", "file": "a b.txt", "text": "hi"}]}
            ),
        ),
    ],
)
def test_chat_attachments_are_excluded(load_file, build_zip, name, chat):
    export = build_zip({name: chat, "a b.txt": "anyone's", "note.txt": "whose?"})
    assert set(load_file("export.zip", export).pairs) == {("Ann", "hi"), (None, "whose?")}
