"""Other pretrained models: a multilingual embedder, and three families of encoder.

Usage: python -m benchmarks.model_encoders DATA_DIR

It downloads about 2.5 GB of models.
"""

import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations, Floats, Mask
from acal.formats.reading import read
from acal.metrics.distributions import js_divergence, soft_labels
from acal.model.embeddings import Embedder
from acal.model.language import MULTILINGUAL_EMBEDDER
from acal.model.spec import ModelSpec
from acal.model.training import Model, train
from acal.model.versions import Versions
from benchmarks.datasets import load
from benchmarks.replays import Bench, relative_change, run_tables
from benchmarks.tables import hardware, publish, table

FOLDS = 5
ENCODERS = (
    ModelSpec.encoder,
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
)
TRAINED, TESTED, MOST_CHARACTERS = 300, 150, 25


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
    folder = bench.data_dir / "dbdc3-ja"
    columns = ["context", "response"]
    data = read(folder / "annotations.csv", items=folder / "items.csv", text_columns=columns)
    dialogue = pd.factorize(data.items.index.str.rpartition("-").get_level_values(0))[0]
    fold = np.random.default_rng(0).permutation(dialogue.max() + 1)[dialogue] % FOLDS
    embedder = Embedder(MULTILINGUAL_EMBEDDER, bench.cache)
    spec = ModelSpec("embeddings", embedder=embedder.name, annotator_aware=False)
    scores = [
        errors(data, fitted(data, fold != n, spec, embedder), fold == n) for n in range(FOLDS)
    ]
    model, prior = np.array(scores).T
    rows = [
        ["constant prior", f"{prior.mean():.4f}", ""],
        ["`embeddings`, multilingual", f"{model.mean():.4f}", relative_change(model, prior)],
    ]
    publish(
        "model-languages",
        table(["Model", "JS", "Against the prior (95% interval)"], rows)
        + f"\n\ndbdc3-ja: {len(fold):,} turns of Japanese dialogues, with 30 answers each "
        f"(Higashinaka et al. 2017). {FOLDS} folds, split by dialogue, with `{embedder.name}`.",
    )


def encoders(bench: Bench) -> None:
    data = load(bench.data_dir, "convabuse")
    text = data.items["target_text"]
    short = np.flatnonzero((text.str.len() <= MOST_CHARACTERS) & ~text.duplicated())
    chosen, items = np.random.default_rng(0).permutation(short), np.arange(len(text))
    trained, tested = np.isin(items, chosen[:TRAINED]), np.isin(items, chosen[-TESTED:])
    rows = []
    for name in ENCODERS:
        model = fitted(data, trained, replace(ModelSpec("tinybert"), encoder=name), bench.embedder)
        with tempfile.TemporaryDirectory() as scratch:
            versions = Versions(scratch)
            loaded = versions.load(versions.publish(model, {}), bench.embedder)
        js, prior = errors(data, loaded, tested)
        few = tested & (np.cumsum(tested) <= 20)
        same = np.allclose(predicted(data, model, few), predicted(data, loaded, few))
        rows.append([f"`{name}`", f"{js:.4f}", f"{prior:.4f}", "yes" if same else "**no**"])
    publish(
        "model-encoders",
        table(["`encoder`", "JS", "The prior's", "Predicts the same once saved"], rows)
        + f"\n\nThe network alone, trained on {TRAINED} texts of convabuse of at most "
        f"{MOST_CHARACTERS} characters and tested on {TESTED} others; one split, on {hardware()}.",
    )


if __name__ == "__main__":
    run_tables(__doc__, {"model-languages": languages, "model-encoders": encoders})
