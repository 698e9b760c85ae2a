"""Which model to train."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

from acal.data.questions import SoftLabels
from acal.errors import AcalError

Kind = Literal["tinybert", "hybrid", "embeddings"]
IMAGE_ENCODER = "facebook/dinov2-small"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
AUTO = "auto"
"""As an encoder or an embedder, it stands for the one that reads the texts' language."""


@dataclass(frozen=True)
class ModelSpec:
    kind: Kind = "hybrid"
    encoder: str = "google/bert_uncased_L-2_H-128_A-2"
    """The network to fine-tune: a Hugging Face name or a folder."""
    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The frozen sentence embedder: a Hugging Face name or a folder."""
    annotator_aware: bool = True
    """False gives the paper's plain soft-label model, which ignores who voted."""
    soft_labels: SoftLabels = "shares"
    seed: int = 0
    max_epochs: int = 3
    """The most passes that fine-tuning makes over the labelled items."""

    def __post_init__(self) -> None:
        for name, value, choices in (
            ("model", self.kind, get_args(Kind)),
            ("soft-label scale", self.soft_labels, get_args(SoftLabels)),
        ):
            if value not in choices:
                raise AcalError(f"There is no {name} {value!r}. Use one of: {', '.join(choices)}.")

    def for_language(self, *, english: bool) -> Self:
        """With a model's name in place of each `AUTO`."""
        # In a hybrid the embedder does the reading, and fine-tuning it too would cost far more.
        encoder = ModelSpec.encoder if english or self.uses_embedder else MULTILINGUAL
        embedder = ModelSpec.embedder if english else MULTILINGUAL
        return replace(
            self,
            encoder=encoder if self.encoder == AUTO else self.encoder,
            embedder=embedder if self.embedder == AUTO else self.embedder,
        )

    @property
    def minds_annotators(self) -> bool:
        """The softmax of vote counts is no mean of people's answers, so it has no such terms."""
        return self.annotator_aware and self.soft_labels == "shares"

    @property
    def uses_encoder(self) -> bool:
        return self.kind != "embeddings"

    @property
    def uses_embedder(self) -> bool:
        return self.kind != "tinybert"

    @property
    def uses_words(self) -> bool:
        return self.kind == "hybrid"
