"""Runs checks, and turns whatever goes wrong in a user's code into a finding."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from traceback import extract_tb
from typing import TypeVar

from emeraldlab.core.errors import UserError

Case = TypeVar("Case")


@dataclass(frozen=True)
class Finding:
    promise: str
    problem: str | None = None


def require(holds: object, problem: str) -> None:
    if not holds:
        raise UserError(problem)


def require_json(value: object, what: str) -> None:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise UserError(f"{what} must hold only plain text and finite numbers: {error}.") from None


def run_checks(
    checks: Mapping[str, Callable[[Case], None]], cases: Mapping[str, Case]
) -> Iterator[Finding]:
    """Each check on each named case. It stops at a failure, since later checks build on it."""
    for promise, check in checks.items():
        for name, case in cases.items():
            try:
                check(case)
            except Exception as error:
                place = f" (Condition: {name}.)" if len(cases) > 1 else ""
                yield Finding(promise, _describe(error) + place)
                return
        yield Finding(promise)


def _describe(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    frames = extract_tb(error.__traceback__)
    ours = Path(__file__).parents[1]
    # The first frame outside this package is the user's line, even if a library then failed.
    place = next((f for f in frames if not Path(f.filename).is_relative_to(ours)), frames[-1])
    return f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
