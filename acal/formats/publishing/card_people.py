"""The data card's sections on who the annotators were, and how they were treated."""

from collections.abc import Iterator, Sequence

import pandas as pd

from acal.analysis.groups import attribute_groups
from acal.analysis.privacy import SMALLEST_GROUP
from acal.data.annotations import PAIR
from acal.data.study import Study
from acal.formats.dataset import Dataset
from acal.formats.publishing.markdown import escape, table
from acal.formats.publishing.masking import without_emails

_UNKNOWN = "Not recorded."


def people_sections(dataset: Dataset) -> Iterator[str]:
    annotations = dataset.annotations
    study = annotations.study or Study()
    counts = dataset.long_table()[PAIR].drop_duplicates()["annotator_id"].value_counts()
    yield "## Annotators"
    yield (
        f"They gave from {counts.min():,} to {counts.max():,} annotations each (median "
        f"{counts.median():,.0f})." + " Their ids are pseudonyms." * dataset.pseudonymous
    )
    yield from map(escape, annotations.left_out_notes())
    yield from ("### Recruitment", escape(study.recruitment) or _UNKNOWN)
    yield from ("### Consent", *_consent(study, len(counts)))
    yield from ("### Pay", _pay(study))
    yield "### Make-up of the team"
    # Fuller counts than the rows give would show what was withheld from them.
    team = dataset.people
    if team.columns.empty:
        team = dataset.attributes.filter(items=study.survey).reindex(counts.index)
    if not team.columns.empty:
        yield table(("Attribute", "Annotators"), (_make_up(team[name]) for name in team))
        yield f"Groups of fewer than {SMALLEST_GROUP} people are withheld."
    else:
        yield "Not published."
    yield "### How they were chosen for each item"
    yield escape(annotations.routing) or _UNKNOWN
    if judges := escape(without_emails(", ".join(annotations.judges))):
        yield "## Use of models"
        yield (
            f"Labels from these models were used as a prior: {judges}. "
            "A prior can shape estimates, and which items people are asked about. The models' "
            "labels are never votes: they are in none of the rows or figures here."
        )


def _consent(study: Study, annotators: int) -> Iterator[str]:
    if study.consent:
        who = (
            "Annotators"
            if study.consented is None
            else f"{study.consented:,} of the {annotators:,} annotators"
        )
        yield f"{who} agreed to this text before they began:"
        yield f"> {escape(study.consent)}"
    else:
        yield _UNKNOWN
    if study.withdrew:
        yield f"People who withdrew, and whose answers are not here: {study.withdrew:,}."


def _pay(study: Study) -> str:
    if study.hourly_pay is None:
        return _UNKNOWN
    return escape(f"The median annotator earned {study.hourly_pay:,.2f} {study.currency} an hour.")


def _make_up(values: pd.Series) -> Sequence[str]:
    sizes = pd.Series(attribute_groups(values)).value_counts(sort=False)
    shown = sizes[sizes >= SMALLEST_GROUP]
    parts = [f"{name}: {size:,}" for name, size in shown.items()]
    if rest := len(values) - int(shown.sum()):
        parts.append(f"withheld or not given: {rest:,}")
    return escape(str(values.name)), escape("; ".join(parts))
