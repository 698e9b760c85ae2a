"""For a long list of labels, a line in the inbox that names the five nearest the text."""

import math
import time
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element, tostring

import numpy as np
from defusedxml import ElementTree

from acal.campaign.settings.fields import CampaignSettings
from acal.data.annotations import Text
from acal.data.controls.base import Control
from acal.data.label_config import LabelConfig
from acal.errors import AcalError
from acal.model.embeddings import Embedder

SUGGESTIONS_FIELD = "acal_suggestions"
_SUGGESTED = 5
_STYLE = "font-size: 0.9em; font-weight: normal; opacity: 0.75; margin: 1em 0 0.5em"
_RETRY_SECONDS = 300
_retry_at: dict[Embedder, float] = {}


def suggested_controls(config: LabelConfig, settings: CampaignSettings) -> dict[str, Control]:
    """The controls that get suggestions, by the data field that holds them."""
    return {
        f"{SUGGESTIONS_FIELD}_{number}": control
        for number, control in enumerate(config.controls)
        if settings.suggest_labels
        and config.text_fields
        and control.name not in settings.ordinal
        and len(control.descriptions) > _SUGGESTED
    }


def config_with_suggestions(config: LabelConfig, settings: CampaignSettings) -> str:
    fields = {(c.tag, c.name): field for field, c in suggested_controls(config, settings).items()}
    if not fields:
        return config.xml
    root = ElementTree.fromstring(config.xml.strip())
    for parent in list(root.iter()):
        for position, child in reversed(list(enumerate(parent))):
            if field := fields.get((child.tag.lower(), child.get("name", ""))):
                parent.insert(position, Element("Header", value=f"${field}", style=_STYLE))
    return tostring(root, encoding="unicode")


def suggestions(
    config: LabelConfig,
    settings: CampaignSettings,
    choose_embedder: Callable[[], Embedder],
    texts: Sequence[Text],
) -> list[dict[str, str]]:
    """The data fields for each text. They are empty while the embedder cannot be loaded."""
    controls = suggested_controls(config, settings)
    fields = [dict.fromkeys(controls, "") for _ in texts]
    # Choosing it takes a look at the pool's language, which most campaigns' routing is spared.
    if not controls or time.monotonic() < _retry_at.get(embedder := choose_embedder(), -math.inf):
        return fields
    try:
        # Only a campaign's first copies wait here: the training job embeds planned tasks ahead.
        vectors = embedder.embed_items(texts)
        for field, control in controls.items():
            labels = embedder.embed([control.descriptions[label] for label in control.labels])
            for row, vector in zip(fields, vectors, strict=True):
                nearest = np.argsort(-(labels @ vector), kind="stable")[:_SUGGESTED]
                names = (control.titles[control.labels[position]] for position in nearest)
                row[field] = f"Closest labels: {' · '.join(names)}"
    except AcalError:
        # Routing goes on without them. The training job meets the same trouble, and reports it.
        _retry_at[embedder] = time.monotonic() + _RETRY_SECONDS
    return fields
