"""A learner, a rule and add-ons as one model, which the engine runs in one pass or step by step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import isnan, nan
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from emeraldlab.core.columns import choice_columns
from emeraldlab.core.episode import Scene
from emeraldlab.core.errors import UserError
from emeraldlab.core.model import Floats, Integers, Prediction
from emeraldlab.core.records import Feedback
from emeraldlab.core.task import Task
from emeraldlab.core.trials import Game, RewardScale, Trials
from emeraldlab.models.bound import Agent, BoundModel, Replay, Scenes, Scorer, Values, by_option
from emeraldlab.models.engine import flow
from emeraldlab.models.engine.job import AFTER, BEFORE, LEARN, Shown
from emeraldlab.models.engine.layout import STIMULI, lay_out, used_by
from emeraldlab.models.engine.runner import Runner, scorer
from emeraldlab.models.maths import UNKNOWN
from emeraldlab.models.recipes import Recipe, declared
from emeraldlab.models.splits import SplitName, columns_of
from emeraldlab.models.traits import Traits, profile, shared_traits, state_in, stimuli_in

FEWEST_OUTCOMES = 20
# What play has written, and is carried over where the rows to come are laid out anew.
CHOSEN = ("state", "choice", "previous", "first")
TAUGHT = ("shown", "amount", "loss", "taught_from", "outcomes")


@dataclass(frozen=True)
class ComposedModel(BoundModel):
    recipe: Recipe
    traits: Traits

    is_compiled = True

    @classmethod
    def of(cls, recipe: Recipe, traits: Traits) -> Self:
        parameters = declared(recipe, traits).parameters
        return cls(recipe.name, traits.task, tuple(recipe.parts), parameters, recipe, traits)

    def completed(self, values: Values) -> dict[str, float]:
        """With the defaults that results leave out."""
        defaults = declared(self.recipe, self.traits).defaults
        split = {SplitName.parse(name).parameter for name in self.levels}
        usual = {k: v for k, v in defaults.items() if v is not None and k not in split}
        return {**usual, **values}

    def derived(self, values: Values) -> dict[str, float]:
        return super().derived(self.completed(values))

    def misfit(self, values: Values, rewards: Floats) -> str | None:
        if len(rewards) < FEWEST_OUTCOMES or any(a.defines("outcome") for a in self.recipe.add_ons):
            return None
        values = self.completed({SplitName.parse(k).parameter: v for k, v in values.items()})
        y = (rewards - values["reward_offset"]) / values["reward_scale"]
        reason = self.recipe.learner.misfit(y, values)
        return reason and f"{reason}, with --param."

    def suited(self, tasks: Iterable[Task], scale: RewardScale | None = None) -> Self:
        tasks = list({id(task): task for task in tasks}.values())
        for task in tasks:
            declared(self.recipe, profile(task).traits)
        model = self.of(self.recipe, shared_traits(tasks, scale))
        return replace(model, levels=self.levels, guesses_offset=bool(scale and scale.spread))

    def replay(self, trials: Trials, values: Values) -> Replay:
        return Runner(self.recipe, trials, [values])

    def likelihoods(self, people: Sequence[Trials], values: Sequence[Values]) -> Scorer:
        return scorer(self.recipe, people, values)

    def simulate(
        self, trials: Trials, values: Sequence[Values], rngs: Sequence[Generator]
    ) -> tuple[Integers, Floats | None] | None:
        if profile(trials.designs[0]).briefing.learnt_from != "reward":
            return None
        runner = Runner(self.recipe, trials, values, rngs=rngs)
        runner.finite(flow.play, int(self.uses_times))
        rt_ms = np.round(runner.job.seconds * 1000, 1) if self.uses_times else None
        return runner.job.choice.astype(np.int64) + 1, rt_ms

    def agent(self, values: Values, task: Task, rng: Generator, foreseen: Scenes = ()) -> Agent:
        return Stepper(self, values, task, rng, foreseen)


class Stepper(Agent):
    """A composed model as an agent, which writes each step into a job as it comes."""

    runner: Runner

    def __init__(
        self, model: ComposedModel, values: Values, task: Task, rng: Generator, plan: Scenes
    ) -> None:
        super().__init__(task, rng)
        self.recipe, self.values, self.steps = model.recipe, values, task.steps
        self.learnt_from, self.split = profile(task).briefing.learnt_from, columns_of(values)
        self.uses = used_by(self.recipe, [*profile(task).traits.offers, "stakes"])
        has_cues = "cues" in profile(task).traits.offers
        self.has_contexts, self.uses_times = self.recipe.has_contexts, model.uses_times
        self.is_uniform = not (self.uses & STIMULI or self.has_contexts or self.split or has_cues)
        """Whether all trials are laid out alike, so that there is nothing to foresee."""
        plan = () if self.is_uniform else plan
        self.scenes = [by_option(s, task.options) for s in plan for _ in range(self.steps)]
        self.row = self.caught_up = 0
        self.is_stale = True
        self.waiting: list[int] = []

    def _predict(self, scene: Scene) -> Prediction:
        row, step = self.row, self.row % self.steps
        is_foreseen = row < len(self.scenes) and self._key(self.scenes[row]) == self._key(scene)
        self.scenes[row : row + 1] = [scene]
        if self.is_stale or not is_foreseen:
            self._lay_out()
        job = self.runner.job
        if step:
            job.state[row] = state_in(scene["observation"])
            if job.state[row] not in (0, 1) and "steps" in self.recipe.learner.needs:
                raise UserError(f'{self.recipe.name} expects each second "state" to be 1 or 2.')
        else:
            job.first[row] = scene["layout"][0] - 1
            job.previous[row] = job.choice[row - self.steps] if row else -1
        job.offered[:, row] = is_whole = len(scene["available"]) == job.options
        for option in () if is_whole else scene["available"]:
            job.offered[option - 1, row] = True
        if "stakes" in scene:
            job.stakes[row] = scene["stakes"]
        self._run(row, BEFORE)
        means = job.means[:, row].tolist()
        variances = job.variances[:, row].tolist() if self.recipe.learner.has_variance else None
        chances = job.probabilities[:, row].tolist()
        return Prediction(chances, None if means[0] == UNKNOWN else means, variances)

    def _time(self, option: int) -> float | None:
        if not self.uses_times:
            return None
        job = self.runner.job
        job.choice[self.row] = option - 1
        self._run(self.row, 0)
        seconds, job.seconds[self.row] = float(job.seconds[self.row]), nan
        return None if isnan(seconds) else float(np.round(seconds * 1000, 1))

    def _learn(self, choice: int | None, feedback: Feedback) -> None:
        job, row, shown = self.runner.job, self.row, feedback or {}
        if choice is None:
            # The trial is as if it had not been, but for a block's total that it showed.
            self.row -= row % self.steps
            del self.scenes[self.row : self.row + self.steps]
            self.is_stale = True
            if "block_total" in shown and self.waiting:
                self._average(shown["block_total"])
            return
        self.row, amount = row + 1, shown.get(self.learnt_from)
        job.choice[row], job.loss[row] = choice - 1, shown.get("loss") or 0
        job.amount[row] = nan if amount is None else amount
        job.shown[row] = Shown.NOTHING if amount is None else Shown.REWARD
        if "outcomes" in shown:
            job.shown[row], job.outcomes[row] = Shown.OUTCOMES, shown["outcomes"]
        if job.shown[row]:
            self.waiting = []
        elif feedback != {} and not self.row % self.steps:
            self.waiting.append(row)
        self._run(row, AFTER)
        if "block_total" in shown and self.waiting:
            self._average(shown["block_total"])
            self._run(row, LEARN)

    def in_one_pass(self, *, plain: bool) -> Floats:
        """The probabilities on all steps so far, worked out as a fit does."""
        trials, rows = self.runner.trials, self.runner.rows
        again = Runner(self.recipe, trials, [self.values], rows=rows, plain=plain)
        again.scores(self.row)
        return np.array(again.job.probabilities[:, : self.row].T)

    def _average(self, total: float) -> None:
        job, rows, self.waiting = self.runner.job, np.array(self.waiting), []
        job.shown[rows], job.amount[rows] = Shown.AVERAGED, total / len(rows)
        job.taught_from[rows] = rows + 1
        job.taught_from[rows[-1]] = rows[0]

    def _run(self, row: int, phases: int) -> None:
        self.runner.finite(flow.step, self.caught_up, row, phases)
        self.caught_up = row + bool(phases & LEARN)

    def _key(self, scene: Scene) -> Any:
        """What the layout of other rows depends on."""
        return (
            scene["game_trial"],
            scene.get("cue"),
            self.uses & STIMULI and stimuli_in(scene["observation"]),
            self.has_contexts and sorted(scene["available"]),
            self.split and [scene.get("columns", {}).get(name) for name in self.split],
        )

    def _lay_out(self) -> None:
        """Makes room for all that is known to come, and carries the play so far over."""
        steps, options, done = self.steps, self.task.options, self.row
        # Where nothing is foreseen, the next trials are taken to be like the last.
        last = self.scenes[-1]
        self.scenes += [last] * (-len(self.scenes) % steps)
        left = last["game_trials"] - last["game_trial"] if self.is_uniform else 19
        for ahead in range(1, 1 if len(self.scenes) > done + steps else 1 + left):
            self.scenes += [last | {"game_trial": last["game_trial"] + ahead}] * steps
        scenes = self.scenes[::steps]
        count, offers = len(scenes), [scene["available"] for scene in scenes]
        offered = np.zeros((count, options), np.bool_)
        offered[np.arange(count).repeat([*map(len, offers)]), np.array([*chain(*offers)]) - 1] = 1
        blank, ones = np.full(count, nan), np.ones(count, np.int64)
        columns = {
            **dict.fromkeys(("shown_reward", "shown_block_total", self.learnt_from), blank),
            **dict.fromkeys(choice_columns(steps), ones),
            "game_trial": np.array([scene["game_trial"] for scene in scenes]),
            "feedback": np.full(count, "counterfactual"),
            "cue": np.array([scene.get("cue") for scene in scenes], object),
        }
        for name in (name for name in self.split if name in scenes[0].get("columns", ())):
            columns[name] = np.array([scene["columns"][name] for scene in scenes], object)
        stakes = np.array([scene.get("stakes") or [nan] * options for scene in scenes], float)
        game, outcomes = Game(1, self.task, self.task, range(count)), np.zeros((count, options))
        trials = Trials("an agent", None, [game], columns, ones - 1, offered, outcomes, stakes)
        rows = lay_out(self.recipe, trials, [scene["observation"] for scene in self.scenes])
        rows["stretch_end"] = np.arange(1, rows["rows"] + 1, dtype=np.int32)
        for name in CHOSEN + TAUGHT if done else ():
            rows[name][:done] = getattr(self.runner.job, name)[:done]
        self.runner = Runner(self.recipe, trials, [self.values], rngs=[self.rng], rows=rows)
        self.caught_up, self.is_stale = 0, False
