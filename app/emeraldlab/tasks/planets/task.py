"""Four planets whose yields depend on three factors."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from emeraldlab.core.limits import MAX_TRIALS
from emeraldlab.core.model import Floats, Integers
from emeraldlab.core.records import Cell, Column, Observation
from emeraldlab.core.schedule import Schedule
from emeraldlab.core.task import Briefing, Task
from emeraldlab.core.text_form import TextForm
from emeraldlab.tasks.draws import smooth_surface

PLANETS = range(1, 5)
FACTORS = ("s1", "s2", "s3")
BASE_YIELD = 50
LEVEL_LIMIT = 10
UNEQUAL_CONTEXTS = np.array([c for c in product((-1, 1), repeat=3) if len(set(c)) > 1])
PAPER_PAIRS = [[1, 2], [2, 3], [3, 1]]
AS_RUN_PAIRS = [[1, 3], [2, 1], [3, 2]]
LEARNERS = ("mean-tracker", "kalman", "gp-linear", "gp-rbf")
RULES = ("ucb", "poi", "exi", "pmu")
MODELS = [f"{learner}+{rule}" for learner in LEARNERS for rule in RULES]

Cues = dict[str, np.ndarray]
Name = Annotated[str, Field(min_length=1, max_length=40)]
Pair = Annotated[list[Annotated[int, Field(ge=1, le=3)]], Field(min_length=2, max_length=2)]


class PlanetWords(TextForm):
    def scene(self, observation: Observation) -> list[str]:
        levels = zip(self.task.factor_names, observation["context"], strict=True)
        return [f"{factor}: {self.level(level)}." for factor, level in levels]

    def level(self, level: float) -> str:
        if self.task.context == "continuous":
            return self.spell(level)
        return "plus" if level > 0 else "minus"


def _usual_weight(settings: dict[str, Any]) -> float:
    return 3.0 if settings.get("context") == "continuous" else 15.0


def _usual_first_context(settings: dict[str, Any]) -> list[int]:
    return [5, -5, 5] if settings.get("context") == "continuous" else [1, -1, 1]


class Planets(Task):
    name = "planets"
    options = len(PLANETS)
    in_words = PlanetWords

    trials: int = Field(150, ge=1, le=MAX_TRIALS)
    """Number of trials."""

    context: Literal["binary", "binary-unequal", "continuous"] = "binary"
    """How factors are drawn: binary (+1 or −1), binary-unequal (never all three alike) or
    continuous (whole numbers from −10 to 10)."""

    function: Literal["linear", "nonlinear"] = "linear"
    """How a planet's mean depends on its two factors: linear (their weighted difference) or
    nonlinear (a smooth function drawn for each participant)."""

    weight: float = Field(default_factory=_usual_weight, ge=-1000, le=1000)
    """Weight of the difference in a linear function: 15 unless set, 3 with continuous factors."""

    factor_pairs: list[Pair] = Field(PAPER_PAIRS, min_length=3, max_length=3)
    """The two factors, counted from 1, that each of planets 1 to 3 depends on."""

    amplitude: float = Field(30.0, ge=0, le=1000)
    """Standard deviation of a nonlinear function."""

    length_scale: float = Field(2.0, ge=0.01, le=1000)
    """Length scale of a nonlinear function's RBF kernel."""

    noise_sd: float = Field(5.0, ge=0, le=1000)
    """Standard deviation of the normal noise on every yield."""

    clip: bool = True
    """Whether yields are clipped to 0…100."""

    first_context: list[int] = Field(
        default_factory=_usual_first_context, min_length=3, max_length=3
    )
    """Everyone's first context: [1, -1, 1] unless set, [5, -5, 5] with continuous factors."""

    factor_names: list[Name] = Field(["Mercury", "Krypton", "Nobelium"], min_length=3, max_length=3)
    """What the three factors are called on screen."""

    planet_names: list[Name] = Field(
        ["Planet 1", "Planet 2", "Planet 3", "Planet 4"], min_length=4, max_length=4
    )
    """What the four planets are called on screen."""

    shuffle_positions: bool = False
    """Whether each participant gets the planets in a random order, kept for all their trials."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if any(first == second for first, second in self.factor_pairs):
            raise ValueError("factor_pairs: expected two different factors in each pair")
        if self.context == "continuous":
            if max(map(abs, self.first_context)) > LEVEL_LIMIT:
                raise ValueError("first_context: expected whole numbers from -10 to 10")
        elif not set(self.first_context) <= {-1, 1}:
            raise ValueError("first_context: expected 1 or -1 for each binary factor")
        elif self.context == "binary-unequal" and len(set(self.first_context)) == 1:
            raise ValueError("first_context: expected factors that are not all equal")
        return self

    def generate(self, rng: Generator) -> Schedule:
        effects, cues = self.effects(rng)
        expected = (BASE_YIELD + effects).round(4)
        raw = rng.normal(expected, self.noise_sd).round(4)
        outcomes = np.rint(raw).astype(np.int64)
        order = rng.permutation(self.options) + 1
        return Schedule(
            expected=expected,
            outcomes=outcomes.clip(0, 100) if self.clip else outcomes,
            cues=cues,
            hidden={f"raw_outcome{planet + 1}": raw[:, planet] for planet in range(self.options)},
            layout=np.tile(order, (self.trials, 1)) if self.shuffle_positions else None,
        )

    def effects(self, rng: Generator) -> tuple[Floats, Cues]:
        """Draws the cues, and how far they put each planet's mean from the base yield."""
        levels = self._draw_contexts(rng).T
        levels[:, 0] = self.first_context
        effects = np.zeros((self.trials, self.options))
        for planet, (first, second) in enumerate(self.factor_pairs):
            effects[:, planet] = self._effect(levels[first - 1], levels[second - 1], rng)
        return effects, dict(zip(FACTORS, levels, strict=True))

    def _draw_contexts(self, rng: Generator) -> Integers:
        shape = (self.trials, len(FACTORS))
        if self.context == "binary":
            return rng.choice([-1, 1], shape)
        if self.context == "binary-unequal":
            return rng.choice(UNEQUAL_CONTEXTS, self.trials)
        return np.rint(rng.uniform(-LEVEL_LIMIT, LEVEL_LIMIT, shape)).astype(np.int64)

    def _effect(self, first: Integers, second: Integers, rng: Generator) -> Floats:
        if self.function == "linear":
            return self.weight * (first - second).astype(np.float64)
        size = 2 * LEVEL_LIMIT + 1
        surface = self.amplitude * smooth_surface(size, size, self.length_scale, rng)
        return surface[first + LEVEL_LIMIT, second + LEVEL_LIMIT]

    def cue_columns(self) -> list[Column]:
        return [Column(name, f"Level of factor {name[1]} on this trial.") for name in FACTORS]

    def hidden_columns(self) -> list[Column]:
        return [
            Column(f"raw_outcome{planet}", f"Planet {planet}'s yield before rounding and clipping.")
            for planet in PLANETS
        ]

    def observe(self, cues: Mapping[str, Cell]) -> Observation:
        return {"context": [cues[factor] for factor in FACTORS]}

    def for_learners(self) -> Briefing:
        scales = {f"gp-{kind}.reward_scale": 10.0 for kind in ("linear", "rbf", "shared")}
        # Continuous contexts lie far apart and hardly recur: a short length scale learns nothing.
        plausible = {"length_scale": (2.0, 10.0)} if self.context == "continuous" else {}
        unlisted = dict.fromkeys(("prior_mean", "prior_variance", "mean_retention", "mean_centre"))
        defaults = {"reward_offset": BASE_YIELD, **scales, **unlisted}
        return Briefing(defaults, plausible, 20.0, models=MODELS)

    def display(self) -> dict[str, Any]:
        return {
            "binary": self.context != "continuous",
            "factor_names": self.factor_names,
            "planet_names": self.planet_names,
        }

    def departures(self) -> list[str]:
        as_run = {"weight": 20.0, "factor_pairs": AS_RUN_PAIRS, "clip": False}
        own: dict[str, Any] = {"binary-unequal": as_run, "continuous": {"function": self.function}}
        paper = Planets(context=self.context, **own.get(self.context, {}))
        unused = {"amplitude", "length_scale"} if self.function == "linear" else {"weight"}
        return self.differences_from(paper, ignoring={"factor_names", "planet_names", *unused})
