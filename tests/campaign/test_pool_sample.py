"""A campaign for the pool imports a weighted random sample of a large file."""

import re

import pandas as pd
import pytest

from acal.campaign.imports import add_tasks, place_columns, read_tasks
from acal.data.annotations import POOL_WEIGHT
from acal.errors import AcalError
from acal.formats.layout import Layout
from acal.routing.policy import Policy
from tests.campaign.in_memory import workspace
from tests.campaign.test_imports import TEXT, config_of
from tests.web.dashboard.client import Dashboard, hidden_fields, words

__all__ = ["workspace"]

SIZES = {"big": 24_000, "small": 5000, "rare": 1000}


def pool(sizes=SIZES, first=1):
    systems = [name for name, size in sizes.items() for _ in range(size)]
    ids = range(first, first + len(systems))
    return pd.DataFrame({"id": ids, "text": [f"Reply {n}" for n in ids], "system": systems})


@pytest.fixture
def draw(tmp_path):
    def drawn(frame, config=TEXT, goal="pool", **settings):
        frame.to_csv(path := tmp_path / "pool.csv", index=False)
        placement = place_columns(path, config, Layout())
        return read_tasks(placement, config, Policy(goal=goal, **settings))

    return drawn


@pytest.fixture
def add(workspace, draw):
    """Imports a file, and gives what was said and all the tasks' data."""

    def added(frame, **settings):
        tasks = workspace.studio.tasks
        present = {task.id: task.data for task in tasks.of(1)}
        told = add_tasks(workspace.studio, 1, TEXT, present, draw(frame, **settings).rows)
        return told, pd.DataFrame([task.data for task in tasks.of(1)])

    return added


def by_system(tasks, how):
    return tasks.groupby("system")[POOL_WEIGHT].agg(how).to_dict()


def test_each_value_gets_enough_tasks_and_the_weights_add_up_to_its_rows(draw):
    rows, notes = draw(pool(), margin_by="System")
    tasks = pd.DataFrame(rows)
    assert by_system(tasks, "size") == {"big": 8000, "small": 3204, "rare": 1000}
    assert by_system(tasks, "sum") == pytest.approx(SIZES)
    assert (tasks["text"] == "Reply " + tasks["item_id"]).all()
    assert tasks["item_id"][:8000].astype(int).mean() == pytest.approx(12_000, abs=200)
    assert re.search("12,204 tasks are drawn .* the 30,000 rows .* the whole file", notes[-1])
    assert TEXT.shown_data(rows[0]).keys() == {"text"}


@pytest.mark.parametrize(
    ("settings", "tasks", "weight"),
    [
        ({}, 10_000, 3),
        ({"margin": 1}, 28_812, 30_000 / 28_812),
        ({"margin": 0.5}, 30_000, None),
        ({"margin": 1, "margin_by": "system"}, 30_000, None),
        ({"goal": "tasks"}, 30_000, None),
    ],
)
def test_only_rows_that_the_goal_has_no_use_for_are_left(draw, settings, tasks, weight):
    rows = draw(pool(), **settings).rows
    assert (len(rows), {row.get(POOL_WEIGHT) for row in rows}) == (tasks, {weight})


@pytest.mark.parametrize("columns", [["id", "text", "system"], ["text", "system"]])
def test_the_same_file_in_another_order_adds_nothing(add, columns):
    _, before = add(pool()[columns], margin_by="system")
    told, after = add(pool()[columns[::-1]].sample(frac=1, random_state=1), margin_by="system")
    assert str(told) == "Imported 0 tasks; 12,204 were there already."
    assert after.equals(before)


def test_weights_follow_a_sample_that_grows_until_it_is_the_whole_file(add):
    file = pool().drop(columns="id")
    add(file)
    told, tasks = add(file, margin_by="system")
    assert by_system(tasks, "sum") == pytest.approx(SIZES, rel=0.01)
    assert by_system(tasks, "max") == {"big": 3, "small": 5000 / 3204, "rare": 1}
    assert told.reweighed == pytest.approx(2000, abs=100)
    told, tasks = add(file, goal="tasks")
    assert (len(tasks), set(tasks[POOL_WEIGHT].fillna(1))) == (30_000, {1})
    assert "The weights of 11,204 earlier tasks are lowered" in str(told)


def test_a_second_file_or_a_grown_one_counts_each_row_once(add):
    add(pool({"january": 20_000}))
    add(pool({"january": 20_000, "february": 30_000}))
    _, tasks = add(pool({"march": 15_000}, first=50_001))
    expected = {"january": 20_000, "february": 30_000, "march": 15_000}
    assert by_system(tasks, "sum") == pytest.approx(expected, rel=0.02)


def test_importing_the_drawn_rows_alone_leaves_their_weights(add):
    _, before = add(pool())
    assert add(before.drop(columns=POOL_WEIGHT))[1].equals(before)


def test_what_would_spoil_a_sample_is_refused_only_if_one_is_drawn(draw):
    own = pool().assign(**{POOL_WEIGHT: 2})
    rows, notes = draw(own[:50], margin_by="topic")
    assert (rows[0][POOL_WEIGHT], "will weight each task" in notes[-1]) == ("2", True)
    with pytest.raises(AcalError, match=r"has a column 'pool_weight'.* Rename that column"):
        draw(own)
    with pytest.raises(AcalError, match="config shows 'pool_weight'"):
        draw(pool(), config_of("text", **{POOL_WEIGHT: "Header"}))
    with pytest.raises(AcalError, match=r"'topic', which is no column .* Use one of: 'system'"):
        draw(pool(), margin_by="topic")
    with pytest.raises(AcalError, match="'text', which has more than 60 different values"):
        draw(pool(), margin_by="text")


def test_init_keeps_the_goal_and_takes_a_models_labels_of_the_whole_pool(workspace, run):
    file = pool({"big": 12_000})
    file.to_csv("pool.csv", index=False)
    make = "init", "--title", "Replies", "--tasks", "pool.csv"
    for wrong, told in (
        (("--margin", 2), "Add --goal pool"),
        (("--goal", "pol"), "should be 'tasks' or 'pool'"),
        (("--goal", "pool", "--margin", 0), "0.1 or more"),
        (("--goal", "pool", "--margin-by", "topic"), "no column of pool.csv"),
    ):
        with pytest.raises(AcalError, match=told):
            run(*make, *wrong)
    assert not workspace.studio.projects.all()
    assert "Imported 10,000 tasks" in run(*make, "--goal", "pool", "--margin", 2.5)
    assert re.search(r"goal +pool\s+margin +2.5\s+margin_by\s", run("set"))
    assert '# goal = "tasks"' in workspace.settings_file.path.read_text()

    # As many of these ids are Label Studio's as are the drawn rows' own.
    labels = ["Pointed" if n % 3 else "Neutral" for n in file["id"]]
    file[["id"]].assign(model="small", label=labels).to_csv("labels.csv", index=False)
    assert run("import", "pool.csv", "--judges", "labels.csv").splitlines() == [
        "Imported 0 tasks; 10,000 were there already.",
        "Imported small's labels for 10,000 tasks.",
    ]
    campaign = workspace.project().campaign()
    question = campaign.question()
    kept = campaign.judges.on(question).probabilities[0].argmax(axis=1)
    own = [labels[int(n) - 1] for n in campaign.pool.data_field("item_id")]
    assert [question.labels[at] for at in kept] == own
    assert "import it again with `acal import FILE`" in run("set", "goal=tasks")


def test_the_set_up_asks_for_the_goal_before_it_imports_a_large_file(workspace, run):
    run("init", "--title", "Another")
    dashboard = Dashboard(workspace.project())
    dashboard.base = "/dashboard/"
    small = dashboard.post("setup/upload", {"file": ("few.csv", pool()[:9].to_csv(index=False))})
    assert "What you need" not in small.text
    file = pool({"<b>": 11_500, "rare": 500}).rename(columns={"system": "<i>system"})
    page = dashboard.post("setup/upload", {"file": ("all.csv", file.to_csv(index=False))}).text
    offered = re.search(r'name="margin_by">(.*?)</select>', page)[1]
    assert re.findall('value="(.*?)"', offered) == ["", "&lt;i&gt;system"]
    form = {"column:0": 1, "labels": "yes\nno", "title": "Replies", "goal": "pool", "margin": 5}
    form |= hidden_fields(page, "setup/create") | {"margin_by": "<i>system"}
    unsure = dashboard.post("setup/create", **form | {"goal": "tasks"})
    assert "A margin is for prevalence" in unsure.text
    said = words(dashboard.post("setup/create", **form).text)
    assert "10,083 tasks are drawn at random from the 12,000 rows of all.csv" in said
    settings = workspace.project(2).settings
    assert (settings.goal, settings.margin, settings.margin_by) == ("pool", 5, "<i>system")

    page = dashboard.page("2/start/cost")
    assert "For a margin of 5 points for each <i>system" in words(page)
    assert ("a random sample of 12,000 rows" in page, "<i>" in page) == (True, False)
    assert "for each of 10,083 tasks" in dashboard.words("2/start/cost?goal=tasks")
    assert "is not one of" in dashboard.post("2/settings", margin_by=POOL_WEIGHT).text
    page = dashboard.post("2/import/upload", {"file": ("all.csv", file.to_csv(index=False))}).text
    assert "all.csv gives a sample of 10,083 tasks" in page
    said = dashboard.post("2/import", **{"import": 1}, **hidden_fields(page, "import")).text
    assert "Imported 0 tasks; 10,083 were there already" in said
