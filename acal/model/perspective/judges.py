"""Outside models' labels as sources. They move the prior of an item, and are never votes."""

from collections.abc import Sequence

import numpy as np

from acal.data.annotations import Floats, Judges, Mask
from acal.model.perspective.model import Perspectives
from acal.model.perspective.priors import Sources

_PREFIX, _LIKELIEST = "judge:", "likeliest of judge:"


def judge_sources(judges: Judges | None, item_ids: Sequence[str]) -> dict[str, Floats]:
    if judges is None:
        return {}
    if judges.item_ids != tuple(item_ids):
        judges = judges.for_items(item_ids)
    rows = np.where(judges.covered[..., None], judges.probabilities, np.nan)
    sources = {}
    for name, given in zip(judges.names, rows, strict=True):
        sources[_PREFIX + name] = given
        # A judge that is right when sure can be wrong when unsure, which one slope cannot hold.
        if (given.max(axis=1) < 1).any():
            likeliest = np.eye(given.shape[1])[np.nan_to_num(given).argmax(axis=1)]
            sources[_LIKELIEST + name] = likeliest + 0 * given
    return sources


def judged_items(sources: Sources, items: int) -> Mask:
    labelled = [~np.isnan(rows[:, 0]) for name, rows in sources.items() if name.startswith(_PREFIX)]
    return np.asarray(np.any([np.zeros(items, dtype=bool), *labelled], axis=0))


def judge_trust(model: Perspectives, judges: Judges) -> dict[str, float]:
    """By judge, from 0 to 1: the part of the differences between items that is put down to it."""
    trust = model.trust(judge_sources(judges, judges.item_ids))
    return {name: trust[_PREFIX + name] + trust.get(_LIKELIEST + name, 0) for name in judges.names}
