"""The one gate before every researcher's route. A route declares its right in its `Area`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from inspect import signature
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from flask import Blueprint, current_app, flash, g, redirect, request, session, url_for
from flask_wtf.csrf import validate_csrf
from werkzeug import Response
from werkzeug.datastructures import MultiDict
from wtforms import ValidationError

from emeraldlab.core.errors import Refusal
from emeraldlab.lab.access import logins
from emeraldlab.lab.access.accounts import Account, authorise
from emeraldlab.lab.access.accounts import Right as Right
from emeraldlab.lab.records.lab import Lab, Version, actor

LOGIN_KEY = "login"
"""Holds the login's secret in the cookie."""

PAGE_FIELD = "_page"
"""The hidden field in which a form names the page that it stands on."""

MAX_UPLOAD_BYTES = 20_000_000
_READING = ("GET", "HEAD", "OPTIONS")

UNSENT_FIELD = "_unsent"
"""Carries a form that came after its login had ended through the login page. Nothing stores it."""

MAX_UNSENT_BYTES = 1_000_000
_NEVER_CARRIED = ("csrf_token", "current", "password", "repeated")


@dataclass(frozen=True)
class Demand:
    needs: Right = Right.OWN
    """In a route with `<name>`, the right is needed for that study."""
    drafts: bool = False
    """Whether the route also takes a study that was never published."""
    new: bool = False
    """Whether it also takes a name that nobody has."""


class Area(Blueprint):
    """Researchers' routes. The fields of their Demand are the area's, unless a route gives others.

    A view that asks for `lab` gets it, and one that asks for `version` gets that of `<name>`.
    """

    def __init__(self, name: str, prefix: str | None = None, **demand: Any) -> None:
        super().__init__(name, __name__, url_prefix=prefix)
        self._demand = Demand(**demand)

    def add_url_rule(self, rule: str, endpoint: Any, view: Any, **demand: Any) -> None:  # type: ignore[override]
        asked = signature(view).parameters
        methods = demand.pop("methods")

        @wraps(view)
        def call(**arguments: Any) -> Any:
            if "version" in asked:
                arguments["version"] = study_version(arguments.pop("name"))
            return view(**arguments, **{"lab": current_lab()} if "lab" in asked else {})

        call.demand = replace(self._demand, **demand)  # type: ignore[attr-defined]
        super().add_url_rule(rule, endpoint, call, methods=methods, strict_slashes=rule != "/")

    def protect(self, gate: Callable[[], Response | None]) -> None:
        self.before_request(gate)
        self.teardown_request(lambda _: actor.set(None))  # type: ignore[type-var]


def demand_of(endpoint: str | None) -> Demand:
    """A route that declares nothing is for owners alone."""
    return getattr(current_app.view_functions[str(endpoint)], "demand", Demand())


def current_lab() -> Lab:
    lab: Lab = current_app.extensions["emeraldlab"]
    return lab


def study_version(name: str) -> Version:
    """The version served here or, for a study that is only in the database, the last one served."""
    return current_lab().offered(name) or current_lab().current(name)


def current_account() -> Account:
    account: Account = g.account
    return account


def logged_in() -> Account | None:
    # A page that is drawn for the login's own request has no cookie yet.
    secret = g.get("new_login") or session.get(LOGIN_KEY)
    return logins.login_holder(current_lab(), secret) if secret else None


def bearer() -> Account | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return logins.token_holder(current_lab(), token.strip()) if scheme.lower() == "bearer" else None


def require_bots_token(study: str) -> None:
    if (account := bearer()) is None:
        raise Refusal("unauthorized", "Bots need the header `Authorization: Bearer TOKEN`.", 401)
    authorise(current_lab(), account, Right.RUN, study)


def gate_pages() -> Response | None:
    """Pages need a login, and their forms a CSRF token."""
    g.account = logged_in()
    request.max_content_length = request.max_form_memory_size = MAX_UNSENT_BYTES
    if demand_of(request.endpoint).needs is not Right.NONE:
        if g.account is None:
            return _to_login()
        _admit()
    elif request.method not in _READING:
        g.unsent = request.form.get(UNSENT_FIELD)
    if request.method not in _READING:
        _check_form()
    return None


def gate_api() -> None:
    """Scripts bring a token. A login is enough to read, which needs no CSRF token."""
    g.account, g.via = bearer(), "API token"
    if g.account is None and request.method in _READING:
        g.account, g.via = logged_in(), "admin login"
    if g.account is None:
        message = "Log in at /admin, or send the header `Authorization: Bearer TOKEN`."
        raise Refusal("unauthorized", message, 401)
    _admit()


def _admit() -> None:
    lab, demand = current_lab(), demand_of(request.endpoint)
    name = (request.view_args or {}).get("name")
    use = name and lab.name_use(name)
    is_new = demand.new and use and not (use.has_versions or use.has_draft)
    authorise(lab, g.account, demand.needs, None if is_new else name)
    if use and use.has_draft and not (use.has_versions or demand.drafts):
        raise Refusal("unknown_study", f"{name} is only a draft. It has not been published.", 404)
    changing = request.method not in _READING and request.blueprint != "admin.analysis"
    if use and use.rehearsal_of is not None and changing:
        raise Refusal("rehearsal", "A rehearsal can be watched and analysed, but not changed.", 409)
    actor.set(g.account.name)
    request.max_content_length = request.max_form_memory_size = MAX_UPLOAD_BYTES


def _to_login() -> Response:
    wanted = request.path
    if request.method not in _READING:
        small = (request.content_length or 0) <= (request.max_content_length or 0)
        wanted = request.form.get(PAGE_FIELD, "").partition("?")[0] if small else ""
        if wanted and (packed := _pack_unsent()):
            g.unsent = packed
            message = "Your login had ended, so that was not done. Log in to get your input back."
            raise Refusal("unauthorized", message, 401)
        flash("Your login had ended, so that was not done.", "warning")
    return redirect(url_for("admin.login.form", next=wanted or None), 303)


def _check_form() -> None:
    try:
        # The token lasts as long as the login that it belongs to.
        validate_csrf(request.form.get("csrf_token"), time_limit=365 * 24 * 3600)
    except ValidationError:
        message = "This form is out of date, or cookies are off. Nothing was done: send it again."
        raise Refusal("bad_csrf_token", message) from None
    if any("\0" in value for values in request.form.listvalues() for value in values):
        raise Refusal("bad_request", "Text must not hold the NUL character.")


def _pack_unsent() -> str | None:
    """None for a form from another site, which must not get to fill in one of ours."""
    if urlsplit(request.origin or "").netloc != request.host:
        return None
    typed = [pair for pair in request.form.items(multi=True) if pair[0] not in _NEVER_CARRIED]
    packed = urlencode([(UNSENT_FIELD, request.path), *typed])
    # The login form needs room for its own fields.
    return packed if len(packed) < 0.99 * MAX_UNSENT_BYTES else None


def unpack_unsent(packed: str) -> tuple[str, MultiDict[str, str]]:
    """The path that the form was sent to, and its fields."""
    typed = MultiDict(parse_qsl(packed, keep_blank_values=True))
    return typed.pop(UNSENT_FIELD, ""), typed
