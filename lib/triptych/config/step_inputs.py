"""What a step is given from the steps before it: their tables, their files and their points."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..base.errors import InputError, amount_of_memory, suggest
from ..definitions.input_file import InputFile
from ..definitions.input_reader import MAX_INPUT_BYTES
from ..definitions.key_types import CarriedPath
from ..definitions.keys import keys_of
from ..jobspec.point_list import PointList
from ..jobspec.points import LABELS, SHOWN, TARGET
from ..jobspec.space import check_point_count
from ..runs.file_names import ARTIFACT_FILES, ARTIFACTS
from ..runs.input_tables import Source
from ..runs.originals import original_of
from ..runs.ranking import swept_keys
from ..runs.results import Results
from ..runs.states import PointState
from ..secrecy.markers import MARKER
from ..store.files import CarriedFiles
from ..tracking.pickling import portable
from .request import Request
from .steps import references
from .study import Step
from .task_pythons import job_of


class FinishedStep(NamedTuple):
    """A step that has run."""

    points: PointList
    results: Results


class StepInputs(NamedTuple):
    """A step's request, with the tables and the secrets that come to it from earlier steps."""

    request: Request
    tables: dict[str, InputFile]
    secrets: dict[str, str]


def inputs_of(step: Step, made: Mapping[str, FinishedStep], is_here: bool) -> StepInputs:
    """Return a step's request, with the tables, files and points of earlier steps filled in.

    Unless its tasks run on this machine (`is_here`), files travel with them.
    """
    request, tables = step.request, dict[str, InputFile]()
    earlier = {name: _Earlier(name, *made[name]) for name in step.needs}
    source = earlier[step.each] if step.each else None
    chosen: list[Any] = source.points(step.top) if source else [None]
    check_point_count(len(chosen) * len(request.points), ["each"])
    points = []
    for number, own in itertools.product(chosen, request.points):
        point = dict(own)
        for key, name, part, is_a_table in references(request, earlier, own):
            of_point = number if name == step.each else None
            shown = f"{name}{':' if is_a_table else '/'}{part}" if part else name
            if is_a_table:
                point[key] = shown if of_point is None else f"{shown}#{of_point}"
                if point[key] not in tables:
                    tables[point[key]] = earlier[name].table(part or "results", of_point, shown)
            else:
                point[key] = earlier[name].path(part, of_point, is_here, ":" in point[TARGET])
            point[SHOWN] = point.get(SHOWN, {}) | {key: shown}
        points.append(source.passed_to(point, number, step, tables) if source else point)
    lacks = [*dict.fromkeys(text for each in earlier.values() for text in each.lacks())]
    secrets = {name: value for each in earlier.values() for name, value in each.secrets.items()}
    return StepInputs(replace(request, points=points, lacks=lacks), tables, secrets)


class _Earlier:
    def __init__(self, name: str, points: PointList, run: Results) -> None:
        self._name, self._points, self._published = name, points, run
        self._run, self.secrets = original_of(run)
        self._tables: dict[str, Any] = {}

    @cached_property
    def _states(self) -> list[dict[str, Any]]:
        names = {"state", "objective", "trial"}.intersection(self._run.column_names("points"))
        return [row for batch in self._run.reader("points")([*names]) for row in batch.to_pylist()]

    @cached_property
    def _keys(self) -> list[str]:
        """The keys that this step swept, including `seed` if it had several."""
        parameters = self._run.parameters
        has_seeds = len({own["seed"] for own in parameters}) > 1
        return (["seed"] if has_seeds else []) + swept_keys(parameters)

    def lacks(self) -> Iterator[str]:
        """Yield, in words, what this step and those before it left unfinished."""
        yield from self._run.manifest["lacks"]
        if count := len(self._states) - self._run.manifest["points_done"]:
            yield f"{count:,} of the {len(self._states):,} points of {self._name} did not finish"

    def points(self, top: int | None) -> list[int]:
        """Return the numbers of the points that are done.

        With `top`, return one for each of that many of a search's best configs.
        """
        done = [n for n, row in enumerate(self._states) if row["state"] == PointState.DONE]
        if top:
            search, best = self._run.manifest["search"], dict[str, int]()
            if "objective" not in self._states[0]:
                raise InputError(f"{self._name} has several goals. Take its table pareto_front.")
            scored = [n for n in done if self._states[n]["objective"] is not None]
            sign = 1 if search["minimize"] else -1
            for n in sorted(scored, key=lambda n: sign * self._states[n]["objective"]):
                best.setdefault(repr([self._run.parameters[n].get(k) for k in search["space"]]), n)
            done = list(best.values())[:top]
        if not done:
            raise InputError(f"no point of {self._name} finished, so there is nothing to run for.")
        return done

    def passed_to(
        self, point: dict[str, Any], number: int, step: Step, tables: dict[str, InputFile]
    ) -> dict[str, Any]:
        """Return a later step's point, with the keys it leaves unset taken from point `number`.

        A swept key that the later step does not take becomes a label.
        """
        request, own = step.request, self._run.parameters[number]
        keys = keys_of(job_of(request, point).job.config)
        # The manifest has only the text of another step's file.
        asked = self._points.asked_for(number, own)
        given, labels, shown = dict(point), dict(point.get(LABELS, {})), dict(point.get(SHOWN, {}))
        for name, value in own.items():
            is_taken = any(f"{name}.".startswith(f"job.{key}.") for key in keys)
            # A config's seed was the search's, and the point of taking it is to try others.
            is_the_searchs = name == "seed" and bool(step.top)
            if name not in point and (is_taken or (name == "seed" and not is_the_searchs)):
                if name not in asked and MARKER.search(str(value)):  # a default that is secret
                    config = self._points.jobs[own["job"]].job.config
                    given[name] = keys_of(config)[name.removeprefix("job.")].default
                elif name in asked or value is not None:
                    given[name] = asked.get(name, value)
                if name in asked.get(SHOWN, ()):
                    shown[name] = value
                    if table := self._points.files.opened.get(str(given[name])):
                        tables[given[name]] = table
            elif name in self._keys and not is_the_searchs:
                is_free = name.startswith("job.") and not is_taken
                labels[name if is_free else f"job.{self._name}_{name.removeprefix('job.')}"] = value
        return given | {LABELS: labels, SHOWN: shown}

    def table(self, name: str, point: int | None, shown: str) -> InputFile:
        """Return one of its tables as a Parquet input file, whole or for one point.

        The swept keys are joined to it, and no other column of Triptych's.
        """
        if name not in self._run:
            raise InputError(f"{self._name} has no table {name}. {suggest(name, self._run)}")
        if name not in self._tables:
            rows, points = (self._whole(each) for each in (name, "points"))
            numbers = rows["point"].to_numpy()
            for key in reversed([key.replace(".", "_") for key in self._keys]):
                if key not in rows.column_names:
                    rows = rows.add_column(0, key, points[key].take(rows["point"]))
            self._tables[name] = rows if name == "points" else rows.drop_columns("point"), numbers
        rows, numbers = self._tables[name]
        if point is not None:
            start, end = np.searchsorted(numbers, [point, point + 1]).tolist()
            rows = rows.slice(start, end - start)
        pq.write_table(rows, sink := pa.BufferOutputStream(), compression="zstd")
        if len(data := sink.getvalue().to_pybytes()) > MAX_INPUT_BYTES:
            raise InputError(
                f"{shown} holds {amount_of_memory(len(data))}, which is over the limit. Use `each`."
            )
        return InputFile(
            shown, hashlib.sha256(data).hexdigest(), data, Source.of(self._published, name)
        )

    def path(self, name: str, point: int | None, is_here: bool, is_for_a_task: bool) -> Any:
        """Return a file or folder of one point, or with no name the folder of every point's.

        It comes as a path, or as `CarriedPath` if the task cannot reach that path.
        """
        if point is None and len(self._states) == 1:
            point = 0
        if point is None and name:
            raise InputError(
                f"{self._name} has several points, each with its own files. Add "
                f"`each: {self._name}`, or name just {self._name}. A Path then gets the folder of "
                "them all, and a DataFrame gets the results."
            )
        place = "/".join(
            filter(None, (ARTIFACTS, "" if point is None else str(point), name.strip("/")))
        )
        files = self._files.get(point, [])
        if not (own := [row for row in files if f"{row['path']}/".startswith(f"{place}/")]):
            hint = suggest(name, (row["name"] for row in files))
            raise InputError(f"{self._name} left no file {name or 'at all'}. {hint}")
        is_whole = self._published.manifest["artifacts"] == self._run.manifest["artifacts"]
        home = (self._published if is_whole else self._run).location
        if home.is_local and (is_here or not is_for_a_task):
            return str(home / place)
        if not is_for_a_task:
            raise InputError(f"with out={home.parent}, only a function can take a step's files.")
        if (size := sum(row["size"] for row in own)) > MAX_INPUT_BYTES:
            raise InputError(
                f"{self._name}/{name} holds {amount_of_memory(size)}, which is too much to send."
            )
        above, _, last = place.rpartition("/")
        contents = {
            row["path"][len(above) :].lstrip("/"): (home / row["path"]).read() for row in own
        }
        return CarriedPath(place, portable(CarriedFiles(last, contents), place))

    @cached_property
    def _files(self) -> dict[int | None, list[dict[str, Any]]]:
        rows = self._whole(ARTIFACT_FILES).to_pylist() if ARTIFACT_FILES in self._run else []
        found: dict[int | None, list[dict[str, Any]]] = {None: rows}
        for row in rows:
            found.setdefault(row["point"], []).append(row)
        return found

    def _whole(self, table: str) -> Any:
        parts = [file.read(use_threads=False) for file in self._run.parquet_files(table)]
        return pa.concat_tables(parts).combine_chunks()
