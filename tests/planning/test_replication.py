from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from emeraldlab.planning.replication import (
    CELL,
    FAILS,
    HOLDS,
    MODELS,
    UNCLEAR,
    Evidence,
    judge,
    verdict_on,
)
from emeraldlab.report.statistics import Estimate

MANUAL = Path(__file__).parents[2] / "docs" / "replication.md"


def verdicts(**jumpstarts):
    """Of agents who are all alike, but for the jumpstart in cells such as `wrl_immediate_intra`."""
    cells = product(MODELS, ("immediate", "delayed", "counterfactual"), ("intra", "extra"))
    scores = pd.DataFrame(list(cells) * 100, columns=CELL)
    noise = np.repeat([-0.1, 0.1], len(scores) // 2)
    lead = scores[CELL].agg("_".join, axis=1).map(jumpstarts).fillna(0)
    scores = scores.assign(jumpstart=noise + lead, asymptote=noise, before_shift=noise, drop=noise)
    return {claim: verdict_on(evidence) for claim, evidence in judge(scores).items()}


def holding(**jumpstarts):
    return "; ".join(words for words, verdict in verdicts(**jumpstarts).items() if verdict == HOLDS)


def test_verdicts_follow_the_numbers():
    assert holding() == "Under delay, all models end alike"
    assert "only wibl" in holding(wibl_immediate_intra=0.2)
    both = holding(wibl_immediate_intra=0.2, wrl_immediate_intra=0.2)
    assert "only wibl" not in both
    assert "wrl's weights" in both
    assert "Delay exaggerates" in holding(wibl_immediate_intra=0.2, wibl_delayed_intra=0.4)
    assert "Delay exaggerates" not in holding(wibl_immediate_intra=0.4, wibl_delayed_intra=0.2)


@pytest.mark.parametrize(
    ("value", "se", "positive", "negligible"),
    [
        (0.2, 0.01, HOLDS, FAILS),
        (-0.2, 0.01, FAILS, FAILS),
        (0.0, 0.01, FAILS, HOLDS),
        (0.0, 0.1, UNCLEAR, UNCLEAR),
        (0.05, 0.01, HOLDS, UNCLEAR),
    ],
)
def test_a_wide_interval_settles_nothing(value, se, positive, negligible):
    estimate = Estimate(100, value, se, 99)
    assert Evidence("", estimate, "positive").verdict == positive
    assert Evidence("", estimate, "negligible").verdict == negligible


def test_the_command_draws_every_cell_and_judges_the_manuals_claims(run, out):
    printed = run("replicate", None, "--agents 20")
    curves, claims = pd.read_csv(out / "curves.csv"), pd.read_csv(out / "claims.csv")
    assert len(curves) == 4 * 6 * 100
    assert "HOLDS: Delay slows learning" in printed
    assert "Counterfactual, extra-dimensional" in (out / "curves.svg").read_text("utf-8")

    start = curves.query("model == 'wibl' and feedback == 'immediate' and 51 <= trial <= 55")
    means = start.groupby("shift")["best"].mean()
    assert claims["estimate"][0] == pytest.approx(means["intra"] - means["extra"])
    manual = MANUAL.read_text("utf-8").replace("`", "")
    assert all(words in manual for words in claims["claim"])
