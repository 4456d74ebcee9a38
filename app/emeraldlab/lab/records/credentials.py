"""The secrets that all servers on one database share. The environment overrides the stored ones."""

import hashlib
import hmac
import os
from functools import cached_property
from secrets import token_hex, token_urlsafe
from typing import Any

from itsdangerous import BadData, URLSafeTimedSerializer
from sqlalchemy import select
from werkzeug.security import check_password_hash, generate_password_hash

from emeraldlab.core.errors import UserError
from emeraldlab.store.database import Database
from emeraldlab.store.statements import upsert
from emeraldlab.store.tables import secrets

PASSWORD = "EMERALDLAB_ADMIN_PASSWORD"
API_TOKEN = "EMERALDLAB_API_TOKEN"
SECRET_KEY = "SECRET_KEY"
# Never renewed: the hashes of erased and purged IDs could not be made again.
_ID_KEY = "ID_KEY"

HASHING = "scrypt:32768:8:3"
"""One of OWASP's equally strong settings, with 32 MB for each login in place of 128."""
SHORTEST_PASSWORD, LONGEST_PASSWORD = 10, 1_000
_JUDGED_CHARACTERS = 72
_SAFE_SCORE = 3
"""zxcvbn's for 10⁸ guesses or more."""


def new_secret() -> str:
    return f"el_{token_urlsafe(32)}"


def hash_password(password: str) -> str:
    return generate_password_hash(password, HASHING)


def weakness(password: str, *names: str) -> str | None:
    """Why a password will not do. `names` are words that anyone would try."""
    # Its dictionaries take memory that a worker seldom needs.
    from zxcvbn import zxcvbn

    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        return f"Choose a password of {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters."
    if zxcvbn(password[:_JUDGED_CHARACTERS], ["emeraldlab", *names])["score"] < _SAFE_SCORE:
        return "That password is easy to guess. Choose another, such as four unrelated words."
    return None


def is_overridden(name: str) -> bool:
    return bool(os.environ.get(name))


class Credentials:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create_missing(self) -> dict[str, str]:
        """Gives the new password and token, which cannot be read again."""
        if is_overridden(PASSWORD) and (problem := weakness(os.environ[PASSWORD], "admin")):
            raise UserError(f"{PASSWORD}: {problem}")
        stored = set(self._database.scalars(select(secrets.c.name)))
        given = {name for name in (PASSWORD, API_TOKEN, SECRET_KEY) if is_overridden(name)}
        created = {
            name: self.renew(name)
            for name in (PASSWORD, API_TOKEN, SECRET_KEY, _ID_KEY)
            if name not in stored | given
        }
        return {name: created[name] for name in (PASSWORD, API_TOKEN) if name in created}

    def renew(self, name: str) -> str:
        value = token_hex(10) if name == PASSWORD else new_secret()
        hashing = {PASSWORD: hash_password, API_TOKEN: sha256}.get(name)
        self.keep(name, hashing(value) if hashing else value)
        return value

    def keep(self, name: str, kept: str) -> None:
        upsert(self._database, secrets, name=name, value=kept)

    def is_password(self, candidate: str) -> bool:
        if given := os.environ.get(PASSWORD):
            return hmac.compare_digest(sha256(candidate), sha256(given))
        return check_password_hash(self._stored(PASSWORD), candidate)

    def is_api_token(self, candidate: str) -> bool:
        given = os.environ.get(API_TOKEN)
        expected = sha256(given) if given else self._stored(API_TOKEN)
        return hmac.compare_digest(sha256(candidate), expected)

    def password_stamp(self) -> str:
        """Changes with the password, so that a login which carries it ends at a renewal."""
        return self.keyed_hash("password", os.environ.get(PASSWORD) or self._stored(PASSWORD))

    def load_keys(self) -> None:
        """Reads the two keys that a process keeps, so that no later use needs a connection."""
        _ = self.secret_key, self._id_key

    @cached_property
    def secret_key(self) -> str:
        return os.environ.get(SECRET_KEY) or self._stored(SECRET_KEY)

    def keyed_hash(self, *parts: str) -> str:
        message = "".join(sha256(part) for part in parts)
        return hmac.new(self._id_key, message.encode(), "sha256").hexdigest()

    def sign(self, purpose: str, payload: Any) -> str:
        """A ticket that anyone can read and only we can have made."""
        return URLSafeTimedSerializer(self.secret_key, salt=purpose).dumps(payload)

    def unsign(self, purpose: str, ticket: str, seconds: int) -> Any:
        """The ticket's payload, or None if it is forged or older than `seconds`."""
        try:
            return URLSafeTimedSerializer(self.secret_key, salt=purpose).loads(ticket, seconds)
        except BadData:
            return None

    @cached_property
    def _id_key(self) -> bytes:
        return self._stored(_ID_KEY).encode()

    def _stored(self, name: str) -> str:
        return self._database.scalar(select(secrets.c.value).filter_by(name=name)) or ""


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
