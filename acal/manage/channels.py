"""Where messages go: any address that Apprise knows, such as an email server or a chat."""

from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from pydantic import SecretStr

from acal.errors import AcalError
from acal.manage.access import keep_in_env_file, require_not_overridden
from acal.workspace.workspace import Workspace

MANAGER, ANNOTATORS = "ACAL_NOTIFY", "ACAL_NOTIFY_ANNOTATORS"


def addresses(setting: SecretStr | None) -> list[str]:
    return setting.get_secret_value().split() if setting else []


def send(address: str, subject: str, body: str, to: str | None = None) -> None:
    """With `to`, the address is a mail server's. It holds a password, so no error repeats it."""
    from apprise import Apprise, NotifyFormat

    channel, kind = Apprise(), address.partition("://")[0][:20] if "://" in address else "message"
    if not channel.add(_only_to(address, to) if to else address):
        raise AcalError(f"A {kind} address cannot be read. Write it as Apprise's manual shows.")
    if not channel.notify(body=body, title=subject, body_format=NotifyFormat.TEXT):
        raise AcalError(f"The {kind} channel did not take a message. Check its address and login.")


def save_channels(workspace: Workspace, variable: str, typed: str, test_to: str = "") -> str:
    """Each is tried with a message first. None switches these messages off."""
    given = typed.split()
    require_not_overridden({variable: " ".join(given)})
    if given and variable == ANNOTATORS and (len(given) > 1 or "@" not in test_to):
        raise AcalError("Give one mail server, and an email of your own to test it with.")
    for address in given:
        send(address, "A test from acal", "Messages will arrive like this one.", test_to or None)
    keep_in_env_file(workspace, {variable: " ".join(given)})
    return "Saved, and a test message was sent." if given else "These messages are switched off."


def _only_to(address: str, email: str) -> str:
    """A message holds a personal link, so any recipients of the address's own are dropped."""
    parts = urlsplit(address)
    if parts.scheme not in ("mailto", "mailtos"):
        raise AcalError(
            "Annotators are told by email. Give an address that starts with mailtos://."
        )
    kept = [pair for pair in parse_qsl(parts.query) if pair[0].lower() not in ("to", "cc", "bcc")]
    query = urlencode([*kept, ("to", email)], quote_via=quote)
    return parts._replace(path="", query=query).geturl()
