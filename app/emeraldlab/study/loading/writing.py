"""Writes a study as a folder: a preset with a comment on each setting, or a frozen version."""

import re
import secrets
import textwrap
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from emeraldlab.core.errors import UserError
from emeraldlab.recruiters.registry import RECRUITERS
from emeraldlab.study.loading.files import toml_ready, toml_value
from emeraldlab.study.loading.loader import build_study
from emeraldlab.study.loading.outline import Table, without
from emeraldlab.study.schema.frozen import Page, Part, Questionnaire, Study, TaskPart, levels_in
from emeraldlab.study.schema.questions import QuizQuestion, SurveyQuestion
from emeraldlab.study.schema.settings import MAIN, Design, Play, TaskPartSettings
from emeraldlab.study.texts.wording import LABELS_FILE, default_text

# With no table left open, a key or a table that someone appends lands where they mean it to.
STUDY_PREAMBLE = """\
A line `# key = value` shows what applies now, or an example where nothing is set. To change it,
remove the `# ` and edit the value.
`task.trials = 80` means the same as `trials = 80` under a heading `[task]`. If you prefer headings,
add them at the end of this file. Then run `emeraldlab check STUDY` on this folder. For probes, or a
session of several parts, see the manual's page on designs."""
QUESTIONS_PREAMBLE = """\
The quiz before the task, and the survey after it. Edit, add or remove questions. `quiz = []` or
`survey = []` in study.toml turns one off, and [[quiz]] or [[survey]] tables there replace these."""
EXAMPLES = {
    "id_placeholder": "%SURVEY_CODE%",
    "visit_parameter": "assignmentId",
    "_id": "ID",
    "url": "https://example.org/return?id={id}",
}


def preset_files(preset: str, name: str) -> dict[str, bytes]:
    study = build_study({"name": name, "preset": preset})
    files = {
        "study.toml": _study_file(study),
        "questions.toml": _questions_file(study),
        LABELS_FILE: default_text(study.main.task_class, preset, LABELS_FILE),
        "consent.md": study.consent,
        "instructions.md": study.main.instructions,
        "debrief.md": study.main.debrief,
    }
    brought = {name: study.file(name) for name in study.files}
    return {name: text.encode() for name, text in files.items()} | brought


def write_study_folder(preset: str, folder: Path) -> list[Path]:
    """Writes every file, or none if one of them exists."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", folder.resolve().name).strip("-_")[:64]
    files = preset_files(preset, name or "study")
    if existing := [name for name in files if (folder / name).exists()]:
        raise UserError(
            f"{folder} already has {', '.join(existing)}. Nothing was written: name a new folder."
        )
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.write(data)
    return [folder / name for name in files]


def _study_file(study: Study) -> str:
    settings, main = study.settings, study.main
    differing = {key for key, values in _values(main).items() if len(values) > 1}
    play = TaskPartSettings.model_construct(**{k: getattr(main, k) for k in Play.model_fields})
    others = TaskPartSettings.model_fields.keys() - {*Play.model_fields, "with_practice"}
    sections = {
        "Conditions": _settings(Design.model_construct(conditions=study.factors)),
        "Task": _settings(next(iter(study.tasks.values())), "task.", varied=differing),
        "Rounds and timing": _settings(play, without={*others, "quiz", "probe"}),
        "Pay": _settings(settings.pay, "pay."),
        "Flags": _settings(settings.flags, "flags."),
    }
    for name, recruiter in RECRUITERS.items():
        sections[f"Where recruiter is {name}"] = _settings(recruiter.model_construct(), f"{name}.")
    blocks = [_comment(STUDY_PREAMBLE), *_settings(settings, without=("pay", "flags", "survey"))]
    blocks += [block for title in sections for block in (_heading(title), *sections[title])]
    return "\n\n".join(blocks) + "\n"


def _settings(
    values: BaseModel, table: str = "", without: Collection[str] = (), varied: Collection[str] = ()
) -> Iterator[str]:
    for name, field in type(values).model_fields.items():
        if name not in without:
            value, meaning = getattr(values, name, None), field.description or ""
            if name in varied:
                meaning += " The preset varies it, unless you set it here."
            elif field.is_required() and table:
                meaning += " Required."
            is_unset = value is None or (name, value) == ("conditions", {})
            # A code is random, so that one copied from here is still a secret.
            usual = (example for ending, example in EXAMPLES.items() if name.endswith(ending))
            examples = field.examples or [*usual, secrets.token_hex(4).upper()]
            line = f"{table}{name} = {toml_value(examples[0] if is_unset else value)}"
            line += "  # an example" * (is_unset or name in varied)
            yield f"{_comment(meaning)}\n{'# ' * (table + name not in ('name', 'preset'))}{line}"


def _questions_file(study: Study) -> str:
    blocks = [_comment(QUESTIONS_PREAMBLE)]
    for form, kind, questions in (
        ("quiz", QuizQuestion, study.main.quiz),
        ("survey", SurveyQuestion, study.settings.survey),
    ):
        fields = ((key, field) for key, field in kind.model_fields.items() if not field.exclude)
        keys = (_comment(f"{key}: {field.description}") for key, field in fields)
        blocks += [_heading(form.title()), "\n".join(keys)]
        for question in questions:
            given = question.model_dump(exclude_unset=True).items()
            blocks.append("\n".join([f"[[{form}]]", *(f"{k} = {toml_value(v)}" for k, v in given)]))
    return "\n\n".join(blocks) + "\n"


def _heading(title: str) -> str:
    return f"## {title} ".ljust(100, "-")


def _comment(text: str) -> str:
    words = " ".join(text.split())
    return textwrap.fill(words, 100, initial_indent="## ", subsequent_indent="## ")


def study_folder(study: Study) -> dict[str, bytes]:
    """Each file, by name. The recruiter is left out."""
    general = without(dict(study.settings), ("recruiter", "models", "preset"))
    conditions = general["conditions"] = {}
    for key, levels in study.factors.items():
        name, _, setting = key.rpartition(".")
        (conditions.setdefault(name, {}) if name else conditions)[setting] = levels
    texts = {"consent.md": study.consent}
    if [part.name for part in study.parts] == [MAIN] and not study.main.practice:
        general |= without(_keys(study.main), ("name", "practice", "rate"))
        texts |= _texts(study.main)
    else:
        general["part"] = list(map(_keys, study.parts))
        texts |= {f"{p.name}/{file}": text for p in study.parts for file, text in _texts(p).items()}
        if any(not part.debrief and not part.practice_for for part in study.task_parts):
            texts["debrief.md"] = texts.pop(f"{study.main.name}/debrief.md")
    texts["study.toml"] = tomlkit.dumps(toml_ready(general))
    files = {name: study.file(name) for name in study.files}
    return files | {name: text.encode() for name, text in texts.items() if text}


def differences(before: Study, after: Study) -> list[str]:
    old, new = _compared(before), _compared(after)
    return [
        f"{part}: {key}" if part and len(after.parts) > 1 else key
        for part in new
        for key in (new[part] | old[part] if part in old else ())
        if old[part].get(key) != new[part].get(key)
    ]


def _compared(study: Study) -> dict[str, Table]:
    """By part, after what belongs to none."""
    compared = {part.name: _keys(part) | _texts(part) for part in study.parts}
    for part in study.task_parts:
        del compared[part.name]["task"]
        compared[part.name] |= {f"task.{key}": values for key, values in _values(part).items()}
        compared[part.name] |= {LABELS_FILE: part.labels, "the task's Python": part.code_digest}
    whole = dict(study.settings) | {
        "the list of parts": list(compared),
        "conditions": list(study.factors),
        "consent.md": study.consent,
        "the recruiter's settings": study.recruiter_settings,
        "images or data files": study.files,
    }
    return {"": whole} | compared


def _values(part: TaskPart) -> dict[str, list[Any]]:
    """Those that each setting of its task takes, in any condition or round."""
    cells = [cell for each in part.cells.values() for cell in each]
    return {"type": [part.task_name]} | levels_in(cells)


def _keys(part: Part) -> Table:
    if isinstance(part, Page | Questionnaire):
        keys = without(dict(part), ["kind"])
        return keys | {"text": f"{part.name}/text.md"} if isinstance(part, Page) else keys
    # A setting that differs without being varied follows from another, and will do so again.
    values = without(_values(part), {*part.varied, *part.within})
    play = {key: getattr(part, key) for key in Play.model_fields}
    return {
        **part.model_dump(include={"name", "shuffle", "preset", "practice", "practice_for"}),
        "rate": part.rate,
        "with_practice": False,
        **{key: False if value is None else value for key, value in play.items()},
        "task": {key: each[0] for key, each in values.items() if len(each) == 1},
    }


def _texts(part: Part) -> dict[str, str]:
    if not isinstance(part, TaskPart) or part.practice_for:
        return {"text.md": part.text} if isinstance(part, Page) else {}
    return {
        LABELS_FILE: tomlkit.dumps(part.labels),
        "instructions.md": part.instructions,
        "debrief.md": part.debrief,
        "task.js": part.script.source or "",
    }
