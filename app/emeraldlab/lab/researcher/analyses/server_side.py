"""The server's side of a job: starts its process, and shows its results.

They are kept in the database, so that every server on it can show them.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy import func, insert, select

from emeraldlab.core.errors import Refusal
from emeraldlab.core.records import Source
from emeraldlab.lab.records import audit, job_records
from emeraldlab.lab.records.job_records import Job, Request, State, Step, find_job, report_in
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.lab.records.sessions import members_of
from emeraldlab.store.database import FAILURES
from emeraldlab.store.statements import next_id
from emeraldlab.store.tables import audit_log, job_files, jobs, sessions, studies

_JOINED = "demographics joined"
_EVENTS = {
    "exclusion": "someone was excluded",
    "restoration": "someone was restored",
    "erasure": "someone was erased",
    "self-deletion": "someone deleted their data",
}
REPORT = "report/index.html"
WITHOUT_PAY = "without-pay.html"
"""The report's copy for viewers, beside it."""
ARCHIVE = "results.zip"
MAX_FILE_BYTES = 100_000_000
_PART_BYTES = 256_000
_COPY = f"report/{WITHOUT_PAY}"
_NO_COPY = (
    "This report is from an earlier version, and may name pay. Ask a researcher to run it again."
)


def start_job(lab: Lab, version: Version, request: Request) -> None:
    job_id, name = _claim(lab, version, request), version.study.name
    job_records.sweep(lab)
    module = [sys.executable, "-P", "-m", "emeraldlab.lab.researcher.analyses.runner"]
    environment = os.environ | {
        "DATABASE_URL": lab.engine.url.render_as_string(hide_password=False),
        # Under `gunicorn wsgi:app` only this process's path leads to the package.
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
    }
    try:
        process = subprocess.Popen(
            [*module, str(job_id), name, str(lab.study_files.get(name, ""))],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            # Not a new session: Linux shares the processor between sessions, whatever the priority.
            process_group=0,
        )
    except OSError as error:
        job_records.give_up(lab, job_id, State.FAILED, f"It could not start: {error.strerror}.")
    else:
        threading.Thread(target=_await_end, args=(lab, job_id, process), daemon=True).start()


def _claim(lab: Lab, version: Version, request: Request) -> int:
    """One job at a time, so that analyses cannot fill a server's memory."""
    played = select(sessions.c.id).where(
        members_of(version.study_id, Source(request.source)), sessions.c.trials_done > 0
    )
    with lab.write_alone():
        job_records.close_silent(lab)
        running = select(studies.c.name).join(jobs).where(jobs.c.state == State.RUNNING)
        if busy := lab.scalar(running):
            if busy == version.study.name:
                raise Refusal("busy", f"An analysis of {busy} is running. Wait, or cancel it.", 409)
            raise Refusal("busy", "Another study's analysis is running. Try again later.", 409)
        if not request.tryout and lab.scalar(played.limit(1)) is None:
            raise Refusal("no_trials", f"No {request.source} has made a choice yet.", 409)
        audit.record(lab, f"{request.tryout or 'analysis'} started", version.study_id)
        now = time.time()
        new = insert(jobs).values(
            id=next_id(lab, jobs),
            study_id=version.study_id,
            request=json.dumps(asdict(replace(request, asked_at=now))),
            state=State.RUNNING,
            step=Step.EXPORT,
            done=0,
            total=0,
            message="",
            started_at=now,
            alive_at=now,
        )
        return int(lab.execute(new.returning(jobs.c.id)).scalar_one())


def _await_end(lab: Lab, job_id: int, process: subprocess.Popen[bytes]) -> None:
    if process.wait():
        # Should this fail, the job's silence tells the same a minute later.
        with suppress(*FAILURES):
            job_records.give_up(lab, job_id, State.INTERRUPTED, job_records.INTERRUPTION)


def changes_since(lab: Lab, job: Job) -> Iterator[str]:
    """Why a finished analysis is outdated. Nothing, if it is not."""
    since = job.request.asked_at or job.started_at
    first = [lab.current(job.request.retest_of).study_id] if job.request.retest_of else []
    its_studies = [job.study_id, *first]
    its_people = sessions.c.study_id.in_(its_studies), sessions.c.source == job.request.source
    latest = select(func.max(sessions.c.started_at), func.max(sessions.c.ended_at))
    started, ended = lab.execute(latest.where(*its_people)).one()
    if (started or 0) > since:
        yield "more have consented"
    if (ended or 0) > since:
        yield "more sessions have ended"
    later = audit_log.c.study_id.in_(its_studies), audit_log.c.at > since
    events = audit.read_events(lab, *later, audit_log.c.action.in_([*_EVENTS, _JOINED]))
    codes = set(lab.scalars(select(sessions.c.code).where(*its_people))) if events else set()
    actions = {event.action for event in events if event.detail.get("participant") in codes}
    yield from (words for action, words in _EVENTS.items() if action in actions)
    if job.request.source == Source.PERSON and any(event.action == _JOINED for event in events):
        yield "demographics were joined"


def store(lab: Lab, job_id: int, folder: Path, summary: str = "") -> None:
    """Marks the job as done, unless it is stopped meanwhile."""
    notes = [summary] if summary else []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        name = path.relative_to(folder).as_posix()
        if any(part.startswith(".") for part in name.split("/")):
            continue
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            notes.append(f"{name} is too large to keep here. The command writes it.")
            continue
        with path.open("rb") as file:
            for part in range(size // _PART_BYTES + 1):
                row = {"job_id": job_id, "path": name, "part": part}
                with lab.write():
                    if not report_in(lab, job_id):
                        return
                    lab.execute(insert(job_files), row | {"content": file.read(_PART_BYTES)})
                # Gives waiting trials their turn at the lock.
                time.sleep(0.01)
    with lab.write():
        report_in(lab, job_id, state=State.DONE, message=" ".join(notes))


def copy_result(
    lab: Lab, study_id: int, job_id: int, path: str, target: IO[bytes], with_pay: bool = True
) -> None:
    """Writes one file, or all of them as ARCHIVE."""
    with lab.snapshot():
        job = find_job(lab, study_id, job_id)
        if job.request.tryout and not with_pay:
            raise Refusal("forbidden", "A draft's tryouts name costs, so viewers get none.", 403)

        listed = select(job_files.c.path).filter_by(job_id=job_id, part=0)
        stored = lab.scalars(listed) if job.state == State.DONE else []
        paths = {each: each for each in stored if each != _COPY}
        if REPORT in paths and not with_pay:
            paths[REPORT] = _COPY
            if _COPY not in stored:
                del paths[REPORT]
                if path == REPORT:
                    raise Refusal("forbidden", _NO_COPY, 403)
        if not paths or path not in (*paths, ARCHIVE):
            message = f"Analysis {job_id} ({job.state}) has no such file. {job.message}"
            raise Refusal("unknown_file", message, 404)
        if path != ARCHIVE:
            target.writelines(_parts(lab, job_id, paths[path]))
            return
        with ZipFile(target, "w", ZIP_DEFLATED) as archive:
            for each, source in paths.items():
                with archive.open(each, "w") as member:
                    member.writelines(_parts(lab, job_id, source))


def _parts(lab: Lab, job_id: int, path: str) -> Iterator[bytes]:
    query = select(job_files.c.content).filter_by(job_id=job_id, path=path)
    part = 0
    while content := lab.scalar(query.filter_by(part=part)):
        yield content
        part += 1
