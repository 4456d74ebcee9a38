import shutil
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

import emeraldlab
from emeraldlab.report.statistics import rank_correlation
from tests.support.figures import blank_figures

EXAMPLE = Path(__file__).parents[2] / "examples" / "reversal"
TWIN = """

class Twin(RescorlaWagner):
    name = "twin"
"""


def table(out, name):
    return pd.read_csv(out / f"{name}.csv")


def section(printed, heading):
    return next(part for part in printed.split("\n\n") if part.startswith(heading))


@pytest.mark.usefixtures("pdfs")
def test_distinct_models_and_their_temperatures_are_recovered(run, out):
    printed = run("recover", "planets-binary", "--model gp-rbf+poi --model kalman+poi --agents 20")
    parameters, confusion = table(out, "parameters"), table(out, "confusion")
    assert list(parameters.columns[:4]) == ["model", "parameter", "true", "recovered"]
    assert list(confusion.columns) == ["simulated", "fitted", "share"]
    assert set(parameters.groupby(["model", "parameter"]).size()) == {20}
    assert confusion.groupby("simulated")["share"].sum().tolist() == pytest.approx([1, 1])
    assert (confusion.query("simulated == fitted")["share"] >= 0.8).all()

    chosen = "model == 'gp-rbf+poi' and parameter == 'temperature'"
    rows, (found,) = parameters.query(chosen), table(out, "correlations").query(chosen)["spearman"]
    assert found == pytest.approx(stats.spearmanr(rows["true"], rows["recovered"]).statistic)
    assert "gp-rbf+poi: temperature" in section(printed, "Parameters that it recovers\n")
    assert "gp-rbf+poi fits" in section(printed, "Models that it tells apart")
    assert "kalman+poi" in section(printed, "Models whose agents were not shown to beat chance")
    assert section(printed, "True values") in (out / "summary.txt").read_text("utf-8")
    for figure in ("parameters", "confusion"):
        assert "kalman+poi" in (out / f"{figure}.svg").read_text("utf-8")
        assert (out / f"{figure}.pdf").read_bytes().startswith(b"%PDF")


@blank_figures()
def test_a_parameter_without_influence_is_named_as_lost(run, study):
    # Binary contexts lie at least 2 apart, so all length scales this short act alike.
    options = "--model gp-rbf+poi --agents 40 --range length_scale=0.05:0.2"
    printed = run("recover", study("planets-binary", "[task]\ntrials = 40"), options)
    assert "length_scale" in section(printed, "Parameters that this design cannot recover")


@blank_figures()
def test_a_users_identical_models_cannot_be_told_apart(run, tmp_path, out):
    folder = shutil.copytree(EXAMPLE, tmp_path / "mine")
    with (folder / "model.py").open("a", encoding="utf-8") as file:
        file.write(TWIN)
    printed = run("recover", folder, "--agents 2 --param inverse_temperature=5 --jobs 2")
    assert table(out, "confusion")["share"].tolist() == [0.5] * 4
    assert "twin is taken for rescorla-wagner (50%)" in printed
    assert set(table(out, "parameters")["parameter"]) == {"learning_rate"}


def test_conditions_are_kept_apart_and_an_unused_parameter_is_left_out(run, study, out):
    design = '[task]\ntrials = 40\n[conditions]\nfeedback = ["immediate", "counterfactual"]'
    run("recover", study("shift", design), "--model frl --agents 4")
    counts = table(out, "correlations").set_index(["parameter", "condition"])["n"].sort_index()
    assert counts["retention"].to_dict() == {"all": 4, "feedback=immediate": 4}
    assert counts["learning_rate", "all"] == 8


@blank_figures()
def test_agents_depend_on_the_seed_but_not_on_the_other_models(run, study, out):
    file, found = study("planets-binary", "[task]\ntrials = 30"), []
    for options in ("", "--model kalman+poi", "--seed 1"):
        run("recover", file, f"{options} --model gp-rbf+poi --agents 2")
        found.append(table(out, "parameters").query("model == 'gp-rbf+poi'")["recovered"].tolist())
    assert found[0] == found[1] != found[2]


@blank_figures()
def test_a_pilots_fits_give_the_models_and_the_true_values(run, study, tmp_path, out):
    file, pilot = study("planets-binary", "[task]\ntrials = 30"), tmp_path / "pilot"
    trials = emeraldlab.simulate(file, "gp-rbf+poi", agents=3)
    fits = emeraldlab.fit(trials, ["gp-rbf+poi", "kalman+poi"], jobs=1, out=pilot, cuts=None).fits
    run("recover", file, f"--pilot {pilot} --agents 4")
    true = table(out, "parameters").query("parameter == 'temperature'")
    assert set(true["model"]) == {"gp-rbf+poi", "kalman+poi"}
    assert set(true["true"].round(9)) <= set(fits["temperature"].round(9))
    best = fits.groupby("model")["bic"].mean().idxmin()
    printed = run("power", file, f"--pilot {pilot} --sizes 5 --agents 30 --studies 20")
    assert f"{best}: " in printed
    assert "from the pilot's 3 people" in printed


def test_one_agent_with_nothing_left_to_fit_still_gives_the_files(run, out):
    options = "--model mean-tracker+pmu --agents 1 --param noise_variance=9"
    assert "verdicts are rough" in run("recover", "planets-binary", options)
    assert table(out, "parameters").empty
    assert table(out, "confusion")["share"].tolist() == [1]


def test_two_agents_prove_no_recovery(run, out):
    run("recover", "planets-binary", "--model gp-rbf+poi --agents 2")
    assert set(table(out, "correlations")["verdict"]) == {"not tested"}


def test_a_few_agents_in_perfect_order_leave_doubt():
    rho, low, high = rank_correlation(pd.Series(range(5)), pd.Series(range(5)))
    assert (rho, high) == pytest.approx((1, 1))
    assert low < 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--agents 0", "--agents"),
        ("--agents 99999999", "allows at most"),
        ("--model wibble", "Did you mean 'wibl'"),
        ("--model ibl --param noise=0.25", "noise must be 0"),
        ("--model frl --range wrl:retention=0.1:0.2", "Nor is it a model of this run: frl"),
        ("--model frl --bounds decay=0:1", "frl has no parameter 'decay'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, out, options, message):
    assert message in run("recover", "shift", options, status=1)
    assert not out.exists()
