"""Runs `emeraldlab` in a process that has done its imports, which take most of a command's time."""

import multiprocessing
import os
import sys

from emeraldlab.cli import main

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        __name__,
        *(f"emeraldlab.cli.{name}" for name in ("serve", "prolific", "database", "fit", "report")),
        "emeraldlab.web.gunicorn_config",
        "gunicorn.app.base",
        "httpcore",
        "sqlalchemy.dialects.postgresql",
        "tests.support.warming",
    ]
)


class Forked:
    """Like a `Popen` in a session of its own. `files` are its input, output and errors."""

    def __init__(self, arguments, folder, env, files, program=None, parent=_context):
        self._process = parent.Process(target=_run, args=(program, arguments, folder, env, files))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()


def _run(program, arguments, folder, env, files):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for number, file in enumerate(files):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    sys.stdin, sys.argv = os.fdopen(0), ["emeraldlab", *arguments]
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    if arguments[0] in ("report", "recover"):
        from emeraldlab.report import figures

        figures.FORMATS = ("svg",)
    try:
        (program or main)()
    finally:
        # A real interpreter stops joblib's idle workers as it ends, but this would wait for them.
        for child in multiprocessing.active_children():
            child.terminate()
