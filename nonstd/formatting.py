"""English formatting of counts, lists, percentages and quotations."""

from collections.abc import Iterable


def format_count(count: int, noun: str) -> str:
    """Format a count with a regularly pluralized noun: "1 text", "1,200 texts"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(names: Iterable[object], total: int | None = None, max_items: int = 5) -> str:
    """Join up to `max_items` names. `total` is the full count, if `names` is already truncated.

    >>> format_list(["Ann", "Bob", "Cy"], total=5, max_items=2)
    'Ann, Bob and 3 more'
    """
    items = [str(name) for name in names]
    total, items = len(items) if total is None else total, items[:max_items]
    if total > len(items):
        items.append(f"{total - len(items):,} more")
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_percent(fraction: float) -> str:
    """Format an estimate as a percentage, never 0% or 100%: no sample supports certainty."""
    if fraction > 0.99:
        return "over 99%"
    return "under 1%" if fraction < 0.01 else f"{fraction:.0%}"


def format_occurrences(count: int) -> str:
    """Format a frequency: "never", "twice", "12 times"."""
    return {0: "never", 1: "once", 2: "twice"}.get(count, f"{count:,} times")


def format_ordinal(number: int) -> str:
    """Format an ordinal: "2nd", "11th"."""
    suffix = None if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10)
    return f"{number:,}{suffix or 'th'}"


def format_quotation(text: str, max_length: int = 60) -> str:
    """Collapse white space, truncate to `max_length` characters and add quotation marks."""
    line = " ".join(text.split())
    return f"“{line}”" if len(line) <= max_length else f"“{line[:max_length]}…”"
