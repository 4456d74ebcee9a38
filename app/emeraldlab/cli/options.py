"""Options that several commands share."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from emeraldlab.core.errors import UserError

Command = TypeVar("Command", bound=Callable[..., Any])

# The name of a parameter's level has a = of its own, as in learning_rate[valence=win]=0.2.
_PAIR = re.compile(r"\A((?>\[[^\]]*\]|[^=])+)=(.*)", re.DOTALL)

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

out_file_option = click.option("--out", required=True, type=FILE, help="File to write.")
out_folder_option = partial(click.option, "--out", required=True, type=FOLDER, metavar="DIR")
part_option = click.option(
    "--part", metavar="NAME", help="The study's part to take. Default: the one that is no practice."
)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator for several options, which the help lists in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def one_model_option(
    help: str, default: str | None = None, required: bool = False
) -> Callable[[Command], Command]:
    """Other commands take `--model` repeatedly, so here a second one must not pass unnoticed."""

    def only(_context: click.Context, _option: Any, models: tuple[str, ...]) -> str | None:
        if len(models) > 1:
            raise UserError("--model: this command takes one model. Run it once for each.")
        return models[0] if models else default

    return click.option(
        "--model", multiple=True, required=required, metavar="MODEL", callback=only, help=help
    )


def pairs_option(
    *names: str, metavar: str, help: str, read: Callable[[str], Any], join: Any = None
) -> Callable[[Command], Command]:
    """An option NAME=VALUE that may be repeated, and is passed on as a dictionary.

    `read` converts a value, or raises a ValueError. Only with `join`, which makes one of two
    values, may a name come twice.
    """

    def parse(_context: click.Context, _option: Any, pairs: tuple[str, ...]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for pair in pairs:
            try:
                [(name, text)] = _PAIR.findall(pair.strip())
                name, value = name.strip(), read(text.strip())
            except ValueError:
                raise UserError(f"{names[0]}: expected {metavar}, not '{pair:.80}'.") from None
            if name in values and not join:
                raise UserError(f"{names[0]}: {name} is given twice.")
            values[name] = join(values[name], value) if name in values else value
        return values

    help += " May be repeated."
    return click.option(*names, multiple=True, metavar=metavar, callback=parse, help=help)


def finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


parameter_option = pairs_option(
    "--param", "params", metavar="NAME=NUMBER", help="Set a model's parameter.", read=finite
)


def named_numbers(text: str) -> tuple[str, list[float]]:
    """Splits `NAME=1:2`. There are no numbers if anything is amiss."""
    name, _, values = text.rpartition("=")
    is_named = bool(name.rpartition(":")[2].strip())
    try:
        return name.strip(), list(map(finite, values.split(":"))) * is_named
    except ValueError:
        return name.strip(), []


def echo_left_out(left_out: Mapping[str, str]) -> None:
    """Names everyone whom an analysis left out, by reason."""
    people = defaultdict(list)
    for participant, reason in left_out.items():
        people[reason].append(participant)
    for reason, codes in people.items():
        click.echo(f"Left out {len(codes)} ({reason}): {', '.join(codes)}")


def study_link(url: str, name: str) -> str:
    """The participants' link, from `--url`: the server's address, or that link itself."""
    if not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", url):
        raise UserError(f"--url: expected an address such as https://lab.example.org, not {url!r}.")
    return f"{url.rstrip('/').removesuffix(f'/s/{name}')}/s/{name}"
