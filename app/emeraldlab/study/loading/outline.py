"""The parts that a study file lists, valid or not, and the presets that lie under them."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from emeraldlab.core.errors import UserError
from emeraldlab.core.task import Task
from emeraldlab.study.loading.files import PRESET_FILES, Folder
from emeraldlab.study.schema.settings import MAIN, Play
from emeraldlab.study.schema.validation import Location, key_of
from emeraldlab.tasks.registry import task_type

Table = dict[str, Any]

PRESETS = tuple(PRESET_FILES)
MAIN_PART_KEYS = ("preset", "task", *Play.model_fields, "with_practice")
"""What a study without [[part]] says of its one part, at the top level."""


@cache
def read_preset(name: str) -> Table:
    """Shared between callers, so never change it."""
    if name not in PRESET_FILES:
        raise UserError(f"This version of emeraldlab has no preset {name!r:.80}.")
    return Folder(PRESET_FILES[name].parent).toml(f"{name}.toml")


@dataclass
class Listed:
    path: Location
    """Empty for the one part of a study without [[part]]."""

    table: Table
    identity: str = MAIN

    def __post_init__(self) -> None:
        self.at = f"{key_of(self.path)}." if self.path else ""
        """What its keys start with in messages."""

        self.folder = f"{self.identity}/" if self.path else ""
        """What the names of its own texts start with."""

        self.preset_name = str(name) if (name := self.table.get("preset")) in PRESETS else None
        self.preset = read_preset(self.preset_name) if self.preset_name else {}
        self.task_settings = table_in(self.preset, "task") | table_in(self.table, "task")
        taken = table_in(self.table, "task") | table_in(self.table, "within")
        self.preset_conditions = without(table_in(self.preset, "conditions"), taken)
        """Those that the part itself neither fixes nor varies within a person."""

        self.inherited_conditions = {} if self.path else self.preset_conditions
        """What applies without [conditions]. A listed part brings none."""

    @property
    def name(self) -> str:
        return str(self.table.get("name", "")) if self.path else MAIN

    @property
    def kind(self) -> str:
        keys = self.table.keys()
        if keys & {"preset", "task"} or not keys & {"text", "items", "scale"}:
            return "task"
        return "page" if "text" in keys else "questionnaire"

    @property
    def task(self) -> type[Task] | None:
        """If it is built in or installed."""
        with suppress(UserError):
            return task_type(str(self.task_settings.get("type")))
        return None


def listed_parts(values: Table) -> list[Listed]:
    if "part" not in values:
        return [Listed((), {key: values[key] for key in values if key in MAIN_PART_KEYS})]
    listed = identified(values["part"], "name").items()
    return [Listed(("part", index), table, identity) for identity, (index, table) in listed]


def identified(tables: Any, naming: str) -> dict[str, tuple[int, Table]]:
    """A list's tables, with their places, by identity: the name that each had at first."""
    found: dict[str, tuple[int, Table]] = {}
    for index, table in enumerate(tables if isinstance(tables, list) else []):
        if isinstance(table, dict):
            given = str(table.get("identity") or table.get(naming, ""))
            stem = re.sub(r"[^A-Za-z0-9_-]+", "-", given).lstrip("-_")[:60] or "unnamed"
            found[unused(stem, found)] = index, table
    return found


def unused(stem: str, taken: Collection[Any], joint: str = "-") -> str:
    names = (stem if number == 1 else f"{stem:.55}{joint}{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def table_in(values: Table, key: str) -> Table:
    """Empty unless the key holds a table."""
    return table if isinstance(table := values.get(key), dict) else {}


def without(table: Table, keys: Collection[str]) -> Table:
    return {key: value for key, value in table.items() if key not in keys}
