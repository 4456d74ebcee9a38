"""Finishing and withdrawing lead to the debrief, and back to the platform."""

from decimal import Decimal
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from tests.conftest import CHROMIUM_FLAGS, THRIFT, chromium_program
from tests.support.player import NO_SKY, PHONE, SIDEWAYS, Player

CREDIT = "https://school.example.org/credit?code="

COMPLETE = "https://app.prolific.com/submissions/complete?cc="


def way_back(player):
    return player.page.locator(".way-back").get_attribute("href")


@pytest.mark.parametrize("device", [PHONE, SIDEWAYS], ids=["upright", "sideways"])
def test_the_credit_button_is_in_view_says_so_and_outlives_a_purge(site, browser, device):
    code = device["viewport"]["width"]
    link = f"{site.url}/s/sona?code={code}"
    player = browser(**device).begin(link)
    site.sql(f"UPDATE identities SET platform_id = NULL WHERE platform_id = '{code}'")
    button = player.finish().page.locator(".way-back")
    assert button.get_attribute("href") == f"{CREDIT}{code}"
    assert "to be paid or credited" in player.text(".claim")
    expect(button).to_be_in_viewport(ratio=1)
    player.page.locator(".small-print").scroll_into_view_if_needed()
    expect(button).to_be_in_viewport(ratio=1)
    assert player.open(link).page.locator(".way-back").get_attribute("href") == f"{CREDIT}{code}"

    [(token,)] = site.sql("SELECT token FROM sessions ORDER BY id DESC LIMIT 1")
    player.open(f"{site.url}/s/sona?resume={token}&code=99")
    assert "open the link that you first used" in player.text(".claim")
    assert "close this page" not in player.text()
    assert button.count() == 0


def test_the_code_and_the_debrief_reach_the_browser_only_at_the_end(site, player):
    bodies = []

    def record(route):
        response = route.fetch()
        bodies.append(response.text())
        route.fulfill(response=response)

    player.page.route("**/*", record)
    link = site.prolific_link()
    player.begin(link).play(1)
    assert player.open(f"{link}&phase=done#ending").screen() in ("trial", "feedback")
    if player.screen() == "feedback":
        player.go_on()
    player.play().answer(submit=False)
    for secret in ("FINISHED7", "DECLINED7", "QUIZ7", "What this study is about", '"expected"'):
        assert secret not in "".join(bodies)

    player.finish()
    assert (player.code(), way_back(player)) == ("FINISHED7", f"{COMPLETE}FINISHED7")
    assert "FINISHED7" in bodies[-1]
    assert player.bonus() == Decimal(site.newest("paid")["bonus"]) > 0


@pytest.mark.parametrize("keep", [True, False])
def test_withdrawing_leads_to_the_debrief_and_asks_about_the_data(site, player, keep):
    page = player.begin(site.link("plain")).play(2).page
    page.locator("#withdraw").click()
    page.keyboard.press("1")
    page.keyboard.press("Escape")
    assert player.trial() == 3

    assert "new lucky feature" in player.withdraw().text()
    page.keyboard.press("1")
    player.press("keep" if keep else "delete")
    if not keep:
        player.confirm()
    assert ("will keep" if keep else "have been deleted") in player.text(".note.data")
    assert len(site.trials("plain")) == (2 if keep else 0)
    assert site.newest("plain")["status"] == "withdrew"


def test_withdrawing_works_before_the_task_and_while_a_choice_is_stuck(site, player):
    player.open(site.prolific_link()).agree().withdraw()
    assert "return this study" in player.text()

    player.begin(site.link("plain")).page.route("**/choices", lambda route: route.abort())
    player.option(1).click()
    assert "You have withdrawn" in player.withdraw().text()
    assert site.trials("plain") == []


def test_mturk_previews_plays_and_submits_in_a_frame_without_cookies(site, chromium, tmp_path):
    (tmp_path / "Default").mkdir()
    blocked = '{"profile": {"default_content_setting_values": {"cookies": 2}}}'
    (tmp_path / "Default" / "Preferences").write_text(blocked)
    host, submitted = "https://workersandbox.mturk.com", []

    # A public site may not frame loopback, so the study gets a public name in this browser.
    lab = "https://lab.example.org"

    def proxy(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace(lab, site.url)))

    def stand_in(route):
        request = route.request
        if request.method == "POST":
            submitted.append((request.url, parse_qs(request.post_data)))
            return route.fulfill(body="Submitted")
        study = f"{lab}/s/turk?{request.url.partition('?')[2]}"
        frame = f'<iframe src="{study}" width="900" height="600"></iframe>'
        return route.fulfill(body=frame, content_type="text/html")

    # The headless shell ignores preferences, so this takes the whole browser.
    program = chromium_program(chromium.browser_type)
    with chromium.browser_type.launch_persistent_context(
        tmp_path,
        executable_path=program,
        channel="chromium",
        args=[*CHROMIUM_FLAGS, *THRIFT],
        reduced_motion="reduce",
    ) as context:
        context.add_init_script(NO_SKY)
        context.route(f"{host}/**", stand_in)
        context.route(f"{lab}/**", proxy)
        page = context.new_page()
        page.goto(f"{host}/hit?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE&hitId=H1")
        preview = Player(page.frames[1])
        assert "Accept the task" in preview.text("[data-screen=consent]")
        assert preview.page.locator("[data-action]").count() == 0

        page.goto(f"{host}/hit?assignmentId=AS1&hitId=H1&workerId=A1&turkSubmitTo={host}")
        worker = Player(page.frames[1])
        storage = "() => { try { return typeof localStorage } catch (e) { return e.name } }"
        assert worker.page.evaluate(storage) == "SecurityError"
        assert worker.page.evaluate("(document.cookie = 'a=1', document.cookie)") == ""
        worker.begin().play(1)
        page.reload()
        worker = Player(page.frames[1])
        if worker.screen() == "feedback":
            worker.go_on()
        worker.finish().page.locator(".way-back").click()
        worker.page.get_by_text("Submitted").wait_for()

    fields = {"assignmentId": ["AS1"], "finished": ["true"]}
    assert submitted == [(f"{host}/mturk/externalSubmit", fields)]
    assert len(site.trials("turk")) == 4
