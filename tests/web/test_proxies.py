"""Behind the proxy configurations that we ship."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.client import Participant, download, write_study
from tests.support.needs import free_port, program, wait_until
from tests.support.nginx import PREFIX, Nginx
from tests.support.player import LAPTOP, NO_SKY, Player
from tests.support.server import PASSWORD

BEHIND_ONE = {"EMERALDLAB_PROXIES": "1"}
FORGED = {"X-Forwarded-Prefix": "/forged", "X-Forwarded-Host": "forged.example"}


def test_everything_follows_the_public_address_behind_nginx(serve, tmp_path, chromium):
    server = serve(write_study(tmp_path, tables="[task]\ntrials = 2"), env=BEHIND_ONE)
    with (
        Nginx(tmp_path, [server]) as proxy,
        chromium.new_context(
            ignore_https_errors=True, reduced_motion="reduce", **LAPTOP
        ) as context,
    ):
        answers = []
        context.add_init_script(NO_SKY)
        context.on("response", lambda response: answers.append((response.url, response.status)))
        page = context.new_page()
        Player(page).play_through(f"{proxy.url}/s/pilot?pid=private-id")
        page.goto(f"{proxy.url}/admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="pilot", exact=True).first.wait_for()
        page.wait_for_load_state()

        assert f"{proxy.url}/s/pilot" in page.content()
        for address in re.findall(r'(?:href|src|action)="(/[^"]*)"', page.content()):
            assert address.startswith(f"{PREFIX}/")
        assert all(url.startswith(f"{proxy.url}/") and status < 400 for url, status in answers)
        cookies = {(c["path"], c["secure"], c["httpOnly"]) for c in context.cookies()}
        assert cookies == {(f"{PREFIX}/", True, True), (f"{PREFIX}/admin/login", True, True)}
        assert len(download(proxy.http, "pilot")) == 2
        assert "forged" not in proxy.http.get("/admin/login", headers=FORGED).text

        token = Participant(proxy.http, "pilot", "private-id-2").token
        server.kill()
        assert proxy.http.get(f"/api/v1/sessions/{token}?pid=private-id").status_code == 502
    assert " 502 " in proxy.logs()
    assert not re.search(f"127.0.0.1|private-id|{token}", proxy.logs())


def test_caddy_serves_a_study_and_logs_nothing_private(serve, tmp_path):
    caddy = program("caddy", "Get it with `apt install caddy` or `brew install caddy`.")
    server, port = serve(write_study(tmp_path), env=BEHIND_ONE), free_port()
    shipped = (Path(__file__).parents[2] / "deploy" / "Caddyfile").read_text()
    local = shipped.replace("lab.example.org {", f"http://localhost:{port} {{\nbind 127.0.0.1")
    local = local.replace(":8000", f":{server.port}").replace("\n{\n", "\n{\nadmin off\n", 1)
    (tmp_path / "Caddyfile").write_text(local)
    http = httpx.Client(base_url=f"http://localhost:{port}", trust_env=False, timeout=60)

    def answers():
        with suppress(httpx.TransportError):
            return http.get("/healthz").is_success

    home = {"HOME": str(tmp_path)}
    with subprocess.Popen([caddy, "run"], cwd=tmp_path, env=home, stderr=subprocess.PIPE) as proxy:
        try:
            wait_until(answers, what="Caddy")
            person = Participant(http, "pilot", "private-id").play(2)
            assert "forged" not in http.get("/admin/login", headers=FORGED).text
            server.kill()
            assert http.get(f"{person.path}?pid=private-id").status_code == 502
        finally:
            proxy.terminate()
        log = proxy.stderr.read().decode()
    assert "502" in log and not re.search(f"remote_ip|private-id|{person.token}", log)


def test_forwarded_headers_are_ignored_unless_a_proxy_is_configured(serve, tmp_path):
    http = serve(write_study(tmp_path), workers=1).http
    headers = FORGED | {"X-Forwarded-Proto": "https", "SCRIPT_NAME": "/admin"}
    response = http.get("/admin/login", headers=headers)
    assert response.status_code == 200 and "forged" not in response.text
    assert "secure" not in response.headers["Set-Cookie"].lower()
