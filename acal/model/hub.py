"""Finds pretrained models: in a folder, in the local Hugging Face cache, or by download."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from acal.errors import AcalError
from acal.model.spec import ModelSpec

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_WEIGHTS = ["*.safetensors", "*pytorch_model*.bin"]
_TOKENIZERS = ["tokenizer.json", "vocab.*", "*.model"]
_LOADING = threading.RLock()


def fetch(spec: ModelSpec) -> None:
    """Download the encoder and the embedder, unless they are here already."""
    locate(spec.encoder)
    locate(spec.embedder)


def locate(name: str) -> Path:
    """The model's folder. The network is used only if there is no local copy."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    import huggingface_hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with suppress(ValueError):
        config = huggingface_hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_whole(Path(config).parent):
            return Path(config).parent
    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        # Weights come last, so an interrupted download never looks whole.
        for patterns in (_SMALL_FILES, *([weights] for weights in _WEIGHTS)):
            folder = Path(
                huggingface_hub.snapshot_download(
                    name, allow_patterns=patterns, ignore_patterns=_OTHER_RUNTIMES
                )
            )
            if patterns is not _SMALL_FILES and _is_whole(folder):
                break
    except Exception as error:
        raise AcalError(
            f"The model {name!r} is not a folder and could not be downloaded from Hugging Face "
            f"({_first_line(error)}). Check the name and the connection, or download it "
            "elsewhere and give its folder instead."
        ) from error
    return folder


@contextmanager
def loading(name: str) -> Iterator[None]:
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
            f"Cannot load the model {name!r} ({_first_line(error)}). Name a Hugging Face text "
            "encoder, or a folder that holds one's config.json, weights and tokenizer."
        ) from error


def _is_whole(folder: Path) -> bool:
    return all(
        any(any(folder.glob(pattern)) for pattern in patterns)
        for patterns in (_WEIGHTS, _TOKENIZERS)
    )


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
