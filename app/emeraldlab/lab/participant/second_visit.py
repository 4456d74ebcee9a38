"""A study that follows another: who is due, who may come, and what they bring from the first."""

import time
from dataclasses import dataclass
from enum import StrEnum
from math import ceil

from sqlalchemy import select

from emeraldlab.core.errors import Refusal
from emeraldlab.core.formatting import moment
from emeraldlab.core.records import Ending
from emeraldlab.core.recruiter import Arrival
from emeraldlab.lab.records import sessions as session_records
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.lab.records.sessions import Session, members_of, read_sessions
from emeraldlab.recruiters.ids import is_plain
from emeraldlab.store.tables import sessions
from emeraldlab.study.texts.screens import way_out


def first_visit(lab: Lab, version: Version, arrival: Arrival | None) -> Session | None:
    """None if the study follows no other. Raises a Refusal for someone who is not due.

    The keyed hash finds them, so a purge of the first study's IDs turns nobody away.
    """
    study = version.study
    if (follows := study.settings.follows) is None:
        return None
    if arrival is None:
        raise Refusal("bad_id", "This is a second visit, so the link must say who you are.")

    def refusal(code: str, message: str, **values: str | int) -> Refusal:
        ending = way_out(Ending.FULL, study.recruiter.exit(Ending.FULL, arrival))
        return Refusal(code, message.format(**values), 409, ending=ending, values=values)

    visits = session_records.sessions_of(
        lab, session_records.person_hashes(lab, follows.study, arrival.person)
    )
    first = next((visit for visit in visits if visit.ending == Ending.FINISHED), None)
    if first is None:
        raise refusal("first_visit_needed", "This study is for people who finished an earlier one.")
    if first.data_deleted_at is not None:
        raise refusal("first_visit_deleted", "The data of this ID's first visit have been deleted.")
    now, (opens, closes) = time.time(), follows.window(first.ended_at or 0)
    if now < opens:
        at, hours = moment(ceil(opens / 60) * 60), ceil((opens - now) / 3600)
        # With no way out, which would tell them to give the study back.
        message = f"This second visit opens at {at}."
        raise Refusal("visit_too_early", message, 409, values={"time": at, "hours": hours})
    if now > closes:
        raise refusal("visit_too_late", "This second visit closed at {time}.", time=moment(closes))
    return first


class Turn(StrEnum):
    DUE = "due"
    NOT_YET = "not_yet"
    CAME = "came"
    MISSED = "missed"
    EXCLUDED = "excluded"


@dataclass(frozen=True)
class Invitee:
    """Someone who finished the first study, and whose data are kept."""

    code: str
    turn: Turn
    opens_at: float
    closes_at: float
    platform_id: str | None


def list_invitees(lab: Lab, version: Version) -> list[Invitee]:
    """In the order in which their visits open."""
    if (follows := version.study.settings.follows) is None:
        raise Refusal("no_second_visit", f"{version.study.name} follows no other study.", 404)
    finishers = sessions.c.ending == Ending.FINISHED, sessions.c.data_deleted_at.is_(None)
    with lab.snapshot():
        came = set(lab.scalars(select(sessions.c.code).filter_by(study_id=version.study_id)))
        rows = read_sessions(lab, members_of(lab.current(follows.study).study_id), *finishers)
    invitees, now = [], time.time()
    for row in rows:
        opens, closes = follows.window(row.ended_at or 0)
        if row.code in came:
            turn = Turn.CAME
        elif row.exclusion_reason is not None:
            turn = Turn.EXCLUDED
        else:
            turn = Turn.NOT_YET if now < opens else Turn.DUE if now <= closes else Turn.MISSED
        invitees.append(Invitee(row.code, turn, opens, closes, row.platform_id))
    return sorted(invitees, key=lambda each: each.opens_at)


def allow_list(invitees: list[Invitee], *turns: Turn) -> list[str]:
    """Visitors may type anything as their ID, and one with a comma could add a name to the list."""
    ids = (each.platform_id for each in invitees if each.turn in turns)
    return [each for each in ids if each and is_plain(each)]


def followers(lab: Lab, name: str) -> list[str]:
    """The studies that are second visits of this one."""
    settings = [lab.current(each).study.settings for each in lab.names()]
    return [each.name for each in settings if each.follows and each.follows.study == name]
