"""The rules of play: what each step of a game shows and pays, given the choices so far.

The server, simulated agents, outside agents and `verify` all step through an `Episode`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from emeraldlab.core.records import Feedback, Observation, feedback_of
from emeraldlab.core.schedule import PlannedTrial, available
from emeraldlab.core.task import Memory, Task

Scene = dict[str, Any]
"""All that a participant may know of a step before choosing."""

_SHOWN_AS = {"identities": "identities", "cue_identity": "cue", "stakes": "stakes"}
_OF_FIRST_STEP = ("expected", "layout", "available")


class Progress(NamedTuple):
    """All that the next step needs of the earlier ones, so that trial 1,000 costs what 1 does."""

    planned: int = 1
    """The open trial's place in the schedule, from 1."""

    skipped: int = 0
    """How many planned trials were jumped over."""

    block_sum: float = 0
    """Rewards of the open delayed block."""

    memory: Memory = {}  # noqa: RUF012
    earlier: tuple[int, ...] = ()
    """The choices so far in the open trial."""


class Outcome(NamedTuple):
    """One answered step."""

    before: Progress
    planned: PlannedTrial
    offered: PlannedTrial
    choice: int | None
    """None for a miss."""

    feedback: Feedback = None
    reward: float | None = None
    """None on a miss, and on a step that is not the last."""

    played: PlannedTrial | None = None
    """Once a trial ends, its record: the first step's means and layout, and the last one's rest."""

    @property
    def choices(self) -> tuple[int | None, ...]:
        return (*self.before.earlier, self.choice)

    @property
    def unseen(self) -> float:
        """What it earned without any feedback. That is added at the end of the session."""
        return self.reward or 0 if self.feedback == {} and self.offered.get("earns", True) else 0


class Episode:
    """One game, played a step at a time.

    Args:
        task: Whose rules hold.
        plan: The schedule's trials, by index from 0. Only the open one is needed.
        progress: Where an earlier episode stood. Without it, the game starts.
    """

    def __init__(
        self,
        task: Task,
        plan: Sequence[PlannedTrial] | Mapping[int, PlannedTrial],
        progress: Progress | None = None,
    ) -> None:
        self.task, self._plan, self.progress = task, plan, progress or Progress()
        self._adapts = task.depends_on_choices()
        if self._adapts and not self.progress.memory:
            # The empty memory is shared, so a task that wrote into it would reach others' games.
            self.progress = self.progress._replace(memory={})
        self._offered: PlannedTrial | None = None

    @property
    def is_over(self) -> bool:
        return self.progress.planned > self.task.trials

    @property
    def number(self) -> int:
        """The open trial's, from 1. Skipped trials do not count."""
        return self.progress.planned - self.progress.skipped

    @property
    def step(self) -> int:
        return len(self.progress.earlier) + 1

    @property
    def trial(self) -> PlannedTrial:
        """The open step, as the choices so far have made it."""
        if self._offered is None:
            self._offered = self._adapted(self.progress.earlier)
        return self._offered

    @property
    def available(self) -> Sequence[int]:
        return available(self.trial)

    @property
    def observation(self) -> Observation:
        return self.task.observe(self.trial["cues"])

    def scene(self) -> Scene:
        """Nothing else of a trial may reach a browser before its choice."""
        trial: Mapping[str, Any] = self.trial
        scene = {
            "game_trial": self.number,
            "game_trials": self.task.trials - self.progress.skipped,
            "step": self.step,
            "observation": self.observation,
            "layout": trial["layout"],
            "available": list(self.available),
        }
        for key, name in _SHOWN_AS.items():
            if key in trial:
                scene[name] = trial[key]
        if trial.get("withheld"):
            scene["withheld"] = trial["withheld"]
        return scene if trial.get("earns", True) else scene | {"earns": False}

    def answer(self, choice: int | None) -> Outcome:
        """Takes an available `choice`, or None for a miss, and moves on."""
        task, before, offered = self.task, self.progress, self.trial
        planned, memory = self._plan[before.planned - 1], before.memory
        self._offered = None
        following, played, items = before.planned + 1, offered, {}
        if self._adapts:
            if choice and self.step < task.steps:
                self.progress = before._replace(earlier=(*before.earlier, choice))
                return Outcome(before, planned, offered, choice)
            if choice:
                memory = task.remember(memory, offered, (*before.earlier, choice))
                items = task.itemise(offered, choice)
            played = self._record(offered, items)
            wanted = task.next_trial(memory, offered, before.planned)
            following = min(max(following, wanted), task.trials + 1)
        feedback, block_sum = self._reveal(offered, choice, is_last=following > task.trials)
        if choice and feedback and "reward" in feedback:
            feedback = _in_full(feedback, offered, choice) | items
        skipped = before.skipped + following - before.planned - 1
        self.progress = Progress(following, skipped, block_sum, memory)
        reward = offered["outcomes"][choice - 1] if choice else None
        return Outcome(before, planned, offered, choice, feedback, reward, played)

    def play(self, choose: "Callable[[Episode], int | None]") -> Iterator[Outcome]:
        """Answers each step that is left with what `choose` gives."""
        while not self.is_over:
            yield self.answer(choose(self))

    def _adapted(self, earlier: Sequence[int]) -> PlannedTrial:
        planned = self._plan[self.progress.planned - 1]
        return self.task.adapt(planned, self.progress.memory, earlier) if self._adapts else planned

    def _record(self, last: PlannedTrial, items: Mapping[str, Any]) -> PlannedTrial:
        played: Any = {**last, "hidden": {**last["hidden"], **items}} if items else last
        if self.progress.earlier:
            first: Any = self._adapted(())
            played = played | {key: first[key] for key in _OF_FIRST_STEP if key in first}
            if "available" not in first:
                played.pop("available", None)
        return cast(PlannedTrial, played)

    def _reveal(self, trial: PlannedTrial, choice: int | None, is_last: bool) -> tuple[Any, float]:
        """What is shown, and the open block's sum from then on.

        A missed trial pays and shows nothing of its own. If it closes a delayed block, that block's
        total is still shown, or the rewards earned in it would be lost.
        """
        task, block_sum, outcomes = self.task, self.progress.block_sum, trial["outcomes"]
        if "feedback" in trial:
            return feedback_of(trial["feedback"], choice, outcomes) if choice else None, block_sum
        number = task.trials if is_last else self.number
        if choice:
            return task.reveal(number, choice, outcomes, block_sum)
        feedback, left = task.reveal(number, 1, [0] * len(outcomes), block_sum)
        if feedback and "block_total" in feedback:
            return {"block_total": feedback["block_total"]}, left
        return None, block_sum


def _in_full(feedback: dict[str, Any], trial: PlannedTrial, choice: int) -> dict[str, Any]:
    """With losses apart, and nothing on options that could not be chosen."""
    shown = dict(feedback)
    if "losses" in trial:
        shown["loss"] = trial["losses"][choice - 1]
        if "outcomes" in shown:
            shown["losses"] = trial["losses"]
    if offered := trial.get("available"):
        for key in {"outcomes", "losses"} & shown.keys():
            shown[key] = [value if n in offered else None for n, value in enumerate(shown[key], 1)]
    return shown if trial.get("earns", True) else shown | {"earns": False}


def in_turn(episode: Episode) -> int:
    """A way to choose that takes each of the `episode`'s options in turn."""
    return episode.available[episode.number % len(episode.available)]
