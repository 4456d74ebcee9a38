"""Forks a job's process and its commands, each of which would spend a second on imports."""

import multiprocessing
import os
import subprocess
import sys
from types import SimpleNamespace

from emeraldlab.lab.records.lab import open_lab
from emeraldlab.lab.researcher.analyses import runner, server_side
from tests.support.forking import Forked


def fork_jobs(monkeypatch):
    """For the apps of this process."""
    monkeypatch.setattr(server_side, "subprocess", _starting_with(_fork_job))


def _starting_with(start):
    return SimpleNamespace(**vars(subprocess) | {"Popen": start})


def _arguments(command):
    return command[command.index("-m") + 2 :]


def _fork_job(command, env, **_):
    return Forked(_arguments(command), os.curdir, env, [os.devnull] * 3, program=_run_job)


def _run_job():
    runner.subprocess = _starting_with(_fork_command)
    with open_lab() as lab:
        runner.Runner(lab, *sys.argv[1:]).run()


def _fork_command(command, cwd, env, stdout, stderr, **_):
    files, itself = (os.devnull, stdout.name, stderr.name), multiprocessing.get_context("fork")
    return Forked(_arguments(command), cwd, env, files, parent=itself)
