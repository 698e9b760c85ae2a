"""Runs a staged demo until it is stopped, and exports the campaign when it finishes."""

import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import httpx

from acal.campaign.results import project_annotations
from acal.campaign.status import CampaignStatus, campaign_status
from acal.demo.replay import Replay
from acal.demo.script import Script
from acal.demo.stage import VISITOR, Stage
from acal.formats.exporting import export
from acal.management.roster import pause_people
from acal.store.tables import now

_REST_SECONDS = 0.5
_REPORT_SECONDS = 10
_LULL_SECONDS = 8
_VISITOR_PATIENCE = timedelta(seconds=60)


def run_show(
    stage: Stage, script: Script, replay: bool, stay: bool, tell: Callable[[str], None]
) -> None:
    players = Replay(stage.campaign, script, stage.accounts if replay else {})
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
        status = campaign_status(stage.campaign)
        if time.monotonic() - reported_at > _REPORT_SECONDS and _progress(status) != last_report:
            reported_at, last_report = time.monotonic(), _progress(status)
            tell(last_report)
        if replay and time.monotonic() - busy_at > _LULL_SECONDS and _waits_for_visitor(status):
            pause_people(stage.campaign, [VISITOR])
            tell(f"Only {VISITOR} has work left, so that seat is paused and the others finish it.")
        if status.state == "finished" and not status.unmirrored and status.annotations != exported:
            exported = status.annotations
            tell(f"{_progress(status)}\nFinished. {status.reason}\nExported to {_export(stage)}")
            if not stay:
                return
            last_report = _progress(status)
            tell("The servers stay up until Ctrl-C. To go on, raise the budget and resume people.")


def _progress(status: CampaignStatus) -> str:
    return (
        f"Round {status.round}: {status.annotations:,} answers, {status.tasks.labelled:,} of "
        f"{status.tasks.total:,} tasks labelled, model {status.model.version or 'not yet trained'}."
    )


def _waits_for_visitor(status: CampaignStatus) -> bool:
    holders = [person for person in status.annotators if person.in_inbox or person.planned]
    if [person.email for person in holders] != [VISITOR] or status.state != "running":
        return False
    return holders[0].last_answer is None or now() - holders[0].last_answer > _VISITOR_PATIENCE


def _export(stage: Stage) -> Path:
    path = stage.campaign.workspace.home / "annotations.csv"
    # These accounts are nobody's own, and their names say whose labels they replay.
    export(project_annotations(stage.campaign, complete=True), path, identify=True)
    return path
