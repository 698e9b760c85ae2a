"""Where models, scores and embeddings are kept: in the folder, or on PostgreSQL in the database.

What a folder holds from before is moved to the database when that is first used.
"""

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from shutil import rmtree

from acal.digests import digest
from acal.errors import AcalError
from acal.model.cache import FORMAT, VectorCache, VectorFile
from acal.model.manifest import checksum
from acal.model.shelves import FolderShelf, Shelf
from acal.store.database import Database, UnreachableError
from acal.store.shared.files import DatabaseShelf

VERSIONS, TEST_SCORES, POOL_SCORES, SCORED_SHARDS = (
    "models",
    "tested",
    "scores.safetensors",
    "scoring",
)
_MOVING_WAIT_SECONDS = 1800


class Storage:
    def __init__(self, folder: Path, database: Database) -> None:
        self._folder, self._database, self._shared = folder, database, database.shared

    def shelf(self, project_uid: str) -> Shelf:
        local = self.local_shelf(project_uid)
        if self._shared is None:
            return local
        shelf = self._shared.shelf(project_uid)
        if _learned_files(local.place):
            with self.lock("moving", _MOVING_WAIT_SECONDS):
                _move_files(local.place, shelf)
        return shelf

    def local_shelf(self, project_uid: str) -> FolderShelf:
        return FolderShelf(self._folder / "projects" / project_uid)

    def vectors(self, encoder: str, kind: str) -> VectorCache:
        file = VectorFile.of(encoder, self._folder / "embeddings" / kind)
        if self._shared is None:
            return VectorCache(file)
        rows = self._shared.vectors(digest(FORMAT, kind, _identity(encoder)))
        if file.path.exists():
            with self.lock("moving", _MOVING_WAIT_SECONDS):
                try:
                    for batch in file.everything():
                        rows.add(batch)
                except UnreachableError:
                    raise
                except AcalError:
                    pass  # The file is damaged, and what it held is worked out again.
                file.path.unlink(missing_ok=True)
        return VectorCache(rows)

    def lock(self, name: str, wait: float) -> AbstractContextManager[None]:
        return self._database.lock(name, wait)


def _identity(encoder: str) -> object:
    """A model's folder is known by its content, since each machine has a copy of its own."""
    if not (folder := Path(encoder).expanduser()).is_dir():
        return encoder
    return sorted((path.name, checksum(path)) for path in folder.iterdir() if path.is_file())


def _learned_files(folder: Path) -> dict[str, Path]:
    patterns = (f"{VERSIONS}/v*/[!.]*", f"{TEST_SCORES}/v*", POOL_SCORES)
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}


def _move_files(folder: Path, shelf: DatabaseShelf) -> None:
    """Versions never replace or mix with the database's. A file goes once its copy reads back."""
    files = _learned_files(folder)
    try:
        if not shelf.within(VERSIONS).shelves():
            shelf.copy_in(files)
        for relative, path in files.items():
            inner, _, name = relative.rpartition("/")
            with suppress(FileNotFoundError):
                if (shelf.within(inner) if inner else shelf).read(name) == path.read_bytes():
                    path.unlink()
    except OSError as error:
        raise AcalError(
            f"Cannot move the models in {folder} to the database: {error.strerror}. "
            "Check that folder's permissions."
        ) from error
    if not _learned_files(folder):
        for name in (VERSIONS, TEST_SCORES, SCORED_SHARDS):
            rmtree(folder / name, ignore_errors=True)
