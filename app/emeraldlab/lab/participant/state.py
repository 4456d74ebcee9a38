"""What a browser may know of its session. Nothing else of a schedule leaves the server."""

import time
from contextlib import suppress
from typing import Any

from pydantic_core import from_json
from sqlalchemy import exists, func, select

from emeraldlab.core.errors import UserError
from emeraldlab.core.records import Ending, Phase, Source, add_rewards
from emeraldlab.core.recruiter import Arrival, Exit, Query
from emeraldlab.lab.participant.arrival import linked_arrival
from emeraldlab.lab.participant.progress import GameState, Place, Point
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.lab.records.schedules import read_plan
from emeraldlab.lab.records.sessions import Session, find_session, read_sessions
from emeraldlab.store.tables import answers, choices, sessions
from emeraldlab.study.schema.frozen import Page, TaskPart
from emeraldlab.study.schema.settings import money
from emeraldlab.study.summary import part_seconds
from emeraldlab.study.texts.screens import Screens, needs_id, way_out

Reply = dict[str, Any]
DATA_FORM = "data"
"""Where `answers` notes that someone who withdrew lets us keep their data."""


def read_state(lab: Lab, token: str) -> Reply:
    with lab.snapshot():
        return {"state": state_of(lab, find_session(lab, token))}


def state_of(
    lab: Lab, session: Session, upcoming: str | None = None, linked: Arrival | None = None
) -> Reply:
    """`upcoming` saves a query where the caller holds the next trial's plan.

    `linked` is the person as their own link names them, for their way back after a purge.
    """
    study = session.study
    state: Reply = {
        "participant": session.code,
        "phase": session.phase,
        "score": int(session.score) if session.score % 1 == 0 else session.score,
        "last": session.last_trial and from_json(session.last_trial),
    }
    if session.phase == Phase.TASK:
        place = Place(session, session.trials_done + 1)
        plan = upcoming or read_plan(lab, session.id, place.trial)
        episode = place.episode(plan, GameState.of(session).now)
        state |= _position(session, place) | episode.scene()
        if (page := episode.trial.get("page")) and episode.step == 1:
            state["page"] = Screens(study, session.condition).trial_page(
                place.part, place.task, page
            )
        if place.part.deadline_ms is not None:
            state["deadline_ms"] = place.part.deadline_ms
    elif session.phase == Phase.PROBE:
        place, after = Place(session, session.trials_done), session.open_probe()["after"]
        skipped = Point(*GameState.of(session).before).skipped
        state |= _position(session, place)
        state["game_trial"] = place.game_trial - skipped
        state["game_trials"] = place.round.trials - skipped
        state["probe"] = {"after": after, "ids": [probe.id for probe in place.probes(after)]}
    elif session.ending:
        state["ending"] = _ending(lab, session, linked)
    elif part := session.part:
        state["part"] = part.name
        if isinstance(part, TaskPart):
            state["attempt"] = quiz_attempts(lab, session, study.quiz_form(part)) + 1
            state["attempts"] = study.settings.quiz_attempts
    return state


def quiz_attempts(lab: Lab, session: Session, form: str) -> int:
    """The tries so far at one part's quiz."""
    tries = select(func.max(answers.c.attempt)).filter_by(session_id=session.id, form=form)
    return (session.quiz_attempts and lab.scalar(tries)) or 0


def _position(session: Session, place: Place) -> Reply:
    return {
        "part": place.part.name,
        "round": place.round.number,
        "rounds": place.part.rounds,
        "cell": place.round.cell,
        "trial": place.trial,
        "trials": session.course.trials,
    }


def _ending(lab: Lab, session: Session, linked: Arrival | None) -> dict[str, Any]:
    ending, real = Ending(str(session.ending)), session.source == Source.PERSON
    study, arrival = session.study, read_sessions(lab, sessions.c.id == session.id)[0].arrival
    arrival = arrival or linked
    way = study.recruiter.exit(ending, arrival)
    # Following the redirect could claim credit on the platform.
    return way_out(ending, way if real else Exit(code=way.code)) | {
        "needs_link": real and arrival is None and needs_id(study.recruiter, ending),
        "bonus": str(money(session.bonus_cents or 0)),
        "points": _points(session),
        "currency": study.settings.pay.currency,
        "data_deleted": session.data_deleted_at is not None,
        "data_kept": said_keep(lab, session),
    }


def _points(session: Session) -> float:
    """The score as people saw it, since tasks differ in their points for a reward."""
    points = 0.0
    # The way out must not depend on code that this server may no longer have loaded.
    with suppress(UserError):
        for name, score in session.scores().items():
            points += score * session.study.cell_tasks[name, session.condition][0].points_per_reward
    return round(points, 6)


def said_keep(lab: Lab, session: Session) -> bool:
    said = exists().where(answers.c.session_id == session.id, answers.c.form == DATA_FORM)
    return bool(lab.scalar(select(said)))


def read_resumption(lab: Lab, token: str, query: Query) -> tuple[Version, TaskPart, Reply]:
    """All that a page needs to carry a session on, when it opens or a new part begins.

    The part is the one whose script and labels apply. `query` is that of the person's link.
    """
    with lab.snapshot():
        session = find_session(lab, token)
        study = session.study
        linked = linked_arrival(lab, session, query) if query else None
        state = state_of(lab, session, linked=linked)
        screens, part = Screens(study, session.condition), None if session.ending else session.part
        previous = _previous(lab, session, screens)
        place = Place(session, state["trial"]) if "trial" in state else None
        history = _history(lab, session, place) if place else []
    played = part if isinstance(part, TaskPart) else study.main
    content = screens.content(Phase(session.phase), part, place.round.cell if place else 0)
    for facts in (content["task"], *(cell["task"] for cell in content.get("cells", ()))):
        facts["score_before"] = _score_before(session, played)
    if isinstance(part, Page):
        waited = time.time() - session.responded_at()
        content["page"]["seconds_left"] = max(part.seconds - waited, 0)
    content |= {"state": state, "history": history, "progress": _progress(session)}
    return session.version, played, content | {"previous": previous}


def _progress(session: Session) -> dict[str, Any]:
    study = session.study
    parts = list(map(study.part, session.course.parts))
    over = session.phase in (Phase.SURVEY, Phase.DONE)
    return {
        "number": (len(parts) if over else session.parts_done) + 1,
        "parts": [
            {
                "kind": part.kind,
                "practice": isinstance(part, TaskPart) and part.practice,
                "seconds": round(part_seconds(study, part, session.condition)),
            }
            for part in parts
        ],
    }


def _previous(lab: Lab, session: Session, screens: Screens) -> dict[str, Any] | None:
    """The last answered step as it was on screen, to show its feedback again."""
    if session.last_trial is None:
        return None
    place = Place(session, from_json(session.last_trial)["trial"])
    plan = read_plan(lab, session.id, place.trial)
    episode = place.episode(plan, Point(*GameState.of(session).before))
    facts = screens.facts(place.part, place.round.cell)
    return {
        "trial": place.trial,
        "part": place.part.name,
        "round": place.round.number,
        **episode.scene(),
        "task": facts | {"score_before": _score_before(session, place.part)},
        "images": screens.images(place.part),
        "history": _history(lab, session, place),
    }


def _history(lab: Lab, session: Session, place: Place) -> list[dict[str, Any]]:
    """The round's answered trials, with the feedback that was shown."""
    first = place.round.first_trial
    query = (
        select(*choices.c["trial", "choice", "feedback"])
        .where(choices.c.session_id == session.id)
        .where(choices.c.trial.between(first, place.round.last_trial))
        .order_by(choices.c.trial)
    )
    held_back = session.held_back_trial()
    return [
        {
            "trial": number,
            "choice": choice,
            "feedback": None if trial == held_back else from_json(feedback),
        }
        for number, (trial, choice, feedback) in enumerate(lab.execute(query), 1)
    ]


def _score_before(session: Session, part: TaskPart) -> float:
    """Parts count their points on scales of their own, so each shows only its share."""
    total = 0.0
    for name, score in session.scores().items():
        if name == part.name:
            break
        total = add_rewards(total, score)
    return total
