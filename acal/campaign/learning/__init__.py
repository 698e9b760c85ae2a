"""A campaign's model: its training job, and the embeddings, scores and predictions of the pool."""
