import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from checks.serving import serving

pytest.register_assert_rewrite("checks.browser.bench", "checks.browser.figures")

from checks.browser.bench import PATIENCE_MS, Bench  # noqa: E402


@pytest.fixture(scope="session")
def server():
    with serving() as live:
        yield live


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Install Chromium, or set CHROMIUM to its path."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, server):
    """Opens the page. Afterwards, fails the test for a console error or a request to another host."""
    benches = []

    def opened(at=server, **options):
        options = {"viewport": {"width": 1360, "height": 900}, **options}
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        benches.append(Bench(context.new_page(), at))
        return benches[-1]

    yield opened
    for bench in benches:
        bench.page.context.close()
    for bench in benches:
        bench.assert_quiet()


@pytest.fixture
def bench(visit):
    return visit()
