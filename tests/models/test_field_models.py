"""Models of cues, offers, losses, stakes and times, against slow versions and closed forms."""

from functools import cache
from math import tanh
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.integrate import quad

import emeraldlab
from emeraldlab import UserError
from emeraldlab.agents.model_lookup import one_model, several_models
from emeraldlab.agents.playing import Player, play_games, play_stepwise
from emeraldlab.cli import main
from emeraldlab.data.sources.opening import open_data
from emeraldlab.models.parameters import parameter_values
from emeraldlab.models.rules import DriftDiffusion
from emeraldlab.study.loading.loader import load_study
from tests.models.reference.field import LEARNERS, log_likelihoods

OPTIONS = (1, 2, 3, 4)
ADD_ONS = ["prospect", "sensitivity", "relative", "range", "fictitious", "stakes", "bias", "trace"]
MODELS = [
    *(name if name in ("orl", "rlwm") else f"{name}+softmax" for name in LEARNERS),
    *(f"delta+softmax+{name}" for name in ADD_ONS),
    "delta+softmax+sensitivity+bias+pavlovian+lapse",
    "delta-unchosen+softmax+prospect+fictitious+relative+range+trace",
    "orl+prospect+bias+lapse",
    "delta+ddm",
    "hgf+ddm+stakes",
]
TABLES = ["probabilistic-selection", "gain-loss", "range", "go-no-go", "working-memory", "iowa"]
TABLES += ["volatility", "wins-and-losses"]


def generated(seed, in_pairs=False, count=120):
    """Rows in which the cue, the offer and the kind of feedback all change from trial to trial."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(count):
        size = 2 if in_pairs else rng.choice([2, 2, 3, 4])
        offered = tuple(sorted(rng.choice(OPTIONS, size, replace=False).tolist()))
        stakes = {n: float(rng.choice([-2, 1, 2, 3])) for n in OPTIONS}
        choice, loss = int(rng.choice(offered)), float(rng.choice([0, 0, 1.5]))
        outcomes = {n: stakes[n] * (rng.random() < 0.6) - loss * (n == choice) for n in OPTIONS}
        rows.append(
            SimpleNamespace(
                game=1 + (number >= 80),
                cue=str(rng.choice(["x", "y", "z"][: 2 if number >= 80 else 3])),
                feedback=str(rng.choice(["immediate", "counterfactual", "none"])),
                rt_ms=np.nan if rng.random() < 0.05 else float(rng.integers(100, 4000)),
                hidden=int(rng.random() < 0.1),
                **{"offered": offered, "choice": choice, "loss": loss},
                **{"stakes": stakes, "outcomes": outcomes},
            )
        )
    return rows


def as_file(rows):
    return pd.DataFrame(
        {"participant": "a", "trial": number, "reward": row.outcomes[row.choice]}
        | {"available": "+".join(map(str, row.offered))}
        | {k: x for k, x in vars(row).items() if k not in ("offered", "stakes", "outcomes")}
        | {f"outcome{n}": row.outcomes[n] for n in row.offered}
        | {f"stake{n}": row.stakes[n] for n in row.offered}
        for number, row in enumerate(rows, 1)
    )


@cache
def opened(seed, in_pairs):
    rows = generated(seed, in_pairs)
    return rows, open_data(as_file(rows))


def drawn_values(model, rng):
    values = {"reward_offset": 0.0, "reward_scale": 2.0, "initial_value": 0.3, "error_scale": 1.5}
    values |= {"good_chance": rng.uniform(0.6, 0.9), "capacity": rng.uniform(1, 3)}
    values |= {"tonic_volatility": rng.uniform(-4, -1), "boundary": rng.uniform(0.8, 3)}
    return {each.name: values.get(each.name, rng.uniform(0.1, 0.5)) for each in model.parameters}


@pytest.mark.parametrize("name", MODELS)
def test_each_model_follows_its_slow_version(name):
    for seed in range(3):
        rows, data = opened(seed, in_pairs="ddm" in name)
        values = drawn_values(one_model(name, data.task), np.random.default_rng(seed))
        if seed and "learning_rate" in values:
            values |= {"learning_rate[cue=x]": 0.8}
        found = emeraldlab.predict(data, name, values)
        scores, errors = log_likelihoods(rows, name, values)
        np.testing.assert_allclose(found["log_likelihood"], scores, atol=1e-9)
        np.testing.assert_allclose(found["prediction_error"], errors, atol=1e-9)


def test_the_gaussian_filter_believes_what_pyhgf_does():
    """From pyhgf 0.2.12, with its standard updates."""
    wins = pd.DataFrame({"participant": "a", "choice": 1, "reward": [1, 1, 0, 1, 1, 1, 0, 0, 0]})
    given = {"tonic_volatility": -2, "meta_volatility": 0.5}
    found = emeraldlab.predict(wins, "hgf", given, options=[1, 2])["mean1"]
    expected = [0.5, 0.62472526, 0.7112599, 0.53236642, 0.6524459, 0.73211218, 0.78646699]
    np.testing.assert_allclose(found, [*expected, 0.59659535, 0.43093138], atol=1e-8)


@pytest.mark.parametrize(("drift", "boundary"), [(0.01, 1), (1.2, 1.8), (-2.5, 0.6), (0.4, 4)])
def test_the_diffusion_has_the_closed_forms_chance_and_mean_time(drift, boundary):
    p = SimpleNamespace(drift_scale=1, boundary=boundary, non_decision=0.3, outliers=0)

    def moment(option, power):
        def term(t):
            return t**power * DriftDiffusion.density(option, t, [drift, 0], None, p)

        return quad(term, 0.3, 150, points=[0.31, 0.4, 1, 5, 20], limit=400)[0]

    upper = (1 + tanh(drift * boundary / 2)) / 2
    assert (moment(0, 0), moment(1, 0)) == pytest.approx((upper, 1 - upper), abs=1e-8)
    assert DriftDiffusion.chance(0, [drift, 0], None, p) == pytest.approx(upper)
    mean_time = 0.3 + boundary / (2 * drift) * tanh(drift * boundary / 2)
    assert moment(0, 1) + moment(1, 1) == pytest.approx(mean_time, abs=1e-7)


def test_diffusing_agents_take_those_times_and_a_fit_finds_their_parameters():
    idle = {"drift_scale": 0, "boundary": 1.4, "non_decision": 0.3, "outliers": 0}
    times = emeraldlab.simulate("two-arm", "delta+ddm", idle, agents=20)["rt_ms"] / 1000
    assert times.mean() == pytest.approx(0.3 + 1.4**2 / 4, abs=3 * times.sem())
    assert times.min() > 0.3
    true = {"learning_rate": 0.3, "drift_scale": 0.12, "boundary": 1.8, "non_decision": 0.4}
    trials = emeraldlab.simulate("two-arm", "delta+ddm", true, agents=6)
    fits = emeraldlab.fit(trials, "delta+ddm", cuts=None, jobs=1).fits
    assert fits[list(true)].median().to_dict() == pytest.approx(true, rel=0.25)
    with pytest.raises(UserError, match="cannot be compared"):
        emeraldlab.fit(trials, ["delta+ddm", "delta+softmax"])


@pytest.mark.parametrize("preset", TABLES)
def test_a_presets_agents_learn_and_their_file_gives_back_their_probabilities(preset):
    study = load_study(preset)
    task = next(iter(study.tasks.values()))
    models = several_models(None, task)
    assert [model.name for model in models] == task.models
    for model in models[:-1]:
        values, schedule = parameter_values(model), task.generate(np.random.default_rng(0))
        fast, slow = (
            way(task, model, [Player(values, np.random.default_rng(1), schedule)])
            for way in (play_games, play_stepwise)
        )
        assert fast.choice.tolist() == slow.choice.tolist()
    data = open_data(emeraldlab.simulate(study, models[0], agents=8), study=study)
    found = emeraldlab.predict(data, models[0])
    assert data.notes == []
    chances = found.filter(regex=r"^p\d").to_numpy()
    entropy = np.sum(chances * np.log(np.where(chances > 0, chances, 1)), axis=1)
    surprise = found["log_likelihood"] - entropy
    assert abs(surprise.mean()) < 3.5 * surprise.sem()
    assert entropy.mean() > -np.log((chances > 0).sum(axis=1)).mean() + 0.02


def test_a_rate_for_unchosen_options_is_fitted_only_where_they_are_taught():
    table = as_file(generated(0))
    partial = table.assign(feedback="immediate", participant="b")
    both = pd.concat([table, partial])
    for name, expected in (("delta-unchosen", [3, 2]), ("delta-unchosen+fictitious", [3, 3])):
        assert emeraldlab.fit(both, name, cuts=None, jobs=1).fits["parameters"].tolist() == expected


@pytest.mark.parametrize("name", ["decay", "win-loss", "orl", "rlwm", "delta+prospect"])
def test_models_of_gains_and_losses_count_from_zero_on_any_task(name):
    assert parameter_values(one_model(name, "planets"))["reward_offset"] == 0


@pytest.mark.parametrize("name", ["orl", "delta+softmax+prospect"])
def test_models_of_unit_outcomes_fit_alike_in_dollars_and_in_cents(name):
    trials = emeraldlab.simulate("iowa", name, agents=2)
    bare = trials[["participant", "choice"]]
    scores = [
        emeraldlab.predict(bare.assign(reward=trials["reward"] * unit), name)[
            "log_likelihood"
        ].sum()
        for unit in (0.01, 0.1, 1, 100)
    ]
    assert scores == pytest.approx([scores[0]] * 4)


def test_a_start_value_that_is_set_does_not_count_from_a_guessed_offset():
    bare = pd.DataFrame({"participant": "a", "choice": [1, 2] * 10, "reward": [1, 0, 0, 1] * 5})
    given = {"initial_value": 0.5, "learning_rate": 0.5}
    assert emeraldlab.predict(bare, "delta", given)["mean1"][1] == 0.75
    assert emeraldlab.predict(bare, "delta", given | {"reward_offset": 0.5})["mean1"][1] == 0.5
    assert emeraldlab.predict(bare, "delta", {"learning_rate": 0.5})["mean1"][1] == 0.25


def test_every_model_passes_verify():
    result = CliRunner().invoke(
        main, ["verify", *(name for name in MODELS if len(name) < 50)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
