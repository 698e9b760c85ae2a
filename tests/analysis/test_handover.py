import numpy as np
import pandas as pd
import pytest

from acal.analysis.handover import Evidence, Gaps, Group, curves, team_groups
from acal.data.annotations import Judges, Votes
from acal.data.questions import Question

YES_NO = Question("q", ("no", "yes"))
STARS = Question("q", tuple("12345"), "ordinal")
TEAM = Group("the team", np.ones(3, dtype=bool), 1)


def evidence(question, answers, guesses, groups=(TEAM,)):
    """`answers` has a row for each of the first items, and a column for each person."""
    people = answers.shape[1]
    ids, names = tuple(map(str, range(len(guesses)))), tuple(map(str, range(people)))
    item, person = np.divmod(np.arange(answers.size), people)
    votes = Votes(question, ids, names, item, person, answers.ravel())
    given = np.eye(len(question.labels))[guesses] * (guesses >= 0)[:, None]
    return Evidence(votes, Judges(question, ("llm",), ids, given[None]), groups)


def best(*found):
    items = len(found[0].judges.item_ids)
    return curves(found, {"llm": np.random.default_rng(0).random(items)})[0].best


def test_a_model_just_beyond_the_allowance_is_seldom_offered():
    # Colleagues match in 82% of answers, and the model in 76.8%.
    offered = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        answers, guesses = 1 * (rng.random((250, 3)) < 0.1), 1 * (rng.random(1000) < 0.165)
        offered += any(best(evidence(YES_NO, answers[:size], guesses)) for size in (125, 250))
    assert offered <= 10


@pytest.mark.parametrize(("tasks", "share"), [(10, None), (50, None), (120, 1)])
def test_a_short_run_of_agreement_promises_nothing(tasks, share):
    found = best(evidence(YES_NO, np.zeros((tasks, 3), int), np.zeros(5000, int)))
    assert (found and found.share) == share


def test_on_a_scale_it_must_both_hit_and_come_near():
    rng = np.random.default_rng(0)
    answers, hit = 1 * (rng.random((600, 3)) < 0.4), np.zeros(5000, int)
    assert best(evidence(STARS, answers, hit)).share == 1
    # Always one level off is near, and never a match.
    assert best(evidence(STARS, np.zeros((600, 3), int), hit + 1)) is None
    # It hits more often than a colleague, and is otherwise at the far end.
    wild = np.append(np.where(rng.random(600) < 0.75, np.median(answers, axis=1), 4), hit[600:])
    gaps = Gaps([evidence(STARS, answers, wild.astype(int))], "llm").on(hit == 0, 0.05)
    assert [gap.excess > 0.05 for gap in gaps] == [False, True]


def test_every_question_must_hold_and_a_missing_label_is_a_miss():
    answers, right = np.zeros((300, 3), int), np.zeros(5000, int)
    first, gappy = evidence(YES_NO, answers, right), np.where(np.arange(5000) % 4, 0, -1)
    assert best(first, evidence(Question("other", ("no", "yes")), answers, right)).share == 1
    assert best(first, evidence(Question("other", ("no", "yes")), answers, gappy)) is None


@pytest.mark.parametrize(("dissents", "offered"), [(False, True), (True, False)])
def test_a_group_too_small_to_vouch_for_can_still_stand_in_the_way(dissents, offered):
    rng = np.random.default_rng(0)
    answers = np.zeros((300, 25), int)
    # The model errs on a fifth of the tasks, and so do half of the others.
    erring = np.arange(5000) % 5 == 0
    answers[erring[:300], 1:] = rng.random((60, 24)) < 0.5
    answers[erring[:300], 0] = not dissents
    found = evidence(YES_NO, answers, 1 * erring)
    groups = team_groups(found.sample, pd.DataFrame({"age": ["old"] + ["young"] * 24}))
    assert [(one.name, one.kind) for one in groups if "age" in one.name] == [
        ("age: old", "small"),
        ("age: young", "bound"),
    ]
    kept = [one for one in groups if one.kind != "end"]
    point = best(Evidence(found.sample, found.judges, kept))
    assert bool(point and point.share == 1) == offered
