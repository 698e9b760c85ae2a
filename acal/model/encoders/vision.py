"""A frozen image encoder: a vision backbone, or the two halves of a model such as CLIP."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from acal.data.annotations import Vectors
from acal.errors import AcalError
from acal.model.encoders import hardware
from acal.model.encoders.tokens import shortened
from acal.model.hub import loading, locate

_IMAGES_PER_BATCH = {"cpu": 8, "cuda": 64, "mps": 32}
_ADVICE = "image encoder, or a folder with one's config.json, weights and preprocessor_config.json"


class ImageEncoder:
    def __init__(self, name: str) -> None:
        self._name, self._folder = name, locate(name)
        self._device = hardware.best_device()
        self._precision = hardware.frozen_precision(self._device)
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
                "Search for tasks like one that you have, or set image_encoder to a model that "
                "reads both, such as openai/clip-vit-base-patch32."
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
