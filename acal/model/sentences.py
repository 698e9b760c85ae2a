"""Runs the sentence embedder."""

import threading
from collections.abc import Sequence

import numpy as np

from acal.annotations import Vectors
from acal.model.hub import loading, locate


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        with loading(name):
            self._model = SentenceTransformer(str(locate(name)), local_files_only=True)
        self._lock = threading.Lock()

    def encode(self, strings: Sequence[str]) -> Vectors:
        with self._lock:
            vectors = self._model.encode(
                list(strings), batch_size=16, normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors, dtype=np.float32)
