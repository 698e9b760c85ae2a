#!/usr/bin/env python3
"""The same as `acal agreement`."""

import sys

from acal.cli.app import main

if __name__ == "__main__":
    main(["agreement", *sys.argv[1:]])
