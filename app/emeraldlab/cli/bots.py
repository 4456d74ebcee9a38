import math
from collections.abc import Callable
from typing import Any

import click

from emeraldlab.agents.bots.bot import Manner, Policy
from emeraldlab.agents.bots.crowd import Crowd, summary_lines
from emeraldlab.agents.model_lookup import by_part
from emeraldlab.cli.options import Command, named_numbers, one_model_option, parameter_option
from emeraldlab.core.errors import UserError
from emeraldlab.core.progress import say, showing_progress
from emeraldlab.data.sources.locations import TOKEN_VARIABLE, token_for
from emeraldlab.models.bound import Values
from emeraldlab.models.parameters import parameter_values, usual_spans
from emeraldlab.study.loading.loader import model_files
from emeraldlab.study.schema.frozen import Study

RANDOM = "random"
MAX_BOTS = 100_000
MAX_AT_ONCE = 1_000
MISMATCHES_SHOWN = 20


def _amount(name: str, highest: float, default: float, help: str) -> Callable[[Command], Command]:
    def a_number(_context: click.Context, _option: click.Parameter, value: float) -> float:
        if math.isnan(value):
            raise click.BadParameter("expected a number.")
        return value

    kind = click.FloatRange(0, highest)
    return click.option(name, type=kind, callback=a_number, default=default, help=help)


@click.command("bots")
@click.argument("url")
@click.option("--token", help=f"The API token. Default: {TOKEN_VARIABLE}.")
@one_model_option("A model's name, a .py file, or random (the default).", RANDOM)
@parameter_option
@click.option(
    "--correlation", metavar="PARAMETER=R", help="Of a parameter with each questionnaire's trait."
)
@click.option("--study", metavar="STUDY", help="The study that brings your own task or models.")
@click.option("--number", "-n", type=click.IntRange(1, MAX_BOTS), default=10, help="Bots in all.")
@click.option("--concurrency", type=click.IntRange(1, MAX_AT_ONCE), default=50, help="At one time.")
@_amount("--pace", 3600, 0.0, "Mean seconds of thought before each choice.")
@_amount("--drop-out", 1, 0.0, "Each bot's chance of leaving at a random trial.")
@_amount("--miss", 1, 0.0, "The chance of missing each deadline.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Seeds all that bots draw.")
@_amount("--patience", 3600, 60.0, "Seconds for which a bot retries one request.")
def command(
    url: str,
    token: str | None,
    model: str,
    params: dict[str, float],
    correlation: str | None,
    study: str | None,
    number: int,
    concurrency: int,
    **habits: Any,
) -> None:
    """Let simulated participants play the study whose link is URL, and check what was stored.

    Bots touch no quota, payment or default export. The exit status is 1 if a bot got stuck, or
    if the export differs from what a bot was told.
    """
    if model == RANDOM and params:
        raise UserError("--param needs a --model: random choices have no parameters.")
    if study:
        # It makes the study's own task known.
        model_files(study)
    crowd = Crowd(url, token or token_for(url))
    latest = crowd.versions[max(crowd.versions)]
    policies = {} if model == RANDOM else _policies(latest, model, params, study)
    manner = Manner(policies, correlation=_tie(correlation, policies), **habits)
    with showing_progress("Playing", number) as advance:
        run = crowd.play(manner, number, concurrency, advance)
    click.echo("\n".join(summary_lines(run)))

    if found := crowd.check(run.visits):
        listed = "\n".join(found[:MISMATCHES_SHOWN])
        raise UserError(f"The export differs from what the bots saw ({len(found):,}):\n{listed}")
    checked = sum(len(visit.trials) for visit in run.visits)
    click.echo(f"Checked:  all {checked:,} acknowledged trials are stored, once and unchanged")
    several = sum(not part.practice for part in latest.task_parts) > 1
    part = f" --part {latest.main.name}" if several else ""
    click.echo(f"\nTo fit them:\n  emeraldlab fit '{crowd.link.bots_export}'{part} --out fits")
    if stuck := sum(visit.problem is not None for visit in run.visits):
        raise UserError(f"{stuck:,} of {number:,} bots got stuck; the reasons are above.")


def _tie(given: str | None, policies: dict[str, Policy]) -> tuple[str, float]:
    if given is None:
        return "", 0.0
    name, numbers = named_numbers(given)
    drawn = {n for p in policies.values() for n in usual_spans(p.model) if n not in p.fixed}
    if name not in drawn or len(numbers) != 1 or abs(numbers[0]) > 1:
        raise UserError(
            "--correlation: expected a parameter in which bots differ, and a number from -1 to 1, "
            f"not '{given:.80}'. They differ in: {', '.join(sorted(drawn)) or 'none'}."
        )
    return name, numbers[0]


def _policies(design: Study, name: str, fixed: Values, study: str | None) -> dict[str, Policy]:
    (models, refusals), policies = by_part(name, design, study), {}
    for part, model in models.items():
        tasks = [task for level in design.levels for task in design.cell_tasks[part, level]]
        policies[part] = Policy(model.suited(tasks), tasks, fixed)
        parameter_values(policies[part].model, fixed)
    if refusals:
        say(f"{name} cannot play {', '.join(refusals)}, where choices are random.")
    return policies
