"""Fine-tunes the network on soft labels, and keeps its best state on the validation items."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from acal.data.annotations import Indices, Mask, Text
from acal.model.encoders.network import Network
from acal.model.targets import Targets

_ITEMS_PER_STEP = 32
_MOST_STEPS = 4000
_FEWEST_STEPS = 8
_CHECKS = 6
_PATIENCE = 2
_ENCODER_RATE = 3e-4
_WORD_RATE = 1e-3
_HEAD_RATE = 1e-3
_RATES_SUIT_WIDTH = 128


def fine_tune(
    network: Network,
    texts: Sequence[Text],
    targets: Sequence[Targets],
    validation: Mask,
    epochs: float,
    seed: int,
) -> None:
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
