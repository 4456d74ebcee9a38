"""Passwords, the one-time links by which they are chosen, and a limit on guesses.

The limit holds for all servers together, and keeps no address: each falls into one of a few lanes
with its own allowance. An account's own browsers have a lane that no stranger can use up.
"""

import threading
import time
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from math import ceil

from sqlalchemy import select, update
from werkzeug.security import check_password_hash

from emeraldlab.core.errors import Refusal
from emeraldlab.lab.access import accounts, passes
from emeraldlab.lab.access.accounts import Account
from emeraldlab.lab.access.passes import Kind
from emeraldlab.lab.records import audit, credentials
from emeraldlab.lab.records.credentials import PASSWORD
from emeraldlab.lab.records.lab import Lab, acting_as
from emeraldlab.store import tables
from emeraldlab.store.database import FAILURES
from emeraldlab.store.statements import upsert
from emeraldlab.store.tables import login_allowances

LINK_DAYS = 7
BURST = 10
SECONDS_PER_GUESS = 30
LANES = 64
# While a database refuses writes, each process counts for itself.
_unrecorded: dict[tuple[str, int], float] = {}
_counting = threading.Lock()


def is_right(lab: Lab, account: Account | None, candidate: str) -> bool:
    if account and account.is_first:
        return lab.credentials.is_password(candidate)
    stored = account and _stored(lab, account)
    # An unknown name takes as long as a known one, so the time does not tell them apart.
    return check_password_hash(stored or _decoy(), candidate) and bool(stored)


def stamp(lab: Lab, account: Account) -> str:
    """Changes with the password, so that whatever carries it ends with the password."""
    if account.is_first:
        return lab.credentials.password_stamp()
    return lab.credentials.keyed_hash("password", _stored(lab, account) or "")


def is_fixed(account: Account) -> bool:
    return account.is_first and credentials.is_overridden(PASSWORD)


def change(lab: Lab, account: Account, password: str) -> None:
    hashed = _hashed(account, password)
    with lab.write():
        _keep(lab, account, hashed)


def make_link(lab: Lab, account: Account) -> str:
    """The secret of an invitation or a reset. It replaces any earlier one."""
    if account.is_first:
        message = "This password is the server's own: `emeraldlab credentials password` renews it."
        raise Refusal("first_owner", message, 409)
    with lab.write():
        passes.revoke(lab, account_id=account.id, kind=Kind.PASSWORD_LINK)
        audit.record(lab, "password link made", account=account.name)
        return passes.issue(lab, Kind.PASSWORD_LINK, account.id, LINK_DAYS * 86_400)


def link_holder(lab: Lab, secret: str) -> Account:
    """Looking does not use the link up, since mail scanners look too."""
    found = passes.find(lab, secret, Kind.PASSWORD_LINK)
    if found and (account := accounts.by_id(lab, found.account_id)):
        return account
    raise _dead_link()


def choose_by_link(lab: Lab, secret: str, password: str) -> Account:
    account = link_holder(lab, secret)
    hashed = _hashed(account, password)
    with lab.write(), acting_as(account.name):
        if not passes.spend(lab, secret, Kind.PASSWORD_LINK):
            raise _dead_link()
        _keep(lab, account, hashed)
    return account


def _hashed(account: Account, password: str) -> str:
    if is_fixed(account):
        raise Refusal("fixed_password", f"{PASSWORD} sets this password. Change it there.", 409)
    if problem := credentials.weakness(password, account.name):
        raise Refusal("bad_password", problem)
    return credentials.hash_password(password)


def _keep(lab: Lab, account: Account, hashed: str) -> None:
    if account.is_first:
        lab.credentials.keep(PASSWORD, hashed)
    else:
        theirs = update(tables.accounts).filter_by(id=account.id)
        lab.execute(theirs.values(password_hash=hashed))
    # Whoever had the old password may have made a token with it.
    passes.revoke(lab, account_id=account.id)
    audit.record(lab, "password chosen", account=account.name)


def _stored(lab: Lab, account: Account) -> str | None:
    query = select(tables.accounts.c.password_hash).filter_by(id=account.id)
    hashed: str | None = lab.scalar(query)
    return hashed


@cache
def _decoy() -> str:
    return credentials.hash_password(credentials.new_secret())


def _dead_link() -> Refusal:
    message = "This link has been used, or has expired. Log in, or ask an owner for a new one."
    return Refusal("bad_link", message, 403)


def lane_of(lab: Lab, address: str) -> int:
    """One IPv6 customer holds a whole prefix, and must not get every lane with it."""
    network = ""
    with suppress(ValueError):
        ip = ip_address(address)
        network = str(ip if ip.version == 4 else ip.ipv4_mapped or ip.packed[:6].hex())
    return int(lab.credentials.keyed_hash("lane", network), 16) % LANES


def refund_guess(lab: Lab, lane: int) -> None:
    """A right password uses up no guess."""
    with _counting:
        if (key := (str(lab), lane)) in _unrecorded:
            _unrecorded[key] -= SECONDS_PER_GUESS
    with suppress(*FAILURES), lab.write():
        earlier = login_allowances.c.full_at - SECONDS_PER_GUESS
        lab.execute(update(login_allowances).filter_by(lane=lane).values(full_at=earlier))


def spend_guess(lab: Lab, lane: int) -> None:
    full_at = select(login_allowances.c.full_at).filter_by(lane=lane)
    # A flood is turned away by a read, so it never queues with the trials' writes.
    _after_guess(lab.scalar(full_at))
    try:
        with lab.write_alone():
            upsert(lab, login_allowances, lane=lane, full_at=_after_guess(lab.scalar(full_at)))
    except FAILURES:
        with _counting:
            _unrecorded[str(lab), lane] = _after_guess(_unrecorded.get((str(lab), lane)))


def _after_guess(full_at: float | None) -> float:
    """When the allowance will be whole again, with one more guess. Raises if none is left."""
    now = time.time()
    later = max(full_at or now, now) + SECONDS_PER_GUESS
    if (wait := later - now - BURST * SECONDS_PER_GUESS) > 0:
        message = f"Too many wrong passwords. Try again in {ceil(wait)} s."
        raise Refusal("too_many_logins", message, 429)
    return later
