"""A campaign with strangers that release 0.2.0 left half done."""

import csv
from urllib.parse import urlsplit

import pytest

from acal.cli.demo.servers import StudioSession
from tests.live.lab import email, tone
from tests.live.test_upgrade import postgres
from tests.release.record_strangers import CHECKS, STAFF, usual_tone
from tests.release.recording import WITH_STRANGERS
from tests.servers import PASSWORD

__all__ = ["postgres"]

FACTS = WITH_STRANGERS.facts()
CODE = "C1A2B3C4"


@pytest.fixture
def upgraded(postgres, lab, site, studio, tmp_path_factory):
    WITH_STRANGERS.put_home(lab.home, postgres)
    lab.project = FACTS["project"]
    lab.submitted = {(sent["text"], sent["account"]): tone(sent["tone"]) for sent in FACTS["sent"]}
    database = tmp_path_factory.getbasetemp() / "label-studio0" / "label_studio.sqlite3"
    with WITH_STRANGERS.put_in_label_studio(studio, database):
        site.start()
        yield lab


def _path(link):
    """The gateway has another port than it had."""
    return urlsplit(link).path


def _returning(site, participant):
    joined = {one["participant_id"]: one["email"] for one in FACTS["join status"]["annotators"]}
    links = {one["email"]: one["link"] for one in FACTS["annotators list"]}
    visitor = site.visitor()
    visitor.open(_path(links[joined[participant]]))
    return visitor


def _rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return {(row["annotator_id"], row["item_id"]): row for row in csv.DictReader(file)}


def _work_at_the_gateway(visitor):
    answers = 0
    while visitor.heading() == "labelling" and (task := visitor.next_task()):
        if (text := task["data"]["text"]) in CHECKS:
            visitor.send(task, "Pointed").raise_for_status()
        else:
            visitor.answer(task, usual_tone(text))
        answers += 1
    return answers


def _work_in_label_studio(lab, account):
    answers, inbox = 0, lab.inbox(account.email.partition("@")[0])
    while task := account.next_task(inbox):
        result = tone(usual_tone(task["data"]["text"]))
        account.submit(task["id"], result, 4.5)
        lab.submitted[task["data"]["text"], account.id] = result
        answers += 1
    return answers


def test_a_campaign_with_strangers_opens_whole_and_runs_to_its_end(upgraded, site):
    lab = upgraded
    lab.run("export", "-o", "named.csv", "--identify", "--attributes")
    then, now = _rows(WITH_STRANGERS.folder / "named.csv"), _rows(lab.home / "named.csv")
    assert {key: {column: now[key][column] for column in then[key]} for key in now} == then
    with lab.attached.store() as store:
        assert [row.id for row in store.history.projects_remembering(email(STAFF[0]))] == [
            lab.project
        ]
    assert "simulated-judge" in lab.run("judge")

    lab.route()
    assert CODE in _returning(site, "P-DONE").open().text
    assert CODE not in _returning(site, "P-STOPPED").open().text
    newcomer, link = site.visitor(), _path(FACTS["join status"]["link"])
    link += "?PROLIFIC_PID=P-NEW&SESSION_ID=the-session-of-P-NEW"
    assert "The second consent text." in newcomer.open(link).text
    newcomer.join(link, "30 or over")
    lab.run("join", "close")
    lab.route()

    strangers = [_returning(site, "P-WORKING"), _returning(site, "P-LATE"), newcomer]
    staff = [StudioSession(lab.studio.url, email(name), PASSWORD, exists=True) for name in STAFF]
    while sum(map(_work_at_the_gateway, strangers)):
        lab.route()
    while sum(_work_in_label_studio(lab, account) for account in staff):
        lab.route()
    assert lab.is_finished()
    assert all(CODE in stranger.open().text for stranger in strangers)
    assert set(lab.run("join", "pay").split()) == {"P-DONE", "P-WORKING", "P-LATE", "P-NEW"}
    lab.check()
