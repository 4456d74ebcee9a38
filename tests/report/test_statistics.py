"""The statistics, against R's results on its classic data sets and against other derivations."""

from math import exp, isfinite, isnan, sqrt

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

from emeraldlab.core.errors import UserError
from emeraldlab.report import statistics
from emeraldlab.report.measures import Measure, stacked
from emeraldlab.report.scoring import best_single, free, scored
from emeraldlab.report.statistics import (
    added_variance,
    any_difference,
    difference,
    fisher_p,
    log_bayes_factor,
    one_sample,
    person_means,
    person_trends,
    two_groups,
    with_holm,
)
from emeraldlab.report.task_report import Window
from emeraldlab.report.tasks import shift

# Student's (1908) extra hours of sleep under two drugs, and Dobson's (1983) plant weights.
DRUG_1 = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
DRUG_2 = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
PLANTS = (
    [4.17, 5.58, 5.18, 6.11, 4.50, 4.61, 5.17, 4.53, 5.33, 5.14],
    [4.81, 4.17, 4.41, 3.59, 5.87, 3.83, 6.03, 4.89, 4.32, 4.69],
    [6.31, 5.12, 5.54, 5.50, 5.37, 5.29, 4.92, 6.15, 5.80, 5.26],
)


def test_a_paired_test_gives_what_r_and_its_bayesfactor_package_give():
    test = one_sample(DRUG_1 - DRUG_2)
    assert (test.t, test.df, test.p) == approx((-4.0621, 9, 0.002833), rel=1e-4)
    assert (test.low, test.high) == approx((-2.4598858, -0.7001142))
    assert test.d == approx(-4.0621 / sqrt(10), rel=1e-4)
    assert exp(log_bayes_factor(test)) == approx(17.25888)


def test_welchs_test_gives_what_r_gives():
    test = two_groups(DRUG_1, DRUG_2)
    assert (test.t, test.df, test.p) == approx((-1.8608, 17.776, 0.07939), rel=1e-4)
    assert (test.low, test.high) == approx((-3.3654832, 0.2054832))


def test_welchs_anova_gives_what_r_gives():
    test = any_difference([one_sample(weights) for weights in PLANTS])
    assert (test.f, test.df1, test.df2, test.p) == approx((5.181, 2, 17.128, 0.01739), rel=3e-4)


@pytest.mark.parametrize("shift", [0, 1.6, 3])
def test_the_two_group_bayes_factor_is_welchs_noncentral_t_averaged_over_the_cauchy_prior(shift):
    first, second = DRUG_1[:7] + shift, DRUG_2
    welch = stats.ttest_ind(first, second, equal_var=False)
    t, size, df = welch.statistic, sqrt(70 / 17), welch.df
    effects = np.linspace(-4, 5, 901)
    density = stats.nct.pdf(t, df, effects * size) * stats.cauchy.pdf(effects, scale=sqrt(0.5))
    expected = integrate.simpson(density, x=effects) / stats.t.pdf(t, df)
    assert two_groups(first, second).d == approx(stats.ttest_ind(first, second).statistic / size)
    assert exp(log_bayes_factor(two_groups(first, second))) == approx(expected)


def test_the_bayes_factor_of_a_huge_sample_does_not_overflow():
    log_factor = log_bayes_factor(one_sample(np.random.default_rng(0).normal(3, 1, 5000)))
    assert isfinite(log_factor) and log_factor > 5000


@pytest.mark.parametrize("values", [[], [3.0], [0.1 + 0.2, 0.3, 0.3], [np.nan, 2.0]])
def test_too_few_or_equal_values_give_no_test(values):
    for test in (one_sample(values), two_groups(values, values)):
        assert all(map(isnan, (test.t, test.p, test.low, test.d, log_bayes_factor(test))))
    assert isnan(any_difference([one_sample(values), one_sample(DRUG_1)]).p)


def cell_scores(rng, sizes, spreads):
    cells = [(f, s) for f in ("immediate", "delayed", "counterfactual") for s in ("intra", "extra")]
    samples = [rng.normal(0, spread, size) for size, spread in zip(sizes, spreads, strict=True)]
    return samples, pd.concat(
        pd.DataFrame({"feedback": feedback, "shift": shift, "jumpstart": sample})
        for (feedback, shift), sample in zip(cells, samples, strict=True)
    )


def test_the_interaction_is_johansens_matrix_test():
    sizes = np.array([5, 9, 14, 6, 8, 20])
    samples, scores = cell_scores(np.random.default_rng(1), sizes, [1, 3, 1, 2, 4, 1])
    means = np.array([sample.mean() for sample in samples])
    variances = np.diag([sample.var(ddof=1) / len(sample) for sample in samples])
    contrast = np.kron([[1, -1, 0], [1, 0, -1]], [1, -1])
    middle = contrast.T @ np.linalg.inv(contrast @ variances @ contrast.T) @ contrast
    a = (np.diag(variances @ middle) ** 2 / (sizes - 1)).sum()
    f = means @ middle @ means / (2 + 2 * a - 6 * a / 4)
    scores = scores.assign(participant=range(len(scores))).set_index(["participant", "shift"])
    groups = scores.groupby("feedback")
    (effect,) = Measure("", "").effects(stacked(dict(iter(groups[["jumpstart"]]))))
    test = effect.between_groups()
    assert (test.f, test.df1, test.df2) == approx((f, 2, 8 / (3 * a)))
    assert test.p == approx(stats.f.sf(f, 2, 8 / (3 * a)))


def test_holms_correction_steps_down_and_skips_missing_values():
    adjusted = with_holm({"p": p} for p in (0.04, np.nan, 0.01, 0.03, 0.9))["p_holm"].tolist()
    assert adjusted == approx([0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True)


def test_fishers_test_counts_equally_likely_tables():
    assert fisher_p([[3, 1], [1, 3]]) == approx(34 / 70)
    assert fisher_p([[0, 0, 1, 0, 0, 0], [20, 20, 19, 20, 20, 20]]) == 1
    # Three drop-outs fall into the same one of three groups of ten in 3 × 120 of 4,060 ways.
    assert fisher_p([[3, 0, 0], [7, 10, 10]]) == approx(360 / 4060, abs=0.01)


def test_each_persons_tests_agree_with_scipy_on_their_trials_alone():
    rng = np.random.default_rng(2)
    person = pd.Series(["a"] * 30 + ["b"] * 12 + ["flat"] * 5 + ["once"])
    trial = person.groupby(person).cumcount() + 1
    values = (trial * 0.1 + rng.normal(size=len(person))).where(person != "flat", 0.1)
    means, trends = person_means(values, person), person_trends(values, trial, person)
    for name in "ab":
        line = stats.linregress(trial[person == name], values[person == name])
        assert list(trends.loc[name]) == approx([line.slope, line.rvalue, line.pvalue])
        assert means.at[name, "p"] == approx(stats.ttest_1samp(values[person == name], 0).pvalue)
    assert means.loc[["flat", "once"], "p"].isna().all()
    assert trends.loc[["flat", "once"], "p"].isna().all()


def test_added_variance_is_adjusted_r_squared_and_averages_zero_for_useless_predictors():
    r = stats.pearsonr(DRUG_1, DRUG_2).statistic
    share = added_variance(DRUG_2[:, None], np.empty((10, 0)), DRUG_1[:, None])
    assert share == approx(1 - (1 - r**2) * 9 / 8)
    rng = np.random.default_rng(3)
    useless = one_sample(
        [
            added_variance(np.eye(4)[rng.integers(4, size=40)], *rng.normal(size=(2, 40, 3)))
            for _ in range(1000)
        ]
    )
    assert useless.low < 0 < useless.high < 0.005


def test_chance_comes_from_each_persons_schedule_with_its_ties_and_clipping():
    trials = pd.DataFrame(
        {
            "participant": "a",
            "choice": pd.array([1, 2, None], dtype="Int64"),
            "reward": [100, 40, np.nan],
            "best": [1, 1, np.nan],
            "expected1": [130, 50, 0],
            "expected2": [50, 50, 0],
            "outcome1": [100, 60, 0],
            "outcome2": [48, 40, 0],
            "game": 1,
            "is_forced": False,
        }
    )
    expected = {"reward": 70, "chance": 62, "best": 1, "best_chance": 0.75}
    assert free(scored(trials, 2))[list(expected)].mean().to_dict() == expected
    assert best_single(trials, 2)["a"] == 80
    bare = scored(trials[["participant", "game", "choice", "reward", "is_forced"]], 2)
    assert bare[["chance", "best", "best_chance"]].isna().all(axis=None)
    assert best_single(bare, 2).isna().all()


def test_best_and_chance_count_only_the_options_on_offer():
    means = {f"expected{n}": mean for n, mean in enumerate([0.8, 0.2, 0.6, 0.4], 1)}
    offers = {"available": ["1+2", "3+4", "3+4", None], "choice": [1, 3, 4, 3]}
    rows = scored(pd.DataFrame(offers | means | {"reward": 1, "best": [1, 0, 0, 0]}), 4)
    assert rows["best"].tolist() == [1, 1, 0, 0]
    assert rows["best_chance"].tolist() == [0.5, 0.5, 0.5, 0.25]
    lopsided = scored(pd.DataFrame(offers | means | {"reward": 1, "available": "1+3"})[:1], 4)
    assert lopsided["chance"][0] == approx(0.7)


@pytest.mark.parametrize(
    ("design", "jumpstart", "asymptote"),
    [
        ((100, 50, "immediate", 10), "51–55", "91–100"),
        ((100, 50, "delayed", 10), "61–80", "91–100"),
        ((200, 100, "counterfactual", 10), "101–110", "181–200"),
        ((60, 25, "delayed", 10), "31–44", "54–60"),
        ((6, 3, "immediate", 10), "4–4", "6–6"),
        ((20, 10, "delayed", 10), "none", "19–20"),
        ((50, 50, "immediate", 10), "none", "none"),
    ],
)
def test_windows_scale_with_the_trials_after_the_shift(design, jumpstart, asymptote):
    assert list(map(str, shift.windows_for({}, *design).values())) == [jumpstart, asymptote]


@pytest.mark.parametrize("window", [Window(45, 55), Window(95, 105)])
def test_a_window_outside_the_trials_after_the_shift_is_refused(window):
    with pytest.raises(UserError, match="within trials 51-100"):
        shift.windows_for({"asymptote": window}, 100, 50, "immediate", 10)


@pytest.mark.parametrize(
    ("log10", "text"), [(0, "1.00"), (-1, "0.100"), (4.5, "3.2 × 10⁴"), (399.999, "1.0 × 10⁴⁰⁰")]
)
def test_bayes_factors_of_any_size_are_printed(log10, text):
    assert statistics.bayes_factor(log10) == text


def test_a_contrast_with_no_variance_on_one_side_takes_the_others_degrees_of_freedom():
    varied, constant = two_groups([1, 2, 4], [0, 5, 6, 9]), two_groups([1, 1], [0, 0])
    assert difference(varied, constant).df == approx(varied.df)
