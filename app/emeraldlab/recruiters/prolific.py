"""Prolific: its link's parameters and signature, and a completion code for each ending."""

import os
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from emeraldlab.core.errors import Refusal
from emeraldlab.core.records import Ending
from emeraldlab.core.recruiter import Arrival, Exit, Paste, Query, Recruiter
from emeraldlab.recruiters.ids import id_problem, is_plain, read_id

PERSON, STUDY, VISIT = "PROLIFIC_PID", "STUDY_ID", "SESSION_ID"
SIGNATURE = "prolific_token"
HOME = "https://app.prolific.com/"

OCCASIONS = {
    Ending.FINISHED: "Finished the study",
    Ending.DECLINED: "Did not give consent",
    Ending.FAILED_QUIZ: "Did not pass the comprehension check",
    Ending.WITHDREW: "Withdrew from the study",
    Ending.WRONG_DEVICE: "Used a device that the study does not support",
    Ending.FULL: "Arrived while the study was not open",
}

Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]

ISSUER = "https://www.prolific.com"
KEYS_PATH = "/.well-known/study/jwks.json"
KEYS_LIFETIME_S = 3600
CLOCK_LEEWAY_S = 30
_AGAIN = "Open the study again from Prolific."


def api_origin() -> str:
    """Where Prolific's API and signing keys are. Tests point it at a stand-in."""
    return (os.environ.get("EMERALDLAB_PROLIFIC_URL") or "https://api.prolific.com").rstrip("/")


def _own_id(query: Query, parameter: str) -> str:
    """Prolific's IDs are hexadecimal, so one in capitals is no second person."""
    given = read_id(query, parameter)
    return given.lower() if re.fullmatch(r"[0-9A-Fa-f]{24}", given) else given


class Prolific(Recruiter):
    name = "prolific"
    counts_places = True

    completion_code: Word
    """The code of those who finish."""

    declined_code: Word | None = None
    """The code of those who decline consent. Without one, they go back to Prolific's home page."""

    failed_quiz_code: Word | None = None
    """The code of those who fail the quiz."""

    withdrew_code: Word | None = None
    """The code of those who withdraw."""

    wrong_device_code: Word | None = None
    """The code of those whose device is not allowed."""

    full_code: Word | None = None
    """The code of those who find the study paused or closed."""

    verify_link: bool = False
    """Admit only links that Prolific signed. The study there needs a secure external URL."""

    workspace_id: Word | None = None
    """Your workspace on Prolific. Signed links must come from it, and its currency is checked."""

    @model_validator(mode="after")
    def _distinct_codes(self) -> Self:
        # A shared code would also hand the finishers' code to anyone who declines.
        seen = set()
        for ending, code in self.codes().items():
            if code.upper() in seen:
                raise ValueError(f"{ending}_code: expected a code that no other ending has")
            seen.add(code.upper())
        return self

    def codes(self) -> dict[Ending, str]:
        named = {ending: getattr(self, f"{ending}_code", None) for ending in OCCASIONS}
        codes = named | {Ending.FINISHED: self.completion_code}
        return {ending: code for ending, code in codes.items() if code}

    def address(self, link: str) -> str:
        return f"{link}?" + "&".join(f"{name}={{{{%{name}%}}}}" for name in (PERSON, STUDY, VISIT))

    def read_arrival(self, query: Query) -> Arrival:
        study = query.get(STUDY, "")
        details = {} if id_problem(study) else {STUDY: study}
        return Arrival(_own_id(query, PERSON), _own_id(query, VISIT), details)

    def exit(self, ending: Ending, arrival: Arrival | None) -> Exit:
        code = self.codes().get(ending)
        return Exit(code, f"{HOME}submissions/complete?cc={code}" if code else HOME)

    def to_paste(self, link: str) -> list[Paste]:
        pastes = [Paste("Study address", self.address(link))]
        for ending, code in self.codes().items():
            action = "review manually" if ending is Ending.FINISHED else "request a return"
            pastes.append(Paste(f"Code: {OCCASIONS[ending].lower()} ({action})", code))
        return pastes

    def bonus_list(self, bonuses: Sequence[tuple[Arrival, Decimal]]) -> str:
        return "".join(f"{arrival.person},{amount}\n" for arrival, amount in bonuses)

    def fits_bonus_list(self, arrival: Arrival) -> bool:
        return is_plain(arrival.person)

    def signature_parameter(self) -> str | None:
        return SIGNATURE if self.verify_link else None

    def verify(self, query: Query, link: str) -> None:
        if not self.verify_link:
            return
        claims = _claims(query.get(SIGNATURE, ""))
        signed = claims["prolific"]
        if not (
            claims["sub"] == query.get(VISIT)
            and all(signed.get(name) == query.get(name) for name in (PERSON, STUDY, VISIT))
            and self.workspace_id in (None, signed.get("workspace_id"))
            and _names_study(claims["aud"], link)
        ):
            raise Refusal("bad_signature", f"This link was signed for another visit. {_AGAIN}", 403)

    def warnings(self) -> list[str]:
        if self.verify_link and not self.workspace_id:
            return ["Without prolific.workspace_id, a link signed for any workspace is admitted."]
        return []


@cache
def _keys(url: str) -> Any:
    import jwt

    return jwt.PyJWKClient(url, lifespan=KEYS_LIFETIME_S, timeout=10)


def _claims(token: str) -> dict[str, Any]:
    # It loads cryptography, which no other study needs.
    import jwt

    try:
        return jwt.decode(
            token,
            _keys(api_origin() + KEYS_PATH).get_signing_key_from_jwt(token).key,
            algorithms=["RS256"],
            issuer=ISSUER,
            leeway=CLOCK_LEEWAY_S,
            options={"verify_aud": False, "require": ["exp", "sub", "aud", "prolific"]},
        )
    except jwt.ExpiredSignatureError:
        raise Refusal("bad_signature", f"This link has expired. {_AGAIN}", 403) from None
    except UnicodeError:
        raise Refusal("bad_signature", f"This link is damaged. {_AGAIN}", 403) from None
    except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, OSError, ValueError):
        message = f"Prolific could not be reached to check this link. {_AGAIN}"
        raise Refusal("platform_unavailable", message, 503) from None
    except jwt.PyJWTError:
        raise Refusal("bad_signature", f"Prolific did not sign this link. {_AGAIN}", 403) from None


def _names_study(audience: str | list[str], link: str) -> bool:
    """The audience's exact form is undocumented: it may be the whole address, or only the host."""
    ours = urlsplit(link)
    for text in [audience] if isinstance(audience, str) else audience:
        theirs = urlsplit(text if "://" in text else f"//{text}")
        if theirs.hostname == ours.hostname and theirs.path.rstrip("/") in ("", ours.path):
            return True
    return False
