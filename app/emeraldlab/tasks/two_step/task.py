"""A first choice leads by chance to one of two states, where a second choice may pay."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from emeraldlab.core.limits import MAX_TRIALS
from emeraldlab.core.records import Cell, Column, Observation
from emeraldlab.core.schedule import PlannedTrial, Schedule
from emeraldlab.core.task import Briefing, Memory, Task
from emeraldlab.core.text_form import TextForm
from emeraldlab.tasks.draws import random_walks, reflected

Chances = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=2, max_length=2)]

ARMS = [(state, option) for state in (1, 2) for option in (1, 2)]
MODELS = ["two-step+softmax+sticky", "two-step+softmax", "random"]


class TwoStepWords(TextForm):
    def names_needed(self) -> int:
        return 6

    def names(self, observation: Observation) -> list[str]:
        first = 2 * int(observation.get("state", 0))
        return self.letters[first : first + 2]

    def scene(self, observation: Observation) -> list[str]:
        words = self.labels.get("task", {})
        if "state" not in observation:
            return [f"{words.get('harbour', 'Start')}."]
        state = int(observation["state"])
        return [f"You arrive at {words.get(f'island{state}', f'state {state}')}."]


class TwoStep(Task):
    name = "two-step"
    options = 2
    steps = 2
    in_words = TwoStepWords
    seconds_per_trial = 3.5
    recorded_settings = ("feedback", "delay", "common_chance")
    telling_columns = ("state", "choice2")

    trials: int = Field(125, ge=1, le=MAX_TRIALS)
    """Number of trials, each of two choices."""

    feedback: Literal["immediate"] = "immediate"
    """What follows a trial. This task has only immediate feedback."""

    common_chance: float = Field(0.7, ge=0.5, le=1)
    """Chance that option 1 leads to state 1, and option 2 to state 2."""

    first_chances: list[Chances] = Field([[0.6, 0.4], [0.25, 0.75]], min_length=2, max_length=2)
    """The two pairs of chances to pay that the states start with, dealt at random."""

    drift_sd: float = Field(0.025, ge=0, le=1)
    """Standard deviation of each chance's random step between trials."""

    chance_bounds: Chances = Field([0.25, 0.75])
    """The lowest and the highest chance, at which its walk is reflected."""

    shuffle_positions: bool = True
    """Whether each step draws which option stands on the left."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        low, high = self.chance_bounds
        if low >= high:
            raise ValueError("chance_bounds: expected the lowest chance and then a higher one")
        if not all(low <= chance <= high for pair in self.first_chances for chance in pair):
            raise ValueError(f"first_chances: expected chances from {low} to {high}")
        return self

    def generate(self, rng: Generator) -> Schedule:
        first = rng.permuted(rng.permutation(self.first_chances), axis=1)
        free = random_walks(first, self.trials, self.drift_sd, rng)
        # Chances to pay: (trials, states, options).
        chances = reflected(free, *self.chance_bounds).round(4)
        pays = rng.binomial(1, chances)
        on_left = rng.integers(1, 2 + self.shuffle_positions, (2, self.trials))
        best = chances.max(axis=2)
        expected = self.common_chance * best + (1 - self.common_chance) * best[:, ::-1]
        unknown = np.full(self.trials, None)
        return Schedule(
            expected=expected.round(4),
            outcomes=np.zeros((self.trials, 2), np.int64),
            cues={"state": unknown, "arrived_by": unknown},
            hidden={
                "common": rng.binomial(1, self.common_chance, self.trials),
                "left2": on_left[1],
                **{f"chance{s}_{o}": chances[:, s - 1, o - 1] for s, o in ARMS},
                **{f"pays{s}_{o}": pays[:, s - 1, o - 1] for s, o in ARMS},
            },
            layout=np.column_stack([on_left[0], 3 - on_left[0]]),
        )

    def adapt(self, planned: PlannedTrial, memory: Memory, earlier: Sequence[int]) -> PlannedTrial:
        if not earlier:
            return planned
        hidden: dict[str, Any] = planned["hidden"]
        state = earlier[0] if hidden["common"] else 3 - earlier[0]
        return {
            **planned,
            "cues": {"state": state, "arrived_by": earlier[0]},
            "expected": [hidden[f"chance{state}_1"], hidden[f"chance{state}_2"]],
            "outcomes": [hidden[f"pays{state}_1"], hidden[f"pays{state}_2"]],
            "layout": [hidden["left2"], 3 - hidden["left2"]],
        }

    def cue_columns(self) -> list[Column]:
        return [
            Column("state", "The state that the first choice led to, 1 or 2.", "integer"),
            Column("arrived_by", "The first choice, as the second step showed it.", "integer"),
        ]

    def hidden_columns(self) -> list[Column]:
        arms, paid = [((s, o), f"state {s}'s option {o}") for s, o in ARMS], "paid or would have"
        return [
            Column("common", "1 if a first choice led, or would have, to its state.", "integer"),
            Column("left2", "The option that stood on the left in the second step.", "integer"),
            *(Column(f"chance{s}_{o}", f"Chance that {arm} pays.") for (s, o), arm in arms),
            *(Column(f"pays{s}_{o}", f"What {arm} {paid}.", "integer") for (s, o), arm in arms),
        ]

    def observe(self, cues: Mapping[str, Cell]) -> Observation:
        return {name: value for name, value in cues.items() if value is not None}

    def for_learners(self) -> Briefing:
        defaults = {"common_chance": self.common_chance}
        return Briefing(defaults, spread=0.3, models=MODELS, cuts="games")

    def departures(self) -> list[str]:
        return [
            "Kool et al. (2016) also let people try single options before the 25 practice trials, "
            "and pace trials more slowly. They do not tell people the chance of a transition.",
            *self.differences_from(type(self)()),
        ]
