"""Approves finishers and pays bonuses. Nobody is rejected.

Nothing is spent until a quote's ticket comes back. A bonus is recorded, sent once, then checked.
"""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from emeraldlab.core.errors import Refusal
from emeraldlab.lab.money import batches, ledger
from emeraldlab.lab.money.ledger import IN_FLIGHT, Account, Balance, Batch, amount
from emeraldlab.lab.prolific import comparison
from emeraldlab.lab.prolific.listing import currency_of, fetch_listing
from emeraldlab.lab.records import audit
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.recruiters import prolific_api
from emeraldlab.recruiters.prolific_api import OutcomeUnknownError, ProlificError, Submission

QUOTE_MINUTES = 15


ALREADY_PAID = "Prolific already shows a bonus of this amount for them."
PATIENCE_MINUTES = 60
"""Prolific pays within minutes. Only well after that does a missing bonus mean none is coming."""


@dataclass(frozen=True)
class Quote:
    listing: prolific_api.Listing
    currency: str
    people: int
    cents: int
    """What the participants get."""

    cost_cents: int
    """What leaves the account, with fees and tax."""

    ticket: str
    held_back: list[tuple[Account, str]] = field(default_factory=list)

    @property
    def cost(self) -> str:
        return amount(self.cost_cents, self.currency)

    @property
    def lines(self) -> list[tuple[str, str]]:
        return [
            ("Study on Prolific", f"{self.listing.name} ({self.listing.id})"),
            ("People", f"{self.people:,}"),
            ("They receive", amount(self.cents, self.currency)),
            ("Fees and tax", amount(self.cost_cents - self.cents, self.currency)),
            ("Total", self.cost),
        ]


def _read_ticket(lab: Lab, version: Version, purpose: str, ticket: str) -> Any:
    salt = f"{purpose} of study {version.study_id}"
    terms = lab.credentials.unsign(salt, ticket, QUOTE_MINUTES * 60)
    if terms is None:
        raise _stale_quote(f"A quote lasts {QUOTE_MINUTES} minutes.")
    return terms


def _stale_quote(cause: str) -> Refusal:
    return Refusal("stale_quote", f"{cause} Nothing more was sent. Ask for a new quote.", 409)


def quote_approvals(lab: Lab, version: Version) -> Quote:
    """For everyone who finished and awaits review. The excluded and the erased did the work too."""
    compared = comparison.Comparison(lab, version)
    listing, currency = compared.listing, currency_of(version, compared.listing)
    due = {p.code: p.submission.id for p in compared.pairs if p.approvable and p.submission}
    cost = prolific_api.cost(listing.reward, len(due)) if due else 0
    left = comparison.unreviewed(pair.submission for pair in compared.pairs if not pair.approvable)
    terms = {"due": due, "cost": amount(cost, currency), "left": left}
    ticket = lab.credentials.sign(f"approval of study {version.study_id}", terms)
    return Quote(listing, currency, len(due), round(listing.reward * len(due)), cost, ticket)


def approve(lab: Lab, version: Version, ticket: str) -> str:
    """Approving twice pays once, so this may be repeated after a failure."""
    terms = _read_ticket(lab, version, "approval", ticket)
    due = terms["due"]
    with lab.write():
        detail = {"people": len(due), "cost": terms["cost"], "participants": list(due)}
        audit.record(lab, "approvals requested", version.study_id, **detail)
    try:
        prolific_api.approve(list(due.values()))
    except (ProlificError, OutcomeUnknownError) as error:
        outcome = "refused" if isinstance(error, ProlificError) else "unanswered"
        audit.record_if_possible(lab, f"approvals {outcome}", version.study_id, **detail)
        raise
    left = terms.get("left", {})
    audit.record_if_possible(lab, comparison.APPROVED, version.study_id, **detail, **left)
    return f"Approvals sent: {len(due)}. Prolific carries them out within minutes."


@dataclass(frozen=True)
class Finding:
    batch: Batch
    missing: int

    def __str__(self) -> str:
        number, people = self.batch.number, self.batch.people
        if not self.missing:
            return f"Batch {number} is paid: Prolific shows every bonus."
        return (
            f"Batch {number}: Prolific shows {people - self.missing} of {people} bonuses so far. "
            "Reconcile again in a few minutes."
        )


def quote_bonuses(lab: Lab, version: Version) -> Quote:
    """Prices what is owed. It pays nothing, and notes only whom it holds back."""
    listing = fetch_listing(lab, version)
    currency = currency_of(version, listing)
    owed = ledger.owed_accounts(lab, version.study_id)
    listed = comparison.submissions_by_person(lab, version, listing.id)
    already = _received(owed, listed)
    due, held_back = [], []
    for account in owed:
        if account.person_hash not in listed:
            held_back.append((account, "Prolific does not list them in this study."))
        elif account.currency != currency:
            held_back.append((account, f"Prolific would pay in {currency}."))
        elif account.session_id in already:
            held_back.append((account, ALREADY_PAID))
        else:
            due.append(account)
    batches.hold(lab, version.study_id, {one.session_id: why for one, why in held_back}, owed)
    orders: list[dict[str, Any]] = []
    for start in range(0, len(due), prolific_api.MAX_BONUSES_PER_CALL):
        people = due[start : start + prolific_api.MAX_BONUSES_PER_CALL]
        cents = {listed[one.person_hash][0].id: one.cents for one in people}
        order = prolific_api.order_bonuses(listing.id, cents)
        session_ids = [one.session_id for one in people]
        orders.append({"id": order.id, "cost": round(order.total_amount), "sessions": session_ids})
    ticket = lab.credentials.sign(
        f"bonuses of study {version.study_id}", {"listing": listing.id, "orders": orders}
    )
    bonuses, cost = sum(one.cents for one in due), sum(order["cost"] for order in orders)
    return Quote(listing, currency, len(due), bonuses, cost, ticket, held_back)


def pay_bonuses(lab: Lab, version: Version, ticket: str) -> str:
    """Sends a quote's orders one after another, and stops at the first that is not accepted."""
    terms = _read_ticket(lab, version, "bonuses", ticket)
    _check_still_unpaid(lab, version, terms)
    sent = 0
    for order in terms["orders"]:
        batch = batches.record_order(
            lab, version.study_id, order["sessions"], terms["listing"], order["id"], order["cost"]
        )
        if batch is None:
            raise _stale_quote("Some of these people have been put in another batch meanwhile.")
        before = f"Bonuses sent before it: {sent}. " if sent else ""
        try:
            prolific_api.pay(order["id"])
        except ProlificError as error:
            batches.record_answer(lab, batch, accepted=False)
            raise ProlificError(
                f"Batch {batch.number} was not paid, and its people are owed again. {before}{error}"
            ) from None
        except OutcomeUnknownError as error:
            action = "payment batch unanswered"
            audit.record_if_possible(lab, action, batch.study_id, batch=batch.number)
            raise OutcomeUnknownError(
                f"Batch {batch.number} may or may not have been paid. It will not be sent again: "
                f"reconcile in a few minutes to find out. {before}{error}"
            ) from None
        batches.record_answer(lab, batch, accepted=True)
        sent += batch.people
    return f"Bonuses sent: {sent}. Prolific pays within minutes; reconcile then to confirm it."


def reconcile(lab: Lab, version: Version) -> list[Finding]:
    """Marks as paid each sent bonus that Prolific now shows."""
    sent = [
        each for each in ledger.batches_of(lab, version.study_id)[::-1] if each.state in IN_FLIGHT
    ]
    listings = {str(batch.listing_id) for batch in sent}
    listed = {key: comparison.submissions_by_person(lab, version, key) for key in listings}
    return [_check(lab, batch, listed[str(batch.listing_id)]) for batch in sent]


def release_missing(lab: Lab, version: Version, number: int) -> str:
    """Gives up on a sent batch's bonuses that never arrived. Those people are owed again."""
    batch = ledger.find_batch(lab, version.study_id, number, *IN_FLIGHT)
    if not is_overdue(batch):
        raise Refusal(
            "too_soon",
            f"Batch {number} may still be on its way. What has not arrived can be released "
            f"{PATIENCE_MINUTES} minutes after it was sent.",
            409,
        )
    listed = comparison.submissions_by_person(lab, version, str(batch.listing_id))
    finding = _check(lab, batch, listed)
    if not finding.missing:
        return str(finding)
    batches.give_up(lab, batch)
    return f"Bonuses of batch {number} that never arrived and are owed again: {finding.missing}."


def is_overdue(batch: Batch) -> bool:
    return time.time() - batch.created_at > PATIENCE_MINUTES * 60


def _received(people: Iterable[Account], listed: Mapping[str, list[Submission]]) -> set[int]:
    """The sessions whose bonus Prolific shows on any of that person's submissions."""
    theirs = [(one, found.id) for one in people for found in listed.get(one.person_hash, [])]
    paid = prolific_api.bonuses_paid([submission for _, submission in theirs])
    return {one.session_id for one, submission in theirs if one.cents in paid[submission]}


def _check_still_unpaid(lab: Lab, version: Version, terms: Mapping[str, Any]) -> None:
    """A colleague may have paid someone by hand since the quote."""
    quoted = {session_id for order in terms["orders"] for session_id in order["sessions"]}
    owed = ledger.owed_accounts(lab, version.study_id)
    due = [one for one in owed if one.session_id in quoted]
    if paid := _received(due, comparison.submissions_by_person(lab, version, terms["listing"])):
        batches.hold(lab, version.study_id, dict.fromkeys(paid, ALREADY_PAID), due)
        raise _stale_quote("Prolific now shows a bonus for some of these people.")


def _check(lab: Lab, batch: Batch, listed: Mapping[str, list[Submission]]) -> Finding:
    waiting = [one for one in ledger.members(lab, batch) if one.balance is not Balance.PAID]
    arrived = _received(waiting, listed)
    batches.confirm(lab, batch, arrived, whole=len(arrived) == len(waiting))
    return Finding(batch, len(waiting) - len(arrived))
