"""The slow work beside the loop: training, embedding, scoring and sharing predictions."""
