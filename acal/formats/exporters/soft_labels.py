"""Each item's votes as counts and shares, with their entropy."""

from pathlib import Path

import numpy as np
import pandas as pd

from acal.formats.release import Format, Release
from acal.formats.spreadsheet import write_csv
from acal.metrics.distributions import entropy, soft_labels
from acal.questions import Question


def write(release: Release, path: Path) -> None:
    parts = [_of_question(release, question) for question in release.annotations.questions]
    write_csv(pd.concat(parts, ignore_index=True), path)


def _of_question(release: Release, question: Question) -> pd.DataFrame:
    votes = release.annotations.votes(question.name)
    counts = votes.item_counts()
    answered = np.flatnonzero(counts.sum(axis=1))
    counts, shares = counts[answered], soft_labels(counts[answered])
    ids = release.annotations.items.index[answered]
    about = release.described(pd.DataFrame({"item_id": ids, "question": question.name}))
    parts = [
        about.assign(annotations=counts.sum(axis=1), entropy=entropy(shares)),
        pd.DataFrame(counts, columns=list(question.labels)).add_prefix("count_"),
        pd.DataFrame(shares, columns=list(question.labels)).add_prefix("share_"),
    ]
    table = pd.concat(parts, axis="columns")
    estimates = release.estimates.get(question.name)
    return table if estimates is None else table.join(estimates, on="item_id")


FORMAT = Format(
    "Each item's vote counts, shares and entropy", ".csv", write, holds_attributes=False
)
