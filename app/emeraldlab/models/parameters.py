"""A model's parameters: declaring them, checking what a user set, and drawing agents' values."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.model import Parameter
from emeraldlab.models.splits import SplitName

if TYPE_CHECKING:
    from emeraldlab.models.bound import BoundModel

Ends = tuple[float, float]

# Wide enough for any use, and narrow enough that no equation overflows.
POSITIVE = (1e-9, 1e9)
NOT_NEGATIVE = (0.0, 1e9)
ANY_SIGN = (-1e9, 1e9)
SHARE = (0.0, 1.0)

COUNTED_FROM_OFFSET = {"initial_value", "prior_mean", "mean_centre", "prior_utility"}
"""Whoever sets one of these cannot have meant it to count from an offset that was guessed."""


def share(name: str, meaning: str, default: float, plausible: Ends) -> Parameter:
    """A parameter that is fitted from 0 to 1."""
    return Parameter(name, meaning, default, SHARE, plausible=plausible, limits=SHARE)


def weight(name: str, of: str, default: float, plausible: Ends) -> Parameter:
    """A parameter of either sign."""
    return Parameter(name, f"Weight of {of}.", default, (-20.0, 20.0), False, plausible, ANY_SIGN)


def gain(name: str, meaning: str, default: float = 0.1, usual: Ends = (0.04, 0.2)) -> Parameter:
    """A factor that does an inverse temperature's work, and so has its units."""
    return Parameter(name, meaning, default, (0.001, 100.0), True, usual, NOT_NEGATIVE)


def parameter_values(
    model: "BoundModel", given: Mapping[str, Any] | None = None, *, likelihood: bool = False
) -> dict[str, float]:
    """The defaults with `given` over them. With `likelihood`, as `predict` and `fit` use them.

    A name such as learning_rate[valence=win] sets one level, and learning_rate all the others.
    """
    given = given or {}
    check_names([model], given)
    if model.guesses_offset and COUNTED_FROM_OFFSET & {SplitName.parse(n).parameter for n in given}:
        given = {"reward_offset": 0.0, **given}
    declared, values = {parameter.name: parameter for parameter in model.unsplit}, {}
    for name in dict.fromkeys([*(parameter.name for parameter in model.parameters), *given]):
        parameter = declared[SplitName.parse(name).parameter]
        required = model.likelihood_values.get(parameter.name) if likelihood else None
        default = parameter.default if required is None else required
        value = given.get(name, given.get(parameter.name, default))
        if value is None and parameter.default is None:
            continue
        values[name] = checked(parameter, value)
        if required is not None and parameter.bounds is None and value != required:
            raise UserError(
                f"{name} must be {required:g} in a likelihood of {model.name}, whose "
                "probabilities would otherwise be random. Other values are for `simulate`."
            )
    return values


def meant_for(model: "BoundModel", given: Mapping[str, Any]) -> dict[str, Any]:
    """Those entries that name one of its parameters, or a level of one."""
    names = {parameter.name for parameter in model.unsplit}
    return {name: given[name] for name in given if SplitName.parse(name).parameter in names}


def check_names(models: Sequence["BoundModel"], names: Iterable[str]) -> None:
    """Refuses a name that is a parameter of none of these models."""
    known = list(dict.fromkeys(item.name for model in models for item in model.unsplit))
    columns: dict[str, str] = {}
    for name, column, _ in map(SplitName.parse, names):
        if name not in known:
            owner = f"{models[0].name} has no" if len(models) == 1 else "None of the models has a"
            raise UserError(
                f"{owner} parameter '{name}'.{suggestion(str(name), known)} "
                f"Parameters: {', '.join(known) or 'none'}."
            )
        if column and columns.setdefault(name, column) != column:
            raise UserError(
                f"{name} is split by both {columns[name]} and {column}. Split it by one column, "
                "which may join the two."
            )


def checked(parameter: Parameter, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise UserError(f"{parameter.name}: expected a finite number, not {value!r:.80}.")
    number, (low, high) = float(value), parameter.limits
    if not low <= number <= high:
        raise UserError(f"{parameter.name}: expected {low:g} to {high:g}, not {number:g}.")
    return number


class Span(NamedTuple):
    """Log-uniform, unless it reaches 0."""

    low: float
    high: float

    def at(self, share: float) -> float:
        low, high = self
        value = low + (high - low) * share if low <= 0 else low * (high / low) ** share
        return min(max(float(value), low), high)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"{self.low:g}"
        return f"{self.low:g} to {self.high:g}{' (uniform)' * (self.low <= 0)}"


def usual_spans(model: "BoundModel") -> dict[str, Span]:
    """For each fitted parameter of a `model`, the range in which agents behave like people."""
    fitted = (parameter for parameter in model.parameters if parameter.bounds)
    return {each.name: Span(*(each.plausible or each.bounds or ())) for each in fitted}
