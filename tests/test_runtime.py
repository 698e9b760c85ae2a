import os
import signal
import subprocess
import sys
import time
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import pytest

from acal.runtime import Child
from tests.servers import wait_for

pytestmark = pytest.mark.slow


def is_alive(pid):
    """An orphan stays a zombie until something reaps it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_child_is_kept_between_calls_replaced_when_killed_and_stopped_mid_call(tmp_path):
    child = Child(tmp_path)
    first = child.submit(os.getpid).result()
    assert child.submit(os.getpid).result() == first != os.getpid()
    assert child.submit(os.getenv, "ACAL_HOME").result() == str(tmp_path)

    with pytest.raises(BrokenProcessPool):
        child.submit(os.kill, first, signal.SIGKILL).result()
    second = child.submit(os.getpid).result()
    endless = child.submit(time.sleep, 3600)
    wait_for(endless.running, "the call to start")
    child.stop()
    assert second != first
    assert not is_alive(second)


def test_a_child_dies_with_its_parent(tmp_path):
    program = (
        "import os, pathlib; from acal.runtime import Child; child = Child(pathlib.Path.cwd()); "
        "print(child.submit(os.getpid).result(), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, **pipes) as parent:
        pid = int(parent.stdout.readline())
        assert is_alive(pid)
        parent.kill()
    wait_for(lambda: not is_alive(pid), "the child to die")


def test_a_child_words_the_fixes_in_its_log_as_its_parent_does(tmp_path):
    program = """
import logging, pathlib
from acal.cli.fixes import worded
from acal.errors import AcalError, Action, Do
from acal.runtime import Child, start_logging

start_logging(worded)
error, child = AcalError("It is empty.", Do("Fill it", Action.IMPORT_TASKS)), Child(pathlib.Path())
logging.error("Parent: %s", error)
logging.error("A user's %s", chr(27) + "[2J")
child.submit(logging.error, "Child: %s", error.note).result()
child.stop()
"""
    log = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True).stderr
    for name in ("Parent", "Child"):
        assert f"{name}: It is empty. Fill it with `acal import FILE`." in log.decode()
    assert b"A user's  [2J" in log
