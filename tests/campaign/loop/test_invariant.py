"""Whatever the manager and the annotators do, the streams keep every limit and nothing is lost.

Set INVARIANT_EXAMPLES for a longer search.
"""

import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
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

from acal.campaign import adjudication, adjustments
from acal.campaign import tasks as assigning
from acal.campaign.adjustments import pause_routing, resume_routing
from acal.campaign.attachment import attach, create_project
from acal.campaign.exports import complete_annotations
from acal.campaign.loop.passes import run_pass
from acal.campaign.team import roster
from acal.campaign.workspace import Workspace
from acal.data.label_config import LabelConfig
from acal.data.results import chosen_values
from acal.errors import AcalError
from acal.store.assignments import State
from tests.campaign.loop.memory_studio import MemoryStudio

USERS, TASKS = (1, 2, 3), 14
people, tasks, labels = st.sampled_from(USERS), st.integers(1, TASKS), st.sampled_from("ab")
limits = st.none() | st.integers(1, 6)


def email(user):
    return f"annotator-{user}@example.com"


def config(questions):
    options = '<Choice value="a"/><Choice value="b"/>'
    asked = (f'<Choices name="q{n}" toName="text">{options}</Choices>' for n in range(questions))
    return f'<View><Text name="text" value="$text"/>{"".join(asked)}</View>'


def number(task):
    return int(task.data["text"])


class Campaign(RuleBasedStateMachine):
    def __init__(self, template, monkeypatch):
        super().__init__()
        self.cleanup, self.studio = ExitStack(), MemoryStudio(map(email, USERS))
        home = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        shutil.copytree(template, home, dirs_exist_ok=True)
        monkeypatch.setattr(Workspace, "studio", self.studio)
        workspace, self.questions = Workspace(home), 1
        self.cleanup.callback(workspace.database.close)
        main = create_project(workspace, "Main", config(1))
        self.studio.tasks.create(main, [{"data": {"text": str(n + 1)}} for n in range(TASKS)])
        self.project = attach(workspace, main).project
        roster.add_annotators(self.project, list(map(email, USERS)))
        self.quota, self.cap, self.budget = {}, {}, None
        self.paused, self.barred, self.discarded, self.tabs = set(), set(), set(), {}
        self.given = {}
        """By task and user: the annotation's id, and its labels; none for a skip."""

    def teardown(self):
        self.cleanup.close()

    def stream(self, user):
        with self.project.store() as store:
            inbox = store.inboxes.of(store.annotators.with_account(user).id)
        return self.studio.tasks.stream(inbox.id, user)

    def result(self, label):
        answers = {f"q{n}": label for n in range(self.questions)}
        return answers, LabelConfig.parse(config(self.questions)).result(answers)

    def submit(self, user, copy, label):
        answers, result = self.result(label) if label else ({}, [])
        annotation = self.studio.tasks.annotate(copy.id, result, user, was_cancelled=not label)
        self.given[number(copy), user], copy.postponed = (annotation, answers), False

    @initialize(depth=st.integers(2, 5), percent=st.sampled_from([0, 30]))
    def start(self, depth, percent):
        adjustments.change_settings(self.project, {"inbox_depth": depth, "irr_percent": percent})

    @rule(user=people, answers=st.lists(st.none() | labels | labels, min_size=1, max_size=4))
    def work(self, user, answers):
        for copy, label in zip(self.stream(user), answers, strict=False):
            self.submit(user, copy, label)

    @rule(user=people, label=labels)
    def use_a_tab_that_stays_open(self, user, label):
        copy = self.tabs.pop(user, None)
        if copy is None:
            self.tabs[user] = next(iter(self.stream(user)), None)
        elif (number(copy), user) not in self.given:
            self.submit(user, copy, label)

    @rule(user=people)
    def postpone(self, user):
        for copy in self.stream(user)[:1]:
            copy.postponed = True

    @precondition(lambda self: self.given)
    @rule(data=st.data(), label=labels)
    def correct(self, data, label):
        pair = data.draw(st.sampled_from(sorted(self.given)))
        annotation, (answers, result) = self.given[pair][0], self.result(label)
        self.studio.tasks.update_annotation(annotation, result)
        self.given[pair] = annotation, answers

    @precondition(lambda self: self.questions < 3)
    @rule()
    def add_a_question(self):
        self.questions += 1
        self.studio.projects.update(self.project.id, label_config=config(self.questions))

    @rule(user=people, quota=limits, cap=limits)
    def set_limits(self, user, quota, cap):
        typed = {"quota": str(quota or "off"), "daily_cap": str(cap or "off")}
        roster.set_limits(self.project, [email(user)], typed)
        self.quota[user], self.cap[user] = quota, cap

    @rule(budget=st.none() | st.integers(0, 30))
    def set_budget(self, budget):
        adjustments.change_settings(self.project, {"budget": "auto" if budget is None else budget})
        self.budget = budget

    @rule(user=people)
    def pause_or_resume_a_person(self, user):
        change = roster.resume_annotators if user in self.paused else roster.pause_annotators
        change(self.project, [email(user)])
        self.paused ^= {user}

    @rule(action=st.sampled_from([pause_routing, resume_routing]))
    def pause_or_resume_routing(self, action):
        action(self.project)

    @rule(size=st.integers(1, 4))
    def run_a_pilot(self, size):
        adjustments.start_pilot(self.project, str(size))

    @rule(task=tasks)
    def prioritise(self, task):
        with suppress(AcalError):
            assigning.prioritise(self.project, [str(task)])

    @rule(task=tasks, user=people)
    def assign(self, task, user):
        with suppress(AcalError):
            assigning.assign(self.project, str(task), [email(user)])
            self.barred.discard((task, user))

    @rule(user=people)
    def withdraw(self, user):
        for copy in self.stream(user)[-1:]:
            assigning.withdraw(self.project, str(number(copy)), [email(user)])
            self.barred.add((number(copy), user))

    @rule(task=tasks)
    def discard_or_restore(self, task):
        change = adjudication.restore if task in self.discarded else adjudication.discard
        change(self.project, [str(task)])
        self.discarded ^= {task}

    @invariant()
    def after_a_pass(self):
        run_pass(self.project)
        campaign = self.project.campaign()
        rows = campaign.assignments
        for user in USERS:
            self.check_stream(campaign, user, rows[rows["annotator_id"] == user])
        if self.budget is not None:
            charged = rows["state"][rows["charged"]]
            spent = (charged == State.ANSWERED).sum()
            assert (charged <= State.DELIVERED).sum() <= max(self.budget - spent, 0)
        self.check_nothing_lost()

    def check_stream(self, campaign, user, rows):
        stream = self.stream(user)
        served, delivered = list(map(number, stream)), rows[rows["state"] == State.DELIVERED]
        assert sorted(served) == sorted(delivered["task_id"])
        closed = {task for task, whose in (*self.barred, *self.given) if whose == user}
        assert not set(served) & (closed | self.discarded)
        seen = [answers for (_, whose), (_, answers) in self.given.items() if whose == user]
        room = [0] if user in self.paused else [TASKS]
        if self.quota.get(user):
            room.append(self.quota[user] - sum(map(bool, seen)))
        if self.cap.get(user):
            room.append(self.cap[user] - len(seen))
        assert len(served) <= max(min(room), 0)

        by_hand = delivered["pinned"] & (delivered["decided_by"] == "manager")
        urgent = set(
            delivered["task_id"][by_hand | campaign.pool.flag("prioritised")[delivered["item"]]]
        )
        waiting = [number(copy) not in urgent for copy in stream if not copy.postponed]
        assert waiting == sorted(waiting)

    def check_nothing_lost(self):
        table = complete_annotations(self.project).table
        assert sorted(
            map(tuple, table[["item_id", "annotator_id", "question", "label"]].values)
        ) == sorted(
            (str(task), email(user), *answer)
            for (task, user), (_, answers) in self.given.items()
            for answer in answers.items()
            if task not in self.discarded
        )
        mirrored = [
            ((task.id, a.author), {name: v[0] for name, v in chosen_values(a.result).items()})
            for task in self.studio.tasks.of(self.project.id)
            for a in task.annotations.values()
        ]
        assert len(mirrored) == len(self.given)
        assert dict(mirrored) == {pair: answers for pair, (_, answers) in self.given.items()}


@pytest.mark.slow
def test_streams_keep_every_limit_and_no_answer_is_lost(tmp_path, monkeypatch):
    (tmp_path / "acal.toml").write_text('label_studio_url = "http://studio.invalid"\n')
    Workspace(tmp_path).database.close()
    run_state_machine_as_test(
        lambda: Campaign(tmp_path, monkeypatch),
        settings=settings(
            max_examples=int(os.environ.get("INVARIANT_EXAMPLES", 6)),
            stateful_step_count=25,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
