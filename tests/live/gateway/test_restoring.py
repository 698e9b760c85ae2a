"""A withdrawal, a revocation and a later joiner, through restores of the real Label Studio."""

import shutil
import subprocess

from acal.campaign.workspace import Workspace
from tests.live.lab import email

TERMS = """consent = "We keep your labels."
seats = 3
quota = 2
id_parameter = "PROLIFIC_PID"
"""


def test_no_restore_undoes_a_withdrawal_or_a_revocation(lab, site, tmp_path_factory):
    studio_file = tmp_path_factory.getbasetemp() / "label-studio0" / "label_studio.sqlite3"
    old_join = site.recruit(6, TERMS, irr_percent=0, budget=12).partition("?")[0]
    lab.hire("one")
    site.start()

    def in_studio(command):
        subprocess.run(["sqlite3", studio_file, ".timeout 60000", command], check=True)

    def joined(link, name):
        stranger = site.visitor()
        assert stranger.join(f"{link}?PROLIFIC_PID={name}") == "Instructions"
        lab.route()
        stranger.answer(stranger.wait_for_task())
        lab.route()
        return stranger

    def assert_erased():
        for _ in range(2):
            lab.route()
        lab.check()
        assert leaver.user_id not in lab.workspace.studio.users.emails()
        assert lab.workspace.studio.projects.get(leaver.inbox) is None
        files = (path for path in (lab.home / ".acal").rglob("*") if path.is_file())
        # In another process, as closing a file here would give up SQLite's locks on it.
        assert subprocess.run(["grep", "-l", "LEAVER-ID", *files]).returncode == 1

    one, old_link, leaver = site.visitor("one"), site.link("one"), joined(old_join, "LEAVER-ID")
    leaver.answer(leaver.next_task(), skip=True)
    one.answer(one.wait_for_task())
    lab.route()
    lab.run("backup", "acal.zip")
    in_studio(".backup studio.sqlite3")

    assert leaver.heading("/withdraw", {}) == "You have withdrawn"
    lab.submitted = {k: v for k, v in lab.submitted.items() if k[1] != leaver.user_id}
    new_link = site.link("one", "--new")
    new_join = lab.run("join", "open", "--new-link").partition("?")[0]
    assert_erased()
    in_studio(".restore studio.sqlite3")
    assert_erased()
    later = joined(new_join, "LATER")
    assert later.user_id > leaver.user_id
    assert lab.manager.call("GET", f"/api/label_links/?project={lab.project}")["results"] == []

    site.stop()
    shutil.rmtree(lab.home / ".acal")
    lab.run("restore", "acal.zip", "--yes")
    lab.workspace = Workspace(lab.home)
    site.start()
    assert one.heading() == "You are not logged in"
    assert one.heading(old_link) == one.heading(old_join) == "This link does not work"
    assert_erased()
    assert one.heading(new_link) == "labelling"
    later.answer(later.wait_for_task())
    lab.route()
    assert (later.heading(), lab.run("join", "pay").split()) == ("You are done", ["LATER"])

    lab.run("annotators", "erase", email("one"), "--yes")
    lab.submitted = {k: v for k, v in lab.submitted.items() if k[1] != one.user_id}
    assert_erased()
