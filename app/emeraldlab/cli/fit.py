import warnings
from pathlib import Path
from typing import Any

import click

from emeraldlab.cli import modelling
from emeraldlab.cli.data_options import data_options, echo_reading, take_reading
from emeraldlab.cli.fit_summary import echo_summary
from emeraldlab.cli.options import FOLDER, echo_left_out, pairs_option, parameter_option
from emeraldlab.core.errors import NOT_CONVERGED
from emeraldlab.core.formatting import count
from emeraldlab.data.sources.opening import open_data, open_visits
from emeraldlab.fitting.hierarchy.verdicts import Untrustworthy
from emeraldlab.fitting.maximum_likelihood.estimation import Cuts
from emeraldlab.fitting.preparation import prepare
from emeraldlab.fitting.run import check_sources, fit
from emeraldlab.fitting.visits import joined_visits
from emeraldlab.models.registry import files_named

INTERRUPTED = 130


@click.command("fit")
@click.argument("sources", metavar="DATA...", nargs=-1, required=True)
@modelling.models_option(
    help="A model's name or a Python file. May be repeated.  [default: the task's usual ones]"
)
@parameter_option
@modelling.bounds_option
@modelling.split_option
@click.option(
    "--cuts",
    default="auto",
    show_default=False,
    callback=lambda _context, _option, text: _cuts(text),
    help="What is held out: games (each in turn), paper (eight trials), all, none, or a list of "
    "trials such as 20,40,60.  [default: paper, or games where the task asks for that]",
)
@modelling.group_options
@pairs_option(
    "--effect",
    "effects",
    metavar="PARAMETER=COLUMN",
    help="Let a condition or a score shift a parameter, or all, in a hierarchical fit.",
    read=lambda column: [modelling.filled(column)],
    join=list.__add__,
)
@click.option(
    "--retest",
    is_flag=True,
    help="Fit two visits hierarchically, for each parameter's reliability.",
)
@modelling.endpoint_option
@modelling.seed_option
@modelling.jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option("--out", type=FOLDER, help="Folder to fill.")
@click.option("--check", is_flag=True, help="Only check these options against the data.")
@click.option(
    "--report", is_flag=True, help="Then check the fits against the people, in OUT/report/."
)
@data_options
def command(
    sources: tuple[str, ...],
    out: Path | None,
    retest: bool,
    report: bool,
    check: bool,
    **options: Any,
) -> None:
    """Fit models to each participant in DATA, or to the group, and compare them.

    DATA is a trials file, an export URL or a share folder; with --retest, one for each of two
    visits. A parameter set with --param is not fitted. After Ctrl-C, the same command resumes where
    it stopped. The exit status is 3 if a model did not converge.
    """
    if out is None and not check:
        raise click.UsageError("Missing option '--out'.")
    check_sources(sources, retest, out)
    first, last, reading = sources[0], sources[-1], take_reading(options)
    visits = open_visits(first, last, **reading) if retest else [open_data(first, **reading)]
    for visit in visits:
        echo_reading(visit)
    opened = joined_visits(*visits) if retest else visits[0]
    options["hierarchical"] |= retest
    if check or out is None:
        asked = {k: v for k, v in options.items() if k not in ("jobs", "scheduler", "endpoint")}
        work = prepare(opened, **asked)
        click.echo(f"Ready to fit {count(len(work.plans), 'model')} to {count(len(work.people))}.")
        return
    try:
        # The summary says what Python's callers are warned of.
        with warnings.catch_warnings(action="ignore", category=Untrustworthy):
            result = fit(opened, out=out, progress=True, **options)
    except KeyboardInterrupt:
        click.echo("\nStopped. The same command resumes where it stopped.", err=True)
        raise SystemExit(INTERRUPTED) from None
    unfitted = result.left_out[~result.left_out["participant"].isin(list(opened.left_out))]
    echo_left_out(dict(zip(unfitted["participant"], unfitted["reason"], strict=True)))
    echo_summary(result)
    for note in result.notes:
        click.echo(f"\n{note}")
    others = "predictions.csv"
    if result.group is not None:
        others = "group.csv, group_effects.csv, cautions.csv, the draws"
    click.echo(f"\nWrote fits.csv, {others}, comparison.csv and left_out.csv to {out}.")
    if report:
        # Only a report pays for matplotlib.
        from emeraldlab.cli.report import write_aloud

        files = files_named(options["models"])
        data, study, seed = [[visit] for visit in visits], options["study"], options["seed"]
        write_aloud(data, out / "report", study, files, fits=[out], seed=seed, retest=retest)
    if result.comparison["rank"].isna().any():
        raise SystemExit(NOT_CONVERGED)


def _cuts(text: str) -> Cuts:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        return text.strip().lower()
