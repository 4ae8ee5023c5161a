#!/usr/bin/env python3
"""The `upwell` command, for a checkout."""

from annotator.cli import main

if __name__ == "__main__":
    main()
