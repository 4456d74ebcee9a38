"""Planets where moving costs, and so does a poor yield."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any, Literal, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from emeraldlab.core.records import Cell, Column, Observation
from emeraldlab.core.schedule import PlannedTrial, Schedule
from emeraldlab.core.task import Briefing, Memory
from emeraldlab.tasks.planets.task import FACTORS, PLANETS, Planets, PlanetWords

COSTS = ("travel_cost", "threshold", "penalty")
MODELS = [f"{learner}+{rule}" for learner in ("kalman", "gp-rbf") for rule in ("ucb", "safe")]


class CostWords(PlanetWords):
    def scene(self, observation: Observation) -> list[str]:
        here = observation["location"]
        where = [f"You are at {self.letters[int(here) - 1]}."] if here else []
        return super().scene(observation) + where


class PlanetsCosts(Planets):
    name = "planets-costs"
    in_words = CostWords
    recorded_settings = ("feedback", "delay", *COSTS)
    telling_columns = (*FACTORS, "yield", *COSTS)

    feedback: Literal["immediate"] = "immediate"
    """What follows a choice. This task has only immediate feedback."""

    travel_cost: int = Field(10, ge=0, le=1000)
    """What it costs to mine another planet than the last one. The first choice is free."""

    threshold: int = Field(35, ge=-1000, le=1000)
    """A yield under this costs the penalty."""

    penalty: int = Field(30, ge=0, le=1000)
    """What a yield under the threshold costs."""

    def generate(self, rng: Generator) -> Schedule:
        """Plans the yields. Costs follow from the choices."""
        schedule, unknown = super().generate(rng), np.full(self.trials, None)
        yields = {f"yield{planet}": schedule.outcomes[:, planet - 1] for planet in PLANETS}
        return replace(
            schedule,
            cues={**schedule.cues, "location": np.zeros(self.trials, np.int64)},
            hidden={"yield": unknown, "cost": unknown, **yields, **schedule.hidden},
        )

    def adapt(self, planned: PlannedTrial, memory: Memory, earlier: Sequence[int]) -> PlannedTrial:
        location = memory.get("location", 0)
        travel = [0 if location in (0, planet) else self.travel_cost for planet in PLANETS]
        return planned | {
            "cues": planned["cues"] | {"location": location},
            "expected": [
                round(mean - fare - self.penalty * self._risk(mean), 4)
                for mean, fare in zip(planned["expected"], travel, strict=True)
            ],
            "outcomes": [
                mined - fare - self.penalty * (mined < self.threshold)
                for mined, fare in zip(planned["outcomes"], travel, strict=True)
            ],
        }

    def _risk(self, mean: float) -> float:
        """The chance of a rounded yield under the threshold."""
        return NormalDist(mean, self.noise_sd or 1e-9).cdf(self.threshold - 0.5)

    def remember(self, memory: Memory, trial: PlannedTrial, choices: Sequence[int]) -> Memory:
        return {"location": choices[0]}

    def itemise(self, trial: PlannedTrial, choice: int) -> dict[str, Cell]:
        mined = cast(int, trial["hidden"][f"yield{choice}"])
        return {"yield": mined, "cost": mined - trial["outcomes"][choice - 1]}

    def cue_columns(self) -> list[Column]:
        meaning = "The planet that was mined last, or 0 before the first choice."
        return [*super().cue_columns(), Column("location", meaning, "integer")]

    def hidden_columns(self) -> list[Column]:
        return [
            Column("yield", "What the chosen planet gave, as shown. `reward` is this less `cost`."),
            Column("cost", "The cost of travel and the penalty together, as shown."),
            *(Column(f"yield{n}", f"What planet {n} gave or would have given.") for n in PLANETS),
            *super().hidden_columns(),
        ]

    def observe(self, cues: Mapping[str, Cell]) -> Observation:
        return super().observe(cues) | {"location": cues.get("location")}

    def display(self) -> dict[str, Any]:
        return super().display() | self.model_dump(include=set(COSTS))

    def for_learners(self) -> Briefing:
        usual = super().for_learners()
        told = {"travel_cost": self.travel_cost, "threshold": self.threshold}
        defaults = {**usual.defaults, **told}
        return replace(usual, defaults=defaults, learnt_from="yield", models=MODELS, cuts="games")

    def departures(self) -> list[str]:
        return ["Schulz et al. (2018) propose costs of moves and poor yields; this design is ours."]
