"""Finds the secrets that a run could have come by, before its folder is written."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from ..runs.differences import summed_up
from ..runtime.facts.kinds import Fact, FileFact, VariableFact
from ..secrecy.vault import Vault

_FILES_SEARCHED, _BYTES_SEARCHED = 200, 100_000
"""Files of settings and of passwords are small."""


def learn_secrets(
    vault: Vault, facts: list[Fact], pickles: Iterable[bytes], environment: Mapping[str, str]
) -> None:
    """Show the vault the variables and small files that the job read, and its typed code."""
    read = {fact.name for fact in facts if isinstance(fact, VariableFact)}
    vault.learn_from_environment({k: v for k, v in environment.items() if k in read})
    small = (fact for fact in facts if isinstance(fact, FileFact) and _is_small(fact.path))
    for fact in islice(small, _FILES_SEARCHED):
        with contextlib.suppress(OSError):
            vault.learn_from_text(fact.shown, os.fsdecode(Path(fact.path).read_bytes()))
    for data in pickles:
        vault.learn_from_pickle(data, environment)


def in_words(withheld: dict[str, Any]) -> str:
    """Return the message that tells the user what was withheld, and which files that altered."""
    names = summed_up([*withheld["secrets"], *withheld["files"]]).replace(";", ",")
    altered = summed_up(withheld["altered"]).replace(";", ",")
    return f"Withheld from the run folder, as secret: {names}." + (
        f" That altered {altered}. If a key is no secret, give it triptych.key(secret=False)."
        if withheld["altered"]
        else ""
    )


def _is_small(path: str) -> bool:
    with contextlib.suppress(OSError):
        return Path(path).is_file() and Path(path).stat().st_size <= _BYTES_SEARCHED
    return False
