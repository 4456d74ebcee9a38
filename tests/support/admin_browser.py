"""The researcher's pages in Chromium."""

from playwright.sync_api import expect

from tests.support.looks import assert_accessible

PATIENCE_MS = 60_000

SOONER = """{
    const wait = setTimeout;
    window.setTimeout = (act, ms, ...rest) => wait(act, ms === 5000 ? 1000 : ms, ...rest);
}"""
"""Makes a page refresh its figures every second."""


class Browsers:
    """Each call opens an address in a browser of its own. A script's error fails the test."""

    def __init__(self, chromium, server):
        self.chromium, self.server, self.contexts, self.complaints = chromium, server, [], []
        expect.set_options(timeout=PATIENCE_MS)

    def __call__(self, address, researcher=None, **device):
        """With a `Researcher`, it shares their login."""
        url = self.server.url
        context = self.chromium.new_context(base_url=url, reduced_motion="reduce", **device)
        self.contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(SOONER)
        context.on("weberror", self.complaints.append)
        context.on("console", lambda line: "Policy" in line.text and self.complaints.append(line))
        if researcher:
            cookies = researcher.http.cookies.items()
            context.add_cookies([{"name": k, "value": v, "url": url} for k, v in cookies])
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        return page

    def close(self):
        for context in self.contexts:
            context.close()
        assert self.complaints == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    page.wait_for_load_state()


def go(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()


def look(page):
    """The page is accessible, and fits a phone."""
    laptop = page.viewport_size
    page.wait_for_load_state()
    page.set_viewport_size({"width": 375, "height": 667})
    assert_accessible(page)
    page.set_viewport_size(laptop)
