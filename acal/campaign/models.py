"""A project's model versions, scores and embeddings, and where they are kept.

They lie in the workspace's folder, or on PostgreSQL in the database. What a folder holds from
before is moved to the database when that is first used.
"""

import json
import logging
import threading
import uuid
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

from acal.caching import digest
from acal.campaign.campaign import Campaign
from acal.campaign.settings.fields import CampaignSettings
from acal.data.annotations import Floats
from acal.errors import AcalError
from acal.model.blobs import Blobs, FolderBlobs
from acal.model.cache import FORMAT, IMAGES, TEXTS, VectorCache, VectorFile
from acal.model.embeddings import Embedder
from acal.model.hub import checksum
from acal.model.images import Fetch, ImageEmbedder
from acal.model.spec import ModelSpec
from acal.model.training import Model
from acal.model.versions import KEPT_VERSIONS, Versions
from acal.store.database import Database, UnreachableError
from acal.store.shared import DatabaseBlobs

_log = logging.getLogger(__name__)
_MOVING_WAIT_SECONDS = 1800
_DIGESTS = "digests"
_VERSIONS, _POOL_SCORES, _TEST_SCORES, _SHARDS = "models", "scores.safetensors", "tested", "scoring"
"""What a project's folder of blobs holds."""


class Storage:
    def __init__(self, folder: Path, database: Database) -> None:
        self._folder, self._database, self._shared = folder, database, database.shared
        self.local = FolderBlobs(folder / "projects")

    def blobs(self, project_uid: str) -> Blobs:
        """Those among which this project has a folder, named by its uid."""
        if self._shared is None:
            return self.local
        blobs, folder = self._shared.blobs(), self.local.place(project_uid)
        if _learned_files(folder):
            with self.lock("moving", _MOVING_WAIT_SECONDS):
                _move_files(folder, blobs, project_uid)
        return blobs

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
    patterns = (f"{_VERSIONS}/v*/[!.]*", f"{_TEST_SCORES}/v*", _POOL_SCORES)
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}


def _move_files(folder: Path, blobs: DatabaseBlobs, uid: str) -> None:
    """Versions never replace or mix with the database's. A file goes once its copy reads back."""
    files = _learned_files(folder)
    try:
        if not blobs.names(f"{uid}/{_VERSIONS}"):
            blobs.add(uid, ((name, path.read_bytes()) for name, path in files.items()))
        for name, path in files.items():
            with suppress(FileNotFoundError):
                if blobs.read(f"{uid}/{name}") == path.read_bytes():
                    path.unlink()
    except OSError as error:
        raise AcalError(
            f"Cannot move the models in {folder} to the database: {error.strerror}. "
            "Check that folder's permissions."
        ) from error
    if not _learned_files(folder):
        for name in (_VERSIONS, _TEST_SCORES, _SHARDS):
            rmtree(folder / name, ignore_errors=True)


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """A row of numbers for each text and question, from one model version."""

    version: str
    digests: NDArray[np.uint64]
    rows: dict[str, Floats]

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """Of one version. A text that two workers scored keeps one row."""
        digests, first = np.unique(np.concatenate([t.digests for t in tables]), return_index=True)
        rows = {name: np.vstack([t.rows[name] for t in tables])[first] for name in tables[0].rows}
        return cls(tables[0].version, digests, rows)

    def rows_for(self, digests: NDArray[np.uint64], question: str) -> Floats:
        """NaN for a text that has no row."""
        rows = self.rows[question]
        found = pd.Index(self.digests).get_indexer(pd.Index(digests))
        return np.vstack([rows, np.full(rows.shape[1], np.nan)])[found]


class ScoreTables:
    """A project's saved scores. A missing or damaged table is None, as it can be computed again."""

    def __init__(self, blobs: Blobs, uid: str) -> None:
        self._blobs, self._pool = blobs, f"{uid}/{_POOL_SCORES}"
        self._tested, self._shards = f"{uid}/{_TEST_SCORES}", f"{uid}/{_SHARDS}"

    def stamp(self) -> int | None:
        return self._blobs.stamp(self._pool)

    def of_pool(self) -> ScoreTable | None:
        """Logits, from the latest version that has scored any of it."""
        return self._read(self._pool)

    def of_test_set(self, version: str) -> ScoreTable | None:
        """A version's distributions, kept so that versions stay comparable."""
        return self._read(f"{self._tested}/{version}.safetensors")

    def put_test_set(self, table: ScoreTable) -> None:
        self._write(f"{self._tested}/{table.version}.safetensors", table)

    def of_shards(self, shard: str | None = None) -> dict[str, ScoreTable | None]:
        """By key: what workers have scored of one shard or of all, until that is gathered."""
        names = self._blobs.names(self._shards)
        keys = [f"{self._shards}/{n}" for n in names if shard in (None, n.partition("-")[0])]
        return {key: self._read(key) for key in keys}

    def put_shard(self, shard: str, table: ScoreTable) -> str:
        """Returns its key."""
        self._write(key := f"{self._shards}/{shard}-{uuid.uuid4().hex}.safetensors", table)
        return key

    def drop_shard(self, key: str) -> None:
        self._blobs.delete([key])

    def gather(self, version: str) -> None:
        """Add this version's shards to the pool's scores, and drop those of any other."""
        shards = self.of_shards()
        if tables := [table for table in shards.values() if table and table.version == version]:
            if (pool := self.of_pool()) and pool.version == version:
                tables.append(pool)
            self._write(self._pool, ScoreTable.joined(tables))
        if shards:
            self._blobs.delete(shards)

    def forget(self) -> None:
        folders = self._tested, self._shards
        keys = [f"{folder}/{name}" for folder in folders for name in self._blobs.names(folder)]
        self._blobs.delete([self._pool, *keys])

    def _write(self, key: str, table: ScoreTable) -> None:
        arrays = {f"question:{name}": np.ascontiguousarray(v) for name, v in table.rows.items()}
        metadata = {"version": table.version}
        self._blobs.write(key, save({_DIGESTS: table.digests, **arrays}, metadata))

    def _read(self, key: str) -> ScoreTable | None:
        try:
            arrays = load(content := self._blobs.read(key))
            # The library reads metadata only from a path. Eight bytes give the header's length.
            header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
            version, digests = header["__metadata__"]["version"], arrays.pop(_DIGESTS)
        except (OSError, SafetensorError, KeyError, TypeError):
            return None
        rows = {name.removeprefix("question:"): values for name, values in arrays.items()}
        return ScoreTable(version, digests, rows)


class LoadedVersion(NamedTuple):
    name: str
    model: Model


def model_spec(campaign: Campaign) -> ModelSpec:
    """The campaign's settings, with the pretrained models that read its tasks as they are now."""
    return campaign.settings.model_spec.for_language(english=campaign.pool.in_english)


class Models:
    def __init__(self, storage: Storage, project_uid: str, fetch_image: Fetch) -> None:
        self._storage, self._uid, self._fetch_image = storage, project_uid, fetch_image
        self._embedder = lru_cache(maxsize=4)(self._new_embedder)
        self._latest: tuple[tuple[str, bool], LoadedVersion | None] | None = None
        self._served: LoadedVersion | None = None
        self._loading, self._replacing = threading.Lock(), threading.Lock()

    @cached_property
    def versions(self) -> Versions:
        return Versions(f"{self._uid}/{_VERSIONS}", self._blobs)

    @cached_property
    def scores(self) -> ScoreTables:
        return ScoreTables(self._blobs, self._uid)

    def scored_at(self) -> int | None:
        """Moves whenever more of the pool has been scored."""
        return self.scores.stamp()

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
        local = self._storage.local
        for blobs in dict.fromkeys((self._blobs, local)):
            # First, since a worker looks at the weights after it has saved scores.
            Versions(f"{self._uid}/{_VERSIONS}", blobs).forget()
            ScoreTables(blobs, self._uid).forget()
        for half_written in local.place(self._uid).rglob(".*.safetensors"):
            half_written.unlink(missing_ok=True)

    @cached_property
    def _blobs(self) -> Blobs:
        return self._storage.blobs(self._uid)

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
