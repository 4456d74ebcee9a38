import numpy as np
import pytest
from pytest import approx
from scipy import stats

from emeraldlab.study.loading.loader import build_study, load_study
from tests.support.figures import blank_figures
from tests.support.scripted import scripted_trials

pytestmark = pytest.mark.filterwarnings("error")
BARE = ["participant", "trial", "s1", "s2", "s3", "choice", "reward"]


@pytest.fixture(scope="module")
def trials():
    """Twelve learners: p000 is excluded, and p001 withdrew after 40 trials."""
    rows = scripted_trials(load_study("planets-binary"), 12, lambda _, trial: trial / 150)
    rows.loc[rows["participant"] == "p000", "status"] = "excluded"
    rows.loc[rows["participant"] == "p001", "status"] = "withdrew"
    return rows[(rows["participant"] != "p001") | (rows["trial"] <= 40)]


@pytest.fixture(scope="module")
def full(report, trials):
    return report(trials, "--study", "planets-binary")


def gains(rows):
    chance = rows[["outcome1", "outcome2", "outcome3", "outcome4"]].mean(axis=1)
    return (rows["reward"] - chance).groupby(rows["participant"]).mean()


def test_finishers_are_tested_against_their_own_chance_and_against_fifty(full, trials):
    finishers = trials[trials["status"] == "finished"]
    means = finishers.groupby("participant")["reward"].mean()
    summary = full.table("rewards").iloc[0]
    assert list(summary[["n", "mean_reward", "sd"]]) == approx([10, means.mean(), means.std()])
    assert summary["people_above_chance"] == 10
    assert summary["chance_of_best"] == approx(0.4375, abs=0.03)
    tests = full.table("chance-tests", "measure")["t"]
    assert tests["Reward − chance"] == approx(stats.ttest_1samp(gains(finishers), 0).statistic)
    assert tests["Reward − 50"] == approx(stats.ttest_1samp(means, 50).statistic)
    assert "Cauchy prior of scale √2/2" in full.text and "stands in for" in full.text


def test_learning_is_found_overall_and_in_each_person(full, trials):
    curve = trials[trials["status"] == "finished"].groupby("trial")["reward"].mean()
    correlations = full.table("correlations", "measure")
    assert correlations.at["Mean reward", "curve_r"] == approx(
        np.corrcoef(curve.index, curve)[0, 1]
    )
    assert correlations.at["Share of best choices", "rising"] == 10
    safe = full.table("slopes-tests").iloc[-1]
    assert safe["measure"] == "Share of safe-planet choices, change per 100 trials"
    assert safe["ci_low"] < -0.25 * 100 / 150 < safe["ci_high"] < 0
    assert full.table("reward-over-trials")["mean"][0] == approx(curve[:5].mean())


def test_choices_are_counted_in_each_context(full, trials):
    rows = trials.query("status == 'finished' and s1 == 1 and s2 == 1 and s3 == -1")
    shares = full.table("choices-by-context", "s1", "s2", "s3").loc[(1, 1, -1)]
    assert shares["planet2"] == approx((rows["choice"] == 2).mean())
    assert shares["choices"] == len(rows)


def test_the_results_are_repeated_with_those_left_out(full, trials):
    effects = full.table("exclusion-effects", "sample")
    assert effects["n"].to_dict() == {
        "Without the excluded": 10,
        "With the excluded": 11,
        "Everyone": 12,
    }
    with_excluded = gains(trials[trials["status"] != "withdrew"]).mean()
    assert effects.at["With the excluded", "difference"] == approx(with_excluded)
    assert "Left out 1 (excluded): p000" in full.output


def test_published_results_stand_apart_with_their_caveat(full):
    assert list(full.table("published-rewards")["mean_reward"]) == [66.78]
    before, _, published = full.text.rpartition("Published results")
    assert "66.78" not in before and "context, not targets" in published


@blank_figures(but=("chance", "choices-by-factor"))
def test_a_changed_design_lists_its_departures_and_shows_no_published_result(report, tmp_path):
    (tmp_path / "study.toml").write_text(
        'name = "short"\npreset = "planets-linear"\n[task]\ntrials = 20\nnoise_sd = 8\n'
    )
    rows = scripted_trials(load_study(tmp_path), 3, lambda *_: 0.5).assign(source="bot")
    page = report(rows, "--study", tmp_path)
    assert "trials is 20; the paper has 150." in page.text and "noise (SD 8)" in page.text
    assert "Published" not in page.text
    assert "choices-by-factor" in page.figures
    assert "come from bots, not from participants" in page.text and "recruited" not in page.text
    assert "Data from bots" in (page.folder / "figures/chance.svg").read_text("utf-8")


@blank_figures()
def test_a_bare_file_gives_all_it_can_and_the_previous_contexts_sway_is_found(report, full, trials):
    late = trials[BARE].copy()
    # These players often answer the context of the trial before.
    late["choice"] = late.groupby("participant")["choice"].shift(fill_value=1)
    page = report(late)
    assert list(page.table("chance-tests")["measure"]) == ["Reward − chance", "Reward − 50"]
    assert page.table("rewards")["chance"][0] == 50
    assert page.figures == full.figures - {"best-over-trials"}
    assert "Departures: unknown" in page.text and "Published" not in page.text
    for found, swaying, idle in (
        (page, "Previous context", "Current context"),
        (full, "Current context", "Previous context"),
    ):
        sway = found.table("previous-trial-tests", "measure")
        assert sway.at[swaying, "ci_low"] > 5
        assert sway.at[idle, "ci_low"] < 0 < sway.at[idle, "ci_high"]


@pytest.mark.parametrize(
    ("people", "length", "reason"), [(1, 1, "too few participants"), (3, 8, "all values are equal")]
)
def test_one_choice_or_no_variance_gives_a_report_without_tests(report, people, length, reason):
    study = build_study({"name": "x", "preset": "planets-binary", "task": {"trials": length}})
    page = report(scripted_trials(study, people, lambda *_: 0)[BARE].assign(choice=4, reward=50))
    assert f"no test: {reason}" in page.text
    assert page.table("chance-tests")["p"].isna().all()


def test_someone_in_two_conditions_is_refused(report, trials):
    message = report.refusal(trials.assign(condition=trials["trial"] > 75))
    assert "'p000' is in several conditions" in message


def test_windows_are_refused_for_another_task(report, trials):
    assert "no such window" in report.refusal(trials, "--jumpstart", "51-55")
