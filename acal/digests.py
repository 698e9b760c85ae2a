"""A short name for some JSON values, by which a change to them is noticed."""

import json
from hashlib import sha256


def digest(*values: object) -> str:
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]
