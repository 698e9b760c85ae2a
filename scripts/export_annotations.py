#!/usr/bin/env python3
"""Export non-aggregated annotations: the same as `acal export`."""

import sys

from acal.cli.app import main

if __name__ == "__main__":
    main(["export", *sys.argv[1:]])
