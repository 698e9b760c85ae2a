"""What every strategy must do, a user's own included."""

import copy
import sys

import numpy as np
import pytest

from acal.errors import AcalError
from acal.routing.planner import plan
from acal.routing.policy import Policy
from acal.routing.snapshot import PairState
from acal.routing.strategies.base import names, needs_embeddings
from tests.routing.campaigns import changed, fresh, having, midway, modelled

POLICIES = [
    *(Policy(sample_strategy=name, budget=500) for name in names("sample")),
    *(
        Policy(annotator_strategy=name, budget=500, balance_by="team")
        for name in names("annotator")
    ),
]


def half_ready():
    snapshot = midway(40, 6, 0.2, seed=1)
    snapshot.embeddings[::2], snapshot.predictions[::3] = 0, np.nan
    return snapshot


SITUATIONS = {
    "midway": lambda: midway(40, 6, 0.2, seed=1),
    "no answers": lambda: fresh(40, 6, round=1),
    "one person": lambda: midway(40, 1, 0.2, seed=1),
    "one label": lambda: having(fresh(40, 3), [(0, 0), (0, 1), (0, 2)], PairState.ANSWERED),
    "half ready": half_ready,
    "no model": lambda: changed(
        midway(40, 6, 0.2, seed=1), embeddings=None, label_embeddings=None, predictions=None
    ),
    "with a model": lambda: modelled(changed(midway(40, 6, 0.2, seed=1), groups=np.arange(6) % 2)),
    "restricted": lambda: changed(
        midway(40, 6, 0.2, seed=1),
        active=np.arange(6) > 0,
        routable=np.arange(40) > 9,
        eligible=lambda items: (items[:, None] + np.arange(6)) % 2 == 0,
        groups=np.array([0, 0, 1, 1, -1, 2]),
        leanings=np.random.default_rng(0).normal(size=(6, 3)),
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("situation", SITUATIONS)
@pytest.mark.parametrize(
    "policy", POLICIES, ids=lambda p: f"{p.sample_strategy}/{p.annotator_strategy}"
)
def test_contract(policy, situation):
    snapshot = SITUATIONS[situation]()
    before = copy.deepcopy(snapshot)
    decided = plan(snapshot, policy, np.random.default_rng(3))

    pairs = [(assignment.item, assignment.annotator) for assignment in decided.picks]
    assert len(set(pairs)) == len(pairs) > 0
    assert not set(pairs) & set(zip(snapshot.pairs.item, snapshot.pairs.annotator, strict=True))
    for item, person in pairs:
        assert snapshot.routable[item]
        assert snapshot.active[person]
        assert snapshot.eligible is None or snapshot.eligible(np.array([item]))[0, person]
    assert all(assignment.reason.endswith(".") for assignment in decided.picks)
    assert plan(snapshot, policy, np.random.default_rng(3)) == decided
    assert plan(snapshot, policy, np.random.default_rng(4)) != decided
    np.testing.assert_equal(vars(snapshot.pairs), vars(before.pairs))
    np.testing.assert_equal(snapshot.predictions, before.predictions)
    np.testing.assert_equal(snapshot.embeddings, before.embeddings)


OWN = """
import numpy as np
from acal.strategies import AnnotatorStrategy, SampleStrategy

class LastFirst(SampleStrategy):
    reason = "it is the newest"
    needs_predictions = False
    def scores(self):
        return np.arange(len(self.snapshot.routable))

class Favourite(AnnotatorStrategy):
    def scores(self, choice):
        return [0, np.nan, 5e9]

class Misshapen(AnnotatorStrategy):
    def scores(self, choice):
        return 1.0
"""


@pytest.fixture
def own_strategies(tmp_path, monkeypatch):
    (tmp_path / "my_strategies.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_strategies", None)


def test_a_users_strategies_load_from_the_working_folder(own_strategies):
    policy = Policy(
        sample_strategy="my_strategies:LastFirst",
        annotator_strategy="my_strategies:Favourite",
        irr_percent=0,
        max_load=None,
    )
    decided = plan(fresh(9, 3, round=1), policy, np.random.default_rng(0), size=2)
    assert [(a.item, a.annotator) for a in decided.picks] == [(8, 2), (7, 2)]
    assert "it is the newest" in decided.picks[0].reason


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("semantic", "Choose one of label-minority, panel, perspective, random"),
        ("nowhere:Thing", "No module named 'nowhere'"),
        (":", "module:object"),
        ("my_strategies:Missing", "has no attribute 'Missing'"),
        ("my_strategies:LastFirst", "subclass of acal.strategies.AnnotatorStrategy"),
        ("my_strategies:Misshapen", "must return numbers of shape"),
    ],
)
def test_a_wrong_strategy_names_the_fix(own_strategies, name, message):
    with pytest.raises(AcalError, match=message):
        plan(fresh(9, 3, round=1), Policy(annotator_strategy=name), np.random.default_rng(0))


def test_a_wrong_name_fails_in_the_first_round_though_that_is_random():
    with pytest.raises(AcalError, match="no annotator strategy 'typo'"):
        plan(fresh(9, 3), Policy(annotator_strategy="typo"), np.random.default_rng(0))


def test_which_strategies_need_embeddings():
    needy = {
        name for name in names("annotator") if needs_embeddings(Policy(annotator_strategy=name))
    }
    assert needy == {"semantic-diversity", "representation-diversity"}
