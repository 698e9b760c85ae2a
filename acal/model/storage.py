"""The files of a saved model. A change here needs a new `versions.FORMAT`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from acal.errors import AcalError
from acal.model.embeddings import Embedder
from acal.model.heads import Head
from acal.model.kernel import KernelHead
from acal.model.spec import ModelSpec
from acal.model.trained import FineTuned, Model
from acal.questions import Question

HEAD_FILES = ("heads.json", "heads.safetensors")
_HEAD_ARRAYS = ("prior", "offsets", "covariance", "held_out")
_HEAD_NUMBERS = ("weight", "validation_js", "prior_js")
_SHARED_IDS = ("annotator_ids", "trained_ids")


def save(model: Model, folder: Path) -> None:
    heads = list(model.heads.values())
    questions = [
        asdict(head.question) | {key: getattr(head, key) for key in _HEAD_NUMBERS} for head in heads
    ]
    ids = {key: getattr(heads[0], key) for key in _SHARED_IDS}
    _write_json(folder / "heads.json", {"questions": questions, "members": heads[0].members, **ids})
    _write_arrays(
        folder / "heads.safetensors",
        {f"{n}.{key}": getattr(head, key) for n, head in enumerate(heads) for key in _HEAD_ARRAYS},
    )
    settings = {"spec": asdict(model.spec), "fields": model.fields, "mixtures": model.mixtures}
    if kernel := model.kernel:
        settings["embedder"] = model.embedder.name
        arrays = {str(n): kernel.coefficients[name] for n, name in enumerate(model.heads)}
        _write_arrays(folder / "kernel.safetensors", {"landmarks": kernel.landmarks, **arrays})
    if tuned := model.fine_tuned:
        settings["fine_tuned"] = {"item_ids": sorted(tuned.item_ids), "votes": tuned.votes}
        tuned.network.save(folder)
    _write_json(folder / "model.json", settings)


def load_heads(folder: Path) -> dict[str, Head]:
    saved = json.loads((folder / "heads.json").read_bytes())
    arrays = load_file(folder / "heads.safetensors")
    ids: dict[str, Any] = {key: tuple(saved[key]) for key in _SHARED_IDS}
    heads = {}
    for n, entry in enumerate(saved["questions"]):
        values = {key: entry[key] for key in _HEAD_NUMBERS}
        values |= {key: arrays[f"{n}.{key}"] for key in _HEAD_ARRAYS}
        question = Question(entry["name"], tuple(entry["labels"]), entry["scale"])
        heads[question.name] = Head(question, members=saved["members"], **values, **ids)
    return heads


def load(folder: Path, embedder: Embedder) -> Model:
    settings = json.loads((folder / "model.json").read_bytes())
    heads = load_heads(folder)
    kernel, fine_tuned = None, None
    if "embedder" in settings:
        if settings["embedder"] != embedder.name:
            raise AcalError(
                f"Model version {folder.name} was trained with the embedder "
                f"{settings['embedder']!r}, not {embedder.name!r}. Set that one again, or train "
                "a new version."
            )
        arrays = load_file(folder / "kernel.safetensors")
        coefficients = {name: arrays[str(n)] for n, name in enumerate(heads)}
        kernel = KernelHead(arrays["landmarks"], coefficients)
    if tuned := settings.get("fine_tuned"):
        from acal.model.network import Network

        fine_tuned = FineTuned(Network.load(folder), frozenset(tuned["item_ids"]), tuned["votes"])
    mixtures = {name: (first, second) for name, (first, second) in settings["mixtures"].items()}
    spec = ModelSpec(**settings["spec"])
    return Model(spec, heads, settings["fields"], mixtures, kernel, fine_tuned, embedder)


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content), encoding="utf-8")


def _write_arrays(path: Path, arrays: dict[str, NDArray[Any]]) -> None:
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, path)
