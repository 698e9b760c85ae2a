"""A look at an uploaded file of tasks before it is imported."""

from collections.abc import Sequence
from dataclasses import dataclass

from acal.campaign.imports import read_tasks
from acal.campaign.pool_sample import SampleNote
from acal.data.label_config import LabelConfig
from acal.errors import AcalError, Note
from acal.formats.cells import as_text
from acal.formats.layout import Layout
from acal.formats.placement import Placement
from acal.routing.policy import DEFAULT_POLICY, Policy
from acal.web.dashboard.sessions import Upload
from acal.web.dashboard.settings_form import titled

_EXAMPLES = 3


@dataclass(frozen=True)
class Look:
    placement: Placement
    problem: str = ""
    tasks: int = 0
    examples: Sequence[Sequence[tuple[str, str]]] = ()
    """Of each of the first tasks: each field's name, and what it shows."""
    hidden: Sequence[str] = ()
    notes: Sequence[Note] = ()
    is_sample: bool = False


def picked(values: Sequence[str]) -> Layout:
    """From the picker's lists, some of which may be undecided."""
    return Layout(texts=tuple(filter(None, values)))


def look_at(
    file: Upload, placement: Placement, config: LabelConfig, policy: Policy = DEFAULT_POLICY
) -> Look:
    if placement.undecided:
        fields = ", ".join(field.name for field in placement.undecided)
        return Look(placement, f"Choose the column that annotators should see as {fields}.")
    try:
        rows, notes = read_tasks(placement, config, policy)
    except AcalError as error:
        return Look(placement, file.without_folder(titled(error)).cause)
    extras = [name for name, kind in placement.fields if kind in ("extra", "any")]
    examples = [
        [(field.path, field.read(row)) for field in config.text_fields]
        + [(field.path, ", ".join(field.links(row))) for field in config.media_fields]
        + [(name, as_text(row[name])) for name in extras if row.get(name)]
        for row in rows[:_EXAMPLES]
    ]
    shown = placement.shown
    hidden = [name for name in placement.file.items(shown).columns if name not in shown]
    is_sample = any(isinstance(note, SampleNote) for note in notes)
    notes = list(map(file.without_folder, notes))
    return Look(placement, "", len(rows), examples, hidden, notes, is_sample)
