import shutil
from pathlib import Path

import pytest
from in_browser import DESKTOP
from playwright.sync_api import sync_playwright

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

    def open_report(path, width=DESKTOP):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(Path(path).resolve().as_uri())
        page.wait_for_selector("body[data-drawn]")
        assert page.locator("figure svg.marks").count() == page.locator("figure").count()
        return page

    yield open_report
    page.close()
    assert not trouble
