"""The weighted random sample that is imported of a large file, if the pool is the goal."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from hashlib import blake2b

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acal.analysis.slices import MOST_PARTS, item_slicing, slicing_columns, spelled
from acal.campaign.campaign import Campaign
from acal.campaign.pool import SOURCE_ID
from acal.campaign.settings.validation import SettingError, SettingName
from acal.data.annotations import POOL_WEIGHT, Floats, Indices
from acal.errors import AcalError, Note
from acal.formats.cells import listing, number, tidy
from acal.numbers import count
from acal.routing.budget import worst_case
from acal.routing.policy import Policy

USEFUL_TASKS = 10_000
"""A sample of a pool has about this many, unless its margin needs more."""
_SPARE = 3
"""Times the tasks that the margin needs at worst: people differ, skip, and may want it tighter."""
_SEED = b"pool"
"""Not the campaign's, which can change: every draw must give a row the same ticket."""


class SampleNote(Note):
    """What was drawn from a file, and from how many rows."""


def draw_sample(name: str, texts: pd.DataFrame, policy: Policy) -> tuple[Floats, SampleNote] | None:
    """Each row's weight, which is 0 unless it is drawn. None if all the rows are of use."""
    fewest = _SPARE * worst_case(policy.margin)
    if len(texts) <= max(USEFUL_TASKS, fewest):
        return None
    stratum = _strata(name, texts, policy.margin_by)
    sizes = np.bincount(stratum)
    drawn = np.minimum(sizes, np.maximum(np.round(USEFUL_TASKS * sizes / len(texts)), fewest))
    if drawn.sum() == len(texts):
        return None
    rank = pd.Series(_tickets(texts)).groupby(stratum).rank(method="first").to_numpy()
    weights = np.where(rank <= drawn[stratum], (sizes / drawn)[stratum], 0)
    apart = f", within each value of {policy.margin_by!r}" if policy.margin_by else ""
    return weights, SampleNote(
        f"The margin needs only a sample, so {count(drawn.sum(), 'task')} are drawn at random from "
        f"the {len(texts):,} rows of {name}{apart}. Each is weighted by the rows that it stands "
        "for, so prevalence speaks of the whole file."
    )


def _strata(name: str, texts: pd.DataFrame, by: str | None) -> Indices:
    if by is None:
        return np.zeros(len(texts), np.int64)
    cause = f"is no column of {name}"
    if column := spelled(by, texts):
        with suppress(AcalError):
            return item_slicing(texts[column]).part
        cause = f"has more than {MOST_PARTS} different values in {name}"
    usable = margin_columns(texts, ())
    fix = f"Use one of: {listing(usable, 20)}" if usable else "Add a column that groups the rows"
    raise SettingError(
        "The setting ",
        SettingName("margin_by"),
        f" names {by!r}, which {cause}. {fix}, or ask for the margin overall.",
    )


def _tickets(texts: pd.DataFrame) -> NDArray[np.uint64]:
    """By row: a hash of its id, or of all its cells unless each row has an id of its own."""
    has_ids = SOURCE_ID in texts and texts[SOURCE_ID].is_unique
    columns = (texts[name].tolist() for name in ([SOURCE_ID] if has_ids else sorted(texts.columns)))
    rows = ("\0".join(cells).encode(errors="replace") for cells in zip(*columns, strict=True))
    hashes = (int.from_bytes(blake2b(row, digest_size=8, salt=_SEED).digest()) for row in rows)
    return np.fromiter(hashes, np.uint64, len(texts))


def margin_columns(rows: pd.DataFrame, others: Collection[str]) -> list[str]:
    """Those that repeat a few values, for each of which a margin could be asked."""
    some = rows.sample(min(len(rows), USEFUL_TASKS), random_state=0)
    return slicing_columns(some, (SOURCE_ID, *others))


def is_sample(campaign: Campaign) -> bool:
    return any(weight(data) > 1 for data in campaign.pool.tasks["data"])


def weight(data: Mapping[str, object]) -> float:
    """How many rows of its file a task stands for."""
    return (POOL_WEIGHT in data and number(tidy(data[POOL_WEIGHT]))) or 1.0
