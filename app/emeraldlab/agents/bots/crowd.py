"""Runs many bots against one study, and compares what they were told with its export."""

import csv
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from math import fsum, isclose
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from emeraldlab.agents.bots.bot import Acknowledged, Bot, Manner, Visit
from emeraldlab.agents.bots.connection import Link
from emeraldlab.core.errors import UserError
from emeraldlab.core.records import Cell, Observation, Status
from emeraldlab.core.spreadsheets import unguard_text
from emeraldlab.core.task import Task
from emeraldlab.data.reading.recognition import Versions
from emeraldlab.data.sources.locations import Export, read_versions
from emeraldlab.study.schema.frozen import Study

BUSY_DRIVER_SHARE = 0.8
Row = Mapping[str, str]

Stored = dict[int, list[Row]]


@dataclass(frozen=True)
class Run:
    visits: list[Visit]
    seconds: float
    cpu_seconds: float
    """Spent by the bots themselves. Near `seconds`, they and not the server set the pace."""


class Crowd:
    """Creating one reads the study from the server, which tests the link and the token."""

    def __init__(self, address: str, token: str) -> None:
        self.link, self._token = Link.parse(address), token.strip()
        self._export = Export(self.link.bots_export, self._token)
        self.versions = self._read_versions()

    def visit(self, manner: Manner, number: int) -> Visit:
        """Lets one bot play. Its number sets it apart from others with the same seed."""
        return Bot(self.link, self._token, list(self.versions.values()), manner, number).play()

    def play(
        self, manner: Manner, count: int, at_once: int, advance: Callable[[], None] = lambda: None
    ) -> Run:
        """`advance` is called as each bot leaves."""
        started, cpu_started, visits = time.perf_counter(), time.process_time(), {}
        # Its threads are daemons, so that Ctrl+C or a broken model ends the run at once.
        with ThreadPool(min(at_once, count)) as pool:
            for n, visit in pool.imap_unordered(lambda n: (n, self.visit(manner, n)), range(count)):
                visits[n] = visit
                advance()
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        return Run([visits[number] for number in range(count)], seconds, cpu_seconds)

    def check(self, visits: Sequence[Visit]) -> list[str]:
        """Downloads the export, and names each way in which it differs from what the bots saw."""
        with TemporaryDirectory() as folder:
            trials, _ = self._export.save(Path(folder))
            found = list(mismatches(visits, trials, self._read_versions()))
            people, _ = self._export.save(Path(folder), "participants.csv")
            return [*found, *answer_mismatches(visits, people)]

    def _read_versions(self) -> dict[int, Study]:
        with TemporaryDirectory() as folder:
            return read_versions(*self._export.save(Path(folder), "study.json"))[0]


def summary_lines(run: Run) -> Iterator[str]:
    visits = run.visits
    finished = sum(visit.finished for visit in visits)
    problems = Counter(visit.problem for visit in visits if visit.problem)
    latencies = [seen.latency for visit in visits for seen in visit.trials]
    consents = [visit.consent_latency for visit in visits if visit.consent_latency is not None]
    share = run.cpu_seconds / run.seconds

    dropped = len(visits) - finished - problems.total()
    yield f"Bots:     {finished:,} finished, {dropped:,} dropped out, {problems.total():,} stuck"
    yield from (f"          {n:,} stuck: {problem}" for problem, n in problems.most_common())
    rate = len(latencies) / run.seconds
    yield f"Trials:   {len(latencies):,} in {run.seconds:.1f} s, {rate:,.1f} a second"
    yield f"Choice:   {_percentiles(latencies)}"
    yield f"Consent:  {_percentiles(consents)}"
    yield f"Retries:  {sum(visit.retries for visit in visits):,}"
    yield f"Own CPU:  {run.cpu_seconds:.1f} s, {share:.0%} of one core"
    if share > BUSY_DRIVER_SHARE:
        yield "          The bots themselves limited this run: the server can do more."


def _percentiles(seconds: Sequence[float]) -> str:
    if not seconds:
        return "none answered"
    median, p90, p99, worst = 1000 * np.percentile(seconds, [50, 90, 99, 100])
    return f"median {median:.1f} ms, 90th {p90:.1f}, 99th {p99:.1f}, slowest {worst:.1f}"


def mismatches(visits: Sequence[Visit], export: Path, versions: Versions) -> Iterator[str]:
    """A sentence for each trial that is lost, doubled, changed or never sent."""
    by_code = {visit.participant: visit for visit in visits}
    stored: dict[str | None, Stored] = {code: defaultdict(list) for code in by_code}
    with export.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["participant"] in stored:
                stored[row["participant"]][int(row["trial"])].append(row)
    for code, visit in by_code.items():
        for trial, difference in _differences(visit, stored[code], versions):
            yield f"{code}, trial {trial}: {difference}."


def answer_mismatches(visits: Sequence[Visit], participants: Path) -> Iterator[str]:
    """A sentence for each acknowledged answer that the participants file lacks or has changed."""
    answers = {visit.participant: visit.answers for visit in visits}
    with participants.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            changes = _changed(answers.get(row["participant"], {}), row)
            yield from (f"{row['participant']}: {change}." for change in changes)


def _changed(told: Mapping[str, Any], row: Row) -> Iterator[str]:
    for name, value in told.items():
        cell, sent = row.get(name, ""), " ".join(value) if isinstance(value, list) else value
        if (cell if isinstance(sent, str) else _number(cell)) != sent:
            yield f"{name} was {sent}, but is stored as {cell or 'empty'}"


def _differences(visit: Visit, stored: Stored, versions: Versions) -> Iterator[tuple[int, str]]:
    block: list[float] = []
    for trial, seen in enumerate(visit.trials, 1):
        rows = stored.pop(trial, [])
        if len(rows) != 1:
            yield trial, f"stored {len(rows)} times" if rows else "lost"
        if not rows:
            continue
        row, feedback = rows[0], seen.feedback or {}
        yield from ((trial, text) for text in _changed(_told(seen, row), row))
        study = versions.get(int(row["study_version"]))
        if study and not _shows(study, row, seen.observation):
            yield trial, "the stored context differs from the one shown"
        is_open = seen.feedback is None or "block_total" in feedback
        block = [*block, float(row["reward"] or 0)] if is_open else []
        if "block_total" in feedback:
            if not isclose(fsum(block), feedback["block_total"], abs_tol=1e-6):
                yield trial, "the block's stored rewards do not add up to the total shown"
            block = []
        is_last = visit.finished and trial == len(visit.trials)
        if is_last and row["status"] not in (Status.FINISHED, Status.EXCLUDED):
            yield trial, f"the bot finished, but is stored as {row['status']}"
    # A bot that gave up cannot know whether its last choice arrived.
    unanswered = len(visit.trials) + 1 if visit.problem else None
    yield from ((trial, "stored, but never sent") for trial in stored if trial != unanswered)


def _told(seen: Acknowledged, row: Row) -> dict[str, Any]:
    feedback = seen.feedback or {}
    # Where only some options are drawn, a bot knows them by their places.
    offer = [int(option) for option in row.get("layout", "").split("+") if option]
    told = seen.others | {
        "choice": offer[seen.choice - 1] if offer and seen.choice else seen.choice,
        "rt_ms": seen.rt_ms,
        "shown_reward": feedback.get("reward"),
        "shown_block_total": feedback.get("block_total"),
    }
    paid = zip(offer or count(1), feedback.get("outcomes", ()), strict=False)
    told |= {f"outcome{n}": value for n, value in paid if value is not None and "outcome1" in row}
    return told | {key: feedback[key] for key in ("reward", "loss") if key in feedback}


def _shows(study: Study, row: Row, observation: Observation) -> bool:
    part = study.task_parts_by_name[study.main.name if study.is_plain else row["part"]]
    try:
        tasks = study.tasks_of(part, row["condition"])
    except UserError:
        # A user's own task cannot say what its cues look like unless its code is loaded.
        return True
    return any(_observation(task, row) == observation for task in tasks)


def _observation(task: Task, row: Row) -> Observation:
    cues: dict[str, Cell] = {}
    for column in task.cue_columns():
        cell = row[column.name]
        cues[column.name] = unguard_text(cell) or None if column.kind == "text" else _number(cell)
    return task.observe(cues)


def _number(cell: str) -> float | None:
    return float(cell) if cell else None
