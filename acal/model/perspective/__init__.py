"""The perspective model: who says what of which kind of item. docs/perspectives.md describes it."""

from acal.model.perspective.fitting import Team, fit_perspectives
from acal.model.perspective.judges import judge_sources, judge_trust, judged_items
from acal.model.perspective.model import Perspectives
from acal.model.perspective.outlook import INTERVAL
from acal.model.perspective.posterior import Estimate, Posterior
from acal.model.perspective.priors import Sources
from acal.model.perspective.views import sides

__all__ = [
    "INTERVAL",
    "Estimate",
    "Perspectives",
    "Posterior",
    "Sources",
    "Team",
    "fit_perspectives",
    "judge_sources",
    "judge_trust",
    "judged_items",
    "sides",
]
