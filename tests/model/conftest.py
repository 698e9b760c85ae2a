import pytest

from tests.model.campaigns import WordEmbedder


@pytest.fixture
def words(tmp_path):
    return WordEmbedder(tmp_path / "cache")
