"""The trial loop. A choice is on disk before anything about its outcome is returned."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic_core import from_json, to_json
from sqlalchemy import ScalarSelect, bindparam, insert, select

from emeraldlab.core import limits
from emeraldlab.core.columns import FEEDBACK_BEFORE, MISSED_AFTER, PAUSE_BEFORE
from emeraldlab.core.episode import Outcome
from emeraldlab.core.errors import Refusal
from emeraldlab.core.records import Feedback, Phase
from emeraldlab.core.schedule import PlannedTrial, available, is_best
from emeraldlab.lab.participant.progress import GameState, Place, close_trial
from emeraldlab.lab.participant.state import Reply, state_of
from emeraldlab.lab.records import sessions as session_records
from emeraldlab.lab.records.lab import Lab
from emeraldlab.lab.records.schedules import read_plan
from emeraldlab.lab.records.sessions import SESSION_ROW, Session, save_progress
from emeraldlab.store.database import FAILURES
from emeraldlab.store.group_commit import GroupCommit
from emeraldlab.store.statements import Repeated, plain_rows
from emeraldlab.store.tables import choices, planned_trials, sessions

Count = Annotated[int, Field(ge=1, le=2**31 - 1)]
Duration = Annotated[float, Field(ge=0, le=limits.MAX_RT_MS)]
Parameter = Annotated[str, StringConstraints(max_length=limits.MAX_PARAMETER_LENGTH)]
_WHAT_WAS_CHOSEN = ("trial", "choice", "step")
_MEASURED = (FEEDBACK_BEFORE.name, PAUSE_BEFORE.name)
CHANGES, SKIPPED = "_changes", "_skipped"
"""In `details`: how the trial differed from its plan, and how many were skipped after it."""
_INSERT_CHOICES = Repeated(insert(choices), choices.c.keys())


class Strict(BaseModel):
    """What a browser sends. None of it is trusted."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Choice(Strict):
    trial: Count
    choice: Count | None
    """None where the deadline passed."""
    rt_ms: Duration
    step: Count = 1
    input: Literal["mouse", "touch", "pen", "keyboard"] | None = None
    hidden: bool = False
    reloaded: bool = False
    feedback_before_ms: Duration | None = None
    pause_before_ms: Duration | None = None

    def response(self) -> dict[str, Any]:
        """How it was made."""
        return {key: cell for key, cell in vars(self).items() if key not in _WHAT_WAS_CHOSEN}


def trial_row(
    earlier: Sequence[dict[str, Any]], last: Choice, outcome: Outcome, skipped: int
) -> dict[str, Any]:
    """`earlier` are the responses on its earlier steps. Choices are as the page gave them."""
    assert outcome.played
    row, details = response_cells([*earlier, last.response()], outcome.choices)
    if outcome.choice is None or outcome.choice == outcome.offered.get("withheld"):
        # Waiting for the deadline is no response time.
        details[f"rt{last.step}_ms" if earlier else "rt_ms"] = None
    if outcome.choice is None:
        details[MISSED_AFTER.name] = last.rt_ms
    if changes := changes_to(outcome.planned, outcome.played):
        details[CHANGES] = changes
    if skipped:
        details[SKIPPED] = skipped
    return row | {
        **_placed(outcome.played, row["choice"]),
        "trial": last.trial,
        "reward": outcome.reward,
        "best": row["choice"] and is_best(outcome.played, row["choice"]),
        "feedback": to_json(outcome.feedback).decode(),
        "details": to_json(details).decode() if details else None,
    }


def _placed(played: PlannedTrial, choice: int | None) -> dict[str, int | None]:
    """What the flags and the overview count, so that they need read no plan."""
    if choice is None or len(available(played)) == 1:
        return {"free_choice": None, "position": None}
    return {
        "free_choice": played["offer"][choice - 1] if "offer" in played else choice,
        "position": None
        if choice == played.get("withheld")
        else played["layout"].index(choice) + 1,
    }


def response_cells(
    responses: Sequence[dict[str, Any]], choices: Sequence[int | None]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """From each step's: the fields of the trial's row, and the cells that go into its `details`."""
    row = responses[0] | {"choice": choices[0]}
    details = {name: ms for name in _MEASURED if (ms := row.pop(name)) is not None}
    for step, response in enumerate(responses[1:], 2):
        details[f"choice{step}"], details[f"rt{step}_ms"] = choices[step - 1], response["rt_ms"]
        row["hidden"] |= response["hidden"]
        row["reloaded"] |= response["reloaded"]
    return row, details


def changes_to(planned: PlannedTrial, played: PlannedTrial) -> dict[str, Any]:
    """With them an export needs none of the task's code."""
    if played is planned:
        return {}
    was: Any = planned
    changes: Any = {
        key: played.get(key) for key in {*was, *played} if played.get(key) != was.get(key)
    }
    for group in changes.keys() & {"cues", "hidden"}:
        changes[group] = {k: v for k, v in changes[group].items() if v != was[group].get(k)}
    return dict(changes)


def choices_in(choice: int | None, details: str | None) -> list[int | None]:
    """A stored trial's choice on each step that was reached."""
    cells, made = from_json(details or "{}"), [choice]
    while f"rt{len(made) + 1}_ms" in cells:
        made.append(cells[f"choice{len(made) + 1}"])
    return made


def _plan_ahead(trials: int) -> ScalarSelect[str]:
    """PostgreSQL evaluates it afresh if it had to wait for the session's row."""
    ours = planned_trials.c.session_id == sessions.c.id
    due = planned_trials.c.trial == sessions.c.trials_done + trials
    return select(planned_trials.c.plan).where(ours, due).scalar_subquery()


# Locking in one order keeps two workers' groups from deadlocking.
_LOCK_SESSIONS = (
    select(*sessions.c["token", "version_id"], _plan_ahead(1), _plan_ahead(2), *SESSION_ROW)
    .where(sessions.c.token.in_(bindparam("tokens", expanding=True)))
    .where(sessions.c.erased_at.is_(None))
    .order_by(sessions.c.id)
    .with_for_update(key_share=True)
)


class TrialLoop:
    """Choices that arrive together cost three statements and one commit, however many they are."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._commits = GroupCommit(lab, self._record_all)

    def choose(self, token: str, choice: Choice) -> Reply:
        """Gives `feedback` and `state`. Repeating a choice repeats its feedback."""
        session_records.check_token(token)
        return self._commits.submit(token, (token, choice))

    def _record_all(self, group: Sequence[tuple[str, Choice]]) -> list[Reply | Exception]:
        lab, tokens = self._lab, [token for token, _ in group]
        locked = {
            row[0]: row for row in plain_rows(lab.execute(_LOCK_SESSIONS, {"tokens": tokens}))
        }
        replies: list[Reply | Exception] = []
        rows, moved = [], []
        for token, choice in group:
            try:
                if token not in locked:
                    raise session_records.unknown_token()
                _, version_id, plan, next_plan, *cells = locked[token]
                session = Session(lab.version(version_id), *cells)
                place, so_far = Place(session, choice.trial), GameState.of(session)
                _check_possible(place, choice)
                due = session.trials_done + 1, len(so_far.earlier) + 1
                if session.phase != Phase.TASK or (choice.trial, choice.step) != due:
                    replies.append(_repeat(lab, session, place, choice))
                    continue
                feedback, row = _play(session, place, plan, so_far, choice)
                plans = {choice.trial: plan, choice.trial + 1: next_plan}
                upcoming = plans.get(session.trials_done + 1)
                replies.append({"feedback": feedback, "state": state_of(lab, session, upcoming)})
                rows += [row] if row else []
                moved.append(session)
            except FAILURES:
                raise
            except Exception as error:
                # One person's refusal, or a fault in their task, must not fail the others.
                replies.append(error)
        _INSERT_CHOICES.run(lab.connection, rows)
        save_progress(lab, *moved)
        return replies


def _repeat(lab: Lab, session: Session, place: Place, choice: Choice) -> Reply:
    state = state_of(lab, session)
    made, feedback = answered(lab, session, choice.trial)
    if choice.step <= len(made):
        meant = choice.choice
        if meant is None and made[choice.step - 1]:
            plan = read_plan(lab, session.id, choice.trial)
            meant = place.round.plan_format.unpack(plan).get("withheld")
        if made[choice.step - 1] == meant:
            return {"feedback": feedback if choice.step == len(made) else None, "state": state}
        code, message = "already_answered", f"Trial {choice.trial} already has another choice."
    elif session.phase == Phase.TASK:
        step = f", at step {state['step']}" * (max(state["step"], choice.step) > 1)
        code, message = "out_of_order", f"The next trial is {state['trial']}{step}."
    else:
        code, message = "wrong_phase", f"The session's phase is '{session.phase}', not 'task'."
    raise Refusal(code, message, 409, state=state)


def answered(lab: Lab, session: Session, trial: int) -> tuple[Sequence[int | None], Feedback]:
    """A trial's choices so far, by step, and the feedback that the person may see."""
    if trial == session.trials_done + 1:
        return GameState.of(session).earlier, None
    query = select(*choices.c["choice", "details", "feedback"])
    row = lab.execute(query.filter_by(session_id=session.id, trial=trial)).first()
    if row is None:
        return [], None
    held_back = trial == session.held_back_trial()
    return choices_in(row.choice, row.details), None if held_back else from_json(row.feedback)


def _check_possible(place: Place, choice: Choice) -> None:
    # It is 0 where the browser may not know how many there are.
    options = place.round.plan_format.options
    if choice.choice is None and place.part.deadline_ms is None:
        raise Refusal("bad_request", "choice: only a trial with a deadline can be missed.")
    if choice.choice is not None and choice.choice > options > 0:
        raise Refusal("bad_request", f"choice: expected a number from 1 to {options}.")
    if choice.step > 1 and choice.step > (steps := place.task.steps):
        raise Refusal("bad_request", f"step: expected at most {steps}.")


def _play(
    session: Session, place: Place, plan: str, so_far: GameState, choice: Choice
) -> tuple[Feedback, dict[str, Any] | None]:
    """Moves the session on. Gives what is shown, and the trial's row if this step ends it."""
    episode = place.episode(plan, so_far.now, session.withheld)
    if choice.choice is not None and choice.choice not in episode.available:
        listed = ", ".join(map(str, episode.available))
        raise Refusal("unavailable", f"choice: this trial offers only {listed:.200}.")
    outcome = episode.answer(choice.choice or episode.trial.get("withheld") or None)
    after = episode.progress
    game = GameState(after.memory, after.earlier, after.skipped, so_far.now)
    if not outcome.played:
        game.responses = [*so_far.responses, choice.response()]
        game.changes = changes_to(
            outcome.planned, {**outcome.offered, "cues": episode.trial["cues"]}
        )
    session.withheld, session.game_state = after.block_sum, game.stored()
    session.respond()

    feedback, row = None, None
    if outcome.played:
        row = trial_row(so_far.responses, choice, outcome, after.skipped - so_far.skipped)
        row |= {"session_id": session.id, "stored_at": time.time()}
        if outcome.unseen and not place.part.practice:
            session.put_by(place.part.name, outcome.unseen)
        feedback = close_trial(session, place, outcome.feedback, outcome.choice is None)
    last = {"trial": choice.trial, "choice": outcome.choice, "feedback": feedback}
    if place.task.steps > 1:
        last["step"] = choice.step
    session.last_trial = to_json(last).decode()
    return feedback, row
