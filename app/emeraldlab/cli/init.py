"""`emeraldlab init`."""

import shlex
from pathlib import Path

import click

from emeraldlab.cli.options import FOLDER
from emeraldlab.study.loading.outline import PRESETS
from emeraldlab.study.loading.writing import write_study_folder


@click.command(epilog=f"\b\nPresets: {', '.join(PRESETS)}")
@click.argument("preset")
@click.argument("folder", metavar="DIR", type=FOLDER)
def command(preset: str, folder: Path) -> None:
    """Write an editable study folder from a preset. The study is named after DIR."""
    for path in write_study_folder(preset, folder):
        click.echo(f"Wrote {path}")
    click.echo(f"Edit them, then run: emeraldlab check {shlex.quote(str(folder))}")
