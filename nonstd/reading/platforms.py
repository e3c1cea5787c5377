"""Rules for tables exported from a known platform, whose columns identify authors and notices."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from nonstd.formatting import format_list
from nonstd.reading.mail_structure import ADDRESS, parse_printed_mail, parse_sender
from nonstd.reading.omissions import get_markers
from nonstd.reading.single_author_check import SPEECH_WARNING
from nonstd.reading.sources import InputFile
from nonstd.reading.summary import FileReport, NoteType
from nonstd.reading.tables import (
    ACCOUNT_COLUMN,
    OWNER_NAME,
    ROLE_TIERS,
    STRING_TYPE,
    RowBatch,
    build_column_error,
    build_string_array,
    find_role_columns,
    normalize_column_name,
    repeat_string,
)
lazy from nonstd.reading.formats.mail import parse_raw_mail
lazy from nonstd.reading.formats.web_pages import flatten_inline_tags, parse_html, render_text

_TRUE_VALUE = r"(?i)^(true|1|1\.0|yes)$"
_SAMPLE_ROW_COUNT = 200
# Another column is suggested as the text if its mean word count reaches both of these: a multiple
# of the text column's, and an absolute minimum.
_MIN_WORD_RATIO, _MIN_MEAN_WORDS = 3, 10
# Typical output of HTML escaping. An author who types entities leaves other characters unescaped.
_ESCAPED_TEXT = r"&lt;3|&gt;[._]&lt;|\s&amp;\s|(?m:^&gt;)|[\s=-]&gt;\s|\w&#0?39;\w"
_UNESCAPED_TEXT = r"[<>]|&(\s|$)"
_EVENT_TYPE = (
    r"(?i)^((system|service)([ _]?message)?|notice|joined|join|leave|left|missed[ _]call)$"
)
_HTML_CELL = r"(?is)^\s*<(p|div|html|blockquote)[\s>].*</\w+>\s*$"
_SLACK_LINK = re.compile(r"<([@#!])?([^<>|]+)(?:\|([^<>]*))?>")

_MESSAGE_SUFFIX = r"([ _-]?(sms|mms|i?messages?|text|items?))?"
_SENT_VALUE = (
    r"(?i)^\s*([sm]ms\W+|i?message\W+)?(sent|out|outgoing|outbox|outbound|drafts?|gesendet|envoyée?|enviado|inviato"
    rf"|verzonden){_MESSAGE_SUFFIX}\s*$"
)
_RECEIVED_VALUE = (
    r"(?i)^\s*([sm]ms\W+|i?message\W+)?(received|in|incoming|inbox|inbound|empfangen|reçue?|recibido|recebido|ricevuto"
    rf"|ontvangen){_MESSAGE_SUFFIX}\s*$"
)
_DIRECTION_VALUE = re.compile(r"(?i)(sent|received|incoming|outgoing|inbox|inbound|outbound)\b")
_DIRECTION_COLUMN = re.compile("type|direction|msgbox|box|folder|messagetype|typ|sentreceived")
_SENDER_COLUMN = re.compile("from|sender|author|writer|sentby|absender")
_SENT_FLAG_COLUMNS = ("isfromme", "fromme", "keyfromme", "issent", "issender", "sent", "outgoing")
_CONTACT_COLUMNS = "contactname contact party address number phone phonenumber handleid"


class _MessageTable:
    """A mutable batch whose columns have their roles. Methods take normalized column names."""

    def __init__(self, table: pa.Table, file: InputFile, report: FileReport) -> None:
        self.file, self.report = file, report
        table = table.combine_chunks()
        self.columns = {name: table[name].chunk(0) for name in table.column_names}
        self.texts: pa.Array = self.columns.pop("text")
        # Normalized name -> key of `columns`. The author column also keeps its original name.
        self.names = {normalize_column_name(name): name for name in self.columns}
        if "author" in self.columns and report.author_column:
            self.names.setdefault(normalize_column_name(report.author_column), "author")

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def has_default_author(self) -> bool:
        """Whether no option overrides the detection of the author column."""
        return self.file.options.author_column is None and self.file.options.author_from != "sheet"

    @property
    def has_no_author(self) -> bool:
        return self.file.options.author_column == ""

    @property
    def has_sender_column(self) -> bool:
        """Whether the author column has a name such as "From", rather than one such as "Name"."""
        return bool(_SENDER_COLUMN.match(normalize_column_name(self.report.author_column or "")))

    @property
    def unassigned_columns(self) -> list[str]:
        return [
            name for name in self.columns if name not in ROLE_TIERS and name in self.report.columns
        ]

    @property
    def nulls(self) -> pa.Array:
        return pa.nulls(len(self), STRING_TYPE)

    def has_column(self, pattern: str) -> bool:
        return any(
            re.fullmatch(pattern, normalize_column_name(name)) for name in self.report.columns
        )

    def get_column(self, name: str) -> pa.Array | None:
        return self.columns.get(self.names.get(name, ""))

    def match_column(self, name: str, pattern: str) -> pa.Array:
        """Return a mask of the rows whose cell contains `pattern`; all false without the column."""
        column = self.get_column(name) or self.nulls
        return pc.match_substring_regex(column, pattern).fill_null(False)

    def match_texts(self, pattern: str) -> pa.Array:
        return pc.match_substring_regex(self.texts, pattern).fill_null(False)

    def match_filled(self, name: str) -> pa.Array:
        is_missing = self.match_column(name, r"^\s*(NA|[Nn]a[Nn]|None|null|[Ff]alse)?\s*$")
        return pc.and_not((self.get_column(name) or self.nulls).is_valid(), is_missing)

    def compute_share(self, mask: pa.Array) -> float:
        """Return the number of true values in `mask` divided by the table's row count."""
        return (pc.sum(mask).as_py() or 0) / len(self)

    def compute_match_share(self, name: str, pattern: str) -> float:
        return self.compute_share(self.match_column(name, pattern))

    def mark_rows(self, mask: pa.Array, reason: str) -> None:
        """Mark the non-blank texts in `mask` for omission."""
        if self.compute_share(mask):
            opening, closing, separator = (
                pa.scalar(value, STRING_TYPE) for value in (*get_markers(reason), "")
            )
            marked = pc.binary_join_element_wise(opening, self.texts, closing, separator)
            has_text = pc.invert(_match_blank(self.texts))
            self.texts = pc.if_else(pc.and_(mask.fill_null(False), has_text), marked, self.texts)

    def transform_texts(self, pattern: str, transform: Callable[[str], str]) -> None:
        """Apply `transform` to the texts that contain `pattern`."""
        mask = self.match_texts(pattern)
        new_texts = [transform(text) for text in self.texts.filter(mask).to_pylist()]
        self.texts = pc.replace_with_mask(self.texts, mask, build_string_array(new_texts))


def _match_blank(column: pa.Array) -> pa.Array:
    return pc.match_substring_regex(column, r"^\s*(\(Unknown\))?$").fill_null(True)


def _is_slack_table(table: _MessageTable) -> bool:
    has_timestamps = table.compute_match_share("ts", r"^\d{9,}\.") > 0
    return has_timestamps + table.has_column("user") + table.has_column("subtype|botid") > 1


def _apply_slack_rules(table: _MessageTable) -> None:
    users, account_names = table.get_column("user"), table.file.account_names
    if users is not None and table.has_default_author:
        profile_names = table.get_column("userprofilerealname") or table.nulls
        pairs = zip(users.to_pylist(), profile_names.to_pylist(), strict=True)
        authors = [account_names.get(user) or name or user for user, name in pairs]
        table.columns |= {"author": build_string_array(authors), ACCOUNT_COLUMN: users}
        table.report.author_column = "user"
    subtypes = table.get_column("subtype") or table.nulls
    message_subtype = "^(thread_broadcast|reply_broadcast|me_message|file_share|bot_message|)$"
    table.mark_rows(pc.invert(pc.match_substring_regex(subtypes, message_subtype)), "notice")
    table.mark_rows(table.match_texts(r"^<@[^<>]+> (uploaded|shared) a file"), "notice")
    table.mark_rows(pc.equal(subtypes, "bot_message"), "automatic")
    table.mark_rows(table.match_column("botid", "."), "automatic")
    table.mark_rows(table.match_column("user", "^USLACKBOT$"), "automatic")

    def restore_link_text(link: re.Match[str]) -> str:
        sigil, target, label = link.groups()
        if sigil == "@":
            return "@" + (account_names.get(target) or label or target)
        return {"#": "#", "!": "@"}.get(sigil, "") + (label or target).lstrip("@")

    table.transform_texts("<", lambda text: _SLACK_LINK.sub(restore_link_text, text))
    if (timestamps := table.get_column("ts")) is not None:
        table.columns.setdefault("date", timestamps)


def _is_discord_table(table: _MessageTable) -> bool:
    return table.has_column("authorid") and table.has_column("attachments|authordiscriminator")


def _apply_discord_rules(table: _MessageTable) -> None:
    if (accounts := table.get_column("authorid")) is not None and table.has_default_author:
        # All deleted accounts share one id.
        authors = table.columns.get("author", accounts)
        is_deleted = pc.match_substring_regex(authors, "^Deleted User(#|$)")
        table.columns[ACCOUNT_COLUMN] = pc.if_else(is_deleted.fill_null(False), None, accounts)
    if (types := table.get_column("type")) is not None:
        is_message = pc.match_substring_regex(types, "^(Default|Reply|0|19|)$")
        table.mark_rows(pc.invert(is_message), "notice")
    table.mark_rows(table.match_column("authorisbot", _TRUE_VALUE), "automatic")


def _is_reddit_table(table: _MessageTable) -> bool:
    return table.has_column("subreddit\\w*|selftext|linkid")


def _apply_reddit_rules(table: _MessageTable) -> None:
    if not table.file.options.text_column and (posts := table.get_column("selftext")) is not None:
        table.texts = pc.coalesce(table.texts, posts)
    table.mark_rows(table.match_column("author", "^AutoModerator$"), "automatic")


def _is_x_table(table: _MessageTable) -> bool:
    return table.has_column(
        "(user)?screenname|retweet\\w*|isretweet|tweetid|referencedtweets|edithistorytweetids"
    )


def _apply_x_rules(table: _MessageTable) -> None:
    if not table.file.options.text_column:  # "text" is truncated at 140 characters
        full_texts = (table.get_column(name) for name in ("extendedtweetfulltext", "fulltext"))
        table.texts = pc.coalesce(*filter(None, full_texts), table.texts)
    for name in table.names:
        if re.fullmatch("retweetedstatus(id|text|fulltext|userid|userscreenname)?", name):
            table.mark_rows(table.match_filled(name), "forward")
    table.mark_rows(table.match_column("isretweet", _TRUE_VALUE), "forward")
    table.mark_rows(table.match_column("referencedtweets", r"""["']retweeted["']"""), "forward")


def _is_messenger_table(table: _MessageTable) -> bool:
    return table.has_column("isunsent")


def _apply_messenger_rules(table: _MessageTable) -> None:
    table.mark_rows(table.match_column("isunsent", _TRUE_VALUE), "notice")
    table.mark_rows(table.match_column("type", "^placeholder$"), "notice")


def _is_mail_table(table: _MessageTable) -> bool:
    authors = table.columns.get("author") or table.get_column("fromaddress")
    has_addresses = (
        authors is not None and table.compute_share(pc.match_substring(authors, "@")) > 0.5
    )
    has_recipients = table.has_column("to|toname|toaddress|recipients?|cc")
    has_subject = table.has_column("subject|betreff|objet|asunto")
    if has_addresses + has_recipients + has_subject > 1:
        return True
    texts = [text for text in table.texts[:10].to_pylist() if text]
    return sum(bool(parse_printed_mail(text)) for text in texts) * 2 > len(texts)


def _apply_mail_rules(table: _MessageTable) -> None:
    authors = table.columns.get("author") or table.nulls
    addresses = table.get_column("fromaddress") or table.nulls
    rows = []
    for text, author, address in zip(
        table.texts.to_pylist(), authors.to_pylist(), addresses.to_pylist(), strict=True
    ):
        if table.has_default_author and address and ADDRESS.fullmatch(address):
            author = f"{author or ''} <{address}>"
        name, author = parse_sender(author or "")
        text = (text or "").replace("\r\n", "\n").strip("\n").rstrip()
        row = {"text": text, "author": author, "sender_name": name}
        rows.append(row | _parse_cell_headers(text, author, table.file))
    table.texts = build_string_array([row["text"] for row in rows])
    for key in ("author", "sender_name", "date"):
        values = build_string_array([row.get(key) or None for row in rows])
        if values.null_count < len(values) and (key != "author" or not table.has_no_author):
            table.columns[key] = pc.coalesce(values, table.columns.get(key, values))


def _parse_cell_headers(text: str, author: str, file: InputFile) -> dict[str, str]:
    """Return the fields of a mail that includes its headers. Another sender's mean a forward."""
    if not (mail := parse_printed_mail(text)):
        return {}
    if mail.is_raw:
        record = parse_raw_mail(text.encode(), file.with_text(""))
        return {key: value for key, value in record.items() if value is not None}
    name, address = parse_sender(mail.sender)
    if author and author.casefold() not in mail.sender.casefold():
        return {}
    return {"text": mail.text, "author": address, "sender_name": name, "date": mail.date or ""}


def _is_sms_table(table: _MessageTable) -> bool:
    return _match_sent_messages(table) is not None


def _apply_sms_rules(table: _MessageTable) -> None:
    """Assign sent messages to the owner: a phone's table names the contact in both directions."""
    is_sent = _match_sent_messages(table)
    assert is_sent is not None
    authors = table.columns.get("author")
    if authors is not None and _has_true_senders(table, is_sent):
        is_unnamed_owner = pc.and_(is_sent, _match_blank(authors))
        table.columns["author"] = pc.if_else(is_unnamed_owner, OWNER_NAME, authors)
        return
    contacts = [
        pc.if_else(_match_blank(column), None, column)
        for column in (authors, *map(table.get_column, _CONTACT_COLUMNS.split()))
        if column is not None
    ]
    table.columns["author"] = pc.if_else(is_sent, OWNER_NAME, pc.coalesce(*contacts, table.nulls))


def _match_sent_messages(table: _MessageTable) -> pa.Array | None:
    """Return a mask of the owner's messages, or None if no column gives the direction."""
    for name in _SENT_FLAG_COLUMNS:
        if table.compute_match_share(name, r"(?i)^(true|false|[01](\.0)?|yes|no)$") > 0.5:
            return table.match_column(name, _TRUE_VALUE)
    for name, values in ((name, table.get_column(name)) for name in table.names):
        is_direction = _DIRECTION_COLUMN.fullmatch(name)
        if values is None or not (is_direction or _DIRECTION_VALUE.match(values[0].as_py() or "")):
            continue
        is_sent = table.match_column(name, _SENT_VALUE)
        is_received = table.match_column(name, _RECEIVED_VALUE)
        # A "status" column with only "sent" describes delivery, not direction.
        if table.compute_share(pc.or_(is_sent, is_received)) > 0.5 and (
            is_direction or table.compute_share(is_received)
        ):
            return is_sent
        if not is_direction or not table.has_column("address"):
            continue
        # Android's box codes: 1 is the inbox, and 2 to 6 hold the owner's messages.
        if table.compute_match_share(name, "^[1-6]$") > 0.9:
            return pc.not_equal(values, "1").fill_null(False)
        # Signal's backups store the box in the lowest five bits of a bit field.
        if table.compute_match_share(name, r"^\d{2,18}$") == 1:
            boxes = [int(value) % 32 for value in values.to_pylist()]
            if 20 in boxes or 23 in boxes:
                return pa.array([box != 20 for box in boxes])
    return None


def _has_true_senders(table: _MessageTable, is_sent: pa.Array) -> bool:
    """Even a "From" column holds the contact if a name occurs in both directions."""
    authors = table.columns["author"]
    sent_names, received_names = (
        set(authors.filter(mask).to_pylist()) for mask in (is_sent, pc.invert(is_sent))
    )
    return table.has_sender_column and not (sent_names & received_names) - {None, ""}


@dataclass(frozen=True)
class _Platform:
    name: str
    title: str
    is_match: Callable[[_MessageTable], bool]
    apply_rules: Callable[[_MessageTable], None]
    genre: str | None = None  # value of the `kind` column
    escapes_html: bool = False  # whether it writes &, < and > as entities


_PLATFORMS = (
    _Platform("slack", "Slack", _is_slack_table, _apply_slack_rules, "chat", escapes_html=True),
    _Platform("discord", "Discord", _is_discord_table, _apply_discord_rules, "chat"),
    _Platform("reddit", "Reddit", _is_reddit_table, _apply_reddit_rules, escapes_html=True),
    _Platform("x", "X", _is_x_table, _apply_x_rules, escapes_html=True),
    _Platform("messenger", "Messenger", _is_messenger_table, _apply_messenger_rules, "chat"),
    _Platform("mail", "mail", _is_mail_table, _apply_mail_rules, "mail"),
    _Platform("sms", "SMS", _is_sms_table, _apply_sms_rules, "chat"),
)


def apply_platform_rules(
    batches: Iterable[RowBatch], file: InputFile, report: FileReport
) -> Iterator[RowBatch]:
    """Detect the platform of each table and apply its rules. Other formats pass through."""
    platform, is_escaped, current_columns, is_html = None, None, None, False
    for batch in batches:
        if not report.columns:
            yield batch
            continue
        options = file.options.select_sheet(report.current_sheet)
        table = _MessageTable(batch.table, replace(file, options=options), report)
        if current_columns is not report.columns:  # the first batch of a table
            current_columns, is_escaped = report.columns, None
            is_html = table.compute_share(table.match_texts(_HTML_CELL)) > 0.5
            platform = next((platform for platform in _PLATFORMS if platform.is_match(table)), None)
            report.platform = platform.name if platform else ""
            if platform:
                report.format = f"{report.format.partition(' (')[0]} ({platform.title})"
            else:
                _check_columns(table)
        _apply_generic_rules(table)
        if platform:
            platform.apply_rules(table)
            if platform.genre:
                table.columns.setdefault("kind", repeat_string(platform.genre, len(table)))
        if is_html:
            table.transform_texts("", _render_html_cell)
        elif is_escaped is None and table.compute_share(table.match_texts("&")):
            is_escaped = bool(platform and platform.escapes_html) or _has_escaped_texts(table)
        if is_escaped:
            table.transform_texts("&", unescape_entities)
        yield batch._replace(table=pa.table({"text": table.texts, **table.columns}))


def _apply_generic_rules(table: _MessageTable) -> None:
    """Mark forwards and notices by column names that many platforms use."""
    for name in table.names:
        if re.fullmatch("(forwarded|fwd)from(id|name)?", name):
            table.mark_rows(table.match_filled(name), "forward")
        elif re.fullmatch("(is)?forwarded|isforward", name):
            table.mark_rows(table.match_column(name, _TRUE_VALUE), "forward")
        elif re.fullmatch("(is)?(system|service)(message)?", name):
            table.mark_rows(table.match_column(name, _TRUE_VALUE), "notice")
        elif re.fullmatch("(message|msg|event|sub)?type", name):
            table.mark_rows(table.match_column(name, _EVENT_TYPE), "notice")


def _render_html_cell(markup: str) -> str:
    tree = flatten_inline_tags(parse_html(markup), {"//blockquote | //quote": "quotation"})
    return render_text(tree)


def unescape_entities(text: str) -> str:
    """Decode the HTML entities that end in a semicolon; a bare "&copy" is usually in a URL."""
    text = text.replace("&amp;#x200B;", "")  # Reddit's editor writes this for an empty paragraph
    return re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), text)


def _has_escaped_texts(table: _MessageTable) -> bool:
    texts = table.texts.filter(table.match_texts("&"))
    if not (escaped_share := table.compute_share(pc.match_substring_regex(texts, _ESCAPED_TEXT))):
        return False
    return escaped_share > 10 * table.compute_share(table.match_texts(_UNESCAPED_TEXT))


def _check_columns(table: _MessageTable) -> None:
    """Warn or raise if the columns of a table from no known platform may be misassigned."""
    report, options = table.report, table.file.options
    is_text_set = options.text_column or options.usual_columns
    if not is_text_set and (longer_column := _find_longer_text_column(table)):
        report.suggested_text_column = longer_column
        cause = f'The column "{longer_column}" holds far more text than "{report.text_column}"'
        if normalize_column_name(report.text_column or "") != "text":
            report.text_column = None
            raise build_column_error(cause, "text", report.columns)
        message = f"{cause}, which was read. Choose it if it is the one."
        report.add_note(NoteType.LONGER_TEXT_COLUMN, message, "text_column")
    is_author_set = (
        options.author or options.author_from or options.questioned or table.has_no_author
    )
    if "author" not in table.columns and not is_author_set and (names := table.unassigned_columns):
        message = f"No column has a usual name for the author. Is it {format_list(names)}?"
        report.add_note(NoteType.NO_AUTHOR_COLUMN, message, "author_column")
    if column := _find_ambiguous_direction_column(table):
        report.add_note(
            NoteType.AMBIGUOUS_DIRECTION,
            f'The column "{column}" says that some messages were sent. If the phone\'s owner sent '
            f'them, they are not by the person in "{report.author_column}": correct their author.',
        )
    if table.has_column("speaker") and table.has_column("utterance|transcript(ion)?|start(time)?"):
        report.add_note(NoteType.SPEECH_TRANSCRIPT, SPEECH_WARNING)


def _find_longer_text_column(table: _MessageTable) -> str | None:
    """Find a column with far more prose than the text column, such as "Essay" beside "Message"."""
    text_length = _compute_mean_word_count(table.texts[:_SAMPLE_ROW_COUNT].to_pylist())
    threshold = max(_MIN_WORD_RATIO * text_length, _MIN_MEAN_WORDS)
    lengths = {}
    for name in table.unassigned_columns:
        cells = table.columns[name][:_SAMPLE_ROW_COUNT].to_pylist()
        prose = [cell if cell and cell[0] not in "[{" else "" for cell in cells]
        # Exclude a prompt that the rows repeat, and a nested field such as "user.bio".
        is_repeated = len(set(prose) - {""}) * 2 <= sum(map(bool, prose))
        is_nested = re.fullmatch(r"\w+(\.\w+)+", name)
        if find_role_columns("text", [name]) or not (is_repeated or is_nested):
            lengths[name] = _compute_mean_word_count(prose)
    longest = max(lengths, key=lengths.__getitem__, default=None)
    return longest if longest and lengths[longest] >= threshold else None


def _compute_mean_word_count(cells: list[str | None]) -> float:
    return sum(len(cell[:10_000].split()) for cell in cells if cell) / len(cells)


def _find_ambiguous_direction_column(table: _MessageTable) -> str | None:
    """Find a column in which "Sent" could be either the direction or the delivery status."""
    if "author" not in table.columns or table.has_sender_column:
        return None
    for name, column in table.names.items():
        is_candidate = re.search("type|status|state|direction|folder|box", name)
        if is_candidate and 0 < table.compute_match_share(name, _SENT_VALUE) < 1:
            return column
    return None
