import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import acal
from tests.analysis.examples import from_raters, simulated_raters
from tests.analysis.teams import Team


def labels_of(**models):
    rows = [
        (f"item-{item}", name, label)
        for name, labels in models.items()
        for item, label in enumerate(labels)
        if label != "."
    ]
    return pd.DataFrame(rows, columns=["item_id", "annotator_id", "label"])


def by_the_definition(raters, model, scale, epsilon):
    def score(label, others):
        if scale == "nominal":
            return np.mean([label == other for other in others])
        return -np.sqrt(np.mean([(int(label) - int(other)) ** 2 for other in others]))

    p_values, advantages = [], []
    for left_out, own in enumerate(raters):
        wins = []
        for item, label in enumerate(own):
            others = [r[item] for at, r in enumerate(raters) if at != left_out and r[item] != "."]
            if others and "." not in (label, model[item]):
                theirs, its = score(label, others), score(model[item], others)
                wins.append((theirs >= its, its >= theirs))
        if len(wins) >= 30:
            theirs, its = np.array(wins, dtype=float).T
            p_values.append(stats.ttest_1samp(theirs - its, epsilon, alternative="less").pvalue)
            advantages.append(its.mean())
    adjusted = stats.false_discovery_control(p_values, method="by")
    return (adjusted <= 0.05).mean(), np.mean(advantages), sorted(p_values)


@pytest.mark.parametrize("scale", ["nominal", "ordinal"])
@pytest.mark.parametrize("seed", range(3))
def test_the_test_follows_its_definition(scale, seed):
    *raters, model = simulated_raters(seed, 7, 150, "1257", missing=0.35)
    raters[0] = raters[0][:25] + "." * 125
    result = acal.judge(from_raters(raters, "1257", scale), labels_of(m=model), epsilon=0.25)
    rate, advantage, p_values = by_the_definition(raters, model, scale, 0.25)
    (found,) = result.judges
    assert (found.winning_rate, found.advantage_probability) == pytest.approx((rate, advantage))
    assert (found.passes, found.annotators) == (rate >= 0.5, 5)
    assert sorted(found.by_annotator["p_value"].dropna()) == pytest.approx(p_values)


def test_a_model_that_always_ties_passes_and_a_contrary_one_does_not():
    result = acal.judge(
        from_raters(["ab" * 20] * 3, "ab"), labels_of(bad="ba" * 20, good="ab" * 20)
    )
    summary = [(j.name, j.winning_rate, j.advantage_probability, j.passes) for j in result.judges]
    assert summary == [("good", 1, 1, True), ("bad", 0, 0, False)]
    assert result.judges[1].items_needed is None


def test_a_model_can_pass_and_still_fail_a_camp():
    annotations, truth = Team((8, 4), contested=0.6).draw(0)
    ids = annotations.annotators.index
    annotations = replace(annotations, annotators=pd.DataFrame({"site": truth}, index=ids))
    majority = annotations.table[annotations.table["annotator_id"].isin(ids[truth == 0])]
    model = majority.groupby("item_id")["label"].agg(lambda votes: votes.mode()[0]).reset_index()
    (found,) = json.loads(json.dumps(acal.judge(annotations, model).to_dict()))["judges"]
    assert found["passes"]
    assert "It fails Camp B" in found["verdict"]
    assert set(found["fails"]) == set(ids[truth == 1])
    assert set(found["speaks_for"]) == set(ids[truth == 0])
    assert [(row["group"], row["annotators"], row["verdict"]) for row in found["by_camp"]] == [
        ("Camp A", 8, "speaks for"),
        ("Camp B", 4, "fails"),
    ]
    assert found["by_group"][1] == found["by_camp"][1] | {"attribute": "site", "group": "1"}
    worst = sorted(row["js"] for row in found["by_annotator"])[-2:]
    assert found["scores"]["js_worst"] == pytest.approx(np.mean(worst))


def test_only_the_random_sample_counts_and_what_it_lacks_is_said():
    annotations = from_raters(["ab" * 30] * 3, "ab")
    sampled = annotations.table["item_id"].isin([f"item-{n}" for n in range(12)])
    annotations = replace(
        annotations, table=annotations.table.assign(random=sampled), routing="By acal."
    )
    result = acal.judge(annotations, labels_of(m="ab" * 30))
    (found,) = result.judges
    assert (result.sample, found.items, found.passes, found.items_needed) == (
        "random",
        12,
        None,
        30,
    )
    assert "about 18 more items" in found.verdict
    everything = acal.judge(annotations, labels_of(m="ab" * 30), sample="all")
    assert everything.judges[0].passes
    assert "biased" in everything.notes[0]


def test_answers_from_before_routing_count_and_later_ones_that_are_not_random_do_not():
    annotations = from_raters(["ab" * 50] * 3, "ab")
    number = annotations.table["item_id"].str.removeprefix("item-").astype(int)
    stage = np.digitize(number, [40, 45, 80])
    table = annotations.table.assign(
        strategy=np.array(["unasked", "random-sample", "precision/perspective", "unasked"])[stage],
        random=stage == 1,
        created_at=pd.to_datetime(number, unit="D", utc=True),
    )
    model = labels_of(m="ab" * 23 + "ba" * 27)
    for rows, sample, found in (
        (table, None, ("unrouted", 45, True)),
        (table[stage == 0], None, ("all", 40, True)),
        (table, "random", ("random", 5, None)),
        (table, "all", ("all", 100, False)),
    ):
        result = acal.judge(replace(annotations, table=rows), model, sample=sample)
        assert (result.sample, result.judges[0].items, result.judges[0].passes) == found


def test_the_items_that_a_promising_model_needs_are_enough():
    raters, model = ["abab" * 10, "abab" * 10, "abbb" * 10], "abab" * 9 + "abaa"
    (early,) = acal.judge(from_raters(raters, "ab"), labels_of(m=model), epsilon=0.05).judges
    assert not early.passes
    times = -(-early.items_needed // 40)
    more = from_raters([answers * times for answers in raters], "ab")
    assert acal.judge(more, labels_of(m=model * times), epsilon=0.05).judges[0].passes


@pytest.mark.parametrize("raters", [["ab" * 20], ["ab..", "..ab"]])
def test_without_overlap_there_is_no_verdict(raters):
    result = acal.judge(from_raters(raters, "ab"), labels_of(m="ab"))
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))["judges"][0]
    assert (found["passes"], found["items_needed"], found["by_annotator"]) == (None, 30, [])


def test_epsilon_is_a_share():
    with pytest.raises(acal.AcalError, match="from 0 to 1, not 15"):
        acal.judge(from_raters(["ab"] * 2, "ab"), labels_of(m="ab"), epsilon=15)
