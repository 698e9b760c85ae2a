"""Annotators who work through their inboxes by themselves, each from their own account."""

from collections.abc import Mapping

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.results import SOURCE_ID
from acal.demo.accounts import Account
from acal.demo.script import Script
from acal.routing import marks
from acal.store.tables import Copy, Inbox, Member, Task

_TYPICAL_SECONDS = 6


class Replay:
    def __init__(self, campaign: Campaign, script: Script, accounts: Mapping[str, Account]) -> None:
        self._campaign, self._script, self._accounts = campaign, script, accounts
        self._rng = np.random.default_rng(0)

    def step(self) -> int:
        """Everyone with work answers one task. Returns how many did."""
        return sum(self._answer_one(name, account) for name, account in self._accounts.items())

    def _answer_one(self, name: str, account: Account) -> bool:
        with self._campaign.ledger() as ledger:
            member = ledger.first(Member, user_id=account.id)
            inbox = member and ledger.first(Inbox, member_id=member.id)
            if not inbox or not ledger.first(Copy, inbox_id=inbox.id, open=True):
                return False
            shown = account.next_task(inbox.id)
            task = shown and ledger.first(Task, key=marks.mark_in(shown["meta"]).get("key"))
        if not shown or not task:
            return False
        answer = self._script.answers[name].get(task.data.get(SOURCE_ID, ""), {})
        seconds = round(float(_TYPICAL_SECONDS * self._rng.lognormal(0, 0.4)), 1)
        account.submit(shown["id"], self._script.config.result(answer), seconds, skip=not answer)
        return True
