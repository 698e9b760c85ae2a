import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from acal.errors import AcalError
from acal.model.spec import ModelSpec
from acal.model.training import train
from acal.model.versions import Versions
from tests.model.campaigns import WordEmbedder, simulate

CAMPAIGN = simulate(60, 5)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    words = WordEmbedder(tmp_path_factory.mktemp("cache"))
    return train(CAMPAIGN.texts, [CAMPAIGN.sample(3)], ModelSpec("embeddings"), words)


@pytest.fixture
def versions(tmp_path):
    return Versions(tmp_path / "models")


def test_a_version_loads_as_it_was(model, versions, words):
    assert (versions.latest(), versions.names()) == (None, [])
    assert versions.publish(model, {"answers": 180}) == versions.latest() == "v0001"
    loaded, texts, votes = versions.load("v0001", words), CAMPAIGN.texts, CAMPAIGN.sample(3)
    assert versions.facts("v0001") == {"answers": 180}
    assert (loaded.spec, loaded.questions) == (model.spec, model.questions)
    assert loaded.heads["tone"].annotator_ids == votes.annotator_ids
    np.testing.assert_array_equal(loaded.predict(texts)["tone"], model.predict(texts)["tone"])
    logits, heads = model.logits(texts)["tone"], (versions.heads("v0001"), model.heads)
    np.testing.assert_allclose(
        *(own["tone"].posterior(logits, votes).estimate().mean for own in heads)
    )


@pytest.mark.slow
def test_a_version_of_the_first_release_predicts_as_it_did(words):
    folder = Path(__file__).with_name("released")
    expected = json.loads((folder / "predictions.json").read_text())
    predicted = Versions(folder).load("v0001", words).predict(list(map(tuple, expected["texts"])))
    np.testing.assert_allclose(predicted["tone"], expected["tone"], atol=1e-5)


def test_old_versions_keep_only_their_facts(model, versions, words):
    with ThreadPoolExecutor(2) as pool:
        names = list(pool.map(lambda n: versions.publish(model, {"n": n}), range(4)))
    assert sorted(names) == versions.names() == ["v0001", "v0002", "v0003", "v0004"]
    assert [versions.facts(name)["n"] for name in names] == [0, 1, 2, 3]
    assert versions.load("v0002", words).questions == model.questions
    with pytest.raises(AcalError, match="Use v0004"):
        versions.load("v0001", words)


def test_a_failed_publication_leaves_the_last_version(model, versions, monkeypatch):
    versions.publish(model, {})
    (versions.folder / ".killed.partial").mkdir()

    def fill_the_disk(path, content):
        path.write_text("{")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(AcalError, match="No space"):
        versions.publish(model, {})
    assert [path.name for path in versions.folder.iterdir() if path.is_dir()] == ["v0001"]


def test_weights_that_cannot_be_deleted_stop_an_erasure_but_no_publication(
    model, versions, monkeypatch
):
    def refuse(path, missing_ok=False, unlink=Path.unlink):
        if path.parent.name == "v0001":
            raise PermissionError(13, "Permission denied")
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", refuse)
    assert [versions.publish(model, {}) for _ in range(4)][-1] == "v0004"
    with pytest.raises(AcalError, match="Permission denied"):
        versions.forget()


def test_damage_to_any_file_is_reported(model, versions, words):
    for path in list((versions.folder / versions.publish(model, {})).iterdir()):
        whole = path.read_bytes()
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        with pytest.raises(AcalError, match=f"damaged.*{path.name}"):
            versions.load("v0001", words)
        path.unlink()
        with pytest.raises(AcalError, match="damaged"):
            versions.load("v0001", words)
        path.write_bytes(whole)


def test_a_newer_format_is_refused(model, versions):
    manifest = versions.folder / versions.publish(model, {}) / "version.json"
    manifest.write_text(json.dumps({"format": 99}))
    with pytest.raises(AcalError, match="Upgrade acal"):
        versions.heads("v0001")


@pytest.mark.parametrize("name", ["v0002", "../models/v0001"])
def test_an_unknown_name_is_refused(model, versions, name):
    versions.publish(model, {})
    with pytest.raises(AcalError, match="latest is v0001"):
        versions.facts(name)


def test_another_embedder_is_refused(model, versions, tmp_path):
    with pytest.raises(AcalError, match="'words', not 'other'"):
        versions.load(versions.publish(model, {}), WordEmbedder(tmp_path, "other"))


@pytest.mark.slow
def test_heads_and_cached_vectors_need_no_torch(model, versions):
    versions.publish(model, {})
    program = """
import sys, numpy as np
from acal.model.embeddings import Embedder
from acal.model.versions import Versions
Embedder("words", sys.argv[1]).cached_items([("a",)])
Versions(sys.argv[1]).heads("v0001")["tone"].personal(np.zeros((1, 3)), ["annotator-0"])
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program, versions.folder]).returncode == 0
