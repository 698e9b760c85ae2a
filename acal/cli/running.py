"""`acal up`, `acal worker` and `acal route`: the ways to run the loop."""

import os
import signal
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from acal.cli.fixes import worded
from acal.cli.output import JsonFlag, ProjectOption, note, print_json, say
from acal.cli.settings import print_round
from acal.cli.source import attached_project
from acal.errors import AcalError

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
    from acal.runtime import share_one_heap, start_logging
    from acal.web.app import create_app, serve
    from acal.web.dashboard.sessions import describe_login
    from acal.web.gateway.app import serving_gateway
    from acal.web.ports import open_port

    os.environ |= {f"ACAL_{k}": str(v) for k, v in (("HOST", host), ("PORT", port)) if v}
    start_logging(worded)
    share_one_heap()
    workspace = Workspace()
    with (
        workspace.server_locked(stop=lambda: os.kill(os.getpid(), signal.SIGTERM)),
        open_port(workspace.deployment) as listener,
    ):
        projects = workspace.projects()
        for attached in projects:
            # Refused now, where the user is looking.
            workspace.require_studio_settings()
            workspace.settings_file.campaign(attached.id)
        app = create_app(workspace)
        with serving_gateway(workspace, app.state.services.scheduler.wake) as gateway:
            say(f"acal is up at {workspace.deployment.own_url}. Stop it with Ctrl-C.")
            say(describe_login(workspace))
            if not projects:
                note("No project is attached yet. Open that address to set one up.")
            if gateway:
                say(f"Annotators reach the gateway at {gateway}.")
            serve(app, listener)


def worker(
    queues: Annotated[
        list[QueueName] | None,
        typer.Option("--queue", help="Take only this queue's jobs. By default, both."),
    ] = None,
) -> None:
    """Run the loop's jobs from Redis. With PostgreSQL, it can be on any machine.

    It needs ACAL_DATABASE_URL, REDIS_URL, LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY. With SQLite,
    run it in the folder of `acal up`.

    Example: acal worker --queue training
    """
    from acal.campaign.jobs import own_workspace
    from acal.campaign.workers import work
    from acal.runtime import start_logging

    start_logging(worded)
    workspace = own_workspace()
    if workspace.deployment.redis_url is None:
        raise AcalError(
            "REDIS_URL is not set. Set it for both `acal up` and the workers; without it, "
            "`acal up` runs the jobs itself and needs no worker."
        )
    workspace.settings_file.prefers_copy = True
    try:
        workspace.require_studio_settings()
    except AcalError as error:
        # It may yet be given in the dashboard, which a worker in the same folder sees.
        note(f"Warning: {worded(error.note)} A worker on another machine needs its own copy of it.")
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
    from acal.campaign.adjustments import next_round
    from acal.campaign.ask import ask_model
    from acal.campaign.learning.job import learn
    from acal.campaign.loop.passes import run_pass
    from acal.campaign.loop.sync import sync
    from acal.campaign.status import campaign_status
    from acal.store.database import BusyError

    attached = attached_project(project)
    with attached.locked():
        sync(attached)
    if dry_run:
        rows = next_round(attached)
        if json:
            print_json({"assignments": [asdict(row) for row in rows]})
        elif rows:
            print_round(rows)
        else:
            say("A pass would assign nothing now. `acal status` shows where the campaign stands.")
        return
    try:
        with attached.training_locked(wait=0):
            learn(attached, _LEARNING_SECONDS)
    except BusyError:
        pass  # `acal up` is at it.
    except AcalError as error:
        note(error.note.after("Warning: Routing goes on without the model."))
    with attached.locked():
        run_pass(attached)
    ask_model(attached, _LEARNING_SECONDS)
    found = campaign_status(attached)
    if json:
        print_json(asdict(found))
        return
    waiting = sum(person.in_inbox for person in found.annotators)
    say(
        f"Round {found.round}: {waiting:,} tasks are in inboxes, and {found.annotations:,} answers "
        f"are collected. The campaign is {found.state}. {worded(found.reason or '')}".strip()
    )
    for line in found.attention:
        note(line.after("Warning:"))
