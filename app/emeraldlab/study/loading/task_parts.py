"""Lays each task part of a study file over its preset, crosses what varies, and freezes it."""

import hashlib
import inspect
from dataclasses import dataclass
from fractions import Fraction
from math import prod
from pathlib import Path
from typing import Any

from emeraldlab.core import columns
from emeraldlab.core.attachments import Reader
from emeraldlab.core.columns import setting_cell
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.formatting import count
from emeraldlab.core.limits import MAX_CONDITIONS, MAX_VARIANTS
from emeraldlab.core.paths import STATIC
from emeraldlab.core.records import Column
from emeraldlab.core.task import Task
from emeraldlab.study.loading.files import Folder
from emeraldlab.study.loading.outline import PRESETS, Listed, Table, without
from emeraldlab.study.schema import validation
from emeraldlab.study.schema.frozen import Script, TaskPart, crossed
from emeraldlab.study.schema.questions import check_questions
from emeraldlab.study.schema.settings import Play, TaskPartSettings
from emeraldlab.study.schema.validation import known_keys, note, noting, table_at, unknown, validate
from emeraldlab.tasks.registry import BUILT_IN, load_task_file, task_type

ONLY_CONDITION = "default"
RUNS_NO_CODE = (
    "code of your own is run only from a served folder, never from the browser or the API. "
    "Ask whoever runs the server to install it as a package, with `pip install FOLDER`."
)
_PACKAGE = Path(__file__).parents[2]

Factors = dict[str, list[Any]]
"""The levels of each key of [conditions]: a setting, or `PART.setting` for one part alone."""


@dataclass(frozen=True)
class TaskSetup:
    """A task part with its preset laid under it, before conditions are crossed."""

    at: str
    """What its keys start with in messages."""

    settings: TaskPartSettings
    kind: type[Task]
    varied: dict[str, str]
    """For each setting that varies between people, the key of [conditions] that gives it."""


def read_factors(table: Table, parts: list[str]) -> Factors:
    given: Table = {}
    for key, value in table.items():
        if not isinstance(value, dict):
            given[key] = value
        elif key in parts:
            given |= {f"{key}.{setting}": levels for setting, levels in value.items()}
        else:
            note(
                f"conditions.{key}: expected a list of values, or the name of a task part "
                f"({', '.join(parts)}).{suggestion(key, parts)}"
            )
    factors = {key: levels for key, levels in given.items() if isinstance(levels, list) and levels}
    for key, levels in without(given, factors).items():
        note(f"conditions.{key}: expected a list of values, not {levels!r:.80}.")
    if (conditions := _crossings(factors, "conditions")) > MAX_CONDITIONS:
        raise UserError(f"conditions: expected at most {MAX_CONDITIONS} in all, not {conditions}.")
    return factors


def _crossings(factors: Factors, at: str) -> int:
    for key, levels in factors.items():
        if len(set(map(setting_cell, levels))) < len(levels):
            note(f"{at}.{key}: expected each value once.")
    return prod(map(len, factors.values()))


def task_setups(listed: Listed, factors: Factors, folder: Folder) -> list[TaskSetup]:
    """The part, after its preset's practice if it has one."""
    table = known_keys(listed.table, TaskPartSettings.model_fields, at := listed.at)
    table |= {key: table_at(at + key, table[key]) for key in ("task", "within") if key in table}
    if not (preset := listed.preset) and "preset" in table:
        raise UserError(
            f"{at}preset: expected one of {', '.join(PRESETS)}, not {table['preset']!r:.80}."
            f"{suggestion(str(table['preset']), PRESETS)}"
        )
    firsts = {setting: levels[0] for setting, levels in listed.preset_conditions.items() if at}
    task = listed.task_settings | firsts
    name = task.pop("type", None)
    # A user's task may have taken the name of one of ours, which a preset still means.
    ours = preset and "type" not in table.get("task", {})
    kind = BUILT_IN[name] if ours else _task_kind(name, at, folder)
    varied = _varied(table, at, kind, factors)
    values = {key: value for key, value in preset.items() if key in Play.model_fields}
    values["within"] = without(preset.get("within", {}), {*table.get("task", {}), *varied})
    values |= {"practice": bool(table.get("practice_for"))} | table | {"task": task}
    part = TaskSetup(at, settings := _settings(values, at.rstrip(".")), kind, varied)
    check_questions(settings.quiz, f"{at}quiz")
    check_questions(settings.probe, f"{at}probe")
    if "practice" not in preset or settings.practice or not settings.with_practice:
        return [part]
    return [_practice(part, preset["practice"]), part]


def _settings(values: Table, at: str) -> TaskPartSettings:
    """TOML has no null, so `false` takes a preset's deadline or pacing away."""
    off = [key for key in ("deadline_ms", "feedback_ms", "pause_ms") if values.get(key) is False]
    return validate(TaskPartSettings, without(values, off), at)


def _task_kind(name: Any, at: str, folder: Folder) -> type[Task]:
    if not isinstance(name, str):
        others = " A page has `text`, and a questionnaire `items`." * (at != "")
        raise UserError(
            f"{at}preset: expected one of {', '.join(PRESETS)}, or task.type for your own "
            f"task.{others}"
        )
    if not name.endswith(".py"):
        return task_type(name)
    if folder.path is None:
        raise UserError(f"{at}task.type: {RUNS_NO_CODE} Then give the task's name here.")
    return load_task_file(folder.path / name)


def _varied(table: Table, at: str, kind: type[Task], factors: Factors) -> dict[str, str]:
    fixed, within = table.get("task", {}), table.get("within", {})
    for setting in sorted(fixed.keys() & within.keys()):
        note(f"{at}within.{setting}: it is also fixed in {at}task. Remove one of the two.")
        note(f"{at}task.{setting}: it also varies in {at}within. Remove one of the two.")
    varied: dict[str, str] = {}
    for key in factors:
        part, _, setting = key.rpartition(".")
        if part not in ("", table.get("name")) or setting not in kind.model_fields:
            continue
        if setting in (*fixed, *within):
            how, where = ("fixed", f"{at}task") if setting in fixed else ("varied", f"{at}within")
            alone = f", or vary it in one part alone: conditions.PART.{setting}" * (at != "")
            advice = f"Remove one of the two{alone}."
            note(f"conditions.{key}: it is also {how} in {where}. {advice}")
            note(f"{where}.{setting}: it also varies between people, in `conditions`. {advice}")
        elif setting in varied:
            note(f"conditions.{key}: it is also varied for every part. Remove one of the two.")
        varied[setting] = key
    return varied


def _practice(main: TaskSetup, changes: Table) -> TaskSetup:
    settings, fixed = main.settings, changes.get("task", {})
    varied = without(main.varied, fixed)
    within = without(changes.get("within", settings.within), {*fixed, *varied})
    values = {key: getattr(settings, key) for key in ("preset", *Play.model_fields)}
    values |= {"rounds": prod(map(len, within.values())), "order": "fixed", "quiz": [], "probe": []}
    values |= changes | {
        "name": f"{settings.name}-practice",
        "task": settings.task | fixed,
        "within": within,
        "practice": True,
        "practice_for": settings.name,
    }
    at = f"The preset's practice (drop it with {main.at}with_practice = false): "
    return TaskSetup(at, _settings(values, at), main.kind, varied)


def check_all_used(factors: Factors, setups: list[TaskSetup]) -> None:
    used = {key for setup in setups for key in setup.varied.values()}
    for key in factors:
        if key not in used:
            part, _, setting = key.rpartition(".")
            meant = [setup for setup in setups if part in ("", setup.settings.name)]
            known = list(dict.fromkeys(name for d in meant for name in d.kind.model_fields))
            note(f"conditions.{key}: {unknown('setting', setting, known)}")


def cross(
    setups: list[TaskSetup], factors: Factors, files: Reader
) -> tuple[dict[str, Table], dict[str, dict[str, list[Task]]]]:
    """The conditions, named like `feedback=delayed shift=intra`, and each part's tasks in each."""
    variants = sum(map(_cell_count, setups)) * prod(map(len, factors.values()))
    if variants > MAX_VARIANTS:
        raise UserError(
            f"conditions: crossed with the parts and `within`, they make {variants:,} variants of "
            f"tasks, above the limit of {MAX_VARIANTS:,}. Vary fewer settings."
        )
    conditions: dict[str, Table] = {}
    by_part: dict[str, dict[str, list[Task]]] = {setup.settings.name: {} for setup in setups}
    for given in crossed(factors):
        tasks, levels = {}, Table()
        for setup in setups:
            with noting():
                cells = tasks[setup.settings.name] = _cells(setup, given, files)
                settings = cells[0].model_dump(mode="json", include=set(setup.varied))
                levels |= {key: settings[setting] for setting, key in setup.varied.items()}
        if len(tasks) < len(setups):
            raise UserError("")
        name = " ".join(f"{key}={setting_cell(levels[key])}" for key in sorted(levels))
        if (name := name or ONLY_CONDITION) in conditions and not validation.has_mistakes():
            note(f"conditions: expected each value once, but '{name}' repeats.")
        conditions[name] = {key: levels[key] for key in factors if key in levels}
        for part, cells in tasks.items():
            by_part[part][name] = cells
    return conditions, by_part


def _cell_count(setup: TaskSetup) -> int:
    rounds, cells = setup.settings.rounds, _crossings(setup.settings.within, f"{setup.at}within")
    if rounds % cells:
        below = rounds - rounds % cells
        ways = " or ".join(str(number) for number in (below, below + cells) if number)
        note(
            f"{setup.at}rounds: the {cells} combinations of `within` cannot occur equally "
            f"often in {count(rounds, 'round')}. Set rounds to {ways}."
        )
    return cells


def _cells(setup: TaskSetup, given: Table, files: Reader) -> list[Task]:
    within, table = setup.settings.within, f"{setup.at}task"
    fixed = setup.settings.task | {setting: given[key] for setting, key in setup.varied.items()}
    places = dict.fromkeys(within, f"{setup.at}within") | {
        setting: f"conditions.{key}".removesuffix(f".{setting}")
        for setting, key in setup.varied.items()
    }
    return [validate(setup.kind, fixed | cell, table, places, files) for cell in crossed(within)]


def frozen_part(
    setup: TaskSetup, tasks: dict[str, list[Task]], words: dict[str, Any], rate: Fraction
) -> TaskPart:
    """`tasks` are by condition, and `words` are its texts, labels and quiz."""
    settings, every = setup.settings, [task for cells in tasks.values() for task in cells]
    varied = [*setup.varied, *settings.within]
    added = _added_columns(setup, every)
    for task in every:
        columns.check_column_names(task, varied, added)
    for number, probe in enumerate(settings.probe, 1):
        if probe.every > (most := max(task.trials for task in every)):
            note(
                f"{setup.at}probe[{number}].every: it would never be asked in a round of {most} "
                f"trials. Set it to at most {most}."
            )
    if settings.practice and settings.rate:
        note(f"{setup.at}rate: practice earns nothing. Remove `rate` or `practice`.")
    kept = {key: value for key, value in settings if key in TaskPart.model_fields}
    return TaskPart(
        **kept | words | {"rate": 0 if settings.practice else rate},
        task_name=setup.kind.name,
        code_digest=_code_digest(setup.kind),
        varied=list(setup.varied),
        cells={name: [t.model_dump(mode="json") for t in cells] for name, cells in tasks.items()},
        columns=columns.trial_columns(every, varied, added),
        script=_script(setup.kind),
    )


def _added_columns(setup: TaskSetup, tasks: list[Task]) -> list[Column]:
    settings, added = setup.settings, []
    for task in tasks:
        example = columns.example_schedule(task)
        added += columns.schedule_columns(task, example)
        if example and example.withheld is not None and settings.deadline_ms is None:
            raise UserError(
                f"{setup.at}deadline_ms: an option of this task is chosen by waiting, so it needs "
                "a deadline, such as deadline_ms = 1500."
            )
    wanted = {
        columns.MISSED_AFTER: settings.deadline_ms is not None,
        columns.FEEDBACK_BEFORE: settings.feedback_ms is not None,
        columns.PAUSE_BEFORE: settings.pause_ms is not None,
    }
    added += [probe.column("probe") for probe in settings.probe]
    return columns.distinct([*added, *(column for column, applies in wanted.items() if applies)])


def _code_digest(kind: type[Task]) -> str | None:
    """None for a built-in task, which behaves alike in every release."""
    classes = (base for base in kind.__mro__ if issubclass(base, Task))
    paths = dict.fromkeys(Path(inspect.getfile(base)) for base in classes)
    users = [path for path in paths if path.is_file() and not path.is_relative_to(_PACKAGE)]
    code = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in users)
    return hashlib.sha256(code).hexdigest() if users else None


def _script(kind: type[Task]) -> Script:
    if kind.script.is_relative_to(STATIC):
        return Script(static_path=kind.script.relative_to(STATIC).as_posix())
    if not kind.script.is_file():
        raise UserError(f"The task '{kind.name}' names a script that is missing: {kind.script}")
    return Script(source=Folder(kind.script.parent).text(kind.script.name))
