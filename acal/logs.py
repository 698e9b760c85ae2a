"""The log of the long-running commands."""

import logging


def start_logging() -> None:
    """acal's own news, and only the libraries' warnings, on stderr."""
    logging.basicConfig(format="%(asctime)s %(levelname)-7s %(message)s", datefmt="%F %T")
    logging.getLogger("acal").setLevel(logging.INFO)
