"""Writes a study's de-identified Psych-DS bundle, from one snapshot."""

import csv
import hashlib
import json
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, TextIO

from emeraldlab import __version__
from emeraldlab.core.columns import distinct
from emeraldlab.core.errors import UserError
from emeraldlab.core.records import Column, Source
from emeraldlab.core.spreadsheets import csv_line
from emeraldlab.data import bundle
from emeraldlab.lab.records import audit
from emeraldlab.lab.records.lab import Lab
from emeraldlab.lab.records.redaction import Redactor, id_redactor, recruiter_secrets
from emeraldlab.lab.records.wording import without_codes
from emeraldlab.lab.researcher.export.files import WRITERS, described, write_codebook
from emeraldlab.lab.researcher.export.selection import Selection
from emeraldlab.store.tables import sessions
from emeraldlab.study.loading.writing import study_folder

Extras = Mapping[str, bool]
CHECKSUMS = "SHA256SUMS"


def share(
    lab: Lab, name: str, out: Path, sources: Collection[Source], part: str | None, **extras: bool
) -> tuple[dict[str, int], list[str]]:
    """Writes the whole bundle or nothing. Gives each table's rows, and the columns left out.

    `extras` ask for what could identify someone: `free_text`, `demographics` and `exact_times`.
    """
    out = out.resolve()
    if out.exists() and any(out.iterdir()):
        raise UserError(f"{out} is not empty, and all of it would be shared. Name a new folder.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as scratch:
        draft = Path(scratch, "bundle")
        with lab.snapshot():
            selection, taken_at = Selection(lab, name, sources, part), time.time()
            selection.condition &= sessions.c.data_deleted_at.is_(None)
            rows, withheld = _write_bundle(selection, draft, extras)
        if not rows["trials"]:
            raise UserError(
                f"'{name}' has no trials by a {' or '.join(sources)}. "
                "To try this on bots' trials, give --source bot."
            )
        if out.exists():
            for path in draft.iterdir():
                path.rename(out / path.name)
        else:
            draft.rename(out)
    files = [f"{table}.csv" for table in rows]
    detail = {"via": "share", "taken_at": taken_at, "files": files, "sources": list(sources)}
    audit.record_if_possible(lab, "export", selection.study_id, **detail)
    return rows, withheld


def _write_bundle(
    selection: Selection, folder: Path, extras: Extras
) -> tuple[dict[str, int], list[str]]:
    name, secrets = selection.versions[0].study.name, recruiter_secrets(selection.versions)
    public = Redactor(secrets)
    asked = (pair for each in selection.versions for pair in each.study.open_questions().items())
    typed = {"exclusion_reason", *(key for key, question in asked if question.kind == "text")}
    redactor = id_redactor(selection.lab, selection.versions[0], secrets)
    rows, withheld, codebook = {}, [], {}
    for table, columns in described(selection).items():
        path = bundle.table_path(name, table)
        kept = [column for column in columns if _may_share(column.name, typed, extras)]
        withheld += [column.name for column in columns if column not in kept]
        codebook[path] = [Column(c.name, public.clean(c.meaning), c.kind) for c in kept]
        with (
            TemporaryFile("w+", encoding="utf-8", newline="") as whole,
            _create(folder / path) as file,
        ):
            WRITERS[f"{table}.csv"](selection, whole)
            whole.seek(0)
            rows[table] = _copy_columns(whole, file, [c.name for c in kept], typed, redactor)

    with _create(folder / "codebook.csv") as file:
        write_codebook({path.as_posix(): each for path, each in codebook.items()}, file)
    documents = dict(_study_files(selection, public, extras))
    description = _description(selection, rows, codebook)
    documents[bundle.DESCRIPTION] = _json(description)
    documents[bundle.README] = bundle.readme(name, description["description"])
    for place, content in documents.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_bytes(content.encode() if isinstance(content, str) else content)
    _write_checksums(folder)
    return rows, withheld


def _may_share(column: str, typed: Collection[str], extras: Extras) -> bool:
    if column in typed:
        return extras["free_text"]
    if column.startswith("demographic_"):
        return extras["demographics"]
    return extras["exact_times"] or not column.endswith("_utc")


def _copy_columns(
    source: TextIO, target: TextIO, names: list[str], typed: Collection[str], redactor: Redactor
) -> int:
    reader, count = csv.reader(source), 0
    header = next(reader)
    places = [header.index(name) for name in names]
    typed_places = [header.index(name) for name in names if name in typed]
    target.write(csv_line(names))
    for row in reader:
        count += 1
        for place in typed_places:
            row[place] = redactor.clean(row[place])
        # The export has guarded its text already.
        target.write(csv_line(row[place] for place in places))
    return count


def _study_files(
    selection: Selection, redactor: Redactor, extras: Extras
) -> Iterator[tuple[str, str | bytes]]:
    studies = [without_codes(version.study, redactor) for version in selection.versions]
    for version, study in zip(selection.versions, studies, strict=True):
        for file, data in study_folder(study).items():
            yield f"materials/version-{version.number}/{file}", data
    documents = [study.document() for study in studies]
    yield bundle.VERSIONS, _json(selection.describe(documents, extras["exact_times"]))


def _description(
    selection: Selection, rows: Mapping[str, int], codebook: Mapping[Path, list[Column]]
) -> dict[str, Any]:
    study = selection.versions[-1].study
    shared = (part for part in study.task_parts if selection.part in (None, part.name))
    tasks = list(dict.fromkeys(part.task_name for part in shared))
    named = f"{' and '.join(tasks)} task{'s' * (len(tasks) > 1)}"
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": study.name,
        "description": (
            f"{rows['trials']} trials of the {named}, from {rows['participants']} "
            f"sessions, collected with emeraldlab {__version__}. Participants are named by random "
            "codes. The columns `source` and `status` say who played and who finished."
        ),
        "variableMeasured": [
            {"@type": "PropertyValue", "name": column.name, "description": column.meaning}
            for column in distinct(column for table in codebook.values() for column in table)
        ],
    }


def _write_checksums(folder: Path) -> None:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    with _create(folder / CHECKSUMS) as checksums:
        for path in paths:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            checksums.write(f"{digest}  {path.relative_to(folder).as_posix()}\n")


def _create(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", newline="")


def _json(document: Any) -> str:
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"
