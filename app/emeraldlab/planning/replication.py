"""The simulation of Malloy, Seow & Gonzalez (2025), and the test of its claims."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Literal, get_args

import pandas as pd

from emeraldlab.core.records import FeedbackKind
from emeraldlab.models.registry import model_type
from emeraldlab.planning import cohorts
from emeraldlab.planning.cohorts import Cohort, Run, in_condition, write_results
from emeraldlab.report.figures import GREY, colour, draw_band, drawing, legend_below, reference_line
from emeraldlab.report.statistics import Estimate, difference, one_sample, two_groups
from emeraldlab.report.tasks.shift import SHIFTS, transfer_scores
from emeraldlab.study.loading.loader import load_study
from emeraldlab.tasks.shift.task import Shift

MODELS = ("frl", "wrl", "ibl", "wibl")
PAPER = Shift()
CELL = ["simulated", "feedback", "shift"]
TRIALS = list(range(1, PAPER.trials + 1))
JUST_BEFORE = TRIALS[PAPER.shift_trial - 10 : PAPER.shift_trial]
JUST_AFTER = TRIALS[PAPER.shift_trial : PAPER.shift_trial + 5]
# A model with attention shares the hue of the one without, which is the paler.
SHADES = {"frl": colour(4), "wrl": colour(1), "ibl": colour(5), "wibl": colour(0)}

NEGLIGIBLE = 0.05
"""Shares of best choices that differ by less than this are alike."""

Expected = Literal["positive", "negligible"]
HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "unclear"
OTHERS = tuple(model for model in MODELS if model != "wibl")


@dataclass(frozen=True)
class Evidence:
    contrast: str
    estimate: Estimate
    expected: Expected = "positive"

    @property
    def verdict(self) -> str:
        low, high = self.estimate.low, self.estimate.high
        if self.expected == "positive":
            return HOLDS if low > 0 else FAILS if high < NEGLIGIBLE else UNCLEAR
        if low > -NEGLIGIBLE and high < NEGLIGIBLE:
            return HOLDS
        return FAILS if low > NEGLIGIBLE or high < -NEGLIGIBLE else UNCLEAR


def verdict_on(evidence: list[Evidence]) -> str:
    """A claim holds only if every part of it does."""
    return min((part.verdict for part in evidence), key=(FAILS, UNCLEAR, HOLDS).index)


def judge(scores: pd.DataFrame) -> dict[str, list[Evidence]]:
    """The claims of sections 3 and 4, by kind of feedback."""

    def of(measure: str, model: str, feedback: str, shift: str | None = None) -> pd.Series:
        chosen = (scores["simulated"] == model) & (scores["feedback"] == feedback)
        return scores.loc[chosen & (scores["shift"] == shift) if shift else chosen, measure]

    def gap(model: str, feedback: str, expected: Expected = "positive") -> Evidence:
        found = two_groups(*(of("jumpstart", model, feedback, shift) for shift in SHIFTS))
        return Evidence(f"{model}: jumpstart, intra − extra", found, expected)

    def larger_gap(feedback: str) -> Evidence:
        change = difference(gap("wibl", feedback).estimate, gap("wibl", "immediate").estimate)
        return Evidence(f"wibl: gap, {feedback} − immediate", change)

    def wibl_leads(measure: str, feedback: str, *shifts: str) -> Iterator[Evidence]:
        for shift, other in product(shifts, OTHERS):
            lead = two_groups(*(of(measure, model, feedback, shift) for model in ("wibl", other)))
            yield Evidence(f"wibl − {other}: {measure}, {shift}", lead)

    def slowed(model: str) -> Evidence:
        learning = (of("before_shift", model, kind) for kind in ("immediate", "delayed"))
        return Evidence(f"{model}: before the shift, immediate − delayed", two_groups(*learning))

    def end_alike(first: str, second: str) -> Evidence:
        ends = (of("asymptote", model, "delayed") for model in (first, second))
        return Evidence(f"{first} − {second}: asymptote", two_groups(*ends), "negligible")

    def drop(feedback: str, expected: Expected) -> Evidence:
        drops = of("drop", "wibl", feedback)
        return Evidence(f"wibl: drop, {feedback}", one_sample(drops), expected)

    return {
        "With immediate feedback, only wibl restarts better after an intra- than after an "
        "extra-dimensional shift": [
            gap("wibl", "immediate"),
            *(gap(model, "immediate", "negligible") for model in OTHERS),
        ],
        "With immediate feedback, wibl ends best, even after an extra-dimensional shift": [
            *wibl_leads("asymptote", "immediate", *SHIFTS)
        ],
        "wrl's weights speed up learning after an intra-dimensional shift": [
            gap("wrl", "immediate")
        ],
        "Delay slows learning": [slowed(model) for model in MODELS],
        "Under delay, wibl restarts better after an intra-dimensional shift": [
            gap("wibl", "delayed")
        ],
        "Delay exaggerates the gap between the shifts": [larger_gap("delayed")],
        "Under delay, all models end alike": [
            end_alike(*pair) for pair in combinations(reversed(MODELS), 2)
        ],
        "Performance drops at the shift with counterfactual feedback, but not under delay": [
            drop("counterfactual", "positive"),
            drop("delayed", "negligible"),
        ],
        "Counterfactual feedback enlarges the gap between the shifts": [
            larger_gap("counterfactual")
        ],
        "With counterfactual feedback, wibl drops most at an extra-dimensional shift": [
            *wibl_leads("drop", "counterfactual", "extra")
        ],
        "With counterfactual feedback, wibl recovers fastest from an intra-dimensional shift": [
            *wibl_leads("jumpstart", "counterfactual", "intra")
        ],
    }


def replicate(agents: int, folder: Path, run: Run) -> str:
    """Lets the paper's four models play its six conditions, and returns the summary.

    Args:
        agents: Of each model in each condition, at its default parameters.
        folder: For the tables and the figure.
        run: The seed and the workers.
    """
    study = load_study("shift")
    cohorts.check_size("--agents", agents, study, len(MODELS))
    players = [
        Cohort(model_type(model, task), condition, in_condition(study, condition), [{}] * agents)
        for model in MODELS
        for condition, task in study.tasks.items()
    ]
    scores = cohorts.summarised(players, _scores, run)
    lines = [
        f"Malloy et al. (2025): {agents:,} agents of each model in each condition, seed "
        f"{run.seed}. Figures are shares of best choices with 95% intervals; a difference "
        f"within ±{NEGLIGIBLE} is negligible."
    ]
    evidence = []
    for claim, parts in judge(scores).items():
        lines += ["", f"{verdict_on(parts).upper()}: {claim}."]
        for part in parts:
            found = part.estimate
            shares = f"{found.value:z.3f} [{found.low:z.3f}, {found.high:z.3f}]".replace("-", "−")
            lines.append(f"  {part.contrast} = {shares}, claimed {part.expected}: {part.verdict}")
            evidence.append(
                {"claim": claim, "verdict": verdict_on(parts), "contrast": part.contrast}
                | {"expected": part.expected, **found.cells("estimate")}
                | {"contrast_verdict": part.verdict}
            )
    curves = pd.DataFrame(
        dict(zip(("model", "feedback", "shift"), cell, strict=True))
        | {"trial": trial, **one_sample(rows[trial]).cells("best")}
        for cell, rows in scores.groupby(CELL, sort=False)
        for trial in TRIALS
    )
    write_results(folder, "\n".join(lines), {"claims": pd.DataFrame(evidence), "curves": curves})
    _draw_curves(curves, folder / "curves")
    return "\n".join(lines)


def _scores(_cohort: Cohort, trials: pd.DataFrame) -> pd.DataFrame:
    """A row per agent: its cell, whether each trial's choice was best, and means over windows."""
    choices = trials["best"].to_numpy(bool).reshape(-1, PAPER.trials)
    best = pd.DataFrame(choices, trials["participant"].unique(), TRIALS)
    before = best[TRIALS[: PAPER.shift_trial]].mean(axis=1)
    drop = best[JUST_BEFORE].mean(axis=1) - best[JUST_AFTER].mean(axis=1)
    return transfer_scores(trials, {}).assign(before_shift=before, drop=drop).join(best)


def _draw_curves(curves: pd.DataFrame, stem: Path) -> None:
    cells = list(product(SHIFTS, get_args(FeedbackKind)))
    with drawing(stem, 6, height=2.15, sharex=True, sharey=True) as (figure, axes):
        for axis, (shift, feedback) in zip(axes, cells, strict=True):
            cell = curves[(curves["shift"] == shift) & (curves["feedback"] == feedback)]
            for model, points in cell.groupby("model", sort=False):
                draw_band(axis, points, "trial", "best", SHADES[str(model)], lw=1, label=model)
            reference_line(axis, 1 / PAPER.options)
            axis.axvline(PAPER.shift_trial + 0.5, color=GREY, linewidth=0.6, zorder=0)
            # At the usual size, the longest title runs off the figure.
            axis.set_title(f"{feedback.capitalize()}, {shift}-dimensional", fontsize=7.5)
            axis.set(xlabel="Trial", ylabel="Share of best choices", ylim=(0.2, 1))
            axis.set(xlim=(0, PAPER.trials), xticks=range(0, PAPER.trials + 1, 25))
            axis.label_outer()
        axes[0].text(PAPER.shift_trial + 2, 0.99, "shift", color=GREY, va="top", size=7)
        axes[0].text(PAPER.trials, 0.32, "chance", color=GREY, ha="right", va="top", size=7)
        legend_below(figure, axes)
