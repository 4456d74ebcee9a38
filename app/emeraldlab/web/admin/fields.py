"""Reads the fields of a query or form. What no page of ours would send is refused."""

from collections.abc import Iterable
from typing import TypeVar

from flask import request

from emeraldlab.core.errors import UserError
from emeraldlab.core.limits import MAX_PARAMETER_LENGTH
from emeraldlab.core.records import Source
from emeraldlab.lab.researcher.export.files import STORED_SOURCES

Option = TypeVar("Option", bound=str)


def text(field: str) -> str:
    value = request.values.get(field, "")
    if len(value) > MAX_PARAMETER_LENGTH:
        raise UserError(f"{field}: expected at most {MAX_PARAMETER_LENGTH} characters.")
    return value


def ticked(field: str) -> bool:
    return one_of(field, ["yes"]) is not None


def one_of(field: str, options: Iterable[Option]) -> Option | None:
    known, value = {str(option): option for option in options}, text(field)
    if value and value not in known:
        raise UserError(f"{field}: expected {', '.join(known)}, not {value!r:.40}.")
    return known.get(value)


def chosen(field: str, options: Iterable[Option]) -> Option:
    if choice := one_of(field, options := list(options)):
        return choice
    raise UserError(f"{field}: expected {', '.join(options)}.")


def source() -> Source:
    return one_of("source", STORED_SOURCES) or Source.PERSON


def number(field: str, default: str = "") -> int:
    value = text(field) or default
    if not (value.isdecimal() and int(value) > 0):
        raise UserError(f"{field}: expected a number from 1, not {value!r:.40}.")
    return min(int(value), 2**31 - 1)


def page_number() -> int:
    return number("page", "1")
