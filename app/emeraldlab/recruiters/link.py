"""An open link, with the person's ID in one parameter. It also serves SONA and Connect."""

import csv
import io
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated
from urllib.parse import quote

from pydantic import AfterValidator, Field

from emeraldlab.core.records import Ending
from emeraldlab.core.recruiter import Arrival, Exit, Paste, Query, Recruiter
from emeraldlab.core.spreadsheets import guard_text
from emeraldlab.recruiters.ids import read_id

ID_FIELD = "{id}"
OWN_PARAMETER = "pid"
RESERVED_PARAMETERS = ("preview", "resume", "ticket")
_ORIGIN = r"https?://[A-Za-z0-9.-]+(:\d+)?"


def _url(text: str) -> str:
    if not re.fullmatch(rf"{_ORIGIN}([/?#]\S*)?", text):
        raise ValueError("expected a whole address without spaces, such as https://example.org/end")
    if re.search(r"[{}]|=X{4,}(&|$)|%SURVEY_CODE%", text.replace(ID_FIELD, "")):
        raise ValueError(f"expected {ID_FIELD} where the person's ID belongs")
    return text


def _origin(text: str) -> str:
    if not re.fullmatch(_ORIGIN, text):
        raise ValueError("expected a site without a path, such as https://example.org")
    return text


def _parameter(name: str) -> str:
    if name in RESERVED_PARAMETERS or not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        raise ValueError(f"expected a plain name other than {', '.join(RESERVED_PARAMETERS)}")
    return name


Url = Annotated[str, AfterValidator(_url)]
Parameter = Annotated[str, AfterValidator(_parameter)]


class Link(Recruiter):
    name = "link"

    id_parameter: Parameter = OWN_PARAMETER
    """The parameter of the link that identifies a person."""

    id_placeholder: str | None = Field(None, min_length=1)
    """What the platform replaces with the ID, such as %SURVEY_CODE%."""

    visit_parameter: Parameter | None = None
    """A second ID that the platform sends, which is then needed to return to a session."""

    completion_code: str | None = Field(None, min_length=1)
    """A code to show to those who finish."""

    finish_url: Url | None = None
    """Where finishers go. {id} stands for their ID, here and in the addresses below."""

    declined_url: Url | None = None
    """Where those go who decline consent."""

    failed_quiz_url: Url | None = None
    """Where those go who fail the quiz."""

    withdrew_url: Url | None = None
    """Where those go who withdraw."""

    wrong_device_url: Url | None = None
    """Where those go whose device is not allowed."""

    full_url: Url | None = None
    """Where those go who find the study full, paused or closed."""

    embed_in: list[Annotated[str, AfterValidator(_origin)]] = Field([], max_length=20)
    """Sites that may show the study in a frame, such as https://example.org."""

    def read_arrival(self, query: Query) -> Arrival:
        person = read_id(query, self.id_parameter)
        return Arrival(person, read_id(query, self.visit_parameter) if self.visit_parameter else "")

    def exit(self, ending: Ending, arrival: Arrival | None) -> Exit:
        url = self.finish_url if ending is Ending.FINISHED else getattr(self, f"{ending}_url")
        if url and ID_FIELD in url:
            url = url.replace(ID_FIELD, quote(arrival.person, safe="")) if arrival else None
        return Exit(self.completion_code if ending is Ending.FINISHED else None, url)

    def to_paste(self, link: str) -> list[Paste]:
        query = f"?{self.id_parameter}={self.id_placeholder}" if self.id_placeholder else ""
        code = [Paste("Completion code", self.completion_code)] if self.completion_code else []
        return [Paste("Study address", link + query), *code]

    def bonus_list(self, bonuses: Sequence[tuple[Arrival, Decimal]]) -> str:
        text = io.StringIO()
        rows = [(guard_text(arrival.person), amount) for arrival, amount in bonuses]
        csv.writer(text).writerows([("id", "bonus"), *rows])
        return text.getvalue()

    def id_to_invent(self, query: Query) -> str | None:
        # Where a platform sends the ID, someone given a random one could never be credited.
        sent = self.id_parameter != OWN_PARAMETER or self.id_placeholder or self.visit_parameter
        needs_real_id = sent or ID_FIELD in (self.finish_url or "")
        return None if needs_real_id or self.id_parameter in query else self.id_parameter

    def frame_ancestors(self) -> list[str]:
        return self.embed_in
