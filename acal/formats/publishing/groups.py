"""The camps or other groups of annotators that an export is split by."""

from dataclasses import replace

import pandas as pd

from acal.analysis.camps import find_camps
from acal.data.annotations import Annotations
from acal.errors import AcalError
from acal.formats.cells import listing
from acal.formats.columns import lookup
from acal.formats.dataset import Dataset
from acal.metrics.groups import attribute_groups
from acal.metrics.privacy import smallest_group

CAMP = "camp"


def large_groups(dataset: Dataset, question: str) -> dict[str, list[str]]:
    """The annotators of each group that may be shown. The others are noted."""
    annotations = replace(dataset.annotations, annotators=dataset.attributes)
    groups = _groups(annotations, question, dataset.by or CAMP)
    smallest = smallest_group(not dataset.pseudonymous)
    large = {name: own for name, own in groups.items() if len(own) >= smallest}
    if withheld := len(groups) - len(large):
        dataset.notes.append(
            f"Groups of fewer than {smallest} annotators are withheld: {withheld} on {question!r}."
        )
    if len(groups) == 1:
        dataset.notes.append(f"On {question!r}, there is only one group by {dataset.by!r}.")
    return large


def _groups(annotations: Annotations, question: str, by: str) -> dict[str, list[str]]:
    """Of those who answered the question. An attribute named "camp" wins."""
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
    voters = group[group.index.isin(annotations.rows(question)["annotator_id"])]
    return {str(name): list(own.index) for name, own in voters.groupby(voters, observed=True)}
