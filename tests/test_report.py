"""The pages, in a real browser."""

import json
import re
import shutil
from pathlib import Path

import altair
import jsonschema
import pytest
from playwright.sync_api import sync_playwright
from samples import AUDIT, FILES, tables, write_tables

import evenhop
from evenhop.report.documents import to_latex, to_markdown
from evenhop.report.page import Page, Section, Table

HOSTILE = ("</script><script>window.ran=1</script>", "[red]=1+1 \"'<img src=x onerror=window.ran=1>\x1b[2J")
COLUMN = "<b>[/bold]</b>'; DROP TABLE cells; --"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser(needs):
    chromium = needs(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser):
    """Opens a report, and fails the test on any console message or request."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

    def open_report(path):
        page.goto(Path(path).resolve().as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert page.locator("figure svg.marks").count() == page.locator("figure").count() > 0
        return page

    yield open_report
    page.close()
    assert not trouble


@pytest.fixture
def hostile(cli):
    nodes, edges, predictions = tables(classes=HOSTILE, nodes=600)
    rows = [[*row[:3], HOSTILE[row[3] == "a"], row[4]] for row in nodes[1:]]
    write_tables(([[*nodes[0][:3], COLUMN, "amount"], *rows], edges, predictions))
    return lambda command: cli(command, "--sensitive", COLUMN, "--out", "out")


def test_hostile_text_stays_text(hostile, opened):
    ran = hostile(f"repair {FILES} --predictions predictions.csv --axis degree")
    assert ran.status == 0 and "[/bold]" in ran.out and "\x1b" not in ran.out
    page = opened("out/report.html")
    text = page.inner_text("body")
    assert HOSTILE[0] in text and COLUMN in text

    page.locator("figure", has_text=f"Accuracy by {COLUMN}").locator(".mark-symbol path").first.hover()
    assert "95% interval" in page.inner_text("#vg-tooltip-element") and COLUMN in page.inner_text("#vg-tooltip-element")
    assert page.evaluate("window.ran") is None and page.locator("img, b").count() == 0


def test_the_audit_leads_with_the_verdict_fits_a_phone_and_prints(cli, opened):
    write_tables(tables(nodes=600))
    audit = cli(AUDIT, "--sensitive", "region", "--out", "out").json
    page = opened("out/report.html")
    assert page.inner_text(".lead") == audit["verdict"]
    assert audit["findings"][0]["text"] in page.locator("section").first.inner_text()
    assert page.locator("figure").count() == 8 and evenhop.__version__ in page.inner_text("footer")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.pdf().startswith(b"%PDF")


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
    assert opened("out/report.html").evaluate("window.ran") is None


def test_a_stored_study_draws_valid_charts(opened, tmp_path):
    evenhop.load_study(Path(__file__).parent / "stored" / "study").save(tmp_path / "study.html")
    evenhop.load_audit(Path(__file__).parent / "stored" / "repair").save(tmp_path / "audit.html")
    for name in ("study.html", "audit.html"):
        specifications = opened(tmp_path / name).locator("figure script").all_text_contents()
        for text in {re.sub(r'"datasets".*', "", text)[:400]: text for text in specifications}.values():
            jsonschema.validate(json.loads(text), altair.vegalite.schema.core.load_schema())


def test_a_notebook_gets_the_page_in_a_frame(cli):
    write_tables()
    shown = evenhop.audit(".", "predictions.csv")._repr_html_()
    assert shown.startswith("<iframe") and shown.count("<") == 2 and "Audit of" in shown


def test_markdown_and_latex_escape_names():
    page = Page("t", "", [Section("s", [Table("", ["a|b"], [["<i>*x*_ 5% \\input{x}"]])])])
    assert r"| a\|b |" in to_markdown(page) and r"&lt;i>\*x\*\_" in to_markdown(page)
    assert r"5\% \textbackslash{}input\{x\}" in to_latex(page)
