"""A source file cut into parts: its top level, and each plain function or class in it.

Each part has a hash of its syntax tree, which comments and layout do not change, and the names
that it uses. `reach` follows those names to find the parts that a task can run.
"""

import ast
import contextlib
import hashlib
import marshal
import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ..base.folders import cache_folder, write_whole

TOP, WHOLE = "", "*"
_EXISTS, _MISSING = "exists", "missing"
_LONGEST_STRING = 1000
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_OPENS_ITS_MODULE = frozenset(("globals", "locals", "eval", "exec", "__globals__", "f_globals"))
_OPENS_ANY_MODULE = frozenset(("__import__", "sys.modules", "getmodule"))
_WORD = re.compile(r"[^\W\d]\w*")
_FORM = 1
"""Of the cached parts. Raise it when they change."""


class Part(NamedTuple):
    digest: str
    names: frozenset[str]
    """Those that it uses as a variable, as an attribute or inside a string."""
    values: frozenset[str]
    """Each dotted name that it uses, whole: `np.random.seed`, and not `np`."""
    strings: frozenset[str]
    """Its constants, with `*` for each gap in an f-string."""
    imports: frozenset[tuple[str, str]]
    """Each name that an import binds, and the dotted name that it stands for."""

    @property
    def opens_its_module(self) -> bool:
        return "vars" in self.values or not _OPENS_ITS_MODULE.isdisjoint(self.names)

    @property
    def opens_any_module(self) -> bool:
        uses = {*self.names, *(".".join(value.split(".")[:2]) for value in self.values)}
        return not _OPENS_ANY_MODULE.isdisjoint(uses)


class Outline:
    def __init__(self, module: str, file: str, text: bytes) -> None:
        self._module, self._file, self._text = module, file, text
        self.sha256 = hashlib.sha256(text).hexdigest()

    @cached_property
    def parts(self) -> dict[str, Part]:
        """By name. Empty if the file is not Python source."""
        if not self._module.startswith("triptych"):  # a user's constants may hold secrets
            return self._parse()
        name = f"{self._module}-{self.sha256[:16]}-{_FORM}.{sys.implementation.cache_tag}"
        path = os.path.join(cache_folder(), "outlines", name)
        with contextlib.suppress(OSError, EOFError, ValueError), open(path, "rb") as file:
            return {name: Part(*part) for name, part in marshal.loads(file.read()).items()}
        parts = self._parse()
        with contextlib.suppress(OSError):
            write_whole(path, marshal.dumps({name: tuple(p) for name, p in parts.items()}))
        return parts

    def digests(self, counted: Iterable[str], asked_for: Iterable[str]) -> dict[str, str]:
        """Of the parts that count. Of names that other modules ask for, whether they exist."""
        return {name: self._presence(name) for name in asked_for} | {
            name: self._whole() if name == WHOLE else self.parts[name].digest for name in counted
        }

    def first_difference(self, digests: dict[str, str]) -> str | None:
        """The name of a part that is no longer as `digests` has it, or None."""
        if not self.parts:
            return TOP
        for name, digest in sorted(digests.items(), key=lambda pair: pair[0] in (TOP, WHOLE)):
            if digest in (_EXISTS, _MISSING):
                if digest != self._presence(name):
                    return name
            elif name == WHOLE:
                return None if digest == self._whole() else TOP
            elif name not in self.parts or self.parts[name].digest != digest:
                return name
        # A new function can take over a name that counted code uses, such as `sum`.
        counted = {name for name, digest in digests.items() if digest not in (_EXISTS, _MISSING)}
        used = {name for part in counted for name in self.parts[part].names}
        return min((used & self.parts.keys()) - counted, default=None)

    def _presence(self, name: str) -> str:
        return _EXISTS if name in self.parts else _MISSING

    def _whole(self) -> str:
        return _hash(repr([(name, part.digest) for name, part in self.parts.items()]))

    def _parse(self) -> dict[str, Part]:
        try:
            body = ast.parse(self._text).body if self._file.endswith(".py") else None
        except (SyntaxError, ValueError):
            body = None
        if body is None:
            return {}
        is_package = os.path.basename(self._file) == "__init__.py"
        package = self._module if is_package else self._module.rpartition(".")[0]
        body = [kept for statement in body for kept in _as_imported(statement)]
        plain = [each for each in body if isinstance(each, _DEFINITIONS) and _is_inert(each)]
        rest = _part([each for each in body if each not in plain], package)
        # For a name that is bound twice, or used as the module loads, the lines' order counts.
        names = [each.name for each in body if isinstance(each, _DEFINITIONS)]
        bound = {name for name, _ in rest.imports}
        own = {
            each.name: each
            for each in plain
            if names.count(each.name) == 1 and each.name not in bound and WHOLE not in bound
        }
        parts = {name: _part([node], package) for name, node in own.items()}
        top = _part([each for each in body if each not in own.values()], package)
        order = [getattr(each, "name", TOP) for each in body]
        order = [name for name in order if name not in own or name in top.names]
        return {TOP: top._replace(digest=_hash(f"{top.digest}{order}")), **parts}


def outline_of(module: str, file: str) -> Outline:
    try:
        with open(file, "rb") as source:
            return Outline(module, file, source.read())
    except OSError:
        return Outline(module, "", b"")


def _as_imported(statement: ast.stmt) -> list[ast.stmt]:
    """Leaves out the blocks that an import never runs."""
    never = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")
    if isinstance(statement, ast.If) and ast.unparse(statement.test) in never:
        return statement.orelse
    return [statement]


def _is_inert(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    """Whether defining it does nothing but bind its name."""
    if node.decorator_list:
        return False
    if isinstance(node, ast.ClassDef):
        is_plain = not (node.bases or node.keywords)
        return is_plain and all(map(_is_inert_member, node.body))
    heading = [node.args, *filter(None, [node.returns])]
    return not node.name.startswith("__") and not any(map(_calls, heading))


def _is_inert_member(node: ast.stmt) -> bool:
    if isinstance(node, ast.FunctionDef):
        return not node.decorator_list and not _calls(node.args)
    return isinstance(node, ast.Expr | ast.Pass) and not _calls(node)


def _calls(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call | ast.NamedExpr) for each in ast.walk(node))


def _part(statements: list[ast.stmt], package: str) -> Part:
    names, values, strings = set[str](), set[str](), set[str]()
    imports: set[tuple[str, str]] = set()
    inner: set[ast.AST] = set()
    for node in (each for statement in statements for each in ast.walk(statement)):
        if isinstance(node, ast.Name | ast.Attribute):
            names.add(node.id if isinstance(node, ast.Name) else node.attr)
            if node not in inner and (dotted := _dotted(node)):
                values.add(dotted)
            if isinstance(node, ast.Attribute):
                inner.add(node.value)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            inner.add(node.value)  # a docstring names nothing
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in inner:
            names.update(_WORD.findall(node.value))
            strings.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            pieces = (str(v.value) if isinstance(v, ast.Constant) else "*" for v in node.values)
            strings.add("".join(pieces))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imports.update(_bindings(node, package))
    short = (text for text in strings if len(text) <= _LONGEST_STRING)
    digest = _hash("".join(map(ast.dump, statements)))
    return Part(digest, frozenset(names), frozenset(values), frozenset(short), frozenset(imports))


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{base}.{node.attr}" if (base := _dotted(node.value)) else ""
    return node.id if isinstance(node, ast.Name) else ""


def _bindings(node: ast.Import | ast.ImportFrom, package: str) -> Iterator[tuple[str, str]]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            top = alias.name.partition(".")[0]
            yield alias.asname or alias.name, alias.name
            yield from [] if alias.asname else [(top, top)]
        else:
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            yield (
                alias.asname or alias.name,
                ".".join(filter(None, (above, node.module, alias.name))),
            )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
