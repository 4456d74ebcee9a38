"""Any study as a Gymnasium environment: `emeraldlab.gym.make(STUDY)`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, Any

import numpy as np

from emeraldlab.agents.sitting import Sitting, table_of
from emeraldlab.core.episode import Outcome, Scene
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.plugins import from_extra
from emeraldlab.core.records import shown_amount
from emeraldlab.core.spreadsheets import csv_line
from emeraldlab.data.result_tables import csv_lines
from emeraldlab.study.loading.loader import load_study
from emeraldlab.study.schema.frozen import Study

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = from_extra("gym", "gymnasium")

__all__ = ["make"]

Arrays = dict[str, Any]

_AS_IN_SCENE = ("layout", "identities", "cue", "stakes", "withheld")
_EXAMPLE_SESSIONS = 24
_LARGEST = float(np.finfo(np.float32).max)


def make(
    study: str | Path,
    *,
    part: str | None = None,
    condition: str | None = None,
    out: str | Path | None = None,
    render_mode: None = None,
) -> "gymnasium.Env[Arrays, Any]":
    """An environment whose episodes are each one participant's games in one part.

    Args:
        study: A preset's name, a study's folder or its `study.toml`.
        part: The part to play, where the study has several.
        condition: The condition of every episode. Without it, each episode draws one.
        out: A trials file to which each episode is added.
        render_mode: None, since nothing is drawn.
    """
    if render_mode is not None:
        raise UserError(f"render_mode: expected None, not {render_mode!r:.80}. Nothing is drawn.")
    design = load_study(study).select(part)
    if condition is not None and condition not in design.levels:
        raise UserError(
            f"There is no condition {condition!r:.80}.{suggestion(condition, design.levels)} "
            f"The study has: {'; '.join(design.levels)}."
        )
    environment = StudyEnvironment(design, condition, Path(out) if out else None)
    arguments = {"study": study, "part": part, "condition": condition}
    specification = gymnasium.envs.registration.EnvSpec
    environment.spec = specification("emeraldlab-v0", f"{__name__}:make", kwargs=arguments)
    return environment


class StudyEnvironment(gymnasium.Env[Arrays, Any]):
    """What `make` gives, with its `study`, `condition` and `out`. An episode is one session."""

    def __init__(self, study: Study, condition: str | None, out: Path | None) -> None:
        self._study, self._out = study, out
        self._conditions = [condition] if condition else list(study.levels)
        self._prefix, self._episodes = f"gym-{token_hex(4)}", 0
        self._sitting: Sitting | None = None
        self._encode = Encoding(self._examples())
        self._options = self._encode.sizes["layout"]
        self.labels = self._encode.labels
        """For each array of labels, what its numbers from 1 stand for."""

        spaces = gymnasium.spaces
        self.action_space = spaces.Discrete(self._options)
        boxes: dict[str, Any] = {
            key: spaces.MultiDiscrete([len(self.labels[key]) + 1] * size)
            if key in self.labels
            else spaces.Box(-_LARGEST, _LARGEST, (size,), np.float64)
            for key, size in self._encode.sizes.items()
        }
        self.observation_space = spaces.Dict(boxes)
        if out:
            _begin(out, csv_line([column.name for column in study.columns]).encode())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        """Starts a new session. The same `seed` draws the same one, and `options` are unused."""
        super().reset(seed=seed)
        self.close()
        self._episodes += 1
        condition = self._conditions[self.np_random.integers(len(self._conditions))]
        self._sitting = self._draw(condition, self.np_random)
        return self._observe(self._sitting, None)

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        """Chooses the option `action`, counted from 0."""
        if (sitting := self._sitting) is None:
            raise gymnasium.error.ResetNeeded("Call reset() to start an episode.")
        offered = sitting.episode.available
        wanted = (option for option in offered if len(offered) == 1 or option - 1 == action)
        outcome = sitting.answer(next(wanted, None))
        if sitting.episode.is_over:
            self.close()
        seen, info = self._observe(sitting, outcome)
        return seen, float(shown_amount(outcome.feedback)), sitting.episode.is_over, False, info

    def close(self) -> None:
        """Ends the episode, and adds its trials to the file."""
        if self._out and self._sitting and (pieces := list(self._sitting.pieces())):
            with self._out.open("a", encoding="utf-8", newline="") as file:
                file.writelines(csv_lines(table_of(pieces, self._study.columns)))
        self._sitting = None

    def _draw(self, condition: str, rng: np.random.Generator) -> Sitting:
        order = self._study.orders[rng.integers(len(self._study.orders))]
        return Sitting(self._study, f"{self._prefix}-{self._episodes:08d}", condition, order, rng)

    def _observe(self, sitting: Sitting, last: Outcome | None) -> tuple[Arrays, dict[str, Any]]:
        if not sitting.episode.is_over:
            self._scene = sitting.episode.scene()
        mask = np.zeros(self._options, np.int8)
        mask[np.subtract(self._scene["available"], 1)] = 1
        info = {"action_mask": mask, "feedback": dict((last and last.feedback) or {})}
        return self._encode(_seen(sitting.round.number, self._scene, last)), info

    def _examples(self) -> Iterator[dict[str, Any]]:
        """From random play in every condition, so that all conditions share one space."""
        rng, conditions = np.random.default_rng(0), list(self._study.levels)
        for number in range(max(_EXAMPLE_SESSIONS, len(conditions))):
            sitting = self._draw(conditions[number % len(conditions)], rng)
            last = None
            while not sitting.episode.is_over:
                yield _seen(1, scene := sitting.episode.scene(), last)
                last = sitting.answer(scene["available"][rng.integers(len(scene["available"]))])
            yield _seen(1, scene, last)


def _begin(out: Path, header: bytes) -> None:
    """Keeps the episodes that another environment wrote there."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("a+b") as file:
        file.seek(0)
        if not (first := file.readline(len(header) + 1)):
            file.write(header)
        elif first != header:
            raise UserError(f"{out} holds other columns than this study's. Name another file.")


def _seen(game: int, scene: Scene, last: Outcome | None) -> dict[str, Any]:
    """What the page shows: where one is, the scene, and the last choice with its feedback."""
    return {
        "progress": [game, scene["game_trial"], scene["game_trials"], scene["step"]],
        **{key: scene[key] for key in _AS_IN_SCENE if key in scene},
        "last": {"choice": (last and last.choice) or 0},
        "scene": scene["observation"],
        "feedback": (last and last.feedback) or {},
    }


class Encoding:
    """Learnt from examples. Values at the same keys, such as each option's shape, share an array.

    Labels count from 1 in sorted order. What is absent, or a label in no example, is 0.
    """

    def __init__(self, examples: Iterable[Mapping[str, Any]]) -> None:
        self.sizes: dict[str, int] = defaultdict(int)
        seen: dict[str, set[str]] = defaultdict(set)
        for example in examples:
            for key, values in _leaves(example).items():
                self.sizes[key] = max(self.sizes[key], len(values))
                seen[key].update(value for value in values if isinstance(value, str))
        self.labels = {key: sorted(labels) for key, labels in seen.items() if labels}
        self._numbers = {k: dict(zip(labels, count(1))) for k, labels in self.labels.items()}

    def __call__(self, observation: Mapping[str, Any]) -> dict[str, np.ndarray]:
        leaves, arrays = _leaves(observation), {}
        for key, size in self.sizes.items():
            values, numbers = leaves.get(key, [])[:size], self._numbers.get(key)
            arrays[key] = np.zeros(size, np.int64 if numbers else np.float64)
            arrays[key][: len(values)] = [numbers.get(v, 0) if numbers else v or 0 for v in values]
        return arrays


def _leaves(observation: Mapping[str, Any]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = defaultdict(list)

    def gather(key: str, value: Any) -> None:
        if isinstance(value, Mapping):
            for name, item in value.items():
                gather(f"{key}_{name}" if key else name, item)
        elif isinstance(value, list | tuple):
            for item in value:
                gather(key, item)
        else:
            found[key].append(value)

    gather("", observation)
    return found
