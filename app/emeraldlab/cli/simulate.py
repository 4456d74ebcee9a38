from pathlib import Path

import click

from emeraldlab.agents.language_models.chat import journal_beside
from emeraldlab.agents.simulation import players_for, simulated
from emeraldlab.agents.sitting import table_of
from emeraldlab.cli.modelling import endpoint_option, jobs_option, seed_option
from emeraldlab.cli.options import one_model_option, out_file_option, parameter_option
from emeraldlab.data.result_tables import write_pieces


@click.command("simulate")
@click.argument("study")
@one_model_option("A name such as gp-rbf+ucb, or a Python file with your own.", required=True)
@parameter_option
@click.option(
    "--agents", type=click.IntRange(1), default=100, show_default=True, help="Agents per condition."
)
@endpoint_option
@click.option("--dry-run", is_flag=True, help="Only show a language model's prompt and calls.")
@seed_option
@jobs_option
@out_file_option
def command(
    study: str,
    model: str,
    parameters: dict[str, float],
    agents: int,
    endpoint: str | None,
    dry_run: bool,
    seed: int,
    jobs: int | None,
    out: Path,
) -> None:
    """Let a model's agents play STUDY, and write their trials as an export would.

    STUDY is a preset's name, a study folder or a study.toml.
    """
    if dry_run:
        click.echo(players_for(study, model, parameters, agents, seed).estimate()[1])
        return
    server = endpoint, journal_beside(out)
    columns, runs = simulated(study, model, parameters, agents, seed, jobs, True, *server)
    write_pieces(out, (table_of(pieces, columns) for pieces in runs))
    click.echo(f"Wrote {out}: {agents:,} agent{'s' * (agents > 1)} per condition.")
