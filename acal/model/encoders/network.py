"""The fine-tuned encoder. Each text field is read alone, and one linear head joins them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from acal.data.annotations import Floats, Text
from acal.model.encoders import bert
from acal.model.encoders.hardware import best_device
from acal.model.encoders.tokens import Tokens, by_length
from acal.model.hub import loading, locate

TOKENS_PER_FIELD = 128
_TOKENS_PER_BATCH = 2048
_TEXTS_PER_PASS = 4096


class Network(nn.Module):
    """Its outputs are changes to the prior's logits, all questions side by side."""

    def __init__(self, encoder: Any, tokenizer: Tokenizer, fields: int, outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        positions = getattr(encoder.config, "max_position_embeddings", 512)
        # RoBERTa and its kin number their positions from two.
        limit = min(TOKENS_PER_FIELD, positions if bert.is_plain_bert(encoder) else positions - 2)
        self.tokens = Tokens(tokenizer, limit, tail=limit // 2)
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

    def save(self, folder: Path) -> None:
        settings = self.encoder.config.to_dict() | {"_name_or_path": ""}
        (folder / "encoder.json").write_text(json.dumps(settings), encoding="utf-8")
        self.tokens.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        weights = {name: w.cpu().contiguous().clone() for name, w in self.state_dict().items()}
        save_file(weights, folder / "network.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Network:
        with loading(str(folder)):
            from transformers import AutoConfig, AutoModel
            from transformers.initialization import no_init_weights

            settings = json.loads((folder / "encoder.json").read_text(encoding="utf-8"))
            with no_init_weights():  # Predictions wait while a new version loads.
                encoder = AutoModel.from_config(AutoConfig.for_model(**settings))
            weights = load_file(folder / "network.safetensors")
            fields, _, outputs = weights["head"].shape
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            network = cls(encoder, tokenizer, fields, outputs)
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
        batch = bert.Batch(sequences, self.bias.device)
        if bert.is_plain_bert(self.encoder):
            states = bert.hidden_states(self.encoder, batch, layers=-1)
            first = bert.first_token_state(self.encoder, batch, states)
        else:
            ids = batch.pad(batch.ids)
            states = self.encoder(input_ids=ids, attention_mask=batch.mask.long())[0]
            first = states[:, 0]
        return torch.cat([first, batch.mean(states)], dim=1)
