"""Moves a session on: from a trial to its probes, from round to round and from part to part."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from emeraldlab.core.episode import Episode, Progress
from emeraldlab.core.records import Ending, Feedback, Phase, add_rewards, scored_amount
from emeraldlab.core.task import Memory
from emeraldlab.lab.records.sessions import Session
from emeraldlab.study.schema.frozen import TaskPart
from emeraldlab.study.schema.questions import Probe


class Place:
    """A trial, with the round and part that it belongs to."""

    def __init__(self, session: Session, trial: int) -> None:
        self.trial, self.round = trial, session.course.round_of(trial)
        self.part = session.study.task_parts_by_name[self.round.part]
        self.task = session.study.tasks_of(self.part, session.condition)[self.round.cell]

    @property
    def game_trial(self) -> int:
        """As planned."""
        return self.trial - self.round.first_trial + 1

    def episode(self, plan: str, point: "Point", block_sum: float = 0) -> Episode:
        """The game at this trial, whose stored plan is given."""
        number, (memory, earlier, skipped) = self.game_trial, point
        progress = Progress(number, skipped, block_sum, memory, tuple(earlier))
        return Episode(self.task, {number - 1: self.round.plan_format.unpack(plan)}, progress)

    def probes(self, after: str) -> list[Probe]:
        return [
            probe
            for probe in self.part.probe
            if probe.after == after
            and self.game_trial % probe.every == 0
            and probe.applies_to(vars(self.task))
        ]


class Point(NamedTuple):
    """What the choices so far have made of a game."""

    memory: Memory = {}  # noqa: RUF012
    earlier: Sequence[int] = ()
    skipped: int = 0


@dataclass(slots=True)
class GameState:
    """What a task that depends on choices needs between requests. Other tasks store none."""

    memory: Memory = field(default_factory=dict)
    earlier: Sequence[int] = ()
    skipped: int = 0
    before: Sequence[Any] = ()
    """The point of the step last answered, to draw that step again."""

    responses: Sequence[dict[str, Any]] = ()
    """How the open trial's earlier steps were answered, until its row is written."""

    changes: dict[str, Any] | None = None
    """How they changed that trial, for the export of someone who leaves here."""

    @staticmethod
    def of(session: Session) -> "GameState":
        return GameState(**from_json(session.game_state)) if session.game_state else _FRESH

    @property
    def now(self) -> Point:
        return Point(self.memory, self.earlier, self.skipped)

    def stored(self) -> str | None:
        return to_json(self).decode() if any(self.now) or any(self.before) else None


_FRESH = GameState()


def start(session: Session, at: str | None = None) -> None:
    """Only a preview starts at another part than the first."""
    outline = session.course
    session.parts_done = outline.parts.index(at) if at else 0
    passed = outline.parts[: session.parts_done]
    session.trials_done = sum(each.trials for each in outline.rounds if each.part in passed)
    _enter_part(session)


def close_trial(session: Session, place: Place, feedback: Feedback, missed: bool) -> Feedback:
    """Gives what may be shown now. A probe that follows the choice holds the feedback back."""
    session.trials_done = place.trial
    if place.part.probe and not missed and place.probes("choice"):
        _open_probe(session, "choice", feedback)
        return None
    _show(session, place, feedback, may_probe=not missed)
    return feedback


def close_probe(session: Session) -> None:
    pending, place = session.open_probe(), Place(session, session.trials_done)
    session.pending = None
    if pending["after"] == "choice":
        last = from_json(session.last_trial or "") | {"feedback": pending["feedback"]}
        session.last_trial = to_json(last).decode()
        _show(session, place, pending["feedback"])
    else:
        _leave_trial(session, place)


def close_part(session: Session) -> None:
    session.part_scores = to_json(session.scores()).decode()
    session.parts_done += 1
    _enter_part(session)


def _open_probe(session: Session, after: str, held_back: Feedback = None) -> None:
    session.phase = Phase.PROBE
    session.pending = to_json({"after": after, "feedback": held_back}).decode()


def _show(session: Session, place: Place, feedback: Feedback, may_probe: bool = True) -> None:
    if not place.part.practice:
        session.score = add_rewards(session.score, scored_amount(feedback))
    if place.part.probe and may_probe and place.probes("feedback"):
        _open_probe(session, "feedback")
    else:
        _leave_trial(session, place)


def _leave_trial(session: Session, place: Place) -> None:
    session.phase = Phase.TASK
    game = GameState.of(session)
    if game.skipped:
        jump = game.skipped - Point(*game.before).skipped
        session.trials_done += jump
        session.trials_skipped += jump
    if session.trials_done == place.round.last_trial:
        session.credit_withheld()
        session.game_state = GameState(before=game.before).stored()
        if place.round.number == place.part.rounds:
            close_part(session)


def _enter_part(session: Session) -> None:
    """After the last part comes the survey, unless it has no questions."""
    study = session.study
    if part := session.part:
        has_quiz = isinstance(part, TaskPart) and study.quiz_for(session.condition, part)
        session.phase = Phase.QUIZ if has_quiz else Phase(part.kind)
    elif study.survey_for(session.condition):
        session.phase = Phase.SURVEY
    else:
        session.end(Ending.FINISHED)
