"""The keys of `study.toml`, apart from a task's and a recruiter's. Pay is exact."""

from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from math import floor, inf
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, StringConstraints, model_validator

from emeraldlab.core.limits import MAX_ITEMS, MAX_PROBES, MAX_QUESTIONS, MAX_ROUNDS
from emeraldlab.core.records import Settings
from emeraldlab.study.schema import questions
from emeraldlab.study.schema.questions import Item, Probe, QuizQuestion, SurveyQuestion
from emeraldlab.study.schema.validation import CURRENCY_CODE, LANGUAGE_TAG

Device = Literal["desktop", "tablet", "phone"]

MAX_AMOUNT = 10_000
_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
_MOST_HOURS = 100_000

MAIN = "main"
"""The name of the one part of a study without [[part]]."""

PartName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,49}$")]
_TEN_MINUTES = 600_000


def money(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def _exact(value: Any) -> Fraction:
    text = str(value)
    # A huge exponent would take Fraction minutes to expand.
    if len(text) <= 40 and len(text.lower().partition("e")[2]) <= 3:
        with suppress(ValueError, ZeroDivisionError):
            if 0 <= (number := Fraction(text)) <= MAX_AMOUNT:
                return number
    if "," in text:
        raise ValueError("expected a number with a decimal point and no comma, such as 1.50")
    raise ValueError(f'expected a number from 0 to {MAX_AMOUNT}, such as 0.25 or "1/15000"')


def _amount(value: Any) -> Decimal:
    cents = _exact(value) * 100
    if cents.denominator != 1:
        raise ValueError("expected whole cents, such as 1.50")
    return money(cents.numerator)


Rate = Annotated[Fraction, PlainValidator(_exact), PlainSerializer(str)]
Amount = Annotated[Decimal, PlainValidator(_amount), PlainSerializer(str)]


class Pay(Settings):
    currency: Annotated[str, StringConstraints(to_upper=True, pattern=CURRENCY_CODE)] = "USD"
    """A three-letter currency code. Amounts have two decimals."""

    base: Amount = money(0)
    """What finishing pays, apart from the bonus. The platform pays it."""

    rate: Rate = Fraction(0)
    """Bonus per unit of the `reward` column: a number, or a fraction such as "1/15000"."""

    floor: Amount = money(0)
    """The smallest bonus."""

    cap: Amount | None = Field(None, examples=[money(100)])
    """The largest bonus."""

    bonus_on_withdrawal: bool = False
    """Whether someone who withdraws is owed the bonus for their score so far."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.cap is not None and self.cap < self.floor:
            raise ValueError(f"cap: expected at least the floor, {self.floor}")
        return self

    def settle(self, amount: Fraction) -> int:
        """An amount in cents, with half a cent rounded up, held between floor and cap."""
        earned = floor(amount * 100 + Fraction(1, 2))
        raised = max(earned, int(self.floor * 100))
        return raised if self.cap is None else min(raised, int(self.cap * 100))


class Flags(Settings):
    """Thresholds of the quality flags. None of them looks at the score."""

    fast_rt_ms: float = Field(200.0, ge=0)
    """Flag someone whose median response time is below this."""

    same_option_share: float = Field(0.95, gt=0, le=1)
    """Flag someone who chose one option on at least this share of trials."""

    hidden_share: float = Field(0.1, gt=0, le=1)
    """Flag someone whose tab was hidden during at least this share of trials."""

    missed_share: float = Field(0.2, gt=0, le=1)
    """Flag someone who missed the deadline on at least this share of the session's trials."""

    excess_seconds: float = Field(60.0, ge=0)
    """Flag someone whose response times add up to this much more than the server saw pass."""

    failed_checks: int = Field(1, ge=1)
    """Flag someone who failed at least this many attention checks."""

    regular_rt_spread: float = Field(0.03, ge=0, le=1)
    """Flag someone whose response times have an SD below this share of their mean."""

    watch_browser: bool = True
    """Record and flag automated browsers, choices made by a script, and pasting into answers."""


class Follows(Settings):
    """Makes the study a second visit, open only to those who finished another."""

    study: str = Field(pattern=_NAME)
    """The name of the first study, on the same server."""

    after_hours: float = Field(0.0, ge=0, le=_MOST_HOURS)
    """The visit opens this long after a person finished the first study."""

    within_hours: float | None = Field(None, gt=0, le=_MOST_HOURS)
    """It closes this long after they finished the first study. Omit it for never."""

    @model_validator(mode="after")
    def _leaves_a_window(self) -> Self:
        if (self.within_hours or inf) <= self.after_hours:
            why = f"({self.after_hours:g}): both count from the first study's end"
            raise ValueError(f"within_hours: expected more than after_hours {why}")
        return self

    def window(self, finished_at: float) -> tuple[float, float]:
        """When the visit opens and closes for someone."""
        opens, closes = self.after_hours, self.within_hours or inf
        return finished_at + 3600 * opens, finished_at + 3600 * closes

    def __str__(self) -> str:
        start = f"from {self.after_hours:g} hours after" if self.after_hours else "as soon as"
        end = f", until {self.within_hours:g} hours after" if self.within_hours else ""
        return f"Open to those who finished '{self.study}', {start} they did{end}"


class Design(Settings):
    conditions: dict[str, list[Any]] = Field({}, examples=[{"feedback": ["immediate", "delayed"]}])
    """Task settings to vary between participants, each with a list of values, fully crossed.
    Setting this replaces all of the preset's."""


class StudySettings(Settings):
    name: str = Field(pattern=_NAME)
    """Names the study everywhere. Its link is /s/NAME."""

    preset: str | None = None
    """The preset whose settings apply wherever this file is silent."""

    language: str = Field("en", pattern=LANGUAGE_TAG)
    """The language of the texts, as a tag such as en or de-CH."""

    participants: int | None = Field(None, ge=1, le=1_000_000, examples=[60])
    """Usable finishers wanted, split evenly over conditions. Omit it for no target."""

    recruiter: Literal["link", "prolific", "mturk"] = "link"
    """Where participants come from. Each recruiter has settings of its own, under its name."""

    devices: list[Device] = Field(["desktop", "tablet", "phone"], min_length=1)
    """The devices allowed. Others are turned away before consent."""

    quiz_attempts: int = Field(3, ge=1, le=20)
    """Tries at the quiz before the session ends."""

    idle_minutes: float = Field(30.0, gt=0, le=1_000_000)
    """Minutes without a response after which a session gives up its place."""

    models: list[str] = Field([], max_length=100)
    """Python files with models of your own, relative to the study's folder."""

    follows: Follows | None = Field(None, examples=[{"study": "first-visit", "after_hours": 144}])
    """The study of which this is a second visit."""

    pay: Pay = Pay()
    """What finishing and points earn."""

    flags: Flags = Flags()
    """When a participant is flagged for a closer look."""

    survey: list[SurveyQuestion] = Field([], max_length=MAX_QUESTIONS)
    """The questions at the very end."""

    @model_validator(mode="after")
    def _follows_another(self) -> Self:
        if self.follows and self.follows.study == self.name:
            raise ValueError("follows: expected another study: a second visit needs its own name")
        return self


class Named(Settings):
    name: PartName
    """Names the part in the exported files."""

    shuffle: PartName | None = None
    """Parts that share this name swap places, in counterbalanced orders."""

    identity: questions.Identity = None
    """If set, it names the folder of the part's texts in place of `name`."""


class Play(Settings):
    """How a task is played. A study without [[part]] has these keys at its top level."""

    rounds: int = Field(1, ge=1, le=MAX_ROUNDS)
    """Rounds of the task, each with a fresh schedule. Participants see them as games."""

    within: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({})
    """Task settings to vary over each person's rounds, each with a list of values, fully crossed.
    Every combination gets the same number of rounds."""

    order: Literal["shuffled", "fixed", "blocked"] = "shuffled"
    """The order of those combinations: shuffled, fixed (as listed, over and over) or blocked (each
    one's rounds together, counterbalanced over people)."""

    deadline_ms: int | None = Field(None, ge=1, le=_TEN_MINUTES, examples=[4000])
    """Time for each choice. Past it the trial is missed, and earns nothing."""

    missed_in_a_row: int = Field(3, ge=1, le=1000)
    """After this many missed trials in a row, the page waits and asks before it goes on."""

    feedback_ms: int | None = Field(None, ge=0, le=_TEN_MINUTES, examples=[1000])
    """How long feedback stands before the page goes on by itself. Unset, it waits for Next."""

    pause_ms: int | None = Field(None, ge=0, le=_TEN_MINUTES, examples=[500])
    """An empty interval between trials."""

    same_schedule: bool = False
    """Whether everyone in a condition meets the same draws."""

    schedule_seed: int = Field(0, ge=0)
    """With same_schedule: a large number, to get the same draws on another server too."""

    quiz: list[QuizQuestion] = Field([], max_length=MAX_QUESTIONS)
    """Questions on the instructions, which must be answered rightly before play."""

    probe: list[Probe] = Field([], max_length=MAX_PROBES)
    """Questions between trials."""


class TaskKeys(Play, Named):
    preset: str | None = None
    """The preset whose task, texts, quiz and rate apply wherever the part is silent."""

    practice: bool = False
    """Whether it is practice: it earns nothing, and analyses leave it out unless it is named."""

    practice_for: PartName | None = None
    """Makes it the practice of a later part, whose instructions it shows."""


class TaskPartSettings(TaskKeys):
    task: dict[str, Any] = Field({})
    """The task's settings, and `type` for a task of your own."""

    rate: Rate | None = None
    """Bonus per unit of this part's reward. Unset, it is pay.rate, or else the preset's."""

    with_practice: bool = True
    """Whether the preset's own practice, if it has one, comes first."""


class FormKeys(Named):
    title: str = Field("", max_length=200)
    """The heading above the questions."""

    introduction: str = Field("", max_length=2000)
    """A few sentences under the heading."""

    scale: questions.Options = Field({}, max_length=30)
    """The options that the items share, in order, as ID = wording."""

    items: list[Item] = Field(min_length=1, max_length=MAX_ITEMS)
    """The questions, or the name of a spreadsheet with the columns id and prompt, and optionally
    reverse, subscale and expected."""


class QuestionnaireSettings(FormKeys):
    scores: questions.Scores = Field({})
    """What the scale's options score, as ID = score. One that is left out has no score. Unless
    set, IDs that are numbers score those numbers, and others 1, 2, 3 and so on."""

    first_score: int | None = Field(None, ge=-1000, le=1000)
    """Scores options by their place instead: the first scores this, and each later one more."""

    required: bool = True
    """Whether items must be answered, unless they say otherwise."""
