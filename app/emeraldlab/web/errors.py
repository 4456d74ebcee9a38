"""Turns every failure into JSON under /api/, and into a page elsewhere.

In the admin that is the page which led to it, with what was typed. A view only has to raise.
"""

import io
import logging
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from bs4 import BeautifulSoup, Tag
from flask import Response, current_app, flash, g, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import HTTPException

from emeraldlab.core.errors import Refusal, UserError
from emeraldlab.core.files import lacks_room
from emeraldlab.lab.records.lab import FAILURES, describe_failure
from emeraldlab.web.api import json_response
from emeraldlab.web.guard import PAGE_FIELD

logger = logging.getLogger("emeraldlab")
SHOWN_PREFIX = "was:"
"""A hidden field `was:NAME` holds what NAME showed at first. Untouched, NAME is drawn afresh."""
_NEVER_REFILLED = ("hidden", "password", "file", "submit")


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, UserError):
        return Refusal("bad_request", str(error))
    if isinstance(error, HTTPException) and error.code == 413:
        limit = request.max_content_length
        return Refusal(
            "too_large", f"The request is larger than the limit of {limit:,} bytes.", 413
        )
    if isinstance(error, HTTPException):
        code = error.name.lower().replace(" ", "_")
        return Refusal(code, error.description or error.name, error.code or 400)
    # The rule stands for the address, which may hold a token or a platform ID.
    if isinstance(error, FAILURES):
        logger.warning("The database failed on %s: %s", request.url_rule, describe_failure(error))
        return Refusal("database_unavailable", "The database is not answering. Try again.", 503)
    if lacks_room(error):
        logger.warning("No room for %s in %s: %s", request.url_rule, tempfile.tempdir, error)
        message = (
            "The server has no room for this in its temporary folder. Free some, or set TMPDIR."
        )
        return Refusal("no_room", message, 503)
    logger.error("Unexpected error on %s", request.url_rule, exc_info=error)
    return Refusal("internal_error", "The server failed. Its log has the cause.", 500)


def respond_to(error: Exception) -> Response:
    refusal = _as_refusal(error)
    if refusal.status != 500 and (page := on_its_page(refusal)):
        response = make_response(page)
    elif request.path.startswith(("/api/", "/healthz")):
        content = {"error": {"code": refusal.code, "message": str(refusal)}, **refusal.extra}
        response = json_response(content, refusal.status)
    else:
        response = make_response(render_template("error.html", refusal=refusal), refusal.status)
    if refusal.status in (429, 503):
        response.headers["Retry-After"] = "1"
    elif refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif allowed := getattr(error, "valid_methods", None):
        response.headers["Allow"] = ", ".join(allowed)
    return response


def on_its_page(refusal: Refusal) -> ResponseReturnValue | None:
    """None where the request is no researcher's, or where no page can be drawn."""
    if not (start := _starting_path()):
        return None
    if refusal.status == 405 and request.method == "GET":
        flash("That page answered a button, and is not kept. Press the button again.", "warning")
        return redirect(request.script_root + next(_pages_above(start), "/admin/"), 303)
    typed: MultiDict[str, str] = MultiDict()
    with suppress(HTTPException):
        typed = request.form
    page = _refilled(refusal, start, request.path, typed)
    return (page, refusal.status) if page else None


def give_back(action: str, typed: MultiDict[str, str]) -> str | None:
    """The page of a form that waited for a login. Only its sender may send it again."""
    message = "You are logged in again, and what you typed is back. Check it, and send it again."
    return _refilled(Refusal("unsent", message), "/admin/", action, typed)


def _refilled(refusal: Refusal, start: str, action: str, typed: MultiDict[str, str]) -> str | None:
    # Made out here, so that the cookie which it may need is sent.
    generate_csrf()
    g.refusal, root = refusal, request.script_root
    for address in _addresses(start, typed.get(PAGE_FIELD, "")):
        if (page := _draw(address)) is not None:
            home = root + address if request.method == "POST" else None
            return refill(page, refusal, root + action, typed, home)
    return None


def _starting_path() -> str | None:
    if request.path == "/admin" or request.path.startswith("/admin/"):
        return request.path
    # Someone who followed a link to an export gets a page, where a script would want JSON.
    wants_page = "text/html" in request.headers.get("Accept", "")
    from_browser = wants_page and request.method == "GET" and "Authorization" not in request.headers
    if request.blueprint == "exports" and from_browser:
        return f"/admin/studies/{(request.view_args or {})['name']}/data"
    return None


def _addresses(start: str, named: str) -> Iterator[str]:
    """The form's own page first, then each page above the refused address."""
    is_ours = named.startswith("/admin/") and named.isascii() and named.isprintable()
    if g.refusal.status == 401 and not named.startswith("/admin/login"):
        yield f"/admin/login?next={named.partition('?')[0] if is_ours else start}"
    if is_ours:
        yield named
    for path in _pages_above(start):
        if path != request.path or request.method != "GET" or request.query_string:
            yield path


def _pages_above(path: str) -> Iterator[str]:
    """The path itself and its parents, as far as they answer a GET."""
    routes, place = current_app.url_map.bind(""), PurePosixPath(path)
    return (str(each) for each in (place, *place.parents[:-1]) if routes.test(str(each), "GET"))


def _draw(address: str) -> str | None:
    """The page as this browser would get it, rights and all."""
    path, _, query = address.partition("?")
    environ = request.environ | {
        "REQUEST_METHOD": "GET",
        "PATH_INFO": unquote_to_bytes(path).decode("latin-1"),
        "QUERY_STRING": query,
        "CONTENT_LENGTH": "0",
        "CONTENT_TYPE": "",
        "wsgi.input": io.BytesIO(),
    }
    with suppress(UserError, HTTPException, *FAILURES), current_app.request_context(environ):
        page = current_app.preprocess_request() or current_app.dispatch_request()
        return page if isinstance(page, str) and 'id="main"' in page else None
    return None


def refill(
    page: str, refusal: Refusal, action: str, typed: MultiDict[str, str], home: str | None
) -> str:
    """`action` is the path that was posted to. `home` is where a reload should lead."""
    soup = BeautifulSoup(page, "html.parser")
    notice = soup.new_tag("p", attrs={"class": "notice error typed", "role": "alert"})
    notice.string = str(refusal)
    main, form = soup.select("#main")[0], _form_sent(soup, action, typed)
    (form or main).insert(0, notice)
    if home:
        main["data-address"] = home
    if form:
        for control in soup.select("[autofocus]"):
            del control["autofocus"]
        notice.attrs |= {"tabindex": "-1", "autofocus": ""}
        for fold in form.find_parents("details"):
            fold["open"] = ""
        for control in form.select("input[name], textarea[name], select[name]"):
            _put_back(control, typed)
        if refusal.code != "edited_meanwhile":
            _keep_what_was_seen(form, typed)
    return str(soup)


def _form_sent(soup: BeautifulSoup, action: str, typed: MultiDict[str, str]) -> Tag | None:
    """Forms with one action, as in the rows of a table, differ in their hidden fields."""

    def likeness(form: Tag) -> int:
        hidden = form.select('input[type="hidden"]')
        return sum(typed.get(str(each["name"])) == each.get("value") for each in hidden)

    forms = soup.select('#main form[method="post"]') if typed else []
    posted = [form for form in forms if unquote(urlsplit(str(form["action"])).path) == action]
    return max(posted, key=likeness, default=None)


def _keep_what_was_seen(form: Tag, typed: MultiDict[str, str]) -> None:
    """Or the next save would replace a colleague's change of which nobody was told."""
    for control in form.select(f'[name^="{SHOWN_PREFIX}"], [data-seen]'):
        name = str(control["name"])
        untouched = SHOWN_PREFIX in name and typed.get(name) == typed.get(name[len(SHOWN_PREFIX) :])
        if name in typed and not untouched:
            control["value"] = typed[name]


def _put_back(control: Tag, typed: MultiDict[str, str]) -> None:
    name, kind = str(control["name"]), control.get("type")
    values = typed.getlist(name)
    if kind in _NEVER_REFILLED or values == typed.getlist(SHOWN_PREFIX + name) != []:
        return
    if kind in ("checkbox", "radio"):
        _mark(control, "checked", control.get("value") in values)
    elif not values:
        return
    elif control.name == "select":
        for option in control.select("option"):
            _mark(option, "selected", option.get("value", option.text) in values)
    elif control.name == "textarea":
        # Browsers drop a line break that opens a text area.
        control.string = f"\n{values[0]}"
    else:
        control["value"] = values[0]


def _mark(control: Tag, attribute: str, on: bool) -> None:
    control.attrs.pop(attribute, None)
    if on:
        control[attribute] = ""
