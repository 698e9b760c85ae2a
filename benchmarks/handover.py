"""Whether the promise about the tasks left to a judge holds, what it saves, and the audit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from acal.analysis.baselines import squared_error
from acal.analysis.estimates import Estimator
from acal.analysis.handover import (
    ALLOWANCE,
    Curve,
    Evidence,
    Gaps,
    Group,
    curves,
    overall_trust,
    smallest_share,
    team_groups,
    trust,
)
from acal.data.annotations import Indices, Judges, Mask, Votes
from acal.data.distributions import soft_labels
from acal.formats.predictions import judges_for
from acal.formats.reader import read
from acal.model.perspective import Perspectives, Posterior, fit_perspectives, judge_sources
from acal.numbers import DASH, percent
from acal.routing.budget import verdict_tasks, verdict_waits
from acal.routing.policy import Policy
from acal.routing.random_sample import STAGES, in_test_set, tickets, verdict_percent
from acal.routing.simulation.crowd import Crowd, raters
from acal.routing.simulation.live import SPEEDS
from acal.routing.snapshot import Knowledge, Snapshot
from benchmarks.pools import source
from benchmarks.replays import Bench, Figures, replayed, run_tables
from benchmarks.tables import excerpt, publish, table

# For each set, its best and its worst model.
SETS = {
    "cebab-aspects": ("gpt-4o", "mistral-v03"),
    "cebab-stars": ("gpt-4o", "gemini_flash"),
    "lesion": ("gemini_pro", "gpt-4o"),
    "mtbench": ("gpt-4o", "llama-31"),
}
KINDS = "Good", "Weak", "Borderline", "Random", "Contrary", "All its models"
REPLAYS, CAMPS_REPLAYS, WHOLE_REPLAYS, CAMPS_POOL, AUDITED = 200, 100, 10, 2_000, 200


@cache
def _data(data_dir: Path, name: str) -> tuple[Votes, Judges]:
    folder = data_dir / "judges" / name
    annotations = read(folder / "annotations.csv")
    return annotations.votes(), judges_for(annotations, folder / "judges.csv")


def _judge(votes: Votes, labels: Indices) -> Judges:
    rows = np.eye(len(votes.question.labels))[labels]
    return Judges(votes.question, ("judge",), votes.item_ids, rows[None])


def _true_gap(votes: Votes, labels: Indices, tasks: Mask, people: Mask | None = None) -> float:
    """Over every answer in the data, and not only those that a campaign collected."""
    counts = votes.item_counts()
    others = (counts[votes.item, votes.label] - 1) / (counts.sum(axis=1)[votes.item] - 1)
    rows = tasks[votes.item] & (True if people is None else people[votes.annotator])
    return float((others - (labels[votes.item] == votes.label))[rows].mean())


def _kinds(data_dir: Path, name: str, rng: np.random.Generator) -> Iterator[Judges]:
    votes, every = _data(data_dir, name)
    good, weak = (every.probabilities[every.names.index(one)].argmax(axis=1) for one in SETS[name])
    width, everything = len(votes.question.labels), np.ones(len(good), dtype=bool)
    random = rng.integers(width, size=len(good))
    # The hardest case: the majority's label, spoilt at random until the promise is just false.
    borderline = votes.item_counts().argmax(axis=1)
    for item in rng.permutation(len(good)):
        if _true_gap(votes, borderline, everything) > ALLOWANCE:
            break
        borderline[item] = random[item]
    for labels in (good, weak, borderline, random, (good + width // 2) % width):
        yield _judge(votes, labels)
    yield every


class Replay:
    """A default campaign, whose perspective model is fitted again whenever answers grow by half."""

    def __init__(self, votes: Votes, judges: Judges | None, policy: Policy) -> None:
        self.votes, self.judges, self.policy = votes, judges, policy
        self._crowd = Crowd(votes, SPEEDS, np.random.default_rng([policy.seed, 1]))
        self.snapshot, self.stage, self._fitted_on = self._crowd.opening(), STAGES[0], 20
        self._sources = judge_sources(judges, votes.item_ids)
        self._model: Perspectives | None = None
        self._taught = ~in_test_set(votes.item_ids, policy)

    def verdicts(self) -> Iterator[list[Group]]:
        """Stops at each stage, with the groups found. The sample grows if a small one turns up."""
        groups = [Group("the team", self.snapshot.active, 1)]
        for stage in STAGES:
            while True:
                size = max(self._sample_for(groups), self.snapshot.verdict_percent)
                self.snapshot, self.stage = replace(self.snapshot, verdict_percent=size), stage
                waiting = verdict_waits(self.snapshot, self.policy)[stage]
                if not waiting or not self.work(waiting):
                    groups = team_groups(self.snapshot.votes, pd.DataFrame())
                    if self._sample_for(groups) <= size:
                        break
            yield groups

    @property
    def tested(self) -> Mask:
        return verdict_tasks(self.snapshot, self.policy, self.stage)

    def _sample_for(self, groups: list[Group]) -> float:
        smallest = smallest_share(groups)
        tasks, team = len(self.votes.item_ids), len(self.votes.annotator_ids)
        return verdict_percent(tasks, team, smallest, self.policy)

    def work(self, answers: int) -> bool:
        before = len(self.snapshot.votes)
        work = self._crowd.work_through_inboxes
        self.snapshot = work(self.snapshot, self.policy, answers, self._informed)
        return len(self.snapshot.votes) > before

    def curve(self, judges: Judges, groups: list[Group]) -> Curve:
        known, pairs, people = self.snapshot.votes, self.snapshot.pairs, len(self.snapshot.active)
        drawn = pairs.random & self.tested[pairs.item]
        keys = (pairs.item * people + pairs.annotator)[drawn]
        sample = known.select(np.isin(known.item * people + known.annotator, keys))
        evidence, lots = Evidence(sample, judges, groups), tickets(known.item_ids, -1)
        trusts = [trust(evidence, Estimator.fit(known, judges, whole=True))]
        return curves([evidence], {j: overall_trust(trusts, j, lots) for j in judges.names})[0]

    def error(self) -> float:
        known, truth = self.snapshot.votes, soft_labels(self.votes.item_counts())
        model = fit_perspectives(known, sources=self._sources)
        found = Posterior(model, known, self._sources, eligible=raters(self.votes))
        return squared_error(found.shares(), truth)

    def _informed(self, snapshot: Snapshot) -> Snapshot:
        known = snapshot.votes.select(self._taught[snapshot.votes.item])
        if len(known) >= 1.5 * self._fitted_on:
            self._fitted_on = len(known)
            self._model = fit_perspectives(known, sources=self._sources)
        if self._model is None:
            return snapshot
        posterior = Posterior(self._model, known, self._sources, eligible=snapshot.eligible)
        return replace(snapshot, votes=known, knowledge=Knowledge(None, None, posterior))


def _outcome(replay: Replay, judges: Judges, groups: list[Group], among: list[Mask]) -> Figures:
    """The promise is checked on the tasks that were left, less those that it was drawn from."""
    curve = replay.curve(judges, groups)
    left = np.isin(np.arange(len(judges.item_ids)), curve.left)
    unseen = left & ~replay.tested
    labels = judges.probabilities[judges.names.index(curve.judge)].argmax(axis=1)
    gaps = (_true_gap(replay.votes, labels, unseen, people) for people in among)
    return {"left": left.mean(), "broken": unseen.any() and max(gaps) > ALLOWANCE}


def _promised(data_dir: Path, name: str, seed: int) -> Figures:
    """One campaign serves every kind of model, so no model has a part in its routing."""
    replay = Replay(_data(data_dir, name)[0], None, Policy(seed=seed))
    kinds = dict(zip(KINDS, _kinds(data_dir, name, np.random.default_rng([seed, 2])), strict=True))
    return _over_stages(
        {
            kind: _outcome(replay, judges, groups, [g.members for g in groups if g.kind == "bound"])
            for kind, judges in kinds.items()
        }
        for groups in replay.verdicts()
    )


def _over_stages(stages: Iterator[dict[str, Figures]]) -> Figures:
    """The most that is offered at any stage, and whether any of the promises is broken."""
    rows = [{f"{kind} {key}": at[kind][key] for kind in at for key in at[kind]} for at in stages]
    return {key: max(row[key] for row in rows) for key in rows[0]}


def _in_camps(data_dir: Path, seed: int) -> Figures:
    """Twelve people with one guideline, four with the other, and a model of twelve's view."""
    rng, whole = np.random.default_rng([seed, 3]), source(data_dir, "two-guidelines")
    known = pd.read_csv(data_dir / "two-guidelines" / "annotators.csv", index_col="annotator_id")
    guideline = known["group"].reindex(whole.votes.annotator_ids).to_numpy()
    many, few = (rng.permutation(np.flatnonzero(guideline == g)) for g in ("g2", "g3"))
    if seed % 2:
        many, few = few, many
    # The model is made of those with the majority's guideline who are not on the team.
    view = whole.votes.select(np.isin(whole.votes.annotator, many[12:])).item_counts()
    people = np.concatenate([many[:12], few[:4]])
    own = whole.votes.select(np.isin(whole.votes.annotator, people))
    seats = pd.Index(people).get_indexer(pd.Index(own.annotator)).astype(np.int64)
    own = replace(own, annotator_ids=tuple(map(str, people)), annotator=seats)
    votes, items = replace(whole, votes=own).pool(CAMPS_POOL, rng)
    judges = Judges(
        votes.question, ("judge",), votes.item_ids, soft_labels(view)[None, items["source"]]
    )
    replay, in_few = Replay(votes, None, Policy(seed=seed)), np.arange(16) >= 12

    def outcomes(groups: list[Group]) -> dict[str, Figures]:
        told = team_groups(replay.snapshot.votes, pd.DataFrame({"guideline": in_few}))
        ways = {"found": groups, "told": told, "ignored": groups[:1]}
        return {way: _outcome(replay, judges, one, [in_few, ~in_few]) for way, one in ways.items()}

    return _over_stages(map(outcomes, replay.verdicts()))


def _cell(runs: pd.DataFrame, kind: str) -> str:
    left = runs[f"{kind} left"]
    share = percent(left[left > 0].mean()) if left.any() else DASH
    return f"{percent((left > 0).mean())} / {share} / **{runs[f'{kind} broken'].mean():.1%}**"


def promise(bench: Bench) -> None:
    runs = {name: replayed(partial(_promised, bench.data_dir, name), REPLAYS) for name in SETS}
    rows = [[kind, *(_cell(one, kind) for one in runs.values())] for kind in KINDS]
    shown = excerpt(["Model", *SETS], rows, keep=lambda row: row[0] in KINDS[:3])
    publish("handover-promise", shown)


def camps(bench: Bench) -> None:
    runs = replayed(partial(_in_camps, bench.data_dir), CAMPS_REPLAYS)
    header = ["Camps found from the answers", "Guideline known too", "A bound for the team alone"]
    row = [_cell(runs, way) for way in ("found", "told", "ignored")]
    publish("handover-camps", excerpt(header, [row], ["Guideline known too"]))


def _whole(data_dir: Path, name: str, kind: str, each: int | None, seed: int) -> Figures:
    """The manager applies the first offer. `each` is the budget, in answers a task."""
    votes = _data(data_dir, name)[0]
    judges = list(_kinds(data_dir, name, np.random.default_rng(0)))[KINDS.index(kind)]
    tasks = len(votes.item_ids)
    replay = Replay(votes, judges, Policy(seed=seed, budget=each and each * tasks))
    for groups in replay.verdicts():
        if len(left := replay.curve(judges, groups).left):
            mask, size = np.isin(np.arange(tasks), left), replay.snapshot.verdict_percent
            size *= replay.stage
            replay.snapshot = replace(replay.snapshot, left_to_judge=mask, verdict_percent=size)
            break
    replay.work(len(votes))
    answers = len(replay.snapshot.votes)
    without = Replay(votes, None, Policy(seed=seed, budget=answers))
    without.work(len(votes))
    errors = {"error": replay.error(), "without": without.error()}
    return {"left": len(left) / tasks, "each": answers / tasks} | errors


def error(bench: Bench) -> None:
    rows = []
    for name, each, kind in product(list(SETS)[:3], (None, 1), ("Good", "All its models")):
        mean = replayed(partial(_whole, bench.data_dir, name, kind, each), WHOLE_REPLAYS).mean()
        about = name, SETS[name][0] if kind == "Good" else "all", "1 a task" if each else "default"
        errors = (f"{mean[key]:.4f}" for key in ("error", "without"))
        change = f"{mean['error'] / mean['without'] - 1:+.0%}"
        rows.append([*about, percent(mean["left"]), f"{mean['each']:.2f}", *errors, change])
    header = ["Data", "Model", "Budget", "Left to it", "Answers a task", "Error", "With no model"]
    columns = ["Model", "Left to it", "Answers a task", "Change"]
    shown = excerpt([*header, "Change"], rows, columns, keep=lambda row: row[2] == "default")
    publish("handover-error", shown)


def _audited(data_dir: Path, name: str, spoilt: float, seed: int) -> Figures:
    """After a sound sample come new tasks, on some of which the model answers at random."""
    rng, team = np.random.default_rng([seed, 4]), source(data_dir, f"judges/{name}")
    assert team.judges is not None
    votes, items = team.pool(2 * AUDITED, rng)
    lots = pd.Series(rng.random(len(votes))).groupby(votes.item).rank().to_numpy()
    votes, labels = votes.select(lots <= 3), team.judges.probabilities[0, items["source"]].argmax(1)
    order = np.arange(len(labels))
    random = rng.integers(len(votes.question.labels), size=len(labels))
    labels = np.where((order >= AUDITED) & (rng.random(len(labels)) < spoilt), random, labels)
    everyone = Group("the team", np.ones(len(votes.annotator_ids), dtype=bool), 1)
    gaps = Gaps([Evidence(votes, _judge(votes, labels), [everyone])], "judge")
    for done in range(1, AUDITED + 1):
        if gaps.drift(order < AUDITED + done, order[AUDITED : AUDITED + done][::-1]):
            return {"after": done}
    return {"after": np.nan}


def audit(bench: Bench) -> None:
    def cell(measure: Callable[[int], Figures]) -> str:
        after = replayed(measure, REPLAYS)["after"]
        paused = float(after.notna().mean())
        return f"{paused:.1%}" + f", after {after.median():.0f}" * (paused > 0)

    rows = [
        [name, *(cell(partial(_audited, bench.data_dir, name, part)) for part in (0, 0.5, 1))]
        for name in list(SETS)[:2]
    ]
    header = ["Data", "No drift", "Half its labels at random", "All at random"]
    publish("handover-audit", table(header, rows))


if __name__ == "__main__":
    run_tables(__doc__, {"promise": promise, "camps": camps, "error": error, "audit": audit})
