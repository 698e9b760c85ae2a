"""Messages to the manager and the annotators, through any address that Apprise knows."""

import json
import logging
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import SecretStr

from acal.caching import digest
from acal.campaign.flags import flag_problems
from acal.campaign.handover import handover_problems, ready_verdict
from acal.campaign.pilot import short_pilot
from acal.campaign.practice import team_not_passed
from acal.campaign.setup import saving_variables
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.status import CampaignStatus, campaign_status, loop_problem
from acal.campaign.team.work import flagged_annotators
from acal.campaign.workspace import AttachedProject, Workspace
from acal.errors import AcalError, Note, describe
from acal.files import write_text
from acal.store.projects import PilotState
from acal.store.rows import now

_log = logging.getLogger(__name__)
_MANAGER, _ANNOTATORS = "ACAL_NOTIFY", "ACAL_NOTIFY_ANNOTATORS"
_MAIL = ("mailto", "mailtos")
_WEBHOOKS = {"http": "json", "https": "jsons"}
_BARE_EMAIL = re.compile(r"[^\s<>:\",;@]+@[\w.-]+")
_TEST = "A test from acal", "Messages will arrive like this one."
_SAVED = "Saved, and a test message was sent."
_BRIEF_TROUBLE = timedelta(minutes=2)
_LULL = timedelta(hours=24)
_CHECK_SECONDS = 30
_RETRY = timedelta(minutes=5)
# Channels


def addresses(setting: SecretStr | None) -> list[str]:
    return setting.get_secret_value().split() if setting else []


def manager_channels(workspace: Workspace) -> dict[str, str]:
    """The kind of each of the manager's addresses, by its digest."""
    return {digest(one): _kind(one) for one in addresses(workspace.deployment.notify)}


def add_addresses(workspace: Workspace, typed: str) -> str:
    """For the manager's messages, beside those that there are. Each is tried first."""
    if not (given := typed.split()):
        raise AcalError("No address was given. Give one.")
    joined = " ".join(dict.fromkeys([*addresses(workspace.deployment.notify), *given]))
    with saving_variables(workspace, {_MANAGER: joined}):
        for address in given:
            _send(address, *_TEST)
    return _SAVED


def remove_address(workspace: Workspace, its_digest: str) -> str:
    kept = [one for one in addresses(workspace.deployment.notify) if digest(one) != its_digest]
    with saving_variables(workspace, {_MANAGER: " ".join(kept)}):
        return "That address is removed."


def set_mail_server(workspace: Workspace, typed: str, test_to: str) -> str:
    """For annotators' messages. It is tried first, and none switches them off."""
    server = typed.strip()
    with saving_variables(workspace, {_ANNOTATORS: server}):
        if not server:
            return "These messages are switched off."
        if len(server.split()) > 1 or not _BARE_EMAIL.fullmatch(test_to):
            raise AcalError("Give one mail server, and an email of your own to test it with.")
        _send(server, *_TEST, test_to)
    return _SAVED


def _send(address: str, subject: str, body: str, to: str | None = None) -> None:
    """With `to`, the address is a mail server's. It holds a password, so no error repeats it."""
    from apprise import Apprise, NotifyFormat

    arguments, name = _arguments(address), _kind(address)
    if to and arguments:
        if arguments["schema"] not in _MAIL:
            raise AcalError(
                "Annotators are told by email. Give an address that starts with mailtos://."
            )
        # A message holds a personal link, so any recipients of the address's own are dropped.
        arguments |= {"targets": [to], "cc": None, "bcc": None}
    service: Any = arguments and Apprise.instantiate(arguments)
    if not service:
        raise AcalError(f"A {name} address cannot be read. Write it as Apprise's manual shows.")
    if arguments["schema"] in _MAIL:
        named = [to] if to else ",".join(arguments["targets"]).split(",")
        # Apprise takes o'brien@example.org for brien@example.org, even as an argument.
        if to or all(map(_BARE_EMAIL.fullmatch, named)):
            service.targets = [(False, email) for email in named]
    if not Apprise(service).notify(body=body, title=subject, body_format=NotifyFormat.TEXT):
        fix = "Check its address and login."
        if address.startswith("http") and arguments["schema"] in _WEBHOOKS.values():
            fix = (
                "It was posted JSON with a title and a message. Check the address; a service that "
                "wants another form has an address of its own in Apprise's manual."
            )
        raise AcalError(f"The {name} channel did not take a message. {fix}")


def _arguments(address: str) -> dict[str, Any]:
    """Empty if Apprise cannot read it. A web address of no service that it knows is sent JSON."""
    from apprise import plugins

    url_to_dict: Callable[[str], dict[str, Any] | None] = plugins.url_to_dict
    services: Any = plugins.N_MGR
    kind, _, rest = address.partition("?")[0].partition("://")
    # `url_to_dict` would log a web address that it does not know, and that is a secret.
    if kind not in _WEBHOOKS or any(one.parse_native_url(address) for one in services.plugins()):
        return url_to_dict(address) or {}
    plain = url_to_dict(f"{_WEBHOOKS[kind]}://{rest}")
    return {**plain, "params": dict(parse_qsl(urlsplit(address).query))} if plain else {}


def _kind(address: str) -> str:
    """Nothing more is shown, since any other part of an address can be a password or a token."""
    return address.partition("://")[0][:20] if "://" in address else "message"


# What is worth a message


@dataclass(frozen=True)
class Message:
    """A topic names one occasion, and so is told once."""

    topic: str
    subject: str
    body: str
    patience: timedelta = timedelta()
    """How long it must have held before it is told."""
    recurs: bool = True
    """Whether it is told again if it passes and comes back."""
    occasion: str = ""
    """A topic is told again once this has changed."""
    to: str | None = None
    """An annotator's email; None is the manager."""


def _manager_messages(project: AttachedProject, status: CampaignStatus) -> Iterator[Message]:
    campaign, reason = project.campaign(), status.reason or Note("")
    ending = reason.then(f"There are {status.annotations:,} answers.")
    with project.store() as store:
        problem = loop_problem(store.project, project.workspace.deployment.poll_seconds)
        stopped = [store.annotators.get(one) for one in store.checks.stopped()]
        failed = team_not_passed(store)
    if problem:
        yield Message("connection", "Routing has stopped", problem, _BRIEF_TROUBLE)
    if campaign.progress.pilot == PilotState.REVIEW:
        yield Message(f"pilot:{campaign.progress.pilot_round}", "The pilot is complete", ending)
    if short := short_pilot(campaign):
        topic = f"pilot-short:{campaign.progress.pilot_round}"
        yield Message(topic, "The pilot cannot be completed", short)
    for breach in handover_problems(campaign):
        yield Message("handover-paused", "A model's tasks have gone back to people", breach)
    if campaign.verdict_percent and (verdict := ready_verdict(campaign, bare_snapshot(campaign))):
        yield Message(
            "verdict", "A model's verdict is ready", verdict, recurs=False, occasion=digest(verdict)
        )
    if status.state == "finished":
        is_spent = status.budget.spent >= status.budget.total
        subject = "The budget is spent" if is_spent else "The campaign has finished"
        # It can finish again only after another round, and a pause makes none.
        yield Message("finished", subject, ending, recurs=False, occasion=str(status.round))
    if status.state in ("running", "pilot") and not problem:
        body = f"Nobody has answered for a day. Assigned and waiting: {status.budget.open:,}."
        # Each answer makes a new topic, whose patience starts again.
        yield Message(f"stalled:{len(campaign.answers)}", "The queue has stalled", body, _LULL)
    for annotator in flagged_annotators(campaign, project.models):
        body = f"{annotator.email} shows signs of careless answers. Their page has the evidence."
        yield Message(f"flagged:{annotator.id}", "An annotator is flagged", body, recurs=False)
    for annotator in stopped:
        body = f"{annotator.email} was stopped for failing attention checks."
        yield Message(f"stopped:{annotator.id}", "An annotator is flagged", body)
    for annotator in failed:
        body = f"{annotator.email} did not pass the practice, and is paused."
        yield Message(f"practice:{annotator.id}", "An annotator did not pass", body)
    if campaign.pool.held_back.any():
        yield Message("held-back", "Flagged tasks wait for you", next(flag_problems(campaign)))


def _annotator_messages(project: AttachedProject, status: CampaignStatus) -> Iterator[Message]:
    """One when their first work arrives, and a reminder whenever they leave it for a day."""
    if status.state not in ("running", "pilot"):
        return
    ids = {annotator.email: annotator.id for annotator in project.campaign().annotators}
    for load in status.annotators:
        # An account that was made for a stranger has no real address.
        if (
            load.email in ids
            and load.link
            and load.in_inbox
            and not load.email.endswith(".invalid")
        ):
            done = load.answered + load.skipped
            yield Message(
                f"work:{ids[load.email]}:{done}",
                "Tasks are waiting for you",
                f"You can label them at {load.link}",
                _LULL if done else timedelta(),
                recurs=bool(done),
                occasion=digest(load.link),
                to=load.email,
            )


# Sending what is due


class Messenger:
    """Sends from a thread of its own, so that a failing channel holds nothing up."""

    def __init__(self, workspace: Workspace, worded: Callable[[str], str]) -> None:
        """`worded` gives a note's fixes in the words of whoever reads the messages."""
        self._workspace, self._worded = workspace, worded
        self._stopping = threading.Event()
        self._failures: dict[tuple[str, str | None], tuple[datetime, Note]] = {}
        """By channel and recipient: when it last failed, and why."""

    @property
    def problems(self) -> list[Note]:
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
                self._tell(project, manager, mail, moment)

    def _tell(
        self, project: AttachedProject, manager: list[str], mail: list[str], moment: datetime
    ) -> None:
        status = campaign_status(project)
        messages = [
            *(_manager_messages(project, status) if manager else ()),
            *(_annotator_messages(project, status) if mail else ()),
        ]
        sent = _SentLog(project.folder / "messages.json", messages, moment)
        for message in messages:
            subject, body = f"{status.title}: {message.subject}", self._worded(message.body)
            for address in mail if message.to else manager:
                key = address, message.to
                if key in self._failures or not sent.is_due(message, address, moment):
                    continue
                try:
                    _send(address, subject, body, message.to)
                except AcalError as error:
                    _log.warning("%s", error)
                    self._failures[key] = moment, error.note
                else:
                    sent.add(message, address)

    def _run(self) -> None:
        while not self._stopping.wait(_CHECK_SECONDS):
            try:
                self.check(now())
            except Exception as error:
                _log.error(
                    "Messages: %s", describe(error), exc_info=not isinstance(error, AcalError)
                )


class _SentLog:
    """Since when each topic has held, and which channels were told. It outlasts a restart."""

    def __init__(self, path: Path, messages: Sequence[Message], moment: datetime) -> None:
        self._path = path
        stored: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            stored = json.loads(path.read_text(encoding="utf-8"))
        self._topics = {topic: entry for topic, entry in stored.items() if not entry["recurs"]}
        for message in messages:
            entry = stored.get(message.topic)
            if entry is None or entry.get("occasion", message.occasion) != message.occasion:
                entry = {"since": moment.isoformat(), "told": []}
            self._topics[message.topic] = entry | {
                "recurs": message.recurs,
                "occasion": message.occasion,
            }
        if self._topics != stored:
            self._save()

    def is_due(self, message: Message, address: str, moment: datetime) -> bool:
        entry = self._topics[message.topic]
        held = moment - datetime.fromisoformat(entry["since"])
        return held >= message.patience and digest(address) not in entry["told"]

    def add(self, message: Message, address: str) -> None:
        self._topics[message.topic]["told"].append(digest(address))
        self._save()

    def _save(self) -> None:
        write_text(self._path, json.dumps(self._topics))
