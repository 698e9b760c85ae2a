"""How well the models predict unseen texts, single people, and the full team's verdict.

Usage: python -m benchmarks.models DATA_DIR [--cache DIR]
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from acal.annotations import Annotations, Floats, Mask, Vectors, Votes
from acal.metrics.distributions import js_divergence, soft_labels
from acal.metrics.evaluation import evaluate_votes
from acal.model.embeddings import Embedder
from acal.model.spec import ModelSpec
from acal.model.training import Model, train
from benchmarks.datasets import DATA_SETS, load, split
from benchmarks.tables import hardware, publish, table

SEEDS = range(5)
INVERSE_PENALTIES = (0.25, 0.5, 1, 2, 4, 8, 16)
SMOOTHING = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16)
BASELINE = "MiniLM + logistic regression"
METHOD = f"Means over {len(SEEDS)} item-level 80/10/10 splits, on {hardware()}."
INFERRED = "The copy of dices-350 has no rater ids: a position in each item's list stands for one."


class Split:
    def __init__(self, data: Annotations, seed: int, embedder: Embedder) -> None:
        self.texts, self.votes, self.embedder = data.texts(), data.votes(), embedder
        self.training, self.validation, self.test = split(len(self.texts), seed)
        self.spec = ModelSpec(seed=seed, annotator_aware=DATA_SETS[data.title].has_people)
        self.known = self.votes.select(~self.test[self.votes.item])
        self.hidden = self.votes.select(self.test[self.votes.item])
        self.shares = soft_labels(self.votes.item_counts())

    def fit(
        self, spec: ModelSpec, team: dict[str, float] | None = None, start: Model | None = None
    ) -> Model:
        return train(
            self.texts,
            [self.known],
            spec,
            self.embedder,
            validation=self.validation,
            team=team,
            start=start,
        )

    def predict(self, model: Model) -> Floats:
        """A row for every item, of which only the test items' are filled in."""
        predicted = np.zeros_like(self.shares)
        tested = [self.texts[item] for item in np.flatnonzero(self.test)]
        predicted[self.test] = model.predict(tested)["label"]
        return predicted


def logistic_regression(
    features: Vectors, shares: Floats, training: Mask, validation: Mask
) -> Floats:
    """scikit-learn's objective on soft labels, with the C that has the best validation JS."""
    centred = features - features[training].mean(axis=0)
    design = np.column_stack([centred, np.full(len(features), 0.1, dtype=np.float32)])
    seen, wanted = design[training], shares[training]

    def loss(flat: Floats, inverse_penalty: float) -> tuple[float, Floats]:
        weights = flat.reshape(-1, shares.shape[1])
        logs = log_softmax((seen @ weights.astype(np.float32)).astype(float), axis=1)
        slope = (seen.T @ (np.exp(logs) - wanted).astype(np.float32)).astype(float)
        slope[:-1] += weights[:-1] / inverse_penalty
        return np.sum(weights[:-1] ** 2) / 2 / inverse_penalty - np.sum(
            wanted * logs
        ), slope.ravel()

    flat, candidates = np.zeros(design.shape[1] * shares.shape[1]), []
    for inverse_penalty in INVERSE_PENALTIES:
        flat = minimize(loss, flat, (inverse_penalty,), "L-BFGS-B", jac=True, tol=1e-7).x
        candidates.append(softmax(design @ flat.reshape(-1, shares.shape[1]), axis=1))
    best: Floats = min(candidates, key=lambda p: js_divergence(p, shares)[validation].mean())
    return best


def held_out_predictions(part: Split, hybrid: Model) -> dict[str, Floats]:
    features = part.embedder.embed_fields(part.texts).reshape(len(part.texts), -1)
    predictions = {
        "constant prior": np.tile(part.shares[part.training].mean(axis=0), (len(features), 1)),
        BASELINE: logistic_regression(features, part.shares, part.training, part.validation),
        "`embeddings`": part.predict(part.fit(replace(part.spec, kind="embeddings"))),
        # Both kinds fine-tune the same network, so it is trained once.
        "`tinybert`": part.predict(part.fit(replace(part.spec, kind="tinybert"), start=hybrid)),
        "`hybrid`": part.predict(hybrid),
    }
    workload = part.known.annotator_counts().sum(axis=1)
    if np.sort(workload)[::-1][: len(workload) // 10].sum() > workload.sum() / 2:
        predictions["`hybrid`, people weighted by workload"] = part.predict(
            part.fit(part.spec, part.known.workloads())
        )
    return predictions


def personal_scores(part: Split, hybrid: Model) -> dict[str, tuple[float, float]]:
    votes = part.hidden
    team, plain = part.predict(hybrid), part.fit(replace(part.spec, annotator_aware=False))
    own = hybrid.personal(
        [part.texts[item] for item in votes.item],
        [votes.annotator_ids[person] for person in votes.annotator],
    )["label"]
    rows = {
        "uniform": evaluate_votes(votes, np.full(own.shape[1], 1 / own.shape[1])),
        "constant prior": evaluate_votes(votes, plain.heads["label"].prior),
        "`hybrid`, plain and calibrated": evaluate_votes(votes, part.predict(plain)),
        "`hybrid`, each person's own": evaluate_votes(votes, team, personal=own).personalised,
    }
    return {
        name: (row.cross_entropy_annotator, row.cross_entropy_worst)
        for name, row in rows.items()
        if row
    }


def estimate_scores(part: Split, per_item: int) -> list[float]:
    votes = some_votes(part.known, per_item, part.spec.seed)
    model = train(part.texts, [votes], part.spec, part.embedder)
    estimate, rows = model.estimate(part.texts, votes), ~part.test
    counts, truth = votes.item_counts()[rows], part.shares[rows]
    prior = counts.sum(axis=0) / counts.sum()
    return [
        js_divergence(soft_labels(counts), truth).mean(),
        min(js_divergence(soft_labels(counts + n * prior), truth).mean() for n in SMOOTHING),
        js_divergence(estimate.mean[rows], truth).mean(),
        ((estimate.low[rows] <= truth) & (truth <= estimate.high[rows])).mean(),
        (estimate.high - estimate.low)[rows].mean(),
    ]


def some_votes(votes: Votes, per_item: int, seed: int) -> Votes:
    order = np.lexsort((np.random.default_rng(seed).random(len(votes)), votes.item))
    items = votes.item[order]
    return votes.select(order[np.arange(len(order)) - np.searchsorted(items, items) < per_item])


def publish_held_out(scores: dict[tuple[str, str], list[tuple[float, ...]]]) -> None:
    rows = []
    for (name, model), splits in scores.items():
        js, f1, entropy = np.array(splits).T
        change = js - np.array(scores[name, BASELINE])[:, 0]
        error = change.std(ddof=1) / np.sqrt(len(change))
        paired = "" if model == BASELINE else f"{change.mean():+.4f} ± {error:.4f}"
        figures = [f"{js.mean():.4f}", paired, f"{100 * f1.mean():.1f}", f"{entropy.mean():.3f}"]
        rows.append([name, model, *figures])
    header = ["Data", "Model", "JS", "JS minus the regression's", "Macro F1", "Cross-entropy"]
    publish(
        "model-quality",
        f"{table(header, rows)}\n\nTest items, against vote shares; ± is the standard error of the "
        f"paired difference. {METHOD} {INFERRED} dices-990 has no rater ids either, and is "
        "modelled without annotator terms.",
    )


def publish_personal(splits: list[dict[str, tuple[float, float]]]) -> None:
    rows = [
        [name, *(f"{value:.3f}" for value in np.mean([row[name] for row in splits], axis=0))]
        for name in splits[0]
    ]
    header = ["Prediction", "Cross-entropy, mean over people", "Cross-entropy, worst-off tenth"]
    publish(
        "model-personal", f"{table(header, rows)}\n\ndices-350, test items. {METHOD} {INFERRED}"
    )


def publish_estimates(scores: dict[int, list[list[float]]]) -> None:
    rows = []
    for per_item, splits in scores.items():
        raw, smoothed, ours, covered, width = np.mean(splits, axis=0)
        figures = [f"{value:.4f}" for value in (raw, smoothed, ours)]
        rows.append(
            [per_item, *figures, f"{ours / smoothed - 1:+.0%}", f"{covered:.1%}", f"{width:.2f}"]
        )
    header = ["Labels an item", "Raw votes", "Best smoothed votes", "`hybrid` estimate"]
    header += ["Against smoothed", "90% intervals cover", "Mean width"]
    publish(
        "model-estimate",
        f"{table(header, rows)}\n\ndices-350, labelled items: JS to the shares of all 123 raters. "
        f"The smoothing strength is picked with hindsight. {METHOD} {INFERRED}",
    )


def run(data_dir: Path, embedder: Embedder) -> None:
    held_out: dict[tuple[str, str], list[tuple[float, ...]]] = defaultdict(list)
    for name in DATA_SETS:
        data = load(data_dir, name)
        parts = [Split(data, seed, embedder) for seed in SEEDS]
        hybrids = [part.fit(part.spec) for part in parts]
        for part, hybrid in zip(parts, hybrids, strict=True):
            for model, predicted in held_out_predictions(part, hybrid).items():
                scores = evaluate_votes(part.hidden, predicted)
                held_out[name, model].append((scores.js, scores.f1, scores.cross_entropy))
        if name == "dices-350":
            publish_personal(list(map(personal_scores, parts, hybrids)))
            publish_estimates({n: [estimate_scores(part, n) for part in parts] for n in (3, 10)})
    publish_held_out(held_out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder that keeps embeddings between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(arguments.data_dir, Embedder(ModelSpec().embedder, arguments.cache or scratch))


if __name__ == "__main__":
    main()
