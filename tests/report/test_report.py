"""The pages, in a real browser."""

import csv
import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import altair
import jsonschema
import pytest
from in_browser import CUT_OFF, DESKTOP, PHONE, WIDTHS, numbers, unfold
from planted_pages import biased
from samples import AUDIT, FILES, tables, write_tables

import evenhop
from evenhop.graph import Categories
from evenhop.report.documents import to_latex, to_markdown
from evenhop.report.html import to_html
from evenhop.report.page import Page, PageTable, Section, ShellCommand

STORED = Path(__file__).parents[1] / "stored"
KINDS = pytest.mark.parametrize("kind", ["audit", "repair", "comparison", "stress"])
KEYS = re.compile(r"parity_m|opportunity_m|degree_quantiles|attribute:")
HOSTILE = ("</script><script>window.ran=1</script>", "[red]=1+1 \"'<img src=x onerror=window.ran=1>\x1b[2J")
COLUMN = "<b>[/bold]</b>'; DROP TABLE cells; --"


@pytest.fixture(scope="module")
def results():
    graph, scores = biased()
    repair = evenhop.repair(graph, scores, axis="degree_quantiles")
    return {
        "audit": evenhop.audit(graph, scores),
        "repair": repair,
        "comparison": evenhop.compare(graph, repair.predictions, against=scores),
        "stress": evenhop.load_study(STORED / "study"),
    }


@pytest.fixture(scope="module")
def pages(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for kind, result in results.items():
        result.save(folder / f"{kind}.html")
    return {kind: folder / f"{kind}.html" for kind in results}


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_text(encoding="utf-8-sig")


@pytest.fixture
def hostile(cli):
    nodes, edges, predictions = tables(classes=HOSTILE, nodes=600)
    rows = [[*row[:3], HOSTILE[row[3] == "a"], row[4]] for row in nodes[1:]]
    write_tables(([[*nodes[0][:3], COLUMN, "amount"], *rows], edges, predictions))
    return lambda command, *more: cli(command, *more, "--sensitive", COLUMN, "--out", "out")


def test_hostile_text_stays_text(hostile, opened):
    ran = hostile(f"repair {FILES} --predictions predictions.csv --axis degree")
    page = opened("out/report.html")
    unfold(page)
    assert ran.status == 0 and COLUMN in page.inner_text("body")
    assert page.evaluate("window.ran") is None and page.locator("img, b").count() == 0

    ran = hostile(f"{AUDIT} --force --fail-below coverage=0.5", f"{COLUMN}.worst_accuracy=0")
    assert ran.status == 0 and "[/bold]" in ran.out and "\x1b" not in ran.out
    page = opened("out/report.html")
    unfold(page)
    text = page.inner_text("body")
    assert HOSTILE[0] in text and COLUMN in text

    page.locator("figure", has_text=f"by {COLUMN}, with").last.locator(".mark-symbol path").first.hover()
    assert "95% interval" in page.inner_text("#vg-tooltip-element") and COLUMN in page.inner_text("#vg-tooltip-element")
    assert page.evaluate("window.ran") is None and page.locator("img, b").count() == 0
    figure = page.locator("figure", has_text=f"by {COLUMN}, with").last
    assert COLUMN in ElementTree.fromstring(saved(page, figure.get_by_text("Save SVG"))).itertext()


@pytest.mark.parametrize("column", ["__proto__", "image"])
def test_names_that_javascript_reserves_stay_text(opened, tmp_path, column):
    graph, scores = biased()
    names = ("constructor", "__proto__")
    groups = Categories(graph.attributes["region"].codes, names)
    graph = replace(
        graph, labels=Categories(graph.labels.codes, names), attributes={column: groups}, sensitive=(column,)
    )
    evenhop.audit(graph, scores, classes=list(names)).save(tmp_path / "audit.html")
    page = opened(tmp_path / "audit.html")
    unfold(page)
    figure = page.locator("figure", has_text=f"by {column}, with")
    labels = {text.rstrip("\u2060") for text in figure.locator("svg text").all_text_contents()}
    points = figure.locator(".mark-symbol path")
    assert {column, *names} <= labels and len({point.bounding_box()["x"] for point in points.all()}) == 2
    points.first.hover()
    assert column in page.inner_text("#vg-tooltip-element") and page.locator("img").count() == 0


@WIDTHS
def test_the_audit_opens_with_who_how_much_and_what_next(opened, pages, results, width):
    audit, page = results["audit"].to_dict(), opened(pages["audit"], width)
    first, lead = audit["findings"][0], page.inner_text(".lead")
    assert lead == audit["verdict"] and f"{100 * first['value']:.1f} points" in lead
    assert numbers(first["contrast"]["lower"]["group"]) <= numbers(lead) and "for nodes with" in lead
    assert first["next"][0]["text"].lower() in lead.lower()
    assert page.locator(".card h2" if width == DESKTOP else "header dl").first.bounding_box()["y"] < 800
    assert page.locator("details").count() > 5 and page.locator("details[open]").count() == 0
    assert evenhop.__version__ in page.inner_text("footer")


@WIDTHS
def test_each_card_shows_the_numbers_that_it_quotes_and_leads_to_its_row(opened, pages, results, width):
    page = opened(pages["audit"], width)
    roots = [each for each in results["audit"].findings if each["folded_under"] is None][:3]
    assert len(roots) > 1
    for finding, card in zip(roots, page.locator(".card").all(), strict=True):
        assert all(text in card.inner_text() for text in (finding["text"], finding["why"], finding["next"][0]["text"]))
        lower, higher = (finding["contrast"][side] for side in ("lower", "higher"))
        assert {f"{lower['hits']:,}", f"{higher['nodes']:,}"} < numbers(finding["text"])
        assert numbers(finding["text"]) <= numbers(" ".join(card.locator(".mark-text text").all_text_contents()))
        assert numbers(finding["text"]) <= numbers(card.locator(".table").inner_text())
        assert not finding["parts"] or numbers(finding["why"]) <= numbers(card.locator(".table").inner_text())
        short, long, _ = (bar.bounding_box()["width"] for bar in card.locator(".mark-rect path").all())
        assert short / long == pytest.approx(lower["value"] / higher["value"], abs=0.01)

        card.get_by_role("link").click()
        row = page.locator("tr.sought")
        assert row.is_visible() and 0 <= row.bounding_box()["y"] < 800
        assert {f"{100 * finding[key]:.1f}" for key in ("value", "low", "high")} <= numbers(row.inner_text())


@pytest.mark.parametrize(
    ("kind", "definitions"),
    [
        ("audit", {"robust": "Robust means", "homophily": "Local homophily is the share"}),
        ("stress", {"γ": "γ (gamma) is the strength"}),
    ],
)
def test_a_term_is_defined_where_it_is_first_used(opened, pages, kind, definitions):
    paragraphs = opened(pages[kind]).locator("p, ul, table").all_text_contents()
    for term, definition in definitions.items():
        first = next(place for place, text in enumerate(paragraphs) if term in text)
        assert definition in " ".join(paragraphs[first : first + 2])


@KINDS
def test_a_key_appears_only_beside_its_plain_name(opened, pages, kind):
    page = opened(pages[kind])
    labels = page.locator("h2, th, .caption, .lead, svg text, td:first-child").all_text_contents()
    assert len(labels) > 50 and not [label for label in labels if KEYS.search(label)]
    cells = page.locator(".table", has_not_text="The options that were given").locator("td", has_text=KEYS)
    columns = cells.evaluate_all("(cells) => cells.map((cell) => cell.dataset.label)")
    assert set(columns) == (set() if kind in ("stress", "repair") else {"Name in gates"})


@KINDS
def test_nothing_is_cut_off_at_either_width(opened, pages, kind):
    page = opened(pages[kind], PHONE)
    unfold(page)
    assert page.evaluate(CUT_OFF) == [] and page.evaluate("document.documentElement.scrollWidth") <= PHONE
    page.set_viewport_size({"width": DESKTOP, "height": 800})
    page.wait_for_selector(".stacked", state="detached")
    assert page.evaluate(CUT_OFF) == []


@KINDS
def test_print_opens_everything_and_cuts_nothing_off(opened, pages, kind):
    page = opened(pages[kind], 700)
    assert page.locator("table:visible").count() < page.locator("table").count()
    page.evaluate(
        "addEventListener('beforeprint', () => { window.shut = document.querySelector('details:not([open])') })"
    )
    assert page.pdf().startswith(b"%PDF") and page.evaluate("window.shut === null")
    assert page.locator("details[open]").count() == 0

    page.emulate_media(media="print")
    page.wait_for_selector("details:not([open])", state="detached")
    assert page.locator("table:visible, svg:visible").count() == page.locator("table, svg").count()
    assert page.evaluate(CUT_OFF) == [] and page.locator("button:visible").count() == 0


@WIDTHS
def test_the_repair_opens_with_what_got_worse_and_for_whom(opened, pages, results, width):
    page, repair = opened(pages["repair"], width), results["repair"].to_dict()["repair"]
    what, worse, better, _ = page.locator(".lead p").all_inner_texts()
    assert page.inner_text("h1").startswith("Repair of") and "Even-out raises the bar for some groups" in what
    assert f"changed {sum(each['changed'] for each in repair['changes']):,} of" in what
    assert worse.startswith("What got worse") and "neighbours went from" in worse and "region = " in worse
    aimed_at = repair["comparison"]["differences"]["degree_quantiles.parity_mean"]
    assert f"from {100 * aimed_at['before']:.1f} to {100 * aimed_at['after']:.1f} points" in better
    titles = page.locator("section h2").all_inner_texts()
    assert titles[-4:] == ["What got worse", "What improved", "Who gains and who loses", "What remains"]

    cells = page.locator("section td[data-label='Now wrong']")
    changes = [change for change in repair["changes_by_axis"] if change["axis"] == "degree_quantiles"]
    assert cells.all_inner_texts() == [f"{change['lost']:,}" for change in changes]
    label = cells.first.evaluate("(cell) => getComputedStyle(cell, '::before').content")
    assert "Now wrong" in label if width == PHONE else page.locator("section th", has_text="Now wrong").is_visible()


@WIDTHS
def test_the_stress_and_comparison_pages_open_with_their_answers(opened, pages, results, width):
    page = opened(pages["stress"], width)
    assert "(γ = 3), gcn holds up best" in page.inner_text(".lead")
    assert "Mean rank" in page.locator(".table").first.inner_text()
    assert opened(pages["comparison"], width).inner_text(".lead") == results["comparison"].verdict


@KINDS
def test_each_figure_and_table_can_be_saved(opened, pages, kind):
    page = opened(pages[kind])
    assert page.get_by_text("Save SVG").count() == page.locator("figure").count()
    assert page.get_by_text("Save CSV").count() == page.locator("table").count()
    figure, table = page.locator("section figure").first, page.locator("section .table").first
    drawing = ElementTree.fromstring(saved(page, figure.get_by_text("Save SVG")))
    assert drawing.tag == "{http://www.w3.org/2000/svg}svg"
    assert "".join(drawing.itertext()) == figure.locator("svg").text_content()
    header, *rows = csv.reader(saved(page, table.get_by_text("Save CSV")).splitlines())
    assert header == table.locator("th").all_text_contents() and len(rows) == table.locator("tbody tr").count()


def test_a_saved_table_keeps_text_as_text_and_figures_as_numbers(opened, tmp_path):
    rows = [["=1+1", "-3.5"], [' @x, "y"', "1,200"], ["-2", "+1.0 to +2.0"]]
    (tmp_path / "p.html").write_text(
        to_html(Page("t", "", [Section("s", [PageTable("", ["+a", "b"], rows)])])), "utf-8"
    )
    page = opened(tmp_path / "p.html")
    assert list(csv.reader(saved(page, page.get_by_text("Save CSV")).splitlines())) == [
        ["'+a", "b"],
        ["'=1+1", "-3.5"],
        ['\' @x, "y"', "1200"],
        ["'-2", "'+1.0 to +2.0"],
    ]


def test_a_command_is_copied_whole(opened, tmp_path):
    command = f"evenhop repair --nodes '<a  b>.csv' --out {'x' * 80}"
    (tmp_path / "p.html").write_text(to_html(Page("t", "", [Section("s", [ShellCommand(command)])])), "utf-8")
    page = opened(tmp_path / "p.html", PHONE)
    page.evaluate("addEventListener('copy', () => { window.copied = String(getSelection()) })")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("window.copied") == command and page.evaluate(CUT_OFF) == []


def test_the_policy_lets_no_other_script_run(browser, pages):
    page = browser.new_page()
    page.goto(pages["stress"].as_uri())
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert "unsafe-eval" not in page.get_attribute("meta[http-equiv]", "content")
    page.close()


def test_a_failed_gate_comes_before_the_findings(cli, opened):
    write_tables(tables(nodes=600))
    assert cli(AUDIT, "--fail-above", "degree.parity_mean=0.01", "--out", "out").status == 1
    gate = opened("out/report.html", PHONE).locator("section").first.locator("li")
    assert gate.is_visible() and gate.inner_text().startswith("failed Gap in selection rate")


@pytest.mark.parametrize(
    "command",
    [
        f"inspect {FILES}",
        f"rewire {FILES} --beta 3 3",
        f"stress {FILES} --method mlp --set epochs=3 --seeds 2 --no-rewiring --workers 1",
    ],
)
def test_the_other_pages_draw(hostile, opened, command):
    assert hostile(command).status == 0
    page = opened("out/report.html")
    assert page.locator("figure").count() and page.evaluate("window.ran") is None


def test_stored_and_new_results_draw_valid_charts(opened, pages, tmp_path):
    evenhop.load_study(STORED / "study").save(tmp_path / "study.html")
    evenhop.load_audit(STORED / "repair").save(tmp_path / "audit.html")
    for path in (tmp_path / "study.html", tmp_path / "audit.html", pages["audit"]):
        specifications = opened(path).locator("figure script").all_text_contents()
        assert specifications
        for text in {re.sub(r'"datasets".*', "", text)[:400]: text for text in specifications}.values():
            jsonschema.validate(json.loads(text), altair.vegalite.schema.core.load_schema())


def test_a_notebook_gets_the_page_in_a_frame(cli):
    write_tables()
    shown = evenhop.audit(".", "predictions.csv")._repr_html_()
    assert shown.startswith("<iframe") and shown.count("<") == 2 and "Audit of" in shown


def test_markdown_and_latex_escape_names():
    page = Page("t", "", [Section("s", [PageTable("", ["a|b"], [["<i>*x*_ 5% \\input{x}"]])])])
    assert r"| a\|b |" in to_markdown(page) and r"&lt;i>\*x\*\_" in to_markdown(page)
    assert r"5\% \textbackslash{}input\{x\}" in to_latex(page)
