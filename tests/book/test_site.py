"""The built book: its links, and its pages in a browser."""

import re
import subprocess
import sys
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup, SoupStrainer
from playwright.sync_api import expect

from book import ROOT
from book.browser import LOOKS, chromium
from book.extension.inserts import RULES
from tosa_spec.book_links import rule_address

SITE = ROOT / "_build" / "html"
PAGES = ["book/index", "book/profiles", "book/reference/drop-in", "book/reference/python", "notebooks/tensor/conv2d"]


@pytest.fixture(scope="module", autouse=True)
def built():
    """After `make book` there is nothing left to do."""
    program = Path(sys.executable).with_name("jupyter-book")
    subprocess.run([program, "build", "--quiet", "--warningiserror", "--nitpick", "--keep-going", ROOT], check=True)


def pages():
    return [*SITE.glob("book/**/*.html"), *SITE.glob("notebooks/**/*.html")]


@cache
def article(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser", parse_only=SoupStrainer("article"))


@cache
def anchors(path):
    return re.findall(r' id="([^"]*)"', path.read_text("utf-8"))


def leads_somewhere(page, address):
    parts = urlsplit(address)
    target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
    return target.is_file() and (not parts.fragment or unquote(parts.fragment) in anchors(target))


def test_no_internal_link_is_broken():
    links = [(page, a["href"]) for page in pages() for a in article(page).select("a[href]")]
    assert len(links) > len(RULES)
    assert [(page, to) for page, to in links if not urlsplit(to).scheme and not leads_somewhere(page, to)] == []


def test_every_rule_is_at_its_address():
    assert [rule.id for rule in RULES if not leads_somewhere(SITE / "index.html", rule_address(rule.id))] == []


def test_every_image_has_a_text_alternative():
    images = [(page, image) for page in pages() for image in article(page).select("img")]
    assert images
    assert [page for page, image in images if not image.get("alt")] == []


def test_no_page_or_style_sheet_names_a_resource_on_the_network():
    remote = re.compile(r"""(?:<link[^>]*href=|\ssrc=|url\(|@import\s)["']?(?:https?:)?//[^\s"')]*""")
    files = [*SITE.glob("*.html"), *pages(), *SITE.rglob("*.css")]
    assert [(file.name, found) for file in files for found in remote.findall(file.read_text("utf-8"))] == []


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(request, browser, address):
    """A tab that fails its test if a page asks for anything off the site, misses a file, or has a script error."""
    faults = []
    with browser.new_context(base_url=address, **LOOKS[getattr(request, "param", "light")]) as context:
        off_site = re.compile(f"^(?!{re.escape(address)})")
        context.route(off_site, lambda route: (faults.append(route.request.url), route.abort()))
        context.on("response", lambda response: response.status < 400 or faults.append(response.url))
        context.on("weberror", lambda error: faults.append(error.error))
        yield context.new_page()
    assert faults == []


@pytest.mark.parametrize("tab", LOOKS, indirect=True)
def test_pages_open_and_fit_the_window(tab):
    for page in PAGES:
        tab.goto(f"{page}.html")
        expect(tab.locator("article h1")).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), page
        assert tab.evaluate("[...document.querySelectorAll('article img')].every(image => image.naturalWidth)"), page


@pytest.mark.parametrize("tab", ["phone"], indirect=True)
def test_a_phone_can_open_the_menu(tab):
    tab.goto("book/index.html")
    tab.locator(".primary-toggle:visible").click()
    expect(tab.get_by_role("navigation").get_by_text("All operators")).to_be_visible()


def test_maths_is_typeset(tab):
    tab.goto("notebooks/type_conversion/rescale.html")
    expect(tab.locator("mjx-container[display]").first).to_be_visible()
    expect(tab.locator("mjx-merror")).to_have_count(0)


@pytest.mark.parametrize("rule", ["pad.negative-padding", "conv2d.tensor-size", "graph.cycle"])
def test_search_for_a_rule_and_follow_it(tab, address, rule):
    tab.goto("book/index.html")
    tab.locator(".bd-sidebar-primary .search-button__button").click()
    tab.keyboard.type(rule)
    tab.keyboard.press("Enter")
    tab.wait_for_url("**/search.html?*")
    tab.locator("#search-results li a").first.click()
    expect(tab).to_have_url(address + rule_address(rule))
    expect(tab.locator(f'[id="{rule}"]')).to_be_in_viewport()


def test_source_leads_to_its_rules_and_primitives(tab):
    tab.goto("notebooks/elementwise_binary/add.html")
    tab.locator(".tosa-source a", has_text="OVERFLOW").click()
    expect(tab.locator("dt:target")).to_contain_text("add.overflow")
    tab.locator(".tosa-source a", has_text="fit").click()
    expect(tab.locator("section:target")).to_contain_text("def fit(")
