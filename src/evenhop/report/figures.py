"""A page's charts as files for a paper."""

import re
import textwrap
from pathlib import Path
from typing import Any

from evenhop.report.charts import specification
from evenhop.report.page import Chart, Page
from evenhop.support.files import atomic

_SPELT = str.maketrans({"γ": "gamma ", "Δ": "change in "})
_BAR = {"type": "errorbar", "thickness": 5, "opacity": 0.3}
_LONGEST_NAME = 200  # In bytes. The end is kept, since it says what is plotted.


def write_figures(page: Page, folder: Path) -> list[Path]:
    """Each as SVG and PDF, numbered in the page's order. A caption is a title, and then one sentence on the marks."""
    import vl_convert

    charts = [(each.title, block) for each in page.filled() for block in each.blocks if isinstance(block, Chart)]
    captions, written = [chart.caption for _, chart in charts], []
    for number, (section, chart) in enumerate(charts, 1):
        title, _, marks = chart.caption.rpartition(". ")
        title = title if captions.count(chart.caption) == 1 else f"{section}, {title}"
        name = "-".join(re.findall(r"\w+", title.translate(_SPELT).lower())).encode()[-_LONGEST_NAME:]
        drawing = vl_convert.vegalite_to_svg(_standing_alone(chart, title, marks), allowed_base_urls=[])
        for suffix, content in (("svg", drawing.encode()), ("pdf", vl_convert.svg_to_pdf(drawing))):
            written.append(folder / f"{number:02}-{name.decode(errors='ignore')}.{suffix}")
            with atomic(written[-1]) as scratch:
                scratch.write_bytes(content)
    return written


def _standing_alone(chart: Chart, title: str, marks: str) -> dict[str, Any]:
    """A file has no caption or table beside it, so it needs a title, and bars for the spread over seeds."""
    spec = specification(chart)
    spec["config"]["legend"]["symbolOpacity"] = 1
    if spread := [axis for axis in "xy" if any(row.get(f"{axis}_sd") is not None for row in chart.rows)]:
        marks += " Pale bars reach one standard deviation over seeds to each side."
    for axis in spread:
        encoding = {key: spec["layer"][-1]["encoding"][key] for key in ("x", "y", "color")}
        spec["layer"].insert(0, {"mark": _BAR, "encoding": encoding | {f"{axis}Error": {"field": f"{axis}_sd"}}})
    return spec | {"title": {"text": textwrap.wrap(title, 45), "subtitle": textwrap.wrap(marks, 55), "anchor": "start"}}
