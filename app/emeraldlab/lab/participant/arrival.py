"""Who has opened a study's link, and what they should be shown. Opening it stores nothing."""

from contextlib import suppress
from dataclasses import dataclass
from secrets import token_urlsafe
from typing import Any

from emeraldlab.core.errors import Refusal
from emeraldlab.core.limits import UNGUESSABLE_LENGTH
from emeraldlab.core.records import Ending, Source
from emeraldlab.core.recruiter import Arrival, Query
from emeraldlab.lab.participant.second_visit import first_visit
from emeraldlab.lab.records import sessions
from emeraldlab.lab.records.lab import Admission, Lab, Version
from emeraldlab.lab.records.places import Headcount, count_heads, shown_admission
from emeraldlab.lab.records.sessions import Session
from emeraldlab.study.schema.frozen import Study
from emeraldlab.study.texts.screens import Screens, way_out

PREVIEW_PARAMETER = "preview"
TICKET_PARAMETER = "ticket"
TICKET_SECONDS = 24 * 3600
OTHER_BROWSER = "other_browser"
RESUME_PARAMETER = "resume"


@dataclass(frozen=True)
class Visitor:
    source: Source
    arrival: Arrival
    study_name: str
    browser: str
    """A random key that their browser keeps."""
    condition: str | None = None
    part: str | None = None
    """Only a preview may ask for a condition, or for the part to start at."""

    @property
    def is_guessable(self) -> bool:
        """Whether a stranger could type this ID, as a short code or an email address."""
        person, alone = sessions.folded_id(self.arrival.person), not self.arrival.visit
        is_weak = len(person) < UNGUESSABLE_LENGTH or "@" in person
        return self.source == Source.PERSON and alone and is_weak

    @property
    def proof(self) -> str:
        """What they must bring again, beside their ID, to return to a session."""
        return self.browser if self.is_guessable else self.arrival.visit

    def hashes(self, lab: Lab) -> dict[str, str]:
        person = sessions.person_hash(lab, self.study_name, self.arrival.person, self.source)
        return {"person_hash": person, "visit_hash": sessions.visit_hash(lab, person, self.proof)}


def preview_query(
    lab: Lab, version: Version, condition: str | None = None, part: str | None = None
) -> dict[str, str]:
    """The query that opens a study's link as one new preview."""
    payload = [version.study.name, token_urlsafe(12), condition, part]
    return {PREVIEW_PARAMETER: lab.credentials.sign("preview", payload)}


def identify(
    lab: Lab, version: Version, query: Query, bot: bool = False, browser: str = ""
) -> Visitor:
    name, wishes = version.study.name, []
    if bot:
        source, arrival = Source.BOT, Arrival(query.get("pid") or token_urlsafe(12))
    elif PREVIEW_PARAMETER in query:
        payload = lab.credentials.unsign("preview", query[PREVIEW_PARAMETER], TICKET_SECONDS)
        if not payload or payload[0] != name or not _can_grant(version.study, *payload[2:]):
            raise Refusal("bad_preview", "This preview link has expired. Open a new one.", 403)
        source, arrival, wishes = Source.PREVIEW, Arrival(payload[1]), payload[2:]
    else:
        source, arrival = Source.PERSON, version.study.recruiter.read_arrival(query)
    return Visitor(source, arrival, name, browser, *wishes)


def _can_grant(study: Study, condition: str | None, part: str | None = None) -> bool:
    return condition in (None, *study.levels) and part in (None, *(p.name for p in study.parts))


def _earlier(lab: Lab, visitor: Visitor) -> tuple[Session | None, bool]:
    """The session that has this ID, and whether the visitor has shown that it is theirs."""
    hashes = sessions.person_hashes(lab, visitor.study_name, visitor.arrival.person, visitor.source)
    for session in sessions.sessions_of(lab, hashes):
        proof = sessions.visit_hash(lab, session.person_hash, visitor.proof)
        return session, session.visit_hash == proof
    return None, False


def earlier_session(lab: Lab, visitor: Visitor) -> Session | None:
    """The session to return to. Raises if the person has one that this arrival may not enter."""
    session, is_proven = _earlier(lab, visitor)
    if session is None:
        return None
    if session.erased_at is not None:
        raise Refusal("erased", "This ID has taken part, and its data have been erased.", 409)
    if visitor.is_guessable and not (is_proven and visitor.browser):
        message = "This ID has begun in another browser. Use that one, or a resume link."
        raise Refusal(OTHER_BROWSER, message, 409)
    if not is_proven:
        raise Refusal("already_started", "This ID has started the study from another link.", 409)
    return session


def linked_arrival(lab: Lab, session: Session, query: Query) -> Arrival | None:
    """The person whom a link names, if the keyed hashes show that this session is theirs."""
    with suppress(Refusal):
        visitor = identify(lab, session.version, query)
        theirs, is_proven = _earlier(lab, visitor)
        if theirs and theirs.id == session.id and (is_proven or visitor.is_guessable):
            return visitor.arrival
    return None


def lacks_ticket(lab: Lab, version: Version, visitor: Visitor, query: Query) -> bool:
    if visitor.source != Source.PERSON or version.study.recruiter.signature_parameter() is None:
        return False
    vouched = lab.credentials.unsign("arrival", query.get(TICKET_PARAMETER, ""), TICKET_SECONDS)
    return bool(vouched != visitor.hashes(lab)["visit_hash"])


def admit(
    lab: Lab, version: Version, arrival: Arrival | None, device: str, heads: Headcount
) -> None:
    """Raises unless a new person may start. The refusal carries their way back as `ending`."""
    study, ending = version.study, Ending.FULL
    code = shown_admission(lab, version, heads)
    message = f"This study is {code}."
    if code == Admission.OPEN:
        if device in study.settings.devices:
            return
        code, ending = "wrong_device", Ending.WRONG_DEVICE
        message = f"This study needs one of these devices: {', '.join(study.settings.devices)}."
    raise Refusal(code, message, 409, ending=way_out(ending, study.recruiter.exit(ending, arrival)))


def arrive(
    lab: Lab, version: Version, query: Query, device: str, link: str
) -> tuple[Version, dict[str, Any]]:
    """The version that a visitor is to meet, and what their page must know. Raises if none.

    That is a `token` to carry on with; `returning`, for a session that opens only if this browser
    began it; a `query` with our ticket, to send them to; or else the consent form. `link` is the
    address without a query.
    """
    recruiter, arrival = version.study.recruiter, None
    if RESUME_PARAMETER in query:
        resumed = sessions.find_session(lab, query[RESUME_PARAMETER])
        if resumed.study_id != version.study_id:
            raise sessions.unknown_token()
        return resumed.version, {"token": resumed.token}
    preview = PREVIEW_PARAMETER in query
    # A platform lets people look before they accept. A bare link gets its ID from the page.
    browsing = not preview and recruiter.is_browsing(query)
    invent = None if preview else recruiter.id_to_invent(query)
    if not (browsing or invent):
        arrival = (visitor := identify(lab, version, query)).arrival
        try:
            if session := earlier_session(lab, visitor):
                return session.version, {"token": session.token}
        except Refusal as refusal:
            if refusal.code != OTHER_BROWSER:
                raise
            return version, {"returning": True}
        if lacks_ticket(lab, version, visitor, query):
            recruiter.verify(query, link)
            kept = {key: query[key] for key in query if key != recruiter.signature_parameter()}
            # It vouches for longer than the platform's own signature does.
            ticket = lab.credentials.sign("arrival", visitor.hashes(lab)["visit_hash"])
            return version, {"query": kept | {TICKET_PARAMETER: ticket}}
    if not preview:
        admit(lab, version, arrival, device, count_heads(lab, version))
    if not (preview or browsing):
        first_visit(lab, version, arrival)
    form = {"consent": Screens(version.study).consent(), "number": version.number}
    return version, form | {"preview": preview, "browsing": browsing, "invent": invent}


def leave(lab: Lab, version: Version, query: Query, ending: Ending) -> dict[str, Any]:
    """The way back for someone who declines or has the wrong device, before any session.

    `joined` says whether the link's owner has since joined, perhaps in another window.
    """
    if ending not in (Ending.DECLINED, Ending.WRONG_DEVICE):
        raise ValueError(f"The way out for '{ending}' must be earned.")
    recruiter, arrival, earlier = version.study.recruiter, None, None
    with suppress(Refusal):
        arrival = recruiter.read_arrival(query)
    with suppress(Refusal):
        earlier, _ = _earlier(lab, identify(lab, version, query))
    return {"ending": way_out(ending, recruiter.exit(ending, arrival)), "joined": bool(earlier)}
