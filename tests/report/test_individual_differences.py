"""Parameters against questionnaire scores and across visits, and what the summary says of them."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import emeraldlab
from emeraldlab.data import bundle
from emeraldlab.study.loading.loader import build_study
from tests.support.figures import blank_figures

MODEL, PEOPLE, CARELESS = "delta+softmax", 44, 12
ITEMS = [{"id": "tense", "prompt": "Tense?"}, {"id": "check", "prompt": "Say 0.", "expected": "0"}]
PARTS = [
    {"name": "game", "preset": "two-arm", "rounds": 10},
    {"name": "mood", "scale": {str(n): f"Level {n}" for n in range(10)}, "items": ITEMS},
]


def share(folder, study, trials, people):
    (folder / "data").mkdir(parents=True)
    trials.to_csv(folder / bundle.table_path(study.name, "trials"), index=False)
    people = people.assign(participant=trials["participant"].unique(), status="finished")
    people.to_csv(folder / bundle.table_path(study.name, "participants"), index=False)
    versions = [{"version": 1, "study": study.document()}]
    (folder / bundle.VERSIONS).write_text(json.dumps({"versions": versions}))
    return folder


@pytest.fixture(scope="module")
@blank_figures(but="score")
def page(report, tmp_path_factory):
    """The score goes with the learning rate. The careless choose noisily, and score high."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("shared")
    study, careless = build_study({"name": "worry", "part": PARTS}), np.arange(PEOPLE) < CARELESS
    scores = np.where(careless, rng.integers(8, 10, PEOPLE), rng.integers(0, 7, PEOPLE))
    rates = np.where(careless, 0.3, 0.08 + 0.09 * scores)
    values = [
        {
            "learning_rate": rate,
            "inverse_temperature": 0.06 if is_careless else rng.uniform(0.3, 0.6),
        }
        for rate, is_careless in zip(rates, careless, strict=True)
    ]
    trials = emeraldlab.simulate(study, MODEL, values, PEOPLE).assign(source="person")
    people = pd.DataFrame(
        {"mood_tense": scores, "mood_score": scores, "mood_check": 0, "flags": ""}
    )
    people.loc[:7, "flags"], people.loc[8 : CARELESS - 1, "mood_check"] = "too_fast", 5
    people["bonus"], people["currency"] = [1, 100] * (PEOPLE // 2), ["USD", "JPY"] * (PEOPLE // 2)
    share(folder, study, trials, people)
    emeraldlab.fit(folder, MODEL, jobs=1, cuts=None, out=folder / "fits")
    return report(folder, "--fits", folder / "fits")


def test_a_correlation_that_careless_people_fake_goes_when_they_do(page):
    found = page.table("score-mood_score-tests", "parameter", "sample")
    faked, real = found.loc["inverse_temperature"], found.loc["learning_rate"]
    assert faked.at["Everyone", "ci_high"] < 0 < faked.at["Without the flagged", "ci_high"]
    assert real.at["Without the flagged", "ci_low"] > 0.5
    assert faked["n"].tolist() == [PEOPLE, PEOPLE - CARELESS]
    assert "score-mood_score" in page.figures
    assert page.table("score-mood_score")["flagged"].sum() == 2 * CARELESS


@blank_figures()
def test_people_are_plotted_from_a_fit_without_the_score_even_after_one_with_it(report, tmp_path):
    study, scores = build_study({"name": "worry", "part": PARTS}), np.arange(12)
    values = [{"learning_rate": 0.1 + 0.05 * score} for score in scores]
    trials = emeraldlab.simulate(study, MODEL, values, len(scores))
    share(tmp_path, study, trials, pd.DataFrame({"mood_score": scores, "flags": ""}))
    plain = emeraldlab.fit(tmp_path, MODEL, jobs=1, hierarchical=True).fits["learning_rate"]
    asked = {"hierarchical": True, "effects": {"all": "mood_score"}, "out": tmp_path / "fits"}
    pulled = emeraldlab.fit(tmp_path, MODEL, jobs=1, **asked).fits["learning_rate"]
    points = report(tmp_path, "--fits", tmp_path / "fits").table("score-mood_score")
    plotted = list(points.loc[points["parameter"] == "learning_rate", "y"])
    assert plotted == approx(list(plain), abs=0.015)
    assert plotted != approx(list(pulled), abs=0.015)
    with pytest.raises(emeraldlab.UserError, match="Did you mean 'mood_score'"):
        emeraldlab.fit(tmp_path, MODEL, hierarchical=True, effects={"all": "mood"})


def test_the_methods_count_the_flagged_and_name_the_intervals(page):
    assert (
        "12 failed an attention check or raised a quality flag (8 too_fast and 4 att" in page.text
    )
    table = page.html.partition('aria-labelledby="table-score-mood_score-tests"')[2]
    assert "95% credible interval" in table.partition("</thead>")[0]


def test_bonuses_are_not_averaged_across_currencies(page):
    assert "was 100.00 JPY (22 participants) and 1.00 USD (22 participants)" in page.text


@blank_figures()
def test_a_parts_groups_are_not_named_by_another_parts_condition(report, tmp_path):
    parts = [{"name": n, "preset": "restless", "task": {"trials": 6}} for n in ("one", "two")]
    study = build_study({"name": "a", "part": parts, "conditions": {"two.drift_sd": [1, 5]}})
    trials = emeraldlab.simulate(study, "random", agents=2)
    page = report(share(tmp_path, study, trials, pd.DataFrame({"device": ["phone"] * 4})))
    assert page.table("one-rewards")[["group", "n"]].to_numpy().tolist() == [["a", 4]]
    assert page.table("two-rewards")["group"].tolist() == ["drift_sd=1", "drift_sd=5"]


@blank_figures(but=("one-game", "within"))
def test_two_visits_of_our_own_are_one_sample_with_paired_tests(report, tmp_path):
    study = build_study({"name": "first", "preset": "restless", "task": {"trials": 10}})
    first, second = (emeraldlab.simulate(study, "random", agents=6, seed=n) for n in (1, 2))
    first = first.assign(source="person")
    second = second.assign(source="person", participant=first["participant"], study="second")
    second.loc[second["participant"] == second["participant"][0], "status"] = "withdrew"
    page = report(first, second)
    gains = [
        (t["reward"] - t.filter(regex=r"^outcome\d").mean(axis=1))
        .groupby(t["participant"])
        .mean()[1:]
        for t in (first, second)
    ]
    assert page.table("within-tests")["t"][0] == approx(stats.ttest_rel(*gains[::-1]).statistic)
    assert page.table("retest")["r"][0] == approx(np.corrcoef(gains)[0, 1])
    assert "We analysed 6 participants. 5 of them made both visits" in page.text
    emeraldlab.fit(first, "random", jobs=1, cuts=None, out=tmp_path)
    assert "fit FIRST SECOND --retest" in report.refusal(first, second, "--fits", tmp_path)


@blank_figures()
def test_two_labs_who_use_the_same_codes_are_not_paired(report):
    rewards = np.random.default_rng(0).normal(size=(2, 4, 3))
    rows = pd.DataFrame({"participant": np.repeat([1, 2, 3, 4], 3), "choice": [1, 2] * 6})
    page = report(*(rows.assign(reward=each.ravel()) for each in rewards))
    expected = stats.ttest_ind(*rewards.mean(axis=2), equal_var=False).statistic
    assert page.table("chance-differences")["t"][0] == approx(expected)
    assert "4 participant codes in common" in page.output


@pytest.mark.parametrize(
    ("gaps", "said"),
    [
        ([-3] * 11 + [90], "suits 11 of 12 best. It is not the leader because BIC adds up"),
        ([0.1] * 7 + [-9] * 5, f"suits 5 of 12 best. {MODEL} suits 7 best, but only narrowly"),
    ],
)
@blank_figures()
def test_the_summary_explains_where_its_counts_of_models_disagree(report, tmp_path, gaps, said):
    trials = emeraldlab.simulate(
        build_study({"name": "a", "preset": "two-arm", "rounds": 1}), MODEL, agents=12
    )
    fits = emeraldlab.fit(trials, [MODEL, "random"], jobs=1, cuts=None, out=tmp_path).fits
    fits["bic"] = 50.0
    fits.loc[fits["model"] == "random", "bic"] += gaps
    fits.to_csv(tmp_path / "fits.csv", index=False)
    text = report(trials, "--fits", tmp_path).text
    assert "The most frequent model is random" in text and said in text


@blank_figures()
def test_nothing_is_promised_without_the_flagged_when_that_is_everyone(report, tmp_path):
    study = build_study({"name": "a", "preset": "restless", "task": {"trials": 6}})
    trials = emeraldlab.simulate(study, "random", agents=3).assign(source="person")
    page = report(share(tmp_path, study, trials, pd.DataFrame({"flags": ["too_fast"] * 3})))
    assert "Everyone analysed was flagged" in page.text
    assert "is also given without them" not in page.text
    assert "a trials file does not say who was flagged" in report(trials).text
