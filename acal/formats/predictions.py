"""A model's predicted distributions."""

from typing import Any

import pandas as pd

from acal.questions import Question


def read_predictions(source: Any, question: Question) -> pd.DataFrame:
    """Probabilities, indexed by item id, with a column per label in the question's order."""
    frame = source if isinstance(source, pd.DataFrame) else pd.read_csv(source, dtype=str)
    frame = frame.rename(columns=str).astype({"item_id": str}).set_index("item_id")
    return frame[list(question.labels)].astype(float)
