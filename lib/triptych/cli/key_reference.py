"""Lists every config key with its default and meaning, for both `--help` and the manual."""

import contextlib
import textwrap

from ..base.errors import InputError
from ..config.config_folders import Catalogue
from ..config.settings import SECTIONS, PythonConfig
from ..definitions.keys import keys_of
from ..executors.config import NAMED
from ..jobspec.loading import load_job
from ..jobspec.points import Seed
from ..jobspec.session import session
from ..tracking.importing import resolve

Entry = tuple[str, str, str]


def key_groups(
    config_dir: str | None = None, jobs: list[str] | None = None
) -> dict[str, list[Entry]]:
    """Return the keys of every run, and of each job, as (name, default, meaning).

    `jobs` limits which jobs are loaded. A job that cannot be loaded is left out.
    """
    groups = {"run": _entries(Seed) + _entries(PythonConfig)}
    for prefix, section in SECTIONS.items():
        groups["run"] += _entries(section, prefix)
    groups["run"] += [(f"{prefix}NAME", "none", meaning) for prefix, meaning in NAMED.items()]
    catalogue = Catalogue(config_dir)
    for name, module in catalogue.targets().items():
        if jobs is not None and name not in jobs:
            continue
        # Running a broken job says what is wrong with it.
        with session(), contextlib.suppress(InputError):
            groups[name] = _entries(
                load_job(*resolve(module, catalogue.config_dir), {}).job.config, "job."
            )
    return groups


def key_help(config_dir: str | None) -> str:
    """Return the part of `--help` that lists the keys of every run and of each job."""
    lines = []
    for group, entries in key_groups(config_dir).items():
        lines.append("\nkeys of every run:" if group == "run" else f"\nkeys of job={group}:")
        for name, default, meaning in entries:
            text = f"  {name:<20} {meaning} [{default}]"
            lines.append(textwrap.fill(text, 100, subsequent_indent=" " * 23))
    return "\n".join(lines) + "\n"


def _entries(config: type, prefix: str = "") -> list[Entry]:
    return [
        (prefix + name, key.shown_default, key.meaning) for name, key in keys_of(config).items()
    ]
