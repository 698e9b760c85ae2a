"""One Label Studio server: the connection to it, and each part of its API."""

from pathlib import Path

from acal.labelstudio.backends import BackendsApi
from acal.labelstudio.connection import LONGEST_WAIT_SECONDS, Connection, WriteLock
from acal.labelstudio.kept_texts import KeptTexts
from acal.labelstudio.projects import ProjectsApi
from acal.labelstudio.tasks import TasksApi
from acal.labelstudio.users import UsersApi

_HOLD_SECONDS = 1


class Studio(Connection):
    def __init__(
        self,
        url: str,
        api_key: str,
        locks: Path | None = None,
        *,
        timeout: float = 120,
        longest_wait: float = LONGEST_WAIT_SECONDS,
    ) -> None:
        """`locks` and `longest_wait` are the write lock's. A request may take `timeout` seconds."""
        super().__init__(url, api_key, WriteLock(locks, _HOLD_SECONDS, longest_wait), timeout)
        self.projects = ProjectsApi(self)
        self.tasks = TasksApi(self)
        self.users = UsersApi(self)
        self.backends = BackendsApi(self)
        self.kept_texts = KeptTexts(self, self.projects)
