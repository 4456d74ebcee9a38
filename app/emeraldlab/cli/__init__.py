"""The `emeraldlab` command. A subcommand's module loads only when it runs, so help is instant."""

import gc
import sys
import tempfile
import warnings
from importlib import import_module
from types import ModuleType
from typing import Any

import click

from emeraldlab import __version__
from emeraldlab.core.errors import UserError
from emeraldlab.core.files import lacks_room

_INVOKED = "emeraldlab.invoked"
_HELP = {"help_option_names": ["-h", "--help"], "show_default": True}

# Each is `command` in the module of its name, or `NAME_command` in the one that it shares.
_SHARED = dict.fromkeys(("credentials", "export", "backup", "restore", "share"), "database")
_SHARED |= dict.fromkeys(("power", "recover", "replicate"), "planning")
COMMANDS = {
    "init": "Write an editable study folder from a preset.",
    "check": "Validate a study, and print its conditions, duration and pay.",
    "serve": "Serve studies to participants.",
    "credentials": "Renew the admin password, the API token or the secret key.",
    "bots": "Let simulated participants play a running server.",
    "prolific": "Draft a study on Prolific, compare submissions, approve and pay.",
    "export": "Write a study's stored trials to a file.",
    "backup": "Copy the database consistently, even during play.",
    "restore": "Fill an empty database from a backup.",
    "share": "Write a de-identified Psych-DS bundle.",
    "models": "List the learners, rules and add-ons that fit some data or a study.",
    "simulate": "Let a model's agents play a study, and write their trials.",
    "predict": "Give a model's trial-by-trial beliefs and choice probabilities.",
    "fit": "Fit models to each participant, and compare them.",
    "report": "Write figures and statistics as one HTML page.",
    "recover": "Check which parameters and models a design can tell apart.",
    "power": "Estimate power by sample size.",
    "replicate": "Rerun the simulation of Malloy et al. (2025), and draw its figure.",
    "verify": "Test a task or model against the contract.",
}

OBJECTS_BETWEEN_COLLECTIONS = 20_000


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = _imported(f"emeraldlab.cli.{_SHARED.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, f"{cmd_name}_" * (cmd_name in _SHARED) + "command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        ctx.meta[_INVOKED] = command, list(rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            place = error.filename or (lacks_room(error) and _places_written(ctx))
            cause = str(error.strerror or error)
            raise click.ClickException(f"{cause}: {place}" if place else cause) from error


def _imported(name: str) -> ModuleType:
    """Imports make no garbage, and searching them for it takes a fifth of a short command."""
    if name not in sys.modules:
        gc.disable()
        try:
            import_module(name)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[name]


def _places_written(ctx: click.Context) -> str:
    """A write that runs out of room does not say which file it was for."""
    command, arguments = ctx.meta[_INVOKED]
    out = command.make_context(None, arguments, resilient_parsing=True).params.get("out")
    return " or ".join(str(place) for place in (out, tempfile.tempdir) if place)


@click.group(cls=LazyGroup, context_settings=_HELP)
@click.version_option(__version__, prog_name="emeraldlab")
def main() -> None:
    """Run reward-learning experiments online, and model the results."""
    warnings.formatwarning = _plain_warning
    # At Python's usual pace, collecting garbage takes a tenth of a report's time.
    if click.get_current_context().invoked_subcommand != "serve":
        gc.set_threshold(max(gc.get_threshold()[0], OBJECTS_BETWEEN_COLLECTIONS))


def _plain_warning(message: Warning | str, *_place: Any, **_more: Any) -> str:
    """Python's own form quotes a line of our source, which reads like a crash."""
    return f"Warning: {message}\n"
