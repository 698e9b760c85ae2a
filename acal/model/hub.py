"""Finds and loads pretrained models: from a folder, the Hugging Face cache, or a download."""

import hashlib
import logging
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

from acal.errors import AcalError
from acal.model.spec import ModelSpec

SENTENCE_FILES = ("modules.json",)
"""Without it, sentence-transformers makes up a pooling and a length of its own."""
Loaded = TypeVar("Loaded")
_SMALL_FILES = (".json", ".txt", ".model")
_OTHER_RUNTIMES = ("onnx/", "openvino/", "coreml/")
_TEXT_ADVICE = "text encoder, or a folder that holds one's config.json, weights and tokenizer"
_LOADING = threading.RLock()


def fetch(spec: ModelSpec, *, english: bool = True) -> None:
    """Download the encoder and the embedder, unless they are here already."""
    spec = spec.for_language(english=english)
    locate(spec.encoder)
    locate(spec.embedder, needs=SENTENCE_FILES)


def locate(name: str, needs: Sequence[str] = ()) -> Path:
    """The model's folder. The network is used only if no local copy is known to be whole.

    `needs` names the files that a library would do without in silence, and give other results.
    """
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    import huggingface_hub as hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # The cache keeps the list of a model's files, and refuses a copy that lacks a wanted one.
    with suppress(Exception):
        wanted = _wanted([file.path for file in hub.get_cached_repo_tree(name)])
        return Path(hub.snapshot_download(name, allow_patterns=wanted, local_files_only=True))
    try:
        return Path(hub.snapshot_download(name, allow_patterns=_wanted(hub.list_repo_files(name))))
    except Exception as error:
        if copy := _unlisted_copy(name, needs):
            return copy
        raise AcalError(
            f"The model {name!r} is not a folder, has no whole copy here, and could not be "
            f"downloaded from Hugging Face ({_first_line(error)}). Check the name and the "
            "connection, or download it elsewhere and give its folder instead. The settings "
            "encoder, embedder and image_encoder each take a folder or another model's name."
        ) from error


def model_files(folder: Path) -> list[str]:
    """The files in a model's folder that it needs to load, relative to the folder."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return _wanted([p.as_posix() for p in paths if not p.as_posix().startswith(".")])


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def loading(name: str, advice: str = _TEXT_ADVICE) -> Iterator[None]:
    """Keep the libraries quiet while a model loads, and turn their errors into advice.

    One thread at a time, since transformers changes global state while it imports and loads.
    """
    try:
        with _LOADING, warnings.catch_warnings(action="ignore"):
            from transformers.utils import logging as transformers_logging

            transformers_logging.set_verbosity_error()
            transformers_logging.disable_progress_bar()
            logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
            yield
    except AcalError:
        raise
    except Exception as error:
        raise AcalError(
            f"Cannot load the model {name!r} ({_first_line(error)}). Name a Hugging Face {advice}."
        ) from error


class Lazy(Generic[Loaded]):
    """Loads an encoder at the first call, and only once however many threads ask."""

    def __init__(self, load: Callable[[], Loaded]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._loaded: Loaded | None = None

    def __call__(self) -> Loaded:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._load()
            return self._loaded


def _wanted(files: Sequence[str]) -> list[str]:
    """Settings, vocabularies and one form of each part's weights."""
    paths = [PurePosixPath(file) for file in files if not file.startswith(_OTHER_RUNTIMES)]
    safe = {path.parent for path in paths if path.suffix == ".safetensors"}
    return [
        str(path)
        for path in paths
        if path.suffix in (*_SMALL_FILES, ".safetensors")
        or (path.match("pytorch_model*.bin") and path.parent not in safe)
    ]


def _unlisted_copy(name: str, needs: Sequence[str]) -> Path | None:
    """A copy that another library cached file by file, with no list to check it against.

    It serves if each needed file is either there or known not to exist.
    """
    import huggingface_hub as hub
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    with suppress(ValueError):
        try:
            hub.get_cached_repo_tree(name)
        except CachedRepoTreeNotFoundError:
            config, *others = (hub.try_to_load_from_cache(name, f) for f in ("config.json", *needs))
            if isinstance(config, str) and None not in others:
                return Path(config).parent
    return None


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
