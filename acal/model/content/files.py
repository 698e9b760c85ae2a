"""A content model as JSON and safetensors files. They name no person and no item."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from acal.data.annotations import Floats
from acal.data.questions import Question
from acal.model.content.model import ContentModel, Mixture
from acal.model.embeddings import Embedder
from acal.model.regressions import KernelHead, WordHead
from acal.model.spec import ModelSpec


def save_content(model: ContentModel, folder: Path) -> None:
    """Saves the parts that are in use, and not the pretrained models that they read through."""
    settings = {"spec": asdict(model.spec), "fields": model.fields, "mixtures": model.mixtures}
    if images := model.embedder.images:
        settings["images"] = {"encoder": images.name, "fields": images.fields}
    if model.kernel and model.used.kernel:
        settings["embedder"] = model.embedder.name
        arrays = {
            "landmarks": model.kernel.landmarks,
            **_numbered(model, model.kernel.coefficients),
        }
        write_arrays(folder / "kernel.safetensors", arrays)
    if model.network and model.used.network:
        settings["fine_tuned"] = True
        model.network.save(folder)
    if model.words and model.used.words:
        settings["words"] = True
        arrays = {"buckets": model.words.buckets, **_numbered(model, model.words.coefficients)}
        write_arrays(folder / "words.safetensors", arrays)
    write_json(folder / "model.json", settings)


def read_settings(folder: Path) -> dict[str, Any]:
    """`embedder` names the embedder, if any is needed; `images` has `encoder` and `fields`."""
    return dict(json.loads((folder / "model.json").read_bytes()))


def load_content(
    folder: Path, questions: tuple[Question, ...], priors: dict[str, Floats], embedder: Embedder
) -> ContentModel:
    settings = read_settings(folder)
    kernel, network, words = None, None, None
    if "embedder" in settings:
        arrays = load_file(folder / "kernel.safetensors")
        kernel = KernelHead(arrays["landmarks"], _named(questions, arrays))
    if "fine_tuned" in settings:
        from acal.model.network import Network

        network = Network.load(folder)
    if "words" in settings:
        arrays = load_file(folder / "words.safetensors")
        words = WordHead(arrays["buckets"], _named(questions, arrays))
    mixtures = {name: Mixture(*factors) for name, factors in settings["mixtures"].items()}
    spec, fields = ModelSpec(**settings["spec"]), settings["fields"]
    return ContentModel(spec, questions, priors, fields, mixtures, kernel, network, words, embedder)


def write_json(path: Path, content: object, indent: int | None = None) -> None:
    path.write_text(json.dumps(content, indent=indent), encoding="utf-8")


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, path)


def _numbered(model: ContentModel, arrays: Mapping[str, Floats]) -> dict[str, NDArray[Any]]:
    return {str(n): arrays[q.name] for n, q in enumerate(model.questions) if q.name in arrays}


def _named(questions: tuple[Question, ...], arrays: Mapping[str, Floats]) -> dict[str, Floats]:
    return {q.name: arrays[str(n)] for n, q in enumerate(questions) if str(n) in arrays}
