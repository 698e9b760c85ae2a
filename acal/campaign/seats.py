"""Which of a recruitment's seats are taken, and how many annotators are still expected."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from acal.settings.joining import SurveyQuestion, Terms
from acal.store.annotators import Annotator, Status
from acal.store.joining import Joiner
from acal.store.rows import now
from acal.store.store import Store


@dataclass(frozen=True)
class Seats:
    terms: Terms
    holders: list[Annotator]

    @classmethod
    def of(cls, store: Store, terms: Terms) -> Self:
        stopped = store.checks.stopped()
        joiners = (j for j in store.joining.joiners() if j.annotator.id not in stopped)
        return cls(terms, [joiner.annotator for joiner in joiners if _holds_seat(joiner, terms)])

    @property
    def free(self) -> int:
        by_group = (
            sum(self._free_in(question, option) for option in question.options)
            for question in self.terms.survey
        )
        return max(min([self.terms.seats - len(self.holders), *by_group]), 0)

    def has_room_for(self, answers: Mapping[str, str]) -> bool:
        asked = (question for question in self.terms.survey if question.seats)
        return self.free > 0 and all(self._free_in(q, answers[q.name]) > 0 for q in asked)

    def taken_in(self, question: SurveyQuestion, option: str) -> int:
        return sum(holder.attribute(question.name) == option for holder in self.holders)

    def _free_in(self, question: SurveyQuestion, option: str) -> int:
        if option not in question.seats:
            return self.terms.seats
        return max(question.seats[option] - self.taken_in(question, option), 0)


def expected_annotators(store: Store) -> int:
    """The seats that are free while the join link is open."""
    recruitment = store.joining.recruitment()
    if recruitment is None or not recruitment.is_open:
        return 0
    return Seats.of(store, Terms.model_validate(recruitment.terms)).free


def _holds_seat(joiner: Joiner, terms: Terms) -> bool:
    if joiner.annotator.status not in (Status.ACTIVE, Status.PAUSED):
        return False
    quota = joiner.annotator.quota
    has_done_their_part = joiner.answered >= max(quota or 0, 1)
    return has_done_their_part or now() - joiner.last_seen < timedelta(hours=terms.seat_hours)
