"""What researchers and their scripts download, and the zip by which a script publishes a study."""

import io
import tempfile
from typing import IO

from flask import Response, g, request, send_file, url_for
from werkzeug.exceptions import RequestEntityTooLarge

from emeraldlab.core.errors import UserError
from emeraldlab.core.records import Source
from emeraldlab.lab.records.lab import Lab
from emeraldlab.lab.researcher.authoring import drafts
from emeraldlab.lab.researcher.export.files import WRITERS, export, parse_sources
from emeraldlab.study.editing.archive import Files, pack, unpack
from emeraldlab.web.api import json_response
from emeraldlab.web.guard import MAX_UPLOAD_BYTES, Area, Right, current_account, gate_api

blueprint = Area("exports", "/api/v1/studies/<name>", needs=Right.VIEW)

blueprint.protect(gate_api)


@blueprint.get(f"/<any({', '.join(map(repr, WRITERS))}):file>")
def download(lab: Lab, name: str, file: str) -> Response:
    if "from_form" in request.args and "source" not in request.args:
        raise UserError("Nothing was downloaded. Under “Whose rows”, tick at least one box.")
    sources = parse_sources(request.args.getlist("source"))
    part = request.args.get("part") or None

    spool = io.TextIOWrapper(tempfile.TemporaryFile(), encoding="utf-8", newline="")  # noqa: SIM115
    export(lab, name, {file: spool}, sources, g.via, part, g.account.may(Right.RUN))
    mimetype = "text/csv" if file.endswith(".csv") else f"application/{file.partition('.')[2]}"
    # A file of previews or bots must not pass for the people's.
    whose = [] if sources == [Source.PERSON] else sources
    return send_spool(
        spool.detach(), "-".join([name, *filter(None, [part]), *whose, file]), mimetype
    )


def send_spool(
    spool: IO[bytes], name: str, mimetype: str | None = None, as_attachment: bool = True
) -> Response:
    """Sends a file that has just been written whole, and closes it.

    Its length exposes a download that is cut short, and a slow reader holds no snapshot open.
    """
    length = spool.tell()
    spool.seek(0)
    response = send_file(spool, mimetype, as_attachment, name, conditional=False)
    response.content_length = length
    response.headers["Cache-Control"] = "no-store"
    return response


@blueprint.get("/study.zip", needs=Right.RUN)
def download_zip(lab: Lab, name: str) -> Response:
    return send_zip(name, drafts.of_study(lab, name, published=True))


@blueprint.put("", needs=Right.RUN, drafts=True, new=True)
def publish(lab: Lab, name: str) -> Response:
    # A chunked body is cut off at the limit in silence.
    if len(body := request.get_data()) >= MAX_UPLOAD_BYTES:
        raise RequestEntityTooLarge
    files, left_out = unpack(body)
    expected = request.if_match if "If-Match" in request.headers else None
    version, is_new = drafts.publish_files(lab, current_account(), name, files, expected)
    content = {
        "name": name,
        "version": version.number,
        "link": url_for("pages.study", name=name, _external=True),
        "warnings": version.summary.warnings,
        "left_out": left_out,
    }
    response = json_response(content, 201 if is_new else 200)
    response.set_etag(drafts.fingerprint(files))
    return response


def send_zip(name: str, files: Files) -> Response:
    attachment = {"Content-Disposition": f"attachment; filename={name}.zip"}
    response = Response(pack(files), mimetype="application/zip", headers=attachment)
    response.set_etag(drafts.fingerprint(files))
    return response
