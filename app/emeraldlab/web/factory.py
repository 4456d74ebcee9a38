"""Builds the application."""

from collections.abc import Sequence
from pathlib import Path

from flask import Flask, Response
from flask_sqlalchemy import SQLAlchemy

from emeraldlab.core.limits import MAX_BODY_BYTES, NEW_SESSION_BURST, NEW_SESSIONS_PER_SECOND
from emeraldlab.core.paths import STATIC, TEMPLATES
from emeraldlab.lab.participant.choices import TrialLoop
from emeraldlab.lab.records.lab import Lab, engine_options
from emeraldlab.lab.records.lab import database_url as resolve_url
from emeraldlab.lab.startup import load_offers, start
from emeraldlab.study.loading.gallery import short_version
from emeraldlab.web import admin, api, exports, pages
from emeraldlab.web.errors import respond_to
from emeraldlab.web.guard import current_lab
from emeraldlab.web.security import RateLimit, secure


def create_app(studies: Sequence[str | Path] = (), database_url: str | None = None) -> Flask:
    """Migrates the database, freezes the studies and serves them. With none, the gallery."""
    offers = load_offers(studies)
    if not studies:
        offers += [short_version(each.name) for each in offers]
    app = Flask("emeraldlab", static_folder=STATIC, template_folder=TEMPLATES)
    # Left alone, an installed Flask would keep its instance folder in the virtual environment.
    app.instance_path = str(Path.cwd() / "instance")
    url = resolve_url(database_url)
    app.config.update(SQLALCHEMY_DATABASE_URI=url, SQLALCHEMY_ENGINE_OPTIONS=engine_options(url))
    with app.app_context():
        lab = app.extensions["emeraldlab"] = Lab(SQLAlchemy(app, add_models_to_shell=False).engine)
    print(*start(lab, offers, studies), sep="\n", flush=True)
    # Workers are forked from this process, and must not share its connections.
    lab.engine.dispose()

    app.config.update(SECRET_KEY=lab.credentials.secret_key, MAX_CONTENT_LENGTH=MAX_BODY_BYTES)
    app.extensions["trial_loop"] = TrialLoop(lab)
    app.extensions["arrival_limit"] = RateLimit(NEW_SESSION_BURST, NEW_SESSIONS_PER_SECOND)
    secure(app)
    app.register_error_handler(Exception, respond_to)
    app.add_url_rule("/healthz", view_func=healthz)
    for area in (pages, api, exports, admin):
        app.register_blueprint(area.blueprint)
    return app


def healthz() -> Response:
    current_lab().check_write()
    return api.json_response({"status": "ok"})
