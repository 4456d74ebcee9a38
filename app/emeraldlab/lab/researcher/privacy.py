"""Erases one person, or purges a study's platform IDs, from stored text and the files too."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Executable, Row, delete, func, select, update

from emeraldlab.core.errors import Refusal
from emeraldlab.core.records import Ending, Source
from emeraldlab.lab.money import ledger
from emeraldlab.lab.money.batches import forget_ids
from emeraldlab.lab.prolific.listing import listing_id
from emeraldlab.lab.records import audit, job_records
from emeraldlab.lab.records import sessions as session_records
from emeraldlab.lab.records.deletion import delete_responses, scrub_ids, scrubbed_since
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.lab.records.lists import among
from emeraldlab.lab.records.redaction import Redactor, id_redactor, redact, redact_answers
from emeraldlab.lab.records.sessions import Session, members_of, person_hashes, read_sessions
from emeraldlab.lab.researcher.people.details import find_participant
from emeraldlab.store import tables
from emeraldlab.store.database import in_steps
from emeraldlab.store.statements import upsert
from emeraldlab.store.tables import answers, audit_log, browser_errors, identities, sessions

_NAMESAKES = "sessions_with_the_same_id"
_PEOPLE_AT_A_TIME = 1_000
_CHANGES_AT_A_TIME = 100


class Visit:
    def __init__(self, lab: Lab, session: Session) -> None:
        self.session, self.study = session, session.study.name
        account = ledger.account_of(lab, session)
        self.owed_cents = account.cents if account and account.balance in ledger.UNPAID else 0
        """For someone still playing, what withdrawing now would earn."""
        if session.ending is None and session.source == Source.PERSON:
            (leaving := replace(session)).end(Ending.WITHDREW)
            self.owed_cents = leaving.bonus_cents or 0
        self.owed = ledger.amount(self.owed_cents, session.study.settings.pay.currency)
        self.open_batch = account.batch if account and account.is_listed else None
        """A list that names them. Only the researcher knows whether it has been pasted."""


class Case:
    """What the researcher must know before an erasure, and can show after it."""

    def __init__(self, lab: Lab, version: Version, code: str) -> None:
        with lab.snapshot():
            self.session = find_participant(lab, version, code)
            runs, namesakes = read_sessions(lab, sessions.c.code == code), []
            self.visits = [Visit(lab, run) for run in runs]
            """This session, and those that share its code because one study follows the other."""
            removed = Counter[str]()
            for event in (each for run in runs for each in audit.events_about(lab, run)):
                if event.action == "erasure":
                    removed.update({k: n for k, n in event.detail.items() if isinstance(n, int)})
                    namesakes += event.detail.get(_NAMESAKES, [])
            self.removed = dict(removed)
            """Empty until they are erased."""
            copies = {each.id: each for run in runs for each in audit.copies_holding(lab, run)}
            self.copies = [copies[key] for key in sorted(copies, reverse=True)]
            self.files_clean = scrubbed_since(lab, max(run.erased_at or 0 for run in runs))
            self.elsewhere = _same_id_elsewhere(lab, runs, namesakes)


def find_person(lab: Lab, identifier: str) -> list[Session]:
    """Their sessions in every study."""
    by_code = sessions.c.code == identifier.strip().lower()
    return read_sessions(lab, by_code | _has_id(lab, identifier))


def erase(lab: Lab, version: Version, code: str, keep_id_to_pay: bool | None) -> None:
    """All their visits, or none. `keep_id_to_pay` must be decided if they are owed money."""
    with lab.write_alone():
        find_participant(lab, version, code)
        # The ledgers' locks, so that no batch takes them in and no second visit begins meanwhile.
        ledgers = select(tables.studies.c.id).order_by(tables.studies.c.id)
        lab.scalars(ledgers.with_for_update(key_share=True))
        runs = read_sessions(lab, sessions.c.code == code, lock=True)
        # Once the ID is gone, nothing else could find these for the receipt.
        namesakes = [other.id for other in _same_id_elsewhere(lab, runs, ())]
        for run in runs:
            if run.erased_at is None:
                _erase_visit(lab, Visit(lab, run), keep_id_to_pay, namesakes)
    job_records.sweep(lab)


def _erase_visit(lab: Lab, visit: Visit, keep_id_to_pay: bool | None, namesakes: list[int]) -> None:
    session = visit.session
    if visit.owed_cents and keep_id_to_pay is None:
        message = f"{session.code} is still owed a bonus in {visit.study}. Choose what to do."
        raise Refusal("still_owed", message, 409)
    if visit.open_batch and not keep_id_to_pay:
        message = (
            f"Batch {visit.open_batch} lists {session.code} in {visit.study}. Keep their ID, or "
            "settle that batch first."
        )
        raise Refusal("in_a_batch", message, 409)
    if session.ending is None:
        session.end(Ending.WITHDREW)
    removed: dict[str, Any] = delete_responses(lab, session) | {
        "reasons": audit.forget_reasons(lab, session),
        _NAMESAKES: namesakes,
    }
    blank = {"token": f"erased {session.id}", "device": "", "exclusion_reason": None}
    lab.execute(update(sessions).filter_by(id=session.id).values(erased_at=time.time(), **blank))
    # The ledger removes an ID that is kept here, once the bonus is settled.
    if not (visit.owed_cents and keep_id_to_pay):
        forget_ids(lab, [session.id])
    audit.record(lab, "erasure", session.study_id, participant=session.code, **removed)


def _same_id_elsewhere(lab: Lab, runs: list[Session], known: Iterable[int]) -> list[Session]:
    """By the stored ID, and among the sessions that were `known` while there still was one."""
    same = among(sessions.c.id, known)
    for platform_id in filter(None, {run.platform_id for run in runs}):
        same |= _has_id(lab, platform_id)
    return read_sessions(lab, same, sessions.c.code != runs[0].code, sessions.c.erased_at.is_(None))


def _has_id(lab: Lab, identifier: str) -> ColumnElement[bool]:
    """The keyed hash finds an ID that has been purged."""
    folded, names = session_records.folded_id(identifier), lab.names()
    hashes = [each for name in names for each in person_hashes(lab, name, identifier.strip())]
    stored = lab.execute(select(identities.c.session_id, identities.c.platform_id))
    same = (key for key, text in stored if text and session_records.folded_id(text) == folded)
    return identities.c.person_hash.in_(hashes) | among(sessions.c.id, same)


def read_holdings(lab: Lab, study_id: int) -> Row[Any]:
    """How many platform IDs a study holds, and who still needs theirs."""
    of_study = members_of(study_id)
    unpaid = ledger.with_payments(func.count()).where(of_study, ledger.IS_UNPAID)
    unfinished = sessions.c.ending.is_(None)
    active = sessions.c.idle_at >= time.time()
    # One statement, so that someone who finishes meanwhile is counted as playing or as unpaid.
    counts = select(
        func.count().label("stored"),
        unpaid.correlate(None).scalar_subquery().label("unpaid"),
        func.count().filter(unfinished, active).label("playing"),
        func.count().filter(unfinished, ~active).label("timed_out"),
    )
    stored = counts.select_from(sessions.join(identities)).where(
        of_study, identities.c.platform_id.is_not(None)
    )
    return lab.execute(stored).one()


def purge(lab: Lab, version: Version) -> tuple[int, bool]:
    """Gives how many IDs went, and whether the files are clean. It may be done again."""
    study_id = version.study_id
    _refuse_if_needed(lab, study_id)
    # First, since a stored ID is found in more spellings than its hash.
    _redact_stored_text(lab, version)
    with lab.write_study(study_id):
        _refuse_if_needed(lab, study_id)
        # People's links, which go now, may be all that names the study on Prolific.
        if theirs := listing_id(lab, study_id):
            upsert(lab, tables.listings, study_id=study_id, listing_id=theirs)
        everyone = lab.scalars(select(sessions.c.id).filter_by(study_id=study_id))
    removed = 0
    for some in in_steps(everyone, _PEOPLE_AT_A_TIME):
        # Someone who had timed out may have come back meanwhile, and be owed a bonus.
        unpaid = ledger.with_payments(sessions.c.id).where(ledger.IS_UNPAID)
        with lab.write():
            owed = set(lab.scalars(unpaid.where(sessions.c.id.in_(some))))
            removed += forget_ids(lab, set(some) - owed)
    with lab.write():
        audit.record(lab, "platform IDs purged", study_id, people=removed)
    return removed, scrub_ids(lab, study_id)


def _refuse_if_needed(lab: Lab, study_id: int) -> None:
    held = read_holdings(lab, study_id)
    if held.unpaid or held.playing:
        raise Refusal(
            "ids_needed",
            f"The platform IDs are still needed (unpaid: {held.unpaid}, playing: "
            f"{held.playing}), so none was removed.",
            409,
        )


def _redact_stored_text(lab: Lab, version: Version) -> None:
    """Text is redacted as it arrives, but it may name someone who enrolled later."""
    with lab.snapshot():
        people = {s.id: s for s in read_sessions(lab, sessions.c.study_id == version.study_id)}
        others = id_redactor(lab, version)

        def clean(session: Session | None, text: str) -> str:
            return redact(lab, session, others.clean(text)) if session else str(others.clean(text))

        found = list(_answer_changes(lab, version, people, others))
        changes = [*(change for _, change in found), *_text_changes(lab, version, people, clean)]
    for some in in_steps(changes, _CHANGES_AT_A_TIME):
        with lab.write():
            for change in some:
                lab.execute(change)
    if found:
        # Stored reports may quote an answer. The first to consent is in all that hold any.
        with lab.write():
            job_records.discard_holding(lab, min((s for s, _ in found), key=lambda s: s.started_at))


def _answer_changes(
    lab: Lab, current: Version, people: dict[int, Session], others: Redactor
) -> Iterator[tuple[Session, Executable]]:
    for version in lab.versions(current.study.name):
        for column, question in version.study.open_questions().items():
            form = column.removesuffix(f"_{question.id}")
            query = select(answers).filter_by(form=form, question=question.id).join(sessions)
            query = query.filter_by(version_id=version.id)
            for row in lab.execute(query).all() if question.kind in ("text", "number") else ():
                session = people[row.session_id]
                text = others.clean(row.answer) if question.kind == "text" else row.answer
                kept = redact_answers(lab, session, [question], {question.id: text})
                key = {column.name: getattr(row, column.name) for column in answers.primary_key}
                if not kept:
                    yield session, delete(answers).filter_by(**key)
                elif kept[question.id] != row.answer:
                    yield session, update(answers).filter_by(**key).values(answer=kept[question.id])


def _text_changes(
    lab: Lab, version: Version, people: dict[int, Session], clean: Callable[..., str]
) -> Iterator[Executable]:
    """To browsers' errors, and to the reasons that researchers gave."""
    for row in lab.execute(select(browser_errors).filter_by(study_id=version.study_id)).all():
        if (text := clean(people.get(row.session_id), row.message)) != row.message:
            yield update(browser_errors).filter_by(id=row.id).values(message=text)
    for session in people.values():
        if (reason := session.exclusion_reason) and (text := clean(session, reason)) != reason:
            unchanged = update(sessions).filter_by(id=session.id, exclusion_reason=reason)
            yield unchanged.values(exclusion_reason=text)
    by_code = {session.code: session for session in people.values()}
    logged = select(audit_log).filter_by(study_id=version.study_id)
    for row in lab.execute(logged.where(audit_log.c.detail.contains("reason"))).all():
        detail = json.loads(row.detail)
        reason = detail.get("reason", "")
        if (text := clean(by_code.get(detail.get("participant")), reason)) != reason:
            unchanged = update(audit_log).filter_by(id=row.id, detail=row.detail)
            yield unchanged.values(detail=json.dumps(detail | {"reason": text}))
