from dataclasses import replace

import numpy as np
import pytest

from acal.data.distributions import js_divergence, soft_labels
from acal.model.spec import ModelSpec
from acal.routing.simulation.experiment import (
    DEFAULT,
    PASSIVE,
    Combination,
    Protocol,
    Subset,
    batch_size,
    split,
)
from acal.routing.simulation.measures import entropy_alignment
from acal.routing.simulation.replay import replay, rounds
from acal.routing.strategies.base import names
from tests.routing.simulation.made_up import WordEmbedder, data_set, long_table

DATA = data_set()
TRAINING = split(DATA, 0).training
PROTOCOL = Protocol(rounds=3, batch_size=30, model=ModelSpec("embeddings"))


def collect(data, combination, protocol=PROTOCOL):
    """The (item id, annotator) pairs in the order chosen, and the last model."""
    *_, (votes, model) = rounds(split(data, 0).training, combination, protocol, 0, WordEmbedder())
    pairs = zip(votes.item, votes.annotator, strict=True)
    return [(votes.item_ids[item], person) for item, person in pairs], model


def relabelled(change):
    """The data with other labels for the pairs that `change` picks."""
    votes = DATA.votes
    changed = [
        change((votes.item_ids[i], a)) for i, a in zip(votes.item, votes.annotator, strict=True)
    ]
    return Subset(DATA.texts, replace(votes, label=(votes.label + changed) % 3))


@pytest.mark.parametrize(
    ("combination", "speeds"),
    [
        *((Combination(name, "random"), ()) for name in names("sample")),
        *((Combination("entropy", name), ()) for name in (*names("annotator"), "all")),
        (DEFAULT, ()),
        (DEFAULT, (1, 4)),
    ],
    ids=str,
)
def test_changing_uncollected_labels_changes_no_choice(combination, speeds):
    protocol = replace(PROTOCOL, speeds=speeds)
    chosen, model = collect(DATA, combination, protocol)
    assert model.heads["mood"].weight > 0
    assert collect(relabelled(lambda pair: pair not in chosen), combination, protocol)[0] == chosen


def test_changing_collected_labels_does():
    combination = Combination("entropy", "label-minority")
    chosen, _ = collect(DATA, combination)
    assert collect(relabelled(lambda pair: pair in chosen[::2]), combination)[0] != chosen


def test_the_split_and_the_papers_batch_size():
    parts = split(DATA, 0)
    assert [len(part.texts) for part in parts] == [40, 5, 5]
    assert sorted(i for part in parts for i in part.votes.item_ids) == sorted(DATA.votes.item_ids)
    assert batch_size(Protocol(), TRAINING) == 240 // 20
    assert batch_size(Protocol(), split(data_set(long_table(10, 30)), 0).training) == 8


def test_every_strategy_starts_from_the_same_warm_up():
    first, _ = collect(DATA, Combination("random", "random"))
    second, _ = collect(DATA, Combination("entropy", "panel"))
    assert first[:30] == second[:30]
    assert first[30:] != second[30:]


@pytest.mark.parametrize("speeds", [(), (1, 8)])
def test_a_sparse_data_set_is_used_up_and_nothing_is_invented(speeds):
    table = long_table().sample(frac=0.4, random_state=0)
    data = data_set(table)
    protocol = replace(PROTOCOL, rounds=50, speeds=speeds)
    training = split(data, 0).training
    *_, (votes, _) = rounds(training, Combination("margin", "panel"), protocol, 0, WordEmbedder())

    def triples(some):
        return sorted(zip(some.item, some.annotator, some.label, strict=True))

    assert triples(votes) == triples(training.votes)


def test_the_oracle_takes_whole_items():
    chosen, _ = collect(DATA, Combination("entropy", "all"))
    assert len(chosen) == 4 * 30 == 6 * len({item for item, _ in chosen})


def test_faster_people_give_more_answers():
    protocol = replace(PROTOCOL, rounds=1, speeds=(1, 1, 1, 1, 1, 20))
    chosen, _ = collect(DATA, Combination("random", "random"), protocol)
    assert np.bincount([person for _, person in chosen]).max() > 20


def test_the_round_with_the_best_validation_js_is_tested():
    combination, test = Combination("entropy", "random"), split(DATA, 0).test
    record = replay(DATA, combination, PROTOCOL, 0, WordEmbedder())
    best = int(np.argmin([point["validation"]["js"] for point in record["curve"]]))
    assert (record["best_round"], record["annotations_used"]) == (best, 30 * (best + 1))
    _, model = list(rounds(TRAINING, combination, PROTOCOL, 0, WordEmbedder()))[best]
    truth = soft_labels(test.votes.item_counts())
    expected = js_divergence(truth, model.predict(test.texts)["mood"]).mean()
    assert record["test"]["js"] == pytest.approx(expected)
    assert record["test"]["js"] < record["prior"]["js"]


def test_passive_learning_has_every_label():
    [point] = replay(DATA, PASSIVE, PROTOCOL, 0, WordEmbedder())["curve"]
    assert point["annotations"] == 240
    assert (point["votes_js"], point["estimate_js"]) == pytest.approx((0, 0), abs=1e-9)


def test_entropy_alignment():
    votes = data_set(long_table(10)).votes.select(np.arange(18))
    votes = replace(votes, label=np.array([0, 1, 2, 0, 0, 0] + [0, 0, 1, 1, 2, 2] + [1] * 6))
    alignment = entropy_alignment(votes.select(np.array([0, 1, 2, 6, 7, 12])), votes)
    assert alignment == {"entropy_too_high": 0, "entropy_too_low": pytest.approx(1 / 3)}
    mild = data_set(long_table(10, 12)).votes.select(np.arange(12))
    mild = replace(mild, label=np.array([1] + [0] * 11))
    assert entropy_alignment(mild.select(np.array([0, 1])), mild)["entropy_too_high"] == 1
