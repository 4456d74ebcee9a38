"""The participant's JSON routes. A session's token is all that they need: no cookie."""

import re
from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import Any, TypeVar

from flask import Blueprint, Response, current_app, request
from pydantic import BaseModel, ValidationError, create_model
from pydantic_core import from_json, to_json
from werkzeug.exceptions import RequestEntityTooLarge

from emeraldlab.core import limits
from emeraldlab.core.errors import Refusal
from emeraldlab.lab.participant import forms
from emeraldlab.lab.participant.choices import Choice, Strict
from emeraldlab.lab.participant.enrolment import Consent, enrol
from emeraldlab.lab.participant.forms import report_before_consent, report_in_session, report_sign
from emeraldlab.lab.participant.state import read_state
from emeraldlab.study.schema.settings import Device
from emeraldlab.web.guard import current_lab, require_bots_token

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")

Body = TypeVar("Body", bound=BaseModel)
_ACTIONS: dict[str, Callable[..., Any]] = {
    "quiz": forms.answer_quiz,
    "probe": forms.answer_probe,
    "page": forms.leave_page,
    "questionnaire": forms.answer_questionnaire,
    "survey": forms.answer_survey,
    "withdrawal": forms.withdraw,
    "errors": report_in_session,
    "signs": report_sign,
}


def json_response(content: Any, status: int = 200) -> Response:
    return Response(to_json(content), status, content_type="application/json")


@blueprint.post("/studies/<name>/sessions")
def start_session(name: str) -> Response:
    body, version = read_body(Consent), current_lab().served_version(name)
    if not body.consent:
        raise Refusal("no_consent", "consent: a session starts only if it is true.")
    if body.source == "bot":
        require_bots_token(name)
    else:
        _limit_arrivals()
    reply, is_new = enrol(current_lab(), version, body, body.device or request_device())
    return json_response(reply, 201 if is_new else 200)


@blueprint.post("/studies/<name>/errors")
def report_early_error(name: str) -> Response:
    body, version = read_body(_body_for(report_before_consent)), current_lab().served_version(name)
    _limit_arrivals()
    report_before_consent(current_lab(), version.study_id, **vars(body))
    return json_response({})


@blueprint.get("/sessions/<token>")
def show_state(token: str) -> Response:
    return json_response(read_state(current_lab(), token))


@blueprint.post("/sessions/<token>/choices")
def choose(token: str) -> Response:
    return json_response(current_app.extensions["trial_loop"].choose(token, read_body(Choice)))


@blueprint.post(f"/sessions/<token>/<any({', '.join(_ACTIONS)}):action>")
def act(token: str, action: str) -> Response:
    body = read_body(_body_for(_ACTIONS[action]))
    return json_response(_ACTIONS[action](current_lab(), token, **vars(body)) or {})


@cache
def _body_for(action: Callable[..., Any]) -> type[Strict]:
    """Its arguments after the first two are the body's fields."""
    _, _, *arguments = signature(action).parameters.values()
    fields: Any = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in arguments
    }
    return create_model(action.__name__, __base__=Strict, **fields)


def read_body(kind: type[Body]) -> Body:
    """Call it before anything that takes a lock or a connection: the sender may stall."""
    raw = request.get_data()
    if request.content_length is None and len(raw) >= limits.MAX_BODY_BYTES:
        # A chunked body is cut off at the limit in silence.
        raise RequestEntityTooLarge
    try:
        # This parser refuses NaN, lone surrogates, endless digits and deep nesting.
        values = from_json(raw, allow_inf_nan=False)
    except ValueError as error:
        raise Refusal("bad_json", f"The body is not valid JSON: {error}.") from None
    if not isinstance(values, dict):
        raise Refusal("bad_request", "The body must be a JSON object.")
    if b"\\u0000" in raw.replace(b"\\\\", b""):
        raise Refusal("bad_request", "Text must not hold the NUL character.")
    try:
        return kind.model_validate(values)
    except ValidationError as failure:
        first = failure.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise Refusal("bad_request", f"{key:.80}: {first['msg']}.") from None


def request_device() -> Device:
    """From the User-Agent. An iPad calls itself a Mac, so the page may correct this."""
    agent = request.headers.get("User-Agent", "")
    if re.search("iPad|Tablet", agent) or ("Android" in agent and "Mobi" not in agent):
        return "tablet"
    return "phone" if re.search("Mobi|iPhone", agent) else "desktop"


def _limit_arrivals() -> None:
    if not current_app.extensions["arrival_limit"].allows(request.remote_addr or ""):
        message = "Too many sessions were opened from this address. Try again in a moment."
        raise Refusal("rate_limited", message, 429)
