"""Export of a chart as an SVG or PNG file. Matplotlib is imported on the first export."""

import io
import json
from threading import Lock
from typing import Literal

lazy import plotly.graph_objects as go
lazy from matplotlib import style
lazy from plotly.io.json import to_json_plotly

lazy from nonstd.presentation.figures.drawing import build_print_style, draw_chart

DPI = 300
# Matplotlib's rcParams are global, and the dashboard builds downloads in threads.
_MATPLOTLIB_LOCK = Lock()


def serialize_chart(chart: go.Figure) -> str:
    """Return the Plotly JSON that exhibits store: arrays as plain lists, and no template."""
    layout = {key: part for key, part in chart.layout.to_plotly_json().items() if key != "template"}
    return to_json_plotly(
        {"data": [trace.to_plotly_json() for trace in chart.data], "layout": layout}
    )


def figure_file(
    chart: go.Figure | str,
    file_format: Literal["svg", "png"],
    title: str = "",
    max_height_inches: float = 100,
) -> bytes:
    """Render a chart for print: 6.5 inches wide, on white, and legible in greyscale.

    Parameters
    ----------
    chart
        A figure from `nonstd.presentation.charts`, or its JSON from `serialize_chart`.
    file_format
        "svg", in which labels remain text, or "png", at 300 dpi.
    title
        Printed above the chart.
    max_height_inches
        A taller chart is compressed to this height.

    Returns
    -------
    bytes
        The file's content. Equal charts give identical files.

    Examples
    --------
    >>> from nonstd.presentation.charts.words import ranked_bars
    >>> from nonstd.presentation.figures.export import figure_file
    >>> figure_file(ranked_bars(["lol", "u"], [9, 4], "Uses"), "png", "Commonest marks")[1:4]
    b'PNG'
    """
    chart_spec = json.loads(chart if isinstance(chart, str) else serialize_chart(chart))
    buffer = io.BytesIO()
    # Omitting the timestamp makes the output reproducible.
    metadata = {"Date": None} if file_format == "svg" else {}
    with _MATPLOTLIB_LOCK, style.context(["default", build_print_style()]):
        figure = draw_chart(chart_spec, title, max_height_inches)
        figure.savefig(buffer, format=file_format, dpi=DPI, metadata=metadata)
    return buffer.getvalue()
