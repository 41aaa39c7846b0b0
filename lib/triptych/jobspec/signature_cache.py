"""Has another Python describe a function, and keeps the answer while its facts hold.

Describing means importing the function's module, which can take seconds.
"""

import contextlib
import os
import pickle
import uuid
from dataclasses import replace
from pathlib import Path

from ..base.errors import InputError
from ..base.fingerprint import fingerprint
from ..runtime.facts.code import ModuleFact
from ..runtime.facts.kinds import Fact
from ..runtime.folders import cache_folder, write_whole
from ..runtime.messages import JobSpec
from ..store.packing import unpack
from ..worker.client import interpreter_here
from ..worker.other_python import name_of_the_copy
from ..worker.remote_signature import describe
from ..worker.signatures import Signature
from ..worker.slot import call_once
from .pythons import OtherPython
from .session import current


def signature_in(python: OtherPython, target: str) -> tuple[Signature, list[Fact]]:
    """Return the signature of `module:function`, and the facts on the user's modules behind it."""
    name = fingerprint((name_of_the_copy(), os.getcwd(), target, tuple(python.spec)))
    file = Path(cache_folder(), "signatures", name)
    if not (described := _kept(file, python)):
        described = _described(python, target)
        with contextlib.suppress(OSError):
            file.parent.mkdir(0o700, parents=True, exist_ok=True)  # a default may be a secret
            write_whole(str(file), pickle.dumps(described))
    signature, facts = described
    own = [fact for fact in facts if type(fact) is ModuleFact and not fact.is_triptychs]
    return pickle.loads(signature), list(own)


def _described(python: OtherPython, target: str) -> tuple[bytes, set[Fact]]:
    module, _, name = target.partition(":")
    here = interpreter_here(current().environment, current().path)
    result, facts = call_once(describe, target, here, JobSpec(name, module, python=python.spec))
    if result.error:
        raise InputError(f"cannot load the job in {target}: {result.error}")
    return unpack(result.payload), facts


def _kept(file: Path, python: OtherPython) -> tuple[bytes, set[Fact]] | None:
    try:
        signature, facts = pickle.loads(file.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):
        return None
    name, environment = uuid.uuid4().hex, python.about.environment
    python.bridge.ask("begin_checks", name, python.spec.folders, environment, "", name)
    # Every byte of a module counts here, since a signature can be read without running it.
    whole = [replace(fact, parts=()) if type(fact) is ModuleFact else fact for fact in facts]
    return None if python.bridge.ask("check", name, "changes", whole) else (signature, facts)
