"""Imported by the process that servers are forked from: does once what each would do first."""

import gc
import io
import os
import tempfile
from contextlib import redirect_stdout
from unittest.mock import patch

import httpx

from emeraldlab.web.factory import create_app
from tests.support.client import Participant, download
from tests.support.server import CREDENTIALS
from tests.support.shortcuts import take_shortcuts


def _serve_someone(folder):
    app = create_app(["shift"], f"sqlite:///{folder}/lab.sqlite3")
    http = httpx.Client(transport=httpx.WSGITransport(app=app), base_url="http://127.0.0.1")
    http.get("/healthz")
    http.get("/s/shift")
    Participant(http, "shift", "someone")
    download(http, "shift")
    app.extensions["emeraldlab"].engine.dispose()


take_shortcuts()
with (
    tempfile.TemporaryDirectory() as scratch,
    patch.dict(os.environ, CREDENTIALS, clear=True),
    redirect_stdout(io.StringIO()),
):
    _serve_someone(scratch)
# Each command finds its own, from its own environment.
tempfile.tempdir = None
gc.freeze()
