"""The reports of the planet task, after Schulz et al. (2018), and of its two extensions."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from emeraldlab.core.formatting import listing
from emeraldlab.core.schedule import Schedule
from emeraldlab.core.task import Task
from emeraldlab.report.curves import Curve, over_trials
from emeraldlab.report.datasets import Dataset, Group, all_groups
from emeraldlab.report.figures import INK, draw_shares, label
from emeraldlab.report.measures import Measure
from emeraldlab.report.page import Page
from emeraldlab.report.scoring import after_previous, best_single, by_person, free
from emeraldlab.report.sections import behaviour
from emeraldlab.report.sections.behaviour import WORDS
from emeraldlab.report.statistics import added_variance
from emeraldlab.report.task_report import Analysis, Contrasts, TaskReport, filled, levels
from emeraldlab.tasks.planets import task as planets
from emeraldlab.tasks.planets.task import BASE_YIELD, LEARNERS, PLANETS, RULES, Planets

FACTORS = list(planets.FACTORS)
PREDICTORS = ("Current context", "Previous context", "Previous choice", "Previous reward")
SAFE_PLANET = 4
SAFE = "Share of safe-planet choices"
MOVED, POOR, OWN_PART = "Moved", "Under the threshold", "Chosen − mean own part"
LEARNER_FAMILIES = {
    "Contextual against context-blind": (("gp-rbf", "gp-linear"), ("mean-tracker", "kalman")),
    "RBF against linear kernel": (("gp-rbf",), ("gp-linear",)),
    "Kalman filter against mean tracker": (("kalman",), ("mean-tracker",)),
}

CONTEXTS = {
    "binary": "+1 or −1 with equal chance",
    "binary-unequal": "+1 or −1, never all three alike",
    "continuous": "whole numbers from −10 to 10",
}
CAVEAT = (
    "These figures are context, not targets. The authors’ code departs from the printed equations, "
    "which emeraldlab follows, in its UCB rule, Kalman filter, linear model and incumbent. "
    "Experiment 1 ran with weight 20, not the 15 that the paper describes, and the public file "
    "that has Experiment 2’s mean and SD holds 47 people with binary contexts. Refitting "
    "Experiment 1 with the printed equations gives floored scores of .42–.45 for gp-rbf, .39–.41 "
    "for gp-linear and at most .20 for the context-blind learners: context matters as published, "
    "but the kernels differ far less. Do not compare parameter estimates with the paper’s."
)
PUBLISHED = {
    1: {"n": 47, "mean_reward": 66.78, "sd": 13.02, "people_above_chance": 34},
    2: {"n": 59, "mean_reward": 59.84, "sd": 9.41, "people_above_chance": 29},
    3: {"n": 60, "mean_reward": 55.35, "sd": 6.33, "people_above_chance": 26},
}
FLOORED = {
    1: ((75, 92, 93, 163), (75, 93, 95, 158), (128, 124, 140, 118), (380, 463, 447, 402)),
    2: ((93, 74, 81, 154), (94, 74, 82, 150), (179, 68, 80, 68), (220, 194, 191, 189)),
    3: ((140, 101, 115, 176), (138, 102, 116, 167), (145, 99, 83, 89), (229, 236, 232, 233)),
}
"""Thousandths, by experiment, learner and rule, from the authors' public results file."""


def _is_binary(rows: pd.DataFrame) -> bool:
    return bool(rows[FACTORS].nunique().max() <= 2)


def _context_maps(page: Page, datasets: Sequence[Dataset]) -> None:
    every = {group.label: free(group.trials) for group in all_groups(datasets)}
    if not (groups := {name: rows for name, rows in every.items() if _is_binary(rows)}):
        return
    shares = {name: _context_shares(rows) for name, rows in groups.items()}
    values = pd.concat(shares, names=["group"]).reset_index()
    caption = "The share of choices that each planet got in each context."
    if any(rows["best_chance"].notna().any() for rows in groups.values()):
        caption += " A frame marks planets that were best there for everyone."
    with page.figure(
        "choices-by-context", "Choices by context", caption, values, panels=len(groups), height=2.7
    ) as (_, axes):
        for axis, (name, rows) in zip(axes, groups.items(), strict=True):
            _draw_map(axis, shares[name].drop(columns="choices"), rows)
            axis.set_title(label(name) if len(every) > 1 else "")


def _context_shares(rows: pd.DataFrame) -> pd.DataFrame:
    chosen = pd.DataFrame({f"planet{n}": (rows["choice"] == n).astype(float) for n in PLANETS})
    contexts = chosen.groupby([rows[factor] for factor in FACTORS])
    return contexts.mean().assign(choices=contexts.size())[::-1]


def _draw_map(axis: Axes, shares: pd.DataFrame, rows: pd.DataFrame) -> None:
    expected = rows.reindex(columns=[f"expected{n}" for n in PLANETS])
    is_best = expected.eq(expected.max(axis=1), axis=0)
    always_best = is_best.groupby([rows[factor] for factor in FACTORS]).all()[::-1].to_numpy()
    names = ["  ".join(f"{x:+g}" for x in context).replace("-", "−") for context in shares.index]
    draw_shares(axis, shares.set_axis(names).set_axis(list(map(str, PLANETS)), axis=1))
    for row, column in np.argwhere(always_best):
        corner = (column + 0.04, row + 0.08)
        axis.add_patch(Rectangle(corner, 0.92, 0.84, fill=False, edgecolor=INK, linewidth=0.9))
    axis.set(xlabel="Planet", ylabel="Context (s1, s2, s3)")


def _by_factor(trials: pd.DataFrame) -> pd.DataFrame:
    """Binary contexts have their map instead."""
    rows = free(trials)[: 0 if _is_binary(trials) else None]
    return pd.concat(
        rows[["participant"]].assign(
            panel=factor,
            line=f"Planet {planet}",
            x=rows[factor],
            y=(rows["choice"] == planet).astype(float),
            chance=1 / len(PLANETS),
        )
        for factor in FACTORS
        for planet in PLANETS
    )


def _sways(trials: pd.DataFrame) -> pd.DataFrame:
    people = {person: _sway(rows) for person, rows in free(trials).groupby("participant")}
    return 100 * pd.DataFrame(people).T.rename_axis("participant")


def _sway(rows: pd.DataFrame) -> dict[str, float]:
    """The share of variance in one person's choices that each of PREDICTORS adds."""
    follows = np.flatnonzero((np.diff(rows["trial"]) == 1) & (np.diff(rows["game"]) == 0))
    context = rows[FACTORS].to_numpy(float)
    choice = np.eye(len(PLANETS))[rows["choice"].to_numpy(int) - 1]
    reward = rows[["reward"]].to_numpy(float)
    outcomes, current = choice[follows + 1], context[follows + 1]
    shares = [added_variance(outcomes, current[:, :0], current)]
    shares += [added_variance(outcomes, current, x[follows]) for x in (context, choice, reward)]
    return dict(zip(PREDICTORS, shares, strict=True))


CHOICES = (
    _context_maps,
    Curve(
        "choices-by-factor",
        "Choices by the level of each factor",
        _by_factor,
        ("Level", "Share of choices"),
        "Where each person has functions of their own, these curves average them away.",
        with_agents=False,
    ),
)
PREVIOUS_TRIAL = Measure(
    "previous-trial",
    "What sways a choice",
    _sways,
    "Each person’s choices, coded as four indicators, are regressed on the current context. Each "
    "fact of the previous trial is then added alone. Values are the percentage of variance that a "
    "predictor adds (ε²), which averages 0 if it has no sway; only a positive value shows one. The "
    "regression is linear, so it understates a nonlinear dependence.",
    against=dict.fromkeys(PREDICTORS, 0),
    topic="Variance explained (%)",
    headline=PREDICTORS[:2],
    with_agents=False,
)


def _add_published(page: Page, datasets: Sequence[Dataset]) -> None:
    matches: dict[int, list[Group]] = {}
    for group in all_groups(datasets):
        numbers = {_experiment(task) for task in group.tasks}
        if len(numbers) == 1 and (number := numbers.pop()):
            matches.setdefault(number, []).append(group)
    if not matches:
        return
    page.section("Published results", apart=True)
    page.text(f"From Schulz et al. (2018), not from your data. {CAVEAT}")
    if any(t.model_dump()["context"] == "binary" for g in matches.get(1, []) for t in g.tasks):
        page.text(
            "Your design is Experiment 1 as described, where the best possible mean is 72.5. As "
            "run it was 90, so rewards are not comparable; the preset planets-binary-as-run is.",
            "note",
        )
    rewards, models = [], []
    for number, matched in sorted(matches.items()):
        name = {"experiment": f"Experiment {number}"}
        rewards.append(name | {"matches": listing(g.label for g in matched)} | PUBLISHED[number])
        for learner, scores in zip(LEARNERS, np.divide(FLOORED[number], 1000), strict=True):
            models.append(name | {"learner": learner} | dict(zip(RULES, scores, strict=True)))
    page.table("published-rewards", "Published reward per trial", rewards)
    caption = "From the authors’ public results file."
    page.table("published-models", "Published floored pseudo-R²", models, caption)


def _experiment(task: Task) -> int | None:
    if not isinstance(task, Planets) or task.departures():
        return None
    if task.context != "continuous":
        return 1
    return 2 if task.function == "linear" else 3


PERFORMANCE = Analysis(
    "Performance",
    [
        partial(
            behaviour.performance,
            others=[
                (f"Reward − {BASE_YIELD}", lambda _: BASE_YIELD),
                ("Reward − best single planet", partial(best_single, options=Planets.options)),
            ],
            note=f"It is {BASE_YIELD} where the file holds no means or outcomes. The best single "
            "planet is the one that, in hindsight, would have paid most if chosen on every trial.",
        ),
        behaviour.REWARD_CURVE,
        f"Schulz et al. test each person’s mean, and their trials, against {BASE_YIELD}. The Bayes "
        "factor over people’s means, with the paper’s prior, stands in for their meta-analytic "
        "Bayesian t test, and is not comparable with it in size.",
    ],
)
LEARNING = Analysis(
    "Learning",
    [
        behaviour.BEST_CURVE,
        over_trials("safe", "Choices of the safe planet over trials", SAFE),
        partial(behaviour.trends, {"reward": WORDS["reward"], "best": WORDS["best"], "safe": SAFE}),
        "The correlations are those of Schulz et al. The test of slopes stands in for their "
        "Bayesian tests of correlations.",
    ],
    "Learning was tested on each participant’s least-squares slope over trials.",
)
CONTEXT = Analysis(
    "Context",
    [
        *CHOICES,
        PREVIOUS_TRIAL,
        "These regressions stand in for the hierarchical multinomial regression of Schulz et al., "
        "which had the previous choice and reward as predictors. Any learner can show a small "
        "sway, since the previous trial taught it something.",
    ],
    "The sway of the previous trial was the variance that it added to each participant’s "
    "regression of choices on the current context. These tests replace the original paper’s "
    "hierarchical ones.",
)


class _YieldsReport(TaskReport):
    """Any `settings` follow the sentences on yields."""

    after = (Analysis("Context", CHOICES),)

    def settings_sentences(self, tasks: Sequence[Task]) -> str:
        designs = cast(Sequence[Planets], tasks)
        linear = [task for task in designs if task.function == "linear"]
        drawn = [task for task in designs if task.function == "nonlinear"]
        kinds = {
            f"{levels(linear, 'weight')} times the difference between two factors": linear,
            "a function of two factors, drawn for each participant from a Gaussian process (RBF "
            f"kernel, length scale {levels(drawn, 'length_scale')}, SD "
            f"{levels(drawn, 'amplitude')})": drawn,
        }
        functions = [words for words, played in kinds.items() if played]
        factors = ", or ".join(dict.fromkeys(CONTEXTS[task.context] for task in designs))
        clipping = {task.clip for task in designs}
        clipped = " and clipped to 0–100" * any(clipping)
        return (
            f"The factors were {factors}. The mean yield of planets 1 to 3 was {BASE_YIELD} plus "
            f"{', or '.join(functions)}; that of planet 4 was always {BASE_YIELD}. Yields had "
            f"normal noise (SD {levels(tasks, 'noise_sd')}) and were rounded{clipped}"
            f"{' in some conditions' * (len(clipping) > 1)}."
        ) + f" {super().settings_sentences(tasks)}" * bool(self.settings)


class PlanetsReport(_YieldsReport):
    description = (
        "The task was the contextual bandit of Schulz et al. (2018): on each trial participants "
        "saw three factors and chose which of four planets to mine for emeralds."
    )
    open_points = (
        "The first context and the default SD of nonlinear functions, which the paper leaves open, "
        "are emeraldlab’s choices, as are the screens and texts."
    )
    paper_model = "gp-rbf+ucb"
    published = staticmethod(_add_published)

    def score(self, trials: pd.DataFrame, options: int) -> pd.DataFrame:
        rows = super().score(trials, options).fillna({"chance": BASE_YIELD})
        return rows.assign(
            above_chance=rows["reward"] - rows["chance"],
            safe=(rows["choice"] == SAFE_PLANET).astype(float),
            safe_chance=1 / Planets.options,
        )

    def analyses(self, datasets: Sequence[Dataset]) -> list[Analysis]:
        return [PERFORMANCE, LEARNING, CONTEXT]

    def contrasts(self, models: Sequence[str]) -> Contrasts:
        """Only models that have a counterpart count, lest a rule pass for a learner's merit."""
        learners = [name for name in LEARNERS if any(f"{name}+{r}" in models for r in RULES)]
        rules = [rule for rule in RULES if any(f"{name}+{rule}" in models for name in LEARNERS)]
        families = {}
        for contrast, sides in LEARNER_FAMILIES.items():
            first, second = ([name for name in side if name in learners] for side in sides)
            shared = [r for r in rules if all(f"{name}+{r}" in models for name in first + second)]
            families[contrast] = _crossed(first, shared), _crossed(second, shared)
        complete = [name for name in learners if all(f"{name}+{r}" in models for r in rules)]
        for rule in rules:
            others = _crossed(complete, [other for other in rules if other != rule])
            families[f"{rule} against the other rules"] = _crossed(complete, [rule]), others
        # A rule can look good on average by suiting the learners that fit badly.
        learner = models[0].partition("+")[0]
        for rival in _crossed([learner], rules):
            if rival in models[1:]:
                families[f"{models[0]} against {rival}"] = [models[0]], [rival]
        return families


def _crossed(learners: Sequence[str], rules: Sequence[str]) -> list[str]:
    return [f"{learner}+{rule}" for learner in learners for rule in rules]


def _shares(trials: pd.DataFrame) -> pd.DataFrame:
    shares = {
        MOVED: after_previous(trials)["switched"],
        POOR: trials["yield"] < trials["threshold"],
        SAFE: trials["choice"] == SAFE_PLANET,
    }
    return pd.DataFrame({name: by_person(trials, values) for name, values in shares.items()})


COSTS = Measure(
    "costs",
    "Moves and poor yields",
    _shares,
    "Shares of choices. Dashed lines are those of random choices.",
    against={MOVED: 1 - 1 / Planets.options, SAFE: 1 / Planets.options},
    topic="Costs",
    headline=[MOVED, POOR],
)


class PlanetsCostsReport(_YieldsReport):
    description = (
        "The task extended the contextual bandit of Schulz et al. (2018) with costs, as they "
        "propose: participants saw three factors and chose which of four planets to mine."
    )
    settings = (
        "Changing planets cost {travel_cost}, and a yield under {threshold} cost {penalty}. "
        "Rewards are net of both."
    )
    paper_model = "gp-rbf+safe"
    before = (Analysis("Costs", [COSTS]),)

    def planned(self, task: Task, rows: pd.DataFrame) -> Schedule | None:
        """Agents meet only the yields, which also stand in for the means before costs."""
        names = [f"yield{planet}" for planet in PLANETS]
        if (yields := filled(rows, names)) is None:
            return None
        cues = {cue.name: rows[cue.name].to_numpy(float) for cue in Planets().cue_columns()}
        return Schedule(yields, yields, cues, dict(zip(names, yields.T, strict=True)))


def _follows(trials: pd.DataFrame) -> pd.DataFrame:
    rows = free(trials)
    gaps = [rows[f"option{n}_f1"] - rows[f"option{n}_f2"] for n in PLANETS]
    parts = np.column_stack(gaps) / 2
    lead = parts[np.arange(len(rows)), rows["choice"].to_numpy(int) - 1] - parts.mean(axis=1)
    return pd.DataFrame({OWN_PART: lead}, rows.index).groupby(rows["participant"]).mean()


FEATURES = Measure(
    "features",
    "Following the features",
    _follows,
    "A planet’s own part is half its first feature minus its second. Whoever ignores the features "
    "chooses planets whose part is, on average, that of all four.",
    against={OWN_PART: 0},
    topic="Features",
)


class PlanetsFeaturesReport(_YieldsReport):
    description = (
        "The task extended the contextual bandit of Schulz et al. (2018), as they propose: "
        "participants saw three shared factors and two features of each of four planets."
    )
    settings = (
        "To every planet’s mean were added {feature_weight} times half the difference between its "
        "features, and {interaction_weight} times the product of that half and the factors’ effect."
    )
    paper_model = "gp-shared+ucb"
    before = (Analysis("Planets’ own features", [FEATURES]),)
