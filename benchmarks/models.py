"""How well the models predict unseen texts.

Usage: python -m benchmarks.models DATA_DIR
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from acal.analysis.evaluation import evaluate_votes
from acal.data.annotations import Annotations, Floats, Mask, Vectors
from acal.data.distributions import js_divergence, soft_labels
from acal.model.embeddings import Embedder
from acal.model.spec import ModelSpec
from acal.model.training import Model, train
from benchmarks.datasets import DATA_SETS, load, split
from benchmarks.replays import Bench, mean_and_spread, run_tables
from benchmarks.tables import publish, table

PAPERS_SPLITS = 5
INVERSE_PENALTIES = (0.25, 0.5, 1, 2, 4, 8, 16)
BASELINE = "MiniLM + logistic regression"
METHOD = "The figures are means over {} splits of the items, 80/10/10."
COMMAND = "`python -m benchmarks.models DATA_DIR --only {}`."


class Split:
    def __init__(self, data: Annotations, seed: int, embedder: Embedder) -> None:
        self.texts, self.votes, self.embedder = data.texts(), data.votes(), embedder
        self.training, self.validation, self.test = split(len(self.texts), seed)
        self.spec = ModelSpec(seed=seed, annotator_aware=DATA_SETS[data.title].has_people)
        self.known = self.votes.select(~self.test[self.votes.item])
        self.hidden = self.votes.select(self.test[self.votes.item])
        self.shares = soft_labels(self.votes.item_counts())

    def fit(self, spec: ModelSpec, team: dict[str, float] | None = None) -> Model:
        arguments = self.texts, [self.known], spec, self.embedder
        return train(*arguments, validation=self.validation, team=team)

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


def held_out_predictions(part: Split) -> dict[str, Floats]:
    """`acal train` weights annotators by workload, and a live campaign counts them equally."""
    features = part.embedder.embed_fields(part.texts).reshape(len(part.texts), -1)
    workloads = part.known.workloads()
    return {
        "constant prior": np.tile(part.shares[part.training].mean(axis=0), (len(features), 1)),
        BASELINE: logistic_regression(features, part.shares, part.training, part.validation),
        "`hybrid`, people weighted by workload": part.predict(part.fit(part.spec, workloads)),
        "`hybrid`, everyone counted equally": part.predict(part.fit(part.spec)),
    }


def all_splits(bench: Bench, name: str, count: int) -> list[Split]:
    data = load(bench.data_dir, name)
    return [Split(data, seed, bench.embedder) for seed in range(count)]


def quality(bench: Bench) -> None:
    [part], rows = all_splits(bench, "politeness", 1), []
    predictions = held_out_predictions(part)
    js = {m: js_divergence(p[part.test], part.shares[part.test]) for m, p in predictions.items()}
    for model, predicted in predictions.items():
        change, scores = js[model] - js[BASELINE], evaluate_votes(part.hidden, predicted)
        error = change.std(ddof=1) / np.sqrt(len(change))
        paired = "" if model == BASELINE else f"{change.mean():+.4f} ± {error:.4f}"
        rows.append([model, f"{scores.js:.4f}", paired, f"{scores.cross_entropy:.3f}"])
    publish(
        "model-quality",
        table(["politeness", "JS", "JS minus the regression's", "Cross-entropy"], rows)
        + f"\n\n{COMMAND.format('model-quality')} The {part.test.sum()} test items of one 80/10/10 "
        "split are scored against their vote shares, and ± is the standard error over those items.",
    )


def with_half_the_votes(part: Split) -> tuple[float, float]:
    """F1 and JS on the splits of `acal simulate`, which trains on the training items alone."""
    training = part.votes.select(part.training[part.votes.item])
    drawn = np.random.default_rng(part.spec.seed).permutation(len(training))
    half = training.select(drawn[: len(training) // 2])
    model = train(part.texts, [half], replace(part.spec, soft_labels="softmax"), part.embedder)
    result = evaluate_votes(part.hidden, part.predict(model), scale="softmax")
    return 100 * result.f1, result.js


def papers_scale(bench: Bench) -> None:
    scores = [
        bench.saved(f"softmax-{part.spec.seed}", with_half_the_votes, part)
        for part in all_splits(bench, "dices-990", PAPERS_SPLITS)
    ]
    f1, js = zip(*scores, strict=True)
    rows = [["*Target*", "at least 70", "at most 0.080"], ["The paper's best", "63.1", "0.098"]]
    rows.append(["`hybrid`", mean_and_spread(f1, 1), mean_and_spread(js)])
    publish(
        "model-softmax",
        f"{table(['dices-990', 'Macro F1', 'JS'], rows)}\n\n{COMMAND.format('model-softmax')} "
        f"{METHOD.format(PAPERS_SPLITS)} The model learns from a random half of the training "
        "annotations, and ± is the standard deviation.",
    )


if __name__ == "__main__":
    run_tables(__doc__, {"model-quality": quality, "model-softmax": papers_scale})
