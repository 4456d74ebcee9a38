"""`fit --retest`, and parameters that are split in a hierarchical fit."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from emeraldlab import UserError, predict
from emeraldlab.fitting.hierarchy import run as hierarchy
from tests.fitting.test_fitting_a_group import MODEL, run
from tests.report.conftest import Report
from tests.support import groups
from tests.support.client import Participant, write_study
from tests.support.server import API_TOKEN

PEOPLE = 50
Z = np.random.default_rng(0).normal(size=(3, PEOPLE))
RATES = -0.3 + 0.7 * np.array([Z[0], 0.85 * Z[0] + 0.53 * Z[1]]) + [[0], [0.4]]
SHARPNESS = 0.55 + 0.2 * np.array([Z[2], np.roll(Z[2], 1)])


@pytest.fixture(scope="module")
def visits():
    """The first five people do not return, and the last two come only the second time."""
    first, second = (
        groups.played(groups.bandit(25), MODEL, np.column_stack(places), 5, seed)
        for seed, places in enumerate(zip(RATES, SHARPNESS, strict=True))
    )
    return first[first["participant"] < "p0048"], second[second["participant"] > "p0004"]


def test_the_command_finds_each_parameters_correlation_between_visits(visits, tmp_path):
    files = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for trials, file in zip(visits, files, strict=True):
        trials.to_csv(file, index=False)
    options = ["--retest", "--model", MODEL, "--report", "--jobs", 1, "--out", tmp_path / "fits"]
    with patch.object(hierarchy, "fit_group", wraps=hierarchy.fit_group) as fit_group:
        code, output = run("fit", *files, *options)
    assert code == 0 and "43 people made both visits" in output, output
    rate, sharpness = pd.read_csv(tmp_path / "fits/group_effects.csv").itertuples()
    assert (rate.parameter, rate.column, rate.baseline, rate.level) == (
        "learning_rate",
        "visit",
        1,
        2,
    )
    for found, true in ((rate, RATES), (sharpness, SHARPNESS)):
        assert found.correlation_low < np.corrcoef(true)[0, 1] < found.correlation_high
        assert found.low < np.diff(true.mean(1)) < found.high
    assert rate.correlation_low > sharpness.correlation and rate.low > 0

    fits = pd.read_csv(tmp_path / "fits/fits.csv")
    assert len(fits) == PEOPLE and fits["trials"].value_counts().to_dict() == {250: 43, 125: 7}
    assert fits["learning_rate[visit=2]"].isna().tolist() == [True] * 5 + [False] * 45
    page = Report(tmp_path / "fits/report", output)
    assert any(name.startswith("stability") for name in page.figures)
    assert "Each level of visit had its own μ and σ" in page.text
    # The report's own probit model is fitted to each person, as its methods say.
    assert "Probit weights" in page.text and fit_group.call_count == 1


def test_export_addresses_and_share_folders_give_the_same_correlations(serve, tmp_path):
    top = "rounds = 2\ntask.trials = 15\n"
    first = write_study(tmp_path, "first", "two-arm", top)
    server = serve(
        first, write_study(tmp_path, "second", "two-arm", top + 'follows.study = "first"')
    )
    for study, people in ("first", 5), ("second", 4):
        for n in range(people):
            Participant(server.http, study, f"person {n}").play()
        assert server.run("share", study, "--out", f"shared-{study}").returncode == 0
    found = []
    for place in (f"{server.url}/api/v1/studies/{{}}/trials.csv", f"{tmp_path}/shared-{{}}"):
        sources = [place.format("first"), place.format("second")]
        settings = {"retest": True, "max_draws": 20, "token": API_TOKEN}
        result = groups.fit_quietly(sources, MODEL, **settings)
        assert result.fits["trials"].value_counts().to_dict() == {60: 4, 30: 1}
        found.append(result.group_effects["correlation"].tolist())
    assert len(found[0]) == 2 and found[0] == approx(found[1])


def test_a_split_has_a_mu_and_sigma_for_each_level_and_their_differences(visits):
    trials = visits[0][visits[0]["participant"] < "p0010"]
    trials = trials.assign(third=np.array(["a", "b", "c"])[trials["trial"] % 3])
    result = groups.fit_quietly(trials, MODEL, split={"learning_rate": "third"}, max_draws=100)
    group, effects = result.group.set_index("parameter"), result.group_effects
    mu = group["mu"][[f"learning_rate[third={level}]" for level in "abc"]].to_numpy()
    assert effects[["level", "baseline"]].to_numpy().tolist() == [["b", "a"], ["c", "a"]]
    assert list(effects["estimate"]) == approx(mu[1:] - mu[0]) and group["sigma"].is_unique
    assert effects["correlation"].isna().all()


def test_a_split_parameter_has_a_reliability_at_each_level(visits):
    both = [trials[trials["participant"].between("p0005", "p0012")] for trials in visits]
    both = [trials.assign(half=np.where(trials["trial"] % 2, "odd", "even")) for trials in both]
    split = {"learning_rate": "half"}
    result = groups.fit_quietly(both, MODEL, retest=True, split=split, max_draws=20)
    assert result.group_effects.dropna(subset="correlation")["parameter"].tolist() == [
        *("learning_rate[half=even]", "learning_rate[half=odd]", "inverse_temperature")
    ]
    joined = pd.concat(
        each.assign(visit=n, game=each["game"] + 5 * n) for n, each in enumerate(both, 1)
    )
    found = predict(joined, fits=result.fits).groupby("participant")["log_likelihood"].sum()
    assert list(found) == approx(list(result.fits["log_likelihood"]))


def test_two_data_need_retest(visits):
    with pytest.raises(UserError, match="with --retest two"):
        groups.fit_quietly(list(visits), MODEL)
