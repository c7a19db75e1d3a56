"""Checks of the manual as it is built in site/. `make docs` builds it, and then runs these."""

import functools
import html
import re
import shutil
import threading
import tomllib
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]
SITE = ROOT / "site"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FIRST_RESULTS = {
    "--sensitive": "commands.html#-sensitive",
    "own model": "auditing.html",
    "--top-k": "commands.html#-top-k",
    "own method": "your-own-method.html",
    "top_k": "commands.html#-top-k",
    "degree": "degree-and-homophily.html",
    "--degree": "commands.html#-degree",
    "lift": "repair.html#lift",
    "--set": "commands.html#-set",
    "github actions": "gates.html",
    "regression": "tasks.html",
    "load_audit": "api.html#evenhop.load_audit",
}


def test_every_page_is_in_the_navigation():
    navigation = str(tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"])
    assert [page.name for page in ROOT.glob("docs/*.md") if f"'{page.name}'" not in navigation] == []


def test_every_link_leads_somewhere():
    """Zensical checks the links that are written in docs/, but not those in the generated references."""
    pages = {page.name: page.read_text(encoding="utf-8") for page in SITE.glob("*.html") if page.name != "404.html"}
    assert "commands.html" in pages
    broken = []
    for name, text in pages.items():
        for link in set(re.findall(r'<a [^>]*href="([^"]*)"', text)):
            url = urlsplit(html.unescape(link))
            target = pages.get(url.path.removeprefix("./") or name)
            if not url.scheme and (target is None or (url.fragment and f'id="{url.fragment}"' not in target)):
                broken.append((name, link))
    assert broken == []


@pytest.fixture
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def page(address, needs):
    """A browser's page, which fails the test if it asks another host for anything."""
    chromium = needs(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    elsewhere = []

    def refuse(route):
        elsewhere.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.route(lambda url: not url.startswith(address), refuse)
        yield page
    assert elsewhere == []


def test_search_finds_the_right_page_first(page, address):
    page.goto(address + "index.html", wait_until="networkidle")
    page.click(".md-search__button")
    first_result = page.locator("ol > li > a").first
    for query, expected in FIRST_RESULTS.items():
        page.get_by_role("combobox").fill(query)
        name, _, anchor = expected.partition("#")
        expect(first_result, query).to_have_attribute("href", re.compile(f"{name}.*{anchor}"), timeout=20_000)


def test_no_page_is_wider_than_a_phone(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    for source in sorted(ROOT.glob("docs/*.md")):
        page.goto(f"{address}{source.stem}.html")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, source.name
