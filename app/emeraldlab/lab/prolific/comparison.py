"""Sets Prolific's submissions beside our sessions."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from sqlalchemy import func, select, update

from emeraldlab.core.records import Ending, Source, Status
from emeraldlab.lab.prolific.listing import fetch_listing
from emeraldlab.lab.records import audit
from emeraldlab.lab.records import sessions as session_records
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.lab.records.places import places_needed
from emeraldlab.lab.records.sessions import members_of, read_sessions, session_status
from emeraldlab.recruiters import prolific_api
from emeraldlab.recruiters.prolific import Prolific
from emeraldlab.recruiters.prolific_api import Submission
from emeraldlab.store.tables import sessions

AWAITING = "AWAITING REVIEW"
COMPARED, APPROVED = "submissions compared", "approvals sent"
DAY = 24 * 3600
REVIEW_DAYS = 21
WARNING_DAYS = 7

RETURN_REQUESTED = "RETURN REQUESTED"
SUBMITTED = (AWAITING, "APPROVED", "PARTIALLY APPROVED")
STOPPED = ("PAUSED", AWAITING, "COMPLETED")
UNDER_WAY = ("RESERVED", "ACTIVE")
GIVEN_UP = ("RETURNED", "TIMED-OUT", RETURN_REQUESTED)


def unreviewed(submissions: Iterable[Submission | None]) -> dict[str, float | None]:
    """What the audit log keeps of a look at Prolific, under COMPARED or APPROVED."""
    now = time.time()
    waiting = [each for each in submissions if each and each.status == AWAITING]
    times = [(each.completed_at or each.started_at) for each in waiting]
    oldest = min((moment.timestamp() if moment else now for moment in times), default=None)
    return {"looked_at": now, "oldest_unreviewed_at": oldest}


def automatic_approval(lab: Lab, version: Version) -> float | None:
    """Its time, if it is near for anyone who is not known to have been reviewed."""
    if version.study.settings.recruiter != Prolific.name:
        return None
    look = audit.latest(lab, COMPARED, APPROVED, study_id=version.study_id)
    known = look.detail if look else {}
    oldest, approved_before = known.get("oldest_unreviewed_at"), time.time() - REVIEW_DAYS * DAY
    if oldest is None or oldest < approved_before:
        # A session's end stands for its submission.
        since = max(oldest or known.get("looked_at", 0), approved_before)
        ends = select(func.min(sessions.c.ended_at)).where(sessions.c.ended_at > since)
        oldest = lab.scalar(ends.filter_by(study_id=version.study_id, source=Source.PERSON))
    if oldest is None or oldest > approved_before + WARNING_DAYS * DAY:
        return None
    return float(oldest + REVIEW_DAYS * DAY)


@dataclass(frozen=True)
class Pair:
    """A submission with its session. Either may be missing."""

    submission: Submission | None
    code: str | None = None
    status: str | None = None
    finished: bool = False
    platform_id: str = ""
    """Blank once we have removed it, though the keyed hash still finds the submission."""

    @property
    def theirs(self) -> str:
        return _status(self.submission) if self.submission else "NOT LISTED"

    @property
    def approvable(self) -> bool:
        return self.finished and self.theirs == AWAITING

    @property
    def problem(self) -> str | None:
        """What the researcher should look into."""
        if self.submission is None:
            return "Prolific does not list them: a preview, a typed link or another study."
        if self.theirs in SUBMITTED and self.code is None:
            return "Submitted on Prolific, but has no session here."
        if self.theirs in SUBMITTED and not self.finished:
            return "Submitted on Prolific, but did not finish here."
        if self.finished and self.theirs == RETURN_REQUESTED:
            return (
                "Finished here, but was asked to return the study. They are not approved from here."
            )
        if self.finished and self.theirs in UNDER_WAY:
            return "Finished here, but has not submitted on Prolific yet."
        if self.finished and self.theirs not in SUBMITTED:
            return "Finished here, but Prolific will not pay their reward unless you approve them."
        return None


def submissions_by_person(
    lab: Lab, version: Version, listing_id: str
) -> dict[str, list[Submission]]:
    """By keyed hash. Someone who took the study again has several: the submitted one is first."""
    people = defaultdict(list)
    for submission in sorted(prolific_api.submissions(listing_id), key=_furthest_first):
        person = session_records.person_hash(lab, version.study.name, submission.participant_id)
        people[person].append(submission)
    return dict(people)


class Comparison:
    def __init__(self, lab: Lab, version: Version) -> None:
        self.listing = fetch_listing(lab, version)
        theirs = submissions_by_person(lab, version, self.listing.id)
        freed = _free_places(lab, version, theirs)
        self.pairs = pairs = list(_pairs(lab, version, theirs))
        self.problems = [pair for pair in pairs if pair.problem]
        counts = Counter((pair.theirs, pair.status or "no session") for pair in pairs)
        self.counts = [(*statuses, people) for statuses, people in counts.most_common()]
        """Prolific's status, ours, and how many people have both."""
        used = sum(
            pair.theirs in SUBMITTED
            or (pair.finished and pair.theirs in (*UNDER_WAY, RETURN_REQUESTED))
            for pair in pairs
        )
        needed, places = places_needed(lab, version, used), self.listing.total_available_places
        self.places_to_add = None if needed is None else max(needed - places, 0)
        self.notes = []
        if freed:
            self.notes.append(f"Places freed here, of people who have left on Prolific: {freed}.")
        if asked := sum(pair.theirs == RETURN_REQUESTED for pair in pairs):
            self.notes.append(
                f"Asked to return the study: {asked}. Each holds a place until they do. They await "
                f"review meanwhile, and Prolific approves by itself after {REVIEW_DAYS} days."
            )
        if (needed or 0) > used and self.listing.status in STOPPED:
            self.notes.append(
                "More finishers are wanted, but the study is not active on Prolific, so a return "
                "reopens no place. Start it again there, or add places."
            )
        left = unreviewed(pair.submission for pair in pairs)
        audit.record_if_possible(lab, COMPARED, version.study_id, **left)


def _pairs(lab: Lab, version: Version, theirs: dict[str, list[Submission]]) -> Iterator[Pair]:
    for session in read_sessions(lab, members_of(version.study_id)):
        listed, person = theirs.pop(session.person_hash, []), session.platform_id or ""
        # Someone who played through another study on Prolific knows the code, and is paid there.
        visits = (session_records.visit_hash(lab, session.person_hash, one.id) for one in listed)
        first = listed.pop(0) if session.visit_hash in visits else None
        yield Pair(first, session.code, session.status, session.ending == Ending.FINISHED, person)
        yield from (Pair(other, platform_id=person) for other in listed)
    yield from (Pair(one, platform_id=one.participant_id) for one in chain(*theirs.values()))


def _free_places(lab: Lab, version: Version, theirs: dict[str, list[Submission]]) -> int:
    """Times out those who have left, so that their replacements go to the same conditions."""
    gone = {person for person, listed in theirs.items() if _status(listed[0]) in GIVEN_UP}
    playing = read_sessions(lab, members_of(version.study_id), session_status == Status.PLAYING)
    if leavers := {each.id: each.code for each in playing if each.person_hash in gone}:
        with lab.write():
            these = update(sessions).where(sessions.c.id.in_(leavers))
            lab.execute(these.values(idle_at=time.time() - 1))
            audit.record(lab, "places freed", version.study_id, participants=[*leavers.values()])
    return len(leavers)


def _status(submission: Submission) -> str:
    """Someone who declined, say, awaits review too, until they return the study as asked."""
    asked = submission.status == AWAITING and submission.return_requested
    return RETURN_REQUESTED if asked else submission.status


def _furthest_first(submission: Submission) -> tuple[bool, bool, bool]:
    status = _status(submission)
    # An approved submission comes before a waiting one, so that one session is never paid twice.
    return status not in SUBMITTED, status == AWAITING, status not in UNDER_WAY
