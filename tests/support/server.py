"""A real `emeraldlab serve` on loopback."""

import os
import signal
import ssl
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.support.forking import Forked
from tests.support.needs import free_port, wait_until

PASSWORD = "a password for tests"
API_TOKEN = "a-token-for-tests"
CREDENTIALS = {"EMERALDLAB_ADMIN_PASSWORD": PASSWORD, "EMERALDLAB_API_TOKEN": API_TOKEN}
# Plain HTTP needs no certificates, and httpx would read them all for each client.
_NO_ROOTS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Server:
    """`command` replaces `emeraldlab serve`; it must listen on PORT. `forked` starts it sooner.

    A forked server runs the Python in `script` instead, if there is any.
    """

    def __init__(
        self,
        folder,
        studies=(),
        database_url=None,
        workers=2,
        env=None,
        command=None,
        forked=False,
        script=None,
    ):
        self.folder = Path(folder)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / f"server-{self.port}.log"
        self.database_url = database_url or f"sqlite:///{self.folder / 'lab.sqlite3'}"
        self.env = os.environ | CREDENTIALS | {"DATABASE_URL": self.database_url}
        self.env |= {"PORT": str(self.port), "WEB_CONCURRENCY": str(workers)} | (env or {})
        self.arguments, self.forked = ["serve", *map(str, studies)], forked and not command
        self.command = command or [sys.executable, "-m", "emeraldlab", *self.arguments]
        self.process, self._program = None, script and partial(exec, script, {})
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=_NO_ROOTS)

    def start(self, wait=True):
        with self.log.open("a") as log:
            if self.forked:
                files = os.devnull, self.log, self.log
                self.process = Forked(self.arguments, self.folder, self.env, files, self._program)
            else:
                self.process = subprocess.Popen(
                    self.command,
                    cwd=self.folder,
                    env=self.env,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        return self.wait() if wait else self

    def wait(self):
        wait_until(self._is_healthy, what=f"the server; see {self.log}")
        return self

    def kill(self):
        """`kill -9` on the whole server."""
        # One that was forked a moment ago has no group of its own yet.
        for kill in (os.killpg, os.kill):
            with suppress(ProcessLookupError):
                kill(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def restart(self):
        self.kill()
        wait_until(self._is_gone, what="the old server to go")
        return self.start()

    def close(self):
        self.kill()
        self.http.close()

    def run(self, *arguments, input=""):
        """Another `emeraldlab` command, in the server's folder and environment."""
        with TemporaryDirectory() as scratch:
            files = [Path(scratch, name) for name in ("input", "output", "errors")]
            files[0].write_text(input)
            code = Forked(list(map(str, arguments)), self.folder, self.env, files).wait()
            return subprocess.CompletedProcess(arguments, code, *map(Path.read_text, files[1:]))

    def _is_healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return self.http.get("/healthz").status_code == 200

    def _is_gone(self):
        try:
            self.http.get("/healthz")
        except httpx.TransportError as error:
            return isinstance(error, httpx.ConnectError)
