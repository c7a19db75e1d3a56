"""What the tests in a browser share."""

import re

import pytest

DESKTOP, PHONE = 1100, 375
WIDTHS = pytest.mark.parametrize("width", [DESKTOP, PHONE])
CUT_OFF = """() => [...document.querySelectorAll("main :is(td, th, svg text, code)")].filter((each) => {
    const box = each.getBoundingClientRect(), frame = each.closest(".table, svg, .command").getBoundingClientRect();
    return box.width && (box.left < frame.left - 1 || box.right > Math.min(frame.right, innerWidth) + 1);
}).map((each) => each.textContent)"""


def unfold(page):
    page.locator("details:not([open]) > summary").evaluate_all("(all) => all.forEach((summary) => summary.click())")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert page.locator("details:not([open])").count() == 0


def numbers(text):
    return set(re.findall(r"\d+(?:[,.]\d+)*", text))
