"""Every config key with its default and meaning: the source of both `--help` and the manual."""

import textwrap

from ..base.manifest import SHIPPED_JOBS
from ..base.sources import CONF
from ..pipeline.job import load_job
from ..pipeline.keys import keys_of
from ..pipeline.settings import ExecutorConfig, Seed, Settings

Entry = tuple[str, str, str]


def key_groups() -> dict[str, list[Entry]]:
    """For the run and for each job, its keys as (name, default, meaning)."""
    groups = {"run": [*_entries(Seed), *_entries(Settings), *_entries(ExecutorConfig, "executor.")]}
    for path in sorted(CONF.glob("job/*.yaml")):
        groups[path.stem] = _entries(load_job(SHIPPED_JOBS + path.stem, None).job.config, "job.")
    return groups


def key_help() -> str:
    lines = []
    for group, entries in key_groups().items():
        lines.append("\nkeys of every run:" if group == "run" else f"\nkeys of job={group}:")
        for name, default, meaning in entries:
            text = f"  {name:<20} {meaning} [{default}]"
            lines.append(textwrap.fill(text, 100, subsequent_indent=" " * 23))
    return "\n".join(lines) + "\n"


def _entries(config: type, prefix: str = "") -> list[Entry]:
    return [
        (prefix + name, key.shown_default, key.meaning) for name, key in keys_of(config).items()
    ]
