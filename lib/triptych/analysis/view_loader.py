"""Gives each job of a run its view. A module that a run names is imported only if it is known."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from ..base.errors import InputError
from ..config.config_folders import Catalogue
from ..jobspec.loading import view_of
from ..runs.results import Results, unfinished_points
from ..runs.states import PointState
from ..views.blocks import Block, Table
from ..views.view import View


def headed(view: View, blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield a view's blocks, with its headings in place of its columns' names."""
    for block in blocks:
        if isinstance(block, Table) and view.headings:
            rows = [{view.headings.get(k, k): v for k, v in row.items()} for row in block.rows]
            block = replace(block, rows=rows)
        yield block


class Views:
    """The views of the jobs that are known here. Any other job gets the default view."""

    def __init__(self, config_dir: str | None = None, trusted: Iterable[str] = ()) -> None:
        """Know the jobs of the catalogue, and `trusted` modules that this process has run."""
        self._catalogue = Catalogue(config_dir)
        self._trusted = list(trusted)

    def of(self, run: Results, point: int | None = None) -> list[View]:
        """Return a view for each job of the run, or of one point. Failed points are left out."""
        count = len(run.parameters)
        if point is not None and not 0 <= point < count:
            raise InputError(f"--point {point}: the run's points are 0 to {count - 1}.")
        failed = {
            row["point"] for row in unfinished_points(run) if row["state"] == PointState.FAILED
        }
        by_job: dict[str, list[int]] = {}
        for index in range(count) if point is None else [point]:
            if index not in failed:
                by_job.setdefault(run.parameters[index]["job"], []).append(index)
        return [self._class_for(run, job)(run, job, points) for job, points in by_job.items()]

    def known(self) -> Iterator[type[View]]:
        """Yield every view that loads, for the flags and commands that it adds."""
        for module in self._modules:
            with contextlib.suppress(InputError):
                if view := self._load(module):
                    yield view

    def problem_with(self, run: Results, job: str) -> str | None:
        """Return why a job's own view cannot be loaded, or None if nothing is in the way."""
        module = run.manifest["jobs"][job]["module"]
        if module not in self._modules:
            return (
                f"{module} is no job that is known here. Give its folder with --config-dir, or "
                "install its package"
            )
        try:
            self._load(module)
        except InputError as error:
            return str(error).rstrip(".")
        return None

    @cached_property
    def _modules(self) -> list[str]:
        return list(dict.fromkeys([*self._trusted, *self._catalogue.targets().values()]))

    def _class_for(self, run: Results, job: str) -> type[View]:
        if run.is_unfinished or self.problem_with(run, job):
            return View
        return self._load(run.manifest["jobs"][job]["module"]) or View

    def _load(self, module: str) -> type[View] | None:
        view: type[View] | None = view_of(module, self._catalogue.config_dir)
        return view
