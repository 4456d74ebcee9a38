"""What the report, and `power`, know of any task. A task's own report declares what differs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import pandas as pd
from numpy.typing import NDArray

from emeraldlab.core.columns import setting_cell
from emeraldlab.core.errors import UserError
from emeraldlab.core.schedule import Schedule
from emeraldlab.core.task import Task
from emeraldlab.report.datasets import Dataset, stem
from emeraldlab.report.page import Page
from emeraldlab.report.scoring import by_person, free, or_reward, scored
from emeraldlab.report.sections import behaviour, kinds
from emeraldlab.report.statistics import Estimate, one_sample

Item = Callable[[Page, Sequence[Dataset]], None] | str
"""A `Measure`, a `Curve`, anything else that adds to the page, or a note."""

Contrasts = Mapping[str, tuple[Sequence[str], Sequence[str]]]
"""By name, two families of models to compare."""


@dataclass(frozen=True)
class Analysis:
    """A section of the report, for the datasets that it applies to."""

    title: str
    items: Sequence[Item]
    method: str | Callable[[Dataset], str] = ""
    """Its sentences in the methods."""

    applies: Callable[[Dataset], bool] = lambda _: True


class Score(NamedTuple):
    """One number that sums a person up."""

    words: str
    of: Callable[[pd.DataFrame], pd.Series]
    """From scored trials, each participant's value."""

    is_effect: bool = False
    """Whether the task is there to show that it differs from 0."""


class Window(NamedTuple):
    """Trials from the first to the last, both included."""

    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.first}–{self.last}" if self.first <= self.last else "none"


class TaskReport:
    description: ClassVar[str] = "In the {task.name} task they chose among {task.options} options."
    """What participants did, as far as it is known without the study's settings."""

    settings: ClassVar[str] = ""
    """A sentence with a {placeholder} for each setting. Without one, all settings are listed."""

    open_points: ClassVar[str] = ""
    """What the task's paper leaves open."""

    paper_model: ClassVar[str | None] = None
    """The model that plays in `power`, and whose parameters are compared across groups."""

    curve_column: ClassVar[str] = "reward"
    """What fitted agents' curves show, where the file has it."""

    window_names: ClassVar[Sequence[str]] = ()
    """The windows of trials that a researcher may move."""

    headline: ClassVar[Sequence[str]] = ()
    """The scores, besides reward, that are set beside people's other parts and questionnaires."""

    crossed: ClassVar[Mapping[str, Sequence[str]]] = {}
    """A setting with the two levels that the task compares, then one that may change their gap."""

    before: ClassVar[Sequence[Analysis]] = ()
    after: ClassVar[Sequence[Analysis]] = ()
    """Its own sections, on either side of the usual ones."""

    def __init__(self, windows: Mapping[str, Window] | None = None) -> None:
        self.windows = dict(windows or {})

    def score(self, trials: pd.DataFrame, options: int) -> pd.DataFrame:
        """Adds what chance would have given, and any column that the task's analyses share."""
        return scored(trials, options)

    def scores(self) -> dict[str, Score]:
        """By the name that `power --measure` takes."""
        return {
            "reward": Score(behaviour.GAIN, lambda rows: by_person(rows, rows["above_chance"])),
            "best": Score(behaviour.EDGE, lambda t: by_person(t, t["best"] - t["best_chance"])),
        }

    def compared(self, tasks: Sequence[Task]) -> list[str]:
        """The scores on which `power` compares these settings, unless the researcher says."""
        return list(self.scores())[:1]

    def factors(self, task: Task) -> dict[str, list[Any]]:
        """The columns, with their levels, that `power` compares within a game of this `task`."""
        return {}

    def check(self, task: Task) -> None:
        """Raises if the researcher's windows do not suit these settings."""

    def analyses(self, datasets: Sequence[Dataset]) -> list[Analysis]:
        # Where all means drift upwards, rewards rise with no learning.
        reward = or_reward("above_chance", *(dataset.trials for dataset in datasets))
        trends = partial(behaviour.trends, {n: behaviour.WORDS[n] for n in (reward, "best")})
        return [
            *self.before,
            Analysis("Performance", [behaviour.performance, behaviour.REWARD_CURVE]),
            Analysis("Learning", [behaviour.BEST_CURVE, trends]),
            Analysis("Kinds of trial", [kinds.add], kinds.method, kinds.has_kinds),
            *self.after,
        ]

    def within(self, dataset: Dataset) -> list[str]:
        """What varies over a person's games, and is not compared by `analyses` already."""
        return dataset.within

    def main_results(self, trials: pd.DataFrame) -> dict[str, Estimate]:
        """What to repeat with and without those left out, besides the test against chance."""
        effects = (score for score in self.scores().values() if score.is_effect)
        return {score.words: one_sample(score.of(trials)) for score in effects}

    def planned(self, task: Task, rows: pd.DataFrame) -> Schedule | None:
        """Where trials depend on choices: one game's schedule before any, if its rows hold it."""
        return None

    def contrasts(self, models: Sequence[str]) -> Contrasts:
        """`models` are those fitted, best first."""
        return {}

    def published(self, page: Page, datasets: Sequence[Dataset]) -> None:
        """Adds a section with the paper's own results, if a design matches."""

    def settings_sentences(self, tasks: Sequence[Task]) -> str:
        """The settings of the study's conditions, in words."""
        values = {name: levels(tasks, name) for name in type(tasks[0]).model_fields}
        listed = "; ".join(f"{n} {values[n]}" for n in values if n not in Task.model_fields)
        return self.settings.format_map(values) or f"Its settings were: {listed}." * bool(listed)

    def person_scores(self, trials: pd.DataFrame) -> pd.DataFrame:
        """A row per participant, with their reward and the headline scores, named in words."""
        rows, scores = free(trials), self.scores()
        reward = behaviour.rewards(rows).groupby(rows["participant"]).mean()
        return reward.assign(**{scores[key].words: scores[key].of(trials) for key in self.headline})


def check_windows(windows: Mapping[str, Window], reports: Sequence[TaskReport]) -> None:
    for name in windows.keys() - {name for report in reports for name in report.window_names}:
        raise UserError(f"--{name.replace('_', '-')}: this task has no such window of trials.")


def filled(rows: pd.DataFrame, names: list[str]) -> NDArray[Any] | None:
    """These columns as (row, column), unless a cell is missing."""
    cells = rows.reindex(columns=names)
    return cells.to_numpy(float) if cells.notna().all(axis=None) else None


def levels(tasks: Sequence[Task], setting: str) -> str:
    """A setting's value, or such as "5 or 10" where conditions differ."""
    *others, last = {stem(str(setting_cell(getattr(task, setting)))): 0 for task in tasks} or [""]
    return f"{', '.join(others)}{' or ' * bool(others)}{last}".replace("+", ", ")
