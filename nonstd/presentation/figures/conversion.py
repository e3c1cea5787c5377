"""Conversion of Plotly's colours, labels, number formats and axis values to Matplotlib's."""

import html
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colors, dates, font_manager

from nonstd.presentation.export import format_code_point, replace_unprintable_characters

type PlotlySpec = Mapping[
    str, Any
]  # a JSON object: the figure, a trace, the layout or a sub-object
type Rgba = tuple[float, float, float, float]

POINTS_PER_PIXEL = 0.6  # a chart's 15-pixel font prints at 9 points
FOREGROUND_COLOUR = "#1a1a1a"
LINE_STYLES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-.", "longdash": (0, (8, 3))}

# Matplotlib bundles the first font. The others, if installed, add scripts and emoji that it lacks.
_FONT_FAMILIES = (
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Segoe UI Emoji",
    "Arial Unicode MS",
)
_MILLISECONDS_PER_DAY = 86_400_000
_TEMPLATE_FIELD = re.compile(r"%\{(?P<name>\w+)(?:\[(?P<item>\d+)])?(?::(?P<format>.*?))?}")


def parse_colour(css_colour: str, opacity: float = 1.0) -> Rgba:
    if css_colour.startswith("rgb"):
        red, green, blue, *alpha = map(float, re.findall(r"[\d.]+", css_colour))
        return red / 255, green / 255, blue / 255, opacity * (alpha[0] if alpha else 1)
    red, green, blue, base_opacity = colors.to_rgba(css_colour)
    return red, green, blue, opacity * base_opacity


def broadcast_property(value: Any, point_count: int) -> list[Any]:
    """Return one value per point. A scalar is repeated, and a short list is padded with None."""
    if isinstance(value, list):
        return [*value, *[None] * point_count][:point_count]
    return [value] * point_count


@cache
def find_installed_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _FONT_FAMILIES if name in installed]


@cache
def _load_supported_code_points() -> frozenset[int]:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in find_installed_fonts())
    return frozenset({ord("\n")}.union(*(font.get_charmap() for font in fonts)))


def replace_missing_glyphs(text: str) -> str:
    """Show characters without a glyph as code points, since placeholder boxes are identical."""
    supported = _load_supported_code_points()
    return "".join(
        character if ord(character) in supported else format_code_point(character)
        for character in replace_unprintable_characters(text).replace("\t", " ")
    )


def convert_label(text: object) -> str:
    """Convert Plotly's markup (<br>, <b>, <i>) to plain text, then reverse `escape_label`."""
    lines = re.sub("<br>", "\n", "" if text is None else str(text))
    return replace_missing_glyphs(html.unescape(re.sub("</?[bi]>", "", lines)))


def get_title(spec: PlotlySpec) -> str:
    title = spec.get("title")
    return convert_label(title.get("text") if isinstance(title, Mapping) else title)


def format_number(value: float, d3_format: str) -> str:
    """Apply `d3_format`. Only the subset of d3-format that Python's `format` shares is handled."""
    is_integer = d3_format.endswith("d") or (d3_format in ("", ",") and value == round(value))
    text = format(round(value) if is_integer else value, d3_format.replace("~", ""))
    return text.replace("-", "−")


def format_point_labels(trace: PlotlySpec, point_count: int) -> list[str]:
    """Return each point's interpolated `texttemplate`, or else its `text`."""

    def fill_template(template: str, index: int) -> str:
        def format_field(match: re.Match[str]) -> str:
            value = broadcast_property(trace[match["name"]], point_count)[index]
            value = value[int(match["item"])] if match["item"] else value
            if isinstance(value, int | float):
                return format_number(value, match["format"] or "")
            return value or ""

        return _TEMPLATE_FIELD.sub(format_field, template)

    if template := trace.get("texttemplate"):
        return [convert_label(fill_template(template, index)) for index in range(point_count)]
    return [convert_label(text) for text in broadcast_property(trace.get("text"), point_count)]


class AxisScale:
    """Maps one axis's numbers, dates or category names to Matplotlib data coordinates."""

    def __init__(self, axis_spec: PlotlySpec, values: Iterable[Any]) -> None:
        strings = list(dict.fromkeys(value for value in values if isinstance(value, str)))
        is_date = bool(strings) and all(re.match(r"\d{4}-\d\d-\d\d", text) for text in strings)
        inferred_type = "date" if is_date else "category" if strings else "linear"
        self.axis_type = axis_spec.get("type") or inferred_type
        self.categories = strings if self.axis_type == "category" else []

    def __call__(self, values: Iterable[Any]) -> np.ndarray:
        """Return the coordinates of `values`. None, which marks a gap in a line, becomes NaN."""
        values = list(values)
        if self.axis_type == "date":
            timestamps = pd.to_datetime(values, format="ISO8601", utc=True).tz_localize(None)
            return dates.date2num(timestamps)
        categories = self.categories
        coordinates = [categories.index(v) if v in categories else v for v in values]
        return np.array(coordinates, dtype=float)

    def convert_lengths(self, values: Any) -> np.ndarray:
        """Convert bar widths or lengths. Time is in milliseconds in Plotly, and in days here."""
        divisor = _MILLISECONDS_PER_DAY if self.axis_type == "date" else 1
        return np.array(values, dtype=float) / divisor
