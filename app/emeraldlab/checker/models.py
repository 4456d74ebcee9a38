"""The promises that a model makes to simulation and fitting."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import isfinite

import numpy as np

from emeraldlab.agents.playing import true_scene
from emeraldlab.checker.findings import Finding, require, run_checks
from emeraldlab.core.episode import Episode, Scene
from emeraldlab.core.model import Prediction
from emeraldlab.core.records import Feedback
from emeraldlab.core.task import Task
from emeraldlab.fitting.cautions import check_chances
from emeraldlab.models.bound import Agent, BoundModel, Values
from emeraldlab.models.composed import Stepper
from emeraldlab.models.parameters import checked, parameter_values

MIN_TRIALS = 40
BLOCKS = 3


@dataclass
class Session:
    """Someone's random choices in one condition, for a model to follow."""

    model: BoundModel
    task: Task

    @cached_property
    def history(self) -> list[tuple[Scene, int, Feedback]]:
        task, rng, history = self.task, np.random.default_rng(0), []
        episode = Episode(task, task.generate(rng).trials())
        while not episode.is_over and episode.number <= max(MIN_TRIALS, BLOCKS * task.delay):
            choice = int(rng.choice(episode.available))
            history.append((true_scene(episode), choice, episode.answer(choice).feedback))
        return history

    def replay(self, agent: Agent, looks: int = 1) -> list[Prediction]:
        history, predictions = deepcopy(self.history), []
        for scene, choice, feedback in history:
            predictions.append([deepcopy(agent.predict(scene)) for _ in range(looks)][-1])
            agent.learn(choice, feedback)
        require(history == self.history, "It changed an observation or a feedback that it got.")
        return predictions

    def agent(self, given: Values | None = None, seed: int = 0, likelihood: bool = True) -> Agent:
        values = parameter_values(self.model, given, likelihood=likelihood)
        foreseen = [deepcopy(scene) for scene, *_ in self.history if scene["step"] == 1]
        return self.model.agent(values, self.task, np.random.default_rng(seed), foreseen)

    def chances(self, given: Values | None = None, seed: int = 0) -> list[list[float]]:
        return [list(found.probabilities) for found in self.replay(self.agent(given, seed))]


def check_model(model: BoundModel, tasks: Mapping[str, Task]) -> Iterator[Finding]:
    """`tasks` are the conditions that it must be able to play."""
    checks = {
        "Its parameters have usable defaults and ranges": _declarations,
        "It gives a probability for each option on every trial": _predictions,
        "Each agent starts afresh": _fresh,
        "Its likelihood is not random": _deterministic,
        "It works at every bound, and each fitted parameter has an effect": _bounds,
    }
    if model.is_compiled:
        checks["It gives the same likelihood compiled, uncompiled and step by step"] = _one_result
    sessions = {name: Session(model.suited([task]), task) for name, task in tasks.items()}
    return run_checks(checks, sessions)


def _declarations(session: Session) -> None:
    for parameter in session.model.parameters:
        name = parameter.name
        for key, span in (("bounds", parameter.bounds), ("plausible", parameter.plausible)):
            if span is not None:
                low, high = (checked(parameter, end) for end in span)
                require(low < high, f"{name}: expected {key} from low to high, not {span}.")
        if parameter.bounds and parameter.logarithmic:
            require(parameter.bounds[0] > 0, f"{name}: a logarithmic search needs bounds above 0.")
        if parameter.plausible:
            low, high = parameter.plausible
            lowest, highest = parameter.bounds or parameter.plausible
            require(lowest <= low and high <= highest, f"{name}: `plausible` exceeds its bounds.")


def _predictions(session: Session) -> None:
    options = session.task.options
    agents = session.agent(likelihood=False), session.agent()
    for prediction in chain(*map(session.replay, agents)):
        for name, values in (("means", prediction.means), ("variances", prediction.variances)):
            fits = values is None or (len(values) == options and all(map(isfinite, values)))
            require(fits, f"Expected {options} finite {name} or None, not {values}.")


def _fresh(session: Session) -> None:
    require(
        session.chances() == session.chances(),
        "Two agents with one seed predicted differently. Keep what is learnt on `self`, set up in "
        "__init__, and draw random numbers only from `self.rng`.",
    )


def _deterministic(session: Session) -> None:
    require(
        session.chances(seed=1) == session.chances(seed=2),
        "Its probabilities depend on `self.rng`. Return the chances of each choice, or turn its "
        "noise off for likelihoods with `likelihood_values`.",
    )


def _bounds(session: Session) -> None:
    model, unused = session.model, session.model.unused_parameters(session.task)
    saw_feedback = sum(bool(feedback) for *_, feedback in session.history) >= BLOCKS
    for parameter in session.model.parameters:
        if parameter.bounds and parameter.name not in unused:
            low, high = parameter.bounds
            runs = [session.chances({parameter.name: x}) for x in (low, (low + high) / 2, high)]
            # Chances cannot show the effect of a parameter of response times.
            is_of_times = model.uses_times and parameter in model.parts[1].parameters
            require(
                is_of_times or not saw_feedback or any(run != runs[0] for run in runs),
                f"{parameter.name} changes no prediction, yet BIC would charge for it. Use it, "
                "remove its bounds, or name it in unused_parameters().",
            )


def _one_result(session: Session) -> None:
    agent = session.agent()
    assert isinstance(agent, Stepper)
    predictions = session.replay(agent, looks=2)
    stepwise = np.array([prediction.probabilities for prediction in predictions])
    compiled, plain = (agent.in_one_pass(plain=plain) for plain in (False, True))
    require(
        np.allclose(compiled, stepwise, 0, 1e-6),
        "believe changes the state, or an add-on's mean, log_weight or probabilities does. They "
        "may be asked any number of times, so learn only in the other functions.",
    )
    require(
        np.allclose(compiled, plain, 0, 1e-6),
        "Compiled, it gives other probabilities than as plain Python. It may read an np.empty "
        "array before filling it, or keep something outside its state.",
    )
    for believed in [prediction for prediction in predictions if prediction.means][-BLOCKS:]:
        variances = believed.variances or [0.0] * session.task.options
        tables = np.array([believed.means, variances, believed.probabilities])
        check_chances(session.model, agent.values, *tables[:, tables[2] > 0])
