"""Where a campaign stands, and what needs attention."""

from datetime import timedelta

import pytest

from acal.campaign.status import Pace
from acal.errors import Action, Do, Note
from acal.store.rows import now
from tests.web.dashboard.client import Dashboard


def test_minutes_of_work_are_not_scaled_up_to_a_day():
    early, later = Pace(76, timedelta(minutes=5)), Pace(300, timedelta(days=3))
    assert (str(early), early.per("day"), early.finish(5000)) == ("15 answers a minute", 76, None)
    assert early.finish(76) - now() == pytest.approx(early.span, abs=timedelta(seconds=5))
    assert str(later) == "100 answers a day"
    assert (later.finish(5050) - now()).days == 50


def test_a_stored_notice_leads_to_the_button_for_its_command(fresh):
    with fresh.store() as store:
        fix = Do("Take new pseudonyms before you publish", Action.NEW_PSEUDONYMS)
        store.recovery.notify("pseudonym-key", Note("The key was shown.", fix))
    dashboard, key = Dashboard(fresh), fresh.pseudonym_key
    assert "The key was shown. Take new pseudonyms before you publish." in dashboard.words("")
    assert "The key was shown" not in dashboard.post("rekey", confirmed=1).text
    assert fresh.pseudonym_key != key


def test_a_failed_pass_is_told_with_its_fix_in_the_words_of_each_front(fresh, run):
    with fresh.store() as store:
        store.project.error = Note("It was refused.", Do("Give a token", Action.SET_STUDIO_TOKEN))
    cause = "The last pass of the loop failed. It was refused."
    assert f"- {cause} Give a token in LABEL_STUDIO_API_KEY." in run("status")
    link = '<a href="/dashboard/setup/connect">Give a token.</a>'
    assert f"{cause} {link}" in Dashboard(fresh).page("")
