"""Opens pages in the system's Chromium, and records what they log and ask for."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright

DESKTOP, PHONE = 1280, 390


@dataclass
class Visit:
    page: Page
    errors: list[str] = field(default_factory=list)  # console errors and uncaught exceptions
    warnings: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)  # for anything but the page itself

    def settle(self):
        """Wait until every visible chart is drawn."""
        self.page.wait_for_selector("body[aria-busy=false]", state="attached")

    def expand(self, summary):
        """Open the part of the page that is one click deeper, and wait for its charts."""
        self.page.locator("summary >> visible=true").filter(has_text=summary).first.click()
        self.settle()

    def find(self, text):
        """Type a series' id into the finder."""
        self.page.locator(".finder input >> visible=true").fill(text)
        self.settle()

    def choose(self, menu, **option):
        self.page.locator(f"{menu} >> visible=true").select_option(**option)
        self.settle()


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@contextmanager
def visit(browser, path, width=DESKTOP, javascript=True, **options):
    """Open a saved page with the network off. `options` are those of a Playwright context."""
    address = Path(path).resolve().as_uri()
    size = {"width": width, "height": 900}
    with browser.new_context(
        viewport=size, java_script_enabled=javascript, offline=True, **options
    ) as context:
        context.set_default_timeout(90_000)
        seen = Visit(context.new_page())
        logs = {"error": seen.errors, "warning": seen.warnings}
        seen.page.on("console", lambda message: logs.get(message.type, []).append(message.text))
        seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
        seen.page.on("request", lambda r: r.url == address or seen.requests.append(r.url))
        seen.page.goto(address)
        if javascript:
            seen.settle()
        yield seen
