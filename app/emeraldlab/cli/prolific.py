from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from emeraldlab.cli.options import study_link
from emeraldlab.lab.money.ledger import amount
from emeraldlab.lab.prolific import comparison, listing, spending
from emeraldlab.lab.prolific.demographics import MAX_BYTES, join_demographics
from emeraldlab.lab.records.lab import Lab, Version, open_lab

_yes = click.option("--yes", is_flag=True, help="Spend the total shown without asking.")


@click.group("prolific")
def command() -> None:
    """Draft a study on Prolific, compare submissions, approve and pay.

    NAME is a study that has been served. Run these where the server's database is, with
    PROLIFIC_API_TOKEN set.
    """


def _subcommand(action: Callable[..., None]) -> click.Command:
    """The action gets the lab and the study's version in place of NAME."""

    @wraps(action)
    def run(name: str, **arguments: Any) -> None:
        with open_lab() as lab:
            action(lab, lab.current(name), **arguments)

    return command.command()(click.argument("name")(run))


@_subcommand
@click.option("--url", required=True, help="The server's public address: https://lab.example.org")
@click.option("--title", required=True, help="The title that participants see.")
@click.option("--description", required=True, help="The description that participants see.")
@click.option("--places", type=click.IntRange(1), help="[default: the study's participants]")
@click.option("--minutes", type=click.IntRange(1), help="[default: the study's estimate]")
@click.option("--project", help="The ID of a project on Prolific.  [default: your first]")
@click.option("--again", is_flag=True, help="Draft another, though one is linked already.")
def draft(lab: Lab, version: Version, url: str, again: bool, **details: Any) -> None:
    """Create the study on Prolific, unpublished. It costs nothing."""
    link = study_link(url, version.study.name)
    click.echo(listing.create_draft(lab, version, link, listing.Draft(**details), again))


@_subcommand
@click.argument("prolific_study")
def link(lab: Lab, version: Version, prolific_study: str) -> None:
    """Use the study with this ID or address on Prolific."""
    found = listing.link_listing(lab, version, prolific_study)
    click.echo(f"Linked {version.study.name} to {found.name!r} ({found.id}).")


@_subcommand
def compare(lab: Lab, version: Version) -> None:
    """Compare Prolific's submissions with the sessions here."""
    result = comparison.Comparison(lab, version)
    study = result.listing
    click.echo(f"{study.name} ({study.id}): {study.total_available_places} places\n")
    for theirs, ours, people in [("On Prolific", "Here", "People"), *result.counts]:
        click.echo(f"{theirs.capitalize():20}{ours.replace('_', ' '):14}{people:>6}")
    click.echo()
    for pair in result.problems:
        click.echo(f"{pair.code or pair.platform_id} ({pair.theirs.lower()}): {pair.problem}")
    for note in result.notes:
        click.echo(note)
    if result.places_to_add is not None:
        click.echo(f"Places to add on Prolific: {result.places_to_add}")


@_subcommand
@_yes
def approve(lab: Lab, version: Version, yes: bool) -> None:
    """Approve everyone who finished and awaits review."""
    quote = spending.quote_approvals(lab, version)
    if _agreed(quote, yes, "Nobody who finished awaits review."):
        click.echo(spending.approve(lab, version, quote.ticket))


@_subcommand
@_yes
def pay(lab: Lab, version: Version, yes: bool) -> None:
    """Pay the bonuses that are owed and in no batch yet."""
    quote = spending.quote_bonuses(lab, version)
    if _agreed(quote, yes, "No bonus is ready to pay."):
        click.echo(spending.pay_bonuses(lab, version, quote.ticket))


@_subcommand
@click.option(
    "--release",
    type=int,
    metavar="BATCH",
    help=f"After {spending.PATIENCE_MINUTES} minutes: make its missing bonuses owed again.",
)
def reconcile(lab: Lab, version: Version, release: int | None) -> None:
    """Check which of the bonuses sent have arrived."""
    if release is not None:
        click.echo(spending.release_missing(lab, version, release))
    else:
        findings = spending.reconcile(lab, version)
        click.echo("\n".join(map(str, findings)) or "No sent batch is waiting.")


@_subcommand
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def demographics(lab: Lab, version: Version, file: Path) -> None:
    """Join Prolific's demographic export on. It needs no token."""
    with file.open("rb") as opened:
        content = opened.read(MAX_BYTES + 1)
        click.echo(join_demographics(lab, version.study_id, content, str(file)))


def _agreed(quote: spending.Quote, yes: bool, otherwise: str) -> bool:
    for account, reason in quote.held_back:
        click.echo(
            f"Held back: {account.code}, {amount(account.cents, account.currency)}. {reason}"
        )
    if not quote.people:
        click.echo(otherwise)
        return False
    for label, value in quote.lines:
        click.echo(f"{label:20}{value}")
    return yes or click.confirm(f"Spend {quote.cost}?", abort=True)
