"""What the browser tests ask of any screen."""

from axe_playwright_python.base import AXE_SCRIPT

from tests.support.server import PASSWORD

_VIOLATIONS = """axe.run({ resultTypes: ["violations"] }).then(({ violations }) =>
    violations.flatMap(({ nodes }) => nodes.map((node) => [node.html, node.failureSummary])))"""


def assert_accessible(player):
    """Takes a Player, or a page."""
    page = getattr(player, "page", player)
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"{AXE_SCRIPT}; null")
    assert page.evaluate(_VIOLATIONS) == [], page.url
    width = page.evaluate("document.documentElement.scrollWidth")
    assert width <= page.viewport_size["width"], page.url


def open_ethics(site, page, study):
    address = f"{site.url}/admin/studies/{study}/ethics"
    page.goto(address)
    if page.url != address:
        page.get_by_label("Password").fill(PASSWORD)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.goto(address)
    page.wait_for_function("() => !document.querySelector('#incomplete')")
