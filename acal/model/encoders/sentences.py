"""A frozen sentence embedder, run by sentence-transformers."""

import threading
from collections.abc import Sequence, Sized

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from acal.data.annotations import Vectors
from acal.model.encoders import hardware
from acal.model.encoders.tokens import by_length, shortened
from acal.model.hub import SENTENCE_FILES, loading, locate

_MOST_TOKENS = 8192
_TOKENS_PER_BATCH = {"cpu": 768, "cuda": 32_768, "mps": 8192}
"""A processor is quickest while a batch fits its cache, however many texts that is."""
_TOKENIZED_AT_ONCE = 64
"""A prediction waits for the lock meanwhile."""


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        folder, device = locate(name, SENTENCE_FILES), hardware.best_device()
        self._tokens_per_batch = _TOKENS_PER_BATCH[device.type]
        self._lock = threading.Lock()
        with loading(name):
            from sentence_transformers import SentenceTransformer

            self._model = SentenceTransformer(
                str(folder), device=str(device), local_files_only=True
            ).to(hardware.frozen_precision(device))

    def encode(self, strings: Sequence[str], /) -> Vectors:
        limit = min(self._model.max_seq_length or _MOST_TOKENS, _MOST_TOKENS)
        strings = [shortened(string, limit) for string in strings]
        vectors = np.empty((len(strings), self._model.get_embedding_dimension()), dtype=np.float32)
        for rows in by_length(self._tokens(strings, limit), self._tokens_per_batch):
            with self._lock:  # The tokenizer keeps its padding as state.
                batch = self._model.encode(
                    [strings[row] for row in rows],
                    batch_size=len(rows),
                    convert_to_tensor=True,
                    show_progress_bar=False,
                )
            vectors[rows] = torch.nn.functional.normalize(batch.float()).cpu().numpy()
        return vectors

    def _tokens(self, strings: list[str], limit: int) -> list[Sized]:
        """Batching by characters, as the library does, pads enough to be a third slower."""
        tokenizer = getattr(self._model, "tokenizer", None)
        if not isinstance(tokenizer, PreTrainedTokenizerBase):
            return [string.split() for string in strings]  # Static embeddings pad nothing.
        tokens: list[Sized] = []
        for begin in range(0, len(strings), _TOKENIZED_AT_ONCE):
            with self._lock:
                part = strings[begin : begin + _TOKENIZED_AT_ONCE]
                tokens += tokenizer(part, truncation=True, max_length=limit)["input_ids"]
        return tokens
