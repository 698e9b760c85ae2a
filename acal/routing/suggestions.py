"""For a long list of labels, a line in the inbox that names the five nearest the text."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, tostring

import numpy as np
from defusedxml import ElementTree

from acal.annotations import Text
from acal.label_config import Control, LabelConfig
from acal.model.embeddings import Embedder
from acal.routing.marks import SUGGESTIONS_FIELD
from acal.settings.fields import CampaignSettings

_SUGGESTED = 5


def suggested_controls(config: LabelConfig, settings: CampaignSettings) -> dict[str, Control]:
    """The controls that get suggestions, by the data field that holds them."""
    return {
        f"{SUGGESTIONS_FIELD}_{number}": control
        for number, control in enumerate(config.controls)
        if settings.suggest_labels
        and control.kind != "rating"
        and control.name not in settings.ordinal
        and len(control.labels) > _SUGGESTED
    }


def config_with_suggestions(config: LabelConfig, settings: CampaignSettings) -> str:
    fields = {c.name: field for field, c in suggested_controls(config, settings).items()}
    if not fields:
        return config.xml
    root = ElementTree.fromstring(config.xml.strip())
    for parent in list(root.iter()):
        for position, child in reversed(list(enumerate(parent))):
            if child.tag.lower() == "choices" and (field := fields.get(child.get("name", ""))):
                parent.insert(position, Element("Header", value=f"${field}", size="5"))
    return tostring(root, encoding="unicode")


def suggestions(
    config: LabelConfig, settings: CampaignSettings, embedder: Embedder, texts: Sequence[Text]
) -> list[dict[str, str]]:
    """The data fields for each text. They are empty until it is embedded: routing never waits."""
    fields: list[dict[str, str]] = [{} for _ in texts]
    for field, control in suggested_controls(config, settings).items():
        descriptions = [control.descriptions[label] for label in control.labels]
        label_vectors, labels_ready = embedder.cached(descriptions)
        vectors, ready = embedder.cached_items(texts)
        for row, vector, usable in zip(fields, vectors, ready & labels_ready.all(), strict=True):
            row[field] = ""
            if usable:
                nearest = np.argsort(-(label_vectors @ vector), kind="stable")[:_SUGGESTED]
                names = (control.titles[control.labels[position]] for position in nearest)
                row[field] = f"Closest labels: {' · '.join(names)}"
    return fields
