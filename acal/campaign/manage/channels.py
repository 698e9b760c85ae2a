"""Where messages go: any address that Apprise knows, such as an email server or a chat."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import SecretStr

from acal.campaign.manage.access import keep_in_env_file, require_not_overridden
from acal.campaign.workspace.workspace import Workspace
from acal.digests import digest
from acal.errors import AcalError

_MANAGER, _ANNOTATORS = "ACAL_NOTIFY", "ACAL_NOTIFY_ANNOTATORS"
_MAIL = ("mailto", "mailtos")
_WEBHOOKS = {"http": "json", "https": "jsons"}
_BARE_EMAIL = re.compile(r"[^\s<>:\",;@]+@[\w.-]+")
_TEST = "A test from acal", "Messages will arrive like this one."
_SAVED = "Saved, and a test message was sent."


def addresses(setting: SecretStr | None) -> list[str]:
    return setting.get_secret_value().split() if setting else []


def channel_name(address: str) -> str:
    """Its kind alone, since any other part of an address can be a password or a token."""
    return address.partition("://")[0][:20] if "://" in address else "message"


def send(address: str, subject: str, body: str, to: str | None = None) -> None:
    """With `to`, the address is a mail server's. It holds a password, so no error repeats it."""
    from apprise import Apprise, NotifyFormat

    arguments, name = _arguments(address), channel_name(address)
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


def add_addresses(workspace: Workspace, typed: str) -> str:
    """For the manager's messages, beside those that there are. Each is tried first."""
    if not (given := typed.split()):
        raise AcalError("No address was given. Give one.")
    joined = " ".join(dict.fromkeys([*addresses(workspace.deployment.notify), *given]))
    require_not_overridden({_MANAGER: joined})
    for address in given:
        send(address, *_TEST)
    keep_in_env_file(workspace, {_MANAGER: joined})
    return _SAVED


def remove_address(workspace: Workspace, its_digest: str) -> str:
    kept = [one for one in addresses(workspace.deployment.notify) if digest(one) != its_digest]
    require_not_overridden({_MANAGER: " ".join(kept)})
    keep_in_env_file(workspace, {_MANAGER: " ".join(kept)})
    return "That address is removed."


def set_mail_server(workspace: Workspace, typed: str, test_to: str) -> str:
    """For annotators' messages. It is tried first, and none switches them off."""
    server = typed.strip()
    require_not_overridden({_ANNOTATORS: server})
    if server:
        if len(server.split()) > 1 or not _BARE_EMAIL.fullmatch(test_to):
            raise AcalError("Give one mail server, and an email of your own to test it with.")
        send(server, *_TEST, test_to)
    keep_in_env_file(workspace, {_ANNOTATORS: server})
    return _SAVED if server else "These messages are switched off."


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
