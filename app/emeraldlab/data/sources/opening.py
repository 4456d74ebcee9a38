"""Opens DATA for every analysis: one part's trials, of the people who are to be analysed."""

import warnings
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.records import Status
from emeraldlab.core.task import Task
from emeraldlab.data.reading import reader, recognition
from emeraldlab.data.reading.checks import check_against_study
from emeraldlab.data.reading.layout import FileLayout as FileLayout
from emeraldlab.data.reading.layout import Layout
from emeraldlab.data.reading.recognition import Versions
from emeraldlab.data.reading.screens import Wanted
from emeraldlab.data.sources.locations import Files, located
from emeraldlab.study.loading.loader import load_study
from emeraldlab.study.schema.frozen import Study
from emeraldlab.tasks.registry import loadable_tasks

DataSource = str | Path | pd.DataFrame
EVERYONE = "all"
PART_RULES = ("rounds", "order", "deadline_ms", "feedback_ms", "pause_ms", "same_schedule")
VISITS = "For two visits of the same people, give `fit` a file for each, and --retest."
REASONS: dict[str, str] = {
    Status.PLAYING: "still playing",
    Status.TIMED_OUT: "timed out",
    Status.FAILED_QUIZ: "failed the quiz",
    Status.WITHDREW: "withdrew",
}


class Reading(FileLayout, total=False):
    """The keywords of every function that analyses DATA."""

    token: str | None
    """The API token for an export's address."""

    include: Collection[str]
    """Statuses to take besides finished, or `all`."""

    pool_versions: bool
    """Whether to take versions or studies together although their settings may differ."""

    study: str | Path | Study | None
    """Brings a user's task, and the settings that a trials file does not record."""


@dataclass(frozen=True)
class Data:
    trials: pd.DataFrame
    """The people taken, sorted by participant, game and trial. It always has the task's cues,
    `game`, `game_trial`, `available`, `forced`, `feedback`, `delay`, `shown_reward` and
    `shown_block_total`. A missed trial has no `choice` or `reward`, and may lack cues."""

    task: Task
    """Its cues and options fit the file. Its other settings need not be those that were played."""

    all_trials: pd.DataFrame
    """The same for everyone."""

    left_out: dict[str, str]
    """The reason, by participant."""

    participants: pd.DataFrame | None
    versions: Versions
    """The frozen versions that came with the trials, each with this part alone."""

    design: Study | None
    """The study that the caller named, likewise."""

    name: str
    """The study's, or else the file's."""

    file_name: str
    part: str | None = None
    task_is_known: bool = True
    """False where neither a study nor any column tells the task, and so the rewards' scale."""

    notes: list[str] = field(default_factory=list)
    """What the researcher should know about how the file was read."""

    absent: list[tuple[str, str]] = field(default_factory=list)
    """The condition and status of each person who consented and has no row, as the erased."""

    sessions: Versions = field(default_factory=dict)
    """The frozen versions with all their parts."""

    layout: Layout = field(default_factory=Layout)

    def without_codes(self, values: pd.Series, column: str) -> pd.Series:
        """A score's values, less those said to be missing. Raises for any other, such as -999."""
        return self.layout.without_codes(values, f"The column {column}")

    @property
    def within(self) -> list[str]:
        """The settings that vary over a person's games."""
        return recognition.varied_within(self.all_trials, self.task)

    def tasks_by_game(self) -> recognition.Games:
        """By participant and game, the task played, whose settings may shape what was observed."""
        return recognition.by_game(self.trials, self.task, self.versions, self.design)


def load(
    path_or_url: str | Path, token: str | None = None, **layout: Unpack[FileLayout]
) -> pd.DataFrame:
    """Everyone's trials with every column, in the file's order.

    Args:
        path_or_url: A file, a folder of files, a folder that `share` wrote, or an export's address.
        token: The API token for an export. By default, EMERALDLAB_API_TOKEN if the address is on
            this computer or on the server that EMERALDLAB_SERVER names.
        **layout: How to read another lab's file, and which rows to take: `columns`, `options`,
            `offered`, `missed`, `missing`, `genuine`, `where`, `no_feedback`, `task` and `part`,
            as `FileLayout` describes them.
    """
    _check_keywords(layout, FileLayout.__annotations__)
    with located(path_or_url, token, siblings=False) as files:
        wanted = layout.get("part") or Wanted.EVERY_PART
        kinds = loadable_tasks()
        parts = reader.read_trials(files.trials, kinds, files.name, Layout(layout), wanted)
    for note in dict.fromkeys(parts[0].table.notes):
        warnings.warn(note, stacklevel=2)
    rows = parts[0].table.rows
    if len(parts) > 1:
        rows = pd.concat(part.table.rows for part in parts).sort_index()
        order = {name: place for place, name in enumerate(parts[0].table.headings)}
        rows = rows[sorted(rows.columns, key=lambda name: order.get(name, len(order)))]
    rows.index = pd.RangeIndex(len(rows))
    return rows


def as_data(data: DataSource | Data, **reading: Unpack[Reading]) -> Data:
    """For the Python interface, which says in warnings what commands print."""
    if isinstance(data, Data):
        return data
    opened = open_data(data, **reading)
    for note in opened.notes:
        warnings.warn(note, stacklevel=3)
    return opened


def open_data(source: DataSource, **reading: Unpack[Reading]) -> Data:
    """The part that is named, or else the one that is no practice."""
    return _open(source, reading.get("part") or Wanted.THE_ONE, reading)[0]


def open_parts(source: DataSource, **reading: Unpack[Reading]) -> list[Data]:
    """The part that is named, or else all that are no practice."""
    return _open(source, reading.get("part") or Wanted.NO_PRACTICE, reading)


def open_visits(
    first: DataSource, second: DataSource, **reading: Unpack[Reading]
) -> tuple[Data, Data]:
    """Two visits to one task, in which a person has the same `participant`."""
    before, after = open_data(first, **reading), open_data(second, **reading)
    if before.task.name != after.task.name:
        raise UserError(
            f"The first visit is of the task {before.task.name}, and the second of "
            f"{after.task.name}. Name a part that both have with --part."
        )
    people, returned = (set(data.trials["participant"].unique()) for data in (before, after))
    if not people & returned:
        raise UserError(
            f"Nobody is in both visits: the first has '{min(people):.60}', the second "
            f"'{min(returned):.60}'. A person needs the same participant code in both, as a study "
            "with [follows] gives them."
        )
    if before.trials.equals(after.trials):
        raise UserError("Both visits hold the same trials. Give each visit's own file.")
    matched = (
        f"{len(people & returned):,} people made both visits, {len(people - returned):,} only the "
        f"first and {len(returned - people):,} only the second."
    )
    return before, replace(after, notes=[*after.notes, matched])


def _open(source: DataSource, wanted: Wanted | str, reading: Reading) -> list[Data]:
    _check_keywords(reading, Reading.__annotations__)
    study = reading.get("study")
    design = load_study(study) if isinstance(study, str | Path) else study
    played = design.all_tasks if design else []
    kinds = list(dict.fromkeys(map(type, played))) or loadable_tasks()
    with located(source, reading.get("token"), siblings=True) as files:
        parts = reader.read_trials(files.trials, kinds, files.name, Layout(reading), wanted, played)
    name = "data" if isinstance(source, pd.DataFrame) else Path(str(source).split("?")[0]).stem
    return [_for_analysis(part, files, name, design, reading) for part in parts]


def _for_analysis(
    file: reader.TrialsFile, files: Files, file_name: str, study: Study | None, reading: Reading
) -> Data:
    if file.table.rows.empty:
        hint = " Bots' trials need ?source=bot in the address." * ("://" in files.name)
        raise UserError(f"{files.name} holds no trials.{hint}")
    if (guess := file.task) is None:
        raise UserError(
            f"{files.name} holds trials of the task '{file.table.rows['task'].dropna().iloc[0]}'. "
            "Give --study with the study folder that defines it."
        )
    layout, design = Layout(reading), recognition.of_part(study, file.part) if study else None
    of_part = {n: recognition.of_part(whole, file.part) for n, whole in files.versions.items()}
    versions = {number: version for number, version in of_part.items() if version}
    if not layout.where:
        check_against_study(file.table, versions, is_file=isinstance(files.trials, Path))

    doubts_blocks, studies = "game" not in layout.columns, [*reversed(versions.values()), design]
    table = reader.in_playing_order(file.table, guess, bool(file.part), doubts_blocks)
    rows, task = table.rows, recognition.likeliest_task(guess, table.rows, studies)

    def find_games() -> recognition.Games:
        games = recognition.by_game(rows, task, versions, design)
        lacks = (rows["feedback"].isna() & rows["choice"].notna()).any() and not versions
        return recognition.with_feedback_of(design, games) if design and lacks else games

    everyone = reader.with_what_was_shown(table, task, find_games)
    left_out = _left_out(everyone, files, reading)
    unwanted = everyone["participant"].isin(list(left_out))
    if unwanted.all():
        counts = ", ".join(f"{n} {why}" for why, n in Counter(left_out.values()).most_common(8))
        hint = " `--include all` takes everyone." * bool(everyone["choice"].notna().any())
        raise UserError(f"Nobody is left to analyse ({counts}).{hint}")
    trials = everyone[~unwanted].reset_index(drop=True) if unwanted.any() else everyone.copy(False)
    _check_versions(trials, versions, bool(reading.get("pool_versions")))
    names = trials["study"].dropna().unique() if "study" in trials else []
    has_settings = any(name in file.table.rows for name in recognition.recorded(guess))
    tells_task = recognition.telling_columns(guess) or has_settings
    data = Data(
        trials,
        recognition.likeliest_task(guess, trials, studies),
        all_trials=everyone,
        left_out=left_out,
        participants=files.participants,
        versions=versions,
        design=design,
        name=str(names[0]) if len(names) == 1 else file_name,
        file_name=file_name,
        part=file.part,
        task_is_known=bool(file.table.is_export or design or tells_task),
        notes=list(dict.fromkeys(table.notes)),
        absent=files.absent,
        sessions=files.versions,
        layout=layout,
    )
    if design:
        data.notes.extend(recognition.doubts_on_study(data.tasks_by_game(), filter(None, studies)))
    return data


def _check_keywords(given: Collection[str], known: Collection[str]) -> None:
    for keyword in set(given) - set(known):
        raise TypeError(f"Unexpected keyword argument '{keyword}'.{suggestion(keyword, known)}")


def _left_out(trials: pd.DataFrame, files: Files, reading: Reading) -> dict[str, str]:
    """The reason for each person who is no finisher, unless included, or who made no choice."""
    statuses, notes = (
        _by_participant(files.participants, column) | _by_participant(trials, column)
        for column in ("status", "exclusion_reason")
    )
    taken = _statuses_taken(reading.get("include", ()), set(statuses.values()))
    chose = set(trials["participant"][trials["choice"].notna() & (trials["forced"] == 0)].unique())
    reasons = {}
    for person in sorted({*statuses, *trials["participant"].unique()}):
        status = statuses.get(person, Status.FINISHED)
        if status not in taken:
            reason = REASONS.get(status, status)
            reasons[person] = f"{reason}: {notes[person]}" if person in notes else reason
        elif person not in chose:
            reasons[person] = "made no choice" + " that --where keeps" * bool(reading.get("where"))
    return reasons


def _check_versions(trials: pd.DataFrame, versions: Versions, pool: bool) -> None:
    """Raises unless these trials are to be pooled, or are known to have had the same settings."""
    if pool:
        if "study" in trials and (trials.groupby("participant")["study"].nunique() > 1).any():
            raise UserError(f"Some people are in several of the data's studies. {VISITS}")
        return
    if "study" in trials and len(names := trials["study"].dropna().unique()) > 1:
        raise UserError(
            f"The data hold several studies: {', '.join(sorted(names)):.200}. Keep one, as in "
            f"--where study={names[0]:.60}, or give --pool-versions to pool them. {VISITS}"
        )
    given = trials["study_version"].dropna().unique() if "study_version" in trials else ()
    if len(numbers := sorted(map(int, given))) < 2:
        return
    listed = f"The data hold versions {', '.join(map(str, numbers))} of the study"
    advice = "Give --pool-versions to analyse them together, or --where study_version=N."
    if not versions.keys() >= set(numbers):
        raise UserError(
            f"{listed}, and a trials file alone cannot show that their task settings agree (the "
            f"export URL or a share folder can). {advice}"
        )
    if differing := _differing_settings([versions[number] for number in numbers]):
        raise UserError(f"{listed}, which differ in {', '.join(differing)}. {advice}")


def _by_participant(table: pd.DataFrame | None, column: str) -> dict[str, str]:
    if table is None or column not in table:
        return {}
    pairs = table[["participant", column]].dropna().drop_duplicates()
    # Someone marked as excluded on any row is excluded.
    pairs = pairs.sort_values(column, key=lambda cells: cells != Status.FINISHED, kind="stable")
    return dict(zip(pairs["participant"], pairs[column], strict=True))


def _statuses_taken(include: Collection[str], present: set[str]) -> set[str]:
    known = sorted({*map(str, Status), *present} - {Status.ERASED})
    words = [include] if isinstance(include, str) else include
    asked = {part.strip().lower() for word in words for part in word.split(",")}
    if unknown := sorted(asked - {*known, EVERYONE}):
        raise UserError(
            f"--include: expected {EVERYONE} or a status ({', '.join(known)}), not "
            f"'{unknown[0]:.60}'.{suggestion(unknown[0], known)}"
        )
    return set(known) if EVERYONE in asked else {Status.FINISHED, *asked}


def _differing_settings(studies: list[Study]) -> list[str]:
    """Of studies of one part. The Python of a user's own task counts where both recorded it."""

    def levels(study: Study) -> dict[str, set[str]]:
        part, rules = study.main, study.main.model_dump(include=set(PART_RULES))
        cells = [cell | rules for each in part.cells.values() for cell in each]
        found = {setting: {repr(cell[setting]) for cell in cells} for setting in cells[0]}
        return found | {"task": {part.task_name}}

    first, *others = map(levels, studies)
    names = {name for each in (first, *others) for name in each}
    differing = sorted(n for n in names if any(other.get(n) != first.get(n) for other in others))
    digests = {study.main.code_digest for study in studies} - {None}
    return differing + ["the task's Python"] * (len(digests) > 1)
