"""The files of a saved model. A change here needs a new `versions.FORMAT`."""

import json
from pathlib import Path

from safetensors.numpy import load_file

from acal.errors import AcalError
from acal.model.content.files import (
    load_content,
    read_settings,
    save_content,
    write_arrays,
    write_json,
)
from acal.model.embeddings import Embedder
from acal.model.heads import Head
from acal.model.trained import Model

HEAD_FILES = ("heads.json", "heads.safetensors")


def save(model: Model, folder: Path) -> None:
    questions, arrays = zip(*(head.to_stored() for head in model.heads.values()), strict=True)
    write_json(folder / "heads.json", {"questions": questions})
    write_arrays(
        folder / "heads.safetensors",
        {f"{n}.{key}": array for n, own in enumerate(arrays) for key, array in own.items()},
    )
    save_content(model.content, folder)


def load_heads(folder: Path) -> dict[str, Head]:
    saved = json.loads((folder / "heads.json").read_bytes())
    arrays = load_file(folder / "heads.safetensors")
    heads = {}
    for n, entry in enumerate(saved.pop("questions")):
        own = {key.partition(".")[2]: a for key, a in arrays.items() if key.startswith(f"{n}.")}
        # Format 1 keeps the ids that all questions share beside them.
        heads[entry["name"]] = Head.from_stored(saved | entry, own)
    return heads


def load(folder: Path, embedder: Embedder) -> Model:
    settings, images = read_settings(folder), embedder.images
    trained = settings.get("embedder", embedder.name), settings.get("images")
    given = embedder.name, {"encoder": images.name, "fields": images.fields} if images else None
    for what, then, now in zip(("embedder", "images"), trained, given, strict=True):
        if then != now:
            raise AcalError(
                f"Model version {folder.name} was trained with the {what} {then!r}, not {now!r}. "
                "Go back to that, or train a new version."
            )
    heads = load_heads(folder)
    questions = tuple(head.question for head in heads.values())
    priors = {name: head.prior for name, head in heads.items()}
    return Model(heads, load_content(folder, questions, priors, embedder))
