"""One deployment: its settings, database, Label Studio and attached projects."""

import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from acal.campaign.campaign import Campaign
from acal.errors import AcalError
from acal.settings.fields import Deployment
from acal.settings.file import SettingsFile
from acal.store.database import Database
from acal.studio.client import Studio


class Workspace:
    """`home` holds acal.toml, .env and the folder .acal. It is ACAL_HOME, or the working folder."""

    def __init__(self, home: Path | None = None) -> None:
        self.settings_file = SettingsFile(home)
        self.home = self.settings_file.home
        self.folder = self.home / ".acal"
        self._deployment = self.settings_file.stamp(), self.settings_file.deployment()
        self._studio: tuple[tuple[str, str], Studio] | None = None
        self._campaigns: dict[str, Campaign] = {}
        self._guard = threading.Lock()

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
        url = self.deployment.database_url
        return Database(self.folder, url.get_secret_value() if url else None)

    @property
    def studio(self) -> Studio:
        access = self.require_studio_settings()
        if self._studio is None or self._studio[0] != access:
            self._studio = access, Studio(*access)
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

    def campaigns(self) -> list[Campaign]:
        if self.deployment.database_url is None and not self.folder.exists():
            return []
        projects = self.database.projects()
        with self._guard:
            # The objects are kept for what they cache.
            self._campaigns = {
                project.attachment: self._campaigns.get(project.attachment)
                or Campaign(self, project.id, project.uid)
                for project in projects
            }
            return list(self._campaigns.values())

    def campaign(self, project: int | None = None) -> Campaign:
        """The named project's campaign, or the only one."""
        campaigns = self.campaigns()
        matching = [campaign for campaign in campaigns if project in (None, campaign.id)]
        if len(matching) == 1:
            return matching[0]
        attached = ", ".join(str(campaign.id) for campaign in campaigns)
        if project is None and campaigns:
            raise AcalError(f"Several projects are attached ({attached}). Name one with --project.")
        if campaigns:
            raise AcalError(
                f"Project {project} is not attached; these are: {attached}. "
                f"Attach it with `acal init --project {project}`."
            )
        raise AcalError(
            f"No project is attached in {self.home}. Run `acal init --project ID` here, or set "
            "ACAL_HOME to the folder where you ran it."
        )
