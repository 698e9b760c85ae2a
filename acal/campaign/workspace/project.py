"""The handle on a project that is or was attached. Entry points hand each step what it needs."""

from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial

from acal.campaign.campaign import Campaign
from acal.campaign.loading import CampaignLoader
from acal.campaign.pseudonym_key import usable_key
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.workspace.installation import Installation
from acal.campaign.workspace.models import Models
from acal.errors import AcalError
from acal.labelstudio.client import Studio
from acal.labelstudio.images import ImageFetcher, authorization
from acal.labelstudio.projects import StudioProject
from acal.store.store import Store

_LOCK_WAIT_SECONDS = 120


class AttachedProject:
    def __init__(self, installation: Installation, project_id: int, uid: str) -> None:
        self.installation, self.id, self.uid = installation, project_id, uid
        # Named by uid: another server's project can have the same id, but not the same model.
        self.folder = installation.folder / "projects" / uid
        self.models = Models(installation.storage, uid, lambda link: self.images(link))
        self._loader = CampaignLoader()
        self._settings: tuple[Hashable, CampaignSettings] | None = None

    @property
    def studio(self) -> Studio:
        return self.installation.studio

    @property
    def images(self) -> ImageFetcher:
        url, key = self.installation.require_studio_settings()
        addresses = url, self.installation.deployment.public_url or url
        header = partial(authorization, url, key)
        return ImageFetcher(addresses, header, self.id, self.settings.image_hosts)

    @property
    def settings(self) -> CampaignSettings:
        file = self.installation.settings_file
        stamp = file.campaign_stamp()
        if self._settings is None or self._settings[0] != stamp:
            self._settings = stamp, file.campaign(self.id)
        return self._settings[1]

    @property
    def pseudonym_key(self) -> str:
        with self.store() as store:
            return usable_key(store.project)

    @property
    def is_detached(self) -> bool:
        with self.store() as store:
            return store.project.detached_at is not None

    def require_attached(self) -> None:
        """For whatever would give people work, or add to the project."""
        with self.store() as store:
            store.project.require_attached()

    def store(self) -> AbstractContextManager[Store]:
        return self.installation.database.store(self.id)

    def campaign(self, settings: CampaignSettings | None = None) -> Campaign:
        """What is committed, under the project's settings or under others that are being tried."""
        with self.store() as store:
            return self._loader.load(store, settings or self.settings)

    def save_tables(self) -> None:
        """The caller holds the project's lock."""
        with self.store() as store:
            self._loader.load(store, self.settings)
            self._loader.save_tables(store)

    @contextmanager
    def locked(self, wait: float = _LOCK_WAIT_SECONDS) -> Iterator[None]:
        """Held by a pass of the loop, and by whatever else changes assignments or answers."""
        lock = self.installation.database.lock
        with ExitStack() as held:
            # Whoever waits is next, or passes that run back to back could shut a manager out.
            with lock(f"project-{self.id}-queue", wait):
                held.enter_context(lock(f"project-{self.id}", wait))
            yield

    def training_locked(self, wait: float = _LOCK_WAIT_SECONDS) -> AbstractContextManager[None]:
        return self.installation.database.lock(f"training-{self.id}", wait)

    def find_main_project(self) -> StudioProject | None:
        """As Label Studio has it now. A later project can have the id of a deleted one."""
        found = self.studio.projects.get(self.id)
        return found if found and found.uid == self.uid else None

    def main_project(self) -> StudioProject:
        if found := self.find_main_project():
            return found
        raise AcalError(
            f"The attached project {self.id} is not in the Label Studio at "
            f"{self.installation.studio_url}. If it was deleted, detach it, which keeps its "
            "answers. Otherwise check LABEL_STUDIO_URL."
        )
