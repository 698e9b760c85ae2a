"""One installation of acal: its settings, its database and its Label Studio."""

import os
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path

from acal.campaign.settings.fields import Deployment
from acal.campaign.workspace.shared_settings import SharedSettings
from acal.campaign.workspace.storage import Storage
from acal.errors import AcalError
from acal.labelstudio.client import Studio
from acal.store.database import Database
from acal.store.server_lock import server_lock
from acal.store.shared.storage import SharedStorage


class Installation:
    """`home` holds acal.toml, .env and the folder .acal. It is ACAL_HOME, or the working folder."""

    def __init__(self, home: Path | None = None) -> None:
        self.settings_file = SharedSettings(home, self._shared)
        self.home = self.settings_file.home
        self.folder = self.home / ".acal"
        self._deployment = self.settings_file.stamp(), self.settings_file.deployment()
        self._studio: tuple[tuple[str, str], Studio] | None = None

    @property
    def deployment(self) -> Deployment:
        """Follows acal.toml and .env, so that a new token needs no restart."""
        stamp = self.settings_file.stamp()
        if stamp != self._deployment[0]:
            # A mistake there is reported with the campaign's settings.
            with suppress(AcalError):
                self._deployment = stamp, self.settings_file.deployment()
        return self._deployment[1]

    @cached_property
    def database(self) -> Database:
        url, settings = self.deployment.database_url, self.settings_file
        return Database(
            self.folder,
            url.get_secret_value() if url else None,
            is_home=lambda: not url or (settings.path.exists() and not settings.prefers_copy),
        )

    def server_locked(self, stop: Callable[[], None]) -> AbstractContextManager[None]:
        """Held by `acal up`, of which a database has one."""
        url, address = self.deployment.database_url, self.deployment.own_url
        where = f"on {socket.gethostname()} in {self.home}, at {address}, as process {os.getpid()}"
        return server_lock(self.folder, url.get_secret_value() if url else None, where, stop)

    @cached_property
    def storage(self) -> Storage:
        return Storage(self.folder, self.database)

    @property
    def studio(self) -> Studio:
        access = self.require_studio_settings()
        if self._studio is None or self._studio[0] != access:
            self._studio = access, Studio(*access, self.folder / "locks")
        return self._studio[1]

    def require_studio_settings(self) -> tuple[str, str]:
        """Label Studio's address and token."""
        url, key = self.studio_url, self.deployment.label_studio_api_key
        if key is None:
            raise AcalError(
                "LABEL_STUDIO_API_KEY is not set. Create a personal access token under Account & "
                "Settings in Label Studio, and set it in the environment or in .env."
            )
        token = key.get_secret_value().strip().removeprefix("Token ").removeprefix("Bearer ")
        if not (token.isascii() and token.isprintable()) or not token:
            raise AcalError(
                "LABEL_STUDIO_API_KEY holds characters that no token has. Copy it again."
            )
        return url, token

    @property
    def studio_url(self) -> str:
        if self.deployment.label_studio_url is None:
            raise AcalError(
                "LABEL_STUDIO_URL is not set. Set it to Label Studio's address, such as "
                "http://localhost:8080, in the environment or in .env."
            )
        return self.deployment.label_studio_url

    @property
    def public_url(self) -> str:
        """Label Studio's address in links for people."""
        return self.deployment.public_url or self.studio_url

    def inbox_link(self, inbox_id: int) -> str:
        return f"{self.public_url}/projects/{inbox_id}/data?labeling=1"

    def _shared(self) -> SharedStorage | None:
        # Opening SQLite would make a database in a folder where nothing is attached.
        return self.database.shared if self.deployment.database_url else None
