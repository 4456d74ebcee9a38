"""The editor's forms, made from the same definitions as the study file, and what saving does."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin
from unicodedata import normalize
from zlib import crc32

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from emeraldlab.core.errors import Refusal, UserError
from emeraldlab.core.sheet import SheetFile
from emeraldlab.recruiters.registry import RECRUITERS
from emeraldlab.study.editing.workspace import Document, Workspace, follow_renaming
from emeraldlab.study.loading import outline
from emeraldlab.study.loading.files import parse_toml, toml_value
from emeraldlab.study.loading.loader import ITEM_COLUMNS, STUDY_FILE
from emeraldlab.study.loading.outline import PRESETS, Listed, Table, table_in
from emeraldlab.study.schema import settings
from emeraldlab.study.schema.frozen import Page
from emeraldlab.study.schema.settings import Play, StudySettings, TaskPartSettings
from emeraldlab.study.schema.validation import Location, key_of, model_in
from emeraldlab.study.texts.wording import QUESTIONS_FILE, default_layers

NOTHING = "none"
"""An empty list or table, where an empty field would mean the default."""

# In 0,5 the comma may be a decimal one, so it separates nothing.
_COMMA = re.compile(r"(?<!\d),|,(?!\d)")

Typed = Mapping[str, tuple[str, str]]
"""For each field's key, what it showed at first and what it holds now."""

_QUESTION = {"id": "question", "prompt": "Your question"}
_EXAMPLES: dict[str, Table] = {
    "survey": _QUESTION,
    "items": {"id": "item", "prompt": "Your statement"},
    "probe": _QUESTION | {"prompt": "How sure are you?", "kind": "slider"},
    "quiz": _QUESTION | {"options": {"right": "Right", "wrong": "Wrong"}, "answer": "right"},
}


@dataclass(frozen=True)
class Notation:
    """How a kind of value is typed. What cannot be read stays text, for `check` to refuse."""

    shape: Literal["one", "list", "table"] = "one"
    is_text: bool = False
    options: tuple[str, ...] = ()
    inner: "Notation | None" = None
    is_id: bool = False
    """Whether an option's wording may be typed for its ID."""

    def read(self, typed: str) -> Any:
        """None for an empty field."""
        typed = typed.strip()
        if not typed:
            return None
        if self.is_id:
            return _id_of(typed)
        if self.inner is None:
            return typed if self.is_text else _literal(typed)
        if typed.lower() == NOTHING:
            return [] if self.shape == "list" else {}
        if typed[0] in "[{" and not isinstance(value := _literal(typed), str):
            return value
        if self.shape == "list":
            return [self.inner.read(each) for each in _COMMA.split(typed) if each.strip()]
        lines = [line.strip() for line in typed.splitlines() if line.strip()]
        pairs = (line.partition("=")[::2] for line in lines)
        if self.inner.is_text:
            table: dict[str, Any] = dict(map(_option, lines))
        else:
            table = {key.strip(): self.inner.read(value) for key, value in pairs}
        return typed if None in table.values() or len(table) < len(lines) else table

    def write(self, value: Any) -> str:
        if value is None:
            return ""
        if not isinstance(value, list | dict) or self.inner is None:
            return toml_value(value) if isinstance(value, list | dict | bool) else str(value)
        if isinstance(value, list):
            text = ", ".join(map(self.inner.write, value))
        else:
            text = "\n".join(
                f"{key} = {self.inner.write(item)}".rstrip() for key, item in value.items()
            )
        if not value:
            return NOTHING
        return text if text and self.read(text) == value else toml_value(value)


def notation_of(annotation: Any, key: str = "") -> Notation:
    if key in ("answer", "expected"):
        return Notation(is_id=True)
    if key == "preset":
        return Notation(options=PRESETS)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return notation_of(arguments[0])
    if origin in (Union, UnionType):
        kinds = [each for each in arguments if each is not NoneType]
        return notation_of(kinds[0]) if len(kinds) == 1 else Notation()
    if origin is Literal:
        options = tuple(map(Notation().write, arguments))
        return Notation(is_text=all(isinstance(each, str) for each in arguments), options=options)
    if origin in (list, dict):
        return Notation("list" if origin is list else "table", inner=notation_of(arguments[-1]))
    if annotation is bool:
        return Notation(options=("true", "false"))
    return Notation(is_text=isinstance(annotation, type) and issubclass(annotation, str))


def _option(line: str) -> tuple[str, str]:
    """From `often = Quite often`, `3. Quite often`, or the wording alone."""
    if named := re.fullmatch(r"([\w-]+) *=(.*)|(\d+) *[.:)–-] +(\D.*)", line):
        return (named[1] or named[3]).lower(), (named[2] or named[4] or "").strip()
    return _id_of(line), line


def _id_of(wording: str) -> str:
    if re.fullmatch(r"[a-z0-9][a-z0-9_]*", wording):
        return wording
    letters = normalize("NFKD", wording.casefold()).encode("ascii", "ignore").decode()
    words = "_".join(re.findall("[a-z0-9]+", letters))
    is_whole = words and len(words) <= 40 and not (words.isdecimal() and words != wording)
    return words if is_whole else f"{words or 'option':.30}_{crc32(wording.encode()) % 2**16:04x}"


def _literal(typed: str) -> Any:
    try:
        values = parse_toml(f"value = {typed}", "value")
        value = values.pop("value")
        # A date, nan or inf is no setting's value.
        json.dumps(value, allow_nan=False)
    except (ValueError, TypeError):
        return typed
    return typed if values else value


@dataclass(frozen=True)
class Source:
    """The table whose settings a form shows."""

    document: Document
    path: Location = ()
    key: str = ""
    """Names it by identities, such as `items[calm]`, so that it holds when the table is moved."""

    identity: str = ""
    inherited: Mapping[str, Any] = field(default_factory=dict)

    def inner(self, name: str, inherited: Mapping[str, Any]) -> "Source":
        return Source(self.document, (*self.path, name), name, "", inherited)


class Entry:
    """One setting's field. While it is empty, `default` applies."""

    def __init__(self, source: Source, name: str, definition: FieldInfo) -> None:
        self.document, self.path, self.name = source.document, (*source.path, name), name
        self.key = key_of((source.key, name))
        self._identity = source.identity if name in ("name", "id") else None
        self.meaning = " ".join((definition.description or "").split())
        self.columns = sheet_columns(name, definition.annotation)
        self.notation = notation_of(definition.annotation, name)
        value = self.document.get(*self.path)
        is_list = get_origin(definition.annotation) is list
        self.row_model = model_in(definition.annotation) if is_list else None
        if self.row_model and isinstance(value, str):
            self.row_model, self.notation = None, Notation(is_text=True)
        plain = not (definition.is_required() or definition.default_factory)
        usual = source.inherited.get(name, definition.default if plain else None)
        self.default = "" if self.row_model else self.notation.write(usual)
        text = "" if self.row_model else self.notation.write(value)
        self.text = text if self.notation.shape == "table" else " ".join(text.splitlines())

    def write(self, typed: str) -> None:
        value = self.notation.read(typed)
        if self._identity:
            kept = None if value == self._identity else self._identity
            self.document.set((*self.path[:-1], "identity"), kept)
        # Which keys a part has decides its kind, so an emptied one stays.
        decides = self.key in ("text", "items")
        self.document.set(self.path, "" if value is None and decides else value)


@dataclass(frozen=True)
class Group:
    title: str
    entries: list[Entry]
    meaning: str = ""
    folded: bool = False
    key: str = ""
    rows: dict[int, "Group"] | None = None
    """If its one entry is a list of questions or other tables: those, by their places."""


class Form(list[Group]):
    def entries(self) -> dict[str, Entry]:
        groups = (each for group in self for each in (group, *(group.rows or {}).values()))
        return {entry.key: entry for group in groups for entry in group.entries}

    def fill(self, workspace: Workspace, typed: Typed, author: str) -> None:
        """Writes only what was changed, so that other fields keep what `author` saved meanwhile."""
        entries, parts = self.entries(), workspace.parts
        changed = {key: now for key, (was, now) in typed.items() if now.strip() != was.strip()}
        theirs = {
            key: f"{author} has changed this to “{entries[key].text:.2000}”."
            for key in changed
            if key in entries and entries[key].text not in typed[key]
        }
        gone = [f"{key}: {now}" for key, now in changed.items() if key not in entries]
        if theirs or gone:
            lines = [f"Nothing was saved, since {author} edited the study while you did."]
            if theirs:
                lines.append(
                    f"You both changed {', '.join(theirs)}. Yours is still in the form, with "
                    "theirs beside it. Saving again replaces theirs."
                )
            lines += ["They removed what you typed this into:", *gone] if gone else []
            raise Refusal("edited_meanwhile", "\n".join(lines), 409, theirs=theirs)
        for key, now in changed.items():
            entries[key].write(now)
        follow_renaming(workspace, parts)

    def change_rows(self, verb: str, key: str) -> str:
        """Adds to the list with this key, or removes or moves that table. Gives where to look."""
        for entry, rows in ((g.entries[0], g.rows) for g in self if g.rows is not None):
            document, path = entry.document, entry.path
            if (verb, key) == ("add", entry.key):
                example = _EXAMPLES.get(entry.name, {"name": entry.name})
                naming, stem = next(iter(example.items()))
                taken = [document.get(*path, index, naming) for index in rows]
                taken += [row.key[len(key) + 1 : -1] for row in rows.values()]
                name = outline.unused(stem, taken, "_")
                document.append(path, example | {naming: name})
                return f"{key}[{name}]"
            for index in (index for index in rows if rows[index].key == key):
                if verb == "remove":
                    # Without the key, the default questions would come back.
                    document.set(*((path, []) if len(rows) == 1 else ((*path, index), None)))
                elif (other := index + (-1 if verb == "up" else 1)) in rows:
                    document.swap(path, other, index)
                return entry.key if verb == "remove" else key
        raise UserError("Someone has removed that question. Nothing was saved.")

    def place(self, mistakes: list[str]) -> dict[str, list[str]]:
        """Each mistake under the key of the field that it is about, where this form has one."""
        placed: dict[str, list[str]] = {}
        places = {
            f"{entry.document.name}: {key_of(entry.path)}".removeprefix(f"{STUDY_FILE}: "): key
            for key, entry in self.entries().items()
        }
        for mistake in mistakes:
            ends = (end for end, sign in enumerate(mistake[:300]) if sign in ":.[")
            if end := max((end for end in ends if mistake[:end] in places), default=0):
                placed.setdefault(places[mistake[:end]], []).append(mistake[end:].lstrip(":. "))
        return placed


def study_form(workspace: Workspace) -> Form:
    main, fields = workspace.main, StudySettings.model_fields
    top = Source(workspace.settings, inherited={"conditions": main.inherited_conditions})
    titles = {"follows": "A second visit", "pay": "Pay", "flags": "Flags"}
    general = fields.keys() - {"name", "preset", "models", "survey", *titles}
    form = Form(_groups("General", StudySettings, top, general))
    form += _groups("Design", settings.Design, top)
    titles |= {name: f"Links and codes, if the recruiter is {name}" for name in RECRUITERS}
    for name, title in titles.items():
        model = RECRUITERS.get(name) or model_in(fields[name].annotation) or BaseModel
        (group,) = _groups(title, model, top.inner(name, main.preset.get(name, {})))
        is_open = name in ("pay", top.document.get("recruiter")) and name != "link"
        meaning = name in fields and fields[name].description
        form.append(replace(group, meaning=meaning or "", folded=not is_open))
    return form


def survey_form(workspace: Workspace) -> Form:
    return Form(_questions(workspace, workspace.main, StudySettings, "survey", (), QUESTIONS_FILE))


def part_form(workspace: Workspace, part: Listed) -> Form:
    source = Source(workspace.settings, part.path, "", part.identity)
    if part.kind != "task":
        model = Page if part.kind == "page" else settings.QuestionnaireSettings
        return Form(_groups(part.kind.title(), model, source, model.model_fields.keys() - {"kind"}))
    keys = set(TaskPartSettings.model_fields if part.path else outline.MAIN_PART_KEYS)
    form = Form(_groups("Part", TaskPartSettings, source, keys - {"task", *Play.model_fields}))
    if part.task:
        inherited = dict.fromkeys(("options", "trials"), "as the lists have it")
        inherited = inherited if "trial_list" in part.task.model_fields else {}
        inherited |= part.preset.get("task", {})
        inherited |= {key: levels[0] for key, levels in part.preset.get("conditions", {}).items()}
        for how, varied in varied_settings(workspace, part).items():
            inherited |= dict.fromkeys(varied, f"varies {how}")
        form += _groups("Task", part.task, source.inner("task", inherited))
        form[1].entries.sort(key=lambda entry: not entry.columns)
    else:
        form.append(Group("Task", [], "Choose a preset and save, to see its settings here."))
    source = replace(source, inherited=part.preset)
    form += _groups("Rounds and timing", Play, source, Play.model_fields.keys() - {"quiz"})
    # From the file that decides it, by the order in which the loader reads them.
    files = [part.folder + QUESTIONS_FILE, *[QUESTIONS_FILE] * (part == workspace.main)]
    file = next((name for name in files if "quiz" in Document(workspace, name).get()), files[0])
    return Form(form + _questions(workspace, part, Play, "quiz", part.path, file))


def varied_settings(workspace: Workspace, part: Listed) -> dict[str, Table]:
    """The values of each of a part's settings that vary, by how they do."""
    given = {"conditions": part.inherited_conditions} | workspace.settings.get()
    conditions = table_in(given, "conditions")
    return {
        "between people": conditions | table_in(conditions, part.name),
        "within a person": table_in(part.preset | part.table, "within"),
    }


def sheet_columns(key: str, annotation: Any) -> tuple[str, ...]:
    """Empty unless a setting of this type names a spreadsheet."""
    if sheet := model_in(annotation, SheetFile):
        return tuple(sheet.columns)
    return ITEM_COLUMNS if key == "items" and model_in(annotation) else ()


def _questions(
    workspace: Workspace, part: Listed, model: type[BaseModel], form: str, path: Location, file: str
) -> list[Group]:
    """Those in the study file, or else those in this file, or else the part's defaults."""
    source = Source(workspace.settings, path)
    if source.document.get(*path, form) is source.document.get(form) is None:
        usual: Table = {}
        for layer in default_layers(part.task, part.preset_name) if part.task else ():
            usual |= layer.toml(QUESTIONS_FILE) if QUESTIONS_FILE in layer else {}
        source = Source(Document(workspace, file), inherited=usual)
    return _groups(form.title(), model, source, [form])


def _groups(
    title: str, model: type[BaseModel], source: Source, only: Collection[str] | None = None
) -> list[Group]:
    """One for the plain settings, and one for each list of tables."""
    fields = {name: each for name, each in model.model_fields.items() if not each.exclude}
    entries = [Entry(source, name, fields[name]) for name in fields if name in (only or fields)]
    plain = [entry for entry in entries if not entry.row_model]
    groups = [Group(title, plain)] * bool(plain)
    for entry in entries:
        if kind := entry.row_model:
            entry.document.assume(entry.path, source.inherited.get(entry.name, []))
            naming, rows = next(iter(kind.model_fields)), {}
            listed = outline.identified(entry.document.get(*entry.path), naming)
            for identity, (index, table) in listed.items():
                key, kept = f"{entry.key}[{identity}]", "identity" in kind.model_fields
                row = Source(entry.document, (*entry.path, index), key, identity * kept)
                title = str(table.get("prompt") or table.get(naming, ""))
                rows[index] = replace(_groups(title, kind, row)[0], key=key)
            groups.append(Group(entry.name.title(), [entry], entry.meaning, rows=rows))
    return groups
