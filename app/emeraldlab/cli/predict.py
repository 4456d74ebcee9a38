from pathlib import Path
from typing import Any

import click

from emeraldlab.agents.language_models.chat import journal_beside
from emeraldlab.cli.data_options import data_options, open_aloud
from emeraldlab.cli.modelling import endpoint_option, jobs_option, split_option
from emeraldlab.cli.options import one_model_option, out_file_option, parameter_option
from emeraldlab.data.result_tables import refuse_overwriting, write_table
from emeraldlab.fitting.prediction import predict


@click.command("predict")
@click.argument("data")
@one_model_option("A model's name or a Python file.  [default: the only one in --fits]")
@click.option(
    "--fits",
    type=click.Path(exists=True, path_type=Path),
    help="Take each person's parameters from a fits.csv, its folder, or any table with "
    "participant and a column for each parameter.",
)
@parameter_option
@split_option
@endpoint_option
@jobs_option
@out_file_option
@data_options
def command(data: str, out: Path, **options: Any) -> None:
    """Give a model's beliefs, choice probabilities and prediction errors on every trial of DATA.

    DATA is a trials file, a workbook, a folder of files, an export URL or a share folder.
    """
    for source in filter(None, (data, options["fits"])):
        refuse_overwriting(source, out)
    opened, journal = open_aloud(data, options), journal_beside(out)
    table = predict(opened, progress=True, journal=journal, **options)
    write_table(out, table)
    total = table["log_likelihood"].sum()
    click.echo(f"Wrote {out}: {len(table):,} choices with a log-likelihood of {total:.4f}.")
    for note in table.attrs["notes"]:
        click.echo(note)
