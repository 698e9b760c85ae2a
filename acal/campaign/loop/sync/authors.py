"""From the accounts that Label Studio names to the annotators."""

from functools import cached_property

from acal.campaign.loop.sync.roster import account_email, meet_account
from acal.campaign.loop.sync.traces import Traces
from acal.labelstudio.client import Studio
from acal.labelstudio.tasks import StudioAnnotation
from acal.store.annotators import Annotator, Status
from acal.store.answers import Answer
from acal.store.links import is_gateway_account
from acal.store.store import Store

_NO_ACCOUNT = 0
"""The user id of annotations whose author's account had been deleted before we saw them."""


class Authors:
    def __init__(self, studio: Studio, store: Store) -> None:
        self._studio, self._store = studio, store
        self._accounts = {annotator.user_id: annotator for annotator in store.annotators.all()}
        self._traces = Traces(store, lambda: self._emails)

    def is_erased(self, annotation: StudioAnnotation) -> bool:
        return self._traces.found(annotation.author, annotation.created_at, annotation.id)

    def of(self, user_id: int | None) -> Annotator:
        user_id = user_id or _NO_ACCOUNT
        if user_id not in self._accounts:
            email = account_email(self._emails, user_id)
            # Answers with no account may be several people's, so they are no rater's.
            status = Status.IMPORTER if user_id == _NO_ACCOUNT else Status.GUEST
            self._accounts[user_id] = meet_account(self._store, user_id, email, status)
        return self._accounts[user_id]

    def user_id(self, answer: Answer) -> int | None:
        return self._store.annotators.get(answer.annotator_id).user_id

    def wrote(self, answer: Answer, editor: int | None) -> bool:
        """Whether this account is the answer's author, or the gateway, which saves for them."""
        if editor == self.user_id(answer):
            return True
        return is_gateway_account(self._emails.get(editor or _NO_ACCOUNT, ""))

    @cached_property
    def _emails(self) -> dict[int, str]:
        return self._studio.users.emails()
