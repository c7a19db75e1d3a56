"""Altair charts. Users' text goes only into the data, never into a field name or an expression."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import altair as alt
from altair.utils.schemapi import debug_mode

from evenhop.report.page import Chart

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
# Seven shapes against eight colours, so that no pair repeats in a long legend.
_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right"]
_GREY = "#767676"
_WIDTH, _HEIGHT, _CONTRAST_HEIGHT = 340, 200, 138
# Vega looks names up in plain objects, which have these already. Its tooltips give the last two a meaning.
_RESERVED = re.compile(
    r"__\w+__|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf|then|title|image"
)
_INVISIBLE = "\u2060"
_Drawing = alt.Chart | alt.LayerChart | alt.FacetChart


def specification(chart: Chart) -> dict[str, Any]:
    """The chart in Vega-Lite, with its data."""
    chart = replace(chart, rows=_unreserved(chart.rows), options=_unreserved(chart.options))
    height = _CONTRAST_HEIGHT if chart.kind == "contrast" else _HEIGHT
    # Checking each object against the schema would take longer than a small audit; the tests do it.
    with debug_mode(False):
        drawn = _KINDS[chart.kind](alt.Chart(alt.NamedData("rows")), chart, **chart.options)
        spec: dict[str, Any] = drawn.properties(width=_WIDTH, height=height).to_dict(validate=False)
    config = {
        "range": {"category": PALETTE, "symbol": _SHAPES},
        "view": {"stroke": None},
        "axis": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "gridColor": "#eee"},
        "legend": {"orient": "bottom", "columns": 3, "labelFontSize": 11, "labelLimit": 130},
    }
    return spec | {"datasets": {"rows": chart.rows}, "config": config}


def _unreserved(value: Any) -> Any:
    """The same to the eye, but with no text that Vega would take for something else."""
    if isinstance(value, str):
        return value + _INVISIBLE if _RESERVED.fullmatch(value) else value
    if isinstance(value, Mapping):
        return {key: _unreserved(each) for key, each in value.items()}
    return [_unreserved(each) for each in value] if isinstance(value, list | tuple) else value


def _groups(title: str, field: str = "group") -> alt.X:
    return alt.X(f"{field}:N", sort=None, title=title, axis=alt.Axis(labelAngle=0, labelLimit=80, labelOverlap=True))


def _tip(field: str, title: str, form: str | None = None) -> alt.Tooltip:
    return alt.Tooltip(f"{field}:Q", title=title, format=form) if form else alt.Tooltip(f"{field}:N", title=title)


def _series(chart: Chart) -> dict[str, Any]:
    names = list(dict.fromkeys(row["series"] for row in chart.rows))
    legend = alt.Legend(title=None) if len(names) > 1 else None
    shared: dict[str, Any] = {"scale": alt.Scale(domain=names), "legend": legend}
    return {"color": alt.Color("series:N", **shared), "shape": alt.Shape("series:N", **shared)}


def _intervals(
    base: alt.Chart, chart: Chart, x: str, y: str, reference: str, form: str = ".1%", reading: str = ""
) -> _Drawing:
    tips = [_tip("group", x), _tip("nodes", "Nodes", ","), _tip("value", y, form)]
    tips += [_tip("low", "95% interval, from", form), _tip("high", "to", form), _tip("reference", reference, form)]
    base = base.encode(x=_groups(x), tooltip=tips)
    colour = alt.condition("datum.is_worse", alt.value(PALETTE[3]), alt.value(PALETTE[0]))
    return alt.layer(
        base.mark_tick(color=_GREY, size=34, thickness=2).encode(y="reference:Q"),
        base.mark_rule(strokeWidth=2).encode(y="low:Q", y2="high:Q", color=colour),
        base.mark_point(filled=True, size=90, opacity=1).encode(
            y=alt.Y("value:Q", title=[y, reading] if reading else y, axis=alt.Axis(format=_ticks(form))), color=colour
        ),
    )


def _contrast(base: alt.Chart, chart: Chart, x: list[str]) -> _Drawing:
    """Two rates and the gap between them, each with its figures written above it. All three bars start at 0."""
    base = base.encode(y=alt.Y("place:O", axis=None), tooltip=[_tip("group", x[0]), _tip("figures", "Value")])
    ends = [0, 1, *(row[end] for row in chart.rows for end in ("low", "high") if end in row)]
    scale = alt.Scale(domain=[min(ends), max(ends)], nice=False)
    axis = alt.Axis(format=".0%", tickCount=5, grid=False, titleLimit=_WIDTH)
    colour = alt.Color("place:O", scale=alt.Scale(range=[PALETTE[3], PALETTE[0], "#c4cad0"]), legend=None)
    words: dict[str, Any] = {"dy": -13, "fontSize": 13}
    return alt.layer(
        base.mark_bar(height=14, yOffset=5).encode(x=alt.X("value:Q", title=x, scale=scale, axis=axis), color=colour),
        base.transform_filter("isValid(datum.low)").mark_rule(yOffset=5, strokeWidth=2).encode(x="low:Q", x2="high:Q"),
        base.mark_text(align="left", limit=180, **words).encode(x=alt.value(0), text="group:N"),
        base.mark_text(align="right", fontWeight="bold", **words).encode(x=alt.value(_WIDTH), text="figures:N"),
    )


def _heatmap(base: alt.Chart, chart: Chart, degrees: list[str], bins: list[str]) -> _Drawing:
    tips = [_tip("degree", "Degree"), _tip("homophily", "Local homophily")]
    base = base.encode(
        x=_groups("Local homophily", "homophily").scale(domain=bins),
        y=alt.Y("degree:N", title="Degree", scale=alt.Scale(domain=degrees[::-1])),
        tooltip=[*tips, _tip("nodes", "Nodes", ","), _tip("accuracy", "Accuracy", ".1%")],
    )
    colour = alt.Color("accuracy:Q", scale=alt.Scale(scheme="cividis", domain=[0, 1]), legend=None)
    ink = alt.condition("datum.accuracy < 0.55", alt.value("white"), alt.value("black"))
    return alt.layer(
        base.mark_rect(stroke="white").encode(color=colour),
        base.mark_text().encode(text=alt.Text("accuracy:Q", format=".0%"), color=ink),
    )


def _bars(base: alt.Chart, chart: Chart, x: str) -> _Drawing:
    bars: alt.Chart = base.mark_bar().encode(
        x=_groups(x),
        xOffset=alt.XOffset("series:N", sort=None),
        y=alt.Y("value:Q", title="Share of nodes", axis=alt.Axis(format=".0%")),
        color=_series(chart)["color"],
        tooltip=[_tip("series", "Nodes"), _tip("group", x), _tip("value", "Share", ".1%")],
    )
    return bars


def _ticks(form: str) -> str:
    """As many digits as it takes to tell the ticks apart."""
    return "~%" if form.endswith("%") else "~f"


def _positions(base: alt.Chart, x: str, y: str, x_format: str, y_format: str) -> alt.Chart:
    return base.encode(
        x=alt.X("x:Q", title=x, axis=alt.Axis(format=_ticks(x_format), tickCount=6)),
        y=alt.Y("y:Q", title=y, axis=alt.Axis(format=_ticks(y_format), tickCount=6), scale=alt.Scale(zero=False)),
        tooltip=[_tip("series", "Series"), _tip("x", x, x_format), _tip("y", y, y_format)],
    )


def _lines(base: alt.Chart, chart: Chart, x: str, y: str, x_format: str = ".1%", y_format: str = ".1%") -> _Drawing:
    base = _positions(base, x, y, x_format, y_format)
    return alt.layer(
        base.mark_line().encode(color=_series(chart)["color"], order="step:Q"),
        base.mark_point(filled=True, size=60, opacity=1).encode(**_series(chart)),
    )


def _over_time(base: alt.Chart, chart: Chart, y: str, form: str = ".1%") -> _Drawing:
    """A period without a figure keeps its place, and breaks the line."""
    periods = [row["period"] for row in chart.rows]
    ticks = alt.Axis(labelAngle=0, labelOverlap="greedy", labelSeparation=8, labelLimit=80, ticks=len(periods) < 60)
    tips = [_tip("period", "Period"), _tip("status", "Status"), _tip("value", y, form), _tip("cases", "Cases", ",")]
    base = base.encode(x=alt.X("period:N", title=None, scale=alt.Scale(domain=periods), axis=ticks), tooltip=tips)
    states = alt.Scale(domain=["baseline", "judged", "changed"], range=[_GREY, PALETTE[0], PALETTE[3]])
    height = alt.Y("value:Q", title=y, axis=alt.Axis(format=_ticks(form), tickCount=5), scale=alt.Scale(zero=False))
    return alt.layer(
        base.mark_rect(color="#dfe7ee", opacity=1).encode(y="usual_low:Q", y2="usual_high:Q"),
        base.mark_line(color=_GREY, strokeWidth=1).encode(y=height),
        base.mark_point(filled=True, size=45 if len(periods) < 60 else 10, opacity=1).encode(
            y=height, color=alt.Color("state:N", scale=states, title=None)
        ),
    )


def _trade_off(base: alt.Chart, chart: Chart, x: str, y: str) -> _Drawing:
    """Ours filled and published hollow, with a thin line back to the gap that chance alone would give."""
    base = _positions(base, x, y, ".1%", ".1%")
    ours, published = base.transform_filter("!datum.published"), base.transform_filter("datum.published")
    layers = [
        ours.mark_rule(color="#bbb").encode(x2="chance:Q"),
        ours.mark_point(filled=True, size=80, opacity=1).encode(**_series(chart)),
    ]
    if any(row["published"] for row in chart.rows):
        layers.append(published.mark_point(filled=False, size=80, opacity=0.7).encode(**_series(chart)))
    return alt.layer(*layers)


def _strips(base: alt.Chart, chart: Chart, x: str) -> _Drawing:
    strips: alt.Chart = base.mark_tick(color=PALETTE[0], opacity=0.6, thickness=2).encode(
        x=alt.X("x:Q", title=x, axis=alt.Axis(format="+.0%")),
        y=alt.Y("series:N", sort=None, title=None),
        tooltip=[_tip("series", "Method"), _tip("place", "Run"), _tip("x", x, "+.1%")],
    )
    return strips


_KINDS: dict[str, Callable[..., _Drawing]] = {
    "contrast": _contrast,
    "intervals": _intervals,
    "heatmap": _heatmap,
    "bars": _bars,
    "lines": _lines,
    "over_time": _over_time,
    "trade_off": _trade_off,
    "strips": _strips,
}
