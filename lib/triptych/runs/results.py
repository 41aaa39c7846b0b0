"""A finished run, opened for reading."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from os import PathLike, fspath
from typing import Any, ClassVar

from ..base.errors import InputError, MissingFileError, suggest
from ..base.location import Location, reason
from ..base.text import as_text, say
from . import swapping
from .manifest import (
    LATEST,
    MANIFEST,
    VERSIONS,
    Manifest,
    parameters_of,
    read_manifest,
    table_files,
    version_of,
)
from .states import PointState, RunState
from .status import in_words, read_status


class Results(Mapping[str, Any]):
    """A run's manifest, and its tables by name as lazy Arrow datasets.

    Beyond the mapping, `name`, `path`, `manifest` and `frame` are public.
    """

    as_html: ClassVar[Callable[["Results"], str] | None] = None
    """Set by the layer that knows the jobs' views."""

    def __init__(self, folder: Location) -> None:
        self._folder = folder
        self._stamp = _stamp(folder)
        self.manifest: Manifest = read_manifest(folder)
        self.views: Any = None
        if self.manifest["state"] == RunState.PUBLISHING:
            raise InputError(f"{folder} is only half written. Wait, or run its command again.")
        for missing in sorted(table_files(self.manifest).keys() - folder.files().keys()):
            raise MissingFileError(
                f"{folder} lacks {missing}. Copy it again, or run its command again."
            )

    @property
    def location(self) -> Location:
        """If another run has taken its folder since it was opened, where it went."""
        if (stamp := _stamp(self._folder)) != self._stamp:
            for folder in (self._folder, self._folder / VERSIONS / str(self.version)):
                with contextlib.suppress(InputError):
                    if read_manifest(folder)["created"] == self.manifest["created"]:
                        self._folder, self._stamp = folder, _stamp(folder)
                        return folder
            gone = "moved or deleted" if stamp is None else "run again"
            raise InputError(f"{self._folder} was {gone} after it was opened. Open it again.")
        return self._folder

    @property
    def home(self) -> Location:
        """The folder of the newest version, which holds the labels."""
        return self._folder.parent.parent if self.is_earlier else self._folder

    @property
    def is_earlier(self) -> bool:
        return self._folder.parent.name == VERSIONS

    @property
    def version(self) -> int:
        return version_of(self.manifest)

    @property
    def name(self) -> str:
        return f"{self.home.name}@{self.version}" if self.is_earlier else self.home.name

    @property
    def path(self) -> str:
        """The run's folder or URL."""
        return str(self._folder)

    def __getitem__(self, table: str) -> Any:
        from pyarrow import dataset

        if table not in self.manifest["tables"]:
            raise KeyError(f"{self.name} has no table {table}. {suggest(table, self)}")
        return dataset.dataset(self.files(table), filesystem=self._folder.system)

    def __iter__(self) -> Iterator[str]:
        yield from self.manifest["tables"]

    def __contains__(self, table: object) -> bool:
        return table in self.manifest["tables"]

    def __len__(self) -> int:
        return len(self.manifest["tables"])

    def __repr__(self) -> str:
        return f"<Results {self.path}: {', '.join(self)}>"

    def _repr_html_(self) -> str | None:
        return Results.as_html(self) if Results.as_html else None

    def frame(self, table: str = "results") -> Any:
        """A table as a pandas DataFrame, with each row's parameters joined."""
        return self.joined(table).to_pandas()

    def joined(self, table: str) -> Any:
        rows = self[table].to_table()
        if table != "points":
            points = self["points"].to_table()
            wanted = self.parameter_columns(table, points.column_names) - set(rows.column_names)
            for name in reversed([name for name in points.column_names if name in wanted]):
                rows = rows.add_column(1, name, points[name].take(rows["point"]))
        return rows

    def column_names(self, table: str) -> list[str]:
        from pyarrow import parquet

        return list(parquet.read_schema(self.files(table)[0], filesystem=self._folder.system).names)

    def parameter_columns(self, table: str, of_points: list[str]) -> set[str]:
        """The columns of `points` that belong to the jobs which fill this table."""
        config, jobs = self.manifest["config"], self.manifest["jobs"]
        own = {job for job, entry in jobs.items() if table == "tasks" or table in entry["tables"]}
        keys = {key for job in own for key in config["common"].get(job, ())}
        keys.update(key for point in config["points"] if point["job"] in own for key in point)
        return {key.replace(".", "_") for key in keys}.intersection(of_points)

    def files(self, table: str) -> list[str]:
        folder = self.location / table
        return [(folder / name).path for name in self.manifest["tables"][table]["files"]]

    @cached_property
    def parameters(self) -> list[dict[str, Any]]:
        return parameters_of(self.manifest)

    def label(self, point: int) -> str:
        """What tells a point from the others of its job."""
        own = self.manifest["config"]["points"][point]
        words = [f"{k.removeprefix('job.')}={as_text(v)}" for k, v in own.items() if k != "job"]
        return " ".join(words) or str(own["job"])


def unfinished_points(run: Results) -> list[dict[str, Any]]:
    if run.manifest["state"] == RunState.COMPLETE:
        return []
    rows = run["points"].to_table(["point", "job", "state", "error"]).to_pylist()
    return [
        {**r, "parameters": run.label(r["point"])} for r in rows if r["state"] != PointState.DONE
    ]


def load(run: str | PathLike[str], out: str | PathLike[str] | None = None) -> Results:
    """Open a run: a folder, a URL, a name under `out` (by default `results`), or `latest`.
    With `@1` after it, its first version."""
    try:
        return Results(locate(fspath(run), None if out is None else fspath(out)))
    except OSError as error:
        raise InputError(f"cannot read the run: {reason(error)}. Check its name.") from None


def locate(run: str, out: str | None) -> Location:
    numbered = re.fullmatch(r"(.+?)/?@([0-9]{1,9})(\?.*)?", run)
    if not numbered or any((each / MANIFEST).exists() for each in _candidates(run, out)):
        return _whole(_newest(run, out))
    folder, number = _newest(numbered[1] + (numbered[3] or ""), out), int(numbered[2])
    if number == version_of(read_manifest(folder)):
        return folder
    if not (folder / VERSIONS / str(number) / MANIFEST).exists():
        raise InputError(
            f"{folder.name} has no version {number}. `triptych history {folder.name}` lists them."
        )
    return folder / VERSIONS / str(number)


def versions_of(folder: Location) -> list[tuple[Location, Manifest]]:
    """Oldest first, and the folder itself last."""
    earlier = [each for each in (folder / VERSIONS).folders() if (each / MANIFEST).exists()]
    found = [(each, read_manifest(each)) for each in [*earlier, folder]]
    return sorted(
        {version_of(run[1]): run for run in found}.values(), key=lambda r: version_of(r[1])
    )


def runs_in(out: Location, prefix: str = "") -> list[tuple[Location, Manifest]]:
    """The runs that can be read, oldest first."""

    def read(folder: Location) -> tuple[Location, Manifest] | None:
        with contextlib.suppress(InputError, OSError):
            return folder, read_manifest(folder)
        return None

    names = {folder.name for folder in ([] if out.is_file() else out.folders())}
    for name in [name[1:-4] for name in names if re.fullmatch(r"\..+\.old", name)]:
        swapping.settle(out / name)
        names.add(name)
    folders = [out / name for name in names if name.startswith(prefix) and name[0] != "."]
    with ThreadPoolExecutor(1 if out.is_local else 32) as readers:
        found = list(filter(None, (map if out.is_local else readers.map)(read, folders)))
    return sorted(found, key=lambda run: (str(run[1]["created"]), run[0].name))


def _candidates(run: str, out: str | None) -> list[Location]:
    if "/" in run or run in (".", ".."):
        return [Location.parse(run)]
    return [Location.parse(out or "results") / run, *([] if out else [Location.parse(run)])]


def _newest(run: str, out: str | None) -> Location:
    home = Location.parse(out or "results")
    candidates = [_latest(home)] if run == "latest" else _candidates(run, out)
    for folder in candidates:
        swapping.settle(folder)
    found = [folder for folder in candidates if (folder / MANIFEST).exists()]
    if len({os.path.realpath(folder.path) for folder in found}) > 1:
        raise InputError(f"{run} could be ./{run} or {found[0]}. Write one of those.")
    folder = (found or candidates)[0]
    if status := read_status(folder.parent, folder.name):
        if not found:
            raise InputError(in_words(folder.name, status))
        say(f"This is the last finished {folder.name}. A newer {in_words('one', status)}")
    elif not folder.exists() and run == "latest":
        raise InputError(
            f"the latest run, {folder.name}, is no longer in {home}. Give its new place, or a "
            "name from `triptych list`."
        )
    elif not folder.exists() and "/" not in run:
        names = [each.name for each, _ in runs_in(home)]
        raise InputError(f"there is no run {run} in {home}. {suggest(run, names)}")
    return folder


def _latest(home: Location) -> Location:
    with contextlib.suppress(OSError, UnicodeError):
        return home / (home / LATEST).read().decode()
    if runs := runs_in(home):
        return runs[-1][0]
    raise InputError(f"there is no run in {home} yet. Try `triptych run`.")


def _whole(folder: Location) -> Location:
    """On an object store, the last version stands in for one whose upload has not ended."""
    if not folder.is_local and (manifest := read_manifest(folder))["state"] == RunState.PUBLISHING:
        before = folder / VERSIONS / str(version_of(manifest) - 1)
        if (before / MANIFEST).exists():
            say(f"{folder} is only half written, so this is the version before it.")
            return before
    return folder


def _stamp(folder: Location) -> tuple[Any, ...] | None:
    info = folder.system.get_file_info((folder / MANIFEST).path)
    return (info.size, info.mtime_ns) if info.is_file else None
