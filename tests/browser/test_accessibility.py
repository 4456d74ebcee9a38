"""Every screen passes axe, and follows people's language and wish for calm."""

import pytest

from tests.support.looks import assert_accessible
from tests.support.player import LAPTOP, PHONE, QUIZ_ANSWERS


@pytest.mark.parametrize(("study", "device"), [("planets", PHONE), ("forgone", LAPTOP)])
def test_axe_finds_nothing_from_consent_to_debrief(site, browser, study, device):
    player = browser(**device)
    assert_accessible(player.open(site.link(study)))
    player.agree()
    while player.screen() == "instructions":
        assert_accessible(player)
        player.press("next")
    player.answer(QUIZ_ANSWERS | {"aim": ["speed"]}).page.locator(".faulty").wait_for()
    assert_accessible(player)
    player.answer().screen("ready")
    assert_accessible(player)
    player.press("next")
    player.trial()
    assert_accessible(player)
    player.choose(1)
    player.page.locator(".board > .button:enabled").wait_for()
    assert_accessible(player)
    player.go_on()
    player.play().press("submit")
    assert_accessible(player)
    assert_accessible(player.finish())


def test_axe_finds_nothing_off_the_main_path(site, player):
    page = player.page
    page.goto(site.url)
    assert_accessible(player)
    player.open(site.prolific_link()).press("decline")
    player.code()
    assert_accessible(player)

    player.begin(site.link("delayed")).page.context.set_offline(True)
    player.option(1).click()
    page.get_by_text("retrying").wait_for()
    assert_accessible(player)
    page.context.set_offline(False)
    player.go_on()
    page.locator("#withdraw").click()
    assert_accessible(player)
    player.confirm()
    player.screen("ending")
    assert_accessible(player)

    page.route("**/tasks/shift.js", lambda route: route.abort())
    page.goto(site.link("plain"))
    page.locator("#failure").wait_for()
    assert_accessible(player)


@pytest.mark.parametrize("motion", ["reduce", "no-preference"])
def test_emeralds_drop_in_unless_motion_is_unwanted(site, browser, motion):
    player = browser(reduced_motion=motion).begin(site.link("shuffled"))
    player.trial()
    player.page.evaluate("addEventListener('animationstart', () => (window.moved = true))")
    assert player.choose(4).earned == player.page.locator(".gem").count()
    # On a busy machine an animation can take several frames to start.
    moved = """(patience) => window.moved ?? new Promise((done) => {
        addEventListener("animationstart", () => done(true));
        setTimeout(done, patience, false);
    })"""
    assert player.page.evaluate(moved, 300 if motion == "reduce" else 5000) == (motion != "reduce")


def test_a_right_to_left_study_keeps_its_words_as_text_and_its_options_in_order(site, player):
    page = player.open(site.link("hebrew")).page
    assert page.evaluate("[document.documentElement.lang, document.dir]") == ["he", "rtl"]
    assert "<script>x()</script>" in player.text()
    assert player.text('[data-action="agree"]') == "אני מסכים"
    player.begin()
    assert player.text(".round") == "סיבוב 1 מתוך 4"
    assert player.option(1).bounding_box()["x"] < player.option(3).bounding_box()["x"]
    assert player.open(f"{site.url}/s/hebrew?pid=").text("#screen h1") == "<b>הקישור</b> חסר"
