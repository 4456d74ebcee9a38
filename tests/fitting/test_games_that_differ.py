"""Each game is scored by what it offered, whatever a person's other games or a study say."""

import warnings
from math import log

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import emeraldlab
from emeraldlab import AdaptiveTask, Briefing, Column, Schedule, Task, UserError
from emeraldlab.agents.model_lookup import one_model
from emeraldlab.data.sources.opening import open_data
from emeraldlab.fitting.maximum_likelihood.estimation import plans_for
from emeraldlab.fitting.people import people_in
from emeraldlab.study.loading.loader import build_study
from emeraldlab.tasks import registry
from emeraldlab.tasks.shift.task import Shift
from tests.report.conftest import report  # noqa: F401
from tests.support.figures import blank_figures

WITHIN = [
    ("planets-costs", "travel_cost", [0, 40], "kalman+safe"),
    ("two-arm", "centre", [-50, 50], "kalman+ucb"),
]


def design(preset, trials=12, **keys):
    return build_study({"name": "a", "preset": preset, "task": {"trials": trials}} | keys)


def total(trials, model, params=None, **reading):
    return emeraldlab.predict(trials, model, params, **reading)["log_likelihood"].sum()


@pytest.mark.parametrize(("preset", "setting", "levels", "model"), WITHIN)
def test_a_setting_that_varies_within_people_reaches_the_model(preset, setting, levels, model):
    study = design(preset, rounds=2, within={setting: levels}, with_practice=False)
    trials = emeraldlab.simulate(study, model, agents=1)

    def game_by_game(params=None):
        return sum(total(rows, model, params) for _, rows in trials.groupby("game"))

    assert total(trials, model) == approx(game_by_game())
    found = emeraldlab.fit(trials, model, jobs=1, cuts=None).fits.iloc[0]
    fitted = {name: found[name] for name in found["fitted"].split()}
    assert found["log_likelihood"] == approx(game_by_game(fitted))
    data = open_data(trials)
    [plan] = plans_for([one_model(model, data.task)], {}, {}, None, 0)
    for_sampler = plan.likelihoods(list(people_in(data)))
    assert for_sampler(np.array([list(fitted.values())]), [0])[0] == approx(game_by_game(fitted))


@blank_figures(but="costs")
def test_agents_meet_each_games_own_cost_unless_one_is_set(report):  # noqa: F811
    study = design("planets-costs", 30, rounds=2, within={"travel_cost": [0, 900]})

    def moves(trials):
        moved = trials.groupby(["participant", "game"])["choice"].diff().fillna(0) != 0
        return moved.groupby(trials["travel_cost"]).any().tolist()

    trials = emeraldlab.simulate(study, "kalman+safe", agents=3)
    assert moves(trials) == [True, False]
    assert moves(emeraldlab.simulate(study, "kalman+safe", {"travel_cost": 0}, 3)) == [True, True]
    emeraldlab.fit(trials, "kalman+safe", jobs=1, cuts=None, out=report.folder / "fits")
    assert "fitted-curves" in report(trials, "--fits", report.folder / "fits").figures


@pytest.mark.filterwarnings("ignore:1 of 1 games match no one condition")
def test_what_a_file_records_outranks_the_study_that_is_named():
    grid = build_study({"name": "a", "task": {"type": "grid", "width": 4, "height": 4}})
    trials = emeraldlab.simulate(grid, "random", agents=1)
    assert total(trials, "random", study="grid") == approx(-25 * log(16))
    dear = design("planets-costs", task={"trials": 12, "travel_cost": 40})
    trials = emeraldlab.simulate(dear, "kalman+ucb", agents=1)
    assert total(trials, "kalman+safe", study="planets-costs") == total(trials, "kalman+safe")


def test_guessing_scores_0_however_many_options_were_on_offer():
    study = design("two-arm", rounds=2, conditions={"options": [2, 4]})
    result = emeraldlab.fit(emeraldlab.simulate(study, "random", agents=2), "random", jobs=1)
    assert result.comparison["pseudo_r2"][0] == approx(0)


class Rooms(Task):
    name = "rooms"
    script, texts = Shift.script, Shift.texts
    options: int = 3
    warm_up: int = 0

    def generate(self, rng):
        expected = np.tile(np.arange(self.options, dtype=float), (self.trials, 1))
        if not self.warm_up:
            return Schedule(expected, expected)
        offered = np.ones(expected.shape, bool)
        offered[: self.warm_up, 1:] = False
        return Schedule(expected, expected, available=offered)


class NeverTwice(Rooms, AdaptiveTask):
    def remember(self, memory, trial, choices):
        return {"last": choices[0]}

    def adapt(self, planned, memory, earlier):
        return planned | {"available": [n for n in (1, 2, 3) if n != memory.get("last")]}


class Trap(NeverTwice):
    def adapt(self, planned, memory, earlier):
        return planned | {"available": [1]} if memory.get("last") == 3 else planned


class Mistaken(Rooms):
    def for_learners(self):
        return Briefing(learnt_from="yeild")


def rooms(monkeypatch, kind, **keys):
    monkeypatch.setitem(registry._loaded, "rooms", kind)
    texts = {"instructions.md": b"Choose.", "debrief.md": b"Thanks.", "labels.toml": b""}
    task = {"type": "rooms", "trials": 20} | keys.pop("task", {})
    study = build_study({"name": "a", "quiz": [], "task": task} | keys, texts)
    return study, emeraldlab.simulate(study, "random", agents=1)


def test_a_users_task_has_the_options_that_its_settings_gave(monkeypatch):
    study, trials = rooms(monkeypatch, Rooms, conditions={"options": [2, 5]})
    for reading in ({"study": study}, {}):
        assert total(trials, "random", **reading) == approx(-20 * log(2 * 5))


def test_a_users_forced_trials_are_not_scored(monkeypatch):
    study, trials = rooms(monkeypatch, Rooms, task={"warm_up": 8})
    assert total(trials, "random", study=study) == approx(-12 * log(3))
    assert total(trials, "random") == approx(-12 * log(3))


def test_options_that_follow_from_choices_are_read_back(monkeypatch):
    study, trials = rooms(monkeypatch, NeverTwice)
    assert total(trials, "random", study=study) == approx(-log(3) - 19 * log(2))


def test_a_trial_that_only_some_choices_force_is_not_scored(monkeypatch):
    study, trials = rooms(monkeypatch, Trap)
    free = (trials["choice"].shift(fill_value=0) != 3).sum()
    assert free < 20 and total(trials, "random", study=study) == approx(-free * log(3))


def test_learners_cannot_be_told_to_learn_from_what_is_never_shown(monkeypatch):
    with pytest.raises(UserError, match="learn from 'yeild', but its feedback holds only reward"):
        rooms(monkeypatch, Mistaken)


def test_a_bare_file_has_each_conditions_options_from_its_study():
    study = design("two-arm", rounds=1, conditions={"options": [2, 4]})
    bare = emeraldlab.simulate(study, "random", agents=1)
    bare = bare[["participant", "condition", "choice", "reward"]]
    found = emeraldlab.predict(bare, "random", study=study)
    assert found.groupby("participant")["p1"].first().tolist() == [0.5, 0.25]
    with pytest.warns(UserWarning, match="2 of 2 games match no one condition"):
        emeraldlab.predict(bare.assign(condition="patients"), "random", study=study)
    with pytest.raises(UserError, match="among its 2 options, not 4"):
        emeraldlab.predict(bare.assign(choice=4), "random", study=study)


def test_another_labs_empty_means_take_no_option_away():
    bare = pd.DataFrame({"participant": "a", "game": [1, 1, 2], "choice": [1, 2, 3], "reward": 1})
    bare = bare.assign(expected1=0, expected2=0, expected3=[None, None, 0])
    assert emeraldlab.predict(bare, "random")["p1"].tolist() == approx([1 / 3] * 3)


def test_a_file_that_does_not_give_the_feedback_has_the_studys():
    study = design("two-arm", task={"trials": 12, "feedback": "delayed", "delay": 4}, rounds=1)
    trials = emeraldlab.simulate(study, "delta", agents=1)
    bare = emeraldlab.predict(trials[["participant", "choice", "reward"]], "delta", study=study)
    assert bare["p1"].tolist() == emeraldlab.predict(trials, "delta")["p1"].tolist()


class Wells(Task):
    name, options, recorded_settings = "wells", 3, ("depth",)
    depth: int = 1

    def generate(self, rng):
        return Schedule(np.zeros((self.trials, 3)), rng.normal(size=(self.trials, 3)))


def test_feedback_is_recorded_whatever_else_a_task_records():
    trials = emeraldlab.simulate(Wells(trials=4, feedback="delayed", delay=2), "delta", agents=1)
    assert trials.loc[0, ["depth", "feedback", "delay"]].tolist() == [1, "delayed", 2]


def told(**briefing):
    return type("Told", (Wells,), {"for_learners": lambda _: Briefing(**briefing)})(trials=4)


def test_slips_in_what_a_task_tells_learners_are_named():
    with pytest.warns(UserWarning, match="'reward_ofset'.*Did you mean 'reward_offset'"):
        emeraldlab.simulate(told(defaults={"reward_ofset": 5}), "delta", agents=1)
    with pytest.raises(UserError, match="numbers for each of its 3 options"):
        emeraldlab.simulate(told(features=[[0], [1]]), "gp-shared+ucb", agents=1)
    right = told(features=np.eye(3), defaults={"delta.inverse_temperature": 1})
    with warnings.catch_warnings(action="error"):
        assert len(emeraldlab.simulate(right, "gp-shared+ucb", agents=1)) == 4


class Halls(AdaptiveTask):
    """Its cue has another name than its observation."""

    name, options, steps = "halls", 2, 2

    def generate(self, rng):
        nothing = np.zeros((self.trials, 2))
        return Schedule(nothing, nothing, {"hall": np.full(self.trials, None)})

    def adapt(self, planned, memory, earlier):
        pays = [int(earlier == (1,)), int(earlier == (2,))]
        return planned | {"cues": {"hall": earlier[0]}, "outcomes": pays} if earlier else planned

    def cue_columns(self):
        return [Column("hall", "Where the first choice led.", "integer")]

    def observe(self, cues):
        return {"state": cues["hall"]} if cues["hall"] else {}


def test_a_fit_takes_the_state_from_the_observation_as_agents_do(monkeypatch):
    monkeypatch.setitem(registry._loaded, "halls", Halls)
    trials = emeraldlab.simulate(Halls(trials=30), "two-step+softmax", agents=1)
    ours = trials[["participant", "choice", "choice2", "reward"]].assign(state=trials["hall"])
    found, right = (
        emeraldlab.predict(own, "two-step+softmax", {"inverse_temperature": 8})["log_likelihood"]
        for own in (trials, ours)
    )
    assert found.tolist() == right.tolist()
    with pytest.raises(UserError, match="to be 1 or 2"):
        emeraldlab.predict(trials.assign(hall=3), "two-step+softmax")


def test_a_trial_number_that_the_engine_could_not_hold_is_refused():
    trials = pd.DataFrame({"participant": "a", "choice": [1, 2], "reward": 1})
    with pytest.raises(UserError, match="game_trial: expected a whole number"):
        emeraldlab.predict(trials.assign(game_trial=[1, 2**32 + 2]), "kalman+ucb")
