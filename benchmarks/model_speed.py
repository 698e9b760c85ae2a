"""Training, prediction and embedding, against the libraries' stock ways in the same run.

Usage: python -m benchmarks.model_speed DATA_DIR

Everything runs on one thread and is timed in processor seconds. The stock trainer needs the
`accelerate` package.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from acal.annotations import Annotations, Floats, Text
from acal.metrics.distributions import js_divergence, soft_labels
from acal.model import sentences
from acal.model.embeddings import Embedder
from acal.model.hub import loading, locate
from acal.model.network import TOKENS_PER_FIELD
from acal.model.spec import ModelSpec
from acal.model.training import Model, train
from benchmarks.datasets import load, split
from benchmarks.tables import hardware, publish, table

SPEC = ModelSpec("tinybert", annotator_aware=False)
EPOCHS = (1, 2, 3)
TIMING = f"One thread, processor time, on {hardware()}."
Result = TypeVar("Result")


def timed(work: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[float, Result]:
    begun = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - begun, result


def stock_classifier(labels: int) -> tuple[Any, Any]:
    folder = locate(SPEC.encoder)
    with loading(SPEC.encoder):
        classifier = transformers.AutoModelForSequenceClassification
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        return classifier.from_pretrained(folder, num_labels=labels), tokenizer


def stock_training(texts: Sequence[Text], shares: Floats, epochs: int, scratch: Path) -> float:
    """The validation JS of a `Trainer` with dynamic padding, at our batch size and rate."""
    training, validation, _ = split(len(texts), 0)
    transformers.set_seed(0)
    model, tokenizer = stock_classifier(shares.shape[1])
    ids = tokenizer([text for (text,) in texts], truncation=True, max_length=TOKENS_PER_FIELD)
    rows = [
        {"input_ids": tokens, "labels": target}
        for tokens, target in zip(ids["input_ids"], shares.tolist(), strict=True)
    ]
    arguments = transformers.TrainingArguments(
        scratch,
        num_train_epochs=epochs,
        learning_rate=3e-4,
        per_device_train_batch_size=32,
        per_device_eval_batch_size=32,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=True,
    )
    trainer = transformers.Trainer(
        model,
        arguments,
        data_collator=transformers.DataCollatorWithPadding(tokenizer),
        train_dataset=[rows[item] for item in np.flatnonzero(training)],
        compute_loss_func=lambda out, labels, **_: torch.nn.functional.cross_entropy(
            out.logits, labels
        ),
    )
    with redirect_stdout(io.StringIO()):
        trainer.train()
        logits = trainer.predict([rows[item] for item in np.flatnonzero(validation)]).predictions
    predicted = torch.tensor(logits).softmax(dim=1).numpy()
    return float(js_divergence(predicted, shares[validation]).mean())


def fit(data: Annotations, spec: ModelSpec, embedder: Embedder) -> Model:
    votes = data.votes()
    _, validation, test = split(len(votes.item_ids), 0)
    known = votes.select(~test[votes.item])
    return train(data.texts(), [known], spec, embedder, validation=validation)


def training_row(data: Annotations, embedder: Embedder, scratch: Path) -> list[str]:
    """Each side's quickest schedule that reaches the best JS that both can reach."""
    shares = soft_labels(data.votes().item_counts())
    stock = [timed(stock_training, data.texts(), shares, epochs, scratch) for epochs in EPOCHS]
    fits = [timed(fit, data, replace(SPEC, max_epochs=epochs), embedder) for epochs in EPOCHS]
    ours = [(seconds, model.heads["label"].validation_js or np.inf) for seconds, model in fits]
    goal = max(min(js for _, js in runs) for runs in (stock, ours))
    (slow, slow_js), (quick, js) = (min(r for r in runs if r[1] <= goal) for runs in (stock, ours))
    return [
        f"Training to the same validation JS, {data.title}",
        f"{slow:.1f} s",
        f"{quick:.1f} s",
        f"{slow / quick:.1f}",
        f"JS {slow_js:.4f} and {js:.4f}; {EPOCHS[-1]} epochs take "
        f"{stock[-1][0]:.1f} s and {ours[-1][0]:.1f} s",
    ]


def prediction_row(model: Model, strings: list[str], title: str) -> list[str]:
    """`pipeline` runs our encoder under the library's own head, which costs as much as ours."""
    assert model.fine_tuned
    network, head = model.fine_tuned.network, model.heads["label"]
    classifier, tokenizer = stock_classifier(len(head.prior))
    classifier.bert.load_state_dict(network.encoder.state_dict())
    pipeline = transformers.pipeline("text-classification", classifier, tokenizer=tokenizer)
    options = {"batch_size": 32, "top_k": None, "truncation": True, "max_length": TOKENS_PER_FIELD}
    slow, _ = timed(pipeline, strings, **options)
    quick, predicted = timed(model.predict, [(string,) for string in strings])

    outputs = []
    with torch.inference_mode():
        for ids in network.tokens(strings[:200]):
            states = classifier.bert(torch.tensor([ids]), output_hidden_states=True).hidden_states
            features = torch.cat([states[-1][0, 0], states[-2][0].mean(dim=0)])
            outputs.append((features @ network.head[0].cpu() + network.bias.cpu()).numpy())
    expected = head.team(np.log(head.prior) + model.mixtures["label"][1] * np.array(outputs))
    gap = np.abs(expected - predicted["label"][:200]).max()
    note = f"probabilities within {gap:.0e} of the library's forward pass"
    return rate_row(f"`tinybert` prediction, {title}", len(strings), slow, quick, note)


def rate_row(work: str, count: int, slow: float, quick: float, note: str) -> list[str]:
    return [work, f"{count / slow:,.0f}/s", f"{count / quick:,.0f}/s", f"{slow / quick:.1f}", note]


class Int8Linear(torch.nn.Module):
    """A scale for each token and output. Weights keep 7 bits, or AVX2's sums overflow."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.scales, self.bias = linear.weight.detach().abs().amax(dim=1) / 63, linear.bias.detach()
        rounded = (linear.weight.detach() / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.zeros = torch.zeros(len(rounded), dtype=torch.int64)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        scale = torch.maximum(states.amax(1, keepdim=True), -states.amin(1, keepdim=True)) / 127
        rounded = torch.addcmul(torch.tensor(128.5), states, 1 / scale).to(torch.uint8)
        weights, output = (self.packed, self.scales, self.zeros, None), (1.0, 0, torch.float32)
        sums = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, *weights, *output, "none", [], ""
        )
        return torch.addcmul(self.bias, sums, scale, out=sums)


def embedding_rows(strings: list[str], title: str, frozen: Model, scratch: Path) -> list[list[str]]:
    with loading(SPEC.embedder):
        stock = SentenceTransformer(str(locate(SPEC.embedder)))
    embedder, rounded = Embedder(SPEC.embedder, scratch), sentences.SentenceEncoder(SPEC.embedder)
    for module in list(rounded.library.float().modules()):
        for name, child in list(module.named_children()):
            if isinstance(child, torch.nn.Linear):
                setattr(module, name, Int8Linear(child))
    for encode in (stock.encode, embedder.embed, rounded.encode):
        encode(["Load the model first."])
    slow, expected = timed(stock.encode, strings)

    def row(work: str, encode: Callable[[list[str]], Any]) -> list[str]:
        assert frozen.kernel
        quick, vectors = timed(encode, strings)
        ours, theirs = (
            frozen.heads["label"].team(frozen.kernel.logits(v[:, None])["label"])
            for v in (vectors, expected)
        )
        cosine, gap = np.sum(vectors * expected, axis=1).min(), np.abs(ours - theirs).max()
        note = f"lowest cosine {cosine:.4f}; probabilities within {gap:.3f}"
        return rate_row(f"{work}, {title}", len(strings), slow, quick, note)

    precision = "bf16" if sentences.has_native_bfloat16() else "float32"
    return [
        row(f"Embedding in {precision}", embedder.embed),
        row("Embedding again, from the cache", embedder.embed),
        row("Embedding in int8 (not used)", rounded.encode),
    ]


def serving_row(model: Model, strings: list[str], scratch: Path) -> list[str]:
    model = replace(model, embedder=Embedder(SPEC.embedder, scratch))
    model.predict([("Load the model first.",)])
    alone = np.median([timed(model.predict, [(string,)])[0] for string in strings[:20]])
    seconds, _ = timed(model.predict, [(string,) for string in strings[20:]])
    return [f"`{model.spec.kind}`", f"{1000 * alone:.1f} ms", f"{len(strings[20:]) / seconds:,.0f}"]


def some_strings(data: Annotations, count: int) -> list[str]:
    strings = list(dict.fromkeys(string for text in data.texts() for string in text))
    return [strings[at] for at in np.random.default_rng(0).permutation(len(strings))[:count]]


def run(data_dir: Path, scratch: Path) -> None:
    abuse, politeness = load(data_dir, "convabuse"), load(data_dir, "politeness")
    dices = replace(load(data_dir, "dices-990"), text_columns=("response",))
    embedder = Embedder(SPEC.embedder, scratch / "cache")
    # Trained first, so that no timing includes an import.
    hybrid = fit(abuse, replace(SPEC, kind="hybrid"), embedder)
    frozen = fit(abuse, replace(SPEC, kind="embeddings"), embedder)
    tiny = fit(abuse, replace(SPEC, max_epochs=1), embedder)
    stock_training(dices.texts()[:20], np.full((20, 3), 1 / 3), 1, scratch)

    rows = [training_row(data, embedder, scratch) for data in (abuse, dices)]
    for data, count in ((abuse, 500), (politeness, 300)):
        rows.append(prediction_row(tiny, some_strings(data, 2000), data.title))
        rows += embedding_rows(some_strings(data, count), data.title, frozen, scratch / data.title)
    rows.sort(key=lambda row: "T`E".index(row[0][0]))
    publish(
        "model-speed",
        table(["Work", "Stock", "acal", "Times as fast", "Check"], rows)
        + "\n\nStock is `transformers.Trainer` with dynamic padding, `transformers.pipeline` at "
        f"batch 32, and `SentenceTransformer.encode`. Rates count distinct texts. {TIMING}",
    )
    strings = some_strings(politeness, 220)
    served = [serving_row(m, strings, scratch / m.spec.kind) for m in (tiny, hybrid, frozen)]
    publish(
        "model-serving",
        table(["Model", "One text", "Texts a second, 200 at once"], served)
        + f"\n\nPredictions for politeness texts that are in no cache, without HTTP. {TIMING}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    data_dir = parser.parse_args().data_dir
    torch.set_num_threads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        run(data_dir, Path(scratch))


if __name__ == "__main__":
    main()
