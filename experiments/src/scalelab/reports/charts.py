"""Charts for a project's own page, which is one small file with the same bytes each time."""

import base64
import re
from collections.abc import Mapping, Sequence

import pygal
from markupsafe import Markup
from pygal.style import Style

_STYLE = Style(
    background="white",
    plot_background="white",
    foreground="#1c2430",
    foreground_subtle="#c5ccd6",
    font_family="sans-serif",
    colors=("#1f5fbf", "#d9552b", "#2e8b57", "#8a5cc2", "#b8860b", "#5b6675"),
    opacity=0.9,
    label_font_size=12,
    major_label_font_size=12,
    title_font_size=14,
    legend_font_size=12,
)


def line_chart(
    title: str,
    series: Mapping[str, Sequence[tuple[float, float]]],
    x_title: str,
    y_title: str,
    *,
    inline: bool = False,
) -> str:
    """Lines through (x, y) points, with zero on the y axis, as a data URI for an `<img>`.

    With `inline` it is markup for a page that includes `theme.css`, and has its values on hover.
    """
    chart = pygal.XY(
        title=title,
        x_title=x_title,
        y_title=y_title,
        style=_STYLE,
        width=520,
        height=320,
        dots_size=3,
        js=[],
        include_x_axis=True,
        max_scale=6,
        show_legend=len(series) > 1,
        legend_at_bottom=True,
        truncate_label=24,
        truncate_legend=30,
        no_prefix=True,
    )
    for name, points in series.items():
        hinted = [
            {"value": (x, y), "tooltip": f"{name}\n{x_title}: {x:.6g}\n{y_title}: {y:.6g}"}
            for x, y in (points if inline else ())
        ]
        chart.add(name, hinted if inline else list(points))
    # pygal's comments hold today's date, which would make equal pages differ.
    svg = re.sub(rb"<!--.*?-->", b"", chart.render())
    if inline:  # Its styles would reach the whole page, and its script may not run there.
        return Markup(re.sub(r"(?s)<\?xml.*?>|<(defs|desc)\b.*?</\1>", "", svg.decode()))
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode("ascii")
