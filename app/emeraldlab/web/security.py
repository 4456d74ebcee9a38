"""Headers, cookies, proxies and rates."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Request, Response, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface, SessionMixin
from werkzeug.middleware.proxy_fix import ProxyFix

from emeraldlab.core.errors import Refusal, UserError

COOKIE_NAME = "emeraldlab_admin"

_MOST_CLIENTS = 20_000


def content_security_policy(
    frame_ancestors: Sequence[str] = (), form_targets: Sequence[str] = ()
) -> str:
    """Our own files only, with nothing inline. A recruiter may add a frame and a form's target."""
    targets = " ".join(("'self'", *form_targets))
    ancestors = " ".join(frame_ancestors) or "'none'"
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; frame-src 'self'; base-uri 'none'; "
        f"form-action {targets}; frame-ancestors {ancestors}"
    )


_DEFAULT_HEADERS = (
    ("Content-Security-Policy", content_security_policy()),
    ("X-Content-Type-Options", "nosniff"),
    # A link's query holds platform IDs, which no other site should be told.
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
)


class AdminCookie(SecureCookieSessionInterface):
    """Follows the public address: its path prefix, and HTTPS where that is in use."""

    def get_cookie_path(self, app: Flask) -> str:
        return f"{request.script_root}/"

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        # Participants send no cookie, and need not wait for a signer to be built.
        if "HTTP_COOKIE" not in request.environ:
            return self.session_class()
        return super().open_session(app, request)

    def save_session(self, app: Flask, session: SessionMixin, response: Response) -> None:
        if session.accessed or session.modified:
            super().save_session(app, session, response)


def secure(app: Flask) -> None:
    app.config.update(
        SESSION_COOKIE_NAME=COOKIE_NAME,
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(hours=12),
    )
    app.session_interface = AdminCookie()
    app.before_request(_check_address)
    app.wsgi_app = _with_default_headers(app.wsgi_app)  # type: ignore[assignment,method-assign]
    given = os.environ.get("EMERALDLAB_PROXIES") or "0"
    if not given.isdecimal():
        raise UserError(f"EMERALDLAB_PROXIES: expected a number of proxies, not {given!r}.")
    if proxies := int(given):
        app.wsgi_app = ProxyFix(  # type: ignore[method-assign]
            app.wsgi_app, x_for=proxies, x_proto=1, x_host=1, x_prefix=1
        )


def _check_address() -> None:
    """PostgreSQL cannot compare or store a NUL, and Werkzeug raises on a query that is no UTF-8."""
    environ = request.environ
    if "\0" in environ["PATH_INFO"] or "%00" in environ.get("QUERY_STRING", ""):
        raise Refusal("bad_request", "The address must not hold the NUL character.")
    try:
        request.query_string.decode()
    except UnicodeDecodeError:
        raise Refusal("bad_request", "The address's query is not UTF-8 text.") from None


def _with_default_headers(app: WSGIApplication) -> WSGIApplication:
    """Outside Flask, which would validate and copy these constants on every trial."""

    def wrapped(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            present = dict(headers)
            missing = [pair for pair in _DEFAULT_HEADERS if pair[0] not in present]
            return start_response(status, headers + missing, exc_info)

        return app(environ, start)

    return wrapped


class RateLimit:
    """A token bucket per client, as the moment when it will be full. Addresses stay briefly."""

    def __init__(self, burst: int, per_second: float) -> None:
        self._interval = 1 / per_second
        self._horizon = burst * self._interval
        self._full_at: OrderedDict[str, float] = OrderedDict()
        self._guard = threading.Lock()

    def allows(self, client: str) -> bool:
        now = time.monotonic()
        with self._guard:
            full_at = max(self._full_at.get(client, now), now) + self._interval
            if full_at - now > self._horizon + self._interval / 2:
                return False
            self._full_at[client] = full_at
            self._full_at.move_to_end(client)
            while len(self._full_at) > _MOST_CLIENTS or next(iter(self._full_at.values())) < now:
                self._full_at.popitem(last=False)
            return True
