"""`fit --hierarchical`, from the command to the report."""

import re

import h5netcdf
import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from click.testing import CliRunner
from pytest import approx
from scipy import stats
from scipy.special import logsumexp, ndtr

from emeraldlab import UserError, fit
from emeraldlab.cli import main
from emeraldlab.fitting.hierarchy import run as sampling
from tests.report.conftest import Report
from tests.support import groups

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MODEL, PEOPLE = "delta+softmax", 16
MU, SIGMA = np.array([-0.2, 0.5]), np.array([0.5, 0.2])
PLACES = MU + SIGMA * np.random.default_rng(0).normal(size=(PEOPLE, 2))
COLUMNS = ["participant", "game", "trial", "choice", "reward"]


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    return result.exit_code, " ".join(result.output.split())


@pytest.fixture(scope="module")
def trials():
    return groups.played(groups.bandit(25), MODEL, PLACES, games=6)


@pytest.fixture(scope="module")
def fitted(trials, tmp_path_factory):
    folder = tmp_path_factory.mktemp("group")
    trials.to_csv(folder / "trials.csv", index=False)
    models = ["--model", "random", "--model", MODEL, "--model", "win-stay+softmax"]
    options = ["--hierarchical", "--report", "--jobs", 1, "--out", folder / "fits"]
    code, output = run("fit", folder / "trials.csv", *models, *options)
    assert code == 0, output
    tables = {path.stem: pd.read_csv(path) for path in folder.glob("fits/*.csv")}
    return folder, output, tables


def test_it_finds_the_group_and_each_person(fitted):
    _, output, tables = fitted
    group = tables["group"].query("model == @MODEL")
    assert (abs(group["mu"] - PLACES.mean(0)) < 3 * group["mu_sd"]).all()
    assert (abs(group["sigma"] - PLACES.std(0, ddof=1)) < 3 * group["sigma_sd"]).all()
    assert group["median"].iloc[0] == approx(ndtr(group["mu"].iloc[0]), abs=0.01)
    assert (
        tables["group"]
        .eval("ess >= 400 and ess_tail >= 400 and r_hat <= 1.01 and converged == 1")
        .all()
    )
    people, true = tables["fits"].query("model == @MODEL"), ndtr(PLACES[:, 0])
    assert (
        (people["learning_rate_low"] < true) & (true < people["learning_rate_high"])
    ).sum() >= 13
    assert np.corrcoef(people["learning_rate"], true)[0, 1] > 0.7
    assert "can be trusted" in output and "Sums over 16 participants" in output


def test_evidence_is_the_likelihood_integrated_over_z(fitted, trials):
    tables = fitted[2]
    group = tables["group"].query("model == @MODEL")
    z = np.stack(np.meshgrid(*[np.linspace(-5, 5, 61)] * 2), -1).reshape(-1, 2)
    rate, sharpness = ndtr(group["mu"].to_numpy() + group["sigma"].to_numpy() * z).T
    for row in tables["fits"].query("model == @MODEL").head(4).itertuples():
        total = stats.norm.logpdf(z).sum(1) + 2 * np.log(10 / 60)
        for _, game in trials[trials["participant"] == row.participant].groupby("game"):
            value = np.zeros((2, len(z)))
            for choice, reward in zip(game["choice"] - 1, game["reward"], strict=True):
                total -= np.logaddexp(
                    0, 0.001 * 1e5**sharpness * (value[1 - choice] - value[choice])
                )
                value[choice] += rate * (reward - value[choice])
        assert row.log_evidence == approx(logsumexp(total), abs=4 * row.log_evidence_se)
    assert tables["fits"]["log_evidence_se"].max() < 0.1


def test_models_rank_by_ibic_and_have_frequencies(fitted, trials):
    comparison, fits = fitted[2]["comparison"].set_index("model"), fitted[2]["fits"]
    evidence = fits.groupby("model")["log_evidence"].sum()
    assert list(comparison.index) == [MODEL, "win-stay+softmax", "random"]
    assert comparison.at[MODEL, "ibic"] == approx(-2 * evidence[MODEL] + 4 * np.log(len(trials)))
    assert comparison.at["random", "ibic"] == approx(2 * len(trials) * np.log(2))
    assert comparison.at[MODEL, "protected_exceedance"] > 0.99
    assert comparison["frequency"].sum() == approx(1)


def test_the_saved_draws_give_the_tables_diagnostics(fitted):
    folder, _, tables = fitted
    with h5netcdf.File(folder / "fits" / f"draws-{MODEL}.nc") as file:
        draws = file["posterior"]
        assert draws["person"].dimensions == ("chain", "draw", "participant", "person_parameter")
        assert draws["parameter"][0] == b"learning_rate"
        ess = np.minimum(*(array_stats.ess(draws[name][:], 0, 1) for name in ("mu", "sigma")))
    assert list(tables["group"].query("model == @MODEL")["ess"]) == approx(list(ess))


def test_the_report_shows_estimates_trust_curves_and_methods(fitted):
    folder, output, tables = fitted
    page = Report(folder / "fits" / "report", output)
    assert {"models", "parameters-delta-softmax", "fitted-curves"} <= page.figures
    assert list(page.table("model-comparison")["ibic"]) == approx(
        list(tables["comparison"]["ibic"])
    )
    assert len(page.table("individual-estimates-delta-softmax")) == 2 * PEOPLE
    lowest = int(tables["group"][["ess", "ess_tail"]].min(axis=None))
    for words in ("can be trusted", "σ ~ half-N(0, 1)", "Metropolis", f"lowest ESS was {lowest}"):
        assert words in page.text
    listed = page.text.rpartition("References")[2]
    assert all(f"{name}, " in listed for name in ("Huys", "Rigoux", "Rouder", "Vehtari", "Andrieu"))


def test_a_fit_that_stops_short_says_so_everywhere(trials, report, tmp_path):
    with pytest.warns(UserWarning, match="did not converge in 20 draws"):
        result = fit(trials, MODEL, jobs=1, out=tmp_path, hierarchical=True, max_draws=20)
    for name in ("fits", "comparison", "group"):
        assert not pd.read_csv(tmp_path / f"{name}.csv")["converged"].any()
    assert result.draws[MODEL].attrs["converged"] == 0
    page = report(trials, "--fits", tmp_path)
    assert "cannot be trusted" in page.text and "without converging" in page.text

    # Separate fits take the folder over, and have frequencies too.
    assert fit(trials, MODEL, jobs=1, out=tmp_path, cuts=None).comparison["frequency"][0] == 1
    assert not [*tmp_path.glob("group*"), *tmp_path.glob("draws*"), *tmp_path.glob("cautions*")]


def test_a_model_that_did_not_converge_is_not_ranked_and_fails_the_command(fitted, tmp_path):
    options = ["--model", MODEL, "--model", "random", "--hierarchical", "--max-draws", 20]
    code, output = run("fit", fitted[0] / "trials.csv", *options, "--jobs", 1, "--out", tmp_path)
    assert code == 3 and f"{MODEL} (not converged) - - -" in output
    guessing, short = pd.read_csv(tmp_path / "comparison.csv").to_dict("records")
    assert (guessing["rank"], guessing["best_for"], guessing["frequency"]) == (1, PEOPLE, 1)
    assert pd.isna([short[k] for k in ("rank", "ibic", "best_for", "protected_exceedance")]).all()


def test_the_model_that_made_the_data_beats_one_with_an_idle_parameter(trials):
    found = groups.fit_quietly(trials, [f"{MODEL}+sticky", MODEL]).comparison
    assert found["model"][0] == MODEL and found["converged"].all()
    assert found["protected_exceedance"][0] > 0.8


def test_a_score_correlates_with_the_parameter_that_it_goes_with():
    rng, people = np.random.default_rng(2), 60
    score, z = rng.normal(size=people), rng.normal(size=(2, people))
    places = np.column_stack([-0.3 + 0.6 * (0.7 * score + 0.71 * z[0]), 0.55 + 0.15 * z[1]])
    trials = groups.played(groups.bandit(25), MODEL, places, games=4)
    trials["worry"] = score[trials["participant"].str[1:].astype(int)]
    found = groups.fit_quietly(trials, MODEL, effects={"all": "worry"}, max_draws=300).group_effects
    true = np.corrcoef(score, places.T)[0, 1:]
    assert ((found["correlation_low"] < true) & (true < found["correlation_high"])).all()
    assert found["correlation_low"][0] > 0.3


def test_an_effect_of_the_column_that_splits_people_is_the_splits_differences(trials):
    arms = trials.assign(arm=["abc"[int(code[1:]) % 3] for code in trials["participant"]])
    asked = {"learning_rate": "arm"}
    found = groups.fit_quietly(arms, MODEL, split=asked, effects=asked, max_draws=np.int64(50))
    assert list(found.group_effects["level"]) == ["b", "c"]
    assert found.group_effects["correlation"].isna().all()
    assert found.comparison["group_parameters"][0] == 8


def test_effects_between_and_within_people_and_of_a_score(report, tmp_path):
    rng, people = np.random.default_rng(1), 30
    patient, score, z = np.arange(people) % 2, rng.normal(50, 10, people), rng.normal(size=people)
    rate = -0.6 + 1.0 * patient + 0.3 * rng.normal(size=people)
    sharpness = 0.4 + 0.2 * z
    places = [np.column_stack([rate, sharpness + 0.2 * (game >= 3)]) for game in range(6)]
    trials = groups.played(groups.bandit(25), MODEL, places, games=6)
    person = trials["participant"].str[1:].astype(int)
    trials = trials.assign(
        group=np.array(["control", "patient"])[patient[person]],
        anxiety=np.where(person == 0, np.nan, score[person]),
        visit=np.where(trials["game"] <= 3, 9, 10),
    )
    effects = {"learning_rate": ["group", "anxiety"], "inverse_temperature": "visit"}
    result = groups.fit_quietly(trials, MODEL, effects=effects, out=tmp_path)
    group, anxiety, visit = result.group_effects.itertuples()
    assert (group.level, anxiety.level, visit.level) == ("patient", "", "10")
    assert 0 < group.low < 1 < group.high and 0 < visit.low < 0.2 < visit.high
    assert -0.4 < anxiety.low < 0 < anxiety.high < 0.4
    assert 0.5 < visit.correlation_low < visit.correlation and np.isnan(group.correlation)
    assert result.left_out.values.tolist() == [["p0000", "no value of anxiety"]]
    early, late = (result.fits[f"inverse_temperature[visit={level}]"] for level in (9, 10))
    assert (late > early).mean() > 0.9 and result.comparison["group_parameters"][0] == 9
    page = report(trials, "--fits", tmp_path)
    assert "learning_rate rises with group (patient − control" in page.text
    assert page.table("group-correlations")["correlation"][0] == approx(visit.correlation)


def test_priors_are_settings(trials):
    priors = {"learning_rate.mu": (1.5, 0.01), "sigma": 0.01}
    group = groups.fit_quietly(trials, MODEL, priors=priors, max_draws=100).group
    assert group["mu"][0] == approx(1.5, abs=0.05) and group["sigma"].max() < 0.1
    assert list(group["mu_prior_sd"]) == [0.01, 1]


def test_results_depend_on_the_seed_alone_and_a_stopped_run_resumes(trials, tmp_path, monkeypatch):
    def fitted(**settings):
        return groups.fit_quietly(trials, MODEL, max_draws=100, **settings)

    whole, advance, rounds = fitted(), sampling.advance, []
    pd.testing.assert_frame_equal(fitted(jobs=2).fits, whole.fits, check_exact=True)
    assert not fitted(seed=1).group.equals(whole.group)

    def stopping(work):
        rounds.append(length := work.seed[-1])
        if length == 128 and rounds.count(length) == 3:
            raise KeyboardInterrupt
        return advance(work)

    monkeypatch.setattr(sampling, "advance", stopping)
    with pytest.raises(KeyboardInterrupt):
        fitted(out=tmp_path)
    before = len(rounds)
    pd.testing.assert_frame_equal(fitted(out=tmp_path).fits, whole.fits, check_exact=True)
    assert rounds[before:] == [rounds[before - 1]] * 4
    assert not list(tmp_path.glob("unfinished*"))


def test_a_dask_cluster_gives_the_same_draws(trials):
    from distributed import LocalCluster

    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with LocalCluster(processes=False, protocol="tcp", dashboard_address=None, **settings) as own:
        there = groups.fit_quietly(trials, MODEL, max_draws=20, scheduler=own.scheduler_address)
    assert there.group.equals(groups.fit_quietly(trials, MODEL, max_draws=20).group)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--cuts all", "--cuts can only be none"),
        ("--effect learning_rate", "expected PARAMETER=COLUMN"),
        ("--effect beta=half", "no model here fits 'beta'"),
        ("--effect learning_rate=Mood", "no column 'Mood', only participant"),
        ("--effect learning_rate=reward", "must have two levels"),
        ("--effect learning_rate=game", "must have two levels"),
        ("--effect learning_rate=site", "everyone has the same site"),
        ("--effect learning_rate=participant", "16 levels among 16"),
        ("--effect learning_rate=age", "holds numbers, but also 'old'"),
        ("--effect learning_rate=side", "differ only in case"),
        ("--prior sigma=1:1", "half-normal"),
        ("--prior mu=0:0", "expected an SD from"),
        ("--prior mu=nan:1", "expected a mean"),
        ("--prior tau=1", "expected mu, sigma or effect"),
        ("--prior beta.mu=1", "no model here fits 'beta'"),
        ("--prior effect=2", "differs between people"),
        ("--effect learning_rate=code", "give --missing -999"),
        ("--split learning_rate=half+mood", "no column 'mood'"),
        ("--retest", "with --retest two"),
        ("--max-draws 3", "expected 20 to"),
    ],
)
def test_mistakes_are_named(trials, tmp_path, options, words):
    few = trials.loc[trials["trial"] < 3, COLUMNS]
    person = few["participant"].str[1:].astype(int)
    few = few.assign(site="here", half=person % 2, age=person.astype(str).replace("3", "old"))
    few["code"] = (person + 10).replace(12, -999)
    few.assign(side=np.array(["Left", "left"])[person % 2]).to_csv(tmp_path / "t.csv", index=False)
    words_before = ["fit", tmp_path / "t.csv", "--model", MODEL, "--out", tmp_path / "fits"]
    for check in ([], ["--check"]):
        code, output = run(*words_before, "--hierarchical", *options.split(), *check)
        assert code != 0 and words in output


def test_a_check_fits_and_writes_nothing(fitted, tmp_path):
    code, output = run("fit", fitted[0] / "trials.csv", "--check", "--out", tmp_path / "fits")
    assert code == 0 and "models to 16 participants" in output and not [*tmp_path.iterdir()]


def test_an_effect_needs_a_hierarchical_fit(trials):
    with pytest.raises(UserError, match="Add --hierarchical"):
        fit(trials, MODEL, effects={"learning_rate": "game"})


def test_recover_sets_hierarchical_fits_beside_separate_ones(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('name = "short"\n[task]\ntype = "bandit"\ntrials = 40\n')
    options = ["--hierarchical", "--max-draws", 100, "--agents", 20, "--jobs", 1]
    code, output = run(
        "recover", study, "--model", MODEL, "--model", "random", *options, "--out", tmp_path / "out"
    )
    assert code == 0 and re.search(r"\d from separate fits", output), output
    assert "did not converge" in output
    found = pd.read_csv(tmp_path / "out/parameters.csv").query("parameter == 'learning_rate'")
    together, alone = ((found[name] - found["true"]).std() for name in found.filter(like="recov"))
    assert together < alone
    confusion = pd.read_csv(tmp_path / "out/confusion.csv").query("simulated == fitted")
    assert confusion["share"].min() > 0.5
    for name in ("parameters", "correlations", "trade_offs", "confusion"):
        assert pd.read_csv(tmp_path / f"out/{name}.csv")["converged"].min() == 0
    assert "not all fits converged" in (tmp_path / "out/confusion.svg").read_text("utf-8")
