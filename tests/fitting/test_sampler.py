"""The sampler and the integrals, against answers that are known exactly."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats
from scipy.special import log_ndtr, logsumexp

from emeraldlab.fitting.comparison import frequencies
from emeraldlab.fitting.hierarchy.sampler.chains import Chains, Target, advance
from emeraldlab.fitting.hierarchy.sampler.diagnostics import Diagnostics
from emeraldlab.fitting.hierarchy.sampler.glides import chart_of
from emeraldlab.fitting.hierarchy.sampler.kernels import Kernels
from emeraldlab.fitting.hierarchy.sampler.mixtures import mixtures_at
from emeraldlab.fitting.hierarchy.sampler.particles import carried, drawn, renewed, weighed
from emeraldlab.fitting.hierarchy.sampler.population import Population, call
from emeraldlab.models.engine.primitives import WIDTH
from tests.support import groups

NO_PAIRS = np.empty((0, 2), int)


def plain(people, size, sds=None):
    sds = np.ones(2 * size) if sds is None else np.array(sds, float)
    return Population(np.ones((size, people)), np.arange(size), NO_PAIRS, np.zeros(2 * size), sds)


def sampled(population, log_likelihood, length=None, seed=0):
    """Until converged, or for so many draws a chain."""
    chains = Chains.started(Target(population, log_likelihood, (seed,), 4000))
    while chains.length < length if length else chains.remaining:
        rounds = chains.next_rounds()
        chains = chains.after(rounds[0], list(map(advance, rounds)))
    return chains


def wrong_bumps(people, size):
    shapes = np.random.default_rng(0).normal(0, 0.5, (people, WIDTH, size, size + 1))
    shapes[:, 0] = 0
    return (shapes.mT @ shapes).transpose(0, 2, 3, 1).copy()


def tangled():
    """Three coordinates. The first has an effect of a score, and the other two are correlated."""
    design = np.vstack([np.ones((3, 3)), [-1, 0, 1]])
    means, sds = np.array([0.5, 0, -1, 0.2, 0, 0, 0]), np.array([1, 2, 0.5, 0.7, 1, 0.4, 0.6])
    return Population(design, np.array([0, 1, 2, 0]), np.array([[1, 2]]), means, sds)


def test_with_no_data_it_draws_from_the_priors_however_wrong_its_approximations_are():
    *_, means, sds = population = tangled()
    work = sampled(population, lambda _, who: np.zeros(len(who)), 256).next_rounds()[0]
    chart = work.chart._replace(tilt=np.full((2, 8), 0.3))
    work = work._replace(bumps=wrong_bumps(3, 3), chart=chart)
    work = work._replace(jump=np.full(8, 0.1), draws=6000, thinning=6)
    group, places, *_ = advance(work)
    z = (places[:, 0] - group[:, :3] + [1, 0, 0] * group[:, 3:4]) / group[:, 4:7]
    uniform = [
        *stats.norm.cdf(group[:, :4], means[:4], sds[:4]).T,
        *stats.halfnorm.cdf(group[:, 4:7], scale=sds[4:]).T,
        (group[:, 7] + 1) / 2,
        *stats.norm.cdf(z).T,
        stats.norm.cdf((z[:, 2] - group[:, 7] * z[:, 1]) / np.sqrt(1 - group[:, 7] ** 2)),
    ]
    assert max(stats.kstest(each, "uniform").statistic for each in uniform) < 0.035


def test_the_approximate_posterior_has_the_integrals_and_the_slope_that_sums_give():
    group, bumps = np.array([0.3, -1, 0.4, 0.5, 0.8, 0.3, 0.6, -0.5]), wrong_bumps(3, 3)
    at = partial(call, mixtures_at, tangled(), bumps)
    ties = np.outer(group[4:7], group[4:7]) * [[1, 0, 0], [0, 1, -0.5], [0, -0.5, 1]]
    places = np.random.default_rng(0).multivariate_normal([0.8, -1, 0.4], ties, 100_000)
    points = np.column_stack([places, np.ones(len(places))])
    heights = np.exp(-np.einsum("ni,ijb,nj->nb", points, bumps[2], points) / 2).sum(1)
    assert at(group).log_integrals[2] == approx(np.log(heights.mean()), abs=0.003)
    rises = [
        at(group + step).log_density - at(group - step).log_density for step in np.eye(8) / 1e5
    ]
    assert at(group).slope == approx(np.multiply(rises, 5e4), abs=1e-5)


@pytest.mark.parametrize("way", [carried, renewed])
@pytest.mark.parametrize("sigma", [1e-3, 0.9, 4])
def test_particles_that_follow_the_group_are_draws_of_the_new_mixture(way, sigma):
    at, rng = (
        partial(call, mixtures_at, plain(1, 2), 3 * wrong_bumps(1, 2)),
        np.random.default_rng(0),
    )
    old, new = at(np.array([0.3, -1, 1, 1])), at(np.array([0.6, -0.5, sigma, 1.2]))
    fresh = call(drawn, new, who := np.zeros(20_000, int), rng)
    before = call(weighed, old.bumps, who, call(drawn, old, who, rng), np.zeros(len(who)))
    moved, scores = call(way, old, new, before, rng)
    assert (np.isnan(scores) == (moved != before.places).any(1)).all()
    for direction in ([1, 0], [0, 1], [1, 1]):
        assert stats.ks_2samp(moved @ direction, fresh @ direction).statistic < 0.02


def test_each_person_is_picked_from_their_own_particles_by_weight_even_if_none_is_possible():
    bumps, who = wrong_bumps(3, 1), np.array([0, 0, 1, 1, 2, 2, 2])
    kernels = Kernels(plain(3, 1), None, bumps, np.random.default_rng(0))
    points = np.column_stack([np.arange(7.0), np.ones(7)])
    heights = np.exp(-np.einsum("ni,nijb,nj->nb", points, bumps[who], points) / 2).sum(1)
    with np.errstate(divide="ignore"):
        scores = np.log(heights * [1, 3, 0, 0, 0, 5, 5])
    particles = call(weighed, bumps, who, points[:, :1].copy(), scores)
    picks = np.array([kernels.picked(particles)[0][:, 0] for _ in range(4000)], int)
    assert (who[picks] == [0, 1, 2]).all()
    shares = np.bincount(picks.ravel()) / len(picks)
    assert shares == approx([1 / 4, 3 / 4, 1 / 2, 1 / 2, 0, 1 / 2, 1 / 2], abs=0.03)


def test_the_group_may_leave_a_state_in_which_somebody_is_impossible_but_not_move_within_it():
    def chance(score):
        scores = np.array([0, score])
        kernels = Kernels(plain(2, 1), lambda _, whose: scores[whose], wrong_bumps(2, 1), rng)
        at, to = kernels.mixtures(np.array([0.0, 1])), kernels.mixtures(np.array([0.1, 1]))
        old = kernels.weighed(who, call(drawn, at, who, rng), np.array([0, 0, -np.inf, -np.inf]))
        return kernels.move(at, old, carried, to, 0)[2]

    who, rng = np.array([0, 0, 1, 1]), np.random.default_rng(0)
    assert (chance(-np.inf), chance(-50.0)) == (0, 1)


def test_steps_keep_their_length_for_the_slowest_element_and_their_ties_to_it():
    ties = np.array([[1, 0, 0.9, 0], [0, 1, 0, 0], [0.9, 0, 1, 0], [0, 0, 0, 1]])
    draws = np.random.default_rng(0).multivariate_normal([0, 0, 9, 9], ties, 2000)
    survey = np.append(draws[:1], [[0]], 1)
    even, uneven = (
        (root := chart_of(plain(1, 2), draws, survey, np.array(ess)).root) @ root.T
        for ess in ([5, 5, 5, 5], [900, 900, 100, 125])
    )
    assert uneven[2] == approx(even[2])
    assert np.diag(uneven)[[1, 3]] / np.diag(even)[[1, 3]] == approx([0.25, 0.64], abs=0.01)


@pytest.mark.parametrize("spread", [0, 1])
def test_normal_likelihoods_give_the_posterior_that_a_grid_gives(spread):
    rng = np.random.default_rng(1)
    noise = rng.uniform(0.1, 1, 12)
    seen = rng.normal(0.4, np.hypot(spread, noise))
    chains = sampled(
        plain(12, 1), lambda x, who: -(((x[:, 0] - seen[who]) / noise[who]) ** 2) / 2, 1200
    )
    draws = chains.pooled[0]
    grid = np.stack(np.meshgrid(np.linspace(-2, 3, 200), np.arange(0.005, 4, 0.01)), -1)
    mu, sigma = grid[..., :1], grid[..., 1:]
    density = stats.norm.logpdf(seen, mu, np.hypot(sigma, noise)).sum(-1) - (grid**2).sum(-1) / 2
    weights = np.exp(density - logsumexp(density))[..., None]
    mean = (weights * grid).sum((0, 1))
    sd = np.sqrt((weights * (grid - mean) ** 2).sum((0, 1)))
    assert (draws.mean(0) - mean) / sd == approx([0, 0], abs=0.08)
    assert draws.std(0) == approx(sd, rel=0.07)


@pytest.mark.parametrize("seed", range(3))
def test_someone_with_two_narrow_modes_visits_each_in_its_share(seed):
    def score(places, who):
        low, high = (-((places - at) ** 2).sum(1) / (2 * 0.05**2) for at in (-1, 1))
        return np.logaddexp(low + np.log(3), high)

    chains = sampled(plain(1, 2, [0.001, 0.001, 1, 1]), score, 1200, seed)
    assert (chains.places < 0).mean() == approx(3 / 4, abs=0.04)


def test_a_group_with_two_modes_is_sampled_in_each_by_its_share():
    def score(places, who):
        low, high = (-((places[:, 0] - at) ** 2) / (2 * 0.2**2) for at in (-1, 1))
        return np.logaddexp(low + np.log(3) / 20, high)

    chains = sampled(plain(20, 1, [1, 0.1]), score, 800)
    assert chains.diagnostics.converged
    assert (chains.groups[..., 0] < 0).mean(1) == approx([3 / 4] * 4, abs=0.1)


def test_curved_ridges_and_plateaus_converge():
    rng = np.random.default_rng(2)
    rate, product, edge = rng.normal([-1, -2, 0], [1, 0.5, 1.5], (20, 3)).T

    def score(places, who):
        across = (log_ndtr(places[:, 0]) + 3 * places[:, 1] - product[who]) / 0.15
        along, cliff = places[:, 0] - rate[who], 8 * (edge[who] - places[:, 2])
        return -(across**2 + along**2) / 2 - np.logaddexp(0, cliff)

    chains = sampled(plain(20, 3), score)
    assert chains.diagnostics.converged


def test_narrow_peaks_on_wide_plateaus_are_found_soon():
    peaks = np.random.default_rng(3).normal([0.2, -0.5, -0.6], 0.2, (12, 3))

    def score(places, who):
        away = (places - peaks[who]) / 0.01
        return np.maximum(-40 * np.log1p((away**2).sum(1) / 80), -300)

    chains = sampled(plain(12, 3), score, 256)
    assert chains.pooled[1].mean(0) == approx(peaks, abs=0.005)
    assert chains.diagnostics.r_hat.max() < 1.03


@pytest.mark.parametrize("seed", range(2, 5))
def test_a_prior_that_makes_everyone_alike_does_not_hold_the_chains_back(seed):
    seen = np.random.default_rng(0).normal(1.5, 0.5, (40, 2))
    population = plain(40, 2, [1, 1, 0.001, 0.001])
    chains = sampled(population, lambda x, who: -2 * ((x - seen[who]) ** 2).sum(1), 256, seed)
    assert chains.pooled[0][:, :2].mean(0) == approx(seen.mean(0) * 160 / 161, abs=0.02)


def test_convergence_needs_the_tails_too():
    draws = np.random.default_rng(0).normal(size=(4, 1000, 1))
    assert Diagnostics.of(draws).converged
    for chain in draws[..., 0]:
        # Every chain makes all its visits to the top 5% in two stays.
        order = chain.argsort()
        for start, visits in zip((200, 700), (order[-50::2], order[-49::2]), strict=True):
            stay = np.arange(start, start + 25)
            chain[stay], chain[np.setdiff1d(visits, stay)] = chain[visits], 0.1
    found = Diagnostics.of(draws)
    assert found.ess > 400 and found.r_hat <= 1.01 and not found.converged


@pytest.mark.parametrize(
    ("study", "model"), [(groups.bandit(30), "delta+softmax"), (groups.planets(15), "gp-rbf+ucb")]
)
def test_the_truth_ranks_uniformly_among_the_draws(study, model):
    ranks = groups.calibration(study, model, people=3, games=1, repeats=12, max_draws=99)
    pooled = ranks.drop(columns="converged").to_numpy().ravel()
    assert stats.chisquare(np.bincount(pooled // 4, minlength=5)).pvalue > 0.01


def test_two_models_frequencies_follow_a_beta_distribution():
    evidence = pd.DataFrame({"a": [0.0] * 7 + [-80] * 3, "b": [-80.0] * 7 + [0] * 3}) - 5000
    found = frequencies(evidence)
    assert list(found["frequency"]) == approx([8 / 12, 4 / 12])
    exceedance = stats.beta.sf(0.5, 8, 4)
    assert list(found["exceedance"]) == approx([exceedance, 1 - exceedance], abs=1e-6)
    free, equal = integrate.quad(lambda r: r**7 * (1 - r) ** 3, 0, 1)[0], 0.5**10
    risk = equal / (equal + free)
    assert found.at["a", "protected_exceedance"] == approx((1 - risk) * exceedance + risk / 2)


def test_exceedance_among_many_models_is_that_of_dirichlet_draws():
    rng = np.random.default_rng(0)
    found = frequencies(pd.DataFrame(rng.normal(0, 2, (25, 5))))
    draws = rng.dirichlet(found["frequency"] * 30, 100_000)
    assert list(found["exceedance"]) == approx(np.bincount(draws.argmax(1)) / 100_000, abs=0.005)
    assert list(found.sum()) == approx([1, 1, 1])


def test_one_persons_extreme_evidence_counts_once_and_a_lone_model_is_certain():
    evidence = pd.DataFrame({"usual": [0] * 19 + [-1e6], "odd": [-6] * 19 + [0]})
    assert frequencies(evidence).at["usual", "protected_exceedance"] > 0.99
    assert list(frequencies(evidence[["odd"]]).iloc[0]) == approx([1, 1, 1])
