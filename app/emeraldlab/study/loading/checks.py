"""Notes what is wrong with a study as a whole: parts that clash, and texts that cannot be shown."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from typing import Any

from pydantic import create_model

from emeraldlab.core import columns
from emeraldlab.core.columns import PROGRESS_COLUMNS, SESSION_COLUMNS, example_schedule
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.limits import MAX_ORDERS, MAX_SESSION_OUTCOMES, MAX_SESSION_TRIALS
from emeraldlab.core.task import Task
from emeraldlab.study.loading.files import MARKDOWN
from emeraldlab.study.loading.outline import Listed
from emeraldlab.study.schema.frozen import Page, Questionnaire, Study, TaskPart
from emeraldlab.study.schema.questions import Question
from emeraldlab.study.schema.settings import Named, TaskPartSettings
from emeraldlab.study.schema.validation import has_mistakes, note, noting, unknown, validate
from emeraldlab.study.summary import estimated_minutes
from emeraldlab.study.texts.markup import Placeholders
from emeraldlab.study.texts.screens import Screens

_FORMS = ("quiz", "survey", "probe", "demographic", "order", "data")
"""What the stored answers and the columns of other things than questionnaires start with."""


def distinct_parts(parts: list[Listed]) -> None:
    """Notes parts that share a name or a folder, and renames all but the first."""
    # Some disks ignore the letter case of a part's folder.
    names = [part.name.lower() for part in parts]
    homes = [str(part.table.get("identity") or part.name).lower() for part in parts]
    for index, (part, name, home) in enumerate(zip(parts, names, homes, strict=True)):
        if name and names.count(name) > 1:
            note(f"{part.at}name: two parts are called '{part.name:.60}'. Rename one.")
        elif home and home in homes[:index]:
            note(f"{part.at}identity: another part has its texts in '{home:.60}'. Choose another.")
        if name and name in names[:index]:
            part.table["name"] = f"{part.name:.40}-{index + 1}"


def check_links(parts: Sequence[Named], places: Mapping[str, str]) -> None:
    """What parts say of each other. `places` has what each one's keys start with in messages."""
    shuffles = Counter(part.shuffle for part in parts if part.shuffle)
    for index, part in enumerate(parts):
        at = places[part.name]
        if part.shuffle and shuffles[part.shuffle] == 1:
            note(
                f'{at}shuffle: no other part has shuffle = "{part.shuffle}" to swap places '
                f"with.{suggestion(part.shuffle, shuffles.keys() - {part.shuffle})} "
                "Give another part the same, or remove it."
            )
        if isinstance(part, Questionnaire) and (part.name in _FORMS or part.name[:5] == "quiz_"):
            note(f"{at}name: other answers' columns start with it. Choose another.")
        if isinstance(part, TaskPartSettings):
            if part.order == "blocked" and part.name in shuffles:
                note(
                    f"{at}order: its blocks and the shuffle called {part.name} would share the "
                    f"column order_{part.name}. Rename the shuffle."
                )
            _check_practice(part, parts[index + 1 :], f"{at}practice_for")


def _check_practice(part: TaskPartSettings, later: Sequence[Named], place: str) -> None:
    real = [each.name for each in later if isinstance(each, TaskPartSettings) and not each.practice]
    if part.practice_for and part.practice_for not in real:
        note(
            f"{place}: expected a later task part that is no practice, not '{part.practice_for}'."
            f"{suggestion(part.practice_for, real)}"
        )
    if part.practice_for and (part.shuffle or not part.practice):
        note(f"{place}: it is practice, and moves with its part. Remove `practice` and `shuffle`.")


def check_design(study: Study, places: Mapping[str, str]) -> None:
    if (orders := prod(map(len, study.squares.values()))) > MAX_ORDERS:
        note(
            f"order: blocks and shuffles make {orders:,} orders, above the limit of "
            f'{MAX_ORDERS:,}. Use order = "shuffled" in some parts.'
        )
    for condition in study.levels:
        _check_length(study, condition)
    code = {(part.task_name, part.code_digest) for part in study.task_parts if part.code_digest}
    for name in _repeated(name for name, _ in code):
        note(f"task.type: two different tasks are called '{name}'. Rename one.")
    for part in study.parts:
        if isinstance(part, Page) and part.seconds >= 60 * study.settings.idle_minutes:
            note(
                f"{places[part.name]}seconds: people would lose their place while they wait. "
                f"Set idle_minutes above {part.seconds / 60:g}."
            )
    kinds = {(probe.id, probe.kind) for part in study.task_parts for probe in part.probe}
    for name in _repeated(sorted(name for name, _ in kinds)):
        note(
            f"probe: two parts ask '{name}' as different kinds, which cannot share the column "
            f"probe_{name}. Give one another id."
        )
    if has_mistakes():
        # A repeated name, which is told beside its key, would also repeat a column.
        return
    person = {column.name: column for column in (*SESSION_COLUMNS, *PROGRESS_COLUMNS)}
    settings = {name for part in study.task_parts for name in part.recorded}
    for name in _repeated([*person, *settings, *(c.name for c in study.answer_columns())]):
        note(
            f"Two columns of participants.csv would be called '{name}'. "
            "Rename the part, item or subscale that it comes from."
        )


def _check_length(study: Study, condition: str) -> None:
    if (trials := study.trials(condition)) > MAX_SESSION_TRIALS:
        note(
            f"rounds: a session would have {trials:,} trials, above the limit of "
            f"{MAX_SESSION_TRIALS:,}. Lower `rounds` or task.trials."
        )
    outcomes = sum(
        part.trials(condition) * max(map(_places, study.tasks_of(part, condition)))
        for part in study.task_parts
    )
    if outcomes > MAX_SESSION_OUTCOMES:
        note(
            f"rounds: a session's trials times their options come to {outcomes:,}, above the "
            f"limit of {MAX_SESSION_OUTCOMES:,}. Lower `rounds` or task.trials."
        )


def _places(task: Task) -> int:
    """The most options on screen at once."""
    example = example_schedule(task) if task.options > columns.MAX_OPTIONS_WITH_COLUMNS else None
    return task.options if example is None or example.offer is None else example.offer.shape[1]


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def check_wording(study: Study, place: Callable[[str, str], str]) -> None:
    """Reads each text and question in every condition. `place` says where a part's stands."""
    asked = []
    for part, key, questions in study.forms():
        asker = part if isinstance(part, TaskPart) else None
        for number, question in enumerate(questions, 1):
            at = f"{place(part.name if part else '', key)}[{number}]."
            asked += [(question, at, asker)] * _is_askable(question, at, asker or study.main)
    minutes, consents = estimated_minutes(study), set()
    pages = (name for name in study.files if name.lower().endswith(MARKDOWN))
    page_files = {study.file(name).decode("utf-8-sig", "replace"): name for name in pages}
    for condition in study.levels:
        screens = Screens(study, condition, minutes)
        with noting("consent.md"):
            consents.add(_shown(screens.consent()))
        for part in study.parts:
            if isinstance(part, TaskPart):
                _read_task_part(screens, part, place)
                for task in study.tasks_of(part, condition):
                    for key, text in task.page_texts().items():
                        with noting(page_files.get(text, key)):
                            _shown(screens.trial_page(part, task, key))
            elif isinstance(part, Page):
                with noting(place(part.name, "text")):
                    _shown(screens.page(part))
            else:
                words = part.model_dump(include={"title", "introduction", "scale"})
                _fill(screens.fill(None), words, place(part.name, ""))
        for question, at, asker in asked:
            if any(map(question.applies_to, (asker or study.main).cells[condition])):
                words = question.model_dump(include={"prompt", "options", "ends"})
                _fill(screens.fill(asker), words, at)
    if len(consents) > 1:
        note(
            "consent.md: it is shown before a condition is assigned, so it cannot use a "
            "placeholder that differs between conditions."
        )


def _read_task_part(screens: Screens, part: TaskPart, place: Callable[[str, str], str]) -> None:
    # A part's own practice shows that part's instructions, which are read in their turn.
    if not part.practice_for:
        with noting(place(part.name, "instructions.md")):
            _shown("".join(screens.instructions(part)))
    if part.debrief:
        with noting(place(part.name, "debrief.md")):
            _shown(screens.debrief(part))
    with noting("labels.toml"):
        for cell in range(len(part.cell_names)):
            screens.game_note(part, cell)


def _fill(placeholders: Placeholders, words: Mapping[str, Any], at: str) -> None:
    for key, value in words.items():
        texts = [value] if isinstance(value, str) else value
        with noting(at + key):
            placeholders.plain("\n".join(texts.values() if isinstance(texts, dict) else texts))


def _shown(html: str) -> str:
    if not html:
        raise UserError("it has nothing to show. Write its text, or remove it for the default.")
    return html


def _is_askable(question: Question, at: str, part: TaskPart) -> bool:
    """Whether its `when` names only settings of the task. A value of the wrong kind is noted."""
    fields = part.task_class.model_fields
    for setting, value in question.when.items():
        if setting not in fields:
            note(f"{at}when.{setting}: {unknown('setting', setting, fields)}")
            continue
        kind: dict[str, Any] = {setting: (fields[setting].annotation, None)}
        model = create_model("When", __config__={"strict": True, "allow_inf_nan": False}, **kind)
        validate(model, {setting: value}, f"{at}when")
    return question.when.keys() <= fields.keys()
