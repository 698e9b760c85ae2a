"""How well the default model predicts unseen texts, beside three simple rivals and the paper's.

Usage: python -m benchmarks.models DATA_DIR
"""

from copy import deepcopy

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.trainer_pt_utils import get_length_grouped_indices

from acal.analysis.evaluation import evaluate_votes, label_prior
from acal.analysis.rival import character_model, logistic_regression
from acal.data.annotations import Annotations, Floats, Indices, Text
from acal.data.distributions import cross_entropy, soft_labels
from acal.model.embeddings import Embedder
from acal.model.hub import locate
from acal.model.language import in_english
from acal.model.spec import AUTO, ModelSpec
from acal.model.training import train
from benchmarks.datasets import DATA_SETS, groups, load, split
from benchmarks.replays import Bench, mean_and_spread, run_tables
from benchmarks.tables import excerpt, publish

SIZES = {
    "convabuse": (300, 1000, None),
    "csc": (300, 1000, None),
    "politeness": (300, 1000, None),
    "dbdc3-ja": (300, None),
}
"""Training items; None stands for all."""
EPOCHS, FEWEST_STEPS, PATIENCE, RATE, BATCH = 4, 300, 4, 3e-4, 32
PAPERS_SPLITS = 5


class Contest:
    """Each model's predictions for a fifth of the groups, from `size` of the other items."""

    def __init__(self, data: Annotations, size: int | None, bench: Bench) -> None:
        texts, votes, group = data.texts(), data.votes(), groups(data)
        place = np.random.default_rng(0).permutation(group.max() + 1)[group]
        tested = np.flatnonzero(place / (group.max() + 1) >= 0.8)
        self.unseen = [texts[item] for item in tested]
        allowed = np.flatnonzero(~pd.Series(texts).isin(set(self.unseen)))
        taught = allowed[np.argsort(place[allowed], kind="stable")][:size]
        shares = soft_labels(votes.item_counts())
        self.texts, self.groups = [texts[item] for item in taught], place[taught]
        self.shares, self.truth = shares[taught], shares[tested]
        self._all_texts, self._votes = texts, votes.select(np.isin(votes.item, taught))
        self._spec = ModelSpec(embedder=AUTO).for_language(english=in_english(texts))
        self._embedder = Embedder(self._spec.embedder, bench.cache)

    def prior(self) -> Floats:
        return np.tile(label_prior(self._votes), (len(self.unseen), 1))

    def characters(self) -> Floats:
        return character_model(self.texts, self.shares, self.groups, self.unseen)

    def embeddings(self) -> Floats:
        known, unseen = (
            self._embedder.embed_fields(texts).reshape(len(texts), -1)
            for texts in (self.texts, self.unseen)
        )
        centre = known.mean(axis=0)
        return logistic_regression(known - centre, self.shares, self.groups, unseen - centre)

    def fine_tuned(self) -> Floats:
        """The library's own classifier, which reads two fields as a pair, at its best epoch."""
        torch.manual_seed(0)
        folder, shares = locate(self._spec.encoder), torch.tensor(self.shares, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(folder)
        model = AutoModelForSequenceClassification.from_pretrained(
            folder, num_labels=shares.shape[1]
        )

        def logits(texts: list[Text], rows: Indices) -> torch.Tensor:
            fields = map(list, zip(*(texts[row] for row in rows), strict=True))
            options = {"truncation": True, "max_length": 256, "padding": True}
            found: torch.Tensor = model(**tokenizer(*fields, **options, return_tensors="pt")).logits
            return found

        @torch.no_grad()
        def predicted(texts: list[Text], rows: Indices) -> Floats:
            return torch.cat([logits(texts, part) for part in _batches(rows)]).softmax(1).numpy()

        checked, taught = np.split(np.arange(len(shares)), [len(shares) // 10])
        lengths = [len("".join(self.texts[row])) for row in taught]
        epochs = max(EPOCHS, FEWEST_STEPS // len(_batches(taught)))
        optimiser = torch.optim.AdamW(model.parameters(), RATE, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(
            optimiser, 1, 0, epochs * len(_batches(taught))
        )
        least, best_epoch, best_state = np.inf, 0, {}
        for epoch in range(epochs):
            model.train()
            batches = _batches(taught[get_length_grouped_indices(lengths, BATCH)])
            for at in torch.randperm(len(batches)):
                rows = batches[at]
                torch.nn.functional.cross_entropy(logits(self.texts, rows), shares[rows]).backward()
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
            model.eval()
            loss = cross_entropy(self.shares[checked], predicted(self.texts, checked)).mean()
            if loss < least:
                least, best_epoch, best_state = loss, epoch, deepcopy(model.state_dict())
            elif epoch >= best_epoch + PATIENCE:
                break
        model.load_state_dict(best_state)
        return predicted(self.unseen, np.arange(len(self.unseen)))

    def hybrid(self) -> Floats:
        return self._ours(self._votes.workloads())

    def hybrid_for_equals(self) -> Floats:
        return self._ours(None)

    def _ours(self, team: dict[str, float] | None) -> Floats:
        model = train(self._all_texts, [self._votes], self._spec, self._embedder, team=team)
        return model.predict(self.unseen)["label"]

    def losses(self, model: str) -> list[float]:
        return [float(loss) for loss in cross_entropy(self.truth, getattr(self, model)())]


def _batches(rows: Indices) -> list[Indices]:
    return np.split(rows, range(BATCH, len(rows), BATCH))


def quality(bench: Bench) -> None:
    rows = []
    for name, sizes in SIZES.items():
        data = load(bench.data_dir, name)
        for size in sizes:
            contest = Contest(data, size, bench)
            models = (
                "prior",
                "characters",
                "embeddings",
                "fine_tuned",
                "hybrid",
                "hybrid_for_equals",
            )
            losses = [bench.saved(f"{name}-{size}-{m}", contest.losses, m) for m in models]
            change = np.subtract(losses[4], min(losses[1:4], key=np.mean))
            paired = f"{change.mean():+.3f} ± {change.std(ddof=1) / np.sqrt(len(change)):.3f}"
            *means, equals = (f"{np.mean(own):.3f}" for own in losses)
            rows.append([name, f"{len(contest.texts):,}", *means, paired, equals])
    header = ["Data", "Training items", "Prior", "Character n-grams", "Embeddings", "Fine-tuned"]
    header += ["`hybrid`", "`hybrid` minus the best rival", "`hybrid`, everyone counted equally"]
    shown = excerpt(header, rows, ["Prior", *header[-3:]], keep=lambda row: row[1] == "300")
    publish("model-quality", shown)


def with_half_the_votes(data: Annotations, seed: int, embedder: Embedder) -> tuple[float, float]:
    """F1 and JS on the splits of `acal simulate`, which trains on the training items alone."""
    texts, votes = data.texts(), data.votes()
    taught, _, tested = split(len(texts), seed)
    training = votes.select(taught[votes.item])
    drawn = np.random.default_rng(seed).permutation(len(training))
    has_people = DATA_SETS[data.title].has_people
    spec = ModelSpec(seed=seed, annotator_aware=has_people, soft_labels="softmax")
    model = train(texts, [training.select(drawn[: len(training) // 2])], spec, embedder)
    predicted = np.zeros((len(texts), len(votes.question.labels)))
    predicted[tested] = model.predict([texts[item] for item in np.flatnonzero(tested)])["label"]
    result = evaluate_votes(votes.select(tested[votes.item]), predicted, scale="softmax")
    return result.f1, result.js


def papers_scale(bench: Bench) -> None:
    data = load(bench.data_dir, "dices-990")
    scores = [
        bench.saved(f"softmax-{seed}", with_half_the_votes, data, seed, bench.embedder)
        for seed in range(PAPERS_SPLITS)
    ]
    f1, js = zip(*scores, strict=True)
    publish(
        "model-softmax",
        f"Its macro F1 is {mean_and_spread(f1, 3)} and its JS {mean_and_spread(js)}, against the "
        "paper's best of 0.631 and 0.098.",
    )


if __name__ == "__main__":
    run_tables(__doc__, {"model-quality": quality, "model-softmax": papers_scale})
