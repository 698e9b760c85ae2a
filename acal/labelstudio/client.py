"""One Label Studio server."""

from datetime import datetime
from pathlib import Path

from acal.labelstudio.backends import BackendsApi
from acal.labelstudio.connection import LONGEST_WAIT_SECONDS, Connection, WriteLock
from acal.labelstudio.kept_texts import KeptTexts
from acal.labelstudio.projects import ProjectsApi
from acal.labelstudio.tasks import TasksApi
from acal.labelstudio.users import UsersApi

_HOLD_SECONDS = 1


class Studio:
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
        self.token = api_key
        self.write_lock = WriteLock(locks, _HOLD_SECONDS, longest_wait)
        self._connection = Connection(url, api_key, self.write_lock, timeout)
        self.projects = ProjectsApi(self._connection)
        self.tasks = TasksApi(self._connection)
        self.users = UsersApi(self._connection)
        self.kept_texts = KeptTexts(self._connection, self.projects)
        self.backends = BackendsApi(self._connection)

    @property
    def server_time(self) -> datetime:
        """Label Studio's clock at its last answer, to the second."""
        return self._connection.server_time

    @property
    def tells_time(self) -> bool:
        """False if it sends no Date header, so that `server_time` is our own clock."""
        return self._connection.tells_time

    @property
    def version(self) -> str | None:
        return self._connection.version
