"""Which learners, rules and add-ons go together on a task, and what their parameters are there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from math import floor, log10
from typing import Any, NamedTuple

from emeraldlab.core.errors import UserError
from emeraldlab.core.model import AddOn, Learner, Parameter, Part, Rule
from emeraldlab.models.parameters import ANY_SIGN, POSITIVE
from emeraldlab.models.rules import Softmax
from emeraldlab.models.traits import Traits

USUAL_SPREAD = 20.0
SCALING = (
    Parameter("reward_offset", "The reward that counts as y = 0.", 0.0, limits=ANY_SIGN),
    Parameter("reward_scale", "Points per unit of y.", 1.0, limits=POSITIVE),
)
POWERS = {"temperature": -1, "inverse_temperature": 1}
"""The softmax's sharpness is its parameter to this power."""

NEEDS = {
    "context": 'a context: a list of numbers under "context" in its observation',
    "features": 'numeric features: a dictionary of numbers for each option, under "options" in '
    "its observation",
    "labels": 'features: a dictionary of labels for each option, under "options" in its '
    "observation",
    "steps": "trials of two steps with two options each",
    "stakes": "stakes that are written on the options, as the columns stake1, stake2, … hold",
    "cues": "cues, as the column cue holds",
    "first": "the option that stood first",
}


@dataclass(frozen=True)
class Recipe:
    learner: type[Learner]
    rule: type[Rule] | None
    """None for a learner that chooses by itself."""

    add_ons: tuple[type[AddOn], ...] = ()

    @property
    def parts(self) -> list[type[Part]]:
        return [self.learner, *filter(None, [self.rule]), *self.add_ons]

    @property
    def name(self) -> str:
        implied = self.rule if self.rule and self.rule.name == self.learner.rule else None
        return "+".join(part.name for part in self.parts if part is not implied)

    @property
    def has_chances(self) -> bool:
        """Whether its rule gives probabilities, and not what a softmax takes."""
        return bool(self.rule and self.rule.defines("chance"))

    @property
    def weighs_means(self) -> bool:
        """Whether an option's worth is just its mean, so that the rule has nothing to do."""
        return bool(self.rule and self.rule.worth is Softmax.worth and not self.has_chances)

    @property
    def has_contexts(self) -> bool:
        return any(getattr(part, "state_per", "") == "context" for part in self.parts)


class Declared(NamedTuple):
    """A recipe's parameters on a task."""

    parameters: tuple[Parameter, ...]
    """Results leave out those without a default here, unless someone sets them."""

    defaults: dict[str, float | None]
    """The values that hold all the same."""

    softness: str
    """The softmax's parameter, if it has one."""


def objection(recipe: Recipe, traits: Traits, *, strictly: bool = True) -> str | None:
    """Why these parts cannot play this task, if they cannot.

    A file may show other offers, cues and stakes than its task, so those count only `strictly`.
    """
    learner, rule, task = recipe.learner, recipe.rule, f"the task '{traits.task}'"
    if learner.defines("worth") and (rule or any(a.defines("mean") for a in recipe.add_ons)):
        return f"{learner.name} chooses by itself, so it takes no rule and no change of its means."
    if rule and rule.needs_variance and not learner.has_variance:
        return f"The rule {rule.name} needs variances, and the learner {learner.name} has none."
    declared = {parameter.name for parameter in (*learner.parameters, *SCALING)}
    offers = {*traits.offers, *(name for name, value in traits.defaults if value is not None)}
    offers |= set() if strictly else {"stakes", "cues"}
    offers -= set() if (traits.options, traits.steps) == (2, 2) else {"steps"}
    for part in recipe.parts:
        for name in (name for name in part.borrows if name not in declared):
            return f"{part.name} needs a learner with a {name}; {learner.name} has none."
        for need in (need for need in part.needs if need not in offers):
            wanted = NEEDS.get(need, f"a default for `{need}`, from its for_learners()")
            return f"{part.name} cannot play {task}, which would have to offer {wanted}."
    if traits.steps > 1 and "steps" not in (*learner.needs, *learner.takes):
        return f"{learner.name} cannot play {task}, whose trials have several steps."
    if strictly and rule and rule.options not in (None, traits.most_offered):
        return f"{rule.name} is for {rule.options} options, and {task} has {traits.most_offered}."
    return None


@cache
def declared(recipe: Recipe, traits: Traits) -> Declared:
    if reason := objection(recipe, traits, strictly=False):
        raise UserError(reason)
    learner, told = recipe.learner, _told(recipe, traits)
    plausible = _for_learner(traits.plausible, learner)
    varying = _for_learner(dict.fromkeys(traits.varying).items(), learner)
    fixed = {name: value for part in recipe.parts for name, value in part.fixes.items()}
    parameters, defaults = [], {}
    for each in (*_in_units(recipe, traits, told), *SCALING):
        if each.name in defaults:
            raise UserError(f"Two parts of {recipe.name} have a parameter called {each.name}.")
        default = fixed.get(each.name, told.get(each.name, each.default))
        defaults[each.name] = each.default if default is None else default
        default = None if each.name in varying.keys() - fixed.keys() else default
        span, bounds = plausible.get(each.name, each.plausible), each.bounds
        bounds = None if each.name in fixed else bounds
        parameters.append(replace(each, default=default, plausible=span, bounds=bounds))
    softness = [] if recipe.has_chances else [name for name in POWERS if name in defaults]
    if len(softness) > 1:
        raise UserError(
            f"{recipe.name} has both a temperature and an inverse_temperature, and its softmax "
            "takes only one. Rename the other."
        )
    return Declared(tuple(parameters), defaults, "".join(softness))


def _told(recipe: Recipe, traits: Traits) -> dict[str, Any]:
    """The task's defaults for this learner, on the scale of the file at hand."""
    told = _for_learner(traits.defaults, recipe.learner)
    if scale := traits.scale:
        told["reward_offset"] = scale.shift + scale.factor * (told.get("reward_offset") or 0)
        told["reward_scale"] = scale.factor * (told.get("reward_scale") or 1)
        told |= {"prior_variance": float(f"{scale.spread**2:.3g}")} if scale.spread else {}
    spread = _spread(traits, told)
    if any(part.is_for_unit_outcomes for part in recipe.parts) and not 0.1 <= spread <= 3:
        # To between 0.3 and 3, so that rewards in any units come to what is left as it is.
        told["reward_scale"] = (told.get("reward_scale") or 1) * 10.0 ** floor(log10(spread / 0.3))
    is_by_itself = recipe.learner.rule or not recipe.rule
    return dict.fromkeys(each.name for each in SCALING if is_by_itself) | told


def _spread(traits: Traits, told: Mapping[str, Any]) -> float:
    """In units of y."""
    scale = traits.scale
    spread = (scale.spread or traits.spread) * scale.factor if scale else traits.spread
    return float(spread / (told.get("reward_scale") or 1))


def _in_units(recipe: Recipe, traits: Traits, told: Mapping[str, Any]) -> list[Parameter]:
    """The parts' parameters, with defaults that follow how far the means lie apart."""
    learner, rule, spread = recipe.learner, recipe.rule, _spread(traits, told)
    found = [_scaled(each, learner.units, spread) for each in learner.parameters]
    if rule:
        spreads = [spread, *filter(None, (part.spread for part in recipe.parts))]
        if rule.name != learner.rule and learner.rule:
            found = [each for each in found if each.name not in POWERS]
        redeclared = {each.name for each in found if rule.name == learner.rule}
        ruled = (each for each in rule.parameters if each.name not in redeclared)
        found += [_scaled(each, rule.units, spreads[-1]) for each in ruled]
    return found + [_scaled(each, a.units, spread) for a in recipe.add_ons for each in a.parameters]


def _for_learner(pairs: Iterable[tuple[str, Any]], learner: type[Learner]) -> dict[str, Any]:
    given, prefix = dict(pairs), f"{learner.name}."
    return given | {key.removeprefix(prefix): given[key] for key in given if key.startswith(prefix)}


def _scaled(parameter: Parameter, units: Mapping[str, int], spread: float) -> Parameter:
    if parameter.name not in units:
        return parameter
    low, high = parameter.bounds or parameter.limits
    factor = (spread / USUAL_SPREAD) ** units[parameter.name]

    def scaled(value: float) -> float:
        return min(max(float(f"{value * factor:.3g}"), low), high)

    ends = parameter.plausible and (scaled(parameter.plausible[0]), scaled(parameter.plausible[1]))
    span = ends if ends and ends[0] < ends[1] else None
    default = None if parameter.default is None else scaled(parameter.default)
    return replace(parameter, default=default, plausible=span)
