"""With the real TinyBERT and MiniLM."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from acal.errors import AcalError
from acal.metrics.distributions import js_divergence
from acal.model.embeddings import Embedder
from acal.model.hub import fetch, locate
from acal.model.spec import ModelSpec
from acal.model.training import train
from acal.model.versions import Versions
from tests.model.campaigns import simulate

pytestmark = pytest.mark.slow

TINY = ModelSpec("tinybert")
CAMPAIGN, UNSEEN = simulate(300, 12), simulate(60, 12, seed=1)
AWKWARD = ["Fine.", "", "日本語 🙂", "word " * 5000 + "end", "Is this, on the whole, a bit rude?"]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On a busy machine, threads that wait for each other make these small models crawl."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    return Embedder(TINY.embedder, tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def tiny(embedder):
    return train(CAMPAIGN.texts, [CAMPAIGN.sample(4)], TINY, embedder)


def predicted(model):
    return model.predict(UNSEEN.texts)["tone"]


@pytest.mark.parametrize("kind", ["tinybert", "hybrid"])
def test_it_learns_quietly_and_loads_from_its_own_files(kind, embedder, tmp_path, capfd):
    encoder = shutil.copytree(locate(TINY.encoder), tmp_path / "encoder")
    spec = ModelSpec(kind, encoder=str(encoder))
    model = train(CAMPAIGN.texts, [CAMPAIGN.sample(4)], spec, embedder)
    by_prior = js_divergence(model.heads["tone"].prior, UNSEEN.shares).mean()
    assert js_divergence(predicted(model), UNSEEN.shares).mean() < 0.6 * by_prior
    assert model.mixtures["tone"][1] > 0

    shutil.rmtree(encoder)
    versions = Versions(tmp_path / "models")
    loaded = versions.load(versions.publish(model, {}), embedder)
    np.testing.assert_array_equal(predicted(loaded), predicted(model))
    assert {path.suffix for path in versions.folder.glob("v0001/*")} == {".json", ".safetensors"}
    odd = loaded.predict([(text,) for text in [*AWKWARD, "lone \ud83d"]])["tone"]
    np.testing.assert_allclose(odd.sum(axis=1), 1)
    assert capfd.readouterr() == ("", "")


def test_the_seed_decides_the_model(tiny, embedder):
    again, other = (
        train(CAMPAIGN.texts, [CAMPAIGN.sample(4)], replace(TINY, seed=seed), embedder)
        for seed in (0, 1)
    )
    np.testing.assert_array_equal(predicted(again), predicted(tiny))
    assert not np.array_equal(predicted(other), predicted(tiny))


def test_threads_predict_alike(tiny):
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(predicted, [tiny] * 8):
            np.testing.assert_allclose(result, predicted(tiny), atol=1e-6)


def test_a_warm_start_leaves_its_source_alone(tiny, embedder):
    before = predicted(tiny)
    later = train(CAMPAIGN.texts, [CAMPAIGN.everyone], TINY, embedder, start=tiny)
    np.testing.assert_array_equal(predicted(tiny), before)
    assert later.fine_tuned.votes > tiny.fine_tuned.votes
    unchanged = train(CAMPAIGN.texts, [CAMPAIGN.sample(4)], TINY, embedder, start=tiny)
    assert unchanged.fine_tuned is tiny.fine_tuned


def test_a_start_that_learned_from_validation_items_is_not_used(tiny, embedder):
    arguments = (CAMPAIGN.texts, [CAMPAIGN.sample(4)], TINY, embedder)
    validation = np.arange(300) < 45
    warm, cold = (train(*arguments, validation=validation, start=s) for s in (tiny, None))
    np.testing.assert_array_equal(predicted(warm), predicted(cold))


def test_the_quick_pass_equals_the_librarys(tiny):
    import torch

    network = tiny.fine_tuned.network
    for text, ours in zip(AWKWARD, network.outputs([(text,) for text in AWKWARD]), strict=True):
        ids = torch.tensor(network.tokens([text]), device=network.bias.device)
        with torch.no_grad():
            states = network.encoder(ids, output_hidden_states=True).hidden_states
            features = torch.cat([states[-1][0, 0], states[-2][0].mean(dim=0)])
            theirs = features @ network.head[0] + network.bias
        np.testing.assert_allclose(ours, theirs.cpu(), atol=1e-4)


def test_an_encoder_of_another_family_trains_and_loads(embedder, tmp_path):
    from transformers import AutoTokenizer, DistilBertConfig, DistilBertModel

    config = DistilBertConfig(dim=16, hidden_dim=16, n_heads=2, n_layers=1)
    DistilBertModel(config).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(locate(TINY.encoder)).save_pretrained(tmp_path)
    spec = replace(TINY, encoder=str(tmp_path))
    model = train(CAMPAIGN.texts, [CAMPAIGN.sample(4)], spec, embedder)
    # Random weights may learn nothing, which would leave a head of zeros.
    model.fine_tuned.network.head.data[0, 0] = 1
    versions = Versions(tmp_path / "models")
    loaded = versions.load(versions.publish(model, {}), embedder)
    ours, theirs = (m.fine_tuned.network.outputs(UNSEEN.texts) for m in (model, loaded))
    assert ours.any()
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("bfloat16", "cosine"), [(False, 0.99999), (True, 0.999)])
def test_embeddings_equal_the_librarys(monkeypatch, tmp_path, bfloat16, cosine):
    from sentence_transformers import SentenceTransformer

    from acal.model import sentences

    monkeypatch.setattr(sentences, "has_native_bfloat16", lambda: bfloat16)
    theirs = SentenceTransformer(str(locate(TINY.embedder))).encode(AWKWARD)
    ours = Embedder(TINY.embedder, tmp_path).embed(AWKWARD)
    assert ours.dtype == np.float32
    assert (np.sum(ours * theirs, axis=1) > cosine).all()


def test_another_kind_of_pooling_is_honoured(tmp_path):
    from sentence_transformers import SentenceTransformer

    folder = shutil.copytree(locate(TINY.embedder), tmp_path / "model")
    (folder / "1_Pooling" / "config.json").write_text(
        '{"word_embedding_dimension": 384, "pooling_mode_cls_token": true,'
        ' "pooling_mode_mean_tokens": false}'
    )
    theirs = SentenceTransformer(str(folder)).encode(AWKWARD)
    np.testing.assert_allclose(Embedder(str(folder), tmp_path).embed(AWKWARD), theirs, atol=1e-5)


def test_only_a_missing_model_needs_the_network(monkeypatch):
    import huggingface_hub

    def offline(*arguments, **options):
        raise ConnectionError("no route")

    fetch(TINY)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    fetch(TINY)
    with pytest.raises(AcalError, match=r"example/absent.*no route.*give its folder"):
        fetch(replace(TINY, encoder="example/absent"))


@pytest.mark.parametrize("missing", ["config.json", "model.safetensors", "vocab.txt"])
def test_an_incomplete_folder_names_the_fix(embedder, tmp_path, missing):
    folder = shutil.copytree(locate(TINY.encoder), tmp_path / "encoder")
    (folder / missing).unlink()
    with pytest.raises(AcalError, match="weights and tokenizer"):
        train(CAMPAIGN.texts, [CAMPAIGN.sample(1)], replace(TINY, encoder=str(folder)), embedder)
