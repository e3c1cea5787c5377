"""Parse dates into ISO 8601. An ambiguous order of day and month is reported, never guessed."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from dateutil import parser

# Groups: hour, minute, second, "a" or "p", UTC offset.
_TIME = re.compile(
    r"(?:(?<![\d.:+-])|(?<=\dT))(\d{1,2})(?::|(?<=\s\d\d)\.|(?<=\s\d)\.)(\d\d)(?:[:.](\d\d))?"
    r"(?:\.\d+)?(?![\d.])\s*(?:([ap])\.?\s?m\b\.?)?(?:\s*(?:UTC|GMT|Z))?\s*([+-]\d\d:?\d\d)?",
    re.I,
)
_YEAR_LAST_DATE = re.compile(r"\D{0,12}(\d\d?)([/.-]) ?(\d\d?)[/.-] ?(?:\d\d){1,2}\b")
_MERIDIEM_PATTERNS = {
    "pm": re.compile(
        r"(?i)\bp\.?\s?m|\dpm|afternoon|evening|nachm|\bmittags|abends|tarde|noche|noite|μ\.μ|ÖS|\bم\b"
        r"|\b(0?[6-9]|1[01])[:.]\d\d at night|中午|下午|傍晚|晚上|午後|오후"
    ),
    "am": re.compile(
        r"(?i)\ba\.?\s?m\b|\dam|morning|night|vorm|morgens|madrugada|π\.μ|ÖÖ|\bص\b"
        r"|上午|凌晨|午前|오전"
    ),
}
_CLOCK_TIME = re.compile(r"(?<![\d/.:-])\d\d?(?:[:.]|\sh\s)\d\d(?:[:.]\d\d)?(?![/.-]? ?\d{2})")
_EXCEL_EPOCH = datetime(1899, 12, 30)
_UNIX_EPOCH = datetime(1970, 1, 1)


class _MultilingualParserInfo(parser.parserinfo):
    """Month names in English and in the other languages of the Blog Authorship Corpus's dates."""

    # dateutil accepts any number of names per month, but its stubs allow only three.
    MONTHS: list[Any] = [  # noqa: RUF012 (overrides dateutil's class attribute)
        tuple(names.split())
        for names in (
            "jan january janvier enero janeiro januar gennaio januari jaanuar",
            "feb february février febrero fevereiro februar febbraio februari veebruar",
            "mar march mars marzo março märz maart märts",
            "apr april avril abril aprile aprill",
            "may mai mayo maio maggio mei maj",
            "jun june juin junio junho juni giugno juuni",
            "jul july juillet julio julho juli luglio juuli",
            "aug august août agosto augustus augusti",
            "sep sept september septembre septiembre setembro settembre",
            "oct october octobre octubre outubro oktober ottobre",
            "nov november novembre noviembre novembro",
            "dec december décembre diciembre dezembro dezember dicembre",
        )
    ]


_PARSER = parser.parser(_MultilingualParserInfo())


class DateParser:
    """Parses the dates of one file. Once inferred, `day_first` applies to all later values.

    >>> DateParser().parse_dates(["01/02/2024", "13/02/2024 9:05 pm"])
    ['2024-02-01', '2024-02-13T21:05:00']
    """

    def __init__(self, day_first: bool | None = None) -> None:
        self.day_first = day_first
        self.has_ambiguous_dates = False
        self._day_cache: dict[tuple[str, bool], date | None] = {}

    def parse_dates(self, values: Sequence[str]) -> list[str | None]:
        """Return each value in ISO 8601, or None if it is invalid or ambiguous."""
        if self.day_first is None:
            self.day_first = _infer_day_first(values)
        return [self._parse_date(value.strip()) for value in values]

    def infer_order_from_sequence(self, values: Iterable[str]) -> None:
        """Infer `day_first` from chronological `values`, if exactly one order keeps them sorted."""
        days = list(dict.fromkeys(_TIME.sub("", value).strip(" ,") for value in values))
        if self.day_first is None:
            self.day_first = _infer_day_first(days)
        if self.day_first is None:
            sequences = {
                order: [self._parse_day(day, order) or date.min for day in days]
                for order in (True, False)
            }
            orders = [order for order, dates in sequences.items() if dates == sorted(dates)]
            self.day_first = orders[0] if len(orders) == 1 else None

    def _parse_date(self, value: str) -> str | None:
        if len(value) > 60:
            return None
        with suppress(ValueError, OverflowError):
            return _format_iso(datetime.fromisoformat(value), with_time=len(value) > 10)
        with suppress(ValueError, OverflowError):
            if re.fullmatch(r"\d+(\.\d+)?", value):
                return _parse_numeric_date(float(value))
            return self._parse_free_form(value)
        return None

    def _parse_free_form(self, value: str) -> str | None:
        time_match = _TIME.search(value)
        day_text = value.replace(time_match[0], " ") if time_match else value
        day_text = day_text.strip(" ,").removesuffix("T")
        day = self._parse_day(day_text, bool(self.day_first))
        if self.day_first is None and day != self._parse_day(day_text, True):
            self.has_ambiguous_dates = True
            return None
        if not day or not time_match:
            return day.isoformat() if day else None
        hour, minute, second, meridiem, offset = time_match.groups()
        hour_24 = int(hour) % 12 + 12 * (meridiem in "pP") if meridiem else int(hour)
        time_of_day = time.fromisoformat(f"{hour_24:02}:{minute}:{second or '00'}{offset or ''}")
        return _format_iso(datetime.combine(day, time_of_day), with_time=True)

    def _parse_day(self, text: str, day_first: bool) -> date | None:
        # dateutil would apply `dayfirst` to year-first dates too, which are unambiguous.
        day_first = day_first and bool(_YEAR_LAST_DATE.match(text))
        if (text, day_first) not in self._day_cache:
            self._day_cache[text, day_first] = _parse_complete_date(text, day_first)
        return self._day_cache[text, day_first]


def normalize_timestamp(timestamp: str) -> str:
    """Replace the localized words for the time of day in a chat timestamp by "am" or "pm"."""
    if timestamp.isascii() or not (time_match := _CLOCK_TIME.search(timestamp)):
        return timestamp
    day = re.sub(r"(?<=\d)\D+$|^\D+$", "", timestamp[: time_match.start()])
    return f"{day} {time_match[0]} {find_meridiem(timestamp)}".strip()


def find_meridiem(timestamp: str) -> str:
    """Return "am", "pm", or "" if `timestamp` has no word for either."""
    return next(
        (name for name, pattern in _MERIDIEM_PATTERNS.items() if pattern.search(timestamp)), ""
    )


def find_iso_date(text: str) -> str | None:
    match = re.search(r"\d{4}-\d\d-\d\d", text)
    return match[0] if match else None


def build_date_field(timestamp: str, day: str | None) -> dict[str, str]:
    """Return a log record's `date` field, completing a time-only `timestamp` with `day`."""
    if re.match(r"\d+[/.-] ?\w+[/.-] ?\d+|(\w+,? ){1,3}\d{4}", timestamp):
        return {"date": timestamp}
    if day and re.match(r"[A-Z][a-z]{2} \d\d ", timestamp):  # HexChat omits only the year
        year = re.findall(r"\d{4}", day)[0]
        is_next_year = timestamp.startswith("Jan") and day.startswith("Dec")
        return {"date": f"{timestamp[:6]} {int(year) + is_next_year} {timestamp[7:]}"}
    return {"date": " ".join([day, *re.findall(r"\d\d?[:.]\d\d.*", timestamp)])} if day else {}


def _infer_day_first(values: Iterable[str]) -> bool | None:
    """Infer the order from a field above 12, or from dots, which month-first dates do not use."""
    orders = {
        int(match[3]) <= 12
        for match in map(_YEAR_LAST_DATE.match, values)
        if match and (match[2] == "." or max(int(match[1]), int(match[3])) > 12)
    }
    return orders.pop() if len(orders) == 1 else None


def _parse_complete_date(text: str, day_first: bool) -> date | None:
    try:
        # dateutil takes missing fields from `default`, so two defaults reveal an incomplete date.
        first, second = (
            _PARSER.parse(text.replace(",", " "), default, ignoretz=True, dayfirst=day_first)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    except ValueError, OverflowError:
        return None
    return first.date() if first.date() == second.date() else None


def _parse_numeric_date(number: float) -> str | None:
    """Parse a spreadsheet serial date, or Unix time in seconds or milliseconds."""
    if 20_000 < number < 80_000:
        timestamp = _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
        return _format_iso(timestamp, with_time=not number.is_integer())
    seconds = number / 1000 if number > 1e11 else number
    if 1e8 < seconds < 5e9:
        return _format_iso(_UNIX_EPOCH + timedelta(seconds=seconds), with_time=True)
    return None


def _format_iso(timestamp: datetime, with_time: bool) -> str:
    if timestamp.tzinfo:
        timestamp = timestamp.astimezone(UTC).replace(tzinfo=None)
    return timestamp.isoformat(timespec="seconds") if with_time else timestamp.date().isoformat()
