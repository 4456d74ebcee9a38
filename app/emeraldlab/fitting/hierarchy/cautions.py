"""Says in plain words what a reader should not take from a fit."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from emeraldlab.core import formatting as show
from emeraldlab.core.model import Floats
from emeraldlab.core.trials import Trials
from emeraldlab.fitting.hierarchy.evidence import HIGHEST_ERROR
from emeraldlab.fitting.hierarchy.model import Hierarchy
from emeraldlab.fitting.hierarchy.sampler import diagnostics
from emeraldlab.fitting.hierarchy.sampler.chains import Chains
from emeraldlab.fitting.hierarchy.sampler.diagnostics import has_two_peaks, modes
from emeraldlab.fitting.hierarchy.sampler.population import call, expected_places
from emeraldlab.fitting.hierarchy.settings import MAX_DRAWS

FEWEST_PEOPLE = 6
PEOPLE_FOR_CLUSTERS = 20
CHOICES_FOR_A_HABIT = 10
UNMOVED = 0.6
"""The share of its prior's SD that a mu keeps when the data say little."""

TRADE_OFF = 0.85
NEAR_AN_END = 0.02
LEAST_RELIABILITY = 0.3


class Caution(NamedTuple):
    model: str
    """Empty where it holds for all."""

    kind: str
    text: str


def about_people(people: Sequence[Trials]) -> Iterator[Caution]:
    if len(people) < FEWEST_PEOPLE:
        yield Caution(
            "",
            "few_people",
            f"With only {show.count(len(people))}, sigma rests mostly on its prior, and mu says "
            "little about anyone else.",
        )
    if alike := [
        person.participant
        for person in people
        if len(person) >= CHOICES_FOR_A_HABIT and len(np.unique(person.choices[person.scored])) == 1
    ]:
        yield Caution(
            "",
            "always_alike",
            f"{show.count(len(alike))} always chose the same option ({show.listing(alike)}). That "
            "pins no parameter down, and can widen sigma. Consider fitting without them.",
        )


def impossible(hierarchy: Hierarchy, people: Iterable[int]) -> Caution:
    codes = [hierarchy.people[person].participant for person in people]
    return Caution(
        hierarchy.name,
        "impossible",
        f"It is left out, because it gave no chance at all to some choice of "
        f"{show.listing(codes)}, at any values tried. A hierarchical fit puts no floor under "
        "probabilities, so the model needs one of its own, such as +lapse.",
    )


def about_chains(hierarchy: Hierarchy, chains: Chains, errors: Floats) -> Iterator[Caution]:
    """`errors` are those of people's log evidence."""
    found = [*_group_modes(hierarchy, chains.pooled[0])]
    if not chains.diagnostics.converged:
        found.insert(0, _not_converged(hierarchy, chains))
    if not found:
        found = [*_identification(hierarchy, chains.pooled[0]), *_people(hierarchy, chains)]
    if rough := int((errors >= HIGHEST_ERROR).sum()):
        text = (
            f"The evidence of {show.count(rough)} has a standard error above {HIGHEST_ERROR} (at "
            f"most {errors.max():.2f}), so small differences between models mean little."
        )
        found.append(("rough_evidence", text))
    return (Caution(hierarchy.name, kind, text) for kind, text in found)


def _not_converged(hierarchy: Hierarchy, chains: Chains) -> tuple[str, str]:
    ess, ess_tail, r_hat = chains.diagnostics
    advice = "Fix a parameter that the data leave open with --param, or narrow it with --bounds."
    return (
        "not_converged",
        f"It did not converge in {chains.kept:,} draws a chain (bulk and tail ESS {int(ess.min())} "
        f"and {int(ess_tail.min())}, need {diagnostics.ENOUGH_ESS}; R-hat {r_hat.max():.3f}, needs "
        f"at most {diagnostics.HIGHEST_R_HAT}), so it is not ranked. Do not use its estimates. The "
        f"slowest is {hierarchy.labels[chains.diagnostics.shares_done.argmin()]}. "
        + (advice if chains.target.max_draws >= MAX_DRAWS else "Leave --max-draws out."),
    )


def _group_modes(hierarchy: Hierarchy, groups: Floats) -> Iterator[tuple[str, str]]:
    if len(found := modes(groups)) > 1:
        size, centres = len(hierarchy.parameters), np.array([mode.mean(0) for mode in found])
        centres[:, :size] = hierarchy.values(centres[:, :size])
        both = (
            f"{hierarchy.labels[n]} {centres[0, n]:.3g} or {centres[1, n]:.3g}"
            for n in np.flatnonzero(has_two_peaks(groups))
        )
        yield (
            "two_answers",
            f"The posterior has two modes: {show.listing(both)}, with "
            f"{len(found[0]) / len(groups):.0%} of the draws in the first. A mean of the two may "
            "suit nobody. Report both, or narrow a range to one with --bounds.",
        )


def _identification(hierarchy: Hierarchy, groups: Floats) -> Iterator[tuple[str, str]]:
    names, mu = hierarchy.parameters, groups[:, : len(hierarchy.parameters)]
    is_vague = mu.std(0) > UNMOVED * hierarchy.population.prior_sd[: len(names)]
    if vague := list(compress(names, is_vague)):
        yield (
            "not_identified",
            f"The data say little about {show.listing(vague)}: the estimate is mostly the prior's.",
        )
    for first, second in combinations(range(len(names)), 2):
        is_pair = any((first, second) == (each.axis, each.other) for each in hierarchy.paired)
        together = np.corrcoef(mu[:, first], mu[:, second])[0, 1]
        if abs(together) > TRADE_OFF and not is_pair:
            yield (
                "trade_off",
                f"{names[first]} and {names[second]} can make up for each other (their mu "
                f"correlate at {show.number(together)}), so each is less certain than the pair.",
            )
    for name, fraction in zip(names, ndtr(np.median(mu, 0)), strict=True):
        if min(fraction, 1 - fraction) < NEAR_AN_END:
            end = hierarchy.plan.free[name][int(fraction > 0.5)]
            yield (
                "at_an_end",
                f"{name} lies at the end of its range, {end:g}. If it can go further, widen the "
                "range with --bounds.",
            )


def _people(hierarchy: Hierarchy, chains: Chains) -> Iterator[tuple[str, str]]:
    (groups, places), people, alike = chains.pooled, hierarchy.people, []
    expected = call(expected_places, hierarchy.population, groups.mean(0))
    for axis, name in enumerate(hierarchy.parameters):
        met = [name in plan.free for plan in hierarchy.plans]
        draws = places[:, met, axis]
        if torn := [p.participant for p in compress(compress(people, met), has_two_peaks(draws))]:
            yield (
                "person_two_answers",
                f"Two separate values of {name} suit {show.count(len(torn))} "
                f"({show.listing(torn)}). Their estimates may lie between the two.",
            )
        means = draws.mean(0)
        if len(means) >= PEOPLE_FOR_CLUSTERS and has_two_peaks(means - expected[met, axis]):
            yield (
                "clusters",
                f"People fall into two clusters of {name}, which one mu and sigma describe "
                "poorly. If a column tells the clusters apart, name it with --effect.",
            )
        if means.var() < LEAST_RELIABILITY * (means.var() + draws.var(0).mean()):
            alike.append(name)
    if alike and len(people) >= FEWEST_PEOPLE:
        yield (
            "people_alike",
            f"These data hardly tell people apart in {show.listing(alike)}. Each person's "
            "estimate is mostly the group's, so do not rank or correlate people by it.",
        )
