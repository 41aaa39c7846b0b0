"""A finished run, opened for reading."""

import contextlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from os import fspath
from pathlib import Path
from typing import Any

from ..base.errors import InputError, MissingFileError, suggest
from ..base.location import Location
from ..base.text import as_brief_text
from .file_names import ARTIFACT_FILES, FRONT, MANIFEST, VERSIONS
from .manifest import Manifest, parameters_of, read_manifest, table_files, version_of
from .states import FINISHED, PointState, RunState


class Results(Mapping[str, Any]):
    """A run's manifest, and its tables by name as lazy Arrow datasets.

    Beyond the mapping, `name`, `path`, `manifest`, `frame`, `best`, `file`, `array`,
    `to_xarray` and `step` are public.
    """

    def __init__(self, folder: Location) -> None:
        self._folder = folder
        self._stamp = _stamp(folder)
        self.manifest: Manifest = read_manifest(folder)
        self.views: Any = None
        self.summarise: Callable[[Results], str] | None = None
        """Gives its summary as HTML, if the caller has said how."""
        self.scratch: Any = None
        """A temporary folder, which lasts as long as this object."""
        self._layouts: dict[str, Any] = {}
        self._schemas: dict[str, Any] = {}
        if self.manifest["state"] == RunState.PUBLISHING:
            raise InputError(f"{folder} is only half written. Wait, or run its command again.")
        if found := table_files(self.manifest).keys() - _files_in_tables(folder, self):
            missing = min(found)
            raise MissingFileError(
                f"{folder} lacks {missing}. Copy it again, or run its command again."
            )

    @property
    def location(self) -> Location:
        """Return the run's folder, or where the run went if another has since replaced it.

        Raise InputError if it is gone.
        """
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
        """Return the folder of the newest version, which holds the labels."""
        return self._folder.parent.parent if self.is_earlier else self._folder

    @property
    def is_earlier(self) -> bool:
        """Return whether this is an earlier version, which a newer run has replaced."""
        return self._folder.parent.name == VERSIONS

    @property
    def version(self) -> int:
        """Return the run's version number, counted from 1."""
        return version_of(self.manifest)

    @property
    def name(self) -> str:
        """Return the name of the run's folder, with `@N` after it for an earlier version."""
        return f"{self.home.name}@{self.version}" if self.is_earlier else self.home.name

    @property
    def path(self) -> str:
        """Return the run's folder or URL."""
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
        unfinished = ", unfinished" if self.is_unfinished else ""
        return f"<Results {self.name if unfinished else self.path}{unfinished}: {', '.join(self)}>"

    @property
    def is_unfinished(self) -> bool:
        """Return whether this is a copy of a run that is under way, or was stopped."""
        return self.manifest["state"] == RunState.RUNNING

    def _repr_html_(self) -> str | None:
        return self.summarise(self) if self.summarise else None

    def frame(self, table: str = "results") -> Any:
        """Return a table as a pandas DataFrame, with each row's parameters joined."""
        from .frames import to_pandas

        return to_pandas(self.joined(table))

    def best(self, column: str, goal: str, table: str = "results", **labels: Any) -> int:
        """Return the number of the best point by a column, where `goal` is "min" or "max".

        A curve counts by its last row. Over seeds, settings are compared by their means, and the
        best seed of the best one is given. `labels` choose among rows, as in `split="test"`, or
        among points, as in `dataset="iris"`.
        """
        from . import curves, ranking

        self._check_column(table, column)
        if goal not in ("min", "max"):
            raise InputError(f'the goal is "min" or "max", and not {goal!r}.')
        layout, set_aside = self.layout(table), self.set_aside
        points = [point for point in self.points_with(table) if point not in set_aside]
        points = self._of_one_problem(points, labels, layout.labels)
        if found := labels.keys() - set(layout.labels):
            name = min(found)
            raise InputError(f"the rows of {table} do not differ by {name}. Leave it out.")
        keys = ranking.swept_keys([self.parameters[point] for point in points])
        ends = curves.ends(self.reader(table), layout, column)
        repeats = [
            each
            for each in ranking.by_setting(ends, ranking.settings_of(self.parameters, points, keys))
            if each.values
            and labels.items() <= dict(zip(layout.labels, each.labels, strict=True)).items()
        ]
        if len(kinds := list(dict.fromkeys(each.labels for each in repeats))) > 1:
            example = ", ".join(f"{n}={v!r}" for n, v in zip(layout.labels, kinds[-1], strict=True))
            raise InputError(f"{column} differs by {' and '.join(layout.labels)}. Add {example}.")
        if not repeats:
            raise InputError(f"no point of {self.name} has a finite {column} there.")
        values = ranking.ranked(repeats, goal == "min")[0].values
        return (min if goal == "min" else max)(values, key=values.__getitem__)

    def _of_one_problem(
        self, points: list[int], labels: dict[str, Any], of_rows: Iterable[str]
    ) -> list[int]:
        """Return the points with the keys' values in `labels`, and take those out of `labels`."""
        keys = {k.removeprefix("job.").replace(".", "_"): k for p in self.parameters for k in p}
        for name in (labels.keys() & keys.keys()) - set(of_rows):
            value = labels.pop(name)
            points = [point for point in points if self.parameters[point].get(keys[name]) == value]
        for name, key in keys.items():
            values = [self.parameters[point].get(key) for point in points]
            if key in self.manifest.get("by", ()) and any(each != values[0] for each in values):
                raise InputError(f"{key} picks the problem. Add one, like {name}={values[0]!r}.")
        return points

    def file(self, point: int, name: str) -> Path:
        """Return the path of a file, or a folder of files, that a point left.

        For a run at a URL, it is a temporary copy.
        """
        from pyarrow.dataset import field

        rows = []
        if ARTIFACT_FILES in self:
            rows = self[ARTIFACT_FILES].to_table(filter=field("point") == int(point)).to_pylist()
        name = fspath(name).strip("/")
        own = [row for row in rows if f"{row['name']}/".startswith(f"{name}/")]
        places = {row["path"].removesuffix(row["name"]) + name for row in own}
        if len(places) != 1:
            several = f"Several tasks left one: their paths are in {ARTIFACT_FILES}."
            hint = several if places else suggest(name, (row["name"] for row in rows))
            raise InputError(f"point {point} of {self.name} has no one file {name}. {hint}")
        home = self.location
        if not home.is_local:
            self.scratch = self.scratch or tempfile.TemporaryDirectory(prefix="triptych")
            for row in own:
                (home / row["path"]).copy_to(Location.parse(self.scratch.name) / row["path"])
        return Path(home.path if home.is_local else self.scratch.name, places.pop())

    def array(self, column: str, table: str = "results") -> Any:
        """Return a column as one NumPy array, whose first dimension is the points."""
        from .arrays import stacked

        self._check_column(table, column)
        return stacked(self[table].to_table(["point", column]), column, self.points_with(table))

    def to_xarray(self, table: str = "results") -> Any:
        """Return a table as an xarray Dataset, over the swept keys and a curve's step."""
        from .arrays import as_dataset

        rows = self[table].to_table()
        return as_dataset(rows, self.parameters, self.points_with(table), self.layout(table))

    def step(self, name: str) -> "Results":
        """Open the run of one of a study's steps."""
        steps = {step["step"]: step for step in self.manifest.get("steps", ())}
        if name not in steps:
            raise InputError(f"{self.name} has no step {name}. {suggest(name, steps)}")
        if not steps[name]["version"]:
            raise InputError(f"the step {name} did not run: {steps[name]['error']}")
        run = Results(self.home.parent / steps[name]["run"])
        run.views, run.summarise = self.views, self.summarise
        return run

    @cached_property
    def set_aside(self) -> set[int]:
        """Return a search's points that do not compete: they were pruned, or confirm the winner."""
        if not self.manifest.get("search"):
            return set()
        names = [*{"point", "state", "confirms"}.intersection(self.column_names("points"))]
        rows = (row for batch in self.reader("points")(names) for row in batch.to_pylist())
        return {r["point"] for r in rows if r["state"] == PointState.PRUNED or r.get("confirms")}

    def points_with(self, table: str) -> list[int]:
        """Return the points of the jobs that fill a table, including those that failed."""
        jobs = self._jobs_with(table)
        return [point for point, own in enumerate(self.parameters) if own["job"] in jobs]

    def layout(self, table: str) -> Any:
        """Return a table's `curves.Layout`, which says what tells a point's rows apart."""
        from .curves import layout_of

        if table not in self._layouts:
            modules = (self.manifest["jobs"][job]["module"] for job in self._jobs_with(table))
            is_inferred = any(":" in module for module in modules)
            self._layouts[table] = layout_of(self.reader(table), self.schema(table), is_inferred)
        return self._layouts[table]

    def parquet_files(self, table: str) -> Iterator[Any]:
        """Yield each of a table's files as a `ParquetFile`, which is open until the next."""
        from pyarrow import parquet

        for path in self.files(table):
            with parquet.ParquetFile(path, filesystem=self._folder.system) as file:
                yield file

    def reader(self, table: str) -> Callable[[list[str]], Iterator[Any]]:
        """Return a function that reads some of a table's columns, a batch at a time.

        It starts far quicker than a dataset does.
        """
        return lambda columns: (
            batch
            for file in self.parquet_files(table)
            for batch in file.iter_batches(columns=columns, use_threads=False)
        )

    def schema(self, table: str) -> Any:
        """Return a table's Arrow schema, as its first file gives it."""
        if table not in self._schemas:
            self._schemas[table] = next(self.parquet_files(table)).schema_arrow
        return self._schemas[table]

    def _jobs_with(self, table: str) -> set[str]:
        jobs = self.manifest["jobs"].items()
        return {
            job for job, own in jobs if table in ("tasks", ARTIFACT_FILES, FRONT, *own["tables"])
        }

    def _check_column(self, table: str, column: str) -> None:
        if table not in self:
            raise InputError(f"{self.name} has no table {table}. {suggest(table, self)}")
        if column not in (names := self.column_names(table)):
            others = [each for each in self if column in self.column_names(each)]
            hint = f'Add table="{others[0]}".' if others else suggest(column, names)
            raise InputError(f"{table} has no column {column}. {hint}")

    def joined(self, table: str) -> Any:
        """Return a whole table in Arrow, with each row's parameters after its `point`."""
        rows = self[table].to_table()
        if table != "points":
            points = self["points"].to_table()
            wanted = self.parameter_columns(table, points.column_names) - set(rows.column_names)
            for name in reversed([name for name in points.column_names if name in wanted]):
                rows = rows.add_column(1, name, points[name].take(rows["point"]))
        return rows

    def column_names(self, table: str) -> list[str]:
        """Return the names of a table's stored columns, with no parameters joined."""
        return list(self.schema(table).names)

    def parameter_columns(self, table: str, of_points: list[str]) -> set[str]:
        """Return the columns of `points` that are keys of the jobs which fill a table."""
        config, own = self.manifest["config"], self._jobs_with(table)
        keys = {key for job in own for key in config["common"].get(job, ())}
        keys.update(key for point in config["points"] if point["job"] in own for key in point)
        return {key.replace(".", "_") for key in keys}.intersection(of_points)

    def files(self, table: str) -> list[str]:
        """Return the paths of a table's Parquet files, within the run's file system."""
        folder = self.location / table
        return [(folder / name).path for name in self.manifest["tables"][table]["files"]]

    @cached_property
    def parameters(self) -> list[dict[str, Any]]:
        """Return each point's whole config, in the order of the points."""
        return parameters_of(self.manifest)

    def label(self, point: int) -> str:
        """Return the `key=value` words that tell a point from its job's others, or the job."""
        own = self.manifest["config"]["points"][point]
        words = [
            f"{k.removeprefix('job.')}={as_brief_text(v)}" for k, v in own.items() if k != "job"
        ]
        return " ".join(words) or str(own["job"])


def unfinished_points(run: Results) -> list[dict[str, Any]]:
    """Return the number, job, state, error and parameters of each failed or partial point."""
    if run.manifest["state"] == RunState.COMPLETE:
        return []
    rows = run["points"].to_table(["point", "job", "state", "error"]).to_pylist()
    return [{**r, "parameters": run.label(r["point"])} for r in rows if r["state"] not in FINISHED]


def _files_in_tables(folder: Location, tables: Iterable[str]) -> set[str]:
    return {f"{table}/{name}" for table in tables for name in (folder / table).files()}


def _stamp(folder: Location) -> tuple[Any, ...] | None:
    info = folder.system.get_file_info((folder / MANIFEST).path)
    return (info.size, info.mtime_ns) if info.is_file else None
