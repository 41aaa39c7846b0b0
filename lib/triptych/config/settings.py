"""The keys that are not a job's own."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ..base.errors import InputError, excerpt
from ..definitions.keys import Key, key, keys_of
from ..executors.config import AMOUNT, ExecutorConfig, ResourcesConfig, is_named


@dataclass
class Settings:
    """The run's own keys that have no prefix, such as `out`, `name` and `where`."""

    out: str = key("results", "where runs and the task store go: a folder or a pyarrow.fs URL")
    name: str | None = key(
        None, "the run's folder under out", usual="experiment or job, and a hash"
    )
    overwrite: bool = key(False, "replace a run of this name that has another config")

    report: bool = key(True, "write report.html")
    where: str | None = key(None, "keep the points that meet this SQL, like job_p <= job_n")
    points: str | None = key(None, "a CSV or Parquet file with a row for each point")
    command: str | None = key(None, "a program to sweep, with {key} for each key; also after --")
    template: str | None = key(None, "an input file for the command, with {key} for each key")
    zip: list[str] = key([], "swept keys that move together, instead of being crossed")
    by: list[str] = key([], "swept keys that pick the problem: the summary answers for each")
    retries: int = key(0, "how often to try a failed task again", low=0, high=1000)
    files: list[str] = key([], "files and folders that the job opens: sent, saved and watched")
    libraries: list[str] = key([], "libraries that tasks need, like scipy==1.13.1")
    ignore: list[str] = key([], "paths and variables whose changes do not matter, or `network`")
    watch: Literal["kernel", "python"] = key("kernel", "what sees the files that tasks use")
    isolation: Literal["fresh", "shared"] | None = key(
        None,
        "shared lets tasks run in one process, if you vouch that none changes another",
        usual="fresh, unless the job says shared",
    )

    def __post_init__(self) -> None:
        if not self.out:
            raise InputError("out is empty. Give a folder or a URL.")
        name = self.name
        if name is not None and (
            name in ("", "latest")
            or name.startswith(".")
            or len(name.encode(errors="replace")) > 200
            or not name.isprintable()
            or set(name) & set("/\\?#")
        ):
            raise InputError(
                f"name={excerpt(name)} cannot name a run. Use up to 200 characters, without "
                "/ \\ ? # or a leading dot, and not `latest`. out= says where the folder goes."
            )


@dataclass
class PythonConfig:
    """The key that says where a point's tasks run. Like `seed`, it can be swept."""

    python: str | None = key(
        None,
        "where tasks run: an interpreter, an environment, a version or a container's command",
        usual="the active environment",
        is_one_value=lambda text: " " in text and text[0] not in "'\"",
    )


@dataclass
class SearchConfig:
    """The `search.` keys, which give a search its goals and its number of trials."""

    minimize: str | None = key(None, "what a search lowers: table.column, several in [...], or SQL")
    maximize: str | None = key(None, "what a search raises")
    trials: int = key(50, "points that a search tries", low=1, high=10_000)
    wave: int | None = key(
        None,
        "trials chosen at a time, which run side by side",
        low=1,
        high=10_000,
        usual="8, or 4 with gp",
    )
    prune: str | None = key(None, "stop trials that trail along this column, such as epoch")
    method: Literal["tpe", "gp"] = key("tpe", "gp, a Gaussian process, suits costly trials")
    target: float | None = key(None, "stop when a trial's objective is this good")
    patience: int | None = key(None, "stop after this many trials with no gain", low=1)
    time_limit: float | None = key(None, "start no wave after this many seconds", low=0)

    def __post_init__(self) -> None:
        self.wave = self.wave or (4 if self.method == "gp" else 8)
        if len(self.goals) > 1 and self.target is not None:
            raise InputError("search.target is for a search with one goal. Drop it.")

    @property
    def goals(self) -> dict[str, tuple[str, str]]:
        """Each goal's direction and text, by the name of its column in the table `points`."""
        goals = []
        for way, text in (("minimize", self.minimize), ("maximize", self.maximize)):
            is_a_list = re.fullmatch(r"\[?\s*\w+\.\w+(\s*,\s*\w+\.\w+)*\s*\]?", text or "")
            parts = re.findall(r"[\w.]+", text or "") if is_a_list else filter(None, [text])
            goals += [(way, part, part.partition(".")[2] if is_a_list else way) for part in parts]
        if len(goals) == 1:
            return {"objective": goals[0][:2]}
        named = {f"objective_{name}": (way, text) for way, text, name in goals}
        if len(named) < len(goals):
            raise InputError("two of the search's goals are columns of one name. Use SQL for one.")
        return named


@dataclass
class ReadConfig:
    """The `read.` keys, which say how to find a command's results."""

    format: Literal["auto", "pairs", "json", "csv", "none"] = key(
        "auto", "how a command prints its results"
    )
    pattern: str | None = key(
        None, "instead, a regular expression with a group (?P<NAME>...) for each"
    )
    file: str | None = key(None, "read them from this file, which the command writes")

    def __post_init__(self) -> None:
        try:
            if self.pattern and not re.compile(self.pattern).groupindex:
                raise InputError("read.pattern names no result. Write a group like (?P<y>\\S+).")
        except re.error as error:
            raise InputError(f"read.pattern={excerpt(self.pattern)}: {error}.") from None


@dataclass
class SampleConfig:
    """The `sample.` keys, which draw points from the keys' intervals."""

    points: int | None = key(
        None, "draw this many points from the keys' intervals", low=1, high=10**5
    )
    method: Literal["sobol", "lhs"] = key("sobol", "Sobol's sequence, or a Latin hypercube")
    seed: int = key(0, "which such sample", low=0)


@dataclass
class PrecisionConfig:
    """The `precision.` keys, which add seeds until a mean is precise enough."""

    of: str | None = key(None, "add seeds until this mean is precise: table.column, or SQL")
    within: float | None = key(None, "the half-width that its 95% interval may have", low=0)
    relative: bool = key(False, "whether `within` is a share of the mean")
    max_seeds: int = key(1000, "the most that one setting gets", low=2, high=10**5)

    def __post_init__(self) -> None:
        if bool(self.of) != bool(self.within):
            raise InputError("give both precision.of=TABLE.COLUMN and a precision.within above 0.")


ADAPTIVE = ("search.", "precision.")
SECTIONS = {
    "": Settings,
    "executor.": ExecutorConfig,
    "resources.": ResourcesConfig,
    "search.": SearchConfig,
    "sample.": SampleConfig,
    "read.": ReadConfig,
    "precision.": PrecisionConfig,
}
RUN_KEYS = {
    prefix + name: declared
    for prefix, section in SECTIONS.items()
    for name, declared in keys_of(section).items()
}


def run_keys(names: Iterable[str]) -> dict[str, Key]:
    """Return the run's keys, with one more for each of these names that is a named resource."""
    return RUN_KEYS | dict.fromkeys(filter(is_named, names), AMOUNT)


def section(values: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Return the values directly under a prefix like `search.`, with the prefix removed."""
    own = {k.removeprefix(prefix): v for k, v in values.items() if k.startswith(prefix)}
    return {name: value for name, value in own.items() if "." not in name}
