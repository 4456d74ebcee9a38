"""Finds a task by name: loaded from a study's file, installed, or built in."""

from contextlib import suppress
from pathlib import Path

from emeraldlab.core import plugins
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.paths import STATIC
from emeraldlab.core.task import Task
from emeraldlab.tasks.bandit.task import Bandit
from emeraldlab.tasks.grid.task import Grid
from emeraldlab.tasks.planets.task import Planets
from emeraldlab.tasks.planets_costs.task import PlanetsCosts
from emeraldlab.tasks.planets_features.task import PlanetsFeatures
from emeraldlab.tasks.shift.task import Shift
from emeraldlab.tasks.table.task import Table
from emeraldlab.tasks.two_step.task import TwoStep

ENTRY_POINT_GROUP = "emeraldlab.tasks"
BUILT_IN: dict[str, type[Task]] = {
    task.name: task
    for task in (Planets, Shift, Bandit, TwoStep, Grid, Table, PlanetsFeatures, PlanetsCosts)
}
"""A user's task may have one of these names. It is then meant, except in our presets."""

_loaded: dict[str, type[Task]] = {}


def task_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *_loaded, *plugins.installed_names(ENTRY_POINT_GROUP)]))


def loadable_tasks() -> list[type[Task]]:
    """One broken task must not stop anybody from reading another's data."""
    kinds = []
    for name in task_names():
        with suppress(ValueError):
            kinds.append(type(task_type(name).from_columns(())))
    return kinds


def task_type(name: str) -> type[Task]:
    return _users_or(BUILT_IN.get(name), name)


def frozen_task_type(name: str, static_script: str | None) -> type[Task]:
    """A frozen study's task. Where ours and a user's share the name, its script tells which."""
    if static_script and name in BUILT_IN and BUILT_IN[name].script == STATIC / static_script:
        return BUILT_IN[name]
    return _users_or(None, name)


def load_task_file(path: Path) -> type[Task]:
    """Imports the one task that a file defines, and makes its name known to this process."""
    found = plugins.classes_in_file(path, Task)
    if len(found) > 1:
        raise UserError(f"{path} defines {len(found)} tasks; keep one in each file.")
    return _register(found[0])


def _users_or(ours: type[Task] | None, name: str) -> type[Task]:
    if name in _loaded:
        return _loaded[name]
    if name in plugins.installed_names(ENTRY_POINT_GROUP):
        return _register(plugins.installed_class(ENTRY_POINT_GROUP, name, Task))
    if ours:
        return ours
    names = [known for known in task_names() if known != name]
    raise UserError(
        f"There is no task '{name}' here. Known tasks: {', '.join(names)}.{suggestion(name, names)}"
        " A task of your own is loaded by the study file that names it."
    )


def _register(task: type[Task]) -> type[Task]:
    has = {*dir(task), *task.model_fields}
    if missing := [key for key in ("name", "options", "script", "texts") if key not in has]:
        raise UserError(f"The task {task.__name__} must set {', '.join(missing)}.")
    if task.name in BUILT_IN and task.script == BUILT_IN[task.name].script:
        raise UserError(f"The name '{task.name}' belongs to a built-in task; choose another.")
    _loaded[task.name] = task
    return task
