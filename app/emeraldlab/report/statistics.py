"""Means and differences with their intervals and two-sided tests, and how they are printed.

What the data cannot give, such as a test of one person or of values that are all equal, is NaN.
Missing values are dropped.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import atanh, ceil, floor, inf, isfinite, isnan, log, nan, pi, sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import fdtrc, logsumexp, ndtri, stdtr, stdtrit

from emeraldlab.core.formatting import MISSING, interval, number
from emeraldlab.core.model import Floats

ALPHA = 0.05
PRIOR_SCALE = sqrt(2) / 2
RESAMPLES = 9999

# Over log g the integrand is smooth and vanishes at both ends, where an even grid is exact to
# rounding. Summing logarithms keeps the factors of large samples from overflowing.
_STEP = 0.05
_LOG_G = np.arange(-12, 100, _STEP)


@dataclass(frozen=True)
class Estimate:
    """A value, tested against zero with Student's t."""

    n: int
    value: float
    se: float = nan
    df: float = nan
    d: float = nan
    """Cohen's d: the value over the SD, pooled where there are two groups."""

    sizes: tuple[int, ...] = ()
    """The size of each group."""

    @property
    def t(self) -> float:
        return self.value / self.se if self.se > 0 else nan

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.t)))

    @property
    def margin(self) -> float:
        """Half the width of the 95% confidence interval."""
        return float(stdtrit(self.df, 1 - ALPHA / 2) * self.se) if self.se > 0 else nan

    @property
    def low(self) -> float:
        return self.value - self.margin

    @property
    def high(self) -> float:
        return self.value + self.margin

    def cells(self, name: str) -> dict[str, float]:
        """As a table's columns: the value under this `name`, and its interval."""
        return {"n": self.n, name: self.value, "ci_low": self.low, "ci_high": self.high}

    def tested(self, name: str = "difference") -> dict[str, float]:
        """Likewise, with the test."""
        test = {"t": self.t, "df": self.df, "p": self.p, "d": self.d}
        return self.cells(name) | test | {"log10_bf10": log_bayes_factor(self) / log(10)}

    @property
    def bracketed(self) -> str:
        return f"{number(self.value)} {interval(self.low, self.high)}"

    def __str__(self) -> str:
        if isnan(self.t):
            reason = "all values are equal" if self.se == 0 else "too few participants"
            return f"{number(self.value)} (no test: {reason})"
        return (
            f"{self.bracketed}, t({degrees(self.df)}) = {number(self.t)}, {p_text(self.p)}, "
            f"d = {number(self.d)}, BF₁₀ = {bayes_factor(self.tested()['log10_bf10'])}"
        )


class Omnibus(NamedTuple):
    """An F test of whether several values differ, or an array of such tests."""

    f: Any
    df1: Any
    df2: Any
    p: Any

    def __str__(self) -> str:
        if isnan(self.f):
            return "no test, which needs at least two participants who differ in each group"
        return f"F({degrees(self.df1)}, {degrees(self.df2)}) = {number(self.f)}, {p_text(self.p)}"


def one_sample(values: ArrayLike) -> Estimate:
    """The mean against zero. For a paired test, or one against chance, pass the differences."""
    sample = np.asarray(values, dtype=np.float64)
    n = len(sample := sample[~np.isnan(sample)])
    if n < 2:
        return Estimate(n, float(sample[0]) if n else nan, sizes=(n,))
    mean, sd = float(sample.mean()), float(sample.std(ddof=1))
    # Equal values can differ by rounding, which would pass for an enormous t.
    if sd <= 1e-12 * max(abs(mean), 1):
        return Estimate(n, mean, 0.0, n - 1, sizes=(n,))
    return Estimate(n, mean, sd / sqrt(n), n - 1, mean / sd, (n,))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """The first minus the second of two independent estimates, with Satterthwaite's df."""
    variance = first.se**2 + second.se**2
    spread = sum(each.se**4 / each.df for each in (first, second) if each.se != 0)
    return Estimate(
        first.n + second.n,
        first.value - second.value,
        sqrt(variance),
        variance**2 / spread if spread > 0 else nan,
        sizes=first.sizes + second.sizes,
    )


def two_groups(first: ArrayLike, second: ArrayLike) -> Estimate:
    """Welch's test of the first group's mean minus the second's."""
    means = one_sample(first), one_sample(second)
    gap = difference(*means)
    if isnan(gap.t):
        return gap
    squares = sum(mean.se**2 * mean.n * mean.df for mean in means)
    return replace(gap, d=gap.value / sqrt(squares / (gap.n - 2)))


def contrast(added: Sequence[pd.Series], taken: Sequence[pd.Series] = ()) -> Estimate:
    """The sum of some cells' means minus others'. Each cell has a value by participant.

    Cells that share people are paired, over those who have them all. The rest are independent.
    """
    blocks: list[pd.Series] = []
    for cell in [*(each.dropna() for each in added), *(-each.dropna() for each in taken)]:
        shared = [n for n, block in enumerate(blocks) if block.index.isin(cell.index).any()]
        blocks.append(blocks.pop(shared[0]) + cell if shared else cell)
    if len(blocks) == 2:
        return two_groups(blocks[0], -blocks[1])
    return reduce(difference, (one_sample(-block) for block in blocks[1:]), one_sample(blocks[0]))


def any_difference(estimates: Iterable[Estimate]) -> Omnibus:
    """Welch's (1951) test that those independent estimates which have a variance are equal.

    On means it is his one-way ANOVA; on differences it is the Welch–James test of an interaction.
    """
    columns = np.array([(e.value, e.se, e.df) for e in estimates]).reshape(-1, 3).T
    return Omnibus(*map(float, welch(*columns)))


def welch(values: Floats, errors: Floats, dfs: Floats) -> Omnibus:
    """Many such tests at once. The estimates lie along axis 0."""
    with np.errstate(all="ignore"):
        weights = np.where(errors > 0, errors**-2, nan)
        shares, k = weights / np.nansum(weights, axis=0), (errors > 0).sum(axis=0)
        k = np.where(k > 1, k, nan)
        between = np.nansum(weights * (values - np.nansum(shares * values, axis=0)) ** 2, axis=0)
        doubt = np.nansum((1 - shares) ** 2 / dfs, axis=0) / (k**2 - 1)
        f, df2 = between / (k - 1) / (1 + 2 * (k - 2) * doubt), 1 / (3 * doubt)
    return Omnibus(f, k - 1, df2, fdtrc(k - 1, df2, f))


def log_bayes_factor(estimate: Estimate) -> float:
    """ln BF10 of a one- or two-group test, under a Cauchy prior on the effect size.

    This is Eq. 1 of Rouder et al. (2009) with a scaled prior. It takes the test's own t and df, so
    beside Welch's test it assumes no equal variances either.
    """
    if isnan(estimate.d):
        return nan
    effective_n = 1 / sum(1 / size for size in estimate.sizes)
    df = estimate.df
    ratio = estimate.t**2 / df
    g = np.exp(_LOG_G)
    widening = 1 + effective_n * g
    surprise = np.log1p(ratio / widening) - np.log1p(ratio)
    likelihood = -np.log(widening) / 2 - (df + 1) / 2 * surprise
    prior = log(PRIOR_SCALE / sqrt(2 * pi)) - _LOG_G / 2 - PRIOR_SCALE**2 / (2 * g)
    return float(logsumexp(likelihood + prior) + log(_STEP))


def fisher_p(counts: ArrayLike) -> float:
    """Fisher's test: exact for a 2 × 2 table, and estimated from random tables if larger."""
    # This import takes a tenth of a report's time, and most reports can do without it.
    from scipy.stats import fisher_exact, random_table

    table = np.asarray(counts)
    if table.shape == (2, 2):
        return float(fisher_exact(table).pvalue)
    tables = random_table(table.sum(axis=1), table.sum(axis=0), seed=0)
    # SciPy's own resampling loses equally likely tables to rounding, and groups are often equal.
    as_rare = tables.logpmf(tables.rvs(RESAMPLES)) <= tables.logpmf(table) + 1e-7
    return float((as_rare.sum() + 1) / (RESAMPLES + 1))


def person_means(values: pd.Series, person: pd.Series) -> pd.DataFrame:
    """Each person's `mean`, `sd` and the `p` of a t test of their trials against zero."""
    found = values.groupby(person, observed=True).agg(["mean", "std", "count"])
    t = found["mean"] / found["std"].where(found["std"] > 1e-12) * np.sqrt(found["count"])
    return found[["mean"]].assign(sd=found["std"], p=2 * stdtr(found["count"] - 1, -t.abs()))


def person_trends(values: pd.Series, trial: pd.Series, person: pd.Series) -> pd.DataFrame:
    """Each person's least-squares `slope` on the trial number, with Pearson's `r` and its `p`."""
    pairs = pd.DataFrame({"x": trial, "y": values}).dropna().astype(float)
    centred = pairs - pairs.groupby(person, observed=True).transform("mean")
    x, y = centred["x"], centred["y"]
    products = pd.DataFrame({"xx": x * x, "xy": x * y, "yy": y * y, "n": 1})
    sums = products.groupby(person, observed=True).sum()
    r = (sums["xy"] / np.sqrt(sums["xx"] * sums["yy"].where(sums["yy"] > 1e-18))).clip(-1, 1)
    df = (sums["n"] - 2).where(sums["n"] > 2)
    t = r * (df / (1 - r**2)) ** 0.5
    return pd.DataFrame({"slope": sums["xy"] / sums["xx"], "r": r, "p": 2 * stdtr(df, -t.abs())})


def count_significant(effects: pd.Series, p: pd.Series) -> int:
    """How many people show a positive effect at the two-sided 5% level."""
    return int(((effects > 0) & (p < ALPHA)).sum())


def added_variance(outcomes: Floats, base: Floats, added: Floats) -> float:
    """The share of the outcomes' variance that `added` explains beyond `base`, by least squares.

    This is ε² (Kelley, 1935): what useless predictors would explain is taken off, so that they
    average zero. Each argument has a row per trial.
    """
    constant = np.ones((len(outcomes), 1))
    total, _ = _residual(outcomes, constant)
    before, base_rank = _residual(outcomes, np.hstack([constant, base]))
    after, rank = _residual(outcomes, np.hstack([constant, base, added]))
    if len(outcomes) <= rank or total < 1e-12:
        return np.nan
    return (before - after - (rank - base_rank) * after / (len(outcomes) - rank)) / total


def _residual(outcomes: Floats, predictors: Floats) -> tuple[float, int]:
    weights, _, rank, _ = np.linalg.lstsq(predictors, outcomes)
    return float(((outcomes - predictors @ weights) ** 2).sum()), int(rank)


def rank_correlation(
    first: pd.Series, second: pd.Series, normal: bool = False
) -> tuple[float, float, float]:
    """Spearman's ρ and its 95% interval, with the standard error of Bonett & Wright (2000).

    With `normal`, ranks become normal scores first. That gives Pearson's r on the scale where
    people are normally distributed, without letting a fit at a bound count as an outlier.
    """
    if min(first.nunique(), second.nunique()) < 2:
        return nan, nan, nan
    ranks = (each.rank().to_numpy() / (len(each) + 1) for each in (first, second))
    x, y = (ndtri(each) if normal else each for each in ranks)
    rho = float(np.corrcoef(x, y)[0, 1])
    if len(first) <= 3:
        return rho, -1.0, 1.0
    margin = ndtri(1 - ALPHA / 2) * sqrt((1 + rho**2 / 2) / (len(first) - 3))
    # Ranks in perfect order say only that no two of so few agents were swapped.
    nearest = 1 - 6 / (len(first) ** 3 - len(first))
    centre = np.arctanh(np.clip(rho, -nearest, nearest))
    return rho, min(rho, float(np.tanh(centre - margin))), max(rho, float(np.tanh(centre + margin)))


def reliability(rows: pd.DataFrame) -> list[float]:
    """The share of variance in `recovered` that `true` explains, and its 95% interval."""
    found = rank_correlation(rows["true"], rows["recovered"], normal=True)
    return [0.0 if isnan(r) else max(r, 0.0) ** 2 for r in found]


def people_for(r: float, power: float = 0.8, alpha: float = ALPHA) -> float:
    """How many it takes to find a correlation `r` in a two-sided test, by Fisher's z."""
    return ceil((float(ndtri(1 - alpha / 2) + ndtri(power)) / atanh(r)) ** 2 + 3) if r else inf


def degrees(df: float) -> str:
    return f"{df:.1f}".removesuffix(".0") if isfinite(df) else MISSING


def p_value(p: float) -> str:
    if isnan(p):
        return MISSING
    return "< .001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def bayes_factor(log10: float) -> str:
    if isnan(log10) or log10 < 3:
        return number(10**log10)
    rounded = log10 if round(10 ** (log10 % 1), 1) < 10 else floor(log10) + 1
    exponent = str(floor(rounded)).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{10 ** (rounded % 1):.1f} × 10{exponent}"


def with_holm(tests: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """As a table, with Holm's correction for all of its tests. Missing p values do not count."""
    table = pd.DataFrame(list(tests))
    if len(table) > 1:
        ordered = table["p"].dropna().sort_values()
        adjusted = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
        table.insert(list(table.columns).index("p") + 1, "p_holm", adjusted)
    return table


def p_text(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"
