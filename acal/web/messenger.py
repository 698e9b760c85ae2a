"""Sends messages from a thread of its own, so that a failing channel holds nothing up."""

import json
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from acal.campaign.manage.channels import addresses, send
from acal.campaign.views.events import Event, annotator_events, manager_events
from acal.campaign.views.status import campaign_status
from acal.campaign.workspace.project import AttachedProject
from acal.campaign.workspace.workspace import Workspace
from acal.digests import digest
from acal.errors import AcalError, describe
from acal.files import write_text
from acal.store.rows import now

_log = logging.getLogger(__name__)

_CHECK_SECONDS = 30
_RETRY = timedelta(minutes=5)


class Messenger:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._stopping = threading.Event()
        self._failures: dict[tuple[str, str | None], tuple[datetime, str]] = {}
        """By channel and recipient: when it last failed, and why."""

    @property
    def problems(self) -> list[str]:
        return sorted({why for _, why in list(self._failures.values())})

    def start(self) -> None:
        threading.Thread(target=self._run, name="messenger", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def check(self, moment: datetime) -> None:
        """Send what is due."""
        deployment = self._workspace.deployment
        manager, mail = addresses(deployment.notify), addresses(deployment.notify_annotators)[:1]
        self._failures = {k: v for k, v in self._failures.items() if moment - v[0] < _RETRY}
        for project in self._workspace.projects() if manager or mail else ():
            # A mistake in one project's settings must not silence the others.
            with suppress(AcalError):
                status = campaign_status(project)
                audiences = (manager_events, manager), (annotator_events, mail)
                events = [(e, to) for find, to in audiences if to for e in find(project, status)]
                self._tell(project, status.title, events, moment)

    def _run(self) -> None:
        while not self._stopping.wait(_CHECK_SECONDS):
            try:
                self.check(now())
            except Exception as error:
                _log.error(
                    "Messages: %s", describe(error), exc_info=not isinstance(error, AcalError)
                )

    def _tell(
        self,
        project: AttachedProject,
        title: str,
        events: Sequence[tuple[Event, list[str]]],
        moment: datetime,
    ) -> None:
        ledger = _Ledger(project.folder / "messages.json", [event for event, _ in events], moment)
        for event, channels in events:
            for address in channels:
                key = address, event.to
                if key in self._failures or not ledger.is_due(event, address, moment):
                    continue
                try:
                    send(address, f"{title}: {event.subject}", event.body, event.to)
                except AcalError as error:
                    _log.warning("%s", error)
                    self._failures[key] = moment, str(error)
                else:
                    ledger.note_sent(event, address)


class _Ledger:
    """Since when each topic has held, and which channels were told. It outlasts a restart."""

    def __init__(self, path: Path, events: Sequence[Event], moment: datetime) -> None:
        self._path = path
        stored: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            stored = json.loads(path.read_text(encoding="utf-8"))
        self._topics = {topic: entry for topic, entry in stored.items() if not entry["recurs"]}
        for event in events:
            entry = stored.get(event.topic)
            if entry is None or entry.get("occasion", event.occasion) != event.occasion:
                entry = {"since": moment.isoformat(), "told": []}
            self._topics[event.topic] = entry | {"recurs": event.recurs, "occasion": event.occasion}
        if self._topics != stored:
            self._save()

    def is_due(self, event: Event, address: str, moment: datetime) -> bool:
        entry = self._topics[event.topic]
        held = moment - datetime.fromisoformat(entry["since"])
        return held >= event.patience and digest(address) not in entry["told"]

    def note_sent(self, event: Event, address: str) -> None:
        self._topics[event.topic]["told"].append(digest(address))
        self._save()

    def _save(self) -> None:
        write_text(self._path, json.dumps(self._topics))
