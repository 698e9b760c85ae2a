"""What `label-studio-ml start backend` runs. Options: --host and --port."""

import argparse
import json
import sys
from typing import Any

from flask import Flask, Response, jsonify, request
from label_studio_ml.api import init_app
from label_studio_ml.model import LabelStudioMLManager
from starlette.exceptions import HTTPException
from werkzeug.serving import make_server

from acal.campaign.jobs import own_workspace
from acal.campaign.learning import predictions
from acal.campaign.workspace import AttachedProject
from acal.cli.fixes import worded
from acal.errors import AcalError
from acal.runtime import start_logging
from acal.web.guards import (
    MOST_MEGABYTES,
    MOST_OPEN_MEGABYTES,
    BackendPassword,
    password_wanted,
    require_modest_json,
    too_large,
)
from acal.web.ports import open_port

if __package__:
    from backend.model import AcalBackend
else:
    from model import AcalBackend  # type: ignore[import-not-found,no-redef]

_password = BackendPassword()


def create_app() -> Flask:
    """The stock server, with a password and with one model for each project."""
    app: Flask = init_app(AcalBackend, model_dir=str(own_workspace().folder / "ml-jobs"))
    app.register_error_handler(HTTPException, _refuse)
    # First, as the stock server reads every body to log it.
    app.before_request_funcs.setdefault(None, []).insert(0, _guard)
    app.after_request(_name_the_version)
    LabelStudioMLManager.fetch()
    for project in own_workspace().projects():
        project.models.served()
    return app


def _guard() -> tuple[Response, int] | None:
    if request.path in ("/", "/health"):
        return jsonify(status="UP"), 200
    given = request.authorization.password if request.authorization else None
    trusted = _password.accepts(own_workspace().deployment, request.remote_addr or "", given)
    if not trusted and request.path != "/webhook":
        raise password_wanted()
    _check_body(MOST_MEGABYTES if trusted else MOST_OPEN_MEGABYTES)
    body = _body()
    if request.path == "/webhook" and body.get("action") not in AcalBackend.TRAIN_EVENTS:
        return jsonify(status="ok"), 200  # The stock server would fork for each.
    if not trusted:
        raise password_wanted()
    if request.path not in ("/setup", "/predict", "/webhook"):
        return jsonify(detail="There is no such route."), 404
    project = _project()
    if project is None:
        return jsonify(results=[]), 200
    # The stock server does not pass the project on to the model.
    body["project"] = {"id": project.id} if request.path == "/webhook" else project.uid
    for task in body.get("tasks") or ():
        task["project"] = project.uid
    return None


def _check_body(megabytes: int) -> None:
    if request.content_length is None and "Transfer-Encoding" in request.headers:
        raise HTTPException(411, "Give the body's Content-Length.")
    if (request.content_length or 0) > megabytes * 2**20:
        raise too_large(megabytes)
    require_modest_json(request.get_data())


def _refuse(error: HTTPException) -> tuple[Response, int, dict[str, str]]:
    return jsonify(detail=error.detail), error.status_code, dict(error.headers or {})


def _name_the_version(response: Response) -> Response:
    if request.path in ("/setup", "/predict") and response.status_code == 200:
        version = predictions.model_version(_project())
        response.set_data(json.dumps({**response.get_json(), "model_version": version}))
    return response


def _body() -> dict[str, Any]:
    body = request.get_json(silent=True)
    return body if isinstance(body, dict) else {}


def _project() -> AttachedProject | None:
    return predictions.named_project(own_workspace(), _body().get("project"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host")
    parser.add_argument("-p", "--port", type=int)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value}
    start_logging(worded)
    deployment = own_workspace().deployment.model_copy(update=given)
    with open_port(deployment) as listener:
        address = deployment.host, deployment.port
        make_server(*address, create_app(), threaded=True, fd=listener.fileno()).serve_forever()


if __name__ == "__main__":
    try:
        main()
    except AcalError as error:
        print(f"Error: {worded(error.note)}", file=sys.stderr)
        sys.exit(2)
