"""Texts get the pretrained models that read their language, unless others are named."""

import json

import pandas as pd
import pytest

from acal.campaign.learning.job import learn
from acal.model.language import in_english
from acal.model.spec import AUTO, MULTILINGUAL, ModelSpec
from acal.store.tasks import Task
from tests.campaign.stored_campaign import answer_tasks, stored_campaign


def numbered(text, count):
    return [(f"{text} ({number})",) for number in range(count)]


def english(count):
    return numbered("The soup was cold, and nobody came to ask.", count)


def german(count):
    return numbered("Die Suppe war kalt, und niemand hat nachgefragt.", count)


@pytest.mark.parametrize(
    "texts",
    [
        german(1) * 500,
        [("", "スープは冷めていました。")],
        [("Danke schön",), ("好的",), ("плохо",)],
        english(9_000) + german(1_000),
        [text for pair in zip(english(1_000), german(1_000), strict=True) for text in pair],
        [(source * 20, target) for (source,), (target,) in zip(english(9), german(9), strict=True)],
    ],
    ids=["repeated", "japanese", "short", "a tenth", "by turns", "a second field"],
)
def test_other_languages_are_noticed(texts):
    assert not in_english(texts)


@pytest.mark.parametrize(
    "texts",
    [
        [],
        [()],
        [("ok",), ("",), ("lol u r such a noob omg \ud83d",)],
        [("12345 67890 12345 67890",), ("https://example.org/a/b?c=1",)],
        english(10) + german(1),
        english(990) + german(10),
    ],
)
def test_english_and_what_is_no_language_pass(texts):
    assert in_english(texts)


@pytest.mark.parametrize("english", [True, False])
def test_models_that_are_named_stay(english):
    assert ModelSpec().for_language(english=english) == ModelSpec()


def test_a_network_that_reads_alone_is_multilingual_too():
    assert ModelSpec("tinybert", AUTO, AUTO).for_language(english=False).encoder == MULTILINGUAL


@pytest.mark.slow
@pytest.mark.parametrize("named", [{}, {"embedder": ModelSpec.embedder}])
def test_a_campaign_follows_an_import_in_another_language(tmp_path, named):
    attached = stored_campaign(tmp_path, 30, 4, named)
    answer_tasks(attached, range(30))
    learn(attached)
    first = attached.models.latest()
    assert first.model.content.embedder.name == ModelSpec.embedder

    with attached.store() as store:
        rows = enumerate(german(5), 31)
        store.tasks.add([Task(key=f"{n}.0", studio_id=n, data={"text": t}) for n, (t,) in rows])
    assert attached.models.latest().model.content.embedder.name == ModelSpec.embedder
    learn(attached)
    latest, wanted = attached.models.latest(), named.get("embedder", MULTILINGUAL)
    assert (latest.name == first.name) == bool(named)
    assert latest.model.content.embedder.name == wanted
    assert attached.models.embedder_of(attached.campaign()).name == wanted


@pytest.mark.slow
def test_a_model_from_a_german_file_understands_words_that_it_never_saw(
    acal, tmp_path, monkeypatch
):
    from acal import load_model

    monkeypatch.chdir(tmp_path)
    things = ["Das Essen", "Der Film", "Das Hotel", "Die Reise", "Der Kurs", "Das Konzert"]
    words = {
        "good": ["war gut", "war schön", "war toll", "gefiel mir sehr", "war ein Genuss"],
        "bad": ["war schlecht", "war mies", "war öde", "ärgerte mich", "war eine Zumutung"],
    }
    rows = [
        {"item_id": text, "annotator_id": person, "label": label, "text": text}
        for label, endings in words.items()
        for text in (f"{thing} {ending}." for thing in things for ending in endings)
        for person in "abc"
    ]
    pd.DataFrame(rows).to_csv("de.csv", index=False)
    trained = acal("train", "de.csv", "-o", "model", "--model", "embeddings")
    assert (trained.status, "Warning" in trained.err) == (0, False)
    unseen = ["Ausgezeichnet!", "Schrecklich!", "素晴らしかった。", "ひどかった。"]
    assert load_model("model").predict(unseen)["label"].tolist() == ["good", "bad"] * 2

    arguments = "--model", "embeddings", "--rounds", 1, "--seeds", 1, "--samples", "random"
    assert MULTILINGUAL in json.dumps(
        json.loads(acal("simulate", "de.csv", *arguments, "--json").out)
    )
