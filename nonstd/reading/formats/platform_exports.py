"""Structured exports: Telegram, Messenger, X, SMS Backup & Restore, the Blog Authorship Corpus."""

import html
import re
from collections.abc import Iterator
from typing import Any

lazy from rapidfuzz.fuzz import ratio

from nonstd.errors import InputError
from nonstd.reading.decoding import decode_text
from nonstd.reading.formats.json_records import parse_json
from nonstd.reading.omissions import mark_text
from nonstd.reading.platforms import unescape_entities
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport, SkipReason
from nonstd.reading.tables import ACCOUNT_COLUMN, OWNER_NAME, Record, RowBatch, batch_records

_TELEGRAM_SIGNATURE = re.compile(
    r'"type":\s*"(personal_chat|bot_chat|saved_messages|(private|public)_(\w*group|channel))"'
    r'|"about":\s*"[^"]*Telegram'
)


def is_telegram_export(head: str) -> bool:
    has_fields = any(f'"{key}"' in head for key in ("from_id", "date_unixtime", "text_entities"))
    has_messages = bool(re.search(r'"type":\s*"message"', head)) and '"from"' in head
    if head.lstrip().startswith("["):
        return has_fields and has_messages
    is_export = '"messages"' in head and (has_fields or has_messages)
    return head.lstrip().startswith("{") and (is_export or bool(_TELEGRAM_SIGNATURE.search(head)))


def read_telegram_export(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    """Read Telegram Desktop's JSON export of one chat or of a whole account."""
    report.platform = "telegram"
    export = parse_json(file)
    export = {"messages": export} if isinstance(export, list) else export
    chat_lists = [export.get(key, {}).get("list", []) for key in ("chats", "left_chats")]
    chats = [export] if "messages" in export else [chat for chats in chat_lists for chat in chats]
    return batch_records(_parse_telegram_messages(chats, report))


def _parse_telegram_messages(
    chats: list[dict[str, Any]], report: FileReport
) -> Iterator[tuple[int, Record]]:
    messages = ((chat, message) for chat in chats for message in chat.get("messages", []))
    for number, (chat, message) in enumerate(messages, start=1):
        if message.get("type", "message") != "message":
            report.skip_rows(SkipReason.SYSTEM_NOTICE, number)
            continue
        text = _join_telegram_entities(message.get("text") or "")
        if "forwarded_from" in message or "via_bot" in message:
            text = mark_text(text, "automatic" if "via_bot" in message else "forward")
        # Names are not unique, and a deleted account has none, so the id identifies the author.
        account = re.sub(r"^(?=\d)", "user", message.get("from_id") or "")
        record = {"author": message.get("from"), ACCOUNT_COLUMN: account, "text": text}
        record |= {"kind": "chat", "date": message.get("date") or message.get("date_unixtime")}
        yield number, record | ({"chat": chat.get("name")} if len(chats) > 1 else {})


def _join_telegram_entities(text: str | list[str | dict[str, str]]) -> str:
    """Concatenate the entities of a formatted message, marking its block quotes."""
    if isinstance(text, str):
        return text
    entities = ({"text": item} if isinstance(item, str) else item for item in text)
    return "".join(
        mark_text(entity["text"], "quotation")
        if entity.get("type") == "blockquote"
        else entity["text"]
        for entity in entities
    )


_EDITED_SUFFIX = " (edited)"
_EDIT_WINDOW_MS = 15 * 60 * 1000  # Instagram allows edits for this long
_MIN_EDIT_SIMILARITY = 60  # percent, between a message and its edited version


def is_messenger_export(head: str) -> bool:
    """In a large group, the list of participants can fill the whole `head`."""
    has_messages = '"sender_name"' in head and '"timestamp_ms"' in head
    if not head.lstrip().startswith("{") or re.match(r"\s*\{.*\}\s*\n\s*\{", head):
        return False
    return ('"messages"' in head and has_messages) or bool(
        re.match(r'\s*\{\s*"participants":\s*\[\s*\{\s*"name"[^\]]*\Z', head)
    )


def read_messenger_export(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    """Read the JSON export of Facebook Messenger or Instagram, which lists newest first."""
    report.platform = "messenger"
    messages = list(enumerate(parse_json(file)["messages"], start=1))[::-1]
    return batch_records(_parse_messenger_messages(messages))


def _parse_messenger_messages(messages: list[tuple[int, Any]]) -> Iterator[tuple[int, Record]]:
    superseded = _find_superseded_versions([message for _, message in messages])
    for index, (number, message) in enumerate(messages):
        text = _repair_mojibake(message.get("content") or "")
        is_event = message.get("type") in ("Subscribe", "Unsubscribe", "Call") or "users" in message
        if is_event or "call_duration" in message or message.get("is_unsent"):
            text = mark_text(text, "notice")
        elif index in superseded:
            text = mark_text(text, "version")
        record = {"author": _repair_mojibake(message.get("sender_name") or ""), "text": text}
        yield number, record | {"date": message.get("timestamp_ms"), "kind": "chat"}


def _find_superseded_versions(messages: list[Any]) -> set[int]:
    """Instagram exports an edit as a new message, with no reference to the original."""
    superseded = set()
    for index, message in enumerate(messages):
        if not (text := (message.get("content") or "").rstrip()).endswith(_EDITED_SUFFIX):
            continue
        text = text.removesuffix(_EDITED_SUFFIX)
        similarities = {
            other_index: ratio(text, (other.get("content") or "").removesuffix(_EDITED_SUFFIX))
            for other_index in range(max(index - 20, 0), index)
            if (other := messages[other_index]).get("sender_name") == message.get("sender_name")
            and float(message["timestamp_ms"]) - float(other["timestamp_ms"]) <= _EDIT_WINDOW_MS
            and other_index not in superseded
        }
        best = max(similarities, key=lambda key: (similarities[key], key), default=None)
        if best is not None and similarities[best] >= _MIN_EDIT_SIMILARITY:
            superseded.add(best)
    return superseded


def _repair_mojibake(text: str) -> str:
    """Meta escapes every UTF-8 byte as a separate character: ’ is written â\\x80\\x99."""
    return text if text.isascii() or max(text) > "\xff" else decode_text(text.encode("latin-1"))


def read_slack_names(file: InputFile) -> dict[str, str]:
    """Map the account ids in Slack's users.json to names."""
    return {
        user["id"]: user.get("real_name")
        or user.get("profile", {}).get("real_name")
        or user["name"]
        for user in parse_json(file)
        if re.fullmatch(r"[UW][A-Z\d]+", user["id"])
    }


_X_ASSIGNMENT = re.compile(r"\s*(?:window\.YTD\.(\w+)\.part\d+|Grailbird\.data\.(tweets)_\w+)\s*=")
# The archive's other files list likes, followers and similar data.
_X_TEXT_VARIABLE = re.compile(r"((deleted|community|note)_)?tweets?|direct_messages?(_group)?")


def is_x_archive(head: str) -> bool:
    return bool(_X_ASSIGNMENT.match(head))


def read_x_archive(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    """Read posts or direct messages from an X archive: JSON in a JavaScript assignment."""
    assignment = _X_ASSIGNMENT.match(file.read_head())
    if not assignment or not _X_TEXT_VARIABLE.fullmatch(assignment[1] or assignment[2]):
        raise InputError("This part of an X archive holds no one's own texts. Load tweets.js.")
    report.platform = "x"
    return batch_records(enumerate(_parse_x_entries(file), start=1))


def read_x_names(file: InputFile) -> dict[str, str]:
    """Map the owner and the account id in X's account.js to the username."""
    account = parse_json(file, prefix_end="=")[0]["account"]
    return dict.fromkeys([OWNER_NAME, account["accountId"]], account["username"])


def _parse_x_entries(file: InputFile) -> Iterator[Record]:
    directory_author = file.author if file.author != "data" else None
    owner = (
        file.options.author or file.account_names.get(OWNER_NAME) or directory_author or OWNER_NAME
    )
    for entry in parse_json(file, prefix_end="="):
        for event in entry.get("dmConversation", {}).get("messages", []):
            if message := event.get("messageCreate"):
                sender = message.get("senderId")
                author = owner if sender in file.account_names else sender
                yield _build_x_record(message, message.get("text"), author) | {"kind": "chat"}
        if note := entry.get("noteTweet"):
            yield _build_x_record(note, note.get("core", {}).get("text"), owner)
        elif "dmConversation" not in entry:
            post = entry.get("tweet", entry)
            text = post.get("full_text") or post.get("text")
            if retweeted := post.get("retweeted_status"):
                text = f"RT @{retweeted.get('user', {}).get('screen_name', 'someone')}: {text}"
            yield _build_x_record(post, text, post.get("user", {}).get("screen_name") or owner)


def _build_x_record(entry: dict[str, Any], text: str | None, author: str) -> dict[str, str | None]:
    return {
        "id": entry.get("id_str") or entry.get("id") or entry.get("noteTweetId"),
        "author": author,
        "text": unescape_entities(text or ""),
        "date": entry.get("created_at") or entry.get("createdAt"),
    }


# SMS Backup & Restore writes an emoji as two surrogates and does not escape line breaks. XML
# parsers reject the former and turn the latter into spaces, so tags are matched by pattern.
_SMS_TAG = re.compile(r"""<(sms|mms|part|addr|/mms)\b((?:\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)""")
_XML_ATTRIBUTE = re.compile(r"""([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_XML_ENTITY = re.compile(r"&#(\d{1,7});|&#?\w+;")
_INBOX_TYPE, _SENDER_ADDRESS_TYPE = "1", "137"


def is_sms_backup(head: str) -> bool:
    return bool(re.match(r"\s*(<\?[^>]*>\s*|<!--[\s\S]*?-->\s*)*<smses\b", head))


def read_sms_backup(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    """Read the XML file of SMS Backup & Restore."""
    report.platform = "sms"
    messages = list(_parse_sms_messages(file.read_text()))
    # A group's names are not in the order of its numbers, so names come from private chats only.
    contacts = {
        _normalize_phone_number(fields.get("address", "")): fields["contact_name"]
        for fields in messages
        if fields.get("contact_name", "(Unknown)") != "(Unknown)"
        and "~" not in fields.get("address", "")
    }
    return batch_records(
        enumerate((_build_sms_record(fields, contacts) for fields in messages), start=1)
    )


def _parse_sms_messages(markup: str) -> Iterator[dict[str, str]]:
    mms: dict[str, str] = {}
    for tag in _SMS_TAG.finditer(markup):
        fields = {
            name: _XML_ENTITY.sub(_decode_entity, double_quoted or single_quoted)
            for name, double_quoted, single_quoted in _XML_ATTRIBUTE.findall(tag[2])
            if name != "data" and (name == "body" or double_quoted != "null")
        }
        if tag[1] == "sms":
            yield fields | {"msg_box": fields.get("type", "")}
        elif tag[1] == "mms":
            mms = fields
        elif tag[1] == "part" and fields.get("ct") == "text/plain":
            mms["body"] = "\n".join(filter(None, [mms.get("body"), fields.get("text")]))
        elif tag[1] == "addr" and fields.get("type") == _SENDER_ADDRESS_TYPE:
            mms["from"] = fields.get("address", "")
        elif tag[1] == "/mms":
            yield mms


def _normalize_phone_number(address: str) -> str:
    """Keep the last 10 digits, because one number occurs with and without its country code."""
    return re.sub(r"[\s()+-]", "", address)[-10:]


def _build_sms_record(fields: dict[str, str], contacts: dict[str, str]) -> Record:
    address, box = fields.get("address", ""), fields.get("msg_box")
    sender = fields.get("from", "") if "~" in address else address
    contact = contacts.get(_normalize_phone_number(sender)) or sender
    author = contact if box == _INBOX_TYPE else box and OWNER_NAME
    record = {"author": author, "text": fields.get("body"), "date": fields.get("date")}
    return record | {"address": address, "kind": "chat"}


def _decode_entity(entity: re.Match[str]) -> str:
    is_surrogate = entity[1] and 0xD800 <= int(entity[1]) <= 0xDFFF
    return chr(int(entity[1])) if is_surrogate else html.unescape(entity[0])


_BLOG_FILE_NAME = re.compile(
    r"(?P<author>[^.]+)\.(?P<gender>male|female)\.(?P<age>\d+)\.(?P<industry>.+)\.(?P<sign>\w+)"
)
_BLOG_DATE = re.compile(rb"<date>([^<]*)</date>")


def is_blog_corpus(head: str) -> bool:
    return "<Blog>" in head[:200]


def read_blog_corpus(file: InputFile, report: FileReport) -> Iterator[RowBatch]:
    """Read one blogger's file of the Blog Authorship Corpus, with the labels in its name.

    The files are not well-formed XML and mix encodings, so posts are split as bytes and decoded
    separately.
    """
    return batch_records(_parse_blog_posts(file))


def _parse_blog_posts(file: InputFile) -> Iterator[tuple[int, Record]]:
    match = _BLOG_FILE_NAME.fullmatch(file.path.stem)
    labels = match.groupdict() if match else {"author": file.author or file.path.stem}
    metadata, *segments = file.read_bytes().split(b"<post>")
    for number, segment in enumerate(segments, start=1):
        date = _BLOG_DATE.search(metadata)
        post, _, metadata = segment.partition(b"</post>")
        # The corpus replaces every link by "urlLink", and pads every post with whitespace.
        text = file.decode_content(post.replace(b"\0", b"")).replace("urlLink", "")
        record = {"id": f"{labels['author']}:{number}", "text": unescape_entities(text).strip()}
        yield number, record | {"date": decode_text(date[1]) if date else None} | labels
