"""The fine-tuned encoder. Each text field is read alone, and one linear head joins them."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save
from tokenizers import Tokenizer
from torch import Tensor, nn

from acal.data.annotations import Floats, Indices, Mask, Text
from acal.model import bert
from acal.model.encoders import best_device, by_length, shortened
from acal.model.hub import loading, locate
from acal.model.targets import Targets

TOKENS_PER_FIELD = 128
_TOKENS_PER_BATCH = 2048
_TEXTS_PER_PASS = 4096

_ITEMS_PER_STEP = 32
_MOST_STEPS = 4000
_FEWEST_STEPS = 8
_CHECKS = 6
_PATIENCE = 2
_ENCODER_RATE = 3e-4
_WORD_RATE = 1e-3
_HEAD_RATE = 1e-3
_RATES_SUIT_WIDTH = 128


class Tokens:
    """Thread-safe. A long string keeps as many tokens of its end as of its beginning."""

    def __init__(self, tokenizer: Tokenizer, limit: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        self._limit, self._head, self._tail = limit, limit - limit // 2, limit // 2

    def __call__(self, strings: Sequence[str]) -> list[list[int]]:
        encoded = self.tokenizer.encode_batch_fast([shortened(s, self._limit) for s in strings])
        return [
            ids if len(ids) <= self._limit else ids[: self._head] + ids[len(ids) - self._tail :]
            for ids in (encoding.ids for encoding in encoded)
        ]


class Network(nn.Module):
    """Its outputs are changes to the prior's logits, all questions side by side."""

    def __init__(self, encoder: Any, tokenizer: Tokenizer, fields: int, outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        positions = getattr(encoder.config, "max_position_embeddings", 512)
        # RoBERTa and its kin number their positions from two.
        limit = min(TOKENS_PER_FIELD, positions if bert.is_plain_bert(encoder) else positions - 2)
        self.tokens = Tokens(tokenizer, limit)
        self.fields = fields
        self.head = nn.Parameter(torch.zeros(fields, 2 * encoder.config.hidden_size, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        # No dropout, so results depend on no random state that threads share.
        self.eval().to(best_device())

    @classmethod
    def pretrained(cls, name: str, fields: int, outputs: int) -> Network:
        folder = locate(name)
        with loading(name):
            from transformers import AutoModel, AutoTokenizer

            encoder = AutoModel.from_pretrained(folder, dtype=torch.float32)
            tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
            if tokenizer.get_vocab_size() <= len(tokenizer.get_added_tokens_decoder()):
                raise ValueError("it has no vocabulary")
            network = cls(encoder, tokenizer, fields, outputs)
            network.outputs([("test",) * fields])
        return network

    def files(self) -> dict[str, bytes]:
        settings = self.encoder.config.to_dict() | {"_name_or_path": ""}
        weights = {name: w.cpu().contiguous().clone() for name, w in self.state_dict().items()}
        return {
            "encoder.json": json.dumps(settings).encode(),
            "tokenizer.json": self.tokens.tokenizer.to_str().encode(),
            "network.safetensors": save(weights),
        }

    @classmethod
    def load(cls, name: str, read: Callable[[str], bytes]) -> Network:
        """From its `files`. `name` is that of the pretrained model, for messages."""
        with loading(name):
            from transformers import AutoConfig, AutoModel
            from transformers.initialization import no_init_weights

            weights, settings = load(read("network.safetensors")), json.loads(read("encoder.json"))
            with no_init_weights():  # Predictions wait while a new version loads.
                encoder = AutoModel.from_config(AutoConfig.for_model(**settings))
            fields, _, outputs = weights["head"].shape
            network = cls(encoder, Tokenizer.from_buffer(read("tokenizer.json")), fields, outputs)
            network.load_state_dict(weights)
        return network

    def tokenize(self, texts: Sequence[Text]) -> tuple[list[list[int]], Tensor]:
        """The distinct strings' tokens, and their positions by item and field."""
        seen: dict[str, int] = {}
        positions = [[seen.setdefault(string, len(seen)) for string in text] for text in texts]
        sequences = [ids or [0] for ids in self.tokens(list(seen))]
        return sequences, torch.tensor(positions, dtype=torch.int64).reshape(-1, self.fields)

    def forward(self, sequences: Sequence[Sequence[int]], positions: Tensor) -> Tensor:
        used, places = positions.unique(return_inverse=True)
        chosen = [sequences[position] for position in used.tolist()]
        batches = by_length(chosen, _TOKENS_PER_BATCH)
        features = torch.cat([self._features([chosen[at] for at in batch]) for batch in batches])
        order = torch.tensor([at for batch in batches for at in batch]).argsort()
        fields = features.index_select(0, order[places].flatten().to(features.device))
        return fields.reshape(len(positions), -1) @ self.head.flatten(0, 1) + self.bias

    def outputs(self, texts: Sequence[Text]) -> Floats:
        """Thread-safe."""
        result = np.empty((len(texts), len(self.bias)))
        with torch.inference_mode():
            for begin in range(0, len(texts), _TEXTS_PER_PASS):
                rows = slice(begin, begin + _TEXTS_PER_PASS)
                result[rows] = self(*self.tokenize(texts[rows])).cpu().numpy()
        return result

    def _features(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The first token's last state, beside the mean state of all tokens."""
        batch = bert.PackedBatch(sequences, self.bias.device)
        if bert.is_plain_bert(self.encoder):
            states = bert.hidden_states(self.encoder, batch, layers=-1)
            first = bert.first_token_state(self.encoder, batch, states)
        else:
            ids = batch.pad(batch.ids)
            states = self.encoder(input_ids=ids, attention_mask=batch.mask.long())[0]
            first = states[:, 0]
        return torch.cat([first, batch.mean(states)], dim=1)


def fine_tune(
    network: Network,
    texts: Sequence[Text],
    targets: Sequence[Targets],
    validation: Mask,
    epochs: float,
    seed: int,
) -> None:
    """On soft labels. It keeps the state that did best on the validation items."""
    taught, checked = np.flatnonzero(~validation), np.flatnonzero(validation)
    steps = int(np.clip(epochs * len(taught) / _ITEMS_PER_STEP, _FEWEST_STEPS, _MOST_STEPS))
    interval = max(math.ceil(steps / _CHECKS), min(steps, 2 * _FEWEST_STEPS))
    sequences, positions = network.tokenize(texts)
    loss = _Loss(targets, network.bias.device)

    def validation_loss() -> float:
        with torch.no_grad():
            return float(loss(network(sequences, positions[checked]), checked))

    optimisers = _optimisers(network)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / (1 + steps / 10), 1.1 * (1 - step / steps))
        )
        for optimiser in optimisers
    ]
    best, best_state, misses = validation_loss(), _state(network), 0
    batches = _batches(taught, np.random.default_rng(seed))
    for step, rows in zip(range(1, steps + 1), batches, strict=False):
        with torch.enable_grad():
            loss(network(sequences, positions[rows]), rows).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if step % interval == 0 or step == steps:
            if (current := validation_loss()) < best:
                best, best_state, misses = current, _state(network), 0
            elif (misses := misses + 1) >= _PATIENCE and step > steps / 2:
                break
    network.load_state_dict(best_state)


class _Loss:
    """Weighted cross-entropy, summed over the questions."""

    def __init__(self, targets: Sequence[Targets], device: torch.device) -> None:
        self._widths = [len(target.prior) for target in targets]
        anchor = np.log(np.concatenate([target.prior for target in targets]))
        weighted = np.hstack([target.weights[:, None] * target.shares for target in targets])
        weighted /= weighted.sum(axis=1).mean()
        self._anchor = torch.tensor(anchor, dtype=torch.float32, device=device)
        self._weighted = torch.tensor(weighted, dtype=torch.float32, device=device)

    def __call__(self, outputs: Tensor, rows: Indices) -> Tensor:
        parts = (outputs + self._anchor).split(self._widths, dim=1)
        log_shares = torch.cat([part.log_softmax(dim=1) for part in parts], dim=1)
        return -(self._weighted[torch.from_numpy(rows)] * log_shares).sum(dim=1).mean()


def _optimisers(network: Network) -> list[torch.optim.Optimizer]:
    # Wider and deeper encoders need the gentler rates that they are usually given.
    gentleness = min(1.0, _RATES_SUIT_WIDTH / network.encoder.config.hidden_size) ** 1.5
    words = network.encoder.get_input_embeddings()
    on_cpu = network.bias.device.type == "cpu"
    # Most of a small encoder is its word table, of which a step touches a few rows.
    words.sparse = on_cpu and type(words) is torch.nn.Embedding
    inner = [weight for weight in network.encoder.parameters() if weight is not words.weight]
    word_optimiser = torch.optim.SparseAdam if words.sparse else torch.optim.Adam
    return [
        torch.optim.AdamW(
            [
                {"params": inner, "lr": _ENCODER_RATE * gentleness},
                {"params": [network.head, network.bias], "lr": _HEAD_RATE},
            ],
            weight_decay=0.01,
            fused=on_cpu,
        ),
        word_optimiser([words.weight], lr=_WORD_RATE * gentleness),
    ]


def _batches(rows: Indices, rng: np.random.Generator) -> Iterator[Indices]:
    while True:
        yield from np.array_split(rng.permutation(rows), math.ceil(len(rows) / _ITEMS_PER_STEP))


def _state(network: Network) -> dict[str, Tensor]:
    return {name: weight.clone() for name, weight in network.state_dict().items()}
