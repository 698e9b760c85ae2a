"""What a manager reads. Nothing here writes."""
