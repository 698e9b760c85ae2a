"""With real pretrained models."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from acal.data.distributions import js_divergence
from acal.errors import AcalError
from acal.model.content import Mixture
from acal.model.embeddings import Embedder
from acal.model.hub import locate
from acal.model.spec import ModelSpec
from acal.model.training import train
from acal.model.versions import Versions
from tests.model.campaigns import simulate

pytestmark = pytest.mark.slow

EMBEDDER = ModelSpec.embedder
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
    return Embedder(EMBEDDER, tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def spec(encoder):
    return ModelSpec("tinybert", encoder)


@pytest.fixture(scope="module")
def tiny(spec, embedder):
    return train(CAMPAIGN.texts, [CAMPAIGN.sample(4)], spec, embedder)


@pytest.fixture
def float32(monkeypatch):
    """Hardware that has bfloat16 embeds in it, which is good to only two or three digits."""
    import torch

    from acal.model import encoders

    monkeypatch.setattr(encoders, "frozen_precision", lambda _: torch.float32)


def predicted(model):
    return model.predict(UNSEEN.texts)["tone"]


@pytest.mark.parametrize("kind", ["tinybert", "hybrid"])
def test_it_learns_quietly_and_loads_from_its_own_files(kind, encoder, embedder, tmp_path, capfd):
    folder = shutil.copytree(locate(encoder), tmp_path / "encoder")
    spec = ModelSpec(kind, encoder=str(folder))
    model = train(CAMPAIGN.texts, [CAMPAIGN.sample(4)], spec, embedder)
    by_prior = js_divergence(model.heads["tone"].prior, UNSEEN.shares).mean()
    assert js_divergence(predicted(model), UNSEEN.shares).mean() < 0.6 * by_prior
    assert model.content.mixtures["tone"].network > 0

    shutil.rmtree(folder)
    versions = Versions(tmp_path / "models")
    loaded = versions.load(versions.publish(model, {}), embedder)
    np.testing.assert_array_equal(predicted(loaded), predicted(model))
    assert {path.suffix for path in versions.folder.glob("v0001/*")} == {".json", ".safetensors"}
    odd = loaded.predict([(text,) for text in [*AWKWARD, "lone \ud83d"]])["tone"]
    np.testing.assert_allclose(odd.sum(axis=1), 1)
    assert capfd.readouterr() == ("", "")


def test_the_seed_decides_the_model(tiny, spec, embedder):
    again, other = (
        train(CAMPAIGN.texts, [CAMPAIGN.sample(4)], replace(spec, seed=seed), embedder)
        for seed in (0, 1)
    )
    np.testing.assert_array_equal(predicted(again), predicted(tiny))
    assert not np.array_equal(predicted(other), predicted(tiny))


def test_threads_predict_alike(tiny):
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(predicted, [tiny] * 8):
            np.testing.assert_allclose(result, predicted(tiny), atol=1e-6)


def test_the_quick_pass_equals_the_librarys(tiny):
    import torch

    network = tiny.content.network
    for text, ours in zip(AWKWARD, network.outputs([(text,) for text in AWKWARD]), strict=True):
        ids = torch.tensor(network.tokens([text]), device=network.bias.device)
        with torch.no_grad():
            states = network.encoder(ids, output_hidden_states=True).hidden_states
            features = torch.cat([states[-1][0, 0], states[-2][0].mean(dim=0)])
            theirs = features @ network.head[0] + network.bias
        np.testing.assert_allclose(ours, theirs.cpu(), atol=1e-4)


def test_an_encoder_of_another_family_trains_and_loads(spec, embedder, tmp_path):
    from transformers import AutoTokenizer, DistilBertConfig, DistilBertModel

    config = DistilBertConfig(dim=16, hidden_dim=16, n_heads=2, n_layers=1)
    DistilBertModel(config).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(locate(spec.encoder)).save_pretrained(tmp_path)
    spec = replace(spec, encoder=str(tmp_path))
    model = train(CAMPAIGN.texts, [CAMPAIGN.sample(4)], spec, embedder)
    # Random weights may learn nothing, which would leave a head of zeros.
    model.content.network.head.data[0, 0] = 1
    model.content.mixtures["tone"] = Mixture(network=1.0)
    versions = Versions(tmp_path / "models")
    loaded = versions.load(versions.publish(model, {}), embedder)
    ours, theirs = (m.content.network.outputs(UNSEEN.texts) for m in (model, loaded))
    assert ours.any()
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("precision", "cosine"), [("float32", 0.99999), ("bfloat16", 0.999)])
def test_embeddings_equal_the_librarys(monkeypatch, tmp_path, precision, cosine):
    import torch
    from sentence_transformers import SentenceTransformer

    from acal.model import encoders

    monkeypatch.setattr(encoders, "frozen_precision", lambda _: getattr(torch, precision))
    theirs = SentenceTransformer(str(locate(EMBEDDER))).encode(AWKWARD)
    ours = Embedder(EMBEDDER, tmp_path).embed(AWKWARD)
    assert ours.dtype == np.float32
    assert (np.sum(ours * theirs, axis=1) > cosine).all()


def test_batches_hold_texts_with_like_numbers_of_tokens(monkeypatch):
    from sentence_transformers import SentenceTransformer

    batches, encode = [], SentenceTransformer.encode
    monkeypatch.setattr(
        SentenceTransformer,
        "encode",
        lambda model, texts, **more: batches.append(texts) or encode(model, texts, **more),
    )
    few, many = "understanding " * 10, "? ! " * 35
    assert len(few) == len(many)
    Embedder(EMBEDDER, None).embed([f"{text}{n}" for n in range(20) for text in (few, many)])
    assert sum(len({text[0] for text in batch}) > 1 for batch in batches) <= 1 < len(batches)


@pytest.mark.usefixtures("float32")
def test_static_embeddings_serve(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(locate(EMBEDDER) / "tokenizer.json"))
    model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=8)])
    model.save(str(tmp_path), create_model_card=False)
    texts = AWKWARD[0], AWKWARD[-1]
    theirs = model.encode(list(texts), normalize_embeddings=True)
    np.testing.assert_allclose(Embedder(str(tmp_path), None).embed(texts), theirs, atol=1e-5)


@pytest.mark.usefixtures("float32")
def test_another_kind_of_pooling_is_honoured(tmp_path):
    from sentence_transformers import SentenceTransformer

    folder = shutil.copytree(locate(EMBEDDER), tmp_path / "model")
    (folder / "1_Pooling" / "config.json").write_text(
        '{"word_embedding_dimension": 384, "pooling_mode_cls_token": true,'
        ' "pooling_mode_mean_tokens": false}'
    )
    theirs = SentenceTransformer(str(folder)).encode(AWKWARD)
    np.testing.assert_allclose(Embedder(str(folder), tmp_path).embed(AWKWARD), theirs, atol=1e-5)


@pytest.mark.parametrize("missing", ["config.json", "model.safetensors", "vocab.txt"])
def test_an_incomplete_folder_names_the_fix(spec, embedder, tmp_path, missing):
    folder = shutil.copytree(locate(spec.encoder), tmp_path / "encoder")
    (folder / "tokenizer.json").unlink(missing_ok=True)  # It would serve in place of vocab.txt.
    (folder / missing).unlink()
    with pytest.raises(AcalError, match="weights and tokenizer"):
        train(CAMPAIGN.texts, [CAMPAIGN.sample(1)], replace(spec, encoder=str(folder)), embedder)


def test_a_tokenizer_that_is_only_a_sentencepiece_file_serves(tmp_path):
    import sentencepiece
    from transformers import XLMRobertaConfig, XLMRobertaModel

    from acal.model.network import Network

    with (tmp_path / "sentencepiece.bpe.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(text for (text,) in CAMPAIGN.texts),
            model_writer=file,
            vocab_size=48,
            minloglevel=2,
        )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = XLMRobertaConfig(
        vocab_size=50, num_hidden_layers=1, max_position_embeddings=66, **sizes
    )
    XLMRobertaModel(config).save_pretrained(tmp_path)

    network = Network.pretrained(str(tmp_path), fields=1, outputs=3)
    assert network.tokens.tokenizer.decode(network.tokens(["lovely soup"])[0]) == "lovely soup"
    assert np.isfinite(network.outputs([(text,) for text in AWKWARD])).all()
    awful, lovely = Embedder(str(tmp_path), None).embed(["awful", "lovely"])
    assert not np.allclose(awful, lovely)
