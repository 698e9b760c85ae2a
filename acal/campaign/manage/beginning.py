"""A campaign that is set up in the browser. Nothing is routed until the manager starts it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from acal.campaign.loop.marks import InboxMark
from acal.campaign.manage import steering
from acal.campaign.workspace.project import AttachedProject
from acal.campaign.workspace.workspace import Workspace
from acal.errors import AcalError
from acal.labelstudio.projects import StudioProject

QUESTION = "answer"
_TAGS = {"image": "Image", "audio": "Audio", "video": "Video"}


@dataclass(frozen=True)
class SimpleQuestion:
    wording: str
    labels: Sequence[str]
    multiple: bool = False
    rationale: bool = False


def attachable_projects(workspace: Workspace) -> list[StudioProject]:
    """The newest first."""
    attached = {project.uid for project in workspace.projects()}
    everything = reversed(workspace.studio.projects.all())
    return [p for p in everything if p.uid not in attached and not InboxMark.find(p.description)]


def start(project: AttachedProject, changes: Mapping[str, str]) -> str:
    if not project.campaign().pool.routable.any():
        raise AcalError("There are no tasks.", browser="Import some first.", page="import")
    if changes:
        steering.change_settings(project, changes)
    steering.resume_routing(project)
    return "The campaign has started."


def simple_config(shown: Mapping[str, str], question: SimpleQuestion) -> str:
    """`shown` has the kind of each column that annotators see: text, image, audio or video."""
    labels = list(dict.fromkeys(filter(None, map(str.strip, question.labels))))
    if not shown:
        raise AcalError("No column was chosen. Tick those that annotators should see.")
    if len(labels) < 2:
        raise AcalError("A question needs two or more labels. Write one on each line.")
    for text in (question.wording, *labels):
        if re.search(r"\$\w", text):
            raise AcalError(
                f"Label Studio would read the dollar sign in {text!r} as the name of a column. "
                "Put a space after it."
            )
    view, fields = Element("View"), _field_names(list(shown))
    for (column, kind), field in zip(shown.items(), fields, strict=True):
        if len(shown) > 1:
            SubElement(view, "Header", value=column.replace("$", ""), size="5")
        SubElement(view, _TAGS.get(kind, "Text"), name=f"shown_{field}", value=f"${field}")
    target = f"shown_{fields[0]}"
    if question.wording.strip():
        SubElement(view, "Header", value=question.wording.strip())
    choices = SubElement(view, "Choices", name=QUESTION, toName=target)
    choices.attrib |= (
        {"choice": "multiple"}
        if question.multiple
        else {"choice": "single-radio", "required": "true"}
    )
    for label in labels:
        SubElement(choices, "Choice", value=label)
    if question.rationale:
        SubElement(
            view, "TextArea", name="why", toName=target, placeholder="Why?", maxSubmissions="1"
        )
    indent(view)
    return tostring(view, encoding="unicode")


def _field_names(columns: Sequence[str]) -> list[str]:
    """A config can name a column only by letters, digits and underscores."""
    names = [re.sub(r"\W+", "_", column, flags=re.ASCII).strip("_") for column in columns]
    return [
        name if name[:1].isalpha() and names.count(name) == 1 else f"column_{number}"
        for number, name in enumerate(names, 1)
    ]
