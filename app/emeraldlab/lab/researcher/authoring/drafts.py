"""Drafts, from their first files to publication. A save must follow the revision that it read."""

import json
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from secrets import token_hex
from typing import Any, NamedTuple

from sqlalchemy import delete, func, insert, select, update

from emeraldlab.core.attachments import Content
from emeraldlab.core.errors import Refusal, UserError
from emeraldlab.lab.access import accounts
from emeraldlab.lab.access.accounts import Account, Right
from emeraldlab.lab.records import audit
from emeraldlab.lab.records.deletion import delete_orphans
from emeraldlab.lab.records.files import keep, missing, sweep
from emeraldlab.lab.records.lab import Admission, Lab, Version
from emeraldlab.store.statements import upsert
from emeraldlab.store.tables import drafts, publications, shares, studies, study_files, versions
from emeraldlab.study.editing.archive import Files, check_sizes
from emeraldlab.study.editing.workspace import Workspace, add_part
from emeraldlab.study.loading.files import Folder
from emeraldlab.study.loading.loader import STUDY_FILE, files_in_use, load_files
from emeraldlab.study.loading.writing import preset_files, study_folder
from emeraldlab.study.schema.frozen import Study
from emeraldlab.study.schema.settings import StudySettings
from emeraldlab.study.schema.validation import validate
from emeraldlab.study.summary import Summary

MAX_DRAFTS = 2_000


@dataclass(frozen=True)
class Draft:
    name: str
    revision: int
    files: Files
    saved_by: str
    saved_at: float
    published: Files | None
    is_behind: bool
    """A script has published other files since this draft last was the published study."""

    @property
    def has_news(self) -> bool:
        return self.files != self.published


def find(lab: Lab, name: str) -> Draft | None:
    with lab.snapshot():
        row = lab.execute(select(drafts).filter_by(name=name)).first()
        if row is None:
            return None
        out = lab.scalar(select(publications.c.files).filter_by(name=name))
        listed = [json.loads(manifest or "{}") for manifest in (row.files, out)]
        wanted = study_files.c.digest.in_({digest for each in listed for digest in each.values()})
        rows = lab.execute(select(study_files).filter_by(study=name).where(wanted))
        held = {each.digest: each.content for each in rows}
    files, published = ({file: held[digest] for file, digest in each.items()} for each in listed)
    behind = out not in (row.base_files, row.files)
    return Draft(name, row.revision, files, row.saved_by, row.saved_at, published or None, behind)


def listed(lab: Lab) -> Sequence[Any]:
    """Rows with `name`, `saved_by`, `saved_at` and `has_news`, the latest first."""
    news = drafts.c.files.is_distinct_from(publications.c.files).label("has_news")
    query = select(drafts.c.name, drafts.c.saved_by, drafts.c.saved_at, news).outerjoin(
        publications, publications.c.name == drafts.c.name
    )
    return lab.execute(query.order_by(drafts.c.saved_at.desc())).all()


def create(lab: Lab, author: Account, name: str, files: Files) -> None:
    """Under the name of a study that is no longer served, it becomes that study's next version."""
    validate(StudySettings, {"name": name})
    _check_name(lab, author, name)
    stored = _store(lab, name, files)
    with lab.write_alone():
        _check_name(lab, author, name)
        row = {"name": name, "revision": 1, "files": stored}
        lab.execute(insert(drafts).values(row | _signature(author)))
        if name not in author.studies:
            accounts.add_share(lab, author.id, name)
        audit.record_of_name(lab, "draft made", name)


def save(lab: Lab, author: Account, draft: Draft, files: Files) -> None:
    if files != draft.files:
        stored = _store(lab, draft.name, files)
        with lab.write_alone():
            _advance(lab, draft, files=stored, **_signature(author))
            sweep(lab, draft.name)
            audit.record_of_name(lab, "draft saved", draft.name, files=changed(draft.files, files))


def changed(before: Files, after: Files) -> list[str]:
    return sorted({name for name, _ in before.items() ^ after.items()})


def discard(lab: Lab, author: Account, draft: Draft) -> None:
    """Back to the published files or, where there are none, gone. Its rehearsal goes too."""
    with lab.write_alone():
        listed = _manifest(draft.published or {})
        _advance(lab, draft, files=listed, base_files=listed, **_signature(author))
        if draft.published is None:
            lab.execute(delete(drafts).filter_by(name=draft.name))
            if not lab.scalar(select(studies.c.id).filter_by(name=draft.name)):
                lab.execute(delete(shares).filter_by(study=draft.name))
        orphaned = update(publications).filter_by(rehearsal_of=draft.name)
        lab.execute(orphaned.values(rehearsal_of=""))
        sweep(lab, draft.name)
        audit.record_of_name(lab, "draft discarded", draft.name)
    delete_orphans(lab)


def _advance(lab: Lab, draft: Draft, **values: Any) -> None:
    unchanged = update(drafts).filter_by(name=draft.name, revision=draft.revision)
    if not lab.execute(unchanged.values(revision=draft.revision + 1, **values)).rowcount:
        message = "Someone else saved this study just now, so nothing was done. Try again."
        raise Refusal("edited_meanwhile", message, 409)


def _refuse_folder(lab: Lab, name: str) -> None:
    if name in lab.served:
        message = f"This server was started with a study called {name}. Use another name."
        raise Refusal("name_taken", message, 409)


def _name_taken(name: str) -> Refusal:
    return Refusal("name_taken", f"There is a study called {name}. Use another name.", 409)


def _check_name(lab: Lab, author: Account, name: str) -> None:
    _refuse_folder(lab, name)
    use = lab.name_use(name)
    is_theirs = author.may(Right.RUN) and author.reaches(name) and use.rehearsal_of is None
    if use.has_draft or (use.has_versions and not is_theirs):
        raise _name_taken(name)
    if lab.execute(select(func.count()).select_from(drafts)).scalar_one() >= MAX_DRAFTS:
        raise Refusal("too_many_studies", f"The limit is {MAX_DRAFTS:,} studies.", 409)


def _signature(author: Account) -> dict[str, Any]:
    return {"saved_by": author.name, "saved_at": time.time()}


def _manifest(files: Files) -> str:
    return json.dumps({name: sha256(files[name]).hexdigest() for name in sorted(files)})


def fingerprint(files: Files) -> str:
    return sha256(_manifest(files).encode()).hexdigest()


def _store(lab: Lab, study: str, files: Files) -> str:
    """Gives their manifest. Each file has its own transaction, so that trials pass in between."""
    check_sizes({name: len(content) for name, content in files.items()})
    for content in missing(lab, study, map(Content.of, files.values())):
        with lab.write_alone():
            keep(lab, study, [content])
    return _manifest(files)


def of_preset(preset: str) -> Files:
    """Texts are left to their defaults until someone edits them, so they follow the preset."""
    if preset != "table":
        return {STUDY_FILE: preset_files(preset, "study")[STUDY_FILE]}
    add_part(workspace := Workspace({STUDY_FILE: b'name = "study"\npart = []\n'}), preset)
    return workspace


def of_study(lab: Lab, name: str, published: bool = False) -> Files:
    """Its draft, or else what participants get. One that needs its own code is refused."""
    if file := lab.study_files.get(name):
        load_files(files := files_in_use(file))
        return files
    if name in lab.served:
        return preset_files(name, name)
    drafted = (draft := find(lab, name)) and (draft.published if published else draft.files)
    return drafted or study_folder(lab.current(name).study)


def renamed(files: Files, name: str) -> Workspace:
    workspace = Workspace(files)
    if workspace.settings.get("name") != name:
        workspace.settings.set(("name",), name)
    return workspace


class Verdict(NamedTuple):
    mistakes: list[str]
    study: Study | None = None
    summary: Summary | None = None
    unused: Sequence[str] = ()
    """The files that a valid study does not read."""


def review(lab: Lab, author: Account, name: str, files: Files) -> Verdict:
    """What `check` says, and what only this database can tell."""
    verdict = _check(tuple(sorted(files.items())))
    if (study := verdict.study) and study.name != name:
        mistake = f"name: expected '{name}', as the study is called here, not '{study.name}'."
        return Verdict([f"{mistake} For another name, make a copy."])
    if study and (follows := study.settings.follows):
        # A second visit learns who took part in the first, and erases them with its own people.
        if not (author.reaches(follows.study) and follows.study in lab.names()):
            return Verdict([f"follows.study: you have no published study '{follows.study}'."])
        try:
            lab.check_followed(study)
        except UserError as error:
            return Verdict(str(error).splitlines())
    return verdict


# Each of the editor's pages shows it, and working out the pay means playing the study.
@lru_cache(maxsize=2)
def _check(files: tuple[tuple[str, bytes], ...]) -> Verdict:
    try:
        study = load_files(folder := Folder(dict(files)))
        return Verdict([], study, Summary(study), [f for f, _ in files if f not in folder.seen])
    except UserError as error:
        return Verdict(str(error).splitlines())


def publish(lab: Lab, author: Account, draft: Draft) -> Version:
    _refuse_folder(lab, draft.name)
    return _publish(lab, draft, draft.files, _playable(lab, author, draft.name, draft.files))


def publish_files(
    lab: Lab, author: Account, name: str, files: Files, expected: Container[str] | None
) -> tuple[Version, bool]:
    """Opens the study too, and says whether it is new. `expected` has If-Match's fingerprints."""
    _refuse_folder(lab, name)
    study, draft = _playable(lab, author, name, files), find(lab, name)
    if draft and not author.reaches(name):
        # The name was free when the upload began.
        raise _name_taken(name)
    before = draft and draft.published
    if expected is not None and not (before and fingerprint(before) in expected):
        message = "If-Match: the published study is not the one that you downloaded."
        raise Refusal("precondition_failed", message, 412)
    if draft is None:
        create(lab, author, name, files)
        draft = Draft(name, 1, files, author.name, 0, None, is_behind=False)
    return _publish(lab, draft, files, study, Admission.OPEN), not before


def rehearse(lab: Lab, author: Account, draft: Draft) -> Version:
    """The draft as a closed study of its own, where previews and bots leave the real one alone."""
    study = _playable(lab, author, draft.name, draft.files)
    with lab.write_alone():
        if not lab.name_use(draft.name).has_draft:
            raise Refusal("unknown_study", f"The draft {draft.name} has been deleted.", 404)
        name = rehearsal_name(lab, draft.name) or f"{draft.name:.44}-draft-{token_hex(6)}"
        version_id = lab.freeze(as_rehearsal(study, name), draft.name)
        lab.set_admission(
            _offer(lab, name, version_id, rehearsal_of=draft.name)[0], Admission.CLOSED
        )
    return lab.version(version_id)


def rehearsal_name(lab: Lab, name: str) -> str | None:
    found: str | None = lab.scalar(select(publications.c.name).filter_by(rehearsal_of=name))
    return found


def as_rehearsal(study: Study, name: str) -> Study:
    return study.model_copy(update={"settings": study.settings.model_copy(update={"name": name})})


def _playable(lab: Lab, author: Account, name: str, files: Files) -> Study:
    verdict = review(lab, author, name, files)
    if verdict.study is None:
        raise UserError("\n".join(verdict.mistakes))
    return verdict.study


def _publish(
    lab: Lab, draft: Draft, files: Files, study: Study, admission: Admission | None = None
) -> Version:
    stored = _store(lab, draft.name, files)
    # Someone's unpublished work outlives a script's upload.
    follows = files == draft.files or not draft.has_news
    with lab.write_alone():
        _advance(lab, draft, **({"files": stored, "base_files": stored} if follows else {}))
        study_id, number = _offer(lab, draft.name, version_id := lab.freeze(study), files=stored)
        sweep(lab, draft.name)
        if admission:
            lab.set_admission(study_id, admission)
        audit.record(lab, "publication", study_id, version=number, now=admission)
    return lab.version(version_id)


def _offer(lab: Lab, name: str, version_id: int, **more: str) -> Sequence[int]:
    """Gives its study's ID and its number. `lab.version` would cache what may yet be undone."""
    upsert(lab, publications, name=name, version_id=version_id, **more)
    return lab.execute(
        select(versions.c.study_id, versions.c.number).filter_by(id=version_id)
    ).one()
