"""The frozen networks that turn texts and images into unit vectors, and where networks run."""

import threading
from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import PreTrainedTokenizerBase

from acal.data.annotations import Vectors
from acal.errors import AcalError, Change
from acal.model.hub import SENTENCE_FILES, loading, locate

_MOST_CHARACTERS_PER_TOKEN = 16
_MOST_TOKENS = 8192
_TOKENS_PER_BATCH = {"cpu": 768, "cuda": 32_768, "mps": 8192}
"""A processor is quickest while a batch fits its cache, however many texts that is."""
_TOKENIZED_AT_ONCE = 64
"""A prediction waits for the lock meanwhile."""
_IMAGES_PER_BATCH = {"cpu": 8, "cuda": 64, "mps": 32}
_ADVICE = "image encoder, or a folder with one's config.json, weights and preprocessor_config.json"


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def frozen_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Elsewhere it is emulated, and slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
        native = device.type == "cpu" and bool(has.get("avx512_bf16") or has.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def shortened(string: str, tokens: int) -> str:
    """Both ends of a very long string: enough for so many tokens, and quick to tokenize."""
    reach = tokens * _MOST_CHARACTERS_PER_TOKEN
    if len(string) > 2 * reach:
        string = " ".join(string.split())
    if len(string) > 2 * reach:
        string = f"{string[:reach]} {string[-reach:]}"
    # Tokenizers refuse the lone surrogates that JSON can carry.
    return string if string.isascii() else string.encode(errors="replace").decode()


def by_length(sequences: Sequence[Sized], most: int) -> list[list[int]]:
    """Positions in batches of similar length, each at `most` so long in all once padded."""
    batches: list[list[int]] = []
    for position in sorted(range(len(sequences)), key=lambda at: len(sequences[at])):
        if not batches or (len(batches[-1]) + 1) * len(sequences[position]) > most:
            batches.append([])
        batches[-1].append(position)
    return batches


class SentenceEncoder:
    """Run by sentence-transformers."""

    def __init__(self, name: str) -> None:
        folder, device = locate(name, SENTENCE_FILES), best_device()
        self._tokens_per_batch = _TOKENS_PER_BATCH[device.type]
        self._lock = threading.Lock()
        with loading(name):
            from sentence_transformers import SentenceTransformer

            self._model = SentenceTransformer(
                str(folder), device=str(device), local_files_only=True
            ).to(frozen_precision(device))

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
            vectors[rows] = _unit(batch)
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


class ImageEncoder:
    """A vision backbone, or the two halves of a model such as CLIP."""

    def __init__(self, name: str) -> None:
        self._name, self._folder = name, locate(name)
        self._device = best_device()
        self._precision = frozen_precision(self._device)
        with loading(name, _ADVICE):
            from transformers import AutoImageProcessor, AutoModel

            # Pillow's way, so that vectors do not depend on whether torchvision is installed.
            self._processor = AutoImageProcessor.from_pretrained(self._folder, backend="pil")
            # A classifier's checkpoint has no weights for the pooler, which would then be random.
            model, report = AutoModel.from_pretrained(
                self._folder, dtype=self._precision, output_loading_info=True
            )
            self._model = model.eval().to(self._device)
            self._has_pooler = not any("pooler" in key for key in report["missing_keys"])
            self._size = self._batch([Image.new("RGB", (64, 64))]).shape[1]

    def encode(self, images: Sequence[Image.Image], /) -> Vectors:
        vectors = np.empty((len(images), self._size), dtype=np.float32)
        step = _IMAGES_PER_BATCH[self._device.type]
        for begin in range(0, len(images), step):
            vectors[begin : begin + step] = self._batch(images[begin : begin + step])
        return vectors

    def encode_phrase(self, phrase: str) -> Vectors:
        """A vector among those of images, which only a model that also reads text can give."""
        if not hasattr(self._model, "get_text_features"):
            raise AcalError(
                f"The image encoder {self._name!r} reads no text, so it cannot search by a phrase. "
                "Search for tasks like one that you have. Models such as "
                "openai/clip-vit-base-patch32 read both.",
                Change("Choose another image encoder", "image_encoder"),
            )
        with loading(self._name, _ADVICE), torch.inference_mode():
            from transformers import AutoTokenizer

            limit = self._model.config.text_config.max_position_embeddings
            tokens = AutoTokenizer.from_pretrained(self._folder)(
                [shortened(phrase, limit)],
                padding="max_length",
                truncation=True,
                max_length=limit,
                return_tensors="pt",
            )
            features = self._model.get_text_features(**tokens.to(self._device)).pooler_output
            vector: Vectors = _unit(features)[0]
            return vector

    @torch.inference_mode()
    def _batch(self, images: Sequence[Image.Image]) -> Vectors:
        inputs = self._processor(list(images), return_tensors="pt")
        inputs = inputs.to(device=self._device, dtype=self._precision)
        output = getattr(self._model, "get_image_features", self._model)(**inputs)
        pooled = getattr(output, "pooler_output", None) if self._has_pooler else None
        return _unit(output.last_hidden_state[:, 0] if pooled is None else pooled)


def _unit(features: Any) -> Vectors:
    return torch.nn.functional.normalize(features.flatten(1).float()).cpu().numpy()
