#!/usr/bin/env python3
"""The same as `acal evaluate`."""

import sys

from acal.cli.app import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
