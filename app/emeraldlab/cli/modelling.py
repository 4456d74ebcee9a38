"""Options that the commands which run models share."""

from functools import partial

import click

from emeraldlab.cli.options import pairs_option, together
from emeraldlab.fitting.hierarchy.settings import MAX_DRAWS


def _ends(text: str) -> tuple[float, float]:
    low, high = map(float, text.split(":"))
    return low, high


def filled(text: str) -> str:
    if not text:
        raise ValueError(text)
    return text


split_option = pairs_option(
    "--split",
    metavar="PARAMETER=COLUMN",
    help="Give a parameter a value for each level of a column, or of several as in a+b.",
    read=filled,
)
bounds_option = pairs_option(
    "--bounds", metavar="NAME=LOW:HIGH", help="Search a parameter within this range.", read=_ends
)


models_option = partial(click.option, "--model", "models", multiple=True, metavar="MODEL")
agents_option = partial(click.option, "--agents", type=click.IntRange(1))
endpoint_option = click.option(
    "--endpoint", metavar="URL", help="The OpenAI-compatible server of a model llm:NAME."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, help="Decides all random draws."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1), help="Processes to use.  [default: one per core]"
)


def _prior(text: str) -> tuple[float, float]:
    mean, colon, sd = text.rpartition(":")
    return float(mean) if colon else 0.0, float(sd)


group_options = together(
    click.option(
        "--hierarchical", is_flag=True, help="Fit the group as a whole, not each person alone."
    ),
    pairs_option(
        "--prior",
        "priors",
        metavar="NAME=[MEAN:]SD",
        help="Of mu, sigma or effect, for all parameters or as in learning_rate.mu. Default: 0:1.",
        read=_prior,
    ),
    click.option(
        "--max-draws",
        type=int,
        help=f"Where a chain stops if it has not converged.  [default: {MAX_DRAWS}]",
    ),
)
