"""Hands what a trained model knows to the planner, in the live loop and the simulator alike."""

from dataclasses import replace
from itertools import compress

from acal.data.annotations import Floats, Judges
from acal.model.heads import Head
from acal.model.perspective import Posterior
from acal.routing.snapshot import Snapshot


def inform(
    snapshot: Snapshot, head: Head, logits: Floats, judges: Judges | None = None
) -> Snapshot:
    """`logits` has a row for each item, of NaN where it is not scored yet.

    Nothing is fitted: the snapshot's votes are read with the annotators as they were last fitted.
    """
    votes = snapshot.votes
    judges = judges and judges.for_items(votes.item_ids)
    team = [*head.members, *compress(votes.annotator_ids, snapshot.active)]
    sources = head.sources(logits, votes.item_ids, judges)
    return replace(
        snapshot,
        predictions=head.team_with_judges(logits, judges) if sources else None,
        leanings=head.leanings(votes.annotator_ids) if head.perspectives.habits.any() else None,
        concentration=head.concentration,
        posterior=Posterior(
            head.perspectives, votes, sources, team=team, eligible=snapshot.eligible
        ),
    )
