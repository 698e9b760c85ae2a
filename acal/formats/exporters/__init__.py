"""The export formats. Each module here is one, named after it, and defines a `FORMAT`."""

import pkgutil

NAMES = tuple(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))
