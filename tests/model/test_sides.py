"""A simulated team of two camps, which take opposite sides on sarcasm and on friendly swearing."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from acal.api import load_model
from acal.data.annotations import Votes
from acal.data.fields import TextField
from acal.data.questions import Question
from acal.formats.model_export import Origin, export
from acal.model.perspective import Posterior, fit_perspectives, sides
from acal.model.spec import ModelSpec
from acal.model.training import train
from acal.model.versions import Versions
from tests.model.campaigns import THINGS
from tests.model.teams import overlap, team

TONE = Question("tone", ("neutral", "polite", "rude"))
SARCASM, SWEARING = "Sure, a truly stunning {}", "Bloody hell, I love this {}"
ANSWERS = {
    "We got the {} today": (0, 0),
    "Here is another {}": (0, 0),
    "Many thanks for your {}": (1, 1),
    "Please share that {}": (1, 1),
    "Get lost with your rotten {}": (2, 2),
    "Only fools want such a {}": (2, 2),
    SARCASM: (1, 2),
    SWEARING: (2, 1),
}
PEOPLE = tuple(f"annotator-{n}" for n in range(8))
UNSEEN = [SARCASM.format("poem"), SWEARING.format("poem")]


@pytest.fixture(scope="module")
def campaign():
    """Three answers a task, a tenth of them random."""
    rng, kinds = np.random.default_rng(0), list(ANSWERS) * 20
    texts = [(f"{kind.format(rng.choice(THINGS))} {n}",) for n, kind in enumerate(kinds)]
    item, person = np.divmod(np.arange(len(texts) * 8), 8)
    label = np.array([ANSWERS[kind] for kind in kinds])[item, person % 2]
    label = np.where(rng.random(len(item)) < 0.1, rng.integers(3, size=len(item)), label)
    ids = tuple(map(str, range(len(texts))))
    return texts, overlap(Votes(TONE, ids, PEOPLE, item, person, label), 3)


@pytest.fixture
def model(campaign, words):
    return train(campaign[0], [campaign[1]], ModelSpec(), words)


def test_a_small_team_has_its_sides_and_a_team_of_one_mind_has_none(campaign):
    found = sides(fit_perspectives(campaign[1]))
    assert {frozenset(side) for side in found[:2]} == set(
        map(frozenset, (PEOPLE[::2], PEOPLE[1::2]))
    )
    assert not sides(fit_perspectives(overlap(team(160, 8), 3)))


def test_a_saved_version_predicts_each_person_on_an_unseen_text(model, words, tmp_path):
    versions = Versions(tmp_path / "models")
    loaded = versions.load(versions.publish(model, {}), words)
    logits = loaded.logits([(text,) for text in UNSEEN])["tone"]
    rude = np.array([loaded.heads["tone"].personal(logits, [who] * 2)[:, 2] for who in PEOPLE])
    np.testing.assert_allclose(rude, [[0.03, 0.93], [0.93, 0.03]] * 4, atol=0.35)
    assert list(loaded.predict([("",)])) == ["tone"]


def test_an_exported_model_predicts_each_camp_on_an_unseen_text(campaign, words, tmp_path):
    class WordsAlone(ModelSpec):
        uses_embedder = False

    texts, votes = campaign
    model, origin = train(texts, [votes], WordsAlone(), words), Origin("a test", 1, 1, 8, False)
    export(model, [votes], [TextField("text", "text")], origin, tmp_path / "model")
    table = load_model(tmp_path / "model").predict(UNSEEN, camps=True)
    assert table["question"].tolist() == ["tone"] * 2
    rude = table[["camp_a_rude", "camp_b_rude"]].to_numpy()
    np.testing.assert_allclose(sorted(rude.tolist()), [[0.03, 0.93], [0.93, 0.03]], atol=0.2)
    np.testing.assert_allclose(rude.mean(axis=1), table["p_rude"], atol=0.06)


def test_a_files_texts_tell_what_a_camp_would_say_where_it_did_not_answer(campaign, tmp_path):
    texts, votes = campaign
    rows = {
        "item_id": votes.item,
        "text": [texts[item][0] for item in votes.item],
        "annotator_id": np.array(PEOPLE)[votes.annotator],
        "label": np.array(TONE.labels)[votes.label],
    }
    pd.DataFrame(rows).to_csv(tmp_path / "in.csv", index=False)
    command = ["export", "in.csv", "--format", "soft-labels", "--by", "camp", "-o", "out.csv"]
    run = [sys.executable, "-X", "importtime", "-m", "acal", *command]
    imports = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert " torch\n" not in imports
    table = pd.read_csv(tmp_path / "out.csv")
    table["kind"] = table["text"].str[:4]
    real = table.groupby(["kind", "group"])["share_rude"].transform("mean")
    silent = table["kind"].isin(["Sure", "Bloo"]) & (table["annotations"] == 0)
    assert silent.sum() >= 3
    assert (table["estimate_rude"] - real)[silent].abs().mean() < 0.2


@pytest.mark.parametrize("labels", [2, 12])
def test_groups_estimates_add_up_to_the_teams(labels):
    question = Question("q", tuple(map(str, range(labels))))
    votes = overlap(team(100, 9, question, split=2, strictness=2), 3)
    model, people = fit_perspectives(votes), votes.annotator_ids
    groups = people[:1], people[1:4], people[4:]
    parts = [len(group) * Posterior(model, votes, team=group).shares() for group in groups]
    np.testing.assert_allclose(sum(parts) / 9, Posterior(model, votes).shares(), atol=1e-5)
