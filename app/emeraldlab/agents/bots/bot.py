"""One simulated participant, from consent to the end."""

import secrets
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from emeraldlab.agents.bots.connection import Connection, Link, Stuck
from emeraldlab.core.records import Feedback, Observation, Phase
from emeraldlab.core.task import Task
from emeraldlab.models.bound import Agent, BoundModel
from emeraldlab.models.parameters import parameter_values, usual_spans
from emeraldlab.study.schema.frozen import Study
from emeraldlab.study.schema.questions import Item

State = dict[str, Any]
LOADING = 0.8
"""The correlation of an item with its questionnaire's trait. Ten items then have alpha near .9."""


@dataclass(frozen=True)
class Policy:
    model: BoundModel
    tasks: Sequence[Task]
    """Those that the part may be played with."""

    fixed: Mapping[str, float] = field(default_factory=dict)
    """Each bot draws its other fitted parameters from their usual ranges."""

    def chooser(self, state: State, rng: Generator, standing: Mapping[str, float]) -> Agent:
        """`standing` is the bot's z-score in the population, by parameter."""
        spans = usual_spans(self.model).items()
        drawn = {name: span.at(NormalDist().cdf(standing[name])) for name, span in spans}
        values = parameter_values(self.model, drawn | {**self.fixed})
        # A bot is not told its condition, but may see the number of options.
        seen = 0 if "identities" in state else len(state["layout"])
        task = max(self.tasks, key=lambda task: (task.options == seen, task.options))
        return self.model.agent(values, task, rng)


@dataclass(frozen=True)
class RandomChooser:
    rng: Generator
    rt_ms = None

    def choose(self, state: State) -> int:
        return int(state["available"][int(self.rng.random() * len(state["available"]))])

    def learn(self, choice: int | None, feedback: Feedback) -> None:
        return


class Respondent:
    """It has a trait for each questionnaire, and answers all else at random, but for checks.

    Args:
        versions: Of the study, oldest first.
        rng: Draws the traits and the answers.
        tie: A standard normal value of this bot's, and each trait's correlation with it.
    """

    def __init__(self, versions: Sequence[Study], rng: Generator, tie: tuple[float, float]) -> None:
        self._known = {key: q for study in versions for key, q in study.open_questions().items()}
        self._rng, self._tie = rng, tie
        self._traits: dict[str, float] = {}

    def answer(self, form: str, asked: Mapping[str, Any]) -> Any:
        """To a question of this `form`, as the server has `asked` it."""
        kind, low, high = asked["kind"], asked["minimum"], asked["maximum"]
        question, options = self._known.get(f"{form}_{asked['id']}"), list(dict(asked["options"]))
        share = self._rng.random()
        if isinstance(question, Item) and question.is_scored:
            if form not in self._traits:
                self._traits[form] = self._correlated(*self._tie)
            loading = -LOADING if question.reverse else LOADING
            share = min(NormalDist().cdf(self._correlated(self._traits[form], loading)), 1 - 1e-9)
            scores = question.scores
            options = sorted((o for o in options if o in scores), key=scores.__getitem__) or options
        if kind == "text":
            return "Played by a bot."
        if kind == "number":
            first = min(max(0, low), high)
            return min(first + int(share * (min(high - first, 100) + 1)), high)
        if kind == "slider":
            steps = int(share * (int((high - low) / asked["step"]) + 1))
            return min(round(low + asked["step"] * steps, 9), high)
        expected = question and question.expected
        chosen = expected if expected in options else options[int(share * len(options))]
        return [chosen] if kind == "several" else chosen

    def _correlated(self, value: float, correlation: float) -> float:
        return correlation * value + sqrt(1 - correlation**2) * self._rng.standard_normal()


@dataclass(frozen=True)
class Manner:
    """How all bots of a run behave."""

    policies: Mapping[str, Policy] = field(default_factory=dict)
    """By the name of the part that they play. In any other part, choices are random."""

    pace: float = 0
    """Mean seconds of thought before a choice."""

    drop_out: float = 0
    miss: float = 0
    """The chance of letting a deadline pass."""

    seed: int = 0
    patience: float = 60
    correlation: tuple[str, float] = ("", 0.0)
    """A parameter, and its correlation with the trait behind each questionnaire."""


class Acknowledged(NamedTuple):
    """A trial whose feedback the server sent, and which it must therefore have stored."""

    observation: Observation
    """On its last step."""

    choice: int | None
    rt_ms: float | None
    feedback: Feedback
    latency: float
    """Seconds from sending the choice to its reply, retries included."""

    others: dict[str, Any]
    """What else was sent, by column: later steps, and answers to probes."""


@dataclass
class Visit:
    """What one bot saw."""

    participant: str | None = None
    trials: list[Acknowledged] = field(default_factory=list)
    answers: dict[str, Any] = field(default_factory=dict)
    """To questionnaires and the survey, by column."""

    consent_latency: float | None = None
    finished: bool = False
    problem: str | None = None
    """Why it could not go on. A bot that dropped out on purpose has none."""

    retries: int = 0


class Bot:
    def __init__(
        self, link: Link, token: str, versions: Sequence[Study], manner: Manner, number: int
    ) -> None:
        self._link, self._token, self._versions, self._manner = link, token, versions, manner
        self._connection = Connection(link, manner.patience)
        # Separate streams, so that the pace and the drop-out rate leave a seed's choices alone.
        self._habits, self._choosing, traits = np.random.default_rng([manner.seed, number]).spawn(3)
        self._standing: dict[str, float] = defaultdict(traits.standard_normal)
        parameter, correlation = manner.correlation
        self._respondent = Respondent(versions, traits, (self._standing[parameter], correlation))
        self._path = ""
        self._visit = Visit()
        self._leaves_at: float | None = None
        self._contents: dict[str, Any] = {}

    def play(self) -> Visit:
        try:
            state = self._consent()
            moves = {Phase.QUIZ: self._pass_quiz, Phase.TASK: self._play_round}
            moves |= dict.fromkeys((Phase.PAGE, Phase.QUESTIONNAIRE, Phase.SURVEY), self._fill_in)
            while state["phase"] in moves:
                state = moves[state["phase"]](state)
            self._visit.finished = state["phase"] == Phase.DONE
        except Stuck as problem:
            self._visit.problem = str(problem)
        finally:
            self._visit.retries = self._connection.retries
            self._connection.close()
        return self._visit

    def _consent(self) -> State:
        # With an ID, a retry returns to the session that the first try may have opened.
        body = {"consent": True, "source": "bot", "params": {"pid": secrets.token_hex(12)}}
        sent = time.perf_counter()
        reply = self._connection.call(f"/studies/{self._link.study}/sessions", body, self._token)
        self._visit.consent_latency = time.perf_counter() - sent
        self._path = f"/sessions/{reply['token']}"
        state: State = reply["state"]
        self._visit.participant = state["participant"]
        return state

    def _call(self, route: str, body: Any = None) -> Any:
        return self._connection.call(f"{self._path}/{route}", body)

    def _content(self, state: State) -> Any:
        """As the page does, a bot asks once for each part."""
        part = state.get("part", "")
        if part not in self._contents:
            self._contents = {part: self._call("content")}
        return self._contents[part]

    def _pass_quiz(self, state: State) -> State:
        """The server may be serving an older version, whose key is tried after the newer ones."""
        asked, name = self._content(state)["quiz"], state["part"]
        for study in reversed(self._versions):
            part = study.task_parts_by_name.get(name)
            key = {question.id: question.answer for question in part.quiz} if part else {}
            if all(key.get(question["id"]) in dict(question["options"]) for question in asked):
                answers = {question["id"]: key[question["id"]] for question in asked}
                body = {"part": name, "attempt": state["attempt"], "answers": answers}
                state = self._call("quiz", body)["state"]
                if state["phase"] != Phase.QUIZ:
                    break
        if state["phase"] != Phase.TASK:
            raise Stuck("the answers in study.json did not pass the quiz")
        return state

    def _play_round(self, state: State) -> State:
        if self._leaves_at is None:
            leaves, trial = self._habits.random(), self._habits.integers(state["trials"]) + 1
            self._leaves_at = int(trial) if leaves < self._manner.drop_out else inf
        policy, game = self._manner.policies.get(state["part"]), (state["part"], state["round"])
        rng = self._choosing
        chooser = policy.chooser(state, rng, self._standing) if policy else RandomChooser(rng)
        while state["phase"] == Phase.TASK and (state["part"], state["round"]) == game:
            if state["trial"] >= self._leaves_at:
                return {"phase": Phase.ENDED}
            state = self._play_trial(state, chooser)
        return state

    def _play_trial(self, state: State, chooser: Agent | RandomChooser) -> State:
        trial = state["trial"]
        told: dict[str, Any] = {}
        while state["phase"] == Phase.TASK and state["trial"] == trial:
            shown, step = state, state["step"]
            choice, rt_ms = self._think(shown, chooser)
            sent = time.perf_counter()
            body = {"trial": trial, "step": step, "choice": choice, "rt_ms": rt_ms}
            reply = self._call("choices", body)
            latency, number = time.perf_counter() - sent, step if step > 1 else ""
            choice = choice or shown.get("withheld")
            pressed = choice and choice != shown.get("withheld")
            told |= {f"choice{number}": choice, f"rt{number}_ms": rt_ms if pressed else None}
            while (state := reply["state"])["phase"] == Phase.PROBE:
                probes = self._content(state)["probes"]
                due = [probe for probe in probes if probe["id"] in state["probe"]["ids"]]
                answers = self._answers(Phase.PROBE, due, told)
                body = {"trial": trial, "after": state["probe"]["after"], "answers": answers}
                reply = self._call("probe", body)
            chooser.learn(choice, reply["feedback"])
        first = shown["observation"], told.pop("choice"), told.pop("rt_ms")
        self._visit.trials.append(Acknowledged(*first, reply["feedback"], latency, told))
        return state

    def _think(self, state: State, chooser: Agent | RandomChooser) -> tuple[int | None, float]:
        """A choice, or None for a miss, and the milliseconds that it took."""
        manner, shown = self._manner, time.perf_counter()
        choice = chooser.choose(state)
        if manner.pace:
            time.sleep(manner.pace * self._habits.uniform(0.5, 1.5))
        misses = manner.miss and "deadline_ms" in state and self._habits.random() < manner.miss
        rt_ms = chooser.rt_ms or round(1000 * (time.perf_counter() - shown), 3)
        is_late = (chooser.rt_ms or 0) > state.get("deadline_ms", inf)
        return None if misses or is_late else choice, rt_ms

    def _fill_in(self, state: State) -> Any:
        """A questionnaire or the survey. A page has nothing to fill in."""
        phase, name = state["phase"], state.get("part")
        body: dict[str, Any] = {"part": name} if name else {}
        told: dict[str, Any] = {}
        if phase != Phase.PAGE:
            form = self._content(state)[phase]
            body["answers"] = self._answers(name or phase, form["items"] if name else form, told)
        state = self._call(phase, body)["state"]
        self._visit.answers |= told
        return state

    def _answers(self, form: str, asked: list[Any], told: dict[str, Any]) -> dict[str, Any]:
        """By question. `told` gets them by column."""
        answers = {q["id"]: self._respondent.answer(form, q) for q in asked}
        told |= {f"{form}_{name}": answer for name, answer in answers.items()}
        return answers
