"""The perspective model: who says what of which kind of item. docs/routing.md introduces it.

It is a nominal-response item response model (space.py), fitted by variational EM (fitting.py).

- The team shares one dimension fewer than there are labels: at most three on an ordered scale, and
  31 otherwise. Two views follow with two or three labels, and one with more (views.py).
- An item's posterior is held on 256 to 1,024 Sobol points, so one sparse product updates all items.
  Its prior is normal, times a learned shape (shape.py), around what the sources say (priors.py).
- Annotators' habits are normal, with a learned covariance and a mean that depends on their
  attributes (population.py).
- Answers that no point explains move the estimate directly, as in a Dirichlet prior whose worth is
  chosen by leave-one-out (posterior.py).
- An interval is a beta distribution with the moments of the unheard members' count (outlook.py).

Training fits it twice: on the answers alone, to find the sides and to correct the content model's
targets for who answered, and again with the sources.
"""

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
