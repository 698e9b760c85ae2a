import threading
from contextlib import suppress

from acal.store.database import BusyError
from tests.servers import wait_for


def test_whoever_waits_for_the_project_gets_it_before_the_next_pass(underway):
    order = []

    def hold(name):
        with underway.locked():
            order.append(name)

    def someone_waits():
        with suppress(BusyError), underway.workspace.database.lock("project-1-queue"):
            return False
        return True

    manager = threading.Thread(target=hold, args=("manager",))
    with underway.locked():
        manager.start()
        wait_for(someone_waits, "the manager")
    hold("pass")
    manager.join()
    assert order == ["manager", "pass"]
