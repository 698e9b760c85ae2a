"""Runs a staged demo until it is stopped, and exports the campaign when it finishes."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import httpx

from acal.campaign.exports import complete_annotations
from acal.campaign.joining import close_joining, join_status
from acal.campaign.status import CampaignStatus, campaign_status
from acal.campaign.team import pause_annotators
from acal.cli.demo.replay import Replay
from acal.cli.demo.script import Script
from acal.cli.demo.stage import Stage
from acal.formats.export import export
from acal.store.database import BusyError
from acal.store.rows import now

_REST_SECONDS = 0.5
_REPORT_SECONDS = 10
_LULL_SECONDS = 8
_VISITOR_PATIENCE = timedelta(seconds=60)


def run_show(
    stage: Stage, script: Script, replay: bool, stay: bool, tell: Callable[[str], None]
) -> None:
    players = Replay(stage.project, script, stage.accounts if replay else {})
    reported_at = busy_at = time.monotonic()
    last_report, exported = "", -1
    while True:
        stage.studio.check()
        stage.acal.check()
        try:
            answered = players.step()
        except httpx.HTTPError:
            answered = 0  # Label Studio was busy; the task is served again.
        if answered:
            busy_at = time.monotonic()
        else:
            time.sleep(_REST_SECONDS)
        status = campaign_status(stage.project)
        if time.monotonic() - reported_at > _REPORT_SECONDS and _progress(status) != last_report:
            reported_at, last_report = time.monotonic(), _progress(status)
            tell(last_report)
        if replay and time.monotonic() - busy_at > _LULL_SECONDS:
            with suppress(BusyError):  # A long pass has the project; the lull goes on.
                _stop_waiting(stage, status, tell)
        if status.state == "finished" and not status.unmirrored and status.annotations != exported:
            exported = status.annotations
            tell(f"{_progress(status)}\nFinished. {status.reason}\nExported to {_export(stage)}")
            if not stay:
                return
            last_report = _progress(status)
            tell("The servers stay up until Ctrl-C. To go on, raise the budget and resume people.")


def _progress(status: CampaignStatus) -> str:
    if status.state == "finished" and status.unmirrored:
        return f"Copying the last answers to the main project: {status.unmirrored:,} to go."
    return (
        f"Round {status.round}: {status.annotations:,} answers, {status.tasks.labelled:,} of "
        f"{status.tasks.total:,} tasks labelled, model {status.model.version or 'not yet trained'}."
    )


def _stop_waiting(stage: Stage, status: CampaignStatus, tell: Callable[[str], None]) -> None:
    """Once only visitors have work left, it goes to the simulated annotators."""
    holders = [person for person in status.annotators if person.in_inbox or person.planned]
    simulated = {account.email for account in stage.accounts.values()}
    if status.state != "running" or any(person.email in simulated for person in holders):
        return
    joining = join_status(stage.project)
    seen = [person.last_answer for person in holders if person.last_answer]
    seen += [joiner.consented_at for joiner in joining.annotators] if joining else []
    if any(now() - moment < _VISITOR_PATIENCE for moment in seen):
        return
    if stage.project.campaign().progress.expected_annotators:
        close_joining(stage.project)
        tell("Nobody has taken the free seat, so the join link is closed.")
    for person in holders:
        pause_annotators(stage.project, [person.email])
        tell(f"Only {person.email} has work left, so that seat is paused and the others finish it.")


def _export(stage: Stage) -> Path:
    path = stage.project.installation.home / "annotations.csv"
    # These accounts are nobody's own, and their names say whose labels they replay.
    export(complete_annotations(stage.project), path, identify=True)
    return path
