"""A project's labelling config, and its questions under the campaign's settings."""

from functools import lru_cache

from acal.campaign.settings.fields import CampaignSettings
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.errors import AcalError
from acal.store.store import Store

parse_config = lru_cache(maxsize=64)(LabelConfig.parse)


def current_config(store: Store) -> LabelConfig:
    return parse_config(store.configs.current().label_config)


def ordered_questions(config: LabelConfig, settings: CampaignSettings) -> tuple[Question, ...]:
    """Every question, with the one that drives routing first."""
    questions = config.questions(settings.ordinal)
    names = [question.name for question in questions]
    for setting, given in (("question", [settings.question]), ("ordinal", settings.ordinal)):
        for name in given:
            if name is not None and name not in names:
                raise AcalError(
                    f"The setting {setting} names {name!r}, which is not a question of the "
                    f"labelling config. Use one of: {', '.join(names) or 'none, as it asks none'}."
                )
    return tuple(sorted(questions, key=lambda question: question.name != settings.question))
