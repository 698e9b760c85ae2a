"""Trains, exports and predicts on a CUDA GPU, and checks the result against the processor.

Usage: python -m benchmarks.model_gpu

It needs no download: the networks have the default models' shapes and random weights, and the
texts, pictures and answers are made up.
"""

import io
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import transformers as t
from PIL import Image

from acal.data.annotations import Floats, Text, Votes
from acal.data.distributions import js_divergence
from acal.data.fields import MediaField, TextField
from acal.data.questions import Question
from acal.model.embeddings import Embedder
from acal.model.exported import TeamHead, read_model, write_model
from acal.model.images import ImageEmbedder
from acal.model.spec import ModelSpec
from acal.model.training import train
from benchmarks.tables import table

WORDS = [f"word{n}" for n in range(300)]
TRAINED, COMPARED, PEOPLE = 1500, 200, 5
TIMED = {"texts": 200_000, "images": 2000}
QUESTION = Question("kind", ("a", "b", "c"))


def save_networks(folder: Path) -> None:
    torch.manual_seed(0)
    for name, width, layers, heads in (("encoder", 128, 2, 2), ("embedder", 384, 6, 12)):
        config = t.BertConfig(
            hidden_size=width,
            num_hidden_layers=layers,
            num_attention_heads=heads,
            intermediate_size=4 * width,
        )
        t.BertModel(config).save_pretrained(folder / name)
        special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        (folder / name / "vocab.txt").write_text("\n".join(special + WORDS))
    config = t.Dinov2Config(hidden_size=384, num_attention_heads=6, patch_size=14)
    t.Dinov2Model(config).save_pretrained(folder / "vision")
    t.BitImageProcessorPil().save_pretrained(folder / "vision")


def made_up(kind: str, count: int, folder: Path, seed: int) -> tuple[list[Text], Floats]:
    """Items, and the shares that they deserve. One word, or the colour, gives each away."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(3, size=count)
    items: list[tuple[str, ...]] = []
    for number, which in enumerate(classes):
        if kind == "texts":
            filler = rng.integers(3, len(WORDS), rng.integers(5, 40))
            items.append((" ".join(WORDS[word] for word in [which, *filler]),))
        else:
            colour = rng.integers(120, size=3) + 120 * (np.arange(3) == which)
            Image.new("RGB", (256, 256), tuple(colour)).save(file := io.BytesIO(), "JPEG")
            (path := folder / f"{seed}-{number}.jpg").write_bytes(file.getvalue())
            items.append((str(path),))
    return items, 0.1 + 0.7 * np.eye(3)[classes]


def answers(shares: Floats) -> Votes:
    item, annotator = np.divmod(np.arange(len(shares) * PEOPLE), PEOPLE)
    label = (np.random.default_rng(0).random((len(item), 1)) > shares.cumsum(1)[item, :-1]).sum(1)
    names = [tuple(map(str, range(count))) for count in (len(shares), PEOPLE)]
    return Votes(QUESTION, names[0], names[1], item, annotator, label)


def shares_of(model: Any, items: Sequence[Text]) -> Floats:
    return np.asarray(model.predict(items).filter(regex="^p_"))


def row(kind: str, folder: Path) -> list[str]:
    spec = ModelSpec(encoder=str(folder / "encoder"), embedder=str(folder / "embedder"))
    images = ImageEmbedder(str(folder / "vision"), None, lambda p: Path(p).read_bytes(), 1)
    embedder = Embedder(spec.embedder, None, images=images if kind == "images" else None)
    items, shares = made_up(kind, TRAINED, folder, seed=0)
    trained = train(items, [answers(shares)], spec, embedder)
    field = TextField("text", "text") if kind == "texts" else MediaField("image", "image")
    heads = [TeamHead.of(head, {}) for head in trained.heads.values()]
    write_model(folder / kind, trained.content, heads, [field], "")

    items, shares = made_up(kind, TIMED[kind], folder, seed=1)
    model = read_model(folder / kind)
    on_gpu = shares_of(model, items[:COMPARED])
    torch.cuda.reset_peak_memory_stats()
    begun = time.perf_counter()
    js = js_divergence(shares_of(model, items), shares).mean()
    rate, held = len(items) / (time.perf_counter() - begun), torch.cuda.max_memory_allocated()
    with patch("torch.cuda.is_available", return_value=False):
        on_processor = shares_of(read_model(folder / kind), items[:COMPARED])
    used = [part for part, factor in trained.content.used._asdict().items() if factor]
    return [
        f"{len(items):,} {kind}",
        ", ".join(used),
        f"{js:.4f} ({js_divergence(heads[0].prior, shares).mean():.4f})",
        f"{np.abs(on_gpu - on_processor).max():.3f}",
        f"{rate:,.0f}",
        f"{held / 1024**2:,.0f} MB",
    ]


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("There is no CUDA GPU here.")
    with tempfile.TemporaryDirectory() as scratch:
        save_networks(Path(scratch))
        rows = [row(kind, Path(scratch)) for kind in TIMED]
    header = ["Items", "Parts in use", "JS (the prior's)", "Largest gap to the processor"]
    print(
        table([*header, "Items a second", "GPU memory"], rows)
        + f"\n\nOne {torch.cuda.get_device_name()}, with PyTorch {torch.__version__}. The networks "
        "have the default models' shapes and random weights, and the items and answers are made "
        f"up. The gap is in a share, over {COMPARED} items.",
    )


if __name__ == "__main__":
    main()
