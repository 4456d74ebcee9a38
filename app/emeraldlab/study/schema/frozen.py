"""A study and its parts with every default filled in: what the database keeps."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from emeraldlab.core import columns
from emeraldlab.core.attachments import Content
from emeraldlab.core.columns import PART_COLUMNS, SESSION_COLUMNS, example_schedule, setting_cell
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.records import Cell, Column
from emeraldlab.core.recruiter import Recruiter
from emeraldlab.core.task import Task
from emeraldlab.recruiters.registry import RECRUITERS
from emeraldlab.study.schema.formats import upgraded
from emeraldlab.study.schema.questions import Item, QuizQuestion, SurveyQuestion
from emeraldlab.study.schema.settings import FormKeys, Named, Rate, StudySettings, TaskKeys
from emeraldlab.tasks.registry import frozen_task_type

Order = dict[str, str]
"""For each blocked part and each `shuffle` name, its members from first to last."""

_OUR_COLUMNS = {column.name for column in (*SESSION_COLUMNS, *PART_COLUMNS)}


class Script(BaseModel):
    """The task's JS module: a file under `static/`, or the text of a user's own."""

    static_path: str | None = None
    source: str | None = None


class TaskPart(TaskKeys):
    model_config = ConfigDict(strict=False)

    kind: Literal["task"] = "task"
    task_name: str
    code_digest: str | None = None
    """Of the Python of a user's own task, so that a change to it makes a new version."""

    rate: Rate
    varied: list[str]
    """The settings that differ between conditions."""

    cells: dict[str, list[dict[str, Any]]]
    """In each condition, all task settings for each combination of `within`."""

    columns: list[Column]
    """Its trials' columns, kept so that an export never needs the task's code."""

    instructions: str
    debrief: str
    labels: dict[str, Any]
    """Every other word on screen, as `labels.toml` nests it."""

    script: Script

    @property
    def task_class(self) -> type[Task]:
        return frozen_task_type(self.task_name, self.script.static_path)

    @cached_property
    def cell_names(self) -> list[str]:
        cells = product(*self.within.values())
        return [" & ".join(str(setting_cell(level)) for level in levels) for levels in cells]

    @cached_property
    def recorded(self) -> list[str]:
        """The settings that have a column."""
        names = [column.name for column in self.columns]
        return names[len(SESSION_COLUMNS) : names.index("trial")]

    @cached_property
    def trial_column_names(self) -> frozenset[str]:
        """Of `trial` and the columns after it."""
        first = len(SESSION_COLUMNS) + len(self.recorded)
        return frozenset(column.name for column in self.columns[first:])

    def trials(self, condition: str) -> int:
        """In all of its rounds."""
        cells = self.cells[condition]
        return sum(int(cell["trials"]) for cell in cells) * self.rounds // len(cells)


class Page(Named):
    kind: Literal["page"] = "page"
    text: str
    """The Markdown file to show, in the study's folder."""

    seconds: float = Field(0, ge=0, le=86_400)
    """The least time on the page."""


class Questionnaire(FormKeys):
    kind: Literal["questionnaire"] = "questionnaire"

    def sums(self) -> dict[str, list[Item]]:
        """Each score's column, with the items that count towards it."""
        sums: dict[str, list[Item]] = {}
        for item in self.items:
            if item.is_scored:
                sums.setdefault(f"{self.name}_score", []).append(item)
            if item.subscale:
                sums.setdefault(f"{self.name}_{item.subscale}_score", []).append(item)
        return sums

    def score_columns(self) -> Iterator[Column]:
        for name, items in self.sums().items():
            by_rule: dict[str, list[str]] = {}
            for item in items:
                by_rule.setdefault(item.scoring, []).append(item.id + " (reversed)" * item.reverse)
            terms = "; ".join(f"{', '.join(ids)}, scored {rule}" for rule, ids in by_rule.items())
            yield Column(name, f"The sum of: {terms}. Empty if one of them has no score.")

    def scores(self, answers: Mapping[str, str]) -> dict[str, Decimal]:
        """From written answers by item. A sum that lacks an item's score is left out."""
        sums = {}
        for column, items in self.sums().items():
            terms = [item.score(answers.get(item.id, "")) for item in items]
            if None not in terms:
                sums[column] = sum(filter(None, terms), Decimal())
        return sums


Part = Annotated[TaskPart | Page | Questionnaire, Field(discriminator="kind")]


def crossed(factors: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(factors, levels, strict=True)) for levels in product(*factors.values())]


def levels_in(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Each key of these rows, with the different values that it takes."""
    return {key: list({repr(row[key]): row[key] for row in rows}.values()) for key in rows[0]}


def williams_square(size: int) -> list[list[int]]:
    """Rows in which everything takes each place, and follows each other thing, equally often."""
    first = [(step + 1) // 2 if step % 2 else -step // 2 % size for step in range(size)]
    rows = [[(index + shift) % size for index in first] for shift in range(size)]
    return rows + [row[::-1] for row in rows] if size % 2 else rows


class Study(BaseModel):
    """Holds data only. Reading one runs no user's code; its tasks need that code loaded."""

    model_config = ConfigDict(frozen=True)

    format: Literal[2] = 2
    settings: StudySettings
    recruiter_settings: dict[str, Any]
    levels: dict[str, dict[str, Any]]
    """Each condition's name, with the values that make it."""

    parts: list[Part]
    is_plain: bool
    """One part of one round, whose files need no columns to tell parts and rounds apart."""

    consent: str
    files: dict[str, Content] = {}
    """The images and data files that texts and settings name."""

    @model_validator(mode="before")
    @classmethod
    def _as_stored(cls, given: Any) -> Any:
        return upgraded(given) if isinstance(given, dict) and "format" in given else given

    @property
    def name(self) -> str:
        return self.settings.name

    @cached_property
    def recruiter(self) -> Recruiter:
        kind = RECRUITERS[self.settings.recruiter]
        return kind.model_validate(self.recruiter_settings, strict=False)

    def digest(self) -> str:
        """Changes whenever anything in the study does."""
        files = sorted((name, content.digest) for name, content in self.files.items())
        text = self.without_files().model_dump_json() + "".join(map(repr, files))
        return hashlib.sha256(text.encode()).hexdigest()

    def file(self, name: str) -> bytes:
        return self.files[name].load()

    def without_files(self) -> "Study":
        return self.model_copy(update={"files": {}})

    @cached_property
    def task_parts(self) -> list[TaskPart]:
        return [part for part in self.parts if isinstance(part, TaskPart)]

    @cached_property
    def task_parts_by_name(self) -> dict[str, TaskPart]:
        return {part.name: part for part in self.task_parts}

    @cached_property
    def main(self) -> TaskPart:
        """The first task part that is no practice."""
        return next((part for part in self.task_parts if not part.practice), self.task_parts[0])

    def part(self, name: str) -> Part:
        parts = {part.name: part for part in self.parts}
        if name not in parts:
            raise UserError(
                f"The study '{self.name}' has no part {name!r:.80}.{suggestion(name, parts)} "
                f"It has: {', '.join(parts)}."
            )
        return parts[name]

    def practice_before(self, part: Part) -> list[TaskPart]:
        return [each for each in self.task_parts if each.practice_for == part.name]

    def select(self, name: str | None = None) -> "Study":
        """The study of one task part: the one named, or the only one that is no practice."""
        real = [part.name for part in self.task_parts if not part.practice]
        if name is None and len(real) > 1:
            raise UserError(
                f"The study '{self.name}' has several parts: {', '.join(real)}. "
                "Name one with --part."
            )
        part = self.main if name is None else self.part(name)
        if not isinstance(part, TaskPart):
            with_trials = ", ".join(self.task_parts_by_name)
            raise UserError(f"The part '{name}' has no trials. These have: {with_trials}.")
        fields = {key: getattr(self, key) for key in Study.model_fields if key != "format"}
        return self if len(self.parts) == 1 else Study(**fields | {"parts": [part]})

    @cached_property
    def factors(self) -> dict[str, list[Any]]:
        """Each key of [conditions], with its values."""
        return levels_in(list(self.levels.values()))

    @cached_property
    def squares(self) -> dict[str, dict[str, list[int]]]:
        """For all that is counterbalanced: each of its orders by name, as its members' indices."""
        members: dict[str, list[str]] = {}
        for part in self.parts:
            if isinstance(part, TaskPart) and part.order == "blocked":
                members[part.name] = part.cell_names
            if part.shuffle:
                members.setdefault(part.shuffle, []).append(part.name)
        return {
            factor: {" > ".join(names[i] for i in row): row for row in williams_square(len(names))}
            for factor, names in members.items()
            if len(names) > 1
        }

    @cached_property
    def orders(self) -> list[Order]:
        return crossed(self.squares)

    @cached_property
    def cell_tasks(self) -> dict[tuple[str, str], list[Task]]:
        """By part and condition."""
        return {
            (part.name, condition): [
                part.task_class.model_validate(cell, strict=False, context=self.files.__getitem__)
                for cell in cells
            ]
            for part in self.task_parts
            for condition, cells in part.cells.items()
        }

    @property
    def all_tasks(self) -> list[Task]:
        return [task for tasks in self.cell_tasks.values() for task in tasks]

    @cached_property
    def waited_shares(self) -> dict[tuple[str, str], list[float]]:
        """For each of `cell_tasks`, the share of trials in which waiting is a choice."""

        def share(name: str, task: Task) -> float:
            example = self.task_parts_by_name[name].deadline_ms and example_schedule(task)
            return (example.withheld > 0).mean() if example and example.withheld is not None else 0

        return {key: [share(key[0], t) for t in tasks] for key, tasks in self.cell_tasks.items()}

    def tasks_of(self, part: TaskPart, condition: str) -> list[Task]:
        """A task for each combination of the part's `within`."""
        return self.cell_tasks[part.name, condition]

    def trials(self, condition: str) -> int:
        """In the whole session."""
        return sum(part.trials(condition) for part in self.task_parts)

    def bonus_cents(self, scores: Mapping[str, float]) -> int:
        """From each part's score, by name."""
        earned = (part.rate * Fraction(str(scores.get(part.name, 0))) for part in self.task_parts)
        return self.settings.pay.settle(sum(earned, Fraction()))

    def quiz_for(self, condition: str, part: TaskPart | None = None) -> list[QuizQuestion]:
        part = part or self.main
        return [item for item in part.quiz if self._applies(item, part, condition)]

    def survey_for(self, condition: str) -> list[SurveyQuestion]:
        return [item for item in self.settings.survey if self._applies(item, self.main, condition)]

    def items_for(self, condition: str, part: Questionnaire) -> list[Item]:
        return [item for item in part.items if self._applies(item, self.main, condition)]

    def _applies(self, item: QuizQuestion | SurveyQuestion, part: TaskPart, condition: str) -> bool:
        return any(map(item.applies_to, part.cells[condition]))

    def quiz_form(self, part: TaskPart) -> str:
        """What a part's quiz is stored under, and its columns start with."""
        several = sum(bool(each.quiz) for each in self.task_parts) > 1
        return f"quiz_{part.name}" if several else "quiz"

    def forms(self) -> Iterator[tuple[Part | None, str, list[Any]]]:
        """Each list of questions, in the order of the session, after its part and its key."""
        for part in self.parts:
            keys = (key for key in ("quiz", "probe", "items") if hasattr(part, key))
            yield from ((part, key, getattr(part, key)) for key in keys)
        yield None, "survey", self.settings.survey

    def answer_columns(self) -> Iterator[Column]:
        """The participants file's."""
        for part in self.parts:
            if isinstance(part, TaskPart):
                yield from (question.column(self.quiz_form(part)) for question in part.quiz)
            elif isinstance(part, Questionnaire):
                yield from (*(item.column(part.name) for item in part.items), *part.score_columns())
        yield from (question.column("survey") for question in self.settings.survey)

    def open_questions(self) -> dict[str, SurveyQuestion]:
        """Every question without a right answer, by the name of its column."""
        return {
            f"{part.name if isinstance(part, Questionnaire) else key}_{question.id}": question
            for part, key, questions in self.forms()
            for question in questions
            if key != "quiz"
        }

    @cached_property
    def columns(self) -> list[Column]:
        """The trials file's."""
        every = columns.merged(part.columns for part in self.task_parts)
        settings, trial = len(SESSION_COLUMNS), [column.name for column in every].index("trial")
        of_parts = () if self.is_plain else PART_COLUMNS
        of_orders = map(columns.order_column, self.squares)
        return [*every[:settings], *of_orders, *every[settings:trial], *of_parts, *every[trial:]]

    def round_cells(
        self, part: TaskPart, condition: str, cell: int, game: int, also: Iterable[str] = ()
    ) -> dict[str, Cell]:
        """What all of a round's rows share. `also` may name settings that have no column here."""
        settings = part.cells[condition][cell]
        cells: dict[str, Cell] = {
            "task": part.task_name,
            "part": part.name,
            "game": game,
            "practice": int(part.practice),
        }
        others = [name for name in also if name in settings and name not in _OUR_COLUMNS]
        return cells | {name: setting_cell(settings[name]) for name in (*others, *part.recorded)}

    # For whatever knows of one task: the main part, in the first combination of its `within`.

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {condition: self.tasks_of(self.main, condition)[0] for condition in self.levels}

    @cached_property
    def conditions(self) -> dict[str, dict[str, Any]]:
        return {condition: cells[0] for condition, cells in self.main.cells.items()}

    @property
    def task_name(self) -> str:
        return self.main.task_name

    def document(self) -> dict[str, Any]:
        """As it is stored and exported: with format 1's keys too, for programs that read those."""
        whole = self.model_dump(mode="json")
        main = self.main.model_dump(mode="json")
        whole["settings"]["quiz"] = main["quiz"]
        return whole | {
            **{key: main[key] for key in ("task_name", "varied", "labels", "script")},
            "conditions": self.conditions,
            "columns": [vars(column) for column in self.columns],
            "texts": {"consent": self.consent} | {k: main[k] for k in ("instructions", "debrief")},
        }
