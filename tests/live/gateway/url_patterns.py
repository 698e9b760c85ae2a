"""Prints an example path of each URL pattern of the installed Label Studio, with `{name}`s."""

import os
import re
import sys
from pathlib import Path


def paths(patterns, prefix=""):
    from django.utils.regex_helper import normalize

    for entry in patterns:
        for template, _ in normalize(entry.pattern.regex.pattern):
            path = prefix + re.sub(r"%\((\w+)\)s", r"{\1}", template)
            yield from paths(entry.url_patterns, path) if hasattr(entry, "url_patterns") else [path]


if __name__ == "__main__":
    import django
    import label_studio

    sys.path.insert(0, str(Path(label_studio.__file__).parent))
    os.environ["DJANGO_SETTINGS_MODULE"] = "core.settings.label_studio"
    django.setup()
    from django.urls import get_resolver

    found = sorted({f"/{path}" for path in paths(get_resolver().url_patterns)})
    Path(sys.argv[1]).write_text("\n".join(found))
