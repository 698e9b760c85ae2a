"""The pretrained networks, behind one interface. Its modules import torch; this file does not."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

from acal.data.annotations import Vectors

Input_contra = TypeVar("Input_contra", contravariant=True)
Loaded = TypeVar("Loaded")


class Encoder(Protocol[Input_contra]):
    def encode(self, inputs: Sequence[Input_contra], /) -> Vectors:
        """A unit vector for each input. Thread-safe. With no input it still has its columns."""
        ...


class Lazy(Generic[Loaded]):
    """Loads an encoder at the first call, and only once however many threads ask."""

    def __init__(self, load: Callable[[], Loaded]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._loaded: Loaded | None = None

    def __call__(self) -> Loaded:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._load()
            return self._loaded
