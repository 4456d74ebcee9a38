"""The one reader of trials files: gathers, types and checks the rows, and completes their record.

What a trial offered and showed is taken from the file. It is inferred here, and nowhere else,
where the file lacks it.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype

from emeraldlab.core.columns import SESSION_COLUMNS, choice_columns, distinct, trial_columns
from emeraldlab.core.errors import UserError
from emeraldlab.core.records import Column
from emeraldlab.core.task import Task
from emeraldlab.data.reading import checks, choices, recognition, screens
from emeraldlab.data.reading.cells import as_amounts, as_numbers, as_numbers_or_text, as_text
from emeraldlab.data.reading.gathering import gather, require
from emeraldlab.data.reading.headers import Names
from emeraldlab.data.reading.layout import Layout, matching
from emeraldlab.data.reading.screens import Wanted
from emeraldlab.data.tables import Table, read_table

TEXTS = ("part", "available", "layout", "choice_name", "cue", "feedback")
NUMBERS = (*checks.COUNTS, "shown_block_total")
OTHERS = ("game", "practice", "choice", "reward", "shown_reward", "gain", "loss", "rt_ms")
FLAGS = ("best", "forced")
LOWER_CASE = ("task", "source", "status")


class TrialsFile(NamedTuple):
    """A file's trials, or those of one of its parts, in the file's order."""

    table: Table
    task: Task | None
    """None where the file names a task whose code is not loaded."""

    part: str | None


def read_trials(
    source: Path | pd.DataFrame,
    kinds: Sequence[type[Task]],
    name: str = "",
    layout: Layout | None = None,
    wanted: Wanted | str = Wanted.EVERY_PART,
    played: Sequence[Task] = (),
) -> list[TrialsFile]:
    """The wanted parts of a file of these tasks. Messages call it `name`, or else by its path.

    `played` are the tasks of the study, where that is known.
    """
    layout = layout or Layout()
    names = _names(kinds, layout)
    table = gather(source, name or str(source), names, layout)
    if layout.where:
        kept = matching(table, layout.where, "--where")
        table.notes.append(f"--where keeps {kept.sum():,} of {len(kept):,} rows.")
        table = replace(table, rows=table.rows[kept].copy(deep=False))
    choices.tidy_responses(table, layout)
    if not table.is_export:
        offered = [table.column(column, "--offered") for column in layout.offered]
        meaningful = {*offered, *names.text_columns, *names.other_columns}
        table = screens.only_trials(table, layout, meaningful)
    files = [
        TrialsFile(rows, _read_part(rows, kinds, layout, played), part)
        for part, rows in screens.split_parts(table, wanted).items()
    ]
    checks.doubt_participants(table)
    # Finishers of a task that can skip trials need not have as many as each other.
    can_skip = any(not f.task or type(f.task).next_trial is not Task.next_trial for f in files)
    if not (layout.where or can_skip):
        checks.check_against_peers(table, is_file=isinstance(source, Path))
    return files


def read_participants(path: Path, name: str, answers: Collection[str]) -> pd.DataFrame:
    """The participants file that comes with an export. The columns of `answers` stay text."""
    text = {column.name for column in SESSION_COLUMNS if column.kind == "text"}
    text |= {"exclusion_reason", *answers}
    table = read_table(path, name, Names(text))
    for column in table.rows.columns:
        cells = table.rows[column]
        table.rows[column] = as_text(cells) if column in text else as_numbers_or_text(table, column)
    return table.rows.reset_index(drop=True)


def _names(kinds: Sequence[type[Task]], layout: Layout) -> Names:
    """Those that mean the same in any file, and those whose cells must stay as they were typed."""
    columns = [column for kind in kinds for column in _columns_of(kind.from_columns(()))]
    general = (*NUMBERS, *OTHERS, *FLAGS, "position")
    settings = {name for kind in kinds for name in kind.model_fields}
    layout.check_columns({*general, *TEXTS, *settings, *(column.name for column in columns)})
    texts = {*TEXTS, *(c.name for c in columns if c.kind == "text" and c.name not in settings)}
    texts |= {"choice"} if layout.options else set()
    return Names(texts, general, layout.columns)


def _columns_of(task: Task) -> list[Column]:
    telling = [Column(name, "") for name in recognition.telling_columns(task)]
    return distinct([*telling, *trial_columns([task], ())])


def _read_part(
    table: Table, kinds: Sequence[type[Task]], layout: Layout, played: Sequence[Task]
) -> Task | None:
    """Types and checks the table, and gives its task."""
    rows, kind = table.rows, recognition.kind_of(table, kinds, layout.task)
    task = None
    if kind:
        # In any other file, this task's columns (`State`, `Width`) are the researcher's own.
        known = [*(c.name for c in _columns_of(kind.from_columns(()))), *kind.model_fields]
        rows.columns = pd.Index(Names((), known).of(list(rows.columns), table.name))
        task = kind.from_columns(rows.columns)
        advice = " If it is of another task, such as a bandit, give --task bandit."
        require(table, recognition.telling_columns(task), f" of {kind.name}", advice)
    steps = choice_columns(task.steps if task else 1)
    require(table, steps)
    screens.number_trials(table, layout)
    choices.number_choices(table, layout, steps)
    choices.number_amounts(table, layout)
    # A stored file may be of a task that had a column of its own by one of these names.
    taken = {*type(task).model_fields, *(c.name for c in task.hidden_columns())} if task else set()
    for name in taken & {"forced", "available"} & set(rows.columns):
        rows[f"task_{name}"] = rows.pop(name)
    if task and "available" in rows:
        choices.number_offers(table, layout)
    flags = [name for name in FLAGS if task and name in rows]
    _convert(table, task, flags)
    if task and "options" in type(task).model_fields:
        checks.check_choices(table, steps)
    if task and len(rows):
        asked = 0 if layout.offered else len(layout.options)
        task = recognition.task_of_file(table, task, [t for t in played if type(t) is kind], asked)
        if asked and asked != task.options:
            has = f"the {task.name} task has {task.options} options here"
            raise UserError(f"--options: {has}, not {asked}.")
    checks.check_choices(table, steps, task.options if task else checks.MAX_COUNT)
    checks.check_rows(table, steps, flags)
    if task:
        checks.check_cues(table, task, steps)
    checks.merge_labels(table, task)
    for column in steps:
        if rows[column].hasnans:
            rows[column] = rows[column].astype("Int64")
    return task


def _convert(table: Table, task: Task | None, flags: Collection[str]) -> None:
    rows, columns = table.rows, _columns_of(task) if task else SESSION_COLUMNS
    texts = {*TEXTS, *(column.name for column in columns if column.kind == "text")}
    numbers = {*NUMBERS, *rows.filter(regex=r"^expected\d+$").columns}
    if task:
        numbers |= {*recognition.cue_names(task), *recognition.telling_columns(task)}
    for name in rows.columns:
        if name in texts:
            is_setting = task is not None and name in recognition.recorded(task)
            lower = name in LOWER_CASE or (is_setting and not table.is_export)
            rows[name] = as_text(rows[name], lower=lower)
        elif name in flags:
            rows[name] = as_amounts(table, name, screens.not_ours(name))
        elif name in numbers:
            rows[name] = as_numbers(table, name)
        else:
            rows[name] = as_numbers_or_text(table, name)


def in_playing_order(table: Table, task: Task, is_part: bool, doubts_blocks: bool) -> Table:
    """Sorted by participant, game and trial, with `game`, `game_trial` and the task's cues."""
    given = table.rows
    rows = given.assign(**{cue: None for cue in recognition.cue_names(task) if cue not in given})
    if "game" not in rows or rows["game"].isna().all():
        rows["game"] = 1
    # A trial that was missed at any step teaches nothing, not even where it led.
    steps = choice_columns(task.steps)
    answered = rows[steps].notna().all(axis=1)
    for column in steps:
        rows[column] = rows[column].astype("Int64").where(answered)
    rows["reward"] = rows["reward"].astype(float).where(answered)

    person = pd.factorize(rows["participant"], sort=True)[0]
    game, labels = pd.factorize(rows["game"], sort=True)
    if not is_numeric_dtype(labels):
        game = np.argsort(np.argsort(list(map(choices.natural_order, labels))))[game]
    # Where trials count on through the games, they give the order, whatever the games are called.
    restarts = np.isin(person, person[rows.duplicated(["participant", "trial"])])
    order = np.lexsort((rows["trial"], game * restarts, person))
    if (np.diff(order) != 1).any():
        rows, person, game, restarts = rows.take(order), person[order], game[order], restarts[order]
    changes = np.diff(game, prepend=game[:1]) * (np.diff(person, prepend=-1) == 0)
    if (changes < 0).any() or not is_integer_dtype(rows["game"]):
        rows["game"] = pd.Series(changes != 0, rows.index).groupby(person).cumsum() + 1
    games = rows.groupby([person, rows["game"]], sort=False)["trial"]
    if "game_trial" not in rows or rows["game_trial"].hasnans:
        # Numbers that already restart with each game stay, since its first rows may be missing.
        counts_on = ~restarts & (is_part | (rows["game"].groupby(person).transform("nunique") > 1))
        rows["game_trial"] = rows["trial"] - (games.transform("min") - 1) * counts_on

    if games.ngroups > len(set(zip(person.tolist(), game.tolist(), strict=True))):
        table.notes.append(
            "Some games are taken up again after others. Learners start afresh at each change of "
            "game: to have them go on, give --column cue=game --column game= (with no name)."
        )
    if doubts_blocks and "game" not in given and not table.is_export:
        table.notes.extend(
            f"Learners go on from one {name} to the next. If the options were new in each, give "
            f"--column game={name}."
            for name in given.columns
            if name.lower() in screens.LIKE_GAMES and rows[name].groupby(person).nunique().max() > 1
        )
    return replace(table, rows=rows)


def with_what_was_shown(
    table: Table, task: Task, find_games: Callable[[], recognition.Games]
) -> pd.DataFrame:
    """Adds `available`, `forced`, `feedback`, `delay`, `shown_reward` and `shown_block_total`."""
    rows = table.rows
    answered, has_record = rows["choice"].notna(), "shown_reward" in rows
    for name, kind in (("available", str), ("feedback", str), ("delay", float)):
        rows[name] = rows.get(name, pd.Series(index=rows.index, dtype=kind))
    is_forced = (rows.get("forced") == 1) & answered
    rows["available"] = rows["available"].mask(is_forced, rows["choice"][is_forced].astype(str))
    single = [offer for offer in rows["available"].dropna().unique() if "+" not in offer]
    rows["forced"] = (rows["available"].isin(single) | (rows.get("forced") == 1)).astype("int64")

    game = rows.groupby(["participant", "game"], sort=False).ngroup().to_numpy()
    is_stated = has_record and not rows[["feedback", "delay"]].isna().any(axis=None)
    tasks = [] if is_stated else list(find_games().values())
    if tasks:
        kinds = np.array([each.feedback for each in tasks])
        kinds = np.where(np.isin(kinds, checks.FEEDBACK), kinds, "immediate")
        given = rows["feedback"]
        is_mixed = (given.notna() & (given != "none")).groupby(game).transform("any")
        table.refuse(is_mixed & answered & given.isna(), "feedback", "what this trial showed")
        given = given.fillna(given.where(given == "delayed").groupby(game).transform("first"))
        rows["feedback"] = given.fillna(pd.Series(kinds[game], rows.index))
        delays = pd.Series(np.array([each.delay for each in tasks])[game], rows.index)
        rows["delay"] = rows["delay"].fillna(delays)
    rows["delay"] = rows["delay"].astype("int64")

    if not has_record:
        is_shown = rows["feedback"].isin(["immediate", "counterfactual"])
        rows["shown_reward"] = rows["reward"].where(is_shown)
    rows["shown_reward"] = rows["shown_reward"].astype(float).where(rows["feedback"] != "none")
    if "shown_block_total" not in rows:
        rows["shown_block_total"] = _block_totals(rows, game)
    rows["shown_block_total"] = rows["shown_block_total"].astype(float)
    if not has_record and type(task).reveal is not Task.reveal:
        _replay_feedback(rows, game, tasks)
    is_blank = rows["shown_reward"].isna() & rows["shown_block_total"].isna()
    is_unshown = answered & is_blank & (rows["feedback"] != "delayed")
    rows["feedback"] = rows["feedback"].mask(is_unshown, "none")
    _check_outcomes(table, task, game)
    return rows.reset_index(drop=True)


def _block_totals(rows: pd.DataFrame, game: np.ndarray) -> "pd.Series[float]":
    """On the last row of each delayed block, even if that trial was missed."""
    is_delayed = rows["feedback"] == "delayed"
    block = ((rows["game_trial"] - 1) // rows["delay"])[is_delayed]
    blocks = rows["reward"][is_delayed].groupby([game[is_delayed], block])
    totals = blocks.transform("sum").round(9).where(blocks.cumcount(ascending=False) == 0)
    return totals.reindex(rows.index)


def _replay_feedback(rows: pd.DataFrame, game: np.ndarray, tasks: list[Task]) -> None:
    """Asks a task with a `reveal` of its own what each trial showed."""
    options = range(1, max(task.options for task in tasks) + 1)
    outcomes = rows.reindex(columns=[f"outcome{n}" for n in options]).to_numpy(float).tolist()
    last = choice_columns(tasks[0].steps)[-1]
    trials = rows[["game_trial", last, "reward", "feedback", "delay"]].itertuples(index=False)
    shown = []
    for row, (number, choice, reward, kind, delay) in enumerate(trials):
        if not row or game[row] != game[row - 1]:
            task, withheld = tasks[game[row]], 0.0
            if kind != "none" and task.feedback in checks.FEEDBACK:
                task = task.model_copy(update={"feedback": kind, "delay": delay})
        paid = outcomes[row][: task.options]
        if pd.isna(choice) or kind == "none":
            closing, left = task.reveal(number, 1, [0] * len(paid), withheld)
            total = {k: v for k, v in (closing or {}).items() if k == "block_total"}
            feedback, withheld = total, left if total else withheld
        else:
            paid[choice - 1] = reward
            revealed, withheld = task.reveal(number, int(choice), paid, withheld)
            feedback = revealed or {}
        shown.append(feedback)
    for key in ("reward", "block_total"):
        rows[f"shown_{key}"] = [float(feedback.get(key, nan)) for feedback in shown]
    shows_all = np.array(["outcomes" in feedback for feedback in shown])
    kinds = rows["feedback"].replace("counterfactual", "immediate")
    rows["feedback"] = kinds.mask(shows_all, "counterfactual")


def _check_outcomes(table: Table, task: Task, game: np.ndarray) -> None:
    """Counterfactual feedback showed the outcome of each option on offer."""
    rows = table.rows
    shown = rows["choice"].notna() & (rows["feedback"] == "counterfactual")
    if not shown.any():
        return
    offers = rows["available"].fillna("")
    for option in range(1, task.options + 1):
        column = f"outcome{option}"
        listed = offers.isin([text for text in offers.unique() if str(option) in text.split("+")])
        is_due = shown & (listed | (offers == ""))
        if not is_due.any():
            continue
        require(table, [column], ", which counterfactual feedback needs")
        if table.is_export:
            # A game with fewer options leaves the others' columns empty.
            is_due &= listed | rows[column].notna().groupby(game).transform("any")
        table.refuse(is_due & rows[column].isna(), column, "the outcome that was shown")
        is_chosen = (rows["choice"] == option).fillna(False)
        differs = shown & is_chosen & ~np.isclose(rows[column].astype(float), rows["reward"])
        table.refuse(differs, "reward", f"the same as {column}, since option {option} was chosen")
