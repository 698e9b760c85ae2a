"""The slow work beside the loop: training, embedding and scoring."""
