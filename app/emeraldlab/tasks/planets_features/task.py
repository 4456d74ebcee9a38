"""Planets whose yields also depend on features of their own, redrawn on every trial."""

from collections.abc import Mapping
from dataclasses import replace

from numpy.random import Generator
from pydantic import Field

from emeraldlab.core.model import Floats
from emeraldlab.core.records import Cell, Column, Observation
from emeraldlab.core.task import Briefing
from emeraldlab.tasks.planets.task import LEARNERS, PLANETS, Cues, Name, Planets, PlanetWords

FEATURES = ("f1", "f2")


class FeatureWords(PlanetWords):
    def scene(self, observation: Observation) -> list[str]:
        said = super().scene(observation)
        for letter, levels in sorted(zip(self.letters, observation["options"], strict=True)):
            signs = ("plus" if level > 0 else "minus" for level in levels.values())
            features = dict(zip(self.task.feature_names, signs, strict=True))
            said.append(f"{letter} has {self.spell(features)}.")
        return said


class PlanetsFeatures(Planets):
    name = "planets-features"
    in_words = FeatureWords
    seconds_per_trial = 4.0

    feature_weight: float = Field(15.0, ge=-1000, le=1000)
    """Weight of a planet's own part, (f1 − f2)/2, which is −1, 0 or 1."""

    interaction_weight: float = Field(0.5, ge=-1000, le=1000)
    """Weight of the product of that part and the effect of the shared factors."""

    feature_names: list[Name] = Field(["Rain", "Wind"], min_length=2, max_length=2)
    """What each planet's two features are called on screen."""

    def effects(self, rng: Generator) -> tuple[Floats, Cues]:
        shared, cues = super().effects(rng)
        levels = rng.choice([-1, 1], (len(FEATURES), self.trials, self.options))
        part = (levels[0] - levels[1]) / 2
        cues |= {
            f"option{planet}_{feature}": levels[index, :, planet - 1]
            for planet in PLANETS
            for index, feature in enumerate(FEATURES)
        }
        return shared + self.feature_weight * part + self.interaction_weight * shared * part, cues

    def cue_columns(self) -> list[Column]:
        return super().cue_columns() + [
            Column(f"option{planet}_{feature}", f"Level of planet {planet}'s feature {number}.")
            for planet in PLANETS
            for number, feature in enumerate(FEATURES, 1)
        ]

    def observe(self, cues: Mapping[str, Cell]) -> Observation:
        options = [{name: cues[f"option{n}_{name}"] for name in FEATURES} for n in PLANETS]
        return super().observe(cues) | {"options": options}

    def display(self) -> dict[str, object]:
        return super().display() | {"feature_names": self.feature_names}

    def for_learners(self) -> Briefing:
        models = [f"{name}+ucb" for name in (*LEARNERS, "gp-shared")]
        return replace(super().for_learners(), models=models, cuts="games")

    def departures(self) -> list[str]:
        return ["Schulz et al. (2018) propose options' own features; this design is ours."]
