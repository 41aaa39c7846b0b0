"""Writes and reads a request as a file, which `rerun` and a cluster's head start from."""

import base64
import gzip
import io
import json
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..base.pickle_strings import with_strings_replaced
from ..definitions.key_types import PLAIN, PythonObject
from ..jobspec.points import TARGET
from ..jobspec.pythons import Placement
from ..jobspec.space import Dimension
from ..runs.migration import current_class, current_pickle, current_target
from ..runtime.facts.recorder import Recorder
from ..runtime.facts.recording import recording
from ..secrecy.markers import with_secrets
from ..tracking.importing import import_from
from ..tracking.pickling import dumps
from ..tracking.portable import Portable
from .request import Request
from .run_setup import RunSetup
from .study import Step, Study

REQUEST_FILE = "triptych-request.json.gz"
_RECORDS = {
    kind.__name__: kind
    for kind in (Request, Placement, Study, Step, Dimension, Portable, PythonObject)
}


def packed(work: Request | Study, redact: Callable[[Any], Any] | None = None) -> bytes:
    """Return a request or a study as gzipped JSON.

    `redact` is given each text, and each pickle as bytes, and returns what to write in its place.
    """
    return gzip.compress(json.dumps(_encoded(work, redact)).encode(), 1, mtime=0)


def movable_request(setup: RunSetup, shipped: dict[str, str], **settings: Any) -> Request:
    """Return a copy of a request, to be run with its saved folder as the working one."""
    asked = setup.request
    kept = {name: v for name, v in asked.settings.items() if name not in ("files", "out")}
    files = [name for name in setup.settings.files if not Path(name).is_absolute()]
    return replace(
        asked,
        settings=kept | {"files": files} | settings,
        config_dir=None,
        folders=["."],
        config_files={name: name for name in asked.config_files},
        app_configs=[],
        shipped_files=shipped,
    )


def pickles_in(value: Any) -> Iterator[bytes]:
    """Yield the pickles of the typed code and the objects that a request holds."""
    if isinstance(value, Portable):
        yield from () if value.is_a_repeat else [value.data]
    elif isinstance(value, Request | Dimension | PythonObject | list | dict):
        inner = value if isinstance(value, list | dict) else vars(value)
        for item in inner.values() if isinstance(inner, dict) else inner:
            if type(item) not in PLAIN:
                yield from pickles_in(item)


def read_request(folder: Path, secrets: Mapping[str, str]) -> Request | Study:
    """Read the request or study that is saved in a folder, and put `secrets` back into it.

    The file can hold pickles, so only a command that runs the saved code calls this.
    """

    supplied = partial(with_secrets, secrets=secrets)
    import_from(str(folder))
    text = gzip.decompress((folder / REQUEST_FILE).read_bytes())
    with recording(Recorder(None)):
        work: Request | Study = _decoded(json.loads(text), supplied if secrets else None)
    if isinstance(work, Study):
        return work.amended(lambda request: _run_from(folder, request))
    return _run_from(folder, work)


def _run_from(folder: Path, request: Request) -> Request:
    """Return a stored request that finds its jobs in a folder, under today's names."""
    points = [point | {TARGET: current_target(point[TARGET])} for point in request.points]
    return replace(request, points=points, config_dir=str(folder), folders=[str(folder)])


def _encoded(value: Any, redact: Callable[[Any], Any] | None) -> Any:
    kind = type(value)
    if kind in PLAIN:
        return redact(value) if redact and kind is str else value
    if kind is list:
        return [_encoded(item, redact) for item in value]
    if kind is dict and all(type(name) is str and name[:1] != "@" for name in value):
        return {name: _encoded(item, redact) for name, item in value.items()}
    if kind is Portable and redact:  # its lists of names and constants could hold a secret too
        value = replace(value, data=redact(value.data), names=None, strings=())
    if kind in _RECORDS.values():
        return {f"@{kind.__name__}": _encoded(vars(value), redact)}
    data = redact(dumps(value)) if redact and kind is not bytes else dumps(value)
    return {"@pickle": base64.b64encode(data).decode()}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_ours = module.startswith("triptych.")
        return super().find_class(module, current_class(name) if is_ours else name)


def _decoded(value: Any, supplied: Callable[[str], str] | None) -> Any:
    def current(data: bytes) -> bytes:
        is_whole = not supplied or b"<withheld " not in data
        return current_pickle(data if is_whole else with_strings_replaced(data, supplied or str))

    if isinstance(value, list):
        return [_decoded(item, supplied) for item in value]
    if not isinstance(value, dict):
        return supplied(value) if supplied and isinstance(value, str) else value
    kind = next(iter(value), "")
    if kind == "@pickle":
        return _Unpickler(io.BytesIO(current(base64.b64decode(value[kind])))).load()
    if kind == "@Portable":
        data = pickle.loads(base64.b64decode(value[kind]["data"]["@pickle"]))
        return Portable(
            **_decoded(value[kind] | {"data": None}, supplied) | {"data": current(data)}
        )
    if kind.startswith("@"):
        return _RECORDS[current_class(kind[1:])](**_decoded(value[kind], supplied))
    return {name: _decoded(item, supplied) for name, item in value.items()}
