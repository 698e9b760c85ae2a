"""The soft-label model, sentence embeddings and saved versions."""
