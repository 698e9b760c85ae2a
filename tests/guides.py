"""The commands of a guide in docs/, so that tests run what readers read."""

import re
import shlex
from pathlib import Path


def commands(guide, replacements=None):
    text = (Path(__file__).parents[1] / "docs" / guide).read_text()
    for placeholder, value in (replacements or {}).items():
        text = text.replace(placeholder, str(value))
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    return [shlex.split(line) for block in blocks for line in block.splitlines()]
