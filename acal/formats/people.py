"""What is known about annotators."""

from typing import Any

import pandas as pd


def read_annotator_info(source: Any) -> pd.DataFrame:
    """A table of attributes, indexed by annotator id or email."""
    return pd.read_csv(source, dtype=str, index_col=0)
