"""Plays a study in a real browser, by the controls that a participant uses."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal

from playwright.sync_api import Error

TIMEOUT_MS = 90_000
LAPTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {
    "viewport": {"width": 375, "height": 667},
    "has_touch": True,
    "is_mobile": True,
    "user_agent": "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Mobile/15E148",
}
SIDEWAYS = PHONE | {"viewport": {"width": 667, "height": 300}}
NARROW = PHONE | {"viewport": {"width": 360, "height": 640}}
# A 1280 × 720 screen at 150% zoom, less the browser's own bars.
ZOOMED = {"viewport": {"width": 853, "height": 400}, "device_scale_factor": 1.5}

QUIZ_ANSWERS = {
    "aim": ("emeralds", "points"),
    "factors": ("differently",),
    "feature": ("feature",),
    "immediate": ("chosen",),
    "counterfactual": ("chosen",),
    "delayed": ("total",),
    "attention": ("rarely",),
}
"""The right answers to the presets' quizzes, and to their attention check."""

# Playwright's own waits cost several frames and calls each, which was most of these tests' time.
_LOOK = """new Promise((done, fail) => {{
    const look = () => {{
        const element = document.querySelector({selector});
        const seen = element && ({read})(element);
        if (seen) done(seen), clearInterval(looking);
    }};
    const looking = setInterval(look, 15);
    setTimeout(() => fail(new Error("Timed out: " + {selector})), {timeout});
    look();
}})"""

CENTRE = """(element) => {
    element.scrollIntoView({block: "nearest"});
    const box = element.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
    return !element.disabled && element.contains(document.elementFromPoint(x, y)) && {x, y};
}"""
"""Where to click an element, once nothing disables or covers it."""

_TURN_PAGES = """(async () => {
    const onward = () => document.querySelector("[data-screen=instructions] [data-action=next]");
    while (onward()) await new Promise((done) => (onward().click(), setTimeout(done)));
})()"""

_READ_FEEDBACK = """stage => ({
    earned: stage.querySelector(".earned strong")?.textContent ?? null,
    outcomes: [...stage.querySelectorAll(".outcome b")]
        .map(outcome => [outcome.closest(".option").dataset.option, outcome.textContent]),
    choice: stage.querySelector(".chosen")?.dataset.option ?? 0,
    trial: stage.dataset.trial,
})"""

CLOCK = """{
    let skipped = 0;
    window.skip = (milliseconds) => (skipped += milliseconds);
    const [frame, wait] = [requestAnimationFrame, setTimeout];
    const now = performance.now.bind(performance);
    const stamp = Object.getOwnPropertyDescriptor(Event.prototype, "timeStamp").get;
    performance.now = () => now() + skipped;
    window.requestAnimationFrame = (act) => frame((time) => act(time + skipped));
    Object.defineProperty(Event.prototype, "timeStamp", {
        get() { return (this.stamp ??= stamp.call(this) + skipped) },
    });
    addEventListener("pointerdown", (event) => event.timeStamp, true);
    window.setTimeout = (act, ms, ...rest) => wait(act, ms === 300 ? 0 : ms, ...rest);
}"""
"""Gives a page `skip(ms)`, which moves its clocks on, and drops the least time of a feedback."""

NO_SKY = """addEventListener("DOMContentLoaded", () => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("body::before, body::after { display: none }");
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
})"""
"""Without a graphics card, painting the sky takes a third of the browser's time."""

MISPLACED = """selector => {
    const parts = [...document.querySelectorAll(selector)].filter((part) => part.offsetParent)
        .map((part) => [part.className || part.id, part.getBoundingClientRect()]);
    const outside = parts.filter(([, box]) => Math.min(box.left, box.top) < 0
        || box.right > innerWidth + 0.5 || box.bottom > innerHeight + 0.5 || box.height < 10);
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.5;
    const covered = parts.filter(([, a]) => parts.some(([, b]) => a !== b && meet(a, b)));
    return [...outside, ...covered].map(([name]) => name);
}"""
"""Names the elements that leave the window or overlap each other."""


def amount(text):
    """A number as the page writes it."""
    return Decimal(re.sub(r"[^\d.-]", "", text.replace("−", "-")))


@dataclass(frozen=True)
class Shown:
    """One trial's feedback, in points as they stood on screen."""

    trial: int
    choice: int
    earned: Decimal | None
    outcomes: dict[int, Decimal]


class Player:
    """`page` is a Playwright page, or a frame that holds the study."""

    def __init__(self, page):
        self.page = page
        self.shown = []
        getattr(page, "page", page).set_default_timeout(TIMEOUT_MS)

    def open(self, url):
        self.page.goto(url)
        self.screen()
        return self

    def look(self, selector, read="() => true"):
        """Waits for an element of which `read` says something, even through a reload."""
        script = _LOOK.format(selector=json.dumps(selector), read=read, timeout=TIMEOUT_MS)
        while True:
            try:
                return self.page.evaluate(script)
            except Error as error:
                if "context was destroyed" not in error.message:
                    raise

    def wait_for(self, selector):
        self.look(selector)
        return self.page.locator(selector)

    def click(self, selector):
        """With the real mouse."""
        if not hasattr(self.page, "mouse"):
            return self.wait_for(selector).click()
        return self.page.mouse.click(**self.look(selector, CENTRE))

    def skip(self, milliseconds):
        """Moves the page's `CLOCK` on, and lets it draw two frames."""
        frames = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        self.page.evaluate(f"skip({milliseconds}), {frames}")

    def screen(self, *names):
        """Waits for one of these screens, or for any, and gives its name."""
        marks = [f'[data-screen="{name}"]' for name in names] or ["[data-screen]"]
        return self.look(f"#screen > :is({', '.join(marks)})", "(screen) => screen.dataset.screen")

    def next_screen(self):
        """Waits until something can be done, and names the screen."""
        ready = ":is(.option, [data-action], input):enabled"
        found = f"#screen > :is([data-screen]:has({ready}), [data-screen=ending])"
        return self.look(found, "(screen) => screen.dataset.screen")

    def text(self, selector="#screen"):
        """Of the one element that matches."""
        matches = f"document.querySelectorAll({json.dumps(selector)})"
        [text] = self.look(selector, f"() => [...{matches}].map((each) => each.innerText)")
        return text

    def press(self, action):
        self.click(f'#screen [data-action="{action}"]:enabled')

    def confirm(self):
        self.click('dialog [data-action="confirm"]')

    def agree(self):
        self.press("agree")
        self.screen("instructions", "notice")
        return self

    def read(self):
        """Pages through the instructions."""
        self.screen()
        self.page.evaluate(_TURN_PAGES)
        return self

    def answer(self, answers=QUIZ_ANSWERS, submit=True):
        """Ticks, for each question on screen, whichever of its listed answers it offers."""
        self.screen("quiz", "survey", "questionnaire")
        wanted = [(question, value) for question, values in answers.items() for value in values]
        ticks = [f'[data-question="{q}"] [value="{value}"]:not(:checked)' for q, value in wanted]
        for tick in self.page.evaluate(
            f"{json.dumps(ticks)}.filter(t => document.querySelector(t))"
        ):
            self.click(tick)
        if submit:
            self.press("submit")
        return self

    def begin(self, url=None):
        """From consent to the first trial."""
        if url:
            self.open(url)
        if self.agree().read().screen() == "quiz":
            self.answer().screen("ready", "opening")
        if self.screen() in ("ready", "opening"):
            self.press("next")
        self.trial()
        return self

    def trial(self):
        """Waits until a choice can be made, and gives the trial's number."""
        return int(self.look("#screen > .stage:has(.option:enabled)", "(s) => s.dataset.trial"))

    def option(self, number):
        return self.page.locator(f'#screen .option[data-option="{number}"]')

    def choose(self, option):
        """Clicks an option and reads its feedback."""
        self.click(f'#screen .option[data-option="{option}"]:enabled')
        return self.feedback()

    def feedback(self):
        seen = self.look('#screen > [data-screen="feedback"]', _READ_FEEDBACK)
        outcomes = {int(option): amount(text) for option, text in seen["outcomes"]}
        earned = amount(seen["earned"]) if seen["earned"] else None
        self.shown.append(Shown(int(seen["trial"]), int(seen["choice"]), earned, outcomes))
        return self.shown[-1]

    def go_on(self):
        """Leaves the feedback, and gives the name of the screen that follows."""
        self.press("next")
        return self.screen("trial", "survey", "ending")

    def play(self, trials=None):
        """Takes the options in turn, for some trials or to the task's end."""
        options = self.page.evaluate("document.querySelectorAll('#screen .option').length")
        played = 0
        while played != trials:
            self.choose(self.trial() % options + 1)
            played += 1
            if self.go_on() != "trial":
                break
        return self

    def finish(self):
        """From any trial to the last screen."""
        if self.screen("trial", "survey", "ending") == "trial":
            self.play()
        if self.screen("survey", "ending") == "survey":
            self.answer()
        self.screen("ending")
        return self

    def play_through(self, url):
        return self.begin(url).finish()

    def withdraw(self):
        self.click("#withdraw")
        self.confirm()
        self.screen("ending")
        return self

    def notice(self):
        return self.look("[data-notice]", "(notice) => notice.dataset.notice")

    def other_tab(self, link):
        return Player(self.page.context.new_page()).open(link)

    def reloaded(self, screen):
        self.page.reload()
        self.screen(screen)
        return self

    def score(self):
        return amount(self.text("#status strong, .tiles .score dd"))

    def bonus(self):
        return amount(self.text(".tiles .bonus dd"))

    def code(self):
        return self.text(".code code")
