"""Starting, following and showing reports and fits."""

import re
import tempfile
from pathlib import PurePosixPath

from werkzeug import Response

from emeraldlab.core.errors import UserError
from emeraldlab.lab.access.accounts import authorise
from emeraldlab.lab.records import job_records
from emeraldlab.lab.records.job_records import State
from emeraldlab.lab.records.lab import Lab, Version
from emeraldlab.lab.researcher.analyses import server_side
from emeraldlab.lab.researcher.overview import count_sources
from emeraldlab.web.admin import fields
from emeraldlab.web.admin.layout import done, played_parts, render_study
from emeraldlab.web.exports import send_spool
from emeraldlab.web.guard import Area, Right, current_account

blueprint = Area("analysis", "/studies/<name>/analysis", needs=Right.VIEW)

_JOB = "/<int(max=2147483647):job>"
# The report needs inline styles. In return it gets no script, no request and no origin.
SANDBOX = (
    "sandbox allow-downloads; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@blueprint.get("")
def index(lab: Lab, version: Version) -> str:
    page = job_records.list_jobs(lab, version.study_id, fields.page_number())
    finished = (job for job in page.items if job.state == State.DONE)
    return render_study(
        "admin/analysis.html",
        page=page,
        parts=played_parts(version),
        changes={job.id: list(server_side.changes_since(lab, job)) for job in finished},
        sources=count_sources(lab, version),
    )


@blueprint.post("", needs=Right.RUN)
def start(lab: Lab, version: Version) -> Response:
    effects = _effects(fields.text("effects"))
    follows = version.study.settings.follows
    if first := follows.study if follows and fields.ticked("retest") else None:
        authorise(lab, current_account(), Right.VIEW, first)
    hierarchical = fields.ticked("hierarchical") or bool(effects or first)
    request = job_records.Request(
        fields.source(),
        fit=fields.ticked("fit") or hierarchical,
        hierarchical=hierarchical,
        effects=effects,
        retest_of=first,
        everyone=fields.ticked("everyone"),
        pool_versions=fields.ticked("pool_versions"),
        part=fields.one_of("part", played_parts(version)),
    )
    server_side.start_job(lab, version, request)
    return done()


def _effects(typed: str) -> str:
    effects = re.sub(r"\s*=\s*", "=", re.sub("[,;]", " ", typed)).split()
    for effect in effects:
        if not re.fullmatch(r"\w+=[\w.-]+", effect):
            raise UserError(
                "Write each effect as a parameter and a column, such as learning_rate=condition, "
                f"not “{effect:.80}”."
            )
    return " ".join(effects)


@blueprint.post(f"{_JOB}/<any(cancellation, deletion):change>", needs=Right.RUN)
def end(lab: Lab, version: Version, job: int, change: str) -> Response:
    state = State.CANCELLED if change == "cancellation" else State.DELETED
    job_records.give_up(lab, job_records.find_job(lab, version.study_id, job).id, state)
    return done()


@blueprint.get(f"{_JOB}/files/<path:path>")
def result(lab: Lab, version: Version, job: int, path: str) -> Response:
    if first := job_records.find_job(lab, version.study_id, job).request.retest_of:
        authorise(lab, current_account(), Right.VIEW, first)
    spool = tempfile.TemporaryFile()  # noqa: SIM115
    with_pay = current_account().may(Right.RUN)
    server_side.copy_result(lab, version.study_id, job, path, spool, with_pay)
    download_name = f"{version.study.name}-{PurePosixPath(path).name}"
    response = send_spool(spool, download_name, as_attachment=path != server_side.REPORT)
    response.headers["Content-Security-Policy"] = SANDBOX
    return response
