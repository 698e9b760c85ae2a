"""Writes a campaign's latest model as a folder of its own."""

from pathlib import Path

from acal.api.model_card import Origin
from acal.api.models import export
from acal.campaign.campaign import Campaign
from acal.campaign.workspace.models import Models
from acal.data.fields import MediaField, TextField
from acal.errors import AcalError
from acal.model.exported.team import TeamHead


def export_latest(campaign: Campaign, models: Models, folder: Path) -> list[TeamHead]:
    """The version that `/predict` serves."""
    config, loaded = campaign.config, models.latest()
    fields: list[TextField | MediaField] = [*config.text_fields, *config.image_fields]
    if not fields:
        raise AcalError(
            "The project shows no text or image, so its model has nothing to predict from. "
            "`acal export --format soft-labels` has its estimates for the tasks."
        )
    if loaded is None or loaded.model.fields != len(fields):
        raise AcalError(
            "No model is trained on the present config yet.",
            terminal="Run `acal train` first.",
            browser="Train one first.",
            page="model",
        )
    version, model = loaded
    head = next(iter(model.heads.values()))
    origin = Origin(
        f"a Label Studio campaign, as its model version {version}",
        len(head.trained_ids),
        models.versions.facts(version)["answers"],
        len(head.members),
        by_workload=False,
    )
    votes = [campaign.votes(question, campaign.rated) for question in campaign.questions]
    return export(model, votes, fields, origin, folder)
