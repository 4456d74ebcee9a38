"""Expected values from scikit-learn, SciPy's quadrature and PyIBL, at their stated tolerances."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import emeraldlab
from emeraldlab.agents.playing import Player, play_games
from emeraldlab.data.sources.opening import open_data
from emeraldlab.fitting.likelihood import Surface
from emeraldlab.fitting.people import people_in
from emeraldlab.models.parameters import parameter_values
from emeraldlab.tasks.shift.task import Shift
from tests.models.reference.instances import InstanceLearner, WeightedInstanceLearner
from tests.support.models import PAPER_MODELS

DATA = Path(__file__).parent / "data"
PLANETS = json.loads((DATA / "planet_oracle.json").read_text())["datasets"][0]
SHIFT = json.loads((DATA / "shift_oracle.json").read_text())
REFERENCE = pd.read_csv(DATA / "shift_reference.csv")
RENAMED = {"theta1": "slope_variance", "theta2": "origin"}


def columns(table, prefix):
    return table.filter(regex=rf"^{prefix}\d$").to_numpy()


@pytest.fixture(scope="module")
def data():
    trials = pd.DataFrame(PLANETS["contexts"], columns=["s1", "s2", "s3"]).assign(
        participant="a", trial=range(1, 13), choice=PLANETS["choices"], reward=PLANETS["rewards"]
    )
    return open_data(trials)


@pytest.mark.parametrize("rule", ["UCB", "PoI", "EXI", "PMU"])
@pytest.mark.parametrize("case", PLANETS["cases"], ids=lambda case: case["name"])
def test_planet_models_match_the_oracle(data, case, rule):
    expected = case["rules"][rule]
    model = PAPER_MODELS[f"{case['learner'].replace('_', '-')}+{rule.lower()}"]
    params = {RENAMED.get(name, name): value for name, value in case["parameters"].items()}
    params |= expected["parameters"] | {key: case[key] for key in ("reward_offset", "reward_scale")}
    found = emeraldlab.predict(data, model, params)

    tight = {"atol": 1e-8, "rtol": 1e-7}
    np.testing.assert_allclose(columns(found, "mean"), case["mean"], **tight)
    np.testing.assert_allclose(columns(found, "variance"), case["variance"], **tight)
    per_choice = {"atol": 1e-5, "rtol": 0} if rule == "PMU" else tight
    np.testing.assert_allclose(columns(found, "p"), expected["probabilities"], **per_choice)
    overall = {"atol": 12e-3, "rtol": 0} if rule == "PMU" else tight
    if rule != "PMU" or expected["min_p_choice"] >= 1e-3:
        np.testing.assert_allclose(-found["log_likelihood"].sum(), expected["nll"], **overall)

    values = parameter_values(model, params)
    surface, prefixes = Surface(model, next(people_in(data)), values, {}), np.arange(1, 13)
    totals = surface.heights(np.empty((1, 0)), [(length, 12) for length in prefixes])[0]
    chances = np.exp(np.diff(totals, prepend=0))
    chosen = np.array(expected["probabilities"])[range(12), np.array(PLANETS["choices"]) - 1]
    np.testing.assert_allclose(chances, chosen.clip(1e-5), **per_choice)


def shift_trials(scenario):
    feedback, outcomes = scenario.split("_")
    rows = []
    for trial in SHIFT["trials"]:
        paid = trial[f"{outcomes}_outcomes"]
        row = {"trial": trial["trial"], "choice": trial["choice"] + 1}
        for number, option in enumerate(trial["options"], 1):
            for dimension, code in zip(SHIFT["dimensions"], option, strict=True):
                row[f"option{number}_{dimension}"] = f"v{code}"
            row[f"outcome{number}"] = paid[number - 1]
        rows.append(row | {"reward": paid[trial["choice"]]})
    delay = SHIFT["parameters"]["delay_block"]
    return pd.DataFrame(rows).assign(participant="a", feedback=feedback, delay=delay)


class FixedWeights(InstanceLearner):
    name = "fixed-weights"

    def weights(self, dimensions):
        return dict(zip(SHIFT["dimensions"], SHIFT["parameters"]["fixed_weights"], strict=True))


@pytest.mark.parametrize("scenario", SHIFT["expected"])
@pytest.mark.parametrize(
    ("model", "weights"), [("ibl", "unit"), (FixedWeights, "fixed"), ("wibl", "mi")]
)
def test_blended_values_match_the_oracle(scenario, model, weights):
    stated = SHIFT["parameters"]
    params = {name: stated[name] for name in ("decay", "mismatch_penalty", "noise")}
    params["blend_temperature"] = stated["temperature"]
    if model == "wibl":
        params["attention_gain"] = stated["tau_w"]
    found = emeraldlab.predict(shift_trials(scenario), model, params)
    rows = [row[f"blended_{weights}_weights"] for row in SHIFT["expected"][scenario]]
    expected = [row or [np.nan] * 3 for row in rows]
    np.testing.assert_allclose(columns(found, "mean"), expected, 0, SHIFT["tolerance_abs"])
    assert (columns(found, "p")[[row is None for row in rows]] == 1 / 3).all()


@pytest.mark.parametrize("scenario", SHIFT["expected"])
def test_mutual_information_and_its_weights_match_the_oracle(scenario):
    found = []

    class Watched(WeightedInstanceLearner):
        name = "watched"

        def predict(self, trial, observation):
            weights = self.weights(SHIFT["dimensions"])
            found.append([[self.information(name) for name in weights], list(weights.values())])
            return super().predict(trial, observation)

    emeraldlab.predict(shift_trials(scenario), Watched)
    expected = [[row["mi_nats"], row["mi_weights"]] for row in SHIFT["expected"][scenario]]
    np.testing.assert_allclose(found, expected, 0, SHIFT["tolerance_abs"])


@pytest.mark.parametrize("name", REFERENCE["model"].unique())
def test_simulated_agents_match_the_reference_within_sampling_error(name):
    model, rng, deviations = PAPER_MODELS[name], np.random.default_rng(1), []
    values = parameter_values(model)
    cells = REFERENCE[REFERENCE["model"] == name].groupby(["feedback", "shift"])
    for (feedback, shift), windows in cells:
        task = Shift(feedback=feedback, shift=shift)
        games = play_games(
            task, model, [Player(values, rng, task.generate(rng)) for _ in range(200)]
        )
        best = (games.schedule.expected.argmax(axis=1) + 1 == games.choice).reshape(200, -1)
        for window in windows.itertuples():
            shares = best[:, window.first_trial - 1 : window.last_trial].mean(axis=1)
            error = np.hypot(shares.std(ddof=1) / np.sqrt(len(shares)), window.se)
            deviations.append((shares.mean() - window.p_best) / error)
    assert len(deviations) == 18
    assert np.abs(deviations).max() < 3.8
    assert np.sqrt(np.mean(np.square(deviations))) < 1.6
