from pathlib import Path
from typing import Any

import click

from emeraldlab.agents.language_models.chat import journal_beside
from emeraldlab.agents.simulation import players_for, simulated
from emeraldlab.agents.sitting import table_of
from emeraldlab.cli.modelling import agents_option, endpoint_option, jobs_option, seed_option
from emeraldlab.cli.options import one_model_option, out_file_option, parameter_option
from emeraldlab.core.formatting import count
from emeraldlab.data.result_tables import write_pieces


@click.command("simulate")
@click.argument("study")
@one_model_option("A name such as gp-rbf+ucb, or a Python file with your own.", required=True)
@parameter_option
@agents_option(default=100, help="Agents per condition.")
@endpoint_option
@click.option("--dry-run", is_flag=True, help="Only show a language model's prompt and calls.")
@seed_option
@jobs_option
@out_file_option
def command(endpoint: str | None, dry_run: bool, jobs: int | None, out: Path, **asked: Any) -> None:
    """Let a model's agents play STUDY, and write their trials as an export would.

    STUDY is a preset's name, a study folder or a study.toml.
    """
    if dry_run:
        click.echo(players_for(**asked).estimate()[1])
        return
    journal = journal_beside(out)
    columns, runs = simulated(**asked, jobs=jobs, shown=True, endpoint=endpoint, journal=journal)
    write_pieces(out, (table_of(pieces, columns) for pieces in runs))
    click.echo(f"Wrote {out}: {count(asked['agents'], 'agent')} per condition.")
