"""Which copies in Hugging Face's cache count as a whole model. The cache here is made up."""

import json

import huggingface_hub
import pytest
from huggingface_hub import constants

from acal.errors import AcalError
from acal.model.hub import SENTENCE_FILES, locate

NAME, COMMIT = "example/embedder", "a" * 40
NEEDED = [
    "config.json",
    "modules.json",
    "1_Pooling/config.json",
    "2_Dense/pytorch_model.bin",
    "model-00001-of-00002.safetensors",
    "model-00002-of-00002.safetensors",
    "tokenizer.json",
]
SPARE = ["README.md", "pytorch_model.bin", "onnx/config.json"]


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "models--example--embedder"


def cache(repository, files, *, listed):
    written = {f"snapshots/{COMMIT}/{file}": "{}" for file in files} | {"refs/main": COMMIT}
    if listed:
        entries = {file: {"size": 2, "blob_id": "b" * 40} for file in NEEDED + SPARE}
        written[f"trees/{COMMIT}.json"] = json.dumps({"format_version": 1, "files": entries})
    for name, content in written.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(content)
    return repository / "snapshots" / COMMIT


@pytest.mark.parametrize("listed", [True, False])
def test_a_whole_copy_needs_no_network(repository, listed):
    assert cache(repository, NEEDED, listed=listed) == locate(NAME, SENTENCE_FILES)


@pytest.mark.parametrize("missing", NEEDED)
def test_an_interrupted_download_is_no_model(repository, missing):
    cache(repository, set(NEEDED) - {missing}, listed=True)
    with pytest.raises(AcalError, match=r"example/embedder.*no whole copy.*give its folder"):
        locate(NAME, SENTENCE_FILES)


def test_what_transformers_cached_is_an_encoder_but_no_embedder(repository):
    folder = cache(repository, ["config.json", "model.safetensors", "tokenizer.json"], listed=False)
    assert locate(NAME) == folder
    with pytest.raises(AcalError, match="no whole copy"):
        locate(NAME, SENTENCE_FILES)


def test_a_partial_copy_is_completed(repository, monkeypatch):
    folder, offline = cache(repository, NEEDED[:1], listed=True), huggingface_hub.snapshot_download

    def download(name, allow_patterns, local_files_only=False):
        if not local_files_only:
            cache(repository, allow_patterns, listed=True)
        return offline(name, allow_patterns=allow_patterns, local_files_only=True)

    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name: NEEDED + SPARE)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert locate(NAME) == folder
    assert {str(p.relative_to(folder)) for p in folder.rglob("*.*")} == set(NEEDED)
