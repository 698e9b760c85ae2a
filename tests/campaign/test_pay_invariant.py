"""Whatever happens, those shown the code are the approvals, and a bonus is earned minus paid.

Set INVARIANT_EXAMPLES for a longer search.
"""

import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from acal.campaign import backup
from acal.campaign.pay import list_approvals, list_payout
from acal.errors import AcalError
from acal.store.pay import PayoutKind
from tests.campaign.study import CODE, PLATFORM, RETURN, Stranger, Study

QUOTA, RATE, REWARD = 3, 0.5, PLATFORM["platform_reward"]
SENT_AWAY = (
    *("This study is full", "This study is closed", "You are not taking part"),
    *("Your part has ended", "You have left the study"),
)
someone = st.integers(0, 11)


class Recruitment(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.study = Study(Path(self.folder.name))
        self.study.open(**PLATFORM, quota=QUOTA)
        self.everyone, self.present, self.listed = [], [], {}
        self.paid, self.recorded, self.paused = Counter(), set(), set()
        self.loop_runs = True

    def teardown(self):
        self.study.close()
        self.folder.cleanup()

    def pick(self, number):
        return self.present[number % len(self.present)]

    def look(self, stranger, url="/", form=None):
        """Whatever page they end on tells them the truth."""
        saw_code = stranger.saw_code
        heading = stranger.visit(url, form)
        if heading in SENT_AWAY:
            assert RETURN in stranger.page
        if saw_code and heading != "labelling":
            assert CODE in stranger.page
        if stranger.saw_code and not saw_code and len(stranger.answers) < QUOTA:
            assert stranger.answers
            assert stranger.id not in self.paused
            assert self.study.project.campaign().progress.finished or self.loop_runs

    @initialize()
    def start(self):
        self.join("1")
        self.go_back_in_time(restores=False)
        self.join("1")
        self.answer_and_skip(0, "aaa", stays=True)
        self.answer_and_skip(1, "a", stays=True)

    @rule(consent=st.sampled_from(["1", "1", "no"]))
    def join(self, consent):
        self.everyone.append(stranger := Stranger(self.study, f"p{len(self.everyone)}"))
        if stranger.join(consent=consent) == "Instructions":
            self.present.append(stranger)
        else:
            assert RETURN in stranger.page

    @precondition(lambda self: self.present)
    @rule(
        who=someone, labels=st.sampled_from(["a", "a-", "aaa", "aaa", "-aaa"]), stays=st.booleans()
    )
    def answer_and_skip(self, who, labels, stays):
        for label in labels:
            self.route()
            self.pick(who).answer(label.strip("-"))
        if stays or len(labels) > 2:
            self.look(self.pick(who))

    @precondition(lambda self: any(one.answers for one in self.present))
    @rule(who=someone, label=st.sampled_from(["b", None]))
    def correct_or_skip_an_answer(self, who, label):
        if self.pick(who).answers:
            self.pick(who).correct(label)

    @rule(minutes=st.sampled_from([2, 2, 45, 1500]), who=someone, gives_up=st.booleans())
    def stay_away_and_come_back(self, minutes, who, gives_up):
        self.study.wait(minutes=minutes)
        self.route()
        if self.present:
            self.look(self.pick(who), *(("/finish", {}) if gives_up else ()))

    @precondition(lambda self: self.present)
    @rule(who=someone, action=st.sampled_from(["pause", "resume", "remove", "leave-out"]))
    def manage(self, who, action):
        stranger = self.pick(who)
        if self.study.joined()[stranger.id]["status"] != "removed":
            self.study.manage(action, stranger)
            self.paused |= {stranger.id}
            self.paused -= {stranger.id} if action == "resume" else set()
            self.look(stranger)

    @rule(change=st.sampled_from(["pause", "resume", "budget=1", "budget=40", "die", "revive"]))
    def steer(self, change):
        if change in ("die", "revive"):
            self.loop_runs = change == "revive"
        else:
            self.study.run(*(("set", change) if "=" in change else (change,)))

    @precondition(lambda self: self.present)
    @rule(who=someone, by_manager=st.booleans())
    def withdraw(self, who, by_manager):
        stranger = self.pick(who)
        if by_manager:
            self.study.manage("erase", stranger, "--yes")
        else:
            assert stranger.visit("/withdraw", {}) == "You have withdrawn"
        self.present.remove(stranger)
        assert Stranger(self.study, stranger.id).join() == "You have withdrawn"

    @rule(kind=st.sampled_from(["--bonuses", "--unfinished"]), which=st.sampled_from([0, 0, 1, 2]))
    def pay(self, kind, which):
        """Download a list, and record it or an earlier one."""
        (self.study.home / "ids.txt").write_text(self.ids)
        sums, name = self.study.payout("join", "pay", kind, "--ids", "ids.txt")
        assert sums == {who: self.due[who] for who in sums}
        if name:
            self.listed[name] = sums, self.paid.copy()
        if not self.listed:
            return
        name = list(self.listed)[-1 - which % len(self.listed)]
        sums, paid_then = self.listed[name]
        if name in self.recorded or all(self.paid[who] == paid_then[who] for who in sums):
            self.study.run("pay", "--paid", name)
            self.paid.update({} if name in self.recorded else sums)
            self.recorded.add(name)
        else:
            with pytest.raises(AcalError, match="out of date"):
                self.study.run("pay", "--paid", name)

    @rule(restores=st.sampled_from([True, True, False]))
    def go_back_in_time(self, restores):
        act = backup.restore if restores else backup.back_up
        act(self.study.workspace, self.study.home / "backup.zip")

    @property
    def ids(self):
        return " ".join(one.id for one in self.everyone)

    @property
    def due(self):
        return {
            one.id: len(one.answers) * RATE - REWARD * one.saw_code - self.paid[one.id]
            for one in self.everyone
        }

    def route(self):
        if self.loop_runs:
            self.study.route()

    @invariant()
    def everyone_is_paid_exactly(self):
        self.route()
        project, shown = self.study.project, {one.id for one in self.everyone if one.saw_code}
        assert set(list_approvals(project, self.ids).text.split()) == shown
        assert set(list_approvals(project).text.split()) == shown & {p.id for p in self.present}
        if self.loop_runs:
            lines = list_payout(project, PayoutKind.BONUSES, self.ids).text.split()
            sums = {who: float(amount) for who, amount in (line.split(",") for line in lines)}
            assert sums == {who: self.due[who] for who in sums}
            assert {who for who in shown if self.due[who] > 0} <= set(sums)


@pytest.mark.slow
def test_those_shown_the_code_are_the_approvals_and_a_bonus_is_earned_minus_paid():
    run_state_machine_as_test(
        Recruitment,
        settings=settings(
            max_examples=int(os.environ.get("INVARIANT_EXAMPLES", 4)),
            stateful_step_count=25,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
