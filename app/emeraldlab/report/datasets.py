"""Arranges each DATA for the report: its conditions, their people and the design they played."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, get_args

import pandas as pd

from emeraldlab.core.columns import setting_cell
from emeraldlab.core.errors import UserError
from emeraldlab.core.records import Status
from emeraldlab.core.task import Task
from emeraldlab.data.reading.recognition import cells_of
from emeraldlab.data.sources.opening import Data
from emeraldlab.fitting.visits import VISIT, Visits
from emeraldlab.report.scoring import scored
from emeraldlab.study.loading.task_parts import ONLY_CONDITION
from emeraldlab.study.schema.frozen import Questionnaire, Study

Scoring = Callable[[pd.DataFrame, int], pd.DataFrame]
LARGEST = 1e30
WITHIN = "game condition"
_FILE = re.compile(r"(?:.*/)?(.+)\.(?:csv|tsv|xlsx)", re.IGNORECASE)
_SETTING = re.compile(r"([\w.-]+)=(.*?)(?= [\w.-]+=|$)")


@dataclass(frozen=True)
class Group:
    """The people analysed in one condition of one study."""

    label: str
    trials: pd.DataFrame
    """Scored and in order, with the missed ones and those that `is_forced` marks. `trial` counts
    within the game."""

    tasks: list[Task]
    """The settings played: none if unknown, several where versions are pooled or they vary."""

    agents: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The same trials of each fitted model's agents, the leader's first, once they have played."""

    @property
    def members(self) -> pd.Index:
        return self.trials.set_index("participant").index.unique()


@dataclass(frozen=True)
class Dataset:
    """One part of one DATA."""

    name: str
    data: Data
    studies: list[Study]
    """This part in the versions that were played, oldest first, where they are known."""

    sessions: list[Study]
    """The same versions with all their parts."""

    within: list[str]
    """The columns whose value varies over a person's games."""

    people: pd.DataFrame
    """Everyone who enrolled, by participant: `condition`, `status`, the `group` that this part
    puts them in, whether they are `analysed` and `flagged`, and the participants file's columns."""

    everyone: pd.DataFrame
    """Their scored trials, with `condition` and the planned number of `trials`."""

    labels: dict[str, str]
    """The name of each condition of the whole session, empty ones included."""

    groups: list[Group]
    suffix: str
    """What tells this study's files from another's: empty if it is the only one."""

    @property
    def prefix(self) -> str:
        return f"{self.name}: " * bool(self.suffix)

    @property
    def analysed(self) -> pd.DataFrame:
        return self.people[self.people["analysed"]]

    @property
    def trials(self) -> pd.DataFrame:
        return self.trials_of(self.people["analysed"])

    @property
    def forms(self) -> list[Questionnaire]:
        """The questionnaires, each as the latest version has it."""
        parts = (part for study in self.sessions for part in study.parts)
        return list({part.name: part for part in parts if isinstance(part, Questionnaire)}.values())

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The questionnaire scores of those analysed."""
        people = self.analysed
        names = people.columns.intersection([name for form in self.forms for name in form.sums()])
        scores = {name: pd.to_numeric(people[name], errors="coerce") for name in names}
        return pd.DataFrame(scores).dropna(axis=1, how="all")

    def samples(self) -> dict[str, pd.Index]:
        """Those analysed and, since careless responding fakes correlations, the unflagged ones."""
        people = self.analysed
        careful = {"Without the flagged": people.index[~people["flagged"]]}
        return {"Everyone": people.index} | (careful if people["flagged"].any() else {})

    @property
    def heading(self) -> str:
        return self.name if self.prefix else ""

    def trials_of(self, chosen: pd.Series) -> pd.DataFrame:
        return self.everyone[self.everyone["participant"].isin(self.people.index[chosen])]

    def by_group(self, values: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Splits a table that has a row per participant."""
        return {group.label: values.reindex(group.members) for group in self.groups}


def names_of(sources: Sequence[Data]) -> Iterator[tuple[str, str]]:
    """Each one's name in the report, and the suffix of its files."""
    repeats = Counter(data.name for data in sources)
    files_differ = len({data.file_name for data in sources}) == len(sources)
    for number, data in enumerate(sources, 1):
        mark = f" ({data.file_name if files_differ else number})" * (repeats[data.name] > 1)
        yield data.name + mark, f"-{number}" * (len(sources) > 1)


def ordered(values: pd.Series, task: Task) -> pd.Series:
    """A column as levels: numbers by size, and words as the task lists them."""
    names = {value: str(setting_cell(value)) for value in values.dropna().astype(object).unique()}
    short = {value: stem(name) for value, name in names.items()}
    texts = values.astype(object).map(short if len(set(short.values())) == len(short) else names)
    levels = sorted(texts.dropna().unique(), key=lambda text: _order(f"{values.name}={text}", task))
    return texts.astype(pd.CategoricalDtype(levels, ordered=True))


def stem(value: str) -> str:
    """A file's name without its folder and ending. Anything else stays as it is."""
    return found[1] if (found := _FILE.fullmatch(value)) else value


def all_groups(datasets: Sequence[Dataset]) -> list[Group]:
    return [group for dataset in datasets for group in dataset.groups]


def arrange(data: Data, name: str, suffix: str = "", score: Scoring = scored) -> Dataset:
    """`name` and `suffix` are from `names_of`, and `score` is that of the task's report."""
    trials, within = data.all_trials, data.within
    rewards = trials.filter(regex=r"^(reward|(outcome|expected)\d+)$").select_dtypes("number")
    if (size := rewards.abs().max().max()) > LARGEST:
        raise UserError(f"{name} has a reward of {size:.3g}. A report takes up to {LARGEST:g}.")
    if isinstance(data, Visits):
        trials, within = _visits_taken(data), [VISIT, *within]
    if _condition_varies(trials):
        trials, within = trials.rename(columns={"condition": WITHIN}), [WITHIN]
    trials = trials.assign(condition=_conditions(trials, data.task))
    trials = trials.assign(trial=trials["game_trial"], is_forced=trials["forced"] == 1)
    people = _people(data, trials)
    versions = _versions(data, trials)
    everyone = score(trials.assign(trials=_lengths(trials, versions, within)), data.task.options)
    taken = everyone[everyone["participant"].isin(people.index[people["analysed"]])]
    played = sorted(set(taken["study_version"]) & versions.keys() if data.versions else versions)
    studies = [versions[number] for number in played]
    sessions = [data.sessions[number] for number in played] if data.versions else studies

    planned = [condition for study in studies for condition in study.conditions]
    conditions = sorted({*planned, *people["condition"]}, key=lambda c: _order(c, data.task))
    prefix = f"{name}: " if suffix else ""
    in_part = {condition: _in_part(condition, data) for condition in conditions}
    names = _labels(list(dict.fromkeys(in_part.values())), name, prefix)
    people["group"] = people["condition"].map(in_part).map(names)
    people["flagged"] = _flagged(people, sessions)
    members = dict(iter(taken.groupby(taken["condition"].map(in_part))))
    tasks: dict[str, list[Task]] = {key: [] for key in names}
    for study, condition in product(studies, conditions):
        tasks[in_part[condition]] += cells_of(study, condition)
    groups = [Group(names[key], members[key], tasks[key]) for key in names if key in members]
    labels = _labels(conditions, name, prefix)
    return Dataset(name, data, studies, sessions, within, people, everyone, labels, groups, suffix)


def _visits_taken(data: Visits) -> pd.DataFrame:
    """Whoever is analysed has only the visits that are, and the condition of the first of them."""
    trials, keys = data.all_trials, ["participant", VISIT]
    is_taken = trials.set_index(keys).index.isin(data.trials.set_index(keys).index)
    trials = trials[is_taken | ~trials["participant"].isin(data.trials["participant"])]
    firsts = trials.filter(["condition", "status"]).groupby(trials["participant"])
    return trials.assign(**firsts.transform("first")) if "study_version" in trials else trials


def _in_part(condition: str, data: Data) -> str:
    """A condition without the settings that only the session's other parts have."""
    if not data.part or "study_version" not in data.trials:
        return condition
    known = [study.main for study in (*data.versions.values(), data.design) if study]
    varied = [n for part in known for n in part.varied] if known else type(data.task).model_fields
    settings = ((k.removeprefix(f"{data.part}."), v) for k, v in _SETTING.findall(condition))
    return " ".join(f"{key}={value}" for key, value in settings if key in varied) or ONLY_CONDITION


def _flagged(people: pd.DataFrame, sessions: Sequence[Study]) -> pd.Series:
    """Who raised a quality flag, or failed even one attention check."""
    flagged = people.reindex(columns=["flags"])["flags"].notna()
    questions = {name: each for study in sessions for name, each in study.open_questions().items()}
    for name in people.columns.intersection(list(questions)):
        if expected := questions[name].expected:
            flagged |= people[name].notna() & (people[name].astype(str) != expected)
    return flagged


def _condition_varies(trials: pd.DataFrame) -> bool:
    """Whether another lab's `condition` changes between the games of most people."""
    if "condition" not in trials or "study_version" in trials:
        return False
    in_game = trials.groupby(["participant", "game"])["condition"].nunique()
    in_person = trials.groupby("participant")["condition"].nunique()
    return bool(in_game.max() == 1 and (in_person > 1).mean() > 0.5)


def _conditions(trials: pd.DataFrame, task: Task) -> pd.Series:
    """Each row's condition. A file without that column has the settings in which people differ."""
    if "condition" in trials and trials["condition"].notna().any():
        names = trials["condition"]
    else:
        names = pd.Series("", index=trials.index, dtype=str)
        for setting in sorted(set(task.recorded_settings) & set(trials.columns)):
            is_steady = trials.groupby("participant")[setting].nunique().max() == 1
            if is_steady and trials[setting].nunique() > 1:
                names += (f" {setting}=" + trials[setting].astype(str)).fillna("")
        names = names.str.strip().where(names != "")
    by_person = names.groupby(trials["participant"])
    if (mixed := by_person.nunique() > 1).any():
        raise UserError(
            f"Participant '{mixed.idxmax():.60}' is in several conditions, though most are in one "
            "or it changes within a game. Correct `condition`, add a `game` column, or give each "
            "condition's rows as a file of their own."
        )
    return by_person.transform("first").fillna(ONLY_CONDITION)


def _people(data: Data, trials: pd.DataFrame) -> pd.DataFrame:
    people = trials.reindex(columns=["participant", "condition", "status"])
    people = people.groupby("participant").first()
    if data.participants is not None and len(data.participants):
        people = people.combine_first(data.participants.groupby("participant").first())
    if data.absent:
        names = [f"absent {number}" for number in range(len(data.absent))]
        people = pd.concat([people, pd.DataFrame(data.absent, names, ["condition", "status"])])
    return people.assign(
        condition=people["condition"].fillna(ONLY_CONDITION),
        status=people["status"].astype(object).fillna(Status.FINISHED.value),
        analysed=people.index.isin(data.trials["participant"]),
    )


def _versions(data: Data, trials: pd.DataFrame) -> dict[int, Study]:
    """The export's frozen versions, or else the study that was named, if it fits the trials."""
    given = data.design
    if data.versions or given is None:
        return data.versions
    if "study" in trials and set(trials["study"].dropna()) - {given.name}:
        return {}
    for condition, rows in trials.groupby("condition"):
        finished = rows[rows["status"] == Status.FINISHED] if "status" in rows else rows
        # With nobody finished it is NaN, which is neither too short nor too long.
        most, tasks = finished["trial"].astype(float).max(), cells_of(given, str(condition))
        if all(most < t.fewest_trials() for t in tasks) or all(most > t.trials for t in tasks):
            return {}
    return {1: given}


def _lengths(trials: pd.DataFrame, versions: dict[int, Study], within: list[str]) -> pd.Series:
    """Each game's planned number of trials: the study's, or else the most that any like it had."""
    design = trials.reindex(columns=["study_version", "condition", *within])
    lengths = trials["trial"].groupby(list(dict(design).values()), dropna=False).transform("max")
    for number, study in versions.items() if not within else ():
        planned = trials["condition"].map({name: task.trials for name, task in study.tasks.items()})
        lengths = planned.where(design["study_version"].fillna(number) == number).fillna(lengths)
    return lengths.astype(int)


def _order(condition: str, task: Task) -> list[tuple[float, str]]:
    """Sorts numbers by size, and words as the task lists them: immediate before delayed."""
    ranks = []
    for setting, value in _SETTING.findall(condition):
        declared = type(task).model_fields.get(setting.rpartition(".")[2])
        words: tuple[Any, ...] = get_args(declared.annotation) if declared else ()
        size = float(value) if re.fullmatch(r"-?\d+(\.\d+)?", value) else 0
        ranks.append((words.index(value) if value in words else size, value))
    return [*ranks, (0, condition)]


def _labels(conditions: Sequence[str], study: str, prefix: str) -> dict[str, str]:
    """`feedback=delayed noise_sd=5` reads "delayed, noise_sd=5", unless that is ambiguous."""
    if conditions == [ONLY_CONDITION]:
        return {ONLY_CONDITION: study}
    names = {
        condition: ", ".join(
            stem(value)
            if _FILE.fullmatch(value) or (value.isalpha() and value not in ("true", "false"))
            else f"{setting}={value}"
            for setting, value in _SETTING.findall(condition)
        )
        if _SETTING.match(condition)
        else condition
        for condition in conditions
    }
    distinct = len(set(names.values())) == len(names)
    return {name: prefix + (short if distinct else name) for name, short in names.items()}
