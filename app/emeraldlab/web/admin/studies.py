"""The list of studies, the audit log, and each study's overview, set-up, data and ethics page."""

from flask import render_template
from werkzeug import Response

from emeraldlab.lab.records.audit import read_log
from emeraldlab.lab.records.deletion import scrub_is_due
from emeraldlab.lab.records.lab import Admission, Lab, Version
from emeraldlab.lab.records.wording import without_pay
from emeraldlab.lab.researcher import overview as overviews
from emeraldlab.lab.researcher.authoring import drafts
from emeraldlab.study.summary import estimated_minutes, session_steps
from emeraldlab.study.texts.screens import example_session
from emeraldlab.web.admin import fields
from emeraldlab.web.admin.charts import CurvePlots
from emeraldlab.web.admin.layout import done, open_preview, played_parts, render_study, study_link
from emeraldlab.web.guard import Area, Right, current_account
from emeraldlab.web.pages import look, part_look

blueprint = Area("studies", needs=Right.VIEW)


@blueprint.get("/", needs=Right.ACCOUNT)
def index(lab: Lab) -> str:
    reaches = current_account().reaches
    return render_template(
        "admin/studies.html",
        listings=[each for each in overviews.list_studies(lab) if reaches(each.version.study.name)],
        drafts={each.name: each for each in drafts.listed(lab) if reaches(each.name)},
        demos={version.study.name for version in lab.demos()},
        study_link=study_link,
        scrub_due=current_account().may(Right.RUN) and scrub_is_due(lab),
    )


@blueprint.get("/studies/<name>/setup")
def setup(lab: Lab, version: Version) -> str:
    summary = version.summary if lab.offered(version.study.name) else None
    study = version.study if current_account().may(Right.RUN) else without_pay(version.study)
    return render_study(
        "admin/setup.html",
        pastes=version.study.recruiter.to_paste(study_link(version.study.name)),
        summary=summary,
        steps=list(session_steps(study, summary)) if summary else [],
        editions=overviews.list_editions(lab, version),
    )


@blueprint.get("/studies/<name>/preview", needs=Right.RUN)
def preview(lab: Lab, name: str) -> Response:
    return open_preview(lab, lab.served_version(name))


@blueprint.get("/studies/<name>/data")
def data(lab: Lab, version: Version) -> str:
    sources = overviews.count_sources(lab, version)
    return render_study("admin/data.html", sources=sources, parts=played_parts(version))


@blueprint.get("/studies/<name>")
def overview(lab: Lab, version: Version) -> str:
    source = fields.source()
    measure = fields.one_of("curves", ("best", "reward")) or "best"
    part = fields.one_of("part", parts := played_parts(version))
    curves = overviews.read_curves(lab, parts.get(part or "", version), source, part)
    return render_study(
        "admin/overview.html",
        source=source,
        measure=measure,
        parts=parts,
        overview=overviews.Overview(lab, version, source),
        curves=curves,
        plots=CurvePlots(curves, measure),
        summary=version.summary if lab.offered(version.study.name) else None,
    )


@blueprint.post("/studies/<name>/admission", needs=Right.RUN)
def admission(lab: Lab, version: Version) -> Response:
    overviews.change_admission(lab, version, wanted := fields.chosen("admission", Admission))
    news = f"The study is {wanted}."
    if wanted != Admission.OPEN:
        news += " Newcomers are turned away, and those playing can finish."
    if version.study.recruiter.counts_places:
        news += " Do the same on the platform, which does not know of this."
    return done(news, page=".overview")


@blueprint.get("/studies/<name>/ethics", needs=Right.RUN)
def ethics(version: Version) -> str:
    study = version.study
    looks = [
        part_look(version, part if part.kind == "task" else study.main) for part in study.parts
    ]
    return render_template(
        "participant/ethics.html",
        version=version,
        study=study,
        minutes=estimated_minutes(study),
        checks=[question for question in study.open_questions().values() if question.expected],
        specimen=look(version) | example_session(study) | {"looks": looks},
    )


@blueprint.get("/audit", needs=Right.RUN)
def audit_log(lab: Lab) -> str:
    action, text = fields.text("action"), fields.text("q").strip()
    only = None if current_account().may(Right.OWN) else current_account().studies
    page, actions = read_log(lab, action, text, fields.page_number(), only)
    return render_template("admin/audit.html", page=page, actions=actions, action=action, text=text)
