"""In a browser: a reviewer can check each figure, read each chart the right way round, and open each list."""

import re

import pytest
from in_browser import CUT_OFF, DESKTOP, PHONE, numbers, unfold
from planted_pages import biased
from planted_tables import audit_of, comparison_of, in_the_south, people, wrong_where
from task_samples import numbers as regression

import evenhop
from evenhop.report.comparison_page import change_charts
from evenhop.report.wording.comparison import shifts

ORANGE = "#D55E00"


@pytest.fixture
def at_both_widths(opened, tmp_path):
    def pages(result):
        result.save(tmp_path / "report.html")
        page = opened(tmp_path / "report.html")
        for width in (DESKTOP, PHONE):
            page.set_viewport_size({"width": width, "height": 800})
            page.locator("details").evaluate_all("(all) => all.forEach((each) => { each.open = false; })")
            yield page
            unfold(page)
            assert page.evaluate(CUT_OFF) == [] and page.evaluate("document.documentElement.scrollWidth") <= width

    return pages


def tooltip(page, mark):
    mark.hover()
    tip = page.locator("#vg-tooltip-element.visible")
    box = tip.bounding_box()
    assert 0 <= box["x"] <= page.viewport_size["width"] - box["width"]
    return tip.inner_text()


def linked_row(page, card):
    card.get_by_role("link").click()
    assert page.locator("tr.sought").is_visible()
    return page.locator("tr.sought").inner_text()


def planted(kind):
    """A table; which nodes the quoted rate is over, and which count towards it; and what the rate is called."""
    table = people(classes=4 if kind in ("many classes", "accuracy") else 2)
    among, title = table.label == 1, "'1' cases caught"
    if kind == "false alarms":
        table, among, title = in_the_south(table, 0, 0.4), table.label == 0, "False-alarm rate"
    elif kind == "accuracy":
        table = wrong_where(table, (table.region == "south") & (table.draw < 0.3))
        return table, table.id >= 0, table.prediction == table.label, "Answers that are right"
    elif kind == "selection rate":
        table, among, title = in_the_south(table, 1, 0.6), table.id >= 0, "Nodes predicted '1'"
        table = table.assign(label=table.label.where(table.id < 4).astype("Int64"))
    elif kind == "intersection":
        # The regions' faults cancel over the whole graph.
        is_failed = table.degree.isin([1, 2]) & (table.region == "south")
        is_failed |= table.degree.isin([5, 6]) & (table.region == "north")
        table, among = wrong_where(table, is_failed & among & (table.draw < 0.7)), among & (table.degree <= 2)
    else:
        table = in_the_south(table, 1, 0.5)
    return table, among, table.prediction == 1, title


@pytest.mark.parametrize(
    "kind", ["recall", "false alarms", "accuracy", "selection rate", "many classes", "intersection"]
)
def test_each_number_on_a_card_is_the_true_one_and_is_in_its_row(at_both_widths, kind):
    table, among, counts, title = planted(kind)
    regions = [among & (table.region == name) for name in ("south", "north")]
    rates = [counts[each].mean() for each in regions]
    expected = [f"{counts[each].sum():,} of {each.sum():,}" for each in regions]
    for page in at_both_widths(audit_of(table)):
        card = page.locator(".card", has=page.locator("h2", has_text="region = south")).first
        sentence, row = card.locator("p").first.inner_text(), linked_row(page, card)
        figures = " ".join(card.locator("td.figure").all_inner_texts()[:8])
        drawn = " ".join(card.locator(".mark-text text").all_text_contents())
        for text in (sentence, figures, drawn, row):
            assert text.index(expected[0]) < text.index(expected[1])
            assert f"{100 * abs(rates[0] - rates[1]):.1f}" in numbers(text) >= numbers(figures)
        assert title in row and title in card.locator("svg").text_content() and "unflagged" not in card.inner_text()

        bars = card.locator(".mark-rect path").all()
        failed, other, gap = (bar.bounding_box()["width"] for bar in bars)
        assert [other / failed, gap / failed] == pytest.approx(
            [rates[1] / rates[0], abs(rates[1] / rates[0] - 1)], 0.03
        )
        assert expected[0] in tooltip(page, bars[0]) and "points" in tooltip(page, bars[2])


@pytest.mark.parametrize("nodes", [600, 20_000])
def test_each_number_on_the_card_of_a_mean_is_in_its_row(at_both_widths, nodes):
    """With many nodes, the interval is narrow enough to need more digits."""
    audit = evenhop.audit(**regression(nodes))
    groups = " ".join(audit.findings[0]["contrast"][side]["group"] for side in ("lower", "higher"))
    for page in at_both_widths(audit):
        card = page.locator(".card").first
        quoted = numbers(card.locator("p").first.inner_text().partition("Their")[0]) - numbers(groups)
        assert len(quoted) == 7 and quoted <= numbers(linked_row(page, card))
        assert "95% interval" in tooltip(page, card.locator(".mark-symbol path").first)


def test_the_likely_range_is_drawn_whole(at_both_widths):
    """Laid on top of the lower rate, this range would pass 100%."""
    table = people(300)
    audit = audit_of(in_the_south(table.assign(prediction=table.label), 1, 0.5))
    finding = audit.findings[0]
    assert finding["contrast"]["lower"]["value"] + finding["high"] > 1.05
    for page in at_both_widths(audit):
        marks = page.locator(".card").first.locator(".role-mark.mark-rect path, .role-mark.mark-rule line")
        *_, gap, line = marks.evaluate_all("(all) => all.map((mark) => mark.getBBox().width)")
        assert line / gap == pytest.approx((finding["high"] - finding["low"]) / finding["value"], abs=0.01)


def test_a_minor_finding_gets_no_card(at_both_widths):
    document = evenhop.audit(*biased()).to_dict()
    first = document["findings"][0] | {"folded_under": None}
    document["findings"] = [first | {"minor": minor, "text": f"It is {minor}."} for minor in (False, None, True)]
    for page in at_both_widths(evenhop.Audit(document)):
        assert page.locator(".card p:first-child", has_text="It is").all_inner_texts() == [
            "It is False.",
            "It is None.",
        ]
        assert page.locator("section", has_text="Minor findings").locator("li").count() == 1
        assert not page.locator("main").get_by_text("It is True.").is_visible()
        page.get_by_text("More findings: 1").click()
        assert page.locator("main").get_by_text("It is True.").is_visible()


def test_each_term_in_sight_is_explained_in_sight(at_both_widths):
    document = evenhop.audit(*biased()).to_dict()
    document["notes"] = ["They are 0.2 apart (EMD)."]
    for page in at_both_widths(evenhop.Audit(document)):
        card = page.locator(".card").first.inner_text()
        assert all(each in card for each in ("Skewed scores run", "Base rates are", "Weaker signal means"))
        assert all(each in page.inner_text("body") for each in ("Weighted errors are the share of", "AUC is the"))
        tried = page.locator("details", has_text="The fixes that were tried")
        assert tried.locator("table").count() and not tried.locator("table:visible").count()
        page.get_by_text("Before you conclude").click()
        assert "earth mover's distance" in page.inner_text("details[open]")


@pytest.mark.parametrize(("label", "measure", "side"), [(1, "Recall", "Below"), (0, "False-positive rate", "Above")])
def test_the_comparisons_first_chart_has_the_harmed_group_on_the_worse_side(at_both_widths, label, measure, side):
    old = in_the_south(people(), 1 - label, 0.2)
    comparison = comparison_of(old, in_the_south(people(), label, 0.5))
    assert f"others. {measure} for nodes with region = south went" in comparison.verdict
    for page in at_both_widths(comparison):
        figure = page.locator("figure").first
        caption, point = figure.locator("figcaption").inner_text(), figure.locator(f"path[fill='{ORANGE}']")
        assert caption.startswith(f"{measure} by region") and f"{side} the grey mark is worse" in caption
        assert "south" in tooltip(page, point)
        grey = figure.locator(".mark-rect path").first
        assert (point.bounding_box()["y"] > grey.bounding_box()["y"]) == (side == "Below")


@pytest.mark.parametrize(
    ("name", "value", "opening", "side"),
    [
        ("false_positive_rate", 0.2, "Overall false-positive rate", "Above"),
        ("auc", -0.2, "Overall AUC", "Below"),
        ("attribute:region.recall", 0.2, "By region, the gap in recall", "Above"),
        ("attribute:region.recall_ratio", -0.2, "By region, the ratio in recall", "Below"),
    ],
)
def test_a_harm_to_no_one_group_is_charted_too(name, value, opening, side):
    document = comparison_of(people(), people()).to_dict() | {"status": "worse"}
    change = {"before": 0.5, "after": 0.5 + value, "value": value, "low": value - 0.1, "high": value + 0.1}
    document["differences"][name] = change | {"shift": "worse", "p_value": 0, "cases": 100}
    chart = change_charts(evenhop.Comparison(document)._record)[0]
    assert chart.caption.startswith(opening) and f"{side} the grey mark is worse" in chart.caption
    assert [row["value"] for row in chart.rows] == [value]


def test_a_repairs_page_is_short_and_every_loss_can_be_opened(at_both_widths):
    repair = evenhop.repair(*biased(), axis="degree_quantiles")
    losses = [each.text for each in shifts(repair.comparison._record) if each.change.shift == "worse"]
    for page in at_both_widths(repair):
        assert len(page.inner_text("body").split()) < 800 and not re.search(
            r"[Aa]nd \d+ more", page.text_content("main")
        )
        worse = page.locator("section", has=page.locator("h2", has_text="What got worse"))
        assert worse.locator("li:visible").count() < worse.locator("li").count()
        for more in worse.locator("summary").all():
            more.click()
        assert worse.locator("li:visible").count() == worse.locator("li").count()
        assert all(loss in worse.inner_text() for loss in losses)

        table = page.locator("section table")
        groups = [group["name"] for group in repair.to_dict()["axes"]["degree_quantiles"]["groups"]]
        assert table.locator("td:first-child").all_inner_texts() == groups
        page.locator("summary", has_text="The rule").click()
        assert "The rule has groups of its own" in page.locator("details[open]").last.inner_text()
