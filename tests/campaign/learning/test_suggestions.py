from types import SimpleNamespace

import numpy as np

from acal.campaign.learning.suggestions import config_with_suggestions, suggestions
from acal.campaign.settings.fields import CampaignSettings
from acal.data.label_config import LabelConfig
from acal.errors import AcalError
from acal.model.embeddings import Embedder


def config(labels):
    options = "".join(f'<Choice value="L{number}"/>' for number in range(labels))
    choices = f'<Choices name="topic" toName="text">{options}</Choices>'
    return LabelConfig.parse(f'<View><Text name="text" value="$text"/>{choices}</View>')


def test_only_a_nominal_question_with_over_five_labels_gets_suggestions():
    cases = [(5, {}), (6, {"ordinal": "topic"}), (6, {"suggest_labels": False}), (6, {})]
    shown = [
        "$acal_suggestions" in config_with_suggestions(config(labels), CampaignSettings(**given))
        for labels, given in cases
    ]
    assert shown == [False, False, False, True]


def test_the_five_nearest_labels_are_named_in_order(fresh):
    vectors = np.eye(8, 384, dtype=np.float32)
    vectors[7, :7] = [0.1, 0.5, 0, 0.7, 0.2, 0.3, 0.4]
    fresh.models.text_embedder(fresh.campaign()).store(
        [*(f"L{number}" for number in range(7)), "known"], vectors
    )
    found = suggestions(
        config(7),
        fresh.settings,
        lambda: fresh.models.text_embedder(fresh.campaign()),
        [("known",)],
    )
    assert found == [{"acal_suggestions_0": "Closest labels: L3 · L1 · L6 · L5 · L4"}]


def test_without_the_embedder_tasks_go_out_with_no_suggestions(fresh):
    attempts = []

    def unavailable(strings):
        attempts.append(strings)
        raise AcalError("The embedder cannot be downloaded.")

    embedder = Embedder("absent", None, SimpleNamespace(encode=unavailable))
    for _ in range(2):
        found = suggestions(config(7), fresh.settings, lambda: embedder, [("new",)])
        assert found == [{"acal_suggestions_0": ""}]
    assert len(attempts) == 1
