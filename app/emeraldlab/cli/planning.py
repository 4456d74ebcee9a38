"""`emeraldlab power`, `recover` and `replicate`, with the options that they share."""

import re
from collections.abc import Iterable, Sequence
from functools import wraps
from math import isnan
from pathlib import Path
from typing import Any, cast

import click
from click import BadParameter, Context, Parameter

from emeraldlab.cli import modelling, options
from emeraldlab.cli.options import Command
from emeraldlab.cli.report import window_options
from emeraldlab.core.errors import UserError
from emeraldlab.data.result_tables import check_writable
from emeraldlab.fitting.hierarchy.settings import Priors, checked_settings
from emeraldlab.models.parameters import Span
from emeraldlab.planning.cohorts import Run
from emeraldlab.planning.population import Assumption, Pilot
from emeraldlab.planning.power.curves import Question
from emeraldlab.planning.power.run import FIRST_POOL, POOL_PER_PERSON, estimate_power
from emeraldlab.planning.power.writing import write_power
from emeraldlab.planning.recovery.run import recover
from emeraldlab.planning.recovery.writing import write_recovery
from emeraldlab.planning.replication import replicate

MAX_SIZES = 100
MAX_STUDIES = 100_000


def run_options(command: Command) -> Command:
    """Adds `out` and `run`. The command returns its summary, which is printed."""

    @options.out_folder_option(help="The folder for the tables, the figures and summary.txt.")
    @modelling.seed_option
    @modelling.jobs_option
    @click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's cluster.")
    @wraps(command)
    def run(out: Path, seed: int, jobs: int | None, scheduler: str | None, **others: Any) -> None:
        check_writable(out)
        summary = command(out=out, run=Run(seed, jobs, scheduler, shown=True), **others)
        click.echo(f"{summary}\n\nWrote the tables, the figures and this summary to {out}")

    return cast(Command, run)


def population_options(command: Command) -> Command:
    """Adds `assumptions` and `pilot`."""

    @click.option(
        "--range",
        "ranges",
        multiple=True,
        metavar="[SCOPE:]NAME=LOW:HIGH",
        help="Draw a parameter log-uniformly from this range. SCOPE is a model, or words that "
        "pick conditions, such as feedback=delayed. May be repeated.",
    )
    @click.option(
        "--param",
        "constants",
        multiple=True,
        metavar="[SCOPE:]NAME=VALUE",
        help="Give a parameter one value for everyone. May be repeated.",
    )
    @click.option(
        "--pilot",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Draw people from the fits in this folder, which `fit` wrote.",
    )
    @click.option(
        "--by-condition",
        is_flag=True,
        help="Draw on the pilot's people of the same condition only.",
    )
    @wraps(command)
    def run(
        ranges: Iterable[str],
        constants: Iterable[str],
        pilot: Path | None,
        by_condition: bool,
        **others: Any,
    ) -> Any:
        if by_condition and pilot is None:
            raise UserError("--by-condition needs --pilot.")
        assumptions = [*map(_range, ranges), *map(_constant, constants)]
        source = Pilot(pilot, by_condition) if pilot else None
        return command(assumptions=assumptions, pilot=source, **others)

    return cast(Command, run)


def _range(text: str) -> Assumption:
    target, numbers = options.named_numbers(text)
    if len(numbers) != 2 or numbers[0] > numbers[1]:
        raise UserError(
            f"--range: expected NAME=LOW:HIGH, lowest first, such as beta=0.1:2, not '{text:.80}'."
        )
    return _scoped(target, Span(*numbers))


def _constant(text: str) -> Assumption:
    target, numbers = options.named_numbers(text)
    if len(numbers) != 1:
        raise UserError(f"--param: expected NAME=NUMBER, such as beta=0.5, not '{text:.80}'.")
    return _scoped(target, numbers[0])


def _scoped(target: str, value: float | Span) -> Assumption:
    scope, _, name = (part.strip() for part in target.rpartition(":"))
    return Assumption(name, value, scope)


def _sizes(_context: Context, _option: Parameter, text: str) -> list[int]:
    words = re.findall(r"[^\s,;]+", text)
    if not words or not all(re.fullmatch("[0-9]{1,9}", word) and int(word) > 1 for word in words):
        raise BadParameter(f"expected whole numbers from 2, such as 10,20,40, not '{text:.80}'.")
    if len(words) > MAX_SIZES:
        raise BadParameter(f"expected at most {MAX_SIZES} sizes, not {len(words)}.")
    return sorted(set(map(int, words)))


def _share(_context: Context, option: Parameter, value: float) -> float:
    if not 0 < value < 1:
        raise BadParameter(f"expected a share between 0 and 1, such as {option.default}.")
    return value


def _percent(_context: Context, _option: Parameter, value: float | None) -> float | None:
    # 0.33 is far likelier to mean a third than a third of one per cent.
    if value is not None and (isnan(value) or not (value == 0 or 1 <= value <= 1000)):
        raise BadParameter("expected 0, or per cent from 1 to 1000, such as 33.3.")
    return value


def _correlations(_context: Context, _option: Parameter, texts: Sequence[str]) -> Any:
    given = dict(map(options.named_numbers, texts))
    is_correlation = (len(r) == 1 and 0 < abs(r[0]) < 1 for r in given.values())
    if len(given) < len(texts) or not all(is_correlation):
        raise BadParameter(
            "expected PARAMETER=R, such as learning_rate=0.3, with R between -1 and 1 and not 0, "
            "and each parameter once."
        )
    return {name: r for name, (r,) in given.items()}


@click.command("power")
@click.argument("study")
@options.one_model_option(
    "The model that plays, or random. Default: the pilot's best, else the task's usual one."
)
@options.part_option
@population_options
@click.option(
    "--sizes",
    default=",".join(map(str, Question.sizes)),
    callback=_sizes,
    metavar="N,N,...",
    help="Participants per condition.",
)
@click.option("--power", default=Question.power, callback=_share, help="The wanted power.")
@click.option("--alpha", default=Question.alpha, callback=_share, help="The tests' level.")
@click.option(
    "--compare",
    nargs=2,
    multiple=True,
    metavar="A B",
    help="Two conditions, or words that pick several, such as shift=intra shift=extra. "
    "May be repeated.",
)
@click.option(
    "--correlation",
    multiple=True,
    callback=_correlations,
    metavar="PARAMETER=R",
    help="Also test for this true correlation between a parameter and an outside score, such as a "
    "questionnaire's. May be repeated.",
)
@click.option(
    "--measure",
    metavar="NAME",
    help="What conditions are compared on: reward, best, or one of the task's own, such as "
    "jumpstart.",
)
@window_options
@click.option(
    "--fee",
    type=float,
    callback=_percent,
    metavar="PERCENT",
    help="The platform's fee on base pay and bonus. Default: the recruiter's usual one.",
)
@modelling.agents_option(
    help=f"Per condition. Default: {FIRST_POOL:,}, or {POOL_PER_PERSON} times the size needed."
)
@click.option(
    "--studies",
    type=click.IntRange(10, MAX_STUDIES),
    default=Question.studies,
    help="Simulated studies of each size.",
)
@run_options
def power_command(study: str, out: Path, run: Run, **asked: Any) -> str:
    """Estimate power by sample size, and the size and cost that reach the wanted power.

    STUDY is a preset, a study folder or a study.toml.
    """
    return write_power(estimate_power(study, Question(**asked), run), out)


@click.command("recover")
@click.argument("study")
@modelling.models_option(
    help="A model to simulate and fit. May be repeated. Default: the pilot's, or else all."
)
@modelling.agents_option(default=30, help="Agents of each model in each condition.")
@options.part_option
@population_options
@modelling.bounds_option
@modelling.group_options
@run_options
def recover_command(
    out: Path, hierarchical: bool, priors: Priors, max_draws: int | None, **asked: Any
) -> str:
    """Simulate agents on a study and refit them, to see what its design can tell apart.

    STUDY is a preset, a study folder or a study.toml. A parameter set with --param is not fitted.
    """
    group = checked_settings(hierarchical, None, priors, max_draws)
    return write_recovery(recover(asked.pop("study"), group=group, **asked), out)


@click.command("replicate")
@modelling.agents_option(
    type=click.IntRange(10),
    default=2_000,
    help="Agents of each model in each condition. The paper has 200.",
)
@run_options
def replicate_command(agents: int, out: Path, run: Run) -> str:
    """Rerun the simulation of Malloy et al. (2025), draw its figure and judge its claims."""
    return replicate(agents, out, run)
