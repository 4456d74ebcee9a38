"""The commands that work on the server's database."""

from datetime import UTC, datetime
from pathlib import Path

import click

from emeraldlab.cli.options import FILE, FOLDER, out_file_option
from emeraldlab.core.errors import UserError
from emeraldlab.core.files import whole_file
from emeraldlab.lab.access import accounts, passes
from emeraldlab.lab.records import audit
from emeraldlab.lab.records.credentials import API_TOKEN, PASSWORD, SECRET_KEY, is_overridden
from emeraldlab.lab.records.lab import open_lab
from emeraldlab.lab.researcher.backup import back_up, restore
from emeraldlab.lab.researcher.export.files import WRITERS, export, parse_sources
from emeraldlab.lab.researcher.export.sharing import share

_source_option = click.option(
    "--source",
    "sources",
    multiple=True,
    help="Whose rows: person, preview or bot. Repeat it for several.  [default: person]",
)
_VARIABLES = {"password": PASSWORD, "token": API_TOKEN, "secret-key": SECRET_KEY}

TRANSCRIPTS = "transcripts.jsonl"
_FILES = {name.partition(".")[0]: name for name in WRITERS if name != TRANSCRIPTS}


@click.command("backup")
@click.option("--out", type=FILE, help="File to write.  [default: backups/emeraldlab-TIME.sqlite3]")
def backup_command(out: Path | None) -> None:
    """Copy the whole database, as it is at one moment, to a SQLite file. Play can go on."""
    out = out or Path("backups", f"emeraldlab-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.sqlite3")
    with open_lab() as lab:
        back_up(lab, out)
    click.echo(f"Wrote {out}. It holds platform IDs: keep it as safe as the database.")


@click.command("restore")
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore_command(backup: Path) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a BACKUP of either."""
    click.echo(f"Restored into {restore(backup)}.")
    click.echo(
        "It knows nothing that happened after the backup. Repeat any later erasure, and compare "
        "the ledger with the platform before you pay anyone."
    )


@click.command("credentials")
@click.argument("which", type=click.Choice(_VARIABLES))
def credentials_command(which: str) -> None:
    """Replace the admin password, the API token or the secret key with a new random one.

    A new password or token is printed once and holds at once, on every server. A new secret key
    holds after a restart, and ends all logins and preview links. A new password revokes the
    tokens that the first owner made in the admin.
    """
    variable = _VARIABLES[which]
    if is_overridden(variable):
        raise UserError(f"{variable} is set, and overrides the stored value. Change it there.")
    with open_lab() as lab, lab.write_alone():
        value = lab.credentials.renew(variable)
        if variable == PASSWORD:
            passes.revoke(lab, account_id=accounts.first_owner(lab).id)
        audit.record(lab, "renewal", credential=which)
    click.echo("Renewed. Restart every server to use it." if variable == SECRET_KEY else value)


@click.command("export")
@click.argument("name")
@out_file_option
@click.option("--table", type=click.Choice(_FILES), default="trials", help="What to write.")
@click.option(
    "--transcripts", is_flag=True, help="Write each session as text, in JSON lines, not a table."
)
@click.option("--part", help="Only this part's trials and columns.")
@_source_option
def export_command(
    name: str, out: Path, table: str, transcripts: bool, part: str | None, sources: tuple[str, ...]
) -> None:
    """Write the stored trials of the study called NAME."""
    with (
        open_lab() as lab,
        whole_file(out) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        lab.refuse_overwrite(out)
        kind = TRANSCRIPTS if transcripts else _FILES[table]
        export(lab, name, {kind: file}, parse_sources(sources), part=part)
    click.echo(f"Wrote {out}.")


@click.command("share")
@click.argument("name")
@click.option("--out", required=True, type=FOLDER, help="A new or empty folder.")
@click.option("--part", help="Only this part's trials and columns.")
@_source_option
@click.option("--free-text", is_flag=True, help="Add typed answers and exclusion reasons.")
@click.option("--demographics", is_flag=True, help="Add the platform's demographics.")
@click.option("--exact-times", is_flag=True, help="Add when each session and choice took place.")
def share_command(
    name: str, out: Path, part: str | None, sources: tuple[str, ...], **extras: bool
) -> None:
    """Write the study called NAME as a de-identified Psych-DS bundle."""
    with open_lab() as lab:
        rows, withheld = share(lab, name, out, parse_sources(sources), part, **extras)
    click.echo(f"Wrote {out}: {rows['trials']:,} trials of {rows['participants']:,} participants.")
    if withheld:
        click.echo(f"Left out: {', '.join(withheld)}.")
    if extras["free_text"]:
        click.echo("Read the free text before you publish it: people may have named themselves.")
