"""A client for the calls of Prolific's API that a study needs. Amounts are in cents."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from functools import cache
from itertools import count
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, Field, ValidationError

from emeraldlab.core.errors import Refusal
from emeraldlab.recruiters.prolific import api_origin

TOKEN_VARIABLE = "PROLIFIC_API_TOKEN"
PAGE_SIZE = 100
MAX_BONUSES_PER_CALL = 200
MAX_APPROVALS_PER_CALL = 1_000
TRIES = 5
MAX_WAIT_S = 15
TIMEOUT_S = 30
READERS = 4

_APPROVALS_IN_DOUBT = (
    "The approvals may have gone through. Compare submissions in a few minutes; approving again "
    "pays nobody twice."
)

_client = cache(httpx.Client)
M = TypeVar("M", bound=BaseModel)


class ProlificError(Refusal):
    """A call that certainly had no effect."""

    def __init__(self, message: str) -> None:
        super().__init__("prolific_refused", message, 409)


class _NotFoundError(ProlificError):
    pass


class OutcomeUnknownError(Refusal):
    """A call that Prolific may or may not have carried out."""

    def __init__(self, message: str) -> None:
        super().__init__("prolific_silent", message, 503)


class Listing(BaseModel):
    """A study, as Prolific holds it."""

    id: str
    name: str
    status: str = "UNKNOWN"
    reward: float
    total_available_places: int
    currency_code: str | None = None
    presentment_currency_code: str | None = None

    @property
    def currency(self) -> str | None:
        """As Prolific's own command-line client reads it. The specification lists neither field."""
        return self.presentment_currency_code or self.currency_code


class Submission(BaseModel):
    id: str
    participant_id: str
    status: str
    study_code: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    return_requested: datetime | None = None


class BonusOrder(BaseModel):
    """Bonuses that are set up but not paid."""

    id: str
    amount: float | None = None
    total_amount: float


class _Page(BaseModel):
    results: list[Submission]
    links: dict[str, Any] | None = Field(None, alias="_links")


class _Bonuses(BaseModel):
    bonus_payments: list[float] | None = None


class _Balance(BaseModel):
    currency_code: str


class _Cost(BaseModel):
    total_cost: float


def has_token() -> bool:
    return bool(os.environ.get(TOKEN_VARIABLE, "").strip())


def create_draft(study: Mapping[str, Any]) -> Listing:
    with _doubting("The draft may have been created: look on Prolific before you try again."):
        return _ask(Listing, "POST", "/studies/", json=study)


def listing(study_id: str) -> Listing:
    return _ask(Listing, "GET", f"/studies/{_segment(study_id)}/")


def workspace_currency(workspace_id: str) -> str:
    return _ask(_Balance, "GET", f"/workspaces/{_segment(workspace_id)}/balance/").currency_code


def cost(reward: float, people: int) -> int:
    """What paying this reward to so many people costs, with fees and tax."""
    body = {"reward": reward, "total_available_places": people}
    return round(_ask(_Cost, "POST", "/study-cost-calculator/", json=body).total_cost)


def submissions(study_id: str) -> list[Submission]:
    # Oldest first, so that arrivals during paging move nobody to another page.
    query = {"study": study_id, "ordering": "started_at", "page_size": PAGE_SIZE}
    found: dict[str, Submission] = {}
    for number in count(1):
        try:
            page = _ask(_Page, "GET", "/submissions/", params=query | {"page": number})
        except _NotFoundError:
            if number == 1:
                raise
            break
        before = len(found)
        found |= {submission.id: submission for submission in page.results}
        # The specification promises no links. Without them, only an empty page or 404 ends it.
        is_last = page.links and not (page.links.get("next") or {}).get("href")
        if is_last or len(found) == before:
            break
    return list(found.values())


def bonuses_paid(submission_ids: Sequence[str]) -> dict[str, list[int]]:
    """The bonuses that each submission has received."""

    def fetch(submission_id: str) -> list[int]:
        paid = _ask(_Bonuses, "GET", f"/submissions/{_segment(submission_id)}/")
        return [round(cents) for cents in paid.bonus_payments or ()]

    with ThreadPoolExecutor(READERS) as pool:
        return dict(zip(submission_ids, pool.map(fetch, submission_ids), strict=True))


def approve(submission_ids: Sequence[str]) -> None:
    for start in range(0, len(submission_ids), MAX_APPROVALS_PER_CALL):
        body = {"submission_ids": submission_ids[start : start + MAX_APPROVALS_PER_CALL]}
        try:
            with _doubting(_APPROVALS_IN_DOUBT):
                _call("POST", "/submissions/bulk-approve/", json=body)
        except ProlificError as error:
            if start:
                raise OutcomeUnknownError(f"{error} The first {start:,} were accepted.") from None
            raise


def order_bonuses(study_id: str, cents: Mapping[str, int]) -> BonusOrder:
    """Prices the bonuses of these submissions. It pays nothing."""
    lines = [f"{key},{Decimal(amount).scaleb(-2)}" for key, amount in cents.items()]
    body = {"study_id": study_id, "csv_bonuses": "\n".join(lines)}
    order = _ask(BonusOrder, "POST", "/submissions/bonus-payments/", json=body)
    if order.amount is not None and round(order.amount) != sum(cents.values()):
        raise ProlificError(
            f"Prolific read these bonuses as {order.amount:g} cents in all, not "
            f"{sum(cents.values())}. Nothing was paid."
        )
    return order


def pay(order_id: str) -> None:
    """Sends one request, whatever happens: Prolific pays again each time it is asked."""
    _call("POST", f"/bulk-bonus-payments/{_segment(order_id)}/pay/", tries=1)


def _call(method: str, path: str, tries: int = TRIES, **request: Any) -> httpx.Response:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        message = f"Set {TOKEN_VARIABLE} to an API token from your Prolific account's settings."
        raise ProlificError(message)
    request |= {"headers": {"Authorization": f"Token {token}"}, "timeout": TIMEOUT_S}
    for attempt in range(1, tries + 1):
        try:
            reply = _client().request(method, f"{api_origin()}/api/v1{path}", **request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise ProlificError(f"Prolific could not be reached: {error}") from None
        except httpx.HTTPError as error:
            raise OutcomeUnknownError(f"Prolific's answer never arrived: {error}") from None
        if reply.status_code != httpx.codes.TOO_MANY_REQUESTS or attempt == tries:
            break
        asked = reply.headers.get("Retry-After", "")
        time.sleep(min(int(asked) if asked.isdecimal() else 2 ** (attempt - 1), MAX_WAIT_S))
    if reply.is_success:
        return reply
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        raise ProlificError(f"Prolific does not accept the token in {TOKEN_VARIABLE}.")
    kind: type[ProlificError | OutcomeUnknownError] = OutcomeUnknownError
    if reply.is_client_error:
        kind = _NotFoundError if reply.status_code == httpx.codes.NOT_FOUND else ProlificError
    raise kind(f"Prolific answered {reply.status_code}: {_complaint(reply)}")


@contextmanager
def _doubting(advice: str) -> Iterator[None]:
    """Says what a call without a clear answer may have done."""
    try:
        yield
    except OutcomeUnknownError as error:
        raise OutcomeUnknownError(f"{str(error).rstrip('.')}. {advice}") from None


def _segment(value: str) -> str:
    return quote(value, safe="").replace(".", "%2E")


def _ask(model: type[M], method: str, path: str, **request: Any) -> M:
    try:
        return model.model_validate_json(_call(method, path, **request).content)
    except ValidationError as failure:
        error = failure.errors()[0]
        place = ".".join(map(str, error["loc"])) or "the reply"
        raise OutcomeUnknownError(
            f"Prolific's answer was not as documented ({place}: {error['msg']})."
        ) from None


def _complaint(reply: httpx.Response) -> str:
    """Errors come as {"error": {"title", "detail"}}, or flat as {"message", "detail"}."""
    try:
        body = reply.json()
        error = body.get("error", body)
        words = _words([error.get("title"), error.get("message"), error.get("detail")])
    except (ValueError, AttributeError):
        words = ""
    return words[:1000] or reply.reason_phrase


def _words(detail: Any) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{field}: {_words(problem)}" for field, problem in detail.items())
    if isinstance(detail, list):
        return " ".join(_words(part) for part in detail if part)
    return f"{str(detail).rstrip('.')}."
