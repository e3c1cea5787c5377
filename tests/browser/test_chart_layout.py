"""Chart labels neither overlap nor extend outside the chart, at any viewport width."""

import pytest

FIND_LAYOUT_ERRORS = """chart => {
    const labels = [...chart.querySelectorAll(
        '.xtick text, .ytick text, .textpoint text, .annotation text, .legendtext')];
    const isSlanted = label => /rotate\\((?!-?90|0)/.test(label.getAttribute('transform') || '');
    const boxes = labels.filter(label => label.textContent && !isSlanted(label))
        .map(label => [label.textContent, label.getBoundingClientRect()]);
    const frame = chart.querySelector('.main-svg').getBoundingClientRect(), tolerance = 3;
    const areDisjoint = (a, b) => a.right - tolerance <= b.left || b.right - tolerance <= a.left
        || a.bottom - tolerance <= b.top || b.bottom - tolerance <= a.top;
    const isClipped = box =>
        box.left < frame.left - tolerance || box.right > frame.right + tolerance;
    const plot = chart.querySelector('.nsewdrag').getBoundingClientRect();
    return [
        ...(plot.width < 170 ? ['the plot is narrower than 170 px'] : []),
        ...boxes.filter(([, box]) => isClipped(box)).map(([name]) => `${name} is clipped`),
        ...boxes.flatMap(([name, box], index) => boxes.slice(index + 1)
            .filter(([, other]) => !areDisjoint(box, other))
            .map(([other]) => `${name} overlaps ${other}`)),
    ];
}"""


@pytest.mark.parametrize("path", ["similarity", "evaluate"])
def test_labels_do_not_overlap(open_session, path):
    session = open_session(path, viewport={"width": 390, "height": 800}, color_scheme="dark")
    for width in (390, 1024, 1440):
        session.page.set_viewport_size({"width": width, "height": 800})
        session.wait_until_idle(stable_seconds=1)
        charts = session.main.locator(".js-plotly-plot").all()
        errors = [error for chart in charts for error in chart.evaluate(FIND_LAYOUT_ERRORS)]
        assert charts and errors == [], width
