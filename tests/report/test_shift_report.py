import pytest
from pytest import approx
from scipy import stats

from emeraldlab.study.loading.loader import load_study
from tests.support.client import Participant, write_study
from tests.support.figures import blank_figures
from tests.support.scripted import scripted_trials
from tests.support.server import API_TOKEN

pytestmark = pytest.mark.filterwarnings("error")


def transfers_only_when_shown_everything(task, trial):
    return 0.1 + 0.8 * (trial > 50) * (task.shift == "intra") * (task.feedback == "counterfactual")


@pytest.fixture(scope="module")
def trials():
    return scripted_trials(load_study("shift"), 12, transfers_only_when_shown_everything)


def window_means(trials, feedback, first, last, measure="best"):
    rows = trials[(trials["feedback"] == feedback) & trials["trial"].between(first, last)]
    means = rows.groupby(["shift", "participant"])[measure].mean()
    return means["intra"], means["extra"]


@blank_figures()
def test_neither_an_extra_column_nor_a_missed_trial_moves_the_windows(report, trials):
    bare = trials[trials["feedback"] == "immediate"].drop(columns="shift_trial").assign(trials=60)
    missed = (bare["participant"] == bare["participant"].iloc[0]) & (bare["trial"] == 51)
    bare.loc[missed, ["choice", "reward", "best"]] = None
    windows = "on trials 51–55 under immediate feedback, and the asymptote on trials 91–100."
    assert windows in report(bare).text


def test_each_feedback_has_its_window_and_the_planted_interaction_is_found(report, trials):
    page = report(trials)
    found = page.table("transfer-tests", "measure", "group")
    for window, feedback, first, last in (
        ("Jumpstart", "counterfactual", 51, 55),
        ("Jumpstart", "delayed", 61, 80),
        ("Asymptote", "immediate", 91, 100),
    ):
        test = stats.ttest_ind(*window_means(trials, feedback, first, last), equal_var=False)
        expected = [test.statistic, *test.confidence_interval()]
        assert list(found.loc[(window, feedback), ["t", "ci_low", "ci_high"]]) == approx(expected)
    assert (page.table("transfer-by-group")["p"] < 0.01).all()
    pairs = page.table("transfer-differences", "measure", "first", "second").loc["Asymptote"]
    assert pairs.at[("immediate", "counterfactual"), "ci_high"] < 0
    assert pairs.at[("immediate", "delayed"), "p"] > 0.05
    curves = page.table("learning-curves")
    assert list(curves["panel"].unique()) == ["immediate", "delayed", "counterfactual"]


@blank_figures()
def test_a_file_without_the_shift_trial_or_best_choices_uses_features_and_rewards(report, trials):
    rows = trials[trials["feedback"] == "immediate"]
    bare = rows.filter(regex="^(participant|trial|option.*|choice|reward|shift)$")
    page = report(bare, "--jumpstart", "52-60")
    intra, extra = window_means(trials, "immediate", 52, 60, "reward")
    assert page.table("transfer-tests")["difference"][0] == approx(intra.mean() - extra.mean())
    assert "trials 52–60 under immediate" in page.text
    assert "Chance is unknown" in page.text


@blank_figures(but="learning-curves")
def test_games_without_a_shift_give_a_curve_within_games(report, trials):
    rows = trials[(trials["trial"] <= 40) & (trials["participant"] < "p003")]
    bare = rows.filter(regex="^(participant|trial|option.*|choice|reward)$")
    page = report(bare.assign(game=(bare["trial"] - 1) // 20))
    assert page.table("learning-curves")["x_high"].max() == 20
    assert "no transfer to measure" in page.text


@pytest.mark.parametrize(
    ("window", "message"), [("40-55", "within trials 51-100"), ("55", "expected FIRST-LAST")]
)
def test_an_impossible_window_is_refused(report, trials, window, message):
    assert message in report.refusal(trials, "--jumpstart", window)


def test_data_of_two_tasks_are_refused(report, trials):
    planets = scripted_trials(load_study("planets-binary"), 1, lambda *_: 0)
    assert "one task, but the data hold shift and planets" in report.refusal(trials, planets)


def test_a_live_study_with_empty_conditions_and_unfinished_sessions(report, serve, tmp_path):
    server = serve(write_study(tmp_path, tables="[task]\ntrials = 12\ndelay = 2"), workers=1)
    Participant(server.http, "pilot", "finishes").play()
    Participant(server.http, "pilot", "finishes too").play()
    Participant(server.http, "pilot", "leaves").play(8).post("withdrawal")
    Participant(server.http, "pilot", "has not begun")
    page = report(f"{server.url}/api/v1/studies/pilot/trials.csv", "--token", API_TOKEN)
    flow = page.table("sample", "group")
    assert len(flow) == 6 and (flow["analysed"] == 0).sum() == 4
    assert list(flow[["enrolled", "playing", "withdrew", "analysed"]].sum()) == [4, 1, 1, 2]
    for sentence in (
        "Nobody can be analysed in",
        "There were 12 trials.",
        "After trial 6 all features",
        "The pay was 2.00 USD plus a bonus of 0.01 USD per unit of reward (at most 1.00).",
        "Malloy, T., Seow, R., & Gonzalez, C. (2025)",
    ):
        assert sentence in page.text
    assert "not from participants" not in page.text and API_TOKEN not in page.html
