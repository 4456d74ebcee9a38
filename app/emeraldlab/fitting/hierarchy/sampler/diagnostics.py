"""Whether chains have converged, and whether their draws have two modes."""

from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emeraldlab.core.model import Floats

ENOUGH_ESS = 400
HIGHEST_R_HAT = 1.01
TWO_PEAKS = 1.5
"""Kurtosis less squared skewness is 3 for a normal, 1.8 for a flat shape and 1 for two points."""


class Diagnostics(NamedTuple):
    """For each element of the group's vector, as Vehtari et al. (2021) define them."""

    ess: Floats
    ess_tail: Floats
    r_hat: Floats

    @classmethod
    def of(cls, groups: Floats) -> "Diagnostics":
        """Of (chain, draw, element)."""
        # Every fit loads this module, and only a hierarchical one should pay for ArviZ.
        from arviz_stats.base import array_stats

        with np.errstate(all="ignore"):
            bulk, r_hat = array_stats.ess(groups, 0, 1), array_stats.rhat(groups, 0, 1)
            tail = array_stats.ess(groups, 0, 1, method="tail", prob=(0.05, 0.95))
        ess, ess_tail = np.nan_to_num([bulk, tail], nan=1)
        return cls(ess, ess_tail, np.nan_to_num(r_hat, nan=inf))

    @property
    def shares_done(self) -> Floats:
        """Of the draws needed. Both 1/ESS and R-hat − 1 fall about as 1/draws."""
        by_r_hat = (HIGHEST_R_HAT - 1) / np.maximum(self.r_hat - 1, 1e-9)
        return np.minimum(np.minimum(self.ess, self.ess_tail) / ENOUGH_ESS, by_r_hat).clip(1e-6)

    @property
    def converged(self) -> bool:
        return bool(self.shares_done.min() >= 1)


def has_two_peaks(draws: NDArray[Any]) -> NDArray[np.bool_]:
    """Along the first axis."""
    z = (draws - draws.mean(0, dtype=float)) / (draws.std(0, dtype=float) + 1e-300)
    squares = z * z
    return np.asarray((squares * squares).mean(0) - (squares * z).mean(0) ** 2 < TWO_PEAKS)


def modes(groups: Floats) -> list[Floats]:
    """(draw, element) as one mode, or as two with the heavier first."""
    for line in groups.T[has_two_peaks(groups) & (np.ptp(groups, axis=0) > 0)]:
        is_high = line > line.mean()
        is_high = line > (line[is_high].mean() + line[~is_high].mean()) / 2
        return sorted([groups[is_high], groups[~is_high]], key=len, reverse=True)
    return [groups]
