"""The options of every command that reads DATA, and what it says about the file."""

from functools import partial
from typing import Any, cast

import click

from emeraldlab.cli.options import echo_left_out, pairs_option, part_option, together
from emeraldlab.core.formatting import count
from emeraldlab.data.sources.opening import Data, Reading, open_data

_rows_option = partial(pairs_option, metavar="COLUMN=VALUE", read=str, join="{},{}".format)
data_options = together(
    click.option("--token", help="The API token for an export URL. Default: EMERALDLAB_API_TOKEN."),
    click.option(
        "--include",
        multiple=True,
        metavar="STATUS",
        help="Also take people of this status: playing, timed_out, withdrew, excluded, or all.",
    ),
    click.option(
        "--pool-versions", is_flag=True, help="Pool a study's versions whose task settings differ."
    ),
    click.option("--study", metavar="STUDY", help="The study that brings your own task or models."),
    part_option,
    _rows_option("--where", help="Keep only these rows. Also COLUMN=A,B and COLUMN!=VALUE."),
    pairs_option(
        "--column",
        "columns",
        metavar="OURS=THEIRS",
        help="The file's name for a column, as in participant=id, or none: game=.",
        read=str,
    ),
    click.option(
        "--options",
        metavar="A,B,...",
        help="The values of choice in order, such as 0,1 or left,right.",
    ),
    click.option(
        "--offered", metavar="LEFT,RIGHT", help="The columns with the stimulus in each position."
    ),
    _rows_option("--no-feedback", help="The trials whose outcome was not shown."),
    click.option("--missing", metavar="N,...", help="Codes for no value in a reward or a score."),
    click.option("--genuine", metavar="N,...", help="Values that only look like such a code."),
    click.option("--missed", metavar="VALUE", help="The value of choice on a missed trial."),
    click.option("--task", metavar="NAME", help="The file's task, if its columns leave that open."),
)
"""Adds the keywords of `Reading`."""


def take_reading(options: dict[str, Any]) -> Reading:
    """Takes those keywords out of a command's options. `study` stays too, as it brings models."""
    reading = {key: options.pop(key) for key in Reading.__annotations__}
    options["study"] = reading["study"]
    return cast(Reading, reading)


def open_aloud(source: str, options: dict[str, Any]) -> Data:
    data = open_data(source, **take_reading(options))
    echo_reading(data)
    return data


def echo_reading(*parts: Data) -> None:
    """Of the parts of one DATA."""
    for data in parts:
        part = f", part {data.part}," if data.part else ""
        click.echo(
            f"Read {data.name}{part} as the {data.task.name} task: {data.task.options} options, "
            f"{count(data.trials['participant'].nunique())}, {count(len(data.trials), 'trial')}."
        )
    for note in dict.fromkeys(note for data in parts for note in data.notes):
        click.echo(note)
    echo_left_out({who: why for data in parts for who, why in data.left_out.items()})
