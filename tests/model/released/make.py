"""Writes this folder's model version and its predictions. Run it in a checkout of release 0.1.0:

PYTHONPATH=. python path/to/make.py
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from transformers import BertConfig, BertModel

from acal.model.spec import ModelSpec
from acal.model.training import train
from acal.model.versions import Versions
from tests.model.campaigns import MOODS, THINGS, WordEmbedder, simulate

HERE = Path(__file__).parent
TEXTS = [("awful soup",), ("a lovely, lovely hotel",), ("plain " * 200 + "good film",), ("",)]

with tempfile.TemporaryDirectory() as scratch:
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *MOODS, *THINGS]
    Path(scratch, "vocab.txt").write_text("\n".join(words))
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(words), num_hidden_layers=2, max_position_embeddings=64, **sizes
    )
    BertModel(config).save_pretrained(scratch)
    campaign, embedder = simulate(70, 5), WordEmbedder(Path(scratch, "cache"))
    model = train(campaign.texts, [campaign.sample(3)], ModelSpec(encoder=scratch), embedder)
    # So small a network learns nothing, and must still show in the predictions.
    model.fine_tuned.network.head.data.normal_(std=0.2)
    model = replace(model, spec=ModelSpec(encoder="tiny"), mixtures={"tone": (0.8, 0.5)})
    shutil.rmtree(HERE / "v0001", ignore_errors=True)
    name = Versions(Path(scratch, "models")).publish(model, {"answers": 210})
    shutil.copytree(Path(scratch, "models", name), HERE / name)
    expected = {"texts": TEXTS, "tone": model.predict(TEXTS)["tone"].tolist()}
    (HERE / "predictions.json").write_text(json.dumps(expected) + "\n")
