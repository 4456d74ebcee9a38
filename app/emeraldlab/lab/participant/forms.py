"""All that a browser sends in a session but its choices. Each request is safe to repeat.

After `lab` and `token`, each public function's arguments are the fields of a request's body.
"""

import re
import time
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field
from sqlalchemy import delete, insert, select

from emeraldlab.core import limits
from emeraldlab.core.errors import Refusal
from emeraldlab.core.records import Ending, Phase, Source
from emeraldlab.lab.participant.choices import Count, Parameter, answered
from emeraldlab.lab.participant.progress import Place, close_part, close_probe
from emeraldlab.lab.participant.state import DATA_FORM, Reply, quiz_attempts, said_keep, state_of
from emeraldlab.lab.records import audit
from emeraldlab.lab.records.deletion import delete_responses, scrub_ids
from emeraldlab.lab.records.lab import Lab
from emeraldlab.lab.records.redaction import redact, redact_answers
from emeraldlab.lab.records.sessions import Session, changing_session
from emeraldlab.store import tables
from emeraldlab.store.statements import upsert
from emeraldlab.store.tables import browser_errors, signs
from emeraldlab.study.schema.frozen import Page, Questionnaire, TaskPart
from emeraldlab.study.schema.questions import Question, SurveyQuestion

Given = Annotated[dict[str, Any], Field(max_length=max(limits.MAX_QUESTIONS, limits.MAX_ITEMS))]
Kind = TypeVar("Kind", TaskPart, Page, Questionnaire)
_CLOCK_SLACK_SECONDS = 0.1
Sign = Literal["automated_browser", "scripted_input", "pasted_text"]
Message = Annotated[str, Field(min_length=1, max_length=limits.MAX_ERROR_LENGTH)]
# A stack trace can quote an address, whose query holds platform IDs and whose path a token.
_PRIVATE = re.compile(r"\?[^\s)'\"]*=[^\s)'\"]*|(?<=/sessions/)[\w-]+")


def answer_quiz(
    lab: Lab,
    token: str,
    answers: Given,
    attempt: Count | None = None,
    part: Parameter | None = None,
) -> Reply:
    """Gives `passed`, the IDs answered `wrong`, and `state`. A retry names its attempt again."""
    with changing_session(lab, token) as session:
        study, name = session.study, part or _latest_quiz(session)
        task_part, is_there = _reached(lab, session, name, TaskPart, "task part")
        questions, form = study.quiz_for(session.condition, task_part), study.quiz_form(task_part)
        _check(questions, answers)
        tries = quiz_attempts(lab, session, form) if questions else 0
        is_open = is_there and session.phase == Phase.QUIZ
        if is_open and (attempt or 0) > tries + 1:
            raise _too_soon(lab, session, f"The next attempt is {tries + 1}.")
        if is_open and attempt in (None, tries + 1):
            tries += 1
            marks = {question.id: answers[question.id] == question.answer for question in questions}
            _store(lab, session, form, tries, answers, marks)
            session.quiz_attempts += 1
            if all(marks.values()):
                session.phase = Phase.TASK
            elif tries >= study.settings.quiz_attempts:
                session.end(Ending.FAILED_QUIZ)
        stored = _stored(lab, session, form, tries)
        wrong = sorted(row.question for row in stored if not row.correct)
        passed = not wrong and (tries > 0 or not questions)
        return {"passed": passed, "wrong": wrong, "state": state_of(lab, session)}


def answer_probe(
    lab: Lab,
    token: str,
    answers: Given,
    trial: Count,
    after: Literal["choice", "feedback"] | None = None,
) -> Reply:
    """Gives the trial's `feedback`, `saved` and `state`. Without `after`, the IDs tell it."""
    with changing_session(lab, token) as session:
        place, waiting = Place(session, trial), session.open_probe().get("after")
        named = (probe.after for probe in place.part.probe if probe.id in answers)
        after = after or next(named, waiting or "feedback")
        is_now = session.phase == Phase.PROBE and trial == session.trials_done
        if trial > session.trials_done or (is_now and (waiting, after) == ("choice", "feedback")):
            raise _too_soon(lab, session, f"This probe of trial {trial} is still to come.")
        if not (probes := place.probes(after)):
            raise Refusal("bad_request", f"trial: no probe follows trial {trial}'s {after}.")
        is_open = is_now and waiting == after
        saved = _submit(lab, session, Phase.PROBE, probes, answers, is_open, trial)
        if is_open:
            close_probe(session)
        _, feedback = answered(lab, session, trial)
        return {"feedback": feedback, "saved": saved, "state": state_of(lab, session)}


def leave_page(lab: Lab, token: str, part: Parameter) -> Reply:
    with changing_session(lab, token) as session:
        page, is_open = _reached(lab, session, part, Page, "page")
        if is_open:
            left = session.responded_at() + page.seconds - time.time()
            if left > _CLOCK_SLACK_SECONDS and session.source == Source.PERSON:
                message = f"This page stays for at least {page.seconds:g} seconds."
                raise _too_soon(lab, session, message, "too_early", wait_ms=round(1000 * left))
            session.respond()
            close_part(session)
        return {"state": state_of(lab, session)}


def answer_questionnaire(lab: Lab, token: str, answers: Given, part: Parameter) -> Reply:
    with changing_session(lab, token) as session:
        questionnaire, is_open = _reached(lab, session, part, Questionnaire, "questionnaire")
        items = session.study.items_for(session.condition, questionnaire)
        saved = _submit(lab, session, part, items, answers, is_open)
        if is_open:
            close_part(session)
        return {"saved": saved, "state": state_of(lab, session)}


def answer_survey(lab: Lab, token: str, answers: Given) -> Reply:
    with changing_session(lab, token) as session:
        if session.part and not session.ending:
            message = "The survey follows the last trial and part."
            raise _too_soon(lab, session, message, "wrong_phase")
        is_open = session.phase == Phase.SURVEY
        questions = session.study.survey_for(session.condition)
        saved = _submit(lab, session, Phase.SURVEY, questions, answers, is_open)
        if is_open:
            session.end(Ending.FINISHED)
        return {"saved": saved, "state": state_of(lab, session)}


def withdraw(lab: Lab, token: str, delete_data: bool = False, keep_data: bool = False) -> Reply:
    """A session that has ended keeps its ending and its pay, and can still lose its data."""
    with changing_session(lab, token) as session:
        if session.ending is None:
            session.end(Ending.WITHDREW)
        if deleting := delete_data and session.data_deleted_at is None:
            delete_responses(lab, session)
            audit.record(lab, "self-deletion", session.study_id, participant=session.code)
        if keep_data and session.data_deleted_at is None and not said_keep(lab, session):
            said = {"form": DATA_FORM, "attempt": 1, "question": "keep", "answer": "yes"}
            lab.execute(insert(tables.answers).values(session_id=session.id, **said))
        state = state_of(lab, session)
    if deleting:
        scrub_ids(lab, session.study_id, typed_only=True)
    return {"state": state}


def _too_soon(
    lab: Lab, session: Session, message: str, code: str = "out_of_order", **extra: Any
) -> Refusal:
    return Refusal(code, message, 409, state=state_of(lab, session), **extra)


def _reached(
    lab: Lab, session: Session, name: str, kind: type[Kind], called: str
) -> tuple[Kind, bool]:
    """The part of that name, and whether they are at it. Raises if it is still to come."""
    parts = session.course.parts
    part = session.study.part(name) if name in parts else None
    if not isinstance(part, kind):
        raise Refusal("bad_request", f"part: there is no {called} {name!r:.60}.")
    if not session.ending and parts.index(name) > session.parts_done:
        raise _too_soon(lab, session, f"The part '{name}' is still to come.")
    return part, not session.ending and parts.index(name) == session.parts_done


def _latest_quiz(session: Session) -> str:
    """The part that a quiz without a part's name is meant for."""
    study, names = session.study, session.course.parts
    with_quiz = {part.name for part in study.task_parts if part.quiz}
    nearest_first = [*names[session.parts_done :: -1], *names]
    return next((name for name in nearest_first if name in with_quiz), study.main.name)


def _submit(
    lab: Lab,
    session: Session,
    form: str,
    questions: Sequence[SurveyQuestion],
    given: Given,
    is_open: bool,
    attempt: int = 1,
) -> bool:
    """Whether these answers are now stored. They are not if others were, or the session ended."""
    _check(questions, given)
    kept = redact_answers(lab, session, questions, given)
    written = {question.id: question.written(kept.get(question.id)) for question in questions}
    checks = {q.id: written[q.id] == q.expected for q in questions if q.expected}
    # A skipped attention check is kept too, as a failed one.
    written = {name: answer for name, answer in written.items() if answer or name in checks}
    if is_open:
        _store(lab, session, form, attempt, written, checks)
        return True
    stored = {row.question: row.answer for row in _stored(lab, session, form, attempt)}
    return written.items() <= stored.items()


def _check(questions: Sequence[Question], given: Given) -> None:
    if unknown := given.keys() - {question.id for question in questions}:
        raise Refusal("bad_answer", f"answers: there is no question {min(unknown)!r:.60}.")
    for question in questions:
        if problem := question.problem_with(given.get(question.id)):
            raise Refusal("bad_answer", f"answers.{question.id}: {problem}.", question=question.id)


def _store(
    lab: Lab, session: Session, form: str, attempt: int, written: Given, marks: Mapping[str, bool]
) -> None:
    session.respond()
    common = {"session_id": session.id, "form": form, "attempt": attempt}
    rows = [
        common | {"question": name, "answer": answer, "correct": marks.get(name)}
        for name, answer in written.items()
    ]
    if rows:
        lab.execute(insert(tables.answers), rows)


def _stored(lab: Lab, session: Session, form: str, attempt: int) -> Sequence[Any]:
    query = select(tables.answers).filter_by(session_id=session.id, form=form, attempt=attempt)
    return lab.execute(query).all()


def report_sign(
    lab: Lab, token: str, sign: Sign, trial: Count | None = None, question: str | None = None
) -> None:
    """Safe to repeat. Only where it happened is kept, never what was pasted."""
    with changing_session(lab, token) as session:
        if session.data_deleted_at is not None or not session.study.settings.flags.watch_browser:
            return
        if sign == "scripted_input" and (trial is None or trial > session.trials_done + 1):
            raise Refusal("bad_request", "trial: expected one that the session has reached.")
        typed = {q.id for q in session.study.open_questions().values() if q.kind == "text"}
        if sign == "pasted_text" and question not in typed:
            raise Refusal("bad_request", "question: expected the ID of a question that takes text.")
        place = {"scripted_input": str(trial), "pasted_text": question}.get(sign, "")
        upsert(lab, signs, session_id=session.id, sign=sign, place=place)


def report_in_session(lab: Lab, token: str, message: Message) -> None:
    with changing_session(lab, token) as session:
        if session.data_deleted_at is None:
            message = redact(lab, session, message)
            _keep(lab, session.study_id, session.id, message, limits.MAX_ERRORS_KEPT_PER_SESSION)


def report_before_consent(lab: Lab, study_id: int, message: Message) -> None:
    with lab.write():
        _keep(lab, study_id, None, message, limits.MAX_ERRORS_KEPT_BEFORE_CONSENT)


def _keep(lab: Lab, study_id: int, session_id: int | None, message: str, limit: int) -> None:
    owner = {"study_id": study_id, "session_id": session_id}
    entry = owner | {"message": _PRIVATE.sub("…", message), "reported_at": time.time()}
    lab.execute(insert(browser_errors), entry)
    newest_first = (
        select(browser_errors.c.id).filter_by(**owner).order_by(browser_errors.c.id.desc())
    )
    lab.execute(delete(browser_errors).where(browser_errors.c.id.in_(newest_first.offset(limit))))
