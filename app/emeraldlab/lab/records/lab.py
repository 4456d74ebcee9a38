"""One database with the studies that this process serves: the first argument throughout `lab`."""

import json
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Engine, func, insert, select, update

from emeraldlab.core.attachments import image_type
from emeraldlab.core.errors import Refusal, UserError, suggestion
from emeraldlab.core.records import Source
from emeraldlab.lab.records import files
from emeraldlab.lab.records.credentials import Credentials
from emeraldlab.store import health
from emeraldlab.store.database import FAILURES as FAILURES
from emeraldlab.store.database import Database
from emeraldlab.store.database import database_url as database_url
from emeraldlab.store.database import describe_failure as describe_failure
from emeraldlab.store.database import engine_options as engine_options
from emeraldlab.store.migrate import is_set_up, migrate
from emeraldlab.store.statements import next_id
from emeraldlab.store.tables import drafts, publications, sessions, studies, versions
from emeraldlab.study.schema.frozen import Study
from emeraldlab.study.schema.visits import check_levels
from emeraldlab.study.summary import Summary

CACHED_BYTES = 8_000_000
"""Of stored versions, in each process. A usual one has 30 kB."""
ALWAYS_CACHED = 8
"""However large they are, so that people on several versions never wait for one to be parsed."""
COMMAND_LINE = "command line"
actor: ContextVar[str | None] = ContextVar("actor", default=None)
"""Who is acting, for the audit log: an account or the command line. A participant is neither."""


class Admission(StrEnum):
    OPEN = "open"
    PAUSED = "paused"
    CLOSED = "closed"


@dataclass(frozen=True)
class Version:
    id: int
    study_id: int
    number: int
    created_at: float
    study: Study

    @cached_property
    def summary(self) -> Summary:
        """It needs the task's code, which only a server that offers the study is sure to have."""
        return Summary(self.study)


@dataclass(frozen=True)
class NameUse:
    """What a study's name is used for."""

    has_versions: bool
    has_draft: bool
    rehearsal_of: str | None
    """The draft whose previews and bots it holds. Empty while it waits to be deleted."""


class Lab(Database):
    """Versions never change, so a process keeps those that it used last."""

    check_write = health.check_write
    storage_warning = health.storage_warning

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.credentials = Credentials(self)
        self.served: dict[str, Version] = {}
        """The folders and presets that this process was started with. `offered` knows all."""
        self.study_files: dict[str, Path] = {}
        self._parsed: OrderedDict[int, tuple[Version, int]] = OrderedDict()
        self._guard = threading.Lock()

    def admission(self, study_id: int) -> Admission:
        return Admission(self.scalar(select(studies.c.admission).filter_by(id=study_id)))

    def set_admission(self, study_id: int, admission: Admission) -> None:
        self.execute(update(studies).filter_by(id=study_id).values(admission=admission))

    @contextmanager
    def write_study(self, study_id: int) -> Iterator[Admission]:
        """A write that every enrolment in the study, and every change to its ledger, waits for."""
        with self.write():
            query = select(studies.c.admission).filter_by(id=study_id)
            yield Admission(self.scalar(query.with_for_update(key_share=True)))

    def version(self, version_id: int) -> Version:
        with self._guard:
            if version_id in self._parsed:
                self._parsed.move_to_end(version_id)
                return self._parsed[version_id][0]
        row = self.execute(select(versions).where(versions.c.id == version_id)).one()
        study = Study.model_validate_json(row.document)
        study.files.update(files.attach(self, row.files))
        version = Version(row.id, row.study_id, row.number, row.created_at, study)
        data = (study.file(name) for name in study.files if not image_type(name))
        with self._guard:
            self._parsed[version_id] = version, len(row.document) + sum(map(len, data))
            sizes = [size for _, size in self._parsed.values()]
            while len(sizes) > ALWAYS_CACHED and sum(sizes) > CACHED_BYTES:
                del sizes[0]
                self._parsed.popitem(last=False)
        return version

    def names(self) -> list[str]:
        """Of the studies that have a version, without rehearsals."""
        rehearsals = select(publications.c.name).where(publications.c.rehearsal_of.is_not(None))
        real = select(studies.c.name).where(studies.c.name.not_in(rehearsals))
        return list(self.scalars(real.order_by(studies.c.id)))

    def name_use(self, name: str) -> NameUse:
        facts = (
            select(studies.c.id).filter_by(name=name).exists(),
            select(drafts.c.name).filter_by(name=name).exists(),
            select(publications.c.rehearsal_of).filter_by(name=name).scalar_subquery(),
        )
        return NameUse(*self.execute(select(*facts)).one())

    def versions(self, name: str) -> list[Version]:
        """All of a study's versions, oldest first."""
        return list(map(self.version, self._version_ids(name, versions.c.number)))

    def current(self, name: str) -> Version:
        """The version that was last published, or that a server last started with."""
        return self.version(self._version_ids(name, versions.c.served_at.desc())[0])

    def freeze(self, study: Study, draft: str | None = None) -> int:
        """Stores the study unless an equal version exists, and gives that version's ID.

        Call it inside `write_alone`. A rehearsal names its `draft`, whose files it shares.
        """
        digest, now = study.digest(), time.time()
        study_id = self.scalar(select(studies.c.id).where(studies.c.name == study.name))
        if study_id is None:
            created = insert(studies).values(
                name=study.name, admission=Admission.OPEN, created_at=now
            )
            study_id = self.scalar(created.returning(studies.c.id))
        else:
            self._refuse_another_task(study_id, study)
        of_study = versions.c.study_id == study_id
        same = update(versions).where(of_study, versions.c.digest == digest)
        version_id: int | None = self.scalar(same.values(served_at=now).returning(versions.c.id))
        if version_id is not None:
            return version_id
        files.keep(self, draft or study.name, study.files.values())
        new = insert(versions).values(
            id=next_id(self, versions),
            study_id=study_id,
            number=select(func.count() + 1).where(of_study).scalar_subquery(),
            digest=digest,
            document=to_json(study.without_files().document()).decode(),
            files=json.dumps({name: each.digest for name, each in study.files.items()}),
            created_at=now,
            served_at=now,
        )
        return int(self.execute(new.returning(versions.c.id)).scalar_one())

    def check_followed(self, study: Study) -> None:
        """Raises unless a second visit fits its first study. Call it once that is frozen."""
        if (follows := study.settings.follows) is None:
            return
        if follows.study not in (names := self.names()):
            raise UserError(
                f"follows.study: '{study.name}' follows '{follows.study}', which this database "
                f"does not hold.{suggestion(follows.study, names)} Serve both on one database."
            )
        check_levels(self.current(follows.study).study, study)

    def study_names(self) -> list[str]:
        unpublished = self.scalars(select(drafts.c.name).order_by(drafts.c.name))
        return list(dict.fromkeys([*self.names(), *unpublished]))

    def demos(self) -> list[Version]:
        return [version for name, version in self.served.items() if name not in self.study_files]

    def offered(self, name: str) -> Version | None:
        """The version that newcomers get, from a folder or published from the browser."""
        if name in self.served:
            return self.served[name]
        version_id = self.scalar(select(publications.c.version_id).filter_by(name=name))
        return self.version(version_id) if version_id else None

    def served_version(self, name: str) -> Version:
        if version := self.offered(name):
            return version
        raise Refusal("unknown_study", "No study is served at this address.", 404)

    def _refuse_another_task(self, study_id: int, study: Study) -> None:
        played = select(sessions.c.version_id).where(
            sessions.c.study_id == study_id, sessions.c.source == Source.PERSON
        )
        version_id = self.scalar(played.limit(1))
        earlier = version_id and self.version(version_id).study.task_name
        if earlier and earlier != study.task_name:
            raise UserError(
                f"People have played the {earlier} task under the name '{study.name}'. "
                f"Give this {study.task_name} study another name."
            )

    def _version_ids(self, name: str, order: ColumnElement[Any]) -> list[int]:
        query = select(versions.c.id).join(studies).where(studies.c.name == name).order_by(order)
        if not (ids := list(self.scalars(query))):
            names = self.names()
            raise Refusal(
                "unknown_study",
                f"The database has no study {name!r:.80}.{suggestion(name, names)} "
                f"It has: {', '.join(names) or 'none'}.",
                404,
            )
        return ids


@contextmanager
def acting_as(name: str | None) -> Iterator[None]:
    before = actor.set(name)
    try:
        yield
    finally:
        actor.reset(before)


@contextmanager
def open_lab(address: str | None = None) -> Iterator[Lab]:
    """The existing database, for a command. It never creates one."""
    lab = Lab.connect(database_url(address))
    try:
        with explaining_failures(lab), acting_as(COMMAND_LINE):
            if not is_set_up(lab):
                raise UserError(
                    f"There is no emeraldlab data in {lab}. Run this command in the folder "
                    "where `emeraldlab serve` runs, or with the same DATABASE_URL."
                )
            migrate(lab)
            yield lab
    finally:
        lab.engine.dispose()


@contextmanager
def explaining_failures(database: Database) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        raise UserError(f"Cannot use {database}: {describe_failure(error)}") from error
