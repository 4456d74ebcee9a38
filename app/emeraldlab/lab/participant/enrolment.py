"""Consent: gives a newcomer a condition, an order and a whole session, in one transaction."""

import json
import secrets
import time
from typing import Literal

from numpy.random import default_rng
from pydantic import Field, TypeAdapter
from pydantic_core import to_json
from sqlalchemy import insert, select, text

from emeraldlab.core import limits
from emeraldlab.core.attachments import image_type
from emeraldlab.core.errors import Refusal
from emeraldlab.core.records import Phase, Source
from emeraldlab.lab.participant import arrival
from emeraldlab.lab.participant.arrival import Visitor
from emeraldlab.lab.participant.choices import Count, Parameter, Strict
from emeraldlab.lab.participant.progress import start
from emeraldlab.lab.participant.second_visit import first_visit
from emeraldlab.lab.participant.state import Reply, state_of
from emeraldlab.lab.records.credentials import sha256
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.lab.records.places import count_heads, emptiest_order
from emeraldlab.lab.records.schedules import PackedRound, pack, pack_outline, store_plans
from emeraldlab.lab.records.sessions import Session, read_sessions, save_progress
from emeraldlab.store.tables import identities, sessions, shared_draws
from emeraldlab.study.drawing import draw_session
from emeraldlab.study.schema.frozen import Order, Study
from emeraldlab.study.schema.settings import Device
from emeraldlab.study.schema.visits import matching_conditions

# No vowels, so no words; nothing that looks like another character.
_CODE_CHARACTERS = "bcdfghjkmnpqrstvwxz23456789"

_ROUNDS = TypeAdapter(list[PackedRound])
_NEW_SESSION = insert(sessions).returning(sessions.c.id)
_OFFER = text("INSERT INTO shared_draws VALUES (:study, :key, :drawn) ON CONFLICT DO NOTHING")


class Consent(Strict):
    consent: bool
    params: dict[Parameter, Parameter] = Field({}, max_length=limits.MAX_PARAMETERS)
    version: Count | None = None
    """The one whose consent form the person was shown."""
    device: Device | None = None
    browser: str = Field("", min_length=limits.UNGUESSABLE_LENGTH, max_length=limits.MAX_ID_LENGTH)
    source: Literal["person", "bot"] = "person"


def enrol(lab: Lab, version: Version, consent: Consent, device: str) -> tuple[Reply, bool]:
    """Gives the session's `token` and `state`, and whether it is new."""
    visitor = arrival.identify(
        lab, version, consent.params, consent.source == "bot", consent.browser
    )
    with lab.write_study(version.study_id):
        if session := arrival.earlier_session(lab, visitor):
            state = state_of(lab, session, linked=visitor.arrival)
            return {"token": session.token, "state": state}, False
        if arrival.lacks_ticket(lab, version, visitor, consent.params):
            raise Refusal("unverified", "Open the study again from the platform's own link.", 403)
        if consent.version not in (None, version.number):
            raise Refusal("study_changed", "The study has changed. Read its terms again.", 409)
        heads, first = count_heads(lab, version, visitor.source), None
        if visitor.source == Source.PERSON:
            arrival.admit(lab, version, visitor.arrival, device, heads)
            first = first_visit(lab, version, visitor.arrival)
        allowed = matching_conditions(first.study, first.condition, version.study) if first else ()
        condition = visitor.condition or heads.emptiest(allowed)
        # The prefix keeps a spreadsheet from reading a number or a date.
        code = "p_" + "".join(secrets.choice(_CODE_CHARACTERS) for _ in range(10))
        session = _draw(lab, version, visitor, condition, first.code if first else code, device)
        session.respond()
        start(session, visitor.part)
        save_progress(lab, session)
        return {"token": session.token, "state": state_of(lab, session)}, True


def _draw(
    lab: Lab, version: Version, visitor: Visitor, condition: str, code: str, device: str
) -> Session:
    """Stores a new session, with its person's IDs and each of its trials' plans."""
    order, now = emptiest_order(lab, version, visitor.source, condition), time.time()
    parts = _draw_parts(lab, version.study, condition, order)
    new = dict(
        token=secrets.token_urlsafe(24),
        code=code,
        study_id=version.study_id,
        version_id=version.id,
        source=visitor.source,
        condition=condition,
        device=device,
        ordering=json.dumps(order),
        phase=Phase.QUIZ,
        started_at=now,
        idle_at=now,
        **pack_outline(parts),
    )
    session_id, ids = lab.scalar(_NEW_SESSION, new), visitor.arrival
    row = {"session_id": session_id, **visitor.hashes(lab)}
    if visitor.source == Source.PERSON:
        row |= {"platform_id": ids.person, "visit_id": ids.visit}
        row["details"] = json.dumps(dict(ids.details))
    lab.execute(insert(identities), row)
    plans = [plan for rounds in parts.values() for each in rounds for plan in each.plans]
    store_plans(lab, session_id, plans)
    return read_sessions(lab, sessions.c.id == session_id)[0]


def _draw_parts(
    lab: Lab, study: Study, condition: str, order: Order
) -> dict[str, list[PackedRound]]:
    """Each part's rounds. What all are to meet alike is drawn once and stored, for previews too."""
    shared = [part for part in study.task_parts if part.same_schedule]
    name = (shared and lab.name_use(study.name).rehearsal_of) or study.name

    def first_drawn(key: str, drawn: str) -> str:
        lab.execute(_OFFER, {"study": name, "key": key, "drawn": drawn})
        stored = select(shared_draws.c.drawn).filter_by(study=name, key=key)
        return str(lab.scalar(stored))

    seeds = {
        part.name: name if part.schedule_seed else first_drawn("secret", secrets.token_hex())
        for part in shared
    }
    stages = draw_session(study, condition, order, default_rng(), seeds)
    parts = {
        stage.part.name: [PackedRound(each.cell, *pack(each.schedule)) for each in stage.rounds]
        for stage in stages
    }
    # The same seed gives other draws after an upgrade of NumPy, or of a task.
    data = sorted(content.digest for file, content in study.files.items() if not image_type(file))
    for part in shared:
        design = part.model_dump(
            include={"name", "task_name", "code_digest", "rounds", "order", "schedule_seed"}
        )
        key = sha256(to_json([design, part.cells[condition], order, data]).decode())
        stored = first_drawn(key, _ROUNDS.dump_json(parts[part.name]).decode())
        parts[part.name] = _ROUNDS.validate_json(stored)
    return parts
