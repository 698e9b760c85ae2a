"""Vectors for items' texts and images, computed once for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from typing import Protocol

import numpy as np

from acal.data.annotations import Mask, Text, Vectors
from acal.model.cache import VectorCache
from acal.model.hub import Lazy
from acal.model.images import ImageEmbedder

_TEXTS_PER_WRITE = 1024


class Encoder(Protocol):
    def encode(self, strings: Sequence[str], /) -> Vectors:
        """A unit vector for each string. Thread-safe. With none it still has its columns."""


class Embedder:
    """Thread-safe. A model loads when something is first missing from its cache.

    An item is a string for each field. With `images`, its last strings are their addresses.
    `cache_dir` is a folder, or a cache that is kept elsewhere; with none, nothing is kept.
    `encoder` stands in for the model that `name` names.
    """

    def __init__(
        self,
        name: str,
        cache_dir: VectorCache | Path | str | None,
        encoder: Encoder | None = None,
        images: ImageEmbedder | None = None,
    ) -> None:
        self.name, self.images = name, images
        self._cache = VectorCache.of(name, cache_dir)
        self._encoder, self._pretrained = encoder, Lazy(lambda: _sentence_encoder(name))
        self._saves = self._cache.keeps

    def without_saving(self) -> Embedder:
        """The same model and cache, for texts that pass through once and must not wait for disk."""
        passing = copy(self)
        passing._saves = False
        return passing

    def embed(self, strings: Sequence[str]) -> Vectors:
        """A unit vector for each string. Work is saved as it goes, so a kill loses little."""
        vectors, found = self._cache.get(strings)
        if found.all() and self._cache.keeps:
            return vectors
        if not self._saves:
            distinct: dict[str, int] = {}
            rows = [distinct.setdefault(strings[r], len(distinct)) for r in np.flatnonzero(~found)]
            encoded = self._loaded().encode(list(distinct))[rows]
            if not found.any():
                return encoded
            vectors[~found] = encoded
            return vectors
        del vectors
        missing = sorted(dict.fromkeys(strings[row] for row in np.flatnonzero(~found)), key=len)
        for begin in range(0, len(missing), _TEXTS_PER_WRITE):
            part = missing[begin : begin + _TEXTS_PER_WRITE]
            # Another thread or process may have got there in the meantime.
            if part := [part[row] for row in np.flatnonzero(~self._cache.get(part)[1])]:
                self._cache.put(part, self._loaded().encode(part))
        return self._cache.get(strings)[0]

    def cached(self, strings: Sequence[str]) -> tuple[Vectors, Mask]:
        """What is embedded already, with zero rows elsewhere, and which rows those are.

        Never loads the model. While the cache is empty the vectors have no columns.
        """
        return self._cache.get(strings)

    def store(self, strings: Sequence[str], vectors: Vectors) -> None:
        """Take unit vectors that were made elsewhere. A string keeps its first."""
        self._cache.put(strings, vectors)

    def texts_of(self, items: Sequence[Text]) -> Sequence[Text]:
        """The items without their images."""
        return [item[: -self.images.fields] for item in items] if self.images else items

    def embed_fields(self, items: Sequence[Text]) -> Vectors:
        """Vectors by item, field and dimension; zeros for a blank field or an unreadable image."""
        kinds = [fields for fields, _ in self._fields(items, cached=False)]
        if len(kinds) == 1:
            return kinds[0]
        width = max(fields.shape[2] for fields in kinds)
        padded = [np.pad(f, [(0, 0), (0, 0), (0, width - f.shape[2])]) for f in kinds]
        return np.concatenate(padded, axis=1)

    def embed_items(self, items: Sequence[Text]) -> Vectors:
        """A unit vector for each item; zeros if it is blank.

        It is the mean direction of the item's texts, followed by that of its images.
        """
        return _joined([fields for fields, _ in self._fields(items, cached=False)])

    def cached_items(self, items: Sequence[Text]) -> tuple[Vectors, Mask]:
        """`embed_items` from the cache alone. An item is found once all its fields are."""
        kinds, found = zip(*self._fields(items, cached=True), strict=True)
        vectors, complete = _joined(kinds), np.all(found, axis=0)
        vectors[~complete] = 0
        return vectors, complete

    def embed_phrase(self, phrase: str, *, has_text: bool = True) -> Vectors:
        """To compare with items' texts if they have any, and else with their images."""
        if self.images and not has_text:
            return self.images.embed_phrase(phrase)
        vector: Vectors = self.embed([phrase])[0]
        return vector

    def nearness(self, phrase: str, items: Vectors, *, has_text: bool = True) -> Vectors:
        """How near each of these vectors of items is to a phrase."""
        sought = self.embed_phrase(phrase, has_text=has_text)
        return items[:, : len(sought)] @ sought[: items.shape[1]]

    def load(self, fields: int) -> None:
        """Load the models that items of so many fields need, so that no request waits for it."""
        if self.images:
            self.images.load()
        if fields > (self.images.fields if self.images else 0):
            self._loaded()

    def _fields(self, items: Sequence[Text], *, cached: bool) -> list[tuple[Vectors, Mask]]:
        """For the texts, and then the images: vectors by item and field, and the items found."""
        kinds = [_by_field(self.texts_of(items), self.cached if cached else self._all_texts)]
        if images := self.images:
            addresses = [item[-images.fields :] for item in items]
            kinds.append(_by_field(addresses, images.cached if cached else images.embed))
        return kinds

    def _all_texts(self, strings: Sequence[str]) -> tuple[Vectors, Mask]:
        vectors = self.embed(strings)
        if self.images and not vectors.shape[1]:
            vectors = self._loaded().encode([])  # A blank field is as wide as any other.
        return vectors, np.ones(len(strings), dtype=bool)

    def _loaded(self) -> Encoder:
        return self._encoder or self._pretrained()


def _sentence_encoder(name: str) -> Encoder:
    from acal.model.encoders import SentenceEncoder

    return SentenceEncoder(name)


def _by_field(
    items: Sequence[Text], look_up: Callable[[Sequence[str]], tuple[Vectors, Mask]]
) -> tuple[Vectors, Mask]:
    filled = np.zeros((len(items), max(map(len, items), default=0)), dtype=bool)
    complete = np.ones(len(items), dtype=bool)
    if not filled.size:
        return np.zeros((*filled.shape, 0), dtype=np.float32), complete
    strings = []
    for row, item in enumerate(items):
        for column, string in enumerate(item):
            if string and not string.isspace():
                filled[row, column] = True
                strings.append(string)
    vectors, found = look_up(strings)
    complete[np.nonzero(filled)[0][~found]] = False
    if filled.all():
        return vectors.reshape(*filled.shape, vectors.shape[1]), complete
    fields = np.zeros((*filled.shape, vectors.shape[1]), dtype=np.float32)
    fields[filled] = vectors
    return fields, complete


def _joined(kinds: Sequence[Vectors]) -> Vectors:
    means = [_unit(f.sum(axis=1)) if f.shape[1] != 1 else f[:, 0] for f in kinds]
    return _unit(np.hstack(means)) if len(means) > 1 else means[0]


def _unit(vectors: Vectors) -> Vectors:
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)[:, None]
    return vectors
