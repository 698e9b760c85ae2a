"""Sentence embeddings, computed once for each text."""

from __future__ import annotations

import hashlib
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from acal.annotations import Mask, Text, Vectors
from acal.model.cache import VectorCache

if TYPE_CHECKING:
    from acal.model.sentences import SentenceEncoder

CACHE_FORMAT = 1
TEXTS_PER_WRITE = 512


class Embedder:
    """Thread-safe. The model loads when a text is first missing from the cache."""

    def __init__(self, name: str, cache_dir: Path | str) -> None:
        self.name = name
        self._cache = VectorCache(Path(cache_dir) / _cache_name(name))
        self._encoder: SentenceEncoder | None = None
        self._loading = threading.Lock()

    def embed(self, strings: Sequence[str]) -> Vectors:
        """A unit vector for each string. Work is saved as it goes, so a kill loses little."""
        vectors, found = self._cache.get(strings)
        if found.all():
            return vectors
        del vectors
        missing = sorted(dict.fromkeys(strings[row] for row in np.flatnonzero(~found)), key=len)
        for begin in range(0, len(missing), TEXTS_PER_WRITE):
            part = missing[begin : begin + TEXTS_PER_WRITE]
            # Another thread or process may have got there in the meantime.
            if part := [part[row] for row in np.flatnonzero(~self._cache.get(part)[1])]:
                self._cache.put(part, self._loaded().encode(part))
        return self._cache.get(strings)[0]

    def cached(self, strings: Sequence[str]) -> tuple[Vectors, Mask]:
        """What is embedded already, with zero rows elsewhere, and which rows those are.

        Never loads the model. While the cache is empty the vectors have no columns.
        """
        return self._cache.get(strings)

    def embed_fields(self, texts: Sequence[Text]) -> Vectors:
        """Vectors by item, field and dimension; zeros for a blank field."""
        strings, filled = _filled_fields(texts)
        return _by_field(self.embed(strings), filled)

    def embed_items(self, texts: Sequence[Text]) -> Vectors:
        """A unit vector for each item, the mean direction of its fields; zeros if it is blank."""
        strings, filled = _filled_fields(texts)
        return _by_item(self.embed(strings), filled)

    def cached_items(self, texts: Sequence[Text]) -> tuple[Vectors, Mask]:
        """`embed_items` from the cache alone. An item is found once all its fields are."""
        strings, filled = _filled_fields(texts)
        vectors, found = self.cached(strings)
        complete = np.ones(len(texts), dtype=bool)
        complete[np.nonzero(filled)[0][~found]] = False
        items = _by_item(vectors, filled)
        items[~complete] = 0
        return items, complete

    def _loaded(self) -> SentenceEncoder:
        with self._loading:
            if self._encoder is None:
                from acal.model.sentences import SentenceEncoder

                self._encoder = SentenceEncoder(self.name)
            return self._encoder


def _cache_name(name: str) -> str:
    identity = name
    if (folder := Path(name).expanduser()).is_dir():
        # A folder's model can be replaced under the same name.
        files = sorted(path for path in folder.iterdir() if path.is_file())
        identity = repr([(f.resolve(), f.stat().st_size, f.stat().st_mtime_ns) for f in files])
    readable = re.sub(r"[^\w.-]", "_", Path(name).name)[:60]
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    return f"{readable}-{digest}.v{CACHE_FORMAT}.sqlite"


def _filled_fields(texts: Sequence[Text]) -> tuple[list[str], Mask]:
    filled = np.zeros((len(texts), max(map(len, texts), default=0)), dtype=bool)
    strings = []
    for row, text in enumerate(texts):
        for column, string in enumerate(text):
            if string and not string.isspace():
                filled[row, column] = True
                strings.append(string)
    return strings, filled


def _by_field(vectors: Vectors, filled: Mask) -> Vectors:
    if filled.all():
        return vectors.reshape(*filled.shape, vectors.shape[1])
    fields = np.zeros((*filled.shape, vectors.shape[1]), dtype=np.float32)
    fields[filled] = vectors
    return fields


def _by_item(vectors: Vectors, filled: Mask) -> Vectors:
    fields = _by_field(vectors, filled)
    if filled.shape[1] == 1:
        return fields[:, 0]
    items: Vectors = fields.sum(axis=1)
    items /= np.maximum(np.sqrt(np.einsum("ij,ij->i", items, items)), 1e-12)[:, None]
    return items
