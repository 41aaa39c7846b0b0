"""A source file cut into parts: its top level, and each function or method in it.

Each part has a hash of its syntax tree, which comments and layout do not change. A result rests on
the top level, and on the functions that ran.
"""

import ast
import contextlib
import hashlib
import marshal
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ..folders import cache_folder, write_whole
from .module_origins import is_triptychs

TOP = ""
MAIN = "__main__"
"""The name of a module that is run, and not imported."""
ANY_NAME = "*"
"""Among the names that code uses: it looks names up as it runs."""
UNSEEDED = "default_rng()"
"""Among the names that code uses: it makes a NumPy generator with no seed."""
LOOK_UPS = frozenset(
    (
        *("globals", "locals", "vars", "dir", "eval", "exec", "getattr", "hasattr"),
        *("__dict__", "__globals__", "f_globals", "getmembers", "attrgetter"),
    )
)

_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
_NEVER_ON_IMPORT = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")
_LONGEST_STRING = 1000
_WORD = re.compile(r"[^\W\d]\w*")
_FORM = 3
"""The version of the cached outlines' format. Raise it when that changes."""


class Part(NamedTuple):
    """The top level of a module, or one of its functions."""

    digest: str
    names: frozenset[str]
    """The names that it uses as a variable, as an attribute, in an import or inside a string."""
    is_free: bool = False
    """Whether it is a function or a class that the top level only defines, and would not miss."""
    is_decorated: bool = False
    """Whether its signature is a piece of the top level."""
    is_class: bool = False
    """Whether it is a free class less its methods' bodies, which counts while it exists."""


class _Contents(NamedTuple):
    parts: dict[str, Part]
    imports: frozenset[str]
    strings: frozenset[str]


class Outline:
    """The parts of one version of a module's file. It is parsed only when they are needed."""

    def __init__(self, module: str, file: str, text: bytes) -> None:
        self._module, self._file, self._text = module, file, text
        self.sha256 = hashlib.sha256(text).hexdigest()

    @property
    def parts(self) -> dict[str, Part]:
        """The parts, by names like `Model.fit`. There are none if the file is not Python source."""
        return self._contents.parts

    @property
    def imports(self) -> frozenset[str]:
        """The dotted names that any of the module's import statements ask for."""
        return self._contents.imports

    @property
    def strings(self) -> frozenset[str]:
        """The module's text constants, with `*` for each gap in an f-string."""
        return self._contents.strings

    @cached_property
    def _contents(self) -> _Contents:
        if not is_triptychs(self._file):  # a user's constants may hold secrets
            return self._parse()
        name = f"{self._module}-{self.sha256[:16]}-{_FORM}.{sys.implementation.cache_tag}"
        path = os.path.join(cache_folder(), "outlines", name)
        with contextlib.suppress(OSError, EOFError, ValueError), open(path, "rb") as file:
            parts, imports, strings = marshal.loads(file.read())
            return _Contents({name: Part(*part) for name, part in parts.items()}, imports, strings)
        contents = self._parse()
        with contextlib.suppress(OSError):
            plain = {name: tuple(part) for name, part in contents.parts.items()}
            write_whole(path, marshal.dumps((plain, contents.imports, contents.strings)))
        return contents

    def _parse(self) -> _Contents:
        try:
            body = ast.parse(self._text).body if self._file.endswith(".py") else None
        except (SyntaxError, ValueError):
            body = None
        if body is None:
            return _Contents({}, frozenset(), frozenset())
        is_package = os.path.basename(self._file) == "__init__.py"
        package = self._module if is_package else self._module.rpartition(".")[0]
        if self._module != MAIN:
            body = [kept for statement in body for kept in _as_imported(statement)]
        top = ast.Module(body, [])
        nodes = list(ast.walk(top))
        imports = frozenset(name for node in nodes for name in _imported_by(node, package))
        strings = frozenset(text for text in _strings(nodes) if len(text) <= _LONGEST_STRING)
        return _Contents(_parts_of(top), imports, strings)


def outline_of(module: str, file: str) -> Outline:
    """Return the outline of a module's file as it is now, which is empty if it cannot be read."""
    try:
        with open(file, "rb") as source:
            return Outline(module, file, source.read())
    except OSError:
        return Outline(module, "", b"")


def _as_imported(statement: ast.stmt) -> list[ast.stmt]:
    """Leave out the blocks that an import never runs."""
    if isinstance(statement, ast.If) and ast.unparse(statement.test) in _NEVER_ON_IMPORT:
        return statement.orelse
    return [statement]


def _parts_of(top: ast.Module) -> dict[str, Part]:
    """Hash each function and cut it down to a stub, then hash the top level that is left."""
    definitions = defaultdict(list)
    for name, node in _functions_in(top, ""):
        definitions[name].append(node)
    parts = {}
    for name, nodes in definitions.items():
        is_decorated = any(map(_acts_when_defined, nodes))
        parts[name] = Part(_digest(nodes), _names(nodes), is_decorated=is_decorated)
        for node in nodes:
            _cut_to_a_stub(node, is_decorated)
    # Where the top level uses a name, or binds it twice, the order of the lines counts.
    mentions = Counter(map(_name_in, ast.walk(top)))
    for node in [node for node in top.body if isinstance(node, (*_FUNCTIONS, ast.ClassDef))]:
        is_alone = mentions[node.name] == 1 and not node.name.startswith("__")
        if is_alone and _is_inert(node) and not _star_import_after(node, top):
            own = parts.get(node.name) or Part(_digest([node]), frozenset(), is_class=True)
            parts[node.name] = own._replace(is_free=True)
            top.body.remove(node)
    return {TOP: Part(_digest([top]), _names([top])), **parts}


def _functions_in(node: ast.AST, prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield the functions and methods that lie inside no other function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _FUNCTIONS):
            yield prefix + child.name, child
        elif isinstance(child, ast.ClassDef):
            yield from _functions_in(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _functions_in(child, prefix)


def _acts_when_defined(function: Any) -> bool:
    heading = [function.args, *filter(None, [function.returns])]
    nodes = (node for piece in heading for node in ast.walk(piece))
    has_calls = any(isinstance(node, ast.Call | ast.NamedExpr) for node in nodes)
    return bool(function.decorator_list) or has_calls


def _is_inert(node: ast.stmt) -> bool:
    """Return whether a definition does nothing but bind its name."""
    if isinstance(node, ast.ClassDef):
        is_plain = not (node.bases or node.keywords or node.decorator_list)
        return is_plain and all(map(_is_inert, node.body))
    if isinstance(node, _FUNCTIONS):
        return not _acts_when_defined(node)
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and _is_text([node.value]))


def _cut_to_a_stub(function: Any, keeps_its_heading: bool) -> None:
    if keeps_its_heading:
        yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function))
        function.body = [ast.Expr(ast.Constant(f"{yields} {ast.get_docstring(function)}"))]
    else:
        function.body, function.returns = [], None
        function.args = ast.arguments([], [], None, [], [], None, [])


def _name_in(node: ast.AST) -> str | None:
    if isinstance(node, ast.alias):
        return (node.asname or node.name).partition(".")[0]
    return node.id if isinstance(node, ast.Name) else getattr(node, "name", None)


def _star_import_after(function: ast.stmt, top: ast.Module) -> bool:
    later = top.body[top.body.index(function) :]
    return any(_name_in(node) == "*" for statement in later for node in ast.walk(statement))


def _names(roots: Sequence[ast.AST]) -> frozenset[str]:
    names, spelt_out = set[str](), set[ast.AST]()
    nodes = [node for root in roots for node in ast.walk(root)]
    for node in nodes:
        if isinstance(node, ast.Call):
            called = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            if called in ("getattr", "hasattr") and _is_text(node.args[1:2]):
                spelt_out.add(node.func)
            elif called == "default_rng" and not (node.args or node.keywords):
                names.add(UNSEEDED)
        elif isinstance(node, ast.Name | ast.Attribute) and node not in spelt_out:
            names.add(node.id if isinstance(node, ast.Name) else node.attr)
        elif isinstance(node, ast.alias) and node.name != "*":
            names.add(node.name)
    if not LOOK_UPS.isdisjoint(names):
        names.add(ANY_NAME)
    return frozenset(names.union(*map(_WORD.findall, _strings(nodes))))


def _is_text(nodes: list[ast.expr]) -> bool:
    return bool(nodes) and isinstance(nodes[0], ast.Constant)


def _strings(nodes: list[ast.AST]) -> Iterator[str]:
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(str(v.value) if isinstance(v, ast.Constant) else "*" for v in node.values)
        elif isinstance(node, ast.Constant) and type(node.value) is str and node not in docstrings:
            yield node.value


def _imported_by(node: ast.AST, package: str) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        above = package.rsplit(".", node.level - 1)[0] if node.level else ""
        return [".".join(filter(None, (above, node.module, each.name))) for each in node.names]
    return [each.name for each in node.names] if isinstance(node, ast.Import) else []


def _digest(nodes: Sequence[ast.AST]) -> str:
    text = "".join(map(ast.dump, nodes))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
