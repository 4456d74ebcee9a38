"""Settings that name a file of the study's folder. Its bytes are frozen with the study."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any, Self

from pydantic import BaseModel
from pydantic_core import CoreSchema, core_schema

from emeraldlab.core.errors import UserError

PICTURES = "pictures"
"""The folder in which a server offers images, beside every one of its pages."""

# Each kind of image, and a mark that such a file has near its start.
_IMAGES = {
    ".png": ("png", b"\x89PNG"),
    ".jpg": ("jpeg", b"\xff\xd8\xff"),
    ".jpeg": ("jpeg", b"\xff\xd8\xff"),
    ".gif": ("gif", b"GIF8"),
    ".webp": ("webp", b"WEBP"),
    ".svg": ("svg+xml", b"<svg"),
}
_START = 10_000

FILE_NAME = core_schema.str_schema(min_length=1, max_length=200)


@dataclass(frozen=True)
class Content:
    """A file's bytes, known by their SHA-256. In JSON they are Base64."""

    digest: str
    load: Callable[[], bytes] = field(compare=False, repr=False)
    """A server leaves an image's bytes in its database until they are asked for."""

    @classmethod
    def of(cls, data: "bytes | Content") -> "Content":
        if isinstance(data, Content):
            return data
        return cls(sha256(data).hexdigest(), partial(bytes, data))

    def encoded(self) -> str:
        return b64encode(self.load()).decode()

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        def decode(value: Any, as_text: Callable[[Any], str]) -> Content:
            return value if isinstance(value, cls) else cls.of(b64decode(as_text(value)))

        encode = core_schema.plain_serializer_function_ser_schema(cls.encoded)
        text = core_schema.str_schema()
        return core_schema.no_info_wrap_validator_function(decode, text, serialization=encode)


Reader = Callable[[str], bytes | Content]
"""Gives a file by name. A task's settings are validated with one as their context."""


class DataFile(str):
    """A file's name, with its `data`. It never reaches the browser."""

    content: Content

    @property
    def data(self) -> bytes:
        return self.content.load()

    def __repr__(self) -> str:
        """Tasks are told apart by how their settings print, and two files may share a name."""
        return f"<{self}, {self.content.digest[:16]}>"

    @classmethod
    def read(cls, name: str, reader: Reader) -> Self:
        """The file of this `name`, with the bytes that `reader` gives for it."""
        file = cls(name)
        file.content = Content.of(reader(name))
        return file

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        def attach(value: Any, as_text: Callable[[Any], str], info: Any) -> DataFile:
            reader = info.context or read_here
            return value if isinstance(value, cls) else cls.read(as_text(value), reader)

        return core_schema.with_info_wrap_validator_function(attach, FILE_NAME.copy())


class ImageFile(DataFile):
    """An image's name. The task's script gets its address from `kit.image(name)`."""

    @classmethod
    def read(cls, name: str, reader: Reader) -> Self:
        if image_type(name) is None:
            raise UserError(f"expected an image ending in {', '.join(_IMAGES)}, not {name!r:.80}")
        found = reader(name)
        # What a study has frozen was checked then.
        if isinstance(found, bytes) and not is_image(found):
            raise UserError(f"the file {name} is no image. Save it again as PNG")
        return super().read(name, lambda _: found)

    @property
    def address(self) -> str:
        """Relative, so that it holds behind any proxy. It tells nothing of the file's name."""
        return f"{PICTURES}/{self.content.digest}{PurePosixPath(self).suffix.lower()}"


def image_type(name: str) -> str | None:
    """The media type that a file's ending stands for, if it is an image's."""
    known = _IMAGES.get(PurePosixPath(name).suffix.lower())
    return f"image/{known[0]}" if known else None


def is_image(data: bytes) -> bool:
    return any(mark in data[:_START] for _, mark in _IMAGES.values())


def files_in(value: Any) -> list[DataFile]:
    """The files that a setting's value names."""
    value = dict(value) if isinstance(value, BaseModel) else value
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return [file for item in items for file in files_in(item)]
    return [value] if isinstance(value, DataFile) else []


def read_here(name: str) -> bytes:
    """For a task that is made in Python, without a study."""
    if not Path(name).is_file():
        raise UserError(f"there is no file {name!r:.80}")
    return Path(name).read_bytes()
