"""Who may come in, and what is kept for them from one page to the next."""

import hmac
import os
import re
import secrets
import shutil
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO, Literal, NamedTuple

from acal.campaign.workspace import Workspace
from acal.errors import AcalError, Note
from acal.files import replacing
from acal.web.guards import Throttle

SESSION_SECONDS = 7 * 24 * 3600
_REMEMBERED = 1000
_LONGEST_NAME = 240
"""In bytes."""


def dashboard_password(workspace: Workspace) -> str:
    """ACAL_PASSWORD, or else a random one that is kept in a file."""
    if workspace.deployment.password is not None:
        return workspace.deployment.password.get_secret_value()
    path = _password_file(workspace)
    try:
        password = path.read_text(encoding="utf-8").strip() if path.exists() else ""
    except (OSError, UnicodeError) as error:
        raise AcalError(f"Cannot read {path}. Delete it, or set ACAL_PASSWORD.") from error
    if not password:
        password = secrets.token_urlsafe(15)
        with replacing(path) as scratch:
            os.close(os.open(scratch, os.O_CREAT | os.O_EXCL, 0o600))
            scratch.write_text(f"{password}\n", encoding="utf-8")
    return password


def describe_login(workspace: Workspace) -> str:
    if workspace.deployment.password is not None:
        return "The dashboard's password is ACAL_PASSWORD."
    dashboard_password(workspace)
    return f"The dashboard's password is in {_password_file(workspace)}."


def same(given: str, own: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), own.encode(errors="replace"))


def _password_file(workspace: Workspace) -> Path:
    return workspace.folder / "dashboard-password"


class Flash(NamedTuple):
    """What the next page says of an action."""

    kind: Literal["done", "warned", "refused"]
    notes: Sequence[str]


class Upload:
    """The files that the manager sent at once, kept on disk for as long as this is."""

    def __init__(self, upload_id: str, sent: Sequence[tuple[str, BinaryIO]]) -> None:
        self.id = upload_id
        # A reader may name an annotator after the folder, so that has no random name.
        self._folder = Path(mkdtemp(prefix="acal-upload-"), "uploaded")
        weakref.finalize(self, shutil.rmtree, self._folder.parent, ignore_errors=True)
        self._folder.mkdir()
        # In the order of their names, as the id is the same whatever order they came in.
        self.paths = sorted(self._keep(name, content) for name, content in sent)
        self.path = self.paths[0]
        self.name = ", ".join(path.name for path in self.paths)

    def _keep(self, name: str, content: BinaryIO) -> Path:
        """Under its own name as far as that is safe: it can be an annotator's email."""
        own = re.sub(r"[^\w .()@+'-]", "_", re.split(r"[/\\]", name)[-1])
        own = own.encode()[-_LONGEST_NAME:].decode(errors="ignore")
        path = self._folder / (own.strip(". ") or "upload")
        if path.name.casefold() in (kept.name.casefold() for kept in self._folder.iterdir()):
            raise AcalError(f"Two of the files are called {path.name}. Rename one.")
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        return path

    def without_folder(self, message: str) -> Note:
        """Readers name a file by its path, and the manager knows only its name."""
        note = Note(message)
        return Note(note.cause.replace(f"{self._folder}{os.sep}", ""), *note.fixes)

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Its path. A refusal names the file, and not where the server keeps it."""
        try:
            yield self.path
        except AcalError as error:
            raise AcalError(self.without_folder(error.note)) from error


@dataclass
class Session:
    password: str
    """A new password ends the sessions that the old one opened."""
    began: float = field(default_factory=time.time)
    csrf: str = field(default_factory=secrets.token_urlsafe)
    message: Flash | None = None
    draft: dict[str, str] = field(default_factory=dict)
    """What a refused form held, so that nothing has to be typed again."""
    upload: Upload | None = None
    """The tasks or earlier answers that are being looked at before they are stored."""

    def held_upload(self, upload_id: str) -> Upload:
        if self.upload is None or self.upload.id != upload_id:
            raise AcalError("That file was imported or replaced already. Choose it again.")
        return self.upload


class Sessions:
    """Sessions live in memory, so no cookie holds anything to guess the password from."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sessions: dict[str, Session] = {}
        self._throttle = Throttle()

    def log_in(self, address: str, given: str) -> str | None:
        """A new session's token, or None for a wrong password. Too many are refused."""
        password = dashboard_password(self._workspace)
        if not self._throttle.guess(address, lambda: same(given, password)):
            return None
        token = secrets.token_urlsafe()
        self._sessions[token] = Session(password)
        if len(self._sessions) > _REMEMBERED:
            del self._sessions[next(iter(self._sessions))]
        return token

    def session(self, token: str) -> Session | None:
        session = self._sessions.get(token)
        if session is None or time.time() - session.began > SESSION_SECONDS:
            return None
        return session if session.password == dashboard_password(self._workspace) else None

    def log_out(self, token: str) -> None:
        self._sessions.pop(token, None)
