"""Prediction and training against the libraries' best ordinary settings, in the same run.

Usage: python -m benchmarks.model_speed DATA_DIR

Everything runs on one thread and is timed in processor seconds. The peers need the packages
accelerate, onnx and onnxruntime.
"""

import io
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub
import numpy as np
import onnxruntime
import torch
import transformers
from sentence_transformers import SentenceTransformer
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from acal.data.annotations import Annotations, Floats, Vectors
from acal.data.distributions import js_divergence, soft_labels
from acal.model.embeddings import Embedder
from acal.model.hub import loading, locate
from acal.model.network import TOKENS_PER_FIELD, Network
from acal.model.spec import ModelSpec
from acal.model.training import Model, train
from benchmarks.datasets import load, split
from benchmarks.replays import Bench, run_tables
from benchmarks.tables import hardware, publish, table

SPEC = ModelSpec("tinybert", annotator_aware=False)
ONNX_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
TEXTS = {"convabuse": 1500, "politeness": 500}
BATCHES = (8, 32)
PRECISIONS = {"float32": torch.float32, "bf16": torch.bfloat16}
RUN_BY, INT8 = ("acal", "transformers", "ONNX Runtime"), "ONNX Runtime, int8"
Result = TypeVar("Result")
Run = Callable[[list[str], int], Any]
"""From texts and a batch size to an array with a row for each text."""


def timed(work: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    begun = time.process_time()
    result = work(*arguments)
    return time.process_time() - begun, result


def at_its_best(run: Run, strings: list[str]) -> tuple[float, Any]:
    """Texts a second, at the batch size that is quickest on a sample; and the output."""
    run(strings[:8], 8)
    size = min(BATCHES, key=lambda size: timed(run, strings[::16], size)[0])
    seconds, output = timed(run, strings, size)
    return len(strings) / seconds, output


def in_sorted_batches(name: str, limit: int, forward: Callable[[dict[str, Any]], Any]) -> Run:
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(name))

    def run(strings: list[str], size: int) -> Any:
        ids = tokenizer(strings, truncation=True, max_length=limit)["input_ids"]
        order, parts = np.argsort(list(map(len, ids))), []
        for rows in np.split(order, range(size, len(order), size)):
            batch = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="np")
            parts.append(forward({**batch, "token_type_ids": 0 * batch["input_ids"]}))
        return np.vstack(parts)[np.argsort(order)]

    return run


def by_torch(model: Any) -> Callable[[dict[str, Any]], Any]:
    @torch.inference_mode()
    def forward(batch: dict[str, Any]) -> Any:
        return model(**{k: torch.from_numpy(v) for k, v in batch.items()})[0].float().numpy()

    return forward


def by_onnx(path: str) -> Callable[[dict[str, Any]], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda batch: session.run(None, batch)[0]


def pooled(forward: Callable[[dict[str, Any]], Any]) -> Run:
    def mean(batch: dict[str, Any]) -> Vectors:
        sums = np.einsum("bt,btw->bw", batch["attention_mask"].astype("f4"), forward(batch))
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    return in_sorted_batches(SPEC.embedder, 256, mean)


def embedders() -> dict[str, Run]:
    folder, embedder = locate(SPEC.embedder), Embedder(SPEC.embedder, None)
    runs: dict[str, Run] = {}
    for name, precision in PRECISIONS.items():
        model = SentenceTransformer(str(folder)).to(precision)
        runs[f"sentence-transformers, {name}"] = lambda strings, size, model=model: model.encode(  # type: ignore[misc]
            strings, batch_size=size
        )
        bare = transformers.AutoModel.from_pretrained(folder, dtype=precision)
        runs[f"transformers, {name}"] = pooled(by_torch(bare))
    for name, file in (("float32", "model.onnx"), ("int8", "model_quantized.onnx")):
        path = huggingface_hub.hf_hub_download(ONNX_EMBEDDER, f"onnx/{file}")
        runs[f"ONNX Runtime, {name}"] = pooled(by_onnx(path))
    return runs | {"acal": lambda strings, _: embedder.embed(strings)}


def classifiers(scratch: Path) -> dict[str, Run]:
    runs: dict[str, Run] = {}
    for name, precision in PRECISIONS.items():
        forward = by_torch(stock_classifier(5).to(precision))
        runs[f"transformers, {name}"] = in_sorted_batches(SPEC.encoder, TOKENS_PER_FIELD, forward)
    names, path = ["input_ids", "attention_mask", "token_type_ids"], str(scratch / "tiny.onnx")
    example = torch.tensor([[1, 1, 1], [1, 1, 0]])
    torch.onnx.export(
        stock_classifier(5, attn_implementation="eager"),
        (example, example, 0 * example),
        path,
        input_names=names,
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
        dynamo=False,
    )
    runs["ONNX Runtime, float32"] = in_sorted_batches(SPEC.encoder, TOKENS_PER_FIELD, by_onnx(path))
    network = Network.pretrained(SPEC.encoder, fields=1, outputs=5)
    return runs | {"acal": lambda strings, _: network.outputs([(s,) for s in strings])}


def stock_classifier(labels: int, **options: Any) -> Any:
    classifier = transformers.AutoModelForSequenceClassification
    return classifier.from_pretrained(locate(SPEC.encoder), num_labels=labels, **options)


def prediction(bench: Bench) -> tuple[list[list[str]], str]:
    """Rows of each library at its quickest, and a sentence on the one run that loses precision."""
    strings = [s for name, count in TEXTS.items() for s in some_strings(bench, name, count)]
    frozen = fit(load(bench.data_dir, "convabuse"), replace(SPEC, kind="embeddings"), bench)

    def shares(vectors: Vectors) -> Floats:
        assert frozen.content.kernel
        return frozen.heads["label"].team(frozen.content.kernel.logits(vectors[:, None])["label"])

    with tempfile.TemporaryDirectory() as scratch, loading(SPEC.embedder):
        parts = {
            "Embedding (MiniLM)": embedders(),
            "Network (TinyBERT)": classifiers(Path(scratch)),
        }
    rows, rates, gaps = [], {}, {}
    for part, runs in parts.items():
        results = {name: at_its_best(run, strings) for name, run in runs.items()}
        exact = next(iter(results.values()))[1]
        for name, (rate, output) in results.items():
            is_vectors = output.shape[1] > 5
            gap = f"{np.abs(shares(output) - shares(exact)).max():.3f}" if is_vectors else ""
            rows.append([part, name, f"{rate:,.0f}", gap])
            rates[part, name], gaps[part, name] = rate, gap
    print(table(["Part", "Run by", "Texts a second", "Largest change in a share"], rows), "\n")

    def quickest(part: str, library: str) -> str:
        own = (rates[part, name] for name in parts[part] if library in name and name != INT8)
        return f"{max(own):,.0f}"

    int8 = next(iter(parts)), INT8
    return (
        [[f"{part}, texts a second", *(quickest(part, one) for one in RUN_BY)] for part in parts],
        f"With int8, ONNX Runtime embeds {rates[int8]:,.0f} texts a second, but moves a predicted "
        f"share by up to {gaps[int8]}.",
    )


def stock_training(data: Annotations, epochs: int, bf16: bool, scratch: str) -> float:
    """The validation JS of a `Trainer` that groups texts by length, at our batch size and rate."""
    shares = soft_labels(data.votes().item_counts())
    training, validation, _ = split(len(shares), 0)
    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(SPEC.encoder))
    ids = tokenizer(
        [text for (text,) in data.texts()], truncation=True, max_length=TOKENS_PER_FIELD
    )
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
        train_sampling_strategy="group_by_length",
        bf16=bf16,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=True,
    )
    trainer = transformers.Trainer(
        stock_classifier(shares.shape[1]),
        arguments,
        data_collator=transformers.DataCollatorWithPadding(tokenizer),
        train_dataset=[rows[item] for item in np.flatnonzero(training)],
        compute_loss_func=lambda out, labels, **_: torch.nn.functional.cross_entropy(
            out.logits, labels
        ),
    )
    with redirect_stdout(io.StringIO()):
        trainer.train()
    forward = in_sorted_batches(SPEC.encoder, TOKENS_PER_FIELD, by_torch(trainer.model.eval()))
    logits = forward([data.texts()[item][0] for item in np.flatnonzero(validation)], 64)
    return float(js_divergence(torch.tensor(logits).softmax(1).numpy(), shares[validation]).mean())


def training(bench: Bench) -> list[str]:
    data, rows, stock = load(bench.data_dir, "convabuse"), [], []
    fit(data, replace(SPEC, max_epochs=1), bench)  # So that no timing includes an import.
    with tempfile.TemporaryDirectory() as scratch, loading(SPEC.encoder):
        transformers.Trainer  # noqa: B018
        for name in PRECISIONS:
            seconds, js = timed(stock_training, data, SPEC.max_epochs, name == "bf16", scratch)
            rows.append([f"`transformers.Trainer`, {name}", f"{seconds:.1f} s", f"{js:.4f}"])
            stock.append(seconds)
    seconds, model = timed(fit, data, SPEC, bench)
    rows.append(["acal", f"{seconds:.1f} s", f"{model.heads['label'].validation_js:.4f}"])
    print(table(["Trained by", "Time", "Validation JS"], rows), "\n")
    return ["Fine-tuning TinyBERT", f"{seconds:.1f} s", f"{min(stock):.1f} s", ""]


def speed(bench: Bench) -> None:
    rows, int8 = prediction(bench)
    shown = table(["Work", *RUN_BY], [*rows, training(bench)])
    publish("model-speed", f"{shown}\n\n{int8}\nProcessor time, on one of {hardware()}.")


def fit(data: Annotations, spec: ModelSpec, bench: Bench) -> Model:
    votes = data.votes()
    _, validation, test = split(len(votes.item_ids), 0)
    known = votes.select(~test[votes.item])
    return train(data.texts(), [known], spec, bench.embedder, validation=validation)


def some_strings(bench: Bench, name: str, count: int) -> Sequence[str]:
    strings = list(dict.fromkeys(s for text in load(bench.data_dir, name).texts() for s in text))
    return [strings[at] for at in np.random.default_rng(0).permutation(len(strings))[:count]]


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        run_tables(__doc__, {"model-speed": speed})
