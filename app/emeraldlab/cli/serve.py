import socket

import click

from emeraldlab.core.errors import UserError
from emeraldlab.web.factory import create_app
from emeraldlab.web.server import announce_links, authority, run


@click.command("serve")
@click.argument("studies", nargs=-1, metavar="[STUDY]...")
@click.option("--host", default="127.0.0.1", help="Address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    envvar="PORT",
    default=8000,
    show_default=False,
    help="Port to listen on.  [default: PORT, or 8000]",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 64),
    envvar="WEB_CONCURRENCY",
    help="Processes.  [default: one per core, at most 4]",
)
def command(studies: tuple[str, ...], host: str, port: int, workers: int | None) -> None:
    """Migrate the database, then serve each STUDY: a preset, a study folder or a study.toml.

    With no STUDY, every preset is served as an open demo.
    """
    _check_port_is_free(host, port)
    app = create_app(studies)
    shown_host = "localhost" if host in ("0.0.0.0", "::") else host
    lab = app.extensions["emeraldlab"]
    announce_links(lab, f"http://{authority(shown_host, port)}")
    # The login link needed a connection, which forked workers must not share.
    lab.engine.dispose()
    run(app, host, port, workers)


def _check_port_is_free(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on {authority(host, port)}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None
