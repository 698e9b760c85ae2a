import subprocess
import sys

from acal.files import scratch_folder
from acal.store.database import SCRATCH, Database

KILLED = """
import os, pathlib, sys
from acal.files import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "weights").touch()
    os.kill(os.getpid(), 9)
"""


def test_what_a_killed_process_left_goes_at_the_next_start_and_what_is_in_use_stays(tmp_path):
    parent = tmp_path / SCRATCH
    with scratch_folder(parent) as in_use:
        (in_use / "weights").touch()
        subprocess.run([sys.executable, "-c", KILLED, parent])
        assert len(list(parent.glob("*/weights"))) == 2
        Database(tmp_path).close()
        assert list(parent.glob("*/weights")) == [in_use / "weights"]
    assert not list(parent.iterdir())
