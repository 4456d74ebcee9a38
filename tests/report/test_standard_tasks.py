"""Each task's main results, on choices so simple that the right numbers can be worked out."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import emeraldlab
from emeraldlab.core.episode import Episode
from emeraldlab.data.sources.opening import open_data
from emeraldlab.report.datasets import arrange
from emeraldlab.report.measures import Measure, stacked
from emeraldlab.report.models.agents import OWN, Replay
from emeraldlab.report.models.fits import attach
from emeraldlab.report.scoring import free
from emeraldlab.report.tasks import grid
from emeraldlab.report.tasks.bandit import BanditReport, around, rates
from emeraldlab.report.tasks.planets import PlanetsCostsReport
from emeraldlab.report.tasks.two_step import TwoStepReport, effects, stay_rates
from emeraldlab.study.loading.loader import build_study, load_study
from tests.support.figures import blank_figures

pytestmark = pytest.mark.filterwarnings("error")
REPORTS = {
    "two-step": TwoStepReport,
    "planets-costs": PlanetsCostsReport,
    "probabilistic-reversal": BanditReport,
}


def only_group(**columns):
    frame = pd.DataFrame({"participant": "a"} | columns)
    return arrange(open_data(frame), "test").groups[0].trials


def horizon_game(forced, paid, free, horizon):
    """The first free choice is `free`, and the later ones are its opposite."""
    choices = [*forced, free, *[3 - (free or 1)] * (horizon - 1)]
    rewards = [paid[choice - 1] if choice else None for choice in choices]
    flags = [1] * 4 + [0] * horizon
    return pd.DataFrame({"horizon": horizon, "forced": flags, "choice": choices, "reward": rewards})


@blank_figures(but=("first-free-choice", "choice-curves"))
def test_the_first_free_choice_is_compared_between_horizons(report):
    explores = {1: [0, 1, 1], 6: [2, 2, 4]}
    people = []
    for person in range(3):
        games = [
            horizon_game([1, 2, 2, 1], (50, 50), 1, 6),
            horizon_game([1, 2, 2, 2], (9, 5), None, 6),
        ]
        for horizon, number in product(explores, range(4)):
            rare = 1 + (number >= explores[horizon][person])
            games.append(horizon_game([2, 1, 2, 2], (40, 60), rare, horizon))
            games.append(horizon_game([1, 2, 1, 2], (40, 60), 1 + (number > 0), horizon))
        people.append(
            pd.concat(games, keys=range(1, 19), names=["game"]).assign(participant=person)
        )
    page = report(pd.concat(people).reset_index("game"))
    means = page.table("first-free-choice-means", "measure", "horizon")["mean"]
    assert means.tolist() == approx([2 / 12, 8 / 12, 0.25, 0.25])
    tests = page.table("first-free-choice-tests", "measure")
    t = stats.ttest_rel(explores[6], explores[1]).statistic
    assert tests.at["Chose the less-seen option", "t"] == approx(t)
    assert f"t(2) = {t:.2f}" in page.text and "choice-curves" in page.figures
    assert "Forced trials did not count" in page.text and "Wilson, R. C." in page.text


def test_what_cannot_be_reported_is_refused(report):
    trials = pd.DataFrame({"participant": "a", "choice": [1, 2], "reward": [1e300, 0]})
    assert "has a reward of 1e+300" in report.refusal(trials)
    assert "1 made no choice" in report.refusal(trials.assign(reward=1, forced=1))


def test_stay_rates_skip_missed_trials_and_give_the_interaction():
    group = only_group(
        choice=[1, 1, 2, 1, 1, 1, 2, 2, 1],
        state=[1, 2, 2, 2, 1, 1, 2, 2, 1],
        choice2=[1, 1, 1, 1, 1, None, 1, 1, 1],
        reward=[1, 1, 0, 0, 0, None, 1, 1, 0],
    )
    assert stay_rates(group).loc["a"].unstack().tolist() == approx([2 / 3, 0, 0, 1])
    assert effects(group).loc["a"].tolist() == approx([-1 / 6, 5 / 3])


@pytest.mark.parametrize("recorded", [False, True])
def test_mirrored_states_leave_the_interaction_as_it_is(recorded):
    trials = emeraldlab.simulate("two-step", "random", agents=4).query("practice == 0")
    trials = trials[["participant", "choice", "state", "choice2", "reward"]]
    common = (trials["choice"] == trials["state"]).astype(int)
    mirrored = trials["participant"].isin(trials["participant"].unique()[:2])
    other = trials.assign(state=trials["state"].mask(mirrored, 3 - trials["state"]))
    expected = effects(only_group(**trials))
    assert effects(only_group(**other, **{"common": common} if recorded else {})).equals(expected)
    turned = effects(only_group(**trials, common=1 - common))
    assert turned.iloc[:, 1].tolist() == approx((-expected.iloc[:, 1]).tolist())


def test_switches_count_within_games_and_after_wins_and_losses():
    group = only_group(
        game=[1, 1, 1, 1, 1, 2, 2, 2],
        choice=[1, 1, 2, 2, 1, 2, None, 1],
        reward=[1, -1, -1, 1, 1, 1, None, 1],
    )
    assert rates(group).loc["a"][["Switch rate", "Win-stay", "Lose-shift"]].tolist() == [
        0.5,
        0.5,
        0.5,
    ]


def test_trials_are_counted_from_each_reversal_up_to_the_next():
    first_pays = np.repeat([0.7, 0.3, 0.7], [3, 2, 2])
    choice = np.array([1, 2, 1, 1, 2, 2, 1])
    best = ((choice == 1) == (first_pays > 0.5)) * 1
    columns = {"choice": choice, "reward": 0, "best": best, "expected1": first_pays}
    near = around(only_group(**columns, expected2=1 - first_pays))
    by_distance = near.groupby("x")["y"].agg(list).to_dict()
    assert by_distance == {-3: [1], -2: [0, 0], -1: [1, 1], 0: [0, 0], 1: [1, 1]}
    drifting = columns | {"expected1": np.linspace(0, 1, 7), "expected2": 0.5}
    assert around(only_group(**drifting)).empty


def test_moves_on_a_grid_are_steps_along_rows_and_columns():
    group = only_group(
        width=3, height=2, forced=[1, 0, 0, 0], choice=[1, 6, 5, 5], reward=[1, 4, 9, 8]
    )
    moves = grid.moves(group)
    assert moves["y"].tolist() == [3, 1, 0]
    assert moves["chance"].tolist() == approx([9 / 6, 9 / 6, 7 / 6])
    assert free(group)["reward"].mean() == 7


@blank_figures(but="within")
def test_a_condition_that_changes_between_games_gets_a_paired_test(report):
    rng = np.random.default_rng(0)
    rewards = rng.normal(size=(6, 2, 5)) + rng.normal(0, 20, (6, 1, 1)) + [[0], [1]]
    cells = pd.MultiIndex.from_product([range(6), ["gain", "loss"], range(1, 6)])
    trials = cells.to_frame(False, ["participant", "condition", "trial"])
    trials = trials.assign(game=trials["condition"], choice=[1, 2] * 30, reward=rewards.ravel())
    test = report(trials).table("within-tests").iloc[0]
    means = rewards.mean(axis=2)
    assert (test["t"], test["df"]) == approx((stats.ttest_rel(*means.T[::-1]).statistic, 5))


@pytest.mark.parametrize("shift_within", [True, False])
def test_shifts_and_feedback_within_people_are_paired(shift_within):
    values = np.random.default_rng(1).normal(size=(8, 2, 2))
    cells = pd.MultiIndex.from_product([range(8), ["immediate", "delayed"], ["intra", "extra"]])
    scores = cells.to_frame(False, ["participant", "feedback", "shift"]).assign(
        jumpstart=values.ravel()
    )
    gaps = values[:, 1] - values[:, 0]
    cost, gap = stats.ttest_rel(*values[:, 0].T), stats.ttest_rel(*gaps.T)
    if not shift_within:
        scores = scores[(scores["participant"] < 4) == (scores["shift"] == "intra")]
        cost = stats.ttest_ind(values[:4, 0, 0], values[4:, 0, 1], equal_var=False)
        gap = stats.ttest_ind(gaps[:4, 0], gaps[4:, 1], equal_var=False)
    groups = dict(
        iter(scores.set_index(["participant", "shift"]).groupby("feedback")[["jumpstart"]])
    )
    (effect,) = Measure("", "", shared_people=True).effects(stacked(groups))
    assert effect.test("immediate").p == approx(cost.pvalue)
    assert effect.test("delayed", "immediate").t == approx(gap.statistic)


@blank_figures()
def test_the_summary_claims_no_exploration_where_one_option_is_safe(report):
    trials = emeraldlab.simulate("two-arm", "delta+softmax", agents=3)
    trials = trials[["participant", "game", "choice", "reward"]]
    page = report(trials.assign(reward=trials["reward"].where(trials["choice"] == 1, 0)))
    assert "Exploration One option always paid the same" in page.text


@blank_figures(but=("choice-against-v", "probit", "rates"))
def test_the_probit_weights_find_the_exploration_that_agents_were_given(report):
    given = {"weight_value": 0.1, "weight_directed": 0.2, "weight_random": 0, "noise_variance": 10}
    page = report(emeraldlab.simulate("two-arm", "mean-tracker+probit", given, agents=12))
    tests = page.table("probit-tests", "measure")
    assert tests.at["Directed", "ci_low"] < 0.2 < tests.at["Directed", "ci_high"]
    assert tests.at["Directed", "p"] < 0.001 < tests.at["Random", "p"]
    assert "choice-against-v" in page.figures


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("two-step", {}),
        ("planets-costs", {}),
        ("probabilistic-reversal", {"reverse_after_correct": 2, "forced_trials": 2}),
    ],
)
def test_the_same_choices_on_a_persons_recovered_schedule_earn_what_they_did(preset, settings):
    study = build_study({"name": "a", "preset": preset, "task": {"trials": 30, **settings}})
    study = study.select(study.main.name)
    data = open_data(emeraldlab.simulate(study, "random", agents=1), study=study)
    rows = arrange(data, "test").groups[0].trials
    plan = REPORTS[preset](None).planned(data.task, rows).trials()
    steps = map(
        Episode(data.task, plan).answer, rows.filter(["choice", "choice2"]).to_numpy(int).flat
    )
    earned = [outcome.reward for outcome in steps if outcome.played]
    assert earned == rows["reward"].tolist()
    assert REPORTS[preset](None).planned(data.task, rows[["choice", "reward"]]) is None


def test_the_methods_of_a_fixed_schedule_speak_of_no_draws(tmp_path):
    (tmp_path / "means.csv").write_text("1,2,3,4\n" * 300)
    (tmp_path / "study.toml").write_text('name="a"\npreset="restless"\ntask.means_file="means.csv"')
    said = BanditReport(None).settings_sentences(list(load_study(tmp_path).tasks.values()))
    assert said.startswith("The options’ means followed a fixed schedule. Rewards had")


@pytest.mark.parametrize("preset", ["two-step", "probabilistic-reversal"])
def test_fitted_agents_meet_the_sides_that_people_did(preset, tmp_path):
    study = build_study({"name": "a", "preset": preset, "task": {"trials": 30}})
    study, sided = study.select(study.main.name), {"side_bias": 20}
    trials = emeraldlab.simulate(study, "random+side", sided, agents=2)
    emeraldlab.fit(trials, "random+side", params=sided, jobs=1, out=tmp_path, cuts=None)
    dataset = arrange(open_data(trials, study=study), "test")
    [fits] = attach([tmp_path], [dataset])
    group, report = dataset.groups[0], REPORTS[preset](None)
    replay = Replay(fits, group, report, np.random.default_rng(0))
    agents = replay.trials(fits.table)
    assert replay.kind == OWN
    first_runs = agents[agents["participant"].str.endswith(" 0")]
    assert first_runs["choice"].tolist() == group.trials["choice"].tolist()
