"""Proves that a task changes nothing outside itself, so that it need not have its own process.

The proof is a short list of what is allowed. Whatever is not on it gets a fork.
"""

import builtins
import dis
import io
import pickle
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .facts.module_origins import file_of, is_jobs_code, is_source
from .portable_pickle import is_numpys

_COMPUTING = frozenset(
    (
        *("math", "cmath", "random", "statistics", "itertools", "time"),
        *("numpy", "numpy.linalg", "numpy.fft", "numpy.random"),
        *(f"scipy.{part}" for part in ("special", "linalg", "integrate", "optimize", "stats")),
        *(f"scipy.{part}" for part in ("interpolate", "signal", "sparse", "spatial", "ndimage")),
    )
)
_NOT_COMPUTING = ("set", "get", "load", "from", "test", "tzset", "clock_", "register", "errstate")
"""Members of those modules that begin so may keep or change something."""
_BUILT_IN = frozenset(
    (
        *("abs", "all", "any", "bin", "bool", "bytearray", "bytes", "chr", "complex", "dict"),
        *("divmod", "enumerate", "filter", "float", "format", "frozenset", "hex", "int", "iter"),
        *("isinstance", "len", "list", "map", "max", "min", "next", "ord", "pow", "print", "range"),
        *("repr", "reversed", "round", "set", "slice", "sorted", "str", "sum", "tuple", "zip"),
    )
)
_REACHES_OUT = (
    *("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_", "LOAD_NAME"),
    *("LOAD_BUILD_CLASS", "MATCH_CLASS", "LOAD_SUPER"),
)
_INTERNALS = ("_", "gi_", "ag_", "cr_", "f_", "tb_", "ctypes")
"""Attributes that begin so lead from a value to the interpreter."""
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, range)


def prove(function: Any) -> list[FunctionType] | None:
    """Return the job's Python functions that a function can call, or None if it is not pure."""
    proof = _Proof()
    return proof.functions if proof.allows(function, is_compiled=False) else None


def has_plain_arguments(pickled: bytes) -> bool:
    """Return whether a pickle holds only data, and so no function or class of the job's."""
    try:
        _PlainUnpickler(io.BytesIO(pickled)).load()
    except pickle.UnpicklingError:
        return False
    return True


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "numpy" and (module != "builtins" or name not in _BUILT_IN):
            raise pickle.UnpicklingError(name)
        return super().find_class(module, name)


class _Proof:
    def __init__(self) -> None:
        self.functions: list[FunctionType] = []
        self._seen: set[tuple[int, bool]] = set()

    def allows(self, value: Any, is_compiled: bool) -> bool:
        """Return whether code may use a value that outlives the task."""
        if type(value) in _CONSTANTS or is_numpys(value, "generic"):
            return not is_numpys(value, "void")
        if type(value) in (tuple, frozenset):
            return all(self.allows(item, is_compiled) for item in value)
        if is_numpys(value, "ndarray"):
            return is_compiled  # Numba makes a constant of it
        if (type(value).__module__, type(value).__name__) == (
            "numba.core.registry",
            "CPUDispatcher",
        ):
            return bool(value.targetoptions.get("nopython")) and self.allows(value.py_func, True)
        if type(value) is FunctionType and is_jobs_code(value.__code__, value.__globals__):
            return self._allows_function(value, is_compiled)
        is_a_loop = value is getattr(sys.modules.get("numba"), "prange", None)
        return is_a_loop or (callable(value) and _is_computing(value))

    def _allows_function(self, function: FunctionType, is_compiled: bool) -> bool:
        if (id(function), is_compiled) in self._seen:
            return True
        self._seen.add((id(function), is_compiled))
        if not is_compiled:
            self.functions.append(function)
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        if function.__closure__ or vars(function) or not self.allows(defaults, is_compiled):
            return False
        return all(
            self._allows_code(code, function.__globals__, is_compiled)
            for code in _codes_in(function.__code__)
        )

    def _allows_code(self, code: CodeType, home: dict[str, Any], is_compiled: bool) -> bool:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for place, step in enumerate(steps):
            if step.opname.startswith(_REACHES_OUT):
                return False
            if step.opname in _ATTRIBUTES and step.argval.startswith(_INTERNALS):
                return False
            if step.opname == "LOAD_GLOBAL" and step.argval not in home:
                usual = getattr(builtins, step.argval, None)
                is_an_error = isinstance(usual, type) and issubclass(usual, Exception)
                if not (is_an_error or step.argval in _BUILT_IN):
                    return False
            elif step.opname == "LOAD_GLOBAL":
                value = _member(home[step.argval], steps[place + 1 :])
                if not self.allows(value, is_compiled):
                    return False
        return True


def _member(value: Any, following: list[dis.Instruction]) -> Any:
    """Return the value that a global stands for, following any attributes taken of a module."""
    for step in following:
        if not (isinstance(value, ModuleType) and step.opname in _ATTRIBUTES):
            break
        value = getattr(value, step.argval, value)
    return value


def _is_computing(value: Any) -> bool:
    """Return whether a function or a class is a public member of a module on the list."""
    for module in (sys.modules[name] for name in _COMPUTING & sys.modules.keys()):
        names = [name for name, each in vars(module).items() if each is value and name[0] != "_"]
        if names and not is_source(file_of(module) or "<"):
            return not any(name.startswith(_NOT_COMPUTING) for name in names)
    return False


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)
