"""The attached project, for the commands that can also read a file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from acal.cli.output import note
from acal.errors import AcalError

if TYPE_CHECKING:
    from acal.analysis.estimates import Estimator
    from acal.campaign.learning.versions import Holdout
    from acal.campaign.workspace import AttachedProject


def attached_project(project: int | None) -> AttachedProject:
    from acal.campaign.workspace import Workspace

    return Workspace().project(project)


def synced_project(project: int | None) -> AttachedProject:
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


def attached_holdout(project: int | None, question: str | None = None) -> Holdout:
    from acal.campaign.learning.versions import holdout

    attached = synced_project(project)
    return holdout(attached.campaign(), attached.models, question)


def attached_estimators(project: int | None) -> dict[str, Estimator]:
    from acal.campaign.learning.scores import campaign_estimators

    attached = attached_project(project)
    return campaign_estimators(attached.campaign(), attached.models)


def attached_pseudonym_key(project: int | None) -> str:
    return attached_project(project).pseudonym_key
