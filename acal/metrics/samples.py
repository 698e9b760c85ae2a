"""Which answers the headline figures rest on."""

from typing import Literal

import numpy as np
import pandas as pd

from acal.data.annotations import Mask
from acal.errors import AcalError

Sample = Literal["random", "all"]


def headline_rows(rows: pd.DataFrame, sample: Sample | None) -> Mask | None:
    """The rows of the random sample, or None if all are to count.

    By default it is used where there is one, since routing to dissenters biases the rest.
    """
    if sample not in (None, "random", "all"):
        raise AcalError(f"The sample is 'random' or 'all', not {sample!r}.")
    random = np.zeros(len(rows), dtype=bool)
    if "random" in rows:
        random = rows["random"].astype("boolean").to_numpy(dtype=bool, na_value=False)
    if sample == "random" and not random.any():
        raise AcalError(
            "No answer is marked as part of the random sample. Use --sample all, or a file that "
            "`acal export` wrote from a project with a random sample."
        )
    return random if sample != "all" and random.any() else None
