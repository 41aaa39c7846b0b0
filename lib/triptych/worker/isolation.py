"""Gives each task the job as a fresh Python would have it.

After a task, all that it could have changed is compared with how it stood. Settings are put back.
If the job's own objects changed, its modules are run again before the next task, with the libraries
left loaded. Where even that would not do, the process ends.
"""

import contextlib
import linecache
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from ..tracking import portable, sources
from ..tracking.libraries import overlook_plugin_searches
from ..tracking.places import is_source
from ..tracking.reach import Reach
from ..tracking.recording import BOOTSTRAP, Recorder, import_module, note_name
from ..tracking.unwatched import unwatched
from . import seeding, unseeded
from .caches import CachedValues
from .messages import JobSpec, TaskFunction
from .settings import LibraryMembers, Settings, Surroundings
from .snapshot import Snapshot, is_the_jobs

_WORTH_COMPARING = 0.02
"""Seconds. A check that takes longer than this, and than loading the job, is not made again."""


class IsolatedJob:
    def __init__(self, spec: JobSpec, recorder: Recorder, on_import: Callable[[], None]) -> None:
        self._spec, self._recorder, self._on_import = spec, recorder, on_import
        self._functions: dict[Any, Callable[..., Any]] = {}
        self._snapshots: list[Snapshot] = []
        self._at_start = self._when_loaded = Surroundings.now()
        self._pristine = self._loaded_settings = Settings()
        self._members = LibraryMembers()
        self._generators: dict[str, Any] = {}
        self._classes_seen: set[type] = set()
        self._loading_depth = self._library_depth = 0
        self._load_seconds = 0.0
        self._is_loaded = self._is_slow_to_compare = self._has_imported_a_library = False
        self._spoilt_by: str | None = None
        self.caches = CachedValues(lambda: self._loading_depth > 0)
        self.imports = 0
        self.probe: unseeded.Probe | None = None
        self.needs_a_new_process = False
        self.has_started_afresh = False
        self._follow_imports()
        portable.after_loading.append(self.watch_typed_classes)
        unseeded.watch_python()

    def function(self, wanted: TaskFunction) -> Callable[..., Any] | None:
        """None if it has yet to be loaded."""
        return self._functions.get(_name_of(wanted))

    def load(self, wanted: TaskFunction) -> Callable[..., Any]:
        started = time.perf_counter()
        with self._loading(), seeding.loading(self._generators):
            seeding.restore(self._generators)
            if not self._is_loaded:
                self._load_the_job()
            if wanted.code:
                function = wanted.code.load()
            else:
                function = getattr(import_module(wanted.module), wanted.name)
                note_name(wanted.name)
        with unwatched:
            # All of them, since new modules may have changed the old ones as they loaded.
            roots: list[tuple[str, Any]] = [(n, sys.modules.get(n)) for n in sources.imported]
            roots += [(wanted.name, each) for each in self._functions.values()]
            roots += [(wanted.name, function), *((c.__name__, c) for c in portable.whole_classes)]
            self._snapshots, self._classes_seen = [Snapshot(roots)], set(portable.whole_classes)
            self._when_loaded, self._loaded_settings = Surroundings.now(), Settings()
            self._members = LibraryMembers()
            self._watch_library_members()
        self._functions[_name_of(wanted)] = function
        self._is_loaded, self._spoilt_by, self._has_imported_a_library = True, None, False
        self._load_seconds = time.perf_counter() - started
        return function  # type: ignore[no-any-return]

    def begin_task(self) -> None:
        if self._generators:
            seeding.restore(self._generators)

    def end_task(self) -> str | None:
        """Makes ready for the next task. Returns any change that has cost a fresh start."""
        seeding.active_seed = None
        self._loaded_settings.restore()
        if linecache.cache:
            linecache.clearcache()
        if sys.argv != self._when_loaded.arguments:
            sys.argv = [*self._when_loaded.arguments]
        self._members.restore()
        moved = self._when_loaded.change()
        # A library reads the environment and finds its parts as it is imported, once for all.
        self.needs_a_new_process |= bool(moved) and self._has_imported_a_library
        change = self._spoilt_by or moved or self._change_in_objects()
        self._has_imported_a_library = False
        for snapshot in self._snapshots:
            for file in snapshot.open_for_writing:
                file.closed or file.flush()
        if change or self._is_slow_to_compare:
            self._start_afresh()
        return change

    def watch_typed_classes(self) -> None:
        """A class that came in a pickle is shared by every later pickle of it."""
        if len(portable.whole_classes) > len(self._classes_seen) and not self._loading_depth:
            new = set(portable.whole_classes) - self._classes_seen
            self._classes_seen |= new
            with unwatched:
                self._snapshots.append(Snapshot((kind.__name__, kind) for kind in new))

    def _load_the_job(self) -> None:
        if self._spec.module:
            module = import_module(self._spec.module)
            sys.argv = [getattr(module, "__file__", None) or sys.argv[0]]
            getattr(module, "JOB", None)
        if self._spec.set_by_hand:
            portable.set_members(self._spec.set_by_hand.load())

    def _change_in_objects(self) -> str | None:
        if self._is_slow_to_compare:
            return None
        started = time.perf_counter()
        for snapshot in self._snapshots:
            if change := snapshot.change():
                return change
        spent = time.perf_counter() - started
        self._is_slow_to_compare = spent > _WORTH_COMPARING and spent > 2 * self._load_seconds
        return self.caches.change()

    def _start_afresh(self) -> None:
        self.needs_a_new_process |= bool(sources.native_packages(list(sys.modules)))
        self.has_started_afresh = True
        sources.unload(sources.imported)
        sources.imported.clear()
        self._at_start.restore()
        self._pristine.restore()
        self._functions, self._snapshots, self._generators = {}, [], {}
        self._is_loaded, self._spoilt_by = False, None
        self._when_loaded, self._loaded_settings = self._at_start, self._pristine
        self._members = LibraryMembers()
        self.caches.forget()
        self._classes_seen.clear()
        portable.whole_classes.clear()
        if cloudpickle := sys.modules.get("cloudpickle.cloudpickle"):
            vars(cloudpickle)["_DYNAMIC_CLASS_TRACKER_BY_ID"].clear()

    def _watch_library_members(self) -> None:
        reach = Reach(self._recorder.roots)
        self._members.add(reach.imported, reach.names)

    @contextlib.contextmanager
    def _loading(self) -> Iterator[None]:
        self._loading_depth += 1
        try:
            yield
        finally:
            self._loading_depth -= 1

    def _follow_imports(self) -> None:
        load = BOOTSTRAP._load_unlocked
        if metadata := sys.modules.get("importlib.metadata"):
            overlook_plugin_searches(metadata)

        def usual(spec: Any) -> Any:
            module = load(spec)
            if spec.name == "importlib.metadata":
                overlook_plugin_searches(module)
            return module

        def _load_unlocked(spec: Any) -> Any:
            with unwatched:
                is_own = spec.has_location and is_source(spec.origin)
            if self._library_depth:
                return usual(spec)
            module = (self._import_own if is_own else self._import_library)(usual, spec)
            if not self._loading_depth:
                with unwatched:
                    self._library_depth += 1
                    self._on_import()
                    self._library_depth -= 1
            return module

        BOOTSTRAP._load_unlocked = _load_unlocked

    def _import_own(self, load: Callable[[Any], Any], spec: Any) -> Any:
        if self._loading_depth:
            return load(spec)
        # The task imports it. If the import does more than make a module, each task must import it.
        self.imports += 1
        before = seeding.states(), Settings()
        with self._loading():
            module = load(spec)
        with unwatched:
            if seeding.states() != before[0] or before[1].differ():
                self._spoilt_by = f"a setting or a generator, by importing {spec.name}"
            modules = (sys.modules.get(name) for name in sources.imported)
            new = [m for m in modules if m and is_the_jobs(m) and not self._is_watched(m)]
            self._snapshots.append(Snapshot((each.__name__, each) for each in new))
            self._watch_library_members()
        return module

    def _is_watched(self, value: Any) -> bool:
        return any(snapshot.covers(value) for snapshot in self._snapshots)

    def _import_library(self, load: Callable[[Any], Any], spec: Any) -> Any:
        had_numpy, before = "numpy.random" in sys.modules, Surroundings.now()
        self._library_depth += 1
        try:
            with seeding.importing_a_library():
                module = load(spec)
            self._after_a_library(had_numpy, before)
        finally:
            self._library_depth -= 1
        self._has_imported_a_library |= spec.name.partition(".")[0] not in sys.stdlib_module_names
        return module

    def _after_a_library(self, had_numpy: bool, before: Surroundings) -> None:
        """What a library does as it is imported stays, since it is not imported again."""
        self._at_start = self._at_start.with_changes_since(before)
        self._when_loaded = self._when_loaded.with_changes_since(before)
        self._pristine.add_new()
        self._loaded_settings.add_new()
        if not had_numpy and "numpy.random" in sys.modules:
            unseeded.watch_numpy(sys.modules["numpy.random"])
            if self.probe and seeding.active_seed is None:
                self.probe.follow_numpy()
        if hasattr(sys.modules.get("numba"), "njit"):
            from ..tracking.numba_cache import mend_numba

            mend_numba()


def _name_of(function: TaskFunction) -> Any:
    return function.code.digest if function.code else (function.module, function.name)
