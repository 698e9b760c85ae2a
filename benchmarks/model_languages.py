"""What the multilingual embedder gains over the English one.

Usage: python -m benchmarks.model_languages DATA_DIR
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from acal.data.annotations import Annotations, Floats, Indices, Mask
from acal.data.distributions import js_divergence, soft_labels
from acal.formats.reader import read
from acal.model.embeddings import Embedder
from acal.model.language import in_english
from acal.model.spec import AUTO, ModelSpec
from acal.model.training import Model, train
from benchmarks.datasets import groups, load
from benchmarks.replays import Bench, relative_change, run_tables
from benchmarks.tables import excerpt, publish

FOLDS = 5


def fitted(data: Annotations, rows: Mask, spec: ModelSpec, embedder: Embedder) -> Model:
    votes = data.votes()
    known = votes.select(rows[votes.item])
    return train(data.texts(), [known], spec, embedder, team=known.workloads())


def errors(data: Annotations, model: Model, rows: Mask) -> tuple[float, float]:
    """The JS of the model and of its prior."""
    shares = soft_labels(data.votes().item_counts())[rows]
    prior = next(iter(model.heads.values())).prior
    return tuple(js_divergence(p, shares).mean() for p in (predicted(data, model, rows), prior))


def predicted(data: Annotations, model: Model, rows: Mask) -> Floats:
    texts = data.texts()
    return next(iter(model.predict([texts[row] for row in np.flatnonzero(rows)]).values()))


def languages(bench: Bench) -> None:
    turns = load(bench.data_dir, "dbdc3-ja")
    dialogue = groups(turns)
    reviews = read(Path(__file__).with_name("reviews.csv"))
    rows = [
        ["dbdc3-ja", *_by_embedder(turns, dialogue, bench)],
        ["reviews", *_by_embedder(reviews, np.arange(len(reviews.items)), bench)],
    ]
    header = ["Data", "The prior's JS", "English embedder", "`auto`", "Change (95% interval)"]
    publish("model-languages", excerpt(header, rows, header[-1:]))


def _by_embedder(data: Annotations, group: Indices, bench: Bench) -> list[str]:
    """The items of a group stay in one fold."""
    fold = np.random.default_rng(0).permutation(group.max() + 1)[group] % FOLDS
    named = ModelSpec("embeddings", annotator_aware=False)
    chosen = replace(named, embedder=AUTO).for_language(english=in_english(data.texts()))

    def scores(spec: ModelSpec) -> Floats:
        embedder = Embedder(spec.embedder, bench.cache)
        models = (fitted(data, fold != n, spec, embedder) for n in range(FOLDS))
        return np.array([errors(data, model, fold == n) for n, model in enumerate(models)]).T

    (english, prior), (auto, _) = scores(named), scores(chosen)
    return [*(f"{js.mean():.4f}" for js in (prior, english, auto)), relative_change(auto, english)]


if __name__ == "__main__":
    run_tables(__doc__, {"model-languages": languages})
