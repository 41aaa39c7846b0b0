"""Starts the command line for `python -m triptych`."""

import sys

from .cli.main import main

sys.exit(main())
