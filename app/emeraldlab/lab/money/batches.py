"""Changes the ledger: groups what is owed into batches, and settles or releases them.

A batch that a platform's API pays is recorded first, and confirmed later.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Text, cast, delete, false, func, insert, literal, select, update

from emeraldlab.core.errors import Refusal
from emeraldlab.lab.money import ledger
from emeraldlab.lab.money.ledger import IN_FLIGHT, Account, Batch, BatchState
from emeraldlab.lab.records import audit
from emeraldlab.lab.records.deletion import scrub_ids
from emeraldlab.lab.records.lab import Lab
from emeraldlab.lab.records.lists import among
from emeraldlab.store.database import in_steps
from emeraldlab.store.tables import batches, held_bonuses, identities, payments, sessions

_HOLDS_AT_A_TIME = 1_000


def make_batches(
    lab: Lab, study_id: int, checked: bool = False, with_held: bool = False
) -> list[Batch]:
    """Puts everyone who is owed and can be listed in a batch: one per currency and platform.

    `checked` says that the researcher has compared a restored ledger with the platform's records.
    `with_held` takes those too whom the platform's last quote held back.
    """
    # Read before the lock, which trials on SQLite would wait for.
    if not checked and ledger.owed_from_backup(lab, study_id):
        message = "Tick the box to confirm that none of these people was paid after the backup."
        raise Refusal("unconfirmed", message)
    owed = ledger.owed_accounts(lab, study_id)
    listed = [one for one in owed if not one.obstacle and (with_held or not one.held)]
    payable = ledger.with_payments(func.aggregate_strings(cast(sessions.c.id, Text), " ")).where(
        sessions.c.study_id == study_id, ledger.IS_OWED, identities.c.platform_id.is_not(None)
    )
    with lab.write_study(study_id):
        # As one value: fetching rows one by one takes long while other threads are busy.
        ids = lab.scalar(payable) or ""
        groups, still_owed = defaultdict(list), set(ids.split())
        for account in listed:
            if str(account.session_id) in still_owed:
                groups[account.currency, account.recruiter.name].append(account)
        return [add_batch(lab, study_id, group, BatchState.OPEN) for group in groups.values()]


def mark_paid(lab: Lab, study_id: int, number: int, seen: bool = False) -> None:
    """`seen` says that the researcher saw the bonuses of a batch sent through the API arrive."""
    with lab.write_study(study_id):
        batch = ledger.find_batch(lab, study_id, number, BatchState.OPEN, *IN_FLIGHT)
        if batch.state in IN_FLIGHT and not seen:
            raise Refusal("unconfirmed", "Tick the box to confirm that Prolific shows every bonus.")
        settle(lab, batch, BatchState.PAID)
    forget_erased(lab, study_id)


def release(lab: Lab, study_id: int, number: int) -> None:
    """Undoes a list that was never pasted, or a waiver. Its people are owed again."""
    with lab.write_study(study_id):
        batch = ledger.find_batch(lab, study_id, number, BatchState.OPEN, BatchState.WAIVED)
        erased = payments.c.batch_id == batch.id, sessions.c.erased_at.is_not(None)
        if ledger.is_final(ledger.accounts(lab, study_id, *erased)):
            message = f"Batch {number} stays waived: its person is erased, and their ID is gone."
            raise Refusal("erased", message, 409)
        lab.execute(delete(payments).where(payments.c.batch_id == batch.id))
        set_state(lab, batch, BatchState.RELEASED)


def settle_one(lab: Lab, study_id: int, code: str, paid: bool) -> None:
    """Records that someone was paid in another way, or will not be paid."""
    with lab.write_study(study_id):
        person = ledger.owed_accounts(lab, study_id, sessions.c.code == code)
        if not person:
            raise Refusal("not_owed", "This person is in a batch, or is owed nothing.", 409)
        batch = add_batch(lab, study_id, person, BatchState.OPEN)
        settle(lab, batch, BatchState.PAID if paid else BatchState.WAIVED)
    forget_erased(lab, study_id)


def add_batch(
    lab: Lab, study_id: int, people: Sequence[Account], state: BatchState, **order: Any
) -> Batch:
    number = lab.scalar(select(func.count() + 1).where(batches.c.study_id == study_id))
    row = {"study_id": study_id, "number": number, "currency": people[0].currency, "state": state}
    batch_id = lab.scalar(
        insert(batches).returning(batches.c.id), row | order | {"created_at": time.time()}
    )
    # One statement, since a row at a time would keep trials waiting in a large study.
    listed = among(sessions.c.id, (one.session_id for one in people))
    rows = select(sessions.c.id, literal(batch_id), false()).where(listed)
    lab.execute(insert(payments).from_select(list(payments.c), rows))
    batch = ledger.find_batch(lab, study_id, number)
    _record(lab, batch, "made", participants=[one.code for one in people])
    return batch


def settle(lab: Lab, batch: Batch, state: BatchState) -> None:
    lab.execute(update(payments).where(payments.c.batch_id == batch.id).values(settled=True))
    set_state(lab, batch, state)


def release_unsettled(lab: Lab, batch: Batch) -> None:
    """The batch keeps those whose bonus is known to have arrived."""
    unsettled = delete(payments).where(payments.c.batch_id == batch.id, ~payments.c.settled)
    if lab.execute(unsettled).rowcount == batch.people:
        set_state(lab, batch, BatchState.RELEASED)
    else:
        rest = ledger.find_batch(lab, batch.study_id, batch.number)
        _record(lab, batch, "partly released", released=batch.people - rest.people)
        set_state(lab, rest, BatchState.PAID)


def set_state(lab: Lab, batch: Batch, state: BatchState) -> None:
    settled_at = None if state in IN_FLIGHT else time.time()
    this = update(batches).where(batches.c.id == batch.id)
    lab.execute(this.values(state=state, settled_at=settled_at))
    _record(lab, batch, state)


def _record(lab: Lab, batch: Batch, event: str, **detail: Any) -> None:
    summary = {"batch": batch.number, "people": batch.people}
    total = ledger.amount(batch.cents, batch.currency)
    audit.record(lab, f"payment batch {event}", batch.study_id, **summary, total=total, **detail)


def forget_erased(lab: Lab, study_id: int) -> None:
    """Someone erased while unpaid keeps their ID only until their bonus is settled."""
    settled = ledger.with_payments(sessions.c.id).where(
        sessions.c.study_id == study_id, sessions.c.erased_at.is_not(None), ~ledger.IS_UNPAID
    )
    with lab.write():
        if removed := forget_ids(lab, settled.correlate(None)):
            audit.record(lab, "erased people's IDs removed", study_id, people=removed)
    if removed:
        scrub_ids(lab, study_id)


def forget_ids(lab: Lab, session_ids: Any) -> int:
    stored = identities.c.session_id.in_(session_ids), identities.c.platform_id.is_not(None)
    cleared = {"platform_id": None, "visit_id": None, "details": None}
    return lab.execute(update(identities).where(*stored).values(cleared)).rowcount


def hold(lab: Lab, study_id: int, reasons: Mapping[int, str], among: Sequence[Account]) -> None:
    """Notes, by session, why the platform would not pay some of the people it was asked about."""
    changed = [one.session_id for one in among if one.held != reasons.get(one.session_id)]
    for some in in_steps(changed, _HOLDS_AT_A_TIME):
        with lab.write_study(study_id):
            lab.execute(delete(held_bonuses).where(held_bonuses.c.session_id.in_(some)))
            if rows := [{"session_id": s, "reason": reasons[s]} for s in some if s in reasons]:
                lab.execute(insert(held_bonuses), rows)


def record_order(
    lab: Lab, study_id: int, session_ids: Collection[int], listing_id: str, order_id: str, cost: int
) -> Batch | None:
    """Before it is sent. None if some of these people are no longer owed."""
    with lab.write_study(study_id):
        if ledger.batches_of(lab, study_id, batches.c.order_id == order_id):
            message = "This quote was confirmed before, and is not sent twice."
            raise Refusal("quote_used", message, 409)
        people = ledger.owed_accounts(lab, study_id, sessions.c.id.in_(session_ids))
        if len(people) < len(session_ids):
            return None
        order = {"listing_id": listing_id, "order_id": order_id, "cost_cents": cost}
        return add_batch(lab, study_id, people, BatchState.UNANSWERED, **order)


def record_answer(lab: Lab, batch: Batch, accepted: bool) -> None:
    with lab.write_study(batch.study_id):
        # A reconciliation may have got there first.
        if ledger.find_batch(lab, batch.study_id, batch.number).state != batch.state:
            return
        if accepted:
            set_state(lab, batch, BatchState.SENT)
        else:
            release_unsettled(lab, batch)


def confirm(lab: Lab, batch: Batch, arrived: Collection[int], whole: bool) -> None:
    """Marks these sessions' bonuses as paid, and the batch too if that makes it `whole`."""
    with lab.write_study(batch.study_id):
        if ledger.find_batch(lab, batch.study_id, batch.number).state in IN_FLIGHT:
            confirmed = update(payments).where(payments.c.session_id.in_(arrived))
            lab.execute(confirmed.values(settled=True))
            if whole:
                settle(lab, batch, BatchState.PAID)
    forget_erased(lab, batch.study_id)


def give_up(lab: Lab, batch: Batch) -> None:
    """Those whose bonus is unconfirmed are owed again."""
    with lab.write_study(batch.study_id):
        current = ledger.find_batch(lab, batch.study_id, batch.number, *IN_FLIGHT)
        release_unsettled(lab, current)
