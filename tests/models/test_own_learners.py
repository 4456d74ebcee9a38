"""A user's learner or rule gets the engine, its cache, and short messages for mistakes."""

import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import emeraldlab
from emeraldlab import AddOn, Parameter, Rule, UserError
from emeraldlab.cli import main
from emeraldlab.models.engine import compiling
from emeraldlab.models.learners.values import Delta
from emeraldlab.models.mistakes import complete
from emeraldlab.models.registry import BUILT_IN

EXAMPLE = Path(__file__).parents[2] / "examples" / "reversal" / "model.py"
UPDATE = "value[option] += p.learning_rate * (y - value[option])"
TRIALS = pd.DataFrame({"participant": "a", "choice": [1, 2, 1, 1, 2], "reward": [1, 0, 0, 1, 1]})
RULE = """
from emeraldlab import Parameter, Rule

class Mine(Rule):
    name = "mine"
    parameters = (Parameter("inverse_temperature", "Firmness.", 5, (0.01, 50), True),)

    @staticmethod
    def worth(option, p):
        return option.mean - 0.1 * option.switches
"""


def edited(folder, old, new, more=""):
    file = folder / "mine.py"
    file.write_text(EXAMPLE.read_text("utf-8").replace(old, new) + more, "utf-8")
    return file


def scores(model, **params):
    return emeraldlab.predict(TRIALS, model, params)["log_likelihood"].tolist()


def test_own_learners_and_rules_combine_like_ours(tmp_path):
    shared = {"inverse_temperature": 5, "lapse": 0.1, "reward_offset": 0}
    ours = scores("delta+softmax+sticky+lapse", initial_value=0.5, stickiness=0.5, **shared)
    (tmp_path / "rule.py").write_text(RULE)
    for name in (f"{EXAMPLE}:rescorla-wagner+lapse+sticky", f"{EXAMPLE}+{tmp_path}/rule.py+lapse"):
        assert scores(name, **shared) == pytest.approx(ours)
    assert CliRunner().invoke(main, ["verify", str(tmp_path / "rule.py")]).exit_code == 0


def test_a_users_negative_index_counts_from_the_end(tmp_path):
    file = edited(tmp_path, UPDATE, UPDATE.replace("[option]", "[option - 2]"))
    assert "[option - 2]" in file.read_text() and scores(file) == scores(EXAMPLE)


def test_uncompiled_a_learner_may_use_any_python(monkeypatch):
    monkeypatch.setenv("EMERALDLAB_COMPILE", "0")
    seen = []

    class Watched(Delta):
        name = "watched"

        @staticmethod
        def learn(value, trial, option, y, p):
            seen.append({"trial": trial.number, "y": y})

    scores(emeraldlab.combine(Watched, "softmax", "sticky"), reward_offset=0)
    assert seen[:2] == [{"trial": 1, "y": 1}, {"trial": 2, "y": 0}]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("value[option] += p.learning_rte * y", "AttributeError: .*learning_rte"),
        ("value[option] += np.clip(y, 0, 1)", r"found for signature: clip\(float64, Literal"),
        ("value[option + 1] += y", "IndexError: index 2 is out of bounds"),
        ("value[option] = float(f'{y:.2f}')", r"value\[option\] = float.*EMERALDLAB_COMPILE=0"),
    ],
)
def test_a_mistake_gets_a_short_message_with_its_file_and_line(tmp_path, mistake, message):
    file, line = edited(tmp_path, UPDATE, mistake), len(EXAMPLE.read_text("utf-8").splitlines())
    with pytest.raises(UserError, match=f"(?s)mine.py, line {line}: .*{message}") as refusal:
        scores(file)
    assert len(str(refusal.value)) < 700


def test_beliefs_that_are_no_numbers_stop_every_command(tmp_path):
    file = edited(tmp_path, UPDATE, "value[option] = np.log(-1 - y)")
    for work in (emeraldlab.predict, emeraldlab.fit):
        with pytest.raises(UserError, match="not finite"):
            work(TRIALS, file, jobs=1)
    with pytest.raises(UserError, match="not finite"):
        emeraldlab.simulate("two-arm", file, agents=1)


@pytest.mark.parametrize("option", [0, 1])
def test_a_probability_that_is_no_number_stops_every_command(option):
    class Spoilt(AddOn):
        name = "spoilt"

        @staticmethod
        def probabilities(state, trial, p, probability):
            probability[option] = math.nan

    model = emeraldlab.combine("delta", "softmax", Spoilt)
    with pytest.raises(UserError, match="not finite"):
        scores(model)
    with pytest.raises(UserError, match="not finite"):
        emeraldlab.simulate("two-arm", model, agents=1)


def test_verify_finds_a_belief_that_learns(tmp_path):
    file = edited(
        tmp_path,
        "mean[option] = value[option]",
        "mean[option] = value[option] = 0.9 * value[option]",
    )
    assert "believe changes the state" in CliRunner().invoke(main, ["verify", str(file)]).output


def test_an_edit_takes_effect_in_a_helper_and_in_a_constant(tmp_path):
    def rate(helper, constant):
        more = f"\n\nSHARE = {constant}\n\ndef step(error):\n    return {helper} * SHARE * error\n"
        file = edited(tmp_path, UPDATE, "value[option] += step(y - value[option])", more)
        return 2 * emeraldlab.predict(TRIALS, file, {"reward_offset": 0})["mean1"][1] - 1

    assert [rate(1, 0.5), rate(1, 0.25), rate(2, 0.25)] == [0.5, 0.25, 0.5]


def test_a_copy_of_a_file_uses_the_cache_in_a_process_that_never_saw_the_original(tmp_path):
    expected, copy = scores(EXAMPLE), edited(tmp_path, UPDATE, UPDATE)
    TRIALS.to_csv(tmp_path / "a.csv", index=False)
    command = ["predict", tmp_path / "a.csv", "--model", copy, "--out", tmp_path / "b.csv"]
    subprocess.run([sys.executable, "-m", "emeraldlab", *command], check=True)
    assert pd.read_csv(tmp_path / "b.csv")["log_likelihood"].tolist() == pytest.approx(expected)


PROBE = """
from emeraldlab.models import maths
from emeraldlab.models.engine import compiling
def entry(x): return maths.clip(x, 0.0, 1.0)
kernel = compiling.compiled(entry, (0.0,), {}).run
print(kernel(3.0), sum(kernel.stats.cache_hits.values()))
"""


def test_a_read_only_install_caches_elsewhere_or_not_at_all(tmp_path):
    package = tmp_path / "site" / "emeraldlab"
    source = Path(emeraldlab.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package.parent / "probe.py").write_text(PROBE)

    def run(cache):
        env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        env |= {"XDG_CACHE_HOME": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, package.parent / "probe.py"]
        return subprocess.check_output(command, env=env, text=True).split()

    # A file in a folder's place blocks writing even for root, whom permissions do not stop.
    (package / compiling.PACKAGE.relative_to(source) / "__pycache__").touch()
    (tmp_path / "blocked").touch()
    caches = ("blocked", "cache", "cache")
    assert [run(tmp_path / own) for own in caches] == [["1.0", "0"], ["1.0", "0"], ["1.0", "1"]]


def test_finding_a_model_loads_neither_numba_nor_pandas():
    code = "import sys, emeraldlab.models.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "pandas"} & set(loaded)


def test_beliefs_start_at_zero_however_often_a_fit_asks_for_them(tmp_path):
    summing = edited(tmp_path, "mean[option] = ", "mean[option] += ")
    found, right = (emeraldlab.fit(TRIALS, own, jobs=1).fits for own in (summing, EXAMPLE))
    pd.testing.assert_frame_equal(found, right)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"has_variances": True}, "Did you mean 'has_variance'"),
        ({"needs": "context"}, r"a tuple, as \('context',\)"),
        ({"takes": ("contexts",)}, "`takes` names the unknown 'contexts'"),
        ({"units": {"learning_rat": 1}}, "Did you mean 'learning_rate'"),
        ({"parameters": (Parameter("stickiness", "", 1),)}, "have a parameter called stickiness"),
        ({"parameters": (Parameter("temperature", "", 1),)}, "both a temperature and an inverse"),
        ({"parameters": (Parameter("a", "", 1, (1, 3), (1, 2)),)}, "fifth argument"),
    ],
)
def test_a_slip_in_a_declaration_is_refused(members, message):
    with pytest.raises(UserError, match=message):
        scores(emeraldlab.combine(type("Slip", (Delta,), {"name": "slip", **members}), "sticky"))


def test_a_subclass_of_any_built_in_part_is_taken():
    for part in BUILT_IN:
        assert complete(type("Mine", (part,), {"name": "mine"})).parameters == part.parameters


def test_a_fit_refuses_chances_that_do_not_sum_to_one_and_names_idle_parameters(monkeypatch):
    monkeypatch.setenv("EMERALDLAB_COMPILE", "0")

    class Sure(Rule):
        name = "sure"
        parameters = (Parameter("chance", "Each option's.", 0.5, (0.5, 1)),)
        chance = staticmethod(lambda option, mean, variance, p: p.chance)

    model = emeraldlab.combine("delta", Sure)
    with pytest.raises(UserError, match=r"chances sum to 1\.51, not 1"):
        emeraldlab.fit(TRIALS, model, jobs=1, cuts=None)
    [note] = emeraldlab.fit(TRIALS, model, jobs=1, cuts=None, params={"chance": 0.5}).notes[1:2]
    assert "learning_rate changed no prediction" in note
