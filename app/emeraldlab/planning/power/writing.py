"""A power analysis as plain words, tables and a figure."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from emeraldlab.core.formatting import number
from emeraldlab.planning.cohorts import short_name, write_results
from emeraldlab.planning.population import described
from emeraldlab.planning.power.curves import CORRELATION, MOST_PEOPLE, TITLES, Curve, outcome
from emeraldlab.planning.power.run import Power
from emeraldlab.report import figures
from emeraldlab.report.figures import GREY, MARKERS, colour, draw_band, drawing, label
from emeraldlab.report.statistics import people_for

# Stricter than usual, since a run makes many tests and most of its effects may be nil.
CLEAR_EFFECT = 0.01
MAX_LINES_NAMED = 7

Tests = dict[tuple[str, str], list[Curve]]
"""By kind of test and measure."""


def write_power(result: Power, folder: Path) -> str:
    """Writes every file of a `result` into a `folder`, and returns the summary."""
    tests: Tests = {}
    for curve in result.curves:
        tests.setdefault((curve.hypothesis.test, curve.hypothesis.measure), []).append(curve)
    text = _summary(result, tests)
    write_results(folder, text, _tables(result))
    _draw(result, tests, folder / "power")
    return text


def _summary(result: Power, tests: Tests) -> str:
    question, within = result.question, result.design.within
    name = result.study.name + f", part {question.part}" * bool(question.part)
    lines = [
        f"{name}: {question.studies:,} simulated studies of each size, from "
        f"{result.agents:,} agents per condition. Two-sided tests at {question.alpha:g}, "
        "uncorrected. Brackets hold 95% intervals.",
        "",
        "Assumed people",
        *(f"  {line}" for line in described(result.people)),
    ]
    for (test, measure), curves in tests.items():
        is_parameter = test == CORRELATION
        words = measure if is_parameter else result.design.report.scores()[measure].words.lower()
        lines += ["", f"{TITLES[test]}: {words}"]
        for curve in curves:
            effect = _attenuation(result, curve) if is_parameter else _effect(curve)
            lines.append(f"  {curve.hypothesis.title}\n    {effect}\n    {_advice(result, curve)}")
    lines.append("")
    lines += [
        f"No trial counts towards the {item.measure} measure, so {item.name} cannot be tested."
        for item in result.untestable
    ]
    if within and not any("[" in name for p in result.people for name in (*p.fixed, *p.varied)):
        setting, levels = next(iter(within.items()))
        lines.append(
            "Each agent has the same parameters throughout. To assume a change, scope one: "
            f"--param {setting}={levels[-1]}:NAME=VALUE."
        )
    lines += [
        str(result.costs),
        "The intervals cover simulation error only. Real people who are noisier than these agents "
        "need larger samples.",
    ]
    return "\n".join(lines)


def _effect(curve: Curve) -> str:
    effects = "; ".join(
        f"{name} " * (len(curve.effects) > 1) + f"{effect.bracketed}, d = {number(effect.d)}"
        for name, effect in zip(curve.hypothesis.contrasts, curve.effects, strict=True)
    )
    return f"Assumed effect: {effects}."


def _attenuation(result: Power, curve: Curve) -> str:
    question, (seen,) = result.question, curve.effects
    true = question.correlation[curve.hypothesis.measure]
    return (
        f"Fits of it have a reliability of {(seen.value / true) ** 2:.2f}, which leaves r = "
        f"{seen.bracketed}. A perfect measure would need "
        f"{people_for(true, question.power, question.alpha):,} people."
    )


def _advice(result: Power, curve: Curve) -> str:
    wanted, alpha, last = result.question.power, result.question.alpha, curve.points.iloc[-1]
    reached = (
        f"{last['power']:.1%} [{last['ci_low']:.1%}, {last['ci_high']:.1%}] "
        f"with {last['n']:.0f} per condition"
    )
    n = curve.size_for(wanted)
    if n is None and curve.hypothesis.test == CORRELATION:
        return f"Not even {MOST_PEOPLE:,} people would do. This design does not measure it."
    if n is None and outcome(curve.effects).p < CLEAR_EFFECT:
        return f"Power is only {reached}. Try larger --sizes."
    if n is None:
        return f"No clear effect: {reached}, beside a false-positive rate of {alpha * 100:g}%."
    most = curve.size_for(wanted, "ci_low") or f"over {last['n']:.0f}"
    doubt = f"[{curve.size_for(wanted, 'ci_high')}, {most}]"
    if n == curve.points["n"].iloc[0]:
        doubt = "(the smallest size tried)"
    people = n * len(result.study.conditions)
    return (
        f"{wanted * 100:g}% power: {n} per condition {doubt}, {people:,} in all, for "
        f"{result.costs.of(people)['cost']:,} {result.costs.currency}."
    )


def _bill(result: Power, n: int | None) -> dict[str, Any]:
    people = (n or 0) * len(result.study.conditions)
    bill = {"participants": people, **result.costs.of(people), "currency": result.costs.currency}
    return bill if n else dict.fromkeys(bill)


def _tables(result: Power) -> dict[str, pd.DataFrame]:
    wanted = result.question.power
    tables: dict[str, list[dict[Any, Any]]] = {"power": [], "effects": [], "sizes": []}
    for curve in result.curves:
        keys = {key: getattr(curve.hypothesis, key) for key in ("test", "name", "measure")}
        for point in curve.points.to_dict("records"):
            tables["power"].append(keys | point | _bill(result, point["n"]))
        for name, effect in zip(curve.hypothesis.contrasts, curve.effects, strict=True):
            ends = {"ci_low": effect.low, "ci_high": effect.high, "d": effect.d}
            tables["effects"].append(keys | {"contrast": name, "effect": effect.value} | ends)
        n, low, high = (curve.size_for(wanted, column) for column in ("power", "ci_high", "ci_low"))
        sizes = {"wanted_power": wanted, "n": n, "n_low": low, "n_high": high}
        tables["sizes"].append(keys | sizes | _bill(result, n))
    # As objects, whole numbers stay whole beside an empty cell.
    return {name: pd.DataFrame(rows, dtype=object) for name, rows in tables.items()}


def _draw(result: Power, tests: Tests, stem: Path) -> None:
    """A panel for each kind of test."""
    question = result.question
    names = [[_name(result, c) for c in curves[:MAX_LINES_NAMED]] for curves in tests.values()]
    legend_lines = max(len("\n".join(named).splitlines()) for named in names)
    with drawing(stem, len(tests), height=2.55 + 0.14 * legend_lines, sharey=True) as (_, axes):
        for axis, ((test, measure), curves), named in zip(axes, tests.items(), names, strict=True):
            _draw_curves(axis, curves, named, question.power)
            figures.reference_line(axis, question.alpha)
            is_named = test == CORRELATION or sum(kind == test for kind, _ in tests) > 1
            axis.set_title(label(TITLES[test] + f": {measure}" * is_named))
            axis.set_ylabel("Power" * figures.is_leftmost(axis))
        edge = axes[-1].get_yaxis_transform()
        for level, words in ((question.power, "wanted"), (question.alpha, "α")):
            axes[-1].text(1.02, level, words, transform=edge, va="center", color=GREY, size=7)


def _name(result: Power, curve: Curve) -> str:
    size = curve.size_for(result.question.power) or f">{curve.points['n'].max()}"
    return f"{label(short_name(curve.hypothesis.title, result.study), 36)}: {size}"


def _draw_curves(axis: Axes, curves: list[Curve], names: list[str], wanted: float) -> None:
    for index, curve in enumerate(curves[: len(names)]):
        draw_band(axis, curve.points, "n", "power", colour(index), marker=MARKERS[index], ms=2.6)
    for curve in curves[len(names) :]:
        axis.plot(curve.points["n"], curve.points["power"], color=GREY, linewidth=0.5, zorder=1)
    more = f" (grey: {len(curves) - len(names)} more)" * (len(curves) > len(names))
    axis.legend(
        axis.lines[: len(names)],
        names,
        title=f"Size for {wanted * 100:g}% power{more}",
        title_fontsize=7,
        fontsize=7,
        alignment="left",
        loc="upper left",
        bbox_to_anchor=(-0.04, -0.2),
        labelspacing=0.3,
    )
    figures.reference_line(axis, wanted)
    axis.set(xlabel="Participants per condition", xlim=(0, None), ylim=(0, 1.03))
    axis.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 2.5, 5, 10]))
