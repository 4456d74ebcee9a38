"""Reads the ledger: each person's bonus as their last screen gave it, and where it stands."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, Select, and_, case, cast, func, select

from emeraldlab.core.errors import Refusal
from emeraldlab.core.records import Source, Status
from emeraldlab.core.recruiter import Arrival
from emeraldlab.lab.records import audit
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.lab.records.lists import mentions
from emeraldlab.lab.records.sessions import Session, session_status
from emeraldlab.store.tables import batches, held_bonuses, identities, payments, sessions
from emeraldlab.study.schema.settings import money


class BatchState(StrEnum):
    OPEN = "open"
    """A list for the researcher to paste."""

    UNANSWERED = "unanswered"
    """Recorded for sending through the API. Prolific may or may not have got it."""

    SENT = "sent"
    PAID = "paid"
    WAIVED = "waived"
    RELEASED = "released"


IN_FLIGHT = (BatchState.UNANSWERED, BatchState.SENT)


class Balance(StrEnum):
    OWED = "owed"
    IN_A_BATCH = "in_a_batch"
    PAID = "paid"
    WAIVED = "waived"
    NOTHING_OWED = "nothing_owed"


UNPAID = (Balance.OWED, Balance.IN_A_BATCH)


class Account:
    """One person whose session has ended."""

    def __init__(self, version: Version, row: Any) -> None:
        self.session_id, self.code, self.status = row.id, row.code, row.status
        self.cents, self.currency = row.bonus_cents, version.study.settings.pay.currency
        self.balance, self.batch = Balance(row.balance), row.number
        self.recruiter, self.person_hash = version.study.recruiter, row.person_hash
        self.arrival = Arrival(row.platform_id, row.visit_id or "") if row.platform_id else None
        self.is_listed = row.state == BatchState.OPEN
        """Whether their batch is a list to paste."""
        self.held = row.reason
        """Why the platform's last quote held this bonus back."""

    @property
    def obstacle(self) -> str | None:
        """Why no bonus list can name this person."""
        if self.arrival is None:
            return "Their platform ID is no longer stored."
        if not self.recruiter.fits_bonus_list(self.arrival):
            return "The platform cannot have issued their ID."
        return None

    def matches(self, search: str) -> bool:
        return mentions(search, self.code, self.arrival.person if self.arrival else "")


@dataclass(frozen=True)
class Batch:
    id: int
    study_id: int
    number: int
    currency: str
    state: str
    created_at: float
    settled_at: float | None
    listing_id: str | None
    order_id: str | None
    cost_cents: int | None
    people: int
    cents: int


_unbatched = payments.c.session_id.is_(None)
# Someone who has their ID erased at once, rather than after payment, gives the bonus up.
_forgone = and_(sessions.c.erased_at.is_not(None), identities.c.platform_id.is_(None))
_balance = case(
    (sessions.c.bonus_cents == 0, Balance.NOTHING_OWED.value),
    (and_(_unbatched, _forgone), Balance.WAIVED.value),
    (_unbatched, Balance.OWED.value),
    (batches.c.state == BatchState.WAIVED.value, Balance.WAIVED.value),
    (payments.c.settled, Balance.PAID.value),
    else_=Balance.IN_A_BATCH.value,
)
"""Each ended session's Balance, for a query from `sessions` through `with_payments`."""
IS_OWED = _balance == Balance.OWED.value
IS_UNPAID = _balance.in_(UNPAID)


def with_payments(*columns: Any) -> Select[*tuple[Any, ...]]:
    """People whose session has ended. Previews and bots are never in the ledger."""
    joined = sessions.join(identities).outerjoin(payments)
    joined = joined.outerjoin(batches, batches.c.id == payments.c.batch_id)
    ended = and_(sessions.c.source == Source.PERSON.value, sessions.c.bonus_cents.is_not(None))
    return select(*columns).select_from(joined).where(ended)


def accounts(lab: Lab, study_id: int, *only: Any) -> list[Account]:
    """A study's accounts in order of arrival, narrowed by any conditions on the tables."""
    query = with_payments(
        *sessions.c["id", "code", "bonus_cents", "version_id"],
        *identities.c["person_hash", "platform_id", "visit_id"],
        session_status,
        _balance.label("balance"),
        *batches.c["number", "state"],
        held_bonuses.c.reason,
    ).outerjoin(held_bonuses, held_bonuses.c.session_id == sessions.c.id)
    rows = lab.execute(query.where(sessions.c.study_id == study_id, *only).order_by(sessions.c.id))
    return [Account(lab.version(row.version_id), row) for row in rows.all()]


def owed_accounts(lab: Lab, study_id: int, *only: Any) -> list[Account]:
    return accounts(lab, study_id, IS_OWED, *only)


def restored_at(lab: Lab) -> float:
    """When the database was last filled from a backup, or 0. Payments before it may be missing."""
    return restored.at if (restored := audit.latest(lab, "restore")) else 0


def owed_from_backup(lab: Lab, study_id: int) -> int:
    """How many are owed here who may have been paid between a backup and its restoration."""
    earlier = sessions.c.study_id == study_id, sessions.c.started_at < restored_at(lab)
    return lab.scalar(with_payments(func.count()).where(IS_OWED, *earlier)) or 0


def members(lab: Lab, batch: Batch) -> list[Account]:
    return accounts(lab, batch.study_id, payments.c.batch_id == batch.id)


def account_of(lab: Lab, session: Session) -> Account | None:
    return next(iter(accounts(lab, session.study_id, sessions.c.id == session.id)), None)


def total(people: Iterable[Account]) -> str:
    """Their bonuses' sum, apart for each currency."""
    sums = Counter[str]()
    for account in people:
        sums[account.currency] += account.cents
    return " + ".join(amount(cents, currency) for currency, cents in sorted(sums.items()))


def amount(cents: int, currency: str) -> str:
    return f"{money(cents):,} {currency}"


def batches_of(lab: Lab, study_id: int, *only: Any) -> list[Batch]:
    """A study's batches, newest first."""
    cents = cast(func.coalesce(func.sum(sessions.c.bonus_cents), 0), BigInteger)
    query = (
        select(batches, func.count(sessions.c.id).label("people"), cents.label("cents"))
        .select_from(batches.outerjoin(payments).outerjoin(sessions))
        .where(batches.c.study_id == study_id, *only)
        .group_by(batches.c.id)
        .order_by(batches.c.number.desc())
    )
    return [Batch(**row) for row in lab.execute(query).mappings()]


def find_batch(lab: Lab, study_id: int, number: int, *states: BatchState) -> Batch:
    """Where `states` are given, it must be in one of them."""
    found = 0 < number < 2**31 and batches_of(lab, study_id, batches.c.number == number)
    if not found:
        raise Refusal("unknown_batch", f"This study has no batch {number}.", 404)
    if states and found[0].state not in states:
        message = f"Batch {number} is {found[0].state}, so nothing was changed."
        raise Refusal("wrong_batch_state", message, 409)
    return found[0]


def is_final(people: Sequence[Account]) -> bool:
    """Someone who was erased, ID and all, can never be owed again."""
    return any(one.status == Status.ERASED and one.arrival is None for one in people)


class Statement:
    """A study's whole ledger."""

    def __init__(self, lab: Lab, study_id: int) -> None:
        with lab.snapshot():
            self.accounts = accounts(lab, study_id)
            self.batches = batches_of(lab, study_id)
            self.from_backup = owed_from_backup(lab, study_id)
        self.groups = {key: [one for one in self.accounts if one.balance is key] for key in Balance}
        self.totals = {key: total(people) for key, people in self.groups.items()}
        owed = self.groups[Balance.OWED]
        self.held_back = [(one, why) for one in owed if (why := one.obstacle or one.held)]
        self.in_flight = any(batch.state in IN_FLIGHT for batch in self.batches)


class BatchStatement:
    def __init__(self, lab: Lab, study_id: int, number: int) -> None:
        with lab.snapshot():
            self.batch = find_batch(lab, study_id, number)
            self.people = members(lab, self.batch)
            self.from_backup = self.batch.created_at < restored_at(lab)
        self.final, self.in_flight = is_final(self.people), self.batch.state in IN_FLIGHT
        bonuses = [(one.arrival, money(one.cents)) for one in self.people if one.arrival]
        self.bonus_list = self.people[0].recruiter.bonus_list(bonuses) if bonuses else ""
        """In its platform's paste format, without those whose ID has since been removed."""


def download_list(lab: Lab, study_id: int, number: int) -> str:
    found = BatchStatement(lab, study_id, number)
    if found.batch.order_id or found.batch.state not in (BatchState.OPEN, BatchState.PAID):
        raise Refusal("no_list", f"Batch {number} has no list to paste.", 404)
    audit.record_if_possible(lab, "payment list", study_id, batch=number)
    return found.bonus_list
