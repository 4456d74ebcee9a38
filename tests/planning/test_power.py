from pathlib import Path

import pandas as pd
import pytest

from tests.support.figures import blank_figures

EXAMPLE = Path(__file__).parents[2] / "examples" / "reversal"
SHORT = "[task]\ntrials = 20\n"
SAME_TWICE = f"{SHORT}[conditions]\nshuffle_positions = [false, true]\n"
QUICK = "--sizes 5,10 --agents 50 --studies 50"


def table(out, name):
    return pd.read_csv(out / f"{name}.csv")


@blank_figures()
def test_random_agents_give_the_false_positive_rate_in_every_test(run, study, out):
    design = f'{SHORT}[conditions]\nshift = ["intra", "extra"]\n'
    design += 'feedback = ["immediate", "counterfactual"]'
    printed = run("power", study("shift", design), "--model random --sizes 20,40")
    curves = table(out, "power")
    assert set(curves["test"]) == {"above_chance", "difference", "interaction"}
    assert curves["power"].between(0.02, 0.1).all()
    assert curves["power"].mean() == pytest.approx(0.05, abs=0.012)
    assert table(out, "sizes")["n"].isna().all()
    assert "false-positive rate" in printed


@blank_figures()
def test_learners_in_conditions_that_do_not_differ_give_the_false_positive_rate(run, study, out):
    run("power", study("planets-binary", SAME_TWICE), "--sizes 10,40 --alpha 0.1")
    power = table(out, "power").set_index(["test", "n"])["power"].sort_index()
    assert power["difference"].tolist() == pytest.approx([0.1, 0.1], abs=0.035)
    assert (power["above_chance", 40] > 0.95).all()


@blank_figures()
def test_people_who_differ_by_condition_make_a_difference(run, study, out):
    options = f"{QUICK} --param temperature=0.2 --range shuffle_positions=true:temperature=50:100"
    printed = run("power", study("planets-binary-as-run", SAME_TWICE), options)
    effect = table(out, "effects").set_index("test").loc["difference"]
    assert effect["ci_low"] > 0
    assert f"d = {effect['d']:.2f}" in printed
    assert "temperature 50 to 100" in printed


@blank_figures()
def test_the_pool_grows_to_twenty_times_the_size_that_is_needed(run, study, out):
    file = study("restless", "task.trials = 10")
    assert "from 1,000 agents" in run("power", file, "--model random")
    printed = run("power", file, "--param inverse_temperature=0.03")
    agents = int(printed.partition("from ")[2].split()[0].replace(",", ""))
    assert 1_000 < 20 * table(out, "sizes")["n"][0] <= agents <= 3_000


@blank_figures()
def test_the_cost_is_base_bonus_and_fee_for_every_condition(run, study, out):
    pay = "[pay]\nbase = 2.00\nrate = 1\ncap = 0.50\n"
    printed = run("power", study("planets-binary-as-run", SAME_TWICE + pay), f"{QUICK} --fee 30")
    row = table(out, "power").iloc[1]
    assert row[["n", "participants", "base", "bonus", "fee", "cost"]].tolist() == [
        10,
        20,
        40,
        10,
        15,
        65,
    ]
    size = table(out, "sizes").iloc[0]
    assert size["cost"] == size["n"] * 2 * 3.25
    assert f"{size['cost']:.2f} USD" in printed
    assert "(30%;" in printed


@blank_figures()
def test_the_recruiters_usual_fee_applies_unless_set(run, study):
    design = f'recruiter = "prolific"\n{SHORT}[prolific]\ncompletion_code = "C0DE1234"\n'
    assert "(33.3%;" in run("power", study("planets-binary", design), QUICK)


@pytest.mark.usefixtures("pdfs")
def test_the_shift_preset_gives_the_reports_contrasts_and_a_figure(run, out):
    run("power", "shift", "--sizes 10,30 --agents 150 --studies 100")
    effects = table(out, "effects").query("test == 'interaction'").set_index("contrast")
    assert effects.loc["counterfactual", "ci_low"] > effects.loc["delayed", "ci_high"]
    curves = table(out, "power")
    assert (curves["ci_low"] <= curves["power"]).all()
    assert (curves["power"] <= curves["ci_high"]).all()
    assert curves.query("test == 'interaction'")["power"].is_monotonic_increasing
    assert "shift × feedback" in (out / "power.svg").read_text("utf-8")
    assert (out / "power.pdf").read_bytes().startswith(b"%PDF")


@blank_figures()
def test_chosen_groups_are_compared_on_the_chosen_measure(run, study, out):
    options = f"{QUICK} --model frl --compare counterfactual feedback=delayed --measure best"
    run("power", study("shift", SHORT), options)
    (effect,) = table(out, "effects").query("test == 'difference'").to_dict("records")
    assert (effect["name"], effect["measure"]) == (
        "counterfactual against feedback=delayed",
        "best",
    )
    assert effect["ci_low"] > 0.1


def test_a_window_without_trials_is_named_and_the_rest_is_tested(run, study, out):
    printed = run("power", study("shift", SHORT), f"{QUICK} --model frl")
    assert "intra against extra, delayed cannot be tested" in printed
    assert "intra against extra, immediate" in set(table(out, "power")["name"])


@blank_figures()
def test_a_real_effect_is_not_called_a_false_positive_when_its_band_is_wide(run):
    printed = run("power", EXAMPLE, "--sizes 2 --agents 100 --studies 10 --compare 0.7 0.8")
    against_chance = printed.partition("Difference between")[0]
    assert "Try larger --sizes" in against_chance
    assert "false-positive" not in against_chance


@blank_figures()
def test_a_users_task_gives_the_same_result_on_one_core_or_two(run, out):
    alone = run("power", EXAMPLE, QUICK), table(out, "power")
    run("power", EXAMPLE, f"{QUICK} --jobs 2")
    assert "rescorla-wagner: learning_rate 0.1 to 0.8" in alone[0]
    pd.testing.assert_frame_equal(alone[1], table(out, "power"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sizes 10,x", "whole numbers from 2"),
        ("--sizes 1", "whole numbers from 2"),
        ("--sizes 900000", "allows at most"),
        ("--sizes 100 --agents 200", "at least 500"),
        ("--power 80", "between 0 and 1"),
        ("--alpha nan", "between 0 and 1"),
        ("--power 0.01", "more than --alpha"),
        ("--fee 0.33", "such as 33.3"),
        ("--compare intra delayed", "on both sides"),
        ("--compare intra exta", "Did you mean 'extra'"),
        ("--measure speed", "jumpstart or asymptote"),
        ("--jumpstart 10-20", "after the shift"),
        ("--model gp-rbf+ucb", "cannot play the task 'shift', which would have to offer a context"),
        ("--range decay=1:0.5", "lowest first"),
        ("--range decay=0.5", "NAME=LOW:HIGH"),
        ("--range decay=-1:1", "decay: expected 0 to"),
        ("--param decai=1", "Did you mean 'decay'"),
        ("--param decay=1 --range decay=1:2", "given twice"),
        ("--param slow:decay=1", "No condition matches 'slow'"),
        ("--by-condition", "needs --pilot"),
        ("--pilot nowhere", "There is no nowhere"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, out, options, message):
    assert message in run("power", "shift", options, status=1)
    assert not out.exists()
