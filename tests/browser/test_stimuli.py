"""What is on screen is what the manual says and the data hold."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.conftest import CHROMIUM_FLAGS, chromium_program
from tests.support.player import amount

DRAW_STIMULI = """async (options) => {
    const { loadTask } = await import("/static/participant/kit.js");
    const part = { script: "/static/tasks/shift.js", images: {} };
    const { view } = await loadTask(part, { display: { dimensions: [] } });
    document.body.replaceChildren(...options.map((_, index) => {
        const { picture } = view.option(index + 1, { options });
        picture.style.cssText = "width: 400px; float: left; border-radius: 0";
        return picture;
    }));
}"""


@pytest.fixture(scope="module")
def chromium(chromium):
    """One that paints its pixels, for the screenshots."""
    program = chromium_program(chromium.browser_type, "chromium-headless-shell")
    with chromium.browser_type.launch(executable_path=program, args=CHROMIUM_FLAGS) as painting:
        yield painting


def test_shapes_have_equal_area_and_textures_equal_ink(site, browser):
    shapes = ["circle", "triangle", "cross", "square", "star", "crescent"]
    textures = ["dots", "stripes", "grid", "diagonals", "waves", "checks"]
    page = browser(viewport={"width": 1200, "height": 800}).open(site.link("plain")).page

    def yellow_pixels(options):
        page.evaluate(DRAW_STIMULI, [option | {"colour": "yellow"} for option in options])
        pixels = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), dtype=int)
        # Red less blue runs from 174 on F0E442 to −31 on the ink. Blue tells both from white.
        yellow = ((pixels[..., 0] - pixels[..., 2] + 31) / 205) * (pixels[..., 2] < 100)
        return yellow.reshape(2, 400, 3, 400).sum(axis=(1, 3)).ravel()

    bare = yellow_pixels([{"shape": shape} for shape in shapes])
    # The outline covers a little more of a spiky shape.
    assert bare == pytest.approx(bare.mean(), rel=0.03)
    inked = yellow_pixels([{"shape": "circle", "texture": texture} for texture in textures])
    assert 1 - inked / bare[0] == pytest.approx(0.28, abs=0.02)


@pytest.mark.parametrize("study", ["shuffled", "plain"])
def test_the_screen_shows_the_stored_cues_and_keys_go_by_position(site, player, study):
    player.begin(site.link(study)).play(1).trial()
    options = player.page.locator(".option")
    names = options.locator(".name, .unseen").all_text_contents()
    gauges = [amount(level) for level in player.page.locator(".gauge text").all_text_contents()]
    third = int(options.nth(2).get_attribute("data-option"))
    player.page.keyboard.press("3")
    player.feedback()

    row = site.trials(study)[1]
    assert (int(row["choice"]), row["position"]) == (third, "3")
    if study == "shuffled":
        assert gauges == [int(row[factor]) for factor in ("s1", "s2", "s3")]
        assert names[2] == f"Planet {third}"
    else:
        shapes = [row[f"option{option}_shape"] for option in (1, 2, 3)]
        assert [name.split(",")[0] for name in names] == shapes


def test_nothing_on_the_page_moves_with_a_withheld_reward(site, player):
    player.begin(site.link("delayed"))
    for trial, place in enumerate(["1 of 3", "2 of 3", "3 of 3", "1 of 2"], 1):
        before = player.score()
        expect(player.page.locator(".block")).to_have_text(f"Choice {place}")
        earned = player.choose(1).earned
        assert player.score() == before + (earned or 0)
        assert (player.text(".result") == "Choice saved") == (trial != 3)
        player.go_on()


DRAW_SYMBOLS = """async (count) => {
    const { symbol } = await import("/static/participant/symbols.js");
    document.body.replaceChildren(...Array.from({ length: count }, (_, number) => {
        const drawn = symbol(number);
        drawn.style.cssText = "width: 48px; float: left";
        return drawn;
    }));
}"""


def test_any_two_of_120_symbols_differ_in_much_of_their_ink_and_none_is_cut_off(site, browser):
    page = browser(viewport={"width": 576, "height": 480}).open(site.link("plain")).page
    page.evaluate(DRAW_SYMBOLS, 120)
    ink = np.array(Image.open(io.BytesIO(page.screenshot())).convert("L")) > 128
    symbols = ink.reshape(10, 48, 12, 48).swapaxes(1, 2).reshape(120, 48, 48)
    assert not symbols[:, [0, -1]].any() and not symbols[:, :, [0, -1]].any()
    first, second = (symbols[each] for each in np.triu_indices(120, 1))
    unshared = (first ^ second).sum(axis=(1, 2)) / (first | second).sum(axis=(1, 2))
    assert unshared.min() > 0.25
