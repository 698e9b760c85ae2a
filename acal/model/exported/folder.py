"""An exported model's folder. It holds JSON, safetensors and a card; nothing is unpickled."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from acal.data.fields import MediaField, TextField
from acal.errors import AcalError
from acal.files import replacing
from acal.model.content import ContentModel
from acal.model.content.files import load_content, read_settings, save_content, write_json
from acal.model.embeddings import Embedder
from acal.model.exported.model import ExportedModel
from acal.model.exported.team import TeamHead
from acal.model.hub import SENTENCE_FILES, locate, model_files
from acal.model.images import ImageEmbedder
from acal.model.manifest import first_changed, seal

FORMAT = 1
_MANIFEST, _TEAM, _CARD = "acal-model.json", "team.json", "README.md"
_EMBEDDER, _IMAGE_ENCODER = "embedder", "image-encoder"
_MOST_IMAGE_BYTES = 100 * 1024**2


def write_model(
    folder: Path,
    content: ContentModel,
    heads: Sequence[TeamHead],
    fields: Sequence[TextField | MediaField],
    card: str,
) -> None:
    """Write it whole or not at all, over an earlier export if the folder holds nothing else."""
    check_destination(folder)
    with replacing(folder.resolve()) as scratch:
        scratch.mkdir()
        try:
            save_content(without_paths(content), scratch)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        team = {
            "questions": [head.to_json() for head in heads],
            "texts": [asdict(field) for field in fields if isinstance(field, TextField)],
            "images": [field.path for field in fields if isinstance(field, MediaField)],
        }
        write_json(scratch / _TEAM, team, indent=1)
        if content.used.kernel and team["texts"]:
            _copy(locate(content.embedder.name, SENTENCE_FILES), scratch / _EMBEDDER)
        if content.used.kernel and content.embedder.images:
            _copy(locate(content.embedder.images.name), scratch / _IMAGE_ENCODER)
        (scratch / _CARD).write_text(card, encoding="utf-8")
        seal(scratch, _MANIFEST, {"format": FORMAT, "acal": version("acal")})
        if folder.exists():
            check_destination(folder)
            shutil.rmtree(folder.resolve())


def check_destination(folder: Path) -> None:
    """Refuse a folder in which something of the user's would be lost."""
    if not folder.exists():
        return
    with suppress(AcalError, OSError):
        if not any(folder.iterdir()) and not folder.samefile("."):
            return
        checksums = _checksums(folder)
        files = {p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir()}
        is_ours = files <= {_MANIFEST, *checksums} and not folder.samefile(".")
        if is_ours and not first_changed(folder, checksums, files & {_CARD}):
            return
    raise AcalError(
        f"{folder} is in use: it is not an empty folder, or an exported model as acal wrote it. "
        "Name a new folder."
    )


def read_model(folder: Path, images: Path = Path()) -> ExportedModel:
    """The paths of images are taken to start at `images`."""
    checksums = _checksums(folder)
    try:
        # The card is the user's to complete.
        if file := first_changed(folder, checksums, sorted({*checksums, _TEAM} - {_CARD})):
            raise _damaged(folder, f"{file} does not match its checksum")
    except OSError as error:
        raise _damaged(folder, f"{error.filename} cannot be read ({error.strerror})") from error
    team = json.loads((folder / _TEAM).read_bytes())
    heads = tuple(map(TeamHead.from_json, team["questions"]))
    seeing = None
    if "images" in read_settings(folder):
        fetch, encoder = partial(_image_file, images), str((folder / _IMAGE_ENCODER).resolve())
        seeing = ImageEmbedder(encoder, None, fetch, len(team["images"]))
    embedder = Embedder(str((folder / _EMBEDDER).resolve()), None, images=seeing)
    priors = {head.question.name: head.prior for head in heads}
    content = load_content(folder, tuple(head.question for head in heads), priors, embedder)
    texts = tuple(TextField(**field) for field in team["texts"])
    return ExportedModel(
        content, heads, texts, tuple(MediaField(p, "image") for p in team["images"])
    )


def without_paths(content: ContentModel) -> ContentModel:
    """Pretrained models that came from folders go by their last name, as a path can name a user."""

    def public(name: str) -> str:
        return (
            Path(name).name
            if Path(name).is_absolute() or Path(name).expanduser().exists()
            else name
        )

    spec, images = content.spec, content.embedder.images
    spec = replace(spec, encoder=public(spec.encoder), embedder=public(spec.embedder))
    if images:
        images = ImageEmbedder(
            public(images.name), None, partial(_image_file, Path()), images.fields
        )
    return replace(content, spec=spec, embedder=Embedder(spec.embedder, None, images=images))


def _copy(source: Path, target: Path) -> None:
    for name in model_files(source):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)


def _checksums(folder: Path) -> dict[str, str]:
    if not (folder / _MANIFEST).is_file():
        is_version = (folder / "version.json").is_file()
        raise AcalError(
            f"{folder} is no exported model: "
            + (
                "it is a version that needs its campaign. "
                if is_version
                else f"it has no {_MANIFEST}. "
            )
            + "Name a folder that `acal export-model` or `acal train FILE` wrote."
        )
    try:
        manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise AcalError(
                f"The model in {folder} has format {manifest['format']}, from a newer acal, and "
                f"this release reads up to {FORMAT}. Upgrade acal."
            )
        return {str(file): value for file, value in manifest["checksums"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise _damaged(folder, f"{_MANIFEST} cannot be read") from error


def _damaged(folder: Path, reason: str) -> AcalError:
    return AcalError(
        f"The model in {folder} is damaged: {reason}. "
        "Copy the whole folder again, or export it anew."
    )


def _image_file(start: Path, path: str) -> bytes:
    try:
        file = start / path
        if file.is_file() and file.stat().st_size <= _MOST_IMAGE_BYTES:
            return file.read_bytes()
    except (OSError, ValueError):
        pass
    raise AcalError("There is no such image file, or it is too large.")
