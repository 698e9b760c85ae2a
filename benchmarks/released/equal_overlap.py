# mypy: ignore-errors
"""Equal overlap under the first release's model, which is the baseline of routing.

Run it with the Python of a checkout of 0be19d4, from that checkout:

    python PATH/TO/equal_overlap.py DATA_DIR CACHE_DIR > PATH/TO/equal-overlap.json

Where the team did not rate everything, that release measures no estimate. There the model's own
posterior predicts each item's remaining raters, as `acal simulate` does today.
"""

import json
import sys
from pathlib import Path

import numpy as np
from acal.formats.reading import read
from acal.model.crowd import normal_crowd
from acal.model.effects import Ballots, ItemEffects

from acal.analysis.distributions import js_divergence, soft_labels
from acal.model.embeddings import Embedder
from acal.model.spec import ModelSpec
from acal.routing.simulation import measures
from acal.routing.simulation.experiment import Combination, Protocol, replayable, split
from acal.routing.simulation.replay import rounds

ANSWERS = {
    "dices-350": 10,
    "two-guidelines": 7,
    "dbdc3-en": 5,
    "dbdc3-ja": 5,
    "csc": 3,
    "convabuse": 2,
}
MOST_ITEMS = 400


def own_raters_js(model, votes, training):
    head, everything = model.heads["label"], training.votes
    people = len(votes.annotator_ids)
    heard = np.isin(
        everything.item * people + everything.annotator, votes.item * people + votes.annotator
    )
    leanings, counts = head.leanings(votes.annotator_ids), votes.item_counts().astype(float)
    effects = ItemEffects(Ballots(votes), head.centres(head.held_out), head.covariance)
    effects.settle(leanings)
    rest, roots = Ballots(everything.select(~heard)), np.linalg.cholesky(effects.uncertainty)
    draws = normal_crowd(np.eye(counts.shape[1]), 32)
    for draw in draws if len(rest.items) else ():
        logits = (effects.mean + roots @ draw)[rest.items]
        counts[rest.items] += rest.expected(logits, leanings) / len(draws)
    return float(js_divergence(soft_labels(everything.item_counts()), soft_labels(counts)).mean())


def run(data, answers, seed, embedder):
    training, _, test = split(data, seed)
    protocol = Protocol(
        rounds=answers - 1,
        batch_size=len(training.texts),
        model=ModelSpec("embeddings"),
        min_annotations=answers,
        max_annotations=answers,
    )
    curve = []
    for votes, model in rounds(training, Combination("random", "random"), protocol, seed, embedder):
        js = measures.team_estimate(model, votes, training)["estimate_js"]
        personal = measures.scores(model, test, "shares", personal=True)["personalised"]
        js = own_raters_js(model, votes, training) if js is None else js
        curve.append({"estimate_js": js, **{k: v for k, v in personal.items() if "worst" in k}})
    return curve


if __name__ == "__main__":
    folder, embedder = Path(sys.argv[1]), Embedder(ModelSpec.embedder, sys.argv[2])
    results = {}
    for name, answers in ANSWERS.items():
        path = folder / name
        data = replayable(
            read(path / "annotations.csv", items=path / "items.csv", question="label")
        )
        data = data.subset(np.arange(min(len(data.texts), MOST_ITEMS)))
        curves = [run(data, answers, seed, embedder) for seed in range(10)]
        results[name] = {
            key: [[round(point[key], 5) for point in curve] for curve in curves]
            for key in curves[0][0]
        }
    print(json.dumps(results))
