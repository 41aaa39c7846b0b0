"""Finds the imports and the library settings of the script or notebook that called Triptych.

Tasks must see them, as the function would in that program. No other statement is ever replayed.
"""

import ast
import builtins
import contextlib
import linecache
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any

from ..base.errors import InputError
from ..runtime.facts.module_origins import file_of, find_module, is_source
from ..tracking.pickling import portable
from ..tracking.portable import Portable
from ..worker.prelude import Prelude, Statement

_SETTER = re.compile(
    r"(set|use|enable|disable|register|patch)(_(?!trace|experiment|tracking)\w+)?|update|rc"
    r"|set(err|context|locale|recursionlimit|Level)|filterwarnings|simplefilter|basicConfig"
)
_CONTEXT = re.compile(r"\w*(context|errstate|options|_grad|_mode|precision|x64)|work(dps|prec)")
_PYTHONS_OWN = ("decimal", "warnings", "logging", "locale", "multiprocessing", "csv", "sys")
"""The standard modules that have options. The environment reaches tasks by itself."""
_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
_GUARD = "__name__ == '__main__'"
_EVERY_LINE = sys.maxsize


def prelude_of_the_caller() -> Portable | None:
    """Return what the calling script or notebook has done that tasks must do too, if anything."""
    main, frames = vars(sys.modules["__main__"]), list[FrameType]()
    frame: FrameType | None = sys._getframe()  # noqa: SLF001
    while frame:
        frames += [frame] if frame.f_globals is main else []
        frame = frame.f_back
    file = main.get("__file__")
    if not frames or (file and "_ih" not in main and not is_source(str(Path(file).absolute()))):
        return None
    cells = main.get("_ih") or ["".join(linecache.getlines(file)) if file else _command_text()]
    *earlier, tree = (_parsed(cell) for cell in cells)
    reader = _Reader(main, [*earlier, tree])
    for cell in earlier:
        reader.read(cell.body, main, _EVERY_LINE, is_at_the_top=False)
    reader.read(tree.body, main, frames[-1].f_lineno, is_at_the_top=True)
    for frame in reversed(frames[:-1]):
        reader.read_function(frame.f_code.co_name, main | dict(frame.f_locals), frame)
    script = _importable_name(tree, frames[-1].f_lineno) if file and not earlier else ""
    if not (script or reader.statements):
        return None
    top = ast.Module([s for s in tree.body if not (_is_guard(s) or isinstance(s, _FUNCTIONS))], [])
    reads_arguments = script and re.search(r"argv|parse_(known_)?args|get_args", ast.unparse(top))
    arguments = tuple(sys.argv[1:]) if reads_arguments else ()
    packed = portable(Prelude(script, arguments, (*reader.statements.values(),)), "the script")
    return replace(
        packed, imports=(*packed.imports, *sorted(reader.own_modules), *filter(None, [script]))
    )


class _Reader:
    """Goes through the statements that have run, and keeps those that are to be replayed."""

    def __init__(self, main: dict[str, Any], trees: list[ast.Module]) -> None:
        self._main = main
        self._functions = {
            n.name: n for tree in trees for n in ast.walk(tree) if isinstance(n, _FUNCTIONS)
        }
        self._imports: dict[str, tuple[str, str]] = {}
        """By the name that it binds: an import's module, and its text."""
        self._entered: set[str] = set()
        self.statements: dict[str, Statement] = {}
        self.own_modules: set[str] = set()

    def read(
        self, body: list[ast.stmt], scope: Mapping[str, Any], line: int, is_at_the_top: bool
    ) -> None:
        """Read statements up to the line that is running."""
        for node in (node for node in body if node.lineno <= line):
            is_running = line <= (node.end_lineno or 0)
            at_the_top = is_at_the_top and not _is_guard(node)
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._take_import(node, at_the_top)
            elif isinstance(node, ast.Assign | ast.AugAssign):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._take_assignment(target, scope, at_the_top)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                if self._calls_a_library(node.value, _SETTER):
                    self._add(ast.unparse(node), node, scope, at_the_top)
                elif isinstance(node.value.func, ast.Name) and not is_running:
                    self._read_call(node.value, scope, at_the_top)
            elif isinstance(node, ast.If | ast.For | ast.While | ast.With | ast.Try):
                self._read_block(node, scope, line, at_the_top)

    def read_function(self, name: str, scope: Mapping[str, Any], frame: FrameType) -> None:
        """Read a function that is running, up to where it has got."""
        if function := self._functions.get(name):
            line = function.lineno + frame.f_lineno - frame.f_code.co_firstlineno
            self.read(function.body, scope, line - len(function.decorator_list), False)

    def _read_call(self, call: ast.Call, scope: Mapping[str, Any], at_the_top: bool) -> None:
        """Read a function of the script's that has returned, such as a `setup()`."""
        name = ast.unparse(call.func)
        if name in self._functions and name not in self._entered:
            self._entered.add(name)
            function = self._functions[name]
            own = {
                n.id
                for n in ast.walk(function)
                if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
            }
            own |= {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
            known = {name: value for name, value in self._main.items() if name not in own}
            self.read(function.body, known, _EVERY_LINE, at_the_top)
            self._entered.remove(name)

    def _read_block(self, node: Any, scope: Mapping[str, Any], line: int, at_the_top: bool) -> None:
        is_running, other = line <= node.end_lineno, getattr(node, "orelse", [])
        if isinstance(node, ast.With) and is_running:
            for entered in (item.context_expr for item in node.items):
                if isinstance(entered, ast.Call) and self._calls_a_library(entered, _CONTEXT):
                    # The manager is kept, or collecting it would leave the block.
                    kept = f"__import__('__main__').manager_{entered.lineno}"
                    text = f"{kept} = {ast.unparse(entered)}\n{kept}.__enter__()"
                    self._add(text, entered, scope, False)
        if isinstance(node, ast.If):
            is_true = (
                not (other and other[0].lineno <= line)
                if is_running
                else self._test(node.test, scope)
            )
            branches = node.body + other if is_true is None else node.body if is_true else other
            self.read(
                branches if is_true is not None else _without_calls(branches),
                scope,
                line,
                at_the_top,
            )
        elif isinstance(node, ast.For) and not is_running:
            for own in self._turns(node, scope):
                self.read(node.body, own, line, at_the_top)
        else:
            self.read(node.body, scope, line, at_the_top)

    def _test(self, test: ast.expr, scope: Mapping[str, Any]) -> bool | None:
        """Return how a condition stands now, or None if asking could change something."""
        with contextlib.suppress(Exception):
            if _only_asks(test):
                return bool(eval(ast.unparse(test), dict(scope)))
        return None

    def _turns(self, loop: ast.For, scope: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Yield the variables of each turn of a short loop that sets options."""
        calls = (node for node in ast.walk(loop) if isinstance(node, ast.Call))
        if not (
            any(self._calls_a_library(call, _SETTER) for call in calls) and _only_asks(loop.iter)
        ):
            yield {k: v for k, v in scope.items() if k not in _names_in(loop.target)}
            return
        with contextlib.suppress(Exception):
            for item in eval(ast.unparse(loop.iter), dict(scope)):
                exec(f"{ast.unparse(loop.target)} = _item", own := {**scope, "_item": item})
                yield own

    def _take_import(self, node: ast.Import | ast.ImportFrom, at_the_top: bool) -> None:
        for alias in node.names:
            is_plain = isinstance(node, ast.Import)
            module = alias.name if isinstance(node, ast.Import) else node.module or ""
            top = module.partition(".")[0]
            if (
                module not in sys.modules
                or top in ("triptych", "__future__")
                or vars(node).get("level")
            ):
                continue
            text = ast.unparse(
                ast.Import([alias]) if is_plain else ast.ImportFrom(module, [alias], 0)
            )
            names = [alias.asname or (top if is_plain else alias.name)]
            for name in vars(sys.modules[module]) if alias.name == "*" else names:
                self._imports[name] = module, text
            if is_source(file_of(sys.modules[module]) or "<"):
                self.own_modules.add(module)
            if top not in sys.stdlib_module_names:
                self.statements.setdefault(text, Statement(text, {}, at_the_top))

    def _take_assignment(
        self, target: ast.expr, scope: Mapping[str, Any], at_the_top: bool
    ) -> None:
        """Keep an assignment to a library's option, to be replayed in tasks.

        Whatever was assigned, and whenever, tasks get the option's present value.
        """
        if isinstance(target, ast.Attribute | ast.Subscript) and self._library_of(target) not in (
            None,
            "sys",
        ):
            with contextlib.suppress(Exception):
                value = eval(text := ast.unparse(target), dict(scope))
                self._add(f"{text} = _value", target, scope, False, _value=value)

    def _calls_a_library(self, call: ast.Call, kind: re.Pattern[str]) -> bool:
        name = call.func.attr if isinstance(call.func, ast.Attribute) else ast.unparse(call.func)
        # Opening a log anew could empty it.
        opens_a_file = any(each.arg in ("filemode", "handlers") for each in call.keywords)
        return bool(kind.fullmatch(name) and self._library_of(call.func)) and not opens_a_file

    def _library_of(self, node: ast.expr) -> str | None:
        """Return the library from which an expression like `a.b[c].d()` starts."""
        while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
            node = node.func if isinstance(node, ast.Call) else node.value
        module, _ = self._imports.get(getattr(node, "id", ""), ("", ""))
        top = module.partition(".")[0]
        has_options = top in _PYTHONS_OWN or top not in sys.stdlib_module_names
        return top if top and has_options and module not in self.own_modules else None

    def _add(
        self, text: str, node: ast.AST, scope: Mapping[str, Any], at_the_top: bool, **values: Any
    ) -> None:
        names = sorted(_names_in(node))
        imports = [self._imports[name][1] for name in names if name in self._imports]
        variables = [name for name in names if name not in self._imports]
        if all(name in scope or hasattr(builtins, name) for name in variables):
            values |= {name: scope[name] for name in variables if name in scope}
            with contextlib.suppress(InputError):  # it names something that cannot be sent
                digest = portable([v for k, v in values.items() if k in variables], "").digest
                portable(values, "")
                self.statements.pop(text + digest, None)  # only the last time that it ran counts
                self.statements[text + digest] = Statement(
                    "\n".join([*imports, text]), values, at_the_top
                )


def _importable_name(tree: ast.Module, line: int) -> str:
    """Return the script's name as a module, if the running line is behind the usual guard."""
    main = sys.modules["__main__"]
    name = getattr(main.__spec__, "name", None) or Path(str(main.__file__)).stem
    is_guarded = any(_is_guard(n) and n.lineno <= line <= (n.end_lineno or 0) for n in tree.body)
    spec = find_module(name) if is_guarded and name != "__main__" else None
    is_it = (
        spec and spec.origin and Path(spec.origin).resolve() == Path(str(main.__file__)).resolve()
    )
    return name if is_it else ""


def _is_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == _GUARD


def _only_asks(node: ast.expr) -> bool:
    """Return whether an expression calls only what cannot change anything."""
    called = (ast.unparse(each.func) for each in ast.walk(node) if isinstance(each, ast.Call))
    asking = r"range|len|zip|enumerate|sorted|hasattr|.*\.(items|keys|values|get|getenv|is_\w+)"
    return all(re.fullmatch(asking, name) for name in called)


def _without_calls(body: list[ast.stmt]) -> list[ast.stmt]:
    """Return the statements that are right to replay whether or not they ran."""
    return [node for node in body if isinstance(node, ast.Import | ast.ImportFrom | ast.Assign)]


def _names_in(node: ast.AST) -> set[str]:
    bound = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - bound


def _command_text() -> str:
    """Return the program that `python -c` was given."""
    words = sys.orig_argv
    return words[words.index("-c") + 1] if "-c" in words[:-1] else ""


def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):  # that cell never ran
        return ast.Module([], [])
