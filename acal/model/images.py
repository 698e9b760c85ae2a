"""Vectors for images, by address. An image that cannot be had is recorded and skipped."""

from __future__ import annotations

import io
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from acal.data.annotations import Mask, Vectors
from acal.errors import AcalError, Note
from acal.model.cache import IMAGES, Failure, VectorCache
from acal.model.hub import Lazy

if TYPE_CHECKING:
    from PIL.Image import Image

    from acal.model.encoders import ImageEncoder

Fetch = Callable[[str], bytes]
"""From an image's address to its file. It raises `AcalError` with the reason, and soon."""

MOST_PIXELS = 50_000_000
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
"""Pillow opens some others by running a program on them."""
_LONGEST_SIDE = 768
_LONGEST_RATIO = 8
_IMAGES_PER_WRITE = 32
_FETCHED_AT_ONCE = 4
_STALL_SECONDS = 3
_FIRST_WAIT, _LONGEST_WAIT = 120, 86_400


class ImageEmbedder:
    """Thread-safe. The last `fields` strings of an item are the addresses of its images."""

    def __init__(
        self, name: str, cache_dir: VectorCache | Path | str | None, fetch: Fetch, fields: int
    ) -> None:
        self.name, self.fields = name, fields
        self._cache = VectorCache.of(name, cache_dir, IMAGES)
        self._fetch = fetch
        self._stalls = _Stalls()
        self._encoder = Lazy(lambda: _image_encoder(name))

    def embed(self, addresses: Sequence[str]) -> tuple[Vectors, Mask]:
        """A unit vector for each image, or zeros where it failed; and a mask that is all true."""
        vectors, found = self.cached(addresses)
        if not vectors.shape[1]:
            vectors = np.zeros((len(addresses), self._encoder().encode([]).shape[1]), np.float32)
        waiting: dict[str, list[int]] = {}
        for row in np.flatnonzero(~found).tolist():
            waiting.setdefault(addresses[row], []).append(row)
        missing = list(waiting)
        for begin in range(0, len(missing), _IMAGES_PER_WRITE):
            for address, vector in self._embed(missing[begin : begin + _IMAGES_PER_WRITE]).items():
                vectors[waiting[address]] = vector
        return vectors, np.ones(len(addresses), dtype=bool)

    def cached(self, addresses: Sequence[str]) -> tuple[Vectors, Mask]:
        """What is known without fetching. An image that failed counts until its next try is due."""
        vectors, found = self._cache.get(addresses)
        rows = np.flatnonzero(~found)
        failures = self._cache.failures([addresses[row] for row in rows])
        found[rows] = [_rests(failures.get(addresses[row])) for row in rows]
        return vectors, found

    def problems(self, addresses: Sequence[str]) -> dict[str, Note]:
        """For those of these images that were tried and skipped: why."""
        failures = self._cache.failures(addresses)
        return {address: Note.loads(failure.reason) for address, failure in failures.items()}

    def try_again(self) -> None:
        """Let the skipped images be tried at once, as after the manager has allowed their host."""
        self._cache.forget_failures()

    def load(self) -> None:
        self._encoder()

    def embed_phrase(self, phrase: str) -> Vectors:
        """It is cached, so a process that only compares it need not load the encoder."""
        vectors, found = self._cache.get(key := [f"\0{phrase}"])
        if not found[0]:
            vectors = self._encoder().encode_phrase(phrase)[None]
            self._cache.put(key, vectors)
        vector: Vectors = vectors[0]
        return vector

    def _embed(self, addresses: Sequence[str]) -> dict[str, Vectors]:
        with ThreadPoolExecutor(_FETCHED_AT_ONCE) as pool:
            opened = dict(zip(addresses, pool.map(self._open, addresses), strict=True))
        images = {address: i for address, i in opened.items() if not isinstance(i, str | None)}
        self._cache.put_failures({a: why for a, why in opened.items() if isinstance(why, str)})
        vectors = self._encoder().encode(list(images.values()))
        self._cache.put(list(images), vectors)
        return dict(zip(images, vectors, strict=True))

    def _open(self, address: str) -> Image | str | None:
        """The image, or why there is none. None if it is left for later."""
        if self._stalls.is_resting(address):
            return None
        begun = time.monotonic()
        try:
            file = self._fetch(address)
        except AcalError as error:
            self._stalls.note(address, stalled=time.monotonic() - begun > _STALL_SECONDS)
            return error.note.dumps()
        self._stalls.note(address, stalled=False)
        try:
            return decode(file)
        except AcalError as error:
            return error.note.dumps()


class _Stalls:
    """A server that keeps us waiting in vain is left alone a while, however many images it has."""

    def __init__(self) -> None:
        self._in_a_row: dict[str, tuple[int, float]] = {}
        self._lock = threading.Lock()

    def note(self, address: str, *, stalled: bool) -> None:
        with self._lock:
            count, _ = self._in_a_row.pop(_server(address), (0, 0))
            if stalled:
                self._in_a_row[_server(address)] = count + 1, time.monotonic()

    def is_resting(self, address: str) -> bool:
        with self._lock:
            count, last = self._in_a_row.get(_server(address), (0, 0))
        return count >= _FETCHED_AT_ONCE and time.monotonic() < last + _FIRST_WAIT


def _server(address: str) -> str:
    return address[:300].partition("//")[2].partition("/")[0]


def decode(file: bytes) -> Image:
    """The picture as a browser shows it, upright and on white, and no larger than is needed."""
    from PIL import Image, ImageOps

    too_large = AcalError(f"The image has over {MOST_PIXELS:,} pixels. Scale it down.")
    try:
        image: Image.Image = Image.open(io.BytesIO(file), formats=_FORMATS)
        image.draft("RGB", (_LONGEST_SIDE, _LONGEST_SIDE))  # A JPEG then decodes at a fraction.
        if image.width * image.height > MOST_PIXELS:
            raise too_large
        if image.mode.startswith("I;16"):
            image = image.point(lambda value: value / 256)
        image = ImageOps.exif_transpose(image).convert("RGBA")
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    except Image.DecompressionBombError:
        raise too_large from None
    except AcalError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise AcalError(
            f"The file is damaged, or is not an image of these kinds: {', '.join(_FORMATS)}."
        ) from error
    # An encoder scales the shorter side up, which would make a thin strip enormous.
    least = max(image.size) // _LONGEST_RATIO
    page = Image.new("RGB", (max(image.width, least), max(image.height, least)), "white")
    page.paste(image, ((page.width - image.width) // 2, (page.height - image.height) // 2), image)
    return page


def _rests(failure: Failure | None) -> bool:
    """Each wait is four times the last, so a server that was down is not asked without end."""
    if failure is None:
        return False
    wait = min(_FIRST_WAIT * 4 ** min(failure.tries - 1, 10), _LONGEST_WAIT)
    return bool(time.time() < failure.at + wait)


def _image_encoder(name: str) -> ImageEncoder:
    from acal.model.encoders import ImageEncoder

    return ImageEncoder(name)
