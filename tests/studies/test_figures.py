"""A saved figure stands alone: it has a title, the spread over seeds, and a name of its own."""

import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pytest

import evenhop
from evenhop.datasets.generated import planted_bias
from evenhop.report.figures import write_figures
from evenhop.report.page import Chart, Page, Section


def noisy(graph, seed):
    return graph.features[:, :2] + np.random.default_rng(seed).standard_normal((graph.nodes, 2))


def marks(file, role):
    return [each for each in ET.parse(file).iter() if each.get("aria-roledescription") == role]


@pytest.mark.parametrize(("gammas", "seeds"), [([0, 1, 3], 2), ([0, 3], 2), ([0, 3], 1)])
def test_stress_figures(gammas, seeds, tmp_path):
    graph = replace(planted_bias(600, 2400), name="St. Mary's " + "very " * 15 + "long name")
    study = evenhop.stress(
        graph, method=noisy, gamma=gammas, no_rewiring=True, seeds=seeds, workers=1, out=tmp_path / "o"
    )
    files = study.save_figures(tmp_path / "figures")[::2]
    assert len({file.name.partition("-")[2] for file in files}) == len(files) == 4
    assert sum("recall-gap-worst-class-by-region" in file.name for file in files) == 4 - len(gammas)
    for file in files:
        assert marks(file, "title")[0].get("aria-label").startswith("Title text 'St. Mary's")
        assert bool(marks(file, "errorbar")) == ("standard" in file.read_text()) == (seeds > 1)


def test_a_bar_is_one_standard_deviation_and_like_charts_are_named_by_their_sections(tmp_path):
    rows = [{"x": x, "y": 0.5, "y_sd": sd, "series": "a", "step": x} for x, sd in enumerate([0.1, None])]
    chart = Chart("图" * 100 + " g. Marks.", "lines", rows, {"x": "x", "y": "y"})
    short = replace(chart, caption="g. Marks.")
    page = Page("", "", [Section("One", [short]), Section("Two", [short, chart])])
    files = write_figures(page, tmp_path)[::2]
    assert [file.name for file in files[:2]] == ["01-one-g.svg", "02-two-g.svg"] and files[2].name.endswith("图-g.svg")
    (bar,) = (
        each.get("aria-label") for each in marks(files[0], "errorbar") if "y + y_sd: 0.6" in each.get("aria-label")
    )
    assert "y - y_sd: 0.4" in bar
