"""Other pretrained models: a multilingual embedder, and three families of encoder.

Usage: python -m benchmarks.model_encoders DATA_DIR

It downloads about 2.5 GB of models.
"""

import tempfile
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
from acal.model.versions import Versions
from benchmarks.datasets import groups, load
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
    turns = load(bench.data_dir, "dbdc3-ja")
    dialogue = groups(turns)
    reviews = read(Path(__file__).with_name("reviews.csv"))
    rows = [
        ["dbdc3-ja", *_by_embedder(turns, dialogue, bench)],
        ["reviews", *_by_embedder(reviews, np.arange(len(reviews.items)), bench)],
    ]
    header = ["Data", "The prior's JS", "English embedder", "`auto`", "Change (95% interval)"]
    publish(
        "model-languages",
        f"{table(header, rows)}\n\nThe `embeddings` model, over {FOLDS} folds. dbdc3-ja has "
        f"{len(dialogue):,} turns of Japanese dialogues with 30 answers each (Higashinaka et al. "
        f"2017), and is split by dialogue. The {len(reviews.items)} reviews are one-line texts in "
        "German, Spanish, Russian and Japanese, written and labelled by a language model.",
    )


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
