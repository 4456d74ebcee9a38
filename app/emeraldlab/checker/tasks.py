"""The promises that a task makes to the server, to simulations and to likelihoods."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from math import ceil, isclose
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from emeraldlab.agents.sitting import Sitting, study_of, table_of
from emeraldlab.checker import leaks
from emeraldlab.checker.findings import Finding, require, require_json, run_checks
from emeraldlab.core import columns
from emeraldlab.core.attachments import files_in
from emeraldlab.core.episode import Episode, Outcome, in_turn
from emeraldlab.core.paths import STATIC
from emeraldlab.core.records import Feedback, Observation, shown_amount
from emeraldlab.core.schedule import BY_OPTION, BY_TRIAL, PlannedTrial, Schedule, available
from emeraldlab.core.sheet import SheetFile
from emeraldlab.core.task import Task
from emeraldlab.data.reading.reader import read_trials
from emeraldlab.data.result_tables import write_table
from emeraldlab.study.loading.files import Folder

SAMPLE_TRIALS = 3_000
MIN_SCHEDULES = 20

TYPES = {"text": (str,), "integer": (int,), "number": (int, float)}


@dataclass
class Sample:
    """Seeded schedules of one condition, drawn once for all checks."""

    task: Task
    shown: Collection[str]

    def draw(self, seed: int) -> Schedule:
        return self.task.generate(np.random.default_rng(seed))

    @cached_property
    def schedules(self) -> list[list[PlannedTrial]]:
        count = max(MIN_SCHEDULES, ceil(SAMPLE_TRIALS / self.task.trials))
        return [self.draw(seed).trials() for seed in range(count)]

    @cached_property
    def games(self) -> list[list[Outcome]]:
        rng = np.random.default_rng(0)
        return [list(leaks.play(self.task, schedule, rng)) for schedule in self.schedules]

    def observe(self, trials: list[PlannedTrial]) -> list[Observation]:
        return [self.task.observe(dict(trial["cues"])) for trial in trials]


def check_task(tasks: Mapping[str, Task], shown: Collection[str] = ()) -> Iterator[Finding]:
    """`tasks` are a study's conditions. `shown` names observations that may be informative."""
    checks = {
        "Its settings are described, have defaults and survive storage": _settings,
        "A schedule has finite outcomes for every trial and option": _shapes,
        "A seed decides the whole schedule": _seeded,
        "The same choices always give the same game": _replays,
        "Its cues and hidden facts are described as columns": _columns,
        "An observation depends on its trial's cues alone": _pure,
        "Nothing hidden leaks into an observation": _no_leak,
        "Feedback adds up to the rewards, and shows nothing unseen": _feedback,
        "Its cues read back from a trials file": _round_trip,
        "Its JS module stands alone": _script,
    }
    return run_checks(checks, {name: Sample(task, shown) for name, task in tasks.items()})


def _settings(sample: Sample) -> None:
    task, kind = sample.task, type(sample.task)
    require(isinstance(task.options, int) and task.options > 1, "`options` must be 2 or more.")
    for name, field in kind.model_fields.items():
        require(not field.is_required(), f"The setting {name} needs a default.")
        require(field.description, f"The setting {name} needs a docstring on the line below it.")
    for name in task.recorded_settings:
        require(name in kind.model_fields, f"recorded_settings names {name}, which is no setting.")
    given = files_in(task)
    given += files_in([file.named for file in given if isinstance(file, SheetFile)])
    files = {str(file): file.data for file in given}
    stored = kind.model_validate(task.model_dump(mode="json"), strict=False, context=files.get)
    require(stored.model_dump() == task.model_dump(), "Its settings change when stored as JSON.")
    require_json(task.display(), "display()")


def _shapes(sample: Sample) -> None:
    schedule, task = sample.draw(0), sample.task
    require(isinstance(schedule, Schedule), "generate() must return an emeraldlab.Schedule.")
    drawn = (vars(sample.draw(seed)).items() for seed in range(MIN_SCHEDULES))
    given = [{name for name, value in fields if value is not None} for fields in drawn]
    varying = ", ".join(sorted(set.union(*given) - set.intersection(*given) - {"layout"}))
    problem = f"Give `{varying}` in every schedule or in none, since the first decides the columns."
    require(not varying, problem)
    places = task.options if schedule.offer is None else np.shape(schedule.offer)[-1]
    table, column = (task.trials, places), (task.trials,)
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys((*BY_OPTION, "available", "offer"), table)
    fields = ((name, getattr(schedule, name)) for name in (*shapes, *BY_TRIAL))
    arrays = [(name, a, shapes.get(name, column)) for name, a in fields if a is not None]
    arrays += [(name, a, column) for name, a in (*schedule.cues.items(), *schedule.hidden.items())]
    for name, array, shape in arrays:
        found = array.shape if isinstance(array, np.ndarray) else type(array).__name__
        require(found == shape, f"`{name}` must be a NumPy array of shape {shape}, not {found}.")
    for name, array, _ in arrays[:2]:
        require(array.dtype.kind in "iuf", f"`{name}` must hold numbers, not {array.dtype}.")
    require(
        schedule.offer is None or (schedule.layout is None and schedule.available is None),
        "`offer` replaces `layout` and `available`. Give it alone.",
    )
    require(
        task.feedback != "delayed" or (schedule.feedback is None and schedule.earns is None),
        "Delayed feedback sums whole blocks, so its trials cannot differ in `feedback` or `earns`.",
    )
    for trials in sample.schedules:
        require_json(trials, "A schedule")
        for trial in trials:
            _require_possible(task, trial)


def _require_possible(task: Task, trial: PlannedTrial) -> None:
    places, offer = list(range(1, len(trial["outcomes"]) + 1)), trial.get("offer", [1])
    is_order = sorted(trial["layout"]) == places
    require(is_order, "Each row of `layout` must be an order of all options.")
    require(trial.get("available") != [], "Each row of `available` must offer at least one option.")
    require(
        offer and len(set(offer)) == len(offer) and 0 < min(offer) <= max(offer) <= task.options,
        "Each row of `offer` must hold different options, from 1, and then any zeros.",
    )
    require(min(trial.get("losses", [0])) >= 0, "`losses` must be 0 or more.")
    is_known = trial.get("feedback", "none") in ("immediate", "counterfactual", "none")
    require(is_known, "`feedback` must hold immediate, counterfactual or none.")
    is_offered = trial.get("withheld", 0) in (0, *available(trial))
    require(is_offered, "`withheld` must be 0 or one that is on offer.")
    has_text = "page" not in trial or trial["page"] in task.page_texts()
    require(has_text, "`page` must be None or a key of page_texts().")


def _seeded(sample: Sample) -> None:
    same = (sample.draw(seed).trials() == sample.schedules[seed] for seed in range(MIN_SCHEDULES))
    require(all(same), "The same seed gave two schedules. Draw every random number from `rng`.")


def _replays(sample: Sample) -> None:
    if sample.task.depends_on_choices():
        for schedule in sample.schedules[:3]:
            leaks.require_replay(sample.task, schedule)


def _columns(sample: Sample) -> None:
    task = sample.task
    first = next(step.played for step in sample.games[0] if step.played and step.choice)
    columns.check_column_names(task, (), columns.schedule_columns(task, sample.draw(0)))
    exported = {name: cell for name, cell in first["hidden"].items() if not name.startswith("_")}
    for method, described, cells in (
        ("cue_columns", task.cue_columns(), first["cues"]),
        ("hidden_columns", task.hidden_columns(), exported),
    ):
        names = sorted(column.name for column in described)
        problem = f"{method}() describes {names}, but the schedule has {sorted(cells)}."
        require(names == sorted(cells), problem)
        for column in described:
            cell, problem = cells[column.name], f"The column {column.name} is described as"
            fits = cell is None or type(cell) in TYPES[column.kind]
            require(fits, f"{problem} {column.kind}, but holds {cell!r}.")


def _pure(sample: Sample) -> None:
    trials = sample.draw(0).trials()
    before = deepcopy((sample.observe(trials), sample.task.display()))
    require(isinstance(before[0][0], dict), "observe() must return a dictionary.")
    require_json(before[0], "An observation")
    for seed in range(1, 6):
        sample.draw(seed)
        require(
            (sample.observe(trials[::-1])[::-1], sample.task.display()) == before,
            "observe() or display() changed after another schedule was drawn, or with the order "
            "of trials. They may use only the settings and the cues.",
        )


def _no_leak(sample: Sample) -> None:
    task, rng = sample.task, np.random.default_rng(0)
    if task.depends_on_choices():
        for schedule in sample.schedules[:MIN_SCHEDULES]:
            leaks.require_blindness(task, schedule, sample.shown, rng)
    # Trials of many participants, so that what one of them could learn is no leak.
    for number in range(1, task.steps + 1):
        steps = [step for played in sample.games for step in played if len(step.choices) == number]
        seen = sample.observe([step.offered for step in steps])
        leaks.require_no_leak(steps, seen, sample.shown, in_part=task.depends_on_choices())


def _feedback(sample: Sample) -> None:
    task = sample.task
    if task.depends_on_choices():
        steps = [step for played in sample.games for step in played]
        leaks.require_blind_items(task, steps, sample.shown)
    plan = sample.schedules[0]
    played = list(Episode(task, plan).play(in_turn))
    shown = [step.feedback for step in played]
    require_json(shown, "Feedback")
    total = sum(map(shown_amount, shown))
    earned = sum(step.reward or 0 for step in played if step.feedback != {})
    adds_up = isclose(total, earned, abs_tol=1e-4)
    require(adds_up, f"The feedback adds up to {total:g}, but the rewards to {earned:g}.")

    def revealed(change: Callable[[int, Outcome, int], float]) -> list[Feedback]:
        """Of each step alone, with an amount added to each option's outcome."""
        block_sum, feedback = 0.0, []
        for number, step in enumerate(each for each in played if each.played):
            outcomes = enumerate(step.offered["outcomes"], 1)
            paid = [round(amount) + change(number, step, option) for option, amount in outcomes]
            if step.choice and "feedback" not in step.offered:
                now, block_sum = task.reveal(number + 1, step.choice, paid, block_sum)
                feedback.append(now)
        return feedback

    usual = revealed(lambda *_: 0)
    if task.feedback != "counterfactual":
        problem = "Feedback changes with the outcome of an option that was not chosen."
        require(revealed(lambda _, step, option: option != step.choice) == usual, problem)
    if task.feedback == "delayed" and min(task.delay, task.fewest_trials()) > 1:
        moved = revealed(lambda number, *_: {0: 1, 1: -1}.get(number, 0))
        require(moved == usual, "Delayed feedback gives away a single reward.")


def _round_trip(sample: Sample) -> None:
    task, study, rng = sample.task, study_of(sample.task), np.random.default_rng(0)
    sitting = Sitting(study, "a", next(iter(study.levels)), {}, rng)
    trials: list[PlannedTrial] = []
    while not sitting.episode.is_over:
        trials += filter(None, [sitting.answer(int(rng.choice(sitting.episode.available))).played])
    with TemporaryDirectory() as folder:
        path = Path(folder, "trials.csv")
        write_table(path, table_of(list(sitting.pieces()), study.columns))
        [file] = read_trials(path, [type(task)], "Its trials file", played=[task])
    for trial, row in zip(trials, file.table.rows.to_dict("records"), strict=True):
        for cue, value in trial["cues"].items():
            is_close = isinstance(value, float) and isclose(row[cue], value)
            problem = f"The cue {cue} was {value!r}, and read back as {row[cue]!r}."
            require(value is None or is_close or row[cue] == value, problem)


def _script(sample: Sample) -> None:
    script = sample.task.script
    source = Folder(script.parent).text(script.name)
    require("export default" in source, f"{script} must `export default` a function of the kit.")
    require(
        script.is_relative_to(STATIC) or not re.search(r"^\s*import\b", source, re.MULTILINE),
        f"{script} is stored with the study as one file, so it cannot import another.",
    )
