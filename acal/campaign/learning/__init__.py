"""The slow work beside the loop, and what it leaves: versions, scores and embeddings."""
