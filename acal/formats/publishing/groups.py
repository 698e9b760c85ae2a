"""The camps or other groups of annotators that an export is split by."""

from dataclasses import replace

import pandas as pd

from acal.analysis.camps import find_camps
from acal.analysis.groups import attribute_groups
from acal.data.annotations import Annotations
from acal.data.privacy import SMALLEST_GROUP
from acal.errors import AcalError
from acal.formats.cells import listing
from acal.formats.columns import lookup
from acal.formats.dataset import Dataset

CAMP = "camp"


def large_groups(dataset: Dataset, question: str) -> dict[str, list[str]]:
    """The annotators of each group that may be shown. The others are noted."""
    annotations = replace(dataset.annotations, annotators=dataset.attributes)
    group = _groups(annotations, question, dataset.by or CAMP)
    shown = group.dropna()
    # A camp tells nothing that its members' rows do not.
    if lookup(map(str, dataset.attributes.columns), dataset.by or CAMP):
        # Subtracting the groups from the team gives the rest, so that must not be small either.
        shown = group[dataset.publishable(group.to_frame()).notna().all(axis="columns")]
    if withheld := group.count() - shown.count():
        dataset.notes.append(
            f"So that no figure is of fewer than {SMALLEST_GROUP} annotators, {withheld:,} of "
            f"{len(group):,} are in no group on {question!r}."
        )
    if group.nunique() == 1:
        dataset.notes.append(f"On {question!r}, there is only one group by {dataset.by!r}.")
    return {str(name): list(own.index) for name, own in shown.groupby(shown, observed=True)}


def _groups(annotations: Annotations, question: str, by: str) -> pd.Series:
    """The group of everyone who answered the question. An attribute named "camp" wins."""
    attributes = annotations.annotators
    if column := lookup(map(str, attributes.columns), by):
        group = pd.Series(attribute_groups(attributes[column]), index=attributes.index)
    elif by.lower() in (CAMP, "camps"):
        group = find_camps(annotations, question).membership
    else:
        raise AcalError(
            f"Annotators have no attribute {by!r} to group them by. "
            f"Choose one of: {listing([CAMP, *attributes.columns], 20)}.",
            terminal="Attributes come from --annotator-info, or from the project.",
        )
    voters = annotations.rows(question)["annotator_id"].unique()
    return group.reindex(attributes.index[attributes.index.isin(voters)])
