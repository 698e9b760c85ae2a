"""Parts are worked out for the strangers of a campaign that release 0.2.0 stored."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.release.recording import WITH_STRANGERS

OF = "(SELECT member_id FROM consents WHERE participant_id = '{}')".format
FINISHED = "UPDATE projects SET finished = 'The budget is spent.';"


@pytest.mark.parametrize(
    ("then", "done"),
    [
        ("", {"P-DONE"}),
        (f"UPDATE members SET status = 'removed' WHERE id = {OF('P-DONE')}", {"P-DONE"}),
        # "Stop waiting, and finish" made their answers their quota.
        (f"UPDATE members SET quota = 2 WHERE id = {OF('P-LATE')}", {"P-DONE", "P-LATE"}),
        (
            f"{FINISHED} UPDATE assignments SET state = 4, since = '2099-01-01 00:00:00.000000' "
            f"WHERE state < 2 AND member_id = {OF('P-LATE')}",
            {"P-DONE", "P-WORKING"},
        ),
    ],
    ids=["as it was", "done and removed", "stopped waiting", "finished after one walked away"],
)
def test_those_who_had_been_shown_the_code_are_done(acal, tmp_path, monkeypatch, then, done):
    WITH_STRANGERS.put_home(tmp_path)
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect(tmp_path / ".acal" / "state.sqlite3")) as database:
        database.executescript(then)
    assert set(acal("join", "pay").out.split()) == done
    joined = json.loads(acal("join", "status", "--json").out)["annotators"]
    assert [one["reason"] for one in joined if one["state"] == "stopped"] == ["failed_checks"]
