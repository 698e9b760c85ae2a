"""`acal train FILE`, `acal predict` and `acal.load_model`, on a simulated team of two camps."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from acal.api import evaluate, load_model
from acal.data.fields import MediaField, TextField
from acal.errors import AcalError
from acal.formats import batches
from acal.formats.model_export import Origin, export
from acal.model.embeddings import Embedder
from acal.model.images import ImageEmbedder
from acal.model.spec import ModelSpec
from acal.model.training import train
from tests.model.campaigns import MOODS, TONE, simulate
from tests.model.pictures import tiny_encoder
from tests.model.test_images import Album

pytestmark = pytest.mark.slow

CAMPAIGN, UNSEEN = simulate(100, 16), simulate(30, 16, seed=1)
TEXTS = [text for (text,) in UNSEEN.texts]
SHARES = [f"p_{label}" for label in TONE.labels]
ORIGIN = Origin("a simulation", 100, 1600, 16, by_workload=False)


def two_camps():
    """Ten harsh annotators, made a step harsher still, and six mild ones."""
    votes = simulate(100, 200).everyone
    kept = np.r_[140:150, 50:56]
    votes = votes.select(np.isin(votes.annotator, kept))
    names = tuple(f"annotator-{n}@example.com" for n in range(200))
    harsh = votes.annotator >= 140
    return replace(votes, annotator_ids=names, label=np.maximum(votes.label - harsh, 0))


def mood_embedder(folder):
    """A sentence embedder that knows the moods, and no other word."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = {word: number for number, word in enumerate(["?", *MOODS])}
    tokenizer = Tokenizer(models.WordLevel(words, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    module = StaticEmbedding(tokenizer, np.eye(len(words), dtype=np.float32))
    SentenceTransformer(modules=[module]).save(str(folder), create_model_card=False)
    return str(folder)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A model, and its folder."""
    home = tmp_path_factory.mktemp("someone")
    spec, votes = ModelSpec("embeddings", embedder=mood_embedder(home / "words")), two_camps()
    model = train(CAMPAIGN.texts, [votes], spec, Embedder(spec.embedder, None))
    export(model, [votes], [TextField("body", "hypertext")], ORIGIN, home / "model")
    return model, home / "model"


@pytest.fixture
def folder(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(made[1], tmp_path / "model")


def test_it_predicts_as_the_campaigns_model_does(made, folder):
    table = load_model(folder).predict([*(f"<p>{text}</p>" for text in TEXTS), None])
    expected = made[0].predict([*UNSEEN.texts, ("",)])["tone"]
    np.testing.assert_allclose(table[SHARES], expected, atol=1e-9)
    assert table["informed"].tolist() == [True] * 30 + [False]
    assert (table["low_rude"] < table["p_rude"]).all()
    assert (table["p_rude"] < table["high_rude"]).all()


def test_a_camp_is_the_mean_of_its_annotators(made, folder):
    table = load_model(folder).predict(TEXTS, camps=True)
    head, logits = made[0].heads["tone"], made[0].logits(UNSEEN.texts)["tone"]
    for prefix, numbers in (("camp_a", range(140, 150)), ("camp_b", range(50, 56))):
        own = [head.personal(logits, [f"annotator-{n}@example.com"] * 30) for n in numbers]
        expected = np.mean(own, axis=0)
        np.testing.assert_allclose(table.filter(like=prefix), expected, atol=0.04)
    assert (table["camp_a_rude"] > table["camp_b_rude"]).all()


def test_the_folder_names_no_annotator_item_or_path(made, folder):
    everything = b"".join(path.read_bytes() for path in folder.rglob("*.*"))
    for secret in ("annotator-", "example.com", "item-", "someone", "soup"):
        assert secret.encode() not in everything
    assert "Camp A (10 annotators), Camp B (6 annotators)" in (folder / "README.md").read_text()


@pytest.mark.parametrize(
    ("given", "ids"),
    [
        ("good soup", [0]),
        (iter([("good soup",)]), [0]),
        ([{"body": "good soup", "item_id": "x"}], ["x"]),
        (pd.Series(["good soup"], ["x"]), ["x"]),
        (pd.DataFrame({"other": [1], "body": ["good soup"]}, [7]), [7]),
        ([], []),
    ],
)
def test_texts_come_in_any_usual_form(made, folder, given, ids):
    table = load_model(folder).predict(given)
    assert table["item_id"].tolist() == ids
    np.testing.assert_allclose(table[SHARES], made[0].predict([("good soup",)] * len(ids))["tone"])


@pytest.mark.parametrize("given", [[("two", "texts")], pd.DataFrame({"a": ["x"], "b": ["y"]})])
def test_other_columns_are_refused(folder, given):
    with pytest.raises(AcalError, match="reads 'body'"):
        load_model(folder).predict(given)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("source", "target"),
    [("in.csv", "out.csv"), ("in.jsonl", "out.parquet"), ("in.parquet", "out.jsonl")],
)
def test_a_file_gives_a_table_that_evaluate_reads(
    acal, folder, monkeypatch, source, target, streamed
):
    if streamed:
        monkeypatch.setattr(batches, "WHOLE_BYTES", 200)
        monkeypatch.setattr(batches, "ROWS_AT_ONCE", 7)
    ids = [f"={n:03}" for n in range(30)]
    items = pd.DataFrame({"id": ids, "comment": [f'{text}\n"so"' for text in TEXTS]})
    items.to_csv("in.csv", index=False, sep=";")
    items.to_json("in.jsonl", orient="records", lines=True)
    items.to_parquet("in.parquet")
    outcome = acal("predict", folder, source, "-o", target, "--camps")
    assert outcome.out == f"Wrote predictions for 30 items to {target}.\n", outcome.err
    assert "" not in outcome.err.splitlines()

    votes = UNSEEN.everyone
    answers = pd.DataFrame({"item_id": np.array(ids)[votes.item], "annotator_id": votes.annotator})
    answers["label"] = np.array(TONE.labels)[votes.label]
    direct = load_model(folder).predict(items["comment"].set_axis(ids))
    assert evaluate(answers, target).scores.js == pytest.approx(evaluate(answers, direct).scores.js)


@pytest.mark.parametrize("limit", [1, 10**6])
def test_lines_of_text_come_back_beside_their_predictions(acal, folder, monkeypatch, limit):
    monkeypatch.setattr(batches, "WHOLE_BYTES", limit)
    (folder.parent / "in.txt").write_text(
        "awful soup, really\n\n=lovely film\nawful soup, really\n"
    )
    acal("predict", folder, "in.txt", "-o", "out.csv")
    table = pd.read_csv("out.csv")
    assert table["body"].tolist() == ["awful soup, really", "'=lovely film", "awful soup, really"]
    assert table["p_rude"][0] == table["p_rude"][2] > table["p_rude"][1]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("predict", "model", "in.csv", "-o", "in.csv"), "one of the inputs"),
        (("predict", "model", "in.csv", "-o", "out.xls"), "End it in .csv"),
        (("predict", "model", "in.csv", "-o", "out.csv"), "--text-column"),
        (("predict", ".", "in.csv", "-o", "out.csv"), "no exported model"),
        (("train", "in.csv"), "-o FOLDER"),
        (("train", "in.csv", "-o", "."), "Name a new folder"),
        (("train", "in.csv", "-o", "in.csv"), "Name a new folder"),
        (("train", "in.csv", "-o", "out"), "nothing to learn"),
        (("train", "--model", "tinybert"), "Give FILE"),
    ],
)
def test_a_mistake_names_its_fix_and_writes_nothing(acal, folder, arguments, said):
    (folder.parent / "in.csv").write_text("item_id,annotator_id,label\n1,a,x\n1,b,y\n")
    outcome = acal(*arguments)
    assert (outcome.status, said in outcome.err) == (2, True), outcome.err
    assert {path.name for path in folder.parent.iterdir()} == {"in.csv", "model"}


def test_a_damaged_or_newer_folder_is_refused(folder):
    (folder / "README.md").write_text("The card is the user's to edit.")
    for path in set(folder.rglob("*.*")) - {folder / "README.md"}:
        whole = path.read_bytes()
        path.write_bytes(whole[:-1])
        with pytest.raises(AcalError, match=f"damaged.*{path.name}.*Copy the whole folder"):
            load_model(folder)
        path.unlink()
        with pytest.raises(AcalError, match=path.name):
            load_model(folder)
        path.write_bytes(whole)
    assert load_model(folder).questions == (TONE,)
    (folder / "acal-model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(AcalError, match="Upgrade acal"):
        load_model(folder)


@pytest.mark.parametrize("own_file", ["README.md", "notes.txt"])
def test_an_export_replaces_an_earlier_one_but_nothing_of_the_users(made, folder, own_file):
    arguments = made[0], [], [TextField("title", "text")], ORIGIN, folder
    export(*arguments)
    assert load_model(folder).columns == ("title",)
    (folder / own_file).write_text("Mine.")
    with pytest.raises(AcalError, match="in use"):
        export(*arguments)


def test_a_model_of_images_reads_them_from_files(acal, tmp_path):
    album, encoder = Album(), tiny_encoder(tmp_path / "encoder")
    items = [(f"tint/{40 * MOODS.index(text.split()[0])}",) for (text,) in CAMPAIGN.texts]
    embedder = Embedder("unused", None, images=ImageEmbedder(encoder, None, album, 1))
    model = train(items, [CAMPAIGN.everyone], ModelSpec(), embedder)
    export(model, [], [MediaField("image", "image")], ORIGIN, tmp_path / "model")
    expected = model.predict([("tint/0",), ("lost",)])["tone"]
    shutil.rmtree(encoder)
    (tmp_path / "a.png").write_bytes(album("tint/0"))
    (tmp_path / "in.csv").write_text("id,image\n1,a.png\n2,b.png\n")
    outcome = acal("predict", tmp_path / "model", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert "1 items got only the team's usual shares" in outcome.err
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")[SHARES], expected, atol=0.01)


@pytest.mark.usefixtures("with_encoder")
def test_a_model_from_a_file_works_with_no_pretrained_model_in_reach(acal, tmp_path, monkeypatch):
    from huggingface_hub import constants

    def table(campaign):
        votes = campaign.everyone
        kindness = pd.DataFrame({"item_id": votes.item, "annotator_id": votes.annotator})
        kindness["text"] = [campaign.texts[item][0] for item in votes.item]
        tone = kindness.assign(question="tone", label=np.array(TONE.labels)[votes.label])
        return pd.concat([tone, kindness.assign(question="kind", label=votes.label // 2)])

    monkeypatch.chdir(tmp_path)
    table(CAMPAIGN).to_csv("training.csv", index=False)
    table(UNSEEN).to_csv("test.csv", index=False)
    assert "tone: held-out JS" in acal("train", "training.csv", "-o", "model").out
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    (tmp_path / "model").rename("moved")
    assert acal("predict", "moved", "test.csv", "-o", "out.csv").status == 0
    for question in ("tone", "kind"):
        result = evaluate("test.csv", "out.csv", question=question)
        assert result.scores.js < 0.6 * result.prior.js
