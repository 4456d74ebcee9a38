"""Joins Prolific's demographic export to a study's people, so that it comes out under our codes."""

import re
from collections.abc import Mapping

from sqlalchemy import delete, func, insert, select

from emeraldlab.core.errors import UserError
from emeraldlab.core.sheet import Sheet
from emeraldlab.lab.records import audit
from emeraldlab.lab.records.lab import Lab
from emeraldlab.store.database import in_steps
from emeraldlab.store.tables import demographics, identities, sessions

_VALUES_AT_A_TIME = 1_000
_HAS_DATA = sessions.c.data_deleted_at.is_(None)
MAX_BYTES = 20_000_000
MAX_COLUMNS = 200
MAX_FIELD_NAME = 100
PERSON = ("participant_id", "participantid")
WITHHELD = {"consentrevoked", "dataexpired"}

People = dict[str, dict[str, str]]
"""Each participant ID, in lower case, with the fields that have a value."""

# A column goes if its name or any of its values could lead back to a person's submission.
_LINKING_NAME = re.compile(
    r"status|time_?taken|(participant|submission)id|(.*_)?(id|pid|ip|url|code|at|dob|date|datetime)"
)
_LINKING_VALUE = re.compile(r"\b[0-9a-f]{24}\b|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ,]+\d\d?:\d\d", re.I)


def read_export(content: bytes, name: str) -> tuple[People, list[str], list[str]]:
    """By its headers, however a spreadsheet saved it. Also gives the fields kept and dropped."""
    if len(content) > MAX_BYTES:
        raise UserError(f"{name} is larger than the limit of {MAX_BYTES:,} bytes.")
    sheet = Sheet.read(content, name, PERSON)
    if len(sheet.titles) > MAX_COLUMNS:
        raise UserError(f"{name} has more columns than the limit of {MAX_COLUMNS}.")
    fields = {key: "_".join(re.findall(r"[^\W_]+", key))[:MAX_FIELD_NAME] for key in sheet.titles}
    rows, person = sheet.rows(), next(key for key in PERSON if key in fields)
    kept: dict[str, str] = {}
    for key, field in fields.items():
        links = any(_LINKING_VALUE.search(row.text(key)) for row in rows)
        is_harmless = field and not (links or _LINKING_NAME.fullmatch(field))
        if is_harmless and kept.setdefault(field, key) != key:
            sheet.wrong(key, "another column has nearly this title. Rename one.")
    people: People = {}
    for row in rows:
        if not row.text(person):
            row.wrong(person, "the participant ID is missing.")
        # Someone who returned the study and took it again has two rows.
        known = people.setdefault(row.text(person).lower(), {})
        for field, key in kept.items():
            value = row.text(key)
            if "\0" in value:
                row.wrong(key, "this is not text. Save the file again as CSV UTF-8.")
            is_given = value and re.sub(r"[\W_]", "", value.lower()) not in WITHHELD
            if is_given and known.setdefault(field, value) != value:
                row.wrong(key, "an earlier row gives this participant another value. Keep one.")
    sheet.check()
    return people, list(kept), [field for field in fields.values() if field not in kept]


def join_demographics(lab: Lab, study_id: int, content: bytes, name: str) -> str:
    """Replaces what an earlier file gave for the same people, so a revoked consent takes effect."""
    listed, kept, dropped = read_export(content, name)
    people = select(sessions.c.id, identities.c.platform_id).join(identities)
    people = people.where(sessions.c.study_id == study_id, identities.c.platform_id.is_not(None))
    matched = {
        session_id: platform_id.lower()
        for session_id, platform_id in lab.execute(people.where(_HAS_DATA))
        if platform_id.lower() in listed
    }
    if not matched:
        raise UserError(
            f"Nobody in {name} has a stored platform ID in this study (people in the file: "
            f"{len(listed)}). It may be another study's, or the IDs have been purged."
        )
    for some in in_steps(sorted(matched), _VALUES_AT_A_TIME // max(len(kept), 4)):
        with lab.write():
            _replace(lab, {each: listed[matched[each]] for each in some})
    with lab.write():
        audit.record(lab, "demographics joined", study_id, people=len(matched))
    unmatched = len(listed.keys() - matched.values())
    return (
        f"People joined: {len(matched)}. In the file but not joined: {unmatched}. "
        f"Columns kept: {len(kept)}. Dropped: {', '.join(dropped)[:500]}."
    )


def _replace(lab: Lab, values: Mapping[int, Mapping[str, str]]) -> None:
    # The lock keeps an erasure from slipping between this read and the insert.
    still = select(sessions.c.id).where(sessions.c.id.in_(values), _HAS_DATA)
    ids = lab.scalars(still.order_by(sessions.c.id).with_for_update(key_share=True))
    lab.execute(delete(demographics).where(demographics.c.session_id.in_(ids)))
    rows = [
        {"session_id": session_id, "field": field, "value": value}
        for session_id in ids
        for field, value in values[session_id].items()
    ]
    if rows:
        lab.execute(insert(demographics).returning(demographics.c.session_id), rows)


def joined_fields(lab: Lab, study_id: int) -> dict[str, int]:
    """Each stored field, with the number of people who have a value."""
    counted = select(demographics.c.field, func.count()).group_by(demographics.c.field)
    query = counted.join(sessions).where(sessions.c.study_id == study_id)
    return dict(sorted((field, people) for field, people in lab.execute(query)))
