"""The attached project, for the commands that can also read a file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from acal.cli.output import note
from acal.errors import AcalError

if TYPE_CHECKING:
    import pandas as pd

    from acal.annotations import Annotations
    from acal.campaign.campaign import Campaign
    from acal.campaign.holdout import Holdout


def attached_campaign(project: int | None) -> Campaign:
    from acal.campaign.workspace import Workspace

    return Workspace().campaign(project)


def synced_campaign(project: int | None) -> Campaign:
    """The campaign, with every answer given so far if Label Studio can be reached."""
    from acal.routing.cycle import sync

    campaign = attached_campaign(project)
    try:
        with campaign.exclusively(wait=30):
            sync(campaign)
    except AcalError as error:
        note(f"Note: These are the answers stored so far; newer ones may be missing. {error}")
    return campaign


def attached_annotations(project: int | None, *, complete: bool = False) -> Annotations:
    from acal.campaign.results import project_annotations

    return project_annotations(synced_campaign(project), complete=complete)


def attached_holdout(project: int | None, question: str | None = None) -> Holdout:
    from acal.campaign.holdout import holdout

    return holdout(synced_campaign(project), question)


def attached_estimates(project: int | None) -> dict[str, pd.DataFrame]:
    from acal.campaign.holdout import estimates

    return estimates(attached_campaign(project))


def attached_pseudonym_key(project: int | None) -> str:
    return attached_campaign(project).pseudonym_key
