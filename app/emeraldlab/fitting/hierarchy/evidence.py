"""Each person's likelihood integrated over their z, by importance sampling."""

import numpy as np
from scipy.special import logsumexp

from emeraldlab.core.model import Floats
from emeraldlab.fitting.hierarchy.sampler.chains import Target
from emeraldlab.fitting.hierarchy.sampler.mixtures import mixtures_at
from emeraldlab.fitting.hierarchy.sampler.particles import drawn, weighed
from emeraldlab.fitting.hierarchy.sampler.population import call

HIGHEST_ERROR = 0.1
# The error is itself an estimate, so sampling goes on to well under the limit.
WANTED_ERROR = 0.05
BATCH, MOST_BATCHES = 250, 80


def log_evidence(job: tuple[Target, Floats, Floats]) -> Floats:
    """(person, 2): the log evidence and its standard error.

    The job holds the target, people's bumps, which propose, and the group's vector.
    """
    (population, log_likelihood, seed, _), bumps, group = job
    mixtures, rng = call(mixtures_at, population, bumps, group), np.random.default_rng(seed)
    # The logarithms of the sums of each person's weights, and of their squares.
    due = np.arange(len(mixtures.shares))
    sums, found = np.full((2, len(due)), -np.inf), np.empty((len(due), 2))
    for count in range(BATCH, BATCH * MOST_BATCHES + 1, BATCH):
        particles = call(drawn, mixtures, who := due.repeat(BATCH), rng)
        weights = call(weighed, bumps, who, particles, log_likelihood(particles, who)).log_weights
        weights = (weights + mixtures.log_integrals[who]).reshape(-1, BATCH)
        sums[:, due] = np.logaddexp(sums[:, due], logsumexp([weights, 2 * weights], 2))
        # One draw in so many could have had no weight, even if none here was so light.
        variance = (np.exp(sums[1, due] - 2 * sums[0, due]) - 1 / count).clip(count**-2)
        found[due] = np.column_stack([sums[0, due] - np.log(count), np.sqrt(variance)])
        if not len(due := due[~(found[due, 1] < WANTED_ERROR)]):
            break
    return found
