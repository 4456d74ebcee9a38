"""What a design can tell apart: a recovery as tables, plain words and figures."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from math import isnan, nan, sqrt
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from emeraldlab.core.formatting import count, listing
from emeraldlab.fitting.results import CRITERIA, criterion_of
from emeraldlab.models.splits import SplitName
from emeraldlab.planning.cohorts import Row, short_name, write_results
from emeraldlab.planning.population import described
from emeraldlab.planning.recovery.run import AGENT, Recovery
from emeraldlab.report import figures
from emeraldlab.report.figures import INK, MARKERS, PALETTE, colour, draw_band, drawing, label
from emeraldlab.report.statistics import one_sample, people_for, rank_correlation, reliability

ALL_CONDITIONS = "all"
GOOD, POOR = 0.7, 0.4
"""Rank correlations from which a parameter counts as recovered, and below which as lost."""

RECOVERED, WEAK, LOST, UNTESTED = "recovered", "weak", "not recovered", "not tested"
# Fits of equivalent models differ by the search's last digits.
TIED_BIC = 1e-3
FEWEST_TRUE_VALUES = 4
USUAL_CORRELATION = 0.3

CORRELATION_COLUMNS = [
    *("model", "parameter", "condition", "n", "spearman", "ci_low", "ci_high", "pearson"),
    *("scale", "median_ratio", "share_at_bound", "verdict"),
]
IDENTIFIED = 0.7
"""The share of its own agents that a model must fit best to count as told apart."""

RIVAL = 0.15
"""The share of a model's agents that another must take to be named."""

TRADE_OFF = 0.6
BIASED_RATIO = 2
OFTEN_AT_BOUND = 0.2
ENOUGH_AGENTS = 30

HEADINGS = {
    LOST: f"Parameters that this design cannot recover (ρ below {POOR})",
    WEAK: f"Parameters that it recovers only weakly (ρ below {GOOD})",
    RECOVERED: "Parameters that it recovers",
    UNTESTED: "Parameters not tested, as too few of their true values differ",
}
TANGLED = "Parameters that it cannot tell apart, as one makes up for the other"
SEPARABLE = "Parameters that are recovered, but partly make up for each other"

RELIABILITY = (
    "Expected reliability of separate fits, and the people it then takes to find a true "
    f"correlation of {USUAL_CORRELATION} with 80% power"
)

Sections = dict[str, list[str]]
PANEL_INCHES = 1.75
UNSOUND = "\n(not all fits converged)"


def write_recovery(result: Recovery, folder: Path) -> str:
    """Writes every file of a `result` into a `folder`, and returns the summary."""
    tables = _tables_of(result)
    write_results(folder, text := _summary(result, tables), tables)
    # A figure that this run does not draw must not survive from an earlier one.
    for name, ending in product(("parameters", "confusion", "reliability"), ("svg", "pdf")):
        (folder / f"{name}.{ending}").unlink(missing_ok=True)
    if len(tables["correlations"]):
        _draw_parameters(result, tables["correlations"], folder / "parameters")
    if len(tables["reliability"]):
        _draw_reliability(tables["reliability"], folder / "reliability")
    if len(result.models) > 1:
        _draw_confusion(result, tables["confusion"], folder / "confusion")
    return text


def _tables_of(result: Recovery) -> dict[str, pd.DataFrame]:
    """By the name of their file."""
    confusion = result.marked(_confusion(result))
    overall = confusion[confusion["condition"] == ALL_CONDITIONS]
    return {
        "parameters": result.parameters,
        "confusion": overall.filter(["simulated", "fitted", "share", "converged"]),
        "confusion_by_condition": confusion,
        "correlations": result.marked(_correlations(result)),
        "trade_offs": result.marked(_trade_offs_of(result)),
        "reliability": _reliability_by_length(result),
        "agents": result.fits,
    }


def _correlations(result: Recovery) -> pd.DataFrame:
    """A row per model and parameter: over all agents, then for each of several conditions."""
    table, alone = [], []
    for condition, part in _by_condition(result, result.parameters):
        for (model, name), rows in part.groupby(["model", "parameter"], sort=False):
            true, recovered, scale = _on_scale(result, rows)
            rho, low, high = rank_correlation(true, recovered)
            ratio = (rows["recovered"] / rows["true"].where(rows["true"] != 0)).median()
            pearson = nan if min(true.nunique(), recovered.nunique()) < 2 else true.corr(recovered)
            figures = (rho, low, high, pearson, scale, ratio, rows["at_bound"].mean())
            table.append((model, name, condition, len(rows), *figures, _verdict(true, rho)))
            if "recovered_alone" in rows:
                alone.append(rank_correlation(rows["true"], rows["recovered_alone"])[0])
    found = pd.DataFrame(table, columns=CORRELATION_COLUMNS)
    return found.assign(spearman_alone=alone) if alone else found


def _reliability_by_length(result: Recovery) -> pd.DataFrame:
    """A row per model, parameter and length of session, over all conditions."""
    table = []
    for (model, name), rows in result.by_length.groupby(["model", "parameter"], sort=False):
        is_tested = rows["true"].nunique() >= FEWEST_TRUE_VALUES
        for length, agents in rows.groupby("length") if is_tested else ():
            share, low, high = reliability(agents)
            people = people_for(USUAL_CORRELATION * sqrt(share))
            table.append((model, name, length, agents["trials"].mean(), share, low, high, people))
    columns = ["model", "parameter", "length", "trials", "reliability", "ci_low", "ci_high"]
    return pd.DataFrame(table, columns=[*columns, "people"]).replace(np.inf, nan)


def _trade_offs_of(result: Recovery) -> pd.DataFrame:
    """The rank correlation between the errors of each two parameters of a model."""
    table = []
    for model, part in result.parameters.groupby("model", sort=False):
        errors = {}
        for name, rows in part.set_index(["condition", "agent"]).groupby("parameter", sort=False):
            true, recovered, _ = _on_scale(result, rows)
            errors[name] = recovered - true
        for first, second in combinations(errors, 2):
            pair = errors[first].align(errors[second], join="inner")
            table.append((model, first, second, *rank_correlation(*pair)))
    return pd.DataFrame(table, columns=["model", "first", "second", *CORRELATION_COLUMNS[4:7]])


def _confusion(result: Recovery) -> pd.DataFrame:
    """For all agents and then each of several conditions: the `share` of a model's agents whom
    each model fits best by BIC, ties shared, and its mean BIC minus their own model's."""
    fits, criterion = result.fits, criterion_of(result.fits)
    scores, difference = fits[criterion], f"{criterion}_difference"
    agent = [fits[key] for key in AGENT]
    best = scores <= scores.groupby(agent).transform("min") + TIED_BIC
    true = scores.where(fits["fitted"] == fits["simulated"]).groupby(agent).transform("min")
    shares = best / best.groupby(agent).transform("sum")
    scored = fits.assign(**{"share": shares, difference: scores - true})
    return pd.concat(
        part.groupby(["simulated", "fitted"], sort=False)[["share", difference]]
        .mean()
        .reset_index()
        .assign(condition=condition)
        for condition, part in _by_condition(result, scored)
    )


def _by_condition(result: Recovery, rows: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame]]:
    yield ALL_CONDITIONS, rows
    if len(result.study.conditions) > 1:
        yield from rows.groupby("condition", sort=False)


def _on_scale(result: Recovery, rows: pd.DataFrame) -> tuple[pd.Series, pd.Series, str]:
    """One parameter's true and recovered values on the scale that shows them best, and its name."""
    model, name = rows[["model", "parameter"]].iloc[0]
    declared = next(each for each in result.models if each.name == model).unsplit
    logarithmic = any(p.logarithmic and p.name == SplitName.parse(name).parameter for p in declared)
    values = rows[["true", "recovered"]].astype(float)
    if logarithmic and (values > 0).all(axis=None):
        return values["true"].pipe(np.log), values["recovered"].pipe(np.log), "log"
    return values["true"], values["recovered"], "linear"


def _verdict(true: pd.Series, rho: float) -> str:
    if true.nunique() < FEWEST_TRUE_VALUES:
        return UNTESTED
    return LOST if isnan(rho) or rho < POOR else WEAK if rho < GOOD else RECOVERED


def _summary(result: Recovery, tables: Mapping[str, pd.DataFrame]) -> str:
    """`tables` are those that are written, by name."""
    correlations, confusion = tables["correlations"], tables["confusion_by_condition"]
    conditions = len(result.study.conditions)
    sections = {
        "True values": described(result.people),
        "Models whose agents were not shown to beat chance (reward − chance)": [*_idle(result)],
        "Hierarchical fits that did not converge, and may mislead": _unconverged(result),
        **_parameters(correlations),
        **_trade_offs(tables["trade_offs"], correlations),
        RELIABILITY: [*_reliabilities(tables["reliability"])],
        **(_models(confusion, criterion_of(result.fits)) if len(result.models) > 1 else {}),
    }
    lines = [
        f"{result.study.name}: {count(result.agents, 'agent')} of each model"
        f"{f' in each of {conditions} conditions' * (conditions > 1)}. ρ is a rank correlation, "
        "of true with recovered values unless stated. Brackets hold 95% intervals."
    ]
    for heading, items in sections.items():
        lines += ["", heading, *(f"  {item}" for item in items)] if items else []
    if result.agents < ENOUGH_AGENTS:
        lines.append(f"\nWith under {ENOUGH_AGENTS} agents these verdicts are rough.")
    return "\n".join(lines)


def _idle(result: Recovery) -> Iterator[str]:
    for model, gains in result.fits.query("fitted == simulated").groupby("simulated")["gain"]:
        if (gain := one_sample(gains)).low <= 0:
            yield f"{model}: {gain.bracketed}"


def _unconverged(result: Recovery) -> list[str]:
    fits = result.fits
    short = fits[fits["converged"] == 0] if "converged" in fits else fits[:0]
    return [
        f"{fitted}, fitted to agents of {simulated} in {_conditions(list(rows.unique()))}"
        for (fitted, simulated), rows in short.groupby(["fitted", "simulated"])["condition"]
    ]


def _rho(row: dict[Any, Any]) -> str:
    if isnan(row["spearman"]):
        return "every fit gave the same value"
    text = f"ρ = {row['spearman']:.2f} [{row['ci_low']:.2f}, {row['ci_high']:.2f}]"
    return text.replace("-", "−")


def _parameters(correlations: pd.DataFrame) -> Sections:
    sections: Sections = {heading: [] for heading in HEADINGS.values()}
    for (model, name), rows in correlations.groupby(["model", "parameter"], sort=False):
        overall, *conditions = rows.to_dict("records")
        if overall["verdict"] == UNTESTED:
            sections[HEADINGS[UNTESTED]].append(f"{model}: {name}")
            continue
        notes = [_rho(overall)]
        if not isnan(alone := overall.get("spearman_alone", nan)):
            notes.append(f"{alone:.2f} from separate fits".replace("-", "−"))
        ratio = overall["median_ratio"]
        if ratio >= BIASED_RATIO or ratio <= 1 / BIASED_RATIO:
            notes.append(f"fits are typically {ratio:.2g} times the truth")
        if overall["share_at_bound"] >= OFTEN_AT_BOUND:
            notes.append(f"{overall['share_at_bound']:.0%} at a bound")
        lost = [row["condition"] for row in conditions if row["verdict"] == LOST]
        if lost and overall["verdict"] != LOST:
            notes.append(f"not recovered in {_conditions(lost)}")
        sections[HEADINGS[overall["verdict"]]].append(f"{model}: {name}, {'; '.join(notes)}")
    return sections


def _reliabilities(table: pd.DataFrame) -> Iterator[str]:
    for (model, name), rows in table.groupby(["model", "parameter"], sort=False):
        said = [
            f"{row['reliability']:.2f}"
            + f" [{row['ci_low']:.2f}, {row['ci_high']:.2f}]" * (row["length"] == 1)
            + f" with {row['trials']:.0f} choices"
            + f" ({row['people']:,.0f} people)" * (not isnan(row["people"]))
            for row in rows[rows["length"] >= 1].to_dict("records")
        ]
        yield f"{model}: {name}, {'; '.join(said)}"


def _trade_offs(trade_offs: pd.DataFrame, correlations: pd.DataFrame) -> Sections:
    overall = correlations[correlations["condition"] == ALL_CONDITIONS]
    verdicts = overall.set_index(["model", "parameter"])["verdict"]
    sections: Sections = {TANGLED: [], SEPARABLE: []}
    for row in trade_offs.to_dict("records"):
        if abs(row["spearman"]) >= TRADE_OFF and row["ci_low"] * row["ci_high"] > 0:
            model, pair = row["model"], (row["first"], row["second"])
            both = all(verdicts[model, name] == RECOVERED for name in pair)
            text = f"{model}: {' and '.join(pair)}, their errors' {_rho(row)}"
            sections[SEPARABLE if both else TANGLED].append(text)
    return sections


def _models(confusion: pd.DataFrame, criterion: str) -> Sections:
    score = CRITERIA[criterion]
    confused = f"Models that this design cannot tell apart in one person, by {score}"
    identified = "Models that it tells apart"
    sections: Sections = {confused: [], identified: []}
    pooled = confusion[confusion["condition"] == ALL_CONDITIONS]
    for model, rows in confusion.groupby("simulated", sort=False):
        overall = rows[rows["condition"] == ALL_CONDITIONS].set_index("fitted")
        shares = overall["share"].sort_values(ascending=False, kind="stable")
        right, others = shares[str(model)], shares.drop(model)
        if right >= IDENTIFIED:
            weak = rows[(rows["fitted"] == model) & (rows["share"] < IDENTIFIED)]["condition"]
            where = f"; under {IDENTIFIED:.0%} in {_conditions(list(weak))}" if len(weak) else ""
            text = f"{model} fits {right:.0%} of its agents best{where}."
            won = pooled[(pooled["fitted"] == model) & (pooled["simulated"] != model)]
            if len(others_won := won.loc[won["share"] >= RIVAL, "simulated"]):
                text += f" But it also wins agents of {listing(others_won)}."
        else:
            rivals = others[others >= min(RIVAL, others.iloc[0])]
            taken = listing(f"{name} ({share:.0%})" for name, share in rivals.items())
            text = f"{model} is taken for {taken}, and fits {right:.0%} of its agents best."
        behind = overall[f"{criterion}_difference"]
        if behind.min() < -TIED_BIC:
            text += f" Even the group's {score} picks {behind.idxmin()}."
        elif right < IDENTIFIED and (behind.drop(model) > TIED_BIC).all():
            text += f" The group's {score} does pick it."
        sections[identified if right >= IDENTIFIED else confused].append(text)
    return sections


def _conditions(names: list[str]) -> str:
    return listing((f"'{name}'" for name in names), limit=3)


def _draw_parameters(result: Recovery, correlations: pd.DataFrame, stem: Path) -> None:
    """A row of panels for each model."""
    overall = correlations[correlations["condition"] == ALL_CONDITIONS]
    models = [rows.to_dict("records") for _, rows in overall.groupby("model", sort=False)]
    across, coloured = max(map(len, models)), 1 < len(result.study.conditions) <= len(PALETTE)
    width = max(PANEL_INCHES * across, 3.5)
    height = PANEL_INCHES + 0.15 + (0.3 + 0.2 * coloured) / len(models)
    with drawing(stem, len(models) * across, across, height, width=width) as (figure, axes):
        for line, parameters in enumerate(models):
            row = axes[line * across : (line + 1) * across]
            for axis, parameter in zip(row, parameters, strict=False):
                _draw_parameter(axis, result, parameter, coloured)
            for spare in row[len(parameters) :]:
                spare.set_axis_off()
            doubt = "" if parameters[0].get("converged", 1) else UNSOUND
            row[0].set_ylabel(f"{label(parameters[0]['model'], 24)}\nRecovered{doubt}")
        figures.legend_below(figure, axes)


def _draw_parameter(axis: Axes, result: Recovery, found: Row, coloured: bool) -> None:
    rows = result.parameters
    rows = rows[(rows["model"] == found["model"]) & (rows["parameter"] == found["parameter"])]
    size = 3 if len(rows) < 150 else 2.2
    for condition, agents in rows.groupby("condition", sort=False):
        index = list(result.study.conditions).index(str(condition)) * coloured
        name = label(short_name(str(condition), result.study)) if coloured else None
        look: Row = {"color": colour(index), "alpha": 0.7, "ms": size, "mew": 0, "label": name}
        axis.plot(agents["true"], agents["recovered"], MARKERS[index], **look)
    ends = [rows["true"].min(), rows["true"].max()]
    axis.plot(ends, ends, color=INK, linewidth=0.7, label="recovered = true")
    if found["scale"] == "log":
        figures.log_scale(axis, "xy")
    rho = "" if isnan(found["spearman"]) else f"ρ = {found['spearman']:.2f}, ".replace("-", "−")
    shade = colour(1) if found["verdict"] == LOST else INK
    axis.set_title(rho + found["verdict"], color=shade, size=8)
    axis.set_xlabel(f"True {label(found['parameter'], 24)}")
    axis.tick_params(labelsize=7)


def _draw_reliability(table: pd.DataFrame, stem: Path) -> None:
    models = dict(iter(table.groupby("model", sort=False)))
    width = max(2.4 * min(len(models), 3), figures.COLUMN_WIDTH)
    with drawing(stem, len(models), height=2.9, width=width) as (_, axes):
        for axis, (model, rows) in zip(axes, models.items(), strict=True):
            for index, (name, points) in enumerate(rows.groupby("parameter", sort=False)):
                look: Row = {"marker": MARKERS[index % len(MARKERS)], "label": label(str(name))}
                draw_band(axis, points, "trials", "reliability", colour(index), ms=2.6, **look)
            axis.axvline(rows.loc[rows["length"] == 1, "trials"].mean(), color=INK, linewidth=0.7)
            axis.set(title=label(str(model)), ylabel="Reliability", xlim=(0, None), ylim=(0, 1))
            axis.set_xlabel("Choices (line: as planned)")
            axis.legend(fontsize=7, loc="upper left", bbox_to_anchor=(-0.04, -0.25))


def _draw_confusion(result: Recovery, confusion: pd.DataFrame, stem: Path) -> None:
    names = [model.name for model in result.models]
    shares = confusion.pivot(index="simulated", columns="fitted", values="share").loc[names, names]
    inches = max(1.8 + 0.36 * len(names), 3.2)
    with drawing(stem, height=inches, width=inches) as (_, (axis,)):
        figures.draw_shares(axis, shares, rotation=40, ha="right", rotation_mode="anchor")
        doubt = "" if all(confusion.get("converged", ())) else UNSOUND
        axis.set_xlabel(f"Best fit by {CRITERIA[criterion_of(result.fits)]}")
        axis.set(title=f"Share of agents{doubt}", ylabel="Simulated", aspect=1)
