"""Describes the interpreter, so that a task's can be compared with a plain Python's."""

import importlib
import logging
import os
import resource
import signal
import sys
import threading
import types
import warnings

MODULES = (
    *("abc", "atexit", "builtins", "copy", "functools", "importlib", "importlib._bootstrap"),
    *("importlib.machinery", "importlib.metadata", "io", "linecache", "logging", "os", "pickle"),
    *(
        "random",
        "signal",
        "subprocess",
        "sys",
        "threading",
        "traceback",
        "warnings",
        "numpy.random",
    ),
)


def origin(value):
    """What a member is, and where it was written."""
    value = getattr(value, "__func__", None) or getattr(value, "fget", None) or value
    code = value.__code__ if isinstance(value, types.FunctionType) else None
    return f"{type(value).__module__}.{type(value).__qualname__} {code and code.co_filename}"


def f(k: int = 0):
    found = {}
    for module in [importlib.import_module(name) for name in MODULES]:
        for name, value in vars(module).items():
            is_a_part = isinstance(value, types.ModuleType)
            found |= {} if is_a_part else {f"{module.__name__}.{name}": origin(value)}
            for member, inner in vars(value).items() if isinstance(value, type) else ():
                if callable(inner) or isinstance(inner, classmethod | staticmethod | property):
                    found[f"{module.__name__}.{name}.{member}"] = origin(inner)
    settings = {
        "logging": (logging.root.level, logging.root.handlers, logging.root.manager.disable),
        "limits": (sys.getrecursionlimit(), resource.getrlimit(resource.RLIMIT_NOFILE)),
        "signals": [str(signal.getsignal(number)) for number in range(1, 32)],
        "mask": signal.pthread_sigmask(signal.SIG_BLOCK, []),
        "threads": [thread.name for thread in threading.enumerate()],
        "hooks": (sys.gettrace(), sys.getprofile(), sys.excepthook is sys.__excepthook__),
        "warnings": warnings.filters[-5:],
        "loader": (type(__loader__), type(__spec__.loader), type(logging.__loader__)),
        "umask": os.umask(0o022),
    }
    logging.info("quiet"), logging.warning("loud"), warnings.warn("careful", stacklevel=1)
    return "\n".join(f"{name} {value}" for name, value in sorted((found | settings).items()))
