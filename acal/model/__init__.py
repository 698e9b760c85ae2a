"""The content and perspective models, embeddings, and saved versions. Only this imports torch."""
