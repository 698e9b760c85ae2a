import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a JSON value to a file, and return its path."""

    def write(content, name="data.csv"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
