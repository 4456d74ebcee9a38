"""Turns a preset's name, a study folder or a study's files into a validated study."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.limits import MAX_ITEMS, MAX_PARTS
from emeraldlab.core.sheet import Row, Sheet
from emeraldlab.recruiters.registry import RECRUITERS
from emeraldlab.study.loading import checks, outline, task_parts
from emeraldlab.study.loading.files import MARKDOWN, Attachments, Folder
from emeraldlab.study.loading.outline import MAIN_PART_KEYS, PRESETS, Listed, Table, listed_parts
from emeraldlab.study.loading.task_parts import RUNS_NO_CODE, Factors, TaskSetup
from emeraldlab.study.schema import validation
from emeraldlab.study.schema.frozen import Page, Questionnaire, Study
from emeraldlab.study.schema.questions import Item, check_questions, default_scores, score_mistakes
from emeraldlab.study.schema.settings import MAIN, Named, Pay, QuestionnaireSettings, StudySettings
from emeraldlab.study.schema.validation import note, noting, table_at, validate
from emeraldlab.study.texts.wording import Wording, main_setup

STUDY_FILE = "study.toml"
Piece = TaskSetup | Page | Questionnaire

ITEM_COLUMNS = ("id", "prompt", "reverse", "subscale", "expected", "required")
_MEANINGS = {
    **{name: name for name in ITEM_COLUMNS},
    **dict.fromkeys(("text", "question", "wording"), "prompt"),
    **dict.fromkeys(("reversed", "reversescored", "reverse_scored"), "reverse"),
    **dict.fromkeys(("note", "notes", "comment", "comments", "remarks", "source"), "notes"),
}


def study_file(reference: str | Path) -> Path | None:
    """The `study.toml` that a reference means, or None where it names a preset."""
    path = Path(reference)
    file = path / STUDY_FILE if path.is_dir() else path
    if file.is_file():
        return file
    if str(reference) in PRESETS:
        return None
    if path.is_dir():
        raise UserError(
            f"The folder {path} has no study.toml. `emeraldlab init PRESET DIR` writes one."
        )
    raise UserError(
        f"'{reference}' is no study folder, file or preset.{suggestion(str(reference), PRESETS)}"
        f" Presets: {', '.join(PRESETS)}."
    )


def load_study(reference: str | Path) -> Study:
    file = study_file(reference)
    if file is None:
        return build_study({"name": str(reference), "preset": str(reference)})
    values = Folder(file.parent).toml(file.name)
    try:
        return build_study(values, file.parent)
    except UserError as error:
        raise UserError(f"{file}:\n{error}") from None


def load_files(files: Mapping[str, bytes] | Folder) -> Study:
    """A study from its files by name. None of them is ever run."""
    folder = files if isinstance(files, Folder) else Folder(files)
    return _build(folder.toml(STUDY_FILE), folder)


def files_in_use(file: Path) -> dict[str, bytes]:
    """A `study.toml` and the files that it needs, without its code or whatever else lies there."""
    folder = Folder(file.parent)
    _build(folder.toml(file.name), folder)
    folder.seen[STUDY_FILE] = folder.seen.pop(file.name)
    return folder.seen


def model_files(reference: str | Path) -> list[Path]:
    """The files of the user's own models that a study names."""
    file = study_file(reference)
    return [file.parent / name for name in load_study(file).settings.models] if file else []


def build_study(values: Table, source: Path | Mapping[str, bytes] | None = None) -> Study:
    """Validates the contents of a study file, whose other files are in `source`."""
    # Without a folder, a task's file is found from where the command runs.
    return _build(values, Folder(source or {}), Folder(Path()) if source is None else None)


def _build(values: Table, folder: Folder, code: Folder | None = None) -> Study:
    """Raises with all the mistakes that can be found."""
    with validation.collecting():
        known = [*StudySettings.model_fields, *MAIN_PART_KEYS, "part", "conditions", *RECRUITERS]
        listed = _listed(values := validation.known_keys(values, dict.fromkeys(known)))
        varied = table_at("conditions", values.get("conditions", listed[0].inherited_conditions))
        factors = task_parts.read_factors(varied, [p.name for p in listed if p.kind == "task"])
        pieces, places = _read_parts(listed, factors, code or folder)
        setups = [piece for piece in pieces.values() if isinstance(piece, TaskSetup)]
        pay = table_at("pay", values.get("pay", {}))
        general = {key: value for key, value in values.items() if key in StudySettings.model_fields}
        terms = _pay(main_setup(setups), pay) if setups else pay
        settings = validate(StudySettings, general | {"pay": terms})
        check_questions(settings.survey, "survey")
        if settings.models and not (code or folder).path:
            note(f"models: {RUNS_NO_CODE} Then remove this key.")
        recruiter = _recruiter(values, settings.recruiter)
        if not setups:
            raise UserError("")

        wording, files = Wording(folder, setups, places), Attachments(folder)
        if "survey" not in values:
            settings = settings.model_copy(update={"survey": wording.survey()})
        words = {setup.settings.name: wording.words(setup) for setup in setups}
        levels, tasks = task_parts.cross(setups, factors, files.__getitem__)
        parts: dict[str, Any] = dict(pieces)
        for name, setup in zip(words, setups, strict=True):
            rate = validate(Pay, {"rate": _pay(setup, pay).get("rate", 0)}, "pay").rate
            parts[name] = task_parts.frozen_part(setup, tasks[name], words[name], rate)
        first = setups[0].settings
        study = Study(
            settings=settings,
            recruiter_settings=recruiter,
            levels=levels,
            parts=list(parts.values()),
            is_plain=len(parts) == first.rounds == 1 and not first.practice,
            consent=wording.consent(),
        ).model_copy(update={"files": files})
        checks.check_design(study, places)
        # Reading the texts finds their images, so the files are complete only after it.
        checks.check_wording(study, wording.place)
    return study.model_copy(update={"files": dict(files)})


def _listed(values: Table) -> list[Listed]:
    if "part" not in values:
        return [replace(only, table=only.table | {"name": MAIN}) for only in listed_parts(values)]
    tables = values["part"]
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UserError("part: expected tables that each start with [[part]], in double brackets.")
    if len(tables) > MAX_PARTS:
        raise UserError(f"part: expected at most {MAX_PARTS} parts, not {len(tables)}.")
    if not any(part.kind == "task" for part in listed_parts(values)):
        raise UserError("part: expected at least one part with a `preset` or a `task`.")
    no_quiz: Table = {"quiz": []} if values.get("quiz") == [] else {}
    for key in (key for key in MAIN_PART_KEYS if key in values and key not in no_quiz):
        note(f"{key}: this study has [[part]] tables, so move it into the part it is for.")
    listed = [
        replace(part, table=(no_quiz if part.kind == "task" else {}) | part.table)
        for part in listed_parts(values)
    ]
    checks.distinct_parts(listed)
    return listed


def _read_parts(
    listed: list[Listed], factors: Factors, folder: Folder
) -> tuple[dict[str, Piece], dict[str, str]]:
    """By name: those that can be read, and what the keys of each start with in messages."""
    pieces: dict[str, Piece] = {}
    named: list[Named] = []
    places: dict[str, str] = {}
    for part in listed:
        with noting():
            if part.kind == "task":
                made: Sequence[Piece] = task_parts.task_setups(part, factors, folder)
            else:
                make = _page if part.kind == "page" else _questionnaire
                made = [make(part.table, part.at, folder)]
            for piece in made:
                named.append(piece.settings if isinstance(piece, TaskSetup) else piece)
                if (name := named[-1].name) in places:
                    raise UserError(f"{part.at}name: a preset's practice is called {name} too.")
                pieces[name], places[name] = piece, part.at
    if len(set(places.values())) == len(listed):
        checks.check_links(named, places)
        task_parts.check_all_used(factors, [p for p in pieces.values() if isinstance(p, TaskSetup)])
    return pieces, places


def _page(table: Table, at: str, folder: Folder) -> Page:
    page = validate(Page, table, at.rstrip("."))
    with noting(f"{at}text"):
        if not page.text.lower().endswith(MARKDOWN):
            raise UserError(
                f"expected the name of a Markdown file, such as rest.md, not {page.text!r:.60}."
            )
        return page.model_copy(update={"text": folder.text(page.text)})
    raise UserError("")


def _pay(setup: TaskSetup, given: Table) -> Table:
    """The part's rate, over the study's terms, over those of the part's preset."""
    preset, rate = setup.settings.preset, setup.settings.rate
    usual: Table = outline.read_preset(preset).get("pay", {}) if preset else {}
    return usual | given | ({} if rate is None else {"rate": rate})


def _recruiter(values: Table, name: str) -> dict[str, Any]:
    for unused in sorted((values.keys() & RECRUITERS.keys()) - {name}):
        note(
            f"recruiter: it is '{name}', so the settings for {unused} have no effect. "
            f'Set recruiter = "{unused}", or remove them.'
        )
    with noting():
        return validate(RECRUITERS[name], values.get(name, {}), name).model_dump(mode="json")
    return {}


def _questionnaire(table: dict[str, Any], at: str, folder: Folder) -> Questionnaire:
    places: str | list[str] = f"{at}items"
    if isinstance(file := table.get("items"), str):
        scale = table_at(f"{at}scale", table.get("scale", {}))
        by_place = _read_items(folder, file, scale)
        table, places = table | {"items": list(by_place.values())}, list(by_place)
    settings = validate(QuestionnaireSettings, table, at.rstrip("."))
    for mistake in score_mistakes(settings.scores, settings.scale):
        note(at + mistake)
    if len(settings.scale) < 2 and any(map(_on_scale, settings.items)):
        raise UserError(f"{at}scale: expected at least two options, such as no and yes.")
    items = [_completed(item, settings) for item in settings.items]
    check_questions(items, places)
    kept = {key: value for key, value in settings if key in Questionnaire.model_fields}
    return Questionnaire.model_validate(kept | {"items": items})


def _on_scale(item: Item) -> bool:
    takes_options = "kind" not in item.model_fields_set or item.kind in ("choice", "several")
    return takes_options and "options" not in item.model_fields_set


def _completed(item: Item, form: QuestionnaireSettings) -> Item:
    """With what it takes from its questionnaire, and with its scores written out."""
    values: dict[str, Any] = {"required": form.required}
    if _on_scale(item):
        values |= {"options": form.scale, "kind": "choice"}
    values |= {key: getattr(item, key) for key in item.model_fields_set}
    options = values.get("options", {})
    shared = {key: score for key, score in form.scores.items() if key in options}
    scores = item.scores or (shared if options == form.scale else {})
    scores = scores or default_scores(options, form.first_score)
    return item.model_copy(update=values | {"scores": scores})


def _read_items(folder: Folder, file: str, scale: Mapping[str, Any]) -> dict[str, Item]:
    """Each item, by what its keys start with in messages."""
    sheet = Sheet.read(folder.read(file), folder.place(file), _MEANINGS)
    if len(rows := sheet.rows()) > MAX_ITEMS:
        raise UserError(f"{sheet.name} has {len(rows):,} items, above the limit of {MAX_ITEMS}.")
    meanings = {key: _MEANINGS.get(key.strip("_?.:")) for key in sheet.titles}
    for key, meaning in meanings.items():
        if meaning not in (None, "notes") and [*meanings.values()].count(meaning) > 1:
            sheet.wrong(key, f"two columns both give '{meaning}'. Keep one.")
    # A column that is passed over could be the one that marks the reversed items.
    if None in meanings.values():
        sheet.allow_only([*ITEM_COLUMNS, *(key for key in meanings if meanings[key])])
    items = {}
    for row in rows:
        given = ((key, meanings[key]) for key in row.cells)
        cells = {m: _value(row, key, m, scale) for key, m in given if m and m != "notes"}
        place = f"{sheet.name}, row {row.number}, column "
        items[place] = validate(Item, cells, place)
    with noting():
        sheet.check()
    return items


def _value(row: Row, key: str, meaning: str, scale: Mapping[str, Any]) -> Any:
    lower = row.text(key).lower()
    if meaning in ("reverse", "required"):
        return lower == "r" or row.flag(key)
    if meaning == "expected" and lower not in scale:
        return next((option for option in scale if str(scale[option]).lower() == lower), lower)
    return row.text(key) if meaning == "prompt" else re.sub(r"[\s.-]+", "_", lower)
