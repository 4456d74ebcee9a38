"""What a server does before it takes requests."""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError
from sqlalchemy import func, select

from emeraldlab.core.errors import UserError
from emeraldlab.core.records import Source, Status
from emeraldlab.lab.access.accounts import add_first_owner
from emeraldlab.lab.records.credentials import API_TOKEN, PASSWORD
from emeraldlab.lab.records.lab import Lab, Version, explaining_failures
from emeraldlab.lab.records.sessions import session_status
from emeraldlab.store.migrate import is_set_up, migrate
from emeraldlab.store.tables import sessions
from emeraldlab.study.loading.loader import load_study, study_file
from emeraldlab.study.loading.outline import PRESETS
from emeraldlab.study.schema.frozen import Study

_SECRETS = {PASSWORD: ("Admin password", "password"), API_TOKEN: ("API token", "token")}


def load_offers(references: Sequence[str | Path]) -> list[Study]:
    """The studies named, or every preset where none is."""
    offers = [load_study(reference) for reference in references or PRESETS]
    task_code: dict[str, str] = {}
    for study in offers:
        # Sessions find their task by name, so the last one loaded would be played in both.
        for part in study.task_parts:
            digest = part.code_digest
            if digest and task_code.setdefault(part.task_name, digest) != digest:
                raise UserError(
                    f"Two of the studies have different tasks that are both called "
                    f"'{part.task_name}'. Give one of the tasks another `name`."
                )
    names = [study.name for study in offers]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise UserError(f"Two of the studies are called '{min(repeated)}'. Rename one.")
    return offers


def start(lab: Lab, offers: Sequence[Study], references: Sequence[str | Path]) -> list[str]:
    """Sets the database up and freezes the studies. Safe for many servers at once.

    Gives what the researcher must be told. `offers` were loaded from `references`. Where there are
    none they are the gallery, which gives way to the lab's own studies.
    """
    news = [f"Database: {lab}"]
    with explaining_failures(lab):
        if not is_set_up(lab):
            news.append(
                "  This database is new and empty. If you expected earlier data, stop: check the "
                "working folder and DATABASE_URL."
            )
            if lab.file:
                news.append(
                    "  Trials live in this file only, so keep it on a disk that is never wiped."
                )
        migrate(lab)
        with lab.write_alone():
            created, began = lab.credentials.create_missing(), time.time()
            add_first_owner(lab)
            served = [study for study in offers if _is_served(lab, study, not references, news)]
            frozen = [lab.version(lab.freeze(study)) for study in served]
            for version in frozen:
                if any(part.code_digest for part in version.study.task_parts):
                    news += _code_notices(lab, version, began)
                lab.check_followed(version.study)
        lab.credentials.load_keys()
    lab.served = {version.study.name: version for version in frozen}
    # A bare preset has no `study.toml`, and is listed on the front page as a demo.
    files = zip(offers, map(study_file, references or PRESETS), strict=False)
    lab.study_files = {s.name: file.resolve() for s, file in files if file and s.name in lab.served}
    for name, value in created.items():
        label, which = _SECRETS[name]
        command = f"`emeraldlab credentials {which}`"
        if sys.stdout.isatty():
            news.append(f"{label}: {value}\n  It is shown this once. {command} makes a new one.")
        else:
            news.append(f"{label}: not shown, since this may be a log. {command} prints one.")
    return news


def _is_served(lab: Lab, study: Study, is_demo: bool, news: list[str]) -> bool:
    """A demo must never take over a real study's link and data."""
    name, use = study.name, lab.name_use(study.name)
    if is_demo and (use.has_draft or use.has_versions):
        stored = not use.has_draft and lab.current(name).study
        if not stored or stored.settings.preset != study.settings.preset:
            news.append(f"The demo {name} is left out: a study has its name.")
            return False
    if use.has_draft:
        news.append(
            f"{name} is also a study in the editor. This server offers the one that it was "
            "started with, and whoever has the other sees its participants."
        )
    return True


def _code_notices(lab: Lab, served: Version, since: float) -> Iterator[str]:
    """Where a task's own Python differs from that of the version before one frozen `since`, or of
    any that people are still playing. Raises if the new code cannot carry those people on.
    """
    today = {part.task_name: part.code_digest for part in served.study.task_parts}
    for version in lab.versions(served.study.name):
        parts = (part for part in version.study.task_parts if part.code_digest)
        changed = [
            p.task_name for p in parts if today.get(p.task_name, p.code_digest) != p.code_digest
        ]
        theirs = select(func.count(sessions.c.id)).filter_by(version_id=version.id)
        playing = lab.scalar(
            theirs.filter_by(source=Source.PERSON).where(session_status == Status.PLAYING)
        )
        replaced = served.created_at >= since and version.number == served.number - 1
        if not changed or not (playing or replaced):
            continue
        fact = (
            f"The Python of the task '{changed[0]}' has changed since version {version.number} of "
            f"'{served.study.name}'"
        )
        if playing and not _still_loads(version):
            raise UserError(
                f"{fact}, and no longer takes that version's settings, which {playing} people are "
                "playing. Put the earlier file back until they have finished."
            )
        people = (
            f" The {playing} still playing version {version.number} keep their drawn trials, but "
            "the new code shows them."
        )
        yield f"{fact}, so newcomers get version {served.number}.{people if playing else ''}"


def _still_loads(version: Version) -> bool:
    try:
        return bool(version.study.cell_tasks)
    except (ValidationError, UserError):
        return False
