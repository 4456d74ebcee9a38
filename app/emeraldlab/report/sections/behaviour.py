"""What can be said of any task: rewards against chance, learning, ratings and response times."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from emeraldlab.report.curves import Curve, over_trials
from emeraldlab.report.datasets import Dataset, all_groups
from emeraldlab.report.measures import Measure
from emeraldlab.report.page import Page
from emeraldlab.report.scoring import free, or_reward
from emeraldlab.report.statistics import count_significant, person_means, person_trends

GAIN, EDGE = "Reward − chance", "Share best − chance"
WORDS = {"reward": "Mean reward", "above_chance": GAIN, "best": "Share of best choices"}
REWARD_CURVE = over_trials("reward", "Reward over trials", WORDS["reward"])
BEST_CURVE = over_trials("best", "Best choices over trials", WORDS["best"])
SLOPE_TRIALS = 100
SHORT_GAME = 50
QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)

Benchmarks = Sequence[tuple[str, Callable[[pd.DataFrame], pd.Series | float]]]
"""By the gap's name, what else a group's mean rewards are tested against."""


def rewards(rows: pd.DataFrame) -> pd.DataFrame:
    """One column, named in words: the reward above chance if that is known, and else the reward."""
    return rows[[or_reward("above_chance", rows)]].rename(columns=WORDS)


def performance(
    page: Page, datasets: Sequence[Dataset], others: Benchmarks = (), note: str = ""
) -> None:
    """Each person's mean reward and best choices, tested against chance and any `others`."""
    groups = {group.label: group.trials for group in all_groups(datasets)}
    people = {name: _people(free(trials)) for name, trials in groups.items()}
    summaries = pd.DataFrame(
        {"group": name, "n": len(table), "mean_reward": table["mean_reward"].mean()}
        | {"sd": table["mean_reward"].std(), "chance": table["chance"].mean()}
        | {"people_above_chance": count_significant(table["gain"], table["p_against_chance"])}
        | table[["share_best", "chance_of_best"]].mean().to_dict()
        for name, table in people.items()
    )
    above = summaries["people_above_chance"].astype("Int64").where(summaries["chance"].notna())
    caption = "The SD is between people." + bool(above.count()) * (
        " Someone counts as above chance if a t test over their own trials gives a positive "
        "difference with p < .05, as 2.5% of random players would."
    )
    title = "Performance against chance"
    note = f"Chance is what random choices among the options on offer would earn. {note}"
    if not above.count():
        page.text("Chance is unknown: the file has no expected or outcome columns.", "note")
        title, note = "Each person’s mean reward", ""
    summaries = summaries.assign(people_above_chance=above).dropna(axis=1, how="all")
    page.table("rewards", "Reward per trial", summaries, caption)
    names, values = {"mean_reward": WORDS["reward"], "gain": GAIN, "edge": EDGE}, {}
    for name, table in people.items():
        gaps = {gap: table["mean_reward"] - level(groups[name]) for gap, level in others}
        values[name] = table[list(names)].rename(columns=names).assign(**gaps)
    nil, said = dict.fromkeys([GAIN, EDGE, *dict(others)], 0), [WORDS["reward"], GAIN]
    measure = Measure("chance", title, caption=note, against=nil, topic="Reward", headline=said)
    measure.show(page, values)
    if tested := summaries["n"][above.notna()].sum():
        page.finding(measure.topic, f"{above.sum()} of {tested} beat chance on their own.")
    table = pd.concat(people, names=["group"]).drop(columns=["gain", "edge", "chance_of_best"])
    page.table("participants", "Each person’s results", table.reset_index(), folded=True)


def _people(rows: pd.DataFrame) -> pd.DataFrame:
    edge = rows["best"] - rows["best_chance"]
    person, people = rows["participant"], rows.assign(edge=edge).groupby("participant")
    gains = person_means(rows["above_chance"], person)
    trend = person_trends(rows["reward"], rows["trial"], person)
    return people.agg(
        trials=("reward", "size"),
        mean_reward=("reward", "mean"),
        sd=("reward", "std"),
        chance=("chance", "mean"),
        edge=("edge", "mean"),
        share_best=("best", "mean"),
        chance_of_best=("best_chance", "mean"),
    ).assign(
        gain=gains["mean"], p_against_chance=gains["p"], r_with_trial=trend["r"], p_of_r=trend["p"]
    )


def trends(columns: Mapping[str, str], page: Page, datasets: Sequence[Dataset]) -> None:
    """The change over trials in these columns, named in words. The first is summarised."""
    groups = {group.label: free(group.trials) for group in all_groups(datasets)}
    # A change per 100 trials means little in games of ten.
    is_short = all(
        g["trial"].max() < SHORT_GAME and g["game"].nunique() > 1 for g in groups.values()
    )
    span, per = (1, "trial of a game") if is_short else (SLOPE_TRIALS, f"{SLOPE_TRIALS} trials")
    names = {column: f"{words}, change per {per}" for column, words in columns.items()}
    slopes, correlations = {name: pd.DataFrame() for name in groups}, []
    for name, rows in groups.items():
        for column in (column for column in columns if rows[column].notna().any()):
            people = person_trends(rows[column], rows["trial"], rows["participant"])
            slopes[name][names[column]] = people["slope"] * span
            means = rows.groupby("trial", as_index=False)[[column]].mean()
            whole = person_trends(means[column], means["trial"], means["trial"] * 0).iloc[0]
            correlations.append(
                {"group": name, "measure": columns[column], "n": len(people)}
                | {"rising": count_significant(people["r"], people["p"])}
                | {"falling": count_significant(-people["r"], people["p"])}
                | {"curve_r": whole["r"], "curve_p": whole["p"]}
            )
    caption, nil = "The slope of a straight line through each person’s trials.", names.values()
    Measure(
        "slopes",
        "Change over trials",
        caption=caption,
        against=dict.fromkeys(nil, 0),
        topic="Learning",
        headline=list(nil)[:1],
    ).show(page, slopes)
    page.table(
        "correlations",
        "Correlations with the trial number",
        correlations,
        "Rising and falling count the people whose own correlation has p < .05. The curve’s r "
        "correlates the mean over people with the trial number; its p treats trials as "
        "independent, so prefer the test of slopes.",
    )


def ratings(trials: pd.DataFrame) -> pd.DataFrame:
    """Another lab's `probe_…` may mean anything; ours stands beside `study_version`."""
    probes = free(trials).filter(regex="^probe_" if "study_version" in trials else "^$")
    return probes.select_dtypes("number").dropna(axis=1, how="all")


def _mean_ratings(trials: pd.DataFrame) -> pd.DataFrame:
    return ratings(trials).groupby(trials["participant"]).mean()


def _ratings_by_choice(trials: pd.DataFrame) -> pd.DataFrame:
    choice = pd.cut(trials["best"], [-1, 0, 1], labels=["other", "best"]).rename("choice")
    return ratings(trials).groupby([trials["participant"], choice], observed=True).mean()


RATINGS = (
    Measure("probes", "Mean ratings", _mean_ratings, with_agents=False),
    Measure(
        "probes-by-choice",
        "Ratings by choice",
        _ratings_by_choice,
        topic="Ratings",
        with_agents=False,
    ),
)


def time_quantiles(trials: pd.DataFrame) -> pd.DataFrame:
    """Each person's quantiles in seconds, apart for best choices where those are known."""
    rows = free(trials).reindex(columns=["participant", "best", "rt_ms", "hidden", "reloaded"])
    rows = rows[rows["rt_ms"].notna() & ~(rows[["hidden", "reloaded"]] == 1).any(axis=1)]
    kinds = {1: "Best choices", 0: "Other choices"}
    line = rows["best"].map(kinds).fillna("All choices").rename("line")
    seconds = (rows["rt_ms"].astype(float) / 1000).groupby([line, rows["participant"]])
    # Fewer times than quantiles would make the extreme ones look near the median.
    enough = seconds.size() >= len(QUANTILES)
    table = pd.DataFrame({q: seconds.quantile(q)[enough] for q in QUANTILES})
    return table.melt(var_name="x", value_name="y", ignore_index=False).reset_index()


TIMES = Curve(
    "response-times",
    "Quantiles of response time",
    time_quantiles,
    ("Quantile", "Response time (s)"),
    "Trials with a hidden tab or a reload are left out.",
)
