"""A whole campaign as it would run live, and equal overlap on the same items and team."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.analysis.baselines import in_equal_overlap, squared_error
from acal.analysis.evaluation import evaluate_votes
from acal.analysis.precision import measure_precision
from acal.data.annotations import Floats, Indices, Mask, Votes
from acal.data.distributions import soft_labels
from acal.errors import AcalError, Change, Use
from acal.model.embeddings import Embedder
from acal.model.heads import Head
from acal.model.perspective import Posterior
from acal.model.spec import ModelSpec
from acal.model.training import training_is_due
from acal.routing.budget import sampled
from acal.routing.policy import DEFAULT_POLICY, Policy
from acal.routing.random_sample import JUDGED_SHARE, in_test_set, verdict_percent
from acal.routing.simulation.crowd import Crowd, raters
from acal.routing.simulation.experiment import Subset
from acal.routing.simulation.measures import is_nearly_complete, largest_share
from acal.routing.simulation.replay import Record
from acal.routing.snapshot import Snapshot, inform

SPEEDS = (1.0, 1.0, 2.0, 4.0, 8.0)
WORST_OFF = ("f1_worst", "js_worst", "cross_entropy_worst")


@dataclass(frozen=True)
class LiveSettings:
    policy: Policy = DEFAULT_POLICY
    model: ModelSpec = field(default_factory=ModelSpec)
    pilot_tasks: int = 0
    speeds: tuple[float, ...] = SPEEDS
    team: int | None = None
    """So many people are drawn for each seed. By default the team is everyone."""


class Version(NamedTuple):
    """A trained model, and its scores for the pool."""

    head: Head
    logits: Floats
    answers: int


class LiveReplay:
    """One seed, which fixes the team, its speeds, the random sample and the baselines' people."""

    def __init__(self, data: Subset, settings: LiveSettings, seed: int, embedder: Embedder) -> None:
        self.data = with_team(data, settings.team, np.random.default_rng([seed, 2]))
        self.seed, self._settings, self._embedder = seed, settings, embedder
        self._policy = settings.policy.model_copy(update={"seed": seed, "goal": "tasks"})
        counts = self.data.votes.item_counts()
        self.truth, self.team_sizes = soft_labels(counts), counts.sum(axis=1)

    def campaign(self) -> tuple[Votes, Version]:
        """The answers that it collects, and its last model."""
        data, policy, settings = self.data, self._policy, self._settings
        rng, version = np.random.default_rng([self.seed, 1]), None

        def caught_up(votes: Votes, *, settled: bool) -> Version | None:
            nonlocal version
            answers, before = len(self._taught(votes)), version.answers if version else None
            if training_is_due(
                before,
                answers,
                settled=settled,
                changed=answers != before,
                history=bool(data.history),
            ):
                version = self.trained(votes)
            return version

        def informed(snapshot: Snapshot) -> Snapshot:
            latest = caught_up(snapshot.votes, settled=False)
            snapshot = replace(snapshot, votes=self._taught(snapshot.votes))
            return inform(snapshot, latest.head, latest.logits, data.judges) if latest else snapshot

        crowd = Crowd(data.votes, settings.speeds, rng)
        snapshot = replace(
            data.embedded(crowd.opening(), policy, self._embedder), groups=self._groups
        )
        if data.judges and data.judges.covered.mean(axis=1).max() >= JUDGED_SHARE:
            tasks, team = len(data.texts), len(data.votes.annotator_ids)
            snapshot = replace(snapshot, verdict_percent=verdict_percent(tasks, team, 1, policy))
        if settings.pilot_tasks:
            # The random sample's tasks come last, so that it stays random.
            order = np.argsort(rng.random(len(data.texts)) + sampled(snapshot, policy))
            items = order[: settings.pilot_tasks]
            snapshot = crowd.pilot(snapshot, items, policy.budget)
        votes = crowd.work_through_inboxes(snapshot, policy, len(data.votes), informed).votes
        if not len(votes) or not (last := caught_up(votes, settled=True)):
            raise AcalError(
                "With these settings, the campaign collects no answer to learn from.",
                Change("Raise the budget", "budget"),
            )
        return votes, last

    def record(self) -> Record:
        """The campaign's figures, beside those of equal overlap with as many answers."""
        everything, (votes, version) = self.data.votes, self.campaign()
        equal = self.equal_overlap(len(votes))
        ours, theirs = self.posterior(votes, version), self.posterior(equal, self.trained(equal))
        estimate, unfinished = ours.estimate(), votes.item_counts().sum(axis=1) < self.team_sizes
        # Both are scored on the same answers, which neither has seen.
        unseen = everything.select(~np.isin(_pairs(everything), [_pairs(votes), _pairs(equal)]))
        covered = estimate.covers(self.truth)[unfinished]
        return {
            "seed": self.seed,
            "items": len(self.truth),
            "answers": len(votes),
            "answers_available": len(everything),
            "largest_share": largest_share(votes.annotator),
            "error": squared_error(estimate.mean, self.truth),
            "equal_overlap_error": squared_error(theirs.shares(), self.truth),
            "coverage": float(covered.mean()) if covered.size else None,
            "worst_off": _worst_off(ours, unseen),
            "equal_overlap_worst_off": _worst_off(theirs, unseen),
            "shown": self._shown(votes, version),
        }

    def same_model(self, answers: int) -> Record:
        votes = self.equal_overlap(answers)
        shares = self.posterior(votes, self.trained(votes)).shares()
        return {"error": squared_error(shares, self.truth)}

    def equal_overlap(self, answers: int, draw: int = 0) -> Votes:
        """More answers of the same draw hold the fewer."""
        votes, rng = self.data.votes, np.random.default_rng([self.seed, 3, draw])
        return votes.select(in_equal_overlap(votes, answers, rng))

    def trained(self, votes: Votes) -> Version:
        data, votes = self.data, self._taught(votes)
        spec, name = replace(self._settings.model, seed=self.seed), votes.question.name
        model = data.trained(votes, spec, self._embedder, data.votes.annotator_ids)
        return Version(model.heads[name], model.logits(data.texts)[name], len(votes))

    def posterior(self, votes: Votes, version: Version) -> Posterior:
        """An item's team is those who rated it."""
        return version.head.posterior(
            version.logits, votes, self.data.judges, raters(self.data.votes)
        )

    def _shown(self, votes: Votes, version: Version) -> Record | None:
        """What the Overview would say. It speaks of the whole team, which sparse data lacks."""
        data = self.data
        found = is_nearly_complete(data.votes) and measure_precision(
            votes,
            # As live, it is measured before the version has scored the pool.
            version.head.sources(None, votes.item_ids, data.judges),
            team=votes.annotator_ids,
            attributes=data.attributes,
            history=data.history,
        )
        return asdict(found) if found else None

    def _taught(self, votes: Votes) -> Votes:
        """Neither a model nor a strategy sees the answers to the test set."""
        return votes.select(~self._tested[votes.item])

    @cached_property
    def _tested(self) -> Mask:
        texts, tested = self.data.texts, in_test_set(self.data.votes.item_ids, self._policy)
        shown = {texts[item] for item in np.flatnonzero(tested) if any(texts[item])}
        return np.asarray(tested | np.array([text in shown for text in texts]))

    @property
    def _groups(self) -> Indices | None:
        name, table = self._policy.balance_by, self.data.attributes
        if name is None:
            return None
        if table is None or name not in table:
            raise AcalError(
                f"Tasks are balanced by {name!r}, and the annotators have no such attribute.",
                Use("Give their attributes", annotator_info=...),
            )
        values = table[name].reindex(self.data.votes.annotator_ids).astype("string").str.casefold()
        return pd.factorize(values.mask(values == ""))[0].astype(np.int64)


def with_team(data: Subset, size: int | None, rng: np.random.Generator) -> Subset:
    """The answers of so many people, drawn at random, and the items that they rated."""
    votes, history = data.votes, data.history
    people = np.unique(votes.annotator)
    if size is not None:
        if size > len(people):
            raise AcalError(
                f"A team of {size:,} cannot be drawn from {len(people):,} annotators.",
                Use("Replay them all", team=None),
            )
        people = np.sort(rng.choice(people, size, replace=False))
    names = tuple(votes.annotator_ids[person] for person in people)
    votes = votes.select(np.isin(votes.annotator, people))
    votes = replace(votes, annotator_ids=names, annotator=np.searchsorted(people, votes.annotator))
    if history and size is not None:
        history = history.select(np.isin(history.annotator_ids, names)[history.annotator])
    return replace(data, votes=votes, history=history).subset(np.unique(votes.item))


def _pairs(votes: Votes) -> Indices:
    return votes.item * len(votes.annotator_ids) + votes.annotator


def _worst_off(posterior: Posterior, unseen: Votes) -> Record | None:
    """Of the team's estimate, and of the prediction of each person's own answer."""
    if not len(unseen):
        return None
    own = posterior.answers(unseen.item, unseen.annotator)
    scores = evaluate_votes(unseen, posterior.shares(), personal=own)
    return {
        name: {key: getattr(part, key) for key in WORST_OFF}
        for name, part in (("team", scores), ("personalised", scores.personalised))
    }
