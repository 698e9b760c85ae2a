"""What the model is doing for the campaign, or why it is doing nothing."""

from contextlib import suppress
from dataclasses import dataclass

from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.learning.scores import Scored, load_scored
from acal.campaign.workspace.models import Models
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.training import FIRST_MODEL_ANSWERS
from acal.routing.plateau import Checkpoint, plateau
from acal.routing.strategies.registry import sample_strategy

NO_QUESTION = "The labelling config asks no question that a model can learn."


@dataclass(frozen=True)
class ModelState:
    version: str | None
    trained_on: int | None
    guides_sampling: bool
    note: str


def model_state(campaign: Campaign, models: Models) -> ModelState:
    if not campaign.questions:
        return ModelState(None, None, False, NO_QUESTION)
    question = campaign.questions[0]
    scored = load_scored(models, campaign.pool, question)
    if scored is None:
        note = f"No model has scored the tasks yet, so they are sampled {_blindly(campaign)}."
        return ModelState(models.versions.latest(), None, False, note)
    trained_on = models.versions.facts(scored.version)["answers"]
    guides = bool(scored.head.weight > 0)
    note = f"It does not yet beat the label prior, so tasks are sampled {_blindly(campaign)}."
    if guides:
        stalled = _plateau(scored, models, question.name)
        note = stalled or "It beats the label prior on validation tasks."
    return ModelState(scored.version, trained_on, guides, note)


def why_no_predictions(campaign: Campaign, models: Models, question: Question | None) -> str | None:
    """None if there are some."""
    if question is None:
        return NO_QUESTION
    if not (campaign.config.text_fields or campaign.config.image_fields):
        return "The model cannot read what these tasks show, so it predicts nothing from them."
    if models.versions.latest() is None:
        answers = len(campaign.votes(question, campaign.rated & ~campaign.held_out))
        return (
            f"There is no model yet. The first is trained on {FIRST_MODEL_ANSWERS} answers outside "
            f"the test set, and there {'is' if answers == 1 else 'are'} {answers:,}."
        )
    scored = load_scored(models, campaign.pool, question)
    if scored is None:
        return f"No model that knows the present labels of {question.name} has read the tasks yet."
    if scored.head.weight > 0:
        return None
    return (
        "The model does no better yet than guessing the usual label mix, so its predictions are "
        "neither shown nor used. More answers usually change that."
    )


def _blindly(campaign: Campaign) -> str:
    name = campaign.settings.sample_strategy
    at_random = name == "random" or sample_strategy(name).needs_predictions
    return "at random" if at_random else "by their answers alone, and otherwise at random"


@cached_for_latest
def _plateau(_: Scored, models: Models, question: str) -> str | None:
    checkpoints = []
    for version in models.versions.names():
        with suppress(AcalError, KeyError):
            facts = models.versions.facts(version)
            own = facts["questions"][question]
            checkpoints.append(Checkpoint(facts["answers"], own["validation_js"], own["prior_js"]))
    return plateau(checkpoints)
