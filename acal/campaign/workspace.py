"""Where every command starts: the workspace, and its handle on each project.

A workspace is one home of acal, with its settings, its database and its Label Studio. A command,
a page or a job holds an `AttachedProject`, and hands each step only what it needs.
"""

import os
import socket
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path

from acal.campaign.campaign import Campaign
from acal.campaign.loader import CampaignLoader
from acal.campaign.models import Models, Storage
from acal.campaign.pseudonym_key import choose_key, usable_key
from acal.campaign.settings.fields import CampaignSettings, Deployment
from acal.campaign.shared_settings import SharedSettings
from acal.errors import AcalError, Action, Do, Use
from acal.files import scratch_folder
from acal.labelstudio.client import Studio
from acal.labelstudio.images import ImageFetcher, authorization
from acal.labelstudio.projects import StudioProject
from acal.store.database import SCRATCH, Database
from acal.store.projects import Project
from acal.store.server_lock import server_lock
from acal.store.shared import SharedStorage
from acal.store.store import Store

BEFORE_RESTORE, DAMAGED = "before-restore", "damaged"
"""How the names start under which a restore keeps what it replaced, in the workspace's folder."""

_LOCK_WAIT_SECONDS = 120


class Workspace:
    """`home` holds acal.toml, .env and the folder .acal. It is ACAL_HOME, or the working folder."""

    def __init__(self, home: Path | None = None) -> None:
        self.settings_file = SharedSettings(home, self._shared)
        self.home = self.settings_file.home
        self.folder = self.home / ".acal"
        self._deployment = self.settings_file.stamp(), self.settings_file.deployment()
        self._studio: tuple[tuple[str, str], Studio] | None = None
        self._projects: dict[str, AttachedProject] = {}
        self._taken_in: set[str] = set()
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
        url, settings = self._database_url, self.settings_file
        return Database(
            self.folder,
            url,
            is_home=lambda: not url or (settings.path.exists() and not settings.prefers_copy),
        )

    def server_locked(self, stop: Callable[[], None]) -> AbstractContextManager[None]:
        """Held by `acal up`, of which a database has one."""
        address = self.deployment.own_url
        where = f"on {socket.gethostname()} in {self.home}, at {address}, as process {os.getpid()}"
        return server_lock(self.folder, self._database_url, where, stop)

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

    def project(self, project_id: int | None = None) -> "AttachedProject":
        """The named project, or the only one. A detached one counts if none is attached."""
        projects = (self.projects() if project_id is None else []) or self.all_projects()
        matching = [project for project in projects if project_id in (None, project.id)]
        if len(matching) == 1:
            return matching[0]
        known = ", ".join(str(project.id) for project in projects)
        if project_id is None and projects:
            raise AcalError(f"There are several projects ({known}).", Use("Name one", project=...))
        if projects:
            raise AcalError(
                f"Project {project_id} is not attached; acal has these: {known}.",
                Do("Attach it", Action.ATTACH, project_id),
            )
        raise AcalError(
            f"No project is attached in {self.home}. If acal has run in another folder, set "
            "ACAL_HOME to that.",
            Do("Attach one here", Action.ATTACH),
        )

    def projects(self) -> list["AttachedProject"]:
        """Those that are attached."""
        return [project for row, project in self._load() if not row.detached_at]

    def all_projects(self) -> list["AttachedProject"]:
        """With the detached ones, which keep their people, answers, pay and models."""
        return [project for _, project in self._load()]

    def projects_with_jobs(self) -> list["AttachedProject"]:
        """A detached one has jobs only while someone is erased from it, or it is to be trained."""
        return [
            project
            for row, project in self._load()
            if not row.detached_at or row.training_requested_at or project.is_erasing
        ]

    def upload(self, project: "AttachedProject") -> None:
        """Put in PostgreSQL what a job needs from this folder, before another machine runs it."""
        self.settings_file.upload()
        if self.database.shared and project.uid not in self._taken_in:
            with suppress(AcalError):  # The job meets the same trouble, and reports it.
                project.models.take_in(project.settings)
                self._taken_in.add(project.uid)

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        """Beside the database, where there is room for one of its size."""
        try:
            (self.folder / SCRATCH).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise AcalError(f"Cannot write in {self.folder}: {error.strerror}.") from None
        with scratch_folder(self.folder / SCRATCH) as folder:
            yield folder

    def _load(self) -> list[tuple[Project, "AttachedProject"]]:
        if self.deployment.database_url is None and not self.folder.exists():
            return []
        rows = self.database.projects()
        with self._guard:
            # The objects are kept for what they have loaded.
            self._projects = {
                row.attachment: self._projects.get(row.attachment)
                or AttachedProject(self, row.id, row.uid)
                for row in rows
            }
            return list(zip(rows, self._projects.values(), strict=True))

    @property
    def _database_url(self) -> str | None:
        url = self.deployment.database_url
        return url.get_secret_value() if url else None

    def _shared(self) -> SharedStorage | None:
        # Opening SQLite would make a database in a folder where nothing is attached.
        return self.database.shared if self.deployment.database_url else None


class AttachedProject:
    """A project that is attached, or was: a detached one keeps its rows and its models."""

    def __init__(self, workspace: Workspace, project_id: int, uid: str) -> None:
        self.workspace, self.id, self.uid = workspace, project_id, uid
        # Named by uid: another server's project can have the same id, but not the same model.
        self.folder = workspace.folder / "projects" / uid
        self.models = Models(workspace.storage, uid, lambda link: self.images(link))
        self._loader = CampaignLoader()
        self._settings: tuple[Hashable, CampaignSettings] | None = None

    @property
    def studio(self) -> Studio:
        return self.workspace.studio

    @property
    def images(self) -> ImageFetcher:
        url, key = self.workspace.require_studio_settings()
        addresses, header = (url, self.workspace.public_url), partial(authorization, url, key)
        return ImageFetcher(addresses, header, self.id, self.settings.image_hosts)

    @property
    def settings(self) -> CampaignSettings:
        file = self.workspace.settings_file
        stamp = file.campaign_stamp()
        if self._settings is None or self._settings[0] != stamp:
            self._settings = stamp, file.campaign(self.id)
        return self._settings[1]

    @property
    def pseudonym_key(self) -> str:
        with self.store() as store:
            return usable_key(store.project)

    def choose_pseudonym_key(self, *, keep: bool) -> None:
        with self.locked(), self.store() as store:
            choose_key(store, keep=keep)

    @property
    def is_erasing(self) -> bool:
        with self.store() as store:
            return bool(store.register.due_erasures())

    @property
    def has_asked_model(self) -> bool:
        """Even a stopped one has a job, which sets outdated labels aside."""
        with self.store() as store:
            return bool((row := store.asking.get()) and row.judge)

    @property
    def is_detached(self) -> bool:
        with self.store() as store:
            return store.project.detached_at is not None

    def require_attached(self) -> None:
        """For whatever would give people work, or add to the project."""
        with self.store() as store:
            store.project.require_attached()

    def store(self) -> AbstractContextManager[Store]:
        return self.workspace.database.store(self.id)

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
        lock = self.workspace.database.lock
        with ExitStack() as held:
            # Whoever waits is next, or passes that run back to back could shut a manager out.
            with lock(f"project-{self.id}-queue", wait):
                held.enter_context(lock(f"project-{self.id}", wait))
            yield

    def training_locked(self, wait: float = _LOCK_WAIT_SECONDS) -> AbstractContextManager[None]:
        return self.workspace.database.lock(f"training-{self.id}", wait)

    def find_main_project(self) -> StudioProject | None:
        """As Label Studio has it now. A later project can have the id of a deleted one."""
        found = self.studio.projects.get(self.id)
        return found if found and found.uid == self.uid else None

    def main_project(self) -> StudioProject:
        if found := self.find_main_project():
            return found
        raise AcalError(
            f"The attached project {self.id} is not in the Label Studio at "
            f"{self.workspace.studio_url}. If it was deleted, detach it, which keeps its "
            "answers. Otherwise check LABEL_STUDIO_URL."
        )
