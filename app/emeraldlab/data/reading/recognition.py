"""Works out a trials file's task, and each game's settings: its study's, or what the file shows."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from emeraldlab.core.columns import setting_cell
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.task import Task
from emeraldlab.data.reading.cells import as_text
from emeraldlab.data.reading.choices import OPTIONS_HINT
from emeraldlab.data.reading.headers import spelling
from emeraldlab.data.tables import Table
from emeraldlab.study.schema.frozen import Study

RARE_SHARE = 0.1
"""Of an option's equal share of the choices."""

Games = dict[tuple[str, int], Task]
"""Each game's task, by participant and game, in playing order."""

Versions = dict[int, Study]
"""A study's frozen versions, by number."""

_SIMPLE = (int, float, str, type(None))


def cue_names(task: Task) -> list[str]:
    return [column.name for column in task.cue_columns()]


def telling_columns(task: Task) -> list[str]:
    """Those that a file of this task must have."""
    return list(task.telling_columns) or cue_names(task)


def recorded(task: Task) -> list[str]:
    """The settings that its files record, beside what each trial says of its own feedback."""
    return [name for name in task.recorded_settings if name not in ("feedback", "delay")]


def kind_of(table: Table, kinds: Sequence[type[Task]], asked: str | None) -> type[Task] | None:
    """None where one of our exports names a task whose code is not loaded."""
    by_name = {kind.name.lower(): kind for kind in kinds}
    if asked is not None:
        if asked.lower() not in by_name:
            raise UserError(
                f"--task: expected one of {', '.join(by_name)}, not '{asked:.60}'."
                f"{suggestion(asked, by_name)} For a task of your own, give --study."
            )
        return by_name[asked.lower()]
    if "task" in table.rows:
        named = as_text(table.rows["task"], lower=True)
        # Another lab's `task` may mean anything, but never two things in one analysis.
        name = next(iter(named.dropna()), "")
        hint = f" Keep one, as in --where task={name:.60}, or give --column task= to take them all."
        table.refuse(named.notna() & (named != name), "task", f"one task in a file, {name}", hint)
        if name and table.is_export:
            return by_name.get(name)
        if name in by_name and telling_columns(by_name[name].from_columns(table.rows.columns)):
            return by_name[name]
    return kinds[0] if len(kinds) == 1 else _by_columns(table, kinds)


def task_of_file(table: Table, guess: Task, played: Sequence[Task], asked: int) -> Task:
    """At its largest, since games may differ in their number of options.

    `played` are the study's tasks, and `asked` is the number of options that the user listed.
    """
    rows, fields = table.rows, type(guess).model_fields
    if settings := [name for name in telling_columns(guess) if name in fields]:
        for name in settings:
            table.refuse(rows[name].isna(), name, "a number")
        designs = rows[~rows.duplicated(settings)]
        tasks = [with_settings(guess, row, 0) for row in designs.to_dict("records")]
        if len(tasks) > 1:
            sizes = designs[settings].assign(size=[task.options for task in tasks])
            size = rows[settings].merge(sizes, how="left")["size"].set_axis(rows.index)
            table.refuse(rows["choice"] > size, "choice", "one of this game's options")
        return max(tasks, key=lambda task: task.options)
    largest = max(played, key=lambda task: task.options, default=guess)
    first = dict(rows.iloc[0].items())
    if "options" not in fields or cue_names(largest) != cue_names(guess):
        return largest if largest.options != guess.options else with_settings(guess, first, 0)
    listed = _highest_listed(rows.columns)
    if table.is_export and "options" in rows:
        listed = int(rows["options"].max())
    known = listed * table.is_export or asked or largest.options * bool(played)
    return with_settings(guess, first, known or _highest_used(table, listed))


def task_of(rows: pd.DataFrame, usual: Task) -> Task:
    """The task that these rows of a file show, where people or games differ in it."""
    first = dict(rows.iloc[0].items())
    filled = [cue for cue in cue_names(usual) if rows[cue].notna().any()]
    task = usual if filled == cue_names(usual) else usual.from_columns(filled)
    return with_settings(task, first, options_in(first, usual) or usual.options)


def options_in(row: Mapping[Any, Any], largest: Task) -> int:
    """How many options an export's row says that its game had, or 0."""
    if "study_version" not in row:
        return 0
    if isinstance(stated := _plain(row.get("options")), int):
        return stated
    # A game with fewer options leaves the others' columns empty.
    listed = _highest_listed([name for name, cell in row.items() if pd.notna(cell)])
    return listed if 1 < listed <= largest.options else 0


def with_settings(task: Task, row: Mapping[Any, Any], options: int) -> Task:
    """With the settings that the row records, and so many options if that is a setting."""
    kind = type(task)
    names = [n for n in recorded(task) if n in row and isinstance(getattr(task, n), _SIMPLE)]
    cells = {name: _plain(row[name]) for name in names if pd.notna(row[name])}
    if options and "options" in kind.model_fields:
        cells["options"] = options
    if not (names or cells):
        return task
    usual = kind.from_columns(cue_names(task))
    try:
        valid = kind.model_validate(usual.model_dump(exclude_unset=True) | cells, strict=False)
    except ValidationError as failure:
        error = failure.errors()[0]
        if error["loc"] or cells.keys() & set(telling_columns(task)):
            problem = f"{'.'.join(map(str, error['loc']))}: {error['msg']}".removeprefix(": ")
            raise UserError(
                f"The rows of participant '{row.get('participant')!s:.60}' make no {kind.name} "
                f"task ({problem:.200})."
            ) from None
        # They clash only with defaults of the settings that no file records.
        valid = usual.model_copy(update=cells)
    return task.model_copy(update={name: getattr(valid, name) for name in {*names, *cells}})


def _by_columns(table: Table, kinds: Sequence[type[Task]]) -> type[Task]:
    header = set(table.rows.columns)
    present = set(map(spelling, header))
    needs = {k: set(map(spelling, telling_columns(k.from_columns(header)))) for k in kinds}
    complete = [kind for kind in kinds if needs[kind] and needs[kind] <= present]
    # A task that adds columns to another's is the more exact match.
    exact = [kind for kind in complete if not any(needs[kind] < needs[k] for k in complete)]
    if len(exact) > 1:
        names = " and ".join(kind.name for kind in exact)
        raise UserError(f"{table.name} has the columns of {names}. Name one with --task.")
    nearest = max(kinds, key=lambda kind: (len(needs[kind] & present), -len(needs[kind])))
    if exact:
        added = needs[nearest] - needs[exact[0]]
        is_nearly = needs[exact[0]] < needs[nearest] and len(added & present) > len(added) / 2
        return nearest if is_nearly else exact[0]
    # Where no column tells, this is the first task that needs none.
    if needs[nearest] & present or not needs[nearest]:
        return nearest
    raise UserError(
        f"{table.name} has the columns of no known task. Name one with --task "
        f"({', '.join(kind.name for kind in kinds)}), or give --study for a task of your own."
    )


def _highest_listed(columns: Collection[str]) -> int:
    matches = (re.fullmatch(r"(?:expected|outcome)(\d+)", name) for name in columns)
    return max((int(match[1]) for match in matches if match), default=0)


def _highest_used(table: Table, listed: int) -> int:
    """The highest option. A gap below it is likelier to be a code than an option nobody took."""
    rows = table.rows
    offers = rows["available"].dropna().unique() if "available" in rows else []
    listed = max([listed, *(int(offer.rpartition("+")[2]) for offer in offers)])
    chosen = sorted(map(int, rows["choice"].dropna().unique()))
    highest = max(chosen, default=2)
    if table.is_export or listed >= highest or not chosen:
        return max(highest, listed, 2)
    is_highest = rows["choice"] == highest
    if highest > len(chosen) or highest < 2:
        lacking = next(n for n in range(1, highest + 2) if n not in chosen)
        values = f"it takes the values {', '.join(map(str, chosen)):.200}, but never {lacking}"
        problem = f"{values}, so the number of options is unclear.{OPTIONS_HINT}"
        table.fail(is_highest, "choice", problem)
    if highest > 2 and is_highest.mean() < RARE_SHARE / highest:
        table.fail(
            is_highest,
            "choice",
            f"only {is_highest.sum():,} of {len(rows):,} choices are {highest}. If that is the "
            f"code of a missed trial, give --missed {highest}. If not, list them all in --options.",
        )
    return highest


def _plain(cell: Any) -> Any:
    """A column of whole numbers becomes floats where some cell is empty."""
    value = cell.item() if hasattr(cell, "item") else cell
    return int(value) if isinstance(value, float) and value.is_integer() else value


def of_part(study: Study, part: str | None) -> Study | None:
    """The study as if it had only this part. None if it has no such part."""
    is_implied = part is None and sum(not each.practice for each in study.task_parts) == 1
    return study.select(part) if is_implied or part in study.task_parts_by_name else None


def cells_of(study: Study, condition: str) -> list[Task]:
    """In a study of one part, a task for each combination of what varies within people."""
    return study.tasks_of(study.main, condition) if condition in study.levels else []


def varied_within(trials: pd.DataFrame, task: Task) -> list[str]:
    """The settings that differ between someone's games, less any that just follows another."""
    settings = [name for name in trials.columns if name in type(task).model_fields]
    by_game = trials.groupby(["participant", "game"])
    # Feedback that differs between a game's trials is no setting of the game.
    if "feedback" in settings and by_game["feedback"].nunique().median() > 1:
        settings.remove("feedback")
    games = by_game[settings].first()
    varies = (games.groupby("participant").nunique() > 1).any()
    found: list[str] = []
    for name in varies.index[varies]:
        leaders = ["participant", *found]
        if not found or (games.groupby(leaders, dropna=False)[name].nunique() > 1).any():
            found.append(name)
    return found


def _task_played(rows: pd.DataFrame, usual: Task, versions: Versions, design: Study | None) -> Task:
    """One game's task. Where no study knows its condition, it is the one that the rows show."""
    first, guess = rows.iloc[0], task_of(rows, usual).model_copy()
    study = versions.get(first.get("study_version", 0), design)
    if study is None or study.task_name != guess.name:
        return guess
    # Another lab's conditions are not the study's, which can do without them if it has only one.
    is_implied = len(study.conditions) == 1 and not {"study_version", "condition"} <= set(rows)
    condition = next(iter(study.conditions)) if is_implied else first.get("condition", "")
    cells = cells_of(study, condition)
    for name in type(guess).model_fields.keys() & set(rows.columns):
        if pd.notna(first[name]) and len({repr(getattr(cell, name)) for cell in cells}) > 1:
            cells = [cell for cell in cells if _is_cell(getattr(cell, name), first[name])]
    if len(cells) != 1:
        return guess
    # Unless the rows say, a game may have fewer options than the file's largest.
    largest = max(task.options for task in study.all_tasks)
    stated = options_in(dict(first.items()), usual)
    options = stated or (guess.options if guess.options > largest else 0)
    return cells[0] if _fits(cells[0], guess, rows, options) else guess


def doubts_on_study(played: Games, studies: Iterable[Study]) -> list[str]:
    known = [task for study in studies for task in study.all_tasks]
    distinct = {id(task): task for task in played.values()}
    # A guess that happens to equal one of several conditions is still a guess.
    guesses = distinct.keys() - map(id, known)
    apart = {key for key in guesses if any(distinct[key] != task for task in known)}
    count = sum(id(task) in apart for task in played.values())
    return [
        f"{count:,} of {len(played):,} games match no one condition of the study, so their "
        "settings are those that the file shows. Check --study, and the column condition."
    ] * bool(count)


def with_feedback_of(design: Study, games: Games) -> Games:
    """For a file that lacks it. Games that match no condition take the whole study's feedback."""
    known = design.all_tasks
    kinds = {(task.feedback, task.delay * (task.feedback == "delayed")) for task in known}
    matched = set(map(id, known))
    apart = {id(task): task for task in games.values() if id(task) not in matched}
    if apart and len(kinds) > 1:
        raise UserError(
            "The study's conditions differ in their feedback, and the file does not show who had "
            "which. Add the column condition or feedback, or name it with --column."
        )
    usual = {"feedback": known[0].feedback, "delay": known[0].delay}
    changed = {key: task.model_copy(update=usual) for key, task in apart.items()}
    return {game: changed.get(id(task), task) for game, task in games.items()}


def by_game(trials: pd.DataFrame, usual: Task, versions: Versions, study: Study | None) -> Games:
    """Asks once for each design, however many games share it."""
    named = ["study_version", "condition", *type(usual).model_fields]
    codes, games = (trials[name].to_numpy() for name in ("participant", "game"))
    starts = np.flatnonzero(np.append(True, (codes[1:] != codes[:-1]) | (games[1:] != games[:-1])))
    filled = np.logical_or.reduceat(trials.notna().to_numpy(), starts)
    settings = trials.iloc[starts, trials.columns.isin(named)].to_numpy(object).tolist()
    ends, known, tasks = [*starts[1:], len(trials)], {}, {}
    for start, end, cells, has in zip(starts, ends, settings, filled, strict=True):
        if (design := (repr(cells), has.tobytes())) not in known:
            rows = trials.iloc[start:end]
            is_whole = (rows.iloc[0].notna().to_numpy() == has).all()
            known[design] = _task_played(rows if is_whole else rows.bfill(), usual, versions, study)
        tasks[codes[start], int(games[start])] = known[design]
    return tasks


def likeliest_task(guess: Task, trials: pd.DataFrame, studies: Iterable[Study | None]) -> Task:
    """A task with a study's own settings, where one fits the file as well as the guess does."""
    for study in studies:
        for task in study.all_tasks if study and study.task_name == guess.name else ():
            if _fits(task, guess, trials, guess.options):
                return task
    return guess


def _fits(task: Task, guess: Task, rows: pd.DataFrame, options: int) -> bool:
    """Whether the task has these options and the guess's cues, and agrees with the rows."""
    guessed, cues, first = set(cue_names(guess)), set(cue_names(task)), rows.iloc[0]
    # Where cues do not tell a task, some may always be empty, as a withheld option's key is.
    shown = not guessed or all(cue in rows and rows[cue].notna().any() for cue in cues - guessed)
    stated = (name for name in recorded(task) if pd.notna(first.get(name)))
    agrees = all(_is_cell(getattr(task, name), first[name]) for name in stated)
    return task.options >= options and guessed <= cues and shown and agrees


def _is_cell(value: object, cell: object) -> bool:
    written = setting_cell(value)
    return written == cell or str(written).lower() == str(cell).lower()
