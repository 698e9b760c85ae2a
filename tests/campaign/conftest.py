import pytest

from tests.campaign.stored import fresh, run, underway
from tests.campaign.study import PLATFORM, Study

__all__ = ["fresh", "run", "underway"]


@pytest.fixture
def study(tmp_path):
    """With a link on a platform: 3 seats, a quota of 3, and a reward of 1.00."""
    with Study(tmp_path) as made:
        made.open(**PLATFORM)
        yield made
