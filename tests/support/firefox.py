"""Mozilla's own Firefox over WebDriver BiDi, with as much of Playwright's page as `Player` uses.

Playwright itself drives only its own build of Firefox.
"""

import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress

from websockets.sync.client import connect

from tests.support.needs import free_port, program, wait_until
from tests.support.player import CENTRE

PREFERENCES = {
    # No name resolves, so it can reach only the tests' own server.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    # The rest spares it processes, pages of its own and frames that no test looks at.
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    "extensions.webextensions.remote": False,
    "network.process.enabled": False,
    "browser.newtab.preload": False,
    "browser.newtabpage.enabled": False,
    "browser.startup.page": 0,
    "browser.startup.homepage_override.mstone": "ignore",
    "ui.prefersReducedMotion": 1,
}
WINDOW = {"MOZ_HEADLESS_WIDTH": "900", "MOZ_HEADLESS_HEIGHT": "700"}


class Firefox:
    def __init__(self, profile):
        path = shutil.which("firefox-esr") or program("firefox", "Try `apt install firefox-esr`.")
        lines = [
            f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items()
        ]
        (profile / "user.js").write_text("\n".join(lines))
        self.port, self.open = free_port(), ExitStack()
        self.process = subprocess.Popen(
            [path, "--headless", "--profile", profile, f"--remote-debugging-port={self.port}"],
            env=os.environ | WINDOW | {"HOME": str(profile)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def start(self):
        self.socket = wait_until(self._connect, what="Firefox")
        self.send("session.new", capabilities={})
        return self

    def new_page(self):
        return Page(self, self.send("browsingContext.create", type="tab")["context"])

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(timeout=90))
        assert reply["type"] == "success", reply
        return reply["result"]

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.open.close()

    def _connect(self):
        with suppress(OSError):
            return self.open.enter_context(
                connect(f"ws://127.0.0.1:{self.port}/session", proxy=None)
            )


class Page:
    def __init__(self, firefox, context):
        self.send, self.context = firefox.send, context

    def set_default_timeout(self, milliseconds):
        self.seconds = milliseconds / 1000

    def add_init_script(self, block):
        script = {"functionDeclaration": f"() => {block}", "contexts": [self.context]}
        self.send("script.addPreloadScript", **script)

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        options = {"target": {"context": self.context}, "awaitPromise": True}
        awaited = f"Promise.resolve({expression}).then(JSON.stringify)"
        reply = self.send("script.evaluate", expression=awaited, **options)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"].get("value", "null"))

    def perform(self, device):
        """Real input, as one source of WebDriver's actions."""
        self.send("input.performActions", context=self.context, actions=[device])
        # Otherwise the next click on this spot would count as a double click.
        self.send("input.releaseActions", context=self.context)

    def locator(self, selector):
        return Locator(self, selector)


class Locator:
    def __init__(self, page, selector):
        self.page, self.selector = page, selector
        self.matches = f"[...document.querySelectorAll({json.dumps(selector)})]"

    def count(self):
        return self.page.evaluate(f"{self.matches}.length")

    def evaluate(self, function):
        found = f"{self.matches}.slice(0, 1).map({function})"
        return wait_until(lambda: self.page.evaluate(found), self.page.seconds, self.selector)[0]

    def inner_text(self):
        return self.evaluate("(element) => element.innerText")

    def click(self):
        """With the real mouse, once nothing disables or covers the element."""
        point = wait_until(lambda: self.evaluate(CENTRE), self.page.seconds, self.selector)
        moves = [{"type": "pointerMove", **point}]
        moves += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.page.perform({"type": "pointer", "id": "mouse", "actions": moves})
