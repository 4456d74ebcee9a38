import csv
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.admin import Researcher, accept, page_of
from tests.support.admin_browser import SOONER, Browsers
from tests.support.client import Participant, download, write_study
from tests.support.looks import assert_accessible
from tests.support.server import PASSWORD

PATIENCE_MS = 300_000
STUDY = "/admin/studies/pilot"


@pytest.fixture
def server(serve, tmp_path):
    pilot = write_study(tmp_path, top="participants = 12", tables="[task]\ntrials = 12")
    return serve(pilot, write_study(tmp_path, "empty", "planets-binary"), workers=1)


@pytest.fixture
def page(chromium, server):
    """At the login page. Whatever the content security policy blocks fails the test."""
    context = chromium.new_context(base_url=server.url)
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(SOONER)
    page, complaints = context.new_page(), []
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.on("pageerror", complaints.append)
    page.goto("/admin")
    yield page
    context.close()
    assert complaints == []


def log_in(page):
    page.get_by_label("Admin password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Studies").wait_for()


def save(page, control):
    with page.expect_download() as arriving:
        control.click()
    return arriving.value.path().read_bytes()


def test_a_researcher_logs_in_watches_downloads_and_reads_the_report(page, server):
    log_in(page)
    page.get_by_role("link", name="pilot", exact=True).click()
    person = Participant(server.http, "pilot", "someone").play()
    Participant(server.http, "pilot", "bot", source="bot").play(2)
    finished = page.locator(".tile", has_text="Finished and usable").locator(".value")
    expect(finished).to_have_text("1", timeout=PATIENCE_MS)

    page.get_by_role("link", name="Data").click()
    trials = page.get_by_role("button", name="trials.csv")
    rows = list(csv.DictReader(save(page, trials).decode().splitlines()))
    assert rows == download(server.http, "pilot")
    assert [int(row["choice"]) for row in rows] == [choice for _, choice, _ in person.seen]
    page.get_by_label("Bots").check()
    assert save(page, trials).count(b",bot,") == 2
    page.get_by_role("button", name="Copy Python").click()
    assert "emeraldlab.load(" in page.evaluate("getSelection().toString()")

    page.get_by_role("link", name="Analysis").click()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Open the report").click()
    assert save(page, page.locator('a[href$=".pdf"]').first).startswith(b"%PDF")


def test_pages_pass_axe_and_fit_a_phone_when_empty_and_when_full(page, server):
    person = Participant(server.http, "pilot", "x" * 200).play(rt_ms=50.0)
    person.post("errors", message="y" * 500)
    gone = Participant(server.http, "pilot", "gone")
    Participant(server.http, "pilot", "leaves").play(3).post("withdrawal")
    admin = Researcher(server.http)
    download(server.http, "pilot")
    admin.post(f"{page_of(person)}/exclusion", reason="Too fast")
    admin.post(f"{page_of(gone)}/erasure", confirm="yes")
    page.set_viewport_size({"width": 375, "height": 667})
    assert_accessible(page)
    log_in(page)
    for path in (
        *(f"/admin/{place}" for place in ("", "audit", "erasure")),
        *(f"/admin/studies/empty{tab}" for tab in ("", "/participants")),
        *(f"{STUDY}{tab}" for tab in ("", "/participants", "/setup", "/data", "/analysis")),
        page_of(person),
        f"{page_of(person)}/erasure",
        page_of(gone),
    ):
        page.goto(path)
        assert_accessible(page)


def test_second_clicks_reloads_and_back_do_no_harm_and_focus_freezes_nothing(page, server):
    person = Participant(server.http, "pilot", "someone").play()
    log_in(page)
    page.goto(page_of(person))
    page.get_by_label("Reason to exclude").fill("Too fast")
    page.get_by_role("button", name="Exclude").dblclick()
    expect(page.get_by_role("status")).to_contain_text("is excluded", timeout=PATIENCE_MS)

    page.goto("/admin/erasure")
    page.get_by_label("platform ID").fill("SOMEONE")
    page.keyboard.press("Enter")
    page.get_by_role("link", name=person.code).click()
    page.wait_for_url("**/erasure")
    page.go_back()
    page.get_by_role("link", name=person.code).wait_for()

    page.goto("/admin/account")
    page.get_by_label("What it is for").fill("Once")
    page.keyboard.press("Enter")
    page.get_by_text("Your new token").first.wait_for()
    page.wait_for_load_state()
    assert page.reload().ok and page.get_by_role("button", name="Revoke").count() == 1

    page.goto(STUDY)
    warnings = page.get_by_role("link", name="warning")
    page.keyboard.press("Tab")
    warnings.focus()
    Participant(server.http, "pilot", "newcomer")
    playing = page.locator(".tile", has_text="Playing now").locator(".value")
    expect(playing).to_have_text("1", timeout=PATIENCE_MS)
    expect(warnings).to_be_focused()


def test_someone_who_loses_access_is_told_so(chromium, server):
    owner, http = Researcher(server.http), httpx.Client(base_url=server.url, trust_env=False)
    accept(http, owner.invite("Jo", "viewer", ["pilot"]), PASSWORD)
    with closing(http), closing(Browsers(chromium, server)) as browse:
        page = browse(STUDY, SimpleNamespace(http=http))
        page.get_by_text("Finished and usable").wait_for()
        owner.post(f"{STUDY}/sharing", person="2")
        expect(page.locator("#connection")).to_contain_text("You no longer have access")
