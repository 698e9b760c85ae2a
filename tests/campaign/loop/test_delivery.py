from hypothesis import given
from hypothesis import strategies as st

from acal.campaign.loop.delivery import arrange
from acal.store.inboxes import Copy

_TASKS = st.integers(1, 7)


@given(
    st.lists(_TASKS, unique=True),
    st.sets(_TASKS),
    st.lists(st.tuples(_TASKS, st.booleans()), max_size=10),
)
def test_the_stream_gets_each_wanted_task_once_and_the_urgent_ones_first(wanted, urgent, there):
    copies = [
        Copy(studio_id=number, task_id=task, open=is_open, has_draft=False, outdated=False)
        for number, (task, is_open) in enumerate(there)
    ]
    changes = arrange(
        wanted, urgent, [c for c in copies if c.open], [c for c in copies if not c.open]
    )
    leaving = [*changes.surplus, *changes.overtaken]
    staying = [c for c in copies if (c.open or c in changes.rewritten) and c not in leaving]
    stream = [copy.task_id for copy in staying] + changes.new
    assert sorted(stream) == sorted(wanted)
    assert stream == sorted(stream, key=lambda task: task not in urgent)


def test_a_draft_keeps_its_place_and_the_task_on_screen_comes_again_last():
    copies = [Copy(studio_id=n, task_id=n, open=True, has_draft=n == 2) for n in (1, 2, 3)]
    changes = arrange([1, 2, 3, 9], {9}, copies, [])
    assert (changes.new, changes.overtaken) == ([9, 3, 1], [copies[0], copies[2]])
