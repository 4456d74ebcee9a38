"""What a user can set in a hierarchical fit: effects, priors and the limit on draws."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple

from emeraldlab.core import formatting as show
from emeraldlab.core.errors import UserError
from emeraldlab.models.splits import SplitName

Effects = Mapping[str, str | Sequence[str]]
"""By parameter, or by `all`, the column or columns that shift its mu."""

Priors = Mapping[str, float | tuple[float, float]]
"""By `mu`, `sigma` or `effect`, alone or after a parameter and a dot: an SD, or (mean, SD)."""

MAX_DRAWS = 20_000
DRAW_LIMITS = (20, 1_000_000)
PRIOR_KINDS = ("mu", "sigma", "effect")
PRIOR_SD_LIMITS = (0.001, 10)
FARTHEST_PRIOR_MEAN = 5


class Normal(NamedTuple):
    mean: float = 0.0
    sd: float = 1.0


@dataclass(frozen=True)
class Settings:
    effects: list[tuple[str, str]] = field(default_factory=list)
    """(parameter, column)."""

    priors: dict[str, Normal] = field(default_factory=dict)
    max_draws: int = MAX_DRAWS
    """Of each chain, after warm-up."""

    def prior(self, kind: str, name: str) -> Normal:
        """Of a parameter, or of one level of it."""
        keys = f"{name}.{kind}", f"{SplitName.parse(name).parameter}.{kind}", kind
        return next((self.priors[key] for key in keys if key in self.priors), Normal())

    def columns_for(self, name: str) -> list[str]:
        """Those with an effect on a parameter, or on one level of it."""
        names = name, SplitName.parse(name).parameter, "all"
        return list(dict.fromkeys(column for each, column in self.effects if each in names))

    def check_names(self, names: Collection[str]) -> None:
        """`names` are those that the models fit."""
        fitted = dict.fromkeys([*(SplitName.parse(name).parameter for name in names), *names])
        named = [("--effect", parameter) for parameter, _ in self.effects if parameter != "all"]
        named += [("--prior", key.rpartition(".")[0]) for key in self.priors if "." in key]
        for option, parameter in named:
            if parameter not in fitted:
                raise UserError(
                    f"{option}: no model here fits '{parameter:.80}'. They fit "
                    f"{show.listing(fitted, 20) if fitted else 'nothing'}."
                )


def checked_settings(
    hierarchical: bool, effects: Effects | None, priors: Priors | None, max_draws: int | None
) -> Settings | None:
    """None stands for a fit to each person alone."""
    if not hierarchical:
        given = {"--effect": effects, "--prior": priors, "--max-draws": max_draws}
        if used := [option for option, value in given.items() if value]:
            raise UserError(f"{used[0]} belongs to a hierarchical fit. Add --hierarchical.")
        return None
    max_draws = MAX_DRAWS if max_draws is None else max_draws
    low, high = DRAW_LIMITS
    if not isinstance(max_draws, Integral) or not low <= max_draws <= high:
        raise UserError(f"--max-draws: expected {low} to {high:,}, not {max_draws!r:.80}.")
    if not isinstance(priors or {}, Mapping):
        raise UserError(f"priors: expected such as {{'mu': (0, 1)}}, not {priors!r:.80}.")
    normals = {str(key): _normal(str(key), value) for key, value in (priors or {}).items()}
    return Settings(_pairs(effects or {}), normals, int(max_draws))


def _pairs(effects: Effects) -> list[tuple[str, str]]:
    if not isinstance(effects, Mapping):
        raise UserError(
            f"effects: expected such as {{'learning_rate': 'condition'}}, not {effects!r:.80}."
        )
    pairs = (
        (str(parameter), str(column))
        for parameter, columns in effects.items()
        for column in (columns if isinstance(columns, list | tuple) else [columns])
    )
    return list(dict.fromkeys(pairs))


def _normal(key: str, value: Any) -> Normal:
    kind = key.rpartition(".")[2]
    if kind not in PRIOR_KINDS:
        raise UserError(
            f"--prior: expected mu, sigma or effect, alone or as in learning_rate.mu, "
            f"not '{key:.80}'."
        )
    numbers = tuple(value) if isinstance(value, tuple | list) else (0, value)
    if len(numbers) != 2 or not all(isinstance(number, Real) for number in numbers):
        raise UserError(f"--prior {key}: expected an SD, or a mean and an SD, not {value!r:.80}.")
    mean, sd = numbers
    low, high = PRIOR_SD_LIMITS
    if not low <= sd <= high:
        raise UserError(f"--prior {key}: expected an SD from {low} to {high}, not {sd!r:.80}.")
    if kind == "sigma" and mean:
        raise UserError(f"--prior {key}: it is half-normal, so give only its SD.")
    if not abs(mean) <= FARTHEST_PRIOR_MEAN:
        raise UserError(
            f"--prior {key}: expected a mean within ±{FARTHEST_PRIOR_MEAN}, not {mean!r:.80}. It "
            "is on the scale of mu, where 0 is the middle of the range and ±2 is near its ends."
        )
    return Normal(float(mean), float(sd))
