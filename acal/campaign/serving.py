"""The prediction service behind both ML backend fronts."""

import logging
import threading
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from acal.campaign.campaign import Campaign
from acal.campaign.predictions import as_prediction
from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.model.embeddings import Embedder
from acal.model.trained import Model, is_blank
from acal.store.tables import now

UNTRAINED = "untrained"
"""The model version before there is a model."""

TRAINING_ACTIONS = ("START_TRAINING", "PROJECT_UPDATED")
"""What "Start training" sends; older servers send the second."""

_log = logging.getLogger(__name__)
_loading = threading.Lock()


def named_campaign(workspace: Workspace, name: object) -> Campaign | None:
    """The campaign that a request names, as `id.created`, as an id, or as a project record.

    A request that names none means the only one.
    """
    campaigns = workspace.campaigns()
    if name is None and len(campaigns) == 1:
        return campaigns[0]
    name = name.get("id") if isinstance(name, Mapping) else name
    return next((c for c in campaigns if str(name) in (c.uid, str(c.id))), None)


def model_version(campaign: Campaign | None) -> str:
    return (campaign and campaign.versions.latest()) or UNTRAINED


def request_training(campaign: Campaign) -> None:
    with campaign.ledger() as ledger:
        ledger.project.training_requested_at = now()


def predict(campaign: Campaign, tasks: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A prediction for each task, with an empty result if it has no text; none without a model."""
    loaded = latest_model(campaign)
    if loaded is None:
        return []
    version, model = loaded
    with campaign.ledger() as ledger:
        config, questions = campaign.config(ledger), campaign.questions(ledger)
    known = {(question.name, question.labels) for question in model.questions}
    usable = [question for question in questions if (question.name, question.labels) in known]
    if not usable or model.fields != len(config.text_fields):
        return []  # The config has changed, and the next version will know it.
    texts = [config.text(task.get("data") or {}) for task in tasks]
    distributions = model.predict(texts)
    predictions: list[dict[str, Any]] = []
    for row, (task, text) in enumerate(zip(tasks, texts, strict=True)):
        if is_blank(text):
            _log.warning("Task %r has no text, so it gets no prediction.", task.get("id"))
            predictions.append({"result": [], "score": None, "model_version": version})
        else:
            own = {name: values[row] for name, values in distributions.items()}
            predictions.append(as_prediction(config, usable, own, version))
    return predictions


def warm_up(campaign: Campaign) -> None:
    """Load the model, and by a text that no cache holds, its embedder too."""
    if loaded := latest_model(campaign):
        loaded[1].predict([(uuid.uuid4().hex,) * loaded[1].fields])


def latest_model(campaign: Campaign) -> tuple[str, Model] | None:
    """The newest version that loads, kept in memory until a newer one is published."""

    def load() -> tuple[str, Model] | None:
        for version in reversed(campaign.versions.names()[-3:]):
            try:
                return version, campaign.versions.load(version, _embedder(campaign, version))
            except AcalError as error:
                _log.warning("%s", error)
        return None

    latest = campaign.versions.latest()
    # Erasing a person deletes the weights, which moves the folder's time.
    stamp = latest, latest and (campaign.versions.folder / latest).stat().st_mtime_ns
    with _loading:
        return campaign.remember("model", stamp, load)


def _embedder(campaign: Campaign, version: str) -> Embedder:
    """The one that the version was trained with, whatever the settings say now."""
    name = campaign.versions.facts(version)["embedder"]
    if name == campaign.settings.embedder:
        return campaign.embedder
    return Embedder(name, campaign.workspace.folder / "embeddings")
