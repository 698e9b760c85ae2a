"""What `label-studio-ml start backend` runs. Options: --host and --port."""

import argparse
import json
import sys
from typing import Any

from flask import Flask, Response, jsonify, request
from label_studio_ml.api import init_app
from label_studio_ml.model import LabelStudioMLManager
from werkzeug.serving import make_server

from acal.campaign import serving
from acal.campaign.campaign import Campaign
from acal.errors import AcalError
from acal.logs import start_logging
from acal.routing.connecting import accepts_password
from acal.routing.jobs import own_workspace
from acal.server.limits import MOST_MEGABYTES
from acal.server.listening import open_port

if __package__:
    from backend.model import AcalBackend
else:
    from model import AcalBackend  # type: ignore[import-not-found,no-redef]


def create_app() -> Flask:
    """The stock server, with a password and with one model for each project."""
    app: Flask = init_app(AcalBackend, model_dir=str(own_workspace().folder / "ml-jobs"))
    app.config["MAX_CONTENT_LENGTH"] = MOST_MEGABYTES * 2**20
    app.before_request(_guard)
    app.after_request(_name_the_version)
    LabelStudioMLManager.fetch()
    for campaign in own_workspace().campaigns():
        serving.warm_up(campaign)
    return app


def _guard() -> tuple[Response, int] | None:
    body = _body()
    if request.path in ("/", "/health"):
        return jsonify(status="UP"), 200
    if request.path == "/webhook" and body.get("action") not in AcalBackend.TRAIN_EVENTS:
        return jsonify(status="ok"), 200  # The stock server would fork for each.
    given = request.authorization.password if request.authorization else None
    if not accepts_password(own_workspace().deployment, given):
        return jsonify(detail="Give ACAL_PASSWORD by basic authentication."), 401
    if request.path not in ("/setup", "/predict", "/webhook"):
        return jsonify(detail="There is no such route."), 404
    campaign = _campaign()
    if campaign is None:
        return jsonify(results=[]), 200
    # The stock server does not pass the project on to the model.
    body["project"] = {"id": campaign.id} if request.path == "/webhook" else campaign.uid
    for task in body.get("tasks") or ():
        task["project"] = campaign.uid
    return None


def _name_the_version(response: Response) -> Response:
    if request.path in ("/setup", "/predict") and response.status_code == 200:
        version = serving.model_version(_campaign())
        response.set_data(json.dumps({**response.get_json(), "model_version": version}))
    return response


def _body() -> dict[str, Any]:
    body = request.get_json(silent=True)
    return body if isinstance(body, dict) else {}


def _campaign() -> Campaign | None:
    return serving.named_campaign(own_workspace(), _body().get("project"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host")
    parser.add_argument("-p", "--port", type=int)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value}
    start_logging()
    deployment = own_workspace().deployment.model_copy(update=given)
    with open_port(deployment) as listener:
        address = deployment.host, deployment.port
        make_server(*address, create_app(), threaded=True, fd=listener.fileno()).serve_forever()


if __name__ == "__main__":
    try:
        main()
    except AcalError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
