import json

import numpy as np
import pytest
from hypothesis import given

from acal.analysis.careless import screen_annotators
from acal.model.perspective import fit_perspectives
from tests.analysis.examples import from_raters, rater_strings, simulated_raters

pytestmark = pytest.mark.filterwarnings("error")

ITEMS = 200
TEAM = simulated_raters(0, 5, ITEMS)
BLIND = simulated_raters(1, 1, ITEMS, skill=0)[0]


def screen(*newcomers, team=TEAM, scale="nominal", **evidence):
    """The first newcomer's screening. Nobody in the team may be flagged."""
    people = screen_annotators(from_raters([*newcomers, *team], scale=scale).votes(), **evidence)
    assert not any(person.flags for person in people[len(newcomers) :])
    return people[0]


def signs(person):
    return [finding.sign for finding in person.flags]


def test_one_answer_throughout_is_flagged_with_the_evidence():
    person = screen("2" * ITEMS)
    assert signs(person) == ["fixed"]
    assert person.flags[0].evidence.startswith("Chose '2' in 200 of 200 answers; on the 200 items")


def test_one_answer_throughout_is_no_sign_where_other_labels_are_rare():
    team = ["1" * (ITEMS - 4) + "2222"] * 3
    assert screen("1" * ITEMS, team=team).verdict == "too little evidence"


@pytest.mark.parametrize("scale", ["nominal", "ordinal"])
def test_blind_answers_are_flagged(scale):
    assert signs(screen(BLIND, scale=scale)) == ["unrelated"]


@pytest.mark.parametrize("scale", ["nominal", "ordinal"])
@pytest.mark.parametrize("view", ["321", "231", "133", "113", "132", "313"])
def test_a_consistent_view_is_clear_however_much_it_differs(view, scale):
    dissent = TEAM[0].translate(str.maketrans("123", view))
    assert screen(dissent, team=TEAM[1:], scale=scale).verdict == "clear"


def test_two_people_with_a_view_of_their_own_clear_each_other():
    team = simulated_raters(0, 30, ITEMS)
    ally = BLIND[:100] + "." * 100
    assert screen(BLIND, team=team).verdict == "flagged"
    assert screen(BLIND, ally, team=team).verdict == "clear"


def test_a_lone_view_that_follows_the_texts_is_cleared_by_their_embeddings():
    noise = np.random.default_rng(0).normal(size=(ITEMS, 30)).astype(np.float32)
    assert screen(BLIND, embeddings=noise).verdict == "flagged"
    noise[:, 0] += [3 * (label == "1") for label in BLIND]
    assert screen(BLIND, embeddings=noise).verdict == "clear"


def test_a_model_stands_in_for_colleagues_where_nobody_shares_an_item():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=4 * ITEMS)
    answers = [BLIND, *("".join(map(str, part + 1)) for part in truth.reshape(4, -1)[1:])]
    blind, *team = ("." * ITEMS * n + own + "." * ITEMS * (3 - n) for n, own in enumerate(answers))
    assert screen(blind, team=team).verdict == "too little evidence"
    assert signs(screen(blind, team=team, sources={"model": np.eye(3)[truth]})) == ["unrelated"]


def test_a_source_that_says_the_same_of_all_their_items_clears_nobody():
    truth = np.repeat([0, 1, 2], ITEMS)
    team = ["." * ITEMS + "2" * ITEMS + "3" * ITEMS] * 3
    person = screen(BLIND + "." * 2 * ITEMS, team=team, sources={"judge": np.eye(3)[truth]})
    assert person.verdict == "too little evidence"


def test_a_model_that_is_older_than_the_votes_judges_newcomers():
    early = from_raters(["." * 30] * 2 + [answers[:30] for answers in TEAM[1:]]).votes()
    model = fit_perspectives(early)
    assert not model.answers_of(["annotator-1", "annotator-2"]).any()
    contrary = TEAM[0].translate(str.maketrans("123", "321"))
    people = screen_annotators(from_raters([BLIND, contrary, *TEAM[1:]]).votes(), model=model)
    assert [person.verdict for person in people] == ["flagged"] + ["clear"] * 5


def test_someone_left_out_is_screened_and_changes_nothing_for_the_others():
    votes = from_raters([*TEAM, BLIND]).votes()
    model = fit_perspectives(from_raters(TEAM).votes())
    *others, blind = screen_annotators(votes, model=model, left_out=np.arange(6) == 5)
    assert signs(blind) == ["unrelated"]
    alone = screen_annotators(from_raters(TEAM).votes(), model=model)
    assert [person.findings[1] for person in others] == [person.findings[1] for person in alone]


def test_a_crowd_is_screened_before_it_has_a_model():
    crowd = simulated_raters(0, 400, ITEMS, skill=0.7, missing=0.8)
    assert signs(screen(BLIND, team=crowd)) == ["unrelated"]


def test_everyone_may_be_left_out():
    people = screen_annotators(from_raters(TEAM).votes(), left_out=np.ones(5, dtype=bool))
    assert [person.verdict for person in people] == ["clear"] * 5


def test_two_equal_camps_that_always_differ_are_clear():
    team = simulated_raters(2, 8, ITEMS, labels="12", skill=0.8, missing=0.6)
    team[:4] = [answers.translate(str.maketrans("12", "21")) for answers in team[:4]]
    people = screen_annotators(from_raters(team, "12").votes())
    assert [person.verdict for person in people] == ["clear"] * 8


def test_readers_are_seldom_flagged_for_an_even_mix_where_the_labels_are_equally_common():
    teams = [simulated_raters(seed, 20, 160, "12", skill=0.55, missing=0.85) for seed in range(6)]
    people = [one for team in teams for one in screen_annotators(from_raters(team, "12").votes())]
    assert sum(bool(person.flags) for person in people) <= 0.05 * len(people)


def test_of_two_people_neither_is_blamed():
    assert screen(BLIND, team=TEAM[:1]).verdict == "too little evidence"


def test_a_newcomer_has_too_little_evidence_on_every_count():
    person = screen("1" * 19 + "." * (ITEMS - 19), lead_times=np.full(19 + 5 * ITEMS, 0.2))
    assert [finding.verdict for finding in person.findings] == ["too little evidence"] * 3


@pytest.mark.parametrize(
    ("own", "colleagues", "words", "flagged"),
    [
        (0.5, 8, 3, True),
        (2, 20, 100, True),
        (2, 20, 10, False),
        (0.7, 0.9, 1, False),
        (0, 8, 100, False),
        (np.nan, 8, 100, False),
    ],
)
def test_speed_counts_only_when_the_text_cannot_have_been_read(own, colleagues, words, flagged):
    seconds = np.repeat([own, *[colleagues] * 4], ITEMS).astype(float)
    person = screen(TEAM[0], team=TEAM[1:], lead_times=seconds, words=np.full(ITEMS, words))
    assert signs(person) == ["speed"] * flagged


@given(rater_strings())
def test_any_small_table_gives_json_and_no_flag(raters):
    votes = from_raters(raters, "12345").votes()
    people = screen_annotators(votes, sources={"model": np.full((len(raters[0]), 5), 0.2)})
    json.dumps([person.to_dict() for person in people], allow_nan=False)
    assert [person.verdict for person in people] == ["too little evidence"] * len(
        set(votes.annotator)
    )


def test_a_long_streak_after_careful_work_is_never_clear():
    tired = TEAM[0][:100] + "2" * 35 + "." * (ITEMS - 135)
    times = np.arange(135 + 4 * ITEMS, dtype=float)
    flagged = screen(tired, team=TEAM[1:], times=times)
    assert signs(flagged) == ["fixed"]
    assert "times in a row; colleagues chose another label" in flagged.flags[0].evidence
    assert screen(tired, team=TEAM[1:]).findings[0].verdict == "too little evidence"
    shuffled = np.random.default_rng(0).permutation(times)
    assert screen(tired, team=TEAM[1:], times=shuffled).findings[0].verdict == "clear"


def test_a_streak_after_one_other_answer_is_not_clear():
    assert screen("1" + "2" * 35 + "." * (ITEMS - 36)).findings[0].verdict != "clear"


def test_streaks_are_no_sign_where_one_label_is_usual():
    rare = "".join("2" if item % 40 == 0 else "1" for item in range(ITEMS))
    times = np.arange(4 * ITEMS, dtype=float)
    assert screen(rare, team=[rare] * 3, times=times).findings[0].verdict == "clear"
