"""A Label Studio of our own, on loopback."""

import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from acal.cli.demo.processes import Process, running
from acal.errors import AcalError
from acal.files import replacing

_DATABASE = "label_studio.sqlite3"
_ENVIRONMENT = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
}
# Label Studio reads these, and they would lead it to the user's real server or database.
_FOREIGN = ("LABEL_STUDIO_", "DJANGO_", "POSTGRE_", "REDIS_", "HEARTEX_", "DATABASE_", "HOST")


@contextmanager
def local_studio(folder: Path, port: int, environment: Mapping[str, str] = {}) -> Iterator[Process]:
    """Run it until the block ends. Unless the environment names an owner, it has none yet."""
    template, database = _template(), folder / _DATABASE
    folder.mkdir(parents=True, exist_ok=True)
    fresh = not database.exists()
    if fresh and template.exists():
        shutil.copyfile(template, database)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    own = {**_ENVIRONMENT, **environment, "LABEL_STUDIO_BASE_DATA_DIR": str(folder.absolute())}
    command = [sys.executable, "-c", "from label_studio.server import main; main()", "start"]
    command += ["--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
    with running("Label Studio", command, folder, inherited | own, port) as process:
        if fresh and not template.exists():
            _keep_as_template(database, template)
        yield process


def is_first_start() -> bool:
    return not _template().exists()


def _template() -> Path:
    """An empty, migrated database: migrating takes most of a first start."""
    try:
        installed = version("label-studio")
    except PackageNotFoundError:
        raise AcalError(
            "The demo needs Label Studio itself. Install acal with its extra `studio` on Python "
            "3.11 to 3.13, or run scripts/demo in a checkout."
        ) from None
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "acal" / f"label-studio-{installed}.sqlite3"


def _keep_as_template(database: Path, template: Path) -> None:
    with (
        suppress(AcalError),
        replacing(template) as scratch,
        closing(sqlite3.connect(database)) as source,
        closing(sqlite3.connect(scratch)) as copy,
    ):
        source.backup(copy)
