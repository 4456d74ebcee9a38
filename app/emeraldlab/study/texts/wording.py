"""Gathers a study's words: the common ones, then the task's, the preset's and the folder's."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.task import Task
from emeraldlab.study.loading.files import PRESET_FILES, Folder
from emeraldlab.study.loading.outline import without
from emeraldlab.study.loading.task_parts import TaskSetup
from emeraldlab.study.schema.questions import SurveyQuestion, check_questions
from emeraldlab.study.schema.settings import Play, StudySettings
from emeraldlab.study.schema.validation import known_keys, note, noting, table_at, unknown, validate
from emeraldlab.study.texts.markup import PLACEHOLDER, unknown_placeholder

LABELS_FILE = "labels.toml"
QUESTIONS_FILE = "questions.toml"
TEXT_FILES = ("consent.md", "instructions.md", "debrief.md", LABELS_FILE, QUESTIONS_FILE)
FORMS = ("quiz", "survey")
TASK_TABLES = ("task", "names", "figures")
"""The tables of labels whose keys each task makes up for itself."""

Labels = dict[str, Any]

COMMON_TEXTS = Path(__file__).parent / "defaults"
_COMMON_LABELS = tomllib.loads((COMMON_TEXTS / LABELS_FILE).read_text("utf-8"))
_RETIRED = {"returning", "format.game_setting"}
"""What a release's `init` wrote into study folders, and no screen uses any more."""


def main_setup(setups: list[TaskSetup]) -> TaskSetup:
    return next((setup for setup in setups if not setup.settings.practice), setups[0])


class Wording:
    """A study's folder speaks for its main part, and a subfolder for the part of its name."""

    def __init__(self, folder: Folder, setups: list[TaskSetup], places: Mapping[str, str]) -> None:
        self._folder, self._places, self.main = folder, places, main_setup(setups)
        self._setups = {setup.settings.name: setup for setup in setups}
        self._sources: dict[tuple[str, str], str] = {}
        for layer in (folder, *(each for setup in setups for each in self._subfolder(setup))):
            _check_file_names(layer)
        if sum(not setup.settings.practice for setup in setups) > 1:
            self._refuse_ambiguous_files()

    def place(self, part: str, key: str) -> str:
        """Where messages say that a part's text or key stands. The study's own have no part."""
        return self._sources.get((part, key), self._places.get(part, "") + key)

    def consent(self) -> str:
        return self._text("", [*_defaults(self.main), self._folder], "consent.md")

    def survey(self) -> list[SurveyQuestion]:
        layers = [*_defaults(self.main), self._folder]
        return self._questions("", layers, "survey", StudySettings, name="any")

    def words(self, setup: TaskSetup) -> dict[str, Any]:
        """Its texts, labels and quiz. A part's practice has its words, but no quiz or debrief."""
        name = setup.settings.name
        owner = self._setups.get(setup.settings.practice_for or name, setup)
        layers = _defaults(owner) + [self._folder] * (owner is self.main) + self._subfolder(owner)
        words: dict[str, Any] = {"labels": self._labels(owner), "debrief": ""}
        words["instructions"] = self._text(name, layers, "instructions.md")
        if owner is not setup:
            if setup.kind is not owner.kind:
                raise UserError(f"{setup.at}practice_for: expected a part with the same task.")
            return words | {"quiz": []}
        # The study's own debrief stands for every part that has none in its folder.
        if setup is self.main or "debrief.md" not in self._folder or "debrief.md" in layers[-1]:
            words["debrief"] = self._text(name, layers, "debrief.md")
        if "quiz" not in setup.settings.model_fields_set:
            words["quiz"] = self._questions(name, layers, "quiz", Play)
        return words

    def _subfolder(self, setup: TaskSetup) -> list[Folder]:
        name = setup.settings.identity or setup.settings.name
        return [self._folder / name] if self.main.at else []

    def _text(self, part: str, layers: list[Folder], file: str) -> str:
        layer = next((layer for layer in reversed(layers) if file in layer), None)
        if layer is None:
            home = next((layer.path for layer in reversed(layers) if layer.path), None)
            raise UserError(f"{file} is missing. Write it in {home}.")
        # A default is mended by writing the study's own.
        is_given = layer.seen is self._folder.seen
        self._sources[part, file] = (layer if is_given else layers[-1]).inside + file
        # An empty file must not pass for a debrief that was left out.
        return layer.text(file) or "\n"

    def _questions(
        self, part: str, layers: list[Folder], form: str, model: type[BaseModel], **required: str
    ) -> list[Any]:
        """Those of the last file that has this form."""
        for layer in (layer for layer in reversed(layers) if QUESTIONS_FILE in layer):
            forms, file = layer.toml(QUESTIONS_FILE), layer.place(QUESTIONS_FILE)
            with noting(file):
                if form in known_keys(forms, FORMS):
                    self._sources[part, form] = f"{file}: {form}"
                    questions = getattr(validate(model, required | {form: forms[form]}), form)
                    check_questions(questions, form)
                    return list(questions)
        return []

    def _labels(self, setup: TaskSetup) -> Labels:
        common, *defaults = _defaults(setup)
        labels = common.toml(LABELS_FILE)
        worded: set[str] = set()
        like_main = (
            setup.kind is self.main.kind and setup.settings.preset == self.main.settings.preset
        )
        for layer in (*defaults, self._folder, *self._subfolder(setup)):
            if LABELS_FILE in layer:
                changes = layer.toml(LABELS_FILE)
                with noting(layer.place(LABELS_FILE)):
                    if layer is self._folder and not like_main:
                        changes = self._shared(changes, labels, worded)
                    _merge_labels(labels, changes, TASK_TABLES if layer in defaults else ())
                worded |= set(changes.get("passages", ()))
        return labels

    def _shared(self, changes: Labels, labels: Labels, worded: set[str]) -> Labels:
        """What another task takes from the folder's labels: all that is not the main task's own."""
        self._labels(self.main)
        passages = changes.get("passages", {}).keys() & labels["passages"].keys() - worded
        shared = {name: changes["passages"][name] for name in sorted(passages)}
        return without(changes, (*TASK_TABLES, "theme")) | {"passages": shared}

    def _refuse_ambiguous_files(self) -> None:
        folder, home = self._folder, self._subfolder(self.main)[0].inside
        advice = "The study has several task parts, so move it to the part that it is for, as in"
        if "instructions.md" in folder:
            note(f"{folder.place('instructions.md')}: {advice} {home}instructions.md.")
        if QUESTIONS_FILE in folder and folder.toml(QUESTIONS_FILE).get("quiz"):
            note(f"{folder.place(QUESTIONS_FILE)}: quiz: {advice} {home}{QUESTIONS_FILE}.")


def default_layers(kind: type[Task], preset: str | None) -> list[Folder]:
    """A preset's texts are in the folder beside it."""
    beside = Folder(PRESET_FILES[preset].with_suffix("") if preset else {})
    return [Folder(COMMON_TEXTS), Folder(kind.texts), beside]


def default_text(kind: type[Task], preset: str | None, file: str) -> str:
    """What stands in for a file that a study lacks. Labels are those of all layers together."""
    texts = [layer.text(file) for layer in default_layers(kind, preset) if file in layer]
    return _joined(texts) if file == LABELS_FILE else "".join(texts[-1:])


def _defaults(setup: TaskSetup) -> list[Folder]:
    return default_layers(setup.kind, setup.settings.preset)


def _check_file_names(folder: Folder) -> None:
    """A text under a slightly wrong name would leave participants reading the default."""
    present = set(folder.names())
    for wanted in set(TEXT_FILES) - present:
        stem = wanted.partition(".")[0].removesuffix("s")
        for name in present:
            if re.fullmatch(rf"{stem}(s|ing)?(\.(md|markdown|toml|txt))+", name.lower()):
                note(f"{folder.place(name)} would not be used. Did you mean '{wanted}'?")


def public_labels(labels: Labels) -> Labels:
    """With any that are newer than the version. Passages stay here: some are the debrief's."""
    return {
        table: _COMMON_LABELS.get(table, {}) | labels.get(table, {})
        for table in _COMMON_LABELS | labels
        if table != "passages"
    }


def changed_labels(labels: Labels, known: Labels) -> Labels:
    changes = {
        table: {key: text for key, text in words.items() if known.get(table, {}).get(key) != text}
        for table, words in labels.items()
    }
    return {table: words for table, words in changes.items() if words}


def _joined(files: Iterable[str]) -> str:
    """Several files' texts as one with all of their labels, comments included."""
    tables: dict[str, str] = {}
    for text in files:
        for block in map(str.strip, re.split(r"^(?=\[)", text, flags=re.MULTILINE)):
            heading = block.partition("\n")[0]
            old, new = _words(tables.get(heading, "")), _words(block)
            same_passage = new.get("by", old.get("by")) == old.get("by")
            kept = {key: words for key, words in old.items() if key not in new and same_passage}
            tables[heading] = f"{block}\n{tomlkit.dumps(kept)}".strip()
    return "\n\n".join(filter(None, tables.values())) + "\n"


def _words(block: str) -> dict[str, Any]:
    return tomllib.loads(block.partition("\n")[2]) if block.startswith("[") else {}


def _merge_labels(labels: Labels, changes: Labels, open_tables: tuple[str, ...]) -> None:
    """Notes each label that would have no effect."""
    for table, words in without(changes, _RETIRED).items():
        if table not in (*labels, *open_tables):
            homes = [f"[{name}]" for name, known in labels.items() if table in known]
            hint = f" It belongs under {' or '.join(homes)}." if homes else ""
            note(f"{table}: unknown table.{hint or suggestion(table, labels)}")
        elif table == "passages":
            for name, passage in table_at(table, words).items():
                _merge_passage(labels[table], name, _texts(f"passages.{name}", passage))
        else:
            known = labels.setdefault(table, {})
            for key, text in _texts(table, words).items():
                with noting(place := f"{table}.{key}"):
                    if place not in _RETIRED:
                        known[key] = text if table in open_tables else _label(known, key, text)


def _merge_passage(passages: Labels, name: str, changes: dict[str, str]) -> None:
    """New wordings join the old ones, unless another setting now picks among them."""
    if name not in passages and "by" not in changes and changes.keys() != {"other"}:
        raise UserError(
            f"passages.{name}: a new passage needs `by`, or `other` alone."
            f"{suggestion(name, passages)}"
        )
    old = passages.get(name, {})
    kept = old if changes.get("by", old.get("by")) == old.get("by") else {}
    if kept and "by" not in changes:
        for key in changes.keys() - {*kept, "other"}:
            raise UserError(
                f"passages.{name}.{key}: unknown wording.{suggestion(key, kept)}"
                " To add one, repeat the passage's `by` line."
            )
    passages[name] = kept | changes


def _label(known: dict[str, str], key: str, text: str) -> str:
    if key not in known:
        raise UserError(unknown("label", key, known))
    if not text.strip() and not key.endswith("separator"):
        raise UserError("expected some text. Remove the line to keep the default.")
    offered = set(PLACEHOLDER.findall(known[key]))
    if "duration" in offered:
        offered |= {"seconds", "hours"}
    for name in set(PLACEHOLDER.findall(text)) - offered:
        raise UserError(unknown_placeholder(name, offered, sorted(offered)))
    return text


def _texts(place: str, value: Any) -> dict[str, str]:
    for key, text in table_at(place, value).items():
        if not isinstance(text, str):
            raise UserError(f"{place}.{key}: expected text in quotes, not {text!r:.80}.")
    return dict(value)
