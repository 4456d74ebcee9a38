"""Which models describe people best: the comparison, and contrasts between families."""

import numpy as np
import pandas as pd

from emeraldlab.agents.language_models.chat import is_language_model
from emeraldlab.core.formatting import MISSING, count, interval, listing, number
from emeraldlab.fitting.comparison import compare
from emeraldlab.fitting.results import CRITERIA, criterion_of
from emeraldlab.report.figures import GREY, MARKERS, colour, label, legend_below
from emeraldlab.report.models.fits import Fits
from emeraldlab.report.page import Page
from emeraldlab.report.statistics import one_sample, with_holm
from emeraldlab.report.task_report import TaskReport

FORMS = {"pseudo_r2": "Pseudo-R²", "pseudo_r2_floored": "Floored pseudo-R²"}
CAPTIONS = {
    "bic": "Means over people. ΔBIC is each person’s BIC minus the leading model’s.",
    "ibic": "iBIC sums people’s evidence, with a penalty for the group’s parameters. ΔiBIC is the "
    "distance from the leading model.",
}


def add(page: Page, fits: Fits, report: TaskReport) -> None:
    dataset = fits.dataset
    page.text(dataset.heading, "heading")
    _caveats(page, fits)
    table = _comparison(fits, fits.table)
    ranked = table[table["model"].isin(fits.sound)]
    if len(ranked) > 1:
        _figure(page, fits, ranked)
    caption = CAPTIONS[criterion_of(fits.table)] + (
        " An interval around 0 is a tie. “Best for” counts the people whom a model suits best. "
        "Frequency estimates the share of the population that uses a model, and protected "
        "exceedance is the probability that it is the most common of these."
    )
    caption += " A model that did not converge is not ranked." * (len(ranked) < len(table))
    if len(fits.predictions):
        caption += (
            " Pseudo-R² scores held-out choices: 0 is guessing and 1 is perfect. The floored form, "
            "as Schulz et al. published it, counts each negative trial as 0, which lifts even a "
            "useless model above 0. A few held-out choices are too noisy to rank by."
        )
    page.table(f"model-comparison{dataset.suffix}", "The models, best first", table, caption)
    unranked = [name for name in table["model"] if name not in fits.sound]
    said = _finding(ranked, len(fits.people), bool(unranked)) if len(ranked) else ""
    said += f" Not converged, and so not ranked: {listing(unranked)}." * bool(unranked)
    page.finding("Models", dataset.prefix + said.strip())
    _contrasts(page, fits, report)
    by_group = {g.label: _comparison(fits, fits.of(g)) for g in dataset.groups if len(fits.of(g))}
    if len(by_group) > 1 and len(ranked) > 1:
        leaders = (f"{rows['model'][0]} in “{name}”" for name, rows in by_group.items())
        page.table(
            f"model-comparison-by-condition{dataset.suffix}",
            "The models within each condition",
            pd.concat(by_group, names=["group"]).reset_index("group"),
            f"The leaders are {listing(leaders)}.",
            folded=True,
        )


def _caveats(page: Page, fits: Fits) -> None:
    if unfitted := [code for code in fits.dataset.analysed.index if code not in fits.people]:
        page.warnings.append(
            f"{fits.dataset.prefix}The model results lack {count(len(unfitted))} whom the "
            f"fits do not cover: {listing(unfitted)}."
        )
    if fits.unused:
        page.text(f"The fits of those left out are not used: {listing(fits.unused)}.", "note")
    lacking = [name for name in fits.table["model"].unique() if name not in fits.models]
    if unknown := [name for name in lacking if not is_language_model(name)]:
        unchecked = ", and only the fits’ numbers of choices were checked" * (not fits.models)
        page.text(
            f"The code of {listing(unknown)} is not at hand, so it is not simulated"
            f"{unchecked}. Name its file with --model, or its study with --study.",
            "note",
        )


def _comparison(fits: Fits, table: pd.DataFrame) -> pd.DataFrame:
    predictions = fits.predictions[fits.predictions["participant"].isin(table["participant"])]
    name = criterion_of(table)
    names = {f"{name}_difference_low": "ci_low", f"{name}_difference_high": "ci_high"}
    scores = [name for form in FORMS for name in (form, f"{form}_se")] * bool(len(predictions))
    ranked = compare(table, predictions, fits.dataset.data.task.options).astype({"best_for": float})
    shares = ["frequency", "protected_exceedance"] * (len(ranked) > 1)
    columns = ["model", name, f"{name}_difference", *names, "best_for", *shares, *scores]
    return ranked[columns].rename(columns=names)


def _finding(table: pd.DataFrame, people: int, some_failed: bool) -> str:
    leader, others, name = table.iloc[0], table.iloc[1:], table.columns[1]
    if others.empty:
        score = f"{'mean ' * (name == 'bic')}{CRITERIA[name]} is {number(leader[name])}"
        fate = "converged" if some_failed else "was fitted"
        return f"Only {leader['model']} {fate}; its {score}."
    second, tied = others.iloc[0], others.loc[others["ci_low"] <= 0, "model"]
    common, suiting = (table.iloc[table[key].argmax()] for key in ("frequency", "best_for"))
    margin = interval(second["ci_low"], second["ci_high"]).strip(MISSING)
    behind = f"{number(second[f'{name}_difference'])} {margin}".rstrip()
    said = f"{leader['model']} leads by {CRITERIA[name]}, and {second['model']} trails by {behind}."
    said += f" These data cannot tell the leader from {listing(tied, 5)}." * bool(len(tied))
    said += (
        f" The most frequent model is {common['model']} ({common['frequency']:.0%}; protected "
        f"exceedance probability {common['protected_exceedance']:.2f}), which suits "
        f"{common['best_for']:.0f} of {people} best."
    )
    if common["model"] != leader["model"]:
        said += (
            f" It is not the leader because {CRITERIA[name]} adds up the evidence as if everyone "
            "used one model, so a few people can decide it, while frequency lets people differ."
        )
    if suiting["best_for"] > common["best_for"]:
        said += (
            f" {suiting['model']} suits {suiting['best_for']:.0f} best, but only narrowly: "
            "frequency also weighs how strong each person’s evidence is."
        )
    return said


def _figure(page: Page, fits: Fits, table: pd.DataFrame) -> None:
    panels, rows = 2 + ("pseudo_r2" in table), np.arange(len(table))
    behind, symbol = table[table.columns[2]], f"Δ{CRITERIA[table.columns[1]]}"
    with page.figure(
        f"models{fits.dataset.suffix}",
        "Model comparison",
        f"Lines are 95% confidence intervals for {symbol}"
        + ", and standard errors for pseudo-R²" * (panels > 2)
        + ". The dashed line marks equal frequencies.",
        table,
        panels=panels,
        height=1.1 + 0.17 * len(table),
        sharey=True,
    ) as (figure, axes):
        axes[0].errorbar(behind, rows, xerr=table["ci_high"] - behind, fmt="o", markersize=3.5)
        axes[0].set_yticks(rows, [label(name) for name in table["model"]])
        axes[0].set(xlabel=f"{symbol} (lower is better)", ylim=(len(table) - 0.4, -0.6))
        axes[1].barh(rows, table["frequency"], height=0.6, zorder=2)
        axes[1].axvline(1 / len(table), color=GREY, linewidth=0.7, linestyle="--", zorder=3)
        axes[1].set(xlabel="Estimated frequency", xlim=(0, 1))
        for axis in axes[2:]:
            for index, (form, name) in enumerate(FORMS.items()):
                places, shade = rows + 0.3 * index - 0.15, colour(index + 1)
                axis.errorbar(table[form], places, xerr=table[f"{form}_se"], fmt="none", c=shade)
                axis.plot(table[form], places, MARKERS[index + 1], c=shade, ms=3.2, label=name)
            axis.set_xlabel("Held-out (higher is better)")
            legend_below(figure, axes)
        for axis in axes:
            axis.axvline(0, color=GREY, linewidth=0.7, zorder=1)
            axis.grid(axis="y", color="#ececec", linewidth=0.5)


def _contrasts(page: Page, fits: Fits, report: TaskReport) -> None:
    families = report.contrasts(fits.sound)
    criterion = criterion_of(fits.table)
    measures = [(criterion, CRITERIA[criterion], -1, fits.table)]
    if len(fits.predictions):
        measures.append(("pseudo_r2", "held-out pseudo-R²", 1, fits.held_out()))
    for column, name, sign, scores in measures:
        wide = sign * scores.pivot(index="participant", columns="model", values=column)
        gaps = {
            contrast: wide[list(first)].mean(axis=1) - wide[list(second)].mean(axis=1)
            for contrast, (first, second) in families.items()
            if first and second
        }
        tests = ({"contrast": key} | one_sample(gaps[key]).tested("advantage") for key in gaps)
        page.table(
            f"contrasts-{column.replace('_', '-')}{fits.dataset.suffix}",
            f"Families of models, by {name}",
            with_holm(tests),
            "Paired t tests over people, each family averaged over its fitted models. A positive "
            "advantage favours the family named first.",
            folded=column != criterion,
        )
