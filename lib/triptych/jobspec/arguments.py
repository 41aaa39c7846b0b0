"""Packs a task's arguments for another Python than the driver's."""

import io
import pickle
from dataclasses import dataclass, replace
from typing import Any

from ..base.fingerprint import Named, fingerprint
from ..base.text import encoding_of
from ..definitions.input_file import InputFile
from ..definitions.key_types import PythonObject, plain
from ..runs.frames import with_enums
from ..runtime import portable_pickle
from ..tracking.pickling import CrossingPickler
from ..worker.function_task import as_frame
from ..worker.remote_signature import reduced_stand_in

_BINARY = b"PAR1", b"PK\3\4"


class ArgumentPickler(CrossingPickler):
    """Pickles the values of keys too, for a Python that has none of Triptych's libraries."""

    def reducer_override(self, value: Any) -> Any:
        """Reduce an `InputFile` or a stand-in so that the other Python can rebuild it.

        A text file gets its encoding, which that Python cannot detect, and a table loses its
        source.
        """
        if type(value) is InputFile and not (value.encoding or value.data.startswith(_BINARY)):
            return InputFile, (value.name, value.sha256, value.data, None, encoding_of(value.data))
        if type(value) is InputFile and value.source:
            return replace(value, source=None).__reduce_ex__(5)
        parts = reduced_stand_in(value)
        return super().reducer_override(value) if parts is NotImplemented else parts


def dumps(value: Any) -> bytes:
    """Pickle a value for another Python."""
    ArgumentPickler(file := io.BytesIO(), protocol=5).dump(value)
    return file.getvalue()


@dataclass
class _Packed(Named):
    """An argument that unpickles as what the function is to get. It is packed once, if at all."""

    value: PythonObject | InputFile
    conversion: str
    data: bytes | None = None

    def hashed_as(self) -> Any:
        return self.value.hashed_as()

    def __reduce__(self) -> Any:
        self.data = self.data or dumps(self._converted())
        return pickle.loads, (self.data,)

    def _converted(self) -> Any:
        if isinstance(self.value, PythonObject):
            return self.value.code.load()
        if not (isinstance(self.value, InputFile) and self.conversion):
            return self.value
        if self.conversion == "polars":  # the driver may lack it
            return _PolarsFrame(portable_pickle.as_stream(with_enums(self.value.table())))
        return as_frame(self.value.table(), self.conversion)


@dataclass
class _PolarsFrame:
    stream: bytes

    def __reduce__(self) -> Any:
        return portable_pickle.from_stream, (self.stream, "polars")


class CrossingArguments:
    """Prepares one function's arguments. The driver reads its tables, as that takes Arrow."""

    def __init__(self, conversions: dict[str, str]) -> None:
        self._conversions = conversions
        self._large: dict[tuple[str, str], _Packed] = {}

    def of(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return a point's values as its task takes them."""
        return {name: self._one(name, value) for name, value in values.items()}

    def _one(self, name: str, value: Any) -> Any:
        # A None that was given must stay apart from one that asks for the function's own default.
        if not isinstance(value, PythonObject | InputFile) or plain(value) == "None":
            return value
        packed = _Packed(value, self._conversions[name])
        return self._large.setdefault((name, fingerprint(packed)), packed)
