"""The contract of a recruiter: who has arrived, and where each ending leads."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import ClassVar

from emeraldlab.core.records import Ending, Settings

Query = Mapping[str, str]


@dataclass(frozen=True)
class Arrival:
    """A person as their platform names them. All of it is private."""

    person: str
    visit: str = ""
    """The platform's ID for this attempt. Returning to a session needs it too."""

    details: Mapping[str, str] = field(default_factory=dict)
    """Whatever else the way out needs."""


@dataclass(frozen=True)
class Exit:
    """How someone gets back to their platform."""

    code: str | None = None
    redirect: str | None = None
    form_action: str | None = None
    form_fields: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Paste:
    """Something that the researcher copies into the platform before launch."""

    label: str
    text: str


class Recruiter(Settings):
    """Its fields are the settings in the study file's table of the same name."""

    name: ClassVar[str]

    counts_places: ClassVar[bool] = False
    """Whether the platform limits arrivals itself, so that everyone it sends must be admitted."""

    @abstractmethod
    def read_arrival(self, query: Query) -> Arrival:
        """Raises a Refusal if the link's query names nobody."""

    @abstractmethod
    def exit(self, ending: Ending, arrival: Arrival | None) -> Exit:
        """Where an ending leads. The arrival is None once platform IDs are gone."""

    @abstractmethod
    def to_paste(self, link: str) -> list[Paste]:
        """What the platform must be given for the study at `link`. Its address comes first."""

    @abstractmethod
    def bonus_list(self, bonuses: Sequence[tuple[Arrival, Decimal]]) -> str:
        """The text to paste into the platform to pay these bonuses."""

    def fits_bonus_list(self, arrival: Arrival) -> bool:
        """Whether the list can name this person. Visitors may type anything as their ID."""
        return True

    def id_to_invent(self, query: Query) -> str | None:
        """The parameter that the page must fill with a random ID, if the link came without."""
        return None

    def is_browsing(self, query: Query) -> bool:
        """Whether the visitor is only looking, and has not accepted the study on the platform."""
        return False

    def signature_parameter(self) -> str | None:
        """The parameter that holds the platform's signature, if links must be signed."""
        return None

    def verify(self, query: Query, link: str) -> None:
        """Raises a Refusal unless the platform signed this arrival at `link`."""

    def frame_ancestors(self) -> list[str]:
        """Origins that may show the study in a frame."""
        return []

    def form_targets(self) -> list[str]:
        """Origins that an exit's form may post to."""
        return []

    def warnings(self) -> list[str]:
        """What the researcher should know before launch."""
        return []
