import json
import re
from itertools import count
from math import log

import pandas as pd
import pytest
from click.testing import CliRunner

import emeraldlab
from emeraldlab import UserError
from emeraldlab.agents.language_models.playing import read_choice
from emeraldlab.cli import main
from tests.agents.conftest import first_offered
from tests.released.visits import run
from tests.support.client import write_study
from tests.support.figures import blank_figures
from tests.support.sessions import write_session


def short(folder, preset="planets-binary", task=""):
    return write_study(folder, preset=preset, tables=f"[task]\ntrials = 6\n{task}")


def play(stand_in, study, out, *options):
    arguments = ["simulate", study, "--model", "llm:tiny", "--endpoint", stand_in.url, "--out", out]
    return CliRunner().invoke(main, list(map(str, [*arguments, *options])), catch_exceptions=False)


def test_it_plays_every_part_of_a_session_with_as_many_calls_as_the_dry_run_says(
    stand_in, tmp_path
):
    study, out = write_session(tmp_path), tmp_path / "trials.csv"
    dry = play(stand_in, study, out, "--agents", 2, "--dry-run")
    assert not stand_in.requests and not list(tmp_path.glob("trials*"))
    assert play(stand_in, study, out, "--agents", 2).exit_code == 0
    assert f"{len(stand_in.requests)} calls" in dry.output
    assert all(message["content"] in dry.output for message in stand_in.requests[0]["messages"])

    trials, learners = emeraldlab.load(out), emeraldlab.simulate(study, "random", agents=2)
    assert list(trials.columns) == list(learners.columns)
    same = ["part", "game", "game_trial", "trial", "forced", "expected1", "order_main", "status"]
    pd.testing.assert_frame_equal(trials[same], learners[same], check_dtype=False)
    assert trials.choice.notna().all() and trials.choice2[trials.part == "steps"].notna().all()

    journal = (tmp_path / "trials.calls.jsonl").read_text()
    settings, *calls = map(json.loads, journal.splitlines())
    assert settings["settings"]["endpoint"] == stand_in.url
    assert stand_in.keys == {"Bearer a-secret-key"} and "secret" not in journal
    whole = []
    for call, request in zip(calls, stand_in.requests, strict=True):
        whole = whole[: call["earlier_messages"]] + call["messages"]
        assert whole == request["messages"]


def test_letters_differ_between_agents_and_the_grid_has_coordinates(stand_in, tmp_path):
    ask = {"model": "llm:tiny", "endpoint": stand_in.url}
    chosen = emeraldlab.simulate(short(tmp_path), agents=12, jobs=3, **ask).groupby("participant")
    assert (chosen.choice.nunique() == 1).all() and chosen.choice.first().nunique() > 2
    assert "Mine for emeralds" in stand_in.requests[0]["messages"][0]["content"]

    stand_in.reply = lambda _: "(3, 2)"
    trials = emeraldlab.simulate(short(tmp_path, "grid"), agents=1, **ask)
    assert set(trials.choice[trials.forced == 0]) == {1 + 2 + 8 * 1}


def test_prompts_inside_a_delayed_block_do_not_depend_on_the_rewards(stand_in, tmp_path):
    study = short(tmp_path, "restless", 'feedback = "delayed"\ndelay = 3')
    trials = emeraldlab.simulate(study, "llm:tiny", agents=2, endpoint=stand_in.url)
    prompts = [request["messages"] for request in stand_in.requests]
    assert prompts[:3] == prompts[6:9] and prompts[3] != prompts[9]
    assert f"gave {trials.reward[:3].sum():g} points" in prompts[3][-1]["content"]


@pytest.mark.parametrize(
    ("reply", "name"),
    {
        **dict.fromkeys(["B", " b.", "**B**", "<<B>>", "I choose planet B!", "Answer: B"], "B"),
        **dict.fromkeys(["", "A or B", "Not B", "Avoid B", "A good one is B", "<<A>> <<B>>"]),
        **dict.fromkeys(["E", "BB", "B is bad"]),
    }.items(),
)
def test_a_reply_is_read_only_if_it_is_plain(reply, name):
    assert read_choice(reply, "ABCD") == name


def test_an_unreadable_reply_is_asked_again_and_then_missed(stand_in, tmp_path):
    replies = iter(["Hmm", "C", "Hmm", "A or B", "", *"DDDD"])
    stand_in.reply = lambda _: next(replies)
    result = play(stand_in, short(tmp_path), tmp_path / "out.csv", "--agents", 1)
    trials = emeraldlab.load(tmp_path / "out.csv")
    assert list(trials.choice.isna()) == list(trials.reward.isna()) == [False, True, *[False] * 4]
    assert "Missed" in result.stderr and "missed" in stand_in.requests[-1]["messages"][3]["content"]


@pytest.mark.parametrize(
    ("server", "message", "calls"),
    [
        ({"finish_reason": "length"}, "cut off after 20 tokens", 3),
        ({"refusal": "I may not gamble."}, "refused to answer.*I may not gamble", 3),
        ({"finish_reason": "content_filter"}, "refused to answer", 3),
        ({}, "no option in its first 3 choices", 9),
        ({"reply": first_offered, "context": 400}, "read only 100 tokens", 2),
    ],
)
def test_a_model_that_cannot_play_stops_the_run(stand_in, tmp_path, server, message, calls):
    vars(stand_in).update({"reply": lambda _: ""} | server)
    with pytest.raises(UserError, match=message):
        emeraldlab.simulate(short(tmp_path), "llm:tiny", agents=1, endpoint=stand_in.url)
    assert len(stand_in.requests) == calls


def test_a_server_that_refuses_a_seed_gets_none(stand_in, tmp_path):
    refusal = {"message": 'Unknown name "seed"'}
    stand_in.reply = lambda request: refusal if "seed" in request else "B"
    trials = emeraldlab.simulate(short(tmp_path), "llm:tiny", agents=1, endpoint=stand_in.url)
    assert trials.choice.notna().sum() == len(stand_in.requests) == 6


def test_errors_are_retried_and_a_stopped_run_pays_for_nothing_twice(stand_in, tmp_path):
    study, calls, failures = short(tmp_path), count(), {1: 429, 2: 503, 9: 400}
    stand_in.reply = lambda request: failures.get(next(calls)) or first_offered(request)
    stopped = play(stand_in, study, tmp_path / "out.csv", "--agents", 2)
    assert stopped.exit_code == 1 and not (tmp_path / "out.csv").exists()
    assert "400" in stopped.stderr and "secret" not in stopped.output
    with (tmp_path / "out.calls.jsonl").open("a") as journal:
        journal.write('{"participant": "cut sh')

    for _ in range(2):
        assert play(stand_in, study, tmp_path / "out.csv", "--agents", 2).exit_code == 0
        assert len(stand_in.requests) == 12
    play(stand_in, study, tmp_path / "whole.csv", "--agents", 2)
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "whole.csv").read_text()


@pytest.mark.parametrize(
    ("endpoint", "message"),
    [(None, "needs --endpoint"), ("here", "an address"), ("http://a:b@127.0.0.1:9", "no password")],
)
def test_there_is_no_default_endpoint_and_none_may_hold_a_key(
    stand_in, monkeypatch, endpoint, message
):
    monkeypatch.setenv("OPENAI_BASE_URL", stand_in.url)
    with pytest.raises(UserError, match=message):
        emeraldlab.simulate("shift", "llm:tiny", agents=1, endpoint=endpoint)


@blank_figures(but="transfer")
def test_choices_are_scored_by_the_letters_renormalised(stand_in, tmp_path, capsys):
    study, ask = short(tmp_path), {"endpoint": stand_in.url}
    stand_in.reply = lambda request: "ABCDDB"[len(request["messages"]) // 2 - 1]
    trials = emeraldlab.simulate(study, "llm:tiny", agents=2, **ask)
    played = [request["messages"] for request in stand_in.requests]
    with pytest.raises(UserError, match="gave no log-probabilities"):
        emeraldlab.predict(trials, "llm:tiny", **ask)

    stand_in.logprobs = {"<think>": log(0.9), "Okay": log(0.1)}
    with pytest.raises(UserError, match=r"none of its 2 likeliest first tokens .'<think>'"):
        emeraldlab.predict(trials, "llm:tiny", **ask)

    listed = {"The": 0.4, "A": 0.1, " A": 0.1, "B": 0.15, "C": 0.1, "I": 0.05}
    stand_in.logprobs = {token: log(chance) for token, chance in listed.items()}
    stand_in.requests.clear()
    capsys.readouterr()
    scored = emeraldlab.predict(trials, "llm:tiny", study=study, **ask)
    # D is not listed, so it has at most what "I" has.
    expected = [log(chance / 0.5) for chance in (0.2, 0.15, 0.1, 0.05, 0.05, 0.15)]
    assert list(scored.log_likelihood) == pytest.approx(expected * 2)
    assert [request["messages"] for request in stand_in.requests] == played
    assert re.search(f"go to {stand_in.url}.*On 12 of 12", capsys.readouterr().err, re.DOTALL)

    trials.to_csv(file := tmp_path / "trials.csv", index=False)
    models = ("--model", "llm:tiny", "--model", "random", "--endpoint", stand_in.url)
    run("fit", file, "--study", study, *models, "--out", tmp_path / "fits")
    own = pd.read_csv(tmp_path / "fits" / "fits.csv").query("model == 'llm:tiny'")
    assert list(own.bic) == pytest.approx([-2 * sum(expected)] * 2)
    run("simulate", study, "--model", "random", "--agents", 2, "--out", tmp_path / "guess.csv")
    both = file, tmp_path / "guess.csv"
    run("report", *both, "--fits", tmp_path / "fits", "--out", tmp_path / "report")
    page = (tmp_path / "report" / "index.html").read_text()
    assert "llm:tiny" in page and "pilot (trials)" in page and "pilot (guess)" in page


def test_forced_trials_are_not_asked_two_steps_are_and_a_grid_is_refused(stand_in, tmp_path):
    stand_in.logprobs = dict.fromkeys("ABCDEF", log(1 / 6))
    trials = emeraldlab.simulate(write_session(tmp_path), "random", agents=1)
    ask = {"model": "llm:tiny", "endpoint": stand_in.url}
    assert list(emeraldlab.predict(trials, part="far", **ask).p1) == [0.5] * 7
    scores = emeraldlab.predict(trials, part="steps", **ask).log_likelihood
    assert list(scores) == pytest.approx([log(0.25)] * 3) and len(stand_in.requests) == 13
    with pytest.raises(UserError, match="at most 10 options"):
        emeraldlab.predict(emeraldlab.simulate(short(tmp_path, "grid"), "random", agents=1), **ask)
