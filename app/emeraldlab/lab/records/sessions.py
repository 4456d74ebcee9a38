"""One person's run, and the keyed hashes that stand for their platform ID and outlive it."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, and_, bindparam, case, func, select, update

from emeraldlab.core.errors import Refusal
from emeraldlab.core.records import Ending, Phase, Source, Status, add_rewards, scored_amount
from emeraldlab.core.recruiter import Arrival
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.lab.records.lists import fold
from emeraldlab.lab.records.schedules import Outline, read_outline
from emeraldlab.store.statements import Repeated
from emeraldlab.store.tables import identities, sessions
from emeraldlab.study.schema.frozen import Part, Study, TaskPart
from emeraldlab.study.schema.settings import MAIN

session_status = case(
    (sessions.c.erased_at.is_not(None), Status.ERASED.value),
    (sessions.c.data_deleted_at.is_not(None), Status.WITHDREW.value),
    (sessions.c.exclusion_reason.is_not(None), Status.EXCLUDED.value),
    (sessions.c.ending.is_not(None), sessions.c.ending),
    (sessions.c.idle_at < bindparam("now", callable_=lambda: time.time()), Status.TIMED_OUT.value),
    else_=Status.PLAYING.value,
).label("status")
"""Each session's Status, for use in a query."""
_TOKEN = re.compile(r"[\w-]{20,100}", re.ASCII)


@dataclass(slots=True)
class Session:
    """A row of `sessions`, with its version and the person's row of `identities`."""

    version: Version
    id: int
    token: str
    code: str
    study_id: int
    version_id: int
    source: str
    condition: str
    device: str
    started_at: float
    plan_format: str
    outline: str | None
    """Its parts and rounds. A session from before there were any has none."""
    ordering: str
    exclusion_reason: str | None
    erased_at: float | None
    # The participant's own actions change the rest of the row.
    phase: str
    idle_at: float
    """When it gives up its place, unless the person responds before."""
    quiz_attempts: int
    trials_done: int
    trials_skipped: int
    """Those of `trials_done`, which follows the plan, that a task jumped over."""
    score: float
    withheld: float
    """Rewards of the current delayed block, which must not reach the browser."""
    unseen: str | None
    """By part, what trials without feedback have earned."""
    last_trial: str | None
    parts_done: int
    part_scores: str | None
    """The score of each part that is done."""
    game_state: str | None
    pending: str | None
    """The open probe, with any feedback that it holds back."""
    ending: str | None
    ended_at: float | None
    bonus_cents: int | None
    data_deleted_at: float | None
    # The trial loop needs none of the rest, and saves itself the join.
    status: str = ""
    """As it was when the row was read."""
    person_hash: str = ""
    visit_hash: str = ""
    platform_id: str | None = None
    """None for previews and bots, and once platform IDs are erased or purged."""
    visit_id: str | None = None
    details: str | None = None

    @property
    def study(self) -> Study:
        return self.version.study

    @property
    def course(self) -> Outline:
        if self.outline is not None:
            return read_outline(self.outline, self.plan_format)
        trials = self.study.trials(self.condition)
        return read_outline(f'[["{MAIN}",[[0,{trials},0]]]]', f"[{self.plan_format}]")

    @property
    def part(self) -> Part | None:
        """The one that they have come to, or left in. None after the last."""
        ahead = self.course.parts[self.parts_done :]
        return self.study.part(ahead[0]) if ahead else None

    @property
    def arrival(self) -> Arrival | None:
        if self.platform_id is None:
            return None
        return Arrival(self.platform_id, self.visit_id or "", json.loads(self.details or "{}"))

    @property
    def orders(self) -> dict[str, str]:
        return dict(json.loads(self.ordering))

    @property
    def trials(self) -> int:
        return self.study.trials(self.condition) - self.trials_skipped

    @property
    def trials_played(self) -> int:
        return self.trials_done - self.trials_skipped

    def respond(self) -> None:
        self.idle_at = time.time() + 60 * self.study.settings.idle_minutes

    def responded_at(self) -> float:
        return self.idle_at - 60 * self.study.settings.idle_minutes

    def open_probe(self) -> dict[str, Any]:
        return dict(json.loads(self.pending)) if self.pending else {}

    def held_back_trial(self) -> int | None:
        """The trial whose feedback an unanswered probe still holds back."""
        return self.trials_done if self.open_probe().get("after") == "choice" else None

    def scores(self) -> dict[str, float]:
        """Of each task part that they have reached, in their order."""
        scores: dict[str, float] = json.loads(self.part_scores or "{}")
        if isinstance(part := self.part, TaskPart):
            scores[part.name] = add_rewards(self.score, -sum(scores.values()))
        return scores

    def credit_withheld(self) -> None:
        """Adds what was earned but never shown, so that pay does not depend on the feedback."""
        unseen = add_rewards(self.withheld, scored_amount(self.open_probe().get("feedback")))
        if isinstance(part := self.part, TaskPart) and not part.practice:
            self.score = add_rewards(self.score, unseen)
        self.withheld = 0

    def put_by(self, part: str, reward: float) -> None:
        """Keeps a reward that had no feedback out of the score, until the end."""
        unseen = json.loads(self.unseen or "{}")
        self.unseen = json.dumps(unseen | {part: add_rewards(unseen.get(part, 0), reward)})

    def _credit_put_by(self) -> None:
        scores = json.loads(self.part_scores or "{}")
        for part, reward in json.loads(self.unseen or "{}").items():
            self.score = add_rewards(self.score, reward)
            # The open part's score is what the others leave of the whole.
            if part in scores:
                scores[part] = add_rewards(scores[part], reward)
                self.part_scores = json.dumps(scores)
        self.unseen = None

    def end(self, ending: Ending) -> None:
        """Fixes the bonus, once: the last screen and the ledger both read this amount."""
        study = self.study
        if ending == Ending.FAILED_QUIZ:
            # A later part's quiz takes nothing away from the parts before it.
            done = json.loads(self.part_scores or "{}")
            earns = any(not study.task_parts_by_name[name].practice for name in done)
        else:
            earns = ending == Ending.FINISHED or study.settings.pay.bonus_on_withdrawal
        if earns:
            self.credit_withheld()
            self._credit_put_by()
        self.bonus_cents = study.bonus_cents(self.scores()) if earns else 0
        self.phase = Phase.DONE if ending == Ending.FINISHED else Phase.ENDED
        self.ending, self.ended_at = ending, time.time()


_FIELDS = [field.name for field in fields(Session)]
SESSION_ROW = [sessions.c[name] for name in _FIELDS if name in sessions.c]
_PROGRESS = _FIELDS[_FIELDS.index("phase") : _FIELDS.index("status")]
_progress_of = attrgetter(*_PROGRESS)
_SAVE_PROGRESS = Repeated(update(sessions).filter_by(id=bindparam("session_id")), _PROGRESS)
_IDS = [identities.c[name] for name in _FIELDS if name in identities.c]
_SESSIONS = select(*SESSION_ROW, session_status, *_IDS).join(identities).order_by(sessions.c.id)


def read_sessions(lab: Lab, *which: ColumnElement[bool], lock: bool = False) -> list[Session]:
    """In order of consent. Locking in that one order keeps two writers from deadlocking."""
    query = _SESSIONS.with_for_update(key_share=True, of=sessions) if lock else _SESSIONS
    return [Session(lab.version(r.version_id), *r) for r in lab.execute(query.where(*which)).all()]


def members_of(study_id: int, source: str = Source.PERSON) -> ColumnElement[bool]:
    """A study's sessions from one source, on any version."""
    return and_(sessions.c.study_id == study_id, sessions.c.source == source)


def count_by(lab: Lab, keys: Sequence[Any], *which: ColumnElement[bool]) -> Sequence[Any]:
    """In order, each combination of the keys that these sessions have, with its `people`."""
    each = select(*keys).where(*which).subquery()
    counted = select(each, func.count().label("people")).group_by(*each.c)
    return lab.execute(counted.order_by(*each.c)).all()


def unknown_token() -> Refusal:
    return Refusal("unknown_token", "No session has this token.", 404)


def check_token(token: str) -> None:
    """Keeps what cannot be a token, such as a NUL, away from the database."""
    if not _TOKEN.fullmatch(token):
        raise unknown_token()


def find_session(lab: Lab, token: str, lock: bool = False) -> Session:
    check_token(token)
    usable = sessions.c.token == token, sessions.c.erased_at.is_(None)
    if found := read_sessions(lab, *usable, lock=lock):
        return found[0]
    raise unknown_token()


@contextmanager
def changing_session(lab: Lab, token: str) -> Iterator[Session]:
    """Locks a session for one transaction, which ends by storing the progress that it made."""
    with lab.write():
        session = find_session(lab, token, lock=True)
        before = _progress_of(session)
        yield session
        if _progress_of(session) != before:
            save_progress(lab, session)


def save_progress(lab: Lab, *moved: Session) -> None:
    rows = [dict(zip(_PROGRESS, _progress_of(s), strict=True), session_id=s.id) for s in moved]
    _SAVE_PROGRESS.run(lab.connection, rows)


def folded_id(person: str) -> str:
    """The same whatever capitals and stray spaces an ID is typed with."""
    return " ".join(fold(person).split())


def person_hash(lab: Lab, study_name: str, person: str, source: Source = Source.PERSON) -> str:
    """Stands for a platform ID within one study, and links to nothing in another."""
    return lab.credentials.keyed_hash(study_name, source, folded_id(person))


def person_hashes(
    lab: Lab, study_name: str, person: str, source: Source = Source.PERSON
) -> list[str]:
    """With those that an ID may have if it was purged while hashes were of the ID as typed."""
    spellings = (person, folded_id(person), person.upper(), person.capitalize(), f"{person} ")
    return [lab.credentials.keyed_hash(study_name, source, s) for s in dict.fromkeys(spellings)]


def visit_hash(lab: Lab, person_hash: str, visit: str) -> str:
    return lab.credentials.keyed_hash(person_hash, visit)


def sessions_of(lab: Lab, hashes: list[str]) -> list[Session]:
    """In the order of the hashes."""
    found = read_sessions(lab, identities.c.person_hash.in_(hashes))
    return sorted(found, key=lambda session: hashes.index(session.person_hash))
