"""The attached project, for the commands that can also read a file."""

from typing import TYPE_CHECKING

from acal.cli.output import note
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.campaign.workspace import AttachedProject


def attached_project(project: int | None) -> "AttachedProject":
    from acal.campaign.workspace import Workspace

    return Workspace().project(project)


def synced_project(project: int | None) -> "AttachedProject":
    """The project, with every answer given so far if Label Studio can be reached."""
    from acal.campaign.loop.sync import sync

    attached = attached_project(project)
    try:
        with attached.locked(wait=30):
            sync(attached)
    except AcalError as error:
        context = "Note: These are the answers stored so far; newer ones may be missing."
        note(error.note.after(context))
    return attached
