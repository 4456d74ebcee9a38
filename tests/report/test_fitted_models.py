import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from emeraldlab import fit, simulate
from emeraldlab.core.formatting import MISSING
from emeraldlab.report.tasks.planets import PlanetsReport
from emeraldlab.study.loading.loader import build_study
from tests.support.figures import blank_figures

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MODELS = ["gp-rbf+ucb", "gp-linear+ucb", "mean-tracker+ucb"]
EXAMPLE = Path(__file__).parents[2] / "examples" / "reversal"


def study_of(name, temperature, folder):
    design = build_study({"name": name, "preset": "planets-binary", "task": {"trials": 60}})
    trials = simulate(design, "gp-rbf+ucb", {"temperature": temperature}, agents=6, seed=len(name))
    result = fit(trials, MODELS, jobs=1, out=folder / name, cuts=[30, 60])
    return trials, folder / name, result


@pytest.fixture(scope="module")
def careful(tmp_path_factory):
    return study_of("careful", 0.3, tmp_path_factory.mktemp("fits"))


@pytest.fixture(scope="module")
def careless(tmp_path_factory):
    return study_of("careless", 2, tmp_path_factory.mktemp("fits"))


@pytest.fixture(scope="module")
@blank_figures(but=("chance", "models", "parameters", "fitted"))
def both(report, careful, careless):
    # Each folder finds its own data, whatever the order.
    return report(careful[0], careless[0], "--fits", careless[1], "--fits", careful[1])


def test_the_comparison_is_fits_own_and_families_are_paired_over_people(both, careful):
    ours, theirs = both.table("model-comparison-1"), careful[2].comparison
    assert list(ours["model"]) == list(theirs["model"])
    for column in ("bic", "pseudo_r2", "pseudo_r2_floored"):
        assert list(ours[column]) == approx(list(theirs[column]))
    bic = careful[2].fits.pivot(index="participant", columns="model", values="bic")
    test = stats.ttest_rel(bic[MODELS[2]], bic[MODELS[:2]].mean(axis=1))
    contrasts = both.table("contrasts-bic-1", "contrast")
    assert set(contrasts.index) == {"Contextual against context-blind", "RBF against linear kernel"}
    assert contrasts.at["Contextual against context-blind", "t"] == approx(test.statistic)
    assert test.statistic > 3
    assert "come from simulated agents" in both.text and "We fitted 3 models" in both.text


def test_families_hold_only_models_that_have_a_counterpart():
    models = ["gp-rbf+ucb", "gp-rbf+poi", "kalman+poi"]
    families = PlanetsReport().contrasts(models)
    assert families["Contextual against context-blind"] == (["gp-rbf+poi"], ["kalman+poi"])
    assert families["ucb against the other rules"] == (["gp-rbf+ucb"], ["gp-rbf+poi"])


def test_parameters_are_compared_across_studies_on_their_own_scale(both, careful, careless):
    logs = [
        np.log10(study[2].fits.query("model == 'gp-rbf+ucb'")["temperature"])
        for study in (careful, careless)
    ]
    found = both.table("parameters-gp-rbf-ucb-by-group", "measure")
    expected = stats.ttest_ind(*logs, equal_var=False).pvalue
    assert found.at["temperature (log₁₀)", "p"] == approx(expected)
    assert "Pseudo-R²" in found.index


def test_fits_at_a_bound_are_counted_in_whole_numbers_and_not_for_derived_values(both):
    estimates = both.table("parameter-estimates")
    assert estimates["at_a_bound"].isna().equals(estimates["parameter"] == "noise_sd_points")
    cells = re.findall(
        r">([^<>]*)</td></tr>", both.html.partition('"table-parameter-estimates">\n')[2]
    )
    assert all(re.fullmatch(rf"\d+|{MISSING}", cell) for cell in cells[: len(estimates)]) and cells


def test_the_generating_models_simulated_curve_follows_its_agents(both):
    means = both.table("fitted-curves").groupby(["panel", "player"])["mean"].mean()
    assert means["careful", "Observed"] > means["careless", "Observed"] + 6
    for study in ("careful", "careless"):
        assert means[study, "gp-rbf+ucb"] == approx(means[study, "Observed"], abs=3)


def test_fits_of_other_trials_are_refused(report, careful, careless):
    trials, folder, _ = careful
    assert "hold no participant sim-" in report.refusal(careless[0], "--fits", folder)
    shorter = trials[trials["trial"] < 60]
    assert "59 choices, but 60 were fitted" in report.refusal(shorter, "--fits", folder)
    same_codes = careless[0].assign(participant=trials["participant"])
    assert "but the fits say" in report.refusal(same_codes, "--fits", folder)
    assert "already goes with" in report.refusal(trials, "--fits", folder, "--fits", folder)


def test_a_wrong_folder_table_or_model_is_named(report, careful, tmp_path):
    trials, folder, _ = careful
    assert "There is no" in report.refusal(trials, "--fits", tmp_path)
    assert "holds fits of kalman+poi" in report.refusal(
        trials, "--fits", folder, "--model", "kalman+poi"
    )
    broken = shutil.copytree(folder, tmp_path / "broken")
    pd.read_csv(folder / "fits.csv").iloc[1:].to_csv(broken / "fits.csv", index=False)
    assert "one fit of each model" in report.refusal(trials, "--fits", broken)


def test_fits_that_lack_a_value_or_a_prediction_are_refused(report, careful, tmp_path):
    trials, folder, result = careful
    broken = shutil.copytree(folder, tmp_path / "broken")
    result.fits.drop(columns="length_scale").to_csv(broken / "fits.csv", index=False)
    assert "no column 'length_scale'" in report.refusal(trials, "--fits", broken)
    # Only once the respelt header has been read can the predictions be found wanting.
    result.fits.rename(columns=str.upper).to_csv(broken / "fits.csv", index=False)
    last = result.predictions["participant"].iloc[-1]
    result.predictions.query("participant != @last").to_csv(broken / "predictions.csv", index=False)
    assert f"has 0 held-out choices of {last}" in report.refusal(trials, "--fits", broken)


@blank_figures()
def test_people_excluded_or_added_since_the_fit_are_accounted_for(report, careful, careless):
    trials, folder, result = careful
    first = trials["participant"][0]
    late = careless[0].head(60).assign(study="careful", participant="late")
    changed = pd.concat([trials, late], ignore_index=True)
    changed.loc[changed["participant"] == first, "status"] = "excluded"
    page = report(changed, "--fits", folder)
    kept = result.fits[result.fits["participant"] != first].groupby("model")["bic"].mean()
    assert page.table("model-comparison", "model")["bic"].to_dict() == approx(kept.to_dict())
    assert "lack 1 participant whom the fits do not cover: late" in page.output
    assert f"not used: {first}" in page.text


def test_one_person_in_each_shift_condition_with_no_held_out_choices(report, tmp_path):
    design = build_study({"name": "x", "preset": "shift", "task": {"trials": 30, "delay": 5}})
    trials = simulate(design, "frl", agents=1)
    fit(trials, ["frl", "wrl"], jobs=1, out=tmp_path, cuts=None)
    page = report(trials, "--fits", tmp_path, "--model", "frl")
    assert list(page.table("contrasts-bic")["contrast"]) == ["wrl against frl"]
    assert page.table("fitted-curves")["panel"].nunique() == 6
    estimates = page.table("parameter-estimates", "model", "parameter")
    assert estimates.at[("frl", "retention"), "n"] == 4
    assert "seudo-R²" not in page.text


@blank_figures()
def test_a_users_own_task_and_model_get_the_generic_report(report, tmp_path):
    trials = simulate(EXAMPLE, "rescorla-wagner", agents=3)
    fit(trials, jobs=1, out=tmp_path, cuts=None, study=EXAMPLE)
    page = report(trials, "--fits", tmp_path, "--study", EXAMPLE)
    assert page.figures >= {"reward-over-trials", "parameters-rescorla-wagner", "fitted-curves"}
    assert (page.table("chance-tests", "measure").loc[["Reward − chance"], "difference"] > 0).all()
    assert "chose among 2 options" in page.text and "Schulz" not in page.text


@blank_figures()
def test_one_command_draws_a_users_model_and_says_what_was_held_out(report, tmp_path):
    design = build_study({"name": "a", "preset": "two-arm", "rounds": 3})
    trials = simulate(design, "delta+softmax", agents=3)
    model = f"{EXAMPLE / 'model.py'}+softmax"
    assert report.run("fit", trials, "--model", model, "--report", "--out", tmp_path).exit_code == 0
    assert (tmp_path / "report" / "figures" / "fitted-curves.svg").exists()
    page = (tmp_path / "report" / "index.html").read_text()
    assert "30 held-out choices of each participant, each game from a fit to the others" in page
