"""How far camps line up with what is known of the annotators."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis.groups import MOST_GROUPS, attribute_groups
from acal.data.annotations import Floats, Indices

SHUFFLES = 1999
RISK = 0.05


@dataclass(frozen=True)
class Alignment:
    attribute: str
    cramers_v: float
    """0 when the attribute says nothing of a person's camp, and 1 when it settles it."""
    p_value: float
    """How often shuffled camps line up as well."""
    lines_up: bool
    """Whether that is beyond chance, allowing for the number of attributes tried."""
    groups: dict[str, dict[str, int]]
    """Annotators by the attribute's value and camp."""

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def alignments(camp: pd.Categorical[str], attributes: pd.DataFrame) -> tuple[Alignment, ...]:
    """One for each attribute that forms groups, the closest first. Rows are annotators."""
    tables = {}
    for attribute in attributes:
        group = pd.Series(attribute_groups(attributes[attribute]))[camp.codes >= 0]
        sizes = group.value_counts()
        kept = group[group.isin(sizes.index[:MOST_GROUPS])].cat.remove_unused_categories()
        if (sizes > 1).sum() > 1 and len(set(camp.codes[kept.index])) > 1:
            tables[str(attribute)] = kept
    found = (
        _alignment(name, pd.Categorical(group), camp[group.index.to_numpy()], RISK / len(tables))
        for name, group in tables.items()
    )
    return tuple(sorted(found, key=lambda alignment: (alignment.p_value, -alignment.cramers_v)))


def _alignment(
    attribute: str, group: pd.Categorical[Any], camp: pd.Categorical[str], risk: float
) -> Alignment:
    rng, shape = np.random.default_rng(0), (len(group.categories), len(camp.categories))
    orders = chain([camp.codes], (rng.permutation(camp.codes) for _ in range(SHUFFLES)))
    cells = (np.ravel_multi_index((group.codes, codes), shape) for codes in orders)
    tables = np.array([np.bincount(one, minlength=np.prod(shape)).reshape(shape) for one in cells])
    values = _cramers_v(tables)
    p_value = float((values >= values[0] - 1e-12).mean())
    groups = {
        str(name): dict(zip(camp.categories, row, strict=True))
        for name, row in zip(group.categories, tables[0].tolist(), strict=True)
    }
    return Alignment(attribute, float(values[0]), p_value, p_value < risk, groups)


def _cramers_v(tables: Indices) -> Floats:
    tables = tables[:, :, tables[0].any(axis=0)]
    margins = np.outer(tables[0].sum(axis=1), tables[0].sum(axis=0))
    spread = (tables**2 / margins).sum(axis=(1, 2)) - 1
    return np.asarray(np.sqrt(np.maximum(spread, 0) / (min(margins.shape) - 1)))
