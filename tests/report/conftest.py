import shutil

import pytest

from tests.cli.conftest import pared  # noqa: F401

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """Module-wide, since Playwright keeps an event loop running that other tests would trip on."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open some HTML from a file. Any request, console message or dialog fails the test."""
    path, events = tmp_path / "visited.html", []
    page = browser.new_page(offline=True)
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(str(event)))

    def open_html(html, width=1280):
        path.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    open_html.events = events
    yield open_html
    page.close()
    assert events == []
