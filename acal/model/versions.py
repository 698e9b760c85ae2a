"""One project's published models. A version is a folder of JSON and safetensors files.

- version.json: the format number, facts of the training, and a checksum of each other file.
- heads.json, heads.safetensors: the questions, the perspective models and the trained items' ids.
- model.json: the settings and the blend.
- kernel.safetensors, words.safetensors: the regressions on embeddings and on words.
- network.safetensors, encoder.json, tokenizer.json: the whole fine-tuned encoder.

A part that the blend does not use is not saved, and the frozen encoders are not copied.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from safetensors.numpy import load

from acal.data.annotations import Floats
from acal.data.questions import Question
from acal.errors import AcalError, Action, Do
from acal.model.blobs import Blobs, FolderBlobs
from acal.model.content import Read, array_file, content_files, load_content, read_settings
from acal.model.embeddings import Embedder
from acal.model.heads import Head, content_priors
from acal.model.training import Model

FORMAT = 3
"""A change to what a version's files hold needs a new one."""
KEPT_VERSIONS = 3
_MANIFEST, _HEADS, _HEAD_ARRAYS = "version.json", "heads.json", "heads.safetensors"
_NAME = re.compile(r"v\d{4,}")
_TRAIN = Do("Train a new version", Action.TRAIN)


class Versions:
    def __init__(self, folder: Path | str, blobs: Blobs | None = None) -> None:
        """The folder is one of `blobs`, or by default a path on disk."""
        self._blobs, self._folder = blobs or FolderBlobs(Path()), str(folder)
        self.folder = self._blobs.place(self._folder)

    def names(self) -> list[str]:
        """Oldest first, with those whose weights have been pruned."""
        found = filter(_NAME.fullmatch, self._blobs.names(self._folder))
        return sorted(found, key=lambda name: int(name[1:]))

    def latest(self) -> str | None:
        return next(reversed(self.names()), None)

    def publish(self, model: Model, facts: dict[str, Any]) -> str:
        """Save the model whole or not at all, with facts that JSON can hold. Returns its name."""
        files = _head_files(model) | content_files(model.content)
        checksums = {file: sha256(files[file]).hexdigest() for file in sorted(files)}
        manifest = {"format": FORMAT, "facts": facts, "checksums": checksums}
        files[_MANIFEST] = json.dumps(manifest, indent=1).encode()
        with self._changing():
            name = f"v{int((self.latest() or 'v0')[1:]) + 1:04d}"
            self._blobs.add(self._key(name), files.items())
            for old in self.names()[:-KEPT_VERSIONS]:
                with suppress(OSError):  # It only takes room, and the next version tries again.
                    self._delete_weights(old)
        return name

    def forget(self) -> None:
        """Delete every version's weights. Their names and facts stay, so no name is used twice."""
        with self._changing():
            for name in self.names():
                self._delete_weights(name)

    def has_weights(self, name: str) -> bool:
        """False once it has been pruned or forgotten."""
        return self._blobs.stamp(self._key(name, _HEADS)) is not None

    def facts(self, name: str) -> dict[str, Any]:
        return self._manifest(name)["facts"]

    def heads(self, name: str) -> dict[str, Head]:
        """By question name. Needs neither torch nor the embedder."""
        return _load_heads(self._reader(name))

    def load(self, name: str, embedder: Embedder) -> Model:
        read = self._reader(name)
        settings, images = read_settings(read), embedder.images
        trained = settings.get("embedder", embedder.name), settings.get("images")
        given = embedder.name, {"encoder": images.name, "fields": images.fields} if images else None
        for what, then, now in zip(("embedder", "images"), trained, given, strict=True):
            if then != now:
                raise AcalError(
                    f"Model version {name} was trained with the {what} {then!r}, not {now!r}. "
                    "Go back to that, or train a new version."
                )
        heads = _load_heads(read)
        priors: dict[Question, Floats] = {}
        for head in heads.values():
            priors |= content_priors(head.question, head.prior, head.side_priors)
        return Model(heads, load_content(read, priors, embedder))

    def _key(self, *names: str) -> str:
        return "/".join((self._folder, *names))

    def _delete_weights(self, name: str) -> None:
        if files := set(self._blobs.names(self._key(name))) - {_MANIFEST}:
            self._blobs.delete(self._key(name, file) for file in files)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            with self._blobs.locked(self._folder):
                yield
        except OSError as error:
            raise AcalError(
                f"Cannot change the models in {self.folder}: {error.strerror or error}. "
                "Check the path, its permissions and the free space on the disk."
            ) from error

    def _manifest(self, name: str) -> dict[str, dict[str, Any]]:
        if not _NAME.fullmatch(name):
            raise self._unknown(name)
        try:
            manifest = json.loads(self._blobs.read(self._key(name, _MANIFEST)))
            if manifest["format"] > FORMAT:
                raise AcalError(
                    f"Model version {name} in {self.folder} has format {manifest['format']}, and "
                    f"this release reads up to {FORMAT}. Upgrade acal, or train a new version."
                )
            return {key: dict(manifest[key]) for key in ("facts", "checksums")}
        except (OSError, ValueError, KeyError, TypeError) as error:
            if name not in self.names():
                raise self._unknown(name) from None
            raise self._damaged(name, f"{_MANIFEST} cannot be read") from error

    def _reader(self, name: str) -> Read:
        """It gives a file of this version only if that matches its checksum."""
        checksums = self._manifest(name)["checksums"]

        def read(file: str) -> bytes:
            try:
                content = self._blobs.read(self._key(name, file))
            except OSError as error:
                if name in self.names()[:-KEPT_VERSIONS]:
                    raise AcalError(
                        f"Only the last {KEPT_VERSIONS} model versions keep their weights, and "
                        f"{name} is older. Use {self.latest()}."
                    ) from error
                raise self._damaged(name, str(error)) from error
            if sha256(content).hexdigest() != checksums.get(file):
                raise self._damaged(name, f"{file} does not match its checksum")
            return content

        return read

    def _unknown(self, name: str) -> AcalError:
        cause = f"There is no model version {name!r} in {self.folder}."
        if latest := self.latest():
            return AcalError(f"{cause} The latest is {latest}.")
        return AcalError(cause, _TRAIN)

    def _damaged(self, name: str, reason: str) -> AcalError:
        return AcalError(f"Model version {name} in {self.folder} is damaged: {reason}.", _TRAIN)


def _head_files(model: Model) -> dict[str, bytes]:
    questions, arrays = zip(*(head.to_stored() for head in model.heads.values()), strict=True)
    numbered = {f"{n}.{key}": array for n, own in enumerate(arrays) for key, array in own.items()}
    return {
        _HEADS: json.dumps({"questions": questions}).encode(),
        _HEAD_ARRAYS: array_file(numbered),
    }


def _load_heads(read: Read) -> dict[str, Head]:
    saved, arrays = json.loads(read(_HEADS)), load(read(_HEAD_ARRAYS))
    heads = {}
    for n, entry in enumerate(saved.pop("questions")):
        own = {key.partition(".")[2]: a for key, a in arrays.items() if key.startswith(f"{n}.")}
        # Format 1 keeps the ids that all questions share beside them.
        heads[entry["name"]] = Head.from_stored(saved | entry, own)
    return heads
