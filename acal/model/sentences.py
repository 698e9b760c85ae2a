"""Runs the sentence embedder: by the quick path where that gives the library's own vectors."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from tokenizers import Tokenizer

from acal.annotations import Vectors
from acal.model import bert
from acal.model.hub import loading, locate
from acal.model.tokens import Tokens, by_length, encodable

_TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 16_384, "mps": 8192}
_PROBES = ["A Short One.", "Is a longer text, with Capitals and accents (café), read the same way?"]


class SentenceEncoder:
    """Thread-safe."""

    def __init__(self, name: str) -> None:
        folder = locate(name)
        self._device = bert.best_device()
        self._lock = threading.Lock()
        with loading(name):
            from sentence_transformers import SentenceTransformer

            self.library = SentenceTransformer(
                str(folder), device=str(self._device), local_files_only=True
            ).eval()
            self._tokens = self._quick_tokens()
        if self._tokens and self._device.type == "cpu" and has_native_bfloat16():
            self.library.to(torch.bfloat16)

    def encode(self, strings: Sequence[str]) -> Vectors:
        """Unit vectors."""
        return self._quickly(self._tokens(strings)) if self._tokens else self._by_library(strings)

    def _quick_tokens(self) -> Tokens | None:
        """The quick path's tokenizer, if this is a BERT model with mean pooling and no more."""
        model = getattr(self.library[0], "auto_model", None)
        backend = getattr(getattr(self.library[0], "tokenizer", None), "backend_tokenizer", None)
        if model is None or backend is None or not bert.is_plain_bert(model):
            return None
        tokens = Tokens(Tokenizer.from_str(backend.to_str()), self.library.max_seq_length, tail=1)
        ours, theirs = self._quickly(tokens(_PROBES)), self._by_library(_PROBES)
        same = ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-3)
        return tokens if same else None

    def _quickly(self, sequences: Sequence[Sequence[int]]) -> Vectors:
        model = self.library[0].auto_model
        vectors = np.empty((len(sequences), model.config.hidden_size), dtype=np.float32)
        with torch.inference_mode():
            for rows in by_length(sequences, _TOKENS_PER_BATCH[self._device.type]):
                batch = bert.Batch([sequences[row] for row in rows], self._device)
                mean = batch.mean(bert.hidden_states(model, batch).float())
                vectors[rows] = torch.nn.functional.normalize(mean).cpu().numpy()
        return vectors

    def _by_library(self, strings: Sequence[str]) -> Vectors:
        with self._lock:
            vectors = self.library.encode(
                list(map(encodable, strings)), normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors, dtype=np.float32)


def has_native_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated, and slower than float32."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
