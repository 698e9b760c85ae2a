"""The pages say what happened, in the manager's words."""

import re

import pytest

from acal.campaign.team import roster
from acal.campaign.workspace import AttachedProject
from acal.cli.fixes import worded
from acal.errors import AcalError, Action, Change, Do, Note
from acal.web.dashboard.settings_form import TITLES
from tests.campaign.loop.memory_studio import MemoryStudio
from tests.campaign.stored import email, give
from tests.web.dashboard.client import PAGES, Dashboard, words
from tests.web.dashboard.projects import part, submit

FORCE = '</Choices><Rating name="force" toName="text" maxRating="3"/>'


def edit_config(attached, ending):
    with attached.store() as store:
        version = store.configs.current()
        version.label_config = version.label_config.replace("</Choices>", ending)


@pytest.fixture
def accounts(monkeypatch):
    """A Label Studio in memory, in which five people have an account."""
    monkeypatch.setenv("ACAL_GATEWAY_PORT", "off")
    studio = MemoryStudio(map(email, range(1, 6)))
    # The stored campaign's inboxes are the projects 1001 to 1004.
    for _ in range(1004):
        studio.projects.create()
    monkeypatch.setattr(AttachedProject, "studio", studio)


def test_the_browser_names_no_command_or_flag_and_the_terminal_does(fresh, run, accounts):
    run("set", "budget=5", "eligibility_field=language")
    run("annotators", "remove", *map(email, range(1, 5)))
    with fresh.store() as store:
        store.project.passed_at = None
        store.project.training_error = Note("No.", Do("Start it again", Action.START_SERVER))
    dashboard = Dashboard(fresh)
    said = [dashboard.words(path) for path in PAGES]
    said += [
        words(dashboard.post("annotators/add", emails="new@example.com").text),
        words(dashboard.post("annotators/pause", email="new@example.com").text),
        words(dashboard.post("annotators/resume", email=email(1)).text),
    ]
    assert "Invite those who have no account yet" in said[-3]
    assert not re.findall(r"acal [a-z]+ ?[A-Z]{2}|acal (?:up|doctor)| --[a-z]+", " ".join(said))
    assert not [name for name in TITLES if "_" in name and name in " ".join(said)]
    assert "`acal annotators add EMAIL`" in run("status")
    with pytest.raises(AcalError) as refusal:
        run("annotators", "add", "new@example.com")
    assert "--invite" in worded(refusal.value.note)


@pytest.mark.parametrize(
    "address", ["carol@example", "carol@example.com.", "carol.@example.com", "a@b..com"]
)
def test_an_address_that_nobody_could_sign_up_with_is_refused(fresh, accounts, address):
    with pytest.raises(AcalError, match="is not an email address"):
        roster.add_annotators(fresh, [address], invite=True)
    assert roster.add_annotators(fresh, ["o'neil+acal@mail.example.co.uk"], invite=True) == []


def test_a_paused_person_in_an_added_list_stays_paused(fresh, run, accounts):
    run("annotators", "pause", email(1))
    told = words(Dashboard(fresh).post("annotators/add", emails=f"{email(1)} {email(5)}").text)
    assert f"Added {email(5)}." in told
    assert f"Still paused, until you resume them: {email(1)}." in told
    assert "is paused, and stays so" in run("annotators", "add", email(1))
    assert [one.status for one in fresh.campaign().annotators] == ["paused", *["active"] * 4]


def test_every_page_that_counts_answers_says_which_it_does_not(fresh, run):
    edit_config(fresh, FORCE)
    give(fresh, 1, {1: "Neutral", 2: "Pointed", 3: "Neutral"})
    give(fresh, 2, {2: "Neutral"})
    submit(fresh, 3, {2: [part("tone", "choices", choices=["Neutral"])]})
    submit(fresh, 3, {3: [part("force", "rating", rating=2)]})
    run("annotators", "set", email(1), "--leave-out")
    run("tasks", "discard", 2)
    dashboard, left_out = Dashboard(fresh), f"{email(1)}, with 1 answer."
    counting = ("annotators", "agreement", "agreement/log", "model", "tasks", "balance", "export")
    for path in ("", "adjudication", *counting):
        said = dashboard.words(f"{path}?question=force")
        assert left_out in said, path
        assert "1 answer on discarded or deleted tasks" in said, path
        assert not path or "Of 4 answers, 1 have a label for force" in said, path
    assert left_out in run("status")


def test_a_format_for_one_question_can_be_had_with_two(fresh):
    edit_config(fresh, FORCE)
    give(fresh, 1, {1: "Neutral", 2: "Pointed"})
    dashboard = Dashboard(fresh)
    assert "--question" not in words(dashboard.post("export", format="crowd-kit").text)
    assert len(dashboard.post("export", format="crowd-kit", question="tone").text.split()) == 3


def test_lists_and_cards_show_the_label_and_every_answer(fresh, run):
    run("set", "irr_percent=100")
    give(fresh, 21, {1: "Neutral", 2: None, 3: "Neutral"}, random=True)
    give(fresh, 21, {4: "Pointed"})
    dashboard = Dashboard(fresh)
    assert all(email(n) in dashboard.words("adjudication") for n in (1, 2, 3, 4))
    for query in ("%2321", "task+21", "21"):
        assert re.findall(r">Task (\d+)<", dashboard.page(f"tasks?q={query}"))[0] == "21"
    run("tasks", "decide", 21, "Friendly")
    assert "final label: Friendly" in dashboard.words("tasks?view=decided")
    run("tasks", "discard", 21)
    assert re.search(r"Neutral .2, Pointed .1", dashboard.words("tasks?view=discarded"))


def test_days_in_the_wrong_order_keep_the_form(fresh):
    dashboard = Dashboard(fresh)
    page = dashboard.http.get(f"{dashboard.base}pay?from=2026-03-14&to=2026-03-01").text
    assert "Swap them" in page
    assert 'name="from" value="2026-03-14"' in page


def test_the_pair_map_gives_that_pairs_kappa(fresh):
    for task, labels in enumerate(("NN", "NN", "PP", "NP"), 1):
        names = ({"N": "Neutral", "P": "Pointed"}[letter] for letter in labels)
        give(fresh, task, dict(enumerate(names, 1)))
    assert re.search(
        r"0.50 .*75%", Dashboard(fresh).words("agreement").partition("Compare")[2][:200]
    )


@pytest.mark.slow
def test_the_model_page_tells_of_training_and_of_versions_with_other_labels(underway):
    dashboard = Dashboard(underway)
    assert "Version v0001 was finished" in dashboard.words("model")
    assert "data-soon" in dashboard.post("train", back=f"{dashboard.base}model").text
    edit_config(underway, '<Choice value="Warm"/></Choices>')
    assert "Not shown: 1 earlier version" in dashboard.words("model")
    assert "No model that knows the present labels" in dashboard.words("tasks/1")


def test_every_fix_that_is_a_link_leads_to_a_page_and_to_its_part(fresh):
    dashboard = Dashboard(fresh)
    note = Note("It needs doing.", *(Do("Do it", action, 1) for action in Action))
    changes = (Change("Raise it", name) for name in type(fresh.settings).model_fields)
    with fresh.store() as store:
        store.recovery.notify("everything", Note(note, *changes))
    links = re.findall(r'href="([^"#]*)#?([^"]*)">(?:Do|Raise) it', dashboard.page(""))
    assert len(links) > 15
    pages = {path: dashboard.http.get(path, follow_redirects=False) for path in dict(links)}
    for path, anchor in links:
        assert pages[path].status_code == 200, path
        assert not anchor or f'id="{anchor}"' in pages[path].text, anchor
