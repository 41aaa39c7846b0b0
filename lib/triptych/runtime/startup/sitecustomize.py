"""Starts the reporter in a Python that a task has started, and then gets out of the way.

Any version of Python may run this file.
"""

import os
import sys

if sys.hexversion >= 0x030800F0:
    __import__("triptych_reporter").start()
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")  # that Python's own, if it has one
except ImportError:
    sys.modules["sitecustomize"] = _this
