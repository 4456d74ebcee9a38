"""The contracts of models: a whole `Model` in plain Python, or learners, choice rules and add-ons.

Those parts are functions on arrays, which are compiled. Their options count from 0, as arrays do,
and `p` holds the parameters by name, as `p.learning_rate`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from emeraldlab.core.records import Feedback, Observation
from emeraldlab.core.task import Task

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Parameter:
    """One of a model's numbers, by its `name` in files and options, with its `meaning` in words."""

    name: str
    meaning: str
    default: float | None
    """None leaves it out of the model's values unless someone sets it."""

    bounds: tuple[float, float] | None = None
    """The range that fitting searches. Without one the parameter stays fixed."""

    logarithmic: bool = False
    """Whether to search its logarithm."""

    plausible: tuple[float, float] | None = None
    """A range in which agents learn, from which recovery and power draw true values."""

    limits: tuple[float, float] = (-inf, inf)
    """The values that make sense at all. Any other is refused."""


@dataclass(frozen=True)
class Prediction:
    """Each option's `probabilities` on one trial, and any `means` and `variances` behind them."""

    probabilities: Sequence[float]
    means: Sequence[float] | None = None
    variances: Sequence[float] | None = None


class _Fitted(ABC):  # noqa: B024
    """What whole models and learners alike may say of their fits."""

    likelihood_values: ClassVar[Mapping[str, float]] = {}
    """What replaces a default in likelihoods, whose probabilities must not be random."""

    @classmethod
    def unused_parameters(cls, task: Task) -> set[str]:
        """Those without effect under this `task`'s feedback, which are not fitted or counted."""
        return set()

    @classmethod
    def derived(cls, values: Mapping[str, float]) -> dict[str, float]:
        """Further columns for a table of fits from its `values`, such as one in other units."""
        return {}


class Model(_Fitted):
    """One agent in one game of so many `options`, with parameter `values` and its own `rng`."""

    name: ClassVar[str]
    task: ClassVar[str]
    """The name of the task that it plays."""

    parameters: ClassVar[tuple[Parameter, ...]]

    def __init__(self, values: Mapping[str, float], options: int, rng: Generator) -> None:
        self.values = values
        self.options = options
        self.rng = rng

    @abstractmethod
    def predict(self, trial: int, observation: Observation) -> Prediction:
        """The chance of choosing each option on the `trial` that shows this `observation`."""

    @abstractmethod
    def learn(self, trial: int, observation: Observation, choice: int, feedback: Feedback) -> None:
        """Takes in the `feedback` on a `choice`, for `predict`'s `trial` and `observation`."""


class Sizes(NamedTuple):
    """Those of a game, from which a learner makes its starting state."""

    options: int
    trials: int
    """The highest trial number."""

    outcomes: int
    """The most outcomes that it can teach."""

    factors: int
    """Numbers in a context."""

    dimensions: int
    """Features of an option."""

    labels: int
    """Distinct labels, over all dimensions."""

    cues: int
    """Distinct cues, or 1 where there are none."""

    points: int
    """Distinct inputs, for a learner that needs `points`."""


class Trial(NamedTuple):
    """What was on screen. Arrays that the learner does not say it needs are empty."""

    number: int
    """From 1 within the game. Missed trials count."""

    options: int
    choice: int
    """-1 until the choice is made."""

    previous: int
    """The game's last answered choice, or -1. In a task of several steps, only the first has it."""

    first: int
    """The option in the first position on screen, likewise."""

    offered: NDArray[np.bool_]
    """Whether each option is on offer."""

    cue: int
    """From 0, in the order in which the game's cues first appear."""

    stakes: Floats
    """What each option would pay, where that is written on it, in the units of `reward`."""

    loss: float
    """The loss that was shown apart, which `reward` includes, in those units. Otherwise 0."""

    counterfactual: bool
    """Whether the outcome of every option on offer was shown."""

    averaged: bool
    """Whether the outcome is the mean of a delayed block."""

    context: Floats
    features: Floats
    """(option, dimension)"""

    labels: Integers
    """A number for each value of each dimension: (option, dimension)."""

    step: int
    """From 0, in a task of several steps. Later steps have a `state` and an `earlier` choice."""

    state: int
    earlier: int
    point: Integers
    """Each option's input, the context and its features together, as a column of `points`."""

    points: Floats
    live: int
    """No point below this one occurs again."""

    rng: int
    """The agent's random numbers, from which `uniform` draws noise in simulations."""


class Option(NamedTuple):
    """What a rule knows of one option."""

    mean: float
    variance: float
    sd: float
    best: float
    """The highest mean on offer."""

    switches: bool
    """Whether it differs from the previous choice, if there was one."""


class Part(ABC):
    """What learners, rules and add-ons all declare."""

    name: ClassVar[str]
    source: ClassVar[str] = ""
    parameters: ClassVar[tuple[Parameter, ...]] = ()

    needs: ClassVar[tuple[str, ...]] = ()
    """What a task must offer: context, features, labels, steps, cues, stakes, first, a default."""

    takes: ClassVar[tuple[str, ...]] = ()
    """What it uses where there is any: those, or the points that they make."""

    borrows: ClassVar[tuple[str, ...]] = ()
    """The learner's parameters that it reads. `p` always has reward_offset and reward_scale."""

    fixes: ClassVar[Mapping[str, float]] = {}
    """Parameters of the rest of the model that it holds at a value, unless someone sets or frees
    them. Where zero parts gains from losses, that is {"reward_offset": 0}."""

    units: ClassVar[Mapping[str, int]] = {}
    """The power of y's unit in a parameter: 1 for a temperature, 2 for a variance. Its default and
    plausible range are then those for means that lie 20 apart, and follow each task's spread."""

    is_for_unit_outcomes: ClassVar[bool] = False
    """Whether its equations expect a y of about 1. A power of ten then scales other rewards."""

    spread: ClassVar[float | None] = None
    """How far the means lie apart that it hands to the rule, if they are not in the units of y."""

    @classmethod
    def defines(cls, function: str) -> bool:
        """Whether it has its own version of the optional `function`."""
        return getattr(getattr(cls, function, None), "__module__", __name__) != __name__


class Learner(Part, _Fitted):
    """Turns outcomes, y = (reward − reward_offset) / reward_scale, into beliefs about options.

    Its functions get the `state` that `start` made, the `trial` on screen, and the parameters `p`
    by name. Options count from 0.
    """

    state_per: ClassVar[Literal["game", "cue", "context"]] = "cue"
    """What has a state of its own. A context is a cue together with the options on offer."""

    has_variance: ClassVar[bool] = False
    """Whether `believe` fills in variances."""

    rule: ClassVar[str | None] = None
    """The rule that its bare name stands for. It may declare that rule's parameters anew."""

    task: ClassVar[str | None] = None
    """Once it is installed, the task among whose usual models it counts."""

    @staticmethod
    @abstractmethod
    def start(game: Sizes, p: Any) -> Any:
        """A new state for a `game` of these sizes, at the parameters `p`: one or more arrays."""

    @staticmethod
    @abstractmethod
    def believe(state: Any, trial: Trial, p: Any, mean: Floats, variance: Floats) -> None:
        """Fills in each option's `mean` and any `variance`, from 0, before the `trial`'s choice.

        It reads the `state` and the parameters `p`, and leaves the state as it is.
        """

    @staticmethod
    @abstractmethod
    def learn(state: Any, trial: Trial, option: int, y: float, p: Any) -> None:
        """Changes the `state`, at parameters `p`, by the `trial`'s outcome `y` for an `option`."""

    @staticmethod
    def after(state: Any, trial: Trial, p: Any) -> None:
        """Changes the `state`, at parameters `p`, after learning from a `trial` with outcomes."""

    @staticmethod
    def worth(state: Any, trial: Trial, p: Any, worth: Floats) -> None:
        """Makes it a model by itself, with no rule. Fills in each option's `worth`, from 0.

        It reads the `state` and the parameters `p`. A softmax picks among the `trial`'s offer.
        """

    @classmethod
    def misfit(cls, y: Floats, values: Mapping[str, float]) -> str | None:
        """Says why the outcomes `y` defeat it at these `values`, and names the parameter to set."""
        return None


class Rule(Part):
    """Turns beliefs into probabilities. It defines either `worth` or `chance`.

    `p` holds the parameters by name, and `mean` and `variance` the beliefs about those on offer.
    """

    needs_variance: ClassVar[bool] = False
    """Whether it goes only with learners that have variances."""

    options: ClassVar[int | None] = None
    """The number of options on offer that it is made for, if not any."""

    @staticmethod
    def worth(option: Option, p: Any) -> float:
        """An `option`'s worth at parameters `p`, for a softmax with a temperature."""
        raise NotImplementedError

    @staticmethod
    def chance(option: int, mean: Floats, variance: Floats, p: Any) -> float:
        """An `option`'s probability, from each one's `mean` and `variance`, at parameters `p`."""
        raise NotImplementedError

    @staticmethod
    def density(option: int, seconds: float, mean: Floats, variance: Floats, p: Any) -> float:
        """Makes it a rule of response times: the joint density of `option` and time in `seconds`.

        `mean`, `variance` and `p` are as for `chance`, which is its integral over time.
        """
        raise NotImplementedError


class AddOn(Part):
    """Changes a model at one or more places. Each function is optional, and listed in its turn.

    They get the `state` that `start` made, the `trial` on screen, and the parameters `p` by name.
    """

    state_per: ClassVar[Literal["game", "cue", "context"]] = "game"
    """As for a learner."""

    teaches_unchosen: ClassVar[bool] = False
    """Whether `outcome` makes up outcomes that were not shown, as if feedback were complete."""

    @staticmethod
    def start(game: Sizes, p: Any) -> Any:
        """A new state for a `game` of these sizes, at the parameters `p`: one or more arrays."""
        return 0.0

    @staticmethod
    def mean(state: Any, trial: Trial, option: int, mean: float, p: Any) -> float:
        """What replaces an `option`'s `mean` on a `trial`, from the `state` and parameters `p`."""
        return mean

    @staticmethod
    def log_weight(state: Any, trial: Trial, option: int, p: Any) -> float:
        """The log of a factor on an `option`'s probability on a `trial`, from `state` and `p`."""
        return 0.0

    @staticmethod
    def probabilities(state: Any, trial: Trial, p: Any, probability: Floats) -> None:
        """Changes each option's `probability` in any way that keeps their sum, after all else.

        It reads `state`, `trial` and `p`, and goes with none of `mean`, `log_weight` and `outcome`.
        """

    @staticmethod
    def chosen(state: Any, trial: Trial, p: Any) -> None:
        """Changes the `state`, at parameters `p`, after any `trial`'s choice, feedback or not."""

    @staticmethod
    def outcome(state: Any, trial: Trial, p: Any, mean: Floats, y: Floats) -> None:
        """Changes each option's `y` before it is learnt, and perhaps the `state`. NaN teaches none.

        `mean` is what the learner believed before the `trial`'s choice. `p` has the parameters.
        """

    @staticmethod
    def learn(state: Any, trial: Trial, option: int, y: float, p: Any) -> None:
        """Changes the `state`, at parameters `p`, by the `y` that a `trial` teaches of `option`."""
