"""Fitted parameters: their estimates and effects, and what they go with."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from emeraldlab.core.errors import UserError
from emeraldlab.core.formatting import count, interval, number
from emeraldlab.fitting.hierarchy import verdicts
from emeraldlab.fitting.results import at_level, by_bic, fitted_names
from emeraldlab.fitting.run import FitResult, fit
from emeraldlab.models.splits import SplitName, names_in
from emeraldlab.report import figures
from emeraldlab.report.datasets import ordered
from emeraldlab.report.figures import GREY, INK, MARKERS, PALETTE, colour, label, log_scale
from emeraldlab.report.measures import Measure
from emeraldlab.report.models.fits import Fits, GroupTables, values_of
from emeraldlab.report.page import Page, file_names

SHORT = " (not converged)"
FEWEST_PEOPLE = 10
FEWEST_SCORES = 3
_RENAMED = {"correlation_low": "ci_low", "correlation_high": "ci_high"}
_LATENT = "The correlation of people’s true values, free of the noise of estimating them."
SCORE_METHOD = (
    "For each questionnaire score, {model} was fitted again hierarchically, with the standardised "
    "score as a predictor of every parameter’s group mean, and we report the correlation that this "
    "implies, with its 95% credible interval."
)


def add(page: Page, every: Sequence[Fits], shown: Sequence[str]) -> None:
    """The fits are all hierarchical, or none is."""
    for fits in every:
        if fits.group:
            _add_group(page, fits, fits.group, shown)
    if not any(fits.group for fits in every):
        page.text(
            "An estimate at a bound of the search is no measurement, and parameters can trade off "
            "against each other. The recover command shows which ones this design can measure.",
            "note",
        )
        for model, name in file_names(shown).items():
            _compare(page, f"parameters-{name}", every, model)
        rows = [row for fits in every for row in _summaries(fits)]
        page.table("parameter-estimates", "Every model’s estimates", rows, "Quartiles over people.")


def _compare(page: Page, file: str, every: Sequence[Fits], model: str) -> None:
    """A split parameter's levels get a figure and paired tests for each column."""
    scales = {name: log for fits in every for name, log in _scales(fits, model).items()}
    names = list(map(SplitName.parse, scales))
    logarithmic = {name.parameter for name in names if scales[str(name)]}
    groups: dict[str, pd.DataFrame] = {}
    for fits in every:
        rows = fits.table.merge(fits.held_out(), "left", on=["participant", "model"])
        rows = rows[rows["model"] == model].set_index("participant")
        groups |= fits.dataset.by_group(rows.reindex(columns=[*scales, "pseudo_r2"]))
    whole = [str(name) for name in names if not name.column] + ["pseudo_r2"] * (len(groups) > 1)
    named = {"pseudo_r2": "Pseudo-R²"}
    values = {group: rows[whole].rename(columns=named) for group, rows in groups.items()}
    Measure(file, f"Estimates of {model}", logarithmic=logarithmic).show(page, values)
    for column, ending in file_names(list({n.column: 0 for n in names if n.column})).items():
        split = [name for name in names if name.column == column]
        levels = ordered(pd.Series([n.level for n in split], name=column), fits.dataset.data.task)
        header = pd.MultiIndex.from_arrays([[name.parameter for name in split], levels])
        values = {
            group: pd.DataFrame(rows[list(map(str, split))].set_axis(header, axis=1).stack())
            for group, rows in groups.items()
        }
        title = f"Estimates of {model} by {column}"
        Measure(f"{file}-{ending}", title, logarithmic=logarithmic, topic=title).show(page, values)


def _scales(fits: Fits, model: str) -> dict[str, bool]:
    """The model's fitted and derived parameters, and whether each belongs on a log scale."""
    rows = fits.estimates(model)
    names = dict.fromkeys(fitted_names(rows), False)
    if len(rows) and (kind := fits.models.get(model)):
        names = {name: SplitName.parse(name).parameter in fits.logarithmic(model) for name in names}
        derived = kind.derived(values_of(kind, rows.iloc[0].to_dict()))
        names |= dict.fromkeys(derived, any(names.values()))
    return {
        name: is_logarithmic and bool((rows[name].dropna() > 0).all())
        for name, is_logarithmic in names.items()
        if name in rows and pd.api.types.is_numeric_dtype(rows[name])
    }


def _summaries(fits: Fits) -> Iterator[dict[str, object]]:
    for model in by_bic(fits.table):
        rows = fits.estimates(model)
        for name in _scales(fits, model):
            at_bound = sum(name in names_in(names) for names in rows["at_bound"])
            lower, median, upper = rows[name].quantile([0.25, 0.5, 0.75])
            yield (
                {"model": fits.dataset.prefix + model, "parameter": name, "n": rows[name].count()}
                | {"median": median, "lower_quartile": lower, "upper_quartile": upper}
                # A derived value has no bounds of its own.
                | {"at_a_bound": at_bound if name in fitted_names(rows) else None}
            )


def _add_group(page: Page, fits: Fits, tables: GroupTables, shown: Sequence[str]) -> None:
    prefix, suffix = fits.dataset.prefix, fits.dataset.suffix
    page.text(fits.dataset.heading, "heading")
    trust = verdicts.verdict(tables.estimates, tables.cautions)
    page.finding("Hierarchical fit", prefix + trust)
    page.warnings += [prefix + line for line in verdicts.serious_lines(tables.cautions)]
    if fits.unused:
        page.warnings.append(
            f"{prefix}The hierarchical fit included {count(len(fits.unused))} whom this "
            "report leaves out, and they shape every estimate. Fit again without them."
        )
    page.text(trust)
    is_shown = tables.cautions["model"].isin(["", *shown])
    for line in verdicts.caution_lines(tables.cautions[is_shown]):
        page.text(line, "note")
    others = tables.cautions.loc[~is_shown, ["model", "text"]].rename(columns={"text": "caution"})
    page.table(f"cautions{suffix}", "Cautions about the other models", others, folded=True)
    _estimates(page, fits, tables.estimates)
    _effects(page, fits, tables.effects, shown)
    for model, ending in file_names(shown).items():
        if len(rows := tables.estimates[tables.estimates["model"] == model]):
            _people(page, fits, rows, f"-{ending}{suffix}")


def _best_first(fits: Fits, rows: pd.DataFrame) -> pd.DataFrame:
    """Also marks the models that did not converge."""
    rows = rows.iloc[np.argsort(rows["model"].map(by_bic(fits.table).index), kind="stable")]
    return rows.assign(model=rows["model"].where(rows["converged"] == 1, rows["model"] + SHORT))


def _estimates(page: Page, fits: Fits, rows: pd.DataFrame) -> None:
    names = {"median_low": "ci_low", "median_high": "ci_high"}
    columns = ["model", "parameter", "median", *names, "mu", "sigma", "ess", "ess_tail", "r_hat"]
    page.table(
        f"group-estimates{fits.dataset.suffix}",
        "The group’s estimates",
        _best_first(fits, rows).filter(columns).rename(columns=names),
        "The median is the parameter of a typical person, at the baseline of any effect, with its "
        "95% credible interval. Mu and sigma are the group’s mean and spread, on a scale where 0 "
        "is the middle of the parameter’s range and ±2 is near its ends.",
        credible=True,
    )


def _effects(page: Page, fits: Fits, effects: pd.DataFrame, shown: Sequence[str]) -> None:
    prefix, suffix = fits.dataset.prefix, fits.dataset.suffix
    if effects.empty:
        if len(fits.dataset.groups) > 1:
            page.text(
                "People’s estimates are drawn toward the group’s, so a t test on them would "
                "understate a difference between conditions. Estimate it in the fit instead, as an "
                "effect of the column “condition”.",
                "note",
            )
        return
    rows = _best_first(fits, effects)
    contrast = (rows["level"] + " − " + rows["baseline"]).where(rows["level"] != "", "per SD")
    rows = rows.assign(contrast=contrast)
    names = {"low": "ci_low", "high": "ci_high", "median": "median_there"}
    labels = ["model", "parameter", "column", "contrast"]
    page.table(
        f"group-effects{suffix}",
        "Effects, and differences between levels",
        rows[[*labels, "estimate", *names]].rename(columns=names),
        "On the scale of mu. “Median there” is a typical person’s parameter "
        "at that level, or at a score one SD above the mean.",
        credible=True,
    )
    for row in rows[rows["model"].isin(shown)].to_dict("records"):
        way = "rises" if row["low"] > 0 else "falls" if row["high"] < 0 else "shows no clear change"
        size = f"{row['contrast']}: {number(row['estimate'])} {interval(row['low'], row['high'])}"
        said = f"In {row['model']}, {row['parameter']} {way} with {row['column']}"
        page.finding("Effects", f"{prefix}{said} ({size}, a credible interval).")
    _stability(page, fits, rows, shown)


def _people(page: Page, fits: Fits, estimates: pd.DataFrame, ending: str) -> None:
    model, names = estimates["model"].iloc[0], list(estimates["parameter"])
    rows = fits.estimates(model).assign(group=fits.dataset.people["group"]).reset_index()
    groups = [group.label for group in fits.dataset.groups if len(fits.of(group))]
    coloured, tables = groups if 1 < len(groups) <= len(PALETTE) else [], []
    for name in names:
        ends = {"mean": rows[name], "ci_low": rows[f"{name}_low"], "ci_high": rows[f"{name}_high"]}
        tables.append(rows[["participant", "group"]].assign(parameter=name, **ends).dropna())
    title, values = model + SHORT * (not estimates["converged"].all()), pd.concat(tables)
    with page.figure(
        f"parameters{ending}",
        f"Estimates of {title}",
        "Each person’s posterior mean and 95% credible interval, from lowest to highest. The black "
        "line and grey band are the group’s median and its credible interval.",
        values,
        panels=len(names),
        height=2.1,
    ) as (figure, axes):
        for axis, row in zip(axes, estimates.to_dict("records"), strict=True):
            _draw(axis, row, values[values["parameter"] == row["parameter"]], coloured)
        figures.dots_legend(figure, axes[0], coloured)
    title = f"Each person in {title}"
    page.table(f"individual-estimates{ending}", title, values, folded=True, credible=True)


def _draw(axis: Axes, group: dict[Any, Any], rows: pd.DataFrame, coloured: Sequence[str]) -> None:
    rows = rows.sort_values("mean").assign(rank=np.arange(len(rows)))
    axis.axhspan(group["median_low"], group["median_high"], color="#e4e4e4", linewidth=0)
    axis.axhline(group["median"], color=INK, linewidth=0.7)
    for index, name in enumerate(coloured or [None]):
        dots, shade = rows if name is None else rows[rows["group"] == name], colour(index)
        axis.vlines(dots["rank"], dots["ci_low"], dots["ci_high"], shade, linewidth=0.6, alpha=0.5)
        axis.plot(dots["rank"], dots["mean"], MARKERS[index], color=shade, markersize=2.2)
    axis.set(xticks=[], xlabel="People")
    axis.set_title(label(group["parameter"], 24))
    if group["scale"] == "logarithmic":
        log_scale(axis)


def related(fits: Fits, shown: Sequence[str]) -> str | None:
    """The model whose parameters are related to scores, if there are any and enough people."""
    has_scores = any(map(_can_relate, (score for _, score in fits.dataset.scores.items())))
    models = (name for name in shown if name in fits.models and fitted_names(fits.estimates(name)))
    return next(models, None) if has_scores else None


def _can_relate(score: pd.Series) -> bool:
    return score.count() >= FEWEST_PEOPLE and score.nunique() >= FEWEST_SCORES


def add_score(page: Page, fits: Fits, model: str, score: str, seed: int) -> None:
    dataset, found = fits.dataset, []
    for sample, taken in dataset.samples().items():
        values = dataset.scores[score].reindex(taken).dropna()
        try:
            result = _refitted(fits, model, values, seed, {"all": score})
            rows = cast(pd.DataFrame, result.group_effects)
            found.append(rows[rows["column"] == score].assign(sample=sample, n=len(result.fits)))
        except UserError as problem:
            page.text(f"{score}, {sample.lower()}: {problem}", "note")
    if not found:
        return
    effects = pd.concat(found).rename(columns=_RENAMED)
    name = f"score-{file_names(list(dataset.scores.columns))[score]}{dataset.suffix}"
    people, scores = fits.estimates(model), dataset.scores[score].dropna()
    if fits.group and score in set(fits.group.effects["column"]):
        # That fit has drawn people's estimates toward their scores.
        people = _refitted(fits, model, scores, seed, {}).fits.set_index("participant")
    people = people.assign(flagged=dataset.people["flagged"])
    pairs = {p: people.assign(x=scores, y=people[p]) for p in effects["parameter"]}
    caption = "Points are people’s estimates from the fit without the score."
    title = f"{dataset.prefix}{model} against {score}"
    _scatter(page, name, title, caption, effects, pairs, (score, ""), fits.logarithmic(model))
    columns = ["parameter", "sample", "n", "correlation", "ci_low", "ci_high", "estimate"]
    table = effects.assign(converged=effects["converged"].map({0: "no", 1: "yes"}))
    table = table[[*columns, "converged"]].rename(columns={"estimate": "change_in_mu_per_sd"})
    order = table["parameter"].map(list(pairs).index)
    caption = f"{_LATENT} No interval is corrected for the number of parameters and scores."
    table = table.iloc[order.argsort(kind="stable")]
    page.table(f"{name}-tests", title, table, caption, credible=True)
    page.finding("Parameters and scores", dataset.prefix + _finding(effects, model, score))


def _refitted(fits: Fits, model: str, score: pd.Series, seed: int, effects: Any) -> FitResult:
    """Those with a score, in the model as the researcher fitted it but for its `effects`."""
    if not _can_relate(score):
        needs = f"{FEWEST_PEOPLE} people and {FEWEST_SCORES} different scores"
        raise UserError(f"this needs {needs}, and has {len(score)} and {score.nunique()}.")
    data = fits.dataset.data
    trials = data.trials[data.trials["participant"].isin(score.index)].reset_index(drop=True)
    trials[score.name] = trials["participant"].map(score)
    settings: Any = fits.settings(model) | {"hierarchical": True, "effects": effects}
    with warnings.catch_warnings(action="ignore", category=verdicts.Untrustworthy):
        return fit(replace(data, trials=trials), fits.models[model], seed, jobs=1, **settings)


def _finding(effects: pd.DataFrame, model: str, score: str) -> str:
    sound = effects[effects["converged"] == 1]
    clear = sound.loc[sound["ci_low"] * sound["ci_high"] > 0, "parameter"].unique()
    said = []
    for name in clear:
        rows = sound[sound["parameter"] == name].to_dict("records")
        found = "; ".join(f"r = {_correlation(row)} ({row['sample'].lower()})" for row in rows)
        said.append(f"In {model}, {name} and {score}: {found}, with credible intervals.")
    if len(sound) and not said:
        said.append(f"No parameter of {model} clearly goes with {score}.")
    failed = effects.loc[effects["converged"] != 1, "sample"].unique()
    said += [f"The fit with {score} ({sample.lower()}) did not converge." for sample in failed]
    return " ".join(said)


def _stability(page: Page, fits: Fits, effects: pd.DataFrame, shown: Sequence[str]) -> None:
    """Correlations between two levels within people. Between visits they are retest reliability."""
    rows = effects.rename(columns=_RENAMED).dropna(subset="correlation").query("level != ''")
    suffix, title = fits.dataset.suffix, "How stable people are between the two levels"
    table = rows[["model", "parameter", "column", "correlation", "ci_low", "ci_high"]]
    caption = f"{_LATENT} Between two visits it is the retest reliability."
    page.table(f"group-correlations{suffix}", title, table, caption, credible=True)
    rows = rows[rows["model"].isin(shown)]
    keys = rows["model"] + " by " + rows["column"]
    for key, name in file_names(list(keys.unique())).items():
        taken = rows[keys == key]
        model, column, first, second = taken.iloc[0][["model", "column", "baseline", "level"]]
        people = fits.estimates(model)
        levels = {p: [at_level(p, column, x) for x in (first, second)] for p in taken["parameter"]}
        pairs = {p: people[names].set_axis(["x", "y"], axis=1) for p, names in levels.items()}
        caption = "Dots are posterior means, which the fit draws toward the correlation."
        axes = f"{column} {first}", f"{column} {second}"
        title, logarithmic = f"Stability of {key}", fits.logarithmic(model)
        _scatter(page, f"stability-{name}{suffix}", title, caption, taken, pairs, axes, logarithmic)
        said = "; ".join(f"{r['parameter']} {_correlation(r)}" for r in taken.to_dict("records"))
        start = f"{fits.dataset.prefix}Correlations between {axes[0]} and {second} in {model}"
        page.finding("Stability", f"{start}, with credible intervals: {said}.")


def _correlation(row: Mapping[Any, Any]) -> str:
    return f"{number(row['correlation'])} {interval(row['ci_low'], row['ci_high'])}"


def _scatter(
    page: Page,
    name: str,
    title: str,
    caption: str,
    effects: pd.DataFrame,
    pairs: Mapping[str, pd.DataFrame],
    words: tuple[str, str],
    logarithmic: set[str],
) -> None:
    """The correlations with their intervals, then for each parameter its people's `x` and `y`."""
    points = pd.concat(pairs, names=["parameter"]).filter(["x", "y", "flagged"]).dropna()
    caption = f"{_LATENT} Lines are 95% credible intervals. {caption}"
    drawn = page.figure(name, title, caption, points.reset_index(), panels=len(pairs) + 1)
    with drawn as (figure, (first, *axes)):
        _intervals(first, effects[effects["converged"] == 1], list(pairs))
        for axis, parameter in zip(axes, pairs, strict=True):
            people = points[points.index.get_level_values(0) == parameter]
            flagged = people.get("flagged", pd.Series(False, people.index))
            x, y = people["x"], people["y"]
            axis.plot(x[~flagged], y[~flagged], "o", color=GREY, ms=2.6, mew=0)
            axis.plot(x[flagged], y[flagged], "x", color=colour(3), ms=3.2, label="Flagged")
            axis.set(title=label(parameter), xlabel=label(words[0]), ylabel=label(words[1]))
            if SplitName.parse(parameter).parameter in logarithmic and (people["y"] > 0).all():
                log_scale(axis, "xy" if words[1] else "y")
        if "flagged" in points and points["flagged"].any():
            figures.legend_below(figure, [first, *axes])


def _intervals(axis: Axes, effects: pd.DataFrame, parameters: list[str]) -> None:
    samples = effects.groupby(effects.get("sample", np.zeros(len(effects))), sort=False)
    for index, (sample, rows) in enumerate(samples):
        places = rows["parameter"].map(parameters.index) + 0.25 * (index - (len(samples) - 1) / 2)
        axis.hlines(places, rows["ci_low"], rows["ci_high"], colour(index))
        axis.plot(rows["correlation"], places, MARKERS[index], color=colour(index), label=sample)
    axis.axvline(0, color=GREY, linewidth=0.7, zorder=1)
    axis.set_yticks(range(len(parameters)), [label(n.replace("_", " "), 16) for n in parameters])
    axis.set(xlabel="Correlation", xlim=(-1.03, 1.03), ylim=(len(parameters) - 0.4, -0.6))
