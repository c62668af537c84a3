"""A participant in a real browser."""

import os
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from .helpers import ROOT

AXE = ROOT / "tests/browser/node_modules/axe-core/axe.min.js"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DEVICES = {
    "laptop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 320, "height": 568}, "is_mobile": True, "has_touch": True},
}
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    if not (shutil.which("chromium") and AXE.exists()) and not os.environ.get("CI"):
        pytest.skip("needs chromium, and `npm install --prefix tests/browser`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


class Tab:
    """`rule` turns a trial's text into a rating, or its options into one of them."""

    def __init__(self, context, address, rule):
        self.page, self.rule, self.attentive = context.new_page(), rule, True
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(address)
        self.heading, self.main = self.page.locator("h1"), self.page.locator("main")

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def sees(self, text):
        expect(self.page.locator("body")).to_contain_text(text)
        assert not self.errors

    def question(self):
        self.sees(re.compile(r"Question \d+ of"))
        return self.main.inner_text()

    def select(self):
        is_check = "checks that" in (text := self.question())
        if options := self.page.locator(".option").all_inner_texts():
            wanted = ["Do not choose this option.", "Choose this option."][self.attentive]
            place = options.index(wanted if is_check else self.rule(options))
            self.page.get_by_role("radio").nth(place).check()
        elif (slider := self.page.get_by_role("slider")).count():
            slider.fill(str(100 * (not self.attentive) if is_check else self.rule(text)))
        else:
            value = 2 - self.attentive if is_check else self.rule(text)
            self.page.locator(f"input[value='{value}']").check()

    def answer(self, count=1):
        for _ in range(count):
            self.select()
            before = self.heading.inner_text()
            self.press("Continue")
            expect(self.heading).not_to_have_text(before)

    def finish(self):
        place, total = map(int, re.search(r"(\d+) of (\d+)", self.question()).groups())
        self.answer(total - place + 1)

    def check_access(self):
        check_access(self.page)


def check_access(page):
    """axe-core finds nothing, and nothing is off the side of the screen."""
    page.evaluate(AXE.read_text())
    assert [one["id"] for one in page.evaluate("axe.run()")["violations"]] == [], page.url
    widest = "Math.max(...[...document.all].map((e) => e.getBoundingClientRect().right))"
    assert page.evaluate(widest) <= page.viewport_size["width"], page.url
