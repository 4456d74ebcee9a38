"""A session of several parts: which trials an analysis takes, and the one report of them all."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import emeraldlab
from emeraldlab.core.errors import UserError
from emeraldlab.data import bundle
from emeraldlab.data.sources.opening import open_data
from emeraldlab.study.loading.loader import build_study
from tests.support.figures import blank_figures

pytestmark = pytest.mark.filterwarnings("error")
PEOPLE = 5
ITEMS = [{"id": "calm", "prompt": "Calm?", "reverse": True}, {"id": "tense", "prompt": "Tense?"}]
PARTS = [
    {"name": "far", "preset": "horizon", "rounds": 6},
    {"name": "steps", "preset": "two-step", "task": {"trials": 30}},
    {"name": "mood", "scale": {"1": "No", "2": "Some", "3": "Yes"}, "items": ITEMS},
]


@pytest.fixture(scope="module")
def study():
    return build_study({"name": "battery", "part": PARTS})


@pytest.fixture(scope="module")
def trials(study):
    return emeraldlab.simulate(study, "random", agents=PEOPLE)


@pytest.fixture(scope="module")
def shared(study, trials, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    (folder / "data").mkdir()
    trials.to_csv(folder / bundle.table_path("battery", "trials"), index=False)
    people = pd.DataFrame({"participant": trials["participant"].unique(), "status": "finished"})
    people = people.assign(mood_calm=[3, 3, 2, 1, 1], mood_tense=[1, 2, 2, 2, 3])
    people["mood_score"] = 4 - people["mood_calm"] + people["mood_tense"]
    people.to_csv(folder / bundle.table_path("battery", "participants"), index=False)
    versions = [{"version": 1, "study": study.document()}]
    (folder / bundle.VERSIONS).write_text(json.dumps({"versions": versions}))
    return folder


def test_an_analysis_names_the_parts_and_takes_one_with_its_own_columns(shared):
    with pytest.raises(UserError, match="has the parts far, steps"):
        open_data(shared)
    with pytest.raises(UserError, match="Did you mean 'steps'"):
        open_data(shared, part="step")
    data = open_data(shared, part="far")
    assert (data.task.name, data.within, "state" in data.trials) == ("bandit", ["horizon"], False)
    lengths = (
        data.trials["game_trial"].groupby([data.trials["participant"], data.trials["game"]]).max()
    )
    assert {game: task.trials for game, task in data.tasks_by_game().items()} == lengths.to_dict()


def test_practice_is_left_out_unless_it_is_named(trials):
    two_step = trials[trials["part"] != "far"]
    assert len(open_data(two_step).trials) == PEOPLE * 30
    practice = open_data(two_step, part="steps-practice")
    assert practice.trials["practice"].all() and practice.trials["game_trial"].max() == 25


def test_load_gives_every_part_in_the_files_order(shared, trials):
    loaded = emeraldlab.load(shared)
    assert list(loaded.columns) == list(trials.columns)
    for column in ("participant", "part", "trial", "choice"):
        assert loaded[column].tolist() == trials[column].tolist()
    assert set(emeraldlab.load(shared, part="steps")["part"]) == {"steps"}


def test_a_lone_finisher_is_held_to_the_frozen_study(shared, trials, tmp_path):
    (tmp_path / "data").mkdir()
    first = trials[trials["participant"] == trials["participant"][0]]
    first[:-1].to_csv(tmp_path / bundle.table_path("battery", "trials"), index=False)
    (tmp_path / bundle.VERSIONS).write_bytes((shared / bundle.VERSIONS).read_bytes())
    with pytest.raises(UserError, match="has 29 of 30 trials"):
        open_data(tmp_path, part="steps")


@blank_figures(but="scores")
def test_one_report_covers_the_parts_their_fits_and_the_questionnaire(report, shared, tmp_path):
    emeraldlab.fit(shared, "random", part="steps", cuts="none", jobs=1, out=tmp_path)
    page = report(shared, "--fits", tmp_path)
    assert {"far-first-free-choice", "steps-stay-rates", "scores"} <= page.figures
    assert "steps: Model comparison" in page.text and "far: Model comparison" not in page.text
    assert page.text.count("We analysed 5") == 1
    assert "Within participants we varied horizon (1 or 6)" in page.text
    # The items' variances are 1 and 0.5, and their sum's is 2.5.
    assert page.table("scales")["cronbachs_alpha"][0] == approx(0.8)
    people, pair = page.table("people"), ("far: Reward − chance", "questionnaire: mood_score")
    found = page.table("across-parts", "first", "second").at[pair, "r"]
    assert found == approx(np.corrcoef(people[pair[0]], people[pair[1]])[0, 1])
