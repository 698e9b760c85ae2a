"""`acal up`, `acal worker`, `acal route` and `acal train`: the ways to run the loop."""

import os
from dataclasses import asdict
from enum import StrEnum
from textwrap import shorten
from typing import Annotated

import typer

from acal.cli.attached import attached_campaign
from acal.cli.output import JsonFlag, ProjectOption, note, print_json, print_table, say
from acal.errors import AcalError
from acal.logs import start_logging

_LEARNING_SECONDS = 30


class QueueName(StrEnum):
    ROUTING = "routing"
    TRAINING = "training"


def up(
    host: Annotated[
        str | None, typer.Option(help="Anywhere but loopback, ACAL_PASSWORD must be set.")
    ] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default 9090.")] = None,
) -> None:
    """Serve the ML backend and the dashboard, and run every attached project's loop.

    With REDIS_URL set, the loop's jobs go to `acal worker` instead of running here.

    Example: acal up --port 9090
    """
    from acal.campaign.workspace import Workspace
    from acal.server.app import create_app
    from acal.server.dashboard.login import describe_login
    from acal.server.listening import open_port, serve

    os.environ |= {f"ACAL_{k}": str(v) for k, v in (("HOST", host), ("PORT", port)) if v}
    start_logging()
    workspace = Workspace()
    with open_port(workspace.deployment) as listener:
        campaigns = workspace.campaigns()
        for campaign in campaigns:
            # Refused now, where the user is looking.
            workspace.require_studio_settings()
            workspace.settings_file.campaign(campaign.id)
        app = create_app(workspace)
        say(f"acal is up at {workspace.deployment.own_url}. Stop it with Ctrl-C.")
        say(describe_login(workspace))
        if not campaigns:
            note(f"No project is attached yet. Run `acal init` in {workspace.home}.")
        serve(app, listener)


def worker(
    queues: Annotated[
        list[QueueName] | None,
        typer.Option("--queue", help="Take only this queue's jobs. By default, both."),
    ] = None,
) -> None:
    """Run the loop's jobs from Redis. It needs the settings and the folder of `acal up`.

    Example: acal worker --queue training
    """
    from acal.routing.jobs import own_workspace
    from acal.routing.worker import work

    start_logging()
    workspace = own_workspace()
    if workspace.deployment.redis_url is None:
        raise AcalError(
            "REDIS_URL is not set. Set it for both `acal up` and the workers; without it, "
            "`acal up` runs the jobs itself and needs no worker."
        )
    work(workspace.deployment.redis_url.get_secret_value(), list(queues or QueueName))


def route(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show who would get what, and why; assign nothing.")
    ] = False,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Run one pass of the loop: collect answers, train if that is due, plan and deliver.

    Example: acal route --dry-run
    """
    from acal.campaign.status import campaign_status
    from acal.routing.cycle import run_pass, sync
    from acal.routing.learning.job import learn
    from acal.routing.planning import preview
    from acal.store.database import BusyError

    campaign = attached_campaign(project)
    with campaign.exclusively():
        sync(campaign)
    if dry_run:
        rows = preview(campaign, campaign.settings)
        if json:
            print_json({"assignments": [asdict(row) for row in rows]})
        elif rows:
            cells = ((r.task, r.annotator, shorten(r.text, 40), r.reason) for r in rows)
            print_table(("Task", "Annotator", "Text", "Why"), cells)
        else:
            say("A pass would assign nothing now. `acal status` shows where the campaign stands.")
        return
    try:
        with campaign.training_alone(wait=0):
            learn(campaign, _LEARNING_SECONDS)
    except BusyError:
        pass  # `acal up` is at it.
    except AcalError as error:
        note(f"Warning: Routing goes on without the model. {error}")
    with campaign.exclusively():
        run_pass(campaign)
    found = campaign_status(campaign)
    if json:
        print_json(asdict(found))
        return
    waiting = sum(person.in_inbox for person in found.annotators)
    say(
        f"Round {found.round}: {waiting:,} tasks are in inboxes, and {found.annotations:,} answers "
        f"are collected. The campaign is {found.state}. {found.reason or ''}".strip()
    )
    for line in found.attention:
        note(f"Warning: {line}")


def train(project: ProjectOption = None) -> None:
    """Train and publish a model version now, on every answer so far.

    Example: acal train
    """
    from acal.campaign.serving import request_training
    from acal.cli.attached import synced_campaign
    from acal.routing.learning.job import learn

    campaign = synced_campaign(project)
    with campaign.training_alone(wait=3600):
        request_training(campaign)
        learn(campaign)
    say(f"Published model version {campaign.versions.latest()}.")
