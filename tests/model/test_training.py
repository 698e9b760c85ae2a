from dataclasses import replace

import numpy as np
import pytest

from acal.data.distributions import js_divergence
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.spec import ModelSpec
from acal.model.training import train
from tests.model.campaigns import simulate

AWARE = ModelSpec("embeddings")
PLAIN = replace(AWARE, annotator_aware=False)


def error(model, campaign):
    return js_divergence(model.predict(campaign.texts)["tone"], campaign.shares).mean()


@pytest.mark.parametrize("items", [150, 1400], ids=["the exact kernel", "its approximation"])
def test_it_learns_what_the_text_says(words, items):
    campaign, unseen = simulate(items), simulate(seed=1)
    model = train(campaign.texts, [campaign.sample(4)], AWARE, words)
    head = model.heads["tone"]
    assert (len(model.content.kernel.landmarks) < items) == (items > 150)
    assert head.weight > 0.9
    assert head.validation_js < head.prior_js
    assert error(model, unseen) < js_divergence(head.prior, unseen.shares).mean() / 2


@pytest.mark.parametrize("spec", [AWARE, ModelSpec()], ids=["embeddings", "hybrid"])
def test_texts_that_say_nothing_leave_exactly_the_prior(words, spec):
    useless = 0
    for seed in range(10):
        campaign = simulate(40, 6, signal=0, seed=seed)
        model = train(campaign.texts, [campaign.sample(2)], spec, words)
        if not (head := model.heads["tone"]).weight:
            useless += 1
            np.testing.assert_allclose(model.predict([("lovely",)])["tone"][0], head.prior)
    assert useless >= 9


def test_a_historys_texts_teach_how_items_differ_but_not_how_common_a_label_is(words):
    campaign, earlier = simulate(), simulate(seed=1)
    votes = campaign.sample(2)
    votes = votes.select(votes.item < 10)
    harsher = replace(earlier.everyone, label=np.maximum(earlier.everyone.label - 1, 0))
    texts = {f"item-{n}": (f"{text} before",) for n, (text,) in enumerate(earlier.texts)}

    def trained(votes, texts):
        history = {"tone": harsher}
        return train(campaign.texts, [votes], AWARE, words, history=history, history_texts=texts)

    told, untold = trained(votes, texts), trained(votes, {})
    assert error(told, campaign) < 0.85 * error(untold, campaign)
    np.testing.assert_allclose(told.heads["tone"].prior, untold.heads["tone"].prior)
    assert len(told.heads["tone"].held_out) == 10
    other_fields = {name: (*text, "more") for name, text in texts.items()}
    assert error(trained(votes, other_fields), campaign) == error(untold, campaign)
    first = trained(votes.select(votes.item < 0), texts).predict(
        [("awful soup",), ("lovely soup",)]
    )
    assert first["tone"][0, 0] > first["tone"][1, 0] + 0.1


def test_it_undoes_routing_to_harsh_people(words):
    campaign, unseen = simulate(), simulate(seed=1)
    votes = campaign.sample(6, preference=1.2 * campaign.harshness)
    aware, plain = (train(campaign.texts, [votes], spec, words) for spec in (AWARE, PLAIN))
    assert error(aware, unseen) < 0.7 * error(plain, unseen)
    assert not plain.heads["tone"].leanings(votes.annotator_ids).any()


def test_the_team_decides_whose_answers_are_averaged(words):
    campaign = simulate()
    votes, mild, harsh = campaign.sample(6), "annotator-0", "annotator-29"
    teams = [[mild], [mild, harsh], {mild: 1, harsh: 3}, [harsh]]
    models = [train(campaign.texts, [votes], AWARE, words, team=team) for team in teams]
    rude = np.array([model.heads["tone"].prior[0] for model in models])
    assert rude[3] > rude[0] + 0.2
    np.testing.assert_allclose((rude - rude[0]) / (rude[3] - rude[0]), [0, 0.5, 0.75, 1], atol=0.01)


def test_unlabelled_items_are_never_embedded(words):
    campaign = simulate(60)
    votes = campaign.sample(3)
    train(campaign.texts, [votes.select(votes.item < 20)], AWARE, words)
    assert sorted(words.seen) == sorted(text for (text,) in campaign.texts[:20])


def test_validation_votes_teach_neither_the_prior_nor_the_leanings(words):
    campaign = simulate()
    votes, validation = campaign.sample(4), np.arange(150) < 40
    flipped = replace(votes, label=np.where(validation[votes.item], 2 - votes.label, votes.label))
    first, second = (
        train(campaign.texts, [v], AWARE, words, validation=validation).heads["tone"]
        for v in (votes, flipped)
    )
    np.testing.assert_array_equal(first.prior, second.prior)
    assert first.perspectives.answers.sum() == 110 * 4
    assert second.validation_js == second.prior_js > first.validation_js


def test_fields_stay_distinct(words):
    campaign = simulate()
    noise = simulate(seed=5).texts
    texts = [text + other for text, other in zip(campaign.texts, noise, strict=True)]
    model = train(texts, [campaign.sample(6)], AWARE, words)
    kind = model.predict([("lovely soup", "awful soup"), ("awful soup", "lovely soup")])["tone"]
    assert kind[0, 2] > kind[1, 2] + 0.3
    with pytest.raises(AcalError, match="2 text field"):
        model.predict([("lovely",)])


def test_it_learns_whether_two_fields_are_alike(words):
    rng = np.random.default_rng(0)
    votes = simulate(signal=0).sample(3)
    first, other = rng.integers(10**6, size=(2, 150))
    same = np.arange(150) % 2
    texts = [(f"w{a}", f"w{b}") for a, b in zip(first, np.where(same, first, other), strict=True)]
    model = train(texts, [replace(votes, label=2 * same[votes.item])], AWARE, words)
    alike, unlike = model.predict([("new", "new"), ("new", "other")])["tone"][:, 2]
    assert alike > 0.8 > 0.2 > unlike


def test_on_few_texts_a_hybrid_reads_pieces_of_words_and_fine_tunes_nothing(words):
    campaign = simulate()
    # No word comes twice, so neither this embedder nor whole words can tell anything.
    texts = [(text.replace(" ", ""),) for (text,) in campaign.texts]
    model = train(texts, [campaign.sample(4)], ModelSpec(), words)
    lovely, awful = model.predict([("lovelyday",), ("awfulday",)])["tone"][:, 2]
    assert lovely > awful + 0.3
    assert model.content.network is None


@pytest.mark.parametrize("spec", [AWARE, ModelSpec()], ids=["embeddings", "hybrid"])
def test_odd_questions_and_blank_texts_work(words, spec):
    campaign = simulate(80, 5)
    votes = campaign.sample(3)
    questions = [
        votes,
        replace(votes.select(votes.item > 30), question=replace(votes.question, name="some")),
        replace(votes.select(votes.item < 0), question=Question("none", ("a", "b"))),
        replace(votes, question=Question("same", ("a", "b", "c")), label=0 * votes.label),
        replace(votes, question=Question("only", ("a",)), label=0 * votes.label),
    ]
    texts = [("",), (" \n",), *campaign.texts[2:]]
    model = train(texts, questions, spec, words)
    predicted = model.predict([("",), (), ("lovely film",)])
    for question in questions:
        name = question.question.name
        np.testing.assert_allclose(predicted[name].sum(axis=1), 1)
        np.testing.assert_allclose(predicted[name][:2], [model.heads[name].prior] * 2)
        estimate = model.heads[name].posterior(model.logits(texts)[name], question).estimate()
        np.testing.assert_allclose(estimate.mean.sum(axis=1), 1)
        assert model.heads[name].concentration > 0
    assert predicted["some"][2, 2] > 0.5
    assert predicted["none"][2].tolist() == [0.5, 0.5]
    assert predicted["same"][2, 0] > 0.98
    assert model.heads["none"].validation_js is None
    assert model.predict([])["tone"].shape == (0, 3)


@pytest.mark.parametrize("kind", ["embeddings", "tinybert", "hybrid"])
@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_handful_of_votes_gives_the_prior(words, kind, count):
    campaign = simulate(10, 2)
    votes = campaign.sample(1).select(np.arange(count))
    model = train(campaign.texts, [votes], ModelSpec(kind), words)
    assert model.heads["tone"].weight == 0
    np.testing.assert_allclose(model.predict([("good",)])["tone"][0], model.heads["tone"].prior)


def test_the_softmax_scale_is_sharper(words):
    campaign = simulate()
    shares, softmax = (
        train(campaign.texts, [campaign.everyone], replace(AWARE, soft_labels=scale), words)
        for scale in ("shares", "softmax")
    )
    text = [("good soup",)]
    assert softmax.predict(text)["tone"][0, 2] > shares.predict(text)["tone"][0, 2] + 0.1


def test_a_wrong_setting_lists_the_choices():
    with pytest.raises(AcalError, match="tinybert, hybrid, embeddings"):
        ModelSpec("bert")
