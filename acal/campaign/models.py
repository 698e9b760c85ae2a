"""A project's model versions, scores and embeddings."""

import json
import logging
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from shutil import rmtree
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from acal.campaign.campaign import Campaign
from acal.campaign.pool import Pool
from acal.campaign.settings.fields import CampaignSettings
from acal.data.annotations import Floats
from acal.digests import digest
from acal.errors import AcalError
from acal.model.blobs import FolderShelf, Shelf, ShelvedFile
from acal.model.cache import FORMAT, IMAGES, TEXTS, VectorCache, VectorFile
from acal.model.embeddings import Embedder
from acal.model.images import Fetch, ImageEmbedder
from acal.model.manifest import checksum
from acal.model.spec import ModelSpec
from acal.model.training import Model
from acal.model.versions import KEPT_VERSIONS, Versions
from acal.store.database import Database, UnreachableError
from acal.store.shared import DatabaseShelf

_log = logging.getLogger(__name__)


class LoadedVersion(NamedTuple):
    name: str
    model: Model


def model_spec(campaign: Campaign) -> ModelSpec:
    """The campaign's settings, with the pretrained models that read its tasks as they are now."""
    return campaign.settings.model_spec.for_language(english=campaign.pool.in_english)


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


class Models:
    def __init__(self, storage: Storage, project_uid: str, fetch_image: Fetch) -> None:
        self._storage, self._uid, self._fetch_image = storage, project_uid, fetch_image
        self._embedder = lru_cache(maxsize=4)(self._new_embedder)
        self._latest: tuple[tuple[str, bool], LoadedVersion | None] | None = None
        self._served: LoadedVersion | None = None
        self._loading, self._replacing = threading.Lock(), threading.Lock()

    @cached_property
    def versions(self) -> Versions:
        return Versions(self._shelf.within(VERSIONS))

    @property
    def pool_scores(self) -> ShelvedFile:
        return ShelvedFile(self._shelf, POOL_SCORES)

    @property
    def scored_shards(self) -> Shelf:
        """What workers have scored, until it joins `pool_scores`."""
        return self._shelf.within(SCORED_SHARDS)

    def test_scores(self, version: str) -> ShelvedFile:
        """A version's distributions for the test set, kept so that versions stay comparable."""
        return ShelvedFile(self._shelf.within(TEST_SCORES), f"{version}.safetensors")

    def scored_at(self) -> int | None:
        """Moves whenever more of the pool has been scored."""
        return self._shelf.stamp(POOL_SCORES)

    def text_embedder(self, campaign: Campaign) -> Embedder:
        """For the pool's texts alone."""
        return self._embedder(model_spec(campaign).embedder, None, 0)

    def embedder_of(self, campaign: Campaign) -> Embedder:
        """For the pool's contents."""
        images = len(campaign.config.image_fields)
        image_encoder = campaign.settings.image_encoder if images else None
        return self._embedder(model_spec(campaign).embedder, image_encoder, images)

    def claimed(self, shard: str, wait: float) -> AbstractContextManager[None]:
        """Held by the worker that embeds or scores this shard of the pool, until it dies."""
        return self._storage.lock(f"{shard}-of-{self._uid}", wait)

    def take_in(self, settings: CampaignSettings) -> None:
        """Move what this folder holds to the database now, before a worker finds nothing there."""
        self.scored_at()
        for english in (True, False):
            self._storage.vectors(settings.model_spec.for_language(english=english).embedder, TEXTS)
        self._storage.vectors(settings.image_encoder, IMAGES)

    def latest(self) -> LoadedVersion | None:
        """The newest version that loads, kept in memory until a newer one is published."""
        with self._loading:
            if (stamp := self._stamp()) is None:
                return None
            if self._latest is None or self._latest[0] != stamp:
                self._latest = stamp, self._load_newest()
            return self._latest[1]

    def latest_name(self) -> str | None:
        """The name of `latest`, as far as that is known without loading anything."""
        if (known := self._latest) and known[1] and known[0] == self._stamp():
            return known[1].name
        return self.versions.latest()

    def served(self) -> LoadedVersion | None:
        """Like `latest`, but the version before goes on serving while a new one loads."""
        old = self._served
        # One that was erased must not answer even once more.
        if old is None or not self.versions.has_weights(old.name):
            self._served = None
            return self.serve_latest()
        if old.name != self.versions.latest() and not self._replacing.locked():
            threading.Thread(target=self._replace_served, name="loading", daemon=True).start()
        return old

    def serve_latest(self) -> LoadedVersion | None:
        """Wait until `served` gives the newest version that loads."""
        with self._replacing:
            loaded, old = self.latest(), self._served
            if loaded and old and loaded.name == old.name:
                return old
            if loaded:
                content = loaded.model.content
                content = replace(content, embedder=content.embedder.without_saving())
                content.warm_up()
                loaded = LoadedVersion(loaded.name, replace(loaded.model, content=content))
            self._served = loaded
            return loaded

    def forget(self) -> None:
        """Delete all that was learned from answers, and what an older folder here has of it."""
        local = self._storage.local_shelf(self._uid)
        for shelf in (self._shelf, *([local] if local != self._shelf else [])):
            # First, since a worker looks at the weights after it has saved scores.
            Versions(shelf.within(VERSIONS)).forget()
            shelf.delete([POOL_SCORES])
            for scores in map(shelf.within, (TEST_SCORES, SCORED_SHARDS)):
                scores.delete(scores.files())
        for half_written in local.place.rglob(".*.safetensors"):
            half_written.unlink(missing_ok=True)

    @cached_property
    def _shelf(self) -> Shelf:
        return self._storage.shelf(self._uid)

    def _stamp(self) -> tuple[str, bool] | None:
        name = self.versions.latest()
        return None if name is None else (name, self.versions.has_weights(name))

    def _replace_served(self) -> None:
        with suppress(AcalError):  # The old version serves on, and the next request tries again.
            self.serve_latest()

    def _new_embedder(self, name: str, image_encoder: str | None, fields: int) -> Embedder:
        images = None
        if image_encoder is not None:
            cache = self._storage.vectors(image_encoder, IMAGES)
            images = ImageEmbedder(image_encoder, cache, self._fetch_image, fields)
        return Embedder(name, self._storage.vectors(name, TEXTS), images=images)

    def _load_newest(self) -> LoadedVersion | None:
        for name in reversed(self.versions.names()[-KEPT_VERSIONS:]):
            try:
                # The embedder that it was trained with, whatever the settings say now.
                facts = self.versions.facts(name)
                embedder = self._embedder(facts["embedder"], *facts.get("images", (None, 0)))
                return LoadedVersion(name, self.versions.load(name, embedder))
            except UnreachableError:
                raise
            except AcalError as error:
                _log.warning("%s", error)
        return None


VERSIONS, TEST_SCORES, POOL_SCORES, SCORED_SHARDS = (
    "models",
    "tested",
    "scores.safetensors",
    "scoring",
)


_MOVING_WAIT_SECONDS = 1800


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


_DIGESTS = "digests"


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """A row of numbers for each text and question, from one model version."""

    version: str
    digests: NDArray[np.uint64]
    rows: dict[str, Floats]

    def write(self, file: ShelvedFile) -> None:
        arrays = {f"question:{name}": np.ascontiguousarray(v) for name, v in self.rows.items()}
        file.write(save({_DIGESTS: self.digests, **arrays}, metadata={"version": self.version}))

    @classmethod
    def read(cls, file: ShelvedFile) -> Self | None:
        """None if the file is missing or damaged: it can be computed again."""
        try:
            arrays = load(content := file.read())
            # The library reads metadata only from a path. Eight bytes give the header's length.
            header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
            version, digests = header["__metadata__"]["version"], arrays.pop(_DIGESTS)
        except (OSError, SafetensorError, KeyError, TypeError):
            return None
        return cls(version, digests, {k.removeprefix("question:"): v for k, v in arrays.items()})

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """Of one version. A text that two workers scored keeps one row."""
        digests, first = np.unique(np.concatenate([t.digests for t in tables]), return_index=True)
        rows = {name: np.vstack([t.rows[name] for t in tables])[first] for name in tables[0].rows}
        return cls(tables[0].version, digests, rows)

    def for_pool(self, pool: Pool, question: str) -> Floats:
        """By item; NaN where its present text has no row."""
        rows = self.rows[question]
        found = pd.Index(self.digests).get_indexer(pd.Index(pool.digests))
        return np.vstack([rows, np.full(rows.shape[1], np.nan)])[found]
