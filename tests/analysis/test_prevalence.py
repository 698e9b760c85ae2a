"""Prevalence, on simulated teams whose every answer is known."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint

import acal as api
from acal.analysis.prevalence.within_items import shares_of_item
from acal.errors import AcalError

LEANINGS = np.linspace(-1.5, 1.5, 10)


def opinions(items, seed=0, leanings=LEANINGS, level=-0.8):
    """By item and person: whether they would say "unsafe"."""
    rng = np.random.default_rng(seed)
    odds = (level + rng.normal(0, 1.3, items))[:, None] + leanings
    return rng.random(odds.shape) < expit(odds)


def answers(said, each=None, speeds=1.0, seed=0, first=0, **columns):
    """`each` is how many answer an item, or a function of their opinions in the order of asking."""
    rng = np.random.default_rng([seed, 1])
    order = np.argsort(rng.exponential(size=said.shape) / speeds, axis=1)
    each = each(np.take_along_axis(said, order, axis=1)) if callable(each) else each
    asked = np.arange(said.shape[1]) < np.reshape(said.shape[1] if each is None else each, (-1, 1))
    item, turn = np.nonzero(np.broadcast_to(asked, said.shape))
    person = order[item, turn]
    return pd.DataFrame(
        {
            "item_id": [f"i{first + at}" for at in item],
            "annotator_id": [f"p{at}" for at in person],
            "label": np.where(said[item, person], "unsafe", "safe"),
            **{name: np.asarray(values)[item] for name, values in columns.items()},
        }
    )


def pool(size, **columns):
    return pd.DataFrame({"item_id": [f"i{at}" for at in range(size)], **columns})


def people(**attributes):
    return pd.DataFrame({"annotator_id": [f"p{at}" for at in range(10)], **attributes})


def unsafe(found):
    return found.overall.shares["unsafe"]


def holds(figure, truth):
    return figure.ci[0] <= truth <= figure.ci[1]


def test_where_everyone_answered_everything_the_figures_are_counts():
    said = opinions(300)
    whole, shares = api.prevalence(answers(said)).overall, said.mean(axis=1)
    assert (whole.items, whole.answers, whole.annotators) == (300, 3000, 10)
    assert whole.shares["unsafe"].value == pytest.approx(shares.mean())
    assert whole.shares["unsafe"].margin == pytest.approx(1.968 * shares.std() / 300**0.5, rel=0.02)
    # Five against five is no majority.
    assert whole.majority["unsafe"].value == pytest.approx((shares > 0.5).mean())
    assert whole.majority["safe"].value == pytest.approx((shares < 0.5).mean())
    wilson = proportion_confint((shares > 0.5).sum(), 300, method="wilson")
    assert whole.majority["unsafe"].ci == pytest.approx(wilson, abs=0.002)


def test_a_label_that_nobody_chose_may_still_be_in_the_pool():
    found = api.prevalence(answers(np.zeros((100, 1), dtype=bool)), labels=["safe", "unsafe"])
    assert unsafe(found).value == 0
    assert unsafe(found).ci == pytest.approx(proportion_confint(0, 100, method="wilson"), abs=0.002)


def tie_break(said):
    return np.where(said[:, 0] == said[:, 1], 2, 5)


@pytest.mark.parametrize(
    ("each", "speeds"),
    [
        pytest.param(3, np.exp(LEANINGS), id="the harsh are busy"),
        pytest.param(1, np.exp(LEANINGS), id="and no item has two answers"),
        pytest.param(tie_break, 1.0, id="more are asked where answers split"),
        pytest.param(
            lambda said: np.where(said.mean(axis=1) > 0.4, 7, 2), 1.0, id="or on bad items"
        ),
    ],
)
def test_how_the_work_was_shared_out_does_not_move_the_answer(each, speeds):
    said = opinions(12_000)
    table = answers(said, each, speeds)
    plain = (table["label"] == "unsafe").groupby(table["item_id"]).mean().mean()
    counted, found = (table["label"] == "unsafe").mean(), unsafe(api.prevalence(table))
    assert max(abs(plain - said.mean()), abs(counted - said.mean())) > 0.02
    assert found.value == pytest.approx(said.mean(), abs=0.008)


def test_the_intervals_hold_and_equal_slices_are_seldom_called_different():
    every = opinions(100_000)
    truths, runs = (every.mean(), (every.mean(axis=1) > 0.5).mean()), []
    for seed in range(1, 61):
        table = answers(
            opinions(200, seed), tie_break, np.exp(LEANINGS), seed, half=np.arange(200) % 2
        )
        found = api.prevalence(table, by="half")
        figures = unsafe(found), found.overall.majority["unsafe"]
        runs.append([*map(holds, figures, truths), found.differences[0].differs, figures[0].margin])
    shares, majority, different, margin = np.mean(runs, axis=0)
    assert (shares >= 0.9, majority >= 0.9, different <= 0.1, margin < 0.06) == (True,) * 4


def test_the_teams_majority_is_not_the_majority_of_three():
    said = opinions(6000, leanings=np.linspace(-1, 1, 25), level=-1.2)
    table, truth = answers(said, 3), (said.mean(axis=1) > 0.5).mean()
    voted = ((table["label"] == "unsafe").groupby(table["item_id"]).mean() > 0.5).mean()
    assert voted > truth + 0.04
    assert api.prevalence(table).overall.majority["unsafe"].value == pytest.approx(truth, abs=0.02)


def test_a_gap_between_slices_is_not_shrunk_nor_taken_from_who_labelled_them():
    system = np.repeat(["old", "new", "same"], 2000)
    said = opinions(6000, level=np.where(system == "new", 0.4, -0.8))
    speeds = np.exp(np.where(system[:, None] == "same", LEANINGS, -LEANINGS))
    found = api.prevalence(answers(said, 3, speeds, system=system), by="System")
    truth = {name: said[system == name].mean() for name in ("old", "new", "same")}
    assert {name: part.shares["unsafe"].value for name, part in found.by["system"].items()} == (
        pytest.approx(truth, abs=0.02)
    )
    verdicts = {(row.first, row.second): row.differs for row in found.differences}
    assert verdicts == {("new", "old"): True, ("same", "old"): False, ("same", "new"): True}
    assert holds(found.differences[0].shares["unsafe"], truth["new"] - truth["old"])


def test_more_comparisons_widen_each_difference_and_thin_parts_say_so():
    topic = np.repeat(list("abcdefgh"), [300, 300, 50, 50, 50, 50, 50, 10])
    table = answers(opinions(860), topic=topic)
    many, two = (api.prevalence(rows, by="topic") for rows in (table, table[:6000]))
    margins = [found.differences[0].shares["unsafe"].margin for found in (many, two)]
    assert margins[0] / margins[1] == pytest.approx(3.15 / 1.97, rel=0.03)
    assert [name for name, part in many.by["topic"].items() if part.thin] == ["h"]
    assert any("too thin to conclude much: h" in note for note in many.notes)


def test_dates_go_by_month_and_a_blank_is_a_part():
    days = pd.date_range("2025-01-01", periods=90).astype(str).tolist()
    found = api.prevalence(
        answers(opinions(100), 3), items=pool(100, sent=days + [""] * 10), by="sent"
    )
    sizes = {name: part.items for name, part in found.by["sent"].items()}
    assert sizes == {"2025-01": 31, "2025-02": 28, "2025-03": 31, "(blank)": 10}


def test_parts_that_were_sampled_at_different_rates_count_as_the_pool_has_them():
    system = np.repeat(["common", "rare"], [9000, 1000])
    said = opinions(10_000, level=np.where(system == "rare", 2, -2))
    drawn = (np.arange(10_000) < 500) | (np.arange(10_000) >= 9500)
    items = pool(10_000, system=[*system[:-1], "untouched"])
    found = api.prevalence(answers(said[:-1], drawn[:-1] * 2), items=items, by="system")
    assert (found.overall.pool, found.overall.items) == (10_000, 999)
    assert unsafe(found).value == pytest.approx(said.mean(), abs=0.025)
    assert found.to_dict()["by"]["system"]["untouched"]["shares"]["unsafe"] == {
        "value": None,
        "ci": None,
    }


def test_items_that_routing_chose_do_not_speak_for_those_that_it_left():
    said = opinions(5000)
    random = np.arange(5000) % 10 == 0
    each = np.where(random, 3, said.mean(axis=1) > 0.5)
    strategy = np.where(random, "random-sample", "entropy/random")
    found = api.prevalence(answers(said, each, random=random, strategy=strategy), items=pool(5000))
    assert unsafe(found).value == pytest.approx(said.mean(), abs=0.03)
    assert any("rest mostly on the 500" in note for note in found.notes)


def test_tasks_that_were_put_first_stand_for_themselves_beside_a_later_random_draw():
    said = opinions(5000)
    first = said.mean(axis=1) > 0.5
    each = first | (np.arange(5000) % 3 == 0)
    strategy = np.where(first, "prioritised/random", "random/random")
    table = answers(said, 1 * each, strategy=strategy, round=1 + ~first)
    assert unsafe(api.prevalence(table, items=pool(5000))).value == pytest.approx(
        said.mean(), abs=0.025
    )


def test_items_of_one_dialogue_are_one_piece_of_evidence():
    dialogue = np.arange(800) // 10
    said = opinions(800, level=np.random.default_rng(5).normal(-0.5, 2, 80)[dialogue])
    table = answers(said, dialogue=dialogue)
    fit = OLS(said.mean(axis=1), np.ones(800)).fit(
        cov_type="cluster", cov_kwds={"groups": dialogue}
    )
    clustered = unsafe(api.prevalence(table, cluster="dialogue")).margin
    assert clustered == pytest.approx(1.99 * fit.bse[0], rel=0.03)
    assert clustered > 2 * unsafe(api.prevalence(table)).margin


def judged(right, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(4000) < 0.3
    guess = np.where(rng.random(4000) < right, truth, ~truth)
    labels = pool(4000, annotator_id="model", label=np.where(guess, "unsafe", "safe"))
    return truth, guess, answers(truth[:400, None]), labels


@pytest.mark.parametrize(
    ("right", "low", "high"), [(0.95, 0.2788, 0.3277), (0.8, 0.2419, 0.3206), (0.5, 0.2194, 0.3056)]
)
def test_a_models_labels_give_what_prediction_powered_inference_does(right, low, high):
    """The ends are ppi-python 0.2.3's `ppi_mean_ci`. Its package `tests` would hide ours."""
    _, _, table, labels = judged(right)
    found = api.prevalence(table, items=pool(4000), judges=labels)
    assert unsafe(found).value == pytest.approx((low + high) / 2, abs=0.005)
    assert unsafe(found).margin == pytest.approx((high - low) / 2, rel=0.02)
    assert found.judges == ("model",)


def test_a_contrary_model_helps_and_one_that_saw_only_the_answered_items_does_not():
    truth, _, table, labels = judged(0.05)
    alone, contrary, partial = (
        unsafe(api.prevalence(table, items=pool(4000), judges=given))
        for given in (None, labels, labels[:400])
    )
    assert (holds(contrary, truth.mean()), contrary.margin < 0.6 * alone.margin) == (True, True)
    assert (partial.value, partial.margin) == pytest.approx((alone.value, alone.margin), abs=0.001)


def test_a_model_that_labelled_one_end_of_the_pool_biases_nothing():
    truth, guess, table, labels = judged(0.9)
    found = unsafe(
        api.prevalence(table, items=pool(4000), judges=labels[guess | (labels.index % 9 == 0)])
    )
    assert holds(found, truth.mean())


def test_groups_are_compared_and_small_ones_withheld():
    said = opinions(2000)
    table, info = answers(said, 4, np.exp(LEANINGS)), people(site=[*"aaaaabbbb", "c"])
    found = api.prevalence(table, annotator_info=info, by="site")
    shares = {name: part.shares["unsafe"].value for name, part in found.by["site"].items()}
    assert shares == pytest.approx({"a": said[:, :5].mean(), "b": said[:, 5:9].mean()}, abs=0.02)
    assert any("1 group is withheld" in note for note in found.notes)
    assert len(api.prevalence(table, annotator_info=info, by="site", identify=True).by["site"]) == 3


def test_a_report_does_not_let_one_person_be_worked_out_from_the_other_groups(acal, tmp_path):
    answers(opinions(60)).to_csv(tmp_path / "a.csv", index=False)
    people(site=["north"] * 5 + ["south"] * 4 + ["west"]).to_csv(tmp_path / "p.csv", index=False)
    files = tmp_path / "a.csv", "--annotator-info", tmp_path / "p.csv", "-o", tmp_path / "r.html"
    assert acal("report", *files, "--by", "site").status == 0
    prevalence = (tmp_path / "r.html").read_text().partition("<h2>Agreement")[0]
    assert [site in prevalence for site in (">north", ">south", ">west")] == [True, False, False]


INFO = people(site=[*"aaaaaabbbb"], age=["young", "old"] * 5)


@pytest.mark.parametrize(
    "text",
    [
        "attribute,value,share\nsite,a,30%\nsite,B,70%",
        "Site;Share\na;0,3\nb;0,7",
        "site,percent\na,30\nb,70",
        'site,count\na,"3,000"\nb,"7,000"',
        "site;people\na;600\nb;1.400",
        "note,attribute,value,share\nCensus,site,a,0.3\nCensus,site,b,0.7",
        '{"site": {"a": 0.3, "b": 0.7}}',
    ],
)
def test_the_team_is_weighted_to_a_population(text, tmp_path):
    said, path = opinions(100), tmp_path / "population"
    path.write_text(text)
    found = api.prevalence(answers(said), annotator_info=INFO, population=path)
    weights = np.repeat([0.3 / 6, 0.7 / 4], [6, 4])
    assert unsafe(found).value == pytest.approx(said.mean(axis=0) @ weights, abs=5e-4)
    assert found.overall.majority["unsafe"].value == pytest.approx(
        (said @ weights > 0.5 + 1e-9).mean(), abs=2e-3
    )
    assert found.population.effective_annotators == pytest.approx(1 / (weights @ weights))


def test_several_margins_are_met_together():
    said = opinions(100)
    population = {"site": {"a": 0.5, "b": 0.5}, "age": {"young": 0.8, "old": 0.2}}
    found = api.prevalence(answers(said), annotator_info=INFO, population=population)
    weights = np.repeat([0.5 / 3, 0.5 / 2], [6, 4]) * np.tile([0.8, 0.2], 5)
    assert unsafe(found).value == pytest.approx(said.mean(axis=0) @ weights, abs=5e-4)


@pytest.mark.parametrize(
    ("population", "cause"),
    [
        ({"site": {"a": 0.5, "b": 0.3, "z": 0.2}}, "Nobody on the team has 'z' as their site"),
        ({"site": {"a": 1}}, "has 'b' as their site, which the population does not list"),
        ({"site": {"a": 0.7, "b": 0.2}}, "add up to 0.9"),
        ({"site": {"a": "most", "b": 0.2}}, "'most' is not a share"),
        ({"gender": {"a": 1}}, "attributes are: site, age"),
        ({"a": 0.7, "b": 0.3}, "by attribute and value"),
    ],
)
def test_a_population_that_the_team_cannot_stand_for_is_refused(population, cause):
    with pytest.raises(AcalError, match=cause):
        api.prevalence(answers(opinions(20)), annotator_info=INFO, population=population)


def two_months(first_team, second_team):
    return (
        answers(opinions(1500, seed), 3, np.isin(np.arange(10), team) + 1e-12, seed, 1500 * seed)
        for seed, team in enumerate((first_team, second_team))
    )


def test_a_change_that_comes_from_the_team_is_put_down_to_it(acal, tmp_path):
    for name, table in zip(("jan", "feb"), two_months(range(7), range(3, 10)), strict=True):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    files = tmp_path / "jan.csv", tmp_path / "feb.csv"
    found = json.loads(acal("prevalence", *files, "--json").out)
    by_person = opinions(100_000).mean(axis=0)
    effect, change = by_person[3:].mean() - by_person[:7].mean(), found["team_change"]
    (gap,) = found["differences"]
    assert (gap["first"], gap["second"], gap["differs"]) == ("feb.csv", "jan.csv", True)
    assert change["effect"]["shares"]["unsafe"]["value"] == pytest.approx(effect, abs=0.025)
    low, high = change["same_people"]["shares"]["unsafe"]["ci"]
    assert (low < 0 < high, change["shared_annotators"]) == (True, 4)
    told = acal("prevalence", files[1], "--against", files[0]).out
    assert "The changed team accounts for" in told


def test_the_same_team_and_a_wholly_new_one_are_told_apart():
    was, now = two_months(range(10), range(10))
    assert (
        "none of that comes from a changed team" in api.prevalence(now, against=was).team_sentence
    )
    was, now = two_months(range(0, 10, 2), range(1, 10, 2))
    found = api.prevalence(now, against=was)
    assert found.team_change.same_people is None
    assert 0.12 < found.team_change.effect.shares["unsafe"].margin < 0.3
    assert "Nobody labelled both" in found.team_sentence


def test_a_file_for_each_annotator_is_one_campaign(acal, tmp_path):
    for name, own in answers(opinions(40)[:, :2]).groupby("annotator_id"):
        own[["item_id", "label"]].to_csv(tmp_path / f"{name}.csv", index=False)
    found = json.loads(acal("prevalence", *sorted(tmp_path.glob("*.csv")), "--json").out)
    assert (found["overall"]["annotators"], found["by"], found["team_change"]) == (2, {}, None)


def test_a_scale_has_a_mean_and_every_question_is_reported(acal, tmp_path):
    stars = np.random.default_rng(0).integers(1, 6, 600)
    table = answers(opinions(60)).assign(stars=stars, instructions_version=np.repeat([1, 2], 300))
    table.to_csv(path := tmp_path / "a.csv", index=False)
    columns = "--label-column", "stars", "--label-column", "label"
    found = json.loads(acal("prevalence", path, *columns, "--by", "instructions", "--json").out)
    assert found["overall"]["mean"]["value"] == pytest.approx(stars.mean())
    assert found["by"]["instructions"]["2"]["mean"]["value"] == pytest.approx(stars[300:].mean())
    assert [(q["question"], q["overall"]["mean"]) for q in found["other_questions"]] == [
        ("label", None)
    ]
    told = acal("prevalence", path, *columns).out
    assert f"the mean answer of the team would be {stars.mean():.2f} (" in told


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "topic"}, "nothing called 'topic'"),
        ({"by": "name"}, "100 different values"),
        ({"cluster": "dialogue"}, "no column 'dialogue'"),
        ({"items": pd.DataFrame({"item_id": ["x"], "text": ["Hello"]})}, "none of the annotated"),
    ],
)
def test_a_mistake_is_named(options, cause):
    with pytest.raises(AcalError, match=cause):
        api.prevalence(answers(opinions(100), 2, name=[f"n{at}" for at in range(100)]), **options)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (2, 1), (3, 2), (12, 4)])
@pytest.mark.parametrize("seed", range(4))
def test_any_small_table_gives_shares_within_their_intervals(shape, seed):
    rng = np.random.default_rng(seed)
    each = rng.integers(1, shape[1] + 1, shape[0])
    table = answers(rng.random(shape) < 0.4, each, seed=seed, round=np.arange(shape[0]) % 2)
    found = api.prevalence(table, labels=["safe", "unsafe"], scale="ordinal", by="round")
    for part in (found.overall, *found.by["round"].values()):
        assert sum(one.value for one in part.shares.values()) == pytest.approx(1)
        for one in (*part.shares.values(), *part.majority.values()):
            assert 0 <= one.ci[0] <= one.value <= one.ci[1] <= 1
            assert one.margin > 0.1
    json.dumps(found.to_dict(), allow_nan=False)


def test_a_model_that_saw_only_what_routing_chose_does_not_pull_the_answer_there():
    truth = np.random.default_rng(0).random(5000) < 0.3
    random = np.arange(5000) % 10 == 0
    table = answers(truth[:, None], 1 * (random | truth), random=random)
    labels = table[["item_id", "label"]].assign(annotator_id="model")
    found = unsafe(api.prevalence(table, items=pool(5000), judges=labels))
    assert found.value == pytest.approx(truth[random].mean(), abs=0.01)


def test_one_cluster_or_two_items_are_no_evidence_of_a_difference():
    dialogue = np.repeat(["a", "b"], 50)
    table = answers(opinions(100, level=np.repeat([-2, 2], 50)), dialogue=dialogue)
    assert not api.prevalence(table, by="dialogue", cluster="dialogue").differences[0].differs
    table = answers(opinions(4)[:, :1], topic=[*"aabb"]).assign(label=[1, 1, 2, 2])
    assert not api.prevalence(table, by="topic", labels=[1, 2, 3]).differences[0].differs


def test_task_ids_that_equal_the_pools_by_accident_are_not_matched():
    table = answers(opinions(50), 2)
    table["item_id"] = table["item_id"].str[1:].astype(int)
    table["source_id"] = table["item_id"] + 51
    items = pd.DataFrame({"item_id": range(100), "half": np.repeat(["first", "second"], 50)})
    parts = api.prevalence(table, items=items, by="half").by["half"]
    assert {name: part.items for name, part in parts.items()} == {
        "first": 0,
        "second": 49,
        "(blank)": 1,
    }


@pytest.mark.parametrize("each", [1, 3])
def test_a_rare_label_on_which_people_agree_keeps_its_majority(each):
    said = opinions(5000, leanings=np.zeros(15), level=np.where(np.arange(5000) % 50, -8, 4))
    found = api.prevalence(answers(said, each)).overall.majority["unsafe"]
    assert (holds(found, 0.02), found.ci[1] < 0.06) == (True, True)
    assert each == 1 or found.value == pytest.approx(0.02, abs=0.003)


def unsure_camp_twice(items, seed):
    """On each item one camp is sure that it is safe. Routing asks the other, unsure one twice."""
    rng = np.random.default_rng(seed)
    is_unsure = rng.integers(0, 2, (items, 1)) == np.arange(10) % 2
    said = is_unsure & (rng.random((items, 10)) < 0.8)
    order = np.argsort(rng.random((items, 10)) + is_unsure, axis=1)[:, [0, -1, -2]]
    item, person = np.repeat(np.arange(items), 3), order.ravel()
    table = pd.DataFrame({"item_id": item, "annotator_id": [f"p{at}" for at in person]})
    return table.assign(label=np.where(said[item, person], "unsafe", "safe")), said.mean()


@pytest.mark.parametrize("seed", range(3))
def test_asking_the_unsure_camp_twice_does_not_tilt_the_share(seed):
    table, truth = unsure_camp_twice(600, seed)
    assert (table["label"] == "unsafe").mean() > truth + 0.1
    found = api.prevalence(table).overall.shares["unsafe"]
    assert found.value == pytest.approx(truth, abs=0.025)
    shuffled = api.prevalence(table.sample(frac=1, random_state=0)).overall.shares["unsafe"]
    assert shuffled.value == pytest.approx(found.value, abs=0.002)


def test_a_crowd_with_no_camps_is_not_split_by_its_own_answers():
    said = opinions(1500, leanings=np.zeros(900), level=-2)
    table = answers(said, 5)
    assert np.ptp(shares_of_item(api.read(table).votes())) == 0
