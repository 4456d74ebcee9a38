"""The bandit's settings, among them a file of means, and which of them go together."""

import re
from contextlib import suppress
from functools import lru_cache
from math import sqrt
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from emeraldlab.core.attachments import DataFile, ImageFile
from emeraldlab.core.limits import MAX_OPTIONS, MAX_OUTCOMES, MAX_TRIALS
from emeraldlab.core.model import Floats
from emeraldlab.core.sheet import separations
from emeraldlab.core.task import Task

Amount = Annotated[float, Field(ge=-1e6, le=1e6)]
Size = Annotated[float, Field(ge=0, le=1e6)]
Name = Annotated[str, Field(min_length=1, max_length=40)]
Given = dict[str, Any]

FOR_MODELS = ("reward_offset", "prior_variance", "noise_variance")
LEAST_VARIANCE = 0.01
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
COUNTERS = ("", "trial")
"""Headers of a column that only numbers the rows."""

LARGEST_MEAN = 1e6


def _is_binary(given: Given) -> bool:
    return given.get("rewards") == "binary"


def _usual_spread(given: Given) -> float:
    drift, retention = given.get("drift_sd", 0), given.get("retention", 1)
    if drift and retention < 1:
        return round(float(drift / sqrt(1 - retention**2)), 4)
    return 0.2 if _is_binary(given) else 10.0


def _moments(given: Given) -> tuple[float, float]:
    """The centre and the variance of an option's mean."""
    # A file that cannot be read is refused later, with the other settings' faults.
    with suppress(ValueError):
        if given.get("means_file"):
            means = read_means(given["means_file"].data)[: given.get("trials")]
            return float(means.mean()), float(means.var())
    if not given.get("means"):
        return given.get("centre", 0.0), given.get("spread", 0.0) ** 2
    # Where there are gaps, one option of all has none.
    gaps = np.square(given.get("gaps") or 0).mean() * (1 - 1 / given.get("options", 2))
    return float(np.mean(given["means"])), float(np.var(given["means"]) + gaps)


def _noise_variance(given: Given) -> float:
    centre, variance = _moments(given)
    noise = centre * (1 - centre) - variance if _is_binary(given) else given.get("noise_sd", 0) ** 2
    return max(round(float(noise), 3), LEAST_VARIANCE)


class BanditSettings(Task):
    rewards: Literal["normal", "binary"] = "normal"
    """What an option pays: normal (its mean plus noise) or binary (1 with its mean as the chance,
    else 0)."""

    means: list[Amount] = Field([], max_length=MAX_OPTIONS)
    """Each option's mean on the first trial. With none, means are drawn for each round."""

    gaps: list[Size] = Field([], max_length=100)
    """With these, one option at random takes one of `means`, and each other lies one of these
    gaps above or below it."""

    means_file: DataFile | None = None
    """A CSV file of means, with a row for each trial and a column for each option. It replaces the
    settings that list, draw, drift or reverse them."""

    options: int = Field(2, ge=2, le=MAX_OPTIONS)  # type: ignore[misc]
    """Number of options: 2, or as many as there are `means`, unless set."""

    shuffle_means: bool = False
    """Whether each round deals the listed means to the options at random."""

    drift_sd: Size = 0.0
    """Standard deviation of each mean's random step between trials."""

    retention: float = Field(1.0, ge=0, le=1)
    """The share of its distance from `centre` that a drifting mean keeps between trials."""

    centre: Amount = Field(default_factory=lambda s: 0.5 if _is_binary(s) else 0.0)
    """The centre of drawn or drifting means: 0 unless set, 0.5 with binary rewards."""

    spread: Size = Field(default_factory=_usual_spread)
    """Standard deviation of drawn means. Unless set: the one at which a drift settles, else 10,
    or 0.2 with binary rewards."""

    reverse_every: int = Field(0, ge=0, le=MAX_TRIALS)
    """The best and worst options swap their means after each run of this many trials. 0: never."""

    reverse_after_correct: int = Field(0, ge=0, le=MAX_TRIALS)
    """Above 0, they swap after this many best choices in a row instead."""

    noise_sd: Size = 3.1623
    """Standard deviation of the noise on normal rewards."""

    decimals: int = Field(0, ge=0, le=4)
    """Normal rewards are rounded to this many decimals."""

    clip: list[Amount] = Field([], max_length=2)
    """The lowest and the highest normal reward, or [] for no limits."""

    forced_trials: int = Field(0, ge=0, le=MAX_TRIALS)
    """Trials at the start of a round that each offer only one option."""

    forced_split: Literal["equal", "unequal", "either"] = "either"
    """How forced trials fall: equal (evenly on the options), unequal (one option gets just one)
    or either (drawn for each round)."""

    horizon: int = Field(0, ge=0, le=MAX_TRIALS)
    """Free trials after the forced ones. Above 0, it decides `trials`."""

    history: bool = False
    """Whether each option's past rewards in this round stay in view."""

    shuffle_positions: bool = False
    """Whether the options stand in a new random order on every trial."""

    look: Literal["machines", "trees", "chests", "drills"] = "machines"
    """What the options are drawn as: machines, trees, chests or drills."""

    images: list[ImageFile] = Field([], max_length=MAX_OPTIONS)
    """Image files to show instead, one for each option."""

    option_names: list[Name] = Field([], max_length=MAX_OPTIONS)
    """What the options are called on screen. With none, they are numbered."""

    reward_offset: Amount = Field(default_factory=lambda s: round(_moments(s)[0], 3))
    """For models only: what they subtract from rewards. The centre of the means unless set."""

    prior_variance: float | None = Field(
        default_factory=lambda s: max(round(_moments(s)[1], 3), LEAST_VARIANCE), gt=0
    )
    """For models only: the variance of the means, unless set."""

    noise_variance: float | None = Field(default_factory=_noise_variance, gt=0)
    """For models only: the variance of a reward about its mean, unless set."""

    @model_validator(mode="before")
    @classmethod
    def _counts_from_other_settings(cls, given: Given) -> Given:
        lengths = [given.get(key, 0) for key in ("horizon", "forced_trials")]
        if lengths[0] and all(type(length) is int and length >= 0 for length in lengths):
            given = {"trials": sum(lengths)} | given
        if isinstance(given.get("means"), list) and not given.get("gaps"):
            given = {"options": max(len(given["means"]), 2)} | given
        return given

    @model_validator(mode="after")
    def _possible(self) -> Self:
        listed, options, needed = len(self.means), self.options, self.forced_trials + self.horizon
        reverses = self.reverse_every or self.reverse_after_correct
        is_binary, most = self.rewards == "binary", MAX_OUTCOMES // options
        each = f"expected one for each of the {options} options"
        if self.horizon and self.trials != needed:
            problem = f"expected forced_trials + horizon, {needed}. Set those two instead"
            raise ValueError(f"trials: {problem}")
        if self.trials > most:
            raise ValueError(f"trials: expected at most {most:,} with {options} options")
        if not (self.gaps or self.means_file) and listed not in (0, options):
            raise ValueError(f"means: {each}, not {listed}")
        if self.gaps and not listed:
            raise ValueError("gaps: they need `means` to start from")
        if is_binary and not all(0 <= mean <= 1 for mean in self.means):
            raise ValueError("means: expected chances from 0 to 1, since rewards are binary")
        if is_binary and not 0 <= self.centre <= 1:
            raise ValueError("centre: expected a chance from 0 to 1, since rewards are binary")
        if self.clip and self.clip[0] >= self.clip[-1]:
            raise ValueError("clip: expected the lowest reward and then a higher one, or []")
        if reverses and self.drift_sd:
            raise ValueError("drift_sd: means cannot both drift and reverse. Set one of them to 0")
        if self.forced_trials >= self.trials:
            raise ValueError(f"forced_trials: expected fewer than the {self.trials} trials")
        for name in ("option_names", "images"):
            if len(getattr(self, name)) not in (0, options):
                raise ValueError(f"{name}: {each}")
        if self.history and self.feedback == "delayed":
            raise ValueError("history: delayed feedback shows no single reward. Set it to false")
        if self.means_file:
            self._check_means(read_means(self.means_file.data))
        return self

    def _check_means(self, means: Floats) -> None:
        if self.reverse_after_correct:
            raise ValueError("reverse_after_correct: those of `means_file` are fixed. Set it to 0")
        if (columns := means.shape[1]) != self.options:
            wanted = f"a column for each of the {self.options} options, not {columns}"
            raise ValueError(f"means_file: expected {wanted}. Set `options` if there are as many")
        if len(means) < self.trials:
            wanted = f"a row for each of the {self.trials} trials, not {len(means)}"
            raise ValueError(f"means_file: expected {wanted}")
        if self.rewards == "binary" and not 0 <= means.min() <= means.max() <= 1:
            raise ValueError("means_file: expected chances from 0 to 1, since rewards are binary")


@lru_cache(maxsize=32)
def read_means(data: bytes) -> Floats:
    """Raises a ValueError that names the row, rather than guess."""
    text = data.decode("utf-8-sig", "replace").splitlines()
    last = next((line for line in reversed(text) if re.search(r"\d", line)), "")
    separator = next((sign for sign in ";\t" if sign in last), ",")
    *table, unclosed = separations(data, "means_file")[separator]()
    if unclosed:
        raise ValueError("means_file: a cell never ends. Look for a stray quotation mark")
    header: list[str] = []
    rows: list[list[str]] = []
    for number, written in enumerate(table, 1):
        mark = "," if separator != "," else "."
        if not (cells := [cell.replace("−", "-").replace(mark, ".") for cell in written]):
            continue
        if not rows and not any(map(NUMBER.fullmatch, cells)):
            header = [cell.lower() for cell in cells]
        elif not all(map(NUMBER.fullmatch, cells)) or len(cells) != len((rows or [cells])[0]):
            raise ValueError(
                f"means_file: expected a number for each option in row {number}, not "
                f"{separator.join(written)!r:.80}. A header needs words, such as option1"
            )
        else:
            rows.append(cells)
    if not rows:
        raise ValueError("means_file: expected a row of means for each trial, but it has none")
    means = np.array(rows, float)
    if len(header) == means.shape[1]:
        means = means[:, [name not in COUNTERS for name in header]]
    if (abs(means) > LARGEST_MEAN).any():
        raise ValueError(f"means_file: expected means within ±{LARGEST_MEAN:,.0f}")
    if means.size and len(means) > 2 and (means[:, 0] - np.arange(len(means)) == means[0, 0]).all():
        raise ValueError("means_file: its first column counts the rows. Remove it or head it trial")
    means.flags.writeable = False
    return means
