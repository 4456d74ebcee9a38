"""`emeraldlab report`, and the options that move the shift task's windows."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from emeraldlab.cli.data_options import data_options, echo_reading, take_reading
from emeraldlab.cli.modelling import models_option, seed_option
from emeraldlab.cli.options import Command, out_folder_option
from emeraldlab.data.result_tables import check_writable
from emeraldlab.data.sources.opening import open_parts
from emeraldlab.models.registry import files_named
from emeraldlab.report.build import write_report
from emeraldlab.report.chapters import Sources, Wishes
from emeraldlab.report.task_report import Window
from emeraldlab.report.tasks.shift import MOVABLE
from emeraldlab.study.loading.loader import load_study, model_files


def window_options(command: Command) -> Command:
    """Adds the argument `windows`, which holds those that were given by name."""
    for name, meaning in reversed(MOVABLE.items()):
        flag = f"--{name.replace('_', '-')}"
        option = click.option(
            flag, callback=_window, expose_value=False, metavar="FIRST-LAST", help=meaning
        )
        command = option(command)
    return command


def _window(context: click.Context, option: click.Parameter, text: str | None) -> None:
    windows = context.params.setdefault("windows", {})
    if text is None:
        return
    found = re.fullmatch(r"\s*(\d{1,9})\s*[-–]\s*(\d{1,9})\s*", text)
    if not found or int(found[1]) > int(found[2]):
        raise click.BadParameter(f"expected FIRST-LAST, such as 51-55, not '{text:.40}'.")
    windows[option.name] = Window(int(found[1]), int(found[2]))


@click.command()
@click.argument("sources", metavar="DATA...", nargs=-1, required=True)
@click.option(
    "--fits",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A folder that `fit` wrote. May be repeated, once for each DATA.",
)
@models_option(
    help="A fitted model, or its Python file, whose parameters and curves to draw. May be repeated."
    "  [default: the leader]",
)
@out_folder_option(help="The folder for index.html, figures/ and tables/.")
@click.option("--retest", is_flag=True, help="The two DATA are two visits of the same people.")
@click.option("--copy-without-pay", hidden=True, metavar="NAME")
@window_options
@seed_option
@data_options
def command(sources: Sequence[str], out: Path, **options: Any) -> None:
    """Write figures and statistics as DIR/index.html, with each figure and table as a file.

    DATA is a trials file, an export URL or a share folder. Give several to compare studies. A
    study of several parts gets one report of them all, unless --part names one.
    """
    check_writable(out)
    reading, study = take_reading(options), options.pop("study")
    reading["study"] = load_study(study) if study else None
    data = [open_parts(source, **reading) for source in sources]
    for parts in data:
        echo_reading(*parts)
    write_aloud(data, out, study, files_named(options["models"]), **options)


def write_aloud(
    data: Sources, out: Path, study: str | None, files: Sequence[Path], **wishes: Any
) -> None:
    own_models = [*(model_files(study) if study else ()), *files]
    page = write_report(data, out, Wishes(model_files=own_models, **wishes))
    for warning in page.warnings:
        click.echo(warning)
    click.echo(f"Wrote {out / 'index.html'}")
