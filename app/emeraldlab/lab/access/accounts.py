"""The lab's accounts and what each may do. Every right is decided here."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from sqlalchemy import ColumnElement, delete, insert, select, true, update

from emeraldlab.core.errors import Refusal, suggestion
from emeraldlab.lab.access import passes
from emeraldlab.lab.records import audit
from emeraldlab.lab.records.lab import COMMAND_LINE, Lab
from emeraldlab.lab.records.lists import fold
from emeraldlab.store.statements import next_id
from emeraldlab.store.tables import accounts, shares

FIRST_NAME = "admin"
"""Always logs the first owner in, whatever they call themselves."""

MAX_NAME_LENGTH = 80
MAX_ACCOUNTS = 500


class Role(StrEnum):
    VIEWER = "viewer"
    RESEARCHER = "researcher"
    OWNER = "owner"


class Right(StrEnum):
    NONE = "none"
    """What needs no account, such as logging in."""

    ACCOUNT = "account"
    """A person's own password, tokens and list of studies."""

    VIEW = "view"
    """A study's progress and data, without platform IDs or payments."""

    RUN = "run"
    """A study's platform IDs and payments, and every change to it."""

    OWN = "own"
    """What concerns the whole lab, such as its accounts."""


_RIGHTS = {
    Role.VIEWER: {Right.NONE, Right.ACCOUNT, Right.VIEW},
    Role.RESEARCHER: {Right.NONE, Right.ACCOUNT, Right.VIEW, Right.RUN},
    Role.OWNER: set(Right),
}
_WHO_MAY = {Right.RUN: "a researcher or an owner", Right.OWN: "an owner"}


@dataclass(frozen=True)
class Account:
    id: int
    name: str
    role: Role
    is_first: bool
    """The first owner has the server's own password and token, and cannot be removed."""

    has_password: bool
    studies: frozenset[str]
    """Those that they made, or that were shared with them."""

    def may(self, right: str) -> bool:
        return Right(right) in _RIGHTS[self.role]

    def reaches(self, study: str) -> bool:
        return self.role is Role.OWNER or study in self.studies


def authorise(lab: Lab, account: Account, right: Right, study: str | None = None) -> None:
    """Another's study is answered like one that does not exist. A rehearsal goes with its draft."""
    if study is not None and not account.reaches(lab.name_use(study).rehearsal_of or study):
        hint = suggestion(study, account.studies)
        raise Refusal("unknown_study", f"You have no study {study!r:.80}.{hint}", 404)
    if not account.may(right):
        message = f"This needs {_WHO_MAY[right]}, and {account.name} is a {account.role}."
        raise Refusal("forbidden", message, 403)


def add_first_owner(lab: Lab) -> None:
    if not read_accounts(lab, accounts.c.is_first):
        names = {"name": FIRST_NAME, "folded_name": FIRST_NAME}
        lab.execute(insert(accounts).values(**names, role=Role.OWNER, is_first=True))


def read_accounts(lab: Lab, which: ColumnElement[bool]) -> list[Account]:
    query = select(accounts, shares.c.study).outerjoin(shares).where(which)
    found = []
    for _, run in groupby(lab.execute(query.order_by(accounts.c.id)), lambda row: row.id):
        one = (rows := list(run))[0]
        has_password = one.is_first or one.password_hash is not None
        studies = frozenset(row.study for row in rows if row.study)
        found.append(Account(one.id, one.name, Role(one.role), one.is_first, has_password, studies))
    return found


def everyone(lab: Lab) -> list[Account]:
    return read_accounts(lab, true())


def by_id(lab: Lab, account_id: int) -> Account | None:
    return next(iter(read_accounts(lab, accounts.c.id == account_id)), None)


def by_name(lab: Lab, name: str) -> Account | None:
    """No name at all means the first owner, who may be alone."""
    folded = fold(" ".join(name.split())) or FIRST_NAME
    which = accounts.c.is_first if folded == FIRST_NAME else accounts.c.folded_name == folded
    return next(iter(read_accounts(lab, which)), None)


def first_owner(lab: Lab) -> Account:
    return read_accounts(lab, accounts.c.is_first)[0]


def add(lab: Lab, name: str, role: Role, studies: Collection[str]) -> Account:
    with lab.write_alone():
        if len(everyone(lab)) >= MAX_ACCOUNTS:
            raise Refusal("too_many_accounts", f"The limit is {MAX_ACCOUNTS} accounts.", 409)
        account_id = next_id(lab, accounts)
        new = {"id": account_id, "role": role, "is_first": False}
        lab.execute(insert(accounts).values(new | _names(lab, name)))
        for study in set(studies):
            add_share(lab, account_id, study)
        account = find(lab, account_id)
        detail = {"account": account.name, "role": role, "studies": sorted(studies)}
        audit.record(lab, "account added", None, **detail)
        return account


def rename(lab: Lab, account: Account, name: str) -> None:
    with lab.write_alone():
        names = _names(lab, name, account.id)
        if names["name"] != account.name:
            lab.execute(update(accounts).filter_by(id=account.id).values(names))
            audit.record(lab, "account renamed", account=account.name, now=names["name"])


def change_role(lab: Lab, account_id: int, role: Role) -> None:
    with lab.write_alone():
        account = find(lab, account_id)
        if role is not account.role:
            _leave_role(lab, account)
            lab.execute(update(accounts).filter_by(id=account_id).values(role=role))
            audit.record(lab, "role changed", account=account.name, now=role)


def remove(lab: Lab, account_id: int) -> Account:
    """Their studies stay, for the owners and whoever shares them."""
    with lab.write_alone():
        account = find(lab, account_id)
        _leave_role(lab, account)
        passes.revoke(lab, account_id=account_id)
        lab.execute(delete(shares).filter_by(account_id=account_id))
        lab.execute(delete(accounts).filter_by(id=account_id))
        audit.record(lab, "account removed", account=account.name)
        return account


def share(lab: Lab, account_id: int, study: str, shared: bool) -> Account:
    with lab.write_alone():
        account = find(lab, account_id)
        if shared != (study in account.studies):
            if shared:
                add_share(lab, account_id, study)
            else:
                lab.execute(delete(shares).filter_by(account_id=account_id, study=study))
            action = "study shared" if shared else "study unshared"
            audit.record_of_name(lab, action, study, account=account.name)
        return account


def add_share(lab: Lab, account_id: int, study: str) -> None:
    lab.execute(insert(shares).values(account_id=account_id, study=study))


def find(lab: Lab, account_id: int) -> Account:
    if account := by_id(lab, account_id):
        return account
    raise Refusal("unknown_account", "This account has been removed, or never existed.", 404)


def _leave_role(lab: Lab, account: Account) -> None:
    """An owner who leaves may have kept any open link, and could set that account's password."""
    if account.is_first:
        message = f"{account.name} has the server's own password, and always stays an owner."
        raise Refusal("first_owner", message, 409)
    if account.role is Role.OWNER:
        passes.revoke(lab, kind=passes.Kind.PASSWORD_LINK)


def _names(lab: Lab, typed: str, own_id: int | None = None) -> dict[str, str]:
    name = " ".join(typed.split())
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise Refusal("bad_request", f"Give a name of 1 to {MAX_NAME_LENGTH} visible characters.")
    holder = by_name(lab, name)
    if fold(name) == COMMAND_LINE or (holder and holder.id != own_id):
        raise Refusal("name_taken", f"The name {name} is taken. Choose another.", 409)
    return {"name": name, "folded_name": fold(name)}
