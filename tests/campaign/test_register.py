"""Whatever is restored, and however, erasures, revocations, later joiners and pay stay."""

import json
import re
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from copy import deepcopy
from dataclasses import replace

import pytest

from acal.campaign.loop.passes import Pacing, run_pass
from acal.campaign.workspace import Workspace
from acal.data.label_config import LabelConfig
from acal.labelstudio.connection import RefusedError, UnavailableError
from acal.store.register import KEPT
from acal.store.rows import Row
from tests.campaign.study import CONFIG, PLATFORM, Stranger, Study
from tests.servers import PASSWORD, PostgresServer

pytestmark = pytest.mark.slow

SURVEY = '[[survey]]\nname = "pet"\nquestion = "Your pet?"\noptions = ["Axolotl", "Cat"]\n'
ANN, BOB = "ann-marie@example.com", "bob@example.com"


class Past:
    """A backup of each side, and the ways in which acal's can be put back."""

    def __init__(self, study, tmp_path):
        self.study, self.place = study, tmp_path / "backups"
        self.folder, self.main = study.home / ".acal", study.project.id
        self.place.mkdir()
        study.run("backup", self.place / "acal.zip")
        _copy_database(self.folder / "state.sqlite3", self.place / "state.sqlite3")
        shutil.copy(self.folder / "register.sqlite3", self.place)
        studio = study.studio
        sealed = studio.kept_texts.read.__self__
        self._parts = vars(studio.tasks), vars(studio.projects), vars(studio.users), sealed
        self._saved = self._copied(self._parts)

    def restore_studio(self):
        for part, saved in zip(self._parts, self._copied(self._saved), strict=True):
            part.clear()
            part.update(saved)

    def command(self):
        self.study.run("restore", self.place / "acal.zip", "--yes")

    def over_damage(self):
        self._lose("state.sqlite3*")
        (self.folder / "state.sqlite3").write_text("Not a database. " * 100)
        self.command()
        self._start()

    def by_hand(self):
        """While the gateway runs."""
        _copy_database(self.place / "state.sqlite3", self.folder / "state.sqlite3")

    def rebuild(self):
        self._lose("state.sqlite3*")
        self.study.run("init", "--project", self.main)
        self._start()

    def new_disk(self):
        self._lose("*.sqlite3*")
        self.command()
        self._start()

    def new_disk_rebuilt(self):
        self._lose("register.sqlite3")
        self.rebuild()

    def whole_folder(self):
        self._lose("*.sqlite3*")
        for file in self.place.glob("*.sqlite3"):
            shutil.copy(file, self.folder)
        self._start()
        with self.study.project.locked():
            run_pass(self.study.project, Pacing())

    def _copied(self, parts):
        return deepcopy(parts, {id(self.study.studio.tasks): self.study.studio.tasks})

    def _lose(self, pattern):
        self.study.workspace.database.close()
        for file in self.folder.glob(pattern):
            file.unlink()

    def _start(self):
        study = self.study
        study.workspace = Workspace(study.home)
        study.callback(study.workspace.database.close)
        study.start_gateway()


ALONE = (Past.command, Past.over_damage, Past.new_disk, Past.new_disk_rebuilt, Past.whole_folder)
WITH_STUDIO = (Past.command, Past.by_hand, Past.rebuild)
every_way = pytest.mark.parametrize(
    ("way", "both"), [*((way, False) for way in ALONE), *((way, True) for way in WITH_STUDIO)]
)


def _copy_database(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


@pytest.fixture
def study(tmp_path):
    (tmp_path / "home").mkdir()
    with Study(tmp_path / "home") as made:
        made.open(SURVEY, **PLATFORM, seats=5)
        yield made


def exported(study):
    """How many answers of each person the export has."""
    study.run("export", "-o", study.home / "out.jsonl", "--identify")
    lines = (study.home / "out.jsonl").read_text().splitlines()
    (study.home / "out.jsonl").unlink()
    authors = [json.loads(line)["annotator_id"] for line in lines]
    return {author: authors.count(author) for author in authors}


def in_studio(study):
    """How many annotations each account has there."""
    emails = study.studio.users.emails()
    tasks = study.studio.tasks.rows.values()
    authors = [emails.get(a.author) for t in tasks for a in t.annotations.values() if not a.skipped]
    return {author: authors.count(author) for author in authors}


def files_holding(study, *texts):
    found = []
    for path in filter(lambda path: path.is_file(), (study.home / ".acal").rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".zip":
            content = zipfile.Path(path, "state.sqlite3").read_bytes()
        found += [(path.name, text) for text in texts if text.encode() in content]
    return found


def link_of(study, email, *options):
    return re.search(r"/link/[\w-]+", study.run("annotators", "link", email, *options))[0]


def with_cookies_of(person):
    other = Stranger(person.study, person.id)
    for cookie in person.cookies:
        other.cookies.set_cookie(cookie)
    assert other.visit() == "labelling"
    return other


def colleague(study, email, answers):
    study.run("annotators", "add", email)
    person = Stranger(study, email)
    person.visit(link_of(study, email))
    for _ in range(answers):
        study.route()
        assert person.answer()
    study.route()
    return person


@every_way
def test_someone_who_withdrew_stays_erased(study, tmp_path, way, both):
    study.stranger("STAYS", 1, "Cat")
    leaver = study.stranger("LEAVER-ID", 2, "Axolotl")
    stays, email = (study.joined()[name]["email"] for name in ("STAYS", "LEAVER-ID"))
    past, old_tab = Past(study, tmp_path), with_cookies_of(leaver)
    assert leaver.visit("/withdraw", {}) == "You have withdrawn"
    study.route()
    assert files_holding(study, "LEAVER-ID", email, '"pet": "Axolotl"') == []

    if both:
        past.restore_studio()
    way(past)
    assert exported(study) == {stays: 1}
    assert old_tab.visit() == "You are not logged in"
    for _ in range(2):
        study.route()
        assert (exported(study), in_studio(study)) == ({stays: 1}, {stays: 2})
    assert list(study.studio.users.emails().values()) == [stays]
    assert len(study.studio.projects.all()) == 2
    assert files_holding(study, "LEAVER-ID", email, '"pet": "Axolotl"') == []


@pytest.mark.parametrize("way", [None, Past.by_hand])
def test_a_restored_studio_is_cleaned_and_someone_added_again_keeps_their_new_work(
    study, tmp_path, way
):
    colleague(study, ANN, 3)
    colleague(study, BOB, 1)
    before = Past(study, tmp_path)
    study.run("annotators", "erase", ANN, "--yes")
    study.route()
    before.restore_studio()
    study.route()
    assert (exported(study), in_studio(study)) == ({BOB: 1}, {BOB: 2})
    assert files_holding(study, ANN) == []

    again = colleague(study, ANN, 2)
    if way:
        way(before)
    else:
        before.restore_studio()
    for _ in range(2):
        study.route()
    assert exported(study) == {BOB: 1, ANN: 2}
    assert in_studio(study)[ANN] == (4 if way else 2)
    assert again.answer()


def test_answers_that_had_lost_their_author_are_known_in_a_restored_studio(study, tmp_path):
    colleague(study, BOB, 1)
    user, tasks = study.studio.users.create(ANN), study.studio.tasks
    task = tasks.of(study.project.id)[-1]
    number = tasks.annotate(task.id, LabelConfig.parse(CONFIG).result({"tone": "b"}), user)
    study.route()
    study.studio.users.delete(user)
    task.annotations[number] = replace(task.annotations[number], author=None)
    past = Past(study, tmp_path)
    study.run("annotators", "erase", ANN, "--yes")
    study.route()
    past.restore_studio()
    study.route()
    assert (exported(study), in_studio(study)) == ({BOB: 1}, {BOB: 2})


@every_way
def test_revocations_hold_and_later_joiners_return_and_are_paid_once(study, tmp_path, way, both):
    ann, bob = colleague(study, ANN, 1), colleague(study, BOB, 1)
    old_link, old_join, old_tab = link_of(study, ANN), study.link, with_cookies_of(bob)
    past = Past(study, tmp_path)

    new_link = link_of(study, ANN, "--new")
    bob.visit("/logout", {})
    study.run("annotators", "remove", BOB)
    study.run("annotators", "set", BOB, "--leave-out")
    study.run("rekey", "--yes")
    study.link = re.search(r"/join/[\w-]+", study.run("join", "open", "--new-link"))[0]
    done, halfway = study.stranger("DONE", 3, "Cat"), study.stranger("HALFWAY", 1, "Axolotl")
    assert done.visit() == "You are done"
    sums, payout = study.payout()
    study.run("pay", "--paid", payout)
    study.route()
    key = study.project.pseudonym_key

    if both:
        past.restore_studio()
    way(past)
    if way == Past.whole_folder:
        study.route()
    assert ann.visit() == old_tab.visit() == "You are not logged in"
    assert ann.visit(old_link) == ann.visit(old_join) == "This link does not work"
    assert (study.approvals(), study.project.pseudonym_key) == ({"DONE"}, key)
    for _ in range(2):
        study.route()
    assert ann.visit(new_link) == "labelling"
    assert (sums, study.payout()[0]) == ({"DONE": 0.5}, {})
    assert BOB not in exported(study)
    while halfway.visit() == "labelling":
        assert halfway.answer()
        study.route()
    assert (halfway.saw_code, study.approvals()) == (True, {"DONE", "HALFWAY"})
    assert len(halfway.answers) == (4 if both else 3)
    with study.project.store() as store:
        assert store.annotators.with_email(BOB).status == "removed"
        later = store.annotators.with_email(study.joined()["HALFWAY"]["email"])
        assert (later.quota, later.attributes) == (3, {"pet": "Axolotl"})
    assert Stranger(study, "NEXT").join("Cat") == "Instructions"


def test_a_closed_link_stays_closed_and_failed_checks_stay_failed(study, tmp_path):
    past = Past(study, tmp_path)
    (study.home / "checks.csv").write_text("text,tone\nOne.,b\nTwo.,b\nThree.,b\n")
    study.run("checks", "checks.csv")
    study.open(SURVEY, **PLATFORM, quota=8)
    careless = study.stranger("CARELESS", 0, "Cat")
    while careless.answer():
        study.route()
    stopped = careless.visit()
    study.run("join", "close")

    def checks():
        with study.project.store() as store:
            assert not store.copies.foreign()
            return [(copy.inbox_id, copy.outcome) for copy in store.checks.copies()]

    before = checks()
    past.command()
    assert [outcome for _, outcome in before].count("failed") == 2
    assert (checks(), careless.visit(), careless.answer()) == (before, stopped, None)
    assert Stranger(study, "LATE").join("Cat") == "This study is closed"


def test_an_erasure_reaches_what_a_restore_or_a_detaching_kept(study, tmp_path):
    colleague(study, ANN, 2)
    colleague(study, BOB, 1)
    past = Past(study, tmp_path)
    past.command()
    past.over_damage()
    study.run("detach")
    assert len({name for name, _ in files_holding(study, ANN)}) >= 4
    study.run("annotators", "erase", ANN, "--yes")
    study.route()
    assert files_holding(study, ANN) == []
    assert not list(past.folder.glob("damaged-*"))
    assert {name[:8] for name, _ in files_holding(study, BOB)} >= {"before-r", "detached"}


def test_an_account_that_the_token_may_not_delete_is_named_once(study, monkeypatch):
    tried = []

    def refuse(user_id):
        tried.append(user_id)
        raise RefusedError(f"Label Studio did not delete the account {user_id}: Not yours", 403)

    monkeypatch.setattr(study.studio.users, "delete", refuse)
    study.stranger("LEAVER", 1, "Cat").visit("/withdraw", {})
    for _ in range(3):
        study.route()
    assert (tried, in_studio(study), study.joined()) == ([1], {}, {})
    assert "did not delete the account 1" in study.run("status")


def test_a_failed_deposit_waits_and_another_token_spares_the_copy(study, tmp_path, monkeypatch):
    def fail(*_):
        raise UnavailableError("Label Studio did not keep acal's register (HTTP 500).")

    past = Past(study, tmp_path)
    with monkeypatch.context() as busy:
        busy.setattr(study.studio.kept_texts, "write", fail)
        later = study.stranger("LATER", 1, "Cat")
    study.route()
    with monkeypatch.context() as replaced:
        replaced.setattr(study.studio, "token", "another")
        past.new_disk()
        assert "opens only with the token that acal used before" in study.run("status")
    past.new_disk()
    assert (list(study.joined()), later.visit()) == (["LATER"], "labelling")


def test_a_damaged_register_file_is_written_anew(study, tmp_path):
    colleague(study, ANN, 0)
    past, old_link = Past(study, tmp_path), link_of(study, ANN)
    (past.folder / "register.sqlite3").write_text("Not a database. " * 100)
    link_of(study, ANN, "--new")
    past.by_hand()
    assert Stranger(study, ANN).visit(old_link) == "This link does not work"


def test_every_table_about_people_is_kept_or_is_read_back_from_label_studio():
    about_people = {name for name, table in Row.metadata.tables.items() if "member_id" in table.c}
    assert about_people - KEPT.keys() == {"answers", "assignments", "inboxes"}


def test_postgresql_put_back_by_hand_catches_up_and_a_worker_keeps_no_copy(tmp_path, monkeypatch):
    server = PostgresServer(PASSWORD)
    server.start()
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("ACAL_DATABASE_URL", server.url())
    try:
        with Study(tmp_path / "home") as study:
            study.open(SURVEY, **PLATFORM)
            leaver, ann = study.stranger("LEAVER-ID", 2, "Cat"), colleague(study, ANN, 1)
            study.run("backup", "acal.zip")
            dump = subprocess.check_output(["pg_dump", "--clean", server.url()], text=True)
            leaver.visit("/withdraw", {})
            new_link, later = link_of(study, ANN, "--new"), study.stranger("LATER", 3, "Cat")
            assert later.visit() == "You are done"
            worker = Workspace(tmp_path / "worker")
            study.callback(worker.database.close)
            for restore in (
                lambda: server.execute(dump),
                lambda: study.run("restore", "acal.zip", "--yes"),
            ):
                restore()
                assert ann.visit() == "You are not logged in"
                assert (set(study.joined()), study.approvals()) == ({"LATER"}, {"LATER"})
                with worker.project().locked():
                    run_pass(worker.project())
                assert sorted(exported(study).values()) == [1, 3]
                assert sorted(in_studio(study).values()) == [2, 6]
                study.workspace.database.check()
            assert ann.visit(new_link) == "labelling"
            assert not list(worker.folder.glob("register*"))
    finally:
        server.remove()
